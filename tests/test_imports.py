"""What import-linter cannot say: no files import each other in a circle, and studies use only public names."""

import ast
import graphlib
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
MODULES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        file.read_bytes()
    )
    for file in (ROOT / "pipeline").rglob("*.py")
}
STUDIES = ("pipeline.envs", "pipeline.solver")


def imports(module):
    """Each (module, name) that it imports, also inside a function or only for its types."""
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield (whole, None) if whole in MODULES else (node.module, alias.name)
        elif isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)


def test_no_files_import_each_other_in_a_circle():
    graph = {
        module: {other for other, _ in imports(module) if other in MODULES} - {module} for module in MODULES
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def public_names():
    """By module, from the tables of docs/python.md."""
    names, module = {}, None
    for left, right in re.findall(r"(?m)^\| (.*?) \| (.*) \|$", (ROOT / "docs/python.md").read_text()):
        if heading := re.fullmatch(r"In `(.*)`", left):
            module = heading[1]
        elif module == "pipeline.":
            names.setdefault(module + left.strip("`"), set()).update(re.findall(r"`(\w+)", right))
        else:
            names.setdefault(module, set()).update(re.findall(r"`(\w+)", left))
    return names


def test_the_shipped_studies_and_the_solver_import_only_what_the_manual_names():
    public = public_names()
    private = [
        f"{module}: {other} {name or ''}"
        for module in MODULES
        if module.startswith(STUDIES)
        for other, name in imports(module)
        if other in MODULES and not other.startswith(STUDIES)
        if other not in public or name not in (None, *public[other])
    ]
    assert private == []
