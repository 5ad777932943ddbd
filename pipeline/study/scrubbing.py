"""Takes keys, this machine's paths, private endpoints and raters' names out of what is exported."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.encoding import digest, to_json
from pipeline.core.redaction import REDACTED, name_keys_of, secrets
from pipeline.core.source_files import PACKAGE
from pipeline.models.dialects import DIALECTS
from pipeline.models.providers import is_loopback
from pipeline.results.rewriting import Filter
from pipeline.results.scores.table import PERSON, Scorer
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import FORMAT_VERSION, WITHHELD, Manifest, PlannedCell

LOCAL = "LOCAL"
_PUBLIC = {"openrouter.ai", "generativelanguage.googleapis.com"} | {
    d.domain for d in DIALECTS.values() if d.domain
}
_FOLDERS = re.compile(r"""(?<![^\s"'=(,\[])~?(?:/[^/\s"',]+)+/(?=[^/\s"',])|\b(?:s3|ray)://[^\s"',]+""")
_ADDRESSES = re.compile(r"""\('[\da-fA-F.:]+', \d+[\d, ]*\)|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?\b""")
_ABSOLUTE = re.compile(r"""(?:(?<![^\s"'=(,\[])|(?<=\w/))(?:/[^/\s"',\\]+){2,}(?=/[^/\s"',])""")
_PLAYED = ("events", "effects")
"""A run whose rows in these tables are changed is no longer what the model saw."""


class Scrubber(Filter):
    """`altered` collects the runs that will not replay any more."""

    def __init__(
        self, folder: Folder, manifest: Manifest, endpoints: Iterable[str], raters: Iterable[str]
    ) -> None:
        self.altered: set[str] = set()
        self._raters = {name: f"rater-{number}" for number, name in enumerate(raters, 1)}
        models = manifest.priced_models
        name_keys_of(models)
        self._replacements = {
            **dict.fromkeys(_local_places(folder, manifest), LOCAL),
            **dict(_private([*(model.api_base or "" for model in models), *endpoints])),
            **dict.fromkeys(secrets(spare_words=True), REDACTED),
        }
        self._replacements |= {to_json(old)[1:-1]: new for old, new in self._replacements.items()}
        # A name that merely begins like a folder's or a host's is another name.
        self._pattern = re.compile(
            "|".join(
                re.escape(old) + (r"(?![\w-])" if new != REDACTED and old[-1].isalnum() else "")
                for old, new in sorted(self._replacements.items(), key=lambda pair: -len(pair[0]))
            )
        )
        self._clues = "|".join(re.sub(r"([^\w\x80-\U0010ffff])", r"\\\1", old) for old in self._replacements)

    def text(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._replacements[found[0]], text)

    def note(self, text: str) -> str:
        """Of a command or an error, in which any path is this machine's, and any IP address private."""
        text = self.text(_FOLDERS.sub(lambda found: LOCAL + "/" * found[0].endswith("/"), text))
        return _ADDRESSES.sub("WITHHELD", text)

    def without_raters(self, text: str) -> str:
        """Of a text that names them as matchrep does. A transcript that holds the same name means someone else."""
        for name in sorted(self._raters, key=len, reverse=True):
            spelled = "|".join(map(re.escape, {name, to_json(name)[1:-1]}))
            named = rf"(?:(?<=@{PERSON})|(?<=the person ))(?:{spelled})(?![\w-])|(?<!\w)(?:{spelled})(?= \(person\))"
            text = re.sub(named, self._raters[name], text)
        return text

    def table(self, name: str, table: pa.Table) -> pa.Table:
        for place, field in enumerate(table.schema):
            if field.type != pa.string():
                continue
            clean, clue = self._cleaning(name, field.name)
            suspect = pc.match_substring_regex(table[place], clue).fill_null(False).combine_chunks()
            if old := table[place].filter(suspect).to_pylist():
                new = [*map(clean, old)]
                if name in _PLAYED:
                    runs = zip(table["run_id"].filter(suspect).to_pylist(), old, new, strict=True)
                    self.altered.update(run_id for run_id, before, after in runs if before != after)
                column = pc.replace_with_mask(
                    table[place].combine_chunks(), suspect, pa.array(new, pa.string())
                )
                table = table.set_column(place, field, column)
        return table

    def _cleaning(self, table: str, column: str) -> tuple[Callable[[str], str], str]:
        """What cleans a column's values, and a pattern that matches all that need it."""
        match table, column:
            case _, "error":
                return self.note, ""
            case "labels", "rater":
                return lambda name: self._raters.get(name, name), ""
            case ("agreement", "raters") | ("scores" | "metrics", "metric"):
                return lambda text: self.text(self.without_raters(text)), f"person|{self._clues}"
        return self.text, self._clues

    def scorer(self, scorer: Scorer) -> Scorer:
        stored = scorer.model_copy(update={"origin": None}).model_dump_json()
        return Scorer.model_validate_json(self.text(self.without_raters(stored)))

    def manifest(self, manifest: Manifest) -> Manifest:
        history = [
            step.model_copy(
                update={
                    "overrides": tuple(map(self._argument, step.overrides)),
                    "config_dir": None,
                    "code_dir": None,
                }
            )
            for step in manifest.history
        ]
        config: dict[str, Any] = manifest.config | {
            "journal": {"path": None},
            "cluster": manifest.config["cluster"] | {"address": None},
        }
        config |= {"reuse": self.note(config["reuse"])} if config.get("reuse") else {}
        copy = manifest.model_copy(
            update={
                "history": tuple(history),
                "config": config,
                "exported": True,
                "format_version": FORMAT_VERSION,
            }
        )
        clean = Manifest.model_validate_json(self.text(self.without_raters(copy.model_dump_json())))
        return clean.model_copy(update={"cells": tuple(map(_as_before, clean.cells, manifest.cells))})

    def _argument(self, argument: str) -> str:
        key, _, value = argument.partition("=")
        if (
            key.endswith(("api_base", "cluster.address"))
            and value != "null"
            and not _is_public(value.strip("'\""))
        ):
            return f"{key}=WITHHELD"
        return self.note(argument)


