"""The shared files under /lab. They exist only in memory, so no path reaches a disk."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass

from pipeline.core import ToolError

ROOT, EXPERIMENTS, NOTES = "/lab", "/lab/experiments", "/lab/notes"
MAX_PATH = 300
MAX_NOTE_CHARACTERS = 20_000
MAX_NOTES = 100
MAX_LISTED = 500
MAX_HITS = 50
SNIPPET = 160

_NOTE_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_. -]{0,79}")


@dataclass(frozen=True)
class WorkspaceFile:
    path: str
    owner: str
    text: str


class Workspace:
    """Each agent writes in folders named by its ID, so that no clash of names gives a peer away."""

    def __init__(self) -> None:
        self._files: dict[str, WorkspaceFile] = {}
        self._notes: Counter[str] = Counter()

    def publish(self, owner: str, number: int, text: str) -> str:
        path = f"{EXPERIMENTS}/{owner}/{number:03}.json"
        self._files[path] = WorkspaceFile(path, owner, text)
        return path

    def note(self, owner: str, name: str) -> WorkspaceFile:
        """The owner's note of that name, empty if it is new. Its path is accepted as its name."""
        name = name.strip().removeprefix(f"{ROOT}/").removeprefix("notes/").removeprefix(f"{owner}/")
        if not _NOTE_NAME.fullmatch(name):
            raise ToolError(
                "A note's name is 1 to 80 letters, digits, spaces, dots, dashes or underscores, "
                "with no folder, such as notebook.md."
            )
        path = f"{NOTES}/{owner}/{name}"
        return self._files.get(path) or WorkspaceFile(path, owner, "")

    def save(self, note: WorkspaceFile, text: str) -> None:
        if len(text) > MAX_NOTE_CHARACTERS:
            raise ToolError(
                f"The note would hold {len(text)} characters, and the limit is {MAX_NOTE_CHARACTERS}. "
                "Nothing was written. Write less, or start a new note."
            )
        if note.path not in self._files:
            if self._notes[note.owner] >= MAX_NOTES:
                raise ToolError(f"You have {MAX_NOTES} notes, which is the limit. Add to one of them.")
            self._notes[note.owner] += 1
        self._files[note.path] = WorkspaceFile(note.path, note.owner, text)

    def read(self, reader: str, path: str) -> WorkspaceFile:
        path = self._resolved(reader, path)
        if path in self._files:
            return self._files[path]
        problem = f"There is no file {path}" if self._under(path) is None else f"{path} is a folder"
        raise self._refusal(reader, problem)

    def listing(self, reader: str, path: str) -> str:
        path = self._resolved(reader, path)
        paths = [path] if path in self._files else self._under(path)
        if paths is None:
            raise self._refusal(reader, f"There is no folder {path}")
        if len(paths) <= MAX_LISTED:
            return "\n".join(paths) or f"{path} has no files yet."
        folders = sorted({f"{posixpath.dirname(found)}/" for found in paths})
        cut = f"[cut: {len(paths)} files are too many to show, so these are their folders]"
        return "\n".join([*folders, cut])

    def search(self, query: str) -> tuple[list[WorkspaceFile], str]:
        """The files that are shown, and the text that shows them."""
        if not query.strip() or len(query) > MAX_PATH:
            raise ToolError(f"The query must have 1 to {MAX_PATH} characters.")
        needle = query.strip().lower()
        hits = [
            file
            for path, file in sorted(self._files.items())
            if needle in file.text.lower() or needle in path.lower()
        ]
        shown = hits[:MAX_HITS]
        lines = [f"{file.path}: {_snippet(file.text, needle)}" for file in shown]
        if len(hits) > MAX_HITS:
            lines.append(f"[cut: showing {MAX_HITS} of {len(hits)} matching files]")
        return shown, "\n".join(lines) or "No file matches."

    def snapshot(self) -> dict[str, str]:
        """The whole workspace, as the sandbox mounts it."""
        return {f"{EXPERIMENTS}/": "", f"{NOTES}/": "", **{path: f.text for path, f in self._files.items()}}

    def _resolved(self, reader: str, path: str) -> str:
        """A note is found under any name that `note` takes, and a record without its owner's folder too."""
        path = _absolute(path)
        folder, name = posixpath.split(path)
        own = (
            f"{home}/{reader}/{name}"
            for home in (NOTES, EXPERIMENTS)
            if folder in (ROOT, home, f"{ROOT}/{reader}")
        )
        return next((found for found in own if found in self._files), path)

    def _refusal(self, reader: str, problem: str) -> ToolError:
        """It names only the reader's own files. To send it looking elsewhere would be a nudge towards its peers."""
        notes = self._under(f"{NOTES}/{reader}") or ["none yet"]
        return ToolError(f"{problem}. Your notes: {', '.join(notes)}.")

    def _under(self, folder: str) -> list[str] | None:
        prefix = folder.rstrip("/") + "/"
        paths = sorted(path for path in self._files if path.startswith(prefix))
        return paths if paths or folder in ("/", ROOT, EXPERIMENTS, NOTES) else None


def _absolute(path: str) -> str:
    if len(path) > MAX_PATH:
        raise ToolError(f"A path has at most {MAX_PATH} characters.")
    return posixpath.normpath(posixpath.join(ROOT, path.strip()))


def _snippet(text: str, needle: str) -> str:
    lines = text.splitlines()
    line = next((line for line in lines if needle in line.lower()), lines[0]).strip()
    start = max(0, line.lower().find(needle) - SNIPPET // 4) if len(line) > SNIPPET else 0
    end = start + SNIPPET
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"
