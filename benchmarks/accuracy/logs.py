"""`learn` against the true system on fresh logs, and its equilibria against real ones.

The real series are read from the folder that GPSSM_BENCH_DATA names, and skipped without it.
"""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import solve_discrete_lyapunov
from scipy.signal import lfilter
from scipy.special import ndtr

from benchmarks.harness import Reading, cost
from gpssm_core import learn, load_transitions, solve_equilibrium
from gpssm_core.arrays import Array
from gpssm_core.equilibrium import credible_band

System = Callable[[Array, np.random.Generator], Array]

TAILS = np.array([0.005, 0.015, 0.05])
HORIZON, BURN_IN, DRAWS = 10, 200, 39
SERIES: dict[str, tuple[str, dict[str, Any]]] = {
    "sunspots": ("sunspots.csv", {}),
    "lynx": ("lynx.csv", {}),
    "Nile": ("nile.csv", {}),
    "geyser": ("geyser.csv", {"states": "waiting"}),
    "Old Faithful": ("faithful.csv", {"states": "eruptions"}),
    "Nottingham": ("nottem.csv", {}),
    "interest rates": ("irates.csv", {}),
    "blowflies": ("blowflies.csv", {"states": "count", "only": 4}),
    "El Niño": ("elnino.csv", {"states": "DEC"}),
}


def uneven(x: Array, rng: np.random.Generator) -> Array:
    return 0.8 * x + (0.35 + 0.25 * np.tanh(2 * x)) * rng.standard_normal(x.shape)


def heavy_tailed(x: Array, rng: np.random.Generator) -> Array:
    return 0.6 * x + rng.standard_t(3, x.shape)


def two_peaked(x: Array, rng: np.random.Generator) -> Array:
    """Near 0 or near 2, and seldom near 0 twice running."""
    low = rng.random(x.shape) < 0.3 + 0.2 * np.tanh(2 * (x - 1))
    return np.where(low, 0.0, 2.0) + 0.3 * rng.standard_normal(x.shape)


def linear(slope: float, sd: float) -> System:
    return lambda x, rng: slope * x + sd * rng.standard_normal(x.shape)


def run(system: System, rows: int, runs: int, rng: np.random.Generator, n: int = 1) -> Array:
    """Settled logs, (runs, rows, n)."""
    states = [np.zeros((runs, n))]
    for _ in range(BURN_IN + rows):
        states.append(system(states[-1], rng))
    return np.stack(states[-rows:], axis=1)


def tail_chances(name: str, system: System, rng: np.random.Generator) -> Reading:
    truth = run(system, 1000, 4000, rng)
    lows, highs, misses = np.quantile(truth, TAILS), np.quantile(truth, 1 - TAILS), []
    for log in run(system, 3000, 20, rng):
        found = solve_equilibrium(learn(log))
        chances = [found.cdf(lows), 1 - found.cdf(highs)]
        misses.append(np.abs(np.log(np.divide(chances, TAILS))))
    factors = np.exp(misses)
    return Reading(
        f"{name}, 20 logs of 3,000 rows: tail chances of 0.5% to 5%, median miss",
        f"{np.median(factors):.2f}× ({np.median(factors[..., 0]):.2f}× at 0.5%)",
        "1.5×; goal 1.2×",
    )


def correlated(rng: np.random.Generator) -> Reading:
    slope, noise = np.array([[0.7, 0.2], [-0.1, 0.6]]), np.array([[1, -0.9], [-0.9, 1]])
    root, truth = np.linalg.cholesky(noise), solve_discrete_lyapunov(slope, noise)
    logs = run(lambda x, rng: x @ slope.T + rng.standard_normal(x.shape) @ root.T, 4000, 9, rng, 2)
    errors = [np.abs(solve_equilibrium(learn(log)).cov / truth - 1).max() for log in logs]
    return Reading(
        "Correlated noise, 9 logs of 4,000 rows: worst entry of the equilibrium's covariance",
        f"{np.median(errors):.1%} median, {max(errors):.1%} at most",
        "12%; goal 6%",
    )


