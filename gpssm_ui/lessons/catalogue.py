from gpssm_ui.lessons.lesson import *
LESSONS={"a":Lesson("a","A","s",(Step("/equilibrium","x {Mean}","do"),))}
