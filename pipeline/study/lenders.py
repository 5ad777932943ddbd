"""The replies of runs that ended before a sweep began, in its own folder or in the one that `reuse=` names."""

import json
from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass

from pipeline.core.errors import InputError
from pipeline.core.host import Occurrences, reply_key
from pipeline.core.records import Reply, Source
from pipeline.core.spec import Cell, RunSpec
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import WITHHELD, Manifest
from pipeline.runtime.operations import Operations
from pipeline.runtime.sweep.sharing import Lending
from pipeline.runtime.worker.messages import Reserve

_COLUMNS = ("role", "agent", "turn", "request_hash", "reply")


@dataclass(frozen=True)
class _Lender:
    reader: Reader
    spec: RunSpec
    source: Source


class Lenders(Lending):
    """A repetition's replies are read when one of its runs first asks, and forgotten when the last has ended."""

    def __init__(self, own: Reader, manifest: Manifest, complete: Set[str], operations: Operations) -> None:
        super().__init__(operations.share)
        self._runs = defaultdict[tuple[int, int], list[_Lender]](list)
        self._replies: dict[tuple[int, int], dict[tuple[str, str, str], list[tuple[_Lender, str]]]] = {}
        self._borrowers = defaultdict[tuple[int, int], set[str]](set)
        if operations.share:
            self._add(own, manifest, complete, "shared")
        if operations.reuse:
            old = reusable(own.folder, manifest, operations.reuse)
            # A run that was paused or failed has paid for its replies too.
            self._add(old, old.manifest, set(old.runs()["run_id"].to_pylist()), "reused")

    def _add(self, reader: Reader, manifest: Manifest, runs: Set[str], source: Source) -> None:
        for spec in manifest.specs() if runs else ():
            if spec.run_id in runs:
                self._runs[spec.seed, spec.sample].append(_Lender(reader, spec, source))

    def stored(self, spec: RunSpec, asked: Reserve) -> Reply | None:
        """Runs that did not share got different replies to one request. A run keeps to the most alike of them."""
        place = spec.seed, spec.sample
        if place not in self._runs:
            return None
        if place not in self._replies:
            self._replies[place] = self._read(place)
        self._borrowers[place].add(spec.run_id)
        found = self._replies[place].get(
            (asked.key, asked.request_hash, spec.cell.model_of(asked.role).answerer)
        )
        if not found:
            return None
        lender, payload = min(found, key=lambda one: _unlike(one[0].spec.cell, spec.cell))
        reply = Reply.from_dict(json.loads(payload))
        # A fork's history is the same at every seed, so it is no draw of this one.
        if reply.source in ("inherited", "edited"):
            return None
        return reply.lent("reused" if reply.source == "reused" else lender.source)

    def ended(self, spec: RunSpec) -> None:
        place = spec.seed, spec.sample
        self._borrowers[place].discard(spec.run_id)
        if not self._borrowers[place]:
            del self._borrowers[place]
            self._replies.pop(place, None)

    def _read(self, place: tuple[int, int]) -> dict[tuple[str, str, str], list[tuple[_Lender, str]]]:
        replies = defaultdict(list)
        for lender in self._runs[place]:
            table = lender.reader.rows("calls", lender.spec.run_id)
            by_request, answerers = Occurrences("reply"), dict[str, str]()
            for role, agent, turn, asked, payload in zip(
                *(table[c].to_pylist() for c in _COLUMNS), strict=True
            ):
                if role not in answerers:
                    answerers[role] = lender.spec.cell.model_of(role).answerer
                # Under the key of an agent's turn, and under a program's.
                for key in (reply_key(agent, turn), by_request.key(asked)):
                    replies[key, asked, answerers[role]].append((lender, payload))
        return replies


def reusable(folder: Folder | None, manifest: Manifest, reuse: str) -> Reader:
    """Raises if it has nothing to give, since everything would then be bought again."""
    reader = Reader(old := Folder(reuse))
    if folder and old.root == folder.root:
        raise InputError(
            "reuse= names the folder that is being run. Its own replies are used with share=true."
        )
    try:
        earlier = reader.manifest
    except InputError as error:
        raise InputError(f"reuse: {error} To go on without it, give reuse=null.") from None
    ours, theirs = (
        [m for p in one.cells for m in p.cell.models.values() if m.is_llm] for one in (manifest, earlier)
    )
    if not ours or not theirs:
        raise InputError(
            f"reuse= takes a language model's replies, and {old if ours else 'this study'} has none."
        )
    if {model.answerer for model in ours}.isdisjoint(model.answerer for model in theirs):
        was = next((model for model in theirs if model.id == ours[0].id), theirs[0])
        before, now = (
            {**model.identity(), "name": "", "api_base": model.api_base} for model in (was, ours[0])
        )
        changes = (
            f"model.{key}: {before.get(key)} → {now.get(key)}"
            for key in before | now
            if before.get(key) != now.get(key)
        )
        if WITHHELD in (was.api_base or ""):
            raise InputError(
                f"{old} is an export of a private endpoint, which no other can match. Use the original."
            )
        raise InputError(
            f"No reply in {old} can be reused, since it had other models, settings or endpoints ({'; '.join(changes)})."
        )
    if set(manifest.seeds).isdisjoint(earlier.seeds):
        raise InputError(f"No reply in {old} can be reused, since it ran other seeds.")
    return reader


def _unlike(one: Cell, other: Cell) -> tuple[bool, ...]:
    return (
        one.id != other.id,
        one.condition != other.condition,
        one.model != other.model,
        one.settings != other.settings,
    )
