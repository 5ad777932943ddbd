"""Questions of one call each, from the command's start to its report, beside Inspect AI."""

import re
from collections.abc import Iterator
from pathlib import Path

import pipeline
from benchmarks.speed.harness import MATCHREP, Row, Watched, paid, ratio, watch
from benchmarks.speed.peers import INSPECT_PYTHON, install_inspect
from pipeline.core import Action, View
from pipeline.testing.provider import FakeProvider

AT_ONCE = 128
"""matchrep's default on two cores."""


def adds(view: View) -> Action:
    """It gets every tenth sum wrong."""
    first = int(re.search(r"What is (\d+) \+ 7", view.messages[-1]["content"])[1])
    return Action(f"I add 7 to {first}.\nAnswer: {first + 7 + (first % 10 == 0)}")


def sums(folder: Path, count: int) -> Path:
    file = folder / f"sums-{count}.csv"
    file.write_text("question,answer\n" + "".join(f"What is {n} + 7?,{n + 7}\n" for n in range(count)))
    return file


def study(scratch: Path, count: int) -> tuple[Watched, Path]:
    out = scratch / f"out-{count}"
    with FakeProvider(policy=adds, keep_log=False) as provider:
        design = ["study=qa", "condition=direct", f"items={sums(scratch, count)}", f"out={out}"]
        watched = watch([[MATCHREP, "run", *design, *paid(provider)]], provider, [1, count])
    with pipeline.open(out) as results:
        if results.sql("SELECT sum(value) FROM metrics WHERE metric = 'correct'").item() != 0.9 * count:
            raise SystemExit(f"Not nine in ten of the {count} answers were scored as right.")
    return watched, out


def rows(scratch: Path, count: int = 4000) -> Iterator[Row]:
    install_inspect()
    ours, out = study(scratch, count)
    with FakeProvider(policy=adds, keep_log=False) as provider:
        program = [str(INSPECT_PYTHON), "-m", "benchmarks.speed.clients.inspect_questions"]
        theirs = watch(
            [[*program, provider.url, str(sums(scratch, count)), str(AT_ONCE)]], provider, [1, count]
        )
    for name, one in (("matchrep", ours), ("Inspect AI", theirs)):
        first, last = one.marks[1].time, one.marks[count].time
        parts = f"{first:.1f} s to start, {last - first:.1f} s of calls, {one.seconds - last:.1f} s after the last"
        yield Row(f"{count:,} questions, {name}", f"{one.seconds:.1f} s ({parts})")
    yield ratio("the same, against Inspect AI", theirs.seconds / ours.seconds, least=5)
    entries = list(out.rglob("*"))
    size = sum(entry.stat().st_size for entry in entries if entry.is_file())
    met = size <= 15e6 and len(entries) < 200
    yield Row(
        "that folder", f"{size / 1e6:.1f} MB in {len(entries)} files and folders", "15 MB in under 200", met
    )
