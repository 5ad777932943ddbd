"""Submits a sweep as a Ray job. Ray lists all that a submission holds, so it holds no key."""

import shlex
import tempfile
from pathlib import Path, PurePosixPath

from pipeline.core.errors import InputError
from pipeline.core.redaction import redact
from pipeline.results.store import s3
from pipeline.runtime.cluster import bundle
from pipeline.runtime.worker.setup import REAL_HOME
from pipeline.study.grid.conf import user_folder
from pipeline.study.grid.overrides import parse
from pipeline.study.grid.own_class import names_a_file

# How long `ray job stop` lets calls in flight land. It outlasts the default model.timeout.
GRACE_S = 660


def entrypoint(folder: str, overrides: list[str], with_conf: bool, file: str = "") -> str:
    """`file` is the environment's, among those that are uploaded."""
    if not PurePosixPath(folder).is_absolute():
        raise InputError(
            f"'{folder}' must be an absolute path on the head: a job's own folder does not last."
        )
    given = parse(overrides)
    if "out" in given and s3.path_of(str(given["out"][0])) and "journal.path" not in given:
        raise InputError(f"With results in S3, give journal.path=FILE. A relative one lies in {folder}.")
    if redact(" ".join(overrides)) != " ".join(overrides):
        raise InputError(
            f"An override holds a key, which Ray would list. Put it in {folder}/.env on the head."
        )
    if "cluster.address" in given:
        raise InputError("Leave out cluster.address: a job runs on the cluster that it is sent to.")
    conf = '--config-dir "$sent" ' if with_conf else ""
    conf += f'"$sent"/{shlex.quote(file)} ' if file else ""
    return (
        f'sent=$PWD; export HOME="${{{REAL_HOME}:-$HOME}}"; cd {shlex.quote(folder)} && '
        f"exec matchrep run {conf}{shlex.join([*overrides, 'cluster.address=auto'])}"
    )


def submit(dashboard: str, folder: str, overrides: list[str], config_dir: str | None) -> str:
    if not dashboard.startswith(("http://", "https://")):
        raise InputError("Give the address of Ray's dashboard, such as http://HEAD:8265.")
    file = next((Path(given).resolve() for given in overrides if names_a_file(given)), None)
    conf, settings = user_folder(config_dir), [given for given in overrides if not names_a_file(given)]
    sent = (conf.parent if conf.name == "conf" else conf) if conf else file and file.parent
    if file and not (sent and file.is_relative_to(sent) and file.with_suffix(".py").is_file()):
        raise InputError(f"There is no file {file.name} in {sent}, which is the folder that is uploaded.")
    command = entrypoint(
        folder, settings, conf is not None, str(file.relative_to(sent)) if file and sent else ""
    )
    runtime: dict[str, object] = {"env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": str(GRACE_S)}}
    with tempfile.TemporaryDirectory() as scratch:
        if sent:
            files = bundle.listed(sent)
            (archive := Path(scratch, "study.zip")).write_bytes(bundle.archive(files))
            runtime["working_dir"] = str(archive)
        from ray.job_submission import JobSubmissionClient

        try:
            return str(JobSubmissionClient(dashboard).submit_job(entrypoint=command, runtime_env=runtime))
        except Exception as error:
            raise InputError(redact(f"Cannot submit to {dashboard}: {error}")) from error
