"""Makes a grid's manifest. A results folder can be extended, but never mixed."""

import difflib
import itertools
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from operator import attrgetter

from pipeline.core.encoding import to_json
from pipeline.core.errors import InputError, Undefined
from pipeline.core.redaction import redact
from pipeline.core.spec import Cell, ModelSpec
from pipeline.models.catalog import OWN, priced
from pipeline.models.efforts import check_efforts
from pipeline.results.statistics import plan
from pipeline.results.store.inputs import stored_lists
from pipeline.results.store.manifest import Command, HistoryEntry, Manifest, PlannedCell, models_of
from pipeline.runtime.operations import Operations
from pipeline.study.grid.config import MAX_CELLS, MAX_RUNS
from pipeline.study.grid.factors import describe, varied_keys
from pipeline.study.grid.grid import Grid, Levels
from pipeline.study.grid.known_runs import KnownRuns
from pipeline.study.grid.tree import Compound, flatten, merge, nest
from pipeline.study.grid.wordings import count_wordings

PACKAGES = ("matchrep", "ray", "litellm", "duckdb", "pyarrow", "numpy", "pydantic", "hydra-core")
LATER_KEYS = ("allow_warnings", "allow_repeats", "share", "reuse", "budget.errors")
ANALYSIS_KEYS = {"claims", "stopping", "ratios", "published"}
REUSED = "Replies were reused from an earlier study, whose results had been seen."


def manifest_for(grid: Grid, old: Manifest | None = None, held: KnownRuns = KnownRuns()) -> Manifest:
    """The manifest of a folder that holds the grid as well as all that it held before."""
    priced_before, others = (old.priced_models, old.other_models) if old else ([], ())
    if old:
        used = held.used_cells(old)
        old = old.model_copy(update={"cells": used} if used else {"cells": (), "factors": (), "seeds": ()})
    has_results = bool(held.complete)
    grid = replace(grid, cells=as_named_in(old, grid.cells))
    earlier = models_of(old.cells) if old else []
    known = [factor.key for factor in old.factors] if old else []
    added = [key for key in varied_keys([levels for levels, _ in grid.cells]) if key not in known]
    keys = [*known, *added]
    asked = [_planned(grid, levels, cell, keys, priced_before) for levels, cell in grid.cells]
    cells = (
        {planned.cell.id: planned for planned in _carried_over(grid, old.cells, added, asked)} if old else {}
    )
    check_endpoints(earlier, models_of(asked), grid.study.allow_new_endpoint)
    for planned in asked:
        if before := cells.get(planned.cell.id):
            planned = planned.model_copy(
                update={"levels": before.levels, "seeds": union(before.seeds, grid.seeds)}
            )
        cells[planned.cell.id] = planned
    _refuse_keys(to_json([planned.cell.identity() for planned in asked]), "A setting or a prompt")
    judge = grid.judge and grid.judge.model_copy(update={"model": priced(grid.judge.model, priced_before)})
    check_efforts([judge.model] if judge else [])
    check_efforts(model for planned in cells.values() for model in planned.cell.models.values())
    items = grid.resolver.items.stored if grid.resolver.items else None
    if items and old and old.items and old.cells:
        items = items.model_copy(update={"samples": max(items.samples, old.samples)})

    rows = [planned.levels for planned in cells.values()]
    wordings = count_wordings(planned.cell for planned in cells.values())
    factors = describe(keys, rows, old.factors if old else (), items is not None, wordings > 0)
    seeds = union(old.seeds if old else (), grid.seeds)
    planned_reps = old.planned_reps if old and has_results else len(seeds)
    metrics = tuple(grid.resolver.environment.metrics)
    learnt = [metric for metric in old.metrics if metric.returned] if old and has_results else []
    analysis = plan.check(
        grid.study.model_dump(include=ANALYSIS_KEYS),
        factors=factors,
        cells=rows,
        metrics=metrics,
        reps=planned_reps,
        wordings=wordings,
    )
    manifest = Manifest(
        id=old.id if old else uuid.uuid4().hex,
        study=grid.name,
        description=grid.study.description,
        env=grid.resolver.env_name,
        factors=factors,
        cells=tuple(cells.values()),
        seeds=seeds,
        planned_reps=planned_reps,
        metrics=(*metrics, *(m for m in learnt if all(m.name != declared.name for declared in metrics))),
        analysis=analysis,
        exploratory=(REUSED,) if old and REUSED in old.exploratory and old.cells else (),
        config=operations_of(grid, old).model_dump(mode="json"),
        history=(
            *(old.history if old else ()),
            invocation("run", grid.overrides, grid.config_dir, grid.code_dir),
        ),
        items=items,
        other_models=others,
        judge=judge,
        wordings=wordings,
    )
    staying = {model.id for model in models_of(cells.values())}
    manifest = manifest.remembering(model for model in priced_before if model.id not in staying)
    if len(cells) > MAX_CELLS or manifest.planned_runs > MAX_RUNS:
        raise InputError(f"{grid.out} would pass {MAX_CELLS:,} cells or {MAX_RUNS:,} runs. Use another out=.")
    return with_caveats(manifest, old if has_results else None)


