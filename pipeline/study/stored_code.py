"""Finds the code of a stored study. What lies in the folder itself may be a stranger's, and runs only if trusted."""

import atexit
import io
import shutil
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

from pipeline.core.environment import EnvironmentType
from pipeline.core.errors import InputError
from pipeline.core.loading import folder_of
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.source import METRICS_SQL, SIDE_FILES, SOURCE
from pipeline.study.grid.project import current_environment, recall


def environment_of(
    folder: Folder, manifest: Manifest, config_dir: str | Path | None, trust: bool = False
) -> tuple[Path | None, EnvironmentType]:
    """The user's conf folder, if there is one, and the environment. With `trust`, the folder's copy comes first."""
    refuse_imported(folder, manifest)
    target = manifest.cells[0].cell.target
    copy = _copy(folder, target)
    if trust and copy and config_dir is None:
        return None, _load(folder, copy, target)
    if not trust:
        _refuse_strangers(folder, manifest)
    try:
        return recall(manifest, config_dir)
    except InputError as error:
        if copy and not trust:
            raise InputError(f"{error} Or add --trust to run the copy in {folder}/{SOURCE}.") from error
        raise


def runnable_environment(
    folder: Folder, manifest: Manifest, config_dir: str | Path | None, trust: bool
) -> Path | None:
    """Loads the code with which the folder's runs can be executed. Returns the user's conf folder, if there is one."""
    conf, environment = environment_of(folder, manifest, config_dir, trust)
    check_version(folder, manifest, environment)
    return conf


def refuse_imported(folder: Folder, manifest: Manifest | None) -> None:
    if manifest and manifest.imported:
        raise InputError(
            f"{folder} holds imported transcripts, and no environment to execute. It can be read, judged, labelled, "
            "scored and exported."
        )


def check_version(folder: Folder, manifest: Manifest, environment: EnvironmentType) -> None:
    """Runs of one version of an environment are never executed by another."""
    stored = manifest.cells[0].cell
    if stored.version == environment.version:
        return
    release = manifest.history[-1].packages.get("matchrep")
    code = (
        f"matchrep {release}" if stored.target.startswith("pipeline.") else f"the code in {folder}/{SOURCE}"
    )
    # Releases before 0.3 cannot open a folder that has been upgraded since.
    if manifest.format_version >= 3 and (release or "").startswith(("0.1.", "0.2.")):
        code += " on a copy from before the folder was judged or changed"
    raise InputError(
        f"{folder} was run with version {stored.version} of {manifest.env}, and this is version "
        f"{environment.version}. Its results can still be read, judged and exported. To continue, replay or "
        f"fork it, use {code}. A new study with another out= can take its replies with reuse={folder}."
    )


def _refuse_strangers(folder: Folder, manifest: Manifest) -> None:
    own = not all(planned.cell.is_shipped for planned in manifest.cells)
    places = [*filter(None, (manifest.config_dir, manifest.code_dir)), *(["."] if manifest.code_dir else [])]
    if (own and manifest.exported) or any(folder.holds(place) for place in places):
        raise InputError(
            f"This would run code that comes with {folder}, with all your rights. Read its manifest.json and "
            f"{SOURCE} first, then add --trust."
        )


def _copy(folder: Folder, target: str) -> zipfile.ZipFile | None:
    top = target.partition(":")[0].partition(".")[0]
    with suppress(zipfile.BadZipFile):
        zipped = zipfile.ZipFile(io.BytesIO(folder.read(SOURCE) or b""))
        if top not in ("pipeline", "__main__") and any(
            name == f"{top}.py" or name.startswith(f"{top}/") for name in zipped.namelist()
        ):
            return zipped
    return None


def _load(folder: Folder, copy: zipfile.ZipFile, target: str) -> EnvironmentType:
    from pipeline.results.scores.environment import own_query

    code = Path(tempfile.mkdtemp(prefix="matchrep-code-")).resolve()
    atexit.register(shutil.rmtree, code, ignore_errors=True)
    copy.extractall(code)
    sys.path.append(str(code))
    environment = current_environment(target, None, code)
    if (home := folder_of(environment)).is_relative_to(code):
        texts = {name: folder.read_text(f"env/{name}") for name in SIDE_FILES}
        texts["metrics.sql"] = own_query(folder.read_text(METRICS_SQL) or "")
        for name, text in texts.items():
            if text:
                (home / name).write_text(text, encoding="utf-8")
    return environment
