"""Writes a small working study, for a user to change into their own."""

import importlib.util
import keyword
import re
import sys
from pathlib import Path
from string import Template

import pipeline.core
from pipeline.core.errors import InputError
from pipeline.core.source_files import PACKAGE

TEMPLATE = Path(__file__).with_name("template")
MAX_NAME_LENGTH = 40
# The folder's other contents, and words that YAML does not read as text.
RESERVED = frozenset({"conf", "data", "tests", "null", "true", "false", "yes", "no", "on", "off"})


def write_study(folder: Path) -> list[Path]:
    """The folder's name becomes that of the package, the environment and the study."""
    name = folder.name
    _check_spelling(name)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists, and nothing in it was changed. Choose another name.")
    _check_unused(name)
    values = {"name": name, "Class": _class_name(name)}
    written = []
    for source in sorted(TEMPLATE.rglob("*.tmpl")):
        target = folder / source.relative_to(TEMPLATE).with_suffix("").as_posix().replace("NAME", name)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(Template(source.read_text(encoding="utf-8")).substitute(values), encoding="utf-8")
        written.append(target)
    return written


def _class_name(name: str) -> str:
    camel = name.title().replace("_", "")
    return f"{camel}Study" if camel in {*pipeline.core.__all__, "Field", "None"} else camel


def _check_spelling(name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or len(name) > MAX_NAME_LENGTH:
        example = "_".join(re.findall(r"[a-z][a-z0-9]*", name.lower()))[:MAX_NAME_LENGTH] or "my_study"
        raise InputError(
            f"'{name}' cannot name a Python package. Use up to {MAX_NAME_LENGTH} lower-case letters, digits "
            f"and underscores, starting with a letter, such as '{example}'."
        )


def _check_unused(name: str) -> None:
    if keyword.iskeyword(name) or name in RESERVED or _is_module(name) or (PACKAGE / "envs" / name).is_dir():
        raise InputError(
            f"The name '{name}' is taken by Python, an installed package or matchrep. Try 'my_{name}'."
        )


def _is_module(name: str) -> bool:
    """A bare folder, such as the empty one that is about to be filled, shadows nothing."""
    if name in sys.stdlib_module_names:
        return True
    found = importlib.util.find_spec(name)
    return found is not None and found.origin is not None
