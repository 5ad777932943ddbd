"""A member's tools for the files of its task. Their docstrings are what models read."""

from base64 import b64decode, b64encode
from collections.abc import Generator
from typing import Annotated

from pydantic import Field

from pipeline.core import CodeTool, RunCode, ToolError, ToolFunction, digest
from pipeline.envs.swarm.collective.evidence import Verification
from pipeline.envs.swarm.collective.folders import Folders
from pipeline.envs.swarm.collective.ledger import Ledger, Task
from pipeline.envs.swarm.project import fault, in_the_way

PAGE = 16_000


class FileTools:
    def __init__(self, folders: Folders, ledger: Ledger) -> None:
        self._folders, self._project, self._ledger = folders, folders.project, ledger
        self._tested: dict[str, str] = {}

    def all(self) -> list[ToolFunction]:
        tools: list[ToolFunction] = [self.run_python, self.read_file, self.write_file, self.edit_file]
        return [*tools, self.run_check] if self._project.check else tools

    def run_python(self, agent: str, code: str) -> CodeTool:
        """Run Python in your task's folder, with no network or subprocesses, and see what it prints."""
        task = self._task(agent)
        output = yield RunCode(code, folder=self._folders.of(task))
        self._folders.record(task)
        return output

    def read_file(
        self, agent: str, path: str, start: Annotated[int, Field(ge=0, description="In characters.")] = 0
    ) -> str:
        """Read a text file in your task's folder."""
        text, end = self._text(agent, path), start + PAGE
        return text[start:end] + (f"\n[more from start={end}, of {len(text)}]" if end < len(text) else "")

    def write_file(self, agent: str, path: str, text: str) -> str:
        """Create or replace a text file in your task's folder."""
        task, name = self._task(agent), path.removeprefix("./")
        folder, content = self._folders.of(task), b64encode(text.encode(errors="replace")).decode()
        if self._project.guards(name):
            raise ToolError(f"{name} belongs to the check, and cannot be changed.")
        if clash := in_the_way(folder, name):
            raise ToolError(f"{clash[0]} is in the way: a path is a file or a folder.")
        if problem := fault({**folder, name: content}):
            raise ToolError(problem)
        folder[name] = content
        self._folders.record(task)
        return "Written."

    def edit_file(self, agent: str, path: str, old: Annotated[str, Field(min_length=1)], new: str) -> str:
        """Replace a passage that occurs exactly once in a file."""
        text = self._text(agent, path)
        if "\r\n" in text and old not in text:
            old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
        if text.count(old) != 1:
            raise ToolError(f"That passage occurs {text.count(old)} times in {path}. It must occur once.")
        return self.write_file(agent, path, text.replace(old, new))

    def run_check(self, agent: str, answer: Annotated[str, Field(max_length=4000)] = "") -> CodeTool:
        """Try the check on your files as they are. Give `answer` only if the check reads one."""
        return (yield from self.test(self._task(agent), answer)).reason

    def test(self, task: Task, answer: str) -> Generator[RunCode, str, Verification]:
        """Remembered, since a test prints its timings, and trying the same again would look like new work."""
        trial = self._project.trial(self._folders.of(task), answer)
        key = digest(trial.code, trial.folder)
        if key not in self._tested:
            self._tested[key] = yield trial
        passed = self._project.passes(self._tested[key])
        reason = f"The check {'passes' if passed else 'fails'}.\n{self._tested[key]}".strip()
        return Verification("check", passed, reason, "command")

    def _task(self, agent: str) -> Task:
        if task := self._ledger.claims.get(agent):
            return task
        raise ToolError("Files belong to a task. Claim one first.")

    def _text(self, agent: str, path: str) -> str:
        content = self._folders.of(self._task(agent)).get(path.removeprefix("./"))
        if content is None:
            raise ToolError(f"There is no file '{path}'. Give its path from your task's folder.")
        try:
            return b64decode(content).decode()
        except UnicodeError:
            raise ToolError(f"{path} is not UTF-8 text. Open it with run_python.") from None
