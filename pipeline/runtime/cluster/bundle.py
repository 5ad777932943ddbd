"""The user's own environment code, packed for nodes that share no disk with the driver."""

import io
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.core.loading import given
from pipeline.core.source_files import LIBRARIES

MAX_BYTES = 50 * 2**20
MAX_FILES = 10_000

_NEVER = (".*", "*.env", "*.pem", "*.key", "journal.sqlite*", "__pycache__", "node_modules")
# What marks a virtual environment, a conda environment and a results folder.
_MARKS = ({"pyvenv.cfg"}, {"conda-meta"}, {"manifest.json", "columns.json"})


def pack(targets: Iterable[str]) -> bytes | None:
    """A zip file to put on the import path, or None if every environment is one of ours."""
    files: dict[str, Path] = {}
    for top in {target.partition(":")[0].partition(".")[0] for target in targets if target not in given} - {
        "pipeline"
    }:
        module = sys.modules[top]
        if top == "__main__":
            raise InputError(
                "Other machines cannot import an environment from a script. Move it to a package."
            )
        if not hasattr(module, "__path__"):
            # A module's prompts and data lie beside it.
            files |= listed(Path(str(module.__file__)).parent)
        for folder in map(Path, getattr(module, "__path__", ())):
            files |= listed(folder, f"{top}/") | _imported_from(folder.parent)
    return archive(files) if files else None


def listed(folder: Path, prefix: str = "") -> dict[str, Path]:
    """The files that may leave this machine, by their names in an archive."""
    files, size = {}, 0
    for file in _walk(folder):
        files[prefix + file.relative_to(folder).as_posix()] = file
        size += file.stat().st_size
        if size > MAX_BYTES or len(files) > MAX_FILES:
            largest = max(files.values(), key=lambda path: path.stat().st_size)
            raise InputError(
                f"{folder} is too large to send to the cluster: the limit is {MAX_BYTES >> 20} MB in {MAX_FILES:,} "
                f"files, and the largest so far is {largest}. Keep the environment in a package of its own."
            )
    return files


def archive(files: dict[str, Path]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zipped:
        for name, file in sorted(files.items()):
            zipped.write(file, name)
    return buffer.getvalue()


def unpack(code: bytes, folder: Path) -> None:
    """All or nothing, since another sweep may be unpacking the same code."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=folder.parent) as partial,
        zipfile.ZipFile(io.BytesIO(code)) as zipped,
    ):
        zipped.extractall(Path(partial, "code"))
        try:
            Path(partial, "code").rename(folder)
        except OSError:
            if not folder.is_dir():
                raise


def _imported_from(root: Path) -> dict[str, Path]:
    """The user's other modules and packages beside the environment's, if they have been imported."""
    files: dict[str, Path] = {}
    if root.name in LIBRARIES:
        return files
    for name, module in list(sys.modules.items()):
        if (
            "." not in name
            and name not in ("pipeline", "__main__")
            and (spec := getattr(module, "__spec__", None))
        ):
            if spec.origin == str(root / f"{name}.py"):
                files[f"{name}.py"] = root / f"{name}.py"
            elif str(root / name) in (spec.submodule_search_locations or ()):
                files |= listed(root / name, f"{name}/")
    return files


def _walk(top: Path) -> Iterator[Path]:
    for here, folders, names in os.walk(top, followlinks=True):
        folder = Path(here)
        leads_back = any(folder.samefile(above) for above in folder.parents)
        if leads_back or any(marks <= {*folders, *names} for marks in _MARKS):
            folders.clear()
            continue
        folders[:] = [name for name in folders if _may_leave(folder / name)]
        yield from (file for name in names if (file := folder / name).is_file() and _may_leave(file))


def _may_leave(path: Path) -> bool:
    return not any(
        fnmatch(name.lower(), never) for name in (path.name, path.resolve().name) for never in _NEVER
    )
