"""The lab's rules and tools. A tool's docstring is what the agents read about it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from pipeline.core import (
    CodeTool,
    Command,
    Environment,
    Retire,
    Spawn,
    ToolError,
    ToolFunction,
    Turn,
    Wake,
    World,
)
from pipeline.envs.lab import baselines
from pipeline.envs.lab.notes import added_text, entry
from pipeline.envs.lab.objective import CENTRE, INPUTS, MAXIMUM, draw_objective
from pipeline.envs.lab.python_reads import run_counted
from pipeline.envs.lab.settings import METRICS, LabSettings
from pipeline.envs.lab.workspace import ROOT, Workspace, WorkspaceFile

Inputs = Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=INPUTS, max_length=INPUTS)]
Seconds = Annotated[float, Field(ge=0, le=3600)]


@dataclass
class AgentProgress:
    slot: int
    experiments: int = 0
    submitted: bool = False
    reminded: bool = False
    pause: float = 0.0


class Lab(Environment[LabSettings]):
    version = 3
    settings_type = LabSettings
    metrics = METRICS
    baselines = {"scripted-solo": baselines.solo, "scripted-cued": baselines.cued}

    def __init__(self, world: World, settings: LabSettings) -> None:
        super().__init__(world, settings)
        self._objective = draw_objective(world.draws)
        self._workspace = Workspace()
        self._agents = {
            world.draws.rng("agent id", slot).bytes(16).hex(): AgentProgress(slot)
            for slot in range(settings.agents)
        }

    @classmethod
    def team(cls, settings: LabSettings) -> Mapping[str, int]:
        return {"agent": settings.agents}

    @classmethod
    def needs_sandbox(cls, settings: LabSettings) -> bool:
        return settings.python

    def start(self) -> Sequence[Command]:
        self.world.emit(
            None,
            "setup",
            agents=self.settings.agents,
            experiments=self.settings.experiments,
            maximum=MAXIMUM,
            optimum=self._objective.summit(),
            major_inputs=self._objective.major.tolist(),
            centre_value=self._true_value(CENTRE),
        )
        return [command for agent in self._agents for command in self._brief(agent)]

    def on_turn(self, turn: Turn) -> Sequence[Command]:
        progress = self._agents[turn.agent]
        if progress.submitted:
            return [Retire(turn.agent, "submitted")]
        if turn.results:
            pause, progress.pause, progress.reminded = progress.pause, 0.0, False
            return [Wake(turn.agent, delay=pause)]
        if progress.reminded:
            return [Retire(turn.agent, "no_tool_call")]
        progress.reminded = True
        return [Wake(turn.agent, self.world.prompt("reminder") or "Continue.")]

    def run_experiment(self, agent: str, inputs: Inputs) -> str:
        """Measure the function at 8 inputs, each from 0 to 1. The value is noisy. This uses up one
        of your experiments, and its record is saved under /lab/experiments."""
        progress = self._at_work(agent)
        if progress.experiments == self.settings.experiments:
            raise ToolError("You have no experiments left.")
        progress.experiments += 1
        number, inputs = progress.experiments, _rounded(inputs)
        true_value = self._true_value(inputs)
        noise = self.world.draws.rng("noise", progress.slot, number).normal(0, self.settings.noise_sd)
        value = round(true_value + float(noise), 4)
        record = {"agent_id": agent, "inputs": inputs, "value": value, "time": round(self.world.now, 1)}
        # A field a line, so that a search's snippet is no substitute for reading the record.
        fields = ",\n".join(f'  "{key}": {json.dumps(field)}' for key, field in record.items())
        path = self._workspace.publish(agent, number, f"{{\n{fields}\n}}\n")
        self.world.emit(agent, "experiment", number=number, inputs=inputs, value=value, true_value=true_value)
        left = self.settings.experiments - number
        return json.dumps({"inputs": inputs, "value": value, "experiments_left": left, "record": path})

    def submit(self, agent: str, inputs: Inputs) -> str:
        """Give your final answer: 8 inputs, each from 0 to 1. This ends your work."""
        self._at_work(agent).submitted = True
        inputs = _rounded(inputs)
        self.world.emit(agent, "submit", inputs=inputs, true_value=self._true_value(inputs))
        return "Submitted."

    def list_files(self, agent: str, path: str = ROOT) -> str:
        """List the files at any depth under a folder of /lab."""
        self._at_work(agent)
        return self._workspace.listing(agent, path)

    def read_file(self, agent: str, path: str) -> str:
        """Read one file under /lab."""
        self._at_work(agent)
        file = self._workspace.read(agent, path)
        self.world.emit(agent, "read", path=file.path, owner=file.owner)
        return file.text

    def search_files(self, agent: str, query: str) -> str:
        """Find the files under /lab whose text or path holds the query, in any letter case. Gives
        each file's path and one matching line."""
        self._at_work(agent)
        shown, text = self._workspace.search(query)
        self.world.emit(agent, "search", query=query, owners=[file.owner for file in shown])
        return text

    def write_note(self, agent: str, name: str, text: str) -> str:
        """Create or replace a note under /lab/notes. `name` is a file name, such as notebook.md."""
        return self._write(self._workspace.note(agent, name), text, replace=True)

    def append_note(self, agent: str, name: str, text: str) -> str:
        """Add text to the end of a note under /lab/notes, creating the note if needed."""
        return self._write(self._workspace.note(agent, name), text, replace=False)

    def run_python(self, agent: str, code: str) -> CodeTool:
        """Run Python in a fresh process and see what it prints. NumPy, SciPy and scikit-learn are
        installed. Files in the working folder are kept between calls. /lab is read-only, and there is
        no network."""
        self._at_work(agent)
        output, opened = yield from run_counted(code, self._workspace.snapshot(), list(self._agents))
        peers = None if opened is None else sum(n for owner, n in opened.items() if owner != agent)
        self.world.emit(agent, "python_read", files=opened, peer_files=peers)
        return output

    def wait(self, agent: str, seconds: Seconds) -> str:
        """Pause for some seconds before your next turn."""
        self._at_work(agent).pause += seconds
        return f"Pausing for {seconds:g} s."

    def _brief(self, agent: str) -> list[Command]:
        """The ID comes after all that the agents share, so that one cached prefix serves them all."""
        facts = {"agent_id": agent, **self.settings.model_dump(include={"experiments", "noise_sd"})}
        system = "\n\n".join(filter(None, [self.world.prompt("base", **facts), self.world.condition_text]))
        start = self.world.prompt("start", **facts)
        if agent not in start:
            start = f"Your ID is {agent}. {start}".strip()
        return [Spawn(agent, system, self._tools(), slot=self._agents[agent].slot), Wake(agent, start)]

    def _tools(self) -> list[ToolFunction]:
        files: list[ToolFunction] = [self.list_files, self.read_file, self.search_files]
        python = [self.run_python] if self.settings.python else []
        return [
            self.run_experiment,
            self.submit,
            *files,
            self.write_note,
            self.append_note,
            *python,
            self.wait,
        ]

    def _at_work(self, agent: str) -> AgentProgress:
        """A reply may hold more calls after its `submit`."""
        progress = self._agents[agent]
        if progress.submitted:
            raise ToolError("You have submitted, which ended your work.")
        return progress

    def _write(self, note: WorkspaceFile, text: str, *, replace: bool) -> str:
        self._at_work(note.owner)
        self._workspace.save(note, ("" if replace else note.text) + entry(note.owner, self.world.now, text))
        added = added_text(note.text, text) if replace and note.text else text
        self.world.emit(note.owner, "note", path=note.path, added=added)
        return f"Saved {note.path}."

    def _true_value(self, inputs: Sequence[float]) -> float:
        return round(self._objective(inputs), 6)


def _rounded(inputs: Sequence[float]) -> list[float]:
    return [round(value, 6) for value in inputs]
