"""matchrep compact"""

from typing import Annotated

import typer

from pipeline.terminal import say


def command(out: Annotated[str, typer.Argument(help="A results folder.")]) -> None:
    """Write OUT/snapshot/: the same rows in a few large files, which are quick to query."""
    from pipeline.results import shell
    from pipeline.results.store.folder import Folder
    from pipeline.results.store.snapshot import SNAPSHOT, compact

    folder = Folder(out)
    snapshot = compact(folder)
    shell.write(folder)
    say(f"{folder}/{SNAPSHOT} holds {snapshot.runs} runs in {sum(map(len, snapshot.files.values()))} files.")
