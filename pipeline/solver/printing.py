"""A solution as text for a terminal."""

import textwrap

from pipeline.envs.swarm.exam import preview
from pipeline.solver.solution import Answer, Solution
from pipeline.terminal import say

BASES: dict[str | None, str] = {
    "agreement": "by agreement: {} members reached it apart, and nobody read their working",
    "steps": "by review: another member checked each step",
    "standards": "by review: another member checked it against the standards",
}


def print_solution(solution: Solution) -> None:
    for answer in solution.answers:
        if len(solution.answers) > 1:
            say(f"Problem {answer.id}: {preview(answer.problem, 100)}")
        _print_answer(answer, solution.check)
        say()
    say(f"Cost: ${solution.cost_usd:.4f} for {solution.tokens:,} tokens")
    if solution.baseline:
        say("This is the baseline: a single agent, and no swarm.")
    if solution.scripted:
        say("These answers come from a scripted agent, not a language model.")


def _print_answer(answer: Answer, check: str | None) -> None:
    say(f"Answer: {'none yet' if answer.answer is None else answer.answer}")
    why = f"; stopped for {answer.stopped.replace('_', ' ')}" if answer.stopped else ""
    basis = BASES.get(answer.verified_by, "independent origins: {}").format(answer.support)
    if check:
        basis = f"{check} {'passes' if answer.verified else 'has not passed'}"
    say(f"Verified: {'yes' if answer.verified else 'no'} ({basis}{why})")
    if answer.files:
        read = check or answer.verified_by in ("steps", "standards")
        say(f"Files: {answer.files}{'' if read else ' (nobody has checked them)'}")
    for label, names in (("changed", answer.changed), ("deleted", answer.deleted)):
        if names:
            say(f"  {label}: {', '.join(names)}")
    if answer.evidence:
        say("Evidence:")
    for finding in answer.evidence:
        sources = f", from {', '.join(finding.sources)}" if finding.sources else ""
        say(f"  {finding.result} on {finding.task} by {finding.author}{sources}: {finding.answer}")
        say(textwrap.indent(finding.evidence, "    "))
        verdict = (
            f"{finding.standing} by {finding.verifier}: {finding.verdict}"
            if finding.verifier
            else "unverified"
        )
        say(textwrap.indent(verdict, "    "))
    if answer.open:
        say("Open:")
    for task in answer.open:
        say(f"  {task.task} ({task.type}, {task.status}): {task.goal}")
