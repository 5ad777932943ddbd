"""What the game is, in its author's words. The folder's copy of the source is parsed, and never executed."""

import ast
from contextlib import suppress

from pipeline.results.store.folder import Folder
from pipeline.results.store.source import stored_source


def about_game(folder: Folder, target: str) -> str:
    """The first paragraph of the class's docstring, or else of that of the module which `target` names."""
    module, _, name = target.partition(":")
    path = module.replace(".", "/")
    of_class, of_module = "", ""
    for file, text in (stored_source(folder) or {}).items():
        is_module = file in (f"{path}.py", f"{path}/__init__.py")
        if is_module or (file.startswith(f"{path}/") and f"class {name}" in text):
            with suppress(SyntaxError, ValueError):
                tree = ast.parse(text.removeprefix("\ufeff"))
                if is_module:
                    of_module = ast.get_docstring(tree) or ""
                for node in tree.body:
                    if isinstance(node, ast.ClassDef) and node.name == name:
                        of_class = ast.get_docstring(node) or ""
    return " ".join((of_class or of_module).partition("\n\n")[0].split())
