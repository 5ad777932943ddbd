import pytest

from pipeline.core import InputError
from pipeline.core.spec import ModelSpec
from pipeline.models.efforts import check_efforts
from pipeline.study.grid.extension import manifest_for
from pipeline.study.grid.grid import compose


def check(model, *efforts):
    check_efforts(ModelSpec(name=model, id=model, reasoning_effort=effort) for effort in efforts)


@pytest.mark.parametrize(
    ("model", "efforts", "words"),
    [
        ("ollama_chat/qwen3", ["low", "high"], "same request"),
        ("ollama_chat/qwen3", ["max"], "switches thinking off"),
        ("anthropic/claude-haiku-4-5", ["minimal", "low"], "same request"),
        ("gemini/gemini-3-pro-preview", ["none"], "cannot stop thinking"),
    ],
)
def test_levels_that_would_not_arrive_as_written_are_refused(model, efforts, words):
    with pytest.raises(InputError, match=words):
        check(model, *efforts)


def test_a_grid_is_checked_and_levels_that_differ_pass():
    grid = ["study=bomb", "model=claude-haiku-4-5", "budget.usd=1"]
    assert manifest_for(compose([*grid, "model.reasoning_effort=none,low,medium"])).cells
    with pytest.raises(InputError, match="minimal as at low"):
        manifest_for(compose([*grid, "model.reasoning_effort=minimal,low"]))
