"""When compiled loops are worth their start-up cost.

Starting Numba takes most of a second, and compiling takes longer. So a job stays on NumPy unless
it would repay that alone, or the process has done so much that it will likely do as much again.
"""

import os
from contextvars import ContextVar

from errbar.errors import InputError

SMALL_JOB = 20_000  # Below this, NumPy is as fast.
BUSY_PROCESS = 32_000_000
HUGE_JOB = 128_000_000

_compiled: ContextVar[bool] = ContextVar("compiled", default=False)
compiled = _compiled.get  # Whether the current job runs on compiled loops.
_values_seen, _started = 0, False


def repays_compiler(values: int, *, counted: bool = False) -> bool:
    """Whether a job of this many input values should run compiled. It is counted, unless it was."""
    global _values_seen, _started
    mode = os.environ.get("ERRBAR_KERNELS", "auto")
    if mode not in ("auto", "numpy", "compiled"):
        raise InputError(f"ERRBAR_KERNELS must be auto, numpy or compiled, not {mode!r}")
    if mode == "numpy" or (mode == "auto" and values < SMALL_JOB):
        return False
    if os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0"):  # Its loops would run as Python.
        return False
    if mode == "compiled":
        return True
    _started |= values >= HUGE_JOB or (_values_seen >= BUSY_PROCESS and not counted)
    _values_seen += 0 if counted else values
    return _started


def repays_reading(kept_bytes: int) -> bool:
    """Whether to read a state's kept rows compiled."""
    return repays_compiler(kept_bytes // 4, counted=True)


class running:
    """Fix the choice for one job, so that all its pieces agree whichever thread runs them."""

    __slots__ = ("_token",)

    def __init__(self, use_compiled: bool) -> None:
        self._token = None if use_compiled == compiled() else _compiled.set(use_compiled)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        if self._token:
            _compiled.reset(self._token)
