import datetime
import json
import subprocess
import sys
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.core import InputError
from pipeline.core.items import fold
from pipeline.files.tables import read_table

TEXT = [{"Town": "Ely", "Boats": "3"}, {"Town": "Rye", "Boats": "12"}]
TYPED = [{"Town": "Ely", "Boats": 3, "Tidal": False}, {"Town": "Rye", "Boats": 1.5, "Tidal": True}]


@pytest.fixture
def read(tmp_path):
    def read(name, content, *headings):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return read_table(tmp_path / name, headings)

    return read


def rows(table):
    return list(table.records.values())


@pytest.mark.parametrize(
    "text",
    [
        "Town,Boats\nEly,3\nRye,12",
        "\ufeffTown;Boats;\r\nEly;3;\r\n;;\r\nRye;12;\r\n",
        "sep=|\nTown|Boats\nEly|3\nRye|12\n",
        "Harbours, in spring\n\nTown\tBoats\nEly\t3\nRye\t12\n",
        "Harbours,\nCounted,2020-05-01\n,\nTown,Boats\nEly,3\nRye,12\n",
        "Harbours, in spring\n\nTown,Boats\nEly,3\nRye,12\n",
        "Town,Boats\n\nEly,3\nRye,12\n",
        "Town,Boats\n\nEly,3\n\nRye,12\n",
        "Town,Boats\nEly,3\nTown,Boats\nRye,12\n",
        ",Town,Boats\n0,Ely,3\n1,Rye,12\n",
    ],
)
def test_the_header_is_found_with_or_without_hints(read, text):
    assert rows(read("a=1,[б].csv", text)) == rows(read("a.csv", text, "town")) == TEXT


def test_places_are_the_lines_on_which_rows_begin_and_titles_are_reported(read):
    table = read("a.csv", 'Harbours\n\nTown,Boats\n"Ely\nquay",3\nRye\n')
    assert table.records == {
        "line 4": {"Town": "Ely\nquay", "Boats": "3"},
        "line 6": {"Town": "Rye", "Boats": ""},
    }
    assert "'Harbours'" in table.notes[0]


def test_the_commas_of_a_lone_column_are_text(read):
    assert rows(read("a.csv", "task\nRow, then rest\nSail, then eat\n")) == [
        {"task": "Row, then rest"},
        {"task": "Sail, then eat"},
    ]


def test_decimal_commas_are_not_taken_for_separators(read):
    assert rows(read("a.csv", "town;depth\nEly;1,5\nRye;2,5\n"))[1] == {"town": "Rye", "depth": "2,5"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ely,3\nRye,12\n", "line 1, reads as data"),
        ("Why row?,calm\nWhy sail?,wind\n", "line 1, reads as data"),
        ("Harbours, in spring\nTown,Boats\nEly,3\nRye,12\n", "line 1 or line 2"),
        ("Town,County\n\nEly,Cambs\nRye,Sussex\n", "line 1 or line 3"),
        ("Town,Town\nEly,Rye\n", "two columns named 'Town'"),
        (",\n,\n", "has nothing in its first"),
    ],
)
def test_a_header_that_cannot_be_told_is_not_guessed(read, text, message):
    with pytest.raises(InputError, match=message):
        read("a.csv", text)


@pytest.mark.parametrize(
    "content",
    [
        TYPED,
        "\n\n".join(map(json.dumps, TYPED)),
        {"version": 2, "tags": ["sea"], "data": {"rows": TYPED}},
        {name: {str(n): row[name] for n, row in enumerate(TYPED)} for name in TYPED[0]},
    ],
)
def test_json_keeps_its_numbers_and_booleans_however_the_rows_are_held(read, content):
    assert json.dumps(rows(read("a.json", content))) == json.dumps(TYPED)


def test_rows_under_their_ids_keep_them(read):
    assert rows(read("a.json", {"x": TEXT[0], "y": TEXT[1]})) == [
        {"id": "x"} | TEXT[0],
        {"id": "y"} | TEXT[1],
    ]


def test_a_single_line_that_holds_a_list_is_one_row(read):
    assert rows(read("a.jsonl", {"coast": "east", "ports": TEXT})) == [{"coast": "east", "ports": TEXT}]


def test_parquet_gives_values_that_json_can_hold(tmp_path):
    columns = {
        "day": [datetime.date(2020, 5, 1)],
        "fee": [Decimal("2.50")],
        "tide": [[float("nan")]],
        "map": [b"\xff"],
    }
    with (tmp_path / "a:b=[1].parquet").open("wb") as stream:
        pq.write_table(pa.table(columns), stream)
    table = read_table(tmp_path / "a:b=[1].parquet")
    assert table.records == {"row 1": {"day": "2020-05-01", "fee": 2.5, "tide": [None]}}
    assert "'map' holds bytes" in table.notes[0]


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    book = openpyxl.Workbook()
    for row in ([], ["Harbours"], [], list(TYPED[0]), *(list(row.values()) for row in TYPED)):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert json.dumps(table.records) == json.dumps({"row 5": TYPED[0], "row 6": TYPED[1]})
    book.create_sheet("About", 0).append(["Counted by hand"])
    book.save(tmp_path / "a.xlsx")
    assert rows(read_table(tmp_path / "a.xlsx", ["town"])) == TYPED
    with pytest.raises(InputError, match=r"several sheets .*About, Sheet"):
        read_table(tmp_path / "a.xlsx")


def test_names_fold_to_one_spelling():
    assert {fold(name) for name in ("Task Text", "task-text", " TASK_text ")} == {"task_text"}


def test_reading_text_loads_no_heavy_library():
    code = "import sys, pipeline.questions.reading; print({'pyarrow', 'python_calamine', 'duckdb'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "text",
    [
        "n,kind,boats\n1,kind,4\n2,yawl,6\n",
        "town,1990,2000\nEly,3,4\nRye,5,6\n",
        "2000,1990,town\n3,4,Ely\n5,6,Rye\n",
        "town,2024-01,2024-02\nEly,3,4\nRye,5,6\n",
        "town,boats,1,2\nEly,3,7,4\nRye,5,8,6\n",
    ],
)
def test_a_header_may_hold_years_or_a_name_that_is_also_a_value(read, text):
    table = read("a.csv", text)
    assert (table.columns, len(table.records)) == (tuple(text.split()[0].split(",")), 2)


@pytest.mark.parametrize("text", ["Ely,3,4\nRye,5,6\n", "Ely,1990,2000\nRye,1985,2010\n"])
def test_a_first_row_of_values_is_no_header(read, text):
    with pytest.raises(InputError, match="line 1, reads as data"):
        read("a.csv", text)


def test_a_last_row_is_one_of_totals_only_if_it_adds_up(read):
    table = read("a.csv", "method,a,b\nmax,1,2\nmin,3,4\nmean,9,7\n")
    assert [row["method"] for row in rows(table)] == ["max", "min", "mean"]
    assert "line 4: 'mean' is read as a row like the others" in table.notes[0]
    for last in ("mean,2,3", "Total,4,6"):
        with pytest.raises(InputError, match="line 4, is a row of totals"):
            read("a.csv", f"method,a,b\nmax,1,2\nmin,3,4\n{last}\n")
