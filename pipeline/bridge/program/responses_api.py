"""OpenAI's Responses API, as a program's client speaks it."""

from collections.abc import Iterator

from pipeline.bridge.program import asking
from pipeline.bridge.program.asking import Asked, Body
from pipeline.core.records import Message, Reply, ToolCall

_USED = ("input", "instructions", "tools", "tool_choice", "text", "previous_response_id", "store", "include")


def items_of(body: Body) -> list[Body]:
    given = body.get("input") or []
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


def read(body: Body) -> Asked:
    for key in filter(body.get, ("conversation", "prompt", "background")):
        raise asking.unsupported(key)
    messages: list[Message] = [{"role": "system", "content": body.get("instructions") or ""}]
    for item in items_of(body):
        match kind := item.get("type", "message"):
            case "message":
                messages.append({"role": item["role"], "content": asking.text_of(item["content"])})
            case "function_call":
                if messages[-1]["role"] != "assistant":
                    messages.append({"role": "assistant", "content": ""})
                call = ToolCall(item["call_id"], item["name"], item["arguments"]).as_message_part()
                messages[-1].setdefault("tool_calls", []).append(call)
            case "function_call_output":
                messages.append(
                    {
                        "role": "tool",
                        "content": asking.text_of(item["output"]),
                        "tool_call_id": item["call_id"],
                    }
                )
            case _ if kind != "reasoning":
                raise asking.unsupported(f"an input item of type '{kind}'")
    choice = body.get("tool_choice") or "auto"
    if isinstance(choice, dict) and choice.get("type") != "function":
        raise asking.unsupported(f"a tool_choice of type '{choice.get('type')}'")
    form = dict((body.get("text") or {}).get("format") or {"type": "text"})
    kind = form.pop("type")
    return Asked(
        asking.portable(messages),
        [asking.tool_of(tool.get("type"), tool) for tool in body.get("tools") or ()],
        choice if isinstance(choice, str) else {"name": choice["name"]},
        None if kind == "text" else {"type": kind} | ({"json_schema": form} if kind == "json_schema" else {}),
        ignored=asking.ignored(body, _USED),
    )


def write(name: str, text: str, reply: Reply) -> Body:
    output: list[Body] = []
    if text or not reply.calls:
        refused = {"type": "refusal", "refusal": text}
        part = (
            refused if reply.stop == "refusal" else {"type": "output_text", "text": text, "annotations": []}
        )
        output.append({"type": "message", "id": f"msg_{name}", "role": "assistant", "content": [part]})
    for index, call in enumerate(reply.calls):
        made = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
        output.append({"type": "function_call", "id": f"fc_{name}_{index}", **made})
    usage, cut = reply.usage, reply.stop == "length"
    return {
        "id": f"resp_{name}",
        "object": "response",
        "created_at": 0,
        "model": reply.model_version,
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "error": None,
        "output": [item | {"status": "completed"} for item in output],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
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


def stream(request: Body, whole: Body) -> Iterator[Body]:
    for number, (kind, fields) in enumerate(_events(whole)):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def _events(whole: Body) -> Iterator[tuple[str, Body]]:
    begun: Body = {"response": whole | {"status": "in_progress", "output": [], "usage": None}}
    yield from (("created", begun), ("in_progress", begun))
    for index, item in enumerate(whole["output"]):
        where = {"item_id": item["id"], "output_index": index}
        empty: Body = {"content": []} if item["type"] == "message" else {"arguments": ""}
        yield "output_item.added", {"output_index": index, "item": item | empty | {"status": "in_progress"}}
        for part in item.get("content", ()):
            key = "text" if part["type"] == "output_text" else "refusal"
            within = where | {"content_index": 0}
            yield "content_part.added", within | {"part": part | {key: ""}}
            yield f"{part['type']}.delta", within | {"delta": part[key], "logprobs": []}
            yield f"{part['type']}.done", within | {key: part[key], "logprobs": []}
            yield "content_part.done", within | {"part": part}
        if item["type"] == "function_call":
            yield "function_call_arguments.delta", where | {"delta": item["arguments"]}
            yield (
                "function_call_arguments.done",
                where | {"name": item["name"], "arguments": item["arguments"]},
            )
        yield "output_item.done", {"output_index": index, "item": item}
    yield whole["status"], {"response": whole}
