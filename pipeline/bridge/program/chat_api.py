"""OpenAI's chat completions, as a program's client speaks them."""

from collections.abc import Iterator

from pipeline.bridge.program import asking
from pipeline.bridge.program.asking import Asked, Body
from pipeline.core.records import Message, Reply, ToolCall

_USED = ("messages", "tools", "tool_choice", "response_format", "stop", "n")


def read(body: Body) -> Asked:
    if body.get("n") not in (None, 1):
        raise asking.unsupported("several choices in one request")
    for key in filter(body.get, ("logprobs", "audio", "functions", "web_search_options")):
        raise asking.unsupported(key)
    choice, stop, form = (
        body.get("tool_choice") or "auto",
        body.get("stop") or (),
        body.get("response_format"),
    )
    if isinstance(choice, dict) and choice.get("type") != "function":
        raise asking.unsupported(f"a tool_choice of type '{choice.get('type')}'")
    return Asked(
        asking.portable(map(_message, body["messages"])),
        [asking.tool_of(tool.get("type"), tool.get("function", {})) for tool in body.get("tools") or ()],
        choice if isinstance(choice, str) else {"name": choice["function"]["name"]},
        form if form and form["type"] != "text" else None,
        [stop] if isinstance(stop, str) else stop,
        asking.ignored(body, _USED),
    )


def write(name: str, text: str, reply: Reply) -> Body:
    refused, usage = reply.stop == "refusal", reply.usage
    message: Body = {"role": "assistant", "content": None if refused or (reply.calls and not text) else text}
    message["refusal"] = text if refused else None
    if reply.calls:
        message["tool_calls"] = [call.as_message_part() for call in reply.calls]
    ordinary = "tool_calls" if reply.calls else "stop"
    finish = {"length": "length", "refusal": "content_filter"}.get(reply.stop, ordinary)
    return {
        "id": f"chatcmpl-{name}",
        "object": "chat.completion",
        "created": 0,
        "model": reply.model_version,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.input_tokens + usage.output_tokens,
            "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        },
    }


def stream(request: Body, whole: Body) -> Iterator[Body]:
    head = {key: whole[key] for key in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    (choice,) = whole["choices"]
    delta = {key: value for key, value in choice["message"].items() if value is not None}
    if "tool_calls" in delta:
        delta["tool_calls"] = [{"index": index, **call} for index, call in enumerate(delta["tool_calls"])]
    yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if (request.get("stream_options") or {}).get("include_usage"):
        yield head | {"choices": [], "usage": whole["usage"]}


def _message(given: Body) -> Message:
    message = {"role": given["role"], "content": asking.text_of(given.get("content") or given.get("refusal"))}
    if calls := given.get("tool_calls"):
        message["tool_calls"] = [
            ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"]).as_message_part()
            for call in calls
        ]
    kept = {"tool": "tool_call_id", "user": "name"}.get(given["role"], "")
    return message | ({kept: given[kept]} if given.get(kept) else {})
