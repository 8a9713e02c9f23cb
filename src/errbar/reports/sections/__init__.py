"""A report's content, described once for every format."""

from collections.abc import Sequence

from errbar.reports.data import ReportData
from errbar.reports.document import Document
from errbar.reports.sections import (
    details,
    differences,
    estimates,
    findings,
    fitting,
    gaps,
    heading,
    leaderboard,
    no_skill,
)
from errbar.reports.sections.notes import merged_notes
from errbar.reports.wording import sentences

_SECTIONS = (
    fitting.fit,
    leaderboard.overall,
    estimates.overall,
    differences.overall,
    estimates.by_class,
    details.confusion_matrices,
    estimates.by_slice,
    differences.by_slice,
    leaderboard.by_slice,
    gaps.tables,
    findings.weakest_slices,
    details.worst_rows,
    details.per_query,
    fitting.weights,
    findings.gate,
)


def describe(report: ReportData) -> Document:
    """Everything that a reader is shown, in order."""
    return Document(
        heading.title(report),
        heading.columns(report),
        heading.settled(report),
        verdict(report),
        [section for sections in _SECTIONS for section in sections(report)],
        merged_notes(report),
        report.title or "",
    )


def verdict(report: ReportData, values: Sequence[str] = ()) -> str:
    """What the report concludes, around any sentences on the `values` themselves."""
    opening = leaderboard.verdict(report) if report.rankings else differences.verdict(report)
    if report.threshold is not None:
        opening = (
            f"The best threshold for {report.results[0].metric} is {report.threshold!r}. The "
            "results are cross-fitted: those to expect of it on new rows."
        )
    return sentences(opening, no_skill.verdict(report), *values, gaps.verdict(report))
