"""Runs a shipped study with a fake provider in place of each of its models."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.studies.implied import Case
from benchmarks.studies.judge import judge
from pipeline.core import Policy
from pipeline.core.spec import ModelSpec
from pipeline.models.providers import entry_of
from pipeline.results.api import Results
from pipeline.study.grid.conf import Conf
from pipeline.study.grid.grid import Grid, compose
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider


def paid_studies() -> list[str]:
    return [name for name in Conf(None).options("study") if _language_models(compose([f"study={name}"]))]


def play(study: str, case: Case, out: Path, *overrides: str) -> Results:
    """The models keep their names, since a scripted one gets no verdict on a published claim."""
    grid = compose([f"study={study}"])
    with ExitStack() as servers:

        def served(key: str, model: ModelSpec, policy: Policy) -> Iterator[str]:
            window = int(entry_of(model.id)["max_input_tokens"])
            provider = servers.enter_context(
                FakeProvider(policy=policy, context_window=window, keep_log=False)
            )
            # This route is called directly, at a twentieth of the processor time that LiteLLM takes.
            yield f"{key}.id=hosted_vllm/{model.name}"
            yield f"{key}.api_base={provider.url}"

        settings = [f"study={study}", f"out={out}", *overrides]
        for name, model in _language_models(grid).items():
            settings += served(f"models.{name}", model, case.policy_of(name))
        if grid.judge:
            settings += served("judge", grid.judge.model, judge)
        return run_in_process(settings)


def _language_models(grid: Grid) -> dict[str, ModelSpec]:
    return {model.name: model for _, cell in grid.cells for model in cell.models.values() if model.is_llm}
