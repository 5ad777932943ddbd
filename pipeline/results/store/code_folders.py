"""Finds an environment's files by path: reading somebody's results must not import the code that they name."""

import sys
from collections.abc import Iterator
from pathlib import Path

from pipeline.core.source_files import PACKAGE
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest


def code_folders(folder: Folder, manifest: Manifest, installed: bool = False) -> Iterator[Path]:
    """Where the environment's class may lie on this machine, outside the results folder."""
    roots = [
        PACKAGE.parent,
        *([Path(manifest.code_dir)] if manifest.code_dir else []),
        *([Path(manifest.config_dir), Path(manifest.config_dir).parent] if manifest.config_dir else []),
        *(Path(entry).resolve() for entry in (sys.path if installed else ())),
    ]
    parts = manifest.cells[0].cell.target.partition(":")[0].split(".")
    for module in (
        root.joinpath(*parts) for root in roots if all(parts) and not any("/" in part for part in parts)
    ):
        home = module if module.is_dir() else module.parent
        if (module.is_dir() or module.with_suffix(".py").is_file()) and not folder.holds(home):
            yield home


def is_own(folder: Folder, manifest: Manifest, name: str) -> bool:
    """Whether a file in env/ is a copy of one that the user has beside their code."""
    files = (home / name for home in code_folders(folder, manifest, installed=True))
    return any(file.is_file() and file.read_bytes() == folder.read(f"env/{name}") for file in files)
