"""A server of the user's own is called without LiteLLM, and must not be able to tell."""

import asyncio
import dataclasses
import subprocess
import sys

import pytest

from pipeline.models import direct
from pipeline.testing.provider import FakeProvider
from tests.models.calling import converse, model_at

OPTIONS = {
    "chat_template_kwargs": {"enable_thinking": False},
    "extra_body": {"guided": ["a"]},
    "frequency_penalty": 0.1,
    "logit_bias": {"7": 1},
    "logprobs": True,
    "min_p": 0.1,
    "parallel_tool_calls": False,
    "presence_penalty": 0.2,
    "repetition_penalty": 1.1,
    "response_format": {"type": "json_object"},
    "seed": 3,
    "stop": ["END"],
    "top_k": 5,
    "top_logprobs": 2,
    "top_p": 0.9,
}


def both_ways(monkeypatch, talk):
    found = []
    for through_litellm in (False, True):
        if through_litellm:
            monkeypatch.setattr(direct, "serves", lambda model: False)
        with FakeProvider() as provider:
            replies = asyncio.run(talk(provider))
        plain = [
            dataclasses.replace(reply, endpoint=reply.endpoint.replace(provider.url, ""), latency_s=0)
            for reply in replies
        ]
        found.append(([(request.path, request.body) for request in provider.requests], plain))
    return found


@pytest.mark.parametrize(
    "settings", [{}, {"tools": "json"}, {"temperature": 0, "reasoning_effort": "low"}, {"options": OPTIONS}]
)
def test_the_requests_and_replies_equal_litellms(monkeypatch, settings):
    assert OPTIONS.keys() == direct.PLAIN_OPTIONS
    ours, theirs = both_ways(
        monkeypatch, lambda provider: converse(model_at(provider, "vllm", **settings), 4, text_only=[2])
    )
    assert ours == theirs


def test_litellm_is_not_imported():
    program = """
import asyncio, sys
from tests.models.calling import converse, model_at
from pipeline.testing.provider import FakeProvider
with FakeProvider() as provider:
    asyncio.run(converse(model_at(provider, "vllm"), 1))
sys.exit("litellm" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
