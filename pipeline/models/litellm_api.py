"""All that matchrep uses of LiteLLM, its internals included: check this file when LiteLLM is upgraded.

It is loaded so that it is offline, silent, and does no work that matchrep does itself. Importing this
module does not load it.
"""

import importlib.util
import itertools
import json
import logging
import os
import warnings
from functools import cache
from pathlib import Path
from typing import Any

from pipeline.core.records import Request
from pipeline.core.spec import ModelSpec

SIGNED_ID = "__thought__"
"""LiteLLM carries Gemini's thought signature at the end of a call's ID, after this."""

THINKING_BUDGETS = {"minimal": 1024, "low": 1024, "medium": 2048, "high": 4096, "xhigh": 8192, "max": 16_384}
"""What LiteLLM makes of a reasoning effort for a Claude that has no adaptive thinking."""

_SETTINGS = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",  # Otherwise it loads a .env file of its own choosing.
    "AIOHTTP_CONNECTOR_LIMIT": "65536",
    "AIOHTTP_CONNECTOR_LIMIT_PER_HOST": "65536",
    "AIOHTTP_SO_KEEPALIVE": "true",  # A NAT drops a connection that is silent while the model thinks.
}


def price_table() -> dict[str, dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = _bundled("model_prices_and_context_window_backup.json")
    return rows


def provider_names() -> frozenset[str]:
    return frozenset(_bundled("provider_endpoints_support_backup.json")["providers"])


def _bundled(name: str) -> Any:
    spec = importlib.util.find_spec("litellm")
    assert spec and spec.origin, "LiteLLM is a dependency."
    return json.loads(Path(spec.origin).with_name(name).read_bytes())


@cache
def load() -> Any:
    os.environ.update(_SETTINGS)
    import httpx
    import litellm

    from pipeline.models import tap

    litellm.suppress_debug_info = True
    price = litellm.utils.update_response_metadata

    def price_unless_ours(*arguments: Any, **keywords: Any) -> None:
        """LiteLLM has no switch for its own cost calculation, a fifth of a call's work."""
        if tap.current.get() is None:
            price(*arguments, **keywords)

    litellm.utils.update_response_metadata = price_unless_ours
    _keep_reasoning_in_place(litellm.litellm_core_utils.prompt_templates.factory)
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
        logging.getLogger(name).disabled = True
    warnings.filterwarnings("ignore", category=UserWarning, module="pydantic")
    tap.install(httpx)
    if importlib.util.find_spec("httpx2"):  # The OpenAI SDK's own fork.
        tap.install(importlib.import_module("httpx2"))
    return litellm


def _keep_reasoning_in_place(factory: Any) -> None:
    """For Bedrock, LiteLLM sorts all of a reply's reasoning to its front, which Claude rejects."""
    sort = factory._sort_bedrock_assistant_content_blocks

    def sort_between_reasoning(blocks: list[dict[str, Any]]) -> list[dict[str, Any]]:
        runs = itertools.groupby(blocks, key=lambda block: "reasoningContent" in block)
        return [block for _, run in runs for block in sort(list(run))]

    factory._sort_bedrock_assistant_content_blocks = sort_between_reasoning


@cache
def register(model_id: str, provider: str | None) -> None:
    """LiteLLM searches its whole table, several times a call, for a model that is not in it."""
    litellm = load()
    row = {
        "litellm_provider": provider,
        "mode": "chat",
        "input_cost_per_token": 0,
        "output_cost_per_token": 0,
    }
    if provider in ("ollama", "ollama_chat"):
        # Looking one of these up, as registering does, would send a request to Ollama's default address.
        litellm.model_cost.setdefault(model_id, row | {"supports_function_calling": True})
        return
    try:
        litellm.get_model_info(model_id)
    except Exception:
        litellm.register_model({model_id: row})


def uses_responses_api(model: ModelSpec, provider: str | None, request: Request) -> bool:
    """What LiteLLM chooses for the provider's own address, so that a rehearsal or a gateway gets the same."""
    if provider not in ("openai", "azure"):
        return False
    if model.api:
        return model.api == "responses"
    if model.reasoning_summary:
        return True  # The chat API has no summaries.
    native = request.tools and model.tools == "native"
    info, _ = load().main.responses_api_bridge_check(
        model=model.id.removeprefix(f"{provider}/"),
        custom_llm_provider=provider,
        tools=list(request.tools) if native else None,
        reasoning_effort=model.reasoning_effort,
        api_base="https://api.openai.com/v1",
    )
    return bool(info.get("mode") == "responses")


def on_api(model: ModelSpec, provider: str | None, responses_api: bool) -> dict[str, Any]:
    """The arguments that name the model and hold LiteLLM to one API."""
    if responses_api:
        name = model.id.removeprefix(f"{provider}/").removeprefix("responses/")
        return {"model": f"{provider}/responses/{name}"}
    return {"model": model.id} | ({"_skip_responses_api_bridge": True} if model.api == "chat" else {})


def with_updates(effort: str | None) -> dict[str, Any]:
    """The arguments that ask Claude for its text between tool calls. Given an effort, LiteLLM would ask for summaries."""
    if effort == "none":
        return {}  # LiteLLM then sends `between_tools`, with which that text comes anyway.
    given: dict[str, Any] = {"reasoning_effort": None, "thinking": {"type": "adaptive", "display": "updates"}}
    return given | ({"output_config": {"effort": "low" if effort == "minimal" else effort}} if effort else {})


def sent_for_effort(model: ModelSpec, provider: str | None, effort: str | None) -> str | None:
    """What a request holds at this reasoning effort, as text to compare. None if LiteLLM refuses the effort."""
    register(model.id, provider)
    litellm, name = load(), model.id.removeprefix(f"{provider}/")
    try:
        sent = litellm.utils.get_optional_params(
            model=name, custom_llm_provider=provider, reasoning_effort=effort, max_tokens=model.max_tokens
        )
    except litellm.BadRequestError:
        return None
    sent.get("thinkingConfig", {}).pop("includeThoughts", None)  # It changes only what is shown.
    return json.dumps(sent, sort_keys=True, default=str)


def dropped_by_bridge(model: ModelSpec) -> list[str]:
    """The options that LiteLLM would leave out of a Responses request without a word."""
    known = load().types.llms.openai.ResponsesAPIOptionalRequestParams.__annotations__
    translated = ("allowed_openai_params", "api_version", "extra_body", "response_format", "verbosity")
    return [
        *(key for key in model.options if key not in known and key not in translated),
        *(f"extra_body.{key}" for key in model.options.get("extra_body", ()) if key not in known),
    ]


async def acompletion(arguments: dict[str, Any]) -> Any:
    litellm = load()
    # Marked as internal, a call skips the logging that no one here would read.
    with litellm._internal_context.internal_sub_call():
        return await litellm.acompletion(**arguments)
