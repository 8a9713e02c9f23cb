"""Paired differences, and what they amount to in plain words."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from errbar.engine.results import Difference
from errbar.errors import counted
from errbar.reports.data import ReportData
from errbar.reports.document import Cell, Column, Number, Section, Table, Tone, Word, shown
from errbar.reports.sections.estimates import MOST_MODELS, round_up
from errbar.reports.selection import Chosen, grouped, that_differ
from errbar.reports.wording import (
    amount,
    label_name,
    p_value,
    roughly,
    sentences,
    series,
    slice_name,
    slice_values,
    with_interval,
)

TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "undecided": "quiet"}
METRIC = Column("metric", lambda found: found.metric, "key")
D = TypeVar("D", bound=Difference)


def verdict(report: ReportData) -> str:
    """What the comparison concludes, for each candidate."""
    if report.level is None:
        return "With no confidence level there are no tests or verdicts." * bool(report.comparisons)
    if len(report.models) > MOST_MODELS:
        return " ".join(_of_many(report))
    by_candidate = grouped(report.comparisons, lambda found: found.candidate)
    return " ".join(text for own in by_candidate.values() for text in _conclusions(report, own))


def _of_many(report: ReportData) -> Iterator[str]:
    """A count for each metric, where sentences on each candidate would be too many to read."""
    judged = (x for x in report.comparisons if x.verdict and not x.slice and x.label is None)
    for metric, own in grouped(judged, lambda found: found.metric).items():
        counts = Counter(str(found.verdict) for found in own)
        tally = series(f"{counts[word]:,} {word}" for word in TONES if counts[word])
        yield f"Against {report.models[0]} in {metric}: {tally}."
    yield f"To rank all {len(report.models):,} models against one another, use leaderboard."


def _conclusions(report: ReportData, differences: Sequence[Difference]) -> Iterator[str]:
    old, new = differences[0].baseline, differences[0].candidate
    whole = grouped((found for found in differences if not found.slice), lambda d: d.verdict)
    parts = report.run.plan.task.parts
    claims = [(word, _metrics(whole[word], parts)) for word in ("worse", "better") if word in whole]
    if claims:
        (word, metrics), *other = claims
        contrary = "".join(f", but {word} in {metrics}" for word, metrics in other)
        yield f"{new} is {word} than {old} in {metrics}{contrary}."
    if undecided := whole.get("undecided"):
        pair = "them apart" if claims else f"{new} from {old}"
        if all({note.code for note in found.notes} == {"identical"} for found in undecided):
            yield f"{new} and {old} make identical predictions."
        else:
            yield f"This data cannot tell {pair} in {_metrics(undecided, parts)}."
            planned = (x for x in undecided if x.label is None and _can_plan(x))
            if least := series((f"{roughly(x.detectable())} in {x.metric}" for x in planned), 50):
                yield f"It would find a true difference of {least} 80% of the time."
    worse = dict.fromkeys(
        slice_name(d.slice) for d in differences if d.slice and d.verdict == "worse"
    )
    if worse:
        yield f"{new} is worse in {counted(len(worse), 'slice')}: {series(worse, 3)}."


def _can_plan(found: Difference) -> bool:
    return (found.candidate_value.level or 0) > 0.2 and math.isfinite(found.error)


def _metrics(differences: Sequence[Difference], parts: tuple[str, str]) -> str:
    return series(
        metric if own[0].label is None else f"{metric} for {counted(len(own), *parts)}"
        for metric, own in grouped(differences, lambda found: found.metric).items()
    )


def tabled(report: ReportData) -> list[Difference]:
    """The differences that a reader is shown. A leaderboard's ranks stand for its many."""
    return [] if report.rankings else report.comparisons


def noted(report: ReportData) -> list[Difference]:
    """Those, or else a leaderboard's differences from its leader on the whole data."""
    ranked = (x.from_leader for ranking in report.rankings[:1] for x in ranking.standings)
    return [*tabled(report), *filter(None, ranked)]


