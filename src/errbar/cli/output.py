"""Sending a report where the flags say."""

import glob
import os
import shutil
import sys
from collections.abc import Iterable, Sequence

from errbar.cli.flags import FLAGS, OutputFlags
from errbar.errors import InputError
from errbar.files import check_output
from errbar.notes import Note
from errbar.reports.escape import plain, prose
from errbar.reports.formats import format_of, render, save
from errbar.reports.report import BaseReport

_GATE_CODES = {"passed": 0, "failed": 1, "undecided": 3}


def check_outputs(
    flags: OutputFlags, others: Sequence[str | None], inputs: Iterable[object]
) -> None:
    """Fail before the work starts if any output, a report or not, cannot or must not be written."""
    names = [name for name in inputs if isinstance(name, str)]
    paths = names + [path for name in names for path in glob.glob(name, recursive=True)]  # noqa: PTH207
    outputs = [*flags.output, *filter(None, others)]
    for path in flags.output:
        format_of(path)
    for index, path in enumerate(outputs):
        if os.path.realpath(path) in map(os.path.realpath, outputs[:index]):
            raise InputError(f"{path} is named for two outputs; give each its own file")
        check_output(path, paths)


def wants_plots(flags: OutputFlags) -> bool:
    """Whether any output draws plots."""
    return any(format_of(path) == "html" for path in flags.output)


def print_notes(notes: Iterable[Note]) -> None:
    """Send notes to standard error."""
    for note in notes:
        print(f"errbar: {prose(note.message, FLAGS, plain, str)}", file=sys.stderr)


def emit(report: BaseReport, flags: OutputFlags) -> int:
    """Write the report, and return the exit code of its gate."""
    for path in flags.output:
        save(report, path, flags=FLAGS)
    terminal = sys.stdout.isatty()
    width = max(80, shutil.get_terminal_size().columns) if terminal else 80
    colour = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    print(render(report, flags.format, width=width, colour=colour, flags=FLAGS).rstrip("\n"))
    if flags.format == "csv":  # Notes on the input have no row to go in.
        print_notes(report.notes)
    if report.gate is None:
        return 0
    if flags.format in ("json", "csv") and not report.gate:
        print(f"errbar: gate {report.gate.outcome}", file=sys.stderr)
    return _GATE_CODES[report.gate.outcome]
