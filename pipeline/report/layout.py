"""An environment's report.yaml: its figures for the report and its panels for the viewer."""

from typing import Literal, Self

from pydantic import Field, model_validator

from pipeline.core.spec import Frozen
from pipeline.files.yaml_file import as_record, parse_yaml
from pipeline.results.store.folder import Folder

LAYOUT = "env/report.yaml"


class FigureSpec(Frozen):
    name: str = Field(pattern=r"^[a-z0-9_]{1,80}$")
    title: str
    caption: str = ""
    kind: Literal["lines", "bars", "scatter", "table"]
    sql: str = Field(min_length=1)
    x_label: str = ""
    y_label: str = ""
    binary: bool = False
    log_x: bool = False
    per_cell: dict[str, str] = Field(default_factory=dict, description="Heading to aggregate.")

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.per_cell and self.kind != "table":
            raise ValueError("per_cell is only for kind: table")
        if self.log_x and self.kind not in ("lines", "scatter"):
            raise ValueError("log_x is only for kind: lines or scatter")
        return self


class Panel(Frozen):
    title: str
    caption: str = ""
    kind: Literal["table", "tree", "spans"]
    sql: str = Field(min_length=1)
    mono: tuple[str, ...] = ()
    diff: dict[str, str] = Field(default_factory=dict, description="Column to the one it is compared with.")
    hide: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if (self.mono or self.diff or self.hide) and self.kind != "table":
            raise ValueError("mono, diff and hide are only for kind: table")
        return self


class ReportLayout(Frozen):
    figures: tuple[FigureSpec, ...] = Field((), max_length=100)
    panels: tuple[Panel, ...] = Field((), max_length=100)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [figure.name for figure in self.figures]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"figures: two have the name '{twice}'")
        return self


def parse_layout(text: str, where: str) -> ReportLayout:
    # A results folder keeps its own copy of the file, which may repeat a key and must still open.
    return as_record(parse_yaml(text, where, typed=False, last_key_wins=True) or {}, ReportLayout, where)


def stored_layout(folder: Folder) -> ReportLayout:
    return parse_layout(folder.read_text(LAYOUT) or "", f"{folder}/{LAYOUT}")
