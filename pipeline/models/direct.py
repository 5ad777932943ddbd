"""Calls a `hosted_vllm/` server as LiteLLM would, without the seconds that it takes to import and its work per call."""

import json
import os
import pickle
from functools import lru_cache
from typing import Any

from pipeline.core.spec import ModelSpec
from pipeline.models import connections, wire
from pipeline.models.tap import HttpExchange

PREFIX = "hosted_vllm/"

_NOT_IN_BODY = (
    "model",
    "messages",
    "tools",
    "extra_body",
    "api_base",
    "api_key",
    "timeout",
    "max_retries",
    "num_retries",
)
# LiteLLM sends these options as they are. Any other is its to translate.
PLAIN_OPTIONS = frozenset(
    """chat_template_kwargs extra_body frequency_penalty logit_bias logprobs min_p parallel_tool_calls
    presence_penalty repetition_penalty response_format seed stop top_k top_logprobs top_p""".split()  # noqa: SIM905
)


def serves(model: ModelSpec) -> bool:
    return model.id.startswith(PREFIX) and PLAIN_OPTIONS.issuperset(model.options)


async def post(arguments: dict[str, Any], exchange: HttpExchange) -> dict[str, Any] | None:
    """Takes LiteLLM's arguments, and gives its reading of the response."""
    exchange.url = arguments["api_base"].rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    key = arguments.get("api_key") or os.environ.get("HOSTED_VLLM_API_KEY") or "fake-api-key"
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    session, proxy = await connections.session(), connections.proxy_for(exchange.url)
    try:
        body = json.dumps(body_of(arguments)).encode()
        async with session.post(
            exchange.url, data=body, headers=headers, proxy=proxy, allow_redirects=False
        ) as response:
            exchange.content = await response.read()
    except BaseException as error:
        exchange.error = error
        raise
    exchange.status, exchange.headers = response.status, response.headers
    return _read(wire.at(exchange.body, "choices", 0, "message"))


def body_of(arguments: dict[str, Any]) -> dict[str, Any]:
    messages = [
        {key: value for key, value in message.items() if value is not None and key != "thinking_blocks"}
        for message in arguments["messages"]
    ]
    body = {"model": arguments["model"].removeprefix(PREFIX), "messages": messages}
    body |= {key: value for key, value in arguments.items() if key not in _NOT_IN_BODY}
    if "tools" in arguments:
        body["tools"] = _tools(pickle.dumps(arguments["tools"]))
    return {**body, **arguments.get("extra_body", {})}


@lru_cache(256)
def _tools(pickled: bytes) -> list[dict[str, Any]]:
    return [
        tool | {"function": {key: _open(value) for key, value in tool["function"].items() if key != "strict"}}
        for tool in pickle.loads(pickled)
    ]


def _open(schema: Any) -> Any:
    """Without `additionalProperties: false`, which some of vLLM's grammars do not take."""
    if isinstance(schema, dict):
        return {k: _open(v) for k, v in schema.items() if not (k == "additionalProperties" and v is False)}
    return [_open(part) for part in schema] if isinstance(schema, list) else schema


def _read(message: Any) -> dict[str, Any] | None:
    """Servers have two names for the field that holds reasoning."""
    if not isinstance(message, dict):
        return None
    thought = message.get("reasoning_content", message.get("reasoning"))
    return {"choices": [{"message": message | {"reasoning_content": thought}}]}
