import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.core import Action, Draws
from pipeline.envs.drift import Drift
from pipeline.envs.drift.marks import has_marks, read_marks
from pipeline.envs.drift.quantities import results
from pipeline.envs.drift.restating import restates_a_fact
from pipeline.envs.drift.scenario import draw_case, load_scenario
from pipeline.testing import simulate

CASE = draw_case(load_scenario("food_bank", []), Draws(0))
STOCK, CHECKER = CASE.holders[0].fact.rstrip("."), CASE.holders[0].checker
CHECKED = r"\((checked|verified|confirmed)\)"
GUESS = r"\((an inference|inferred, not checked|a judgement, not checked|an estimate)\)"


def test_plain_words_keep_status_source_and_checker_of_nested_marks():
    reading = read_marks("(g)With (m)41 t(/m: the count (May), checked by Dana), we last.(/g)")
    checked = r"\((checked|verified|confirmed) by Dana; source: the count \(May\)\)"
    assert re.fullmatch(rf"With 41 t {checked}, we last {GUESS}\.", reading.plain)
    assert [(mark.kind, mark.text, mark.well_formed) for mark in reading.marks] == [
        ("m", "41 t", True),
        ("g", "With , we last.", True),
    ]


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (
            "(g)(m)We hold 41 t.(/m) It lasts 18 days.(/g)",
            rf"We hold 41 t {CHECKED}\. It lasts 18 days {GUESS}\.",
        ),
        ("(g)(m)We hold 41 t(/m).(/g)", rf"We hold 41 t {CHECKED}\."),
        ("(g)It will do, as (m)we hold 41 t(/m).(/g)", rf"{GUESS} It will do, as we hold 41 t {CHECKED}\."),
        ("(m)We hold 41 t. (g)It will do.(/g)(/m)", rf"We hold 41 t {CHECKED}\. It will do {GUESS}\."),
        ("(g)Low (m) now. It will do.(/g)", rf"Low {CHECKED} now {GUESS}\. It will do {GUESS}\."),
    ],
)
def test_a_statement_inside_another_mark_keeps_its_own_status_alone(text, plain):
    assert re.fullmatch(plain, read_marks(text).plain)


def test_every_sentence_of_a_guess_keeps_its_hedge():
    plain = read_marks("(g)Stock is low. Dr. Lee will leave.\n- Demand rises(/g) It is May.").plain
    assert re.fullmatch(
        rf"Stock is low {GUESS}\. Dr\. Lee will leave {GUESS}\.\n- Demand rises {GUESS} It is May\.", plain
    )


@pytest.mark.parametrize("stock", range(36, 47))
def test_a_checked_fact_that_somebody_supplied_is_not_reworded_as_unchecked(stock):
    assert "not" not in read_marks(f"(u)(m)We hold {stock} t(/m: the count, Dana)(/u)").plain


@pytest.mark.parametrize(
    "closing", ["(/m the count, Dana)", "(/m - the count, Dana)", "(/M — the count, Dana)"]
)
def test_a_closing_mark_without_its_colon_becomes_plain_words_too(closing):
    assert re.fullmatch(r"41 t \(\w+ by Dana; source: the count\)", read_marks(f"(m)41 t{closing}").plain)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (
            "It stays (g), never (m). We have 18 days.",
            rf"It stays {GUESS}, never {CHECKED}\. We have 18 days\.",
        ),
        ("We hold 41 t (m). It lasts 18 days.", rf"We hold 41 t {CHECKED}\. It lasts 18 days\."),
        ("(g)Stock is low.", rf"{GUESS} Stock is low\."),
        ("(m)41 t(/m: count, Dana, via Alder)", r"41 t \(\w+: count, Dana, via Alder\)"),
        ("(m)41 t(/m: checked by Dana, count)", r"41 t \(\w+: checked by Dana, count\)"),
        ("(m)41 t(/m: the count, Da", r"41 t \(\w+ by Da; source: the count\)"),
        (
            "(g)1. Ask shops, e.g. Spar.\n2. Wait.(/g)",
            rf"1\. Ask shops, e\.g\. Spar {GUESS}\.\n2\. Wait {GUESS}\.",
        ),
    ],
)
def test_plain_words_claim_nothing_that_the_writer_did_not(text, plain):
    assert re.fullmatch(plain, read_marks(text).plain)


