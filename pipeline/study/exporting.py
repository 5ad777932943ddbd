"""Makes one folder of a study that a stranger can query, view, replay and fork."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import packages_distributions, version
from pathlib import Path

import pyarrow as pa

from pipeline.core.errors import InputError
from pipeline.core.source_files import imports
from pipeline.models.keys import load_keys
from pipeline.report.page.data_card import CARD, data_card
from pipeline.report.page.html import write_report
from pipeline.results.api import Results
from pipeline.results.editing import editing
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.rewriting import check_upgradable, copy_table
from pipeline.results.scores.names import RatedName
from pipeline.results.scores.table import PERSON
from pipeline.results.store.code_folders import code_folders, is_own
from pipeline.results.store.exclusions import EXCLUSIONS
from pipeline.results.store.findings import FINDINGS
from pipeline.results.store.folder import Folder, new_folder
from pipeline.results.store.inputs import ITEMS, stored_lists
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.parts import write_table
from pipeline.results.store.progress import ENDING, PROGRESS, read_progress
from pipeline.results.store.schemas import COLUMNS
from pipeline.results.store.source import METRICS_SQL, RUBRICS, SIDE_FILES, SOURCE, stored_source, zipped
from pipeline.results.store.tables import StoredTables
from pipeline.study.key_search import refuse_keys
from pipeline.study.scrubbing import Scrubber
from pipeline.study.stored_code import environment_of

PACKAGES = "packages.txt"
MAX_INCLUDED_BYTES = 50 * 2**20
_EXTRAS = {"mcp_tools": "mcp", "TextArena": "textarena", "PettingZoo": "pettingzoo", "Program": "openai"}
_TEXTS = (
    METRICS_SQL,
    *(f"env/{name}" for name in SIDE_FILES),
    EXCLUSIONS,
)


@dataclass(frozen=True)
class Export:
    """`needs_trust` is to replay it, and None if it cannot be replayed."""

    runs: int
    needs_trust: bool | None
    notes: Sequence[str]


def export(
    out: str | Path,
    destination: str | Path,
    include: Sequence[str] = (),
    licence: str | None = None,
    not_keys: Sequence[str] = (),
    name_raters: bool = False,
) -> Export:
    """`include` names text files that the environment's code reads. Nothing is left behind if this fails."""
    load_keys()
    reader = Reader(Folder(out))
    folder, manifest = reader.folder, reader.manifest
    check_upgradable(reader)
    if not len(reader.complete()):
        raise InputError(f"{folder} holds no complete run to export. Continue it with `matchrep resume`.")
    if reader.rescored:
        raise InputError(
            f"metrics.sql or the grader has changed since {folder} was scored, so its stored scores are outdated. "
            + (
                "An export cannot be scored again. In the folder that it was made from, renew"
                if manifest.exported
                else "Renew"
            )
            + " them with `matchrep resume`, which calls no model for a finished run."
        )
    source = (stored_source(folder) or {}) | _included(folder, manifest, include)
    with Results(out) as results:
        tables = ["calls", *(["judge_calls"] if reader.tables.files("judge_calls") else [])]
        endpoints = [
            url
            for table in tables
            for url in results.sql(f"SELECT DISTINCT endpoint FROM {table} ORDER BY 1")["endpoint"]
        ]
    scrubber = Scrubber(folder, manifest, filter(None, endpoints), () if name_raters else _raters(reader))
    if "://" not in str(destination) and folder.holds(Path(destination).expanduser().resolve()):
        raise InputError(f"{destination} must be a new or empty folder, outside {folder}.")
    with new_folder(destination) as into:
        clean = scrubber.manifest(manifest)
        _copy_tables(reader, into, scrubber)
        for name, rows in _inputs(reader).items():
            write_table(into, name, scrubber.table(name, rows))
        for name in folder.list(RUBRICS, ".yaml"):
            into.write(name, scrubber.text(folder.read_text(name) or ""))
        for name, cleaned in (
            dict.fromkeys(_TEXTS, scrubber.text) | dict.fromkeys((FINDINGS, ENDING), scrubber.note)
        ).items():
            if (text := folder.read_text(name)) is not None:
                into.write(name, cleaned(text))
        if progress := read_progress(folder):
            into.write(PROGRESS, progress.model_dump_json())
        published = {name: scrubber.text(text) for name, text in source.items()}
        into.write(SOURCE, zipped(published))
        into.write(
            PACKAGES, "".join(f"{name}=={v}\n" for name, v in sorted(_packages(manifest, source).items()))
        )
        with editing(Reader(into)):
            into.write_manifest(clean)
        own = all(is_own(folder, manifest, name) for name in SIDE_FILES if folder.read(f"env/{name}"))
        with Results(into.out, trust=own) as results:
            write_report(results, patience=float("inf"))
            into.write(CARD, data_card(results, licence))
        refuse_keys(into, not_keys)
    edited = [name for name in source if published[name] != source[name]]
    if any(a.cell.settings != b.cell.settings for a, b in zip(clean.cells, manifest.cells, strict=True)):
        edited.append("the settings")
    if manifest.imported:
        return Export(len(reader.runs()), None, [*_notes(scrubber, edited)])
    notes = [*_notes(scrubber, edited)]
    if not any(name.endswith(".py") for name in source):
        notes.append(
            "The folder has no Python file of its environment, as with a notebook's class. Only its tables are of use."
        )
    return Export(len(reader.runs()), not manifest.cells[0].cell.is_shipped, notes)


