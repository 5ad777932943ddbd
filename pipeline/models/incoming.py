"""Turns what came back into a Reply or a Failure."""

import dataclasses
import re
import time
from functools import partial
from typing import Any

from pipeline.core.records import Message, Reply, Request, Usage
from pipeline.core.redaction import redact
from pipeline.core.spec import ModelSpec
from pipeline.models import complaints, history, order, pricing, surcharges, thinking, wire
from pipeline.models.complaints import Complaint
from pipeline.models.dialects import ModelOutcome
from pipeline.models.failures import Failure, rejection, shown
from pipeline.models.providers import provider_of
from pipeline.models.tap import HttpExchange

_ROOM_FOR_OUTPUT = re.compile(r"max_(completion_|new_)?tokens|in the (completion|output)|output tokens")


def from_response(
    model: ModelSpec, request: Request, exchange: HttpExchange, parsed: dict[str, Any] | None
) -> Reply | Failure:
    """For a call that was answered with success. `parsed` is LiteLLM's reading, if it had one."""
    text, body = exchange.text, exchange.body if exchange.status else parsed
    if not isinstance(body, dict):
        return Failure("transient", shown(f"The response is no JSON object: {text}"), maybe_billed=True)
    ending = _ending(request, exchange, body, parsed)
    if isinstance(ending, Failure):
        return dataclasses.replace(ending, maybe_billed=True, server_error=False)
    outcome, complaint = ending
    choices = wire.objects(wire.at(parsed, "choices"))
    written = (choices[0].get("message") if len(choices) == 1 else None) or wire.message_of(body)
    reply = _reply(model, request, written, outcome, complaint, body, text or str(parsed))
    usage = wire.usage_in(body) or wire.usage_in(parsed)
    if not (usage or reply.text or reply.calls or outcome != "done" or wire.finish_reason(body)):
        return Failure("transient", shown(f"The response holds no reply: {text}"), maybe_billed=True)
    version = body.get("model") or body.get("modelVersion") or wire.at(parsed, "model")
    reply = dataclasses.replace(reply, model_version=version if isinstance(version, str) else "")
    if usage:
        return _priced(model, reply, usage, exchange.url)
    bound, cost = pricing.worst_case(model, request), wire.reported_cost(provider_of(model.id), body)
    usage = Usage(bound.input_tokens, output_tokens=bound.output_tokens, estimated=True)
    return dataclasses.replace(reply, usage=usage, cost_usd=bound.usd if cost is None else cost)


def from_rejection(
    model: ModelSpec, request: Request, status: int, exchange: HttpExchange
) -> Reply | Failure:
    text = redact(exchange.text)
    body = wire.parse(text)
    complaint = complaints.read(status, body or text, request.messages)
    failure = rejection(status, complaint, text, exchange.headers, time.time())
    outcome = complaint.outcome
    if outcome is None:
        return failure
    opening = all(message["role"] != "assistant" for message in request.messages)
    if outcome == "context_overflow" and opening and _ROOM_FOR_OUTPUT.search(complaint.words):
        # Scoring this as the model's doing would fill a study with agents that never had a turn.
        advice = f"model.max_tokens={model.max_tokens} leaves no room for the first prompt. Lower it."
        return Failure("fatal", f"{failure.message} {advice}")
    raw = body if isinstance(body, dict) else {"error": failure.message}
    reply = _reply(model, request, {}, outcome, complaint, raw, text)
    if usage := wire.usage_in(body):
        return _priced(model, reply, usage, exchange.url)
    if outcome in ("refusal", "context_overflow"):
        return reply
    # The model did write, so it may be billed. The bound's tokens would end an agent at its token limit.
    usage = pricing.likely_usage(model, request, None if outcome == "length" else complaint.written)
    return dataclasses.replace(reply, usage=usage, cost_usd=pricing.worst_case(model, request).usd)


def _ending(
    request: Request, exchange: HttpExchange, body: dict[str, Any], parsed: dict[str, Any] | None
) -> tuple[ModelOutcome, Complaint] | Failure:
    """How a response with status 200 ended, and what the provider says about that."""
    if error := wire.error_in(body):
        code = wire.at(error, "code")
        status = code if isinstance(code, int) and 400 <= code < 600 else 502
        complaint = complaints.read(400, error, request.messages)
        if complaint.outcome and (status != 429 or complaint.certain):
            return complaint.outcome, complaint
        complaint = complaints.read(status, error, request.messages)
        return rejection(status, complaint, str(error), exchange.headers, time.time())
    # LiteLLM reads every reason that it does not know as "stop".
    reason = wire.finish_reason(body) or wire.finish_reason(parsed or {}) or "stop"
    meaning = complaints.of_finish(reason)
    if meaning is None:
        return Failure(
            "invalid", shown(f"The reply ended for an unknown reason, '{reason}', so it may not be whole.")
        )
    if meaning in ("rate_limit", "transient", "fatal", "invalid"):
        return Failure(meaning, shown(f"The provider ended the reply with '{reason}'."))
    if meaning != "malformed":
        return meaning, Complaint(None, reason)
    return meaning, complaints.read(400, wire.at(body, "candidates", 0, "finishMessage") or reason)


def _reply(
    model: ModelSpec,
    request: Request,
    written: Message,
    outcome: ModelOutcome,
    complaint: Complaint,
    body: dict[str, Any],
    body_text: str,
) -> Reply:
    unread = (complaint.written, shown(complaint.words)) if outcome == "malformed" else None
    read = partial(
        history.accept, request=request, as_json=model.tools == "json", body_text=body_text, unread=unread
    )
    reply = read(written)
    message = order.noted(reply.message, body)
    if phases := thinking.by_phase(body, bool(written.get("tool_calls"))):
        commentary, answer = phases
        reply = read(written | {"content": answer})
        reply = dataclasses.replace(reply, thinking=commentary or reply.thinking)
        if model.tools == "json" and request.tools:
            message = reply.message
    said = "\n\n".join(filter(None, [thinking.updates_in(written, model, request), reply.text]))
    stop = "done" if outcome == "malformed" else outcome
    return dataclasses.replace(reply, message=message, text=said, stop=stop, raw=body)


def _priced(model: ModelSpec, reply: Reply, usage: Usage, url: str) -> Reply:
    cost = wire.reported_cost(provider_of(model.id), reply.raw)
    if cost is None:
        cost = pricing.cost(surcharges.base_price(model), usage) * surcharges.applied(model, reply.raw, url)
    return dataclasses.replace(reply, usage=usage, cost_usd=cost)


def from_error(model: ModelSpec, exchange: HttpExchange, error: Exception) -> Failure:
    """For a call that got no whole response."""
    cause = exchange.error if isinstance(exchange.error, Exception) else error
    words = f"{type(cause).__name__}: {cause}"
    if isinstance(error, TimeoutError):
        words = f"No reply within model.timeout={model.patience:g} seconds."
    if exchange.url:
        return Failure("transient", shown(f"{words} ({exchange.url})"), not exchange.never_connected)
    # The tap saw nothing. LiteLLM refused the call itself, or this provider's SDK has its own transport.
    status = getattr(error, "status_code", None)
    if isinstance(error, TimeoutError) or status in (408, 429, 502, 503, 504):
        return Failure("rate_limit" if status == 429 else "transient", shown(words), status != 429)
    return Failure("fatal", shown(words), maybe_billed=status not in (400, 401, 403, 404, 422))
