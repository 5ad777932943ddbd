"""For the methods paragraph: the agents, their models, the settings, and what each condition changed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from pipeline.core.errors import RunFailed
from pipeline.core.spec import HUMAN, TREATED, ModelSpec
from pipeline.report.exhibit import ExhibitSource
from pipeline.report.pages import counted, listed
from pipeline.report.wording.design import (
    LONGEST_VALUE,
    ConditionSummary,
    about_change,
    about_mixes,
    conditions,
    setting_text,
    shared_settings,
)
from pipeline.results.store.manifest import Manifest

MOST_LISTED = 12
_TEAM = """
WITH complete AS (
    SELECT run_id FROM _stored_runs SEMI JOIN _kept USING (run_id) WHERE status = 'complete'
), sizes AS (
    SELECT run_id, role, count(*) AS agents FROM _agents SEMI JOIN complete USING (run_id) GROUP BY ALL
)
SELECT role, if(count(*) < (SELECT count(*) FROM complete), 0, min(agents)), max(agents)
FROM sizes GROUP BY role ORDER BY role
"""


def about_setup(source: ExhibitSource) -> Iterator[str]:
    manifest, team = source.manifest, source.frame(_TEAM).rows()
    if team:
        sizes = [_size(role, fewest, most, named=len(team) > 1) for role, fewest, most in team]
        yield f"Each run had {listed(sizes, MOST_LISTED)}."
    yield from _casting(manifest, [role for role, *_ in team])
    if shared := {k: v for k, v in shared_settings(manifest).items() if k.startswith(("env.", "clock"))}:
        yield f"All cells had the settings {_assignments(shared)}."
    yield from about_mixes(manifest)
    if any(planned.cell.mix and not planned.cell.fork for planned in manifest.cells):
        yield "The seed chose the treated seats, in rotation, and a larger count included a smaller one's."
    summaries = conditions(manifest)
    for summary in summaries[:MOST_LISTED]:
        if parts := [*_differences(summary)]:
            yield f"In the condition {summary.name}, {listed(parts, MOST_LISTED)}."
    if others := summaries[MOST_LISTED:]:
        yield f"The report describes {counted(len(others), 'more condition')}."


def _size(role: str, fewest: int, most: int, named: bool) -> str:
    size = counted(most, "agent") if fewest == most else f"{fewest:,} to {counted(most, 'agent')}"
    return f"{size} in the role {role}" if named else size


def _casting(manifest: Manifest, roles: Sequence[str]) -> Iterator[str]:
    """Which model played each of the `roles` that runs had, and how it was set. A mix names its own model."""
    by_role: dict[str, dict[str, None]] = {}
    by_name: dict[str, list[ModelSpec]] = {}
    for cell in (planned.cell for planned in manifest.cells):
        for model in cell.models.values():
            by_name.setdefault(model.name, []).append(model)
        for role in roles or [role for role in cell.models if role != TREATED]:
            with suppress(RunFailed):  # Only other cells have this role.
                model = cell.model_of(role, treated=False)
                by_role.setdefault(role, {})["a person" if model.id == HUMAN else model.name] = None
    players = {role: listed([*names], MOST_LISTED, "or") for role, names in by_role.items()}
    if len(set(players.values())) == 1:
        yield f"The agents were played by {next(iter(players.values()))}."
    else:
        yield from (f"The role {role} was played by {names}." for role, names in players.items())
    for name, uses in [*by_name.items()][:MOST_LISTED]:
        yield from about_settings(name, uses)
    if manifest.scripted:
        yield "Models named scripted-… are algorithms, not language models."


def about_settings(whose: str, uses: Sequence[ModelSpec]) -> Iterator[str]:
    """With every value that a setting has in some cell or role. A script reads only its options."""
    keys = (
        ("id", "temperature", "reasoning_effort", "max_tokens", "tools", "options")
        if uses[0].is_llm
        else ("options",)
    )
    values = {}
    for key in keys:
        seen = [getattr(model, key) for model in uses]
        if key == "temperature" or any(value not in (None, {}, uses[0].name) for value in seen):
            texts = ("unset" if value is None else setting_text(value) for value in seen)
            values[key] = listed([*dict.fromkeys(texts)], MOST_LISTED, "or")
    if values:
        yield f"The settings of {whose} were {_assignments(values)}."


def _differences(summary: ConditionSummary) -> Iterator[str]:
    for label, text in summary.texts:
        yield f"the {label[:1].lower()}{label[1:] or 'text'} was {_quoted(text)}"
    if summary.settings:
        yield f"the settings were {_assignments(summary.settings)}"
    for change in summary.changes:
        before = "" if change.before is None else f", which had been {_quoted(change.before)}"
        after = "" if change.after is None else f", to be {_quoted(change.after)}"
        yield f"{about_change(change)}{before}{after}"


def _assignments(values: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())


def _quoted(text: str) -> str:
    line = " ".join(text.split())
    if len(line) > LONGEST_VALUE:
        return f"“{line[:LONGEST_VALUE]}…” ({len(text):,} characters in all)"
    return f"“{line}”" if line else "empty"