def _inputs(reader: Reader) -> dict[str, pa.Table]:
    """A data set may be private or licensed, so only the rows that runs have read are published."""
    manifest, ran = reader.manifest, reader.tables.runs_in("runs")
    specs = [spec for spec in manifest.specs() if spec.run_id in ran]
    # Another version of an environment can neither say which rows its runs drew, nor replay them.
    with_lists = (
        any(stored_lists(planned.cell) for planned in manifest.cells)
        and environment_of(reader.folder, manifest, None)[1].version == manifest.cells[0].cell.version
    )
    return reader.inputs.used_by(specs, with_lists)


def _raters(reader: Reader) -> list[str]:
    named = {name for rows in reader.tables.whole("labels") for name in rows["rater"].unique().to_pylist()}
    scorers = (scorer for scorer in reader.contents.scorers if scorer.kind == "person")
    return sorted(named | {RatedName.of(scorer.name).rater.removeprefix(PERSON) for scorer in scorers})


def _copy_tables(reader: Reader, into: Folder, scrubber: Scrubber) -> None:
    runs = reader.tables.files("runs")
    for table in (*COLUMNS, *(name for name in reader.contents.further if name != ITEMS)):
        copy_table(reader, table, into, table, reader.runs(), scrubber)
    if StoredTables(reader.folder).files("runs") != runs:
        raise InputError(f"A sweep is writing to {reader.folder}. Try again when it has ended.")


def _notes(scrubber: Scrubber, edited: Sequence[str]) -> Iterator[str]:
    if scrubber.altered:
        yield (
            f"A key, a local path or a private address stood in the transcripts of {len(scrubber.altered):,} runs, "
            f"such as {min(scrubber.altered)}. It has been replaced, so those runs will not replay."
        )
    if edited:
        yield f"A key, a local path or a private address has been replaced in {', '.join(edited)}."


def _included(folder: Folder, manifest: Manifest, names: Sequence[str]) -> dict[str, str]:
    """By their paths from where the environment is imported."""
    parts = manifest.cells[0].cell.target.partition(":")[0].split(".")
    roots = [
        next((p.parent for p in (home, *home.parents) if p.name == parts[0]), home)
        for home in code_folders(folder, manifest)
    ]
    files = {}
    for name in names:
        file = Path(name).expanduser().resolve()
        root = next((root for root in roots if file.is_relative_to(root)), None)
        if (
            root is None
            or not file.is_file()
            or file.name.endswith(".env")
            or file.stat().st_size > MAX_INCLUDED_BYTES
        ):
            raise InputError(
                f"--include {name} must be a text file of up to {MAX_INCLUDED_BYTES >> 20} MB in the folder of the "
                "environment's code, and no .env file."
            )
        try:
            files[file.relative_to(root).as_posix()] = file.read_bytes().decode()
        except UnicodeError:
            raise InputError(
                f"--include {name} is not UTF-8 text, so it cannot be searched for keys."
            ) from None
    return files


def _packages(manifest: Manifest, source: Mapping[str, str]) -> dict[str, str]:
    """Those that the sweep recorded, and those that the environment imports as they are installed now."""
    imported = {name for file, text in source.items() if file.endswith(".py") for name in imports(text)}
    imported |= {extra for word, extra in _EXTRAS.items() if any(word in text for text in source.values())}
    installed = packages_distributions()
    now = {package: version(package) for name in imported for package in installed.get(name, ())}
    return now | manifest.history[-1].packages
