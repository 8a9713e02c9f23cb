"""Plots of a classifier."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from errbar.arrays import Array, Label
from errbar.engine.task import Figure
from errbar.estimators.confusion_matrix import ConfusionMatrix
from errbar.reports import points
from errbar.reports.data import ReportData
from errbar.reports.figures import canvas
from errbar.reports.figures.canvas import Pen, axes, banded, each_model, of_model, text
from errbar.reports.points import Curve, NoPlotError
from errbar.reports.selection import MOST_ROWS, weakness
from errbar.reports.wording import amount, label_name, slice_values
from errbar.tasks.classification import curves

_MOST_IN_A_GRID, _MOST_CURVES, _MOST_BARS = 12, 4, 12


def per_class_accuracy(
    report: ReportData, *, model: str | None = None, ax: Axes | None = None
) -> Axes:
    """Each class's accuracy with its interval, or the weakest classes' if there are many.

    The dashed line is the mean over all the classes.
    """
    results = curves.class_accuracies(report, model)
    mean, title = float(np.mean([result.estimate for result in results])), "Accuracy by class"
    if len(results) > MOST_ROWS:
        title = f"The {_MOST_BARS} weakest of {len(results):,} classes"
        results = sorted(results, key=weakness)[:_MOST_BARS]
    ax = axes(ax, of_model(title, report, model), "accuracy", "true class")
    names = [text(label_name(result.label)) for result in results]
    canvas.forest(ax, names, [result.estimate for result in results], mean)
    return ax


def confusion_matrix(
    report: ReportData, *, model: str | None = None, ax: Axes | None = None
) -> Axes:
    """Counts shaded by their share of the true class, or with many classes the commonest errors."""
    matrix = curves.confusion_matrix(report, model=model)
    if len(matrix.classes) <= _MOST_IN_A_GRID:
        ax = axes(ax, of_model("Confusion matrix", report, model), "predicted class", "true class")
        _grid(ax, matrix)
        return ax
    wrong = [pair for pair in matrix.pairs() if pair[0] != pair[1]][:_MOST_BARS]
    if not wrong:
        raise NoPlotError("no class is mistaken for another, and there are too many for a grid")
    unit = "weight" if report.run.plan.request.weight else "rows"
    ax = axes(ax, of_model("The commonest mistakes", report, model), unit, "true → predicted")
    counts = [count for *_, count in wrong]
    bars = ax.barh(range(len(wrong)), counts, 0.65, color=canvas.BLUE)
    ax.bar_label(bars, list(map(amount, counts)), padding=3)
    ax.margins(x=0.12)
    names = [" → ".join(text(label_name(label), 14) for label in pair[:2]) for pair in wrong]
    canvas.named_rows(ax, names)
    return ax


def _grid(ax: Axes, matrix: ConfusionMatrix) -> None:
    counts, size = matrix.counts, len(matrix.classes)
    totals = counts.sum(axis=1, keepdims=True)
    # The root lets a few percent of errors show beside a diagonal near 100%.
    shade = np.sqrt(counts / np.where(totals > 0, totals, 1))
    ax.pcolormesh(*[np.arange(size + 1) - 0.5] * 2, shade, cmap="Blues", vmin=0, vmax=1.05)
    room = 48 // size
    for row, column in zip(*counts.nonzero(), strict=True):
        colour = "white" if shade[row, column] > 0.65 else "black"
        shown = _compact(counts[row, column], room)
        scale = "medium" if size <= 6 else "small"
        ax.text(column, row, shown, ha="center", va="center", color=colour, size=scale)
    names = [text(label_name(label), 16) for label in matrix.classes]
    slanted = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(size), names, **(slanted if max(map(len, names)) > room - 2 else {}))  # type: ignore[arg-type]
    ax.set_yticks(range(size), names)
    ax.set_ylim(size - 0.5, -0.5)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _compact(count: float, room: int) -> str:
    if len(exact := amount(count)) <= room:
        return exact
    unit, suffix = next(u for u in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (0, "")) if count >= u[0])
    scaled = count / (unit or 1)
    return f"{scaled:.0f}{suffix}" if scaled >= 10 else f"{scaled:.2g}{suffix}"


def _series(
    report: ReportData, label: Label | None, model: str | None
) -> tuple[str, list[tuple[Pen, Curve]]]:
    """What the curves are of, and one for each model, or else for each of a few classes."""
    if label is not None or len(report.classes) <= 2:
        series = each_model(report, model, curves.thresholds, label=label)
        return _for_class(report, label), series
    areas = curves.class_areas(report, model)
    subject = "for each class"
    if len(areas) > _MOST_CURVES + 1:
        areas = sorted(areas, key=weakness)[:_MOST_CURVES]
        subject = f"for the {_MOST_CURVES} weakest classes"
    pens = canvas.pens(_class_name(result.label) for result in areas)
    found = [curves.thresholds(report, label=result.label, model=model) for result in areas]
    return of_model(subject, report, model), list(zip(pens, found, strict=True))


def _for_class(report: ReportData, label: Label | None) -> str:
    return f"for class {text(label_name(curves.usual_class(report) if label is None else label))}"


def _class_name(label: Label | None) -> str:
    """A bare number in a legend could be anything."""
    return label_name(label) if isinstance(label, str) else f"class {label_name(label)}"


def roc(
    report: ReportData,
    *,
    label: Label | None = None,
    model: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Recall against the false positive rate. The band spans both rates' intervals."""
    subject, series = _series(report, label, model)
    return _roc(axes(ax, f"ROC {subject}", "false positive rate", "recall"), report, series)


