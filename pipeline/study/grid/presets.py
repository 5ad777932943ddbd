"""Turns a model's name and the overrides for it into a ModelSpec."""

from collections.abc import Collection, Mapping
from typing import Any

from pipeline.core.errors import InputError, Undefined, suggest
from pipeline.core.spec import HUMAN, MODEL_LOGISTICS, SCRIPTED_PREFIX, ModelSpec
from pipeline.models import catalog
from pipeline.study.grid.conf import Conf
from pipeline.study.grid.config import validate
from pipeline.study.grid.tree import merge


def resolve_model(conf: Conf, name: str, baselines: Collection[str], *layers: Mapping[str, Any]) -> ModelSpec:
    """The preset of that name, or else a LiteLLM id, under each layer of settings in turn."""
    presets = conf.options("model")
    preset = conf.read(presets[name]) if name in presets else {}
    values = merge({"id": name}, preset, *layers)
    if "name" in values:
        raise InputError("Unknown key 'model.name'. Choose a model with model=NAME.")
    given = {
        key: value for key, value in values.items() if value is not None or key not in ModelSpec.model_fields
    }
    try:
        model = validate(ModelSpec, {**given, "name": name}, "model")
    except InputError as error:
        raise InputError(f"{error} (for {presets[name]})" if preset else str(error)) from None
    if model.scripted and model.id not in baselines:
        raise Undefined(f"This environment has no baseline '{model.id}'. {suggest(model.id, baselines)}")
    if model.scripted != name.startswith(SCRIPTED_PREFIX):
        raise InputError(
            f"'{name}' has the id '{model.id}'. Scripted agents, and only they, are named scripted-…."
        )
    if model.is_llm and "/" not in model.id:
        try:
            catalog.prepare(model)
        except InputError as error:
            known = suggest(name, [*presets, *baselines, HUMAN])
            raise Undefined(f"Cannot use the model '{name}'. {known} Or give a LiteLLM id: {error}") from None
    return model if model.is_llm else ModelSpec(**model.model_dump(exclude=set(MODEL_LOGISTICS)))
