"""Lanes of bars over a run's clock. Positions are percentages of the run's duration."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from pipeline.report.plots.palette import COLOURS, GREY
from pipeline.report.viewer.transcript import Entry, ShownTranscript

MAX_BARS = 6000
CHARACTER_WIDTH, MAX_TEXT_WIDTH = 0.7, 33
IDLE = "#cfd6de"


@dataclass(frozen=True)
class Bar:
    left: float
    width: float
    colours: Sequence[str]
    title: str
    seq: int | None
    text: str = ""
    failed: bool = False
    text_width: float = 0

    @property
    def room(self) -> tuple[float, float]:
        """The left edge and the width that it takes up with its text, which wraps if that is too little."""
        width = min(max(self.width, self.text_width), 100)
        return round(min(self.left, 100 - width), 3), round(width, 3)


@dataclass(frozen=True)
class Chart:
    """Each lane has rows of bars that do not overlap."""

    lanes: dict[str, list[list[Bar]]]
    ticks: list[tuple[float, str]]
    legend: dict[str, str]
    left_out: int = 0

    @property
    def rows(self) -> int:
        return sum(map(len, self.lanes.values()))

    @property
    def has_refusals(self) -> bool:
        return any(bar.failed for rows in self.lanes.values() for row in rows for bar in row)


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def turn_charts(*runs: tuple[ShownTranscript, Sequence[str]]) -> list[Chart]:
    """For each run, a lane for each of the given agents and a bar per turn, with a stripe for each tool that it called.

    The charts share their colours and their clock.
    """
    turns = [transcript.turns.filter(pl.col("agent").is_in(agents))["seq"] for transcript, agents in runs]
    shown = [
        run[0].entries(seqs[:MAX_BARS].to_list(), brief=True) for run, seqs in zip(runs, turns, strict=True)
    ]
    used = Counter(name for entries in shown for entry in entries for name in _tools(entry))
    commonest = sorted(used, key=lambda name: (-used[name], name))
    legend = dict(zip(commonest, COLOURS, strict=False))
    end = max(transcript.duration for transcript, _ in runs)
    return [
        _turn_chart(agents, entries, transcript.failure, legend, end, len(seqs) - len(entries))
        for (transcript, agents), entries, seqs in zip(runs, shown, turns, strict=True)
    ]


def _turn_chart(
    agents: Sequence[str],
    shown: Sequence[Entry],
    failure: Entry | None,
    legend: dict[str, str],
    end: float,
    left_out: int,
) -> Chart:
    if left_out:
        end = shown[-1].note.time
    lanes: dict[str, list[list[Bar]]] = {agent: [[]] for agent in agents}
    others: dict[str, str] = {}
    for entry in shown:
        names, note = _tools(entry), entry.note
        colours = list(dict.fromkeys(legend.get(name, GREY) for name in names)) or [IDLE]
        others |= {
            name: colour for name, colour in (("other tools", GREY), ("no tool", IDLE)) if colour in colours
        }
        called = ", ".join(name if count == 1 else f"{name} ({count})" for name, count in names.items())
        title = f"Turn {note.payload['turn']} at {clock(note.time)}: {called or 'no tool'}"
        failed = any(not result.payload["ok"] for result in entry.results)
        bar = Bar(*_place(entry.since, note.time, end), colours, title, note.seq, failed=failed)
        lanes[str(note.agent)][0].append(bar)
    if failure and failure.note.agent in lanes and not left_out:
        note = failure.note
        title = f"Turn {note.payload['turn']} at {clock(note.time)}: the run failed"
        lanes[str(note.agent)][0].append(
            Bar(*_place(failure.since, note.time, end), [], title, note.seq, "failed")
        )
    return Chart(lanes, _ticks(end), legend | others, left_out)


def span_chart(spans: Iterable[Mapping[str, Any]], duration: float, share: float = 1) -> Chart:
    """`share` is how much of the page's width it gets."""
    timed = [
        (
            float(span["start_time"] or 0),
            float(duration if span["end_time"] is None else span["end_time"]),
            span,
        )
        for span in spans
    ]
    end = max([duration, *(stop for _, stop, _ in timed if math.isfinite(stop))])
    lanes: dict[str, list[list[Bar]]] = {str(span["lane"]): [] for _, _, span in timed}
    for start, stop, span in sorted(timed, key=lambda item: item[:2]):
        lane, text, stop = str(span["lane"]), str(span.get("label") or ""), min(stop, end)
        title = f"{text or lane}: {clock(start)} to {clock(stop)}"
        needed = min(CHARACTER_WIDTH * (len(text) + 1), MAX_TEXT_WIDTH) / share
        bar = Bar(*_place(start, stop, end), [], title, span.get("seq"), text, text_width=needed)
        free = next((row for row in lanes[lane] if sum(row[-1].room) <= bar.room[0] + 0.01), None)
        if free is None:
            lanes[lane].append([bar])
        else:
            free.append(bar)
    return Chart(lanes, _ticks(end), {})


def _tools(entry: Entry) -> Counter[str]:
    return Counter(call["name"][:60] for call in entry.note.payload["calls"])


def _place(start: float, stop: float, end: float) -> tuple[float, float]:
    scale = 100 / (end or 1)
    return round(start * scale, 3), round(max(stop - start, 0) * scale, 3)


def _ticks(end: float) -> list[tuple[float, str]]:
    steps = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
    step = next((step for step in steps if end / step <= 10), 3600 * math.ceil(end / 36_000))
    return [(round(100 * time / (end or 1), 3), clock(time)) for time in range(0, int(end * 0.97) + 1, step)]