def _as_before(clean: PlannedCell, before: PlannedCell) -> PlannedCell:
    """A cell keeps its ID, which its runs' IDs are made from, even if a setting held a path."""
    if clean.cell.id == before.cell.id:
        return clean
    cell = clean.cell.model_copy(update={"known_as": {digest(clean.cell.identity()): before.cell.id}})
    return clean.model_copy(update={"cell": cell})


def _local_places(folder: Folder, manifest: Manifest) -> set[str]:
    stored = (place for step in manifest.history for place in (step.config_dir, step.code_dir))
    others = (manifest.config["journal"]["path"], manifest.config.get("reuse"), folder.local)
    places = {Path(place) for place in (*stored, *others, Path.cwd(), sys.prefix, PACKAGE.parent) if place}
    places |= {Path(name).parent for name in (manifest.judge.rubrics if manifest.judge else ())}
    for cell in (planned.cell for planned in manifest.cells):
        # A setting may also name a place in a game or in the sandbox.
        places |= {Path(one) for one in _ABSOLUTE.findall(to_json(cell.settings)) if os.path.isdir(one)}  # noqa: PTH112
    places |= {Path(one) for model in manifest.priced_models for one in _ABSOLUTE.findall(model.id)}
    places |= {place.parent for place in places if place.name == "conf"}
    # /tmp or /data alone is nobody's own, and may well stand in a prompt.
    own = {str(place) for place in places if place.is_absolute() and len(place.parts) > 2}
    return own | ({str(Path.home())} - {"/"})


def _is_public(url: str) -> bool:
    return urlsplit(url).hostname in _PUBLIC


def _private(urls: Iterable[str]) -> Iterator[tuple[str, str]]:
    hosts: dict[str, str] = {}
    for url in dict.fromkeys(urls):
        parts = urlsplit(url)
        if parts.hostname and not _is_public(url) and not parts.hostname.endswith(WITHHELD):
            host = hosts.setdefault(parts.netloc, f"endpoint-{len(hosts) + 1}{WITHHELD}")
            yield url, f"http://{host}"
            yield f"//{parts.netloc}", f"//{host}"
            if parts.port:
                yield parts.netloc, host
            if "." in parts.hostname and not is_loopback(url):
                yield parts.hostname, host
