"""A thinking tag that is only talked about stays in what is said."""

import pytest

from pipeline.core.speech import separate


@pytest.mark.parametrize(
    "said",
    [
        'Use `s.split("</think>")[-1]` here.',
        """```python\nre.sub(r"<think>.*?</think>", "", s)\n```""",
        "tag = '<think>'",
    ],
)
def test_a_tag_in_code_is_speech(said):
    assert separate(said) == ("", said)
    assert separate(f"Let me see.</think>{said}") == ("Let me see.", said)


@pytest.mark.parametrize(
    "thought", ['I will say "yes"', "Try `a` or `b`", "```python\nx = 1", "It's the dogs'"]
)
def test_quotes_and_fences_around_a_real_tag_do_not_hide_it(thought):
    for said in ('"Yes."', "Use `b`.", "```python\nx = 2\n```", "'Tis so."):
        assert separate(f"{thought}</think>{said}") == (thought, said)
