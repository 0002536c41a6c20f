import re

import numpy as np
import pytest

from gpssm_core import learn
from gpssm_core.checks import InputError
from gpssm_core.kernels import KERNELS
from gpssm_core.propagation import METHODS
from gpssm_core.systems import SYSTEMS
from gpssm_ui.framework.rendering import render
from gpssm_ui.model.datasets import add_dataset
from tests.cases import iterate
from tests.core.test_learn import ar
from tests.ui.views import content, read

PAGE = "/trajectories?"
FIG_2, FIG_3 = (f"{PAGE}system=vdp&m=441&x0={x0}" for x0 in ("-1.8,0", "2.2,0"))


def facts(shown):
    return {fact.label: fact.value for fact in shown.facts}


def trace(figure, name):
    return next(trace for trace in figure["data"] if trace["name"] == name)


def upload(columns):
    rows = [",".join(map(repr, row)) for row in np.transpose(list(columns.values())).tolist()]
    return add_dataset("\n".join([",".join(columns), *rows]).encode(), "log.csv").id


def assert_sound(link):
    """Every panel draws, with finite axes and no missing number in its words."""
    page, view, problems = read(link)
    assert problems == ()
    for shown in filter(None, (panel.compute(view) for panel in page.panels if panel.when(view))):
        drawn = render(shown)
        assert "nan" not in drawn["figures"].lower()
        assert not any(word in drawn["above"] + drawn["below"] for word in ("undefined", "nan%"))
        for figure in shown.figures:
            axes = [value for key, value in figure["layout"].items() if "axis" in key]
            for low, high in (axis["range"] for axis in axes if "range" in axis):
                assert np.isfinite([low, high]).all() and low < high


def test_figure_2():
    shown = content(FIG_2)
    assert shown.verdict == "The tube covers all of the true trajectory and stays within the data."
    assert shown.status.tone == "good" and not shown.notes
    assert abs(facts(shown)["Final x"]) < 0.1
    assert shown.figures[1]["layout"]["meta"]["click"] == {"key": "x0", "template": "{x},{y}"}


def test_figure_3_keeps_its_axes_under_linearisation():
    shown = content(f"{FIG_3}&method=moments,linear")
    assert "blows up at step 27, but the tube stays finite" in shown.verdict
    assert facts(shown)["True trajectory covered"] < 0.2
    assert "Gaussian tube misleads" in shown.status.text
    against_time, portrait = shown.figures
    assert 20 < against_time["layout"]["yaxis2"]["range"][1] < 150
    assert trace(portrait, "Blows up")["x"] == trace(portrait, "True system")["x"][-1]


@pytest.mark.parametrize("query", ["system=vdp&m=100&x0=2.2,0&steps=40", "x0=-4", "f=2*x&steps=40"])
def test_a_blow_up_is_marked_within_the_axes(query):
    for figure in content(PAGE + query).figures:
        mark = trace(figure, "Blows up")
        for name in "xy":
            low, high = figure["layout"][f"{name}axis"]["range"]
            assert low <= mark[name].item() <= high


def test_a_tube_that_follows_a_runaway_covers_it():
    shown = content(f"{PAGE}f=1.5*x&kernel=linear&sd=0.01&steps=60")
    assert facts(shown)["True trajectory covered"] == 1
    assert "blows up at step 48, and the tube follows it" in shown.verdict


def test_a_formula_without_a_value_is_no_blow_up():
    shown = content(f"{PAGE}f=sqrt(x)-0.6&box=0,3&sd=0.05&steps=9")
    assert shown.verdict.startswith("The true system has no value from step 4")


def test_a_tube_far_wider_than_its_samples_is_not_praised():
    shown = content(f"{PAGE}f=3.8*x*(1-x)&box=0,1&sd=0.001")
    assert shown.verdict.endswith("but it grows far wider than the sample paths.")


def test_the_samples_give_the_forecast_where_the_gaussian_misleads():
    chaos = iterate(lambda x: 3.8 * x * (1 - x), 0.3, 100, 0.001, 0)
    shown = content(f"{PAGE}data={upload({'a': np.ravel(chaos)})}&lags=1&steps=50&method=moments")
    low, high = re.search(r"sample paths put a .*95%: (\S+) to (\S+)\)", shown.verdict).groups()
    assert (float(low), float(high)) == pytest.approx((0.18, 0.95), abs=0.02)


def test_paths_that_escape_are_a_warning():
    status = content(f"{PAGE}kernel=polynomial&m=200&sd=0.7&x0=0").status
    assert status.tone == "warning" and "run off to infinity" in status.text


def test_a_split_is_shown_and_told():
    link = f"{PAGE}system=double_well"
    shown = content(link)
    ends = trace(shown.figures[0], "Sample paths")["y"].reshape(-1, 42)[:, 40]
    assert ends.min() < -0.7 and ends.max() > 0.7
    assert shown.status.tone == "warning" and "split" in shown.status.text
    assert "two groups" in content(link, "shape").verdict


def test_the_cobweb_climbs_the_mean_map():
    figure = content(f"{PAGE}system=double_well&x0=0.3").figures[1]
    stairs = trace(figure, "Cobweb of the mean map")
    np.testing.assert_array_equal(stairs["x"][::2], stairs["y"][::2])
    assert stairs["y"][[0, 1, -1]] == pytest.approx([0.3, 0.382, 1], abs=0.08)


@pytest.mark.parametrize(
    ("query", "mode"),
    [("f=1-1.4*x^2%2By;0.3*x&box=-1.5,1.5&x0=0,0", "markers"), ("system=duffing", "lines")],
)
def test_the_portrait_joins_only_states_that_flow(query, mode):
    assert trace(content(f"{PAGE}{query}&m=49").figures[1], "True system")["mode"] == mode


