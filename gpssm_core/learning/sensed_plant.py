"""A plant whose state is hidden behind a noisy sensor.

The inputs are known, so they enter the map beside the state. The likelihood of each reading given
the past is right under feedback too.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.estimation.estimator import SEARCH_ROWS, Maps
from gpssm_core.estimation.parts import noise_law
from gpssm_core.estimation.soundness import spectral_radius
from gpssm_core.findings import find
from gpssm_core.findings import sensor as say
from gpssm_core.findings.learning import fixed_by_user
from gpssm_core.gp.low_rank import spread
from gpssm_core.identification.committee import Committee, Seat
from gpssm_core.identification.members import Field
from gpssm_core.identification.record import Record, Taps
from gpssm_core.identification.selection import Selection
from gpssm_core.learning.assembly import sensor_choice
from gpssm_core.learning.choices import Choice, noise_choice
from gpssm_core.learning.hidden.evidence import ECHO, clustering, schwarz, score
from gpssm_core.learning.hidden.fitting import Fit
from gpssm_core.learning.hidden.readings import Readings
from gpssm_core.learning.hidden.search import MARGIN, Search, shows
from gpssm_core.learning.log import Log
from gpssm_core.learning.plant import LearnedPlant
from gpssm_core.learning.reading import on_scales
from gpssm_core.learning.rivals import runs_as_well
from gpssm_core.learning.sensing import Sensing
from gpssm_core.learning.sensor_search import LEAST_PAIRS, adopted, unconverged, with_stated
from gpssm_core.learning.settings import Settings
from gpssm_core.notes import noise_traits
from gpssm_core.training import TrainingSet


def with_sensor(
    plant: LearnedPlant,
    field: Field,
    chosen: Selection,
    log: Log,
    asked: Settings,
    sds: Array | None,
) -> LearnedPlant:
    """`plant` takes the readings for the state. `sds` are as `stated_sds` gives them."""
    record, series = field.record, plant.data.series
    readings = _readings(record, field.orders.best)
    search = Search(readings, asked.lags, asked.family, asked.noise, settles=False)
    sensing = Sensing(series, np.zeros(series.values.shape, bool), log, search, fixed_by_user())
    if sds is None or not sds.any():
        return _told(replace(plant, sensor_sd=np.zeros(log.width)), sensing)
    stated = bool((sds > 0).any())
    if not stated and len(field.rows) < LEAST_PAIRS * log.width:
        return _told(plant, replace(sensing, reason=say.sensor_untested("rows")))
    try:
        straight = list(_straight(field, search, (sds / log.size) ** 2))
        if not stated and not any(shows(fit) for _, fit in straight):
            found = replace(sensing, reason=say.no_sensor_echo())
        else:
            taps, fit = _best(field, search, straight, (sds / log.size) ** 2)
            search = replace(search, readings=fit.readings, lags=taps.lags)
            found = replace(sensing, search=search)
            found = with_stated(found, sds) if stated else _on_evidence(found, field, chosen, fit)
    except np.linalg.LinAlgError:
        found = replace(sensing, reason=say.hidden_fit_failed(), failed=True)
    if stated and not found.posterior:
        raise unconverged(sds)
    if found.posterior:
        hidden = _hidden(plant, found, taps)
        if stated or not field.open_loop or runs_as_well(hidden, plant, field):
            return hidden
        found = replace(sensing, reason=say.lags_run_better())
    if plant.sensor_sd.any():
        found = replace(found, reason=say.sensor_by_free_runs(), rival=None, failed=False)
    return _told(plant, found)


def _readings(record: Record, taps: Taps) -> Readings:
    """A row whose inputs reach back beyond a break starts afresh."""
    rows, own = np.arange(len(record.age)), taps.lags * taps.n_states
    age = np.maximum(record.age - (taps.depth - taps.lags), 0)
    return Readings(record.states(rows), age, record.before(rows, taps)[:, own:])


def _straight(field: Field, search: Search, sensor: Array) -> Iterator[tuple[Taps, Fit]]:
    """Straight accounts, with lags added while they pay. A regression on the readings needs longer
    windows of the inputs than the state does, so its own are cut down."""

    def fitted(taps: Taps) -> Fit:
        readings = _readings(field.record, taps)
        straight = replace(search, readings=readings, kernel="linear", noise="gaussian")
        return straight.rough(taps.lags, sensor).settled()

    best = -np.inf
    for lags in search.orders:
        taps = replace(field.orders.best, lags=lags)
        fit = fitted(taps)
        while not field.orders.taps and (fewer := _shortened(taps, fit)) != taps:
            taps, fit = fewer, fitted(fewer)
        if score(fit, field.rows) < best + MARGIN:
            return
        best = score(fit, field.rows)
        yield taps, fit


def _best(
    field: Field, search: Search, straight: list[tuple[Taps, Fit]], sensor: Array
) -> tuple[Taps, Fit]:
    """With a bend and a noise law. A straight map takes a lag to imitate those, so fewer may do."""
    found = []
    for taps, line in straight[:-3:-1]:
        fit = replace(search, readings=line.readings).rough(taps.lags, sensor).settled()
        found.append((score(fit, field.rows) - MARGIN * taps.lags, taps, fit))
    return max(found, key=lambda each: each[0])[1:]


def _shortened(taps: Taps, fit: Fit) -> Taps:
    """Without the last value of each input's window, where no state shows its effect."""
    sizes = np.abs(fit.account.parameters) / np.maximum(fit.errors, np.finfo(float).tiny)
    blocks = fit.account.blocks[:-3]
    effects = np.max([sizes[block][1:] for block in blocks], axis=0)
    windows = []
    for column, (first, last) in enumerate(taps.windows, taps.n_states):
        idle = last > first and effects[taps.columns == column][-1] < ECHO
        windows.append((first, last - int(idle)))
    return replace(taps, windows=tuple(windows))


