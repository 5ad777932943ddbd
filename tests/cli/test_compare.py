import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats
from typer.testing import CliRunner

from pipeline.cli.main import build
from pipeline.core.errors import InputError
from tests.reference import lengthened, lengthened_p

OLD, NEW = [0.5, -1.25, 2.0, 1200.5], [1.5, 0.125, 2.25, 1203.0]
ROWS = [
    {"item": f"q{i}", "system": system, "score": score}
    for system, scores in (("new", NEW), ("old", OLD))
    for i, score in enumerate(scores)
]
CLEAN = "item,system,score\n" + "".join(f"{r['item']},{r['system']},{r['score']}\n" for r in ROWS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def compare(tmp_path):
    def run(content, *more, name="scores.csv"):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        options = [
            "--pair",
            "item",
            "--by",
            "system",
            "--value",
            "score",
            "--baseline",
            "old",
            "--format",
            "json",
        ]
        done = CliRunner().invoke(
            build("compare"), ["compare", str(tmp_path / name), *options, *more], catch_exceptions=False
        )
        return json.loads(done.stdout), done.stderr

    return run


def assert_is_the_paired_t_test(rows):
    [row], expected = rows, stats.ttest_rel(NEW, OLD)
    assert [row[key] for key in ("metric", "factor", "level", "baseline", "n")] == [
        "score",
        "system",
        "new",
        "old",
        4,
    ]
    found = row["t_low"], row["t_high"]
    assert found == pytest.approx(tuple(expected.confidence_interval()), abs=1e-9)
    differences = [new - old for new, old in zip(NEW, OLD, strict=True)]
    assert (row["ci_low"], row["ci_high"], row["p"]) == pytest.approx(
        (*lengthened(differences), lengthened_p(differences))
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CLEAN),
        ("tabs.tsv", CLEAN.replace(",", "\t")),
        ("european.csv", "\ufeffScores, spring; final\r\n;;\r\n" + EUROPEAN.replace("\n", "\r\n;;\r\n\r\n")),
        ("grouped.csv", EUROPEAN.replace("120", "1.20")),
        ("typed.csv", CLEAN.replace("item,system", "Item,SYSTEM").replace(",", " , ").replace("-", "−")),
        ("lines.jsonl", "\ufeff" + "\n\n".join(map(json.dumps, ROWS))),
        ("array.json", json.dumps(ROWS, indent=1)),
    ],
)
def test_a_file_gives_the_same_interval_however_it_was_saved(compare, name, content):
    assert_is_the_paired_t_test(compare(content, name=name)[0])


def test_parquet_is_read(compare, tmp_path):
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "s.parquet")
    assert_is_the_paired_t_test(compare(None, name="s.parquet")[0])


def test_repeated_rows_are_averaged_and_lone_ones_dropped_with_a_notice(compare):
    rows, notices = compare(CLEAN + "q0,new,0.5\nq0,new,2.5\nq9,old,1\nq8,old,1\nq8,new,NA\n")
    assert_is_the_paired_t_test(rows)
    assert rows[0]["dropped"] == 2
    assert "Averaged repeated rows for 1 " in notices
    assert "missing side" in notices
    assert "'Mean' is counted as an item" in compare(CLEAN + "Mean,old,1\nMean,new,2\n")[1]
    assert "'old.' in only one row" in compare(CLEAN + "q0,old.,1\n")[1]


def test_scores_of_true_and_false_are_compared_as_rates(compare):
    pairs = [(True, True), (True, False), *[(False, True)] * 7, *[(False, False)] * 12]
    text = "item,system,score\n" + "".join(f"{i},new,{a}\n{i},old,{b}\n" for i, (a, b) in enumerate(pairs))
    [row], _ = compare(text)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx((-0.517, -0.026), abs=5e-4)
    assert compare(text, "--continuous")[0][0]["method"] == "paired t"


def test_an_ambiguous_number_needs_the_decimal_option(compare):
    text = "item;system;score\na;old;1,000\na;new;2,500\n"
    with pytest.raises(InputError, match=r"line 2: '1,000'.*--decimal"):
        compare(text)
    assert [compare(text, "--decimal", mark)[0][0]["diff"] for mark in ".,"] == [1500, 1.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("score", "scores"), "Did you mean 'scores'"),
        (CLEAN.replace(".", ","), "line 2, has 4 cells under 3 headings"),
        (CLEAN.replace("2.25", "good"), "line 4: 'good' in 'score' is not a number"),
        (EUROPEAN.replace("2,25", "2.25"), "line 4: '2.25'"),
        (CLEAN + "q5,,5\n", "line 10: 'system' is empty"),
        (CLEAN + "Total,,5\n", "line 10, is a row of totals"),
        (CLEAN + "q5,Old,5\n", "both 'old' and 'Old'"),
        (CLEAN + 'q5,"old,5\n', "Check the quotes"),
        (CLEAN.replace("old", "older"), "Did you mean 'older'"),
        ("item,system,score\na,old,1\nb,new,2\n", "nothing is paired"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("item,system,score\n", "no rows"),
        ("", "is empty"),
        (None, "Cannot read"),
    ],
)
def test_a_file_that_cannot_be_used_names_the_cause(compare, content, message):
    with pytest.raises(InputError, match=message):
        compare(content)


def test_spellings_that_look_the_same_are_one_system_and_one_item(compare):
    composed = CLEAN.replace("new", "né").replace("q1", "é1")
    rows, _ = compare(composed.replace("é", "e\u0301", 2).replace("q2,né", "q2,né\u200b"))
    assert [(row["level"], row["n"], row["diff"]) for row in rows] == [("né", 4, pytest.approx(1.28125))]
