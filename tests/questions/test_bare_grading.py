import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.questions import Question
from pipeline.questions.bare_grading import grade, same_answer

RIGHT = {
    "1000": ["1,000", "1 000", "$1,000.00", "1e3", "1 × 10³", r"\boxed{1{,}000}", "**1000**", "x = 1000"],
    "She has 9 * 2 = 18.\n#### 18": ["18", "18.", "18 dollars", "Twice 9.\n#### 18", "The answer is 18."],
    "18": [
        "#### Step 1\nAdd.\n#### 18",
        "Final answer: 18\nIt follows from 2 * 9.",
        "36/2",
        "$18$",
        "18 m/s²",
    ],
    "1/2": ["0.5", ".5", "2/4", r"$\frac{1}{2}$", "50%"],
    "1/3": ["0.333"],
    "-3": ["−3", "－３", "-$3", "$-3"],
    "(B)": ["B", "b", "(b)", "B)", "B.", "Option B", "(B) The owl is last", "So the answer is (B)."],
    "B": ["(B)"],
    "9.81": ["9.8", "9.9 m/s^2", "≈ 9.81"],
    "3e-36": ["3.02e-36", r"3 \times 10^{-36}", "3*10**-36 J"],
    "345.0": ["345", "345.2"],
    "25%": ["25", "25 percent", "0.25", "1/4"],
    "True": ["true", "Yes", "yes."],
    "[1, 2.5]": ["(1, 2.5)", "1, 2.501", "[1.0,5/2]"],
    "[100, 200]": ["100,200"],
    "[[1, 2], [3, 4]]": ["((1,2),(3,4))"],
    "Thursday": ["thursday.", " THURSDAY ", r"\boxed{\text{Thursday}}"],
}
WRONG = {
    "18": [
        *["17", "19", "-18", "18.1", "1.8", "", "180", "18!", "18k", "18 million", "18 pi", "18/0", "9*2"],
        *[
            "17 or 18",
            "18 or 19",
            "18, 19",
            "[17, 18]",
            "18\n19",
            "18 19",
            "18-19",
            "18 (or 19)",
            "18 or more",
        ],
        *["not 18", "#### 17\n#### 18", "#### 18\nor 19", r"\boxed{17} \boxed{18}", r"\boxed{18} or 19"],
        *["Answer: 17. Answer: 18", "18, nineteen", "18 nineteen", "18 and a half", "<18", "nan"],
    ],
    "1000000": ["1000001", "1,000,001", "1000000.5"],
    "12345678901234567890": ["12345678901234567891"],
    "1718": ["17,18", "17 18"],
    "102": ["10²"],
    "35/72": ["17/35"],
    "9.81": ["9.7", "981", "9.81, 9.5"],
    "3e-36": ["0", "4e-36", "3e-35"],
    "0.0": ["0.001"],
    "5 m": ["5 km"],
    "(B)": ["(A)", "(B) or (C)", "(B) (C)", "B, C", "(B) and C", "BC", "(B) maybe A", "Bob", "A) B) C)"],
    "True": ["False", "no", "true or false", "not true"],
    "[1, 2]": ["[2, 1]", "[1, 2, 3]", "[1]", "1", "[1, ]"],
    "J. Smith": ["J. Jones", "J"],
    "Thursday": ["Thursday or Friday", "not Thursday"],
}


def question(key, text="?"):
    return Question(id="q", category="general", text=text, answer=key)


def pairs(table):
    return [(key, answer) for key, answers in table.items() for answer in answers]


@pytest.mark.parametrize(("key", "answer"), pairs(RIGHT))
def test_other_spellings_of_the_key_are_right(key, answer):
    assert grade(question(key), answer, 0.01)


@pytest.mark.parametrize(("key", "answer"), pairs(WRONG))
def test_near_misses_and_lists_of_guesses_are_wrong(key, answer):
    assert not grade(question(key), answer, 0.01)
    assert not same_answer(key, answer, 0.01)


def test_the_tolerance_is_relative_to_the_key_and_includes_its_edge():
    assert [grade(question("2.50"), a, 0.04) for a in ("2.39", "2.4", "2.6", "2.61")] == [0, 1, 1, 0]
    assert not grade(question("2.50"), "2.5001", 0)


def test_the_wording_of_the_right_option_is_right():
    asked = question("(B)", "Which?\n(A) Tea or milk\n(B) Salt or pepper\n(C) Oil")
    answers = ["salt or pepper", "(B) Salt or pepper", "Tea or milk", "(A) Salt or pepper"]
    assert [grade(asked, answer, 0) for answer in answers] == [True, True, False, False]


def test_nothing_matches_a_missing_key_or_an_empty_answer():
    assert not grade(question(None), "None", 0.01)
    assert not same_answer("", "", 0.01)
    assert same_answer("1,000", "#### 1000", 0)


@pytest.mark.parametrize(
    "piece",
    ["9", "[", "1,", " ", "####", "\\boxed{", "answer: ", "1e999999999", "9**9**9", "\ud800", "\\text{"],
)
def test_hostile_text_is_only_a_wrong_answer(piece):
    for length in (1990, 199_000, 5_000_000):
        text = piece * (length // len(piece))
        assert not any(grade(question(key), text, 0.01) for key in ("18", "[1, 2]", "(B)"))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(*[st.text("0123456789,./-e()[]AB #%$\\{}", max_size=8)] * 2)
def test_agreement_is_symmetric(a, b):
    assert same_answer(a, b, 0.01) == same_answer(b, a, 0.01)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(), st.sampled_from(["{}", "{:,}", "{}.0", "#### {}"]), st.sampled_from(["{}", "{:,}.00"]))
def test_an_integer_off_by_one_is_wrong_at_any_size(value, key_form, form):
    asked = question(key_form.format(value))
    assert [grade(asked, form.format(value + off)) for off in (-1, 0, 1)] == [False, True, False]


def test_with_no_tolerance_a_decimal_must_round_to_the_key():
    answers = ("2.5", "2.504", "5/2", "2.52", "2.49")
    assert [grade(question("2.50"), answer) for answer in answers] == [True, True, True, False, False]
