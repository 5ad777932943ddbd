"""The viewer's URLs."""

import json
import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from pipeline.core.errors import InputError, cause_in
from pipeline.core.records import FAILURE
from pipeline.core.world import SCORED
from pipeline.models.thinking import reasoning, thinking_of
from pipeline.report.exhibit import ExhibitSource
from pipeline.report.links import REPORT, served_here, study_key
from pipeline.report.page.cause_figures import chance_figure
from pipeline.report.pages import listed, templates
from pipeline.report.server import PageRequest, Response
from pipeline.report.viewer.catalog import Catalog, FolderState, NotFound, Run
from pipeline.report.viewer.commands import Commands, can_continue
from pipeline.report.viewer.exchange import exchange, repairs, verbatim
from pipeline.report.viewer.hearing import audiences
from pipeline.report.viewer.listing import (
    Query,
    check_parameters,
    chosen_metric,
    filtered,
    filters_of,
    one_of,
    ordered,
    page_of,
    whole,
)
from pipeline.report.viewer.marks import Highlighter, Phrase, lines_in, mark_words
from pipeline.report.viewer.matching import align, differing_calls
from pipeline.report.viewer.panels import Shown, agents_panel, mark_positions, panels_of, readable
from pipeline.report.viewer.repeats import without_repeats
from pipeline.report.viewer.repetitions import ItemIndex, gaps_in, repetitions
from pipeline.report.viewer.search import SCOPES, Search, places_in
from pipeline.report.viewer.timeline import clock, turn_charts
from pipeline.report.viewer.transcript import (
    ShownTranscript,
    arguments_of,
    fields_of,
    received_in,
    stretches,
    written_in,
)
from pipeline.report.viewer.warning_cache import WarningCache
from pipeline.report.wording.causes import Inquiry
from pipeline.report.wording.cells import level_label
from pipeline.report.wording.design import about_change, about_import, where_changed
from pipeline.results.api import Results
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.statistics.claims import level_text
from pipeline.results.store.folder import Folder
from pipeline.results.store.forks import ORIGINAL, purpose

RUNS_PER_PAGE, ENTRIES_PER_PAGE, ROWS_PER_PAGE, AGENTS_PER_PAGE = 100, 300, 150, 100
METRIC_COLUMNS, CELL_COLUMNS = 5, 12
SHORTEST_ID = 6
_FIGURE = re.compile(r"/figures/([a-z0-9_-]{1,100})\.(svg|csv)")

_PAGES = templates("pipeline.report.viewer")
_HELPERS = (
    about_change,
    about_import,
    arguments_of,
    cause_in,
    clock,
    differing_calls,
    fields_of,
    level_text,
    lines_in,
    listed,
    mark_positions,
    mark_words,
    readable,
    reasoning,
    received_in,
    repairs,
    stretches,
    thinking_of,
    verbatim,
    where_changed,
    written_in,
)
_PAGES.globals |= {helper.__name__: helper for helper in _HELPERS}
_PAGES.globals["name_parts"] = re.compile(r"(?<=[_.@/])").split
_PAGES.globals |= {"FAILURE": FAILURE, "SCORED": SCORED}
_PAGES.globals["FORKED"] = {
    "context": "System prompt",
    "message": "Message",
    "reply": "Reply",
    "tool": "Result",
}
_PAGES.filters["indented"] = lambda value: json.dumps(value, indent=2, ensure_ascii=False)


class _Learnt:
    """What was slow to find out about the folder in one state. Runs with the same IDs may differ in the next."""

    def __init__(self, reader: Reader, snapshot: FolderState) -> None:
        self.snapshot = snapshot
        self.hits = lru_cache(8)(lambda _phrase, _scope: dict[str, int]())
        self.transcript = transcript = lru_cache(2)(partial(ShownTranscript, reader))

        def commands(run: Run) -> Commands | None:
            shown = transcript(run)
            return Commands(reader, snapshot, run, shown) if can_continue(run, shown) else None

        self.commands = lru_cache(1)(commands)


