"""One estimate or difference as a sentence that claims no more than its interval does."""

import math
from collections.abc import Sequence
from enum import IntEnum

from pipeline.report.exhibit import ExhibitSource, Row
from pipeline.report.pages import apart, counted, listed, number, p_value, pairs_counted
from pipeline.report.wording.cells import level_label
from pipeline.report.wording.comparisons import turning_points
from pipeline.report.wording.groups import effects
from pipeline.results.statistics.bounds import ALPHA
from pipeline.results.store.manifest import UNNAMED


class Strength(IntEnum):
    """What a contrast shows, in the order in which contrasts are quoted."""

    DIFFERS = 0
    CONSTANT = 1
    FRAGILE = 2
    OPEN = 3
    IDENTICAL = 4
    TOO_FEW = 5


def excludes_zero(row: Row) -> bool:
    return (row["ci_low"] or 0) > 0 or (row["ci_high"] or 0) < 0


def evidence(row: Row) -> Strength:
    if row["n"] > 1 and row["sd"] == 0:
        if not row["diff"]:
            return Strength.IDENTICAL
        # A rate has an interval even then, and a few pairs that agree show little.
        if row["ci_low"] != row["ci_high"] and not excludes_zero(row):
            return Strength.OPEN
        if (row["p_holm"] or 0) < ALPHA:
            return Strength.CONSTANT
    if row["ci_low"] is None or row["p_holm"] is None:
        return Strength.TOO_FEW
    if not excludes_zero(row):
        return Strength.OPEN
    return Strength.FRAGILE if row["p_holm"] >= ALPHA else Strength.DIFFERS


def as_contrast(trend: Row, step: float = 1) -> Row:
    """A trend as the difference that one step of its factor makes."""
    ends = {end: trend[end] and trend[end] * step for end in ("ci_low", "ci_high")}
    constant = trend["p"] is None and trend["ci_low"] is not None
    derived = {"diff": trend["slope"] and trend["slope"] * step, "sd": 0 if constant else None}
    return {**trend, **ends, **derived, "_lost": trend["dropped"]}


