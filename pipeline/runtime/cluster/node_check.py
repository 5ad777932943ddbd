"""Whether a node would give the same results as the driver's machine."""

import hashlib
import pickle
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import metadata

from pipeline.core.source_files import PACKAGE
from pipeline.runtime.cluster import bundle
from pipeline.runtime.worker.setup import Setup, code_folder

PACKAGES = ("litellm", "numpy", "pyarrow", "pydantic")


def versions() -> dict[str, str]:
    """matchrep is known by its code, since two checkouts have one version number."""
    root, code = PACKAGE, hashlib.sha256()
    for file in sorted(root.rglob("[!.]*.py")):
        code.update(file.relative_to(root).as_posix().encode() + b"\0" + file.read_bytes())
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {
        "Python": python,
        "matchrep code": code.hexdigest()[:12],
        **{name: _version(name) for name in PACKAGES},
    }


def differences(driver: Mapping[str, str]) -> str | None:
    here = versions()
    found = [
        f"{name} {here.get(name)}, not {wanted}"
        for name, wanted in driver.items()
        if here.get(name) != wanted
    ]
    return f"it has {'; '.join(found)}. Install what the driver has." if found else None


def rehearse(setup: Setup, code: bytes | None) -> str | None:
    """Puts the user's code on this node, and tries all that an actor will need."""
    if code and setup.code:
        bundle.unpack(code, code_folder(setup.code))
    if problem := setup.apply():
        return problem
    if setup.sandbox:
        from pipeline import sandbox

        if problem := sandbox.problem():
            return f"the Python sandbox cannot start: {problem}"
    return None


def inspection(setup: Setup) -> Callable[[bytes | None], str | None]:
    """A task that says what is wrong with its node. It carries no keys.

    A nested function travels whole, so it runs even where matchrep is absent or different.
    """
    driver, pickled = versions(), pickle.dumps(replace(setup, models=(), variables={}))

    def inspect_node(code: bytes | None) -> str | None:
        try:
            from pipeline.runtime.cluster import node_check
        except Exception as error:
            return f"matchrep does not load ({error}). Install what the driver has."
        return node_check.differences(driver) or node_check.rehearse(pickle.loads(pickled), code)

    return inspect_node


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "missing"
