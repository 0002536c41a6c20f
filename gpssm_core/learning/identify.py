"""From a log with inputs to a plant."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.checks import InputError, whole_number
from gpssm_core.control.layout import Layout, check_inputs
from gpssm_core.data.result import Series, Transitions
from gpssm_core.dynamics.mixture import Index
from gpssm_core.estimation.estimator import MOST_LEVERAGE, SEARCH_ROWS
from gpssm_core.estimation.noise_choice import NoiseChoice
from gpssm_core.estimation.noise_fit import Residuals
from gpssm_core.estimation.parts import noise_law
from gpssm_core.findings import Finding
from gpssm_core.findings import control as say
from gpssm_core.findings.learning import fixed_by_user, no_sign_of
from gpssm_core.gp.low_rank import spread
from gpssm_core.identification.committee import Committee, Seat
from gpssm_core.identification.members import FOLDS, Field, loss
from gpssm_core.identification.orders import MOST_INPUT_LAGS, Orders
from gpssm_core.identification.record import Record, Taps
from gpssm_core.identification.selection import Selection, select, split_noise
from gpssm_core.learning.choices import Choice, noise_choice, scale_choice
from gpssm_core.learning.log import Log
from gpssm_core.learning.plant import LearnedPlant
from gpssm_core.learning.reading import on_scales
from gpssm_core.learning.scaling import possible_scales
from gpssm_core.learning.sensed_plant import with_sensor
from gpssm_core.learning.settings import Settings
from gpssm_core.notes import noise_traits
from gpssm_core.training import TrainingSet

_ROWS_PER_FOLD, _ROWS_PER_COLUMN = 4, 3
# An input's effect is unknown if its standard error is above this, in sds of state per sd of input.
_UNKNOWN_EFFECT = 0.1
# The least noise that a real log is taken to have, in its own sds.
_LEAST_NOISE = 0.01


def identify(
    data: Transitions,
    series: Series,
    asked: Settings,
    input_lags: Any,
    dead_time: Any,
    sds: Array | None,
    steered: Sequence[str] | None = None,
) -> LearnedPlant:
    """`input_lags` is the length of each input's window, and `dead_time` the rows before it.

    `steered` names the inputs that are under feedback, where that is known already.
    """
    check_inputs(series.input_names, series.inputs)
    log, inputs = plain_log(series, asked), series.inputs
    offset, size = inputs.mean(axis=0), inputs.std(axis=0)
    record = Record(np.hstack([log.standard, (inputs - offset) / size]), log.age, log.width)
    taps = (
        None if input_lags == "auto" else whole_number("input_lags", input_lags, 1, MOST_INPUT_LAGS)
    )
    delays = _dead_times(dead_time, series.input_names)
    lead = bool(delays and min(delays) < 0)
    first = Orders(record, asked.lags, taps, delays and tuple(d + lead for d in delays))
    _check_length(first)
    fed_back = first.steered if steered is None else tuple(map(series.input_names.index, steered))
    lead = lead or (not fed_back and first.answers_at_once)
    orders = replace(first, record=record.with_inputs_led()) if lead else first
    bent = None if asked.kernel == "auto" and not asked.bends else asked.bends
    field = Field(orders, not fed_back, bent)
    chosen = select(field)
    used = [member.form.taps for member in chosen.members]
    windows = np.array([each.windows for each in used])
    lags, blocks = max(each.lags for each in used), int(windows.max()) + 1
    data = on_scales(data, series, log, lags)
    layout = Layout.of(data.space, series.input_names, inputs, blocks)
    centre = np.r_[np.tile(log.offset, lags), np.tile(offset, blocks)]
    unit = np.r_[np.tile(log.size, lags), np.tile(size, blocks)]
    joint, noise, sensor = _committee(field, chosen, layout, centre, unit, asked.noise)
    fixed = {"lags": asked.lags, "input_lags": taps, "dead_time": delays, "kernel": bent}
    choices = [
        scale_choice(log, series.names, say.as_measured()),
        *(
            choice if fixed[choice.name] is None else replace(choice, reason=fixed_by_user())
            for choice in _structure(field, chosen, series.input_names, lead)
        ),
        noise_choice(noise.fit, noise.gains, noise_traits(joint, noise.fit)),
    ]
    if set(asked.scales) != {"auto"}:
        choices[0] = replace(choices[0], reason=fixed_by_user())
    if asked.noise != "auto":
        choices[-1] = replace(choices[-1], reason=fixed_by_user())
    plant = LearnedPlant(
        joint,
        layout,
        tuple(_on_feedback(first, fed_back, chosen, series.input_names)),
        orders.record.values[:, log.width :] * size + offset if lead else inputs,
        data=data,
        choices={choice.name: choice for choice in choices},
        sensor_sd=sensor * log.size,
        squared_error=loss((chosen.step_misses if fed_back else chosen.run_misses) * log.size),
        lead=lead,
    )
    return with_sensor(plant, field, chosen, log, asked, sds)


def plain_log(series: Series, asked: Settings) -> Log:
    """On the scales that are asked for, or else the plainest."""
    columns = zip(series.values.T, asked.scales, series.names, strict=True)
    options = (possible_scales(x, series.stretch, given, name) for x, given, name in columns)
    return Log(series.values, series.stretch, tuple(each[0].uncensored for each in options))


def _dead_times(given: Any, names: Sequence[str]) -> tuple[int, ...] | None:
    if isinstance(given, str) and given == "auto":
        return None
    each = np.ravel(given).tolist()
    if len(each) not in (1, len(names)):
        raise InputError(f"dead_time is {given!r:.60}. Give one, or one for each of {names}.")
    delays = tuple(whole_number("dead_time", delay, -1, 10 * MOST_INPUT_LAGS) for delay in each)
    return delays * (len(names) // len(delays))


def _check_length(orders: Orders) -> None:
    least = FOLDS * _ROWS_PER_FOLD + _ROWS_PER_COLUMN * orders.record.values.shape[1]
    if len(orders.rows) < least:
        raise InputError(
            f"The log has {len(orders.rows)} usable row(s), and a plant with these columns needs "
            f"at least {least}. Give a longer log, fewer lags, or a shorter dead time."
        )


def _committee(
    field: Field, chosen: Selection, layout: Layout, offset: Array, size: Array, noise: str
) -> tuple[Committee, NoiseChoice, Array]:
    """The model of z, its noise's account, and the sensor's standardised sd."""
    record, m, p = field.record, field.record.n_states, len(layout.inputs)
    whole = Taps(m, layout.lags, ((0, layout.input_lags - 1),) * p)
    kept = spread(len(field.rows), SEARCH_ROWS)
    rows, space = field.rows[kept], layout.joint_space
    Z = record.before(rows, whole)[:, whole.places(layout.lags).argsort()]
    seats, leverage = [], np.zeros((len(rows), m))
    for weight, member in zip(chosen.weights, chosen.members, strict=True):
        maps, places = member.one_step, member.form.taps.places(layout.lags)
        variance = np.column_stack([fit.variance(maps.Z[kept]) for fit in maps.regressions])
        seats.append(Seat(weight, places, member.regressions, variance.mean(axis=0), np.ones(m)))
        leverage += weight * variance * maps.precision[0]
    misses = record.states(rows) - np.sum([seat.weight * seat.mean(Z) for seat in seats], axis=0)
    misses /= np.sqrt(1 - np.minimum(leverage, MOST_LEVERAGE))
    share, sensor = split_noise(field, chosen, (misses**2).mean(axis=0))
    seats = [replace(seat, share=share) for seat in seats]
    levels = [Index("level", i, np.eye(len(size))[:, [i]]) for i in range(m)]
    # Misses that are mostly the sensor's say nothing of the shape of the process noise.
    noise = "gaussian" if noise == "auto" and sensor.any() else noise
    found = NoiseChoice(Residuals(Z, misses * np.sqrt(share)), levels, noise).choose()
    X = Z * size + offset
    pairs = TrainingSet(X, X, space, offset, size, offset, size)
    pairs = replace(
        pairs, Y=pairs.from_standard(X, np.pad(record.states(rows), ((0, 0), (0, len(size) - m))))
    )
    law = noise_law(pairs, found.fit.law)
    return (
        Committee(**vars(pairs), seats=tuple(seats), noise=law, noise_posterior=found.fit),
        found,
        np.sqrt(sensor),
    )


def _structure(field: Field, chosen: Selection, names: Sequence[str], lead: bool) -> list[Choice]:
    taps, members = [member.form.taps for member in chosen.members], chosen.members
    windows = np.array([each.windows for each in taps])
    firsts, lasts = windows[..., 0].min(axis=0), windows[..., 1].max(axis=0)
    lags, count = max(each.lags for each in taps), int((lasts - firsts).max()) + 1
    delays = tuple(first - lead for first, _ in field.orders.best.windows)
    error, simplest = (loss(each.run_misses) ** 0.5 for each in (chosen, chosen.simplest))
    plain = len(members) == 1 and not members[0].refitted
    why = say.runs_as_well(error) if plain else say.runs_best(error, simplest)
    why = why if field.open_loop else say.steps_as_well()
    window = say.best_by_evidence() if members == (chosen.simplest,) else say.from_best_maps()
    bent = any(member.bent for member in members)
    shape = "a curved map" if bent else "a straight map"
    if len(members) > 1:
        shape = f"the mean of {len(members)} {'curved' if bent else 'straight'} maps"
    waits = [
        f"{name} acts at once" if delay < 0 else f"a dead time of {delay} for {name}"
        for name, delay in zip(names, delays, strict=True)
        if delay
    ]
    return [
        Choice("lags", lags, f"{lags} lag{'s' * (lags > 1)}", window),
        Choice("input_lags", count, f"{count} value{'s' * (count > 1)} of each input", window),
        Choice(
            "dead_time",
            delays,
            ", ".join(waits) or "no dead time",
            say.best_by_evidence() if waits else no_sign_of("a delay"),
        ),
        Choice("kernel", "se_ard" if bent else "linear", shape, why),
    ]


def _on_feedback(
    orders: Orders, steered: tuple[int, ...], chosen: Selection, names: Sequence[str]
) -> Iterator[Finding]:
    noise = max(loss(chosen.step_misses) ** 0.5, _LEAST_NOISE)
    for i in steered:
        if noise > _UNKNOWN_EFFECT * np.sqrt(orders.excitation(i)):
            yield say.too_little_excitation(names[i], orders.excitation(i) / len(orders.rows))
    if steered:
        yield say.logged_under_feedback(tuple(names[i] for i in steered))