def log_normal(rng: np.random.Generator) -> Reading:
    logs = 80 * np.exp(run(linear(0.9, 0.3), 1000, 30, rng))
    stray = [1 - solve_equilibrium(learn(log)).probability(0, 2 * log.max()) for log in logs]
    return Reading(
        "30 log-normal logs: those with over 2% of the mass below 0 or beyond twice the maximum",
        f"{np.greater(stray, 0.02).sum()} (the most is {max(stray):.2%})",
        "none",
    )


def piles(rng: np.random.Generator) -> Reading:
    kinds: dict[str, Callable[[Array], Array]] = {
        "rain": lambda z: np.maximum(z - 0.2, 0) ** 2,
        "a ceiling": lambda z: np.minimum(z, 1.5),
        "counts": lambda z: rng.poisson(np.exp(0.5 * z)).astype(float),
    }
    states, misses = run(linear(0.6, 1.0), 1500, 1000, rng), {}
    for name, shown in kinds.items():
        logs = shown(states)
        sds = [solve_equilibrium(learn(log)).readings.sd[0] for log in logs[:10]]
        misses[name] = np.abs(np.divide(sds, logs.std()) - 1)
    return Reading(
        "Piles and counts, 10 logs of 1,500 rows each: error of the equilibrium's sd",
        "; ".join(
            f"{k} {np.median(v):.0%} median, {v.max():.0%} at most" for k, v in misses.items()
        ),
    )


def bursts(rng: np.random.Generator) -> Reading:
    """The true system is one that bursts once in as many rows as the log has."""
    rows, ringing, ratios = np.arange(1000), [1, -1.6, 0.85], []
    gain = np.linalg.norm(lfilter([1], ringing, rows == 0))
    for _ in range(20):
        since = rows - rng.integers(100, 600)
        sds = 0.03 + (since >= 0) * np.exp(-np.abs(since) / rng.uniform(30, 150))
        model = learn(lfilter([1], ringing, sds * rng.standard_normal(len(rows))))
        ratios.append(solve_equilibrium(model).readings.sd[0] / gain / np.sqrt(np.mean(sds**2)))
    return Reading(
        "One burst and its decay, 20 logs of 1,000 rows: the equilibrium's sd over the true one",
        f"{np.median(ratios):.2f} median, from {min(ratios):.2f} to {max(ratios):.2f}",
    )


def plain_stays_plain(rng: np.random.Generator) -> Reading:
    logs = [*run(linear(0.5, 1.0), 300, 50, rng), *run(linear(0.9, 1.0), 1000, 50, rng)]
    plain = "linear scale, 1 lag, a straight map, Gaussian noise"
    count = sum(learn(log).summary == plain for log in logs)
    return Reading("100 Gaussian AR(1) logs: those that get the plain model", str(count))


def coverage(name: str, system: System, limit: float, rng: np.random.Generator) -> Reading:
    """`limit` is the edge of the tail, and of the exit from 0."""
    truth = run(system, 1000, 4000, rng)
    x, exits = np.zeros((100_000, 1)), 0
    while len(x):
        exits += len(x)
        x = system(x, rng)
        x = x[x[:, 0] < limit]
    wanted, covered = [truth.mean(), truth.std(), np.mean(truth > limit), exits / 100_000], []
    for seed, log in enumerate(run(system, 300, 100, rng)):
        model = learn(log)
        band = credible_band(model, solve_equilibrium(model), DRAWS, seed=seed)
        exit_time = band.exit_time(0.0, -np.inf, limit)
        pairs = zip((band.mean, band.sd, band.probability(limit), exit_time), wanted, strict=True)
        covered.append([np.all((one.low <= true) & (true <= one.high)) for one, true in pairs])
    return Reading(
        f"{name}, 100 logs of 300 rows: coverage by the 90% intervals of the mean, the sd, "
        f"a {wanted[2]:.0%} tail chance and an exit time",
        ", ".join(f"{share:.0%}" for share in np.mean(covered, axis=0)),
        "82%; goal 87-93%",
    )


