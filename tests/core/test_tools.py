from typing import Annotated

import pytest
from pydantic import Field

from pipeline.core import Action, CodeTool, RunCode, Spawn, ToolError, Wake, clip
from pipeline.core.records import CodeResult, ToolCall
from pipeline.core.tools import Tool
from tests.core.harness import Outside, answering, calling, play, rules, saying


def divide(agent: str, top: float, bottom: Annotated[int, Field(le=9, description="A digit.")] = 2) -> str:
    """Divide one number
    by another."""
    if bottom < 0:
        raise ToolError("Not by a negative number.")
    return f"{agent}: {top / bottom}"


def python(agent: str, code: str) -> CodeTool:
    """Run code."""
    output = yield RunCode(code, {"/data/note": "hello"})
    return f"[{output}]"


def with_tools(*tools, names="a"):
    opening = [c for name in names for c in (Spawn(name, "", tools), Wake(name, "Go."))]
    return rules(opening, on_turn=lambda turn: [Wake(turn.agent)] if turn.results else [])


def raw_call(name, arguments):
    return saying("", calls=(ToolCall("id", name, arguments),))


def test_the_schema_comes_from_the_signature_and_the_docstring():
    assert Tool(divide).schema["function"] == {
        "name": "divide",
        "description": "Divide one number by another.",
        "parameters": {
            "type": "object",
            "additionalProperties": False,
            "required": ["top"],
            "properties": {
                "top": {"type": "number"},
                "bottom": {"type": "integer", "default": 2, "maximum": 9, "description": "A digit."},
            },
        },
    }


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("divide", '{"top": 1', "Invalid JSON"),
        ("divide", "[" * 10_000, "Invalid JSON"),
        ("divide", '{"top": "\ud83d"}', "Invalid arguments"),
        ("divide", "[1]", "should be an object"),
        ("divide", "", "top: Field required"),
        ("divide", '{"top": "many"}', "top: Input should be a valid number"),
        ("divide", '{"top": NaN}', "finite"),
        ("divide", '{"top": 1, "bottom": 10}', "bottom: Input should be less than or equal to 9"),
        ("divide", '{"top": 1, "agent": "b"}', "agent: Extra inputs"),
        ("divide", '{"top": 1, "bottom": -1}', "Not by a negative number."),
        ("multiply", "{}", "no tool 'multiply'. The tools are: divide."),
    ],
    ids=range(11),
)
def test_a_malformed_call_is_explained_to_the_model_and_the_run_goes_on(name, arguments, complaint):
    outside = Outside({"a": [raw_call(name, arguments), calling("divide", top=3)]})
    game = play(with_tools(divide), outside)
    assert complaint in outside.requests[1].messages[-1]["content"]
    assert [tool["ok"] for tool in game.events("tool")] == [False, True]
    assert game.events("tool")[1]["output"] == "a: 1.5"


def test_an_unexpected_error_in_a_tool_fails_the_run():
    game = play(with_tools(divide), {"a": [calling("divide", top=1, bottom=0)]}, status="failed")
    assert "ZeroDivisionError" in game.record.error


def test_a_tool_must_return_text():
    def count(agent: str):
        return 3

    assert "returned int" in play(with_tools(count), {"a": [calling("count")]}, status="failed").record.error


def test_every_call_of_a_flood_is_answered_but_only_the_first_256_are_run():
    outside = Outside({"a": [answering(Action(calls=[("divide", {"top": top}) for top in range(300)]))]})
    game = play(with_tools(divide), outside)
    assert [tool["ok"] for tool in game.events("tool")] == [True] * 256 + [False] * 44
    assert len({m["tool_call_id"] for m in outside.requests[1].messages if m["role"] == "tool"}) == 300


def test_each_agent_has_its_own_folder_and_a_replay_runs_no_code():
    def sandbox(request):
        assert request.files == {"/data/note": "hello"}
        verb, name = request.code.split()
        return CodeResult(",".join(request.folder), {name: "eA==" if verb == "write" else None})

    codes = {"a": ["write one", "write two", "delete one", "write three"], "b": ["write own", "write more"]}
    outside = Outside(
        {a: [calling("python", code=c) for c in some] for a, some in codes.items()}, None, sandbox
    )
    game = play(with_tools(python, names="ab"), outside)
    outputs = {a: [tool["output"] for tool in game.events("tool") if tool["agent"] == a] for a in codes}
    assert outputs == {"a": ["[]", "[one]", "[one,two]", "[two]"], "b": ["[]", "[own]"]}
    assert play(with_tools(python, names="ab"), stored=outside.journal).record == game.record


def test_clipped_text_says_what_is_missing():
    assert clip("abcde", 5) == "abcde"
    assert clip("abcdef", 5) == "abcde\n[cut: showing 5 of 6 characters]"


def test_a_first_parameter_that_could_be_the_caller_or_the_models_choice_is_refused():
    def vote(player: str) -> str:
        """Vote someone out."""

    with pytest.raises(
        TypeError, match=r"If `player` is the caller, rename it\. If the model chooses it, put `agent`"
    ):
        Tool(vote)
