"""Resolves one choice of levels into a Cell."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from pipeline.core.draws import Draws
from pipeline.core.errors import InputError, Undefined, suggest
from pipeline.core.items import ItemReader
from pipeline.core.loading import folder_of, load_prompts
from pipeline.core.playable import Playable, has_open_team
from pipeline.core.spec import TREATED, Cell, ModelSpec
from pipeline.results.store.manifest import Level
from pipeline.study.grid.conf import Conf, interpolate
from pipeline.study.grid.config import Condition, Design, StudyConfig, validate
from pipeline.study.grid.items import LoadedItems, load_items
from pipeline.study.grid.lists import StoredLists
from pipeline.study.grid.mixes import mix_of
from pipeline.study.grid.own_class import mentions
from pipeline.study.grid.presets import resolve_model
from pipeline.study.grid.project import current_environment
from pipeline.study.grid.tree import Compound, Tree, flatten, lookup, merge, nest
from pipeline.study.grid.wordings import wordings_of

BY_ROLE = "by-role"
"""The `model` column where every role has a model of its own."""


class _Resolved(NamedTuple):
    settings: Tree
    team: Mapping[str, int]
    reader: ItemReader | None
    prompts: dict[str, str]
    drawn: dict[str, int]


def _as_condition(given: object) -> Mapping[str, object]:
    """In a class, a text or a list of wordings is short for the whole condition."""
    if isinstance(given, Mapping):
        return given
    return {"wordings": list(given)} if isinstance(given, list | tuple) else {"text": given}


class Resolver:
    """`typed` holds the keys that the user set on the command line."""

    def __init__(self, conf: Conf, tree: Tree, typed: Collection[str], code: Path | None = None) -> None:
        env = tree.get("env")
        if not isinstance(env, dict) or not isinstance(env.get("target"), str):
            raise InputError(
                "The study names no environment. Start its file with `defaults: [/env: lab, _self_]`."
            )
        env = dict(env)
        self.target: str = env.pop("target")
        self.env_name = str(env.pop("name"))
        self.environment = current_environment(self.target, conf.user, code)
        self._listed_conditions = env.pop("conditions", None)
        self._conf, self.typed = conf, typed
        self.notes: dict[str, None] = {}
        self._folders = [Path.cwd(), *self._user_folders(), folder_of(self.environment)]
        self._context = {"search_path": self._folders, "notes": self.notes, "files": {}}
        self._tree = merge(self._own_conditions(), {**tree, "env": env})
        self._settings: dict[str, _Resolved] = {}
        self._lists = StoredLists()
        self.items: LoadedItems | None = None

    @property
    def inputs(self) -> dict[str, pa.Table]:
        """The items and the long lists that have been read, by hash."""
        return self._lists.tables | ({self.items.stored.hash: self.items.table} if self.items else {})

    def load_items(self, study: StudyConfig, rows: Sequence[Mapping[str, Level]]) -> LoadedItems | None:
        """Comes before `cell`, since a cell is known by its items too."""
        reader, *others = (self._environment_for(levels, self._design(levels))[1].reader for levels in rows)
        if any(other != reader for other in others):
            raise InputError(
                "All cells must read the items in one way. Give the settings for that one value each."
            )
        if study.items:
            self.items = load_items(study.items, study.samples or 1, self._folders, reader)
        elif reader:
            raise InputError(f"{self.env_name} runs over a file of items. Name it with items=FILE.")
        return self.items

    def default_conditions(self) -> list[Any]:
        named = self._tree.get("conditions") or self._listed_conditions
        if named and not isinstance(named, dict | list):
            raise InputError(
                "`conditions` defines conditions, as `NAME: {text: …}`. Choose some with condition=a,b."
            )
        return list(named or self._conf.options(f"condition/{self.env_name}") or ["plain"])

    def roles(self, levels: Mapping[str, Level]) -> Collection[str]:
        design = self._design(levels)
        return self._team(self._environment_for(levels, design)[1], design, str(levels["model"]))

    def rows_drawn(self, levels: Mapping[str, Level]) -> dict[str, int]:
        """For each long list in the cell's settings, how many rows a run reads."""
        return self._environment_for(levels, self._design(levels))[1].drawn

    def cell(self, levels: Mapping[str, Level]) -> Cell:
        design = self._design(levels)
        condition, resolved = self._environment_for(levels, design)
        settings, prompts, shared = resolved.settings, resolved.prompts, str(levels["model"])
        team = self._team(resolved, design, shared)
        for group, given, known in (
            ("role", design.roles, team),
            ("prompt", design.prompts, prompts),
            ("prompt", design.wordings.prompts, prompts),
        ):
            for name in given.keys() - set(known):
                raise InputError(f"{self.env_name} has no {group} '{name}'. {suggest(name, known)}")
        for role in {one.role for one in condition.inject if one.role} - set(team):
            if not (has_open_team(self.environment) and mentions(self.environment, settings, role)):
                raise InputError(
                    f"The condition '{levels['condition']}' injects a message for the role '{role}', "
                    f"which {self.env_name} does not have. {suggest(role, team)}"
                )
        if late := [one.turn for one in condition.inject if one.turn >= settings["turn_limit"]]:
            raise InputError(
                f"The condition '{levels['condition']}' injects a message at turn {late[0]}, and with "
                f"env.turn_limit={settings['turn_limit']} the last turn is {settings['turn_limit'] - 1}."
            )
        models = {role: self._model(design, role, shared) for role in team}
        if design.mix.model:
            models[TREATED] = self._model(design, TREATED, design.mix.model)
        return Cell(
            env=self.env_name,
            target=self.target,
            version=self.environment.version,
            settings=settings,
            prompts=prompts | {name: text.strip() for name, text in design.prompts.items()},
            condition=str(levels["condition"]),
            condition_text=design.condition.get("text", condition.text).strip(),
            model=shared,
            models=models,
            mix=mix_of(design.mix, self.environment, settings, resolved.team),
            inject=condition.inject,
            wordings=wordings_of(str(levels["condition"]), condition, design, prompts),
            clock=design.clock,
            items=self.items.stored.hash if self.items else None,
        )

    def level(self, key: str, cell: Cell) -> Level:
        """The value that a key has in a cell whose levels do not name it."""
        shared = next(
            (m for m in cell.models.values() if m.name == cell.model), next(iter(cell.models.values()))
        )
        resolved = {
            "env": cell.settings,
            "clock": cell.clock,
            "prompts": cell.prompts,
            "condition": {"text": cell.condition_text},
            "mix": cell.mix.model_dump() if cell.mix else {},
            "model": shared.model_dump(),
            "models": {model.name: model.model_dump() for model in cell.models.values()},
            "roles": {
                role: {**model.model_dump(), "model": model.name} for role, model in cell.models.items()
            },
        }
        # A setting that names a file is resolved to the file's contents; its level is the name.
        for tree in (resolved, self._tree, {"env": self._defaults()}):
            if isinstance(value := lookup(tree, key), bool | int | float | str):
                return value
        compound: Level = Compound.of(lookup(resolved, key))
        return compound

    def _own_conditions(self) -> Tree:
        own = self.environment.conditions if issubclass(self.environment, Playable) else {}
        if not isinstance(own, Mapping):
            raise InputError('`conditions` maps names to texts, as in {"control": "", "firm": "Be firm."}.')
        listed = {name: _as_condition(given) for name, given in own.items()}
        return {"conditions": listed} if listed else {}

    def _team(self, resolved: _Resolved, design: Design, shared: str) -> Collection[str]:
        """The roles that get a model of their own. A misspelt one must not pass for one that was not declared."""
        if not has_open_team(self.environment):
            return resolved.team.keys()
        for role in design.roles.keys() - resolved.team.keys():
            if not mentions(self.environment, resolved.settings, role):
                raise InputError(
                    f"{self.env_name} never names the role '{role}'. Give it to spawn or client as role=…. "
                    "If the name is computed, list all roles in the class method team."
                )
        # With no shared model, the role `agent` is taken to be unused unless it has a model too.
        if shared == BY_ROLE and design.roles:
            return sorted(design.roles)
        return [*resolved.team, *sorted(design.roles.keys() - resolved.team.keys())]

    def _user_folders(self) -> list[Path]:
        return [self._conf.user, self._conf.user.parent] if self._conf.user else []

    def _defaults(self) -> Tree:
        fields = self.environment.settings_type.model_fields.items()
        return {
            name: field.default
            for name, field in fields
            if isinstance(field.default, bool | int | float | str)
        }

    def _design(self, levels: Mapping[str, Level]) -> Design:
        varied = nest({key: level for key, level in levels.items() if key not in ("condition", "model")})
        # The text of a mapping displaces the study's own, so the two are not merged.
        whole = nest({key: json.loads(level) for key, level in levels.items() if isinstance(level, Compound)})
        given = merge(self._tree, varied, whole)
        # Defaults can be referred to, but are not passed on: a validator may ask which keys were set.
        tree = interpolate(merge({"env": self._defaults()}, given))
        tree["env"] = {key: tree["env"][key] for key in given["env"]}
        return validate(Design, {key: tree[key] for key in Design.model_fields if tree.get(key) is not None})

    def _environment_for(self, levels: Mapping[str, Level], design: Design) -> tuple[Condition, _Resolved]:
        condition = self._condition(str(levels["condition"]), design)
        for key, fixed in flatten(condition.env, "env.").items():
            if (key in levels or key in self.typed) and lookup({"env": design.env}, key) != fixed:
                raise InputError(
                    f"The condition '{levels['condition']}' fixes {key} at {fixed}. Leave {key} out."
                )
        values = merge(design.env, condition.env)
        if repr(values) not in self._settings:
            settings = validate(self.environment.settings_type, values, "env", self._context)
            drawn = self.environment.rows_drawn(settings, Draws(0))
            self._settings[repr(values)] = _Resolved(
                self._lists.dump(settings, drawn.keys()),
                self.environment.team(settings),
                self.environment.item_reader(settings),
                load_prompts(self.environment, settings),
                {name: len(set(places)) for name, places in drawn.items()},
            )
        return condition, self._settings[repr(values)]

    def _condition(self, name: str, design: Design) -> Condition:
        files = self._conf.options("condition") | self._conf.options(f"condition/{self.env_name}")
        if name in design.conditions:
            return design.conditions[name]
        if name in files:
            try:
                return validate(Condition, self._conf.read(files[name]))
            except InputError as error:
                raise InputError(f"Condition '{name}' ({files[name]}): {error}") from None
        if name == "plain" and not self._conf.options(f"condition/{self.env_name}"):
            return Condition()
        raise Undefined(
            f"Unknown condition '{name}' for {self.env_name}. {suggest(name, [*files, *design.conditions])}"
        )

    def _model(self, design: Design, role: str, shared: str) -> ModelSpec:
        own = dict(design.roles.get(role, {}))
        name = str(own.pop("model", None) or shared)
        return resolve_model(
            self._conf, name, self.environment.baselines, design.model, design.models.get(name, {}), own
        )
