"""What a search for the cause of one run's outcome has found, in rows and in words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pipeline.core.spec import run_id
from pipeline.report.exhibit import ExhibitSource, Row
from pipeline.report.pages import counted, number
from pipeline.report.wording.sentences import amount, p_clause, span
from pipeline.results.scores.stored_run import StoredEvent
from pipeline.results.store.forks import RESAMPLED, Search

LONGEST_QUOTE = 200
CAUTION = (
    "This holds for this one history, and says nothing about other runs. The search chose its own points, so the "
    "curve only describes."
)


@dataclass(frozen=True)
class Alternative:
    """What the model said in a reply's place, how often, and one continuation in which it did."""

    text: str
    times: int
    run_id: str
    seq: int


@dataclass(frozen=True)
class Suspect:
    """`row` is of `suspects`. `alternatives` are from the continuations that went otherwise, the commonest first."""

    row: Row
    text: str
    alternatives: Sequence[Alternative]


class Inquiry:
    def __init__(self, source: ExhibitSource) -> None:
        assert source.manifest.search is not None
        self._source = source
        self.search: Search = source.manifest.search
        self.original = run_id(source.manifest.cells[0].cell.id, 0)
        self.outcome: float | None = source.frame("FROM _outcome").item()
        self.chances = source.frame("FROM chances").to_dicts()
        self.suspects = [*map(self._suspect, source.frame("FROM suspects").to_dicts())]
        self.is_rate = (
            source.frame("SELECT metric FROM _metrics WHERE is_rate")["metric"]
            .is_in([self.search.metric])
            .any()
        )

    @property
    def start(self) -> str:
        return "the start" if self.search.forked_at is None else f"its fork at event {self.search.forked_at}"

    @property
    def quantity(self) -> str:
        return f"the {'chance' if self.is_rate else 'mean'} of {self.search.metric}"

    def value(self, mean: float) -> str:
        return amount(mean, self.is_rate) + ("%" if self.is_rate else "")

    def opening(self) -> str:
        searched = sum(row["n"] for row in self.chances)
        ended = (
            ""
            if self.outcome is None
            else f", which ended with {self.search.metric} = {number(self.outcome)},"
        )
        since = "" if self.search.forked_at is None else f" since {self.start}"
        return (
            f"We continued one run of the {self._source.manifest.env} environment{ended} afresh from "
            f"{counted(len(self.chances), 'point')} among its {len(self.search.replies):,} replies{since}, "
            f"{counted(searched, 'time')} in all."
        )

    def finding(self) -> str:
        return " ".join(self._sentences())

    def _sentences(self) -> Iterator[str]:
        verdicts, ending = [suspect.row["verdict"] for suspect in self.suspects], self.search.ending
        if ending is None or "unfinished" in verdicts:
            yield "The search has not finished, so it names no reply."
        elif ending == "undefined":
            yield f"Continuations hardly ever had a value of {self.search.metric}, so no reply is named."
        elif ending == "likely":
            yield f"The outcome was likely from {self.start}, so no reply is named."
        elif ending == "gradual":
            yield (
                "No single reply stood out, so none is named. The outcome may have built up gradually, come from "
                "outside, or followed from a step too small for this many continuations."
            )
        else:
            if "confirmed" not in verdicts:
                yield "Fresh continuations did not bear out what the search suspected, so no reply is named."
            yield from map(self._tested, self.suspects)
        if self.chances and self.chances[0]["seq"] < min(self.search.replies):
            start = self.chances[0]
            count = counted(start["n"], "continuation")
            yield f"From {self.start}, {self.quantity} was {self.value(start['mean'])} ({count})."

    def _tested(self, suspect: Suspect) -> str:
        row, points = suspect.row, " percentage points" if self.is_rate else ""
        name = f"The reply of {row['agent']} at event {row['seq']}"
        if row["n"] < 2:
            return f"{name} could not be tested, since too few continuations have a value."
        details = [
            f"{counted(row['n'], 'fresh pair')}" + (f", {row['dropped']:,} lost" if row["dropped"] else "")
        ]
        if row["ci_low"] != row["ci_high"]:
            details.insert(0, f"95% CI {span(row, self.is_rate, signed=True)}")
        details.append(p_clause(row["p"]))
        if len(self.suspects) > 1:
            details.append(f"adjusted for {len(self.suspects)} tests")
        figures = (
            f"{self.quantity} was {self.value(row['kept_mean'])} with it kept and {self.value(row['resampled_mean'])} "
            f"with it drawn again, a difference of {amount(row['diff'], self.is_rate, signed=True)}{points} "
            f"({'; '.join(details)})"
        )
        if row["verdict"] != "confirmed":
            return f"{name} was not confirmed: {figures}."
        words = " ".join(suspect.text.split())
        quote = f"“{words[:LONGEST_QUOTE]}{'…' if words[LONGEST_QUOTE:] else ''}”" if words else "empty"
        return f"{name} was a cause: {figures}. The reply was {quote}."

    def _suspect(self, row: Row) -> Suspect:
        source = self._source
        planned = next(p for p in source.manifest.cells if p.cell.condition == f"{RESAMPLED}-{row['seq']}")
        change = planned.changes[-1]
        otherwise = source.results.sql(
            """
            SELECT e.* FROM events e JOIN metrics m USING (run_id)
            WHERE e.condition = $condition AND e.kind = 'reply' AND e.agent = $agent AND m.metric = $metric
                AND abs(m.value - $resampled) < abs(m.value - $kept) ORDER BY e.seed
            """,
            {"condition": planned.cell.condition, "agent": row["agent"], "metric": self.search.metric}
            | {"resampled": row["resampled_mean"], "kept": row["kept_mean"]},
        ).to_dicts()
        said = [
            (event, one["run_id"])
            for one in otherwise
            if (event := StoredEvent.of(one)).change_among([change])
        ]
        first = {event.text: (run, event.seq) for event, run in reversed(said)}
        counts = Counter(event.text for event, _ in said).most_common()
        return Suspect(row, change.before or "", [Alternative(text, n, *first[text]) for text, n in counts])
