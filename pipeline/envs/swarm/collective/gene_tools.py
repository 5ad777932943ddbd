"""A member's tools for experience. Their docstrings are what models read."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field, StringConstraints

from pipeline.core import ToolError, ToolFunction, to_json
from pipeline.envs.swarm.collective import briefs
from pipeline.envs.swarm.collective.board import Board
from pipeline.envs.swarm.collective.ledger import Task
from pipeline.envs.swarm.collective.members import MemberState
from pipeline.envs.swarm.exam import Id
from pipeline.envs.swarm.genes import MAX_STRATEGY, Gene, strategy_key

FOUND = 3

Keywords = Annotated[
    tuple[Annotated[str, Field(min_length=1, max_length=40)], ...],
    Field(min_length=1, max_length=8),
]
Strategy = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_STRATEGY)]


class GeneTools:
    def __init__(self, board: Board, members: Mapping[str, MemberState]) -> None:
        self._board, self._experience, self._members = board, board.experience, members

    def all(self) -> list[ToolFunction]:
        reading: list[ToolFunction] = [self.find_genes, self.use_gene]
        by_mode = {"none": [], "frozen": reading, "learn": [*reading, self.publish_gene]}
        return by_mode[self._board.settings.experience]

    def find_genes(self, agent: str, query: Annotated[str, Field(max_length=500)]) -> str:
        """Search the library of strategies."""
        return to_json([briefs.gene_view(gene) for gene in self._experience.library.ranked(query, FOUND)])

    def use_gene(self, agent: str, gene: Id) -> str:
        """Say that you follow a gene on your task. The verdict on your result then counts for or against it."""
        found = self._gene(gene)
        self._experience.use(agent, self._task(agent), found)
        return found.strategy

    def publish_gene(
        self,
        agent: str,
        applies_when: Annotated[str, Field(min_length=1, max_length=200)],
        keywords: Keywords,
        strategy: Strategy,
        revises: Annotated[Id, Field(description="The gene that this is a new version of.")] = "",
    ) -> str:
        """Before you report, propose a reusable strategy from your task, with no answers in it. It enters the
        library if your result is verified.
        """
        name = self._gene(revises).id if revises else f"G{strategy_key(strategy)[:8]}"
        gene = Gene(id=name, applies_when=applies_when, keywords=keywords, strategy=strategy)
        self._experience.propose(agent, self._task(agent), gene)
        return f"Proposed as {name}."

    def _gene(self, gene: str) -> Gene:
        if found := self._experience.library.current(gene.upper()):
            return found
        raise ToolError(f"There is no active gene '{gene}'. find_genes searches the library.")

    def _task(self, agent: str) -> Task:
        """The member's task, also just after it has split it or reported on it."""
        task = self._members[agent].context.task
        if task and task.kind in ("execute", "aggregate") and task.live and task.claimants[-1] == agent:
            return task
        raise ToolError("Genes belong to an execute or aggregate task that you have claimed.")
