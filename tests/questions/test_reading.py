from pathlib import Path

import pytest
from pydantic import ValidationError

from pipeline.core import Draws, InputError
from pipeline.envs.swarm.questions import QuestionSettings, sample
from pipeline.questions import grade
from pipeline.questions.reading import Layout, read_question_file, read_questions

DATA = Path(__file__).parents[2] / "data"
EXPECTED = [("5/2, or?", "2.5", "sums"), ("Café?", "(B)", "words")]
FORMS = {
    "plain.csv": 'question,answer,category\n"5/2, or?",2.5,sums\nCafé?,(B),words\n',
    "excel.CSV": "\ufeffQuestion ; ANSWER;Category;\r\n5/2, or?;2.5;Sums;\r\n;;;\r\nCafé?;(B);words;",
    "titled.tsv": "Question\n\nproblem\ttarget\ttopic\n5/2, or?\t2.5\tsums\n\nCafé?\t(B)\twords\n\n",
    "lines.jsonl": '{"question": "5/2, or?", "answer": "5/2 = 2.5\\n#### 2.5", "category": "sums"}\n'
    '\n{"Question": "Café?", "Answer": "(B)", "Category": "words"}\n',
    "wrapped.json": '{"note": "x", "examples": [{"input": "5/2, or?", "target": 2.5, "field": "sums"},'
    '{"input": "Café?", "target": "(B)", "field": "words"}]}',
}


@pytest.fixture
def read(tmp_path):
    def read(name, text, *, keyed=True, **layout):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        questions = read_questions(tmp_path / name, Layout(**layout), keyed=keyed)
        return [(question.text, question.answer, question.category) for question in questions]

    return read


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_file_gives_the_same_questions(read, name):
    assert read(name, FORMS[name]) == EXPECTED


def test_named_fields_win_over_the_usual_ones(read):
    text = "question,Task Text,answer,Gold\nno,Why?,no,7\n"
    assert read("a.csv", text, question_field="task_text", answer_field="gold") == [("Why?", "7", "general")]


def test_json_answers_keep_their_form(read):
    answers = ["0", "false", "[1, 2.50]", "4e-05", "123456789012345678901234567890"]
    text = "\n".join(f'{{"question": "{n}?", "answer": {answer}}}' for n, answer in enumerate(answers))
    assert [answer for _, answer, _ in read("a.jsonl", text)] == answers


def test_the_decimal_mark_settles_ambiguous_answers(read):
    text = "question;answer\na;1.234,5\nb;1,000\nc;1.000\nd;-2,5 m\ne;[1,2]\n"
    assert [a for _, a, _ in read("a.csv", text, decimal_mark="comma")] == [
        *["1234.5", "1.000", "1000", "-2.5 m", "[1,2]"]
    ]
    assert read("a.csv", "question;answer\nb;1,000\n", decimal_mark="point")[0][1] == "1,000"


