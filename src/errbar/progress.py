"""A progress bar for long work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

# Called with the amount done so far, and the total if that is known.
Progress: TypeAlias = Callable[[int, int | None], None]


@contextmanager
def progress_bar(description: str = "reading") -> Iterator[Progress | None]:
    """A bar on standard error if that is a terminal. It clears itself when done."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield None
        return
    from rich import console, markup, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(markup.escape(description), total=None, visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)
