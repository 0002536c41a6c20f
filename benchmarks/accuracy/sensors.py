"""`learn` through a noisy sensor, against the true system on fresh logs.

The kink series are read from the folder that GPSSM_BENCH_DATA names, and skipped without it.
"""

import os
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from statsmodels.tsa.statespace.sarimax import SARIMAX

from benchmarks.harness import Reading
from gpssm_core import SYSTEMS, KnownMap, exit_time, learn
from gpssm_core.arrays import Array
from gpssm_core.findings import find
from gpssm_core.findings.sensor import sensor_possible
from gpssm_core.stability.intervals import credible_exit

Rng = np.random.Generator
# The least error that others have published at each sensor variance (EnVI, EnVI and RGPSSM-H).
PUBLISHED = {0.008: 0.0035, 0.08: 0.033, 0.8: 0.224}
LOGS, FEW_LOGS, CLEAN_LOGS, DRAWS = 30, 12, 20, 39


def well(x: Array) -> Array:
    return x + 0.1 * (x - x**3)


def decay(x: Array) -> Array:
    return 0.9 * x


# The map, its process sd, the rows, and the start and limits of the exit.
EXITS = {
    "double well": (well, 0.15, 5000, (1.0, -0.8, np.inf)),
    "AR(1)": (decay, 0.3, 2500, (0.0, -1.5, 1.5)),
}


def run(step: Callable[[float, float], float], shocks: Array) -> Array:
    states, x = [], 0.5
    for shock in shocks.tolist():
        states.append(x := step(x, shock))
    return np.array(states)


def autoregression(slopes: list[float], shocks: Array) -> Array:
    return lfilter([1], np.r_[1, np.negative(slopes)], shocks)


CLEAN: dict[str, Callable[[Rng, int], Array]] = {
    "AR(1)": lambda rng, rows: autoregression([rng.uniform(0.3, 0.98)], rng.normal(size=rows)),
    "AR(2)": lambda rng, rows: autoregression(
        [0.6, rng.uniform(-0.5, 0.35)], rng.normal(size=rows)
    ),
    "heavy tails": lambda rng, rows: autoregression([0.6], rng.standard_t(3, rows)),
    "uneven": lambda rng, rows: run(
        lambda x, e: 0.8 * x + (0.35 + 0.25 * np.tanh(2 * x)) * e, rng.normal(size=rows)
    ),
    "log-normal": lambda rng, rows: np.exp(autoregression([0.8], rng.normal(0, 0.5, rows))),
    "double well": lambda rng, rows: run(lambda x, e: well(x) + e, rng.normal(0, 0.15, rows)),
    "kink": lambda rng, rows: SYSTEMS["kink"].logged_run(rows, seed=int(rng.integers(2**31)))[0],
}


def measure(seed: int) -> Iterator[Reading]:
    yield from kink()
    for part, study in enumerate([exits, driven, odd, weak, spikes, cycle, kalman, clean, costs]):
        yield from study(np.random.default_rng([seed, part]))


def kink() -> Iterator[Reading]:
    path = Path(os.environ.get("GPSSM_BENCH_DATA", "")) / "kink.csv"
    if "GPSSM_BENCH_DATA" not in os.environ or not path.exists():
        return
    points = np.linspace(-3.15, 1.15, 100)[:, None]
    truth = SYSTEMS["kink"].dynamics.predict_mean(points)
    for variance, runs in pd.read_csv(path).groupby("obs_var"):
        models = (learn(rows["y"].to_numpy()) for _, rows in runs.groupby("run"))
        error = np.mean([(m.predict_mean(points) - truth) ** 2 for m in models]) / truth.var()
        yield Reading(
            f"Kink map, sensor variance {variance}: the map's error over the best published",
            f"{error / PUBLISHED[variance]:.2f}× ({error:.2g})",
            "0.25×",
        )


def exits(rng: Rng) -> Iterator[Reading]:
    covered = []
    for name, (step, sd, rows, task) in EXITS.items():
        truth, misses = exit_time(KnownMap(step, sd, [[-3, 3]]), *task), []
        for _ in range(LOGS):
            states = run(lambda x, e, step=step: step(x) + e, rng.normal(0, sd, rows))
            noisy = learn(log := states + rng.normal(0, rng.uniform(1.5, 2) * sd, rows))
            perfect = learn(states, lags=1, sensor_noise=False)
            models = [noisy, perfect, *([_kalman_map(log)] if step is decay else [])]
            misses.append([abs(np.log(exit_time(m, *task) / truth)) for m in models])
            interval = credible_exit(noisy, *task, draws=DRAWS).steps
            covered.append(interval.low <= truth <= interval.high)
        noisy_miss, perfect_miss, *told = np.exp(np.median(misses, axis=0))
        yield Reading(
            f"Exit time of the {name}, sensor sd 1.5 to 2 times the process sd, {rows:,} rows: "
            "median miss",
            f"{noisy_miss:.2f}×",
            f"a perfect sensor's, {perfect_miss:.2f}×"
            + "".join(f" (a Kalman fit that is told the form: {miss:.2f}×)" for miss in told),
        )
    yield Reading(
        f"90% interval of those exit times: coverage over {len(covered)} logs",
        f"{np.mean(covered):.0%}",
        "87-93%",
    )


