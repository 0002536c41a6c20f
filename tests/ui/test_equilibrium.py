from html import unescape

import numpy as np
import pytest

from gpssm_core.checks import InputError
from gpssm_core.equilibrium import solve_equilibrium
from gpssm_core.kernels import KERNELS
from gpssm_core.model import GPSSM
from gpssm_core.systems import SYSTEMS
from gpssm_ui.framework.rendering import render
from gpssm_ui.framework.view import encode_query
from gpssm_ui.lessons.cards import FIG_1
from gpssm_ui.model.datasets import add_dataset
from gpssm_ui.model.training_data import fitted_model, training_data
from tests.cases import ar_series
from tests.ui.views import content, read

LEAKY = "/equilibrium?a=-12&b=8&q=150&seed=14"


def facts(shown):
    return {fact.label: fact.value for fact in shown.facts}


def traces(shown):
    return {trace["name"]: trace for trace in shown.figures[0]["data"] if trace.get("name")}


def follow(link, action):
    settings = read(link)[1].texts() | dict(action.changes)
    return "/equilibrium?" + encode_query({k: text for k, text in settings.items() if text})


def upload(series):
    text = "level\n" + "\n".join(map(repr, series.tolist()))
    return f"/equilibrium?data={add_dataset(text.encode(), 'log.csv').id}"


def test_fig_1_has_every_part_and_the_library_s_numbers():
    shown = content(FIG_1)
    model = GPSSM.fit(*SYSTEMS["cubic"].training_set(20, 425), standardize=False)
    parts = {"Training pairs", "True map", "GP mean", "GP ± 2σ", "x′ = x", "Equilibrium"}
    assert parts | {"Input samples", "Output samples"} <= set(traces(shown))
    assert shown.status.tone == "good"
    assert facts(shown)["Mean"] == pytest.approx(solve_equilibrium(model).mean[0], abs=3e-3)
    assert facts(content(FIG_1, "one-step"))["p-value"] > 0.05


@pytest.mark.parametrize(
    ("link", "fault"),
    [
        (LEAKY, "interval is too narrow"),
        ("/equilibrium?system=double_well&a=-2&b=2&q=9", "q is too small"),
        ("/equilibrium?system=vdp&a=-3&b=3&q=40", "q is too small"),
    ],
)
def test_a_wrong_grid_is_named_drawn_beside_the_truth_and_fixed_in_one_click(link, fault):
    shown = content(link)
    assert fault in shown.status.text
    assert {"Equilibrium", "On your grid"} <= set(traces(shown))
    fixed = content(follow(link, shown.status.actions[0]))
    assert "On your grid" not in traces(fixed)
    assert facts(fixed)["Sd"] == pytest.approx(facts(shown)["Sd"], rel=6e-3)


def test_one_end_of_the_interval_may_be_left_automatic():
    assert content("/equilibrium?seed=425&b=9").status.tone == "good"
    with pytest.raises(InputError, match="Start it below its end"):
        content("/equilibrium?a=3&b=-3")


def test_changing_the_grid_does_not_refit():
    assert fitted_model(read(FIG_1)[1]) is fitted_model(read(FIG_1.replace("150", "90"))[1])


@pytest.mark.parametrize(
    "query",
    [
        *(f"seed=425&kernel={kernel}" for kernel in KERNELS),
        "noise=0",
        "m=3",
        "sd=0",
        "system=double_well&sd=0.05&solver=paper&a=-2&b=2&q=300",
        "f=1.5*x&kernel=linear",
        "f=0.5*x;0.5*y;0.5*z;0.5*x4&m=60",
        "data=nile&scale=log&limit=700",
        "system=vdp&limit=0.1&state=2",
    ],
)
def test_every_panel_can_be_drawn(query):
    page, view, problems = read(f"/equilibrium?{query}")
    assert problems == ()
    for panel in page.panels:
        if panel.when(view) and (shown := panel.compute(view)):
            assert "nan" not in shown.verdict.lower().split()
            assert shown.verdict in unescape(render(shown)["above"])


def test_no_equilibrium_is_said_plainly():
    assert content("/equilibrium?f=1.5*x&kernel=linear").verdict.startswith("No equilibrium")
    assert "then escapes" in content("/equilibrium?seed=425&kernel=polynomial").verdict


def test_a_log_scale_is_read_in_the_data_s_units():
    link = upload(np.exp(3 + ar_series())) + "&scale=log&kernel=linear&limit=25"
    draws = np.exp(solve_equilibrium(fitted_model(read(link)[1])).coordinates.sample(400_000))
    shown = facts(content(link))
    assert shown["Mean"] == pytest.approx(draws.mean(), rel=2e-3)
    assert shown["Sd"] == pytest.approx(draws.std(), rel=1e-2)
    assert shown["Beyond the limit"] == pytest.approx((draws > 25).mean(), abs=3e-3)


def warnings(link):
    return [note.text for note in content(link).notes if note.tone == "warning"]


def test_an_equilibrium_unlike_the_log_is_a_warning():
    series = ar_series()
    assert warnings(upload(series)) == warnings("/equilibrium?data=pump") == []
    unsettled = series + 12 * series.std() * 0.9 ** np.arange(len(series))
    unlike, too_short = warnings(upload(unsettled[:60]) + "&kernel=linear")
    assert "Either the log had not settled" in unlike and "too short" in too_short


def test_correlated_noise_is_a_warning_only_where_it_is_left_out():
    rng = np.random.default_rng(0)
    rows = "\n".join(f"{u},{u + 0.3 * v}" for u, v in rng.normal(size=(200, 2)))
    dataset = add_dataset(f"u,v\n{rows}".encode(), "log.csv").id
    assert warnings(f"/equilibrium?data={dataset}") == []
    assert "is correlated" in content(f"/data?data={dataset}&law=gaussian", "holdout").notes[0].text


