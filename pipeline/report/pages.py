"""The Jinja2 set-up that every page shares, and how values are written in one."""

import json
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any
from urllib.parse import urlencode

import jinja2

from pipeline.terminal import printable

ABSENT = "–"


def number(value: object, signed: bool = False, digits: int = 3) -> str:
    """Three significant digits, but never fewer than a number has before its point."""
    if value is None:
        return ABSENT
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if value == 0 or math.isnan(value):
        return "0" if value == 0 else "NaN"
    sign = "−" if value < 0 else "+" if signed else ""
    size = abs(float(value))
    if isinstance(value, int):
        return f"{sign}{abs(value):{',' if size >= 1e4 else ''}}"
    return sign + (f"{size:,.0f}" if 10**digits - 0.5 <= size < 1e15 else f"{size:.{digits}g}")


def apart(one: float | None, other: float | None, signed: bool = False) -> tuple[str, str]:
    """Two numbers, with as many digits as it takes to tell them apart."""
    digits = next((d for d in range(3, 10) if number(one, digits=d) != number(other, digits=d)), 3)
    return number(one, signed, digits), number(other, signed, digits)


def interval_text(low: float | None, high: float | None) -> str:
    return "no interval" if low is None and high is None else f"[{', '.join(apart(low, high))}]"


def limits_text(low: float | None, high: float | None) -> str:
    """An interval of no width would pass for precision."""
    return "never varies" if low is not None and low == high else interval_text(low, high)


def p_value(p: float | None) -> str:
    return ABSENT if p is None else "<0.0001" if p < 1e-4 else f"{p:.3g}"


def _usd(value: float | None) -> str:
    if value is None:
        return ABSENT
    return (
        f"${value:,.2f}" if value == 0 or value >= 0.1 else f"${value:.4f}" if value >= 1e-4 else "<$0.0001"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def pairs_counted(row: Mapping[str, Any], unit: str, wordings: int) -> str:
    """`unit` is what a repetition is called here. With wordings, `n` counts those."""
    if wordings:
        return counted(row["n"], "wording") + (
            f", {counted(row['_lost'], unit)} lost" if row["_lost"] else ""
        )
    return f"{row['n']:,} of " * bool(row["_lost"]) + counted(row["n"] + row["_lost"], unit)


def listed(names: Sequence[str], most: int = 8, last: str = "and") -> str:
    shown = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else names
    return f" {last} ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def url(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value is not None and value != ""}
    return f"{path}?{urlencode(given)}" if given else path


def _visible(value: object) -> object:
    """Browsers drop control characters, and let some reorder a line: both would misquote a model."""
    return printable(value) if type(value) is str else value


@cache
def templates(*packages: str) -> jinja2.Environment:
    """The `templates` folders of these packages, and ours, which has base.html and the style sheet."""
    loaders = [jinja2.PackageLoader(package) for package in (*packages, "pipeline.report")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "num": number,
        "dollars": _usd,
        "counted": counted,
        "p": p_value,
        "listed": listed,
    }
    environment.globals |= {"url": url, "interval_text": interval_text, "limits_text": limits_text}
    return environment