def _kalman_fit(log: Array) -> Any:
    return SARIMAX(log, order=(1, 0, 0), trend="c", measurement_error=True).fit(disp=False)


def _kalman_map(log: Array) -> KnownMap:
    level, slope, _, variance = _kalman_fit(log).params
    return KnownMap(lambda x: level + slope * x, variance**0.5, [[-3, 3]])


def _decay_miss(model: Any) -> float:
    """The factor by which its exit time misses the AR(1)'s."""
    step, sd, _, task = EXITS["AR(1)"]
    ratio = exit_time(model, *task) / exit_time(KnownMap(step, sd, [[-3, 3]]), *task)
    return max(ratio, 1 / ratio)


def _decaying(rng: Rng, rows: int = 2500) -> Array:
    return autoregression([0.9], rng.normal(0, 0.3, rows))


def _plant_log(rng: Rng, sensor: float, gain: float, rows: int = 1500) -> pd.DataFrame:
    """The AR(1) with an input, which a controller sets from the readings."""
    u, x, y = rng.normal(0, 0.3, rows), 0.0, np.zeros(rows)
    for k in range(1, rows):
        x = decay(x) + u[k - 1] + 0.3 * rng.standard_normal()
        y[k] = x + sensor * rng.standard_normal()
        u[k] -= gain * y[k]
    return pd.DataFrame({"y": y, "u": u})


def driven(rng: Rng) -> Iterator[Reading]:
    days = pd.date_range("2001-01-01", periods=3650)
    season = 2 * np.sin(2 * np.pi * np.arange(len(days)) / 365.25)

    def seasonal(sensor: float) -> tuple[Any, Array]:
        y = season + _decaying(rng, len(days)) + rng.normal(0, sensor, len(days))
        model: Any = learn(pd.DataFrame({"y": y}, days))
        return model.anomalies, model.sensor_sd

    def plant(sensor: float) -> tuple[Any, Array]:
        model: Any = learn(_plant_log(rng, sensor, rng.choice([0, 0.4])), "y", "u")
        return model.under(0), model.sensor_sd

    for name, fit in (
        ("a season, 3,650 rows", seasonal),
        ("an input, half of them under feedback, 1,500 rows", plant),
    ):
        misses = [_decay_miss(fit(0.5)[0]) for _ in range(FEW_LOGS)]
        invented = sum(fit(0)[1].any() for _ in range(FEW_LOGS))
        yield Reading(
            f"The AR(1) with {name}, sensor sd 0.5: exit time's median miss; sensors invented",
            f"{np.median(misses):.2f}×; {invented} of {FEW_LOGS}",
            "1.5×; none",
        )


def odd(rng: Rng) -> Iterator[Reading]:
    sensors: dict[str, Callable[[Array], Array]] = {
        "t3": lambda x: x + 0.3 * rng.standard_t(3, len(x)),
        "uneven": lambda x: x + rng.normal(0, 0.4 + 0.2 * np.tanh(x)),
        "rounded": lambda x: np.round(x + rng.normal(0, 0.35, len(x))),
    }
    found = []
    for name, read in sensors.items():
        models = [learn(read(_decaying(rng))) for _ in range(FEW_LOGS)]
        seen = sum(model.sensor_sd.any() for model in models)
        found.append(f"{name} {np.median([*map(_decay_miss, models)]):.2f}× ({seen} of {FEW_LOGS})")
    work = "The AR(1) through sensors that are not even and Gaussian: median miss (sensors found)"
    yield Reading(work, ", ".join(found), "1.5×")


def weak(rng: Rng) -> Iterator[Reading]:
    for rows, sd in ((2500, 0.15), (500, 0.5)):
        models = [learn(_decaying(rng, rows) + rng.normal(0, sd, rows)) for _ in range(LOGS)]
        seen = sum(model.sensor_sd.any() for model in models)
        miss = np.median([*map(_decay_miss, models)])
        unsure = sum(bool(find(model.findings, sensor_possible)) for model in models)
        yield Reading(
            f"The AR(1), sensor sd {sd}, {rows:,} rows: found, in doubt, missed; median miss",
            f"{seen}, {unsure}, {LOGS - seen - unsure}; {miss:.2f}×",
            "",
        )


