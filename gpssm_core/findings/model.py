"""On a fitted model."""

from gpssm_core.findings import Finding, finding
from gpssm_core.wording import listed

# Inducing points that miss less than this share of the noise variance lose nothing of note.
_UNNOTICED = 1e-3


@finding()
def never_changes(name: str) -> str:
    return f"{name} never changes within a pair, so the model keeps it where it starts."


@finding()
def noise_at_floor(name: str, noise_sd: float, large: bool) -> str:
    return (
        f"The noise sd of {name} is {noise_sd:.2g}, at or near the noise floor: "
        "with less, the variances would be lost in rounding."
        + (" That is large here: standardise the data, or change the kernel." if large else "")
    )


@finding()
def noise_per_point(name: str, noise_sd: float) -> str:
    return (
        f"The training points of {name} differ in their noise. Each counts by its own, "
        f"and a step adds their average: sd {noise_sd:.2g}."
    )


@finding()
def little_predictable(name: str, explained: float) -> str:
    return (
        f"Little is predictable about the next {name}: the model explains "
        f"{explained:.0%} of its variance."
    )


@finding()
def could_be_chance(name: str) -> str:
    return f"The pairs are too few to be sure that the map of {name} is more than chance."


@finding()
def kept_smooth(name: str) -> str:
    return (
        f"Sharper bends in the map of {name} fit no better than chance would, "
        "so it is kept smooth. Set the lengthscale to allow them."
    )


@finding("warning")
def correlation_left_out(first: str, second: str, correlation: float) -> str:
    return (
        f"The noise on {first} and {second} is correlated ({correlation:.2f}), but the model "
        "draws each on its own, so the spreads and probabilities that it gives may be off."
    )


@finding()
def inducing_points(pairs: int, points: int, missed: float) -> str:
    quality = (
        f"They leave out less than {_UNNOTICED:.1%} of the noise variance."
        if missed < _UNNOTICED
        else f"They leave out detail of {missed:.2g} times the noise variance, "
        "which is counted as model uncertainty."
    )
    return (
        f"With {pairs:,} pairs, the model uses an inducing-point approximation: every pair counts, "
        f"through at most {points:,} points per state. {quality}"
    )


@finding()
def linear_prior_mean() -> str:
    return "Beyond the data, the map follows a straight line, which is the GP's prior mean."


@finding()
def noise_not_plain(traits: tuple[Finding, ...]) -> str:
    return f"The noise is not a plain Gaussian: {'; '.join(map(str, traits))}."


@finding()
def spread_varies(name: str, causes: tuple[tuple[str, str], ...], way: int, ratio: float) -> str:
    """Each cause is a kind of index and its state's name. Names are empty for a lone state."""
    words = {"level": "the level", "forecast": "the expected level", "movement": "recent movement"}
    own, verb = f" of {name}" if name else "", ("varies", "grows", "shrinks")[way]
    what = listed([words[kind] + (f" of {other}" if other else "") for kind, other in causes])
    return f"noise{own} {verb} with {what} ({ratio:.1f}-fold)"


@finding()
def noise_shape(shape: str, varies: bool) -> str:
    words = {"peaks": "steps with separate peaks", "skewed": "skewed noise", "tails": "heavy tails"}
    return words[shape] + " in a mix that depends on the state" * varies


@finding()
def noise_shared(first: str, second: str, correlation: float) -> str:
    return f"noise shared by {first} and {second} (correlation {correlation:.2f})"
