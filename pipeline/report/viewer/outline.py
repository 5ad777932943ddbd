"""A run's events without their texts: the turn that each belongs to, and whether its agent came to read it."""

import polars as pl
import pyarrow as pa

from pipeline.core.encoding import to_json
from pipeline.core.records import FAILURE
from pipeline.core.world import SCORED
from pipeline.report.viewer.rows import RunRows

TURNS = ("reply", FAILURE)

_SEQ, _KIND, _PAYLOAD = pl.col("seq"), pl.col("kind"), pl.col("payload")


def outline_of(rows: RunRows) -> pl.DataFrame:
    """Each event's `seq`, `time`, `agent` and `kind`, and these:

    `size` is its payload's length. `entry` is the `seq` of the turn that it is shown with, or else its own, and is
    null for a spawn. `since` is when its agent was last spawned, told something or heard from. `read` says that a
    model was sent it: the agent replied afterwards, in the same context.
    """
    events = pl.concat(map(_without_texts, rows.events()))
    return events.with_columns(
        entry=_entry(),
        since=_last(pl.col("time"), "spawn", "message", *TURNS).over("agent").fill_null(0),
        read=_next(pl.col("answered"), "context", *TURNS).over("agent").fill_null(False),
    )


def _without_texts(piece: pa.Table) -> pl.DataFrame:
    is_reply = _KIND == "reply"
    return pl.DataFrame(piece).select(
        "seq",
        "time",
        "agent",
        "kind",
        size=_PAYLOAD.str.len_bytes(),
        answered=is_reply & ~_has_field(stop="context_overflow"),
        unapplied=is_reply & _has_field(unapplied=True),
    )


def _has_field(**field: object) -> pl.Expr:
    """A text within the payload cannot pass for the field, since its quotation marks are escaped."""
    return _PAYLOAD.str.contains(to_json(field)[1:-1], literal=True)


def _entry() -> pl.Expr:
    own_next, own_last = _next(_SEQ, *TURNS).over("agent"), _last(_SEQ, "reply").over("agent")
    is_used = _next(_KIND, "context", *TURNS).over("agent") != "context"
    calls_to_come = _next(_KIND, "tool", "message", *TURNS) == "tool"
    latest = _last(_SEQ, "reply")
    ends_own_turn = (own_last == latest) & (pl.col("time") == _last(pl.col("time"), "reply"))
    return (
        pl.when(_KIND == "spawn")
        .then(None)
        .when(_KIND.is_in(TURNS))
        .then(_SEQ)
        .when(_KIND.is_in(["message", "context"]))
        .then(pl.when((_KIND == "message") | is_used).then(own_next).fill_null(_SEQ))
        .when((_KIND == SCORED) & own_last.is_not_null())
        .then(own_last)
        .when((_KIND == "tool") | calls_to_come | ends_own_turn & (_KIND != "end"))
        .then(latest.fill_null(_SEQ))
        .otherwise(_SEQ)
    )


def _last(value: pl.Expr, *kinds: str) -> pl.Expr:
    """The value at the latest earlier event of these kinds."""
    return pl.when(_KIND.is_in(kinds)).then(value).shift(1).forward_fill()


def _next(value: pl.Expr, *kinds: str) -> pl.Expr:
    return pl.when(_KIND.is_in(kinds)).then(value).shift(-1).backward_fill()
