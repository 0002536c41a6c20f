"""One of each kind of model and result that the library gives."""

from functools import cache

import numpy as np
import pandas as pd

from gpssm_core import (
    GPSSM,
    SYSTEMS,
    KnownMap,
    analyze_stability,
    infer_source,
    learn,
    propagate,
    solve_equilibrium,
)
from gpssm_core.control.sweeps import gain_sweep, static_curve
from gpssm_core.data.holdout import check_holdout
from gpssm_core.equilibrium import (
    check_long_runs,
    check_one_step,
    credible_band,
    evolve,
    study_convergence,
)
from gpssm_core.stability import Box, credible_exit, first_exit, first_hit, reach_map

# Markup, a formula, and what Plotly and the theme would each fill in.
NAME = "<b>$level$ var(--ink) %{x}"
LABEL = f"{NAME} (m)"


def wander(rows, seed=0):
    x, rng = np.zeros(rows), np.random.default_rng(seed)
    for k in range(1, rows):
        x[k] = 0.8 * x[k - 1] + 0.3 * rng.standard_normal()
    return x


def dated(values, freq="D", start="2024-01-01"):
    index = pd.date_range(start, periods=len(values), freq=freq, name="when")
    return pd.DataFrame({LABEL: values}, index)


def quickly(log, **options):
    plain = {"lags": 1, "scale": "linear", "kernel": "linear", "noise": "gaussian"}
    return learn(log, **plain | options)


def _sensor():
    readings = wander(200) + 0.3 * np.random.default_rng(1).standard_normal(200)
    readings[50] = np.nan
    return quickly(dated(readings, "h"), sensor_noise=0.3)


def _seasonal():
    cycle = 3 * np.cos(2 * np.pi * np.arange(120) / 12)
    return quickly(dated(10 + cycle + wander(120), "MS"), season="year")


def _plant():
    rng = np.random.default_rng(0)
    u, y = np.repeat(rng.uniform(-1, 1, 50), 3), np.zeros(150)
    for k in range(1, 150):
        y[k] = 0.8 * y[k - 1] + u[k - 1] + 0.05 * rng.standard_normal()
    return quickly(dated(y, "10s").assign(u=u), inputs="u", input_lags=1, dead_time=0)


def _pairs():
    X = np.random.default_rng(0).uniform(-1, 1, (30, 2))
    return X, X @ [[0.5, -0.4], [0.4, 0.5]] + 0.05 * wander(60).reshape(30, 2)


def _source():
    return infer_source(
        ["u", "1"], [(1.0, 0, 2.0)], np.linspace(0, 3, 7), lengthscale=0.8, signal_sd=1.5
    )


MAKERS = {
    "GPSSM": lambda: GPSSM.fit(*SYSTEMS["cubic"].training_set(20, 3), standardize=False),
    "learned": lambda: quickly(dated(5 + wander(200)), sensor_noise=False, season=False),
    "lagged": lambda: quickly(dated(np.exp(wander(200))), lags=2, scale="log", sensor_noise=False),
    "counts": lambda: learn(dated(np.random.default_rng(0).poisson(np.exp(wander(300)))), lags=1),
    "sensor": _sensor,
    "seasonal": _seasonal,
    "plant": _plant,
    "loop": lambda: made("plant").under("-0.3*x1"),
    "GPSSM plane": lambda: GPSSM.fit(*_pairs()),
    "GPSSM plant": lambda: GPSSM.fit(*_pairs(), inputs=np.linspace(-1, 1, 30)),
    "lagged loop": lambda: made("plant").under("-0.3*x1 + 0.1*x1[1]"),
    "log": lambda: made("learned").data,
    **{
        f"{model} equilibrium": lambda model=model: solve_equilibrium(made(model))
        for model in ("GPSSM", "learned", "lagged", "counts", "sensor", "seasonal", "loop")
    },
    "known equilibrium": lambda: solve_equilibrium(KnownMap(lambda x: 0.6 * x, 0.8, [(-3, 3)])),
    "known plane": lambda: solve_equilibrium(KnownMap(lambda x: 0.6 * x, 0.8, [(-3, 3)] * 2)),
    "replayed equilibrium": lambda: solve_equilibrium(made("plant").under("log")),
    "no equilibrium": lambda: solve_equilibrium(made("plant").under("0.5*x1")),
    "coarse equilibrium": lambda: solve_equilibrium(made("GPSSM"), (-4, 4), 50),
    "readings": lambda: made("sensor equilibrium").readings,
    "one date": lambda: made("seasonal equilibrium").at("March"),
    "evolution": lambda: evolve(made("learned"), made("learned equilibrium"), 6.5),
    **{
        f"{model} band": lambda model=model: credible_band(
            made(model), made(f"{model} equilibrium"), draws=10
        )
        for model in ("learned", "seasonal")
    },
    "one step": lambda: check_one_step(made("GPSSM"), made("GPSSM equilibrium"), samples=2000),
    "long runs": lambda: check_long_runs(made("GPSSM"), made("GPSSM equilibrium"), 20, 50),
    "convergence": lambda: study_convergence(made("learned")),
    "tube": lambda: propagate(made("lagged"), 2.0, 10),
    **{
        f"{model} forecast": lambda model=model: made(model).forecast(12, samples=200)
        for model in ("learned", "lagged", "sensor", "seasonal")
    },
    "plant forecast": lambda: made("plant").forecast(12, inputs=0.2),
    **{
        f"{model} stability": lambda model=model: analyze_stability(made(model))
        for model in ("GPSSM", "lagged", "seasonal", "loop")
    },
    "exit": lambda: first_exit(made("learned"), 5, -np.inf, 6, steps=20),
    "hit": lambda: first_hit(made("learned"), 5, Box(5.5, 7), steps=20),
    "credible exit": lambda: credible_exit(made("learned"), 5, -np.inf, 6, steps=20, draws=10),
    "safe starts": lambda: reach_map(made("loop"), Box(-0.2, 0.2), q=9, draws=10),
    "hold-out": lambda: check_holdout(made("learned")),
    "free run": lambda: check_holdout(made("plant")),
    "static curve": lambda: static_curve(made("plant")),
    "gain sweep": lambda: gain_sweep(made("loop")),
    "linearisation": lambda: made("plant").linearise(),
    "regulator": lambda: made("plant").lqr(),
    "smoothed": lambda: made("sensor").smoothed,
    "source": _source,
}


@cache
def made(kind):
    return MAKERS[kind]()
