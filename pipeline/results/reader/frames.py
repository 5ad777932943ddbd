"""Tables on their way into a query and out of it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import duckdb
import polars as pl

from pipeline.core.errors import InputError
from pipeline.results.statistics.definitions import SqlSchema, quoted

_NOT_IN_POLARS = re.compile(r"\b(INTERVAL|UNION|BIT|BIGNUM|VARIANT)\b")


@contextmanager
def lent(library: SqlSchema, frames: Mapping[str, object]) -> Iterator[None]:
    """The user's own tables, for one query."""
    for name, frame in frames.items():
        # It would take the place of that table in every view.
        if name.lower() in library.definitions or name.startswith("_"):
            raise InputError(
                f"The name '{name}' is taken by the results' own tables. Give your frame another."
            )
        if not hasattr(frame, "__arrow_c_stream__"):
            raise InputError(
                f"{name} is a {type(frame).__name__}, and no Polars, pandas or Arrow table. "
                f"For a value, write ${name} in the query and give params={{'{name}': ...}}."
            )
    try:
        for name, frame in frames.items():
            library.connection.register(name, frame)
        yield
    finally:
        for name in frames:
            library.connection.unregister(name)


def as_frame(rows: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """Types that Polars lacks become text. Sums of integers, which arrive as decimals, become integers."""
    foreign = [_NOT_IN_POLARS.search(str(kind)) for kind in rows.types]
    if any(foreign):
        columns = (
            f"#{place}{'::VARCHAR' if as_text else ''} AS {quoted(name)}"
            for place, (name, as_text) in enumerate(zip(rows.columns, foreign, strict=True), 1)
        )
        rows = rows.select(", ".join(columns))
    frame: pl.DataFrame = rows.pl()
    return frame.with_columns(
        narrow
        for column in frame
        if column.dtype == pl.Decimal(38, 0)
        and (narrow := column.cast(pl.Int64, strict=False)).null_count() == column.null_count()
    )
