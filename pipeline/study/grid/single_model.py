"""Settings for work beside a study's runs, such as judging."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from pipeline.core.errors import InputError, suggest
from pipeline.core.spec import Cell, ModelSpec, Price
from pipeline.models import table
from pipeline.models.catalog import priced
from pipeline.models.efforts import check_efforts
from pipeline.models.providers import dialect_of, entry_of
from pipeline.results.store.manifest import Manifest, StudyJudge
from pipeline.runtime.operations import Operations
from pipeline.study.grid.conf import Conf
from pipeline.study.grid.config import JudgeConfig, validate
from pipeline.study.grid.overrides import parse
from pipeline.study.grid.presets import resolve_model
from pipeline.study.grid.tree import Tree, merge, nest

_ENDPOINT = ("api_base", "api_key_env", "price")


def study_judge(
    conf: Conf, given: JudgeConfig | None, shared: Tree, cells: Iterable[Cell]
) -> StudyJudge | None:
    """`shared` are the study's `model.*` keys. A study of scripted agents alone buys no judge."""
    models = [model for cell in cells for model in cell.models.values() if not model.scripted]
    if given is None or not given.run or not models:
        return None
    try:
        own = given.model_extra or {}
        followed = for_the_judge(resolve_model(conf, given.model, (), own), shared, models)
        model = resolve_model(conf, given.model, (), followed, own)
    except InputError as error:
        raise InputError(f"judge: {error}") from None
    if not model.is_llm:
        raise InputError(
            f"judge.model={given.model} is no language model. For a person, use `matchrep label`."
        )
    # A file is found again when the folder is resumed from elsewhere.
    rubrics = (str(Path(name).resolve()) if Path(name).is_file() else name for name in given.rubrics)
    return StudyJudge(model=model, rubrics=tuple(rubrics))


def for_the_judge(judge: ModelSpec, shared: Tree, models: Iterable[ModelSpec]) -> Tree:
    """The judge follows the agents to a gateway or a rehearsal, but not to a server that hosts only their model.

    It never takes their price if that is lower than its own, since the cap would not hold.
    """
    if "api_base" not in shared or any(dialect_of(model.id).self_hosted for model in models):
        return {}
    followed = {key: value for key, value in shared.items() if key in _ENDPOINT}
    own = judge.price or table.price(entry_of(judge.id))
    if own and followed.get("price"):
        theirs = validate(Price, followed["price"], "model.price")
        if theirs.input < own.input or theirs.output < own.output:
            del followed["price"]
    return followed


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
        [*manifest.other_models, *manifest.priced_models],
    )
    check_efforts([model])
    return model, validate(Operations, merge(manifest.config, tree))
