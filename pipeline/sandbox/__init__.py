"""Runs an agent's Python under bubblewrap. There is no unconfined way to run it."""

from pipeline.core.records import CodeRequest
from pipeline.sandbox.commands import outcomes_in, parse_command, program_for, runs_tests, succeeded
from pipeline.sandbox.launch import problem, run_code, run_now
from pipeline.sandbox.limits import Limits

__all__ = [
    "CodeRequest",
    "Limits",
    "outcomes_in",
    "parse_command",
    "problem",
    "program_for",
    "run_code",
    "run_now",
    "runs_tests",
    "succeeded",
]
