"""Ties genes to verdicts: a proposal enters the library, and a use is scored, only when a check ends."""

from collections import defaultdict

from pipeline.core import ToolError, World
from pipeline.envs.swarm.collective.evidence import Result
from pipeline.envs.swarm.collective.ledger import Task
from pipeline.envs.swarm.genes import Capsule, Gene, Library, Source
from pipeline.envs.swarm.settings import SwarmSettings

MAX_PROPOSALS_PER_TASK = 2


class Experience:
    def __init__(self, world: World, settings: SwarmSettings) -> None:
        given = settings.library.genes if settings.library and settings.experience != "none" else ()
        self.library = Library(given, self._changed)
        self._world, self._learns = world, settings.experience == "learn"
        self._proposals: defaultdict[Task, list[tuple[str, Gene]]] = defaultdict(list)
        self._uses: defaultdict[Task, dict[str, str]] = defaultdict(dict)

    def use(self, member: str, task: Task, gene: Gene) -> None:
        self._uses[task][gene.key] = member
        self._world.emit(member, "gene_used", gene=gene.id, version=gene.version, task=task.id)

    def propose(self, member: str, task: Task, gene: Gene) -> None:
        if known := self.library.genes.get(gene.key):
            raise ToolError(
                f"That strategy is version {known.version} of {known.id}, which is {known.status}."
            )
        if len(self._proposals[task]) >= MAX_PROPOSALS_PER_TASK:
            raise ToolError(f"One task gives at most {MAX_PROPOSALS_PER_TASK} genes.")
        self._proposals[task].append((member, gene.model_copy(update={"example": task.goal[:120]})))
        self._world.emit(member, "gene_proposed", gene=gene.id, task=task.id)

    def conclude(self, task: Task, result: Result, passed: bool) -> None:
        """Score the genes that led to a result, and admit those distilled from it if it passed."""
        for key, member in self._uses.pop(task, {}).items():
            capsule = Capsule(
                task=task.id, goal=task.goal[:120], result=result.id, passed=passed, tokens=task.tokens
            )
            gene = self.library.genes[key]
            self._world.emit(
                member, "capsule", gene=gene.id, version=gene.version, key=key, **capsule.model_dump()
            )
            if self._learns:
                self.library.record(key, capsule)
        for member, gene in self._proposals.pop(task, []):
            if passed:
                source = Source(author=member, task=task.id, result=result.id)
                self.library.add(gene.model_copy(update={"source": source}))
            else:
                self._world.emit(member, "gene_discarded", gene=gene.id, task=task.id)

    def forget(self, member: str, task: Task) -> None:
        """The member gave the task up, so no verdict on it says anything about the member's genes."""
        self._uses[task] = {key: user for key, user in self._uses[task].items() if user != member}
        self._proposals[task] = [proposal for proposal in self._proposals[task] if proposal[0] != member]

    def _changed(self, gene: Gene, change: str) -> None:
        state = gene.model_dump(exclude={"id", "capsules"})
        self._world.emit(None, "gene", gene=gene.id, change=change, score=round(gene.score, 3), **state)
