"""Leaves repetitions out of a folder's analysis, and takes them back in. No run's file is touched."""

from collections.abc import Sequence
from pathlib import Path

from pipeline.core.errors import InputError, suggest
from pipeline.results import shell
from pipeline.results.statistics.amendments import standing
from pipeline.results.store import amendments
from pipeline.results.store.amendments import EXCLUSIONS, Exclusion, now, read_exclusions
from pipeline.results.store.folder import Folder
from pipeline.results.store.inputs import Inputs


def exclude(
    out: str | Path, reason: str, seeds: Sequence[int] = (), items: Sequence[str] = ()
) -> list[Exclusion]:
    folder = Folder(out)
    chosen, record = _chosen(folder, seeds, items), read_exclusions(folder)
    if not (reason := " ".join(reason.split())):
        raise InputError('An exclusion is published with its reason. Give one with --reason "TEXT".')
    for earlier in standing(record):
        if earlier.seed in chosen:
            raise InputError(
                f"The {earlier.name} is already excluded ({earlier.reason}). --undo takes it back in."
            )
    new = [Exclusion(seed=seed, item=item, reason=reason, excluded_at=now()) for seed, item in chosen.items()]
    if {e.seed for e in (*standing(record), *new)} >= set(folder.manifest().seeds):
        raise InputError(f"That would leave nothing of {folder} to analyse. Exclude fewer.")
    _write(folder, [*record, *new])
    return new


def undo(out: str | Path, seeds: Sequence[int] = (), items: Sequence[str] = ()) -> list[Exclusion]:
    folder = Folder(out)
    chosen, record = _chosen(folder, seeds, items), read_exclusions(folder)
    undone = [exclusion for exclusion in standing(record) if exclusion.seed in chosen]
    for seed in chosen.keys() - {exclusion.seed for exclusion in undone}:
        name = f"seed {seed}" if chosen[seed] is None else f"item {chosen[seed]}"
        raise InputError(f'The {name} is not excluded. See: matchrep sql {folder} "FROM exclusions"')
    _write(folder, [e.model_copy(update={"undone_at": now()}) if e in undone else e for e in record])
    return undone


def _chosen(folder: Folder, seeds: Sequence[int], items: Sequence[str]) -> dict[int, str | None]:
    """Each seed with its item's ID, if the study has items."""
    manifest = folder.manifest()
    if not seeds and not items:
        raise InputError(
            f"Say which {manifest.unit} is meant, with {'--item ID' if manifest.items else '--seed N'}."
        )
    if items and not manifest.items:
        raise InputError(f"{folder} is no study over items. Name a repetition with --seed N.")
    names: dict[int, str | None] = dict.fromkeys(manifest.seeds)
    if manifest.items:
        listed = Inputs(folder).items(manifest.items.hash)["item"].to_pylist()
        names = {seed: listed[seed] for seed in manifest.seeds}
    places = {name: seed for seed, name in names.items() if name is not None}
    for item in items:
        if item not in places:
            raise InputError(f"{folder} does not run an item '{item}'. {suggest(item, places)}")
    for seed in seeds:
        if seed not in names:
            raise InputError(f"{folder} has no seed {seed}. Its seeds lie from {min(names)} to {max(names)}.")
    return {seed: names[seed] for seed in (*seeds, *(places[item] for item in items))}


def _write(folder: Folder, record: Sequence[Exclusion]) -> None:
    amendments.write(folder, EXCLUSIONS, record)
    shell.write(folder)
