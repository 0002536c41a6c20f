"""Inputs that several test files share."""

import json
from functools import cache
from pathlib import Path

import numpy as np


@cache
def reference(name):
    """A training set with answers computed on scikit-learn's exact GP."""
    return json.loads((Path(__file__).parent / "reference" / f"{name}.json").read_text())


@cache
def reference_model(name):
    """The paper's model of a reference case, at the case's hyperparameters."""
    from gpssm_core.model import GPSSM

    case = reference(name)
    fixed = {k: case[k] for k in ("lengthscale", "signal_sd", "sigma_0", "noise_sd") if k in case}
    return GPSSM.fit(case["X"], case["Y"], kernel=case["kernel"], standardize=False, **fixed)


def iterate(step, start, count, sd=0.0, seed=0):
    rng = np.random.default_rng(seed)
    series = [start]
    for _ in range(count - 1):
        series.append(step(series[-1]) + sd * rng.standard_normal())
    return np.array(series)


def ar_series(seed=0, count=200):
    return iterate(lambda x: 0.8 * x, 0.0, count, 0.1, seed)


def logistic_series(r, count=200):
    return iterate(lambda x: r * x * (1 - x), 0.3, count)


def pairs(series):
    rows = np.reshape(series, (len(series), -1))
    return rows[:-1], rows[1:]
