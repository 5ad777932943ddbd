"""A program's address on loopback, with synchronous clients."""

import re
import sys
from pathlib import Path

import httpx
import openai
import pytest

from pipeline.bridge import Program
from pipeline.core import Action, call
from pipeline.study.replay import replay
from pipeline.testing import run_in_process, simulate
from pipeline.testing.provider import FakeProvider
from tests.sweeps import one, paid, resume

HELLO = {"model": "any", "messages": [{"role": "user", "content": "Hello."}]}


def test_only_the_runs_own_key_gets_a_reply_and_only_while_it_lasts(monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "")
    seen = []

    class Asks(Program):
        def play(self):
            seen.append(endpoint := self.endpoint(name="ann"))
            client = openai.OpenAI(base_url=endpoint.base_url, api_key=endpoint.api_key)
            with pytest.raises(openai.AuthenticationError):
                client.with_options(api_key="guessed").chat.completions.create(**HELLO)
            with pytest.raises(openai.NotFoundError):
                client.models.list()
            streamed = client.chat.completions.create(**HELLO, stream=True)
            said = "".join(chunk.choices[0].delta.content or "" for chunk in streamed)
            return {
                "letters": len(said + client.responses.create(model="any", input="x" * 2_000_000).output_text)
            }

    run = simulate(Asks, lambda view: Action("Hi."))
    assert run.metrics() == {"letters": 6}
    assert seen[0].api_key not in repr(seen[0])
    with pytest.raises(httpx.ConnectError):
        httpx.post(f"{seen[0].base_url}/chat/completions", json=HELLO)


def multiplier(view):
    text = str([message["content"] for message in view.messages])
    a, b = map(int, re.search(r"What is (\d+) times (\d+)", text).groups())
    return call("final_answer", answer=str(a * b)) if str(a * b) in text else call("multiply", a=a, b=b)


def test_smolagents_is_stopped_midway_and_buys_no_reply_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    example = Path(__file__).parents[2] / "examples/smol_agent.py"
    with FakeProvider(policy=lambda view: multiplier(view) if len(view.messages) == 2 else 1 / 0) as provider:
        failed = run_in_process([str(example), *paid(provider), "reps=1", f"out={tmp_path}"])
        assert failed.sql("SELECT status, calls FROM runs").rows() == [("failed", 1)] * 2
        provider.policy = multiplier
        results = resume(tmp_path)
        assert sum(request.status == 200 for request in provider.requests) == 4
        assert one(results, "SELECT sum(cost_usd) FROM calls") == pytest.approx(provider.bill)
    assert results.sql("SELECT mean FROM estimates").rows() == [(1,)] * 2
    assert results.sql("FROM warnings WHERE kind <> 'at_ceiling'").is_empty()
    assert replay(tmp_path) == []
