"""Makes a results folder of transcripts from elsewhere."""

import itertools
import math
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from pipeline.core.draws import Draws
from pipeline.core.environment import Metric
from pipeline.core.errors import InputError
from pipeline.core.items import Item, fold
from pipeline.core.redaction import redact
from pipeline.core.script import Script
from pipeline.core.spec import Cell, ModelSpec, RunSpec
from pipeline.models.keys import load_keys
from pipeline.results.editing import editing
from pipeline.results.outside import gathering
from pipeline.results.outside.gathering import GatheredScores, ScoreColumns
from pipeline.results.outside.messages import Said, read_conversation
from pipeline.results.outside.scorefile import ScoreFile, label
from pipeline.results.outside.transcript_files import open_transcripts
from pipeline.results.store.folder import Folder, new_folder
from pipeline.results.store.inputs import Inputs, items_table
from pipeline.results.store.manifest import UNNAMED, Factor, Manifest, PlannedCell, StoredItems
from pipeline.results.store.rows import PackedRun, packed
from pipeline.results.store.survey import survey
from pipeline.results.store.tables import StoredTables
from pipeline.runtime.operations import Operations
from pipeline.study.grid.config import MAX_RUNS
from pipeline.study.grid.extension import invocation
from pipeline.study.imported_runs import record_of
from pipeline.study.run_writer import RunWriter

RUNS_AT_ONCE = 2000


@dataclass(frozen=True)
class _Row:
    condition: str
    item: tuple[str, ...]
    conversation: Sequence[Said]
    model: str
    question: str
    scores: Mapping[str, float | None]


def import_transcripts(
    paths: Sequence[Path],
    out: str | Path,
    columns: ScoreColumns,
    messages: str | None = None,
    baseline: str | None = None,
    arguments: Sequence[str] = (),
) -> list[str]:
    """Returns what the user should know. `arguments` are the command's. Nothing is left behind if this fails."""
    load_keys()
    gathering.check_distinct(paths)
    files = open_transcripts(paths, messages, [*columns.pair, *filter(None, [columns.by]), *columns.values])
    scores = gathering.gather_rows(files, columns)
    rows = _rows(files, scores, columns.by)
    source = ", ".join(str(file.path) for file in files)
    levels = gathering.levels_of(source, scores.by, [row.condition for row in rows], baseline, fewest=1)
    if len(rows) > MAX_RUNS:
        raise InputError(f"{source}: there are more than {MAX_RUNS:,} transcripts. Import some of them.")
    apart = len({path.name for path in paths}) == len(paths)
    names = tuple(path.name if apart else f"{path.absolute().parent.name}/{path.name}" for path in paths)
    items: StoredItems | None = None
    tables: dict[str, pa.Table] = {}
    if scores.pair:
        hashed, table, places = _paired(rows, scores.pair)
        samples = max(map(len, places.values()))
        items, tables = (
            StoredItems(file=names[0], hash=hashed, count=len(table), samples=samples),
            {hashed: table},
        )
    else:
        places = _independent(rows, levels)
    seeds = tuple(range(len({seed for _, seed in places})))
    if items and len(levels) > 1 and len(seeds) == len(places):
        raise InputError(
            f"{source}: no {scores.pair} occurs at two levels of {scores.by}, so nothing is paired."
        )
    cells = _cells(levels, places, items)
    manifest = Manifest(
        id=uuid.uuid4().hex,
        study=Path(out).absolute().name,
        env="imported",
        factors=(
            Factor(key="condition", column="condition", type="text", levels=tuple(levels)),
            Factor(key="model", column="model", type="text", levels=(cells[0].cell.model,)),
        ),
        cells=tuple(cells),
        seeds=seeds,
        planned_reps=len(seeds),
        metrics=tuple(_metric(name, values) for name, values in scores.values.items()),
        analysis={},
        config=Operations().model_dump(mode="json"),
        history=(invocation("import", arguments, None),),
        items=items,
        imported=names,
    )
    with new_folder(out) as folder:
        _write(folder, manifest, places, Inputs(folder, tables))
    if items and (lone := sum(len(planned.seeds) < len(seeds) for planned in cells)):
        return [
            *scores.notices,
            f"{lone} of the conditions lack some {scores.pair}. A contrast uses those that both have.",
        ]
    return scores.notices


