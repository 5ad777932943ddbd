"""Refuses settings that a model cannot work with, before anything is spent."""

import re
from collections.abc import Iterator

from pipeline.core.errors import InputError, suggest
from pipeline.core.spec import ModelSpec
from pipeline.models import table
from pipeline.models.litellm_api import THINKING_BUDGETS
from pipeline.models.providers import dialect_behind, is_claude, provider_of
from pipeline.models.wire import at

MIN_THINKING_TOKENS = 1024
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_OPENAI_REASONER = re.compile(r"(^|/)(o\d|gpt-[5-9])(?!.*chat)")
_TAKES_BOTH_SAMPLERS = re.compile(r"claude-(3|(sonnet|opus)-4($|[-@]2025)|4-)")


def check_settings(model: ModelSpec, entry: table.Entry) -> None:
    for problems in (_of_length, _of_sampling, _of_format, _of_tier):
        for problem in problems(model, entry):
            raise InputError(f"'{model.id}' {problem}")


def _of_length(model: ModelSpec, entry: table.Entry) -> Iterator[str]:
    limit = entry.get("max_output_tokens")
    if limit and model.max_tokens > limit:
        yield (
            f"writes at most {limit} tokens in a reply, and model.max_tokens is "
            f"{model.max_tokens}. Set model.max_tokens={limit} or less."
        )
    effort = model.reasoning_effort
    if effort and entry.get(f"supports_{effort}_reasoning_effort") is False:
        usable = [e for e in _EFFORTS if entry.get(f"supports_{e}_reasoning_effort", e in _EFFORTS[2:5])]
        yield f"has no model.reasoning_effort={effort}. {suggest(effort, usable)}"
    # LiteLLM would turn thinking off without a word.
    if is_claude(model.id) and effort not in (None, "none") and model.max_tokens <= MIN_THINKING_TOKENS:
        yield (
            f"cannot think within model.max_tokens={model.max_tokens}. "
            f"Set model.max_tokens above {MIN_THINKING_TOKENS}, or model.reasoning_effort=null."
        )
    implied = THINKING_BUDGETS.get(effort or "", 0)
    if (
        _is_plain_claude(model)
        and entry
        and not entry.get("supports_adaptive_thinking")
        and implied >= model.max_tokens
    ):
        yield (
            f"may think for {implied} tokens at model.reasoning_effort={effort}, which leaves no room to "
            f"answer. Set model.max_tokens above {implied}, or lower the effort."
        )
    budget = at(_option(model, "thinking"), "budget_tokens")
    if isinstance(budget, int | float) and budget >= model.max_tokens:
        yield (
            f"would have no room to answer: its thinking.budget_tokens={budget} counts towards "
            f"model.max_tokens={model.max_tokens}. Set model.max_tokens above {budget}, or lower the budget."
        )
    if isinstance(budget, int | float) and is_claude(model.id) and budget < MIN_THINKING_TOKENS:
        yield (
            f"takes no thinking budget of {budget}. "
            f"Set model.options.thinking.budget_tokens={MIN_THINKING_TOKENS} or more."
        )


def _of_sampling(model: ModelSpec, entry: table.Entry) -> Iterator[str]:
    provider, effort = provider_of(model.id), model.reasoning_effort
    for key in dialect_behind(model).refused_options:
        if key in model.options:
            yield f"takes no {key}. Remove model.options.{key}."
    top_p, top_k = _option(model, "top_p"), _option(model, "top_k")
    heat = "model.temperature" if model.temperature not in (None, 1) else None
    chosen = (
        heat or (top_p is not None and "model.options.top_p") or (top_k is not None and "model.options.top_k")
    )
    if chosen and entry.get("supports_sampling_params") is False:
        yield f"has fixed sampling. Remove {chosen}."
    reasons = (
        provider in ("openai", "azure")
        and entry.get("supports_reasoning")
        and _OPENAI_REASONER.search(model.id)
    )
    sampler = heat or ("model.options.top_p" if top_p is not None else None)
    if sampler and reasons and (effort or entry.get("default_reasoning_effort")) != "none":
        other = ", or set model.reasoning_effort=none" if entry.get("supports_none_reasoning_effort") else ""
        yield f"has fixed sampling while it reasons. Remove {sampler}{other}."
    if not _is_plain_claude(model):
        return
    thinks = effort not in (None, "none") or at(_option(model, "thinking"), "type") not in (None, "disabled")
    if thinks and (heat or top_k is not None):
        yield f"takes no {heat or 'model.options.top_k'} while it thinks. Remove that, or turn thinking off."
    if thinks and isinstance(top_p, int | float) and top_p < 0.95:
        yield "takes no top_p below 0.95 while it thinks. Remove model.options.top_p, or turn thinking off."
    if (model.temperature or 0) > 1:
        yield "takes a temperature from 0 to 1. Set model.temperature=1 or less."
    if model.temperature is not None and top_p is not None and not _TAKES_BOTH_SAMPLERS.search(model.id):
        yield "takes model.temperature or model.options.top_p, but not both. Remove one."


def _of_format(model: ModelSpec, entry: table.Entry) -> Iterator[str]:
    if model.tools == "json" and "response_format" in model.options:
        yield "gets its response format from model.tools=json. Remove model.options.response_format."
    if not dialect_behind(model).json_schema:
        if model.tools == "json":
            yield "cannot be held to a JSON schema, which model.tools=json needs. Set model.tools=native."
        if at(model.options, "response_format", "type") == "json_schema":
            yield "cannot be held to a JSON schema. Set model.options.response_format.type=json_object."
    if model.api and provider_of(model.id) not in ("openai", "azure"):
        yield "has one API only. Remove model.api, which chooses between OpenAI's two."
    if model.reasoning_summary and not model.reasoning_effort:
        yield "gives a summary only at a stated effort. Set model.reasoning_effort, or model.reasoning_summary=false."
    if model.reasoning_summary and model.api == "chat":
        yield "gives no summary through the chat API. Remove model.api, or set model.reasoning_summary=false."
    if model.api == "chat" and entry.get("mode") == "responses":
        yield "is served by the Responses API alone. Remove model.api."


def _of_tier(model: ModelSpec, entry: table.Entry) -> Iterator[str]:
    if model.tier not in tiers_of(model, entry):
        yield (
            f"has no model.tier={model.tier}. OpenAI sells some models as flex, and OpenAI and Anthropic take "
            "batches. For one model of several, write models.NAME.tier=…"
        )


def tiers_of(model: ModelSpec, entry: table.Entry) -> list[str]:
    provider = provider_of(model.id)
    flex = provider == "openai" and (not entry or "input_cost_per_token_flex" in entry)
    return ["standard", *(["flex"] * flex), *(["batch"] * (provider in ("openai", "anthropic")))]


def _is_plain_claude(model: ModelSpec) -> bool:
    """OpenRouter fits the settings to the model, and other models are served under Anthropic's name."""
    return is_claude(model.id) and "claude" in model.id and provider_of(model.id) != "openrouter"


def _option(model: ModelSpec, key: str) -> object:
    return model.options.get("extra_body", {}).get(key, model.options.get(key))