def overall(report: ReportData) -> Iterator[Section]:
    """Each candidate against the baseline, on the whole data and then by class."""
    whole = [found for found in tabled(report) if not found.slice]
    if len(report.models) > MOST_MODELS and (plain := [x for x in whole if x.label is None]):
        table = _table(report, by_metric(plain), Column("model", lambda x: x.candidate, "key"))
        yield Section("metrics", f"Each model minus {report.models[0]}", [table])
        whole = [found for found in whole if found.label is not None]
    for (name, classes), own in grouped(
        whole, lambda x: (x.candidate, x.label is not None)
    ).items():
        title, part = f"{name} minus {own[0].baseline}", own[0].asked.part
        if classes:
            table = _table(report, own, Column(part, lambda x: label_name(x.label), "key"))
            yield Section("classes", f"{title}, by {part}", [table])
        else:
            yield Section("metrics", title, [_table(report, own)])


def by_slice(report: ReportData) -> Iterator[Section]:
    """Each candidate against the baseline, for each slicing."""
    sliced = (found for found in tabled(report) if found.slice)
    for (names, candidate), own in grouped(sliced, lambda d: (tuple(d.slice), d.candidate)).items():
        title = f"{candidate} minus {own[0].baseline}, by {' and '.join(names)}"
        yield Section("slices", title, [_table(report, own, slice_column(own[0]))])


def by_metric(differences: Iterable[D]) -> list[D]:
    """The same, with each metric's together."""
    return [x for own in grouped(differences, lambda found: found.metric).values() for x in own]


def slice_column(example: Difference) -> Column:
    """The column that names each difference's slice, and any class in it."""

    def name(found: Difference) -> str:
        label = "" if found.label is None else f", {found.asked.part} {label_name(found.label)}"
        return slice_values(found.slice) + label

    return Column(", ".join(example.slice), name, "key")


def _table(report: ReportData, differences: Sequence[Difference], *keys: Column) -> Table:
    first, level = differences[0], report.level
    adjusted = any(found.adjusted_p_value is not None for found in differences)
    # The whole data's own values are in the table of the models, with their intervals.
    valued = bool(first.slice) or first.label is not None
    heading = "difference" if valued else with_interval("difference", level)
    columns = [
        METRIC,
        *keys,
        Column("n", lambda x: amount(x.candidate_value.n), optional=True, when=valued),
        Column(first.baseline, lambda x: shown(x.baseline_value), when=valued),
        Column(first.candidate, lambda x: shown(x.candidate_value), when=valued),
        Column(heading, lambda x: Number.of(x, scale=None if keys else _scale(x)), "estimate"),
        Column("p", lambda x: p_value(x.p_value), when=level),
        Column("Holm p", lambda x: p_value(x.adjusted_p_value), when=level and adjusted),
        Column("verdict", _verdict, "text", when=level),
    ]
    chosen = that_differ(report.run, differences) if valued else Chosen(range(len(differences)))
    tests = [_tally(differences) * bool(chosen.reason), basis(differences)] if level else []
    table = Table(columns, differences, grouped=bool(keys))
    return table.excerpt(chosen, sentences(chosen.reason, *tests))


def _verdict(found: Difference) -> Cell:
    return Word(found.verdict, TONES[found.verdict]) if found.verdict else ""


def _scale(found: Difference) -> tuple[float, float] | None:
    sizes = [abs(x) for x in (found.difference, found.low, found.high) if math.isfinite(x)]
    reach = round_up(max(sizes, default=0.0))
    return (-reach, reach) if reach else None


def _tally(differences: Sequence[Difference]) -> str:
    counts = Counter(found.verdict for found in differences)
    parts = [
        f"{counts[word]:,} {word}" for word in ("worse", "better", "undecided") if counts[word]
    ]
    return f"In all: {', '.join(parts)}." if parts else ""


def basis(differences: Sequence[Difference]) -> str:
    """Which p-value the verdicts rest on."""
    bound = f"{1 - (differences[0].candidate_value.level or 0):.6g}"
    if all(found.adjusted_p_value is None for found in differences):
        return f"A verdict needs p < {bound}, unadjusted."
    return f"A verdict needs Holm p < {bound}: p adjusted for each metric's several tests."
