"""matchrep compact"""

from typing import Annotated

import typer

from pipeline.core.errors import InputError
from pipeline.terminal import say


def command(out: Annotated[str, typer.Argument(help="A results folder.")]) -> None:
    """Merge each table's parts into few large files, which are quick to query.

    A sweep does this by itself at its end, if its parts are many and small. It also brings a folder from an
    earlier release into today's format. On NFS and S3, run it again if it was killed, before other tools
    read the files.
    """
    from pipeline.results.editing import editing
    from pipeline.results.reader.folder_reader import Reader
    from pipeline.results.rewriting import compact
    from pipeline.results.store.folder import Folder
    from pipeline.results.store.schemas import COLUMNS

    reader = Reader.as_stored(Folder(out))
    if not len(reader.runs()):
        raise InputError(f"{out} has no runs to compact. `matchrep resume {out}` makes them.")
    with editing(reader):
        compact(reader)
    files = sum(len(reader.tables.files(table)) for table in COLUMNS)
    say(f"{out} holds {len(reader.runs()):,} runs in {files:,} files.")
