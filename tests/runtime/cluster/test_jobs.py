"""`matchrep submit` and jobs/. Ray Jobs is the real thing; Slurm is a stand-in; KubeRay's files are only read."""

import json
import re
import shlex
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml

import pipeline
from benchmarks.cluster import files_holding, remote_model
from benchmarks.testbed import MISSING, machines
from pipeline.core.spec import ModelSpec
from pipeline.runtime.worker.actor import Worker
from pipeline.study.grid.grid import compose
from pipeline.study.submitting import GRACE_S
from pipeline.testing.provider import FakeProvider
from tests.sweeps import MATCHREP, TOY, one

JOBS = Path(__file__).parents[3] / "jobs"
KEY, LAPTOP_KEY = "sk-kept-on-the-head", "sk-kept-on-the-laptop"
needs_machines = pytest.mark.skipif(bool(MISSING), reason=str(MISSING))

FINISHED = """
import json, sys, time
from dataclasses import asdict
from ray.job_submission import JobSubmissionClient
from ray.util import state
jobs = JobSubmissionClient("http://127.0.0.1:8265")
while not jobs.get_job_status(sys.argv[1]).is_terminal():
    time.sleep(0.5)
listings = (state.list_jobs, state.list_actors, state.list_tasks, state.list_workers, state.list_runtime_envs)
listed = [str(listing(address=jobs.get_address(), detail=True, raise_on_missing_output=False)) for listing in listings]
print(json.dumps([jobs.get_job_status(sys.argv[1]), jobs.get_job_logs(sys.argv[1]), listed]))
"""


