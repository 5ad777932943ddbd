"""Sweeps on a cluster of several machines. Each test has nodes of its own, told apart by a custom resource."""

import shutil
import subprocess

import pytest

from benchmarks.cluster import remote_model, upheaval
from benchmarks.testbed import MISSING, machines, wait_for
from pipeline.testing.provider import FakeProvider
from tests.sweeps import TOY

pytestmark = [pytest.mark.ray, pytest.mark.skipif(bool(MISSING), reason=str(MISSING))]

PENDING = """
import sys, time
from ray.autoscaler.v2.sdk import get_cluster_status
import ray
ray.init(address="auto")
while not any("rare" in b.bundle for d in get_cluster_status(sys.argv[1]).resource_demands.ray_task_actor_demand
              for b in d.bundles_by_count):
    time.sleep(0.1)
"""


@pytest.fixture(scope="module")
def testbed():
    with machines() as testbed:
        yield testbed


@pytest.fixture(scope="module")
def head(testbed):
    head = testbed.machine("head").start_node(cpus=0)
    shutil.copytree(TOY, head.disk / "toy")
    (head.disk / "toy" / "tally_game" / ".env").write_text("OTHER=private\n")
    return head.node_is_up()


def worker(testbed, head, name, resource, **variables):
    resources = (f'--resources={{"{resource}": 1}}',)
    return testbed.machine(name).start_node(
        f"--join={head.ip}:6379", cpus=1, ray=resources, variables=variables
    )


def outdated(testbed, head, name, resource):
    """A node with another NumPy, and one line more in matchrep."""
    other = testbed.root / name
    shutil.copytree(testbed.installed, other)
    with (other / "pipeline" / "core" / "engine.py").open("a") as file:
        file.write("# changed\n")
    (other / "numpy-1.0.dist-info").mkdir()
    (other / "numpy-1.0.dist-info" / "METADATA").write_text("Name: numpy\nVersion: 1.0\n")
    return worker(testbed, head, name, resource, PYTHONPATH=str(other))


def test_a_sweep_that_loses_a_node_and_gains_one_equals_a_single_machines_and_keeps_its_cap(testbed, head):
    findings = upheaval(
        testbed,
        head,
        lambda name: worker(testbed, head, name, "usual"),
        [
            "study=tally",
            # Of 720 calls the cap buys 576. The kill comes at 115, writes off at most 8 reservations that are
            # each worth some 12 calls, and at most 120 calls follow before the new node has work.
            "reps=60",
            "model.max_tokens=40",
            "cluster.max_runs=4",
            "cluster.actor_resources.usual=1",
        ],
        config_dir=TOY,
    )
    log = (head.disk / "sweep.log").read_text()
    assert findings.ok, (findings, log)
    assert findings.runs == 120
    assert 0 < findings.repeated <= 8  # Four runs of two agents were in flight.
    assert "An actor was lost" in log
    (sent,) = {
        path.resolve()
        for path in (testbed.root / "disks" / "late").glob("late/session_*/matchrep/*/tally_game")
    }
    assert (sent / "prompts" / "base.txt").is_file()
    assert not (sent / ".env").exists()


def test_a_sweep_with_no_room_shows_demand_and_unfit_nodes_are_named_before_anything_is_spent(testbed, head):
    with FakeProvider() as provider:
        study = ["study=lab", "reps=2", *remote_model(testbed, provider), "budget.usd=1", "out=refused"]
        command = ["matchrep", "run", *study, "cluster.address=auto", "cluster.actor_resources.rare=1"]
        key = {"OPENAI_API_KEY": "sk-not-a-real-key"}
        waiting = head.start(
            *command, variables=key, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        demand = head.run("python", "-c", PENDING, f"{head.ip}:6379")
        assert demand.returncode == 0, demand.stderr
        assert waiting.poll() is None

        stale = outdated(testbed, head, "stale", "rare")
        bare = worker(testbed, head, "bare", "rare", PATH=head.variables["PATH"].partition(":")[0])
        wait_for(lambda: waiting.poll() is not None, "the sweep to give up on its only nodes")
        assert waiting.returncode == 1
        assert "left idle: node " in waiting.stderr.read()

        stale.node_is_up(), bare.node_is_up()
        refused = head.run(*command, variables=key)
    assert refused.returncode == 2
    assert f"node stale ({stale.ip}): it has matchrep code " in refused.stderr
    assert "numpy 1.0, not 2." in refused.stderr
    assert (
        f"node bare ({bare.ip}): the Python sandbox cannot start: bubblewrap is not installed"
        in refused.stderr
    )
    assert provider.requests == []


@pytest.mark.parametrize("token", ["0" * 64, None], ids=["wrong", "missing"])
def test_a_bad_token_is_named(head, token):
    command = ["matchrep", "run", "reps=1", "out=unauthorised", f"cluster.address={head.ip}:6379"]
    done = head.run(*command, variables={"RAY_AUTH_TOKEN": token})
    assert done.returncode == 2
    assert "the token is missing or wrong" in done.stderr
    assert "Traceback" not in done.stderr
