"""A link that asks too much is refused at once, and one that does not shows steady progress."""

import re
from contextlib import suppress

import numpy as np
import pytest

from gpssm_core.checks import InputError
from gpssm_core.progress import checkpoint, watching
from gpssm_core.propagation import METHODS
from gpssm_ui.model.datasets import add_dataset
from gpssm_ui.model.size import require_room
from gpssm_ui.model.training_data import fitted_model
from gpssm_ui.server.answers import answer_panel
from gpssm_ui.server.limits import at_pace, time_limit
from gpssm_ui.views.trajectories.budget import checked_seconds
from tests.ui.views import app, content, read

ROUGH = "/trajectories?system=vdp&kernel=matern32"


@pytest.mark.parametrize(
    ("link", "key"),
    [
        (f"{ROUGH}&method=monte_carlo&samples=25000&steps=2000", "steps"),
        (f"{ROUGH}&method=functions&samples=100000&steps=5", "samples"),
    ],
)
def test_too_much_is_refused_before_any_work_with_a_value_that_passes(link, key):
    view = read(link)[1]
    model, activities = fitted_model(view), set()
    with watching(lambda what, _: activities.add(what)), pytest.raises(InputError) as refusal:
        content(link)
    assert activities <= {"Working"}
    advised = re.search(rf"Lower {key.title()} to ([\d,]+)", str(refusal.value))[1]
    view = view.replace(**{key: int(advised.replace(",", ""))})
    assert checked_seconds(model, {view["method"][0]: view["samples"]}, view["steps"])


def test_progress_runs_once_through_all_the_ticked_methods():
    link, seen = f"{ROUGH}&steps=40&samples=200&method={','.join(METHODS)}", []
    fitted_model(read(link)[1])
    with watching(lambda _, fraction: seen.append(fraction)):
        content(link)
    # The page's own few steps come before and after.
    fractions = np.array(seen[: seen.index(max(filter(None, seen)))], dtype=float)
    fractions = fractions[np.isfinite(fractions)]
    assert fractions[-1] > 0.95
    assert (np.maximum.accumulate(fractions) - fractions).max() < 0.03


def test_a_sweep_past_the_limit_stops_within_its_first_column(monkeypatch):
    monkeypatch.setattr("gpssm_ui.views.equilibrium.sweep.MOST_MINUTES", -1)
    link, seen = "/equilibrium?sweep=sd&seed=77", []
    fitted_model(read(link)[1])
    with watching(lambda what, _: seen.append(what)), pytest.raises(InputError, match="sweep"):
        content(link, "sweep")
    assert seen == ["Sweeping"]


@pytest.mark.parametrize("link", ["/stability?seed=78", "/equilibrium?data=nile&ell=78"])
def test_work_with_no_estimate_is_stopped_at_the_limit_and_leaves_nothing_cached(link, monkeypatch):
    page, view, _ = read(link)
    asked = page.path, page.panels[0].key, view
    with monkeypatch.context() as patch:
        patch.setattr("gpssm_ui.server.limits.LAST_MINUTE", -1)
        assert answer_panel(*asked)["error"].startswith("This was stopped after")
    assert "figures" in answer_panel(*asked)


@pytest.mark.parametrize("path", ["/equilibrium", "/trajectories", "/stability", "/data"])
def test_too_many_lags_are_refused_before_any_pairs_with_a_count_that_passes(path):
    app()
    rows = np.random.default_rng(0).standard_normal((300, 8)).round(3)
    text = "a,b,c,d,e,f,g,h\n" + "\n".join(",".join(map(str, row)) for row in rows)
    data = add_dataset(text.encode(), "log.csv").id
    page, view, _ = read(f"{path}?data={data}&states=a,b,c,d,e,f,g,h&lags=24")
    seen = set()
    with watching(lambda what, _: seen.add(what)):
        answer = answer_panel(path, page.panels[0].key, view)
    assert seen == {"Working"}
    assert answer["resets"] == [{"key": "lags", "label": "Lags"}]
    advised = int(re.search(r"Lower Lags to (\d+)", answer["error"])[1])
    require_room(view.replace(lags=advised))
    with pytest.raises(InputError):
        require_room(view.replace(lags=advised + 1))


@pytest.fixture
def clock(monkeypatch):
    """The thread's processor seconds, for a test to set."""
    seconds = [0.0]
    monkeypatch.setattr("gpssm_ui.server.limits.time.thread_time", lambda: seconds[0])
    return seconds


def loop(clock, seconds, steps=1000):
    for step in range(steps):
        checkpoint("Looping", step / steps)
        checkpoint("Within a step", 0.0)
        clock[0] += seconds / steps


def test_a_loop_that_would_outlast_the_limit_is_refused_in_its_first_seconds(clock):
    view = read("/stability?m=10&horizon=2000")[1]
    with pytest.raises(InputError, match=r"take 10 minutes.* Lower Horizon, or"), at_pace(view):
        loop(clock, 590)
    assert clock[0] < 3


def test_loops_within_the_limit_and_stalls_between_them_are_let_through(clock):
    with at_pace(read("/stability")[1]):
        loop(clock, 170)
        for _ in range(10):
            clock[0] += 5
            checkpoint("Stalled", 0.5)
        checkpoint("Stalled", 0.501)
        loop(clock, 20)
    assert clock[0] == pytest.approx(240)


def test_a_limit_gives_its_own_refusal_through_other_limits_and_handlers():
    with (
        pytest.raises(InputError, match="outer"),
        time_limit(-1, InputError("outer")),
        time_limit(1e9, InputError("inner")),
        suppress(Exception),
    ):
        checkpoint("Working")
