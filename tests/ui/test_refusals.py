"""What the library refuses, the page blames on a control, whose Reset cures it."""

import pytest

from gpssm_core.checks import InputError
from gpssm_ui.framework.view import by_control, encode_query
from gpssm_ui.server.answers import answer_panel
from tests.ui.views import content, read


@pytest.mark.parametrize(
    ("link", "opening"),
    [
        ("/trajectories?data=nile&scale=log&x0=-1", "Start (x0) has -1"),
        ("/stability?data=nile&x0=1,2,3", "Start (x0) has 3"),
        ("/trajectories?steps=2000&samples=100000&method=monte_carlo&m=3", "Samples × Steps"),
        ("/equilibrium?data=nile&scale=log&a=-4&b=-1", "Interval "),
        ("/equilibrium?data=sunspots&lags=1&scale=log", "Scale is 'log'"),
        ("/equilibrium?q=4000&solver=paper", "Grid parts q is 4000"),
        ("/equilibrium?ell=1e99", "Lengthscale (ell) is"),
        ("/equilibrium?data=nile&law=mixture&sn=3", "Noise law is 'mixture'"),
        ("/source?loss=linex&linex=0", "LINEX a is 0"),
        ("/source?obs=0,0,1,0.1&ell=auto&sf=auto", "Learning Lengthscale and Signal sd takes"),
        ("/source?a0=0&a1=0", "Coefficients are all zero"),
    ],
)
def test_a_refusal_names_the_control_and_offers_its_reset(link, opening):
    page, view, _ = read(link)
    answer = answer_panel(page.path, page.panels[0].key, view)
    assert answer["error"].startswith(opening)
    reset = {reset["key"] for reset in answer["resets"]}
    kept = {key: text for key, text in view.texts().items() if key not in reset}
    assert content(f"{page.path}?{encode_query(kept)}").figures


def test_arguments_within_a_refusal_are_named_as_their_controls_too():
    answer = answer_panel("/stability", "limits", read("/stability?lower=3&upper=1")[1])
    assert "Lower limit is 3 and Upper limit is 1. Give a lower limit that" in answer["error"]
    assert [reset["key"] for reset in answer["resets"]] == ["lower", "upper"]


def test_a_target_the_wrong_way_round_is_not_blamed_on_the_limits():
    assert read("/stability?target=3,1")[2][0].message.startswith("Target: it runs from 3 to 1")


def test_the_user_s_own_words_in_a_refusal_stay_as_they_are():
    refusal = InputError("Column “noise_sd” has 'signal_sd', and its noise is large.")
    assert by_control(refusal, read("/equilibrium?data=nile")[1]) is refusal


def test_a_refusal_beside_the_file_s_lines_names_the_control_too():
    assert content("/data?data=sunspots&lags=1&scale=log").notes[0].text.startswith("Scale is")


def test_an_interval_open_below_is_served_even_where_it_ends_short_of_the_mass():
    assert content("/equilibrium?data=nile&scale=log&a=-4&b=100").figures