@pytest.mark.ray
@needs_machines
def test_a_ray_job_outlives_the_laptop_and_no_key_is_in_any_log_or_listing():
    with machines() as testbed, FakeProvider(api_key=KEY) as provider:
        head = testbed.machine("head").start_node("--dashboard", cpus=1, ray=("--dashboard-host=0.0.0.0",))
        laptop, studies = testbed.machine("laptop"), head.disk / "my studies"
        studies.mkdir()
        (studies / ".env").write_text(f"OPENAI_API_KEY={KEY}\n")
        shutil.copytree(TOY, laptop.disk / "toy")
        (laptop.disk / "toy" / ".env").write_text(f"OPENAI_API_KEY={LAPTOP_KEY}\n")
        head.node_is_up()
        where = [f"http://{head.ip}:8265", f"{testbed.local}/my studies", "--config-dir", "toy"]
        sent = laptop.run(
            "matchrep",
            "submit",
            *where,
            "study=tally",
            *remote_model(testbed, provider, ["model=openai/fake"]),
            "budget.usd=1",
        )
        assert sent.returncode == 0, sent.stderr
        laptop.kill()
        assert provider.requests == []

        done = head.run("python", "-c", FINISHED, sent.stdout.strip())
        assert done.returncode == 0, done.stderr
        status, log, listings = json.loads(done.stdout)
        assert status == "SUCCEEDED", log
        assert "study=tally" in listings[0]
        assert "Worker" in listings[1]
        assert "OPENBLAS_NUM_THREADS" in listings[1]
        assert KEY not in done.stdout
        assert files_holding("study=tally", head.disk / "head")
        assert files_holding(KEY, head.disk) == ["my studies/.env"]
        assert files_holding(LAPTOP_KEY, head.disk) == []
        out = studies / "data" / "results" / "tally"
        assert (out / "journal.sqlite").is_file()
        assert (
            one(pipeline.open(out), "SELECT count(*) FROM calls") == len(provider.requests) == 2 * 3 * 2 * 3
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["studies"], "must be an absolute path"),
        (["/studies", "out=s3://bucket/a"], "give journal.path"),
        (["/studies", "out=s3://id:hunter2@bucket/a"], "takes no credentials"),
        (["/studies", f"model.api_base=http://host/{KEY}"], "holds a key"),
    ],
)
def test_a_submission_that_would_lose_its_journal_or_show_a_key_is_refused(arguments, message, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    command = [MATCHREP, "submit", "http://127.0.0.1:1", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert message in done.stderr
    assert KEY not in done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.ray
@needs_machines
def test_the_slurm_script_runs_a_sweep_and_takes_its_nodes_down():
    with machines() as testbed:
        first = testbed.machine("first")
        stand_ins = {
            "scontrol": "echo first; echo second",
            "srun": 'echo "$@" >> srun.log; while [ "${1#--}" != "$1" ]; do shift; done; exec "$@"',
        }
        for name, script in stand_ins.items():
            (first.disk / name).write_text(f"#!/bin/sh\n{script}\n")
            (first.disk / name).chmod(0o755)
        slurm = {
            "PATH": f"{testbed.local}:{first.variables['PATH']}",
            "RAY_AUTH_TOKEN": None,
            "SLURM_SUBMIT_DIR": str(testbed.local),
            "SLURMD_NODENAME": "first",
            "SLURM_JOB_ID": "41234",
            "SLURM_JOB_NODELIST": "first,second",
            "SLURM_CPUS_PER_TASK": "1",
        }
        done = first.run("bash", JOBS / "slurm.sbatch", "--config-dir", TOY, "study=tally", variables=slurm)
        assert done.returncode == 0, done.stderr
        (step,) = (first.disk / "srun.log").read_text().splitlines()
        assert "--nodelist=second matchrep node --join first:21234" in step
        out = first.disk / "data" / "results" / "tally"
        assert (out / "journal.sqlite").is_file()
        assert one(pipeline.open(out), "SELECT count(*) FROM runs WHERE status = 'complete'") == 6
        assert (
            first.run(
                "sh", "-c", "grep -lx 'raylet\\|gcs_server' /proc/*/comm | sed s/comm/cmdline/ | xargs -r cat"
            ).stdout
            == ""
        )


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
def test_the_slurm_script_passes_shellcheck():
    done = subprocess.run(["shellcheck", JOBS / "slurm.sbatch"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_rayjob_runs_a_valid_study_with_its_journal_on_the_claim_and_keys_on_the_head_alone():
    claim, job = yaml.safe_load_all((JOBS / "kuberay" / "rayjob.yaml").read_text())
    cluster = job["spec"]["rayClusterSpec"]
    pod = cluster["headGroupSpec"]["template"]["spec"]
    (volume,), (mount,) = pod["volumes"], pod["containers"][0]["volumeMounts"]
    grid = compose(shlex.split(job["spec"]["entrypoint"])[2:])
    assert volume["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
    assert mount["name"] == volume["name"]
    assert Path(grid.study.journal.path or grid.out).is_relative_to(mount["mountPath"])
    assert grid.study.cluster.address == "auto"
    assert cluster["rayVersion"] == version("ray")
    assert "secretRef" in str(pod)
    assert "secretRef" not in str(cluster["workerGroupSpecs"])


def test_every_way_of_stopping_a_job_waits_for_longer_than_a_call_may_take():
    timeout = ModelSpec.model_fields["timeout"].default
    _, job = yaml.safe_load_all((JOBS / "kuberay" / "rayjob.yaml").read_text())
    cluster = job["spec"]["rayClusterSpec"]
    pods = [group["template"]["spec"] for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])]
    stop = int(yaml.safe_load(job["spec"]["runtimeEnvYAML"])["env_vars"]["RAY_JOB_STOP_WAIT_TIME_S"])
    slurm = int(re.search(r"TERM@(\d+)", (JOBS / "slurm.sbatch").read_text())[1])
    assert min(slurm, stop, GRACE_S) > timeout
    assert all(pod["terminationGracePeriodSeconds"] > stop for pod in pods)
    head, worker = (pod["containers"][0]["lifecycle"]["preStop"]["exec"]["command"] for pod in pods)
    assert head[1] == compose(shlex.split(job["spec"]["entrypoint"])[2:]).out + "/.lock"
    assert f"ray::{Worker.__name__}" in worker[-1]


def test_the_dockerfile_copies_only_what_exists_and_is_not_ignored():
    lines = (JOBS / "kuberay" / "Dockerfile").read_text().splitlines()
    copied = {source for line in lines if line.startswith("COPY") for source in line.split()[1:-1]}
    ignore = (JOBS / "kuberay" / "Dockerfile.dockerignore").read_text().splitlines()
    assert copied == {line[1:] for line in ignore if line.startswith("!")}
    assert all((JOBS.parent / source).exists() for source in copied)
