"""Applies overrides to a stored manifest, with no need for the conf files that made it."""

from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.core.errors import InputError, suggest
from pipeline.core.spec import MODEL_LOGISTICS, ModelSpec
from pipeline.models.catalog import priced
from pipeline.results.store.manifest import FORMAT_VERSION, Manifest, PlannedCell, StudyJudge, models_of
from pipeline.runtime.operations import Operations
from pipeline.study.grid.config import MAX_RUNS, StudyConfig, validate
from pipeline.study.grid.extension import check_endpoints, invocation, union, with_caveats
from pipeline.study.grid.items import seeds_of
from pipeline.study.grid.known_runs import KnownRuns
from pipeline.study.grid.overrides import is_logistic, parse
from pipeline.study.grid.single_model import for_the_judge
from pipeline.study.grid.tree import Tree, merge, nest, path_of

RESUMABLE = (*Operations.model_fields, "reps", "seed", "samples", "allow_new_endpoint")


def is_resumable(key: str) -> bool:
    return key == "judge" or path_of(key)[0] in RESUMABLE or is_logistic(key)


def _settings(overrides: Sequence[str]) -> Tree:
    given = parse(overrides)
    if "cluster" in given:
        given["cluster.placement"] = given.pop("cluster")
    for key in given:
        if not is_resumable(key):
            raise InputError(
                f"resume cannot set '{key}'. It takes budget.*, cluster.*, journal.path, reps, seed, samples, share, "
                "reuse, allow_warnings, allow_repeats, judge=null, and a model's endpoint, price, tier, rates and "
                "retries. To add levels, use `matchrep run … out=` on this folder."
            )
    return nest({key: values if key == "seed" else values[0] for key, values in given.items()})


def resumed_config(old: Manifest, overrides: Sequence[str]) -> StudyConfig:
    whole = {key: value for key, value in _settings(overrides).items() if key in RESUMABLE}
    return validate(StudyConfig, merge(old.config, whole))


def resumed(old: Manifest, overrides: Sequence[str], held: KnownRuns, config_dir: object = None) -> Manifest:
    tree, study = _settings(overrides), resumed_config(old, overrides)
    for key in tree.keys() & {"reps", "seed", "samples", "reuse"} if old.search else ():
        raise InputError(
            f"A search has no {key}=, since it plans its own continuations, and tests once on fresh ones. "
            "For more of them, give `matchrep why` a larger --continuations and another out=."
        )
    seeds, samples = seeds_of(study, old.items, 0), max(study.samples or 1, old.samples)
    if len(union(old.seeds, seeds)) * len(old.cells) * samples > MAX_RUNS:
        raise InputError(f"The folder would pass the limit of {MAX_RUNS:,} runs.")
    names = {
        "models": {m.name for m in models_of(old.cells)},
        "roles": {r for p in old.cells for r in p.cell.models},
    }
    for group, known in names.items():
        for name in tree.get(group, {}).keys() - known:
            raise InputError(f"{group}.{name} is not in this study. {suggest(name, known)}")
    cells = tuple(_patched(planned, tree, seeds) for planned in old.cells)
    check_endpoints(models_of(held.used_cells(old)), models_of(cells), study.allow_new_endpoint)
    changes: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "items": old.items and old.items.model_copy(update={"samples": samples}),
        "cells": cells,
        "judge": _patched_judge(old, tree),
        "seeds": union(old.seeds, seeds),
        "config": study.model_dump(mode="json", include=set(Operations.model_fields)),
        "history": (*old.history, invocation("resume", overrides, config_dir or old.config_dir)),
    }
    if not held.complete:
        changes["planned_reps"] = len(changes["seeds"])
    return with_caveats(old.model_copy(update=changes), old if held.complete else None)


def _patched(planned: PlannedCell, tree: Tree, seeds: Sequence[int]) -> PlannedCell:
    def patch(role: str, model: ModelSpec) -> ModelSpec:
        own: list[Mapping[str, Any]] = [
            tree.get("models", {}).get(model.name, {}),
            tree.get("roles", {}).get(role, {}),
        ]
        return _moved(model, merge(tree.get("model", {}), *own)) if model.is_llm else model

    models = {role: patch(role, model) for role, model in planned.cell.models.items()}
    cell = planned.cell.model_copy(update={"models": models})
    return planned.model_copy(update={"seeds": union(planned.seeds, seeds), "cell": cell})


def _patched_judge(old: Manifest, tree: Tree) -> StudyJudge | None:
    given = tree.get("judge", {})
    if given is None or old.judge is None:
        return None
    if not isinstance(given, Mapping) or not given.keys() <= MODEL_LOGISTICS:
        raise InputError("resume takes no other judge. Score the folder with `matchrep judge OUT model=…`.")
    changes = merge(for_the_judge(old.judge.model, tree.get("model", {}), models_of(old.cells)), given)
    return old.judge.model_copy(update={"model": _moved(old.judge.model, changes)})


def _moved(model: ModelSpec, changes: Tree) -> ModelSpec:
    return priced(validate(ModelSpec, model.model_dump(exclude={"price"}) | changes, "model"), [model])
