"""Turns a request into LiteLLM's arguments.

- OpenAI gets a `service_tier` and a `prompt_cache_key`. On the Responses API, requests also carry
  `store=false`, ask for encrypted reasoning, and mark tools `strict: false`, so that optional arguments stay
  optional. An unknown `openai/NAME` at another address gets neither the tier nor the key.
- Claude gets cache marks. A turn that forbids tools changes `tool_choice`, so it and the next turn pay to
  cache the messages again.
- OpenRouter is told to use only providers that take every parameter, and charge no more than the model's price.
- Mistral gets an assistant message, `(no reply)`, between a tool's result and a user's message.
"""

import copy
import itertools
import pickle
import re
from typing import Any

from pipeline.core.encoding import digest
from pipeline.core.records import Message, Request
from pipeline.core.spec import ModelSpec
from pipeline.models import credentials, history, json_mode, litellm_api, order, thinking
from pipeline.models.dialects import Dialect
from pipeline.models.failures import Failure
from pipeline.models.providers import dialect_behind, dialect_of, is_claude, provider_of
from pipeline.models.wire import at, text_of


def refusal(model: ModelSpec, request: Request, responses_api: bool) -> Failure | None:
    """Why the request must not be sent, if there is a reason."""
    if responses_api and (dropped := litellm_api.dropped_by_bridge(model)):
        return Failure(
            "fatal",
            f"This request goes to the Responses API, which takes no model.options.{dropped[0]}. "
            "Remove the option, or use the chat API with model.api=chat model.tools=json.",
        )
    for index, message in enumerate(request.messages):
        if not _is_text(message):
            return Failure(
                "invalid",
                f"Message {index} of '{request.agent}' holds something other than text. The cost of an "
                "image, a sound or a file cannot be bounded beforehand, so give the message as a string.",
            )
    return None


def arguments(model: ModelSpec, request: Request, responses_api: bool) -> dict[str, Any]:
    dialect = dialect_behind(model)
    # LiteLLM edits what it is given, and the history is hashed and shared. This is the fastest deep copy.
    messages, tools = pickle.loads(pickle.dumps((list(request.messages), list(request.tools))))
    for message in messages:
        if isinstance(message.get("content"), list):
            message["content"] = text_of(message["content"])
    given: dict[str, Any] = {
        **dialect.arguments,
        "prompt_cache_key": _cache_key(request) if dialect.cache_key else None,
        **copy.deepcopy(model.options),
        **litellm_api.on_api(model, provider_of(model.id), responses_api),
        "max_tokens": model.max_tokens,
        "temperature": model.temperature,
        "reasoning_effort": model.reasoning_effort,
        "api_base": api_base(model),
        "api_key": credentials.api_key(model),
        "timeout": model.patience,
        "extra_headers": credentials.headers(model) or None,
        "max_retries": 0,
        "num_retries": 0,
    }
    if model.tier != "standard":
        given["service_tier"] = "flex" if model.tier == "flex" else None
    extra_body = {**dialect.arguments.get("extra_body", {}), **given.get("extra_body", {})}
    if provider_of(model.id) == "openrouter":
        extra_body["provider"] = _routing(model, given.pop("provider", {}) | extra_body.get("provider", {}))
    if thinking.needs_updates(model, request):
        given |= litellm_api.with_updates(model.reasoning_effort)
    if model.tools == "json":
        messages = json_mode.translate(messages, tools)
        if tools:
            given["response_format"] = json_mode.response_format(() if request.text_only else tools)
    elif tools:
        given["tools"] = tools
        # Where calls cannot be forbidden, the engine refuses any that the model makes.
        if request.text_only and dialect.forbids_calls:
            given["tool_choice"] = "none"
    if is_claude(model.id):
        _mark_for_cache(messages[:1] if model.tier == "batch" else messages)
    if responses_api:
        given["store"] = False
        if thinking.asks_for_summary(model):  # Given an effort, LiteLLM asks Claude and Gemini by itself.
            given["reasoning_effort"] = {"effort": model.reasoning_effort, "summary": "auto"}
        extra_body["include"] = ["reasoning.encrypted_content"]
        for tool in tools:  # This API alone would make every optional argument a required one.
            tool["function"].setdefault("strict", False)
    messages = [
        part for message in _in_role_order(model, dialect, messages) for part in order.restored(message)
    ]
    given |= {"messages": messages, "extra_body": extra_body or None}
    return {key: value for key, value in given.items() if value is not None}


def api_base(model: ModelSpec) -> str | None:
    """One address with or without `/v1` serves every provider: LiteLLM adds that itself for Anthropic."""
    if model.api_base and dialect_of(model.id).bare_base:
        return model.api_base.rstrip("/").removesuffix("/v1")
    return model.api_base


def _routing(model: ModelSpec, chosen: dict[str, Any]) -> dict[str, Any]:
    """The user's own choices hold, but cannot raise the ceiling on which the cap rests."""
    assert model.price, "A model is priced before it is called."
    ceiling = {"prompt": model.price.input, "completion": model.price.output, "request": 0}
    own = chosen.get("max_price", {})
    lower = {name: min(usd, float(own.get(name, usd))) for name, usd in ceiling.items()}
    return {"require_parameters": True, **chosen, "max_price": own | lower}


def _mark_for_cache(messages: list[Message]) -> None:
    """Marks the system prompt, which agents share, and the ends of this request and the one before.

    A conversation's cache would not last from one batch to the next, so there only the first message is marked.
    The provider looks only 20 blocks back from a mark, which a reply with many calls would outrun.
    """
    last_reply = next((i for i in reversed(range(len(messages))) if messages[i]["role"] == "assistant"), 0)
    for index in {0 if messages[0]["role"] == "system" else -1, max(last_reply - 1, -1), -1}:
        message = messages[index]
        if message["role"] == "tool":  # The mark belongs on a tool's result, not inside it.
            message["cache_control"] = {"type": "ephemeral"}
        elif isinstance(message["content"], str) and message["role"] != "assistant":
            message["content"] = [
                {"type": "text", "text": message["content"], "cache_control": {"type": "ephemeral"}}
            ]


def _is_text(message: Message) -> bool:
    content = message.get("content")
    if isinstance(content, list):
        plain = all(at(part, "type") == "text" and isinstance(at(part, "text"), str) for part in content)
    else:
        plain = content is None or isinstance(content, str)
    return plain and not (message.get("audio") or message.get("images"))


def _cache_key(request: Request) -> str:
    """The same for all turns of a context. One key for a whole study would overflow the machine that it picks."""
    opening = itertools.takewhile(lambda message: message["role"] != "assistant", request.messages)
    return digest(request.agent, list(opening))


def _in_role_order(model: ModelSpec, dialect: Dialect, messages: list[Message]) -> list[Message]:
    if not (dialect.strict_roles and re.search(dialect.strict_roles, model.id, re.IGNORECASE)):
        return messages
    ordered: list[Message] = []
    for message in messages:
        if message["role"] == "user" and ordered and ordered[-1]["role"] == "tool":
            ordered.append({"role": "assistant", "content": history.EMPTY})
        ordered.append(message)
    return ordered
