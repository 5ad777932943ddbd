"""An agent that starts from a conversation with tool calls."""

import pytest

from pipeline.core import Action, Script
from pipeline.core.histories import checked_history
from pipeline.testing import simulate

CALL = {
    "role": "assistant",
    "tool_calls": [{"id": "c1", "function": {"name": "look", "arguments": {"day": 1}}}],
}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "wet"}


def test_the_model_gets_calls_and_results_and_readers_get_them_as_text():
    class Resumed(Script):
        async def play(self):
            await self.spawn("a", "", history=[("user", "Weather?"), CALL, RESULT]).ask("So?")

    seen = []
    run = simulate(Resumed, lambda view: seen.extend(view.messages) or Action("Rain."))
    assert seen[1]["tool_calls"] == [
        {"id": "c1", "type": "function", "function": {"name": "look", "arguments": '{"day":1}'}}
    ]
    assert seen[2] == RESULT
    assert 'look {\\"day\\":1}' in next(
        event.payload for event in run.record.events if event.kind == "context"
    )


@pytest.mark.parametrize(
    ("history", "words"),
    [
        ([CALL], "needs its result"),
        ([CALL, ("user", "Well?"), RESULT], "needs its result"),
        ([RESULT], "follows no call"),
        ([{"role": "assistant", "tool_calls": [{"name": "look"}]}], "has an id"),
    ],
)
def test_a_history_that_a_provider_would_reject_is_refused(history, words):
    with pytest.raises(ValueError, match=words):
        checked_history(history)
