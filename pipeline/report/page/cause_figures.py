"""The curve of a search for a cause."""

from pipeline.report.exhibit import Exhibit, ExhibitSource, about_hollow
from pipeline.report.plots.chances import chance_plot
from pipeline.report.plots.doses import Dose
from pipeline.report.wording.causes import Inquiry


def chance_figure(source: ExhibitSource) -> Exhibit:
    inquiry = source.once(Inquiry)
    points = [
        Dose(
            row["seq"],
            row["mean"],
            row["ci_low"],
            row["ci_high"],
            f"{source.link('/run', id=inquiry.original, seq=row['seq'])}#e{row['seq']}",
        )
        for row in inquiry.chances
    ]
    causes = [one.row["seq"] for one in inquiry.suspects if one.row["verdict"] == "confirmed"]
    label, last = inquiry.quantity.removeprefix("the "), max(inquiry.search.replies)
    return Exhibit(
        "chances",
        f"The {label} along the run",
        "SELECT * FROM chances",
        source.frame("FROM chances"),
        "Each point is the mean of the continuations that keep the run up to that event, with its own 95% interval."
        + about_hollow(inquiry.chances),
        chance_plot(points, inquiry.outcome, causes, last, label, inquiry.is_rate) if points else None,
    )