def _on_evidence(plain: Sensing, field: Field, chosen: Selection, fit: Fit) -> Sensing:
    """It must forecast one step better than the same map with no sensor, than each of the plant's
    regressions, and than their mean."""
    account, members = fit.account, [member.one_step for member in chosen.members]
    exact = plain.search.rough(account.lags, np.zeros(account.width)).settled()
    rivals = [members, *([one] for one in (chosen.simplest.one_step, *members))]
    lead = score(fit, field.rows) - max(score(exact, field.rows), *map(_score, rivals))
    lead /= clustering(chosen.step_misses)
    # With no controller to hold it, a plant whose line grows would have left the log.
    radius = spectral_radius(account.slope[:, : account.lags * account.width])
    if lead < -MARGIN or not shows(fit) or (field.open_loop and radius > 1 + 1 / len(field.rows)):
        return replace(plain, reason=say.lags_do_as_well())
    if lead < MARGIN:
        return replace(plain, reason=say.lags_do_as_well(), rival=adopted(plain, fit).posterior)
    return adopted(replace(plain, reason=say.sensor_evidence(lead)), fit)


def _score(several: list[Maps]) -> float:
    """Of their mean."""
    misses = np.mean([maps.Y - maps.fitted for maps in several], axis=0)
    used = np.mean([maps.variance * maps.precision for maps in several], axis=0)
    return float(schwarz((misses**2).sum(axis=0), used.sum(axis=0), len(misses)).sum())


def _told(plant: LearnedPlant, sensing: Sensing) -> LearnedPlant:
    choice = sensor_choice(sensing)
    if plant.sensor_sd.any():
        label = say.sensor_label(plant.names, plant.sensor_sd.tolist())
        choice = replace(choice, label=str(label), value=choice.value or "auto")
    return replace(
        plant,
        choices={**plant.choices, choice.name: choice},
        findings=(*plant.findings, *sensing.findings),
        sensing=sensing,
    )


def _hidden(plant: LearnedPlant, sensing: Sensing, taps: Taps) -> LearnedPlant:
    """With the hidden state's map as the one seat of its committee."""
    posterior, log, old = sensing.posterior, sensing.log, plant.layout
    assert posterior is not None
    data = on_scales(plant.data, plant.data.series, log, taps.lags)
    layout = replace(old, space=data.space, input_lags=taps.input_lags)
    m, p, maps = log.width, len(old.inputs), posterior.estimate.maps
    offset, size = (
        np.r_[np.tile(each[:m], taps.lags), np.tile(each[-p:], taps.input_lags)]
        for each in (plant.joint.x_offset, plant.joint.x_scale)
    )
    kept, places = spread(len(maps.Z), SEARCH_ROWS), taps.places(taps.lags)
    Z = np.zeros((len(kept), len(size)))
    Z[:, places] = maps.Z[kept]
    # The inputs that are still on their way are of no account, but must lie in their range.
    for i in np.setdiff1d(np.arange(len(size)), places):
        Z[:, i] = Z[:, places[places % p == i % p][-1]]
    X = Z * size + offset
    pairs = TrainingSet(X, X, layout.joint_space, offset, size, offset, size)
    following = np.pad(maps.Y[kept], ((0, 0), (0, len(size) - m)))
    pairs = replace(pairs, Y=pairs.from_standard(X, following))
    seat = Seat(1.0, places, maps.regressions, maps.variance.mean(axis=0), np.ones(m))
    noise = posterior.noise_alone(len(size))
    joint = Committee(
        **vars(pairs), seats=(seat,), noise=noise_law(pairs, noise.law), noise_posterior=noise
    )
    count = max(last - first for first, last in taps.windows) + 1
    why, shape = say.chosen_with_state_hidden(), "curved" if maps.bent else "straight"
    own = [
        Choice("lags", taps.lags, f"{taps.lags} lag{'s' * (taps.lags > 1)}", why),
        Choice("input_lags", count, f"{count} value{'s' * (count > 1)} of each input", why),
        Choice("kernel", "se_ard" if maps.bent else "linear", f"a {shape} map", why),
        noise_choice(noise, posterior.law.gains, noise_traits(joint, noise)),
    ]
    free = {c.name: c for c in own if not find([plant.choices[c.name].reason], fixed_by_user)}
    hidden = replace(plant, joint=joint, layout=layout, data=data, sensor_sd=sensing.sd)
    hidden = replace(hidden, choices={**plant.choices, **free})
    return _told(replace(hidden, findings=(*hidden.findings, say.rules_see_the_state())), sensing)
