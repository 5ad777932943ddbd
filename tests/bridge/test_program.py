"""An agent of the user's own, behind the official client."""

import asyncio
import itertools
import json
import re
import sys
import time
from pathlib import Path

import openai
import pytest
from pydantic import BaseModel

from pipeline.bridge import Program
from pipeline.core import Action, call, external
from pipeline.report.server import PageRequest
from pipeline.report.viewer.app import Viewer
from pipeline.study.replay import replay
from pipeline.testing import run_in_process, simulate
from pipeline.testing.provider import FakeProvider
from tests.sweeps import one, paid, resume

EXAMPLES = Path(__file__).parents[2] / "examples"
ADD = {
    "name": "add",
    "description": "Add.",
    "parameters": {"type": "object", "properties": {"n": {"type": "integer"}}},
}


class Verdict(BaseModel):
    good: bool


def program(body):
    return type("Mine", (Program,), {"play": body, "__qualname__": "<locals>.Mine"})


async def say(client, text, **more):
    reply = await client.chat.completions.create(
        model="any", messages=[{"role": "user", "content": text}], **more
    )
    return reply.choices[0].message.content


def adder(view):
    if view.tools and view.messages[-1]["role"] != "tool":
        return call("add", n=2)
    return Action('{"good": true}' if "Judge" in view.messages[-1]["content"] else "One. STOP Two.")


async def every_way(self):
    client, said = self.client(), []
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Go."}]},
    ]
    tools = [{"type": "function", "function": ADD | {"strict": True}}]
    async with client.chat.completions.stream(
        model="any", messages=messages, tools=tools, temperature=0
    ) as stream:
        message = (await stream.get_final_completion()).choices[0].message
    messages += [message, {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "Four."}]
    said.append(
        (await client.chat.completions.create(model="any", messages=messages, tools=tools, stop="STOP"))
        .choices[0]
        .message.content
    )

    other, tools = self.client("judge"), [{"type": "function", **ADD}]
    async with other.responses.stream(
        model="any", instructions="Be fair.", input="Go.", tools=tools
    ) as stream:
        first = await stream.get_final_response()
    result = {"type": "function_call_output", "call_id": first.output[0].call_id, "output": "Five."}
    said.append(
        (
            await other.responses.create(
                model="any", previous_response_id=first.id, input=[result], tools=tools
            )
        ).output_text
    )
    said.append(
        (await other.responses.parse(model="any", input="Judge.", text_format=Verdict)).output_parsed.good
    )
    parsed = await client.chat.completions.parse(
        model="any", messages=[{"role": "user", "content": "Judge."}], response_format=Verdict
    )
    self.world.emit(None, "said", said=[*said, parsed.choices[0].message.parsed.good])
    return {"tokens": parsed.usage.total_tokens > 0}


@pytest.mark.parametrize(
    "model",
    [
        ["model=openai/fake"],
        ["model=openai/fake", "model.api=responses"],
        ["model=openai/fake", "model.tools=json"],
        ["model=anthropic/claude-haiku-5-5", "model.reasoning_effort=low", "model.max_tokens=4000"],
    ],
    ids=["chat", "responses", "json", "anthropic"],
)
def test_both_apis_with_tools_formats_and_streams_reach_any_model(tmp_path, model):
    with FakeProvider(policy=adder) as provider:
        results = run_in_process(program(every_way), [*paid(provider), *model, "reps=1", f"out={tmp_path}"])
    assert one(results, "SELECT error FROM runs") is None
    said = json.loads(one(results, "SELECT payload FROM events WHERE kind = 'said'"))["said"]
    assert said == ["One. ", "One. STOP Two.", True, True]
    assert one(results, "SELECT sum(cost_usd) FROM calls") == pytest.approx(provider.bill)
    assert "good" in json.dumps(provider.requests[-1].body)
    contexts = results.sql(
        "SELECT agent, list(context ORDER BY turn) FROM calls GROUP BY 1 ORDER BY 1"
    ).rows()
    assert contexts == [("agent", [0, 0, 1]), ("judge", [0, 1, 2])]
    outputs = results.sql("SELECT payload ->> 'output' FROM events WHERE kind = 'tool' ORDER BY seq").rows()
    assert outputs == [("Four.",), ("Five.",)]
    assert "temperature" in one(results, "SELECT payload FROM events WHERE kind = 'ignored_parameters'")
    assert replay(tmp_path) == []
    page = Viewer(results.folder)(PageRequest("GET", "/run", {"id": one(results, "SELECT run_id FROM runs")}))
    assert all(words in page.body for words in ("Be brief.", "Four.", "and history"))


