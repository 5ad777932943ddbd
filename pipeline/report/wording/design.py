"""What a study compares: one passage that says it, and what sets each condition apart."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pipeline.core.encoding import to_json
from pipeline.core.spec import HUMAN, TREATED, Cell, ModelSpec, run_id
from pipeline.report.pages import counted, listed
from pipeline.report.wording.cells import CellNames
from pipeline.results.statistics.claims import level_text
from pipeline.results.store.forks import Change
from pipeline.results.store.inputs import stored_lists
from pipeline.results.store.manifest import UNNAMED, Factor, Manifest, PlannedCell

LONGEST_VALUE = 200


@dataclass(frozen=True)
class ConditionSummary:
    """`texts` are (what it is, the text), and `settings` only those in which the conditions differ.

    `changes` are a fork's, and `changed_at` is a run and an event that show them.
    """

    name: str
    texts: Sequence[tuple[str, str]]
    settings: Mapping[str, str]
    changes: Sequence[Change]
    changed_at: tuple[str, int] | None


def compared(manifest: Manifest, cells: CellNames, finished: bool) -> str:
    varied = [factor for factor in manifest.factors if factor.varies]
    if manifest.imported:
        contrast = [f"We compared {_factor(manifest, cells, factor)}." for factor in varied]
        return " ".join([*about_import(manifest), *contrast])
    where = f"the {manifest.env} environment"
    if not varied:
        opening = f"We ran one condition ({manifest.cells[0].cell.condition}) of {where}"
    else:
        opening = f"We compared {listed([_factor(manifest, cells, f) for f in varied], most=20)} in {where}"
        if len(manifest.cells) < math.prod(len(factor.levels) for factor in varied):
            opening += f", in {len(manifest.cells):,} of their combinations"
    worded = f", under {counted(manifest.planned_units, 'wording')}" if manifest.wordings else ""
    about = " ".join([*about_mixes(manifest), agents(manifest)])
    whole = finished and all(len(planned.seeds) == len(manifest.seeds) for planned in manifest.cells)
    return f"{opening}, {_over(manifest, bool(varied), '' if whole else 'up to ')}{worded}. {about}".strip()


def about_import(manifest: Manifest) -> list[str]:
    if not manifest.imported:
        return []
    sentences = [
        f"We imported {counted(manifest.planned_runs, 'transcript')} from {listed(manifest.imported, most=4)}."
    ]
    if names := [model.name for model in _models(manifest) if model.name != UNNAMED]:
        sentences.append(f"They are of {listed(names)}.")
    if manifest.items is None:
        return [*sentences, "They are taken as independent runs."]
    averaged = ", and each item's runs in a condition are averaged" if manifest.samples > 1 else ""
    sentences.append(f"They cover {counted(manifest.items.count, 'item')}{averaged}.")
    in_all = set(manifest.seeds).intersection(*(planned.seeds for planned in manifest.cells))
    if lacking := len(manifest.seeds) - len(in_all):
        sentences.append(
            f"Some condition lacks {lacking:,} of them, and a contrast uses those that both have."
        )
    return sentences


def _factor(manifest: Manifest, cells: CellNames, factor: Factor) -> str:
    levels = f"({listed([level_text(level) for level in cells.levels(factor)])})"
    if factor.key == "condition":
        return f"{len(factor.levels):,} conditions {levels}"
    if factor.key != "model":
        return f"{len(factor.levels):,} levels of {factor.column} {levels}"
    models = _models(manifest)
    kind = (
        "models"
        if all(m.is_llm for m in models)
        else "scripts"
        if all(m.scripted for m in models)
        else "kinds of agent"
    )
    return f"{len(factor.levels):,} {kind} {levels}"


def _over(manifest: Manifest, paired: bool, limit: str) -> str:
    count = len(manifest.seeds)
    if manifest.cells[0].cell.fork:
        return f"with {limit}{counted(count, 'continuation')} of one run in each"
    if manifest.items is None:
        return f"with {limit}{counted(count, 'matched repetition' if paired else 'repetition')}"
    share = f"{count:,} of the " if count < manifest.items.count else "the "
    samples = f", averaging {manifest.samples} samples of each item" * (manifest.samples > 1)
    return f"on {limit}{share}{counted(manifest.items.count, 'item')} of {manifest.items.file}{samples}"


def _models(manifest: Manifest) -> list[ModelSpec]:
    return list({m.name: m for planned in manifest.cells for m in planned.cell.models.values()}.values())


def agents(manifest: Manifest) -> str:
    """Who played. Models that the passage has just listed as a factor are not named again."""
    models = _models(manifest)
    levels = next((f.levels for f in manifest.factors if f.key == "model" and f.varies), ())
    scripts = [model.name for model in models if model.scripted]
    real = ["a person" if model.id == HUMAN else model.name for model in models if not model.scripted]
    if not real:
        names = "" if set(scripts) <= set(levels) else f" ({listed(scripts)})"
        return f"All agents were scripts{names}, not language models, so this tests the machinery only."
    said = [] if set(real) <= set(levels) else [f"Agents were played by {listed(real)}."]
    if scripts:
        said.append(f"Agents named {listed(scripts)} were scripts, not language models.")
    return " ".join(said)


def about_mixes(manifest: Manifest) -> list[str]:
    """A sentence on what treating an agent means, if the study has a mix."""
    cells = [(planned.cell.mix, planned.cell.models) for planned in manifest.cells if planned.cell.mix]
    if not cells:
        return []
    counts, seats = (
        listed([f"{n:,}" for n in sorted({getattr(mix, name) for mix, _ in cells})], 12, "or")
        for name in ("treated", "seats")
    )
    roles = " or ".join(dict.fromkeys(mix.role for mix, _ in cells))
    models = list(dict.fromkeys(models[TREATED].name for _, models in cells if TREATED in models))
    ways = [f"played by {' or '.join(models)}"] if models else []
    if any(mix.text for mix, _ in cells):
        ways.append("given a further text in the system prompt")
    how = " and ".join(ways) or "marked for the environment"
    return [
        f"In each run, {counts} of the {seats} seats of the role {roles} were treated: their agents were {how}."
    ]


def about_single_wording(manifest: Manifest) -> list[str]:
    """A sentence if findings rest on a single wording of some text. Without a treatment's text, scripts read none."""
    cells = [planned.cell for planned in manifest.cells]
    if cells[0].fork or manifest.imported:
        return []
    if not manifest.wordings:
        read = any(
            cell.condition_text or cell.inject or (cell.mix and cell.mix.text) for cell in cells
        ) or any(m.is_llm for m in _models(manifest))
        return ["Each result holds for the one wording that was run, and may not for others."] if read else []
    fixed = list(dict.fromkeys(cell.condition for cell in cells if cell.condition_text or cell.inject))
    fixed += [
        f"the prompt {name}"
        for name, text in cells[0].prompts.items()
        if any(cell.prompts.get(name) != text for cell in cells)
    ]
    if any(cell.mix and cell.mix.text for cell in cells):
        fixed.append("the treated seats")
    if not fixed:
        return []
    return [
        f"A text of {listed(fixed)} had only one wording, and results that involve it hold for that wording."
    ]


