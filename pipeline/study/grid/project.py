"""Loads an environment from the user's project as it is on disk now, which is what actors will import.

A notebook's process may hold an older version of it, or another project's package of the same name.
"""

import importlib
import re
import sys
import time
from collections.abc import Collection, Sequence
from importlib.machinery import PathFinder
from pathlib import Path

from pipeline.core.environment import IMPORTED_NS, EnvironmentType
from pipeline.core.loading import given, imported_environment, load_environment
from pipeline.core.source_files import LIBRARIES, modules_under, source_files
from pipeline.results.store.manifest import Manifest
from pipeline.study.grid.conf import recalled_folder

_loaded_ns: dict[str, int] = {}


def current_environment(target: str, conf: Path | None, code: Path | None = None) -> EnvironmentType:
    top = target.partition(":")[0].partition(".")[0]
    if top not in ("pipeline", "__main__") and target not in given and re.fullmatch(r"[^/\\]+", top):
        refresh(top, [*([code] if code else []), *([conf, conf.parent] if conf else [])], target)
    return load_environment(target)


def recall(manifest: Manifest, config_dir: str | Path | None) -> tuple[Path | None, EnvironmentType]:
    """A stored study's conf folder and environment. A file that has moved is looked for in `config_dir`, then here."""
    target, code = manifest.cells[0].cell.target, None
    if manifest.code_dir or (manifest.exported and config_dir):
        places = (Path(place).resolve() for place in (config_dir, manifest.code_dir, ".") if place)
        top = target.partition(":")[0].partition(".")[0]
        if code := next((place for place in places if modules_under(place, top)), None):
            sys.path.extend({str(code)} - set(sys.path))
            config_dir = None if config_dir and code == Path(config_dir).resolve() else config_dir
    conf = recalled_folder(config_dir, manifest.config_dir)
    return conf, current_environment(target, conf, code)


def refresh(top: str, roots: Sequence[Path], target: str | None = None) -> None:
    """Forgets a package, and the user's modules that it imports, if a file has changed since it was loaded."""
    importlib.invalidate_caches()
    now, modules = time.time_ns(), dict[str, list[Path]]()
    for root in roots:
        if modules := modules_under(root, top):
            _prefer(root, modules)
            break
    if target and not modules:
        for name, file in source_files(target).items():
            modules.setdefault(name.partition("/")[0].removesuffix(".py"), []).append(file)
    loaded_ns = _loaded_ns.get(top, IMPORTED_NS)
    if any(file.stat().st_ctime_ns > loaded_ns for files in modules.values() for file in files):
        _forget(modules.keys() - {"__main__"})
    _loaded_ns[top] = now


def _prefer(root: Path, names: Collection[str]) -> None:
    """Puts a folder before others that have modules of these names. Installed packages keep their place."""

    def rival(place: Path) -> bool:
        return place.resolve() != root and not set(place.parts) & set(LIBRARIES)

    if str(root) not in sys.path:  # As the current folder, it may stand there as "".
        sys.path.append(str(root))
    for index, entry in enumerate(sys.path[: sys.path.index(str(root))]):
        specs = (PathFinder.find_spec(name, [entry]) for name in names)
        if rival(Path(entry)) and any(spec and spec.origin for spec in specs):
            sys.path.remove(str(root))
            sys.path.insert(index, str(root))
            break
    for module in filter(None, map(sys.modules.get, names)):
        code_folders = [*getattr(module, "__path__", ())] or [getattr(module, "__file__", None)]
        if any(home and rival(Path(home).parent) for home in code_folders[:1]):
            _forget(names)
            break


def _forget(names: Collection[str]) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] in names]:
        file = Path(getattr(sys.modules[name], "__file__", None) or "")
        if not set(file.parts) & set(LIBRARIES):
            del sys.modules[name]
    imported_environment.cache_clear()
