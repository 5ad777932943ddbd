"""A query's rows as a table for people, as CSV or JSON for programs, or as LaTeX or Markdown for a paper."""

import csv
import io
import itertools
import json
import math
import re
import sys
from decimal import Decimal
from enum import StrEnum
from typing import TYPE_CHECKING

from pipeline.terminal import cell_text, fitted, print_table, printable

if TYPE_CHECKING:
    import polars as pl

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$]|:(?=\S)|(?<=www)\.")
_LATEX = str.maketrans(
    {special: "\\" + special for special in "&%$#_{}"}
    # After the end of a row, these would be read as its options.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", "−": "$-$", "±": r"$\pm$"}
    | {"×": r"$\times$", "≤": r"$\leq$", "≥": r"$\geq$"}
)


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    latex = "latex"
    markdown = "markdown"


def write(frame: "pl.DataFrame", style: Format | str) -> None:
    if Format(style) is Format.table:
        print_table(frame.columns, frame.iter_rows())
        return
    writers = {Format.csv: to_csv, Format.latex: to_latex, Format.markdown: to_markdown}
    text = to_json(frame) + "\n" if style == Format.json else writers[Format(style)](frame)
    if sys.stdout.isatty():
        sys.stdout.write(fitted(text, sys.stdout))
    elif isinstance(sys.stdout, io.TextIOWrapper):  # A file or a program gets UTF-8, so that no text is lost.
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    else:
        sys.stdout.write(text)


def to_json(frame: "pl.DataFrame") -> str:
    """One array of row objects. JSON has no NaN or infinity, so they become null."""
    return json.dumps([_value(row) for row in frame.iter_rows(named=True)], allow_nan=False)


def to_csv(frame: "pl.DataFrame") -> str:
    """Text that a spreadsheet would run as a formula gains a leading apostrophe."""
    lines = []
    for row in itertools.chain([frame.columns], frame.iter_rows()):
        # The writer quotes a lone carriage return only if its own lines end with one.
        line = io.StringIO()
        csv.writer(line).writerow(map(_field, row))
        lines.append(line.getvalue().removesuffix("\r\n") + "\n")
    return "".join(lines)


def to_latex(frame: "pl.DataFrame") -> str:
    """A tabular with the rules of the package booktabs."""
    if not frame.columns:
        return ""
    head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in (frame.columns, *frame.iter_rows()))
    aligned = "".join("r" if kind.is_numeric() else "l" for kind in frame.dtypes)
    lines = [rf"\begin{{tabular}}{{{aligned}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def to_markdown(frame: "pl.DataFrame") -> str:
    if not frame.columns:
        return ""
    head, *body = (
        [_MARKDOWN.sub(r"\\\g<0>", _one_line(value)) for value in row]
        for row in (frame.columns, *frame.iter_rows())
    )
    aligned = ["---:" if kind.is_numeric() else "---" for kind in frame.dtypes]
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, aligned, *body))


def _one_line(value: object) -> str:
    return printable(" ".join(cell_text(value, null="").split()))


def _latex(value: object) -> str:
    text = _one_line(value)
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal) or text == "nan":
        return re.sub(r"-(?=-)", "-{}", text.translate(_LATEX))
    text = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", text).replace("inf", r"\infty")
    return text if _NUMBER.fullmatch(text) and text[0] != "-" else f"${text}$"


def _value(value: object) -> object:
    match value:
        case None | bool() | int() | str():
            return value
        case Decimal() if value == int(value):
            return int(value)
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case dict():
            return {str(key): _value(item) for key, item in value.items()}
        case list() | tuple():
            return [_value(item) for item in value]
    return str(value)


def _field(value: object) -> object:
    match value:
        case str() if _FORMULA.match(value) and not _NUMBER.fullmatch(value):
            return f"'{value}"
        case bool() | list() | dict():
            return json.dumps(_value(value), ensure_ascii=False)
    return value
