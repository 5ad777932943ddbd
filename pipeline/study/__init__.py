"""A results folder's life: run, resume, try, fork, why, import, replay, export, open, status."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pipeline.study.running import resume, run

__all__ = ["resume", "run"]


def __getattr__(name: str) -> object:
    # Opening a folder should not pay for importing Hydra and the driver.
    if name in __all__:
        from pipeline.study import running

        return getattr(running, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
