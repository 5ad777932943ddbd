"""What an actor needs before its first run."""

import os
import pickle
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipeline.core.environment import EnvironmentType
from pipeline.core.errors import InputError
from pipeline.core.loading import given, load_environment
from pipeline.core.redaction import name_keys_of, redact
from pipeline.core.spec import STALL_S, Cell, ModelSpec
from pipeline.models import credentials
from pipeline.runtime.operations import Operations

REAL_HOME = "MATCHREP_HOME"
"""Holds the user's home in Ray's processes, whose HOME is a private folder."""


@dataclass(frozen=True)
class Setup:
    """Travels as the argument of a call, which Ray neither logs nor lists, because it holds keys.

    `paths` and `folder` are the driver's. `code` names the user's code, which is on the node already.
    If the runs are `watched`, each event is told at once, and no import holds up the first.
    """

    targets: tuple[str, ...]
    models: tuple[ModelSpec, ...]
    sandbox: bool
    variables: dict[str, str] = field(repr=False)
    paths: tuple[str, ...]
    folder: str | None = None
    code: str | None = None
    stall_s: float = STALL_S
    watched: bool = False
    allow_repeats: bool = False
    classes: dict[str, bytes] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, cells: Sequence[Cell], operations: Operations, watched: bool) -> "Setup":
        models = tuple(model for model in distinct_models(cells) if model.is_llm)
        return cls(
            targets=tuple({cell.target for cell in cells}),
            models=models,
            sandbox=any(needs_sandbox(cell) for cell in cells),
            variables=credentials.environment(models),
            paths=tuple(sys.path),
            folder=str(Path.cwd()),
            stall_s=operations.cluster.stall_s,
            allow_repeats=operations.allow_repeats,
            watched=watched,
        )

    def for_other_processes(self) -> "Setup":
        return replace(
            self, classes={target: _pickled(given[target]) for target in given.keys() & self.targets}
        )

    def elsewhere(self, code: str | None) -> "Setup":
        """For other machines, where the driver's paths mean nothing."""
        return replace(self, paths=(), folder=None, code=code)

    def apply(self) -> str | None:
        if home := os.environ.pop(REAL_HOME, None):
            os.environ["HOME"] = home
        os.environ.update(self.variables)
        name_keys_of(self.models)
        if self.folder:
            os.chdir(self.folder)
        if self.code:
            sys.path.insert(0, str(code_folder(self.code)))
        sys.path.extend(path for path in self.paths if path not in sys.path)
        try:
            for target in self.classes.keys() - given.keys():
                given[target] = _unpickled(self.classes[target])
            for target in self.targets:
                load_environment(target)
        except InputError as error:
            return redact(str(error))
        if self.models and not self.watched:
            from pipeline.models import adapter

            adapter.warm_up(self.models)
        return None


def _pickled(environment: EnvironmentType) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(environment))
    except Exception as error:
        raise InputError(
            f"{environment.__name__} cannot be sent to the actors: {error}. It uses a global object such as an open "
            "file or a client. Make that inside the function that needs it."
        ) from error


def _unpickled(pickled: bytes) -> EnvironmentType:
    try:
        environment: EnvironmentType = pickle.loads(pickled)
    except Exception as error:
        raise InputError(f"Cannot load the environment's class: {type(error).__name__}: {error}") from error
    return environment


def distinct_models(cells: Sequence[Cell]) -> list[ModelSpec]:
    return list({model.model_dump_json(): model for cell in cells for model in cell.models.values()}.values())


def code_folder(name: str) -> Path:
    """Where this node keeps a bundle: beside Ray's logs, so that it lasts as long as they do."""
    import ray

    context = ray.get_runtime_context()
    return Path(context.get_temp_dir(), context.get_session_name(), "matchrep", name)


def needs_sandbox(cell: Cell) -> bool:
    """Scripted agents run no code, so they work where the sandbox does not."""
    environment = load_environment(cell.target)
    unscripted = any(not model.scripted for model in cell.models.values())
    return unscripted and environment.needs_sandbox(environment.settings_type.model_validate(cell.settings))
