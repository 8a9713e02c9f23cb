"""Gaps between slices and their references, and what they amount to in plain words."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from errbar.engine.estimate import rounded
from errbar.engine.gaps import PREVIOUS, REST
from errbar.engine.results import Gap
from errbar.reports.data import ReportData
from errbar.reports.document import Cell, Column, Number, Section, Table, Word, shown
from errbar.reports.sections import differences
from errbar.reports.selection import grouped, step_name, that_differ
from errbar.reports.wording import (
    p_value,
    place,
    roughly,
    sentences,
    series,
    slice_name,
    slice_values,
)

_MOST_REACHES = 2


class _Ratio(Number):
    def texts(self) -> tuple[str, ...]:
        """An upper end that is far off does not round the other two numbers away."""
        value, low, high = self[:3]
        if not 0 < 5 * (value - low) < high - value < math.inf:
            return super().texts()
        return *rounded(value, low, value)[:2], rounded(value, value, high)[2]


def tabled(report: ReportData) -> list[Gap]:
    """The gaps that are shown: per-class ones only if there are no others."""
    return [gap for gap in report.gaps if gap.label is None] or report.gaps


def _deciding_p(gap: Gap) -> float:
    return gap.p_value if gap.adjusted_p_value is None else gap.adjusted_p_value


def direction(gap: Gap) -> str:
    """Whether a slice is shown to be "higher" or "lower" than its reference; else nothing."""
    if (level := gap.candidate_value.level) and _deciding_p(gap) < 1 - level:
        return "higher" if gap.difference > 0 else "lower"
    return ""


def column_of(gap: Gap) -> str:
    """The column in which a slice and its reference differ."""
    return next(name for name, value in gap.slice.items() if gap.reference[name] != value)


def reference_name(report: ReportData, gap: Gap) -> str:
    """What the slices of a gap's column are held against."""
    column = column_of(gap)
    if report.reference_rules[column] == PREVIOUS:
        return f"the previous {step_name(report.run, column)}"
    if report.reference_rules[column] == REST:
        return "the rest"
    return slice_name({column: gap.reference[column]})


def verdict(report: ReportData) -> str:
    """Each metric's largest gap that is shown, and how large those that are not could be."""
    if report.level is None:
        return ""
    said, unshown, untested = [], [], []
    for metric, own in grouped(tabled(report), lambda gap: gap.metric).items():
        if all(math.isnan(gap.p_value) for gap in own):
            untested.append(metric)
        elif found := [gap for gap in own if direction(gap)]:
            said.append(_largest(report, found))
        else:
            unshown.append(own)
    if unshown:
        source = series(reference_name(report, gap) for own in unshown for gap in own)
        reaches = ((_reach(own), own[0].metric) for own in unshown[:_MOST_REACHES])
        reach = series(f"{roughly(size)} in {metric}" for size, metric in reaches if size)
        said.append(
            f"No gap from {source} is shown in {series(own[0].metric for own in unshown)}"
            + (f", though the intervals leave room for up to {reach}." if reach else ".")
        )
    if untested:
        said.append(f"No gap in {series(untested)} could be tested; the notes say why.")
    return sentences(*said)


def _largest(report: ReportData, gaps: Sequence[Gap]) -> str:
    gap = max(gaps, key=lambda gap: abs(gap.difference))
    rest = report.reference_rules[column_of(gap)] == REST
    more = f", the largest of {len(gaps):,} gaps shown" * (len(gaps) > 1)
    return (
        f"{gap.metric}{report.naming(gap.model, ' of ')} is {direction(gap)} for {place(gap)} "
        f"than for {'the rest' if rest else slice_name(gap.reference)} "
        f"({shown(gap.candidate_value)} against {shown(gap.baseline_value)}){more}."
    )


def _reach(gaps: Sequence[Gap]) -> float:
    """The largest gap that the intervals allow; 0 if any has no end."""
    ends = [abs(end) for gap in gaps for end in (gap.low, gap.high)]
    return max(ends) if all(map(math.isfinite, ends)) else 0.0


def tables(report: ReportData) -> Iterator[Section]:
    """A table for each slicing, reference and model."""
    every = grouped(tabled(report), lambda gap: (tuple(gap.slice), column_of(gap), gap.model))
    for (names, _, model), own in every.items():
        title = f"Gaps from {reference_name(report, own[0])}"
        title += f", by {' and '.join(names)}" * (len(names) > 1 or title.endswith("the rest"))
        table = _table(report, differences.by_metric(own))
        yield Section("gaps", title + report.naming(model), [table])


def _table(report: ReportData, gaps: Sequence[Gap]) -> Table:
    tested = any(not math.isnan(gap.p_value) for gap in gaps)
    adjusted = any(gap.adjusted_p_value is not None for gap in gaps)
    steps = report.reference_rules[column_of(gaps[0])] == PREVIOUS
    columns = [
        differences.METRIC,
        differences.slice_column(gaps[0]),
        Column("against", lambda x: slice_values(x.reference), "text", optional=True, when=steps),
        Column("value", lambda gap: shown(gap.candidate_value), optional=True),
        Column("reference", lambda gap: shown(gap.baseline_value), optional=True),
        Column("gap", Number.of, "estimate"),
        Column("ratio", _ratio, "estimate", when=any(gap.ratio is not None for gap in gaps)),
        Column("Holm p" if adjusted else "p", lambda gap: p_value(_deciding_p(gap)), when=tested),
        Column("verdict", _verdict, "text", when=report.level),
    ]
    chosen, basis = that_differ(report.run, gaps), differences.basis(gaps) * tested
    caption = sentences("A gap is the slice minus its reference.", chosen.reason, basis)
    return Table(columns, gaps, grouped=True).excerpt(chosen, caption)


def _ratio(gap: Any) -> Cell:
    return "" if gap.ratio is None else _Ratio(gap.ratio, gap.ratio_low, gap.ratio_high)


def _verdict(gap: Gap) -> Word:
    word = gap.verdict or direction(gap) or "undecided"
    return Word(word, differences.TONES.get(word, "caution"))
