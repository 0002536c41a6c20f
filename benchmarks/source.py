"""Source inference: against scikit-learn with differences, and at ten times the usual sizes."""

from collections.abc import Iterator

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from benchmarks.harness import Growth, Race, Reading, cost, timed, timed_peer
from gpssm_core.source import infer_source
from gpssm_core.source.examples import EXAMPLES

RC = EXAMPLES["rc"]
GIVEN = {"lengthscale": RC.lengthscale, "signal_sd": RC.signal_sd, "noise_sd": RC.noise_sd}


def _readings(count, seed):
    return RC.readings(np.random.default_rng(seed).uniform(0, RC.end, count), seed)


def _infer(rows, points=101, **scales):
    return infer_source(RC.coefficients, rows, np.linspace(0, RC.end, points), **scales)


def _peer(rows, u, given, h=1e-3):
    """The mean and sd of y′ + y, from central differences of scikit-learn's posterior."""
    places, _, values = np.array([row[:3] for row in rows]).T
    kernel = RC.signal_sd**2 * RBF(RC.lengthscale) + WhiteKernel(RC.noise_sd**2)
    gp = GaussianProcessRegressor(kernel, optimizer=None if given else "fmin_l_bfgs_b")
    gp.fit(places[:, None], values)
    mean, cov = gp.predict(np.concatenate([u - h, u, u + h])[:, None], return_cov=True)
    cov -= gp.kernel_.k2.noise_level * np.eye(len(cov))
    operator = np.kron([-0.5 / h, 1, 0.5 / h], np.eye(len(u)))
    return operator @ mean, np.sqrt(np.sum(operator @ cov * operator, axis=1))


def _race(count, seed):
    rows = _readings(count, seed)
    ours, result = timed(lambda: _infer(rows, **GIVEN))
    theirs, (mean, sd) = timed_peer(lambda: _peer(rows, result.u, given=True))
    gap = np.abs((result.source - mean) / sd).max()
    return Race(
        f"Source from {count:,} noisy readings, hyperparameters given",
        "scikit-learn, with differences",
        ours,
        theirs,
        f"sources within {gap:.1g} sd",
        bool(gap < 0.05),
        floor=10,
        goal=20,
    )


def _default_race(count, seed):
    """An average and one fit are different answers, so each is held against the true source."""
    rows = _readings(count, seed)
    ours, result = timed(lambda: _infer(rows))
    theirs, (mean, _) = timed_peer(lambda: _peer(rows, result.u, given=False))
    truth = result.score(RC.true_source).values
    error, their_error = (np.sqrt(np.mean((q - truth) ** 2)) for q in (result.source, mean))
    return Race(
        f"Source from {count:,} noisy readings, by default: averaged over priors",
        "scikit-learn, one smooth prior fitted from good starting values",
        ours,
        theirs,
        f"rms error {error:.2g}, against its {their_error:.2g}",
        bool(error < 2 * their_error),
        floor=10,
        goal=20,
    )


def measure(seed: int) -> Iterator[Race | Growth | Reading]:
    yield from (_race(count, seed) for count in (50, 5000))
    yield from (_default_race(count, seed) for count in (50, 2000))

    few, usual, many = (_readings(count, seed) for count in (20, 2000, 20_000))
    seconds, result = timed(lambda: _infer(few, **GIVEN), repeats=51)
    yield Reading("Source from 20 readings, hyperparameters given", f"{1e3 * seconds:.2f} ms")
    seconds, _ = timed(result.next_observation, repeats=51)
    yield Reading("Best next observation, 101 places", f"{1e3 * seconds:.2f} ms")

    yield Growth(
        "Averaged source, 2,000 and 20,000 readings",
        *(cost(lambda rows=rows: _infer(rows)) for rows in (usual, many)),
    )
    yield Growth(
        "Source and next observation, 1,000 and 10,000 grid points",
        *(cost(lambda k=k: _infer(few, k, **GIVEN).next_observation()) for k in (1000, 10_000)),
    )
    yield Growth(
        "Paired source draws, 100 and 1,000 grid points",
        *(cost(lambda k=k: _infer(few, k, **GIVEN).draws(10)) for k in (100, 1000)),
    )
