"""Source inference: against scikit-learn with differences, and at ten times the usual sizes."""

from collections.abc import Iterator

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from benchmarks.harness import Growth, Race, Reading, cost, timed
from gpssm_core.source import infer_source
from gpssm_core.source.examples import EXAMPLES

RC = EXAMPLES["rc"]


def _readings(count, seed):
    return RC.readings(np.random.default_rng(seed).uniform(0, RC.end, count), seed)


def _infer(rows, points=101, **scales):
    return infer_source(RC.coefficients, rows, np.linspace(0, RC.end, points), **scales)


def _peer(rows, u, h=1e-3):
    """The mean and sd of y′ + y from central differences of a fitted GP, and its likelihood."""
    places, _, values = np.array([row[:3] for row in rows]).T
    kernel = ConstantKernel(values.var()) * RBF(RC.lengthscale) + WhiteKernel(RC.noise_sd**2)
    gp = GaussianProcessRegressor(kernel).fit(places[:, None], values - values.mean())
    mean, cov = gp.predict(np.concatenate([u - h, u, u + h])[:, None], return_cov=True)
    cov -= gp.kernel_.k2.noise_level * np.eye(len(cov))
    operator = np.kron([-0.5 / h, 1, 0.5 / h], np.eye(len(u)))
    sd = np.sqrt(np.sum(operator @ cov * operator, axis=1))
    return operator @ mean + values.mean(), sd, gp.log_marginal_likelihood_value_


def _race(count, seed):
    rows = _readings(count, seed)
    ours, result = timed(lambda: _infer(rows, noise_sd=None))
    theirs, (mean, sd, likelihood) = timed(lambda: _peer(rows, result.u))
    gap = np.abs((result.source - mean) / sd).max()
    ahead = result.log_marginal_likelihood - likelihood
    return Race(
        f"Source from {count:,} noisy readings, hyperparameters fitted",
        "scikit-learn, with differences",
        ours,
        theirs,
        f"sources within {gap:.1g} sd; log likelihood {ahead:+.3f}",
        bool(gap < 0.05 and ahead > -0.01),
        floor=1,
        goal=10,
    )


def measure(seed: int) -> Iterator[Race | Growth | Reading]:
    yield from (_race(count, seed) for count in (50, 500))

    given = {"lengthscale": RC.lengthscale, "signal_sd": RC.signal_sd, "noise_sd": RC.noise_sd}
    few, usual, many = (_readings(count, seed) for count in (20, 200, 2000))
    seconds, result = timed(lambda: _infer(few, **given), repeats=51)
    yield Reading("Source from 20 readings, hyperparameters given", f"{1e3 * seconds:.2f} ms")
    seconds, _ = timed(result.next_observation, repeats=51)
    yield Reading("Best next observation, 101 places", f"{1e3 * seconds:.2f} ms")

    yield Growth(
        "Fitted source, 200 and 2,000 readings",
        *(cost(lambda rows=rows: _infer(rows, noise_sd=None)) for rows in (usual, many)),
    )
    yield Growth(
        "Source and next observation, 1,000 and 10,000 grid points",
        *(cost(lambda k=k: _infer(few, k, **given).next_observation()) for k in (1000, 10_000)),
    )
    yield Growth(
        "Paired source draws, 100 and 1,000 grid points",
        *(cost(lambda k=k: _infer(few, k, **given).draws(10)) for k in (100, 1000)),
    )
