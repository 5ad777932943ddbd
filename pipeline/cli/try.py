"""matchrep try"""

import typer

from pipeline.cli.options import ConfigDir, Overrides
from pipeline.terminal import notice, print_table, say

NEEDS_MANY_RUNS = ("at_ceiling", "lost_pairs")


def command(overrides: Overrides = None, config_dir: ConfigDir = None) -> None:
    """Play one seed of each cell with no Ray, and print what happens. After an edit, only what changed is bought.

    Example: matchrep try haggle.py condition=firm model=gpt-6-luna budget.usd=0.50
    """
    from pipeline.report.wording.narration import Narrator
    from pipeline.study.trying import try_once

    folder, outcome = try_once(overrides or [], config_dir, Narrator())

    from pipeline.core.money import NANO, dollars
    from pipeline.report.wording.cells import CellNames
    from pipeline.report.wording.progress import spend
    from pipeline.results.api import Results
    from pipeline.results.reader.warnings import abridged, warnings_of

    with Results(folder.out) as results:
        cells = CellNames(results.manifest).by_id
        runs = results.sql("FROM runs").to_dicts()
        scores = {
            (run, name): value
            for run, name, value in results.sql("SELECT run_id, metric, value FROM metrics").rows()
        }
        if names := results.sql("SELECT metric FROM metric_info")["metric"].to_list() if scores else []:
            say()
            rows = ([name, *(scores.get((run["run_id"], name)) for run in runs)] for name in names)
            print_table(["metric", *(cells[run["cell_id"]].label for run in runs)], rows)
        if results.manifest.scripted:
            say("Models named scripted-… are scripted agents, not language models.")
        calls, shared, cost = (
            sum(run[name] for run in runs) for name in ("calls", "shared_calls", "cost_usd")
        )
        say(
            f"{calls:,} replies, {shared:,} of them shared or kept from an earlier try. "
            f"This try cost {dollars(cost * NANO)}."
        )
        say(f"All tries in {folder}: {spend(outcome.progress)}.")
        for kind, text in abridged(
            [warning for warning in warnings_of(results.database) if warning.kind not in NEEDS_MANY_RUNS]
        ):
            notice(f"warning ({kind}): {text}")
    for error in dict.fromkeys(run["error"] for run in runs if run["error"]):
        notice(error.rstrip())
    if outcome.reason:
        notice(
            f"{outcome.reason.splitlines()[0]}{f' Try again with {outcome.remedy}' * bool(outcome.remedy)}"
        )
    raise typer.Exit(outcome.exit)
