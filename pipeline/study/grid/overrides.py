"""Reads `key=value` arguments with Hydra's grammar."""

import itertools
import os
import re
from collections.abc import Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Transformer
from hydra.errors import HydraException

from pipeline.core.errors import InputError
from pipeline.core.spec import MODEL_LOGISTICS
from pipeline.study.grid.config import MAX_RUNS, Design
from pipeline.study.grid.hydra_api import unquoted
from pipeline.study.grid.tree import path_of

MAX_KEY_PARTS = 16
_PATHS_AND_TEXTS = re.compile(
    r"out|items|reuse|journal\.path|description|(condition|mix)\.text|conditions\..+\.text|prompts\..+"
)
# Overrides are stored as they were typed.
_SECRET = re.compile(
    r"[^=]*\b(api_key|authorization|x-api-key)=|[^=]*api_base=.*[@?]|[^=]*api_key_env=.*[^\w'\"]",
    re.IGNORECASE,
)


def parse(arguments: Sequence[str]) -> dict[str, list[Any]]:
    """Each key with its values, in the order given. A later argument replaces an earlier one."""
    if isinstance(arguments, str):
        raise InputError(f"Overrides are a list, such as {arguments.split()}, not one string.")
    parser = OverridesParser.create()
    parsed: dict[str, list[Any]] = {}
    for argument in arguments:
        key, equals, text = argument.partition("=")
        if key.startswith("~"):
            equals, text = "=", "null"
        key = key.lstrip("+~")
        if not equals or not all(key.split(".")) or key.count(".") >= MAX_KEY_PARTS:
            raise InputError(f"'{argument}' is not key=value. Write several values with no space: key=a,b")
        if re.search("[\ud800-\udfff]", argument):
            raise InputError(f"The value of {key} is not UTF-8 text.")
        if _SECRET.match(argument):
            raise InputError(
                f"{key}: keys are never settings. Put the key in the provider's variable or in .env."
            )
        verbatim = (
            (_PATHS_AND_TEXTS.fullmatch(key) or (key.startswith("env.") and _is_file(text)))
            and text != "null"
            and not re.fullmatch(r"(['\"]).*\1", text, re.S)
        )
        parsed[key] = [text] if verbatim else _values(parser, key, text)
        if len(parsed[key]) > 1 and key != "seed" and not can_vary(key):
            hint = (
                " Write numbers with no comma, such as 1000 or 2.50."
                if re.fullmatch(r"[\d,.]+", text)
                else ""
            )
            if "wordings" in path_of(key):
                hint = f" List wordings in brackets, as in \"{key}=['One.','Two.']\"."
            raise InputError(f"{key} takes one value, but '{text}' is {len(parsed[key])} of them.{hint}")
    if "seed" in parsed and "reps" in parsed:
        raise InputError("Give reps=N or seed=…, not both.")
    if "seed" in parsed and isinstance(parsed["seed"][0], list) and len(parsed["seed"]) == 1:
        parsed["seed"] = parsed["seed"][0]
    return parsed


def _is_file(text: str) -> bool:
    """A name with an ending, so that a number stays one whatever files there are."""
    return bool(re.search(r"\.[A-Za-z]\w*$", text)) and os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113


def can_vary(key: str) -> bool:
    return (
        key != "env"
        and key != "env.target"
        and "wordings" not in (path_of(key)[0], *path_of(key)[2:])
        and path_of(key)[0] in Design.model_fields
        and not is_logistic(key)
    )


def is_logistic(key: str) -> bool:
    """Whether the key says how a model is reached or paid for."""
    path = path_of(key)
    field = (
        path[1:2] if path[0] in ("model", "judge") else path[2:3] if path[0] in ("models", "roles") else []
    )
    return bool(MODEL_LOGISTICS.intersection(field))


def _values(parser: OverridesParser, key: str, text: str) -> list[Any]:
    try:
        override = parser.parse_overrides([f"key={text}"])[0]
        if not override.is_sweep_override():
            return [override.value()]
        sweep: Any = override.value()
        if override.is_range_sweep() and (
            sweep.step == 0 or (sweep.stop - sweep.start) / sweep.step > MAX_RUNS
        ):
            raise InputError(f"{key}={text} has more than {MAX_RUNS:,} values, which is the limit on runs.")
        if not (override.is_choice_sweep() or override.is_range_sweep()):
            raise InputError(f"{key}={text}: list the values, as in a,b or range(0,10).")
        values = list(itertools.islice(override.sweep_iterator(Transformer.identity), MAX_RUNS + 1))
    except (HydraException, RecursionError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"Cannot read the value of {key}: {cause}. Quote text that has special characters: \"{key}='…'\""
        ) from None
    if not values:
        raise InputError(f"{key}={text} has no values.")
    return [unquoted(value) for value in values]


def parse_recorded(arguments: Sequence[str]) -> dict[str, list[Any]]:
    """The overrides among a command's arguments, which may also name a file or a class, or hold options."""
    return parse([one for one in arguments if re.match(r"~|[+\w.@/-]+=", one) and not one.startswith("-")])
