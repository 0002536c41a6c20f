"""On noisy sensors, spikes and gaps."""

from collections.abc import Sequence

from gpssm_core.findings import Finding, finding
from gpssm_core.wording import listed, number, odds

OBSTACLES = {
    "angle": "a hidden state cannot be an angle that goes all the way round",
    "pairs": "a hidden state takes rows that follow one another",
    "lags": "a hidden state cannot have so many lags",
    "piled": "many readings are piled at a bound",
    "rows": "the log is too short to tell two noises apart",
    "exact": "the readings follow their map exactly",
}


def _sds(names: Sequence[str], sds: Sequence[float]) -> str:
    noisy = [(name, number(sd, 2)) for name, sd in zip(names, sds, strict=True) if sd]
    return noisy[0][1] if len(names) == 1 else listed([f"{sd} on {name}" for name, sd in noisy])


@finding()
def sensor_label(names: Sequence[str], sds: Sequence[float]) -> str:
    return f"sensor noise of sd {_sds(names, sds)}" if any(sds) else "no sensor noise"


@finding()
def of_true_state(names: Sequence[str], sds: Sequence[float]) -> str:
    return (
        f"The readings carry sensor noise of sd {_sds(names, sds)}. Equilibria, exit times, tubes "
        "and bounds are of the true state behind them."
    )


@finding()
def sensor_evidence(nats: float) -> str:
    return (
        "Part of each reading's scatter is gone by the next. A hidden state makes the readings "
        f"{odds(nats)} as likely as any number of lags does."
    )


@finding()
def no_sensor_echo() -> str:
    return (
        "The log shows no error that is gone by the next row. A short log or a weak sensor may "
        "show none, so if you know the sensor's noise, state it."
    )


@finding()
def lags_do_as_well() -> str:
    return "A hidden state forecasts the readings no better than their own past does."


@finding()
def lags_settle_closer() -> str:
    return "With a hidden state, the readings would settle clearly further from the log's own."


@finding("warning")
def lags_run_better() -> str:
    return (
        "The readings look noisy, but with a hidden state the plant's free runs miss the log by "
        "more. This takes them for the state, so its exit times may be too short."
    )


@finding()
def sensor_untested(why: str) -> str:
    return f"No sensor noise was looked for, since {OBSTACLES[why]}."


@finding()
def no_more_than_rounding() -> str:
    return "The readings show no error beyond their rounding, which the model allows for."


@finding()
def rounding_is_noise() -> str:
    return "The readings are coarsely rounded, and that counts as the sensor's noise."


@finding()
def sensor_by_free_runs() -> str:
    return (
        "The plant misses single steps by more than its free runs allow, and the excess is put "
        "down to the sensor."
    )


@finding()
def rules_see_the_state() -> str:
    return "A rule is given the true state. Fed the noisy readings, it would spread the state more."


@finding("warning")
def edits_ignore_sensor() -> str:
    return "Edited pairs are taken as they are, sensor noise included."


@finding()
def chosen_with_state_hidden() -> str:
    return "It was chosen for the hidden state, by how well it accounts for the readings."


@finding("warning")
def sensor_possible(names: Sequence[str], sds: Sequence[float], held: bool) -> str:
    intervals = ", and the credible intervals hold both accounts" * held
    return (
        f"The log cannot tell a longer memory from sensor noise of sd {_sds(names, sds)}. This "
        f"takes the readings for the state{intervals}. If you know the sensor's noise, state it."
    )


@finding("warning")
def split_in_doubt(name: str, low: float, high: float) -> str:
    return (
        f"The log cannot well tell process noise from sensor noise: the process sd of {name} is "
        f"anywhere from {number(low, 2)} to {number(high, 2)}, and the credible intervals hold "
        "all of that."
    )


@finding("warning")
def hidden_fit_failed() -> str:
    return (
        "The readings look noisy, but the fit of a hidden state did not converge. This takes them "
        "for the state, so its exit and mixing times may be several times too short."
    )


@finding("warning")
def answer_in_doubt(answer: Finding, failed: bool) -> str:
    if failed:
        return f"{answer} That is of the readings: the fit of the true state did not converge."
    return f"{answer} The log cannot tell sensor noise from process noise."


@finding()
def spikes_set_aside(spikes: int, name: str, worst: float) -> str:
    if spikes == 1:
        return (
            f"A lone spike, {number(worst)} in {name}, left no trace in the next row. It is taken "
            "for a fault of the sensor, and set aside."
        )
    return (
        f"{spikes:,} lone spikes, such as {number(worst)} in {name}, left no trace in the next "
        "row. They are taken for faults of the sensor, and set aside."
    )


@finding()
def ends_in_spike(name: str, reading: float) -> str:
    return (
        f"The last reading, {number(reading)} in {name}, is like the log's faulty ones. "
        "It is taken for a fault of the sensor, and set aside."
    )


@finding()
def state_known_to(name: str, reach: float) -> str:
    return f"The true {name} is usually known to within ±{number(reach, 2)}, with 95% probability."


@finding()
def gaps_bridged(missing: int) -> str:
    return f"The fit bridges {missing:,} missing reading{'s' * (missing > 1)}."


def in_doubt(answer: Finding, findings: Sequence[Finding]) -> Finding:
    """A headline, with a word on the two noises if a model's findings call for one."""
    codes = {one.code for one in findings}
    if failed := hidden_fit_failed.__name__ in codes:
        return answer_in_doubt(answer, failed)
    doubts = {sensor_possible.__name__, split_in_doubt.__name__, lags_run_better.__name__}
    return answer_in_doubt(answer, failed) if codes & doubts else answer
