"""Inspect AI with all switched off that can be, except the log of transcripts, which is its result."""

import gc
import tempfile

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog
from inspect_ai.solver import Generate, Solver, TaskState, solver, system_message, use_tools
from inspect_ai.tool import ToolDef

from benchmarks.speed.workload import MAX_TOKENS, SYSTEM, TOOLS, TURNS, Share, opening, result


def tool(name: str) -> ToolDef:
    async def execute(item: str, amount: int) -> str:
        return result(name, item, amount)

    return ToolDef(execute, name, TOOLS[name], {"item": "Which item.", "amount": "How many."})


@solver
def converse() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        for _ in range(TURNS):
            state = await generate(state, tool_calls="single")
        return state

    return solve


def main(share: Share) -> None:
    task = inspect_ai.Task(
        [Sample(opening(number)) for number in share.numbers],
        solver=[system_message(SYSTEM), use_tools([tool(name) for name in TOOLS]), converse()],
    )
    gc.freeze()
    evaluate(task, share.url, share.at_once, score=False)


def evaluate(task: inspect_ai.Task, url: str, at_once: int, score: bool) -> EvalLog:
    with tempfile.TemporaryDirectory() as logs:
        (log,) = inspect_ai.eval(
            task,
            model="openai-api/fake/fake",
            model_base_url=url,
            model_args={"api_key": "none", "stream": False, "strict_tools": False},
            max_tokens=MAX_TOKENS,
            max_connections=at_once,
            max_samples=at_once,
            max_retries=0,
            display="none",
            ctl_server=False,
            score=score,
            log_dir=logs,
            log_realtime=False,
            log_model_api=False,
            log_buffer=len(task.dataset),
            log_header_only=True,
        )
    if log.status != "success":
        raise SystemExit(f"Inspect AI failed: {log.error}")
    return log


if __name__ == "__main__":
    main(Share.from_arguments())
