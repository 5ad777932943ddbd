"""The replies of runs that ended before a sweep began, in its own folder or in the one that `reuse=` names."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

from pipeline.core.errors import InputError
from pipeline.core.host import Occurrences, reply_key
from pipeline.core.records import Effect, Reply, Source
from pipeline.core.seating import treated_in
from pipeline.core.spec import TREATED, Cell, RunSpec
from pipeline.core.speech import separate
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.folder import Folder
from pipeline.results.store.ledger import journaled_replies
from pipeline.results.store.manifest import WITHHELD, Manifest
from pipeline.results.store.parts import DamagedFile
from pipeline.results.store.progress import read_progress
from pipeline.results.store.survey import survey
from pipeline.runtime.operations import Operations
from pipeline.runtime.sweep.sharing import Lending
from pipeline.runtime.worker.messages import Reserve
from pipeline.terminal import notice

_COLUMNS = ("role", "agent", "turn", "request_hash", "reply")


@dataclass(frozen=True)
class _Lender:
    reader: Reader
    spec: RunSpec
    source: Source
    journaled: Sequence[Effect] = ()
    """For a run that is not complete, whose replies may not all be in the tables."""


class Lenders(Lending):
    """A repetition's replies are read when one of its runs first asks, and forgotten when the last has ended."""

    def __init__(self, own: Reader, manifest: Manifest, complete: Set[str], operations: Operations) -> None:
        super().__init__(operations.share)
        self._runs = defaultdict[tuple[int, int], list[_Lender]](list)
        self._replies: dict[tuple[int, int], dict[tuple[str, str, str], list[tuple[_Lender, str]]]] = {}
        self._borrowers = defaultdict[tuple[int, int], set[str]](set)
        if operations.share:
            for spec in (spec for spec in manifest.specs() if spec.run_id in complete) if complete else ():
                self._runs[spec.seed, spec.sample].append(_Lender(own, spec, "shared"))
        if operations.reuse:
            self._add_earlier(reusable(own.folder, manifest, operations.reuse))

    def _add_earlier(self, old: Reader) -> None:
        """A run that was paused, failed or killed has paid for its replies too."""
        found, specs = survey(old.tables), {spec.run_id: spec for spec in old.manifest.specs()}
        if found.damaged:
            raise InputError(f"reuse: {DamagedFile(old.folder, found.damaged[0])}")
        unfinished = specs.keys() - found.complete
        journaled = journaled_replies(old.folder, old.manifest, unfinished) if unfinished else {}
        progress = read_progress(old.folder)
        if (
            journaled is None
            and not old.manifest.exported
            and (found.broken or not (progress and progress.ended))
        ):
            raise InputError(
                f"reuse: {old.folder} was cut short, and its latest replies are only in its journal, which is missing. "
                "Restore that, or give reuse=null."
            )
        calls = dict(zip(*old.runs().select(["run_id", "calls"]).to_pydict().values(), strict=True))
        total = 0
        for run_id, spec in specs.items():
            replies = (journaled or {}).get(run_id, [])
            if count := max(calls.get(run_id, 0), len(replies)):
                self._runs[spec.seed, spec.sample].append(_Lender(old, spec, "reused", replies))
                total += count
        notice(f"reuse: {old.folder} holds {total:,} replies.")
        if progress and progress.batched_calls:
            notice(f"Its {progress.batched_calls:,} calls in batches are not among them until you resume it.")

    def stored(self, spec: RunSpec, asked: Reserve) -> Reply | None:
        """Runs that did not share got different replies to one request. A run keeps to the most alike of them."""
        place = spec.seed, spec.sample
        if place not in self._runs:
            return None
        if place not in self._replies:
            self._replies[place] = self._read(place)
        self._borrowers[place].add(spec.run_id)
        answerer, replies = spec.cell.model_of(asked.role, asked.treated).answerer, self._replies[place]
        found = list(replies.get((asked.key, asked.request_hash, answerer), ()))
        # The journal does not say which role a reply was for, nor whether its agent was treated.
        for lender, payload in replies.get((asked.key, asked.request_hash, ""), ()):
            cell = lender.spec.cell
            same_seats = TREATED not in cell.models or cell.mix == spec.cell.mix
            if same_seats and cell.model_of(asked.role, asked.treated).answerer == answerer:
                found.append((lender, payload))
        if not found:
            return None
        lender, payload = min(found, key=lambda one: _unlike(one[0].spec.cell, spec.cell))
        reply = Reply.from_json(payload)
        # A fork's history is the same at every seed, so it is no draw of this one.
        if reply.source in ("inherited", "edited"):
            return None
        # Earlier releases left some models' thinking in the text.
        thought, said = separate(reply.text)
        reply = replace(reply, text=said, thinking=reply.thinking or thought)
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
            cell, by_request, answerers = (
                lender.spec.cell,
                Occurrences("reply"),
                dict[tuple[str, bool], str](),
            )
            treated = (
                treated_in(lender.reader.events(lender.spec.run_id, "spawn"))
                if TREATED in cell.models
                else set()
            )
            for role, agent, turn, asked, payload in zip(
                *(table[c].to_pylist() for c in _COLUMNS), strict=True
            ):
                if (part := (role, agent in treated)) not in answerers:
                    answerers[part] = cell.model_of(*part).answerer
                # Under the key of an agent's turn, and under a program's.
                for key in (reply_key(agent, turn), by_request.key(asked)):
                    replies[key, asked, answerers[part]].append((lender, payload))
            for effect in lender.journaled:
                replies[effect.key, effect.request_hash, ""].append((lender, effect.payload))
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
