import math
import re
from dataclasses import replace

import numpy as np
import pytest

from gpssm_core.checks import InputError
from gpssm_core.stability import exit_time
from gpssm_ui.model.training_data import fitted_model
from tests.ui.views import content, read

SUNSPOTS = "/stability?system=data&lags=2&kernel=se&mean=constant&law=gaussian"


def facts(link, panel="bounds"):
    return {fact.label: fact for fact in content(link, panel).facts}


def traces(figure):
    return {trace["name"]: trace for trace in figure["data"]}


@pytest.mark.parametrize(
    "query",
    [
        "",
        "noise=0&window=theorem",
        "kernel=matern32&lower=-3.4&x0=0",
        "kernel=linear",
        "kernel=polynomial&x0=-6&horizon=2000",
        "system=double_well",
        "system=typed",
        "system=vdp&m=100",
        "system=vdp&m=100&kernel=linear",
        "system=data&window=rkhs",
        "system=data&data=nile&scale=log",
        "system=data&lags=3&kernel=linear&plane=1,3&upper=60&horizon=20",
    ],
)
def test_every_panel_draws_and_the_script_agrees(query):
    page, view, problems = read(f"/stability?{query}")
    assert problems == ()
    # Plausible maps are slow to follow, above all between two wells.
    skipped = {"doubt"} | ({"agreement"} if query.endswith(("typed", "well")) else set())
    panels = [panel for panel in page.panels if panel.when(view) and panel.key not in skipped]
    safe, limits, main, *_ = (panel.compute(view) for panel in panels)
    assert "not of the plant" in main.status.text
    exec(page.script(view), scope := {"inf": math.inf})
    shown = {fact.label: fact.value for fact in (*safe.facts, *main.facts, *limits.facts)}
    assert scope["results"] == pytest.approx({label: shown[label] for label in scope["results"]})
    assert scope["passage"].time == pytest.approx(shown["Mean exit time"])


def test_the_figure_holds_the_bounds_above_the_simulated_moment():
    main = content("/stability", "bounds")
    drawn, shown = traces(main.figures[0]), facts("/stability")
    assert main.figures[0]["layout"]["yaxis"]["type"] == "log"
    for label in ("Theorem 1", "RKHS bound", "Sharp bound"):
        assert drawn[label]["y"][0] == shown[label].value > drawn["From the start"]["y"].max()
    settled = drawn["From the data"]["y"][15:].mean()
    assert settled == pytest.approx(shown["At equilibrium"].value, rel=0.15)
    assert f"{shown['Outside the data'].text} of the equilibrium's mass" in main.status.text


@pytest.mark.parametrize(
    ("query", "ending"),
    [
        ("", "from any start, the second moment stays below [0-9.]+"),
        (
            SUNSPOTS.partition("?")[2],
            "after 2 steps .* data's mean stays below [0-9]+, on the square-root scale",
        ),
        ("system=data", "mean ends up below [0-9,]+, on the square-root scale"),
        (
            "system=data&data=nile&scale=log&kernel=linear",
            "mean tends to [0-9.]+, on the log scale",
        ),
    ],
)
def test_the_verdict_is_one_sentence_that_names_the_centre_and_the_scale(query, ending):
    assert re.fullmatch(
        rf"Bounded in mean square: .*{ending}\.", content(f"/stability?{query}", "bounds").verdict
    )


def test_a_time_out_of_reach_is_shown_as_a_lower_limit():
    shown = facts("/stability?lower=-1000&upper=1000", "limits")["Mean exit time"]
    assert (shown.text, shown.value) == ("more than 1e250 steps", None)


def test_limits_are_in_the_data_s_units_and_times_in_its_years():
    link = f"{SUNSPOTS}&upper=144&x0=25,16&horizon=11"
    model = fitted_model(read(link)[1])
    expected = exit_time(
        replace(model, space=model.space.coordinates), [5, 4], -np.inf, [12, np.inf]
    )
    shown = facts(link, "limits")
    assert shown["Mean exit time"].value == pytest.approx(expected)
    assert shown["Mean exit time"].text.endswith("years")
    assert 0 < shown["Leaves within 11 years"].value < 1
    assert traces(content(link, "limits").figures[0])["Limits"]["y"][0] == 144


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ("/stability?lower=2&upper=1", "box is empty.*lower is 2 and upper is 1"),
        (
            f"{SUNSPOTS}&upper=100&x0=144,16",
            "Sunspots starts at 144, and its limits are -inf to 100",
        ),
    ],
)
def test_bad_limits_are_explained_and_the_bounds_stay(link, message):
    with pytest.raises(InputError, match=message) as refusal:
        content(link, "limits")
    assert str(refusal.value) in [note.text for note in content(link, "bounds").notes]


def test_theorem_1_grows_with_the_training_size_far_faster_than_the_sharp_bound():
    table = content("/stability", "growth").numbers["bounds"]
    assert table["Sharp bound"][table["points"] == 20] == facts("/stability")["Sharp bound"].value
    growth = {label: values[-1] / values[0] for label, values in table.items()}
    assert growth["Theorem 1"] > 100 * growth["Sharp bound"]


def test_the_lessons_suggestions_do_what_they_say():
    few, many = (facts(f"/stability?system=vdp&m={m}") for m in (50, 1000))
    assert many["Theorem 1"].value > 2000 * few["Theorem 1"].value
    assert many["At equilibrium"].value < few["At equilibrium"].value
    assert content("/stability?f=2*x", "bounds").verdict.startswith("Bounded")
    assert content("/stability?f=0.98*x&kernel=linear", "bounds").verdict.startswith("Bounded")
    assert content("/stability?f=0.98*x&kernel=linear&m=10", "bounds").verdict.startswith(
        "Not bounded"
    )


@pytest.mark.parametrize(
    "link", ["/stability?data=gusts&upper=7", "/stability?system=duffing&m=100"]
)
def test_the_exit_time_has_an_interval(link):
    low, high = re.search(r"between (\S+) and (\S+)", content(link, "doubt").verdict).groups()
    time = facts(link, "limits")["Mean exit time"].value
    assert float(low.replace(",", "")) < 1.5 * time and time < float(high.replace(",", ""))


@pytest.mark.parametrize("query", ["noise=0", "lower=-inf&upper=inf", "lower=-1000&upper=1000"])
def test_no_interval_is_given_where_it_would_mean_nothing(query):
    assert content(f"/stability?{query}", "doubt") is None
