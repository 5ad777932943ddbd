"""Finds the files that this Python and its numerical packages need, and gives each a neutral path."""

import importlib.metadata
import importlib.util
import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from pipeline.core.errors import RunFailed

PREFIX = "/python"
PYTHON = f"{PREFIX}/bin/python"
PACKAGES = f"{PREFIX}/packages"
TEST_PACKAGES = f"{PREFIX}/testing"
LIBRARIES = f"{PREFIX}/libraries"
STDLIB = f"{PREFIX}/{sys.platlibdir}/{Path(sysconfig.get_path('stdlib')).name}"
DISTRIBUTIONS = ("numpy", "scipy", "scikit-learn")


@cache
def runtime_mounts() -> tuple[str, ...]:
    """bubblewrap's arguments. Packages and libraries are mounted singly, so their neighbours stay hidden."""
    python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    stdlib = Path(sysconfig.get_path("stdlib")).resolve()
    packages = list(_packages(DISTRIBUTIONS))
    mounts = {PYTHON: python, STDLIB: stdlib, **{f"{PACKAGES}/{path.name}": path for path in packages}}
    mounts |= {f"{TEST_PACKAGES}/{path.name}": path for path in _packages(["pytest", "_pytest", "py"])}
    mounts |= _libraries(python, [stdlib / "lib-dynload", *packages])
    arguments = [word for inside, path in mounts.items() for word in ("--ro-bind", str(path), inside)]
    for installed in sorted(stdlib.glob("*-packages")):
        hidden = f"{STDLIB}/{installed.name}"
        if not installed.is_symlink():
            arguments += ["--tmpfs", hidden, "--remount-ro", hidden]
    return tuple(arguments)


def _packages(wanted: Iterable[str]) -> Iterator[Path]:
    """Each distribution and all that it requires: its module, its bundled libraries and its metadata."""
    names = [name.replace("-", "_") for name in wanted]
    for name in names:
        spec = importlib.util.find_spec("sklearn" if name == "scikit_learn" else name)
        if spec is None or spec.origin is None:
            continue
        module = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
        yield module
        yield from module.parent.glob(f"{name}.libs")
        yield from module.parent.glob(f"{name}-*.dist-info")
        for distribution in importlib.metadata.distributions(name=name, path=[str(module.parent)]):
            for requirement in distribution.requires or ():
                required = re.split(r"[^\w-]", requirement)[0].lower().replace("-", "_")
                if "extra" not in requirement and required not in names:
                    names.append(required)


def _libraries(python: Path, folders: list[Path]) -> dict[str, Path]:
    """The shared libraries that lie outside the folders, and the dynamic loader."""
    mounts: dict[str, Path] = {}
    needed: set[Path] = set()
    for folder in filter(Path.is_dir, folders):
        modules = [f"./{path.relative_to(folder)}" for path in folder.rglob("*.cpython-*.so")]
        for line in _loader_trace(python, folder, modules):
            if found := re.fullmatch(r"\t(/.+?)( => .+)? \(0x\w+\)", line):
                mounts[found[1]] = Path(found[1])
            elif found := re.fullmatch(r"\t\S+ => (.+) \(0x\w+\)", line):
                needed.add(folder / found[1])
    code_folders = [folder.resolve() for folder in folders]
    outside = [path for path in needed if not any(map(path.resolve().is_relative_to, code_folders))]
    return mounts | {f"{LIBRARIES}/{path.name}": path for path in _with_aliases(outside)}


def _loader_trace(python: Path, folder: Path, modules: list[str]) -> list[str]:
    """What `ldd` would print for every module, from one process that only loads them and runs nothing."""
    environment = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_PRELOAD": ":".join(modules)}
    environment["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH", "")
    trace = subprocess.run(
        [python], cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if not trace.stdout:
        raise RunFailed(f"The dynamic loader did not list the libraries of {python}. It must be glibc's.")
    return trace.stdout.splitlines()


def _with_aliases(libraries: Iterable[Path]) -> list[Path]:
    """The loader lists a file under one name only, but conda links to its BLAS by several."""
    found = set(libraries)
    files = {path.resolve() for path in found}
    for folder in {path.parent for path in found}:
        found.update(path for path in folder.glob("lib*blas*.so.?") if path.resolve() in files)
        found.update(path for path in folder.glob("liblapack*.so.?") if path.resolve() in files)
    # MKL opens its other parts only when it is first used.
    for path in files:
        if path.name.startswith("libmkl_"):
            found.update(path.parent.glob("libmkl_*.so.?"), path.parent.glob("libiomp5.so"))
    return sorted(found)
