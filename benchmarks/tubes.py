"""Tubes on the paper's Van der Pol model, against scikit-learn and the dense closed form."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

from benchmarks.harness import Growth, Race, Reading, cost, timed, timed_peer
from gpssm_core.arrays import Array
from gpssm_core.model import GPSSM
from gpssm_core.propagation import METHODS, Tube, propagate
from gpssm_core.propagation.gaussian import Moments
from gpssm_core.systems import SYSTEMS

SYSTEM = SYSTEMS["vdp"]
STEPS, SAMPLES = 150, 2000


def measure(seed: int) -> Iterator[Race | Growth | Reading]:
    model = GPSSM.fit(*SYSTEM.training_set(441, seed), standardize=False)
    regressors = _regressors(model)
    run = partial(propagate, model, SYSTEM.x0, seed=seed)

    ours, tube = timed(lambda: run(STEPS, "monte_carlo", samples=SAMPLES))
    theirs, moments = timed_peer(lambda: _predict_loop(regressors, seed))
    gap = _gap(tube, moments)
    work, peer = "Monte Carlo tube, 2,000 × 150", "loop over scikit-learn's `predict`"
    yield Race(work, peer, ours, theirs, f"same shocks, within {gap:.0e} sd", gap < 2e-3, 50, 100)

    ours, tube = timed(lambda: run(STEPS))
    theirs, moments = timed_peer(lambda: _dense_closed_form(regressors))
    gap = _gap(tube, moments)
    work, peer = "Moment-matched tube, 150 steps, 441 points", "the dense closed form in NumPy"
    yield Race(work, peer, ours, theirs, f"moments within {gap:.0e} sd", gap < 2e-3, 10, 20)

    for method in ("linear", "unscented", "functions"):
        seconds, _ = timed(partial(run, STEPS, method), repeats=3)
        yield Reading(f"Tube by {METHODS[method].label.lower()}, 150 steps", _ms(seconds))
    for method in ("moments", "monte_carlo"):
        seconds, _ = timed(partial(propagate, model, (2.2, 0), STEPS, method), repeats=3)
        yield Reading(f"Tube that leaves the data (Fig. 3), `{method}`", _ms(seconds))
    yield from _growth(model, seed)


def _growth(model: GPSSM, seed: int) -> Iterator[Growth]:
    larger = GPSSM.fit(*SYSTEM.training_set(4410, seed), standardize=False)

    def spent(method: str, fitted: GPSSM = model, **sizes: int) -> tuple[float, int]:
        arguments = {"steps": STEPS, "samples": SAMPLES, "seed": seed} | sizes
        return cost(lambda: propagate(fitted, SYSTEM.x0, method=method, **arguments))

    for method, name in (("moments", "Moment-matched tube"), ("monte_carlo", "Monte Carlo tube")):
        usual = spent(method)
        yield Growth(f"{name}: 150 steps", usual, spent(method, steps=10 * STEPS))
        yield Growth(f"{name}: 441 training points", usual, spent(method, larger))
    yield Growth("Monte Carlo tube: 2,000 paths", usual, spent(method, samples=10 * SAMPLES))
    few = spent("functions", samples=500)
    yield Growth("Function draws: 500 paths", few, spent("functions", samples=5000))


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:,.0f} ms"


def _gap(tube: Tube, theirs: list[Moments]) -> float:
    """The largest difference in any moment at any step, in units of the spread."""
    ours = map(Moments, tube.mean[1:], tube.cov[1:])
    return max(step.distance(other) for step, other in zip(theirs, ours, strict=True))


def _regressors(model: GPSSM) -> list[GaussianProcessRegressor]:
    """The exact GPs at our hyperparameters, fitted before any clock starts."""
    return [
        GaussianProcessRegressor(
            ConstantKernel(values["signal_sd"] ** 2) * RBF(values["lengthscale"]),
            alpha=values["noise_sd"] ** 2,
            optimizer=None,
        ).fit(model.X, y)
        for values, y in zip(model.hyperparameters, model.Y.T, strict=True)
    ]


def _predict_loop(regressors: list[GaussianProcessRegressor], seed: int) -> list[Moments]:
    """All paths in one call per state and step."""
    rng, x, moments = np.random.default_rng(seed), np.tile(SYSTEM.x0, (SAMPLES, 1)), []
    rng.standard_normal(x.shape)  # The start's shocks, so that both sides draw alike from here.
    noise = np.array([regressor.alpha for regressor in regressors])
    for _ in range(STEPS):
        mean, sd = np.transpose([r.predict(x, return_std=True) for r in regressors], (1, 2, 0))
        x = mean + np.sqrt(sd**2 + noise) * rng.standard_normal(x.shape)
        moments.append(Moments(x.mean(axis=0), np.cov(x.T)))
    return moments


def _dense_closed_form(regressors: list[GaussianProcessRegressor]) -> list[Moments]:
    """PILCO's equations on all m × m pairs, with `expm1`: as printed, they go negative here."""
    X, identity = regressors[0].X_train_, np.eye(2)
    priors = [r.kernel_.k1.constant_value for r in regressors]
    squares = [r.kernel_.k2.length_scale**2 for r in regressors]
    whitenings = [solve_triangular(r.L_, np.eye(len(X)), lower=True) for r in regressors]
    precisions = [W.T @ W for W in whitenings]
    mean, cov, moments = np.array(SYSTEM.x0), np.zeros((2, 2)), []

    def average(square: float) -> tuple[float, Array]:
        """c and T in E[exp(-|x - mean|²/2ℓ² + z·(x - mean))] = exp(c + zᵀTz/2)."""
        spread = identity + cov / square
        return -0.5 * np.log(np.linalg.det(spread)), np.linalg.solve(spread, cov)

    for _ in range(STEPS):
        d = X - mean
        z, singles = [d / square for square in squares], [average(square) for square in squares]
        lifts = [c + 0.5 * ((z[a] @ T) * z[a]).sum(axis=1) for a, (c, T) in enumerate(singles)]
        q = [priors[a] * np.exp(lifts[a] - 0.5 * (d * z[a]).sum(axis=1)) for a in range(2)]
        terms, following = [r.alpha_ * q[a] for a, r in enumerate(regressors)], np.empty((2, 2))
        for a, b in combinations_with_replacement(range(2), 2):
            c, T = average(1 / (1 / squares[a] + 1 / squares[b]))
            left, right = (0.5 * ((z[i] @ T) * z[i]).sum(axis=1) - lifts[i] for i in (a, b))
            ones = np.ones(len(X))
            ratio = np.c_[z[a] @ T, left + c, ones] @ np.c_[z[b], ones, right].T
            np.expm1(ratio, out=ratio)
            following[a, b] = following[b, a] = terms[a] @ ratio @ terms[b]
            if a == b:
                ratio *= precisions[a]
                explained = np.sum((whitenings[a] @ q[a]) ** 2) + q[a] @ ratio @ q[a]
                following[a, a] += priors[a] - explained + regressors[a].alpha
        mean, cov = np.sum(terms, axis=1), following
        moments.append(Moments(mean, cov))
    return moments
