"""The lengthened t interval for Python's use. It is computed by the views' own macros."""

from collections.abc import Sequence
from functools import cache

from scipy import special

from pipeline.results.statistics.bounds import ALPHA
from pipeline.results.statistics.definitions import SqlSchema, connect, shipped


def critical_t(n: float, alpha: float) -> float:
    return float(special.stdtrit(n - 1, 1 - alpha / 2))


def lengthening(critical: float, skew: float, n: float) -> float:
    """How many standard errors an interval gains on the side of that skew."""
    (gained,) = _select("_lengthening(?, ?, ?)", critical, skew, n)
    return gained


def mean_interval(values: Sequence[float]) -> tuple[float, float]:
    """The 95% interval of the mean of two values or more."""
    low, high = _select(
        "unnest(t_interval(list_avg(xs), sqrt(list_var_samp(xs) / len(xs)), sample_skew(xs), len(xs), q)) "
        "FROM (SELECT ?::DOUBLE[] AS xs, ? AS q)",
        sorted(values),
        critical_t(len(values), ALPHA),
    )
    return low, high


def _select(query: str, *parameters: object) -> tuple[float, ...]:
    with _macros().connection.cursor() as cursor:
        row: tuple[float, ...] = cursor.execute(f"SELECT {query}", list(parameters)).fetchall()[0]
    return row


@cache
def _macros() -> SqlSchema:
    macros = SqlSchema(connect(), shipped("distributions"))
    macros.provide(["t_interval", "sample_skew"])
    return macros
