"""Plants with inputs, closed loops, a season and a basin, each against the truth.

The real logs are read from the folder that GPSSM_BENCH_DATA names, and are skipped without it.
"""

import os
import time
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp
from scipy.signal import lfilter
from scipy.stats import gmean

from benchmarks.harness import Reading
from gpssm_core import GPSSM, SYSTEMS, learn, solve_equilibrium
from gpssm_core.arrays import Array
from gpssm_core.diagnostics.arx import arx
from gpssm_core.dynamics.simulation import sample_step
from gpssm_core.equilibrium import credible_band
from gpssm_core.identification.free_runs import Runs
from gpssm_core.identification.record import Record
from gpssm_core.stability import Box, reach_map, reach_probability

# Free-run RMSE over the second half: the best published GP-SSM's (Curi et al., L4DC 2020, Table 1),
# and the better of the training mean's and that of an ARX with orders chosen on the first half.
RIVALS = {
    "actuator": (0.446, 0.964),
    "ballbeam": (0.045, 0.057),
    "drive": (0.332, 0.735),
    "dryer": (0.082, 0.118),
    "gas_furnace": (1.220, 1.203),
}
# Of each made-up plant: the range of its input, the rows that a level lasts, and its sensor's sd.
MADE_UP = {
    "Narendra": (-2, 2, 2, 0.3),
    "tanks": (0.2, 1.6, 25, 0.02),
    "Hammerstein": (-2, 2, 5, 0.3),
    "Wiener": (-1, 1, 4, 0.03),
    "Duffing": (-1.5, 1.5, 3, 0.03),
    "reactor": (0.1, 1, 10, 0.002),
}
_BURN_IN, _LOGS = 20, 3


def measure(seed: int) -> Iterator[Reading]:
    if folder := os.environ.get("GPSSM_BENCH_DATA"):
        yield from _real(Path(folder))
    yield from _made_up(seed)
    yield _building(seed)
    yield _season_band(seed)
    yield _speed(seed)
    yield from _closed_loop(seed)
    yield from _van_der_pol(seed)


def _rmse(misses: Array) -> float:
    return float(np.sqrt(np.mean(np.square(misses))))


def _free_run(log: pd.DataFrame) -> tuple[float, float]:
    """The error over the second half, and the share of it in the 95% band."""
    half = len(log) // 2
    tube = learn(log[:half], "y", "u").forecast(len(log) - half, inputs=log[half:])
    y, (low, high) = log["y"].to_numpy()[half:], (edge[1:, 0] for edge in tube.band())
    return _rmse(tube.mean[1:, 0] - y), float(np.mean((low <= y) & (y <= high)))


def _real(folder: Path) -> Iterator[Reading]:
    errors = np.array([_free_run(pd.read_csv(folder / f"plants/{n}.csv"))[0] for n in RIVALS])
    published, simple = np.array(list(RIVALS.values())).T

    def each(values: Array, form: str) -> str:
        return ", ".join(f"{n} {form.format(v)}" for n, v in zip(RIVALS, values, strict=True))

    yield Reading(
        "Five plants: free-run RMSE over the best published GP-SSM's, geometric mean",
        f"{gmean(errors / published):.2f}× (RMSE: {each(errors, '{:.3g}')})",
        "1.3×; goal 0.9×",
    )
    work = "Each of them, over ARX or the training mean, whichever is better"
    yield Reading(work, each(errors / simple, "{:.2f}×"), "1.15×; goal 1×")
    log = pd.read_csv(folder / "nottem.csv")
    misses = learn(log[:-48]).forecast(48).mean[1:, 0] - log["value"][-48:]
    yield Reading("Nottingham, last 48 months: RMSE", f"{_rmse(misses):.2f}", "2.3; goal 2.0")


