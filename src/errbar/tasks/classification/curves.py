"""A classifier's curves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, cast

import numpy as np
from scipy import special

from errbar.arrays import Array, Label
from errbar.data.labels import as_label, as_text
from errbar.engine.results import Result, Slice
from errbar.engine.slices import Slicer
from errbar.errors import listing, quote
from errbar.estimators.base import Grouping, View
from errbar.estimators.confusion_matrix import ConfusionMatrix, Tabulation
from errbar.inference.variance import normal_quantile
from errbar.metrics.parsing import parse
from errbar.reports import points
from errbar.reports.data import ReportData
from errbar.reports.points import Curve, Descending, NoPlotError, Points, shares
from errbar.reports.wording import slice_values
from errbar.summaries.counts import CountsOf
from errbar.tasks.classification.histograms import SCORE_HISTOGRAM
from errbar.tasks.classification.schema import ClassSchema

_STEPS, _MOST_SLICES, _CROWDED = 100, 5, 0.8
_NO_SCORES = "each class's scores were not kept; add roc_auc to `metrics`, without `approximate`"


def _schema(report: ReportData) -> ClassSchema:
    return cast(ClassSchema, report.run.plan.schema)


def _decisions(report: ReportData, model: str | None) -> int:
    index = points.model_index(report, model, "classification")
    if CountsOf((index,)).key not in report.run.state.summaries:
        raise NoPlotError("this plot needs predicted labels; add accuracy to `metrics`")
    return index


def class_accuracies(report: ReportData, model: str | None) -> list[Result]:
    """The results of the classes that occur in the truth."""
    bound = parse("per_class_accuracy")
    results = points.measured(report, bound, _decisions(report, model), report.level)
    return [result for result in results if not np.isnan(result.estimate)]


def per_class_accuracy(report: ReportData, *, model: str | None = None) -> Curve:
    """For each `label` in the truth, its accuracy as `value`, `low` and `high`, and `n`."""
    results = class_accuracies(report, model)
    return {"label": np.array([result.label for result in results])} | points.estimates(results)


def confusion_matrix(report: ReportData, *, model: str | None = None) -> ConfusionMatrix:
    """The whole data's matrix, whether or not it was among the metrics."""
    index, state = _decisions(report, model), report.run.state
    grouping = Grouping(points.whole_group(report), 1)
    return Tabulation().matrices(View(state.summaries, grouping, None, report.classes), index)[0]


def score_unit(report: ReportData, index: int) -> Literal["probability", "log-odds", "score"]:
    """What a model's thresholds are in."""
    kind = report.run.plan.request.models[index].kind
    return "log-odds" if kind == "logits" else "score" if kind == "score" else "probability"


def _in_log_odds(report: ReportData, index: int) -> bool:
    """Whether what was kept is: a histogram of several logits a row holds probabilities."""
    one_column = not _schema(report).columns[index]
    return score_unit(report, index) == "log-odds" and bool(one_column or points.kept_rows(report))


def usual_class(report: ReportData) -> Label:
    """Of two classes, the one that curves are of."""
    return report.classes[-1] if report.positive is None else report.positive


def _scored(report: ReportData, model: str | None) -> int:
    index, plan = points.model_index(report, model, "classification"), report.run.plan
    if not plan.request.models[index].numbers or not plan.request.truth or _schema(report).soft:
        raise NoPlotError("this plot needs true labels, and `proba`, `logits` or `score`")
    return index


def class_areas(report: ReportData, model: str | None) -> list[Result]:
    """The AUC of each class that has one."""
    index = _scored(report, model)
    if not points.kept_rows(report):
        raise NoPlotError(_NO_SCORES)
    areas = points.measured(report, parse("roc_auc(average=none)"), index, None)
    if not (areas := [result for result in areas if not np.isnan(result.estimate)]):
        raise NoPlotError("this plot needs rows of at least two classes")
    return areas


