"""What the solver returns. It is read from events, so a run that was cut off gives what it has."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from pipeline.core import Frozen
from pipeline.envs.swarm.collective.evidence import Check
from pipeline.envs.swarm.project import Project, changes
from pipeline.questions import Question
from pipeline.solver.projects import left_files, write_files

if TYPE_CHECKING:
    from pipeline.results.api import Results


class Finding(Frozen):
    """One member's result. `sources` are the results that it rests on."""

    result: str
    task: str
    author: str
    time: float
    answer: str
    evidence: str
    sources: tuple[str, ...]
    standing: Literal["verified", "rejected", "unverified"]
    verifier: str | None
    verdict: str | None
    checked_by: Check | None = None


class OpenTask(Frozen):
    task: str
    type: str
    status: str
    goal: str


class Answer(Frozen):
    id: str
    problem: str
    answer: str | None
    verified: bool
    verified_by: Check | None = Field(
        None,
        description="Your command; agreement of members who reached it apart; or a review of its steps or standards.",
    )
    support: int = Field(description="The independent origins of the answer.")
    stopped: str | None = Field(description="Why the swarm gave up on the problem, if it did.")
    evidence: tuple[Finding, ...] = Field(description="The answer's own result comes first.")
    open: tuple[OpenTask, ...]
    files: str | None = Field(None, description="The folder that holds its files, if any changed.")
    changed: tuple[str, ...] = Field((), description="The files that were added or changed.")
    deleted: tuple[str, ...] = ()


class Solution(Frozen):
    status: Literal["complete", "paused", "failed"]
    error: str | None
    answers: tuple[Answer, ...]
    cost_usd: float
    tokens: int
    scripted: bool = Field(description="No language model gave these answers.")
    out: str
    exit_status: int
    check: str | None = Field(None, description="The user's command that decided what is verified.")
    baseline: bool = Field(False, description="A single agent gave these answers.")

    @property
    def answer(self) -> str | None:
        """The answer to the only problem."""
        if len(self.answers) > 1:
            raise ValueError(f"There are {len(self.answers)} problems. Their answers are in `.answers`.")
        return self.answers[0].answer

    @property
    def verified(self) -> bool:
        return all(answer.verified for answer in self.answers)


def solution_of(results: "Results") -> Solution:
    findings = {
        row["result"]: Finding(**row)
        for row in results.sql(
            f"SELECT {', '.join(Finding.model_fields)} FROM swarm_results ORDER BY seq"
        ).to_dicts()
    }
    best: dict[str, tuple[Finding, int]] = {}
    judged = "SELECT payload FROM events WHERE kind IN ('result', 'verdict') ORDER BY seq"
    for event in map(json.loads, results.sql(judged)["payload"]):
        best[event["task"]] = findings[event["best"]["result"]], event["best"]["support"]
    tasks: defaultdict[str, list[dict[str, str]]] = defaultdict(list)
    for task in results.sql(
        "SELECT task, type, status, goal, reason FROM swarm_tasks ORDER BY seq"
    ).to_dicts():
        tasks[task["task"].split(".")[0]].append(task)
    cell = results.manifest.cells[0].cell
    problems = [Question(**question) for question in results.listed("source")]
    answers = [_answer(problem, tasks[problem.id], best, findings) for problem in problems]
    project = Project(**cell.settings.get("project") or {})
    left = left_files(results, project)
    for index, answer in enumerate(answers):
        leading = best[answer.id][0] if answer.id in best else None
        # Work may have gone on after a result that failed the check.
        source = leading.result if leading and leading.standing != "rejected" else answer.id
        files = left.get(source, project.files)
        if changed := changes(project.files, files):
            place = "files" if len(answers) == 1 else f"files/{answer.id}"
            written = {
                "files": write_files(results.folder, place, files),
                "changed": tuple(name for name in changed if name in files),
                "deleted": tuple(name for name in changed if name not in files),
            }
            answers[index] = answer.model_copy(update=written)
    runs = results.sql("SELECT status, error, cost_usd, input_tokens + output_tokens AS tokens FROM runs")
    unstarted = {"status": "paused", "error": None, "cost_usd": 0.0, "tokens": 0}
    return Solution(
        **next(iter(runs.to_dicts()), unstarted),
        answers=tuple(answers),
        scripted=results.manifest.scripted,
        out=results.folder.out,
        exit_status=results.exit_status or int(bool(project.check) and not all(a.verified for a in answers)),
        check=project.check,
        baseline=cell.settings["arm"] == "alone",
    )


def _answer(
    problem: Question,
    tasks: list[dict[str, str]],
    best: Mapping[str, tuple[Finding, int]],
    findings: Mapping[str, Finding],
) -> Answer:
    tasks = tasks or [{"task": problem.id, "type": "execute", "status": "open", "goal": problem.text[:200]}]
    leading, support = best.get(problem.id, (None, 0))
    verified = leading is not None and leading.standing == "verified"
    # Without a verified answer, the best result of every part is what there is to show.
    shown = [best[task["task"]][0] for task in tasks[: 1 if verified else None] if task["task"] in best]
    unfinished = [task for task in tasks if task["status"] not in ("done", "cancelled") and not verified]
    return Answer(
        id=problem.id,
        problem=problem.text,
        answer=leading.answer if leading else None,
        verified=verified,
        verified_by=leading.checked_by if leading and verified else None,
        support=support,
        stopped=tasks[0]["reason"] if tasks[0]["status"] == "stopped" else None,
        evidence=_with_sources(shown, findings),
        open=tuple(OpenTask(**{name: task[name] for name in OpenTask.model_fields}) for task in unfinished),
    )


def _with_sources(shown: Iterable[Finding], findings: Mapping[str, Finding]) -> tuple[Finding, ...]:
    chain = list(shown)
    for finding in chain:
        chain += [findings[source] for source in finding.sources if findings[source] not in chain]
    return tuple(chain)