def _rows(files: Sequence[ScoreFile], scores: GatheredScores, by: str | None) -> list[_Row]:
    rows: list[_Row] = []
    for file in files:
        models, systems, questions = (
            file.usual(names) for names in (["model"], ["system"], gathering.QUESTIONS)
        )
        questions = [name for name in questions if fold(name) != fold(by or "")]
        for place, record in file.table.records.items():
            try:
                conversation = read_conversation(record.get(file.messages or "") or [])
            except (ValueError, RecursionError) as error:
                raise InputError(f"{file.path}, {place}: in '{file.messages}', {error}") from None
            # Anthropic's form keeps the system prompt beside the messages.
            if systems and fold(by or "") != "system" and record.get(systems[0]):
                conversation[:0] = read_conversation([{"role": "system", "content": record[systems[0]]}])
            named = file.model or (label(record.get(models[0])) if models else "")
            index = len(rows)
            rows.append(
                _Row(
                    label(scores.systems[index]),
                    tuple(redact(part, spare_words=True) for part in scores.items[index]),
                    conversation,
                    named or next((said.model for said in conversation if said.model), ""),
                    redact(label(record.get(questions[0])), spare_words=True) if questions else "",
                    {name: _usable(values[index]) for name, values in scores.values.items()},
                )
            )
    if not any(said.role == "assistant" for row in rows for said in row.conversation):
        raise InputError(
            f"{files[0].path}: no transcript in '{files[0].messages}' holds a reply. Check --messages."
        )
    return rows


def _usable(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


Places = dict[tuple[str, int], list[_Row]]
"""The samples at each condition and seed."""


def _paired(rows: Sequence[_Row], pair: str) -> tuple[str, pa.Table, Places]:
    """Whatever pairs the rows becomes the study's items. Gives their hash and table too."""
    questions = {" / ".join(row.item): row.question for row in reversed(rows)}
    hashed, table = items_table(
        [
            Item(name, None, {pair: name} | ({"question": text} if text else {}))
            for name, text in sorted(questions.items())
        ]
    )
    seeds = {name: seed for seed, name in enumerate(table["item"].to_pylist())}
    places: Places = defaultdict(list)
    for row in rows:
        places[row.condition, seeds[" / ".join(row.item)]].append(row)
    return hashed, table, places


def _independent(rows: Sequence[_Row], levels: Sequence[str]) -> Places:
    """The conditions take turns, each in a fixed shuffle, so that the first runs are a fair sample to judge or label."""
    shuffled = [rows[index] for index in Draws(0).rng("imported runs").permutation(len(rows))]
    turns = itertools.zip_longest(*([row for row in shuffled if row.condition == level] for level in levels))
    return {(row.condition, seed): [row] for seed, row in enumerate(filter(None, itertools.chain(*turns)))}


def _cells(levels: Sequence[str], places: Places, items: StoredItems | None) -> list[PlannedCell]:
    """The factor `model` has one level, or conditions with different models would not be compared."""
    own = {
        level: sorted((seed, rows) for (name, seed), rows in places.items() if name == level)
        for level in levels
    }
    models = {
        level: " and ".join(sorted({row.model or UNNAMED for _, rows in found for row in rows}))
        for level, found in own.items()
    }
    shared = models[levels[0]] if len(set(models.values())) == 1 else "by-condition"
    return [
        PlannedCell(
            levels={"condition": level, "model": shared},
            seeds=tuple(seed for seed, _ in found),
            repeats=tuple(len(rows) for _, rows in found) if items else (),
            cell=Cell(
                env="imported",
                target="",
                version=1,
                settings={},
                prompts={},
                condition=level,
                condition_text="",
                model=shared,
                models={"agent": ModelSpec(name=models[level], id=models[level])},
                items=items.hash if items else None,
            ),
        )
        for level, found in own.items()
    ]


def _metric(name: str, values: Sequence[float | None]) -> Metric:
    return Metric(name=name, kind="binary" if set(values) <= {0, 1, None} else "continuous", main=True)


def _write(folder: Folder, manifest: Manifest, places: Places, inputs: Inputs) -> None:
    # Its scores are stored like those that a script returns.
    writer = RunWriter(folder, manifest, Script, survey(StoredTables(folder)))  # type: ignore[type-abstract]
    writer.extend(manifest, inputs)
    with editing(writer.reader):
        writer.bring_up_to_date()
    binary, specs = {metric.name for metric in manifest.metrics if metric.kind == "binary"}, manifest.specs()

    def played(spec: RunSpec) -> tuple[RunSpec, PackedRun]:
        row = places[spec.cell.condition, spec.seed][spec.sample]
        scores = {name: bool(v) if name in binary and v is not None else v for name, v in row.scores.items()}
        return spec, packed(spec, record_of(row.conversation, scores))

    while some := list(itertools.islice(specs, RUNS_AT_ONCE)):
        for error in writer.write([*map(played, some)]).values():
            raise InputError(error)
