"""The command itself, on an embedded Ray."""

import os
import re
import shutil
import subprocess
import sys

import psutil
import pytest

import pipeline
from benchmarks.chaos import chaos
from pipeline.testing.provider import FakeProvider
from tests.projects import in_the_tool, project
from tests.sweeps import MATCHREP, TOY, matchrep, one, paid, rows, tally

pytestmark = pytest.mark.ray


@pytest.mark.skipif(
    os.geteuid() != 0 or not all(map(shutil.which, ("unshare", "ip", "strace"))),
    reason="needs root, unshare, ip and strace",
)
def test_the_embedded_ray_stays_on_loopback_and_leaves_nothing_behind(tmp_path):
    home, trace = tmp_path / "home", tmp_path / "trace"
    home.mkdir()
    namespace = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,bind", "-o", trace]
    command = [MATCHREP, "run", "reps=2", f"out={tmp_path / 'out'}"]
    marked = {**os.environ, "HOME": str(home), "MPLCONFIGDIR": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    # strace returns only when every process that it follows has ended.
    done = subprocess.run(
        [*namespace, *strace, *command], env=marked, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    assert "mean_score" in done.stdout
    assert "not language models" in done.stdout
    assert "\x1b" not in done.stderr
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace.read_text()))
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert list(home.iterdir()) == []


def test_ray_needs_no_program_on_the_path(tmp_path):
    variables = {**os.environ, "PATH": str(tmp_path)}
    done = matchrep(
        "run", "--config-dir", TOY, "study=tally", "reps=2", f"out={tmp_path / 'out'}", env=variables
    )
    assert (done.returncode, "Ray did not start" in done.stderr) == (0, False), done.stderr


def test_placement_concurrency_and_delays_change_no_row_and_the_cap_holds(tmp_path):
    with FakeProvider() as quick:
        expected = rows(tally(tmp_path / "packed", *paid(quick), "cluster.max_runs=1", "reps=12"))
    out = tmp_path / "isolated"
    with FakeProvider(delay=(0.0, 0.1)) as slow:
        overrides = ["study=tally", *paid(slow, 0.006), "cluster.placement=isolated", "cluster.max_actors=3"]
        done = matchrep("run", "--config-dir", TOY, *overrides, "reps=12", f"out={out}")
        assert done.returncode == 3, done.stderr
        assert 0 < slow.bill <= 0.006
        assert "would cost about" in done.stderr
        assert "ci_low" in done.stdout
        results = tally(out, *paid(slow), "reps=12")
    assert rows(results) == expected
    assert slow.bill == pytest.approx(one(results, "SELECT sum(cost_usd) FROM calls"), abs=1e-12)


def test_a_sweep_killed_three_times_ends_like_an_undisturbed_one(tmp_path):
    findings = chaos(
        ["kill the driver during a call", "kill a worker", "kill the raylet"], seed=1, scratch=tmp_path
    )
    assert findings.ok, findings
    assert findings.repeated > 0


def test_runs_that_kill_or_block_their_actor_fail_alone_and_python_callers_get_their_process_back(tmp_path):
    before = dict(os.environ)
    faults = in_the_tool(
        "if self.world.draws.seed == 1: os._exit(1)",
        "if self.world.draws.seed == 2: __import__('ctypes').string_at(0)",
        "if self.world.draws.seed == 4: __import__('time').sleep(1e6)",
    )
    code = project(tmp_path / "code", faults)
    overrides = ["study=tally", "condition=calm", "reps=8", "cluster.max_runs=8", "cluster.stall_s=3"]
    results = pipeline.run([*overrides, f"out={tmp_path / 'out'}"], code)
    errors = dict(results.sql("SELECT seed, error FROM runs WHERE status <> 'complete'").rows())
    assert (results.exit_status, one(results, "SELECT count(*) FROM runs"), set(errors)) == (1, 8, {1, 2, 4})
    assert f"It crashed at {code}/tally_game/__init__.py:" in errors[2]
    assert f"It hung at {code}/tally_game/__init__.py:" in errors[4]
    assert not sys.modules["ray"].is_initialized()
    assert os.environ.get("HOME") == before.get("HOME")
    assert not [child for child in psutil.Process().children(recursive=True) if child.status() != "zombie"]