def roc_by_slice(
    report: ReportData,
    *,
    by: str | Sequence[str] | None = None,
    label: Label | None = None,
    model: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The ROC curve in each slice, or in the five largest. By default, of the first slicing."""
    found, count = curves.slice_curves(report, by, label, model)
    title = f"ROC by {' and '.join(map(text, found[0][0]))}"
    title += canvas.some_of(found, count)
    pens = canvas.pens(slice_values(where) for where, _ in found)
    ax = axes(ax, of_model(title, report, model), "false positive rate", "recall")
    return _roc(ax, report, zip(pens, (curve for _, curve in found), strict=True))


def _roc(ax: Axes, report: ReportData, series: Iterable[tuple[Pen, Curve]]) -> Axes:
    lines = []
    for pen, curve in series:
        outline = [
            np.r_[0, curve[f"{name}_{upper}"], 1, curve[f"{name}_{lower}"][::-1]]
            for name, upper, lower in (("fpr", "low", "high"), ("recall", "high", "low"))
        ]
        if points.has_bands(report):
            ax.fill(*outline, color=pen.colour, alpha=0.16, linewidth=0)
        lines += ax.plot(np.r_[0, curve["fpr"]], np.r_[0, curve["recall"]], **pen.style)
    canvas.unit_square(ax, diagonal=True)
    canvas.legend(ax, lines)
    return ax


def _columns(curve: Curve, name: str) -> Iterator[Array]:
    return (curve[name + end] for end in ("", "_low", "_high"))


def precision_recall(
    report: ReportData,
    *,
    label: Label | None = None,
    model: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Precision, with its interval, against recall. Steps, since a straight line would flatter."""
    subject, series = _series(report, label, model)
    ax = axes(ax, f"Precision and recall {subject}", "recall", "precision")
    lines = []
    for pen, curve in series:
        gains = np.diff(curve["recall"], prepend=0) > 0
        heights = (np.r_[y[gains][0], y[gains]] for y in _columns(curve, "precision"))
        lines.append(
            banded(ax, pen, np.r_[0, curve["recall"][gains]], *heights, drawstyle="steps-pre")
        )
    canvas.unit_square(ax)
    canvas.legend(ax, lines)
    return ax


def gains(
    report: ReportData,
    *,
    label: Label | None = None,
    model: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The share of a class that is caught by acting on a share of the rows, from the top down."""
    series = each_model(report, model, curves.gains, label=label)
    ax = axes(ax, f"Gains {_for_class(report, label)}", "share of the rows acted on", "recall")
    names = "positive_rate", "recall", "recall_low", "recall_high"
    lines = [banded(ax, pen, *(np.r_[0, curve[x]] for x in names)) for pen, curve in series]
    canvas.unit_square(ax, diagonal=True)
    canvas.percents(ax.xaxis)
    canvas.legend(ax, lines)
    return ax


def decision_curve(
    report: ReportData,
    *,
    label: Label | None = None,
    model: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Net benefit against the probability at which one would act, beside acting on all or none."""
    series = each_model(report, model, curves.decision_curve, label=label)
    title = f"Decision curve {_for_class(report, label)}"
    ax = axes(ax, title, "probability at which to act", "net benefit")
    lines = [banded(ax, pen, x["threshold"], *_columns(x, "net_benefit")) for pen, x in series]
    widest = max((curve for _, curve in series), key=lambda curve: curve["threshold"][-1])
    x, grey = widest["threshold"], canvas.REFERENCE | {"linewidth": 0.9}
    lines += ax.plot(x, widest["all"], label="act on all", **grey)
    lines += ax.plot(x, 0 * x, label="act on none", **grey | {"linestyle": "-"})
    # No model can gain more than the share of positives, and any loss is as good as none.
    most = widest["all"][0] * (1 - x[0]) + x[0]
    ax.set(xlim=(0, x[-1]), ylim=(-0.25 * most, 1.2 * most))
    ax.locator_params(nbins=6)
    canvas.legend(ax, lines)
    return ax


def thresholds(
    report: ReportData,
    *,
    label: Label | None = None,
    model: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Precision, recall and F1 as the threshold rises."""
    curve = curves.thresholds(report, label=label, model=model)
    finite = np.flatnonzero(np.isfinite(curve["threshold"]))[::-1]
    if len(finite) < 2:
        raise NoPlotError("the scores are all the same, so no threshold tells rows apart")
    curve = {name: values[finite] for name, values in curve.items()}
    unit = curves.score_unit(report, points.model_index(report, model, "classification"))
    ax = axes(ax, of_model("Metrics by threshold", report, model), f"threshold ({unit})")
    *rates, f1 = canvas.pens(["precision", "recall", "f1"])
    x, steps = curve["threshold"], "steps-pre" if len(finite) < 100 else "default"
    lines = [banded(ax, pen, x, *_columns(curve, pen.name), drawstyle=steps) for pen in rates]
    canvas.legend(ax, [*lines, *ax.plot(x, curve["f1"], **f1.style, drawstyle=steps)])
    ax.set_ylim(-0.02, 1.02)
    return ax


def reliability(report: ReportData, *, model: str | None = None, ax: Axes | None = None) -> Axes:
    """How often a stated probability comes true. A calibrated model lies on the diagonal."""
    series = each_model(report, model, curves.reliability)
    two = len(report.classes) <= 2
    subject = f"class {text(label_name(curves.usual_class(report)))}" if two else "the top class"
    ax = axes(ax, "Reliability", f"stated probability of {subject}", "share that came true")
    lines, drawn = [], []
    for pen, curve in series:
        x, (y, low, high) = curve["confidence"], _columns(curve, "observed")
        ax.vlines(x, low, high, colors=pen.colour, linewidth=1, alpha=0.6)
        lines += ax.plot(x, y, marker="o", markersize=4, **pen.style)
        drawn += [*x, *y, *low, *high]
    canvas.unit_square(ax, diagonal=True)
    # A rare event's points, or a confident model's, would otherwise crowd in a corner.
    least, most = np.nanmin(drawn), np.nanmax(drawn)
    if 0 < (span := most - least) < 0.5:
        ax.set(xlim=(limits := (least - span / 30, most + span / 30)), ylim=limits)
    canvas.legend(ax, lines)
    return ax


FIGURES = (
    Figure(
        per_class_accuracy,
        "The share of each class's rows predicted right. The dashed line is the mean over all "
        "classes.",
        lambda rows: min(0.8 + 0.6 * rows, max(canvas.SIZE[1], 0.8 + 0.17 * rows)),
    ),
    Figure(confusion_matrix, "Where the rows of each true class end up."),
    Figure(
        roc,
        "What each threshold catches, against its false alarms. Nearer the top left is better; the "
        "diagonal is chance.",
    ),
    Figure(
        precision_recall,
        "How often a positive call is right, as more of the class is caught. Nearer the top right "
        "is better.",
    ),
    Figure(
        reliability,
        "On the diagonal, probabilities mean what they say. Below it they are too high, and above "
        "it too low.",
    ),
    Figure(thresholds, "A row is called positive at or above the threshold."),
    Figure(
        gains, "What acting on the highest-scored rows catches. The diagonal is picking at random."
    ),
    Figure(
        decision_curve,
        "True positives a row, less false ones at the threshold's odds. The model is worth using "
        "where it is above both grey lines.",
    ),
    Figure(roc_by_slice, "Curves that part mean that the scores order some slices' rows better."),
)
