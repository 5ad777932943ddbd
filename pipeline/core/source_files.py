"""Which Python files make up an environment."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pipeline.core.loading import load_environment

PACKAGE = Path(__file__).parents[1]
"""matchrep's own files."""

LIBRARIES = ("site-packages", "dist-packages")


def source_files(target: str) -> dict[str, Path]:
    """By their paths from where they are imported. A class that was typed into a notebook has none."""
    module = sys.modules.get(load_environment(target).__module__)
    if not (name := getattr(module, "__file__", None)) or not module or not Path(name).is_file():
        return {}
    file, top = Path(name), module.__name__.partition(".")[0]
    root = file.parents[module.__name__.count(".") + (file.stem == "__init__")]
    if top in ("pipeline", "__main__") or root.name in LIBRARIES:
        files = [file] if file.parent == root else list(_python_files(file.parent))
    else:
        files = [path for paths in modules_under(root, top).values() for path in paths]
    return {path.relative_to(root).as_posix(): path for path in sorted(files)}


def modules_under(root: Path, top: str) -> dict[str, list[Path]]:
    """The files of a module or package in a folder, and of those beside it that it imports. Nothing is executed."""
    found: dict[str, list[Path]] = {}
    names = [top]
    while names:
        if (name := names.pop()) not in found and name != "pipeline" and name not in sys.stdlib_module_names:
            found[name] = [*_python_files(root / name), *filter(Path.is_file, [root / f"{name}.py"])]
            names += [imported for file in found[name] for imported in imports(file.read_bytes())]
    return {name: files for name, files in found.items() if files}


def _python_files(folder: Path) -> Iterator[Path]:
    for file in folder.rglob("*.py") if folder.is_dir() else ():
        parts = file.relative_to(folder).parts
        if file.is_file() and not any(part.startswith(".") or part in LIBRARIES for part in parts):
            yield file


def imports(source: str | bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # Importing it says what is wrong.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]