def forecast_coverage(rng: np.random.Generator) -> Reading:
    slope, covered = 0.9, {}
    sd = np.sqrt((1 - slope ** (2 * HORIZON)) / (1 - slope**2))
    for rows in (60, 300):
        logs = run(linear(slope, 1.0), rows, 100, rng)
        # Under one seed, the sampling error of the bands would not average out.
        ends = [
            learn(log).simulate(log[None], HORIZON, 1000, seed)[0, :, -1, 0]
            for seed, log in enumerate(logs)
        ]
        bands = np.quantile(ends, [0.05, 0.95], axis=1) - slope**HORIZON * logs[:, -1, 0]
        covered[rows] = np.diff(ndtr(bands / sd), axis=0).mean()
    return Reading(
        "x' = 0.9x + noise, 100 logs: coverage by a forecast's 90% band, 10 steps ahead",
        ", ".join(f"{share:.0%} from {rows} rows" for rows, share in covered.items()),
        "87-93%",
    )


def has_settled(model: Any) -> bool:
    return all(finding.severity != "warning" for finding in model.findings)


def distance_from_log(equilibrium: Any, x: Array) -> float:
    """Kolmogorov's, between the logged values, so that rounding does not count."""
    values, counts = np.unique(x, return_counts=True)
    between = equilibrium.cdf((values[1:] + values[:-1]) / 2)
    return float(np.abs(between - counts.cumsum()[:-1] / len(x)).max())


def real_series(folder: Path) -> Iterator[Reading]:
    distances = {}
    for name, (file, options) in SERIES.items():
        data = load_transitions(folder / file, **options)
        model, x = learn(data), data.series.values[:, 0]
        found = solve_equilibrium(model)
        label = name if has_settled(model) else f"{name} (not settled)"
        distances[label] = distance_from_log(found, x)
        if name == "Old Faithful":
            work = "Old Faithful: share between 2.5 and 3.5 minutes (observed 4.4%)"
            yield Reading(work, f"{found.probability(2.5, 3.5):.1%}", "under 10%; goal under 7%")
    yield Reading(
        "Real series: Kolmogorov distance of the equilibrium from the log",
        ", ".join(f"{name} {distance:.3f}" for name, distance in distances.items()),
        "0.15 where settled; goal 0.05",
    )


def speed(rng: np.random.Generator) -> Iterator[Reading]:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, WhiteKernel

    log = np.exp(run(uneven, 100_000, 1, rng)[0])
    clocks = [time.process_time()]
    learn(log[:2000])
    clocks.append(time.process_time())
    GaussianProcessRegressor(1.0 * RBF() + WhiteKernel(), normalize_y=True).fit(
        log[:1999], log[1:2000, 0]
    )
    ours, theirs = np.diff([*clocks, time.process_time()])
    yield Reading(
        "`learn` on 2,000 rows, all automatic, against one scikit-learn GP fit",
        f"{theirs / ours:.0f}× faster ({ours:.2f} s)",
        "3×; goal 10×",
    )
    (small, _), (large, memory) = cost(lambda: learn(log[:10_000])), cost(lambda: learn(log))
    yield Reading(
        "`learn` on 100,000 rows",
        f"{large:.1f} s ({small:.1f} s for 10,000), {memory / 1e6:.0f} MB",
        "linear time, under 2 GB",
    )


def measure(seed: int) -> Iterator[Reading]:
    rng = np.random.default_rng(seed)
    yield tail_chances("Uneven noise", uneven, rng)
    yield tail_chances("t3 noise", heavy_tailed, rng)
    yield correlated(rng)
    yield log_normal(rng)
    yield piles(rng)
    yield bursts(rng)
    yield plain_stays_plain(rng)
    yield coverage("Gaussian noise", linear(0.8, 1.0), 3.0, rng)
    yield coverage("Two-peaked steps", two_peaked, 2.5, rng)
    yield forecast_coverage(rng)
    if folder := os.environ.get("GPSSM_BENCH_DATA"):
        yield from real_series(Path(folder))
    yield from speed(rng)
