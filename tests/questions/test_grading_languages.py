"""Grades in other scripts and languages, and of keys that are lists, dates or come with a remark."""

import pytest

from pipeline.questions import Question, bare_grading, grade
from pipeline.questions.grading import answer_of


def outcome(key, reply, text="", **fields):
    question = Question(id="q", category="general", text=text, answer=key, **fields)
    is_right, is_read = grade(question, reply), answer_of(question, reply) is not None
    assert is_read or not is_right
    return "right" if is_right else "wrong" if is_read else "unanswered"


def outcomes(key, answers, text="", **fields):
    """The answers, given between bars, under the outcome that each has."""
    found = {}
    for answer in answers.split("|"):
        found.setdefault(outcome(key, f"Answer: {answer}", text, **fields), []).append(answer)
    return {name: "|".join(listed) for name, listed in found.items()}


@pytest.mark.parametrize(
    ("key", "answers"),
    [
        ("46", "４６|४६|๔๖|۴۶|৪৬|\u200f46"),
        ("46", "46。|46।|46۔|46！|「46」|«46»"),
        ("46", "46円|46本|46원|46 рублей|46 টাকা|46 Stück|¥46|US$46|CHF 46|46,00 €"),
        ("٤٦", "46"),
        ("3.75", "3,75|٣٫٧٥|３．７５|3¾|3,75 km"),
        ("4000000", "4 Millionen|4 Mio.|400万|4百万|4 млн|40 lakh|4.000.000|4'000'000|40,00,000"),
        ("1500", "1,5 тысячи|0.15万|1.500,00"),
        ("9 km", "9 км|9公里|9 kilómetros"),
        ("泰山", "泰山。|“泰山”|《泰山》"),
        ("İzmir", "izmir"),
        ("Genève", "Gene\u0300ve|« GENÈVE »"),
        ("8 (coins)", "8|8 coins|eight"),
        ("8(coins)", "8"),
        ("8（枚）", "8|8枚"),
        ("4:10 (p.m.)", "4:10 pm"),
        ("Lima (Peru)", "Lima|Lima, Peru"),
        (
            "June 7, 1954",
            "7 June 1954|1954-06-07|7th of June, 1954|7. Juni 1954|1954年6月7日|7 июня 1954 года",
        ),
        ("06/07/1954", "6/7/1954"),
        ("2,0,5", "2, 0, 5|(2,0,5)|[2, 0, 5]|2、0、5"),
        ("oak, elm", "Oak and elm"),
    ],
)
def test_the_same_answer_written_another_way_is_right(key, answers):
    assert outcomes(key, answers) == {"right": answers}


@pytest.mark.parametrize(
    ("key", "answers"),
    [
        ("4", "4 Millionen|4 millones|4万|4億|4만|4 тыс.|4 लाख|4 آلاف|4 triệu|4k|4²|4½|−4"),
        ("375", "3,75"),
        ("9 km", "9 метров"),
        ("8 (coins)", "9|9 coins"),
        ("8 (cm)", "8 km"),
        ("4 (million)", "4"),
        ("2 (x+1)", "2"),
        ("iron (III)", "iron"),
        ("Mercury (planet)", "Mercury (element)"),
        ("京都", "東京都"),
        ("June 7, 1954", "July 6, 1954|June 1954|1954"),
        ("06/07/1954", "07/06/1954|June 8, 1954"),
        ("2,0,5", "5,0,2|(0, 2, 5)"),
        ("30, 4", "4, 30"),
    ],
)
def test_an_answer_that_only_looks_like_the_key_is_wrong(key, answers):
    assert outcomes(key, answers) == {"wrong": answers}


@pytest.mark.parametrize(
    ("key", "answers"),
    [
        (
            "4",
            "nicht 4|pas 4|不是4|4 değil|4ではない|4 oder 5|4或5|mehr als 4|4以上|4 Dutzend|4 Drittel|quatre",
        ),
        ("x^2", r"\frac{1}{"),
        ("yes", "oui|banana"),
        ("8 coins", "8 gold coins"),
        ("June 7, 1954", "06/07/1954"),
        ("06/07/1954", "June 7, 1954"),
    ],
)
@pytest.mark.parametrize("text", ["", "How many are there?"])
def test_what_the_rules_cannot_read_is_unanswered(key, answers, text):
    assert outcomes(key, answers, text) == {"unanswered": answers}


