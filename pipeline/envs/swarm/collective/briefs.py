"""What members are shown. Every view has a size that does not grow with the swarm; detail is by ID."""

from typing import Any

from pipeline.core import clip, to_json
from pipeline.envs.swarm.collective.board import Board
from pipeline.envs.swarm.collective.evidence import Result
from pipeline.envs.swarm.collective.ledger import Task
from pipeline.envs.swarm.collective.members import MemberState
from pipeline.envs.swarm.collective.teams import Team
from pipeline.envs.swarm.exam import preview
from pipeline.envs.swarm.genes import Gene

GENES_SHOWN = 2
SHOWN = 12
PREVIEW = 80
ANSWER_PREVIEW = 300

View = dict[str, Any]


def compact(**fields: object) -> View:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def task_line(board: Board, task: Task) -> View:
    team = board.teams.around(task)
    return compact(
        task=task.id,
        type=task.kind,
        status=task.status,
        category=board.category(task),
        goal=preview(task.goal, PREVIEW),
        claimant=task.claimant,
        team=team and team.id,
    )


def team_view(team: Team) -> View:
    left = sum(part.live for part in team.task.parts)
    return compact(team=team.id, task=team.task.id, leader=team.leader, members=team.members, parts_left=left)


def gene_view(gene: Gene) -> View:
    latest = gene.capsules[-1] if gene.capsules else None
    return compact(
        gene=gene.id,
        version=gene.version,
        applies_when=gene.applies_when,
        strategy=gene.strategy,
        record=f"{gene.passed} of {gene.passed + gene.failed} uses passed",
        last_use=latest and latest.model_dump(include={"goal", "passed", "tokens"}),
    )


def result_line(board: Board, member: MemberState, result: Result) -> View:
    member.context.seen.add(result.id)
    task = board.ledger.tasks[result.task]
    return compact(
        result=result.id,
        task=task.id,
        problem=task.problem,
        answer=clip(result.answer, ANSWER_PREVIEW),
        standing=board.evidence.standing(result),
    )


def result_view(board: Board, member: MemberState, result: Result) -> View:
    verdict = board.evidence.verdicts.get(result.id)
    sources = [board.evidence.results[parent] for parent in result.parents[-2 * SHOWN :]]
    return result_line(board, member, result) | compact(
        answer=result.answer,
        evidence=result.evidence,
        author=result.author,
        time=round(result.time),
        independent_origins=board.evidence.support(result),
        sources=[result_line(board, member, source) for source in sources],
        disagrees_with=[rival.id for rival in board.evidence.rivals(result)][-SHOWN:],
        verdict=verdict and vars(verdict),
    )


def task_view(board: Board, member: MemberState, task: Task) -> View:
    """Earlier answers to the task itself are named but not shown, so a new attempt is independent."""
    team = board.teams.around(task)
    earlier = board.evidence.on(task.id)[-SHOWN:]
    return task_line(board, task) | compact(
        goal=None if task.problem else task.goal,
        problem=task.problem,
        parent=task.parent and task.parent.id,
        team=team and team_view(team),
        notes=task.notes[-4:],
        needs=[_outcome(board, member, needed) for needed in task.after[-SHOWN:]],
        parts=[_outcome(board, member, part) for part in task.parts],
        issues=[compact(type=i.type, about=i.about, detail=i.detail) for i in board.issues(task)[:SHOWN]],
        earlier_results={result.id: board.evidence.standing(result) for result in earlier},
    )


def brief(board: Board, member: MemberState, task: Task) -> str:
    """All that the claimant of a task needs to begin."""
    subject = task.parent if (task.kind == "plan" or task.is_check) and task.parent else task
    view = task_view(board, member, task)
    if task.kind == "plan":
        view["plan_of"] = task_view(board, member, subject)
    elif task.is_check:
        view.pop("goal")
        view |= compact(
            goal=None if subject.problem else subject.goal,
            problem=subject.problem,
            needs=[_outcome(board, member, needed) for needed in subject.after[-SHOWN:]],
            parts=[_outcome(board, member, part) for part in subject.parts if part.status == "done"],
        )
    else:
        text = board.exam.problem(task.problem).text if task.problem else task.goal
        genes = board.experience.library.ranked(f"{board.category(task)} {text}", GENES_SHOWN)
        view |= compact(genes=[gene_view(gene) for gene in genes])
    view |= compact(**board.briefing(task))
    prompt = f"task_{task.kind}"
    if task.kind == "review":
        draft = board.reviews.draft_of(task).result
        view["draft"] = compact(answer=draft.answer, evidence=draft.evidence)
        prompt += f"_{draft.form}"
    problem = board.exam.show(task.nearest_problem)
    return board.world.prompt(prompt, task=to_json(view), problem=problem)


def status(board: Board, member: MemberState) -> str:
    """Opens every context of a member."""
    view = compact(
        you=member.name,
        record=board.records.summary(member.name),
        teams=[team_view(team) for team in board.teams.of(member.name)],
        allowance_left=f"{max(1 - board.exam.spent / board.exam.allowance, 0):.0%}",
        suggested=member.offer and task_line(board, member.offer),
    )
    if held := board.ledger.claims.get(member.name):
        return board.world.prompt("member_resume", status=to_json(view), brief=brief(board, member, held))
    return board.world.prompt("member_wake", status=to_json(view))


def post(board: Board, member: MemberState) -> str:
    task = board.ledger.claims.get(member.name) or member.offer
    if task and task.subject is not task:
        return ""  # A message could give the answer away or sway a review, so it waits.
    letters = [to_json({"from": letter.sender, "text": letter.text}) for letter in member.open_post()]
    return board.world.prompt("member_post", messages="\n".join(letters)) if letters else ""


def _outcome(board: Board, member: MemberState, task: Task) -> View:
    line = compact(task=task.id, status=task.status, problem=task.problem, claimant=task.claimant)
    line |= compact(goal=None if task.problem else preview(task.goal, 2 * PREVIEW))
    if task.result and not task.live:
        return line | result_line(board, member, board.evidence.get(task.result))
    return line
