"""Reads the user's files and check into a project, and writes a solution's files out."""

import json
import os
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.core import InputError, digest
from pipeline.envs.swarm.project import LIMITS, Files, Project, apply, fault
from pipeline.results.store.folder import Folder
from pipeline.sandbox import parse_command, runs_tests

if TYPE_CHECKING:
    from pipeline.results.api import Results

Paths = Sequence[str | os.PathLike[str]]

_TEST = re.compile(r"(^|/)(tests?/|test[^/]*\.py$|[^/]*_test\.py$)")


def read_project(paths: Paths, check: str | None, protect: Paths, results: Sequence[Path]) -> Project:
    """`results` are folders that change while the problem is solved, and so are never taken in."""
    if any(isinstance(given, str | os.PathLike) for given in (paths, protect)):
        raise InputError("files= and protect= take lists of paths.")
    if protect and check is None:
        raise InputError("--protect names files of the check. Give --check too, or use --file.")
    files: Files = {}
    places: dict[str, Path] = {}
    protected = set()
    for given, guarded in [*((path, False) for path in paths), *((path, True) for path in protect)]:
        for name, path in _named(Path(given).expanduser(), results):
            if places.setdefault(name, path) != path:
                raise InputError(f"{places[name]} and {path} would both be named {name}. Rename one.")
            try:
                with path.open("rb") as file:
                    files[name] = b64encode(file.read(LIMITS.kept_bytes + 1)).decode()
            except OSError as error:
                raise InputError(f"Cannot read {path}: {error.strerror}.") from None
            if problem := fault(files):
                raise InputError(f"Cannot take in {path}. {problem} Give only what the problem needs.")
            if guarded or (check and _TEST.search(name)):
                protected.add(name)
    if check is not None:
        way, target, arguments = parse_command(check)
        if way == "script" and target not in files:
            raise InputError(f"The check runs {target}, which is not among the files. Add --file {target}.")
        for word in [target, *arguments] if runs_tests(check) else [target]:
            protected |= {
                word.partition("::")[0].removeprefix("./"),
                f"{word.replace('.', '/')}.py",
            } & files.keys()
    return Project(files=dict(sorted(files.items())), check=check, protected=tuple(sorted(protected)))


def _named(given: Path, skipped: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """A file keeps its path from the current folder. One from elsewhere is named from where it lies."""
    top = Path(os.path.normpath(given.absolute()))
    if not (top.is_file() or top.is_dir()):
        raise InputError(f"There is no file or folder '{given}'. Give its path from the current folder.")
    base = Path.cwd() if top.is_relative_to(Path.cwd()) else top.parent
    outputs, pending = {folder.resolve() for folder in skipped}, [top]
    for path in pending:
        if path.is_file():
            yield path.relative_to(base).as_posix(), path
        elif path.is_dir() and (path == top or path.resolve() not in outputs):
            inside = (child for child in sorted(path.iterdir()) if not child.is_symlink())
            pending += [child for child in inside if not child.name.startswith((".", "__pycache__"))]


def left_files(results: "Results", project: Project) -> dict[str, Files]:
    """By result, the files that went with it. By problem, those of the latest work on the whole of it."""
    left: dict[str, Files] = {}
    tasks: dict[str, Files] = {}
    for event in map(
        json.loads, results.sql("SELECT payload FROM events WHERE kind = 'files' ORDER BY seq")["payload"]
    ):
        folder = tasks.setdefault(event["task"], dict(project.files))
        apply(folder, event["changes"])
        if event["result"]:
            left[event["result"]] = dict(folder)
        if whole := re.fullmatch(r"(\w+)(\.r\d+)?", event["task"]):
            left[whole[1]] = folder
    return left


def write_files(folder: Folder, place: str, files: Files) -> str:
    """What an earlier command wrote there is replaced. If the user has changed that since, these go beside it."""
    target, number = place, 1
    while (present := _files_in(folder, target)) and digest(present) != folder.read_text(f"{target}.written"):
        if present == files:
            break
        number += 1
        target = f"{place}-{number}"
    for stale in present.keys() - files.keys():
        folder.delete(f"{target}/{stale}")
    for name, content in files.items():
        folder.write(f"{target}/{name}", b64decode(content))
    folder.write(f"{target}.written", digest(files))
    return f"{folder.out}/{target}"


def _files_in(folder: Folder, place: str) -> Files:
    return {
        name.removeprefix(f"{place}/"): b64encode(folder.read(name) or b"").decode()
        for name in folder.list(place, "")
    }