def conditions(manifest: Manifest) -> list[ConditionSummary]:
    """Those of a search are only places in its first."""
    grouped: dict[str, list[Cell]] = {}
    for planned in manifest.cells[: 1 if manifest.search else None]:
        grouped.setdefault(planned.cell.condition, []).append(planned.cell)
    factors = {factor.key for factor in manifest.factors if factor.varies}
    settings, prompts = _differing(grouped, _settings), _differing(grouped, lambda cell: cell.prompts)
    changed = {planned.cell.condition: planned for planned in manifest.cells if planned.changes}
    long_texts = {
        cells[0].condition_text: name
        for name, cells in grouped.items()
        if len(cells[0].condition_text) > LONGEST_VALUE
    }
    return [
        ConditionSummary(
            name,
            [
                *dict.fromkeys(text for cell in cells for text in _texts(cell, long_texts)),
                *((f"Prompt {key}", text) for key, texts in prompts[name].items() for text in texts),
            ],
            {key: " or ".join(values) for key, values in settings[name].items() if key not in factors},
            changed[name].changes if name in changed else (),
            where_changed(changed[name]) if name in changed else None,
        )
        for name, cells in grouped.items()
    ]


def about_change(change: Change) -> str:
    """A clause."""
    return (
        f"the model drew {change.name} again" if change.resampled else f"the researcher edited {change.name}"
    )


