"""Fitting and predicting, against the faster of scikit-learn and GPy."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import GPy
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

from benchmarks.harness import Growth, Race, Reading, cost, timed, timed_peer
from gpssm_core.arrays import Array
from gpssm_core.model import GPSSM
from gpssm_core.systems import SYSTEMS

VAN_DER_POL = SYSTEMS["vdp"]
# The peers' noise variance starts at this share of the variance of y.
START_NOISE = 0.01
# Rounding alone moves a likelihood of thousands of nats by a few hundredths.
SAME_LIKELIHOOD = 0.05


class Map(NamedTuple):
    """`lengthscale` is where the peers start: near enough that they find the peak."""

    label: str
    pairs: Callable[[int, int], tuple[Array, Array]]
    lengthscale: float


def _rough(m: int, seed: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    X = rng.uniform(-3, 3, (m, 2))
    return X, np.sin(4 * X) * np.cos(3 * X[:, ::-1]) + 0.05 * rng.standard_normal(X.shape)


def _five_states(m: int, seed: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (m, 5))
    coupling = np.sin(np.roll(X, 1, axis=1)) * np.cos(np.roll(X, 2, axis=1))
    return X, 0.6 * X + 0.8 * coupling + 0.05 * rng.standard_normal(X.shape)


SMOOTH = Map("Van der Pol", partial(VAN_DER_POL.training_set, design="random"), 3.0)
ROUGH, WIDE = Map("sin 4x cos 3y", _rough, 0.5), Map("a map of 5 states", _five_states, 2.0)


def measure(seed: int) -> Iterator[Race | Growth | Reading]:
    yield from _fit_races(SMOOTH, "se", 60, seed, floor=5, goal=10, by_default=True)
    yield from _fit_races(SMOOTH, "se", 500, seed, floor=30, goal=60, by_default=True)
    yield from _fit_races(SMOOTH, "se", 2000, seed, floor=200, goal=400)
    yield from _fit_races(ROUGH, "se", 1000, seed, floor=10, goal=20)
    yield from _fit_races(WIDE, "se", 1000, seed, floor=10, goal=20)
    yield from _fit_races(SMOOTH, "matern52", 500, seed, floor=5, goal=10)
    yield from _fit_races(SMOOTH, "matern52", 2000, seed, floor=5, goal=10)
    yield _predict_race(seed)
    yield from _growth(seed)
    yield from _long_logs(seed)


def _scikit_fit(kernel: str, X: Array, Y: Array, lengthscale: float) -> list[float]:
    shape = RBF(lengthscale) if kernel == "se" else Matern(lengthscale, nu=2.5)
    likelihoods = []
    for y in Y.T:
        noise = WhiteKernel(START_NOISE * y.var(), (1e-8, 1e5))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            peer = GaussianProcessRegressor(ConstantKernel(y.var(), (1e-5, 1e8)) * shape + noise)
            likelihoods.append(peer.fit(X, y).log_marginal_likelihood_value_)
    return likelihoods


def _gpy_model(
    kernel: str, X: Array, y: Array, lengthscale: float, signal: float, noise: float
) -> GPy.models.GPRegression:
    kind = GPy.kern.RBF if kernel == "se" else GPy.kern.Matern52
    shape = kind(X.shape[1], signal, lengthscale)
    return GPy.models.GPRegression(X, y[:, None], shape, noise_var=noise)


def _gpy_fit(kernel: str, X: Array, Y: Array, lengthscale: float, seconds: float) -> list[float]:
    """It stops after `seconds`, with no likelihoods: by then it is not the faster peer."""
    likelihoods, deadline = [], time.perf_counter() + seconds

    def check_clock(*_: object, **__: object) -> None:
        if time.perf_counter() > deadline:
            raise TimeoutError

    for y in Y.T:
        peer = _gpy_model(kernel, X, y, lengthscale, y.var(), START_NOISE * y.var())
        peer.add_observer(check_clock, check_clock)
        try:
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                peer.optimize()
        except TimeoutError:
            return []
        likelihoods.append(peer.log_likelihood())
    return likelihoods


def _confirmed_higher(model: GPSSM, kernel: str, theirs: list[list[float]]) -> bool:
    """Whether no peer ended above us, and scikit-learn gives our likelihood at our values."""
    ours, confirmed = model.log_marginal_likelihood, []
    for y, values in zip(model.Y.T, model.hyperparameters, strict=True):
        length, signal, noise = np.array(list(values.values())) ** [1, 2, 2]
        shape = RBF(length) if kernel == "se" else Matern(length, nu=2.5)
        peer = GaussianProcessRegressor(signal * shape, alpha=noise, optimizer=None)
        confirmed.append(peer.fit(model.X, y).log_marginal_likelihood_value_)
    highest = np.max([found for found in theirs if found], axis=0)
    return bool(max(*(highest - ours), *np.abs(confirmed - ours)) < SAME_LIKELIHOOD)


def _fit_races(
    on: Map, kernel: str, m: int, seed: int, floor: float, goal: float, by_default: bool = False
) -> Iterator[Race]:
    """Against the faster of the peers that end on our peak, or else the nearer."""
    X, Y = on.pairs(m, seed)
    ours, model = timed(lambda: GPSSM.fit(X, Y, kernel, standardize=False))

    def gap(likelihoods: list[float]) -> float:
        return np.abs(model.log_marginal_likelihood - likelihoods).max() if likelihoods else np.inf

    seconds, scikit_found = timed_peer(lambda: _scikit_fit(kernel, X, Y, on.lengthscale))
    peers = [(seconds, gap(scikit_found), "scikit-learn")]
    limit = seconds if gap(scikit_found) < SAME_LIKELIHOOD else np.inf
    seconds, found = timed_peer(lambda: _gpy_fit(kernel, X, Y, on.lengthscale, limit))
    peers.append((seconds, gap(found), "GPy"))
    theirs, apart, peer = min(peers, key=lambda p: (max(p[1], SAME_LIKELIHOOD), p[0]))
    work = f"Fit, {model.learned[0].kernel.label}, {on.label}, {m:,} points"
    agreement = f"log likelihoods within {apart:.3f}"
    agrees = apart < SAME_LIKELIHOOD
    if not agrees and _confirmed_higher(model, kernel, [scikit_found, found]):
        agrees, agreement = True, f"our peak is {apart:.1f} nats higher, as scikit-learn confirms"
    yield Race(work, peer, ours, theirs, agreement, agrees, floor, goal)
    if by_default:
        ours, chosen = timed(lambda: GPSSM.fit(X, Y, kernel))
        (mean, variance), same = model.predict(X), chosen.predict_mean(X)
        apart = float(np.sqrt(np.mean((same - mean) ** 2 / variance)))
        work = "The same by default, which also tests the prior mean and the noise law"
        yield Race(work, peer, ours, theirs, f"maps within {apart:.1g} sd", apart < 1, floor, goal)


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
    scikit, found = timed_peer(
        lambda: [np.hstack([r.predict(c, return_std=True) for c in chunks]) for r in regressors]
    )
    gpy, _ = timed_peer(lambda: [[g.predict_noiseless(c) for c in chunks] for g in gpy_models])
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
        40,
        80,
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
