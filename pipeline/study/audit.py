"""Executes some runs again as a sweep stores them, which costs nothing.

Under its own cell, a run must repeat. Under another cell, or another wording of a prompt, it must come to send another
request.

This happens in another process than the actors, so it also finds code that depends on the order of a set.
Where two cells' texts differ, only the text is swapped. Otherwise a setting also counts as arriving if it
changes an event. What was found is kept in OUT/env/findings.json.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Set
from dataclasses import replace

from pipeline.core.spec import TEXTS, Cell, RunSpec
from pipeline.results.editing import editing
from pipeline.results.statistics.ordering import places
from pipeline.results.store.findings import Findings, Reach, Unused, WordingReach
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.rows import Ended
from pipeline.study.rerunning import Rerun, Rerunner

REPEATED = (1, 8, 64, 512, 4096)
"""Which of a cell's runs in a sweep are repeated."""
MOST_PER_PAIR = 30
MOST_PAIRS, MOST_EXECUTIONS = 200, 500
LARGEST_RUN_BYTES = 64 << 20
"""To execute a larger run again would take several times that in memory, on the driver's machine."""


class Audit:
    def __init__(self, rerunner: Rerunner, manifest: Manifest, complete: Set[str]) -> None:
        self._rerunner, self._reader, self._complete = rerunner, rerunner.reader, set(complete)
        self._cells = {planned.cell.id: planned.cell for planned in manifest.cells}
        self._findings = Findings.read(self._reader.folder)
        self._stored: Counter[str] = Counter()
        self._executions = 0
        known = {(reach.cell, reach.baseline): reach for reach in self._findings.reach}
        pairs = itertools.islice(_pairs(manifest), MOST_PAIRS)
        self._findings.reach = [known.get(pair) or Reach(cell=pair[0], baseline=pair[1]) for pair in pairs]
        tried = {(reach.cell, reach.prompt): reach for reach in self._findings.wordings}
        self._findings.wordings = [
            tried.get((cell.id, prompt)) or WordingReach(cell=cell.id, prompt=prompt)
            for cell in itertools.islice(self._cells.values(), MOST_PAIRS)
            for prompt in cell.worded_prompts
        ]

    def examine(self, complete: Ended) -> None:
        before = self._findings.model_copy(deep=True)
        for spec, run in complete:
            if run.unused:
                self._findings.unused[spec.run_id] = Unused(
                    cell=spec.cell.id, replies=len(run.unused), cost_usd=sum(run.unused)
                )
            if self._executions < MOST_EXECUTIONS and run.size <= LARGEST_RUN_BYTES:
                self._complete.add(spec.run_id)
                self._examine(spec)
        if self._findings != before:
            with editing(self._reader):
                self._findings.write(self._reader.folder)

    def _examine(self, spec: RunSpec) -> None:
        cell_id, unrepeatable = spec.cell.id, self._findings.unrepeatable
        self._stored[cell_id] += 1
        due = self._stored[cell_id] in REPEATED and cell_id not in unrepeatable
        if due and (found := self._rerun(spec, spec.cell, ask_policies=True).difference):
            unrepeatable[cell_id] = found
        for reach in self._findings.reach:
            other = {reach.cell: reach.baseline, reach.baseline: reach.cell}.get(cell_id)
            if other and not reach.reached and reach.runs < MOST_PER_PAIR:
                # Each seed is tried once, when the later of its two runs is stored.
                partner = replace(spec, cell=self._cells[other])
                if partner.run_id in self._complete:
                    reach.runs, reach.reached = reach.runs + 1, self._reaches(spec, partner)
        for one in self._findings.wordings:
            if (
                one.cell == cell_id
                and one.runs < MOST_PER_PAIR
                and one.prompt not in self._findings.prompts_read
            ):
                again = self._rerun(spec, _next_wording(spec, one.prompt), ask_policies=False)
                one.runs, one.reached = one.runs + 1, not again.same_requests

    def _reaches(self, one: RunSpec, other: RunSpec) -> bool:
        """A text is meant for the model, whatever else differs. A setting may act on the score alone."""
        if not (one.cell.worded(one.seed).condition_text or one.cell.inject):
            one, other = other, one
        texts = {name: getattr(other.cell, name) for name in TEXTS}
        reworded = one.cell.model_copy(update=texts)
        by_text = reworded.id != one.cell.id
        again = self._rerun(one, reworded if by_text else other.cell, ask_policies=False)
        # A mix marks its agents' spawn events, even if that is all that it does.
        ours, theirs = ([e for e in run.events if e.kind != "spawn"] for run in (again.record, again.stored))
        return not (again.same_requests and (by_text or ours == theirs))

    def _rerun(self, spec: RunSpec, under: Cell, ask_policies: bool) -> Rerun:
        self._executions += 1
        return self._rerunner.rerun(spec, under, ask_policies)


def _next_wording(spec: RunSpec, prompt: str) -> Cell:
    """The run's cell, with only that prompt in the wording of the next seed."""
    own, following = (spec.cell.worded(seed) for seed in (spec.seed, spec.seed + 1))
    return own.model_copy(update={"prompts": own.prompts | {prompt: following.prompts[prompt]}})


def _pairs(manifest: Manifest) -> Iterator[tuple[str, str]]:
    """The cells that a contrast compares, if they have the same models. The condition's pairs come first."""
    for factor in manifest.factors:
        alike: defaultdict[str, list[Cell]] = defaultdict(list)
        positions = places({factor.key: factor.levels}, [planned.levels for planned in manifest.cells])
        for _, planned in sorted(zip(positions, manifest.cells, strict=True), key=lambda pair: pair[0]):
            others = [planned.levels[other.key] for other in manifest.factors if other is not factor]
            models = {role: model.identity() for role, model in planned.cell.models.items()}
            if factor.key in ("mix.text", "mix.seats", "mix.role") and not (
                planned.cell.mix and planned.cell.mix.treated
            ):
                continue  # With nobody treated, these are meant to make no difference.
            alike[repr((others, models, planned.cell.clock))].append(planned.cell)
        for cells in (cells for cells in alike.values() if not cells[0].fork):
            yield from ((cell.id, baseline.id) for baseline, cell in itertools.combinations(cells, 2))
