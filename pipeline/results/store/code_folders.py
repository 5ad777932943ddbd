"""Finds an environment's files on this machine by path, since reading results must not run the code that they name."""

import ast
import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pipeline.core.environment import Environment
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
        place = module if module.is_dir() else module.parent
        if (module.is_dir() or module.with_suffix(".py").is_file()) and not folder.holds(place):
            yield place


def is_own(folder: Folder, manifest: Manifest, name: str) -> bool:
    """Whether a file in env/ is a copy of one that the user has beside their code."""
    files = (place / name for place in code_folders(folder, manifest, installed=True))
    return any(file.is_file() and file.read_bytes() == folder.read(f"env/{name}") for file in files)


def declared_version(place: Path, target: str) -> int | None:
    """The `version` of the environment whose code lies there. None if its text does not show it."""
    module, _, name = target.partition(":")
    if module.startswith("pipeline."):
        return _version_of_ours(target)
    single = place / f"{module.rpartition('.')[2]}.py"
    classes: dict[str, ast.ClassDef] = {}
    ours: dict[str, str] = {}
    for file in [*sorted(place.glob("*.py")), *filter(Path.is_file, [single])]:
        with suppress(OSError, SyntaxError, ValueError):
            for node in ast.parse(file.read_bytes()).body:
                if isinstance(node, ast.ClassDef):
                    classes[node.name] = node
                elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("pipeline."):
                    ours |= {
                        alias.asname or alias.name: f"{node.module}:{alias.name}" for alias in node.names
                    }
    ancestors = [name]
    for ancestor in ancestors:
        if ancestor in ours and (version := _version_of_ours(ours[ancestor])):
            return version
        if found := classes.pop(ancestor, None):
            if own := [line for line in map(ast.unparse, found.body) if re.match(r"version *[:=]", line)]:
                number = own[-1].rpartition("=")[2].strip()
                return int(number) if number.isdecimal() else None
            # Script[Settings] and core.Script are both named Script.
            ancestors += [ast.unparse(base).partition("[")[0].rpartition(".")[2] for base in found.bases]
    # The class is there, and neither it nor a base of it sets a version.
    return Environment.version if name not in classes and len(ancestors) > 1 else None


def _version_of_ours(target: str) -> int | None:
    with suppress(ImportError, AttributeError, ValueError):
        if target.startswith(("pipeline.core", "pipeline.bridge", "pipeline.envs.")):
            return int(pkgutil.resolve_name(target).version)
    return None