def made_up_log(name: str, rng: np.random.Generator, rows: int = 1000) -> pd.DataFrame:
    """The first rows, which do not follow the map, are left out."""
    (low, high, held, sensor), rows = MADE_UP[name], rows + _BURN_IN
    u, x, hidden = np.repeat(rng.uniform(low, high, rows), held)[:rows], np.zeros(rows), 0.0
    for k in range(7, rows):
        a, b = x[k - 1], x[k - 2]
        if name == "Narendra":
            x[k] = a * b * (a + 2.5) / (1 + a * a + b * b) + u[k - 1]
        elif name == "tanks":
            x[k] = max(a + 0.12 * hidden**0.5 - 0.1 * a**0.5, 0)
            hidden = min(max(hidden + 0.15 * u[k - 1] - 0.12 * hidden**0.5, 0), 2.2)
        elif name == "Hammerstein":
            x[k] = 1.5 * a - 0.7 * b + np.tanh(2 * u[k - 7]) + 0.3 * u[k - 7] ** 2
        elif name == "Wiener":
            x[k] = 1.6 * a - 0.75 * b + 0.3 * u[k - 1]
        elif name == "Duffing":
            for _ in range(10):
                hidden += 0.04 * (u[k - 1] - 0.4 * hidden - a - a**3)
                x[k] = a = a + 0.04 * hidden
        else:
            x[k] = a + 0.3 * (u[k - 1] * (1 - a) - 0.5 * a * a) + 0.004 * rng.standard_normal()
    y = (np.tanh(x + 0.4) if name == "Wiener" else x) + sensor * rng.standard_normal(rows)
    return pd.DataFrame({"y": y[_BURN_IN:], "u": u[_BURN_IN:]})


def arx_error(log: pd.DataFrame) -> float:
    half, rows = len(log) // 2, np.arange(len(log))
    record = Record(log[["y", "u"]].to_numpy(), rows, 1)
    form, weights = arx(record, rows[1:half])
    runs = Runs.over(record, [rows[half:]], len(log), len(log), 1)
    return _rmse(runs.misses(form.run(weights, runs)[0]))


def _made_up(seed: int) -> Iterator[Reading]:
    ratios, covered = np.empty((2, len(MADE_UP), _LOGS))
    for (i, name), j in product(enumerate(MADE_UP), range(_LOGS)):
        log = made_up_log(name, np.random.default_rng([seed, 1, j]))
        error, covered[i, j] = _free_run(log)
        ratios[i, j] = error / arx_error(log)
    yield Reading(
        f"Six simulated nonlinear plants, {_LOGS} logs of 500 rows each: free-run RMSE over ARX's, "
        "geometric mean (and worst)",
        ", ".join(
            f"{n} {gmean(r):.2f} ({r.max():.2f})" for n, r in zip(MADE_UP, ratios, strict=True)
        ),
        "0.7",
    )
    shares = ", ".join(f"{share:.0%}" for share in covered.mean(axis=1))
    yield Reading("The same: readings within the free run's 95% band", shares, "95%")


