"""Runs an agent's Python under bubblewrap. There is no unconfined way to run it.

The code has a private working folder, `/home/agent`, which lasts for the run, and `/tmp`, which lasts for
one call. It can read the files that the environment gives it, and `/python`, which holds the standard
library, NumPy, SciPy and scikit-learn. Apart from `null`, `zero` and `urandom` in `/dev`, it sees no other
files. It gets no API keys, and cannot open a socket. `chmod` does nothing.

A call gets 30 s of CPU within 120 s, 2 GiB of address space, and one process with 64 threads and 256 open
files. Each folder holds 10,000 files and 64 MiB, of which 200 files and 2 MiB are kept between calls. Of 16
MiB of output, the first 6,000 and last 2,000 bytes are shown.

The agent is told what its code printed and which limit it met. If the sandbox itself breaks, the run fails
and can be resumed. Finished code is never executed again.
"""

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