def with_caveats(new: Manifest, old: Manifest | None) -> Manifest:
    """`old` is the folder's manifest if it has results."""
    reasons = [REUSED] if new.config.get("reuse") else []
    if old is None:
        return new.model_copy(update={"exploratory": tuple(dict.fromkeys([*new.exploratory, *reasons]))})
    reasons = [*old.exploratory, *reasons]
    if any(
        (new.analysis.get(key) or None) != (old.analysis.get(key) or None) for key in ("claims", "stopping")
    ):
        reasons.append("The claims or the stopping rule changed after results existed.")
    if len(new.seeds) > new.planned_reps:
        reasons.append(f"Repetitions were added to the planned {new.planned_reps} after results existed.")
    if new.samples > old.samples:
        reasons.append(f"Samples were added to the planned {old.samples} after results existed.")
    return new.model_copy(update={"exploratory": tuple(dict.fromkeys(reasons))})


def invocation(
    command: Command, overrides: Sequence[str], config_dir: object, code_dir: object = None
) -> HistoryEntry:
    _refuse_keys(" ".join(overrides), "The command")
    return HistoryEntry(
        time=datetime.now(UTC).isoformat(timespec="seconds"),
        command=command,
        overrides=tuple(overrides),
        config_dir=str(config_dir) if config_dir else None,
        code_dir=str(code_dir) if code_dir else None,
        packages={name: version(name) for name in PACKAGES},
    )


def _refuse_keys(text: str, what: str) -> None:
    if redact(text, spare_words=True) != text:
        raise InputError(
            f"{what} holds the value of a secret variable, and would be stored with the results. Have the code that "
            "needs it read the variable itself. For a model, name the variable with model.api_key_env."
        )


def union(first: Sequence[int], second: Sequence[int]) -> tuple[int, ...]:
    return tuple(dict.fromkeys((*first, *second)))


def check_endpoints(earlier: Sequence[ModelSpec], asked: Sequence[ModelSpec], allowed: bool) -> None:
    for model in asked if earlier and not allowed else ():
        before = [old.api_base for old in earlier if old.name == model.name] or [
            old.api_base for old in earlier
        ]
        if model.api_base not in before:
            was, now = (base or OWN for base in (before[0], model.api_base))
            raise InputError(
                f"This folder's results came from another endpoint. model.api_base of {model.name}: {was} → {now}. "
                "A rehearsal must not pass for the real study, so use another out=, or add "
                "--allow-new-endpoint if the results belong together."
            )


def operations_of(grid: Grid, old: Manifest | None) -> Operations:
    """All but the cluster belong to the folder, so they hold until they are given anew."""
    kept = {key: value for key, value in old.config.items() if key != "cluster"} if old else {}
    given = flatten(grid.study.model_dump(include=set(Operations.model_fields)))
    stated = {key: value for key, value in given.items() if value is not None or key in grid.resolver.typed}
    # A later key is not dumped at its default, to which it may have been set back.
    stated |= {key: attrgetter(key)(grid.study) for key in LATER_KEYS if key in grid.resolver.typed}
    return Operations.model_validate(merge(kept, nest(stated)))


def as_named_in(old: Manifest | None, cells: Sequence[tuple[Levels, Cell]]) -> list[tuple[Levels, Cell]]:
    """A cell that the folder already holds under another ID keeps that ID."""
    names = {
        own: name for planned in (old.cells if old else ()) for own, name in planned.cell.known_as.items()
    }
    return [
        (
            levels,
            cell.model_copy(update={"known_as": {cell.id: names[cell.id]}}) if cell.id in names else cell,
        )
        for levels, cell in cells
    ]


