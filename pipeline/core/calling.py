"""The two ways to call a function that runs a study."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def class_first(run: Callable[..., T]) -> Callable[..., T]:
    """Lets a function of overrides be called with an environment's class before them."""

    @functools.wraps(run)
    def with_class(*arguments: Any, **keywords: Any) -> T:
        if not (arguments and isinstance(arguments[0], type)):
            return run(*arguments, **keywords)
        overrides = arguments[1] if arguments[1:] else keywords.pop("overrides", ())
        listed = overrides if isinstance(overrides, str) else [arguments[0], *overrides]
        return run(listed, *arguments[2:], **keywords)

    return with_class
