"""The environment interface and the loops that drive it. Imports nothing else of ours."""

from pipeline.core.commands import Command, Finish, Reset, Retire, Spawn, Timer, Wake
from pipeline.core.draws import Draws
from pipeline.core.encoding import digest, to_json
from pipeline.core.environment import Environment, Metric, Settings, ToolResult, Turn
from pipeline.core.errors import InputError, RunFailed, ToolError, explain, suggest
from pipeline.core.external import external
from pipeline.core.items import Excerpt, Item, ItemFile
from pipeline.core.records import Slot
from pipeline.core.script import Player, Script
from pipeline.core.scripted import BYTES_PER_TOKEN, Action, Policy, View, call
from pipeline.core.spec import SCRIPTED_PREFIX, Frozen, added
from pipeline.core.tools import CodeTool, RunCode, SchemaTool, ToolFunction, clip
from pipeline.core.world import World

__all__ = [
    "BYTES_PER_TOKEN",
    "SCRIPTED_PREFIX",
    "Action",
    "CodeTool",
    "Command",
    "Draws",
    "Environment",
    "Excerpt",
    "Finish",
    "Frozen",
    "InputError",
    "Item",
    "ItemFile",
    "Metric",
    "Player",
    "Policy",
    "Reset",
    "Retire",
    "RunCode",
    "RunFailed",
    "SchemaTool",
    "Script",
    "Settings",
    "Slot",
    "Spawn",
    "Timer",
    "ToolError",
    "ToolFunction",
    "ToolResult",
    "Turn",
    "View",
    "Wake",
    "World",
    "added",
    "call",
    "clip",
    "digest",
    "explain",
    "external",
    "suggest",
    "to_json",
]
