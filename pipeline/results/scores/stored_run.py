"""One run as Python objects, for a notebook and for metrics written in Python."""

import json
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa

from pipeline.results.scores.table import EVERY_METRIC
from pipeline.results.store.forks import Change
from pipeline.results.store.manifest import Level
from pipeline.terminal import printable

Row = dict[str, Any]


@dataclass(frozen=True)
class StoredEvent:
    seq: int
    time: float
    agent: str | None
    kind: str
    payload: Any

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "StoredEvent":
        """From a row of `events`, whose payload is JSON."""
        return cls(row["seq"], row["time"], row["agent"], row["kind"], json.loads(row["payload"]))

    @property
    def text(self) -> str:
        """What was said, sent or returned. For an event without words, its payload as JSON."""
        match self.kind, self.payload:
            case "reply", {"text": text, "calls": calls}:
                return "\n".join(filter(None, [text, *(f"{c['name']}({c['arguments']})" for c in calls)]))
            case ("message", {"text": text}) | ("context", {"system": text}) | ("tool", {"output": text}):
                return str(text)
        return json.dumps(self.payload, ensure_ascii=False)

    def change_among(self, changes: Iterable[Change]) -> Change | None:
        """A reply is known by its turn, since it comes at another time if it gains or loses an outside tool."""
        turn = (self.agent, self.payload["turn"]) if self.kind == "reply" else None
        return next(
            (one for one in changes if (one.reply == turn if one.reply else one.seq == self.seq)), None
        )


class Transcript(str):
    """Text that a notebook or a prompt shows line by line, with no escape code left active."""

    def __repr__(self) -> str:
        return printable(self)


class _WatchedMetrics(dict[str, float | None]):
    """Notes which metrics a function reads, so that its own is known to be outdated when one of them changes."""

    def __init__(self, values: Mapping[str, float | None], read: set[str]) -> None:
        super().__init__(values)
        self._read = read

    def __getitem__(self, name: str) -> float | None:
        self._read.add(name)
        return super().__getitem__(name)

    def __contains__(self, name: object) -> bool:
        self._read.add(str(name))
        return super().__contains__(name)

    def __iter__(self) -> Iterator[str]:
        self._read.add(EVERY_METRIC)
        return super().__iter__()

    def get(self, name: str, default: Any = None, /) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def keys(self) -> Any:
        return dict.fromkeys(iter(self)).keys()

    def items(self) -> Any:
        return {name: self[name] for name in self}.items()

    def values(self) -> Any:
        return {name: self[name] for name in self}.values()


@dataclass(frozen=True, repr=False)
class StoredRun:
    """`levels` has the run's level of each factor, by column. `metrics_read` gains each name that is looked up."""

    run_id: str
    seed: int
    sample: int
    status: str
    levels: Mapping[str, Level]
    item: Any
    _rows: Callable[[str, str], pa.Table]
    _metrics: Mapping[str, float | None]
    metrics_read: set[str] = field(default_factory=set)

    @cached_property
    def events(self) -> list[StoredEvent]:
        rows = self._rows("events", self.run_id).select(["seq", "time", "agent", "kind", "payload"])
        return list(map(StoredEvent.of, rows.to_pylist()))

    @cached_property
    def replies(self) -> list[str]:
        """What the agents wrote, in order, without their tool calls."""
        return [event.payload["text"] for event in self.events if event.kind == "reply"]

    @cached_property
    def calls(self) -> list[Row]:
        rows = self._rows("calls", self.run_id).drop_columns("run_id")
        return list(rows.sort_by([("agent", "ascending"), ("turn", "ascending")]).to_pylist())

    @cached_property
    def metrics(self) -> dict[str, float | None]:
        """Those of the environment and of raters."""
        return _WatchedMetrics(self._metrics, self.metrics_read)

    @property
    def transcript(self) -> Transcript:
        """What agents write and read is indented, so that none of it passes for a heading."""
        return Transcript(
            "\n".join(
                " ".join(f"[{e.seq}] {e.agent or ''} {e.kind}:".split())
                + "\n"
                + textwrap.indent(e.text, "    ")
                for e in self.events
            )
        )

    def __repr__(self) -> str:
        return f"StoredRun({self.run_id!r}, seed={self.seed}, status={self.status!r}, levels={self.levels})"
