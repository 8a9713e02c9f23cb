"""The `errbar` command, and its exit codes."""

import gc
import io
import logging
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from errbar.cli.flags import StrayFlagError, with_flags
from errbar.cli.models import TYPED
from errbar.errors import InputError, printable, suggestion
from errbar.version import __version__

BAD_INPUT, BUG, INTERRUPTED, PIPE_CLOSED = 2, 70, 130, 141
# Each command is the function of its name in this module of `errbar.cli`.
COMMANDS = {
    **dict.fromkeys(["evaluate", "compare", "leaderboard", "threshold"], "evaluate"),
    "merge": "merge",
    **dict.fromkeys(["fit", "predict"], "fit"),
    "metrics": "metrics",
}
_EXIT_CODES = (
    "Exit codes: 0 done, 1 a gate failed, 2 bad input or usage, 3 a gate could not be decided, "
    "70 a bug in errbar."
)


def _app(words: Sequence[str]) -> App:
    """The parser. Flags take time to build, so if the words start with a command it is alone."""
    app = App(
        "errbar",
        help="Measure machine-learning models, with an honest interval on every number.",
        help_epilogue=_EXIT_CODES,
        help_format="restructuredtext",
        version=f"errbar {__version__}",
        default_parameter=Parameter(
            negative=(), json_list=False, json_dict=False, show_default=False
        ),
        suppress_keyboard_interrupt=False,
        result_action="return_int_as_exit_code_else_zero",
    )
    for position, name in enumerate(COMMANDS.keys() & words[:1] or COMMANDS):
        app.command(getattr(import_module(f"errbar.cli.{COMMANDS[name]}"), name), sort_key=position)
    return app


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    if sys.stdout is None:
        return _fail(
            BAD_INPUT, f"standard output is closed; to discard it, send it to {os.devnull}"
        )
    TYPED.set(words := sys.argv[1:] if arguments is None else arguments)
    try:
        code = _app(words)(words, print_error=False, exit_on_error=False)
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        return _fail(BAD_INPUT, with_flags(_explained(error)))
    except MemoryError:
        return _fail(BAD_INPUT, "out of memory; try --approximate, or fewer metrics")
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except OSError as error:  # Named files explain their own; this is such as a full disk.
        return _fail(BAD_INPUT, f"input or output failed: {error}")
    except SystemExit as error:
        if isinstance(error.__context__, BrokenPipeError):  # Rich would exit 1, as a gate does.
            return PIPE_CLOSED
        raise
    except BaseException:  # A panic in compiled code is no Exception, and must not exit with 1.
        with suppress(OSError):
            traceback.print_exc()
        return _fail(BUG, "this is a bug in errbar; please report it")
    return int(code or 0)


def _explained(error: InputError | CycloptsError) -> str:
    """errbar's own words where the parser has wrapped them, with a hint for a mistyped flag."""
    if not isinstance(error, CycloptsError) or not isinstance(own := error.__context__, InputError):
        return str(error)
    if not isinstance(own, StrayFlagError):
        return str(own)
    name = next(iter(error.command_chain or ()))
    command = _app([name])[name]
    flags = (flag for x in command.assemble_argument_collection() if x.show for flag in x.names)
    # Any two flags are somewhat alike, since both start with hyphens.
    return f"{own}{suggestion(own.flag, flags, 0.75) or '; see --help'}"


def _fail(code: int, message: str) -> int:
    with suppress(OSError):  # The code must get out even if the message cannot.
        print(f"errbar: {printable(message, lines=True)}", file=sys.stderr)
    return code


class _Once(logging.Filter):
    def __init__(self) -> None:
        self._said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        new = record.getMessage() not in self._said
        self._said.add(record.getMessage())
        return new


def _unless_interrupted(unraisable: "sys.UnraisableHookArgs") -> None:
    if unraisable.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(unraisable)


def main() -> NoReturn:
    """The entry point."""
    # With no standard error, `print` would send its messages to standard output.
    sys.stderr = sys.stderr or io.StringIO()
    streams = [x for x in (sys.stdout, sys.stderr) if isinstance(x, io.TextIOWrapper)]
    for stream in streams:
        stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    # The command opens no window, and Matplotlib refuses to load if this names a backend it lacks.
    os.environ.pop("MPLBACKEND", None)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("errbar: %(message)s"))
    handler.addFilter(_Once())
    log = logging.getLogger("errbar")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    # Polars answers Ctrl-C too, so one key press raises twice, and the second may land anywhere.
    sys.unraisablehook = _unless_interrupted
    # Results are many small objects with no cycles, so frequent collections would find nothing.
    gc.set_threshold(50_000)
    try:
        sys.exit(run())
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        for stream in streams:
            try:
                stream.flush()
            except OSError:  # Python would try again on its way out, and change the exit code.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        gc.freeze()  # The last collection would take a fifth of a small job's time.
