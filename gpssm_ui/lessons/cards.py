"""The prepared views on the home page. `make docs` draws their pictures."""

from dataclasses import dataclass

# For this seed the paper's interval is wide enough, and the fit is close to the paper's.
FIG_1 = "/equilibrium?system=cubic&m=20&a=-12&b=8&q=150&seed=425"
FIG_2 = "/trajectories?system=vdp&m=441&x0=-1.8,0"
FIG_3 = "/trajectories?system=vdp&m=441&x0=2.2,0"


@dataclass(frozen=True)
class Card:
    key: str
    title: str
    text: str
    link: str
    # Which figure of which panel the picture shows. The card opens there, or on the main panel.
    figure: int = 0
    panel: str = ""


CARDS = (
    Card("fig1", "Fig. 1: where it settles", "The cubic map's equilibrium, from 20 points.", FIG_1),
    Card("fig2", "Fig. 2: where it goes", "A 2σ tube along a Van der Pol spiral.", FIG_2, 1),
    Card("fig3", "Fig. 3: a bounded model", "The plant blows up, and the model does not.", FIG_3),
    Card(
        "bounds",
        "Whether it stays bounded",
        "The paper's theorem, beside bounds that are tight.",
        "/stability?system=vdp",
        panel="bounds",
    ),
    Card(
        "pendulum",
        "A pendulum under feedback",
        "Close the loop on a learned plant, and see where it is safe.",
        "/stability?system=pendulum&loop=-4*angle-3*speed",
    ),
    Card(
        "ring",
        "A limit cycle",
        "An equilibrium in two dimensions, on a thin ring.",
        "/equilibrium?system=vdp&eps=0.8",
    ),
    Card(
        "sweep",
        "Tipping between wells",
        "A small tilt moves the whole equilibrium to the other well.",
        "/equilibrium?system=double_well&sweep=tilt&over=-0.06,0.06",
        panel="sweep",
    ),
    Card(
        "source",
        "A source term",
        "The unknown input of a circuit, from readings of its output.",
        "/source?preset=rc",
    ),
    Card(
        "typed",
        "Your own equation",
        "Type a map, and see what a GP makes of it.",
        "/equilibrium?system=typed",
    ),
    Card(
        "sunspots",
        "Your own log",
        "Upload a file, or start with three centuries of sunspots.",
        "/data?data=sunspots",
    ),
    Card(
        "nile",
        "The Nile",
        "How often does the yearly flow fall below 700?",
        "/equilibrium?data=nile&limit=700",
    ),
    Card(
        "lorenz",
        "Lorenz",
        "Chaos in three dimensions, learned from noisy pairs.",
        "/trajectories?system=lorenz",
        1,
    ),
)
