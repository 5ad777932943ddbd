"""The one way to change a results folder."""

from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.results import shell
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.rewriting import upgrade
from pipeline.results.store.folder import MANIFEST
from pipeline.results.store.locks import edit_lock
from pipeline.results.store.staging import finish_staged


@contextmanager
def editing(reader: Reader) -> Iterator[None]:
    """Meanwhile no other command changes the folder, it has today's format, and the reader shows it as it is.

    What a change depends on must be read inside, or another command's change may be lost. Afterwards
    analysis.sql is brought up to date.
    """
    folder = reader.folder
    with edit_lock(folder):
        finish_staged(folder)
        if folder.has(MANIFEST):
            upgrade(Reader.as_stored(folder))
        reader.refresh()
        yield
        shell.write(folder)
        reader.refresh()
