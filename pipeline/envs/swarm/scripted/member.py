"""Scripted play for a member of the swarm.

Left to itself it splits every multi-step problem among a team. With the option `gene`, an aggregator who
sees that all the parts passed their checks publishes the gene "do them yourself". That saves the parts'
claims and checks, but leaves their errors unchecked, so verdicts decide whether the gene lasts.
"""

from functools import partial
from typing import Any

from pipeline.core import Action, call
from pipeline.envs.swarm.questions import combine, is_multi_step
from pipeline.envs.swarm.scripted.reading import Call, SeenContext, problems_in, records_in
from pipeline.envs.swarm.scripted.repair import repair

IN_ONE_GO = {
    "applies_when": "A multi-step problem whose subproblems each take one calculation.",
    "keywords": ["subproblems"],
    "strategy": "Solve the revealed subproblems yourself and add them up, without splitting the task.",
}

Brief = dict[str, Any]


def member(context: SeenContext) -> Action:
    status = records_in(context.told[0], "you")[0]
    claims = context.done("claim_task")
    shown = claims[-1].output if claims else context.told[0]
    briefs = records_in(shown, "task")
    if not briefs:
        return _find_work(context, status)
    brief, (problem, text) = briefs[0], next(iter(problems_in(shown).items()))
    if context.fails(brief["task"]):
        return Action()
    if "check" in brief and "run_check" in context.tools:
        return repair(context, brief)
    if context.view.text_only:
        return Action("Nothing to carry over.")
    calls = _plan(brief) if brief["type"] == "plan" else _solve(context, brief, problem, text)
    if (team := brief.get("team")) and status["you"] not in team["members"]:
        calls.insert(0, ("join_team", {"team": team["team"]}))
    if "review_work" in context.tools:
        calls = [
            (tool, {**given, "form": "value"} if tool == "report_result" else given) for tool, given in calls
        ]
    made = [(exchange.tool, exchange.arguments) for exchange in context.exchanges]
    return Action(calls=[planned for planned in calls if planned not in made])


def _find_work(context: SeenContext, status: Brief) -> Action:
    if not context.exchanges:
        return call("claim_task", task=status["suggested"]["task"]) if "suggested" in status else Action()
    last = context.exchanges[-1]
    if last.tool != "list_tasks":
        return call("list_tasks")
    tasks = records_in(last.output, "open")[0]["tasks"]
    return call("claim_task", task=tasks[0]["task"]) if tasks else Action()


def _solve(context: SeenContext, brief: Brief, problem: str, text: str) -> list[Call]:
    task = brief["task"]
    attempt = partial(context.attempt, number=brief["attempt"] - 1)
    answer = attempt(brief.get("goal", text) if "problem" not in brief else text)
    if answer == "unknown" and brief["attempt"] > 1:
        return [("release_task", {"task": task, "reason": "I cannot solve it."})]
    if not is_multi_step(text) or "problem" not in brief or "reveal_steps" not in context.tools:
        return [("report_result", {"task": task, "answer": answer, "evidence": "Worked out from the text."})]
    steps = context.revealed(problem)
    if steps is None:
        return [("reveal_steps", {"problem": problem, "answer": answer})]
    parts = {
        part["problem"]: part for part in brief.get("parts", ()) if "answer" in part and "problem" in part
    }
    used = [parts[name] for name in steps if name in parts]
    gene = next((g for g in brief.get("genes", ()) if g["strategy"] == IN_ONE_GO["strategy"]), None)
    refused = any(exchange.tool == "split_task" and not exchange.ok for exchange in context.exchanges)
    may_split = "split_task" in context.tools and brief["type"] != "verify" and not refused
    if may_split and not (used or gene):
        split = {"task": task, "parts": [{"problem": name} for name in steps], "note": f"Step 1 is {answer}."}
        return [("split_task", split), *[("form_team", {"task": task})] * ("team" not in brief)]
    values = [parts[name]["answer"] if name in parts else attempt(steps[name]) for name in steps]
    calls: list[Call] = [("use_gene", {"gene": gene["gene"]})] if gene and not used else []
    all_passed = [part["standing"] for part in used] == ["verified"] * len(steps)
    # Its gene saves tokens by construction, which must not pass for what experience is worth.
    publishes = context.view.options.get("gene", False)
    if (
        publishes
        and all_passed
        and not gene
        and brief["type"] != "verify"
        and "publish_gene" in context.tools
    ):
        calls.append(("publish_gene", IN_ONE_GO))
    evidence = f"Step 1 is {answer}. The subproblems give {' + '.join(values)}."
    report = {"task": task, "answer": combine(values), "evidence": evidence}
    return [*calls, ("report_result", {**report, "sources": [part["result"] for part in used]})]


def _plan(brief: Brief) -> list[Call]:
    """Cancel duplicates, and give each gap one more part. A verified result outranks a dissent."""
    plan = brief["plan_of"]
    problems = {part["task"]: part.get("problem") for part in plan["parts"]}
    calls: list[Call] = []
    for issue in plan.get("issues", ()):
        problem = problems.get(issue["about"], issue["about"])
        if issue["type"] == "duplicate":
            calls.append(("revise_task", {"task": issue["about"], "cancel": True}))
        elif issue["type"] == "gap" and problem:
            calls.append(("split_task", {"task": plan["task"], "parts": [{"problem": problem}]}))
    report = {"task": brief["task"], "answer": f"Made {len(calls)} changes.", "evidence": "See the issues."}
    return [*calls, ("report_result", report)]