class MetricWords:
    """The sentences about one metric. `info` is its row of `metric_info`."""

    def __init__(self, source: ExhibitSource, info: Row) -> None:
        self._source, self._info = source, info
        self.name = info["metric"] + " (model-labelled)" * info["model_labelled"]
        self._uncorrected = ["by the judge alone"] if info["model_labelled"] else []
        when = info["defined_when"] or ""
        self.defined_when = when[:1].lower() + when[1:].rstrip(".")

    def contrast(self, row: Row, alone: bool = False) -> str:
        """A sentence that stands `alone` names its agents."""
        source, found, several = self._source, evidence(row), self._has_several_tests("FROM contrasts")
        factor = next(f for f in source.cells.factors if f.column == row["factor"])
        level, baseline = (_at(factor.key, level_label(factor, row[side])) for side in ("level", "baseline"))
        pairs, rate = (
            pairs_counted(row, source.pair_unit, source.manifest.wordings),
            self._is_rate(row, "level_mean", "baseline_mean"),
        )
        if not row["n"]:
            text = f"no {source.pair_unit} has a value of {self.name} both {level} and {baseline}"
            if source.manifest.independent:
                text = f"{self.name} has no value either {level} or {baseline}"
            return self._placed(row, text, alone)
        ours, theirs = _amounts(row["level_mean"], row["baseline_mean"], rate, same=not row["diff"])
        subject = f"the rate of {self.name} was" if rate else f"{self.name} averaged"
        size = amount(row["diff"], rate, signed=True) + " percentage points" * rate
        details = [*self._intervals(row, rate), pairs]
        if row["p_holm"] is not None:
            details.append(f"{'Holm-adjusted ' * several}{p_clause(row['p_holm'])}")
        leading = ", a difference of"
        if labelled := row.get("_labelled"):
            checked = counted(labelled, source.pair_unit)
            leading = f" by the judge. Corrected by people's labels on {checked}, the difference was"
        text = f"{subject} {ours} {level} and {theirs} {baseline}{leading} {size} ({'; '.join(details)})"
        if found == Strength.IDENTICAL:
            both = f"{level} and {baseline}"
            text = f"{subject} {ours} both {both}, and the two were equal {_every(source.counted_unit)} ({pairs})"
            if row["method"] in ("Tango", "Newcombe") and row["ci_low"] is not None:
                text += f", which gives a 95% CI of {span(row, rate, signed=True)} percentage points for the difference"
        return self._placed(row, text + self._reservation(row, found, several, source.counted_unit), alone)

    def likewise(self, row: Row) -> str:
        """Follows the sentence of a contrast that has the same baseline and the same figures."""
        factor = next(f for f in self._source.cells.factors if f.column == row["factor"])
        return f"The figures were the same {_at(factor.key, level_label(factor, row['level']))}."

    def unmoved(self, rows: Sequence[Row]) -> list[str]:
        """Of all the metric's contrasts: the first place where a factor changed nothing, though elsewhere it did."""
        lines: dict[tuple[str, str], list[Row]] = {}
        for row in rows:
            lines.setdefault((row["factor"], self._source.fixed(row)), []).append(row)
        flat = [
            line[0] for line in lines.values() if all(evidence(row) == Strength.IDENTICAL for row in line)
        ]
        moved = {row["factor"] for row in rows if evidence(row) <= Strength.CONSTANT}
        return [
            self._placed(
                row,
                f"all levels of {row['factor']} gave the same {self.name} {_every(self._source.counted_unit)}",
            )
            for row in flat
            if row["factor"] in moved
        ][:1]

    def trend(self, trend: Row, alone: bool = False) -> str:
        unit, factor, levels = self._source.manifest.unit, trend["factor"], trend["fitted_levels"]
        several = self._has_several_tests("FROM trends")
        step = 10.0 ** math.floor(math.log10(levels[-1] - levels[0]))
        row, rate = as_contrast(trend, step), trend["method"] == "adjusted t"
        first, last, per = (f"{value:,.12g}" for value in (levels[0], levels[-1], step))
        size = amount(row["diff"], rate, signed=True) + " percentage points" * rate
        details = [
            *self._intervals(row, rate),
            pairs_counted(row, unit, self._source.manifest.wordings),
            *self._uncorrected,
        ]
        if row["p_holm"] is not None:
            details.append(f"{'Holm-adjusted ' * several}{p_clause(row['p_holm'])}")
        reservation = self._reservation(row, evidence(row), several, self._source.manifest.interval_unit)
        text = (
            f"the linear trend in {'the rate of ' * rate}{self.name} over {factor} from {first} to {last} was {size} "
            f"per increase of {per} ({'; '.join(details)}){reservation}"
        )
        if moves := turning_points(self._source, trend):
            said = [self._move(start, end, factor) for start, end in moves]
            text += f". It did not move one way: it {said[0]}, and {said[1]}"
        return self._placed(row, text, alone)

    def _move(self, start: Row, end: Row, factor: str) -> str:
        """Between two rows of `estimates`."""
        rate = self._is_rate(start, "mean") and self._is_rate(end, "mean")
        first, last = _amounts(start["mean"], end["mean"], rate, same=False)
        way = "rose" if end["mean"] > start["mean"] else "fell"
        return f"{way} from {first} at {factor}={start[factor]} to {last} at {factor}={end[factor]}"

    def effects(self, rows: Sequence[Row]) -> str:
        """The direct effect and the spillover of one cell's mix."""
        source, parts = self._source, []
        several = (
            sum(one["metric"] == rows[0]["metric"] and one["p"] is not None for one in source.once(effects))
            > 1
        )
        for row in rows:
            direct = row["_effect"] == "direct"
            who, what = ("the treated seats", "a direct effect") if direct else ("the others", "a spillover")
            if not row["n"]:
                parts.append(f"for {who}, {self.name} cannot be compared ({row['note'].rstrip('.')})")
                continue
            rate = self._info["kind"] == "binary" and all(
                0 <= row[mean] <= 1 for mean in ("level_mean", "baseline_mean")
            )
            ours, theirs = _amounts(row["level_mean"], row["baseline_mean"], rate, same=not row["diff"])
            details = [
                *self._intervals(row, rate),
                pairs_counted(row, source.pair_unit, source.manifest.wordings),
                *self._uncorrected,
            ]
            if row["p_holm"] is not None:
                details.append(f"{'Holm-adjusted ' if several else ''}{p_clause(row['p_holm'])}")
            size = amount(row["diff"], rate, signed=True) + (" percentage points" if rate else "")
            reservation = self._reservation(row, evidence(row), several, source.counted_unit)
            means = (
                f"{self.name} averaged {ours} for {who}, and {theirs} for the same seats with nobody treated"
            )
            if parts and rows[0]["n"]:
                means = f"for {who} it was {ours} against {theirs}"
            parts.append(f"{means}: {what} of {size} ({'; '.join(details)}){reservation}")
        return " ".join(
            [self._placed(rows[0], parts[0]), *(f"{part[0].upper()}{part[1:]}." for part in parts[1:])]
        )

    def threshold(self, row: Row, alone: bool = False) -> str:
        if row["_problem"]:
            text = f"the levels of {row['factor']} do not bracket a threshold of {self.name}"
            return f"{self._placed(row, text, alone)} {row['_problem']}"
        manifest = self._source.manifest
        interval = "no interval" if row["ci_low"] is None else f"95% CI {span(row, rate=False)}"
        details = "; ".join([interval, counted(row["n"], manifest.interval_unit), *self._uncorrected])
        way = "rose" if row["_direction"] > 0 else "fell"
        text = f"the rate of {self.name} {way} through one half at {row['factor']}={number(row['mean'])} ({details})"
        return " ".join(filter(None, [self._placed(row, text, alone), row["_steep"]]))

    def by_step(self, steps: Sequence[Row]) -> str:
        """Of one contrast's rows of `step_contrasts`."""
        clear = [row["step"] for row in steps if (row["p_holm"] or 1) < ALPHA and excludes_zero(row)]
        total = counted(len(steps), "step")
        if not clear:
            return f"None of its {total} shows a difference alone, after Holm's adjustment over them."
        when = (
            f"step {clear[0]}"
            if len(clear) == 1
            else f"the first is step {clear[0]}, and the last step {clear[-1]}"
        )
        verb = "shows" if len(clear) == 1 else "show"
        return f"After Holm's adjustment, {len(clear):,} of its {total} {verb} a difference: {when}."

    def margin(self, rows: Sequence[Row], column: str) -> str:
        """Of the rows of `margins` that differ only in this column."""
        factor = next(f for f in self._source.cells.factors if f.column == column)
        rate = self._info["kind"] == "binary" and all(0 <= row["mean"] <= 1 for row in rows)
        sign, means = "%" if rate else "", []
        for row in sorted(rows, key=lambda row: -row["mean"]):
            interval = "" if row["ci_low"] in (None, row["ci_high"]) else f" (95% CI {span(row, rate, sign)})"
            means.append(
                f"{amount(row['mean'], rate)}{sign}{interval} {_at(factor.key, level_label(factor, row[column]))}"
            )
        return f"Averaged over the levels of {rows[0]['factor']}, {self.name} was {listed(means, most=6)}."

    def estimate(self, row: Row) -> str:
        unit, rate = self._source.manifest.unit, self._is_rate(row, "mean")
        used = pairs_counted({"n": row["n"], "_lost": row["dropped"]}, unit, self._source.manifest.wordings)
        count = "; ".join([used, *self._uncorrected])
        if not row["n"]:
            return self._placed(row, f"no {unit} has a value of {self.name}")
        mean = amount(row["mean"], rate) + "%" * rate
        if row["sd"] == 0 and row["method"] == "t":
            return self._placed(
                row, f"{self.name} was {mean} {_every(self._source.manifest.interval_unit)} ({count})"
            )
        interval = "no interval" if row["ci_low"] is None else f"95% CI {span(row, rate, '%' * rate)}"
        subject = f"the rate of {self.name} was" if rate else f"{self.name} averaged"
        return self._placed(row, f"{subject} {mean} ({interval}; {count})")

    def tally(self, rows: Sequence[Row]) -> str:
        """Of all the metric's contrasts, when only some are quoted."""
        found, unit = [evidence(row) for row in rows], self._source.counted_unit
        kinds = {
            "showed a difference after Holm's adjustment": found.count(Strength.DIFFERS),
            f"differed by a fixed amount {_every(unit)}": found.count(Strength.CONSTANT),
            "were inconclusive": found.count(Strength.FRAGILE) + found.count(Strength.OPEN),
            f"had equal values {_every(unit)}": found.count(Strength.IDENTICAL),
            "had too little data for an interval": found.count(Strength.TOO_FEW),
        }
        if found.count(Strength.IDENTICAL) == len(rows):
            pairs = " to ".join(f"{n:,}" for n in sorted({f(row["n"] for row in rows) for f in (min, max)}))
            return f"In all {len(rows):,} comparisons, of {pairs} {unit}s each, {self.name} was equal {_every(unit)}."
        if whole := next((kind for kind, count in kinds.items() if count == len(rows)), None):
            return f"All {len(rows):,} comparisons of {self.name} {whole}."
        parts = [
            f"{count:,} {kind.replace('were', 'was') if count == 1 else kind}"
            for kind, count in kinds.items()
            if count
        ]
        return f"Of {len(rows):,} comparisons of {self.name}, {listed(parts)}."

    def spread(self, contrast: Row, spread: Row) -> str:
        """How much the contrast differs between wordings. `spread` is its row of `wording_spread`."""
        rate = self._is_rate(contrast, "level_mean", "baseline_mean")
        points = " percentage points" if rate else ""
        low, high = (amount(spread[end], rate, signed=True) for end in ("min", "max"))
        text = f"Under single wordings it ranged from {low} to {high}{points}"
        if spread["wording_sd"] is None:
            return f"{text}."
        if spread["wording_sd"] == 0:
            return f"{text}, which is no more than chance would give."
        between = amount(spread["wording_sd"], rate)
        return (
            f"{text}. Apart from chance, its standard deviation between wordings is about {between}{points}."
        )

    def selection(self, unit: str) -> str:
        """Why it matters that some runs have no value."""
        if self.defined_when:
            return (
                f"{self.name} is defined only when {self.defined_when}, so these figures cover only the {unit}s "
                f"{'in which both runs have' if unit == 'pair' else 'that have'} it, which are no random sample."
            )
        failed = "" if unit == "run" else "a failed run or "
        return f"{unit.capitalize()}s with {failed}no value are left out, which can bias the rest."

    def _has_several_tests(self, view: str) -> bool:
        return self._source.frame(view).filter(metric=self._info["metric"])["p"].count() > 1

    def _is_rate(self, row: Row, *means: str) -> bool:
        if self._info["kind"] != "binary" or not row["n"]:
            return False
        manifest = self._source.manifest
        averaged = manifest.samples > 1 or manifest.wordings or "_labelled" in row
        return row["method"] in ("Tango", "Wilson", "Newcombe") or bool(
            averaged and all(0 <= row[mean] <= 1 for mean in means)
        )

    def _intervals(self, row: Row, rate: bool) -> list[str]:
        if row["ci_low"] is None or row["ci_low"] == row["ci_high"]:
            return []
        return [f"95% CI {span(row, rate, signed=True)}"]

    def _reservation(self, row: Row, found: Strength, several: bool, unit: str) -> str:
        if found == Strength.OPEN:
            return ", which leaves its direction open"
        if found == Strength.CONSTANT:
            return f", the same {_every(unit)}"
        if found == Strength.TOO_FEW:
            return ", with too little data for an interval"
        if found != Strength.FRAGILE:
            return ""
        if several:
            return ", which is inconclusive after that adjustment"
        return ", which is inconclusive as the interval and the test disagree"

    def _placed(self, row: Row, text: str, alone: bool = False) -> str:
        """The sentence, after the levels that it holds fixed. A metric's name is never capitalised."""
        cells = self._source.cells
        fixed = [
            f
            for f in cells.factors
            if f.column != row.get("factor") and (f.varies or (alone and f.key == "model"))
        ]
        labels = {f.key: level_label(f, row[f.column]) for f in fixed}
        if labels.get("model") == UNNAMED:
            del labels["model"]
        places = [_at("condition", labels.pop("condition"))] if "condition" in labels else []
        places += [_at("", listed(list(labels.values()), most=20))] if labels else []
        if places:
            text = f"{' '.join(places)}, {text}"
        if not text.startswith(self.name) or places:
            text = text[0].upper() + text[1:]
        sentences = [f"{text}."]
        if alone:
            sentences += [*self._source.single_wording, *filter(None, [self._source.adjusted.strip()])]
        if alone and self._source.manifest.scripted:
            sentences.append("Agents named scripted-… are scripts, not language models.")
        return " ".join(sentences)


def _every(unit: str) -> str:
    if unit == "wording":
        return "on average under every wording"
    return "for every item" if unit == "item" else f"in every {unit}"


def _at(key: str, label: str) -> str:
    return f"under {label}" if key == "condition" else f"with {label}"


def p_clause(p: float) -> str:
    text = p_value(p)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def amount(value: float, rate: bool, signed: bool = False) -> str:
    return number(100 * value if rate else value, signed)


def _amounts(first: float, second: float, rate: bool, same: bool) -> tuple[str, str]:
    scale = 100 if rate else 1
    one, other = apart(scale * first, scale * (first if same else second))
    return one + "%" * rate, other + "%" * rate


def span(row: Row, rate: bool, unit: str = "", signed: bool = False) -> str:
    low, high = (
        infinite if row[end] is None else row[end] * (100 if rate else 1)
        for end, infinite in (("ci_low", float("-inf")), ("ci_high", float("inf")))
    )
    return " to ".join(end + unit for end in apart(low, high, signed))
