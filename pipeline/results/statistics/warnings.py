"""The definitions of the view `warnings` for one folder."""

from collections.abc import Iterator, Sequence

from pipeline.core.money import NANO, dollars
from pipeline.core.spec import TEXTS
from pipeline.results.statistics.claims import level_text
from pipeline.results.statistics.definitions import Definition, shipped, table, view
from pipeline.results.store.findings import Findings, Reach
from pipeline.results.store.manifest import Manifest

_COLUMNS = {"kind": "VARCHAR", "cell": "BIGINT", "grave": "BOOLEAN", "message": "VARCHAR"}
OWN = "own_warnings"
_FROM_OWN = f"SELECT kind::VARCHAR AS kind, NULL::BIGINT AS cell, false AS grave, message::VARCHAR AS message FROM {OWN}"


def definitions(manifest: Manifest, findings: Findings, own: Sequence[Definition]) -> list[Definition]:
    """`own` is the environment's view `own_warnings` with all that it uses, or else empty."""
    calls_models = any(model.is_llm for planned in manifest.cells for model in planned.cell.models.values())
    has_mix = any(planned.cell.mix for planned in manifest.cells)
    return [
        table("_found", _COLUMNS, [*_found(manifest, findings), *_unread_wordings(manifest, findings)]),
        *(shipped("conduct") if calls_models else [table("_of_models", _COLUMNS, [])]),
        view("_of_mixes", "FROM _empty_seats") if has_mix else table("_of_mixes", _COLUMNS, []),
        *own,
        view("_of_environment", _FROM_OWN) if own else table("_of_environment", _COLUMNS, []),
        *shipped("warnings"),
    ]


def cell_name(manifest: Manifest, cell: int, unlike: int | None = None) -> str:
    levels, other = manifest.cells[cell].levels, {} if unlike is None else manifest.cells[unlike].levels
    varied = (f for f in manifest.factors if f.varies and (f.key, levels[f.key]) not in other.items())
    return " ".join(f"{factor.key}={level_text(levels[factor.key])}" for factor in varied)


def _unread_wordings(manifest: Manifest, findings: Findings) -> Iterator[tuple[str, int, bool, str]]:
    """A prompt may be meant for only some cells, so nothing is said until all have been tried."""
    places = {planned.cell.id: place for place, planned in enumerate(manifest.cells)}
    tried, read = [reach for reach in findings.wordings if reach.cell in places], findings.prompts_read
    if not all(reach.runs or reach.prompt in read for reach in tried):
        return
    for reach in tried:
        if reach.prompt not in read:
            message = (
                f"The wordings of the prompt {reach.prompt} changed no request in any run that was checked, so the "
                "results say nothing about them. Give wordings for a prompt that the agents are shown."
            )
            yield "identical_requests", places[reach.cell], not read, message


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
        if differ(reach, "inject"):
            remedy = "Inject the message at a turn that the agents reach."
        elif by_text:
            remedy = "Put world.condition_text or the prompt into a message."
        elif differ(reach, "mix"):
            remedy = "Give mix.text or mix.model, or have the environment read which agents are treated."
        else:
            remedy = "Check what sets them apart."
        message = (
            f"With {'the text of ' if mixed else ''}{cell_name(manifest, baseline, unlike=cell)}, every request "
            f"would have been the same in the {reach.runs} run{'s' if reach.runs > 1 else ''} checked, so their "
            f"contrast {'measures their settings alone' if mixed else 'does not measure the model'}. {remedy}"
        )
        yield "identical_requests", cell, by_text and no_text_arrives and not mixed, message
