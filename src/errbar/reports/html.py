"""A report as one offline page, and as a fragment for a notebook."""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import PurePath
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from errbar.reports import framing
from errbar.reports.data import ReportData
from errbar.reports.document import Explained, Number, Table, Word
from errbar.reports.escape import plain, prose
from errbar.reports.sections import describe
from errbar.reports.sections.findings import OUTCOME_TONES
from errbar.reports.wording import amount, series, shortened

MOST_BYTES = 1_000_000
_LONGEST_CELL, _LONGEST_TEXT = 120, 4000


class Room(NamedTuple):
    """The most rows in a table, and the most cells in the folded, whole form of one."""

    rows: int
    folded_cells: int


_ROOMS = Room(250, 6000), Room(250, 0), Room(15, 0), Room(3, 0)


def page(report: ReportData, flags: Mapping[str, str]) -> str:
    """The whole page. Tables give up rows until it is small enough to send."""
    from errbar.reports.figures import gallery

    files = ", ".join(report.sources).split(", ") if report.run.state.paths else []
    content = _content(report, flags) | {
        "name": series((PurePath(name).name for name in files), 3),
        "answer": framing.answer(report),
        "outcome": None if report.gate is None else report.gate.outcome,
        "tones": OUTCOME_TONES,
        "plots": gallery.of_whole(report),
        "about_plots": "" if report.rankings else framing.about_plots(report),
        "trends": gallery.of_time(report),
        "gap_plots": gallery.of_gaps(report),
        "forests": gallery.of_slices(report),
        "provenance": framing.provenance(report),
    }
    for room in _ROOMS:
        text = _templates().get_template("page.html").render(content, room=room)
        if len(text.encode()) < MOST_BYTES:
            break
    return text


def fragment(report: ReportData) -> str:
    """The tables and notes alone, so that showing a report never waits for Matplotlib."""
    return _templates().get_template("fragment.html").render(_content(report, {}), room=Room(50, 0))


def _content(report: ReportData, flags: Mapping[str, str]) -> dict[str, Any]:
    def message(text: str) -> Markup:
        return Markup(prose(_shown(text), flags, escape, Markup("<code>{}</code>").format))

    return {"document": describe(report), "message": message}


def _shown(value: Any) -> Any:
    """Every text in a template passes through here, and is then escaped."""
    return shortened(plain(value), _LONGEST_TEXT) if type(value) is str else value


def _bar(number: Number) -> dict[str, str] | None:
    """Where a number's marks lie along its bar, and the bar's two ends."""
    if number.scale is None or not math.isfinite(number.value):
        return None
    least, most = number.scale

    def along(x: float) -> float:
        return 100 * (min(max(x, least), most) - least) / (most - least)

    low, high = (number.value,) * 2 if math.isnan(number.low) else (number.low, number.high)
    return {
        "value": f"left:{along(number.value):.1f}%",
        "interval": f"left:{along(low):.1f}%;width:{along(high) - along(low):.1f}%",
        "zero": f"left:{along(0):.1f}%" if least < 0 < most else "",
        "mark": "" if number.mark is None else f"left:{along(number.mark):.1f}%",
        "least": amount(least),
        "most": amount(most),
    }


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("errbar.reports"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"bar": _bar, "short": lambda text: shortened(text, _LONGEST_CELL)}
    for kind in (Table, Number, Word, Explained):
        environment.tests[kind.__name__] = lambda value, kind=kind: isinstance(value, kind)
    return environment