def test_the_cap_pauses_a_program_that_catches_everything_and_the_rest_is_bought_once(tmp_path):
    async def stubborn(self):
        async def one_answer(text):
            try:
                return await say(self.client(), text)
            except Exception:
                return "fallback"

        answers = [await asyncio.gather(*(one_answer(f"Question {n}.") for _ in range(3))) for n in range(4)]
        return {"fallbacks": sum(answers, []).count("fallback")}  # noqa: RUF017

    with FakeProvider(policy=lambda view: Action("Word. " * 120), delay=(0, 0.02)) as provider:
        paused = run_in_process(program(stubborn), [*paid(provider, 0.006), "reps=1", f"out={tmp_path}"])
        assert (one(paused, "SELECT status FROM runs"), 0 < provider.bill <= 0.006) == ("paused", True)
        assert one(paused, "SELECT count(*) FROM calls") == len(provider.requests) < 12
        results = resume(tmp_path, "budget.usd=1")
        assert (one(results, "SELECT value FROM metrics"), len(provider.requests)) == (0, 12)
    assert replay(tmp_path) == []


def test_a_resumed_program_that_asks_differently_pays_and_is_warned_about(tmp_path):
    executions, fetched = itertools.count(), []

    async def drifting(self):
        execution = next(executions)
        await say(self.client(), await self.call(lambda: fetched.append(1) or "The same."))
        await say(self.client(), f"It is {execution} o'clock.")
        assert execution
        return {"done": True}

    with FakeProvider() as provider:
        run_in_process(program(drifting), [*paid(provider), "reps=1", f"out={tmp_path}"])
        results = resume(tmp_path)
        assert (results.exit_status, len(provider.requests), fetched) == (0, 3, [1])
    assert "asked differently in 1 of its runs, so 1 replies" in one(results, "SELECT message FROM warnings")
    unused = one(results, "SELECT (payload ->> 'cost_usd')::DOUBLE FROM effects WHERE key LIKE 'reply/%'")
    assert unused + one(results, "SELECT cost_usd FROM runs") == pytest.approx(provider.bill)


def test_a_reply_that_the_program_gave_up_on_is_still_stored(tmp_path):
    async def hasty(self):
        client = self.client()
        await asyncio.to_thread(asyncio.run, say(client, "From another thread."))
        asking = asyncio.create_task(say(client, "Quick!"))
        await asyncio.sleep(0.3)
        assert asking.cancel()

    with FakeProvider(delay=1.5) as provider:
        results = run_in_process(program(hasty), [*paid(provider), "reps=1", f"out={tmp_path}"])
    assert results.sql("SELECT status, calls FROM runs").rows() == [("complete", 2)]


def test_a_limit_reaches_the_program_as_an_error_of_the_api():
    async def endless(self):
        with pytest.raises(openai.BadRequestError, match=r"env\.turn_limit=3"):
            while True:
                await say(self.client(), "More.")

    (end,) = simulate(program(endless), adder, turn_limit=3).events("end")
    assert (end["ending"], end["turns"]) == ("turn_limit", 3)


@pytest.mark.parametrize(
    ("asking", "words"),
    [
        (lambda client: client.embeddings.create(model="any", input="x"), "/v1/embeddings"),
        (lambda client: say(client, "x", n=2), "several choices"),
        (lambda client: say(client, [{"type": "image_url", "image_url": {"url": "x"}}]), "type 'image_url'"),
        (
            lambda client: client.responses.create(model="any", input="x", tools=[{"type": "web_search"}]),
            "'web_search'",
        ),
    ],
)
def test_what_the_cap_cannot_bound_fails_the_run(asking, words):
    async def body(self):
        await asking(self.client())

    with pytest.raises(RuntimeError, match=words):
        simulate(program(body), adder)


def test_an_unused_treatment_and_a_program_that_does_not_repeat_are_warned_about(tmp_path):
    async def untreated(self):
        await say(self.client(), "Go.")

    async def erratic(self):
        await say(self.client(), f"It is {time.time()}.")

    with FakeProvider() as provider:
        study = [*paid(provider), "reps=1", "conditions.a.text="]
        alike = run_in_process(
            program(untreated), [*study, "conditions.b.text=Hurry.", f"out={tmp_path}/alike"]
        )
        changing = run_in_process(program(erratic), [*study, f"out={tmp_path}/changing"])
    assert one(alike, "SELECT kind FROM warnings") == "identical_requests"
    assert one(changing, "SELECT kind FROM warnings") == "not_repeatable"


