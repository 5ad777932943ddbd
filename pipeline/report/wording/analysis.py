"""For the methods paragraph: the intervals and tests that a folder's results really have."""

from collections.abc import Iterator

import polars as pl

from pipeline.report.exhibit import ExhibitSource
from pipeline.report.pages import counted, listed
from pipeline.report.wording.comparisons import CORRECTED, trends
from pipeline.report.wording.groups import effects, stepped_metrics, thresholds
from pipeline.results.statistics.correction import LABELLED_FOR_CORRECTION
from pipeline.results.store.exclusions import standing

METHODS = {
    "t": "Cell means have t intervals.",
    "Wilson": "Rates have Wilson intervals.",
    "paired t": "Differences in continuous metrics and counts have t intervals on the per-{unit} differences.",
    "Tango": "Differences in rates have Tango intervals and mid-p McNemar tests.",
    "Welch": "Differences in continuous metrics have Welch's t intervals.",
    "Newcombe": "Differences in rates have Newcombe's intervals and Pearson's chi-squared tests.",
    "Fieller": "Ratios have Fieller's intervals.",
    "mix": (
        "The direct effect is the per-{unit} difference between the treated seats' mean and that of the same seats with "
        "nobody treated, and the spillover is the same for the other agents."
    ),
    "threshold": "A threshold is the Spearman–Kärber estimate, with a t interval on the per-{unit} estimates.",
    "step": "Intervals by step are pointwise, and their p-values are adjusted over all steps.",
    "trend": "A trend is the mean of the per-{unit} least-squares slopes, with a t interval.",
    "adjusted t": "For a rate, that interval's sample also gets the steepest possible rise and fall.",
}
LENGTHENED = (
    "Each t interval is lengthened on the side of its sample's skew by the first Edgeworth term, and its p-value "
    "is that of the lengthened interval."
)


def about_analysis(source: ExhibitSource) -> Iterator[str]:
    manifest, used = source.manifest, _methods(source)
    if (manifest.samples > 1 or manifest.wordings) and "binary" in source.frame("FROM metric_info")["kind"]:
        yield "A rate that averaging leaves with fractions is treated as continuous."
    unit = "continuation" if manifest.cells[0].cell.fork else manifest.interval_unit
    yield from (sentence.format(unit=unit) for method, sentence in METHODS.items() if method in used)
    corrected = _corrected_metrics(source)
    if corrected:
        yield (
            f"Differences in {listed(corrected)} are corrected by the judge's mean error on the repetitions that "
            f"people labelled, wherever those are at least {LABELLED_FOR_CORRECTION}, as in prediction-powered "
            "inference. Their t intervals include the uncertainty of that error. Claims are corrected by the same "
            "rule, and all other figures on judged metrics rest on the judge alone."
        )
    elif source.judged and len(source.frame("FROM contrasts")):
        yield "No difference is corrected for a judge's errors, so the intervals take its scores to be true."
    if used & {"t", "paired t", "Welch", "trend"} or corrected:
        yield LENGTHENED
    if used:
        yield "Intervals are two-sided 95% ones, not adjusted for multiple comparisons."
    if len(source.frame("FROM contrasts")):
        yield "Holm-adjusted p-values treat the contrasts of one metric as a family."
    yield from about_pairs(source)
    if manifest.independent or len(manifest.cells) == 1:
        yield "A run without a value for the metric is dropped and counted."
    else:
        yield "A pair is dropped and counted if either run is incomplete or has no value for the metric."
    if manifest.analysis.get("stopping"):
        yield from _looks(source)
    if manifest.analysis.get("claims"):
        yield from _claims(source)
    if not manifest.cells[0].cell.fork:
        yield from about_scope(source)


def about_look(source: ExhibitSource) -> str:
    """Which planned look the results are from."""
    unit, looks = source.manifest.unit, source.frame("SELECT * FROM looks")
    if not (reported := looks.filter("reported").to_dicts()):
        return f"There is no interval before the first planned look, at {counted(looks['n'][0], unit)}."
    look = reported[0]
    before = " before exclusions" if standing(source.exclusions) else ""
    return (
        f"Results are those of planned look {look['look']} of {len(looks)}, at {counted(look['n'], unit)}{before}, "
        "and intervals and p-values allow for early stopping."
    )


def about_pairs(source: ExhibitSource) -> list[str]:
    """A sentence if a factor has too many levels for all pairs."""
    factors = source.frame("SELECT DISTINCT factor FROM _placed WHERE is_baseline IS NOT TRUE ORDER BY 1")[
        "factor"
    ]
    return (
        [f"The many levels of {listed([*factors])} were each compared only with the first."]
        if len(factors)
        else []
    )


def about_scope(source: ExhibitSource) -> list[str]:
    """A sentence if the repetitions share a history, or the rows of one list."""
    scope = source.frame("FROM _scope").item()
    return [f"Each result {scope[0].lower()}{scope[1:]}"] if scope else []


def _methods(source: ExhibitSource) -> set[str]:
    views = ["FROM estimates", "FROM contrasts"]
    if source.manifest.analysis.get("ratios"):
        views.append("SELECT * FROM cell_ratios")
    used = {method for view in views for method in source.frame(view).filter(pl.col("n") > 0)["method"]}
    found = {"trend": trends, "mix": effects, "threshold": thresholds, "step": stepped_metrics}
    used |= {method for method, rows_of in found.items() if source.once(rows_of)}
    return used | {row["method"] for row in source.once(trends)}


def _corrected_metrics(source: ExhibitSource) -> list[str]:
    if not source.judged:
        return []
    return source.frame(CORRECTED).drop_nulls("diff")["metric"].unique(maintain_order=True).to_list()


def _looks(source: ExhibitSource) -> Iterator[str]:
    looks = [f"{n:,}" for n in source.frame("SELECT * FROM looks")["n"]]
    yield (
        f"Looks at the results were planned after {listed(looks, most=len(looks))} {source.manifest.unit}s, "
        "with O'Brien–Fleming spending."
    )
    if source.manifest.wordings:
        yield "As all looks measure the same wordings, each was given only the error newly spent at it."
    yield about_look(source)


def _claims(source: ExhibitSource) -> Iterator[str]:
    tests = source.frame("SELECT * FROM claim_tests")
    if methods := tests["method"].drop_nulls().unique(maintain_order=True).to_list():
        yield f"The claims' verdicts rest on {listed(methods)} intervals that are adjusted over all of their tests."
    if source.manifest.exploratory:
        yield "The verdicts are exploratory."
    elif source.frame("SELECT * FROM claims")["exploratory"].any():
        yield "Any verdict that rests on an added metric is exploratory."
