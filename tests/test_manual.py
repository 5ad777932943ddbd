"""The reference names all that is public, and the README's links lead somewhere. `make docs` checks the other links."""

import ast
import re
from pathlib import Path

import pytest
import typer

from pipeline.cli.main import build
from pipeline.core.spec import ModelSpec, Price
from pipeline.runtime.operations import Budget, ClusterSettings, JournalSettings
from pipeline.study.grid.config import Design, StudyConfig

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def words_in_code(text):
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`(.+?)`", text))))


def test_each_command_is_listed_with_exactly_its_options():
    rows = re.findall(r"^\| `(\w+).*?` \|(.*?)\|", page("commands.md"), re.MULTILINE)
    real = {
        name: {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")}
        for name, command in typer.main.get_command(build()).commands.items()
    }
    assert {name: words_in_code(options) for name, options in rows} == real


@pytest.mark.parametrize(
    ("section", "records"),
    [
        ("Studies", [StudyConfig, Design, Budget, JournalSettings]),
        ("Models", [ModelSpec, Price]),
        ("Clusters", [ClusterSettings]),
    ],
)
def test_each_key_is_listed(section, records):
    text = page("keys.md").partition(f"## {section}\n")[2].partition("\n## ")[0]
    assert {key for record in records for key in record.model_fields} - words_in_code(text) == set()


def test_each_public_name_is_listed():
    package = ROOT / "pipeline"
    top = ast.parse((package / "__init__.py").read_text(encoding="utf-8"))
    names = {node.name for node in top.body if isinstance(node, ast.FunctionDef)}
    for file in package.rglob("*.py"):
        for listed in re.findall(r"^__all__ = (\[[^\]]*\])", file.read_text(encoding="utf-8"), re.MULTILINE):
            names.update(ast.literal_eval(listed))
    assert names - words_in_code(page("python.md")) == set()


def test_the_readmes_links_lead_to_files_and_headings():
    links = re.findall(
        r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", (ROOT / "README.md").read_text(encoding="utf-8")
    )
    assert ("docs/index.md", "") in links
    for path, anchor in links:
        assert (ROOT / path).exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", (ROOT / path).read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], path