def _planned(
    grid: Grid, levels: Levels, cell: Cell, keys: Sequence[str], earlier: Sequence[ModelSpec]
) -> PlannedCell:
    complete = {key: levels[key] if key in levels else grid.resolver.level(key, cell) for key in keys}
    cell = cell.model_copy(
        update={"models": {role: priced(model, earlier) for role, model in cell.models.items()}}
    )
    names = {"condition": cell.condition, "model": cell.model}
    drawn = grid.resolver.rows_drawn(levels) if stored_lists(cell) else {}
    return PlannedCell(levels=complete | names, seeds=grid.seeds, cell=cell, drawn=drawn)


def _carried_over(
    grid: Grid, old: Sequence[PlannedCell], added: Sequence[str], asked: Sequence[PlannedCell]
) -> Iterable[PlannedCell]:
    """The old cells with their levels of the added factors. The new command must reproduce each.

    One whose condition or model is no longer defined cannot be reproduced, so the others vouch for it.
    """
    by_id = {planned.cell.id: planned.levels for planned in asked}
    choices = itertools.product(*(dict.fromkeys(planned.levels[key] for planned in asked) for key in added))
    options = [dict(zip(added, levels, strict=True)) for levels in itertools.islice(choices, MAX_CELLS)]
    orphans = []
    for planned in old:
        try:
            levels = by_id.get(planned.cell.id) or _reproduce(grid, planned, options)
        except Undefined:
            orphans.append(planned.cell)
            levels = {key: grid.resolver.level(key, planned.cell) for key in added}
        yield planned.model_copy(update={"levels": planned.levels | {key: levels[key] for key in added}})
    if orphans and len(orphans) == len(old):
        causes = (_beside_treatment(orphan, planned.cell) for orphan in orphans for planned in asked)
        if all(causes):
            raise _mixed(grid, _beside_treatment(orphans[0], asked[0].cell))


def _reproduce(grid: Grid, planned: PlannedCell, options: list[Levels]) -> Levels:
    if planned.cell.env != grid.resolver.env_name:
        raise _mixed(grid, [f"  env: {planned.cell.env} → {grid.resolver.env_name}"])
    found = []
    for option in options:
        try:
            cell = _as_stored(grid, planned, option)
        except Undefined:
            raise
        except InputError as error:
            found.append([f"  {error}"])
            continue
        if cell.identity() == planned.cell.identity():
            options.insert(0, options.pop(options.index(option)))
            return option
        found.append(differences(planned.cell, cell))
    raise _mixed(grid, min(found, key=len))


def _as_stored(grid: Grid, planned: PlannedCell, option: Levels) -> Cell:
    """A manifest holds a list or a mapping as text. The cell's ID shows which of the two a level was."""
    stored = {key: Compound.of_text(level) for key, level in planned.levels.items()}
    if any(isinstance(level, Compound) for level in stored.values()):
        with suppress(InputError):
            cell = grid.resolver.cell(grid.cells[0][0] | stored | option)
            if cell.identity() == planned.cell.identity():
                return cell
    return grid.resolver.cell(grid.cells[0][0] | planned.levels | option)


def _beside_treatment(old: Cell, new: Cell) -> list[str]:
    same = (
        "condition",
        "condition_text",
        "inject",
        *(("wordings",) if old.worded_prompts == new.worded_prompts else ()),
        *(("model", "models") if old.model != new.model else ()),
    )
    return differences(old.model_copy(update={name: getattr(new, name) for name in same}), new)


def _mixed(grid: Grid, causes: Sequence[str]) -> InputError:
    listed = "\n".join(causes[:20])
    return InputError(
        f"{grid.out} holds results of other settings (stored → now):\n{listed}\n"
        "Use another out=. To vary a setting in this folder, list its stored value among the levels."
    )


def differences(old: Cell, new: Cell) -> list[str]:
    before, after = flatten(old.identity()), flatten(new.identity())
    lines = []
    for key in before | after:
        was, now = before.get(key), after.get(key)
        name = key.replace("settings.", "env.", 1).replace("models.", "roles.", 1)
        if was != now and key == "items":
            lines.append(
                "  items: " + ("the file's contents differ" if was and now else "only one of them has any")
            )
        elif was != now and isinstance(was, str) and isinstance(now, str) and max(len(was), len(now)) > 60:
            changed = (line for line in difflib.ndiff(was.splitlines(), now.splitlines()) if line[0] in "+-")
            lines += [f"  {name}:", *(f"    {line:.300}" for line in changed)]
        elif was != now:
            lines.append(f"  {name}: {was!r:.80} → {now!r:.80}")
    return lines
