"""Equilibria against Algorithm 1 on SciPy's `nnls`, and against QuantEcon's elimination."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import solve_discrete_lyapunov
from scipy.optimize import nnls

from benchmarks.harness import Growth, Race, Reading, cost, timed, timed_peer
from gpssm_core.dynamics import GaussianNoise
from gpssm_core.dynamics.mixture import Mixture, MixtureNoise
from gpssm_core.equilibrium import credible_band, solve_equilibrium
from gpssm_core.model import GPSSM
from gpssm_core.systems import SYSTEMS
from gpssm_core.transfer import Grid, discretise, stationary_classes, trapezoid


def _learned(key: str, seed: int, **settings: float) -> GPSSM:
    return GPSSM.fit(*SYSTEMS[key].adjusted(**settings).training_set(seed=seed), standardize=False)


def _algorithm_1(model: GPSSM, box: np.ndarray, q: int) -> np.ndarray:
    """The mean by the paper's recipe, vectorised, and with our own fast `predict`."""
    grid = Grid.of([trapezoid(a, b, q) for a, b in box])
    nodes, weights = grid.nodes, grid.weights
    mean, variance = model.predict(nodes)
    variance = variance + model.noise_sd**2
    exponent = sum((nodes[:, [i]] - mean[:, i]) ** 2 / variance[:, i] for i in range(len(box)))
    kernel = np.exp(-exponent / 2) / np.sqrt(2 * np.pi * variance).prod(axis=1)
    system = np.vstack([np.eye(len(nodes)) - kernel * weights, weights])
    mass = weights * nnls(system, np.append(np.zeros(len(nodes)), 1), maxiter=10**6)[0]
    return mass @ nodes / mass.sum()


def _against_algorithm_1(
    work: str, model: GPSSM, box: np.ndarray, q: int, floor: float, goal: float
) -> Iterator[Race]:
    ours, eq = timed(lambda: solve_equilibrium(model, box, q))
    theirs, mean = timed_peer(lambda: _algorithm_1(model, box, q), repeats=3)
    gap = float(np.max(np.abs(eq.mean - mean) / eq.sd))
    agreement = f"means within {gap:.0e} sd"
    peer = "Algorithm 1 on nnls"
    yield Race(f"{work}, the solve alone", peer, ours, theirs, agreement, gap < 1e-3, floor, goal)
    ours, converged = timed(lambda: solve_equilibrium(model, box, q).converged)
    work += ", with its verdict on the whole space (the peer gives none)"
    yield Race(work, peer, ours, theirs, agreement, gap < 1e-3 and converged, floor, goal)


def _rare_wells(seed: int) -> Iterator[Race]:
    from quantecon import gth_solve

    model = _learned("double_well", seed, noise_sd=0.05)
    grid = Grid.of([trapezoid(-2, 2, 1000)])
    matrix = discretise(model, grid, True).matrix()
    gth_solve(matrix[:3, :3].copy())  # compiles it
    theirs, mass = timed_peer(lambda: gth_solve(matrix))
    for work, solve in {
        "Rare wells, q = 1,000 (the peer is handed the matrix)": lambda: (
            solve_equilibrium(model, (-2, 2), 1000).solution.mass
        ),
        "Rare wells, elimination alone on the same matrix": lambda: stationary_classes(matrix)[0],
    }.items():
        ours, found = timed(solve)
        gap = float(np.abs(found - mass).sum())
        agreement = f"masses within {gap:.0e}"
        yield Race(work, "QuantEcon's gth_solve", ours, theirs, agreement, gap < 1e-5, 5, 10)


def _other_noise(model: GPSSM, box: np.ndarray, q: int) -> Iterator[Race]:
    """Each law on the Gaussian solve's grid, checked against the closed form of the linear map."""
    sd, none = model.noise.sd, np.zeros(2)
    tails = Mixture(np.log([0.7, 0.3]), np.zeros((2, 2)), np.outer([0.8, 1.356], [1, 1]))
    laws = {
        "a mixture of two Gaussians": MixtureNoise(tails, none, none + 1, np.diag(sd), sd, None),
        "noise of correlation -0.7": GaussianNoise(sd, np.array([[1, -0.7], [-0.7, 1]])),
    }
    theirs, _ = timed(partial(solve_equilibrium, model, box, q))
    for label, law in laws.items():
        noisy = replace(model, noise=law)
        ours, eq = timed(partial(solve_equilibrium, noisy, box, q))
        forcing = noisy.step(eq.mean[None]).average_cov(np.ones(1))
        linear = solve_discrete_lyapunov(noisy.jacobian(eq.mean[None])[0], forcing)
        gap = float(np.abs(eq.sd / np.sqrt(linear.diagonal()) - 1).max())
        work, peer = f"2-D equilibrium, q = {q}, with {label}", "the Gaussian solve"
        agreement = f"sd within {gap:.1%} of the linearised map's"
        yield Race(work, peer, ours, theirs, agreement, gap < 0.02, 5, 2, within=True)


def _readings(cubic: GPSSM, blob: GPSSM, seed: int) -> Iterator[Reading]:
    for work, solve in {
        "Automatic equilibrium of the cubic map": lambda: solve_equilibrium(cubic),
        "The same on [-12, 8] with q = 150, with its verdict": lambda: (
            solve_equilibrium(cubic, (-12, 8), 150).converged
        ),
        "Automatic Van der Pol blob": lambda: solve_equilibrium(blob),
    }.items():
        yield Reading(work, f"{1e3 * timed(solve)[0]:.1f} ms")
    ring, duffing = _learned("vdp", seed, eps=0.8), _learned("duffing", seed)
    for work, model, target in (("ring", ring, "10 s, 1 GB"), ("Duffing wells", duffing, "")):
        seconds, peak = cost(lambda model=model: solve_equilibrium(model))
        yield Reading(f"Automatic {work}", f"{seconds:.2f} s, {peak / 1e6:.0f} MB", target)
    for work, model in (("cubic map, 100 draws", cubic), ("Van der Pol, 40 draws", blob)):
        eq = solve_equilibrium(model)
        seconds, _ = timed(lambda model=model, eq=eq: credible_band(model, eq).marginal(), 3)
        yield Reading(f"Credible band, {work}", f"{seconds:.2f} s")


def measure(seed: int) -> Iterator[Race | Growth | Reading]:
    cubic, blob = _learned("cubic", seed), _learned("vdp", seed)
    # Both sides get a grid that holds the mass and resolves it, so that their answers can agree.
    line = solve_equilibrium(cubic, q=1000).interval
    yield from _against_algorithm_1("1-D equilibrium, q = 1,000", cubic, line, 1000, 30, 60)
    yield from _rare_wells(seed)
    eq = solve_equilibrium(blob)
    square = eq.mean[:, None] + 5.5 * eq.sd[:, None] * [-1, 1]
    yield from _against_algorithm_1("2-D equilibrium, q = 40", blob, square, 40, 100, 200)
    yield from _other_noise(blob, square, 80)
    yield from _readings(cubic, blob, seed)
    yield Growth(
        "1-D equilibrium, q = 400 and 4,000",
        *(cost(lambda q=q: solve_equilibrium(cubic, line, q).converged) for q in (400, 4000)),
    )
    yield Growth(
        "Van der Pol on [-3, 3]², q = 100 and 1,000",
        *(cost(lambda q=q: solve_equilibrium(blob, (-3, 3), q)) for q in (100, 1000)),
    )
    yield Growth(
        "Equilibrium samples, 30,000 and 300,000",
        *(cost(lambda size=size: eq.sample(size)) for size in (30_000, 300_000)),
    )
