"""Fitting and predicting, against the faster of scikit-learn and GPy."""

import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import GPy
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

from benchmarks.harness import Growth, Race, Reading, cost, timed
from gpssm_core.arrays import Array
from gpssm_core.model import GPSSM
from gpssm_core.systems import SYSTEMS

VAN_DER_POL = SYSTEMS["vdp"]
# The peers start at the data's scales: half the box, and the variance of y with 1% of it as noise.
START_LENGTHSCALE, START_NOISE = 3.0, 0.01
# Rounding alone moves a likelihood of thousands of nats by a few hundredths.
SAME_LIKELIHOOD = 0.05


def measure(seed: int) -> Iterator[Race | Growth | Reading]:
    yield _fit_race("se", 500, seed, floor=10, goal=30)
    yield _fit_race("se", 2000, seed, floor=50, goal=200)
    yield _fit_race("matern52", 500, seed, floor=2, goal=5)
    yield _fit_race("matern52", 2000, seed, floor=2, goal=5)
    yield _predict_race(seed)
    yield from _growth(seed)
    yield from _long_logs(seed)


def _scikit_fit(kernel: str, X: Array, Y: Array) -> list[float]:
    shape = RBF(START_LENGTHSCALE) if kernel == "se" else Matern(START_LENGTHSCALE, nu=2.5)
    likelihoods = []
    for y in Y.T:
        start = ConstantKernel(y.var(), (1e-5, 1e8)) * shape + WhiteKernel(START_NOISE * y.var())
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = GaussianProcessRegressor(start).fit(X, y)
        likelihoods.append(fitted.log_marginal_likelihood_value_)
    return likelihoods


def _gpy_model(
    kernel: str, X: Array, y: Array, lengthscale: float, signal: float, noise: float
) -> GPy.models.GPRegression:
    kind = GPy.kern.RBF if kernel == "se" else GPy.kern.Matern52
    return GPy.models.GPRegression(X, y[:, None], kind(2, signal, lengthscale), noise_var=noise)


def _gpy_fit(kernel: str, X: Array, Y: Array, seconds: float) -> list[float]:
    """Raises TimeoutError after `seconds`: by then it is not the faster peer."""
    likelihoods, deadline = [], time.perf_counter() + seconds

    def check_clock(*_: object, **__: object) -> None:
        if time.perf_counter() > deadline:
            raise TimeoutError

    for y in Y.T:
        peer = _gpy_model(kernel, X, y, START_LENGTHSCALE, y.var(), START_NOISE * y.var())
        peer.add_observer(check_clock, check_clock)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            peer.optimize()
        likelihoods.append(peer.log_likelihood())
    return likelihoods


def _fit_race(kernel: str, m: int, seed: int, floor: float, goal: float) -> Race:
    X, Y = VAN_DER_POL.training_set(m, seed, "random")
    ours, model = timed(lambda: GPSSM.fit(X, Y, kernel, standardize=False))
    peers = {"scikit-learn": timed(lambda: _scikit_fit(kernel, X, Y))}
    with suppress(TimeoutError):
        peers["GPy"] = timed(lambda: _gpy_fit(kernel, X, Y, peers["scikit-learn"][0]))
    faster = min(peers, key=lambda name: peers[name][0])
    best = np.max([likelihoods for _, likelihoods in peers.values()], axis=0)
    lead = (model.log_marginal_likelihood - best).min()
    work = f"Fit, {model.learned[0].kernel.label}, {m:,} points, 2 states"
    agreement = f"log likelihood {lead:+.3f} against the peer"
    return Race(
        work, faster, ours, peers[faster][0], agreement, bool(lead > -SAME_LIKELIHOOD), floor, goal
    )


def _predict_race(seed: int) -> Race:
    X, Y = VAN_DER_POL.training_set(441, seed)
    model = GPSSM.fit(X, Y, standardize=False)
    x = np.random.default_rng(seed).uniform(-3, 3, (100_000, 2))
    # Both peers are quickest on blocks that fit the processor's cache.
    chunks, regressors, gpy_models = np.split(x, 100), [], []
    for y, values in zip(Y.T, model.hyperparameters, strict=True):
        length, signal, noise = np.array(list(values.values())) ** [1, 2, 2]
        peer = GaussianProcessRegressor(signal * RBF(length), alpha=noise, optimizer=None)
        regressors.append(peer.fit(X, y))
        gpy_models.append(_gpy_model("se", X, y, length, signal, noise))
    ours, (mean, variance) = timed(lambda: model.predict(x))
    scikit, found = timed(
        lambda: [np.hstack([r.predict(c, return_std=True) for c in chunks]) for r in regressors]
    )
    gpy, _ = timed(lambda: [[g.predict_noiseless(c) for c in chunks] for g in gpy_models])
    their_mean, their_sd = np.transpose(found, (1, 2, 0))
    gap = max(np.abs(a / their_sd).max() for a in (mean - their_mean, variance**0.5 - their_sd))
    work, peer = "Mean and variance at 100,000 states, 441 points", "scikit-learn"
    agreement = f"mean and sd within {gap:.0e} sd"
    return Race(
        work,
        "GPy" if gpy < scikit else peer,
        ours,
        min(gpy, scikit),
        agreement,
        bool(gap < 1e-3),
        20,
        40,
    )


def _growth(seed: int) -> Iterator[Growth]:
    for kernel, m in (("se", 2000), ("matern52", 2000)):
        sets = [VAN_DER_POL.training_set(size, seed, "random") for size in (m, 10 * m)]
        usual, tenfold = (cost(partial(GPSSM.fit, X, Y, kernel, False)) for X, Y in sets)
        yield Growth(f"Fit, {kernel}, {m:,} points", usual, tenfold)
    model = GPSSM.fit(*VAN_DER_POL.training_set(441, seed), standardize=False)
    x = np.random.default_rng(seed).uniform(-3, 3, (1_000_000, 2))
    usual, tenfold = (cost(partial(model.predict, rows)) for rows in (x[:100_000], x))
    yield Growth("Mean and variance at 100,000 states", usual, tenfold)


def _long_logs(seed: int) -> Iterator[Reading]:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((100_000, 2))
    Y = np.tanh(2 * X[:, ::-1]) + 0.3 * rng.standard_normal(X.shape)
    seconds, peak = cost(lambda: GPSSM.fit(X, Y))
    value = f"{seconds:.1f} s, {peak / 1e9:.2f} GB"
    yield Reading("Fit 100,000 pairs of two states", value, "under 30 s and 2 GB")
