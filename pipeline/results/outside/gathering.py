"""Gathers one file or several into rows of system, item and scores, inferring the columns not named."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.core.errors import InputError, suggest
from pipeline.core.items import fold
from pipeline.files.header import TOTALS
from pipeline.results.outside.harnesses import open_scores
from pipeline.results.outside.scorefile import ScoreFile, label

MOST_LEVELS = 100
QUESTIONS = ("question", "problem", "input", "prompt")
KEYS = ("target", "gold", "reference")
IDS = ("item", "item_id", "doc_id", "question_id", "qid", "task_id", "sample_id", "example_id", "id", "idx")
ITEMS = (*IDS, "question", "problem", "index", "input", "prompt", "seed")
REPEATS = ("seed", "epoch", "run", "run_id", "trial", "sample", "repeat", "rep", "attempt")
OUTPUTS = ("response", "reply", "output", "completion", "prediction", "pred")
SYSTEMS = ("system", "model", "condition", "variant", "arm")
SCORES = (
    "score",
    "correct",
    "is_correct",
    "acc",
    "acc_norm",
    "accuracy",
    "exact_match",
    "f1",
    "passed",
    "success",
    "reward",
)


@dataclass(frozen=True)
class ScoreColumns:
    """What the user said about the columns. What is empty is inferred.

    The levels of `doses` are numbers, and their rows need not be matched. `independent` rows are never matched.
    The rows of `transcripts` are matched only by `pair` or a known format, and need no scores.
    """

    pair: Sequence[str] = ()
    by: str | None = None
    values: Sequence[str] = ()
    wide: bool = False
    decimal: str | None = None
    doses: bool = False
    independent: bool = False
    transcripts: bool = False


@dataclass
class GatheredScores:
    """Parallel lists with an entry for each row. `pair` and `by` are names for messages and tables.

    Without a `pair`, each row has an item of its own.
    """

    pair: str
    by: str
    systems: list[str] = field(default_factory=list)
    items: list[tuple[str, ...]] = field(default_factory=list)
    values: dict[str, list[float | None]] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def gather(paths: Sequence[Path], columns: ScoreColumns) -> GatheredScores:
    if columns.wide and (columns.by or len(paths) > 1):
        raise InputError("--wide takes one file with a column for each system, and no --by.")
    if columns.independent and (columns.pair or columns.wide):
        raise InputError("--independent says that no rows match, so it goes with neither --pair nor --wide.")
    check_distinct(paths)
    named = [*columns.pair, *([columns.by] if columns.by else []), *columns.values]
    complete = bool(columns.pair and columns.by and columns.values)
    headings = named if complete else [*named, *ITEMS, *SYSTEMS, *SCORES]
    only = complete and len(paths) == 1
    files = [open_scores(path, headings, only=only, as_rows=complete) for path in paths]
    for file in files:
        if not file.table.records:
            raise InputError(f"{file.path} names its columns but has no rows.")
    gathered = _wide(files[0], columns) if columns.wide else gather_rows(files, columns)
    if totals := next((item[0] for item in gathered.items if TOTALS.fullmatch(item[0])), None):
        gathered.notices.append(
            f"'{totals}' is counted as an item. If it sums up the others, delete its rows."
        )
    return gathered


def check_distinct(paths: Sequence[Path]) -> None:
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A file is given twice. Give each file once.")


def levels_of(source: str, by: str, labels: Sequence[str], baseline: str | None, fewest: int) -> list[str]:
    """The baseline, then the others as they first appear."""
    spellings: dict[str, str] = {}
    for level in dict.fromkeys(labels):
        if (first := spellings.setdefault(level.casefold(), level)) != level:
            raise InputError(f"{source}: {by} holds both '{first}' and '{level}'. Spell each level one way.")
    if not fewest <= len(spellings) <= MOST_LEVELS:
        raise InputError(
            f"{source}: {by} has {len(spellings)} levels, and --by needs {fewest} to {MOST_LEVELS}. "
            "--by names the treatment, and --pair what the treatments share."
        )
    wanted = label(baseline) or labels[0]
    if (chosen := spellings.get(wanted.casefold())) is None:
        raise InputError(f"{source}: {by} has no level '{wanted}'. {suggest(wanted, spellings.values())}")
    return list(dict.fromkeys([chosen, *spellings.values()]))


def _items(file: ScoreFile, pair: Sequence[str]) -> list[tuple[str, ...]]:
    if not pair:
        return [(f"{file.path}, {place}",) for place in file.table.records]
    return list(zip(*map(file.labels, pair), strict=True))


def _usual_pair(file: ScoreFile, by: str | None) -> list[str]:
    """A column that holds one value throughout, such as a shared prompt, comes last."""
    found = [name for name in file.usual(ITEMS) if fold(name) != fold(by or "")]
    return next(([name] for name in found if len(set(map(label, file.cells(name)))) > 1), found[:1])


def _wide(file: ScoreFile, columns: ScoreColumns) -> GatheredScores:
    systems = [file.column(name) for name in columns.values]
    pair = [file.column(name) for name in columns.pair] or _usual_pair(file, None)
    first = file.table.columns[0]
    if not pair and first not in systems and (not file.holds_scores(first) or _counts_rows(file, first)):
        pair = [first]
        if repeated := [name for name, rows in Counter(file.labels(first)).items() if rows > 1]:
            raise InputError(
                f"{file.path}: '{first}' is '{repeated[0][:60]}' in several rows, so it does not seem to name "
                f"the items. Name the columns that do with --pair, or add a column 'id'. --pair {first} "
                "averages those rows."
            )
    others = [name for name in file.table.columns if name not in (*pair, *file.usual(ITEMS))]
    systems = systems or [name for name in others if file.holds_scores(name)]
    if len(set(systems) - set(pair)) < max(2, len(systems)):
        raise InputError(f"{file.path}: --wide needs two or more columns of scores. Name each with --value.")
    items = _items(file, pair) if pair else [(place,) for place in file.table.records]
    gathered = GatheredScores(", ".join(pair) or "row", "system", values={"score": []})
    gathered.notices += file.table.notes
    for system in systems:
        gathered.systems += [system] * len(items)
        gathered.items += items
        gathered.values["score"] += file.numbers(system, columns.decimal)
    if pair and not columns.pair:
        _refuse_merging([file], [pair], ["system"] * len(items), items, systems)
    if not (columns.pair and columns.values):
        gathered.notices.append(
            f"The systems are the columns {', '.join(systems)}, paired by {gathered.pair}. "
            "--value and --pair choose others."
        )
    return gathered


def _counts_rows(file: ScoreFile, column: str) -> bool:
    labels = list(map(label, file.cells(column)))
    return len(set(labels)) == len(labels) > 2 and all(map(str.isdecimal, labels))


def gather_rows(files: Sequence[ScoreFile], columns: ScoreColumns) -> GatheredScores:
    pairs = [_pair(file, columns) for file in files]
    bys = [_by(file, columns, pair) for file, pair in zip(files, pairs, strict=True)]
    if len(files) == 1 and bys[0] is None and not columns.transcripts:
        raise InputError(
            f"{files[0].path} seems to hold one system. Give a file for each system, name the column of "
            "systems with --by, or add --wide if each system has a column."
        )
    if not all(pairs):
        pairs = [[] for _ in files]
    gathered = GatheredScores(
        ", ".join(pairs[0]), columns.by or (bys[0] if len(files) == 1 else None) or "system"
    )
    gathered.notices += [note for file in files for note in file.table.notes]
    metrics = _metrics(files, columns, gathered.notices)
    gathered.values = {metric: [] for metric in metrics}
    items = [_items(file, pair) for file, pair in zip(files, pairs, strict=True)]
    for file, name, pair, by, keys in zip(files, _names(files), pairs, bys, items, strict=True):
        chosen = [*pair, *([by] if by else []), *map(file.column, metrics)]
        if len(set(chosen)) < len(chosen):
            raise InputError("--pair, --by and --value must each name different columns.")
        levels = file.labels(by) if by else [name] * len(keys)
        if by and columns.doses:
            levels = list(map(label, file.numbers(by, columns.decimal)))
        apart = by and len(files) > 1 and not columns.by
        gathered.systems += [f"{name}: {level}" for level in levels] if apart else levels
        gathered.items += keys
        for metric in metrics:
            gathered.values[metric] += file.numbers(file.column(metric), columns.decimal)
    if not gathered.pair:
        gathered.notices += [] if columns.independent else [_about_independence(files, bys[0])]
        return gathered
    if not (files[0].pair or columns.transcripts) and not (
        columns.pair and columns.values and (columns.by or not any(bys))
    ):
        gathered.notices.append(
            f"Comparing {', '.join(metrics)} between the {f'levels of {bys[0]}' if bys[0] else 'files'}, "
            f"paired by {gathered.pair}. --value, --by and --pair choose other columns."
        )
    if len(files) > 1 or not columns.pair:
        gathered.notices += _same_questions(files, items)
    if not columns.pair:
        _refuse_merging(files, pairs, gathered.systems, gathered.items, [*metrics, *filter(None, bys)])
    return gathered


def _pair(file: ScoreFile, columns: ScoreColumns) -> list[str]:
    if columns.pair:
        return [file.column(name) for name in columns.pair]
    if columns.independent:
        return []
    return [file.pair] if file.pair else [] if columns.transcripts else _usual_pair(file, columns.by)


def _about_independence(files: Sequence[ScoreFile], by: str | None) -> str:
    for name in _usual_pair(files[0], by):
        labels = [label(cell) for file in files for cell in file.cells(name)]
        if 1 < len(set(labels)) < len(labels):
            return (
                f"The rows are taken as independent, though '{name}' repeats. If such rows share a task, their "
                f"intervals are wrong without --pair {name}."
            )
    return "The rows are taken as independent. If a column matches them, name it with --pair."


def _by(file: ScoreFile, columns: ScoreColumns, pair: Sequence[str]) -> str | None:
    if columns.by:
        return file.column(columns.by)
    # Beside messages, `system` is a prompt.
    usual = [name for name in SYSTEMS if name != "system" or not columns.transcripts]
    candidates = [file.by] if file.by else [] if file.pair else file.usual(usual)
    varying = [name for name in candidates if name not in pair and len(set(map(label, file.cells(name)))) > 1]
    if len(varying) > 1:
        raise InputError(
            f"{file.path}: both {' and '.join(varying)} vary. Name the one to compare with --by."
        )
    return varying[0] if varying else None


def _metrics(files: Sequence[ScoreFile], columns: ScoreColumns, notices: list[str]) -> list[str]:
    if columns.values:
        # `exact_match` stands for that metric under each of a harness's filters.
        known = files[0].values
        groups = [
            [name] if name in known else [k for k in known if k.startswith(f"{name},")]
            for name in columns.values
        ]
        return [
            metric for name, group in zip(columns.values, groups, strict=True) for metric in group or [name]
        ]
    offered = [file.values or file.usual(SCORES) for file in files]
    everywhere = list(dict.fromkeys(name for names in offered for name in names))
    usable = [
        {name.casefold() for name in names if file.holds_scores(name)}
        for file, names in zip(files, offered, strict=True)
    ]
    shared = [name for name in offered[0] if all(name.casefold() in names for names in usable)]
    if not shared and not columns.transcripts:
        held = "; ".join(
            f"{file.path} has {', '.join(file.values or file.table.columns[:30])}" for file in files
        )
        raise InputError(f"No column of scores is in every file: {held}. Name one with --value.")
    if left := [name for name in everywhere if name.casefold() not in map(str.casefold, shared)]:
        notices.append(f"Not compared, since not a number for each item in every file: {'; '.join(left)}.")
    return shared


def _names(files: Sequence[ScoreFile]) -> list[str]:
    """The plainest names that tell the files apart."""
    for names in (
        [file.model or "" for file in files],
        [file.path.stem for file in files],
        [file.path.parent.name for file in files],
    ):
        if all(names) and len({name.casefold() for name in names}) == len(files):
            return names
    return [str(file.path) for file in files]


def _refuse_merging(
    files: Sequence[ScoreFile],
    pairs: Sequence[Sequence[str]],
    systems: Sequence[str],
    items: Sequence[tuple[str, ...]],
    used: Sequence[str],
) -> None:
    """Refuses an inferred key whose repeated rows differ in a text that describes the question."""
    runs = set(zip(systems, items, strict=True))
    if len(runs) == len(items):
        return
    holders = Counter(item for _, item in runs)
    passed_over = {*REPEATS, *OUTPUTS, *map(fold, used)}
    texts = {
        fold(name): (file.path, pair[0], name)
        for file, pair in zip(files, pairs, strict=True)
        for name in file.table.columns
        if name not in pair and fold(name) not in passed_over and not file.holds_scores(name)
    }
    for folded, (path, key, name) in texts.items():
        cells = [label(cell) for file in files for cell in file.cells(next(iter(file.usual([folded])), ""))]
        rows = {row for row in zip(systems, items, cells, strict=True) if row[2]}
        split = {item for (_, item), kinds in Counter(row[:2] for row in rows).items() if kinds > 1}
        # What describes a question recurs in every system. A model's reply or a time stamp does not.
        seen = Counter(row[1:] for row in rows if row[1] in split)
        shared = sum(count == holders[item] for (item, _), count in seen.items())
        if split and (folded in QUESTIONS or 2 * shared > len(seen)):
            raise InputError(
                f"{path}: the rows in which '{key}' is '{min(split)[0][:60]}' differ in '{name}', so they may "
                f"be different questions. Add --pair {key} --pair {name} to keep them apart, or --pair {key} "
                "to average them."
            )


def _same_questions(files: Sequence[ScoreFile], items: Sequence[Sequence[tuple[str, ...]]]) -> list[str]:
    """Refuses an ID that stands for two questions. A new wording or a new key alone may be the treatment."""
    first: dict[tuple[str, ...], tuple[Path, str, str]] = {}
    asked: set[tuple[Path, str]] = set()
    changed: dict[str, dict[tuple[str, ...], None]] = {"wording": {}, "key": {}}
    for file, ids in zip(files, items, strict=True):
        questions, keys = (
            [" ".join(label(cell).split()) for cell in file.cells(found[0])] if found else [""] * len(ids)
            for found in (file.usual(QUESTIONS), file.usual(KEYS))
        )
        for item, question, key in zip(ids, questions, keys, strict=True):
            path, known, known_key = first.setdefault(item, (file.path, question, key))
            reworded = bool(question and known and question != known)
            rekeyed = bool(key and known_key and key != known_key)
            if reworded and (rekeyed or (path != file.path and (path, question) in asked)):
                raise InputError(
                    f"Item {', '.join(item)} is not one question: {path} has '{known[:80]}', and {file.path} has "
                    f"'{question[:80]}'. Run all on the same data in the same order, or pair them by their text "
                    f"with --pair {file.usual(QUESTIONS)[0]}."
                )
            asked.add((file.path, question))
            if reworded or rekeyed:
                changed["wording" if reworded else "key"][item] = None
    return [
        f"The {what} differs between rows for {len(found)} of {len(first)} items, such as "
        f"{', '.join(next(iter(found)))[:80]}. They are paired all the same: check that each is one question."
        for what, found in changed.items()
        if found
    ]