def test_a_click_keeps_the_states_that_the_portrait_hides():
    portrait = content(f"{PAGE}system=lorenz&m=64&steps=5&plane=1,3&x0=1,2.5,20").figures[1]
    assert portrait["layout"]["meta"]["click"]["template"] == "{x},2.5,{y}"


def test_a_log_scale_is_drawn_in_the_original_units():
    link = f"{PAGE}system=data&data=nile&lags=1&scale=log&method=moments"
    shown = content(link)
    assert trace(shown.figures[0], "Observed")["y"][-1] == pytest.approx(740)
    assert trace(shown.figures[0], "Moment matching")["y"][0] == pytest.approx(740)
    assert "True trajectory covered" not in facts(shown)
    edges = trace(content(f"{link}&x0=900&sd0=10").figures[0], "2σ tube")["y"]
    assert edges[[0, -1]] == pytest.approx([920, 880], abs=1)
    with pytest.raises(InputError, match=r"x0 has -5 .* above zero"):
        content(f"{link}&x0=-5")


def test_a_band_over_decades_keeps_its_lower_edge():
    values = np.exp(4 * np.random.default_rng(0).normal(size=80))
    shown = content(f"{PAGE}data={upload({'a': values})}&lags=1&scale=log&steps=3&method=moments")
    lower = shown.numbers["tubes"]["a, Moment matching, lower"][-1]
    assert float(re.search(r"95%: (\S+) to", shown.verdict)[1]) == pytest.approx(lower, rel=0.05)


@pytest.mark.parametrize("system", SYSTEMS)
def test_every_system_with_every_method(system):
    assert_sound(f"{PAGE}system={system}&m=64&steps=12&samples=200&method={','.join(METHODS)}")


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("start", ["system=cubic&x0=-9", "system=vdp&m=49&x0=5,5"])
def test_every_kernel_from_a_start_that_blows_up(kernel, start):
    assert_sound(f"{PAGE}{start}&kernel={kernel}&steps=25&samples=50")


@pytest.mark.parametrize(
    "query",
    [
        "steps=1",
        "noise=0&sd=0",
        "x0=1e100",
        "x0=1e100&kernel=polynomial&method=monte_carlo",
        "x0=-9&kernel=polynomial&method=functions,moments",
        "sd0=1e100",
        "system=vdp&m=3&steps=3&sd0=0.5,0",
        "system=vdp&m=36&sd=0&noise=0&steps=9&method=functions",
        "system=data&steps=8",
        "system=data&steps=8&x0=0,0&method=monte_carlo",
        "system=data&steps=8&lags=4&scale=linear",
        "system=data&data=nile&lags=2&scale=log&kernel=polynomial&x0=1e6,1",
        "f=" + ";".join(f"0.5*x{i}" for i in range(1, 9)) + "&m=30&steps=3",
    ],
)
def test_awkward_views(query):
    assert_sound(f"{PAGE}{query}&samples=200")


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-12, 0)])
def test_logs_in_any_units_with_any_names(scale, offset):
    values = np.random.default_rng(0).normal(size=(2, 60)) * scale + offset
    link = f"{PAGE}data={upload({'<b>a</b>': values[0], 'b': values[1]})}&states=<b>a</b>,b&steps=5"
    assert_sound(link)
    drawn = render(content(link))
    assert "<b>" not in drawn["above"] + drawn["below"] + drawn["figures"]


@pytest.mark.parametrize(
    "query",
    [
        "system=vdp&x0=2.2,0&steps=30",
        "system=data&sd0=3&method=functions&samples=200&steps=5",
        "system=data&steps=5",
    ],
)
def test_the_script_gives_the_page_its_numbers(query):
    page, view, _ = read(PAGE + query)
    scope = {}
    exec(page.script(view), scope)
    shown = {label: value for label, value in facts(content(PAGE + query)).items() if value}
    assert scope["results"] == pytest.approx(shown)


@pytest.mark.parametrize(
    ("query", "heeded"), [("", True), ("&recent=no", False), ("&x0=1", False), ("&noise=0", False)]
)
def test_a_log_is_forecast_as_the_library_would(query, heeded):
    log = ar(200)
    shown = content(f"{PAGE}system=data&data={upload({'x': log})}&steps=5&seed=0{query}")
    assert ("follows_recent_map" in {finding.code for finding in shown.findings}) == heeded
    if heeded:
        assert facts(shown)["Final x"] == pytest.approx(learn(log).forecast(5).ending(0).centre)


def test_no_method_shares_the_colour_of_the_sample_paths_or_of_another():
    figure = content("/trajectories?steps=5&method=" + ",".join(METHODS)).figures[0]
    named = [trace for trace in figure["data"] if trace["name"] and "line" in trace]
    hues = {t["name"]: re.match(r"var\(--(\w+)", t["line"]["color"])[1] for t in named}
    assert len(set(hues.values())) == len(hues) >= len(METHODS) + 1


def test_with_no_method_ticked_none_is_drawn():
    with pytest.raises(InputError, match="No method is ticked"):
        content("/trajectories?method=none")


@pytest.mark.parametrize("sensor_sd", [0, 1])
def test_a_log_that_ends_in_a_spike_is_forecast_without_it(sensor_sd):
    log = ar(800, 0, 0.95) + ar(800, 1, 0.0, sensor_sd)
    log[[50, 170, 333, 799]] = 77
    shown = content(f"{PAGE}system=data&data={upload({'x': log})}&steps=2")
    assert facts(shown)["Final x"] == pytest.approx(0.86 * log[798], abs=2)
    assert "is like the log's faulty ones" in str(shown.notes)
