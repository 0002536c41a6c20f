"""Series that ship with the package. `load` gives pairs on lags and a scale that suit each."""

from dataclasses import dataclass
from importlib.resources import files

from gpssm_core.data.result import Transitions
from gpssm_core.data.transitions import load_transitions


@dataclass(frozen=True)
class Example:
    name: str
    label: str
    story: str
    credit: str
    lags: int = 1
    scale: str = "linear"

    @property
    def content(self) -> bytes:
        """The CSV file."""
        return files(__package__).joinpath("series", f"{self.name}.csv").read_bytes()

    def load(self) -> Transitions:
        return load_transitions(self.content, lags=self.lags, scale=self.scale)


EXAMPLES = {
    example.name: example
    for example in (
        Example(
            "sunspots",
            "Sunspots, 1700–2008",
            "An 11-year cycle. It takes at least two lags to tell a rise from a fall, and the "
            "square-root scale keeps the count from going below zero.",
            "NOAA National Geophysical Data Center, through statsmodels. Public domain.",
            lags=2,
            scale="sqrt",
        ),
        Example(
            "nile",
            "Nile flow, 1871–1970",
            "The yearly flow at Aswan. Its level drops after 1898, which a model of unchanging "
            "dynamics can only take for a slow wander.",
            "G. W. Cobb (1978), Biometrika 65, through statsmodels. Public domain.",
        ),
        Example(
            "elnino",
            "The sea off Peru, 1950–2010",
            "Its monthly temperature has a yearly cycle. Every few years El Niño adds several "
            "degrees, as in 1983 and 1998.",
            "NOAA National Weather Service (Niño 1+2), through statsmodels. Public domain.",
            lags=2,
        ),
        Example(
            "pump",
            "A pump's run times (simulated)",
            "Each run is short (4 min) or long (9 min), give or take 0.7. A short one follows 55% "
            "of the long ones, and 10% of the short ones.",
            "Simulated.",
        ),
        Example(
            "gusts",
            "A mast in gusts (simulated)",
            "The sway is 0.6 times the last, plus a gust from Student's t with 3 degrees of "
            "freedom. In the long run it is above 7 cm for 0.47% of the time.",
            "Simulated.",
        ),
    )
}
