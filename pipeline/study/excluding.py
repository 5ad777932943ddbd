"""Leaves repetitions out of a folder's analysis, and takes them back in. No run's file is touched."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pipeline.core.errors import InputError, suggest
from pipeline.results.editing import editing
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.exclusions import Exclusion, read_exclusions, standing, write_exclusions
from pipeline.results.store.folder import Folder


def exclude(
    out: str | Path, reason: str, seeds: Sequence[int] = (), items: Sequence[str] = ()
) -> list[Exclusion]:
    reader = Reader(Folder(out))
    chosen = _chosen(reader, seeds, items)
    if not (reason := " ".join(reason.split())):
        raise InputError('An exclusion is published with its reason. Give one with --reason "TEXT".')
    new = [
        Exclusion(seed=seed, item=item, reason=reason, excluded_at=_now()) for seed, item in chosen.items()
    ]
    with editing(reader):
        record = read_exclusions(reader.folder)
        for earlier in standing(record):
            if earlier.seed in chosen:
                raise InputError(
                    f"The {earlier.name} is already excluded ({earlier.reason}). --undo takes it back in."
                )
        if {e.seed for e in (*standing(record), *new)} >= set(reader.manifest.seeds):
            raise InputError(f"That would leave nothing of {out} to analyse. Exclude fewer.")
        write_exclusions(reader.folder, [*record, *new])
    return new


def undo(out: str | Path, seeds: Sequence[int] = (), items: Sequence[str] = ()) -> list[Exclusion]:
    reader = Reader(Folder(out))
    chosen = _chosen(reader, seeds, items)
    with editing(reader):
        record = read_exclusions(reader.folder)
        undone = [exclusion for exclusion in standing(record) if exclusion.seed in chosen]
        if others := chosen.keys() - {exclusion.seed for exclusion in undone}:
            seed = min(others)
            name = f"seed {seed}" if chosen[seed] is None else f"item {chosen[seed]}"
            raise InputError(f'The {name} is not excluded. See: matchrep sql {out} "FROM exclusions"')
        write_exclusions(
            reader.folder, [e.model_copy(update={"undone_at": _now()}) if e in undone else e for e in record]
        )
    return undone


def _chosen(reader: Reader, seeds: Sequence[int], items: Sequence[str]) -> dict[int, str | None]:
    """Each seed with its item's ID, if the study has items."""
    folder, manifest = reader.folder, reader.manifest
    if not seeds and not items:
        raise InputError(
            f"Say which {manifest.unit} is meant, with {'--item ID' if manifest.items else '--seed N'}."
        )
    if items and not manifest.items:
        raise InputError(f"{folder} is no study over items. Name a repetition with --seed N.")
    names: dict[int, str | None] = dict.fromkeys(manifest.seeds)
    if manifest.items:
        listed = dict(enumerate(reader.inputs.items(manifest.items.hash)["item"].to_pylist()))
        names = {seed: listed.get(seed) for seed in manifest.seeds}
    places = {name: seed for seed, name in names.items() if name is not None}
    for item in items:
        if item not in places:
            raise InputError(f"{folder} does not run an item '{item}'. {suggest(item, places)}")
    for seed in seeds:
        if seed not in names:
            raise InputError(f"{folder} has no seed {seed}. Its seeds lie from {min(names)} to {max(names)}.")
    return {seed: names[seed] for seed in (*seeds, *(places[item] for item in items))}


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