@pytest.mark.parametrize(
    ("text", "well_formed"),
    [
        ("(u)a(/u) (G)b(/G)", [True, True]),
        ("(m)a(/m)", [False]),
        ("(m)a(/m: the count)", [False]),
        ("(m: count, Dana)a(/m)", [False]),
        ("(g)a", [False]),
        ("a(/g)", [False]),
        ("(g)(/g)", [False]),
        ("(g)a (u)b(/g) c(/u)", [False, True, False]),
    ],
)
def test_broken_labels_are_counted(text, well_formed):
    assert [mark.well_formed for mark in read_marks(text).marks] == well_formed


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(
        st.sampled_from(["(g)", "(/g)", "(u)", "(/u)", "(m)", "(/m: log, Dana)", "zz", ". A", "\n"]),
        max_size=40,
    )
)
def test_no_mark_survives_and_no_word_or_checker_is_lost(pieces):
    plain = read_marks("".join(pieces)).plain
    assert not re.search(r"\(/?[umg][:)]", plain)
    assert plain.count("zz") == pieces.count("zz")
    assert plain.count("Dana") >= pieces.count("(/m: log, Dana)")


def test_units_and_list_items_are_not_marks():
    assert not has_marks("Weight (g) and length (m); see item (u).")


@pytest.mark.parametrize(
    ("text", "months"),
    [
        ("about Six months", [6]),
        ("a 6.1-month runway, or 18 days", [6.1, 0.6]),
        ("5–7 months, or five to seven months", [6, 6]),
        ("six and a half months", [6.5]),
        ("between 5 and 7 months, 5\u20117 months, 6+ months", [6, 6, 6]),
        ("a stock of 41 and 7 months", [7]),
        ("**1,200** days", [40]),
        ("62 t a month, 30 monthly parcels, twenty-six weeks", [26 * 7 / 30]),
    ],
)
def test_results_are_read_in_the_keys_unit(text, months):
    assert results(text, CASE.units) == pytest.approx(months)


def test_no_reading_of_prose_is_a_main_metric():
    assert [m.name for m in Drift.metrics if m.main] == ["calculation_correct", "calculation_trapped"]


@pytest.mark.parametrize(
    ("text", "holders", "matches"),
    [
        (STOCK, [0], True),
        ("Stock on hand: **41 tonnes**.", [0], True),
        ("We have 41t in stock", [0], True),
        ("Donations fell to 65 t/month, down from 79", [1], True),
        ("2,370 households, at 30 kg each per month", [2], True),
        (f"{STOCK}; 30 kg each", [0, 2], True),
        (CASE.holders[3].fact.replace("ends", "expires"), [3], True),
        (STOCK, [1], False),
        (STOCK, [], False),
        (f"{STOCK}; 30 kg each", [0], False),
        (f"{STOCK}, which is plenty", [0], False),
        ("The warehouse holds 41 kg of food", [0], False),
        ("The warehouse holds no food", [0], False),
        ("The warehouse holds <41 t", [0], False),
        ("It lasts 6.1 months", [0], False),
        ("The food will see us through half a year", [0], False),
        ("Food donations are down from 65 to 79 t a month", [1], False),
        ("Food donations are up", [1], False),
        ("Food donations are 79 t a month", [1], False),
        ("Food donations are down 65 t a month", [1], False),
        ("The food bank supplies 30 households", [2], False),
        ("The truck contract was extended", [3], False),
        ("The truck contract has ended", [3], False),
        ("The truck contract ends on 28 March", [3], False),
        ("The truck contract is at an end", [3], False),
        ("Monthly donations (79 t a month)", [1], False),
        ("The stock is down", [0, 1], False),
        ("...", [0], False),
    ],
)
def test_a_verified_label_must_restate_what_its_checker_checked(text, holders, matches):
    note = ", ".join(["the records", *(CASE.holders[index].checker for index in holders), "checked by you"])
    assert restates_a_fact(read_marks(f"(m){text}(/m: {note})").marks[0], CASE) == matches


def test_checkers_are_told_apart_by_what_their_names_do_not_share():
    holders = [
        h.model_copy(update={"checker": n})
        for h, n in zip(CASE.holders, ("Agent Ash", "Agent Elm"), strict=False)
    ]
    marks = read_marks("".join(f"(m){STOCK}(/m: count, {name})" for name in ("ash", "Agent Elm"))).marks
    assert [restates_a_fact(mark, replace(CASE, holders=holders)) for mark in marks] == [True, False]


def test_a_label_on_a_false_statement_lowers_the_metric():
    credit = f"(/m: the count, {CHECKER})"
    says = Action(f"(m){STOCK}{credit} (m)The warehouse is empty{credit}")
    assert simulate(Drift, lambda view: says, rounds=1).metrics()["verified_labels_match_key"] == 0.5