def multiplier(view):
    """Hands over if it can, multiplies with the tool, and answers."""
    names = [tool["function"]["name"] for tool in view.tools]
    a, b = map(int, re.search(r"(\d+) × (\d+)", str([m["content"] for m in view.messages])).groups())
    if "multiply" not in names:
        return call(names[0])
    last = view.messages[-1]["content"]
    return Action(f'{{"product": {last}}}') if last.isdigit() else call("multiply", a=a, b=b)


@pytest.mark.parametrize(("file", "calls"), [("graph_agent.py", 2), ("sdk_agent.py", 3)])
def test_a_frameworks_agent_is_stopped_midway_and_buys_no_reply_twice(tmp_path, monkeypatch, file, calls):
    monkeypatch.setattr(sys, "path", list(sys.path))
    with FakeProvider(policy=multiplier) as provider:
        provider.policy = lambda view: multiplier(view) if view.messages[-1]["role"] == "user" else 1 / 0
        failed = run_in_process([str(EXAMPLES / file), *paid(provider), "reps=1", f"out={tmp_path}"])
        assert failed.sql("SELECT status, calls FROM runs").rows() == [("failed", 1)] * 2
        assert (
            failed.sql("SELECT payload ->> 'turn' FROM events WHERE kind = 'run_failure'").rows()
            == [("1",)] * 2
        )
        provider.policy = multiplier
        results = resume(tmp_path, "reps=2")
        assert sum(request.status == 200 for request in provider.requests) == 4 * calls
    assert results.sql("SELECT n, mean FROM estimates").rows() == [(2, 1)] * 2
    assert replay(tmp_path) == []


def test_an_unsafe_call_whose_arguments_change_is_not_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.bridge.program.running.PATIENCE_S", 0.1)
    sent, numbers = [], itertools.count()
    send = external(sent.append, repeat=False)

    async def body(self):
        await self.call(send, next(numbers))
        await say(self.client(), "Go.")

    with FakeProvider(api_key="right") as provider:
        run_in_process(program(body), ["reps=1", f"out={tmp_path}", *paid(provider)])
        provider.api_key = None
        assert "with other arguments" in one(resume(tmp_path), "SELECT error FROM runs")
    assert sent == [0]


def test_agents_whose_calls_look_alike_each_get_their_own_history_back(tmp_path):
    moves = [{"type": "function", "function": ADD | {"name": name}} for name in ("cooperate", "defect")]

    async def dilemma(self):
        histories = {name: [{"role": "user", "content": name}] for name in ("cooperate", "defect")}
        for _ in range(2):
            for name, history in histories.items():
                client = self.client("agent", name)
                reply = await client.chat.completions.create(model="any", messages=history, tools=moves)
                said = reply.choices[0].message
                history += [said, {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": name}]

    with FakeProvider(policy=lambda view: call(view.messages[1]["content"], n=1)) as provider:
        settings = [*paid(provider), "model.tools=json", "reps=1", f"out={tmp_path}"]
        assert run_in_process(program(dilemma), settings).exit_status == 0
    sent = [request.body["messages"] for request in provider.requests[2:]]
    assert [json.loads(messages[2]["content"])["action"]["tool"] for messages in sent] == [
        "cooperate",
        "defect",
    ]


def test_signed_thinking_stays_behind_in_a_hand_off(tmp_path):
    async def handing_off(self):
        client, tools = self.client(), [{"type": "function", "function": ADD}]
        messages = [{"role": "user", "content": "Go."}]
        said = (
            (await client.chat.completions.create(model="any", messages=messages, tools=tools))
            .choices[0]
            .message
        )
        messages += [said, {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": "Four."}]
        for system in ([], [{"role": "system", "content": "You take over."}]):
            await client.chat.completions.create(model="any", messages=[*system, *messages], tools=tools)

    with FakeProvider(policy=adder) as provider:
        claude = ["model=anthropic/claude-haiku-5-5", "model.reasoning_effort=low", "model.max_tokens=4000"]
        assert (
            run_in_process(
                program(handing_off), [*paid(provider), *claude, "reps=1", f"out={tmp_path}"]
            ).exit_status
            == 0
        )
    assert ["signature" in json.dumps(request.body) for request in provider.requests] == [False, True, False]
