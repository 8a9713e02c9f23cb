"""What the plots share: axes, colours, labels, bands and forests."""

from collections.abc import Callable, Iterable, Sequence, Sized
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from errbar.arrays import Array
from errbar.engine.estimate import Estimate
from errbar.engine.results import Difference
from errbar.reports.data import ReportData
from errbar.reports.document import Number
from errbar.reports.escape import plain
from errbar.reports.points import Curve
from errbar.reports.wording import shortened

# Okabe and Ito's colours, which colour-blind readers can tell apart. Dashes serve in grey print.
BLUE, VERMILION, GREEN = "#0072b2", "#d55e00", "#009e73"
GREY = "#6b7280"
_COLOURS = BLUE, VERMILION, GREEN, "#cc79a7", "#e69f00", "#56b4e9"
_DASHES = "-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5))
SIZE = 4.5, 3.5
# The style of a line that others are held against.
REFERENCE: Any = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (3, 2)), "zorder": 1}


class Pen(NamedTuple):
    """One series: its name in the legend, and how its line is drawn."""

    name: str
    colour: str
    dashes: Any

    @property
    def style(self) -> dict[str, Any]:
        """Keywords for `Axes.plot`."""
        return {"color": self.colour, "linestyle": self.dashes, "label": text(self.name)}


def pens(names: Iterable[str]) -> list[Pen]:
    """A pen for each name."""
    return list(map(Pen, names, cycle(_COLOURS), cycle(_DASHES)))


def each_model(
    report: ReportData, model: str | None, curve: Callable[..., Curve], **keywords: Any
) -> list[tuple[Pen, Curve]]:
    """A pen and a curve for every model, unless one is named."""
    names = report.models if model is None else [report.lookup.model(model)]
    return [(pen, curve(report, model=pen.name, **keywords)) for pen in pens(names)]


def text(raw: str, most: int = 26) -> str:
    """Text from the data, short enough to fit and never read as mathematics."""
    shown = plain(raw)
    return shortened(shown, most if shown.isascii() else most * 2 // 3).replace("$", r"\$")


def of_model(title: str, report: ReportData, model: str | None) -> str:
    """The title of a plot that shows only one model."""
    return title + report.naming(text(report.lookup.model(model)))


def some_of(shown: Sized, total: int, noun: str = " slices") -> str:
    """The end of the title of a plot that leaves some out."""
    return f", {len(shown)} of {total:,}{noun}" if len(shown) < total else ""


def axes(ax: Axes | None, title: str, x: str = "", y: str = "") -> Axes:
    """The given axes or new ones, labelled."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set(xlabel=x, ylabel=y)
    ax.set_title(title, loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def unit_square(ax: Axes, *, diagonal: bool = False) -> None:
    """Both axes from 0 to 1, with room for a line along an edge."""
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if diagonal:
        ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.7, zorder=1)


def percents(axis: Any) -> None:
    """Show an axis of shares as percentages."""
    axis.set_major_formatter(lambda share, _: f"{100 * share:.6g}%")
    axis.get_major_locator().set_params(nbins=6, steps=[1, 2, 5, 10])


def legend(ax: Axes, lines: Sequence[Any]) -> None:
    """Name the lines below the axes, where no curve can run through the names."""
    if len(lines) > 1:
        names = [line.get_label() for line in lines]
        across = max(1, min(len(names), 50 // (max(map(len, names)) + 6)))
        ax.legend(
            lines, names, loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=3.6,
            ncols=across, frameon=False, columnspacing=1.2, handletextpad=0.5,
        )  # fmt: skip


def banded(ax: Axes, pen: Pen, x: Array, y: Array, low: Array, high: Array, **more: Any) -> Any:
    """A line, over the band of its intervals."""
    if np.isfinite(low).any():
        step = "pre" if more.get("drawstyle") == "steps-pre" else None
        ax.fill_between(x, low, high, color=pen.colour, alpha=0.16, linewidth=0, step=step)  # type: ignore[arg-type]
    return ax.plot(x, y, **pen.style, **more)[0]


def forest(
    ax: Axes,
    names: Sequence[str],
    found: Iterable[Estimate | Difference],
    reference: float | None = None,
    colours: Sequence[str] | None = None,
) -> None:
    """A row for each number, top down. An arrow marks an interval that has no end."""
    numbers = list(map(Number.of, found))
    value, low, high = np.array([number[:3] for number in numbers], float).T
    every = np.concatenate([value, low, high, [np.nan if reference is None else reference]])
    finite = every[np.isfinite(every)]
    least, most = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
    margin = (most - least) * 0.06 or abs(most) * 0.1 or 0.1
    rows, shades = np.arange(len(names)), np.array(colours or [BLUE] * len(names))
    ends = np.clip([low, high], least - margin / 2, most + margin / 2)
    ax.hlines(rows, ends[0], ends[1], colors=list(shades), linewidth=1.5)
    ax.scatter(value, rows, s=22, c=shades, zorder=3)
    for end, drawn, marker in zip((low, high), ends, "<>", strict=True):
        if (open_ended := np.isinf(end)).any():
            ax.scatter(drawn[open_ended], rows[open_ended], 18, shades[open_ended], marker=marker)
    for row in rows[~np.isfinite(value)]:
        ax.text(least, row, numbers[row].shown, color=GREY, va="center", style="italic")
    if reference is not None and np.isfinite(reference):
        ax.axvline(reference, **REFERENCE)
    ax.set_xlim(least - margin, most + margin)
    ax.locator_params(axis="x", nbins=5)
    named_rows(ax, names)


def forest_height(rows: int) -> float:
    """In inches."""
    return 0.8 + 0.22 * max(rows, 3)


def named_rows(ax: Axes, names: Sequence[str]) -> None:
    """Label rows 0, 1, ... from the top."""
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="x", color="#e5e7eb", linewidth=0.6)
    ax.set_axisbelow(True)
