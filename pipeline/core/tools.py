"""Tools are typed functions. Their schemas come from the signature and the docstring."""

import inspect
import json
import re
from collections.abc import Awaitable, Callable, Generator, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from pipeline.core.encoding import to_json
from pipeline.core.errors import ToolError, explain
from pipeline.core.records import ToolSchema


@dataclass(frozen=True)
class RunCode:
    """Yielded by a tool to run Python in the agent's sandbox: `output = yield RunCode(code)`.

    `files` maps absolute paths to text that the code can read. A path that ends in `/` is an
    empty folder. `folder` takes the place of the agent's own working folder. It maps relative paths to
    base64 contents, and is changed in place.

    The files lie outside `/python`, `/home`, `/tmp`, `/dev`, `/lib` and `/lib64`.
    """

    code: str
    files: Mapping[str, str] = field(default_factory=dict)
    folder: dict[str, str] | None = None


CodeTool = Generator[RunCode, str, str]
ToolFunction = Callable[..., str | CodeTool | Awaitable[object]]
"""Takes the calling agent's name, then the model's arguments. Raises ToolError to refuse.

One written as `async def` works outside the run. It takes only the model's arguments, and its result is journaled.
"""


class SchemaTool:
    """A tool whose arguments a JSON schema describes. `function` takes them by name.

    Unless they are `checked`, any JSON object will do, and the function judges it.
    """

    def __init__(
        self,
        name: str,
        description: str,
        parameters: Mapping[str, Any],
        function: ToolFunction,
        checked: bool = True,
    ) -> None:
        import jsonschema
        import referencing

        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
            raise ValueError(
                f"A tool's name has up to 64 letters, digits, hyphens and underscores, unlike '{name}'."
            )
        parameters = {"type": "object", "properties": {}, **parameters}
        rules = parameters if checked else {"type": "object"}
        kind = jsonschema.validators.validator_for(rules)
        try:
            kind.check_schema(rules)
        except jsonschema.SchemaError as error:
            raise ValueError(f"The schema of the tool '{name}' is invalid: {error.message}") from None
        self.__name__, self.function = name, function
        self.schema = _schema(name, description, parameters)
        # With a registry of its own, it fetches no `$ref` from the network.
        self._validator = kind(rules, registry=referencing.Registry())

    def __call__(self, *caller: str, **arguments: Any) -> str | CodeTool | Awaitable[object]:
        return self.function(*caller, **arguments)

    def parse(self, arguments: str) -> dict[str, Any]:
        try:
            parsed = json.loads(to_json(json.loads(arguments)))
            problem = next((f"{e.json_path}: {e.message}" for e in self._validator.iter_errors(parsed)), None)
        except (ValueError, RecursionError) as error:
            problem = f"they are not JSON: {error}"
        if problem is None:
            caller = () if inspect.iscoroutinefunction(self.function) else ("",)
            try:
                inspect.signature(self.function).bind(*caller, **parsed)
                return dict(parsed)
            except TypeError as error:  # A schema allows further arguments unless it says otherwise.
                problem = str(error)
        raise ToolError(f"Invalid arguments for {self.__name__}: {problem}")


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Tool:
    def __init__(self, given: ToolFunction) -> None:
        self.name, self._given = given.__name__, given
        self.function: ToolFunction = given.function if isinstance(given, SchemaTool) else given
        self.outside = inspect.iscoroutinefunction(self.function)
        if not self.outside:
            _check_caller(self.name, self.function)
        if isinstance(given, SchemaTool):
            self.schema = given.schema
        else:
            unbound = getattr(given, "__func__", given)
            self._arguments, self.schema = _describe(unbound, (unbound is not given) + (not self.outside))

    def parse(self, arguments: str) -> dict[str, Any]:
        if isinstance(self._given, SchemaTool):
            return self._given.parse(arguments.strip() or "{}")
        try:
            return dict(self._arguments.model_validate_json(arguments.strip() or "{}"))
        except ValidationError as error:
            raise ToolError(f"Invalid arguments for {self.name}: {explain(error)}") from None

    def __call__(self, agent: str, arguments: str) -> Any:
        return self.function(agent, **self.parse(arguments))


def _check_caller(name: str, function: ToolFunction) -> None:
    """A plain tool is given its caller first. If it expected an argument there, an agent would vote for itself."""
    first = next(iter(_parameters(getattr(function, "__func__", function))[inspect.ismethod(function) :]), "")
    if first != "agent" and not first.startswith("_"):
        either = f"If `{first}` is the caller, rename it. If the model chooses it, put `agent` before it. "
        raise TypeError(
            f"The tool '{name}' must take `agent`, the caller's name, before the model's arguments. "
            f"{either if first else ''}A tool that works outside the run takes none: write it as `async def`, or "
            "mark it @external."
        )


@lru_cache(maxsize=1024)
def _parameters(function: ToolFunction) -> list[str]:
    return list(inspect.signature(function).parameters)


def by_name(functions: Iterable[ToolFunction]) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    for tool in map(Tool, functions):
        if tools.setdefault(tool.name, tool).function != tool.function:
            raise ValueError(
                f"Two tools of one agent are named '{tool.name}', so a model could call only one of them. "
                "Rename one, or set its __name__."
            )
    return tools


@lru_cache(maxsize=1024)
def _describe(function: ToolFunction, skipped: int) -> tuple[type[BaseModel], ToolSchema]:
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        p.name: (hints.get(p.name, str), ... if p.default is p.empty else p.default)
        for p in list(inspect.signature(function).parameters.values())[skipped:]
    }
    config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
    arguments = create_model(function.__name__, __config__=config, **fields)
    parameters = arguments.model_json_schema(schema_generator=_Untitled)
    del parameters["title"]
    # Python versions differ in how they indent docstrings; a prompt must not.
    description = " ".join((function.__doc__ or "").split())
    return arguments, _schema(function.__name__, description, parameters)


def _schema(name: str, description: str, parameters: Mapping[str, Any]) -> ToolSchema:
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


def clip(text: str, limit: int) -> str:
    """At most `limit` characters of the text, and a line that says so when some were cut."""
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[cut: showing {limit} of {len(text)} characters]"
