"""The rubrics of a results folder: those of its environment, and its copies of all that were used on it."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from pipeline.core.errors import InputError, suggest
from pipeline.core.loading import folder_of, load_environment
from pipeline.files.yaml_file import as_record, parse_yaml
from pipeline.judging.rubric import Rubric, RubricFile, find_rubrics, load_rubric, rubric_name
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.scores.names import RatedName
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.source import RUBRICS
from pipeline.study.stored_code import environment_of


def rubrics_for(folder: Folder, names: Sequence[str], config_dir: str | Path | None) -> list[Rubric]:
    """By their paths, or by their names among the environment's own, the conf folder's and those of the scores."""
    if names and all(Path(name).is_file() for name in names):
        return find_rubrics(names, [])
    manifest = folder.manifest()
    places = [] if manifest.imported else _places(names, *environment_of(folder, manifest, config_dir))
    scorers = [added.scorer for added in Reader(folder).added_scores()]
    scoring = {(RatedName.of(scorer.name).rubric, scorer.version) for scorer in scorers}
    in_use = [rubric for rubric in _kept(folder) if (rubric.name, rubric.version) in scoring]
    return find_rubrics(names, places, in_use)


def study_rubrics(manifest: Manifest, names: Sequence[str], conf: str | Path | None) -> list[Rubric]:
    """Those that a study names: its environment's, those in the `rubrics` of its conf folder, or files."""
    return find_rubrics(names, _places(names, conf, load_environment(manifest.cells[0].cell.target)))


def _places(names: Sequence[str], conf: str | Path | None, environment: type) -> list[Path]:
    """A conf folder may serve several environments, so its rubrics count only when they are named."""
    return [folder_of(environment) / "rubrics", *([Path(conf, "rubrics")] if conf and names else [])]


def keep_rubric(folder: Folder, rubric: Rubric) -> None:
    """A copy of every version that was used, which `--rubric` can read again."""
    text = yaml.safe_dump(rubric.content.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
    folder.write(f"{RUBRICS}/{rubric.version}/{rubric.name}.yaml", text)


def rubrics_to_compare(folder: Folder, names: Sequence[str], config_dir: str | Path | None) -> list[Rubric]:
    """Every version that was used on the folder, or those with the given names. A path means that one version."""
    kept = _kept(folder)
    if not kept:
        return rubrics_for(folder, names, config_dir)
    chosen = []
    for name in names:
        if Path(name).expanduser().is_file():
            chosen.append(load_rubric(Path(name).expanduser()))
        elif versions := [rubric for rubric in kept if rubric.name == rubric_name(Path(name))]:
            chosen += versions
        else:
            known = {rubric.name for rubric in kept}
            raise InputError(
                f"Nobody has scored {folder} by a rubric '{name}'. {suggest(name, sorted(known))}"
            )
    return chosen or kept


def _kept(folder: Folder) -> list[Rubric]:
    rubrics = []
    for name in folder.list(RUBRICS, ".yaml"):
        path = Path(folder.path(name))
        content = parse_yaml(folder.read_text(name) or "", path, typed=False)
        rubrics.append(Rubric(path.stem, path, as_record(content, RubricFile, path)))
    return sorted(rubrics, key=lambda rubric: rubric.name)
