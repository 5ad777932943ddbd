"""Runs an environment to find what would break replay, or the matching of runs.

Games are watched for global randomness and clock reads, played twice to find state that outlives a run, and
executed in two other processes to find the order of a set, which for two or three items may pass by chance.
The same replies are then given under other conditions and timings, to find draws that follow them.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pipeline.core.environment import EnvironmentType
from pipeline.core.loading import folder_of
from pipeline.core.playable import Playable, SelfDriven
from pipeline.core.records import RunRecord
from pipeline.core.scripted import Policy
from pipeline.testing.conformance import matching, repeating
from pipeline.testing.conformance.watch import Watch
from pipeline.testing.simulation import Simulation, simulate

MAX_PROBLEMS_SHOWN = 10


def check_environment(
    environment: EnvironmentType,
    policy: Policy | str | None = None,
    *,
    seeds: Sequence[int] = (0, 1),
    condition_text: str | None = "",
    variants: Sequence[Mapping[str, Any]] = (),
    shared_draws: Sequence[str] = (),
    **settings: Any,
) -> None:
    """Raise AssertionError, listing the problems, if the environment is not reproducible and matched.

    It plays `policy`, or else every baseline, and sees only the code that those games reach.
    `variants` are settings that differ between cells, such as those that a condition fixes: each must
    leave the opening draws alone. `shared_draws` names the draws (by their key's first part) that are
    meant to go to whichever agent comes first, such as the next task in a queue. The condition's text must
    reach a request, unless `condition_text` is None, or is empty and the treatments are `variants`.
    """
    if issubclass(environment, SelfDriven):
        raise ValueError(
            "A Program may use clocks and threads, so it cannot be checked. Run it, then `matchrep replay`."
        )
    policies = [*environment.baselines] if policy is None else [policy]
    if not policies or not seeds:
        raise ValueError("check_environment needs a seed, and a policy if the environment has no baselines.")

    def play(player: Policy | str, seed: int) -> Simulation:
        return simulate(environment, player, seed=seed, condition_text=condition_text or "", **settings)

    def again(game: Simulation, player: Policy | str) -> RunRecord:
        """Outside work may give another result each time, so it is taken from the first game."""
        if any(effect.key.startswith(("tool/", "call/")) for effect in game.record.effects):
            return repeating.on_same_replies(game, environment, game.spec)
        return play(player, game.spec.seed).record

    problems: list[str] = []
    games = []
    for player in policies:
        for seed in seeds:
            with Watch(
                environment, environment.baselines[player] if isinstance(player, str) else player
            ) as watch:
                games.append(play(player, seed))
            problems += watch.problems or repeating.differences(games[-1], again(games[-1], player))
    # The other checks compare executions, which means nothing unless those repeat.
    problems = problems or repeating.in_other_processes(games)
    if not problems:
        for game in games:
            problems += matching.problems(game, variants, shared_draws)
        if (condition_text or (condition_text == "" and not variants)) and not any(
            map(matching.treats, games)
        ):
            problems.append(
                "Unused treatment: the condition's text reaches no request, so all conditions would be alike. Put "
                "world.condition_text into a prompt. If no condition has a text, pass condition_text=None."
            )
        problems += _undelivered_metrics(games[0])
    if problems:
        listed = "".join(f"\n- {problem}" for problem in [*dict.fromkeys(problems)][:MAX_PROBLEMS_SHOWN])
        raise AssertionError(f"{environment.__name__} fails check_environment:{listed}")


def _undelivered_metrics(game: Simulation) -> Iterator[str]:
    if not game.environment.metrics:
        return
    path = folder_of(game.environment) / "metrics.sql"
    scored = game.metrics() if path.exists() or issubclass(game.environment, Playable) else {}
    for metric in game.environment.metrics:
        if metric.name not in scored:
            yield f"Missing metric: {path} gives no row for '{metric.name}'. Give NULL where it is undefined."
