import math
import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpssm_core.wording import number, percent
from gpssm_ui.framework.figures import axis
from gpssm_ui.framework.page import PAGES
from gpssm_ui.framework.params import Number, Numbers
from gpssm_ui.framework.rows import Rows
from gpssm_ui.framework.view import decode_query, encode_query
from tests.ui.views import app, read

app()
FINITE = st.floats(-1e100, 1e100)


@given(st.lists(FINITE, min_size=1, max_size=8))
def test_numbers_survive_the_url_exactly(values):
    param = Numbers(key="x", label="", help="")
    [text] = decode_query(encode_query({"x": param.write(values)}))["x"]
    assert param.read(text) == tuple(values)


@given(st.lists(st.tuples(FINITE, FINITE), max_size=5))
def test_tables_survive_the_url_exactly(rows):
    columns = tuple(Number(key=key, label=key, help="") for key in "uv")
    param = Rows(key="rows", label="", help="", columns=columns)
    assert param.read(param.write(rows)) == tuple(rows)


@pytest.mark.parametrize("path", PAGES)
def test_a_view_written_out_in_full_reads_back_the_same(path):
    _, view, problems = read(path)
    texts = {key: param.write(view[key]) for key, param in view.params.items()}
    assert problems == ()
    assert read(f"{path}?{encode_query(texts)}")[1:] == (view, ())


@pytest.mark.parametrize("path", PAGES)
def test_no_page_declares_a_key_twice(path):
    keys = [param.key for param in PAGES[path].params]
    assert len(keys) == len(set(keys))


@pytest.mark.parametrize("path", PAGES)
@pytest.mark.parametrize("junk", ["nan", "1e999", "<b>", "-1e101,,"])
def test_junk_in_any_key_is_refused_by_name(path, junk):
    page, view, _ = read(path)
    for key in set(view) - set(page.implies) - {"pin"}:
        _, found, problems = read(f"{path}?{encode_query({key: junk})}")
        if problems:
            assert problems[0].key == key
            assert key in problems[0].message.lower()
        else:
            # The side of a box may be infinite.
            assert (junk, found[key]) == ("1e999", (math.inf,))


def test_a_refusal_gives_the_range_and_keeps_the_other_settings():
    _, view, [problem] = read("/equilibrium?m=20001&q=80&unknown=1")
    assert (
        problem.message
        == "Training size (m) is “20001”, but it must be a whole number from 3 to 20000."
    )
    assert view["q"] == 80


def test_a_repeated_key_is_refused_unless_it_agrees_with_itself():
    assert "more than once" in read("/equilibrium?m=30&m=40")[2][0].message
    assert read("/equilibrium?m=30&m=30")[1]["m"] == 30


def test_points_placed_by_hand_outlast_a_new_sample_and_nothing_else_does():
    view = read("/equilibrium?m=4&edits=add:1:2;add:3:4;drop:0;move:3:5:6;move:0:7:8;drop:4")[1]
    assert view.edited("m", 9).texts() == {"m": "9", "edits": "add:7:8;add:5:6"}
    assert view.edited("m", 9).followers("span") == {}
    assert "edits" not in view.edited("system", "cubic").texts()


def test_defaults_and_limits_follow_the_system():
    assert read("/equilibrium?system=vdp")[1]["m"] == 441
    assert "to 80." in read("/equilibrium?system=lorenz&q=81")[2][0].message
    assert "eps" not in read("/equilibrium?eps=0.8")[1]


def test_a_formula_or_a_data_set_implies_its_system():
    assert read("/equilibrium?f=0.5*x")[1]["system"] == "typed"
    assert read("/equilibrium?data=sunspots")[1].texts() == {"system": "data"}


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((144.2, 2), "140"),
        ((-1.5130, 3), "−1.51"),
        ((126693.0, 2), "130,000"),
        ((2.607e15, 2), "2.6e15"),
        ((1e9 + 0.123, 3, 0.17), "1,000,000,000.123"),
        ((1e-17, 3, 1.4), "0"),
        ((3.2e-7, 3), "3.2e−7"),
    ],
)
def test_numbers_read_naturally(arguments, text):
    assert number(*arguments) == text


def test_percentages_never_round_to_never_or_always():
    assert [percent(p) for p in (0.1396, 2e-8, 0.0042, 0.99999)] == [
        "14%",
        "2e−8",
        "0.42%",
        "over 99.9%",
    ]


def test_a_share_below_the_least_reads_as_under_it():
    assert [percent(3e-16, least) for least in (1e-4, 1e-5)] == ["under 0.01%", "under 0.001%"]
    assert percent(0.0042, least=1e-4) == "0.42%"


@pytest.mark.parametrize("box", ["3,-3", "1,2,3", "1,2,1,2", ",".join("01" * 9)])
@pytest.mark.parametrize("formula", ["0.5*x", "log(x)"])
def test_a_bad_box_is_not_blamed_on_the_formula(box, formula):
    _, view, [problem] = read(f"/equilibrium?f={formula}&box={box}")
    assert (problem.key, view["f"]) == ("box", formula)


@pytest.mark.parametrize("name", ["var(--ink)", "%{x}", "<b>&amp;"])
def test_a_title_holds_nothing_that_the_page_or_plotly_would_fill_in(name):
    title = axis(name)["title"]["text"]
    assert unescape(title) == name
    assert not any(mark in title for mark in ("var(", "%{", "<"))


@pytest.mark.parametrize("path", PAGES)
@pytest.mark.parametrize("junk", ["x", "-1", "1e200", "1e-200"])
def test_a_refusal_names_the_control_and_no_technical_bound(path, junk):
    for key, param in read(path)[1].params.items():
        for problem in read(f"{path}?{key}={junk}")[2]:
            assert param.label in problem.message or key == "data"
            assert not re.search("e-?100", problem.message)


def test_a_mistyped_formula_gets_no_other_key_refused():
    assert [p.key for p in read("/trajectories?f=y;x*&x0=1,2")[2]] == ["f"]


def test_a_limit_with_a_default_can_be_cleared():
    view = read("/equilibrium?limit=none")[1]
    assert (view["limit"], view.texts()) == (None, {"limit": "none"})
