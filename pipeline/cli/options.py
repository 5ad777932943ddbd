"""Arguments and endings that several commands share."""

from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

import pipeline
from pipeline.core.errors import InputError
from pipeline.terminal import notice

if TYPE_CHECKING:
    from pipeline.results.api import Results

Out = Annotated[str, typer.Argument(metavar="OUT", help="A results folder.", show_default=False)]
Run = Annotated[str, typer.Argument(metavar="RUN", help="A finished run's ID, or its start.")]
Overrides = Annotated[
    list[str] | None,
    typer.Argument(metavar="[OVERRIDE ...]", help="key=value; key=a,b makes a factor.", show_default=False),
]
ConfigDir = Annotated[str | None, typer.Option(metavar="DIR", help="Your own conf folder, or its parent.")]
Trust = Annotated[
    bool, typer.Option("--trust", help="Let the folder's own code and SQL run with all your rights.")
]
AllowNewEndpoint = Annotated[
    bool, typer.Option("--allow-new-endpoint", help="Continue a results folder at another model.api_base.")
]


def _decimal_mark(mark: str | None) -> str | None:
    if mark not in (None, ".", ","):
        raise InputError(f"--decimal takes '.' or ',', not '{mark}'.")
    return mark


Pair = Annotated[
    list[str] | None, typer.Option(help="The column that matches rows, such as a seed. Repeatable.")
]
By = Annotated[str | None, typer.Option(help="The column whose levels are compared.")]
Value = Annotated[list[str] | None, typer.Option(help="The column of scores. Repeatable.")]
Baseline = Annotated[
    str | None, typer.Option(help="The level that is subtracted from the others. By default the first.")
]
Decimal = Annotated[
    str | None, typer.Option(help="'.' or ',', for numbers such as 1,234.", callback=_decimal_mark)
]


def with_flags(overrides: list[str] | None, allow_new_endpoint: bool) -> list[str]:
    return [*(overrides or []), *(["allow_new_endpoint=true"] if allow_new_endpoint else [])]


def finish(results: "Results") -> NoReturn:
    """Ends a sweep's command with its findings, its report and its exit status."""
    from pipeline.report.summary import conclude

    if results.exit_status != 130:
        conclude(results)
    raise typer.Exit(results.exit_status)


def renew_report(out: str) -> None:
    """A report that is left as it was would state results that no longer hold."""
    from pipeline.report.links import REPORT
    from pipeline.report.page.html import write_report

    with pipeline.open(out) as results:
        if results.folder.read(REPORT) is not None:
            notice(f"Report: {write_report(results)}")
