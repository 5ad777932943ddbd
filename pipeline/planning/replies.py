"""What a language model would add to a rehearsal: it says more than a script, and it may reason first.

The sizes are round guesses, and were fitted to no bill.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pipeline.core.records import Request, Usage
from pipeline.core.spec import Cell, ModelSpec
from pipeline.models.providers import entry_of, is_claude
from pipeline.planning.rehearsal import Rehearsal

Case = Literal["low", "likely", "high"]
SPEECH: dict[Case, int] = {"low": 100, "likely": 150, "high": 500}
REASONING = {"none": 0, "minimal": 100, "low": 100, "medium": 300, "high": 1000, "xhigh": 2500, "max": 2500}
SHORTEST_CACHED = 1024
RECENT_TEXTS, SHORTEST_TEXT = 64, 12
"""A reply is looked for in what others are told if it is among so many latest, and long enough to be recognised."""


def reasoning_tokens(model: ModelSpec, case: Case) -> int:
    entry = entry_of(model.id)
    thinks = entry.get("thinking_on_by_default") or entry.get("thinking_always_on") or not is_claude(model.id)
    usual = (
        entry.get("default_reasoning_effort", "medium")
        if thinks and entry.get("supports_reasoning")
        else "none"
    )
    likely = REASONING[model.reasoning_effort or usual]
    return {"low": 0, "likely": likely, "high": max(3 * likely, REASONING["high"])}[case]


@dataclass
class _Context:
    added: int = 0
    """The tokens that it holds beyond the script's."""
    sent: int = 0


def with_real_replies(
    cell: Cell, rehearsal: Rehearsal, case: Case
) -> Iterator[tuple[Request, ModelSpec, Usage]]:
    """Each call's tokens. What a reply adds stays in its own history, and its speech in each that it is passed on to."""
    contexts = defaultdict[str, _Context](_Context)
    said: dict[str, None] = {}
    for request, reply in rehearsal.calls:
        model = cell.model_of(request.role, request.treated)
        if not request.seen_messages:
            contexts[request.agent] = _Context()
        context, script = contexts[request.agent], reply.usage
        output = min(script.output_tokens + SPEECH[case] + reasoning_tokens(model, case), model.max_tokens)
        if case == "low":
            yield request, model, Usage(script.input_tokens, request.seen_tokens, output_tokens=output)
            continue
        told = [
            str(one["content"]) for one in request.messages[request.seen_messages :] if one["role"] == "user"
        ]
        context.added += SPEECH[case] * sum(message.count(text) for message in told for text in said)
        read = script.input_tokens + context.added
        cached = context.sent if case == "likely" and context.sent >= SHORTEST_CACHED else 0
        written = read - cached if case == "likely" and read >= SHORTEST_CACHED and is_claude(model.id) else 0
        yield request, model, Usage(read, cached, written, output)
        context.added, context.sent = context.added + max(output - script.output_tokens, 0), read
        if len(reply.text) >= SHORTEST_TEXT:
            said = dict.fromkeys([*said, reply.text][-RECENT_TEXTS:])
