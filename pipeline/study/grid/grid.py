"""Expands a study and its overrides into cells and seeds."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pipeline.core.errors import InputError, suggest
from pipeline.core.spec import Cell
from pipeline.results.store.manifest import Level, StudyJudge
from pipeline.study.grid import own_class
from pipeline.study.grid.cells import BY_ROLE, Resolver
from pipeline.study.grid.conf import Conf, interpolate
from pipeline.study.grid.config import MAX_CELLS, MAX_RUNS, Design, StudyConfig, validate
from pipeline.study.grid.items import seeds_of
from pipeline.study.grid.overrides import can_vary, parse
from pipeline.study.grid.single_model import study_judge
from pipeline.study.grid.tree import Compound, Tree, flatten, lookup, merge, nest, path_of
from pipeline.study.grid.wordings import about_unused, count_wordings

Levels = dict[str, Level]
MAX_NAME_BYTES = 240
DEFAULT_REPS = 10
NO_ANALYSIS = ("claims=null", "stopping=null", "ratios=null", "published=null", "judge=null")


@dataclass(frozen=True)
class Grid:
    """`cells` pairs each cell with the values of the keys that the grid sets, varied or not."""

    name: str
    study: StudyConfig
    cells: Sequence[tuple[Levels, Cell]]
    seeds: tuple[int, ...]
    resolver: Resolver
    overrides: tuple[str, ...]
    config_dir: Path | None
    code_dir: Path | None = None
    judge: StudyJudge | None = None

    @property
    def notes(self) -> Sequence[str]:
        """What the user should know about how their files and wordings are used."""
        return [
            *self.resolver.notes,
            *(self.resolver.items.notes if self.resolver.items else ()),
            *about_unused(self.seeds, count_wordings(cell for _, cell in self.cells)),
        ]

    @property
    def out(self) -> str:
        return self.study.out or f"data/results/{self.name}"


def compose(arguments: Sequence[str | type], config_dir: str | Path | None = None) -> Grid:
    own, overrides = own_class.split(arguments)
    given = parse(overrides)
    conf = Conf(config_dir)
    groups = [
        group
        for group in ("study", "env", "cluster")
        if group in given and not isinstance(given[group][0], dict)
    ]
    name, tree = conf.compose({group: given.pop(group)[0] for group in groups}, own.name if own else None)
    if own:
        tree["env"] = {"name": own.name, **tree.get("env", {}), "target": own.target}
    # `model: x` and `condition: [a, b]` at the top of a study are short for entries of its grid.
    short = {key: tree.pop(key) for key in ("condition", "model") if not isinstance(tree.get(key, {}), dict)}
    axes = {
        key: _listed(values)
        for key, values in given.items()
        if len(values) > 1 or key in ("condition", "model")
    }
    axes.pop("seed", None)
    fixed = {key: values[0] for key, values in given.items() if key not in axes}
    if fixed.get("judge", True) is None and tree.get("judge"):
        fixed["judge"] = {"run": False}  # Its name stays, since claims may refer to it.
    if "seed" in given or "reps" in given:
        fixed["seed"] = given.get("seed")
    # A study's own repetitions are for its own items, or its own worlds.
    tree = merge(tree, {"reps": None, "seed": None} if fixed.get("items") else {}, nest(fixed))
    study = _study(tree)
    code = own.folder if own else None
    resolver = Resolver(conf, tree, fixed, code)

    written = {
        key: _listed(values) for key, values in flatten({**short, **study.grid}).items() if values is not None
    }
    axes = {key: values for key, values in written.items() if key not in fixed} | axes
    rows = [
        {key: level for key, level in flatten(row).items() if key not in given} for row in study.cells
    ] or [{}]
    for key, defaults in (
        ("condition", resolver.default_conditions()),
        ("model", [*resolver.environment.baselines]),
    ):
        if key not in axes and not all(key in row for row in rows):
            axes[key] = defaults or [BY_ROLE]
    combinations = _by_role(_combine(rows, axes), resolver, tree, "model" in given)
    items = resolver.load_items(study, combinations)
    cells = [(levels, resolver.cell(levels)) for levels in combinations]
    wordings = count_wordings(cell for _, cell in cells) or 1
    default = items.stored.count if items else wordings * math.ceil(DEFAULT_REPS / wordings)
    seeds = seeds_of(study, items.stored if items else None, default)
    _check_size(len(combinations), len(seeds) * (study.samples or 1))
    _check_distinct(cells)
    _check_names(cells, given, tree)
    typed = tuple(a.__qualname__ if isinstance(a, type) else str(a) for a in arguments)
    judge = study_judge(conf, study.judge, tree.get("model", {}), (cell for _, cell in cells))
    return Grid(name, study, cells, seeds, resolver, typed, conf.user, code, judge)


def _listed(values: Any) -> list[Any]:
    if not isinstance(values, list):
        return [values]
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def _study(tree: Tree) -> StudyConfig:
    known = [*StudyConfig.model_fields, *Design.model_fields]
    for key in tree.keys() - set(known):
        raise InputError(f"Unknown key '{key}'. {suggest(str(key), [*known, 'study'])}")
    whole = {
        key: value for key, value in tree.items() if key in StudyConfig.model_fields and value is not None
    }
    if "seed" in whole:
        whole["seed"] = _listed(whole["seed"])
    return validate(StudyConfig, interpolate(whole))


def _check_size(cells: int, runs_each: int) -> None:
    if cells > MAX_CELLS or cells * runs_each > MAX_RUNS:
        raise InputError(
            f"The grid has {cells:,} cells{f' and {cells * runs_each:,} runs' if runs_each else ''}. The limits are "
            f"{MAX_CELLS:,} cells and {MAX_RUNS:,} runs. Use fewer levels or seeds, or split the study."
        )


def _combine(rows: Sequence[Tree], axes: Mapping[str, list[Any]]) -> list[Levels]:
    _check_size(len(rows) * math.prod(len(levels) for levels in axes.values()), 0)
    for key, levels in [*axes.items(), *((key, [level]) for row in rows for key, level in row.items())]:
        if not can_vary(key):
            raise InputError(f"'{key}' cannot be a factor. {suggest(path_of(key)[0], Design.model_fields)}")
        if not levels or not all(isinstance(level, Level) or "." in key for level in levels):
            raise InputError(f"The levels of {key} must be one or more plain values.")
        if key in ("condition", "model") and not all(
            0 < len(quote(str(n), safe="")) <= MAX_NAME_BYTES for n in levels
        ):
            raise InputError(f"The name of a {key} has 1 to {MAX_NAME_BYTES} bytes, percent-encoded.")
    product = [dict(zip(axes, levels, strict=True)) for levels in itertools.product(*axes.values())]
    combinations = ({**levels, **row} for row in rows for levels in product)
    return _unique([{key: Compound.of(level) for key, level in levels.items()} for levels in combinations])


def _unique(combinations: Sequence[Levels]) -> list[Levels]:
    return list({repr(sorted(levels.items())): levels for levels in combinations}.values())


def _by_role(
    combinations: Sequence[Levels], resolver: Resolver, tree: Tree, model_given: bool
) -> list[Levels]:
    """Where no role uses `model`, its levels would only buy the same run again under another name."""
    result = []
    for levels in combinations:
        keys = [f"roles.{role}.model" for role in resolver.roles(levels)]
        unused = all(levels.get(key, lookup(tree, key)) for key in keys)
        if unused and model_given and len({other["model"] for other in combinations}) > 1:
            raise InputError(
                f"model= has no effect, since {' and '.join(keys)} are set. Leave one of them out."
            )
        if not unused and levels["model"] == BY_ROLE:
            raise InputError(f"{resolver.env_name} has no scripted baseline. Choose a model with model=….")
        result.append({**levels, "model": BY_ROLE} if unused else levels)
    return _unique(result)


def _check_distinct(cells: Sequence[tuple[Levels, Cell]]) -> None:
    seen: dict[str, Levels] = {}
    for levels, cell in cells:
        other = seen.setdefault(cell.id, levels)
        if other is not levels:
            keys = [key for key in {**levels, **other} if levels.get(key) != other.get(key)]
            raise InputError(
                f"Two cells are the same run: varying {', '.join(keys)} changes nothing for "
                f"condition={cell.condition} model={cell.model}. List the cells you want under `cells`."
            )


def _check_names(cells: Sequence[tuple[Levels, Cell]], given: Collection[str], tree: Tree) -> None:
    """A setting must not be ignored, nor leave several names on one and the same treatment."""
    used = {model.name for _, cell in cells for model in cell.models.values()}
    for key in given:
        if (path := path_of(key))[0] == "models" and path[1:] and path[1] not in used:
            raise InputError(f"{key} names a model that the grid does not use. {suggest(path[1], used)}")
    for key, factor in (("condition.text", "condition"), ("model.id", "model")):
        names = list(dict.fromkeys(getattr(cell, factor) for _, cell in cells))
        if len(names) > 1 and (lookup(tree, key) is not None or key in cells[0][0]):
            own = f"conditions.{names[0]}.text" if factor == "condition" else f"models.{names[0]}.id"
            raise InputError(
                f"{key} would make {' and '.join(names[:2])} the same. Choose one with {factor}=…, or set {own}."
            )
