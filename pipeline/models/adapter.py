"""Sends one request to a language model through LiteLLM, or directly to a server of the user's own."""

import asyncio
import dataclasses
import time
from collections.abc import Iterable
from typing import Any

from pipeline.core.errors import RunFailed
from pipeline.core.records import Reply, Request
from pipeline.core.spec import ModelSpec
from pipeline.models import connections, direct, incoming, limits, litellm_api, outgoing, proxies, tap, wire
from pipeline.models.batch_apis import BATCH_HEADERS, BatchRoute, Packed
from pipeline.models.failures import MAX_RETRY_AFTER, Failure
from pipeline.models.providers import at_own_address, dialect_behind, provider_of


def warm_up(models: Iterable[ModelSpec]) -> None:
    """Import LiteLLM now, which takes seconds, so that no call has to."""
    for model in models:
        if model.is_llm:
            _set_up(model)


async def complete(model: ModelSpec, request: Request) -> Reply | Failure:
    """Makes at most one HTTP request, and never raises for anything that the provider does."""
    return await _call(model, request, tap.HttpExchange())


async def pack(model: ModelSpec, request: Request) -> Packed | Failure:
    """The request that LiteLLM would send, for a batch."""
    exchange = tap.HttpExchange(hold=True)
    failure = await _call(model, request, exchange)
    if exchange.held is None:
        assert isinstance(failure, Failure), "Nothing was sent."
        return dataclasses.replace(failure, maybe_billed=False)
    headers, content = exchange.held
    kept = tuple((name, headers[name]) for name in BATCH_HEADERS if name in headers)
    return Packed(
        BatchRoute(model.id, model.api_base, model.api_key_env, exchange.url, kept), content.decode()
    )


async def unpack(model: ModelSpec, request: Request, status: int, body: str) -> Reply | Failure:
    """Reads a batch's result as the response to that request. A provider bills no error in a batch."""
    model = model.model_copy(update={"tier": "batch"})
    if status < 300:
        # The batch may have been sent under another model.api.
        api = {"response": "responses", "chat.completion": "chat"}.get(
            str(wire.at(wire.parse(body), "object"))
        )
        exchange = tap.HttpExchange(given=body.encode())
        read = await _call(model.model_copy(update={"api": api}), request, exchange)
        if isinstance(read, Failure) and exchange.status is None:
            raise RunFailed(f"A batch's result cannot be read, and is kept. {read.message}")
        return dataclasses.replace(read, maybe_billed=True) if isinstance(read, Failure) else read
    result = incoming.from_rejection(
        model, request, status, tap.HttpExchange(status=status, content=body.encode())
    )
    if isinstance(result, Failure):
        return dataclasses.replace(result, maybe_billed=False)
    return dataclasses.replace(result, cost_usd=0.0)


async def _call(model: ModelSpec, request: Request, exchange: tap.HttpExchange) -> Reply | Failure:
    _set_up(model)
    watching = tap.current.set(exchange)
    parsed: dict[str, Any] | None = None
    began = time.monotonic()
    try:
        bridged = litellm_api.uses_responses_api(model, provider_of(model.id), request)
        if refusal := outgoing.refusal(model, request, bridged):
            return refusal
        arguments = outgoing.arguments(model, request, bridged)
        async with asyncio.timeout(model.patience):
            if direct.serves(model):
                parsed = await direct.post(arguments, exchange)
            else:
                response = await litellm_api.acompletion(arguments)
                parsed = wire.storable(response.model_dump(exclude_none=True, warnings=False))
    except Exception as error:
        if exchange.status is None:
            return incoming.from_error(model, exchange, error)
    finally:
        tap.current.reset(watching)
    latency = round(time.monotonic() - began, 3)
    if exchange.status and exchange.status >= 300:
        result = incoming.from_rejection(model, request, exchange.status, exchange)
    else:
        result = incoming.from_response(model, request, exchange, parsed)
    result = dataclasses.replace(result, limits=limits.stated(dialect_behind(model), exchange.headers))
    if isinstance(result, Failure):
        return _with_way_on(result, model, exchange, bridged)
    return dataclasses.replace(result, endpoint=exchange.url or model.api_base or "", latency_s=latency)


def _with_way_on(failure: Failure, model: ModelSpec, exchange: tap.HttpExchange, bridged: bool) -> Failure:
    if failure.kind == "rate_limit" and failure.retry_after is None:
        wait = limits.refilled_in(dialect_behind(model), exchange.headers, time.time())
        return dataclasses.replace(failure, retry_after=wait and min(wait, MAX_RETRY_AFTER))
    if bridged and exchange.status in (404, 405, 501) and not at_own_address(model):
        advice = "If this address has no Responses API, add model.api=chat."
        return dataclasses.replace(failure, message=f"{failure.message} {advice}")
    return failure


def _set_up(model: ModelSpec) -> None:
    proxies.exempt_this_machine(model.api_base)
    connections.allow_many()
    if not direct.serves(model):
        litellm_api.register(model.id, provider_of(model.id))
