"""Runs one seed of a study in this process, in a scratch folder that remembers every reply that it has bought."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pipeline.core.encoding import digest
from pipeline.core.errors import InputError
from pipeline.core.spec import Cell
from pipeline.models.keys import load_keys
from pipeline.results.store.folder import Folder
from pipeline.results.store.inputs import Inputs
from pipeline.runtime.cluster.backend import in_process
from pipeline.runtime.sweep.work import Outcome, Watch
from pipeline.study.grid.extension import invocation, manifest_for, operations_of
from pipeline.study.grid.grid import NO_ANALYSIS, compose
from pipeline.study.missing import MissingRuns
from pipeline.study.running import sweep_missing
from pipeline.study.taking import take
from pipeline.terminal import notice

HERE = (
    "samples=null",
    "share=true",
    "model.tier=standard",
    "cluster.address=null",
    "cluster.placement=packed",
    "cluster.max_runs=1",
)


def try_once(overrides: Sequence[str], config_dir: str | Path | None, watch: Watch) -> tuple[Folder, Outcome]:
    """The folder's tables hold the latest try alone. Its cap and its journal cover them all."""
    load_keys()
    grid = compose([*overrides, *NO_ANALYSIS, *HERE], config_dir)
    grid = replace(grid, seeds=grid.seeds[:1])
    folder = Folder(grid.out if "out" in grid.resolver.typed else f"data/results/try/{grid.name}")
    if any(model.tier == "batch" for _, cell in grid.cells for model in cell.models.values()):
        raise InputError(
            "try waits for no batch. Give tier=standard for the role or the model that has tier=batch."
        )
    for note in grid.notes:
        notice(note)
    with take(folder, operations_of(grid, folder.find_manifest())) as taken:
        old = taken.stored
        if old and any(step.command != "try" for step in old.history):
            raise InputError(f"{folder} holds a study, whose runs a try would replace. Use another out=.")
        # No earlier run is kept, so of the old manifest only its ID, its history and its prices are.
        new = manifest_for(grid, old)
        history = (*new.history[:-1], invocation("try", overrides, grid.config_dir, grid.code_dir))
        changes = {
            "cells": tuple(p.model_copy(update={"cell": _renamed(p.cell, len(history))}) for p in new.cells),
            "history": history,
        }
        manifest = new.model_copy(update=changes)
        missing, inputs = MissingRuns.of_all(manifest, set()), Inputs(folder, grid.resolver.inputs)
        return folder, sweep_missing(taken, manifest, missing, inputs, in_process, watch)


def _renamed(cell: Cell, number: int) -> Cell:
    """The code may have changed, so each try has runs of its own, which share the earlier ones' replies."""
    return cell.model_copy(update={"known_as": {digest(cell.identity()): digest(cell.id, number)}})
