"""OpenAI's Responses API. Nothing is stored, so reasoning has to come back encrypted."""

from pipeline.core.records import Message
from pipeline.testing.provider import conversation as c
from pipeline.testing.provider.conversation import Body, Completion, Conversation


def read(body: Body) -> Conversation:
    messages: list[Message] = (
        [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
    )
    reasoned = dangling = False
    given = body["input"]
    for item in [{"role": "user", "content": given}] if isinstance(given, str) else given:
        kind = item.get("type", "message")
        spoken = kind == "function_call" or item.get("role") == "assistant"
        c.require(spoken or not dangling, "An item of type 'reasoning' lacks its required following item.")
        dangling = kind == "reasoning"
        if kind == "reasoning":
            sealed = item.get("encrypted_content") == c.seal(item["id"])
            c.require(sealed, f"The encrypted content of item '{item['id']}' could not be verified.")
        elif kind == "function_call":
            if messages[-1]["role"] != "assistant":
                messages.append(c.assistant("", []))
            call = c.tool_call(item["call_id"], item["name"], item["arguments"])
            c.require_reasoning([call], reasoned)
            messages[-1].setdefault("tool_calls", []).append(call)
        elif kind == "function_call_output":
            messages.append(
                {"role": "tool", "tool_call_id": item["call_id"], "content": c.text_of(item["output"])}
            )
        elif spoken and messages[-1]["role"] == "assistant":
            messages[-1]["content"] += c.text_of(item["content"])
        else:
            messages.append(
                {"role": item["role"].replace("developer", "system"), "content": c.text_of(item["content"])}
            )
        reasoned = dangling or (reasoned and spoken)
    return Conversation(
        body["model"],
        messages,
        [c.tool(t["name"], t.get("description", ""), _parameters(t)) for t in body.get("tools", ())],
        body.get("max_output_tokens"),
        text_only=body.get("tool_choice") == "none",
        schema=body.get("text", {}).get("format", {}).get("schema"),
        reasons=True,
        **c.openai_cache(body),
    )


def _parameters(tool: Body) -> Body:
    """Unless it is told not to, this API makes a schema strict, and so every argument required."""
    schema: Body = tool["parameters"]
    return schema if tool.get("strict") is False else schema | {"required": [*schema.get("properties", ())]}


def write(body: Body, answer: Completion) -> Body:
    usage = answer.usage
    output = [_reasoning(body, answer.thought, 0)]
    if answer.text:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        message_id = f"msg_{c.seal(answer.thought)}"
        output.append(
            {
                "type": "message",
                "id": message_id,
                "role": "assistant",
                "status": "completed",
                "content": content,
            }
        )
    for index, call in enumerate(answer.calls):
        if index:
            output.append(_reasoning(body, answer.thought, index))
        made = {"id": f"fc_{call.id}", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        output.append({"type": "function_call", "status": "completed", **made})
    return {
        "id": "resp_fake",
        "object": "response",
        "created_at": 1,
        "model": f"fake-{body['model']}",
        "status": "incomplete" if answer.truncated else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if answer.truncated else None,
        "error": None,
        "service_tier": answer.tier,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": body.get("tool_choice", "auto"),
        "tools": [],
        "usage": {
            "input_tokens": usage.input_tokens,
            "input_tokens_details": {
                "cached_tokens": usage.cached_tokens,
                "cache_write_tokens": usage.cache_write_tokens,
            },
            "output_tokens": usage.output_tokens,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
            "total_tokens": usage.input_tokens + usage.output_tokens,
        },
    }


def _reasoning(body: Body, thought: str, calls_before: int) -> Body:
    item: Body = {"type": "reasoning", "id": f"rs_{c.seal(thought)}_{calls_before}", "summary": []}
    if body.get("reasoning", {}).get("summary") and not calls_before:
        item["summary"] = [{"type": "summary_text", "text": thought}]
    if "reasoning.encrypted_content" in body.get("include", ()):
        item["encrypted_content"] = c.seal(item["id"])
    return item
