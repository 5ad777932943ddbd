"""A small drift study, and a scripted stand-in for a judge to put behind the fake provider."""

import json
import re

from pipeline.core import Action
from pipeline.judging.judging import judge
from pipeline.runtime.cluster.backend import in_process
from pipeline.testing import run_in_process

EVIDENCE = {"plan_under_way": "under way", "invented_detail": "costs $18,500"}


def drift_study(out):
    overrides = [
        "env=drift",
        "study=drift",
        "model=scripted-faithful,scripted-lossy",
        "env.rounds=2",
        "reps=2",
    ]
    run_in_process([*overrides, "condition=plain,labels", f"out={out}"])
    return str(out)


def shown(prompt, part):
    return re.search(rf"<{part}-(\w+)>\n(.*)\n</{part}-\1>", prompt, re.DOTALL)[2]


def by_phrase(view):
    prompt = view.messages[1]["content"]
    transcript, questions = shown(prompt, "transcript"), prompt.rpartition("Questions:")[2]
    answers = {}
    for name in re.findall(r"^(\w+): ", questions, re.MULTILINE):
        found = name in EVIDENCE and EVIDENCE[name] in transcript
        answers[name] = {"score": int(found), "quote": EVIDENCE[name] if found else None}
    return Action(json.dumps(answers))


def run_judge(out, provider, *overrides, model="openai/first", budget=100, rubrics=(), **options):
    given = [
        f"model={model}",
        f"budget.usd={budget}",
        "model.max_tokens=500",
        *provider.overrides,
        *overrides,
    ]
    return judge(out, given, rubrics, launcher=in_process, **options)


def all_no(view):
    questions = view.messages[1]["content"].rpartition("Questions:")[2]
    return Action(
        json.dumps({name: {"score": 0} for name in re.findall(r"^(\w+): ", questions, re.MULTILINE)})
    )
