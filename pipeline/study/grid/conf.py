"""Finds and composes conf files. The user's folder comes before ours."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException

from pipeline.core.errors import InputError, suggest
from pipeline.core.source_files import PACKAGE
from pipeline.files.yaml_file import parse_yaml, read_text
from pipeline.study.grid import hydra_api
from pipeline.study.grid.tree import Tree

GROUPS = ("study", "env", "cluster", "condition", "model")
# A wheel has conf/ inside the package; a checkout has it beside.
SHIPPED = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"


def user_folder(config_dir: str | Path | None) -> Path | None:
    """The user's conf folder, given it or its parent. Their code in either becomes importable."""
    if config_dir is None:
        return None
    folder = Path(config_dir).expanduser().resolve()
    if (folder / "conf").is_dir():
        folder /= "conf"
    if not any((folder / group).is_dir() for group in GROUPS):
        raise InputError(f"--config-dir {config_dir} holds none of the folders {', '.join(GROUPS)}.")
    sys.path.extend(str(place) for place in (folder, folder.parent) if str(place) not in sys.path)
    return folder


def recalled_folder(config_dir: str | Path | None, stored: str | None) -> Path | None:
    """The given conf folder, or else the one that a manifest names, which a shipped environment can do without."""
    if config_dir is None and stored:
        with suppress(InputError):
            return user_folder(stored)
    return user_folder(config_dir)


class Conf:
    def __init__(self, config_dir: str | Path | None) -> None:
        self.user = user_folder(config_dir)
        self.folders = [self.user, SHIPPED] if self.user else [SHIPPED]
        self._listed: dict[str, dict[str, Path]] = {}
        self._read: dict[Path, Tree] = {}

    def options(self, group: str) -> dict[str, Path]:
        if group not in self._listed:
            files = (
                file for folder in reversed(self.folders) for file in sorted((folder / group).glob("*.yaml"))
            )
            self._listed[group] = {file.stem: file for file in files}
        return self._listed[group]

    def read(self, file: Path) -> Tree:
        """A condition or a preset. It is plain YAML, so `${…}` in a condition's text stays text."""
        if file not in self._read:
            content = parse_yaml(read_text(file), file, typed=True)
            if not isinstance(content, dict):
                raise InputError(
                    f"{file} must hold `key: value` lines, such as `text: …` for a condition, "
                    "with a plain space after the colon."
                )
            self._read[file] = content
        return self._read[file]

    def compose(self, choices: dict[str, Any], own: str | None = None) -> tuple[str, Tree]:
        """The study's name, and Hydra's composition for the chosen study, env and cluster.

        `own` names an environment that is given as a file or a class.
        """
        if own and "env" in choices:
            raise InputError(f"{own} is the environment, so leave out env={choices['env']}.")
        for group, name in choices.items():
            if str(name) not in self.options(group):
                raise InputError(f"Unknown {group} '{name}'. {suggest(str(name), self.options(group))}")
        name = str(choices.get("study") or choices.get("env") or own or "lab")
        overrides = [f"cluster='{choices['cluster']}'"] if "cluster" in choices else []
        if own and "study" not in choices:
            overrides.append("~study@_global_")
        elif name in self.options("study"):
            overrides += [
                f"study@_global_='{name}'",
                *([f"env='{choices['env']}'"] if "env" in choices else []),
            ]
        else:
            overrides += ["~study@_global_", f"+env='{name}'"]
        try:
            tree = hydra_api.compose(self.folders, overrides)
        except (HydraException, OmegaConfBaseException, ValueError, OSError, RecursionError) as error:
            cause = f"{error}\n{error.__cause__ or ''}".split("Config search path")[0].strip()
            raise InputError(f"Cannot compose {self.options('study').get(name, name)}: {cause}") from None
        env = tree.pop("hydra")["runtime"]["choices"].get("env")
        if isinstance(tree.get("env"), dict):
            tree["env"].setdefault("name", env or name)
        return name, tree


def interpolate(tree: Tree) -> Tree:
    """Resolves `${…}` everywhere but in prompts, conditions and wordings."""
    settings = {
        key: value
        for key, value in tree.items()
        if key not in ("prompts", "condition", "conditions", "wordings")
    }
    if "${" not in repr(settings):
        return tree
    try:
        resolved = hydra_api.resolve(settings)
    except OmegaConfBaseException as error:
        raise InputError(f"Cannot resolve {error.full_key}: {str(error).splitlines()[0]}") from None
    return {**tree, **resolved}
