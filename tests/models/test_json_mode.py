import pytest
from pydantic import BaseModel

from pipeline.core.tools import Tool
from pipeline.models import json_mode


class Point(BaseModel):
    x: int


def move(agent: str, to: Point) -> str:
    """Move there."""


TOOLS = [Tool(move).schema]


@pytest.mark.parametrize(
    ("content", "text", "calls"),
    [
        ('{"action":{"tool":"move","arguments":{"x":1}}}', "", [("move", '{"x": 1}')]),
        ('```json\n{"tool": "move"}\n```', "", [("move", "{}")]),
        ('{"action":{"tool":"move","arguments":{"x":', "", [("move", '{"x":')]),
        ('{"action":{"text":"Done."}}', "Done.", []),
        ('{"action": {"text": "Line\\nand cut \\u00', "Line\nand cut ", []),
        ("Just prose.", "Just prose.", []),
        ("[1]", "[1]", []),
    ],
)
def test_a_reply_is_read_as_far_as_it_goes(content, text, calls):
    assert json_mode.parse(content)[1] == (text, calls)


MOVE = '{"action":{"tool":"move","arguments":{"x":1}}}'
DRAFT = MOVE.replace("1", "9")


@pytest.mark.parametrize(
    "content",
    [
        f"Left is best.</think>\n\n{MOVE}",
        f"<think>Perhaps\n```json\n{DRAFT}\n```</think>{MOVE}",
        f"{DRAFT} would be too far.</think>```json\n{MOVE}\n```",
        f"I will move.\n```JSON\n{MOVE}\n```\nThat should do.",
        f'The state is\n```\n{{"x": 0}}\n```\nso:\n```json\n{MOVE}',
        f"{MOVE}\nI hope that helps.",
    ],
)
def test_a_whole_action_is_found_after_thinking_and_inside_a_fence(content):
    assert json_mode.parse(content)[1] == ("", [("move", '{"x": 1}')])


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (f"<think>Perhaps\n```json\n{DRAFT}\n```", ""),
        (f"```{DRAFT}```</think>No.", "No."),
        (f"I could send {DRAFT}, but won't.",) * 2,
    ],
)
def test_an_action_that_was_only_considered_is_not_taken(content, said):
    assert json_mode.parse(content)[1] == (said, [])


def test_tags_and_fences_inside_an_action_are_its_own():
    said = "</think> ```{} ```"
    assert json_mode.parse(f'{{"action":{{"text":"{said}"}}}}')[1] == (said, [])
    assert json_mode.parse(f'{{"action":{{"text":"{said} and cut')[1] == (f"{said} and cut", [])


def test_roles_alternate_and_earlier_messages_never_change():
    made = {"id": "1", "type": "function", "function": {"name": "move", "arguments": '{"to":{"x":1}}'}}
    history = [
        {"role": "system", "content": "Rules."},
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": None, "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "1", "content": "Moved."},
        {"role": "user", "content": "Again."},
    ]
    translated = json_mode.translate(history, TOOLS)
    assert translated[:2] == json_mode.translate(history[:2], TOOLS)
    assert translated[0]["content"].startswith("Rules.")
    assert "- move: Move there." in translated[0]["content"]
    assert translated[2:] == [
        {"role": "assistant", "content": '{"action":{"tool":"move","arguments":{"to":{"x":1}}}}'},
        {"role": "user", "content": "Tool result:\nMoved.\n\nAgain."},
    ]


def test_a_tools_definitions_move_to_the_root_of_the_schema():
    schema = json_mode.response_format(TOOLS)["json_schema"]["schema"]
    arguments = schema["properties"]["action"]["anyOf"][0]["properties"]["arguments"]
    assert arguments["properties"]["to"] == {"$ref": "#/$defs/move_Point"}
    assert schema["$defs"]["move_Point"]["required"] == ["x"]
