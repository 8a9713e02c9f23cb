"""Choosing a report's format."""

import json

from errbar.reports.report import BaseReport


def format_of(path: str) -> str:
    """The format that a path's extension names."""
    return path.rpartition(".")[2]


def render(report: BaseReport, format: str, *, width: int = 80, colour: bool = False) -> str:
    """The report as text."""
    if format == "json":
        return json.dumps(report.to_dict(), allow_nan=False, ensure_ascii=False)
    lines = [f"{r.metric} {dict(r.slice)} {r.label}: {r.estimate!r}" for r in report.results]
    return "\n".join(lines + list(map(repr, report.comparisons)))
