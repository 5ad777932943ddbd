"""The judges that a study needs, and what they cost for one run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from pipeline.core.errors import InputError
from pipeline.core.records import Usage
from pipeline.core.scripted import BYTES_PER_TOKEN
from pipeline.core.spec import Cell, ModelSpec, RunSpec
from pipeline.judging.items import RubricItem, items_of, with_reasoning
from pipeline.judging.passes import scoring_jobs
from pipeline.judging.rubric import Rubric
from pipeline.judging.rubric_files import study_rubrics
from pipeline.models.pricing import likely_usage
from pipeline.planning.cost import Estimate, over_baselines, price_of
from pipeline.planning.rehearsal import Rehearsal, rehearse
from pipeline.planning.replies import SPEECH, Case, reasoning_tokens
from pipeline.results.scores.names import RatedName
from pipeline.results.scores.table import PERSON
from pipeline.results.statistics.plan import AnalysisPlan
from pipeline.results.store.manifest import Manifest
from pipeline.study.grid.single_model import side_model
from pipeline.terminal import notice

VERDICT_TOKENS = 60
"""A score with its reason and its quote."""


@dataclass(frozen=True)
class NeededJudge:
    """One that is not `named` by the study has to be called with `matchrep judge`."""

    model: ModelSpec
    rubrics: Sequence[Rubric]
    named: bool

    def __str__(self) -> str:
        return f"{self.model.name} on {' and '.join(rubric.name for rubric in self.rubrics)}"

    def cost(self, cell: Cell, seed: int, rehearsal: Rehearsal) -> Estimate | None:
        """All that the agents say beyond the scripts is taken to be read once under each rubric."""

        @cache
        def scripted(played: Rehearsal) -> list[tuple[Rubric, list[Usage]]]:
            return [
                (one, self._requests(one, _items(one, RunSpec(cell, seed), played))) for one in self.rubrics
            ]

        def price(played: Rehearsal, case: Case) -> float:
            models = [cell.model_of(request.role, request.treated) for request, _ in played.calls]
            thought, paid = sum(reasoning_tokens(model, case) for model in models), 0.0
            for rubric, requests in scripted(played):
                more = SPEECH[case] * len(models) + (thought if rubric.content.reasoning else 0)
                for usage in requests:
                    read = usage.input_tokens + more // len(requests)
                    written = min(
                        usage.output_tokens + reasoning_tokens(self.model, case), self.model.max_tokens
                    )
                    paid += price_of(self.model, Usage(read, output_tokens=written), case)
            return paid

        return over_baselines(rehearsal, price)

    def _requests(self, rubric: Rubric, items: Sequence[RubricItem]) -> list[Usage]:
        @cache
        def frame(questions: tuple[str, ...]) -> int:
            """The tokens of a request whose item is empty."""
            (job,) = scoring_jobs(
                rubric, [replace(items[0], text="", background="", questions=questions)], self.model
            )
            (request,) = rehearse(job.spec).openings.values()
            return likely_usage(self.model, request, "").input_tokens

        return [
            Usage(
                frame(item.questions) + len(f"{item.text}{item.background}".encode()) // BYTES_PER_TOKEN,
                output_tokens=VERDICT_TOKENS * len(item.questions),
            )
            for item in items
        ]


def _items(rubric: Rubric, spec: RunSpec, played: Rehearsal) -> list[RubricItem]:
    thinks = (request for request, _ in played.calls if rubric.content.reasoning)
    return items_of(
        rubric, spec, with_reasoning(played.events, {(one.agent, one.turn): "Well." for one in thinks})
    )


def needed_judges(manifest: Manifest) -> Iterator[NeededJudge]:
    """The study's own judge, and any other whose scores a claim tests."""
    claimed = defaultdict[str, set[str]](set)
    for claim in AnalysisPlan.model_validate(manifest.analysis).claims:
        for metric in (name for test in claim.tests if test.judged for name in test.metric):
            rubric, _, judge = RatedName.of(metric)
            if judge and not judge.startswith(PERSON):
                claimed[judge].add(rubric)
    if manifest.judge:
        rubrics = study_rubrics(manifest, manifest.judge.rubrics, manifest.config_dir)
        claimed[manifest.judge.model.name] -= {rubric.name for rubric in rubrics}
        yield NeededJudge(manifest.judge.model, rubrics, named=True)
    for judge, names in ((judge, sorted(names)) for judge, names in claimed.items() if names):
        try:
            model, _ = side_model(manifest, [f"model={judge}"], manifest.config_dir)
            yield NeededJudge(model, study_rubrics(manifest, names, manifest.config_dir), named=False)
        except InputError as error:
            notice(f"The claims need {judge} as a judge, whose cost is left out. {error}")
