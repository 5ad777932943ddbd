"""The engine loop: one run, from its spec to its record."""

import asyncio
import heapq
import traceback
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence

from pipeline.core.agent import Host
from pipeline.core.clock import Pending, VirtualClock, WallClock
from pipeline.core.commands import Command, Finish, Perform, Reset, Retire, Spawn, Timer, Wake
from pipeline.core.encoding import to_json
from pipeline.core.environment import EnvironmentType, Turn
from pipeline.core.errors import RunFailed, RunPaused, Stalled
from pipeline.core.external import OutsideWork, unjournaled
from pipeline.core.loading import load_environment
from pipeline.core.member import Member
from pipeline.core.oversight import UNWATCHED, Oversight
from pipeline.core.playable import MAX_AGENTS, Playable, RunChannel, SelfDriven, has_open_team
from pipeline.core.records import EARLY, FAILURE, Call, Cue, Effect, Event, RunRecord, Status
from pipeline.core.redaction import events_without_keys, name_keys_of, without_keys
from pipeline.core.spec import RunSpec
from pipeline.core.world import World

MAX_TIMERS_IN_A_ROW = 100_000


class Engine:
    def __init__(
        self,
        spec: RunSpec,
        host: Host,
        environment: EnvironmentType | None = None,
        oversight: Oversight = UNWATCHED,
    ) -> None:
        self._spec, self._host, self._kind = spec, host, environment
        name_keys_of(spec.cell.models.values())
        self._world = World(spec)
        draws = self._world.draws
        self._clock = WallClock(draws, host) if spec.cell.clock == "wall" else VirtualClock(draws)
        self._members: dict[str, Member] = {}
        self._alive: dict[str, Member] = {}
        self._in_role: Counter[str] = Counter()
        self._free_seats: list[int] = []
        self._turns: dict[asyncio.Task[Call], Cue] = {}
        self._cues: dict[str, Cue] = {}
        self._acting: Cue | None = None
        self._outside_work = OutsideWork(host, self._world.events, spec.cell, oversight.allow_repeats)
        self._channel = RunChannel(spec, host, oversight)
        self._finished = False
        self._log, self._told = self._world.events, 0
        self._unshown: dict[str, asyncio.Task[Call]] = {}

    def news(self, early: bool) -> list[Event]:
        """What has happened since the last time of asking. `early` adds the replies that are not applied yet."""
        events, self._told = self._log[self._told :], len(self._log)
        for name in [name for name, turn in self._unshown.items() if early and turn.done()]:
            turn = self._unshown.pop(name)
            if self._members[name].busy and not turn.cancelled() and not turn.exception():
                payload = turn.result().reply.as_event(self._members[name].turns)
                events.append(Event(EARLY, self._world.now, name, "reply", to_json(payload)))
        return events_without_keys(events)

    async def run(self) -> RunRecord:
        status: Status = "complete"
        error = None
        async with self._outside_work.cleanup:
            try:
                await self._play()
                await asyncio.gather(*self._turns, *self._outside_work.tasks)
            except RunPaused as reason:
                status, error = "paused", str(reason)
            except RunFailed as reason:
                status, error = "failed", str(reason)
            except (Exception, SystemExit, Stalled):
                status, error = "failed", traceback.format_exc()
            # What is under way is paid for, so it lands in the record however the run ended.
            landed = await asyncio.gather(*self._turns, *self._outside_work.tasks, return_exceptions=True)
        if status == "failed" and (cue := self._failed_turn()):
            self._world.emit(cue.agent, FAILURE, **cue.as_event())
        effects = [*self._clock.effects, *(e for member in self._members.values() for e in member.effects)]
        effects += [*self._channel.effects, *(effect for effect in landed if isinstance(effect, Effect))]
        calls = [*self._channel.calls, *(call for call in landed if isinstance(call, Call))]
        unsafe = self._outside_work.unsafe.union(*(member.unsafe for member in self._members.values()))
        return without_keys(
            RunRecord(status, error, self._world.events, calls, effects, self._outside_work.begun, unsafe)
        )

    def _failed_turn(self) -> Cue | None:
        """The turn that was being applied, or one whose call failed after its agent had ended."""
        raised = ((turn.exception(), cue) for turn, cue in self._turns.items() if not turn.cancelled())
        late = (cue for error, cue in raised if isinstance(error, RunFailed) and cue.agent not in self._alive)
        return self._acting or next(late, None)

    async def _play(self) -> None:
        unjournaled.set(True)
        await self._begin()
        timers = 0
        while self._clock and not self._finished:
            due = await self._clock.advance()
            self._world.now = self._clock.now
            timers = 0 if due.reply and not due.then else timers + 1
            if timers > MAX_TIMERS_IN_A_ROW:
                raise RuntimeError(f"{MAX_TIMERS_IN_A_ROW} timers fired with no turn between them.")
            if due.reply is None:
                self._obey(self._env.on_timer(due.name))
            elif due.then:
                self._obey(due.then(await due.reply))
            elif member := self._alive.get(due.name):
                self._acting = self._cues[member.name]
                self._obey(await self._apply(member, await due.reply, due))
                self._acting = None
        self._obey([Finish()])
        self._env.on_finish()

    async def _begin(self) -> None:
        kind = self._kind or load_environment(self._spec.cell.target)
        self._settings = kind.settings_type.model_validate(self._spec.settings)
        self._team: Mapping[str, int] = (
            defaultdict(lambda: MAX_AGENTS)
            if has_open_team(kind)
            else defaultdict(int, kind.team(self._settings))
        )
        self._env = kind(self._world, self._settings)
        if isinstance(self._env, Playable):
            self._env.outside_work = self._outside_work
        if isinstance(self._env, SelfDriven):
            self._log = self._channel.preview
            await self._env.drive(self._channel)
        self._obey(self._env.start())

    async def _apply(self, member: Member, call: Call, due: Pending) -> Iterable[Command]:
        reply = call.reply
        if begun := member.begin_outside_calls(reply, self._outside_work):
            self._clock.prolong(due, asyncio.create_task(_after(begun, call)))
            return ()
        results = await member.apply(reply)
        if reply.stop in ("refusal", "context_overflow"):
            return self._cut_short(member, reply.stop)
        tokens = reply.usage.input_tokens + reply.usage.output_tokens
        return self._env.on_turn(Turn(member.name, reply.text, results, tokens, reply.calls))

    def _obey(self, commands: Iterable[Command]) -> None:
        """Commands for an agent that has ended are ignored: a limit may have ended it just before."""
        queue = deque(commands)
        while queue and not self._finished:
            match command := queue.popleft():
                case Spawn():
                    self._spawn(command)
                case Timer(name, delay):
                    self._clock.add_timer(name, delay)
                case Perform(key, call, then):
                    self._clock.add_work(key, self._outside_work.start(key, call), then)
                case Finish(ending):
                    for member in list(self._alive.values()):
                        self._retire(member, ending)
                    self._finished = True
                case Wake(agent) | Reset(agent) | Retire(agent) if agent not in self._alive:
                    if agent not in self._members:
                        raise ValueError(f"{type(command).__name__} names '{agent}', who was never spawned.")
                case Retire(agent, ending):
                    self._retire(self._alive[agent], ending)
                case Wake(agent) | Reset(agent) if self._alive[agent].busy:
                    raise ValueError(f"{type(command).__name__} names '{agent}', whose turn is under way.")
                case Reset(agent, system, tools):
                    self._alive[agent].reset(system, tools)
                case Wake(agent):
                    queue.extend(self._wake(self._alive[agent], command))
                case _:
                    raise TypeError(f"{command!r} is not a command.")

    def _spawn(self, spawn: Spawn) -> None:
        if spawn.agent in self._members:
            raise ValueError(f"'{spawn.agent}' was spawned twice.")
        if self._in_role[spawn.role] >= self._team[spawn.role]:
            team = {role: most for role, most in self._team.items() if most}
            raise ValueError(f"team() is {team}, which leaves no room for another '{spawn.role}'.")
        self._in_role[spawn.role] += 1
        seat = heapq.heappop(self._free_seats) if self._free_seats else len(self._alive)
        self._members[spawn.agent] = self._alive[spawn.agent] = Member(
            spawn, seat, self._spec.cell, self._world, self._host
        )

    def _wake(self, member: Member, wake: Wake) -> Iterable[Command]:
        if member.turns >= self._settings.turn_limit:
            return self._cut_short(member, "turn_limit")
        if member.tokens >= self._settings.token_limit:
            return self._cut_short(member, "token_limit")
        cue = self._cues[member.name] = member.cue(wake)
        reply = self._unshown[member.name] = asyncio.create_task(self._host.take_turn(cue))
        self._turns[reply] = cue
        self._clock.add_turn(member.name, member.slot, member.turns, wake.delay, reply)
        return ()

    def _cut_short(self, member: Member, ending: str) -> Iterable[Command]:
        self._retire(member, ending)
        return self._env.on_limit(member.name, ending)

    def _retire(self, member: Member, ending: str) -> None:
        del self._alive[member.name]
        self._in_role[member.role] -= 1
        heapq.heappush(self._free_seats, member.seat)
        self._world.seating.leave(member.name)
        self._world.emit(member.name, "end", ending=ending, turns=member.turns)


async def _after(work: Sequence[asyncio.Task[Effect]], call: Call) -> Call:
    await asyncio.wait(work)
    return call
