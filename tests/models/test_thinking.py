"""Thinking never reaches a run as speech, and speech is never lost as thinking."""

import pytest

from pipeline.models.adapter import complete
from pipeline.models.thinking import thinking_of
from pipeline.testing.provider import Raw
from tests.models.calling import FIRST, chat_body, converse, model_at


@pytest.mark.parametrize("route", ["vllm", "chat", "openrouter"])
@pytest.mark.parametrize("tools", ["native", "json"])
@pytest.mark.parametrize(
    ("message", "thought", "said"),
    [
        ({"content": "<think>Bluff.</think>\nI raise.", "reasoning": None}, "Bluff.", "I raise."),
        ({"content": "Bluff.</think>I raise.", "reasoning": None}, "Bluff.", "I raise."),
        ({"content": "I raise. <think>A bluff, and", "reasoning": None}, "A bluff, and", "I raise."),
        ({"content": "[THINK]Bluff.[/THINK]I raise."}, "Bluff.", "I raise."),
        ({"content": "I raise.", "reasoning": "Bluff."}, "Bluff.", "I raise."),
        ({"content": "Say `no`</think>`yes`"}, "Say `no`", "`yes`"),
        ({"content": "Close it with `</think>`."}, "", "Close it with `</think>`."),
    ],
)
def test_thinking_is_set_apart_on_every_route(run, provider, route, tools, message, thought, said):
    provider.script(Raw(chat_body({"role": "assistant", **message})))
    reply = run(complete(model_at(provider, route, tools=tools), FIRST))
    assert (thinking_of(reply), reply.text) == (thought, said)


def test_an_action_that_was_only_drafted_is_not_played(run, provider):
    drafted = '{"action": {"tool": "add", "arguments": {"a": 1, "b": 1}}}'
    provider.script(Raw(chat_body({"role": "assistant", "content": f"{drafted} No.</think>I pass."})))
    reply = run(complete(model_at(provider, "vllm", tools="json"), FIRST))
    assert (reply.text, reply.calls) == ("I pass.", ())


def test_commentary_is_not_part_of_the_answer_and_goes_back_with_its_phase(run, provider):
    def message(phase, text):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        return {
            "type": "message",
            "id": phase,
            "role": "assistant",
            "status": "completed",
            "phase": phase,
        } | {"content": content}

    output = [message("commentary", "maybe 3"), message("final_answer", "4")]
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    body = {"id": "r", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    provider.script(Raw(body | {"output": output, "usage": usage}))
    first, _ = run(converse(model_at(provider, "responses"), 2))
    assert (first.thinking, first.text) == ("maybe 3", "4")
    sent = [item for item in provider.requests[1].body["input"] if item.get("role") == "assistant"]
    assert [(item["phase"], item["content"][0]["text"]) for item in sent] == [
        ("commentary", "maybe 3"),
        ("final_answer", "4"),
    ]


@pytest.mark.parametrize("effort", [None, "high"])
def test_claudes_text_beside_a_tool_call_is_asked_for_and_is_speech(run, provider, effort):
    content = [
        {"type": "thinking", "thinking": "", "signature": "one"},
        {"type": "thinking", "thinking": "I will add them.", "signature": "two"},
        {"type": "tool_use", "id": "toolu_1", "name": "add", "input": {"a": 1, "b": 2}},
    ]
    usage = {"input_tokens": 100, "output_tokens": 10}
    body = {"id": "m", "type": "message", "role": "assistant", "model": "m", "stop_reason": "tool_use"}
    provider.script(Raw(body | {"content": content, "usage": usage}))
    reply = run(complete(model_at(provider, "anthropic/claude-sonnet-5-5", reasoning_effort=effort), FIRST))
    sent = provider.requests[0].body
    assert (sent["thinking"]["display"], sent.get("output_config", {}).get("effort")) == ("updates", effort)
    assert (reply.text, thinking_of(reply), len(reply.calls)) == ("I will add them.", "", 1)
