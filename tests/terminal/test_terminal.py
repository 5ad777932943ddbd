import io
import os
import sys

import polars as pl
import pytest

from pipeline.terminal import notice, print_table
from pipeline.terminal.formats import write
from tests.sweeps import matchrep


def test_a_table_keeps_close_numbers_apart_and_escape_codes_as_text(capsys):
    print_table(["name", "low"], [["\x1b[2J[bold]\n", 1000.1], ["日本", 0.000123456], [None, 20.0]])
    assert capsys.readouterr().out.splitlines() == [
        "name                   low",
        "─" * 26,
        "\\x1b[2J[bold]\\n     1000.1",
        "日本             0.0001235",
        "NULL                    20",
    ]


@pytest.fixture
def in_latin_1(monkeypatch):
    def replace(name):
        monkeypatch.setattr(
            sys, name, stream := io.TextIOWrapper(io.BytesIO(), "latin-1", write_through=True)
        )
        return stream.buffer

    return replace


def test_what_an_encoding_lacks_is_respelled_and_a_table_stays_aligned(in_latin_1):
    out, errors = in_latin_1("stdout"), in_latin_1("stderr")
    print_table(["name", "n"], [["é日", 1]])
    notice("−0.5 ≤ x…")
    assert out.getvalue().decode("latin-1").splitlines() == ["name     n", "-" * 10, "é\\u65e5  1"]
    assert errors.getvalue() == b"-0.5 <= x...\n"


def test_data_that_goes_to_a_file_is_utf_8_whatever_the_locale(in_latin_1):
    out = in_latin_1("stdout")
    write(pl.DataFrame({"name": ["é日"]}), "csv")
    assert out.getvalue().decode().split() == ["name", "é日"]


def test_help_that_a_library_prints_works_in_ascii():
    done = matchrep("compare", "--help", env=os.environ | {"PYTHONIOENCODING": "ascii", "COLUMNS": "30"})
    assert done.returncode == 0, done.stderr
    assert "..." in done.stdout
