"""The files that a problem comes with, and the user's own test of a solution."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from pipeline.core import Frozen, RunCode
from pipeline.sandbox import Limits, program_for, succeeded

LIMITS = Limits()
TEST_SETUP = ("conftest.py", "pytest.ini")

Files = dict[str, str]
"""Base64 contents, by relative path."""

Changes = Mapping[str, str | None]
"""None stands for a deletion."""


class Project(Frozen):
    """`protected` names the files of the check, which no agent can change, and `tests` those that must pass."""

    files: Files = {}
    check: str | None = None
    protected: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()

    def seal(self, folder: Files) -> None:
        """Undo whatever was done to the check."""
        apply(
            folder, {name: self.files.get(name) for name in (*folder, *self.protected) if self.guards(name)}
        )

    def guards(self, name: str) -> bool:
        return name in self.protected or (self.check is not None and PurePosixPath(name).name in TEST_SETUP)

    def trial(self, folder: Files, answer: str) -> RunCode:
        """The check, on a copy of the folder."""
        return RunCode(program_for(self.check or "", {"ANSWER": answer}, self.tests), folder=dict(folder))

    def passes(self, output: str) -> bool:
        return succeeded(output, self.tests)


def changes(before: Files, after: Files) -> Changes:
    return {
        name: after.get(name) for name in sorted({*before, *after}) if before.get(name) != after.get(name)
    }


def apply(folder: Files, changed: Changes) -> None:
    for name, content in changed.items():
        if content is None:
            folder.pop(name, None)
            continue
        for other in in_the_way(folder, name):
            del folder[other]
        folder[name] = content


def in_the_way(folder: Files, name: str) -> list[str]:
    """A path cannot be both a file and a folder."""
    return [other for other in folder if other.startswith(f"{name}/") or name.startswith(f"{other}/")]


def fault(folder: Files) -> str | None:
    """Why the sandbox could not keep these files."""
    for name in folder:
        odd = not name.isprintable() or {"", ".", ".."} & set(name.split("/"))
        if odd or len(name.encode()) > LIMITS.kept_path_length:
            return f"{name[:80]!r} is not a plain relative path of up to {LIMITS.kept_path_length} bytes."
    size = sum(len(content.rstrip("=")) * 3 // 4 for content in folder.values())
    if len(folder) > LIMITS.kept_files or size > LIMITS.kept_bytes:
        return f"The working folder holds up to {LIMITS.kept_files} files and {LIMITS.kept_bytes:,} bytes."
    return None
