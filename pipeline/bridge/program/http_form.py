"""What a program's request is answered with, whether it came through its client or over loopback."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.bridge.program.asking import Body


class Answer(NamedTuple):
    status: int
    text: str
    kind: str = "application/json"


def answer_of(answered: Body | Sequence[Body]) -> Answer:
    """Of a whole response, or of the events of a stream."""
    if isinstance(answered, dict):
        return Answer(200, json.dumps(answered))
    return Answer(
        200,
        "".join(f"data: {data}\n\n" for data in (*map(json.dumps, answered), "[DONE]")),
        "text/event-stream",
    )


def error_answer(status: int, code: str, message: str) -> Answer:
    return Answer(
        status, json.dumps({"error": {"type": "invalid_request_error", "code": code, "message": message}})
    )