def _against_rest(report: ReportData, index: int, label: Label | None) -> Points:
    """Whether each row is of a class, and its score for that class."""
    if label is None and len(report.classes) > 2:
        raise NoPlotError(f"say which class as `label`: {listing(report.classes)}")
    names = list(map(as_text, report.classes))
    label = usual_class(report) if label is None else as_label(label)
    if as_text(label) not in names:
        raise NoPlotError(f"there is no class {quote(label)}, only {listing(report.classes)}")
    code = names.index(as_text(label))
    usual = len(names) <= 2 and report.classes[code] == usual_class(report)
    if kept := points.kept_rows(report):
        chunks = kept.columns[f"model{index}"]
        if chunks[0].ndim == 1 and not usual:
            raise NoPlotError(f"the one column speaks for {quote(report.positive)} alone")
        scores = np.concatenate([c if c.ndim == 1 else c[:, code] for c in chunks], dtype=float)
        return points.of_rows(report, kept, kept.column("truth") == code, scores)
    if not usual:
        raise NoPlotError(_NO_SCORES)
    return points.of_histogram(report, replace(SCORE_HISTOGRAM, model=index))


def thresholds(
    report: ReportData, *, label: Label | None = None, model: str | None = None
) -> Curve:
    """At each `threshold`, falling: `recall`, `precision`, `fpr`, `f1` and `positive_rate`.

    They are of `score >= threshold`. The first three also have `_low` and `_high`. With more than
    two classes, `label` is taken against the rest. Where there are many scores, the thresholds are
    quantiles of each side's.
    """
    return _rates(report, index := _scored(report, model), _against_rest(report, index, label))


def _sides(scored: Points) -> tuple[Descending, Descending]:
    """The positives' scores and the negatives'."""
    sides = [scored.where(scored.columns[0] == outcome) for outcome in (1, 0)]
    if not all(len(side.columns[1]) for side in sides):
        raise NoPlotError("this plot needs rows of both the class and the rest")
    positives, negatives = (Descending(side.columns[1], side.sums) for side in sides)
    return positives, negatives


def _rates(report: ReportData, index: int, scored: Points) -> Curve:
    positives, negatives = _sides(scored)
    cuts = np.unique(np.concatenate([_cuts(positives), _cuts(negatives)]))[::-1]
    hits, misses = positives.at_or_above(cuts), negatives.at_or_above(cuts)
    if score_unit(report, index) == "log-odds" and not _in_log_odds(report, index):
        cuts = special.logit(cuts)
    return (
        {"threshold": cuts}
        | shares(report, "recall", hits[0], positives.total)
        | shares(report, "precision", hits[0], hits + misses)
        | shares(report, "fpr", misses[0], negatives.total)
        | {"f1": 2 * hits[0] / (hits[0] + misses[0] + positives.total[0])}
        | {"positive_rate": (hits[0] + misses[0]) / (positives.total[0] + negatives.total[0])}
    )


def _cuts(side: Descending) -> Array:
    """Quantiles that crowd at both ends, where a good model's curves bend."""
    if len(side.negated) <= 2 * _STEPS:
        return -side.negated + 0.0
    return side.quantiles(np.sin(np.linspace(0, np.pi / 2, _STEPS + 1)) ** 2)


def _chosen(curve: Curve, *names: str) -> Curve:
    return {name: x for name, x in curve.items() if name.startswith(("threshold", *names))}


def roc(report: ReportData, *, label: Label | None = None, model: str | None = None) -> Curve:
    """The columns of `thresholds` for `fpr` and `recall`."""
    return _chosen(thresholds(report, label=label, model=model), "fpr", "recall")


def precision_recall(
    report: ReportData, *, label: Label | None = None, model: str | None = None
) -> Curve:
    """The columns of `thresholds` for `precision` and `recall`."""
    return _chosen(thresholds(report, label=label, model=model), "precision", "recall")


def gains(report: ReportData, *, label: Label | None = None, model: str | None = None) -> Curve:
    """The columns of `thresholds` for `positive_rate` and `recall`."""
    return _chosen(thresholds(report, label=label, model=model), "positive_rate", "recall")


def slice_curves(
    report: ReportData, by: str | Sequence[str] | None, label: Label | None, model: str | None
) -> tuple[list[tuple[Slice, Curve]], int]:
    """The ROC curves of the largest slices that hold both sides, and the number of all slices."""
    index = _scored(report, model)
    if not (names := points.slicing(report, by)):
        raise NoPlotError("this plot needs slices; pass `by`")
    if not (kept := points.kept_rows(report)):
        raise NoPlotError(_NO_SCORES)
    group, slices = Slicer(*report.run).slices(names)
    scored, group = _against_rest(report, index, label), group[kept.column("cell")]
    rows, hits = (np.bincount(group, x, len(slices)) for x in (None, scored.columns[0]))
    usable = np.flatnonzero((hits > 0) & (hits < rows))
    if not len(usable):
        raise NoPlotError("this plot needs a slice with rows of both the class and the rest")
    shown = np.sort(usable[np.argsort(-rows[usable], kind="stable")[:_MOST_SLICES]])
    found = (_rates(report, index, scored.where(group == code)) for code in shown)
    curves = [_chosen(curve, "fpr", "recall") for curve in found]
    return list(zip((slices[code] for code in shown), curves, strict=True)), len(slices)


