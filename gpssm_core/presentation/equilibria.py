"""Equilibria, their credible bands, and the way to them."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.equilibrium import Equilibrium
from gpssm_core.equilibrium.bands import CredibleBand
from gpssm_core.equilibrium.evolution import Evolution
from gpssm_core.equilibrium.periodic import PeriodicEquilibrium
from gpssm_core.findings import find
from gpssm_core.findings.sensor import of_true_state
from gpssm_core.presentation.parts import by_state, dates, elapsed, in_zone, measured_labels
from gpssm_core.shown import Columns, Overview, columns, overview
from gpssm_core.wording import duration, number, percent

LEVELS = (0.025, 0.5, 0.975)
_LEVEL_NAMES = ("2.5%", "median", "97.5%")


def density_columns(found: Equilibrium, state: int) -> Columns:
    x, density = found.marginal(state)
    return {"value": x, "density": density}


def band_columns(band: CredibleBand, state: int) -> Columns:
    x, (low, median, high) = band.marginal(state)
    own = band.equilibrium.marginal(state)[1]
    return {"value": x, "density": own, "low": low, "median": median, "high": high}


def _stacked(found: Equilibrium, tables: list[Columns]) -> Columns:
    """Each state has points of its own, so their tables stand one under the other."""
    states = np.repeat(measured_labels(found.space), [len(table["value"]) for table in tables])
    return {"state": states} | {
        name: np.concatenate([table[name] for table in tables]) for name in tables[0]
    }


@columns.register
def _densities(found: Equilibrium) -> Columns:
    tables = [density_columns(found, i) for i in range(found.space.measured)]
    for i, table in enumerate(tables):
        table["cumulative"] = found.cdf(table["value"], i) if found.has_density else np.empty(0)
    return _stacked(found, tables)


def has_calendar(found: Equilibrium) -> bool:
    return isinstance(found, PeriodicEquilibrium) and hasattr(found.model, "calendar")


def last_cycle(found: PeriodicEquilibrium) -> tuple[Array, Array]:
    """The rows of the cycle that ends at the model's start, and the `LEVELS` at each."""
    first = found.model.start - found.season.periods[-1]
    return found.over_cycle(LEVELS, np.rint(first + found.over_cycle()[0]))


@columns.register
def _cycle(found: PeriodicEquilibrium) -> Columns:
    if not (has_calendar(found) and found.has_density):
        return _densities(found)
    (rows, values), model = last_cycle(found), found.model
    times, zone = model.calendar.times(rows), model.data.series.zone
    if model.calendar.kind == "dates":
        # Months differ in length, which only their labels allow for.
        if model.data.time_unit in ("months", "years"):
            times = in_zone(np.array([*map(model.calendar.label, rows)], "M8[us]"), zone)
        else:
            times = dates(times, zone)
    quantiles = dict(zip(_LEVEL_NAMES, values.swapaxes(0, 1), strict=True))
    when = {model.data.series.time_name or "row": times}
    return when | by_state(measured_labels(found.space), quantiles)


@overview.register
def _settled(found: Equilibrium) -> Overview:
    title = "Equilibrium" + " over the whole cycle" * isinstance(found, PeriodicEquilibrium)
    findings = [*found.findings, *found.model_findings]
    if found.readings is not found:
        title += " of the true state"
    elif found.sensor_sd is None and (of_state := find(findings, of_true_state)):
        title += " of the readings"
        findings = [one for one in findings if one is not of_state]
    facts, table, space = {}, [], found.space
    if found.has_density and found.weights_determined:
        rows = np.vstack([found.mean, found.sd, found.quantiles(LEVELS)]).T
        table = [("State", "Mean", "Sd", "2.5%", "Median", "97.5%")] + [
            (label, *(number(value, 3, row[1]) for value in row))
            for label, row in zip(measured_labels(space), rows.tolist(), strict=True)
        ]
        if found.learned:
            facts["Outside the data"] = percent(found.mass_outside_region, least=1e-5)
    if found.lifetime is not None and not found.exists:
        facts["Lifetime"] = duration(found.lifetime, space.time_step, space.time_unit)
    return Overview(title, found.summary, facts, table, findings)


@columns.register
def _band(band: CredibleBand) -> Columns:
    found = band.equilibrium
    return _stacked(found, [band_columns(band, i) for i in range(found.space.measured)])


@overview.register
def _band_told(band: CredibleBand) -> Overview:
    def between(low: float, high: float) -> str:
        return f"{number(low, 2, high - low)} to {number(high, 2, high - low)}"

    mean, sd = band.mean, band.sd
    table = [("State", "Mean", "Sd")] + [
        (label, between(mean.low[i], mean.high[i]), between(sd.low[i], sd.high[i]))
        for i, label in enumerate(measured_labels(band.equilibrium.space))
    ]
    title = f"{band.level:.0%} credible band of the equilibrium"
    return Overview(title, band.verdict, table=table if band.draws else ())


def approach_columns(motion: Evolution) -> Columns:
    space = motion.equilibrium.space
    return elapsed(motion.steps, space.time_step, space.time_unit) | {"distance": motion.distance}


@columns.register
def _frames(motion: Evolution) -> Columns:
    each = {name: np.repeat(v, len(motion.x)) for name, v in approach_columns(motion).items()}
    label = motion.equilibrium.space.labels[motion.state]
    return each | {
        f"{label}, value": np.tile(motion.x, len(motion.steps)),
        "density": motion.densities.ravel(),
    }


@overview.register
def _motion_told(motion: Evolution) -> Overview:
    label = motion.equilibrium.space.labels[motion.state]
    facts = {
        f"Start of {label}": number(motion.start),
        "Steps": number(motion.steps[-1], 4),
        "Not yet settled": percent(motion.distance[-1], least=1e-3),
    }
    return Overview("From a start to equilibrium", motion.verdict, facts)
