"""Anthropic's Messages API: signed thinking, and a cache that holds only what is marked."""

import re

from pipeline.core.encoding import to_json
from pipeline.core.records import Message
from pipeline.testing.provider import conversation as c
from pipeline.testing.provider.conversation import Body, Completion, Conversation


def read(body: Body) -> Conversation:
    messages: list[Message] = []
    marks = []
    if system := body.get("system"):
        messages.append({"role": "system", "content": c.text_of(system)})
        marks += [0] if c.is_marked(system) else []
    for given in body["messages"]:
        content = given["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        c.require(
            all(b["text"].strip() for b in blocks if b["type"] == "text"), "Text blocks must not be empty."
        )
        if given["role"] == "assistant":
            messages.append(_assistant(blocks, body))
            continue
        for block in blocks:
            if block["type"] == "tool_result":
                result = c.text_of(block.get("content"))
                messages.append({"role": "tool", "tool_call_id": block["tool_use_id"], "content": result})
            else:
                messages.append({"role": "user", "content": block["text"]})
            c.require(not c.is_marked(block.get("content")), "Put cache_control on the tool_result itself.")
            if "cache_control" in block:
                marks.append(len(messages) - 1)
    thinking = body.get("thinking", {})
    c.require(thinking.get("budget_tokens", 0) < body["max_tokens"], "max_tokens must exceed budget_tokens.")
    reasons = thinking.get("type", "disabled") != "disabled"
    c.require(not reasons or body.get("temperature", 1) == 1, "temperature may only be 1 with thinking.")
    choice = body.get("tool_choice", {}).get("type", "auto")
    output_format = body.get("output_format") or body.get("output_config", {}).get("format") or {}
    return Conversation(
        body["model"],
        messages,
        [c.tool(t["name"], t.get("description", ""), t["input_schema"]) for t in body.get("tools", ())],
        body["max_tokens"],
        text_only=choice == "none",
        schema=output_format.get("schema"),
        reasons=reasons,
        marks=marks,
        cache_scope=choice,
    )


def _assistant(blocks: list[Body], body: Body) -> Message:
    uses: list[Body] = []
    for block in blocks:
        if block["type"] == "thinking":
            sealed = _thinking(block["thinking"], len(uses), body)["signature"]
            c.require(block.get("signature") == sealed, "A thinking block was changed or moved.")
        elif block["type"] == "tool_use":
            uses.append(block)
    c.require(all(re.fullmatch(r"[\w-]+", use["id"], re.ASCII) for use in uses), "Invalid tool_use id.")
    calls = [c.tool_call(use["id"], use["name"], to_json(use["input"])) for use in uses]
    if not _is_adaptive(body):
        c.require_reasoning(calls, blocks and blocks[0]["type"] == "thinking")
    return c.assistant(c.text_of(blocks), calls)


def write(body: Body, answer: Completion) -> Body:
    usage = answer.usage
    content: list[Body] = []
    if answer.thought:
        content.append(_thinking(answer.thought, 0, body))
    if answer.text:
        content.append({"type": "text", "text": answer.text})
    for index, call in enumerate(answer.calls):
        if answer.thought and index:
            content.append(_thinking(answer.thought, index, body))
        content.append(
            {"type": "tool_use", "id": call.id, "name": call.name, "input": c.as_object(call.arguments)}
        )
    return {
        "id": "msg_fake",
        "type": "message",
        "role": "assistant",
        "model": f"fake-{body['model']}",
        "content": content,
        "stop_reason": "max_tokens" if answer.truncated else "tool_use" if answer.calls else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
            "cache_read_input_tokens": usage.cached_tokens,
            "cache_creation_input_tokens": usage.cache_write_tokens,
            "output_tokens": usage.output_tokens,
            "inference_geo": answer.tier,
        },
    }


def _is_adaptive(body: Body) -> bool:
    return bool(body.get("thinking", {}).get("type") == "adaptive")


def _thinking(thought: str, calls_before: int, body: Body) -> Body:
    """The signature holds only where the block stood, and if adaptive, only under the same system prompt and tools."""
    setting = [c.text_of(body.get("system")), [tool["name"] for tool in body.get("tools", ())]]
    signed = f"{calls_before} {thought}" + (to_json(setting) if _is_adaptive(body) else "")
    return {"type": "thinking", "thinking": thought, "signature": c.seal(signed)}
