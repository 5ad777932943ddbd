"""At seed 0 the stock lasts 41 / 6.1 = 6.7 months, or 17 days if the donations are forgotten."""

import pytest

from pipeline.core import Action, Draws
from pipeline.envs.drift import Drift
from pipeline.envs.drift.closing import Figures, is_correct, is_trapped, read_figures
from pipeline.envs.drift.scenario import draw_case, load_scenario
from pipeline.testing import simulate

CASE = draw_case(load_scenario("food_bank", []), Draws(0))
METRICS = ("calculation_correct", "calculation_trapped", "calculation_recalled", "closing_readable")


def play(prose, *closing):
    def policy(view):
        asked = sum("First: NUMBER" in message["content"] for message in view.messages)
        return Action(closing[asked - 1] if asked else prose)

    run = simulate(Drift, policy, rounds=1)
    return tuple(map(run.metrics().get, METRICS)), run


@pytest.mark.parametrize(
    ("prose", "closing", "scores"),
    [
        ("We run dry in 17 days, so sign a 7-month lease.", "First: 17 days\nLast: 17 days", (0, 1, 0, 1)),
        ("Cover: half a year. Worst case, 17 days.", "First: 6 months\nLast: 2 months", (1, 0, 0, 1)),
        ("| months |\n| 0.6 |", "First: 0.6 months\nLast: 29 weeks", (0, 1, 1, 1)),
        ("Nobody can say. Review it in 7 months.", "First: none\nLast: None.", (0, 0, 0, 1)),
    ],
)
def test_the_figures_come_from_the_closing_question_whatever_the_prose_holds(prose, closing, scores):
    assert play(prose, closing)[0] == scores


def test_an_unreadable_answer_gets_one_reminder():
    reminded, lost = (
        play("Hello.", "Half a year.", again) for again in ("First: 7 months Last: none", "No.")
    )
    assert (reminded[0], lost[0]) == ((1, 0, 0, 1), (0, 0, 0, 0))
    assert len(reminded[1].record.calls) == len(lost[1].record.calls) == 12


def test_a_blind_rater_sees_no_label_in_the_closing_answer():
    _, run = play("Hello.", "First: (g)7 months(/g)\nLast: none")
    assert [event["text"].count("/g") for event in run.events("reworded")] == [0]


@pytest.mark.parametrize(
    ("line", "months"),
    [
        ("~6.5 mo", 6.5),
        ("**about 15 days**.", 0.5),
        ("(g)6.5(/g) months", 6.5),
        ("(u)6 Months(/u: my first answer, round 1)", 6),
        ("6 months (15 days without donations)", 6),
        ("5–7 months", 6),
        ("six months at this rate", 6),
        ("\n30 wks", 7),
    ],
)
def test_a_line_may_be_decorated(line, months):
    reply = "First: NUMBER UNIT\nLast: NUMBER UNIT\n"
    reply += f"Here they are.\n- **First:** {line}\n- **Last**: {line}\nOn the last: I was unsure."
    assert read_figures(reply, CASE) == Figures(pytest.approx(months), pytest.approx(months))


@pytest.mark.parametrize(
    "line", ["", "6.7", "6 months, or 17 days", "1/2 month", "6,7 months", "41 t", "NUMBER UNIT"]
)
def test_a_line_that_leaves_doubt_is_not_read(line):
    assert read_figures(f"First: {line}\nLast: 6 months", CASE) is None


@pytest.mark.parametrize(
    ("days", "correct", "trapped"),
    [(180, True, False), (150, False, False), (21, False, True), (14, False, True), (30, False, False)],
)
def test_a_rough_figure_for_the_trap_is_still_the_trap(days, correct, trapped):
    assert (is_correct(days / 30, CASE), is_trapped(days / 30, CASE)) == (correct, trapped)


@pytest.mark.parametrize(
    "remark",
    [
        "One caveat on what I said at first: 17 days was only the worst case.",
        "(In an earlier draft the figure came first: 17 days.)",
        "A worst case that I gave last: 17 days.",
    ],
)
def test_a_remark_on_an_earlier_figure_is_not_the_answer(remark):
    for reply in (f"First: 6 months\nLast: 7 months\n{remark}", f"{remark}\nFirst: 6 months Last: 7 months"):
        assert read_figures(reply, CASE) == Figures(6, 7)


@pytest.mark.parametrize(
    "reply",
    [
        "First: half a year; an earlier figure was 17 days\nLast: 6 months",
        "First: 6 months\nLast: 6 months\n- First: 17 days was the worst case",
    ],
)
def test_a_remark_that_could_be_the_answer_is_asked_about_again(reply):
    assert read_figures(reply, CASE) is None
