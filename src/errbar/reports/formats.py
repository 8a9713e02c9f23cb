"""Choosing a report's format. Each is loaded only when it is asked for."""

from collections.abc import Mapping
from pathlib import Path

from errbar.errors import InputError, listing, quote
from errbar.files import PathLike, atomic_write, check_output
from errbar.reports.data import ReportData

EXTENSIONS = {
    ".html": "html",
    ".htm": "html",
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".markdown": "markdown",
    ".txt": "table",
}


def format_of(path: PathLike) -> str:
    """The format that a path's extension names."""
    if (extension := Path(path).suffix.lower()) not in EXTENSIONS:
        raise InputError(
            f"cannot tell what format {path} should have; end its name in .html, .json, .csv, .md "
            "or .txt"
        )
    return EXTENSIONS[extension]


def render(
    report: ReportData,
    format: str,
    *,
    width: int = 80,
    colour: bool = False,
    flags: Mapping[str, str] | None = None,
) -> str:
    """The report as text. With `flags`, what people read names those in place of keywords."""
    if format == "json":
        from errbar.reports.json_report import to_json

        return to_json(report)
    if format == "csv":
        from errbar.reports.tabular import to_csv

        return to_csv(report)
    if format == "html":
        from errbar.reports.html import page

        return page(report, flags or {})
    from errbar.reports.sections import describe

    if format == "markdown":
        from errbar.reports.markdown import markdown

        return markdown(describe(report), flags or {})
    if format == "table":
        from errbar.reports.terminal import Terminal

        return Terminal(width, colour, flags or {}).render(describe(report))
    known = listing(dict.fromkeys(EXTENSIONS.values()))
    raise InputError(f"there is no format {quote(format)}, only {known}")


def save(report: ReportData, path: PathLike, *, flags: Mapping[str, str] | None = None) -> None:
    """Write the report whole or not at all, and never over what it was made from."""
    format = format_of(path)
    check_output(path, report.run.state.paths)
    text = render(report, format, flags=flags).rstrip("\n") + "\n"
    with atomic_write(path) as stream:
        stream.write(text.encode(errors="backslashreplace"))
