"""OUT/env/source.zip: the environment's Python files as the latest runs had them."""

import hashlib
import inspect
import io
import textwrap
import zipfile
from collections.abc import Mapping
from contextlib import suppress

from pipeline.core.loading import load_environment
from pipeline.core.redaction import redact
from pipeline.core.source_files import source_files
from pipeline.results.store.folder import Folder

SOURCE, METRICS_SQL, VIEWS_SQL = "env/source.zip", "env/metrics.sql", "env/views.sql"
RUBRICS = "rubrics"
SIDE_FILES = ("views.sql", "report.yaml")
"""These lie beside an environment's class, and a folder keeps them in env/."""


def todays_source(target: str) -> dict[str, str]:
    texts = {
        name: file.read_text(encoding="utf-8", errors="replace")
        for name, file in source_files(target).items()
    }
    return {name: redact(text, spare_words=True) for name, text in (texts or _typed(target)).items()}


def _typed(target: str) -> dict[str, str]:
    """Of a notebook's class: its methods, and the notebook's functions and texts that they name."""
    kind = load_environment(target)
    methods = [f for f in vars(kind).values() if inspect.isfunction(f)]
    named = {name: f.__globals__.get(name) for f in methods for name in f.__code__.co_names}
    parts = [f"{name} = {value!r}\n" for name, value in named.items() if isinstance(value, str)]
    for function in (*filter(inspect.isfunction, named.values()), *methods):
        with suppress(OSError):
            parts += (
                [textwrap.dedent(inspect.getsource(function))]
                if function.__module__ == kind.__module__
                else []
            )
    return {f"{kind.__name__}.txt": "\n".join(parts)}


def changed_files(folder: Folder, source: Mapping[str, str]) -> list[str] | None:
    """None if the folder has no copy to compare with."""
    if (stored := stored_source(folder)) is None:
        return None
    return sorted(name for name in {*stored, *source} if stored.get(name) != source.get(name))


def stored_source(folder: Folder) -> dict[str, str] | None:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(folder.read(SOURCE) or b"")) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}
    return None


def included_files(folder: Folder) -> dict[str, str]:
    """Those that an export added, and that its forks need as well."""
    return {name: text for name, text in (stored_source(folder) or {}).items() if not name.endswith(".py")}


def keep_source(folder: Folder, source: Mapping[str, str], has_runs: bool) -> None:
    """A copy that stored runs were made with stays too, under its hash."""
    if changed_files(folder, source) == []:
        return
    if has_runs and (earlier := folder.read(SOURCE)):
        folder.write(f"env/source-{hashlib.sha256(earlier).hexdigest()[:8]}.zip", earlier)
    folder.write(SOURCE, zipped(source))


def zipped(source: Mapping[str, str]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in source.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
