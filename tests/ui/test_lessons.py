import re

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from gpssm_ui.framework.params import Choice, read_number
from gpssm_ui.framework.rendering import render
from gpssm_ui.framework.view import decode_query, encode_query
from gpssm_ui.lessons.cards import CARDS
from gpssm_ui.lessons.catalogue import LESSONS
from gpssm_ui.paths import ASSETS_FOLDER
from tests.ui.views import content, read

STEPS = [(lesson, n + 1) for lesson in LESSONS.values() for n in range(len(lesson.steps))]


def assert_every_key_applies(link):
    _, view, problems = read(link)
    assert problems == ()
    assert set(decode_query(link.partition("?")[2])) <= set(view)


def changed(link, **changes):
    path, _, query = link.partition("?")
    settings = {key: texts[0] for key, texts in decode_query(query).items()} | changes
    return f"{path}?{encode_query({k: v for k, v in settings.items() if v is not None})}"


def banner_of(key, number, **changes):
    return content(changed(LESSONS[key].link(number), **changes), "lesson")


def is_done(banner):
    return banner.notes[0].tone == "good"


def values_across(param):
    """The whole range of a control that has one."""
    if isinstance(param, Choice):
        return list(param.options)
    if getattr(param, "slider", None):
        low, high, _ = param.slider
        values = np.linspace(low, high, 5)
        return [param.write(round(x) if param.whole else x) for x in values]
    return []


every_step = pytest.mark.parametrize(
    ("lesson", "number"), STEPS, ids=lambda value: getattr(value, "key", value)
)


@every_step
def test_every_step_opens_with_all_its_claims_and_its_task_to_do(lesson, number):
    assert_every_key_applies(lesson.link(number))
    banner = banner_of(lesson.key, number)
    for claim in lesson.steps[number - 1].claims:
        assert all(part in banner.verdict for part in re.split(r"\{.*?\}", claim.text))
    assert "{" not in banner.verdict and not is_done(banner)
    assert ("<math" in render(banner)["below"]) == bool(banner.equation)


@every_step
def test_every_task_can_be_met_and_the_step_speaks_across_its_controls(lesson, number):
    answer = lesson.steps[number - 1].task.answer or {}
    for show_me in banner_of(lesson.key, number).notes[0].actions:
        assert is_done(content(changed(show_me.path, **show_me.changes), "lesson"))
    _, view, _ = read(lesson.link(number))
    for key in answer:
        for text in values_across(view.params[key]):
            assert "no longer shows" not in banner_of(lesson.key, number, **{key: text}).verdict


@pytest.mark.parametrize("x", [0, 1, 1.9, 2, 2.05, 2.2, 3])
def test_the_plant_is_said_to_blow_up_only_outside_its_cycle(x):
    def backwards(_, state):
        return [-state[1], state[0] + 0.8 * (1 - state[0] ** 2) * state[1]]

    cycle = solve_ivp(backwards, (0, 60), [2, 0], rtol=1e-8, max_step=0.02).y[0, -600:].max()
    for number in (1, 2):
        said = banner_of("bounded", number, x0=f"{x},0").verdict
        assert ("blows up" in said, "spirals to the origin" in said) == (x > cycle, x < cycle)
    assert is_done(banner_of("bounded", 2, x0=f"{x},0")) == (x == 2)


@pytest.mark.parametrize("sd", [0.02, 0.05, 0.1, 0.2, 0.3])
def test_round_off_is_blamed_only_where_crossings_are_that_rare(sd):
    said = banner_of("grids", 3, sd=str(sd)).verdict
    assert ("Round-off" in said, "common enough" in said) == (sd < 0.07, sd > 0.07)


@pytest.mark.parametrize("slope", [-2, 0.5, 0.98, 1.05, 2])
def test_only_a_steep_line_is_said_to_grow(slope):
    assert ("grows without" in banner_of("kernels", 1, f=f"{slope}*x").verdict) == (abs(slope) > 1)
    assert "straight" not in banner_of("kernels", 1, f=f"{slope}*sin(x)").verdict


def test_more_data_shrinks_the_credible_range_and_brings_the_sd_to_that_of_noise():
    def measured(m):
        link = changed(LESSONS["functions"].link(3), m=str(m))
        low, high = map(read_number, content(link, "trust").facts[0].text.split(" to "))
        return high - low, content(link).facts[1].value

    (wide, _), (narrow, sd) = measured(15), measured(200)
    noise = read(LESSONS["functions"].link(3))[1]["sd"]
    assert narrow < wide / 3
    assert sd == pytest.approx(noise / np.sqrt(1 - 0.8**2), rel=0.15)


@pytest.mark.parametrize("law", ["gaussian", "uneven", "correlated", "mixture", "auto"])
def test_a_single_gaussian_is_blamed_wherever_the_risk_is_missed(law):
    banner = banner_of("noise", 2, law=law)
    assert ("wrong tails" in banner.verdict) == (not is_done(banner))
    assert is_done(banner) == (law in ("mixture", "auto"))


def test_the_hold_out_agrees_with_the_lesson_that_a_gaussian_understates_the_gusts():
    findings = content(LESSONS["noise"].link(3), "holdout").findings
    [tail] = (finding.values for finding in findings if finding.code == "tail_misjudged")
    assert tail["seen"] > 2 * tail["expected"]


def test_a_claim_about_one_kernel_goes_with_it():
    banner = banner_of("model", 2, kernel="linear")
    assert "Markov chain" in banner.verdict and "returns to zero" not in banner.verdict
    assert banner.actions[0].label == "Restore the step"


def test_the_numbers_in_the_text_follow_the_view():
    link = LESSONS["equilibrium"].link(1)
    for shown in (link, link.replace("m=20", "m=80")):
        assert content(shown).facts[0].text in content(shown, "lesson").verdict
    assert content(link, "lesson").verdict != content(shown, "lesson").verdict


def test_the_point_to_add_is_on_the_true_map_and_on_the_figure():
    step = LESSONS["model"].steps[2]
    x, y = map(
        read_number, re.search(r"\((.+), (.+?)\)", step.task.text.partition(" to ")[0]).groups()
    )
    assert y == pytest.approx(0.01 * x**3 - 0.2 * x**2 + 0.2 * x, abs=0.25)
    assert y > content(step.link).figures[0]["layout"]["yaxis"]["range"][0] + 1


def test_a_step_whose_numbers_are_gone_offers_the_way_back():
    banner = content("/equilibrium?f=1.5*x&kernel=linear&lesson=equilibrium", "lesson")
    assert banner.actions[0].changes == LESSONS["equilibrium"].settings(1)


@pytest.mark.parametrize("card", CARDS, ids=lambda card: card.key)
def test_every_card_has_a_valid_link_and_its_pictures(card):
    assert_every_key_applies(card.link)
    assert all((ASSETS_FOLDER / f"cards/{card.key}-{t}.webp").exists() for t in ("light", "dark"))


def test_a_steps_subject_is_a_panel_of_its_page():
    for lesson in LESSONS.values():
        for step in lesson.steps:
            page, _, _ = read(step.link)
            assert step.subject in ("", *(panel.key for panel in page.panels[2:]))
