import ast
from pathlib import Path

import pipeline

PACKAGE = Path(pipeline.__file__).parent
# pyproject.toml pins Hydra, OmegaConf, Ray and LiteLLM to the versions that these were tested with.
ADAPTERS = {
    "study/grid/hydra_api.py",
    "runtime/cluster/runtime.py",
    "runtime/cluster/bare_ray.py",
    "models/litellm_api.py",
}
DOCUMENTED = {"_exit", "_current_frames", "_replace", "_asdict", "_fields"}


def foreign_names(node):
    match node:
        case ast.Import(names=names):
            return [part for alias in names for part in alias.name.split(".")]
        case ast.ImportFrom(module=str(module), names=names) if not module.startswith("pipeline"):
            return [*module.split("."), *(alias.name for alias in names)]
        case ast.Attribute(value=owner, attr=name) if ast.unparse(owner) not in ("self", "cls", "super()"):
            return [name]
        case ast.keyword(arg=str(name)):
            return [name]
    return []


def test_only_a_librarys_adapter_uses_its_private_names():
    assert not [
        f"{file}:{node.lineno} {name}"
        for file in PACKAGE.rglob("*.py")
        if file.relative_to(PACKAGE).as_posix() not in ADAPTERS
        for node in ast.walk(ast.parse(file.read_bytes()))
        for name in foreign_names(node)
        if name.startswith("_") and not name.endswith("__") and name not in DOCUMENTED
    ]
