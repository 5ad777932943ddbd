"""Ctrl-C and a full disk."""

import io
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from pipeline.results.store.progress import read_progress
from pipeline.runtime.sweep import recorder
from pipeline.runtime.sweep.stopping import Brake
from pipeline.runtime.sweep.work import Exit, Stop
from pipeline.testing.provider import FakeProvider
from tests.sweeps import paid, resume, rows, tally


def when(condition, act):
    def watch():
        deadline = time.monotonic() + 120
        while not condition():
            if time.monotonic() > deadline:
                return  # Acting now would hit a later test.
            time.sleep(0.005)
        act()

    threading.Thread(target=watch, daemon=True).start()


def ctrl_c(times):
    for _ in range(times):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.5 * (times > 1))  # Two signals that arrive together count as one.


@pytest.mark.parametrize(("presses", "delay", "lost"), [(1, 1, 0), (2, 200, 4)])
def test_one_ctrl_c_lets_calls_land_and_a_second_stops_at_once(tmp_path, presses, delay, lost):
    with FakeProvider(delay=delay) as provider:
        when(lambda: provider.in_flight == 4, lambda: ctrl_c(presses))
        results = tally(tmp_path / "a", *paid(provider), "reps=1")
        assert results.exit_status == 130
        assert (read_progress(results.folder).unknown_usd > 0) == bool(lost)
        provider.delay = 0
        resumed = rows(resume(tmp_path / "a"))
        assert len(provider.requests) == 12 + lost
        assert resumed == rows(tally(tmp_path / "b", *paid(provider), "reps=1"))


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_when_the_disk_fills_calls_in_flight_still_land_and_resume_finishes(tmp_path, small_disk, capsys):
    def fill():
        subprocess.run(["dd", "if=/dev/zero", f"of={small_disk / 'filler'}", "bs=4k"], capture_output=True)

    with FakeProvider(delay=0.1) as provider:
        when(lambda: len(provider.requests) > 10, fill)
        assert tally(small_disk / "out", *paid(provider), "reps=10", "cluster.max_runs=4").exit_status == 1
        assert "Cannot write" in capsys.readouterr().err
        (small_disk / "filler").unlink()
        provider.delay = 0
        resumed = rows(resume(small_disk / "out"))
        assert len(provider.requests) == 120
        assert resumed == rows(tally(tmp_path / "b", *paid(provider), "reps=10"))


def test_a_sweep_ends_although_its_disk_is_slower_than_its_progress_notes(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "EVERY_S", 0)
    assert tally(tmp_path).exit_status == 0


def test_a_closed_stderr_does_not_stop_a_sweep(tmp_path, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with (
        io.TextIOWrapper(io.FileIO(writing, "w"), write_through=True) as pipe,
        monkeypatch.context() as patch,
    ):
        patch.setattr(sys, "stderr", pipe)
        assert tally(tmp_path).exit_status == 0


def test_the_first_ctrl_c_lets_calls_land_after_a_stop_for_another_reason():
    brake = Brake(SimpleNamespace(in_flight=0), print)
    brake.halt(Stop(Exit.INTERRUPTED, "A batch was cancelled."))
    brake.interrupt()
    assert not brake.aborted
    brake.interrupt()
    assert brake.aborted
