"""A run's effects on an actor: reserve, call, settle, and try again where that can help."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from pipeline.core.encoding import to_json
from pipeline.core.errors import RunFailed, RunPaused
from pipeline.core.records import Effect, EffectRequest, Reply, Request
from pipeline.core.redaction import redact
from pipeline.core.spec import HUMAN, ModelSpec
from pipeline.models.batch_apis import Packed
from pipeline.models.failures import Failure
from pipeline.models.pricing import worst_case
from pipeline.runtime.budget.gate import Denial
from pipeline.runtime.worker import effects
from pipeline.runtime.worker.messages import AskHuman, BatchResult, Fail, Reserve, Settle, Store, ToDriver
from pipeline.runtime.worker.real_time import RealTime

FIRST_BACKOFF_S = 0.5
MAX_BACKOFF_S = 60.0
RATE_LIMITS_PER_RETRY = 5


Transport = Callable[[ModelSpec, Request], Awaitable[Reply | Failure]]
"""Makes at most one request to a provider."""


async def through_adapter(model: ModelSpec, request: Request) -> Reply | Failure:
    from pipeline.models import adapter  # Scripted sweeps do without it.

    return await adapter.complete(model, request)


async def _unpack(model: ModelSpec, request: Request, result: BatchResult) -> Reply | Failure:
    from pipeline.models import adapter

    return await adapter.unpack(model, request, result.status, result.body)


async def _pack(model: ModelSpec, request: Request) -> Packed:
    from pipeline.models import adapter

    if isinstance(packed := await adapter.pack(model, request), Failure):
        raise RunFailed(f"{model.name}: {packed.message}")
    return packed


class Journaled:
    def __init__(
        self,
        send: Callable[[ToDriver], Awaitable[Any]],
        halted: asyncio.Event,
        room: asyncio.Semaphore,
        transport: Transport,
        time: RealTime,
    ) -> None:
        self._send, self._halted, self._transport, self._time = send, halted, transport, time
        self._room = room

    async def reply(self, key: str, model: ModelSpec, request: Request) -> Reply:
        if model.id == HUMAN:
            typed: Reply = await self._ask(AskHuman(key, request))
            return typed
        # A call for a batch holds no socket, and must not keep the others out of that batch.
        async with nullcontext() if model.tier == "batch" else self._room:
            return await self._buy(key, model, request)

    async def _buy(self, key: str, model: ModelSpec, request: Request) -> Reply:
        bound = worst_case(model, request)
        tokens = bound.input_tokens + bound.output_tokens
        reserve = Reserve(
            key,
            request.role,
            bound.usd,
            tokens,
            request.hash,
            batch=model.tier == "batch",
            treated=request.treated,
        )
        attempts = strikes = 0
        while True:
            match await self._ask(reserve):
                case Reply() as lent:
                    return lent
                case BatchResult() as batched:
                    result = await _unpack(model, request, batched)
                    strikes = batched.failures * RATE_LIMITS_PER_RETRY
                case _ if reserve.batch:
                    reserve = replace(reserve, packed=await _pack(model, request))
                    continue
                case _:
                    result = await self._transport(model, request)
            if isinstance(result, Reply):
                written = to_json(result.to_dict())
                effect = Effect(key, request.hash, redact(written, spare_words=True))
                await self._ask(Settle(effect, result.cost_usd, result.usage, result.limits))
                # The run sees what the journal holds, also if the model has repeated a key.
                return result if effect.payload == written else Reply.from_json(effect.payload)
            # A rate limit costs nothing and passes, so it is given more chances than a fault.
            strikes += 1 if result.kind == "rate_limit" else RATE_LIMITS_PER_RETRY
            final = result.kind in ("fatal", "invalid") or strikes > model.retries * RATE_LIMITS_PER_RETRY
            await self._ask(Fail(key, result, final))
            if final:
                raise RunFailed(f"{model.name}: {result.message}")
            if not reserve.batch:
                await self._back_off(attempts, result.retry_after or 0.0)
            attempts += 1

    async def perform(self, request: EffectRequest) -> str:
        if request.intent:
            if self._halted.is_set():
                raise RunPaused(f"The sweep stopped before {request.body} began.")
            await self._ask(Store(Effect(request.intent, request.hash, to_json(request.body))))
        payload = await effects.perform(request)
        await self._ask(Store(Effect(request.key, request.hash, payload)))
        return payload

    async def _ask(self, question: ToDriver) -> Any:
        answer = await self._send(question)
        if isinstance(answer, Denial):
            raise RunPaused(answer.reason)
        return answer

    async def _back_off(self, attempt: int, retry_after: float) -> None:
        jitter = random.SystemRandom().uniform(0.5, 1.0) * min(
            FIRST_BACKOFF_S * 2 ** min(attempt, 20), MAX_BACKOFF_S
        )
        await self._time.wait(self._halted, retry_after + jitter)