def test_the_automatic_grid_can_be_typed_in_as_it_is_shown():
    chosen = content("/equilibrium?data=nile").chosen
    typed = encode_query({key: chosen[key] for key in "abq"})
    assert content(f"/equilibrium?data=nile&{typed}").status.tone == "good"


def test_a_huge_offset_still_shows_in_the_words_and_the_figure():
    shown = content(upload(1e9 + ar_series()))
    assert "999,999,999." in shown.verdict
    assert "999999999." in render(shown)["figures"]


def test_the_trust_panel_sets_the_band_against_the_data_or_the_truth():
    assert {"90% credible", "The log"} <= set(traces(content("/equilibrium?data=nile", "trust")))
    assert "True system" in traces(content("/equilibrium?f=0.5*x", "trust"))
    assert "True system" not in traces(content(FIG_1, "trust"))


def test_edits_apply_in_order_and_undo_drops_the_last():
    link = "/equilibrium?m=5&edit=1&edits=add:9:1;drop:0;move:0:-7:2"
    training = training_data(read(link)[1])
    assert training.X[:, 0].tolist() == [-7, 0, 2.5, 5, 9]
    assert training.Y[[0, -1], 0].tolist() == [2, 1]
    assert content(link).status.actions[0].changes == {"edits": "add:9:1;drop:0"}
    with pytest.raises(InputError, match="points are 0 to 4"):
        content("/equilibrium?m=5&edits=drop:5")
    with pytest.raises(InputError, match="fewer than two"):
        content("/equilibrium?m=3&edits=drop:0;drop:0")


def test_a_pinned_result_stays_as_it_was():
    before = content("/equilibrium?seed=425")
    link = follow("/equilibrium?seed=425", before.actions[0]) + "&m=60"
    pinned = [t for t in content(link).figures[0]["data"] if t["name"] == "Pinned"][1]
    np.testing.assert_array_equal(
        pinned["y"], content(link.split("&pin")[0]).figures[0]["data"][-3]["y"]
    )
    assert before.verdict in content(link).notes[0].text


def test_a_sweep_follows_the_closed_form_of_a_linear_system():
    link = "/equilibrium?f=0.6*x&m=4000&kernel=linear&sweep=sd&over=0.1,0.5"
    swept = content(link, "sweep").numbers["sweep"]
    np.testing.assert_allclose(swept["sd"], swept["sd values"] / 0.8, rtol=0.03)


def test_a_fault_is_measured_in_what_is_off():
    shown = content("/equilibrium?m=200&a=-12&b=8&q=150&seed=425")
    sds = {fact.label: fact.value for fact in shown.facts}
    assert f"the sd is off by {1 - sds['Sd on your grid'] / sds['Sd']:.0%}" in shown.status.text


@pytest.mark.parametrize(
    "grid", ["a=-12&b=8&q=4", "a=-2&b=30&q=3&solver=paper", "system=vdp&a=-3&b=3&q=10"]
)
def test_the_moments_on_a_coarse_grid_are_those_of_its_curve(grid):
    shown = content(f"/equilibrium?seed=425&{grid}")
    x, density = shown.numbers["your grid of x"].values()
    mean = np.trapezoid(x * density, x)
    sd = np.sqrt(np.trapezoid((x - mean) ** 2 * density, x))
    facts = {fact.label: fact.value for fact in shown.facts}
    assert facts["Sd on your grid"] == pytest.approx(sd, rel=0.01)
    assert facts["Mean on your grid"] == pytest.approx(mean, abs=0.01 * sd)


@pytest.mark.parametrize(
    ("link", "fault"),
    [("system=vdp&eps=0.8&a=-1&b=1", "narrow"), ("system=vdp&a=-900&b=900", "wide")],
)
def test_an_automatic_q_is_never_blamed(link, fault):
    status = content(f"/equilibrium?{link}").status
    assert status.text.startswith(f"The interval is too {fault}:")
    assert status.actions[0].label == "Fix the grid"


def test_a_sweep_of_training_size_leaves_out_deletions_and_says_so():
    link = "/equilibrium?sweep=m&over=20,22"
    plain, edited = (content(link + more, "sweep") for more in ("", "&edits=drop:3"))
    assert edited.verdict == plain.verdict
    assert "Edited points" in edited.notes[0].text


def test_a_pin_is_described_in_the_words_of_the_controls():
    note = content("/equilibrium?pin=m%3D30%26kernel%3Dlinear%26noise%3D0").notes[0]
    assert note.text.startswith(
        "Pinned (Training size: 30; Kernel: Linear; Noise in each step: off)"
    )


def test_a_narrow_credible_interval_keeps_its_digits():
    low, high = (
        content("/equilibrium?f=0.1*x&m=3000&kernel=linear", "trust").facts[0].text.split(" to ")
    )
    assert low != high


def test_a_log_is_drawn_under_its_equilibrium_and_its_step_on_the_map():
    traces = {
        trace.get("name"): trace for trace in content("/equilibrium?data=pump").figures[0]["data"]
    }
    assert {"The log", "Where a step lands"} <= set(traces) and "Input samples" not in traces
    shade = traces["Where a step lands"]
    after_a_long_run = shade["z"][:, np.abs(shade["x"] - 9).argmin()]
    assert np.interp([4, 6.5, 9], shade["y"], after_a_long_run) == pytest.approx(
        [1, 0, 0.8], abs=0.25
    )


def test_a_grid_gives_way_to_more_lags_than_it_can_hold():
    shown = content("/equilibrium?data=sunspots&q=40&x0=25,16")
    assert "too many for your grid" in shown.status.text
    assert shown.verdict == content("/equilibrium?data=sunspots").verdict
