"""Who answers each kind of effect."""

from collections.abc import Awaitable, Callable
from typing import Any

from pipeline.core.encoding import to_json
from pipeline.core.records import CodeRequest, EffectRequest
from pipeline.core.redaction import redact


async def _run_code(body: dict[str, Any]) -> object:
    from pipeline.sandbox import run_code

    return vars(await run_code(CodeRequest(**body)))


async def _keep(body: object) -> object:
    """The run has seen this for itself, and only needs it stored."""
    return body


KINDS: dict[str, Callable[[Any], Awaitable[object]]] = {"code": _run_code, "clock": _keep, "order": _keep}


async def perform(request: EffectRequest) -> str:
    result = await (request.work() if request.work else KINDS[request.kind](request.body))
    return redact(to_json(result), spare_words=True)
