"""A plant's sweeps, its linearisation and its regulator."""

import numpy as np

from gpssm_core.control.linear import Linearisation, Regulator
from gpssm_core.control.sweeps import GainSweep, StaticCurve
from gpssm_core.presentation.parts import by_state
from gpssm_core.shown import Columns, Overview, columns, overview
from gpssm_core.wording import number, percent, place


@columns.register
def _rests(curve: StaticCurve) -> Columns:
    band = {} if curve.band is None else {"low": curve.band.low, "high": curve.band.high}
    states = dict(zip(curve.labels, curve.states.T, strict=True)) | by_state(curve.labels, band)
    return {curve.input: curve.setpoints} | states | {"stable": curve.stable}


@overview.register
def _curve(curve: StaticCurve) -> Overview:
    facts = {"Rests": f"{len(curve.stable):,}", "Stable": f"{curve.stable.sum():,}"}
    return Overview("Static curve", curve.verdict, facts)


@columns.register
def _poles(sweep: GainSweep) -> Columns:
    band = {} if sweep.band is None else {"low": sweep.band.low, "high": sweep.band.high}
    return {"gain": sweep.gains, "largest pole": sweep.radius} | band


@overview.register
def _margin(sweep: GainSweep) -> Overview:
    stable = " to ".join(map(number, sweep.stable_between or ())) or "none"
    return Overview("Gain sweep", sweep.verdict, {"Stable multiples of the feedback": stable})


@columns.register
def _slopes(found: Linearisation) -> Columns:
    """The measured states' rows of A and then of B, turned to have a row for each cause."""
    layout, m = found.layout, found.layout.space.measured
    slopes, sds = (np.hstack(pair)[:m].T for pair in ((found.A, found.B), (found.A_sd, found.B_sd)))
    following = [f"next {name}" for name in layout.space.names[:m]]
    causes = {"slope on": [*found.names, *layout.inputs]}
    return causes | by_state(following, {"slope": slopes, "sd": sds})


def slope_rows(found: Linearisation) -> list[list[str]]:
    """The headings, and then each slope that is not zero, with its sd."""
    causes, *parts = _slopes(found).values()
    space = found.layout.space
    return [["Slope on", *(f"next {name}" for name in space.names[: space.measured])]] + [
        [cause, *(f"{number(a, 2, sd)} ± {number(sd, 2)}" for a, sd in row.reshape(-1, 2))]
        for cause, row in zip(causes, np.transpose(parts), strict=True)
        if row[::2].any()
    ]


@overview.register
def _linear(found: Linearisation) -> Overview:
    layout, radius = found.layout, float(np.abs(found.poles).max())
    state = place(found.state.tolist(), np.ptp(layout.space.shown_region, axis=1).tolist())
    held = place(found.input.tolist(), np.ptp(layout.ranges, axis=1).tolist())
    headline = (
        f"At {state}, with the input at {held}, the plant alone is "
        f"{'stable' if radius < 1 else 'unstable'}."
    )
    facts = {"Largest pole": number(radius, 4)}
    return Overview("The plant, linearised", headline, facts, slope_rows(found))


@columns.register
def _gains(regulator: Regulator) -> Columns:
    return {"gain on": regulator.names} | dict(zip(regulator.inputs, regulator.gain, strict=True))


@overview.register
def _regulator(regulator: Regulator) -> Overview:
    facts = {"Formula": regulator.formula, "Largest pole": number(regulator.radius, 4)}
    if regulator.stable_share is not None:
        facts["Plausible plants steadied"] = percent(regulator.stable_share)
    return Overview("LQR gain", str(regulator.findings[0]), facts)