def _building(seed: int, rows: int = 1440) -> Reading:
    """A room is warmed by a heater, by the weather, and by the sun, which is not logged."""
    rng, hours = np.random.default_rng([seed, 5]), np.arange(rows)
    day, (weather, noise) = 2 * np.pi * hours / 24, rng.standard_normal((2, rows))
    outdoor = 5 - 4 * np.cos(day - 0.8) + lfilter([0.5], [1, -0.98], weather)
    heater = np.repeat(rng.uniform(0, 6, rows // 4), 4)
    calm = 0.06 * outdoor + 0.25 * heater + 0.6 * np.maximum(-np.cos(day), 0)
    truth, room = (
        lfilter([0, 1], [1, -0.94], each, zi=[20])[0] for each in (calm, calm + 0.08 * noise)
    )
    times, half = pd.date_range("2024-01-01", periods=rows, freq="h"), rows // 2
    log = pd.DataFrame({"time": times, "room": room, "outdoor": outdoor, "heater": heater})
    plants = (learn(log[:half], "room", ["outdoor", "heater"], season=s) for s in ("auto", False))
    runs = [plant.forecast(half, inputs=log[half:]).mean[1:, 0] for plant in plants]
    found, without, best = (_rmse(run - room[half:]) for run in (*runs, truth[half:]))
    return Reading(
        "A heated room in the sun, 30 days of hours: free-run RMSE over the next 30",
        f"{found:.2f} ({without:.2f} with no season)",
        f"the true system's, {best:.2f}",
    )


def _season_band(seed: int, logs: int = 100) -> Reading:
    months, covered = pd.date_range("2000-01-01", periods=120, freq="MS"), 0
    level = 10 + 3 * np.cos(2 * np.pi * np.arange(120) / 12)
    for index in range(logs):
        noise, month = np.random.default_rng([seed, 6, index]).standard_normal(120), index % 12
        log = pd.DataFrame({"date": months, "flow": level + lfilter([1], [1, -0.4], noise)})
        model = learn(log, sensor_noise=False).at(months[month].month_name())
        mean = credible_band(model, solve_equilibrium(model), 50, seed=index).mean
        covered += mean.low[0] < level[month] < mean.high[0]
    work = f"Ten years of months, {logs} logs: coverage by the 90% interval of one month's mean"
    return Reading(work, f"{covered / logs:.0%}", "87-93%")


def _speed(seed: int) -> Reading:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, WhiteKernel

    log = made_up_log("tanks", np.random.default_rng([seed, 2]), 500)
    values = ((log - log.mean()) / log.std()).to_numpy()
    X = np.hstack([values[10 - lag : -lag] for lag in range(1, 11)])
    start = time.process_time()
    learn(log, "y", "u")
    middle = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        GaussianProcessRegressor(1.0 * RBF(np.ones(20)) + WhiteKernel()).fit(X, values[10:, 0])
    return Reading(
        "Learning a 500-row plant, beside one scikit-learn fit with 20 lengthscales",
        f"{middle - start:.1f} s against {time.process_time() - middle:.1f} s",
        "no longer",
    )


def _closed_loop(seed: int, logs: int = 8, rows: int = 5000) -> Iterator[Reading]:
    gains, misses, refused = np.array([0.4, 0.8, 1.3]), [], 0
    for index in range(logs):
        noise, dither = 0.1 * np.random.default_rng([seed, 3, index]).standard_normal((2, rows))
        x = np.zeros(rows)
        for k in range(rows - 1):
            x[k + 1] = (1.15 - 0.6) * x[k] + 2 * dither[k] + noise[k]
        model = learn(pd.DataFrame({"x": x, "u": 2 * dither - 0.6 * x}), inputs="u")
        sds = [solve_equilibrium(model.under(f"-{gain}*x")).sd[0] for gain in gains]
        misses.append(np.abs(sds * np.sqrt(1 - (1.15 - gains) ** 2) / 0.1 - 1))
        refused += all(not solve_equilibrium(model.under(f)).exists for f in ("-0.1*x", "-2.4*x"))
    yield Reading(
        f"x' = 1.15x + u + noise, {logs} logs of {rows:,} rows under noisy feedback: "
        "error of the closed-loop sd at gains 0.4, 0.8 and 1.3",
        f"median {np.median(misses):.1%}, at most {np.max(misses):.1%}",
        "10%; goal 3%",
    )
    work = "The same at gains 0.1 and 2.4: logs that give no equilibrium for both"
    yield Reading(work, f"{refused} of {logs}", "all")


def _van_der_pol(seed: int, paths: int = 4000) -> Iterator[Reading]:
    system, target, rng = SYSTEMS["vdp"], Box(-0.3, 0.3), np.random.default_rng([seed, 4])
    model = GPSSM.fit(*system.training_set(seed=seed), standardize=False)
    cycle = solve_ivp(
        lambda _, z: [-z[1], 0.8 * (1 - z[0] ** 2) * z[1] + z[0]],
        (0, 60),
        [1, 0],
        t_eval=np.linspace(50, 60, 2000),
        rtol=1e-8,
    ).y
    starts = np.vstack([size * cycle.T[::500] for size in (0.9, 0.98, 1.0, 1.02)])
    x, going = np.repeat(starts, paths, axis=0), np.arange(len(starts) * paths)
    reached, box = np.zeros(len(x)), Box(*model.region.T)
    while len(x):
        x = sample_step(model, x, rng)
        reached[going[target.contains(x)]] = 1
        on = box.contains(x) & ~target.contains(x)
        x, going = x[on], going[on]
    gap = reach_probability(model, starts, target, seed=seed) - reached.reshape(-1, paths).mean(1)
    yield Reading(
        f"Van der Pol: reach_probability against {paths:,} paths, worst of 16 starts by the cycle",
        f"{np.abs(gap).max():.3f}",
        "0.02",
    )
    found = reach_map(model, target, seed=seed)
    x, y = np.meshgrid(*found.axes, indexing="ij")
    edge = np.interp(np.atan2(y, x), np.atan2(*cycle[::-1]), np.hypot(*cycle), period=2 * np.pi)
    right = (2 * found.probability > 1) == (np.hypot(x, y) < edge)
    work = "Van der Pol: starts that the learned basin puts on the right side of the true cycle"
    yield Reading(work, f"{right.mean():.1%}", "95%")
