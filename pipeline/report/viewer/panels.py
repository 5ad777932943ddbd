"""An environment's own panels, computed over a database that holds only one run."""

import itertools
import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.errors import InputError
from pipeline.core.records import EARLY
from pipeline.report.layout import LAYOUT, Panel, stored_layout
from pipeline.report.pages import ABSENT, number
from pipeline.report.viewer.catalog import FolderState, Run
from pipeline.report.viewer.marks import Marked
from pipeline.report.viewer.timeline import Chart, span_chart
from pipeline.report.viewer.transcript import ShownTranscript
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.scores import graders
from pipeline.results.statistics.definitions import mentions, names_defined_in
from pipeline.results.store.schemas import COLUMNS, schema
from pipeline.results.store.source import VIEWS_SQL

MAX_ROWS = 3000
MAX_DEPTH = 40
NEEDED = {"table": (), "tree": ("id", "parent", "label"), "spans": ("lane", "start_time", "end_time")}

Row = Mapping[str, Any]


@dataclass(frozen=True)
class TreeNode:
    """`repeat` is set on a node that is shown in full elsewhere."""

    row: Row
    repeat: bool = False
    children: list["TreeNode"] = field(default_factory=list)


@dataclass(frozen=True)
class Shown:
    panel: Panel
    columns: Sequence[str] = ()
    rows: Sequence[Row] = ()
    roots: Sequence[TreeNode] = ()
    chart: Chart | None = None
    cut: bool = False
    error: str | None = None


def panels_of(reader: Reader, snapshot: FolderState, run: Run, share: float = 1) -> list[Shown]:
    """A panel that cannot be made says why, and the rest of the page stands."""
    try:
        panels = stored_layout(reader.folder).panels
    except InputError as error:
        return [Shown(Panel(title="Panels", kind="table", sql=LAYOUT), error=str(error))]
    if not panels:
        return []
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        views = reader.folder.read_text(VIEWS_SQL) or ""
        used = mentions(" ".join([views, *(panel.sql for panel in panels)]))
        # An environment may have a view named `scores` of its own, and keeps it.
        for name in (name for name in COLUMNS if name in used and name not in names_defined_in(views)):
            database.from_arrow(_own_rows(reader, snapshot, run, name)).create(name)
        graders.register(database, views + "".join(panel.sql for panel in panels))
        # A results folder may come from a stranger, and its SQL with it.
        database.execute("SET enable_external_access = false; SET lock_configuration = true")
        with suppress(duckdb.Error):
            for statement in database.extract_statements(views):
                # A view over the whole study's statistics has no meaning for one run.
                with suppress(duckdb.Error):
                    database.execute(statement)
        return [shown for panel in panels if (shown := _show(database, panel, run, share))]


def agents_panel(
    reader: Reader, run: Run, transcript: ShownTranscript, agents: Collection[str]
) -> list[Shown]:
    """The mean scores of these agents, whoever gave them, and of any name that is scored but is no agent's."""
    if not run.metrics:
        return []
    elsewhere = pa.array(transcript.agents.keys() - agents, pa.string())
    wanted = pc.field("agent").is_valid() & ~pc.field("agent").isin(elsewhere)
    scores = reader.scores().filter((pc.field("run_id") == run.id) & wanted)
    if not scores:
        return []
    metrics = scores["metric"].unique().to_pylist()
    means = scores.group_by(["agent", "metric"], use_threads=False).aggregate([("value", "mean")])
    rows: dict[str, dict[str, Any]] = {}
    for agent, metric, mean in (
        row.values() for row in means.select(["agent", "metric", "value_mean"]).to_pylist()
    ):
        name = f"{agent} (treated)" if transcript.is_treated(agent) else agent
        rows.setdefault(agent, dict.fromkeys(metrics) | {"agent": name})[metric] = mean
    panel = Panel(title="Scores by agent", kind="table", sql="FROM scores", caption="Means over the run.")
    return [Shown(panel, ["agent", *metrics], list(rows.values())[:MAX_ROWS], cut=len(rows) > MAX_ROWS)]