def where_changed(planned: PlannedCell) -> tuple[str, int]:
    return run_id(planned.cell.id, planned.seeds[0]), planned.changes[-1].seq


def shared_wordings(manifest: Manifest) -> list[tuple[str, str]]:
    """The wordings of the prompts that all cells share, each after what it is."""
    return [
        (f"Prompt {name}, wording {number}", text)
        for name, texts in manifest.cells[0].cell.worded_prompts.items()
        for number, text in enumerate(texts)
    ]


def shared_settings(manifest: Manifest) -> dict[str, str]:
    first, *others = (_settings(planned.cell) for planned in manifest.cells)
    return {key: value for key, value in first.items() if all(other.get(key) == value for other in others)}


def _texts(cell: Cell, long_texts: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """A long beginning that is another condition's whole text would hide what differs."""
    text = cell.condition_text
    starts = [other for other in long_texts if text.startswith(other) and text != other]
    if start := max(starts, key=len, default=""):
        yield f"Text after that of {long_texts[start]}", text.removeprefix(start).strip()
    elif text:
        yield "", text
    for number, wording in enumerate(cell.wordings):
        if wording.text is not None:
            yield f"Wording {number}", wording.text
    for injection in cell.inject:
        to = f" to the role {injection.role}" if injection.role else ""
        yield f"Message with turn {injection.turn}{to}", injection.text
    if cell.mix and cell.mix.text:
        yield "Text for the treated seats", cell.mix.text


def _settings(cell: Cell) -> dict[str, str]:
    values: dict[str, object] = {f"env.{name}": value for name, value in cell.settings.items()}
    values |= {f"env.{name}": f"a list of {cell.settings[name]['count']:,}" for name in stored_lists(cell)}
    if cell.mix:
        values |= {f"mix.{name}": value for name, value in cell.mix.model_dump(exclude={"text"}).items()}
    if not cell.target:  # Nothing is known of an imported run's settings.
        return {}
    identities = {role: model.identity() for role, model in cell.models.items()}
    alike = len(set(map(to_json, identities.values()))) == 1
    for role, identity in identities.items():
        prefix = "model" if alike else "mix.model" if role == TREATED else f"roles.{role}.model"
        values |= {f"{prefix}.{k}": v for k, v in identity.items() if k != "name" and v not in (None, {})}
    return {key: setting_text(value) for key, value in (values | {"clock": cell.clock}).items()}


def setting_text(value: object) -> str:
    text = level_text(value) or '""'
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…"


def _differing(
    grouped: Mapping[str, Sequence[Cell]], read: Callable[[Cell], Mapping[str, str]]
) -> dict[str, dict[str, list[str]]]:
    """Each condition's values of the keys whose values are not the same in all conditions."""
    values: dict[str, dict[str, set[str]]] = {name: {} for name in grouped}
    for name, cells in grouped.items():
        for key, value in (entry for cell in cells for entry in read(cell).items()):
            values[name].setdefault(key, set()).add(value)
    first = next(iter(values.values()))
    differing = {key for own in values.values() for key in (*own, *first) if own.get(key) != first.get(key)}
    return {
        name: {key: sorted(seen) for key, seen in own.items() if key in differing}
        for name, own in values.items()
    }