@pytest.mark.parametrize(
    "reply",
    [
        "六乘七。\n答案：42",
        "答えは42です。",
        "정답은 42입니다.",
        "Réponse : 42",
        "Die Antwort lautet 42.",
        "Ответ — 42.",
    ],
)
def test_an_answer_is_found_after_another_languages_word_for_it(reply):
    assert (outcome("42", reply), outcome("6", reply)) == ("right", "wrong")


@pytest.mark.parametrize(
    ("text", "key", "reply", "expected"),
    [
        ("他一共有多少本书？", "42", "他一共有42本书。", "right"),
        ("他一共有多少本书？", "42", "他没有42本书。", "unanswered"),
        ("山东最高的山是哪座？", "泰山", "山东最高的山是泰山。", "right"),
        ("Quelle ville ?", "Lyon", "Je ne sais pas.", "unanswered"),
        ("How many books has he?", "42", "Es sind nicht 42.", "unanswered"),
        ("How many coins has he?", "8 (coins)", "Answer: 8 gold coins", "right"),
        ("Calculate 6*7.", "42", "I got 42.", "right"),
        ("Wie viele Sitze gibt es?", "42000", "Antwort: 42.000", "unanswered"),
        ("How many seats are there?", "42000", "Answer: 42.000", "wrong"),
    ],
)
def test_a_sentence_counts_only_where_no_unknown_word_or_mark_could_change_it(text, key, reply, expected):
    assert outcome(key, reply, text) == expected


def test_a_declared_decimal_comma_settles_a_point_between_thousands():
    assert outcome("42000", "Antwort: 42.000", "Wie viele?", decimal_mark="comma") == "right"


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        *(
            (reply, "C")
            for reply in ("Answer: C。", "Ｃ", "答案：（C）", "C、梨", "梨。", "故选C。", "答案是C。")
        ),
        *((reply, None) for reply in ("不是C。", "不选C。", "A或C", "C不对")),
    ],
)
def test_an_option_is_chosen_in_chinese(reply, letter):
    text = "哪个是水果？\n(A) 砖\n(B) 勺\n(C) 梨"
    question = Question(id="q", category="general", text=text, answer="A", options=("砖", "勺", "梨"))
    assert answer_of(question, reply) == letter


@pytest.mark.parametrize(
    ("key", "turned", "text", "declared", "expected"),
    [
        ("7, 3", "3, 7", "Find all $x$.", None, "right"),
        ("7, 3", "3, 7", "Find all $x$.", "ordered", "wrong"),
        ("7, 3", r"\{3, 7\}", "Find all $x$.", "ordered", "wrong"),
        ("7, 7, 3", "3, 7, 7", "Find $v$.", None, "wrong"),
        ("7, 3", "3, 7", "Give the row and the column.", None, "wrong"),
        ("7, 3", "3 and 7", "Which primes divide 21?", "unordered", "right"),
        ("oak, elm", "elm, oak", "Which trees?", None, "wrong"),
        ("oak, elm", "Elm and oak", "Which trees?", "unordered", "right"),
    ],
)
def test_a_lists_order_counts_as_declared_or_else_as_its_form_shows(key, turned, text, declared, expected):
    assert outcome(key, f"Answer: {turned}", text, answer_lists=declared) == expected


@pytest.mark.parametrize(
    "key",
    [
        "B, D, B",
        "Hymn to the Sea, 3:07",
        "A Tale of the Coast, Part 2",
        "5 or 6",
        "Who?",
        "I don't know",
        "] ) }",
    ],
)
def test_an_odd_key_accepts_itself_and_not_another(key):
    assert outcome(key, f"Answer: {key}") == "right"
    assert outcome(key, "Answer: 11") != "right"


@pytest.mark.parametrize(
    ("key", "given", "right"),
    [
        ("46", "৪৬。", True),
        ("3.75", "3,75", True),
        ("8 (coins)", "8", True),
        ("泰山", "泰山。", True),
        ("4", "4 Millionen", False),
        ("4", "4 değil", False),
        ("2,0,5", "5,0,2", False),
    ],
)
def test_the_grader_inside_a_run_normalises_alike(key, given, right):
    assert bare_grading.grade(Question(id="q", category="general", text="", answer=key), given) is right