def test_problems_to_solve_need_no_answers(read):
    assert read("a.csv", "problem\nFirst, why?\n", keyed=False) == [("First, why?", None, "general")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "question;answer\na;1.5\nb;2,5\n", "line 3, has the answer '2,5'.*env.decimal_mark"),
        ("a.csv", "question;answer\na;1.000\n", "env.decimal_mark"),
        ("a.csv", "question,answer\na,1,000\n", "line 2, has 3 cells under 2 headings"),
        ("a.csv", "question,answer,\na,1,000\n", "line 2, has 3 cells under 2 headings"),
        ("a.csv", 'question,answer\n"a\nb",1\nc,\n', "line 4, has nothing under 'answer'"),
        ("a.csv", 'question,answer\n"a,1\nb,2\n', "line 2, is not valid CSV"),
        ("a.csv", "question,answer\na,#DIV/0!\n", "line 2, has the spreadsheet error"),
        ("a.csv", "question,answer\na,1\nTotal,1\n", "line 3, is a row of totals"),
        ("a.csv", "question,answer\na,(3.25)\n", "minus sign in front"),
        ("a.csv", "question,answer\na,3.25-\n", "minus sign in front"),
        ("a.csv", "question,answer,Answer\na,1,2\n", "two columns named 'answer'"),
        ("a.csv", "frage,antwort\na,1\n", "env.question_field.*antwort, frage"),
        ("a.csv", "question,answr\na,1\n", "env.answer_field. Did you mean 'answr'"),
        ("a.csv", "question,answer\n", "has 0 questions"),
        ("a.csv", "question,answer\né,1".encode("cp1252"), "not UTF-8"),
        ("a.pdf", "%PDF", "Save it as one of those"),
        ("a.xlsx", "PK", "Cannot read .* as a workbook"),
        ("a.json", " ", "is empty"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", '["a"]', "item 1, is not an object"),
        ("a.json", '{"train": [{}], "test": [{}]}', "several lists"),
        ("a.jsonl", '{"question": "a", "answer": 1}\n{"question": }', "line 2, is not valid JSON"),
        ("a.jsonl", '{"question": "a", "answer": NaN}', "nothing under 'answer'"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause_and_place(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


def load(**values):
    return QuestionSettings.model_validate(
        {"source": "questions.csv", **values}, context={"search_path": [DATA]}
    )


def test_the_dump_holds_the_questions_and_no_path():
    settings = load()
    dump = settings.model_dump_json()
    assert "questions.csv" not in dump
    with pytest.raises(ValueError, match="has 12 questions, and a run needs 50"):
        load(questions=50)
    assert QuestionSettings.model_validate_json(dump) == settings
    assert (settings.questions, settings.source[0].answer) == (12, "1,000")


def test_batches_of_a_file_are_disjoint_until_it_runs_out():
    settings = load(questions=4)
    drawn = [question for batch in range(3) for question in sample(settings, Draws(0), batch)]
    assert set(drawn) == set(settings.source)
    assert sample(settings, Draws(0)) != sample(settings, Draws(1))
    with pytest.raises(InputError, match=r"env\.questions=3 or fewer"):
        sample(settings, Draws(0), 3)


def test_a_missing_or_short_file_is_refused_when_settings_are_read():
    with pytest.raises(ValidationError, match="has 12 questions, and a run needs 13"):
        load(questions=13)
    with pytest.raises(ValidationError, match=r"no file 'nowhere\.csv'"):
        load(source="nowhere.csv")


@pytest.mark.parametrize(
    ("name", "text", "keys"),
    [
        ("a.tsv", "Combien font 2, plus 3 ?\t5\nCombien de grammes fait un kilo ?\t1,000\n", ["5", "1,000"]),
        ("a.tsv", "Double 4.\t8\nAdd 2 to 9.\t11\nTake 1 from 7.\t6\n", ["8", "11", "6"]),
        ("a.tsv", "三加四等于几？\t7\n哪座山最高？\t珠峰\n", ["7", "珠峰"]),
        ("a.csv", "question;answer\nHalb von 7?;3,5\nUnd von 2400?;1.200\n", ["3.5", "1200"]),
        ("a.csv", "question,answer\nWhich release?,3.141.592\nHow far?,0.5\n", ["3.141.592", "0.5"]),
    ],
)
def test_a_file_shows_its_own_columns_and_decimal_mark(read, name, text, keys):
    assert [key for _, key, _ in read(name, text)] == keys


def test_a_key_that_no_reply_could_match_is_refused_with_its_line(read):
    with pytest.raises(InputError, match="even if a model repeated them: '<think>' at line 3"):
        read("a.csv", "question,answer\nWhich tag is bold?,<b>\nWhich tag opens a thought?,<think>\n")


@pytest.mark.parametrize(
    ("text", "declared", "note", "accepts_turned"),
    [
        ("Row and column?", None, "'7, 3' at line 2 must come in that order", False),
        ("Find all $x$.", None, "'7, 3' at line 2 may come in any order", True),
        ("Find all $x$.", "ordered", None, False),
        ("Row and column?", "unordered", None, True),
    ],
)
def test_the_order_of_a_list_is_declared_or_else_reported(tmp_path, text, declared, note, accepts_turned):
    (tmp_path / "a.csv").write_text(f'question,answer\n{text},"7, 3"\n')
    file = read_question_file(tmp_path / "a.csv", Layout(answer_lists=declared))
    assert note in file.notes[0] if note else not file.notes
    assert grade(file.questions[0], "Answer: 3, 7") is accepts_turned


def test_a_files_own_ids_are_said_not_to_name_its_questions(tmp_path):
    (tmp_path / "q.csv").write_text("id,question,answer\nq0,What is 1 + 1?,2\nq1,What is 1 + 2?,3\n")
    assert "not by 'id'" in " ".join(read_question_file(tmp_path / "q.csv").notes)
