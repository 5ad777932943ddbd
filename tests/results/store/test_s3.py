"""Results in S3, against SeaweedFS on the loopback of a machine that has no route out."""

import json
import shutil
import subprocess

import pytest

from benchmarks.cluster import MODEL, remote_model
from benchmarks.testbed import MISSING, machines
from pipeline.core.errors import InputError
from pipeline.results.store.folder import Folder
from pipeline.testing.provider import FakeProvider
from tests.sweeps import TOY, tally

needs_seaweedfs = pytest.mark.skipif(
    bool(MISSING) or not shutil.which("weed"), reason=MISSING or "needs SeaweedFS's weed"
)
OUT = "s3://results/pilot é"
CREDENTIALS = {"accessKey": "tester", "secretKey": "the-right-secret"}

MAKE_BUCKET = """
import time
from pyarrow import fs
s3 = fs.S3FileSystem(region="us-east-1", endpoint_override="http://127.0.0.1:8333", allow_bucket_creation=True)
while True:
    try:
        s3.create_dir("results")
        with s3.open_output_stream("results/ready") as file:
            file.write(b"x" * 2**20)
        break
    except OSError:
        time.sleep(0.3)
"""
# The command, with its actors in the same process.
MATCHREP = """
from pipeline import study
from pipeline.cli.main import main
from pipeline.runtime.cluster.backend import in_process
from pipeline.runtime.cluster.runtime import on_ray
for function in (study.run, study.resume):
    assert on_ray in function.__defaults__
    function.__defaults__ = tuple(in_process if given is on_ray else given for given in function.__defaults__)
main()
"""


@pytest.fixture(scope="module")
def testbed():
    with machines() as testbed:
        yield testbed


@pytest.fixture(scope="module")
def machine(testbed):
    machine = testbed.machine("store")
    identity = {"name": "tester", "credentials": [CREDENTIALS], "actions": ["Admin", "Read", "Write", "List"]}
    (machine.disk / "s3.json").write_text(json.dumps({"identities": [identity]}))
    sizes = [
        "-master.volumeSizeLimitMB=16",
        "-volume.max=20",
        "-master.raftHashicorp",
        "-master.electionTimeout=1s",
    ]
    server = [
        "weed",
        "server",
        "-ip=127.0.0.1",
        "-dir=tmp",
        "-s3",
        "-s3.config=s3.json",
        "-master.telemetry=false",
    ]
    machine.start(*server, *sizes, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    machine.variables |= {
        "AWS_ENDPOINT_URL": "http://127.0.0.1:8333",
        "AWS_ACCESS_KEY_ID": CREDENTIALS["accessKey"],
        "AWS_SECRET_ACCESS_KEY": CREDENTIALS["secretKey"],
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "OPENAI_API_KEY": "sk-not-a-real-key",
    }
    assert machine.run("python", "-c", MAKE_BUCKET).returncode == 0
    return machine


def matchrep(machine, *arguments, status=0, **variables):
    done = machine.run("python", "-c", MATCHREP, *arguments, variables=variables)
    assert done.returncode == status, done.stderr
    return done


@needs_seaweedfs
def test_a_study_in_s3_is_run_resumed_and_read_like_one_on_a_disk(testbed, machine, tmp_path):
    query = "SELECT condition, model, seed, value, n FROM metrics JOIN estimates USING (condition, model) ORDER BY ALL"
    with FakeProvider() as provider:
        expected = (
            tally(tmp_path, MODEL[0], *provider.overrides, "budget.usd=1", "reps=4").sql(query).to_dicts()
        )
    with FakeProvider() as provider:
        study = [
            "--config-dir",
            TOY,
            "study=tally",
            *remote_model(testbed, provider),
            "budget.usd=1",
            "reps=2",
        ]
        matchrep(machine, "run", *study, f"out={OUT}", "journal.path=kept/pilot.sqlite")
        lost = matchrep(machine, "resume", OUT, "reps=4", "journal.path=other.sqlite", status=2)
        assert "is missing from" in lost.stderr
        matchrep(machine, "resume", OUT, "reps=4")
    assert len(provider.requests) == 8 * 2 * 3
    assert json.loads(matchrep(machine, "sql", OUT, query, "--format", "json").stdout) == expected
    assert "4 of 4 repetitions complete" in matchrep(machine, "status", OUT).stdout
    matchrep(machine, "report", OUT)
    read = (
        f"from pipeline.results.store.folder import Folder; print(Folder({OUT!r}).read_text('report.html'))"
    )
    assert "hasty" in machine.run("python", "-c", read).stdout
    assert not list(machine.disk.glob("s3:*"))


@needs_seaweedfs
@pytest.mark.parametrize(
    ("out", "variables", "message"),
    [
        ("s3://nowhere/a", {}, "There is no bucket 'nowhere'"),
        ("s3://results/a", {"AWS_SECRET_ACCESS_KEY": "the-wrong-secret"}, "Check AWS_ACCESS_KEY_ID"),
        ("s3://results/a", {}, "Give journal.path="),
    ],
)
def test_what_keeps_a_sweep_from_s3_is_named(machine, out, variables, message):
    assert message in matchrep(machine, "run", "reps=1", f"out={out}", status=2, **variables).stderr


@pytest.mark.parametrize(
    "out",
    [
        "s3://id:hunter2@bucket/a",
        "s3://id:hun/ter2@bucket/a",
        "s3://bucket/a?secret_key=hunter2",
        "gs://id:hunter2@b",
    ],
)
def test_credentials_in_a_url_are_refused_and_not_repeated(out):
    with pytest.raises(InputError, match="takes no credentials") as refusal:
        Folder(out)
    assert "ter2" not in str(refusal.value)


@pytest.mark.parametrize("out", ["s3://", "https://example.org/a", "s3://bucket/../a"])
def test_a_url_that_names_no_place_in_a_bucket_is_refused(out):
    with pytest.raises(InputError, match="s3://BUCKET/PREFIX"):
        Folder(out)
