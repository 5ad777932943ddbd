"""Settings for work beside a study's runs, such as judging."""

from collections.abc import Sequence
from pathlib import Path

from pipeline.core.errors import InputError, suggest
from pipeline.core.spec import ModelSpec
from pipeline.models.catalog import priced
from pipeline.models.efforts import check_efforts
from pipeline.results.store.manifest import Manifest, models_of
from pipeline.runtime.operations import Operations
from pipeline.study.grid.conf import Conf
from pipeline.study.grid.config import validate
from pipeline.study.grid.overrides import parse
from pipeline.study.grid.presets import resolve_model
from pipeline.study.grid.tree import merge, nest


def side_model(
    manifest: Manifest, overrides: Sequence[str], config_dir: str | Path | None = None
) -> tuple[ModelSpec, Operations]:
    """The one model that the overrides name, priced, and the folder's operations under them."""
    given = parse(overrides)
    for key, values in given.items():
        if len(values) > 1:
            raise InputError(f"{key} takes one value here.")
    if "model" not in given:
        raise InputError("Choose a model with model=….")
    name = str(given.pop("model")[0])
    tree = nest({key: values[0] for key, values in given.items()})
    settings = tree.pop("model", {})
    for key in tree.keys() - Operations.model_fields.keys():
        raise InputError(f"Unknown key '{key}'. {suggest(key, ['model', *Operations.model_fields])}")
    model = priced(
        resolve_model(Conf(config_dir), name, (), settings),
        [*manifest.other_models, *models_of(manifest.cells)],
    )
    check_efforts([model])
    return model, validate(Operations, merge(manifest.config, tree))
