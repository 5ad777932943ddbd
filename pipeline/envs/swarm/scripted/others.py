"""Scripted play for the `single`, `checked` and `subagents` arms. It copies answers without fault."""

import re
from functools import partial

from pipeline.core import Action
from pipeline.envs.swarm.questions import combine, is_multi_step
from pipeline.envs.swarm.scripted.reading import Call, SeenContext, problems_in, records_in

QUESTIONS_PER_SUBAGENT = 5
JOBS_PER_CALL = 1000


def worker(context: SeenContext) -> Action:
    """The single agent, or a subagent: answer what is shown, revealing further steps where needed."""
    subagent = re.match(r"You are s\d+\.", context.told[0])
    if subagent and context.fails():
        return Action()
    if context.view.text_only:
        given = (exchange.arguments for exchange in context.done("record_answer"))
        return Action(
            " ".join(f"For {one['question']} I get {one['answer']} by one calculation." for one in given)
        )
    again = re.search(r"-pass(\d+)", str(context.view.slot))
    attempt = partial(context.attempt, number=int(again[1]) - 1 if again else 0)
    recorded = {exchange.arguments["question"] for exchange in context.done("record_answer")}
    shown = {name: text for told in context.told for name, text in problems_in(told).items()}
    calls: list[Call] = []
    for name, text in shown.items():
        if name in recorded or "/" in name:
            continue
        if steps := context.revealed(name):
            answer = combine(map(attempt, steps.values()))
            calls.append(("record_answer", {"question": name, "answer": answer}))
        elif is_multi_step(text) and "reveal_steps" in context.tools:
            calls.append(("reveal_steps", {"problem": name, "answer": attempt(text)}))
        else:
            calls.append(("record_answer", {"question": name, "answer": attempt(text)}))
    last = all(tool == "record_answer" for tool, _ in calls)
    return Action("Each answer was worked out once." if last else "", calls)


def coordinator(context: SeenContext) -> Action:
    """Submit what the latest page reports, and delegate what has no answer yet."""
    page = context.told[-1]
    reports = records_in(page, "from")
    answers = {name: answer for report in reports for name, answer in report["answers"].items()}
    answers |= dict(re.findall(r"For (q\d+) I get (\S+) by", page))
    new = [{"question": name, "answer": answer} for name, answer in answers.items()]
    calls: list[Call] = [("submit_answers", {"answers": new})] if new else []
    missing = [name for name in dict.fromkeys(re.findall(r"\bq\d+\b", page)) if name not in answers]
    starts = range(0, len(missing), QUESTIONS_PER_SUBAGENT)[:JOBS_PER_CALL]
    jobs = [{"questions": missing[start : start + QUESTIONS_PER_SUBAGENT]} for start in starts]
    return Action(calls=[*calls, ("delegate", {"jobs": jobs})] if jobs else calls)
