"""All that we use of Hydra's and OmegaConf's internals. pyproject.toml pins both for this module's sake.

Hydra's public `compose` keeps global state, reads YAML itself and sets no limits.

Hydra composes a study once, and conditions are merged into each cell as plain YAML. One composition takes
about 0.2 s, and a prompt that holds `${…}` must stay text.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository, ConfigRepository
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult
from hydra.types import RunMode
from hydra.version import setbase
from omegaconf import Container, OmegaConf
from omegaconf.errors import InterpolationResolutionError, OmegaConfBaseException

from pipeline.core.errors import InputError
from pipeline.files.yaml_file import parse_yaml, read_text

MAX_INCLUSIONS = 200
MAX_REFERENCES = 2_000
MAX_REFERRED_CHARACTERS = 1_000_000


def compose(folders: Sequence[Path], overrides: list[str]) -> Any:
    """config.yaml with all that `defaults` lists add, each file from the first folder that has it."""
    search = ConfigSearchPathImpl()
    search.append("hydra", "pkg://hydra.conf")
    for folder in folders:
        search.append("matchrep", f"file://{folder}")
    search.append("schema", "structured://")
    Plugins.instance()
    setbase("1.3")
    loader = _Composer(search)
    loader.repository = _Folders(search)
    with _limited_references():  # Merging resolves a value in order to see whether it is a mapping.
        composed = loader.load_configuration("config", overrides, RunMode.RUN)
    return OmegaConf.to_container(composed, resolve=False)


def resolve(tree: dict[str, Any]) -> Any:
    with _limited_references():
        return OmegaConf.to_container(OmegaConf.create(tree), resolve=True)


def unquoted(value: Any) -> Any:
    """One value of a sweep, with plain text in place of the parser's quoted strings."""
    return Override._convert_value(value)


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


class _ConfFolder(FileConfigSource):
    def load_config(self, config_path: str) -> ConfigResult:
        file = Path(self.path, self._normalize_file_name(config_path))
        text = read_text(file)
        content = parse_yaml(text, file, typed=True)
        if not isinstance(content, dict | list | None):
            raise InputError(f"{file} must hold `key: value` lines, with a plain space after the colon.")
        try:
            config = OmegaConf.create({} if content is None else content)
        except OmegaConfBaseException as error:
            raise InputError(
                f"{file}: {error.full_key or 'a key'}: {str(error).splitlines()[0]}. "
                "Put quotes around keys and text, and close every ${ with }."
            ) from None
        return ConfigResult(self.provider, self.full_path(), config, self._get_header_dict(text[:512]))


class _Folders(ConfigRepository):
    def initialize_sources(self, config_search_path: ConfigSearchPath) -> None:
        super().initialize_sources(config_search_path)
        self.sources = [
            _ConfFolder(source.provider, source.path) if source.scheme() == "file" else source
            for source in self.sources
        ]


class _Inclusions(CachingConfigRepository):
    """A few files that each include the next several times would multiply, as aliases do."""

    count = 0

    def load_config(self, config_path: str) -> ConfigResult | None:
        self.count += 1
        # Hydra asks for a file twice: for its `defaults`, and for its content.
        if self.count > 2 * MAX_INCLUSIONS:
            raise HydraException(
                f"`defaults` lists include more than {MAX_INCLUSIONS} files, here {config_path}. "
                "Include fewer, and none from itself."
            )
        return super().load_config(config_path)


class _Composer(ConfigLoaderImpl):
    def _parse_overrides_and_create_caching_repo(
        self, config_name: str | None, overrides: list[str]
    ) -> tuple[list[Override], CachingConfigRepository]:
        parsed, repository = super()._parse_overrides_and_create_caching_repo(config_name, overrides)
        return parsed, _Inclusions(repository)


@dataclass
class _Referred:
    references: int = 0
    characters: int = 0

    def check(self) -> None:
        if self.references > MAX_REFERENCES or self.characters > MAX_REFERRED_CHARACTERS:
            raise InterpolationResolutionError(
                f"${{…}} expands to more than {MAX_REFERENCES:,} references or "
                f"{MAX_REFERRED_CHARACTERS:,} characters. Write some of the values out."
            )


_referred: ContextVar[_Referred | None] = ContextVar("referred", default=None)


@contextmanager
def _limited_references() -> Iterator[None]:
    referred = _Referred()
    token = _referred.set(referred)
    try:
        yield
    finally:
        _referred.reset(token)
    referred.check()  # OmegaConf swallows a failure while it merges.


def _counted(follow: Callable[..., Any]) -> Callable[..., Any]:
    def counted(*arguments: Any, **keywords: Any) -> Any:
        if (referred := _referred.get()) is None:
            return follow(*arguments, **keywords)
        referred.references += 1
        referred.check()
        value = follow(*arguments, **keywords)
        referred.characters += len(str(value))
        referred.check()
        return value

    return counted


# OmegaConf has no hook for this. Outside `_limited_references` both methods work as before.
for _method in ("_resolve_node_interpolation", "_evaluate_custom_resolver"):
    setattr(Container, _method, _counted(getattr(Container, _method)))
