"""Executes finished runs again from their results alone, and compares the events."""

from collections.abc import Iterator
from pathlib import Path

from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.folder import Folder
from pipeline.runtime.operations import stall_s_of
from pipeline.study.isolation import IsolatedEngine
from pipeline.study.rerunning import Rerunner
from pipeline.study.stored_code import runnable_environment


def replay(out: str | Path, config_dir: str | Path | None = None, trust: bool = False) -> list[str]:
    return [difference for difference in replay_each(out, config_dir, trust) if difference]


def replay_each(
    out: str | Path, config_dir: str | Path | None = None, trust: bool = False
) -> Iterator[str | None]:
    """For each complete run, where it first differs, or None if it is identical."""
    reader = Reader(Folder(out))
    runnable_environment(reader.folder, reader.manifest, config_dir, trust)
    with IsolatedEngine(stall_s_of(reader.manifest.config)) as engine:
        rerunner = Rerunner(reader, reader.inputs, engine)
        for spec in reader.complete_specs():
            yield rerunner.rerun(spec, ask_policies=False).difference