def roc_by_slice(
    report: ReportData,
    *,
    by: str | Sequence[str] | None = None,
    label: Label | None = None,
    model: str | None = None,
) -> Curve:
    """The columns of `roc` for each of the five largest slices in turn, and its name as `slice`."""
    found, _ = slice_curves(report, by, label, model)
    named = [{"slice": np.full(len(x["fpr"]), slice_values(where))} | x for where, x in found]
    return {name: np.concatenate([curve[name] for curve in named]) for name in named[0]}


def _stating(report: ReportData, model: str | None) -> int:
    if score_unit(report, index := _scored(report, model)) == "score":
        raise NoPlotError("this plot is of probabilities; pass `proba` or `logits`")
    return index


def _as_probabilities(report: ReportData, index: int, values: Array) -> Array:
    return special.expit(values) if _in_log_odds(report, index) else np.clip(values, 0, 1)


def decision_curve(
    report: ReportData, *, label: Label | None = None, model: str | None = None
) -> Curve:
    """At each probability as a `threshold`: the `net_benefit`, and that of acting on `all` rows.

    The thresholds rise until only a tenth of the positives reach them.
    """
    scored = _against_rest(report, index := _stating(report, model), label)
    stated = _as_probabilities(report, index, scored.centres(1))
    positives, negatives = _sides(replace(scored, columns=[scored.columns[0], stated]))
    whole, squares = (positives.total + negatives.total)[:, 0]
    share = positives.total[0, 0] / whole
    last = min(max(positives.quantiles(np.array([0.9]))[0], 2 * share), 0.99)
    cuts = np.linspace(0, last, _STEPS + 1)[1:]
    hits, misses, odds = positives.at_or_above(cuts), negatives.at_or_above(cuts), cuts / (1 - cuts)
    value, arm = (hits[0] - odds * misses[0]) / whole, np.full(len(cuts), np.nan)
    if report.level is not None and points.has_bands(report):
        rest = np.maximum(squares - hits[1] - misses[1], 0)
        spread = hits[1] * (1 - value) ** 2 + misses[1] * (odds + value) ** 2 + rest * value**2
        arm = normal_quantile(report.level) * np.sqrt(spread) / whole
    return {
        "threshold": cuts,
        "net_benefit": value,
        "net_benefit_low": value - arm,
        "net_benefit_high": value + arm,
        "all": share - (1 - share) * odds,
    }


def reliability(report: ReportData, *, model: str | None = None, bins: int = 10) -> Curve:
    """For each bin that has rows: its `weight`, mean `confidence`, and the share `observed`.

    As in ece, it is of the positive class with two classes, and of the top class with more. The
    bins are of equal width, or of equal weight if one of those would hold over 80% of it.
    """
    index = _stating(report, model)
    if len(report.classes) <= 2:
        stated = _against_rest(report, index, None)
    elif kept := points.kept_rows(report):
        chunks = kept.columns[f"model{index}"]
        right = np.concatenate([chunk.argmax(axis=1) for chunk in chunks]) == kept.column("truth")
        top = np.concatenate([chunk.max(axis=1) for chunk in chunks], dtype=float)
        stated = points.of_rows(report, kept, right, top)
    else:
        stated = points.of_histogram(report, replace(SCORE_HISTOGRAM, model=index))
    values = _as_probabilities(report, index, stated.centres(1))
    codes = np.searchsorted(edges := np.arange(1, bins) / bins, values, side="right")
    sums, weight = stated.binned(codes, bins), 1.0 if stated.weight is None else stated.weight
    if sums[0].max() > _CROWDED * sums[0].sum():
        codes = np.searchsorted(Descending(values, stated.sums).quantiles(edges), values)
        sums = stated.binned(codes, bins)
    filled = sums[0] > 0
    total, hits = (
        np.bincount(codes, x * weight, bins)[filled] for x in (values, stated.columns[0])
    )
    return {"weight": sums[0, filled], "confidence": total / sums[0, filled]} | shares(
        report, "observed", hits, sums[:, filled]
    )
