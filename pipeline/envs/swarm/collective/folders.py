"""Every task works on its own copy of the files, so that attempts cannot see or spoil each other's."""

from pipeline.core import World
from pipeline.envs.swarm.collective.ledger import Task
from pipeline.envs.swarm.project import Files, Project, apply, changes


class Folders:
    """Each change is a `files` event, so a run that is cut off still has its work."""

    def __init__(self, world: World, project: Project) -> None:
        self.project, self._world = project, world
        self._current: dict[Task, Files] = {}
        self._starts: dict[Task, Files] = {}
        self._for_checks: dict[Task, Files] = {}
        self._recorded: dict[Task, Files] = {}
        self._snapshots: dict[str, Files] = {}

    def of(self, task: Task) -> Files:
        """A task begins with the files of the one above it, and a check without that one's own work."""
        if task not in self._current:
            start = self.of(task.parent) if task.parent else self.project.files
            if task.kind == "verify":
                start = self._for_checks[task.subject]
            for copies in (self._current, self._starts, self._for_checks):
                copies[task] = dict(start)
        return self._current[task]

    def begin_with(self, task: Task, result: str) -> None:
        """A review begins with the files of its draft."""
        self._current[task] = dict(self._snapshots[result])

    def record(self, task: Task, result: str | None = None) -> None:
        folder = self.of(task)
        self.project.seal(folder)
        changed = changes(self._recorded.get(task, self.project.files), folder)
        if changed or result:
            self._recorded[task] = dict(folder)
            self._world.emit(task.claimant, "files", task=task.id, changes=changed, result=result)

    def snapshot(self, task: Task, result: str) -> None:
        self.record(task, result)
        self._snapshots[result] = dict(self.of(task))

    def merge(self, part: Task, parent: Task, result: str | None) -> None:
        """Pass an ended part's changes up. Where both changed a file, the part's is put beside the other."""
        ended = self._snapshots.get(result or "", self.of(part))
        start, folder, merged = self._starts[part], self.of(parent), {}
        for name, content in changes(start, ended).items():
            if folder.get(name) in (start.get(name), content):
                merged[name] = content
            else:
                merged[f"{name}.{part.id}"] = content
                how = "deleted it" if content is None else f"left its version as {name}.{part.id}"
                parent.notes.append(f"{name} was changed twice: {part.id} {how}.")
        apply(folder, merged)
        apply(self._for_checks[parent], merged)
        self.record(parent)
