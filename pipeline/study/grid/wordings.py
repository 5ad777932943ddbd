"""Gathers a study's lists of wordings, of which each repetition uses one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from pipeline.core.errors import InputError
from pipeline.core.spec import Cell, Wording, wording_at
from pipeline.core.world import PLACEHOLDER
from pipeline.study.grid.config import Condition, Design


def wordings_of(
    name: str, condition: Condition, design: Design, own_prompts: Mapping[str, str]
) -> tuple[Wording, ...]:
    """Those of one cell: the first of each list together, then the second of each, and so on."""
    prompts = design.wordings.prompts
    if both := sorted(prompts.keys() & design.prompts.keys()):
        raise InputError(f"prompts.{both[0]} and wordings.prompts.{both[0]} are both given. Leave one out.")
    if condition.wordings and "text" in design.condition:
        raise InputError(f"The condition '{name}' has wordings, so leave condition.text out.")
    for prompt, texts in prompts.items():
        _check_placeholders(prompt, texts, own_prompts[prompt])
    lengths = {f"wordings.prompts.{prompt}": len(texts) for prompt, texts in prompts.items()}
    if condition.wordings:
        lengths[f"the condition '{name}'"] = len(condition.wordings)
    return tuple(
        Wording(
            text=condition.wordings[place] if condition.wordings else None,
            prompts={prompt: texts[place] for prompt, texts in prompts.items()},
        )
        for place in range(_one_length(lengths.items()))
    )


def count_wordings(cells: Iterable[Cell]) -> int:
    """How many wordings a study of these cells has, or 0 if it lists none."""
    return _one_length((f"the condition '{c.condition}'", len(c.wordings)) for c in cells if c.wordings)


def about_unused(seeds: Sequence[int], wordings: int) -> Iterator[str]:
    """A note for a study of several repetitions that leave out some of its wordings."""
    used = len({wording_at(seed, wordings) for seed in seeds}) if wordings else 0
    if len(seeds) > 1 and used < wordings:
        yield (
            f"These repetitions use only {used} of the {wordings} wordings, and intervals are taken over "
            f"wordings. To use them all, give reps={wordings} or a multiple of it."
        )


def _check_placeholders(prompt: str, texts: Sequence[str], own: str) -> None:
    """A text that leaves out what the others tell is another treatment, and no other wording."""
    for name in PLACEHOLDER.findall(own):
        lacking = [text for text in texts if name not in PLACEHOLDER.findall(text)]
        if 0 < len(lacking) < len(texts):
            raise InputError(
                f"wordings.prompts.{prompt}: '{lacking[0]:.60}' lacks {{{name}}}, which other wordings have. "
                "Put it in all of them or in none."
            )


def _one_length(lengths: Iterable[tuple[str, int]]) -> int:
    named = {length: name for name, length in lengths}
    if len(named) > 1:
        found = " and ".join(f"{name} has {length}" for length, name in named.items())
        raise InputError(f"All lists of wordings in a results folder must have one length, but {found}.")
    return next(iter(named), 0)
