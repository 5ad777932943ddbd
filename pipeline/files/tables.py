"""Reads the records of a table, in whatever form it was saved, each with its place in the file."""

from collections.abc import Collection
from pathlib import Path

from pipeline.core import InputError
from pipeline.core.items import fold
from pipeline.files import binary, delimited, json_rows
from pipeline.files.common import Hints, Table, Unheaded, read_text, suffix_of

__all__ = ["Table", "read_table"]

DELIMITED = (".csv", ".tsv", ".tab", ".txt")
JSON = (".json", ".jsonl", ".ndjson")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(
    path: Path | str,
    headings: Collection[str] = (),
    *,
    only: bool = False,
    spelled: bool = False,
    indented: bool = False,
    unheaded: Unheaded | None = None,
) -> Table:
    """`headings` are column names to expect. They tell the header from titles, and the rows from other lists.

    With `only`, other columns may be left out, and a file with an unknown suffix is taken for CSV.
    With `spelled`, JSON's numbers are `Numeral`s.
    With `indented`, cells between tabs or alone on their lines keep their leading spaces.
    `unheaded` is shown the first rows of a sheet, and names their columns if it knows them to have no header.
    """
    path = Path(path)
    hints = Hints(frozenset(map(fold, headings)), only, unheaded, indented)
    suffix = suffix_of(path)
    if suffix in JSON:
        return json_rows.table_of(path, json_rows.documents(path, spelled=spelled), hints)
    if suffix == ".parquet":
        return binary.parquet(path, hints)
    if suffix in WORKBOOKS:
        return binary.workbook(path, hints)
    if suffix in DELIMITED or hints.only:
        return delimited.read(path, read_text(path), hints)
    raise InputError(
        f"{path} is not a .csv, .tsv, .json, .jsonl, .parquet or .xlsx file. Save it as one of those."
    )
