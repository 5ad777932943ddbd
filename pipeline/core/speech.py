"""Tells what a model thought from what it said, where both came as one text."""

import re
from collections.abc import Iterator

_NAMES = r"(?:budget:|seed:)?think(?:ing)?|thought"
_OPENS = rf"<(?:{_NAMES})>|\[THINK\]|◁think▷|<\|channel\|>analysis<\|message\|>"
_CLOSES = (
    rf"</(?:{_NAMES})>|\[/THINK\]|◁/think▷|(?:<\|end\|><\|start\|>assistant)?<\|channel\|>final<\|message\|>"
)
_EITHER = f"(?:{_OPENS}|{_CLOSES})"
_IN_CODE = rf"(?<![^\s(])`(?!`)[^`\n]{{0,200}}?{_EITHER}[^`\n]{{0,200}}`"
_IN_A_STRING = rf"""(?<![^\s(\[=])[rbf]?(?P<mark>["'])[^\s"']{{0,50}}?{_EITHER}[^\s"']{{0,50}}(?P=mark)"""
_TAG = re.compile(rf"(?P<quoted>{_IN_CODE}|{_IN_A_STRING})|(?P<opens>{_OPENS})|{_CLOSES}")


def tags_in(text: str) -> Iterator[re.Match[str]]:
    """One in backticks, or in a string of code, is only talked about."""
    return (tag for tag in _TAG.finditer(text) if not tag["quoted"])


def separate(text: str) -> tuple[str, str]:
    """The thinking and the speech.

    Some chat templates hold the opening tag themselves, so all before a lone closing tag is thinking. So is all
    after a tag that is never closed, as when the reply was cut off.
    """
    thought, said, inside, start = list[str](), list[str](), False, 0
    for tag in tags_in(text):
        (thought if inside else said).append(text[start : tag.start()])
        if not inside and not tag["opens"]:
            thought, said = thought + said, []
        inside, start = bool(tag["opens"]), tag.end()
    if not start:
        return "", text
    (thought if inside else said).append(text[start:])
    return "\n\n".join(filter(None, map(str.strip, thought))), "".join(said).strip()