def _own_rows(reader: Reader, snapshot: FolderState, run: Run, name: str) -> pa.Table:
    """Of a run in flight, only the events are known."""
    if not run.live:
        return reader.rows(name, run.id)
    keys = {"run_id": run.id, "seed": run.seed, "item": run.item, "sample": run.sample, **run.cell.levels}
    events = (event for event in run.live if name == "events" and event.seq != EARLY)
    return pa.Table.from_pylist([keys | vars(e) for e in events], schema(name, snapshot.manifest.columns))


def _show(database: duckdb.DuckDBPyConnection, panel: Panel, run: Run, share: float) -> Shown | None:
    try:
        parameters = {"run_id": run.id} if "$run_id" in panel.sql else None
        table = database.sql(panel.sql, params=parameters).limit(MAX_ROWS + 1).to_arrow_table()
        needed = (*NEEDED[panel.kind], *panel.mono, *panel.diff, *panel.diff.values())
        if missing := [name for name in needed if name not in table.column_names]:
            raise ValueError(f"its query has no column {', '.join(missing)}")
        rows, cut = table.slice(0, MAX_ROWS).to_pylist(), len(table) > MAX_ROWS
        if not rows:
            return None
        if panel.kind == "tree":
            return Shown(panel, rows=rows, roots=forest(rows), cut=cut)
        if panel.kind == "spans":
            return Shown(panel, chart=span_chart(rows, run.totals["duration"], share), cut=cut)
        columns = [name for name in table.column_names if name not in (*panel.hide, "seq")]
        return Shown(panel, columns, rows, cut=cut)
    except (duckdb.Error, ValueError, TypeError) as error:
        return Shown(panel, error=f"This panel of {LAYOUT} failed: {error}")


def readable(value: object) -> str:
    """A list or a record in plain words, whether it comes as such or as the JSON that `->>` gives."""
    # A text such as [0,1] may be someone's answer, and stays.
    if isinstance(value, str) and value.startswith(('{"', '["', '[{"')):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, dict):
        return "\n".join(f"{name}: {_in_line(part)}" for name, part in value.items()) or ABSENT
    if isinstance(value, list):
        return ("\n" if any(isinstance(part, dict) for part in value) else ", ").join(
            map(_in_line, value)
        ) or ABSENT
    return _in_line(value)


def _in_line(value: object) -> str:
    if isinstance(value, dict):
        return f"({'; '.join(f'{name}: {_in_line(part)}' for name, part in value.items())})"
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_in_line, value))})"
    return number(value, digits=6)


def mark_positions(value: object, reference: object) -> Marked:
    """The value, with the characters marked that the reference does not have in the same place."""
    text, other = str(value), str(value if reference is None else reference)
    groups = itertools.groupby(enumerate(text), lambda at: other[at[0] : at[0] + 1] != at[1])
    return [("".join(character for _, character in group), differs) for differs, group in groups]


def forest(rows: Sequence[Row]) -> list[TreeNode]:
    """Every row once. A node's children stand under its first appearance, which also ends a cycle."""
    known = {row["id"] for row in rows}
    children: dict[object, list[Row]] = {}
    for row in rows:
        children.setdefault(row["parent"] if row["parent"] in known else None, []).append(row)
    opened: set[object] = {None}
    too_deep: list[Row] = []

    def grow(row: Row, depth: int) -> TreeNode:
        if row["id"] in opened:
            return TreeNode(row, repeat=True)
        if depth == MAX_DEPTH:
            too_deep.append(row)
            return TreeNode(row, repeat=True)
        opened.add(row["id"])
        return TreeNode(row, children=[grow(child, depth + 1) for child in children.get(row["id"], ())])

    roots = [grow(row, 0) for row in children.get(None, ())]
    return roots + [grow(row, 0) for row in itertools.chain(too_deep, rows) if row["id"] not in opened]
