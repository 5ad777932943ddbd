"""Opens a file of scores, and recognises those of Inspect, lm-evaluation-harness and promptfoo."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from pipeline.core.errors import InputError
from pipeline.core.items import fold
from pipeline.files import json_rows
from pipeline.files.common import Hints, Table, columns_of, suffix_of
from pipeline.files.tables import JSON, read_table
from pipeline.results.outside import inspect_log
from pipeline.results.outside.scorefile import ScoreFile, label

_LM_EVAL_FIELDS = frozenset(
    ("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics")
)
_PROMPTFOO_ERROR = 2


def open_scores(path: Path, headings: Collection[str], *, only: bool, as_rows: bool) -> ScoreFile:
    """With `as_rows`, a harness's JSON Lines are an ordinary table, whose columns the user has named."""
    suffix = suffix_of(path)
    if suffix not in (".eval", *JSON):
        return ScoreFile(path, read_table(path, headings, only=only))
    try:
        if suffix == ".eval":
            return inspect_log.from_archive(path)
        placed = json_rows.documents(path)
        first = next(iter(placed.values()))
        if len(placed) == 1 and (known := _known_document(path, first)):
            return known
        table = json_rows.table_of(path, placed, Hints(frozenset(map(fold, headings))))
        if (
            not as_rows
            and "doc_id" in table.columns
            and {"resps", "filtered_resps", "filter"} & set(table.columns)
        ):
            return _lm_eval(path, table.records)
        if not as_rows and {"success", "provider", "namedScores"} <= set(table.columns):
            return _promptfoo(path, list(table.records.values()))
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not laid out as the harness that it seems to come from writes it ({error!r}). "
            "Save its scores as CSV, with one a row."
        ) from None
    return ScoreFile(path, table)


def _known_document(path: Path, document: Any) -> ScoreFile | None:
    if inspect_log.is_log(document):
        return inspect_log.from_log(path, document, document.get("samples") or ())
    if not isinstance(document, dict):
        return None
    if "results" in document and "n-shot" in document:
        raise InputError(
            f"{path} holds only totals. Run lm_eval with --log_samples, and give the samples_ files."
        )
    results = document.get("results")
    rows = results.get("results") if isinstance(results, dict) else results
    if isinstance(rows, list) and rows and isinstance(rows[0], dict):
        return _promptfoo(path, rows) if {"success", "provider", "prompt"} <= set(rows[0]) else None
    return None


def _lm_eval(path: Path, rows: Mapping[str, Mapping[str, Any]]) -> ScoreFile:
    """A document has a row for each filter. They become one row, with a column per metric and filter."""
    records: dict[str, dict[str, Any]] = {}
    places: dict[tuple[str, str], str] = {}
    seen = Counter[tuple[str, str]]()
    for place, row in rows.items():
        item = label(row["doc_id"]), label(row.get("doc"))
        seen[item] += 1
        # Older versions write a row for each filter too, but don't name it.
        applied = row.get("filter", "none" if seen[item] == 1 else f"filter {seen[item]}")
        metrics = row.get("metrics") or [
            n for n in row if n not in _LM_EVAL_FIELDS and not n.endswith("_hash")
        ]
        scores = {name if applied == "none" else f"{name},{applied}": row.get(name) for name in metrics}
        if item not in places or scores.keys() & records[places[item]].keys():
            places[item] = place
            records[place] = {"doc_id": item[0], "question": item[1], "target": row.get("target")}
        records[places[item]] |= scores
    columns = columns_of(records.values())
    model = path.absolute().parent.name if path.name.startswith("samples_") else None
    return ScoreFile(path, Table(records, columns), pair="doc_id", values=columns[3:], model=model)


def _promptfoo(path: Path, rows: Sequence[Mapping[str, Any]]) -> ScoreFile:
    """A system is a provider with a prompt. An item is a test's variables, since a repeat gets a new number."""
    numbered = sorted(enumerate(rows, 1), key=lambda entry: entry[1].get("promptIdx", 0))
    systems = _system_names([row for _, row in numbered])
    records, failed = {}, 0
    for (number, row), system in zip(numbered, systems, strict=True):
        test = row.get("testCase") or {}
        variables = {k: v for k, v in (test.get("vars") or row.get("vars") or {}).items() if k[:2] != "__"}
        stated = {key: test[key] for key in ("description", "assert") if test.get(key)}
        record = {"test": label(variables or stated or row.get("testIdx", 0)), "system": system}
        unexplained = "failureReason" not in row and row.get("error") and not row.get("gradingResult")
        if row.get("failureReason") == _PROMPTFOO_ERROR or unexplained:
            failed += 1
        else:
            named = {f"named/{name}": score for name, score in (row.get("namedScores") or {}).items()}
            record |= {"success": row["success"], "score": row.get("score")} | named
        records[f"result {number}"] = record
    notes = (f"{path}: {failed} of {len(rows)} results are errors, and count as missing.",) if failed else ()
    columns = columns_of(records.values())
    return ScoreFile(path, Table(records, columns, notes=notes), pair="test", by="system", values=columns[2:])


def _system_names(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Each row's provider, its prompt or both: whatever tells the systems apart."""
    systems: list[tuple[Any, ...]] = []
    for row in rows:
        provider, prompt = row["provider"], row.get("prompt") or {}
        name = provider if isinstance(provider, str) else provider.get("label") or provider["id"]
        systems.append((name, prompt.get("label") or prompt.get("display") or "", row.get("promptIdx")))
    distinct = list(dict.fromkeys(systems))
    varying = [part for part in (0, 1) if len({system[part] for system in distinct}) > 1] or [0]
    names = [" / ".join(" ".join(system[part].split())[:60] for part in varying) for system in distinct]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{name} #{number}" for number, name in enumerate(names, 1)]
    by_system = dict(zip(distinct, names, strict=True))
    return [by_system[system] for system in systems]
