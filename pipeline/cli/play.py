"""matchrep play: take an agent's place."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import pipeline
from pipeline.cli.options import ConfigDir
from pipeline.core.encoding import to_json
from pipeline.core.errors import InputError, suggest
from pipeline.core.playable import has_open_team
from pipeline.core.spec import HUMAN, TREATED
from pipeline.terminal import notice, print_table, say

SEEDS = 1_000_000


def command(
    env: Annotated[str, typer.Argument(metavar="ENV", help="An environment, a study or a Python file.")],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[OVERRIDE]...", help="As for run, one value each. model= is your partner."),
    ] = None,
    role: Annotated[str | None, typer.Option(help="The role that you take. Default: the first.")] = None,
    config_dir: ConfigDir = None,
) -> None:
    r"""Play one role of an environment in the terminal. The game is recorded like any run.

    Call a tool by typing `bid 3`, `bid amount=3` or `bid {"amount": 3}`, with ` ; ` between calls. An empty
    line or `say TEXT` replies without one, and a final `\` continues a line. `help` lists the tools, and
    `quit` pauses until `matchrep resume OUT`.
    """
    game, out, seed = one_game(env, role, overrides or [], config_dir)
    notice(f"Seed {seed}, recorded in {out}.")
    results = pipeline.run(game, config_dir)
    if results.exit_status:
        raise typer.Exit(results.exit_status)
    endings = results.sql(
        "SELECT DISTINCT payload ->> 'ending' FROM events JOIN calls USING (run_id, agent) "
        "WHERE kind = 'end' AND model_id = ? AND events.seed = ? ORDER BY 1",
        [HUMAN, seed],
    )
    say(f"Ending: {', '.join(endings.to_series())}")
    scores = results.sql("SELECT metric, value FROM metrics WHERE seed = ? ORDER BY metric", [seed])
    print_table(scores.columns, scores.rows())


def one_game(
    env: str, role: str | None, overrides: Sequence[str], config_dir: str | Path | None
) -> tuple[list[str], str, int]:
    """The overrides for one run of the study's first cell with a person in it, its folder and its seed."""
    from pipeline.study.grid.conf import Conf
    from pipeline.study.grid.grid import NO_ANALYSIS, compose
    from pipeline.study.grid.overrides import parse
    from pipeline.study.grid.own_class import names_a_file

    given = parse(overrides)
    for key, values in given.items():
        if len(values) > 1 or key in ("reps", "study", "env"):
            raise InputError(f"play holds one game of {env}. Leave out {key}=, or use `matchrep run`.")
    conf = Conf(config_dir)
    known = {**dict.fromkeys(conf.options("env"), "env"), **dict.fromkeys(conf.options("study"), "study")}
    if env not in known and not names_a_file(env):
        raise InputError(f"Unknown environment '{env}'. {suggest(env, known)}")
    study = f"{known[env]}={to_json(env)}" if env in known else env
    items = compose([study, *NO_ANALYSIS, *overrides, f"model={HUMAN}"], config_dir).resolver.items
    drawn = secrets.randbelow(items.stored.count if items else SEEDS)
    chosen = [study, *NO_ANALYSIS, f"seed={drawn}", *overrides]
    grid = compose([*chosen, f"model={HUMAN}"], config_dir)
    if role and has_open_team(grid.resolver.environment):
        grid = compose([*chosen, f"model={HUMAN}", f"roles.{role}.model={HUMAN}"], config_dir)
    levels, cell = grid.cells[0]

    role = next(iter(cell.models)) if role is None else role if role in cell.models else role.lower()
    if role not in cell.models:
        raise InputError(f"{env} has no role '{role}'. {suggest(role, cell.models)}")
    others = [other for other in cell.models if other not in (role, TREATED)]
    partner = given["model"][0] if "model" in given else next(iter(grid.resolver.environment.baselines), None)
    if others and partner is None:
        raise InputError(f"{env} has no scripted baseline. Choose a partner with model=….")
    if not others and partner != HUMAN and "model" in given:
        raise InputError(f"{env} has only the role '{role}', so there is no partner. Leave out model=.")

    seed = grid.seeds[0]
    out = (
        grid.study.out
        if "out" in given and grid.study.out
        else f"data/results/play/{grid.name}-{role}-{seed}"
    )
    partners = {f"roles.{other}.model": partner for other in others if f"roles.{other}.model" not in given}
    fixed: dict[str, object] = {
        **levels,
        **partners,
        f"roles.{role}.model": None,
        "model": HUMAN,
        "cells": [],
        "out": out,
    }
    return [*chosen, *(_override(key, value) for key, value in fixed.items())], out, seed


def _override(key: str, value: object) -> str:
    from pipeline.study.grid.hydra_api import quoted
    from pipeline.study.grid.tree import Compound

    def written(value: object) -> str:
        if isinstance(value, list):
            return f"[{','.join(map(written, value))}]"
        if isinstance(value, dict):
            return f"{{{','.join(f'{name}:{written(inner)}' for name, inner in value.items())}}}"
        return quoted(value) if isinstance(value, str) else to_json(value)

    return f"{key}={written(json.loads(value) if isinstance(value, Compound) else value)}"
