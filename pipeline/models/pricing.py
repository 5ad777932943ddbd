"""What a call did cost, and the most that it can cost."""

from dataclasses import dataclass

from pipeline.core.encoding import to_json
from pipeline.core.records import Message, Request, Usage
from pipeline.core.spec import ModelSpec, Price, Rates
from pipeline.models import json_mode, surcharges
from pipeline.models.providers import uncapped_reasoning

# Tokens that a chat template adds: once, around each message or tool call, and to explain tools.
REQUEST_OVERHEAD = 128
MESSAGE_OVERHEAD = 32
TOOL_PREAMBLE = 1024
BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class WorstCase:
    usd: float
    input_tokens: int
    output_tokens: int


def cost(price: Price | None, usage: Usage) -> float:
    if price is None:
        return 0.0
    rates = _rates_at(price, usage.input_tokens)
    read, write, reasoning = _special_rates(rates)
    return (
        max(usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, 0) * rates.input
        + usage.cached_tokens * read
        + usage.cache_write_tokens * write
        + max(usage.output_tokens - usage.reasoning_tokens, 0) * rates.output
        + usage.reasoning_tokens * reasoning
    ) / 1e6


def is_lower(price: Price, other: Price) -> bool:
    """Whether any kind of token costs less, in a call of any length."""

    def rates(of: Price, length: int) -> tuple[float, ...]:
        at = _rates_at(of, length)
        return at.input, at.output, *_special_rates(at)

    lengths = {0, *(tier.above + 1 for tier in (*price.tiers, *other.tiers))}
    return any(a < b for n in lengths for a, b in zip(rates(price, n), rates(other, n), strict=True))


def worst_case(model: ModelSpec, request: Request) -> WorstCase:
    """No token is shorter than a byte, so what the provider has not counted is bounded by its bytes.

    These tokens are reserved:

    - History that the provider has counted: Its count in the previous reply.
    - Other messages: Their UTF-8 bytes, plus 32 for each message and tool call.
    - Tools, on the first turn and after a reply without calls: Their bytes, plus 32 each, plus 1,024.
    - The chat template: 128.
    - Output: `max_tokens`. Reasoning models of xAI and Alibaba also reserve their whole context length,
      since that limit may not bind their reasoning.
    """
    read = _input_bound(model, request)
    written = model.max_tokens + uncapped_reasoning(model.id)
    if (price := surcharges.base_price(model)) is None:
        return WorstCase(0.0, read, written)
    usd = 0.0
    for rates in (price, *(tier for tier in price.tiers if read > tier.above)):
        cached, write, reasoning = _special_rates(rates)
        usd = max(usd, read * max(rates.input, cached, write) + written * max(rates.output, reasoning))
    return WorstCase(usd / 1e6 * surcharges.dearest(model), read, written)


def likely_usage(model: ModelSpec, request: Request, written: str | None) -> Usage:
    """A guess at the tokens of a call that nobody counted. With no text, the reply ran to its limit."""
    unseen = [*request.messages[request.seen_messages :], *(() if request.seen_messages else request.tools)]
    output = (
        model.max_tokens if written is None else min(_bytes(written) // BYTES_PER_TOKEN, model.max_tokens)
    )
    return Usage(
        request.seen_tokens + _bytes(unseen) // BYTES_PER_TOKEN, output_tokens=output, estimated=True
    )


def _rates_at(price: Price, input_tokens: int) -> Rates:
    reached = [tier for tier in price.tiers if input_tokens > tier.above]
    return max(reached, key=lambda tier: tier.above) if reached else price


def _special_rates(rates: Rates) -> tuple[float, float, float]:
    return (
        rates.input if rates.cached_input is None else rates.cached_input,
        rates.input if rates.cache_write is None else rates.cache_write,
        rates.output if rates.reasoning is None else rates.reasoning,
    )


def _input_bound(model: ModelSpec, request: Request) -> int:
    tokens = REQUEST_OVERHEAD + request.seen_tokens
    tokens += sum(_message_bound(model, message) for message in request.messages[request.seen_messages :])
    last = request.messages[request.seen_messages - 1] if request.seen_messages else {}
    if last:
        # The last reply was counted as output. It may be longer as input: it gains IDs and repairs.
        tokens += _message_bound(model, {key: last.get(key) for key in ("content", "tool_calls")})
    # After a reply without calls the count may lack the tools, which some servers omit in a text-only turn.
    if request.tools and not last.get("tool_calls"):
        tokens += TOOL_PREAMBLE + MESSAGE_OVERHEAD * len(request.tools) + _bytes(request.tools)
        if model.tools == "json":
            tokens += _bytes(json_mode.instructions(request.tools))
    if not last and "response_format" in model.options:
        tokens += TOOL_PREAMBLE + _bytes(model.options["response_format"])
    return tokens


def _message_bound(model: ModelSpec, message: Message) -> int:
    size = _bytes(message)
    if model.tools == "json":
        size += json_mode.RESULT_OVERHEAD
    return size + MESSAGE_OVERHEAD * (1 + len(message.get("tool_calls") or ()))


def _bytes(value: object) -> int:
    return len(to_json(value).encode())
