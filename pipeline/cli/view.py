"""matchrep view"""

import threading
from typing import Annotated

import typer

from pipeline.core.errors import InputError
from pipeline.terminal import notice


def command(
    out: Annotated[str, typer.Argument(metavar="OUT", help="A results folder.")],
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: 8765, or a free port if that is taken.")
    ] = None,
) -> None:
    """Browse runs and transcripts in a web page on loopback, also during a sweep."""
    from pipeline.report.links import VIEWER_PORT
    from pipeline.report.server import Server
    from pipeline.report.viewer.app import Viewer
    from pipeline.results.store.folder import Folder

    viewer = Viewer(Folder(out))
    try:
        server = Server(viewer, VIEWER_PORT if port is None else port)
    except InputError:
        if port is not None:
            raise
        server = Server(viewer)
        notice(f"Port {VIEWER_PORT} is taken. For a report whose links lead here, open {server.url}/report")
    viewer.catalog.snapshot(patience=0)
    with server:
        print(server.address, flush=True)
        notice(f"Showing {out}. Press Ctrl-C to stop.")
        threading.Event().wait()
