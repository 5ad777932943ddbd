"""matchrep label"""

import getpass
import threading
from contextlib import suppress
from typing import Annotated

import typer

from pipeline.cli.options import renew_report
from pipeline.terminal import notice


def command(
    out: Annotated[str, typer.Argument(metavar="OUT", help="A results folder.")],
    rubric: Annotated[
        str | None, typer.Option(help="A name or a YAML file. Default: the first that `judge` would use.")
    ] = None,
    rater: Annotated[str | None, typer.Option(help="Your name. Default: your login name.")] = None,
    reps: Annotated[int | None, typer.Option(min=1, help="Label only the first repetitions.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: any free port.")] = 0,
    config_dir: Annotated[str | None, typer.Option(help="Your own conf folder.")] = None,
) -> None:
    """Score the judge's items yourself, in a web page on loopback. Your scores become metrics.

    All raters get the same items in the same order: one random item of each run, repetition by repetition,
    and only then the rest. That is what a correction of the judge needs, which starts at 10 labelled
    repetitions. With three cells, it takes 30 items however many each run has. The page shows how many are
    left.

    A repetition is labelled once one passage of its run has a label in each cell that is compared. For a
    question with `per_run: max`, all the run's passages need one, and so do those of all earlier
    repetitions. Such a question takes longer, as does one that only some of a run's items have. The page
    counts them apart, and `--reps 10` gets you there soonest.
    """
    from pipeline.judging.items import read_items
    from pipeline.judging.labelling import Labelling
    from pipeline.judging.rubric_files import keep_rubric, rubrics_for
    from pipeline.judging.summary import print_agreement, print_labels
    from pipeline.report.server import Server
    from pipeline.results.reader.folder_reader import Reader
    from pipeline.results.store.folder import Folder

    reader = Reader(folder := Folder(out))
    chosen, *others = rubrics_for(folder, [rubric] if rubric else (), config_dir)
    if others:
        notice(f"The rubric is {chosen.name}. --rubric also takes {', '.join(one.name for one in others)}.")
    items = read_items(reader, set(reader.manifest.seeds[:reps]), chosen)
    labelling = Labelling(reader, chosen, items, getpass.getuser() if rater is None else rater)
    keep_rubric(folder, chosen)
    with Server(labelling, port, accept_posts=True) as server, suppress(KeyboardInterrupt):
        print(server.address, flush=True)
        notice(f"{labelling.progress}. Each is saved at once. Press Ctrl-C to stop.")
        threading.Event().wait()
    notice(" ".join([f"{labelling.progress}.", *labelling.towards_correction]))
    notice(f"Your labels are {labelling.blinding}.")
    print_labels(folder, labelling.scores())
    print_agreement(folder, [chosen])
    renew_report(out)
