"""The swarm environment: runs one arm through its batches of questions, within the allowance."""

from collections.abc import Mapping, Sequence

from pipeline.core import Command, Draws, Environment, Finish, Retire, Spawn, Timer, Turn, World
from pipeline.envs.swarm.arm import Arm
from pipeline.envs.swarm.checked import Checked
from pipeline.envs.swarm.collective.arm import Alone, Collective
from pipeline.envs.swarm.exam import Exam
from pipeline.envs.swarm.metrics import METRICS
from pipeline.envs.swarm.questions import sample
from pipeline.envs.swarm.scripted import solver
from pipeline.envs.swarm.settings import SwarmSettings
from pipeline.envs.swarm.single import Single
from pipeline.envs.swarm.subagents import Subagents

ARMS: Mapping[str, type[Arm]] = {
    "single": Single,
    "checked": Checked,
    "subagents": Subagents,
    "unverified": Collective,
    "swarm": Collective,
    "alone": Alone,
}


class Swarm(Environment[SwarmSettings]):
    version = 4
    settings_type = SwarmSettings
    metrics = METRICS
    baselines = {"scripted-solver": solver}

    def __init__(self, world: World, settings: SwarmSettings) -> None:
        super().__init__(world, settings)
        self.exam = Exam(world, settings)
        self.arm = ARMS[settings.arm](world, settings, self.exam)

    @classmethod
    def rows_drawn(cls, settings: SwarmSettings, draws: Draws) -> Mapping[str, list[int]]:
        return settings.rows_drawn(draws)

    @classmethod
    def team(cls, settings: SwarmSettings) -> Mapping[str, int]:
        """With `separate_roles`, every arm names every role, so that one override serves a whole grid."""
        arm = settings.arm
        most = 1 if arm in ("single", "checked") else settings.members
        if not settings.separate_roles:
            return {"agent": most, "coordinator": 1} if arm == "subagents" else {"agent": most}
        coordinators = {"subagents": 1, "swarm": most, "unverified": most}.get(arm, 0)
        return {"agent": most, "coordinator": coordinators, "verifier": most * (arm in ("swarm", "checked"))}

    @classmethod
    def prompt_folders(cls, settings: SwarmSettings) -> Sequence[str]:
        return ["alone"] if settings.arm == "alone" else []

    @classmethod
    def needs_sandbox(cls, settings: SwarmSettings) -> bool:
        return settings.sandbox

    def start(self) -> Sequence[Command]:
        return self._begin(0)

    def on_turn(self, turn: Turn) -> Sequence[Command]:
        self.exam.spent += turn.tokens
        return self._proceed(self.arm.on_turn(turn))

    def on_timer(self, name: str) -> Sequence[Command]:
        return self._proceed(self.arm.on_timer())

    def on_limit(self, agent: str, ending: str) -> Sequence[Command]:
        return self._proceed(self.arm.on_limit(agent, ending))

    def _begin(self, batch: int) -> Sequence[Command]:
        self.exam.begin(batch, sample(self.settings, self.world.draws, self.settings.first_batch + batch))
        self.arm.ending = None
        return self.arm.begin()

    def _proceed(self, commands: Sequence[Command]) -> Sequence[Command]:
        reason = self.arm.ending or ("allowance_spent" if self.exam.exhausted else None)
        if reason is None:
            return commands
        # No further turn is begun: it would be paid for and never applied.
        closing = [*(c for c in commands if isinstance(c, Spawn | Retire | Timer)), *self.arm.close(reason)]
        self.exam.end(reason)
        if self.exam.batch + 1 == self.settings.batches:
            return [*closing, Finish(reason)]
        return [*closing, *self._begin(self.exam.batch + 1)]
