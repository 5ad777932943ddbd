"""The view `warnings`: its definitions for one folder, and its rows as lines to show."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pipeline.core.money import NANO, dollars
from pipeline.core.spec import TEXTS
from pipeline.results.statistics.claims import level_text
from pipeline.results.statistics.definitions import Definition, shipped, table
from pipeline.results.store.findings import Findings, Reach
from pipeline.results.store.manifest import Manifest

if TYPE_CHECKING:
    from pipeline.results.api import Results

SHOWN_PER_KIND = 3
_COLUMNS = {"kind": "VARCHAR", "cell": "BIGINT", "grave": "BOOLEAN", "message": "VARCHAR"}


@dataclass(frozen=True)
class StudyWarning:
    """One warning. A `grave` one makes further runs of its cell useless."""

    kind: str
    cell: int | None
    grave: bool
    text: str


def definitions(manifest: Manifest, findings: Findings) -> list[Definition]:
    calls_models = any(model.is_llm for planned in manifest.cells for model in planned.cell.models.values())
    return [
        table("_found", _COLUMNS, list(_found(manifest, findings))),
        *(shipped("conduct") if calls_models else [table("_of_models", _COLUMNS, [])]),
        *shipped("warnings"),
    ]


def warnings_of(results: "Results") -> list[StudyWarning]:
    rows = results.sql("FROM _warnings ORDER BY grave DESC, kind, cell, message").rows()
    manifest = results.manifest

    def where(cell: int | None) -> str:
        name = "" if cell is None else _name(manifest, cell)
        return f"In {name}: " if name else ""

    return [StudyWarning(kind, cell, grave, where(cell) + message) for kind, cell, grave, message in rows]


def abridged(found: list[StudyWarning]) -> list[tuple[str, str]]:
    """The first few of each kind, as (kind, text)."""
    lines = []
    for kind, count in Counter(warning.kind for warning in found).items():
        lines += [(kind, warning.text) for warning in found if warning.kind == kind][:SHOWN_PER_KIND]
        if count > SHOWN_PER_KIND:
            lines.append((kind, f"The view `warnings` has {count - SHOWN_PER_KIND:,} more of this kind."))
    return lines


def _name(manifest: Manifest, cell: int, unlike: int | None = None) -> str:
    levels, other = manifest.cells[cell].levels, {} if unlike is None else manifest.cells[unlike].levels
    varied = (
        f for f in manifest.factors if len(f.levels) > 1 and (f.key, levels[f.key]) not in other.items()
    )
    return " ".join(f"{factor.key}={level_text(levels[factor.key])}" for factor in varied)


def _found(manifest: Manifest, findings: Findings) -> Iterator[tuple[str, int, bool, str]]:
    places = {planned.cell.id: place for place, planned in enumerate(manifest.cells)}
    for cell_id, difference in findings.unrepeatable.items():
        if cell_id in places:
            message = (
                "A run came out differently when it was executed again on the same replies, so the runs of one "
                "seed do not share a world and cannot be resumed. Take all randomness from world.draws, and read "
                f"no clock; pipeline.testing.check_environment names the line. {difference}"
            )
            yield "not_repeatable", places[cell_id], True, message
    for cell_id in dict.fromkeys(run.cell for run in findings.unused.values() if run.cell in places):
        runs = [run for run in findings.unused.values() if run.cell == cell_id]
        message = (
            f"After a resume, the program asked differently in {len(runs):,} of its runs, so "
            f"{sum(r.replies for r in runs):,} replies that cost {dollars(sum(r.cost_usd for r in runs) * NANO)} went "
            "unused. They are in `effects`, and not in `calls`. "
            "Keep times and random IDs out of prompts, and pass what varies through self.call."
        )
        yield "not_repeatable", places[cell_id], False, message
    tried = [
        reach for reach in findings.reach if reach.runs and {reach.cell, reach.baseline} <= places.keys()
    ]

    def differ(reach: Reach, *fields: str) -> bool:
        one, other = (manifest.cells[places[cell_id]].cell for cell_id in (reach.cell, reach.baseline))
        return any(getattr(one, name) != getattr(other, name) for name in fields)

    texts = [reach for reach in tried if differ(reach, *TEXTS)]
    no_text_arrives = not any(reach.reached for reach in texts)
    for reach in (reach for reach in tried if not reach.reached):
        cell, baseline, by_text = places[reach.cell], places[reach.baseline], reach in texts
        mixed = by_text and differ(reach, "settings")
        message = (
            f"With {'the text of ' * mixed}{_name(manifest, baseline, unlike=cell)}, every request would have been the "
            f"same in the {reach.runs} run{'s' * (reach.runs > 1)} checked, so their contrast "
            + ("measures their settings alone. " if mixed else "does not measure the model. ")
            + (
                "Inject the message at a turn that the agents reach."
                if differ(reach, "inject")
                else "Put world.condition_text or the prompt into a message."
                if by_text
                else "Check what sets them apart."
            )
        )
        yield "identical_requests", cell, by_text and no_text_arrives and not mixed, message
