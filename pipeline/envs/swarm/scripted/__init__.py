"""`scripted-solver`: an algorithm that plays every part in every arm. It is not a language model.

It solves generated problems from their text. `model.options` may set `error_rate`, the chance that
one attempt at one step is wrong, and `failure_rate`, the share of members and subagents that fall
silent in the middle of a task. The nth attempt at a step is the same draw in every
arm, and `repeat_rate` is the chance that it only repeats the first.
"""

from pipeline.core import Action, View
from pipeline.envs.swarm.scripted.member import member
from pipeline.envs.swarm.scripted.others import coordinator, worker
from pipeline.envs.swarm.scripted.reading import SeenContext


def solver(view: View) -> Action:
    context = SeenContext(view)
    if "report_result" in context.tools:
        return member(context)
    return coordinator(context) if "delegate" in context.tools else worker(context)