def spikes(rng: Rng) -> Iterator[Reading]:
    shares = []
    for _ in range(FEW_LOGS):
        log = autoregression([0.9], 0.2 * rng.standard_t(3, 2500))
        rows = rng.choice(np.arange(10, 2490), 5, replace=False)
        log[rows] += rng.choice([-1, 1], 5) * rng.uniform(3, 8, 5)
        found = learn(log).smoothed.spikes[:, 0]
        shares.append([found[rows].sum(), found.sum() - found[rows].sum()])
    caught, others = np.sum(shares, axis=0)
    yield Reading(
        "Spikes of 9 to 23 process sds among t3 shocks: those set aside; sound readings set aside",
        f"{caught} of {5 * FEW_LOGS}; {others} of {2495 * FEW_LOGS:,}",
        "",
    )


def cycle(rng: Rng) -> Iterator[Reading]:
    system = SYSTEMS["vdp"].adjusted(eps=1.0, noise_sd=0.03)
    models = [
        learn(system.logged_run(2000, 0.15, seed)[1])
        for seed in rng.integers(2**31, size=5).tolist()
    ]
    for kind, errors, target in (
        ("sensor", [model.sensor_sd / 0.15 - 1 for model in models], "5%"),
        ("process", [model.noise_sd / 0.03 - 1 for model in models], "15%"),
    ):
        yield Reading(
            f"Van der Pol's cycle, process sd 0.03, sensor sd 0.15, 2,000 rows: {kind} sd's error",
            f"median {np.median(np.abs(errors)):.1%}, worst {np.abs(errors).max():.1%}",
            target,
        )


def kalman(rng: Rng) -> Iterator[Reading]:
    def both(log: Array) -> tuple:
        start = time.process_time()
        ours, middle = learn(log), time.process_time()
        rival = _kalman_fit(log)
        return ours, rival, (middle - start) / (time.process_time() - middle)

    gaps, ratios = [], {"straight": [], "double well": []}
    for _ in range(3):
        log = autoregression([0.9], rng.normal(0, 0.3, 5000)) + rng.normal(0, 0.5, 5000)
        ours, rival, ratio = both(log)
        line = ours.linear_form()
        found = np.r_[line.intercept[0], line.slope[0, 0], ours.sensor_sd**2, ours.noise_sd**2]
        states = (ours.smoothed.state - rival.smoothed_state.T) / rival.smoothed_state_cov[
            0
        ].T ** 0.5
        gaps.append([np.abs((found - rival.params) / rival.bse).max(), np.abs(states).max()])
        ratios["straight"].append(ratio)
        log = run(lambda x, e: well(x) + e, rng.normal(0, 0.15, 5000)) + rng.normal(0, 0.25, 5000)
        ratios["double well"].append(both(log)[2])
    for what, gap in zip(("parameters", "smoothed states"), np.max(gaps, axis=0), strict=True):
        yield Reading(
            f"A linear system: {what} against statsmodels' Kalman fit, largest gap",
            f"{gap:.2f} standard errors",
            "1",
        )
    for name, each in ratios.items():
        yield Reading(
            f"One state ({name}), 5,000 rows: time of `learn` over statsmodels' linear fit",
            f"{np.median(each):.1f}×",
            "2×",
        )


def clean(rng: Rng) -> Iterator[Reading]:
    logs = (make(rng, (500, 2000)[k % 2]) for make in CLEAN.values() for k in range(CLEAN_LOGS))
    invented = [learn(log).sensor_sd.any() for log in logs]
    yield Reading(
        f"Clean logs ({', '.join(CLEAN)}) in which a sensor is invented",
        f"{sum(invented)} of {len(invented)}",
        "1%",
    )


def costs(rng: Rng) -> Iterator[Reading]:
    slope, states = 0.9 * np.linalg.qr(rng.normal(size=(8, 8)))[0], [np.zeros(8)]
    for shock in rng.normal(0, 0.3, (1999, 8)):
        states.append(slope @ states[-1] + shock)
    start = time.process_time()
    error = np.abs(learn(rng.normal(states, 0.4)).sensor_sd / 0.4 - 1).max()
    yield Reading(
        "Eight states, 2,000 rows: time, and the worst error of a sensor's sd",
        f"{time.process_time() - start:.1f} s, {error:.0%}",
        "",
    )
    for rows in (5000, 50_000):
        log = run(lambda x, e: well(x) + e, rng.normal(0, 0.15, rows)) + rng.normal(0, 0.25, rows)
        start = time.process_time()
        learn(log)
        seconds = time.process_time() - start
        tracemalloc.start()
        learn(log)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield Reading(
            f"A double well through a sensor, {rows:,} rows: time and memory",
            f"{seconds:.1f} s, {peak / 1e6:.0f} MB",
            "linear in the rows",
        )