class Viewer:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._reader = folder, Reader(folder)
        self.catalog = Catalog(self._reader)
        self._warnings = WarningCache(folder)
        self._index_of = lru_cache(1)(partial(ItemIndex, folder))
        self._latest: _Learnt | None = None
        self._routes: dict[str, tuple[Callable[[FolderState, Query], Response], list[str]]] = {
            "/": (self._runs, ["sort", "page"]),
            "/run": (self._run, ["id", "agent", "seq", "q", "page", "lanes"]),
            "/turn": (self._turn, ["id", "agent", "turn", "q", "format"]),
            "/pairs": (self._pairs, ["a", "b", "metric", "page"]),
            "/items": (self._item_table, ["metric", "category", "page"]),
            "/compare": (self._compare, ["a", "b", "page"]),
            "/search": (self._search, ["q", "in", "run", "start"]),
            "/report": (self._report, []),
        }

    def __call__(self, request: PageRequest) -> Response:
        snapshot, query = self.catalog.snapshot(), request.query
        try:
            if file := _FIGURE.fullmatch(request.path):
                return self._figure(*file.groups())
            if request.path not in self._routes:
                raise NotFound("There is no such page.")
            if query.get("study") not in (None, study_key(snapshot.manifest)):
                raise NotFound(f"That link is from the report of another folder. This is {self._folder}.")
            answer, parameters = self._routes[request.path]
            filters = filters_of(snapshot) if request.path in ("/", "/search") else []
            check_parameters(query, [*parameters, *filters, "study"])
            return answer(snapshot, query)
        except (NotFound, InputError) as error:
            page = self._page("problem", snapshot, query, problem=str(error))
            return Response(page.body, 404 if isinstance(error, NotFound) else 400)

    def _learnt(self, snapshot: FolderState) -> _Learnt:
        learnt = self._latest
        if learnt is None or learnt.snapshot is not snapshot:
            learnt = self._latest = _Learnt(self._reader, snapshot)
        return learnt

    def _filtered(self, snapshot: FolderState, query: Query) -> list[Run]:
        items = self._items(snapshot) if "item" in query else None
        return filtered(snapshot, query, items.names if items else [])

    def _page(self, name: str, snapshot: FolderState, query: Query, **values: Any) -> Response:
        template = _PAGES.get_template(f"{name}.html")
        values |= {"view": name, "snapshot": snapshot, "query": query, "out": str(self._folder)}
        values.setdefault("highlighter", Highlighter())
        values["state"] = self.catalog.state
        values["warnings"] = self._warnings.warnings(snapshot)
        values["items"] = self._items(snapshot) if name in ("items", "pairs", "run") else None
        return Response(template.generate(values) if name == "search" else template.render(values))

    def _runs(self, snapshot: FolderState, query: Query) -> Response:
        runs = ordered(snapshot, self._filtered(snapshot, query), query.get("sort", "seed"))
        metrics = _leading(snapshot)[:METRIC_COLUMNS]
        for asked in (query.get("metric"), query.get("sort", "").partition("metric.")[2]):
            if asked and asked not in metrics:
                metrics.insert(0, asked)
        return self._page(
            "runs",
            snapshot,
            query,
            page=page_of(runs, RUNS_PER_PAGE, query),
            metrics=metrics,
        )

    def _run(self, snapshot: FolderState, query: Query) -> Response:
        run = self.catalog.run(query.get("id", ""))
        learnt = self._learnt(snapshot)
        transcript, commands = learnt.transcript(run), learnt.commands(run)
        agent, seq, phrase = one_of(query, "agent", transcript.agents), whole(query, "seq"), _phrase(query)
        if phrase and seq is None and "page" not in query:
            seq = self._first_hit(run, transcript, phrase, agent)
        sizes, asked = transcript.entry_sizes(agent), transcript.entry_of(seq)
        seqs, names = list(sizes), list(transcript.agents)
        page = page_of(
            seqs, ENTRIES_PER_PAGE, query, seqs.index(asked) if asked in sizes else 0, sizes.__getitem__
        )
        agents = page_of(names, AGENTS_PER_PAGE, query, names.index(agent) if agent else 0, parameter="lanes")
        entries = transcript.entries(page.items)
        return self._page(
            "run",
            snapshot,
            query,
            run=run,
            seq=seq,
            matched=_matched(snapshot, run),
            transcript=transcript,
            agents=agents,
            chart=turn_charts((transcript, agents.items))[0],
            panels=self._panels(snapshot, run, agents.items),
            page=page,
            entries=entries,
            audiences=audiences(transcript, entries),
            repeats=without_repeats(entries),
            highlighter=Highlighter(phrase, seq),
            commands=commands,
            whys=commands.whys(_leading(snapshot)) if commands else {},
            **self._inquiry(snapshot, run),
        )

    def _first_hit(
        self, run: Run, transcript: ShownTranscript, phrase: Phrase, agent: str | None
    ) -> int | None:
        """The first event that holds the phrase, or else the first reply whose reasoning does."""
        for place in places_in(self._reader, run, phrase):
            if agent in (None, transcript.agent_of(place.row["seq"])):
                return int(place.row["seq"])
        for place in places_in(self._reader, run, phrase, "reasoning"):
            if agent in (None, place.row["agent"]) and (
                entry := transcript.turn(place.row["agent"], place.row["turn"])
            ):
                return entry.note.seq
        return None

    def _panels(
        self, snapshot: FolderState, run: Run, agents: Sequence[str], share: float = 1
    ) -> list[Shown]:
        by_agent = agents_panel(self._reader, run, self._learnt(snapshot).transcript(run), agents)
        return by_agent + panels_of(self._reader, snapshot, run, share)

    def _inquiry(self, snapshot: FolderState, run: Run) -> dict[str, Any]:
        """A search's findings stand beside the transcript of the run that it explains."""
        if not snapshot.manifest.search or purpose(run.cell.planned.cell) != ORIGINAL:
            return {"inquiry": None}
        with Results(self._folder.out) as results:
            source = ExhibitSource(results)
            return {"inquiry": source.once(Inquiry), "curve": served_here(chance_figure(source).svg or "")}

    def _turn(self, snapshot: FolderState, query: Query) -> Response:
        run = self.catalog.run(query.get("id", ""))
        agent, turn = query.get("agent", ""), whole(query, "turn") or 0
        if run.live:
            raise NotFound(f"Run {run.id} has not ended. The pages of its turns appear when it has.")
        transcript = self._learnt(snapshot).transcript(run)
        calls = transcript.calls_of(agent)
        found = exchange(run, calls, transcript.failed_cue, agent, turn, transcript.is_treated(agent))
        if found is None:
            raise NotFound(f"Run {run.id} has no turn {turn} of the agent '{agent}'.")
        if one_of(query, "format", ["json"]):
            reply = found.reply and found.reply.to_dict()
            body = {"messages": found.messages, "tools": found.tools, "reply": reply, "sent": found.sent}
            return Response(json.dumps(body, indent=2, ensure_ascii=False), content_type="application/json")
        entry, highlighter = transcript.turn(agent, turn), Highlighter(_phrase(query), "reasoning")
        return self._page(
            "turn", snapshot, query, run=run, exchange=found, entry=entry, highlighter=highlighter
        )

    def _pairs(self, snapshot: FolderState, query: Query) -> Response:
        if snapshot.manifest.independent:
            raise NotFound("These runs were imported without --pair, so they form no pairs.")
        ids = list(snapshot.cells.by_id)
        a, b = snapshot.cell(query.get("a", ids[0])), snapshot.cell(query.get("b", ids[min(1, len(ids) - 1)]))
        metric = chosen_metric(snapshot, query) or next(iter(_leading(snapshot)), "")
        pairs = repetitions(snapshot, [a, b], metric)
        diffs = [pair.diff for pair in pairs if pair.diff is not None]
        page, gaps = page_of(pairs, RUNS_PER_PAGE, query), gaps_in(pairs, snapshot.manifest.samples)
        return self._page(
            "pairs", snapshot, query, a=a, b=b, metric=metric, page=page, diffs=diffs, gaps=gaps
        )

    def _item_table(self, snapshot: FolderState, query: Query) -> Response:
        if (items := self._items(snapshot)) is None:
            raise NotFound("This study has no items. `items=FILE` gives one some.")
        metric = chosen_metric(snapshot, query) or next(iter(_leading(snapshot)), "")
        cells = list(snapshot.cells.by_id.values())[:CELL_COLUMNS]
        found = repetitions(snapshot, cells, metric)
        category = one_of(query, "category", set(filter(None, items.categories)))
        chosen = [one for one in found if category in (None, items.categories[one.seed])]
        page, categories = page_of(chosen, RUNS_PER_PAGE, query), items.by_category(found)
        return self._page(
            "items", snapshot, query, cells=cells, metric=metric, page=page, categories=categories
        )

    def _items(self, snapshot: FolderState) -> ItemIndex | None:
        stored = snapshot.manifest.items
        return self._index_of(stored.hash) if stored else None

    def _compare(self, snapshot: FolderState, query: Query) -> Response:
        runs = self.catalog.run(query.get("a", "")), self.catalog.run(query.get("b", ""))
        a, b = map(self._learnt(snapshot).transcript, runs)
        agents = list(a.agents)[:AGENTS_PER_PAGE], list(b.agents)[:AGENTS_PER_PAGE]
        alignment = align(a, b, (runs[0].status == "complete", runs[1].status == "complete"))
        rows = list(enumerate(alignment.rows))
        return self._page(
            "compare",
            snapshot,
            query,
            runs=runs,
            charts=turn_charts((a, agents[0]), (b, agents[1])),
            most_agents=max(len(a.agents), len(b.agents)),
            alignment=alignment,
            page=page_of(rows, ROWS_PER_PAGE, query, alignment.first or 0, lambda row: row[1].characters),
            panels=[self._panels(snapshot, run, shown, 0.5) for run, shown in zip(runs, agents, strict=True)],
        )

    def _search(self, snapshot: FolderState, query: Query) -> Response:
        search, named = None, []
        if phrase := _phrase(query):
            # A count must be about every run.
            snapshot = self.catalog.snapshot(None) if snapshot.unread else snapshot
            runs = [self.catalog.run(query["run"])] if "run" in query else self._filtered(snapshot, query)
            scope, start = query.get("in", ""), whole(query, "start") or 0
            search = Search(
                self._reader, runs, phrase, scope, start, self._learnt(snapshot).hits(query["q"], scope)
            )
            named = snapshot.named(query["q"]) if len(query["q"]) >= SHORTEST_ID else []
        return self._page("search", snapshot, query, search=search, scopes=SCOPES, named=named)

    def _figure(self, name: str, kind: str) -> Response:
        content = self._folder.read_text(f"figures/{name}.{kind}")
        if content is None:
            raise NotFound("There is no such figure.")
        return Response(content, content_type="image/svg+xml" if kind == "svg" else "text/csv")

    def _report(self, snapshot: FolderState, query: Query) -> Response:
        report = self._folder.read_text(REPORT)
        if report is None:
            raise NotFound(f"There is no report yet. `matchrep report {self._folder}` writes one.")
        return Response(served_here(report))


def _phrase(query: Query) -> Phrase | None:
    return Phrase(query["q"]) if query.get("q", "").strip() else None


def _leading(snapshot: FolderState) -> list[str]:
    main = {metric.name for metric in snapshot.manifest.metrics if metric.main}
    return sorted(snapshot.metrics, key=lambda name: name not in main)


def _matched(snapshot: FolderState, run: Run) -> list[tuple[list[str], Run]]:
    """The other runs at this seed, each with the levels in which it differs, the most alike first."""

    def changes(other: Run) -> list[str]:
        levels = ((factor, other.cell.levels[factor.column]) for factor in snapshot.cells.varying)
        return [level_label(f, level) for f, level in levels if level != run.cell.levels[f.column]]

    others = (
        other
        for other in snapshot.runs.values()
        if (other.seed, other.sample) == (run.seed, run.sample) and other.id != run.id
    )
    return sorted(((changes(other), other) for other in others), key=lambda found: len(found[0]))
