import csv
import io
import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from benchmarks.folders import MadeUp
from pipeline.cli.main import build
from pipeline.core.errors import InputError


@pytest.fixture
def sql(tmp_path):
    made = MadeUp(tmp_path, [{"condition": "control"}, {"condition": "nudge"}], 2)
    made.fill(0, score=[1, 2])
    made.fill(1, score=[2, 5])
    return lambda *more: CliRunner().invoke(
        build("sql"), ["sql", str(tmp_path), *more], catch_exceptions=False
    )


def test_json_is_one_valid_array_whatever_the_values(sql):
    query = (
        "SELECT diff, 'nan'::DOUBLE AS nan, ['inf'::DOUBLE] AS list, (SELECT sum(seed) FROM runs) AS total, "
        "1.5 AS decimal, DATE '2020-01-02' AS day, {'é': true} AS struct FROM contrasts"
    )
    assert json.loads(sql(query, "--format", "json").stdout) == [
        {
            "diff": 2,
            "nan": None,
            "list": [None],
            "total": 2,
            "decimal": 1.5,
            "day": "2020-01-02",
            "struct": {"é": True},
        }
    ]
    assert json.loads(sql("FROM calls", "--format", "json").stdout) == []


def test_durations_become_text_and_long_integers_keep_their_digits(sql):
    query = "SELECT to_seconds(90) AS a, 1 AS a, 12345678901234567890123::DECIMAL(38, 0) AS b"
    rows = json.loads(sql(query, "--format", "json").stdout)
    assert rows == [{"a": "00:01:30", "a_1": 1, "b": 12345678901234567890123}]


def test_a_query_of_a_local_folder_imports_no_library_that_it_does_not_need(sql, tmp_path):
    code = (
        "import sys, pipeline.cli.sql; pipeline.cli.sql.command(sys.argv[1], 'FROM contrasts');"
        "print({'scipy', 'hydra', 'litellm', 'ray'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert "paired t" in printed
    assert printed.endswith("set()\n")


def test_csv_keeps_numbers_and_disarms_formulas(sql):
    query = """SELECT -0.1::DOUBLE AS "=a", '=1+1' AS b, ' @x' AS c, '-8' AS d,
        'x,"y' || chr(13) || 'z' AS e, NULL AS f"""
    rows = list(csv.reader(io.StringIO(sql(query, "--format", "csv").stdout_bytes.decode(), newline="")))
    assert rows == [["'=a", "b", "c", "d", "e", "f"], ["-0.1", "'=1+1", "' @x", "-8", 'x,"y\rz', ""]]


def test_without_a_query_the_columns_are_explained(sql):
    listing = sql().stdout
    assert "contrasts: Each pair of levels" in listing
    assert "Level minus baseline." in listing


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("FROM contrast", "Did you mean 'contrasts'"),
        ("SELECT dif FROM contrasts", "diff"),
        ("SELEC 1", "syntax"),
        (" ", "empty"),
    ],
)
def test_a_bad_query_names_its_cause(sql, query, message):
    with pytest.raises(InputError, match=message):
        sql(query)


def test_further_folders_add_a_source_and_warn_of_shared_runs(sql, tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    MadeUp(other, [{"condition": "control"}], 1).add(0, 0, score=1)
    done = sql("SELECT count(DISTINCT source) AS n FROM runs", "--with", str(other), "--format", "csv")
    assert done.stdout == "n\n2\n"
    assert "share 1 run IDs" in done.stderr
