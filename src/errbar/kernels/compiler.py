"""The one module that imports Numba, and only when a kernel is first called.

A kernel is a plain loop, compiled without the GIL for each combination of argument types. Its
array arguments must be C-contiguous, and only those whose names start with `out` are writable.
"""

import functools
import hashlib
import inspect
import logging
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any, TypeAlias, TypeVar

import numpy as np

Function: TypeAlias = Callable[..., Any]
F = TypeVar("F", bound=Function)

# Lets sums vectorise. It also undoes compensated arithmetic, so it is only for short plain sums.
REDUCTION = frozenset({"reassoc", "nsz", "contract"})
FUSED_MULTIPLY = frozenset({"contract"})

log = logging.getLogger("errbar")

_helpers: dict[Function, tuple[Function, frozenset[str]]] = {}
_registered: set[Function] = set()
_lock = threading.RLock()


def _reset_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_lock)


def jitable(function: F) -> F:
    """Let kernels call `function`. It stays an ordinary function for everyone else."""
    return compiles_to(function)(function)


def reduction(function: F) -> F:
    """Like `jitable`, for a loop that may be reordered as `REDUCTION` describes."""
    return compiles_to(function, REDUCTION)(function)


def compiles_to(scalar: Function, fastmath: frozenset[str] = frozenset()) -> Callable[[F], F]:
    """Have kernels run `scalar` wherever they call the decorated array function."""

    def register(function: F) -> F:
        _helpers[function] = (scalar, fastmath)
        return function

    return register


@jitable
def larger(first: Any, second: Any) -> Any:
    """The larger of two floats that are not NaN. Unlike `max`, a loop over it vectorises."""
    return max(first, second)


@jitable
def smaller(first: Any, second: Any) -> Any:
    """The smaller of two floats that are not NaN."""
    return min(first, second)


_INSTRUCTIONS: dict[Function, str] = {larger: "llvm.maxnum", smaller: "llvm.minnum"}


class Kernel:
    """A loop that is compiled, or loaded from the cache, on its first call."""

    def __init__(self, loop: Function, fastmath: frozenset[str] = frozenset()) -> None:
        self._loop = loop
        self._fastmath = fastmath
        self._variants: dict[tuple[object, ...], Function] = {}

    def __call__(self, *arguments: Any) -> Any:
        kinds = [
            (x.dtype.num, x.ndim)
            if isinstance(x, np.ndarray)
            else tuple(map(type, x))
            if type(x) is tuple
            else type(x)
            for x in arguments
        ]
        key = tuple(kinds)
        if key not in self._variants:
            with _lock:
                if key not in self._variants:
                    self._variants[key] = _compile(self._loop, self._fastmath, arguments)
        return self._variants[key](*arguments)


def kernel_for_formula(
    fastmath: frozenset[str] = frozenset(),
) -> Callable[[Callable[..., Function]], Callable[..., Kernel]]:
    """Turn a factory of loops around `jitable` formulas, and any switches, into one of kernels.

    The formulas themselves keep strict arithmetic, whatever the loop is allowed.
    """
    return lambda factory: functools.cache(lambda *choices: Kernel(factory(*choices), fastmath))


def _compile(loop: Function, fastmath: frozenset[str], arguments: tuple[Any, ...]) -> Function:
    import numba

    reached = list(dict.fromkeys(_reach(loop)))
    for helper in reached:
        if helper in _helpers and helper not in _registered:
            _register(helper)
    signature = tuple(
        numba.types.Array(
            numba.from_dtype(value.dtype), value.ndim, "C", readonly=not name.startswith("out")
        )
        if isinstance(value, np.ndarray)
        else numba.typeof(value)
        for name, value in zip(inspect.signature(loop).parameters, arguments, strict=True)
    )
    switches = [x for x in inspect.getclosurevars(loop).nonlocals.values() if not callable(x)]
    if folder := _cache_folder(reached, f"{signature} {switches} {numba.config.BOUNDSCHECK}"):
        try:
            return _build(loop, fastmath, signature, folder)
        except (
            Exception
        ):  # Unpickling a damaged file may raise anything. A real fault recurs below.
            log.debug("cannot use the cache in %s", folder, exc_info=True)
            shutil.rmtree(folder, ignore_errors=True)
    return _build(loop, fastmath, signature, None)


def _build(
    loop: Function, fastmath: frozenset[str], signature: tuple[Any, ...], folder: Path | None
) -> Function:
    import numba

    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath=set(fastmath))(loop)
    if folder is None or not any(folder.rglob("*.nbc")):
        log.info("compiling a kernel for large inputs")
    if folder is not None:
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher.enable_caching()
        except RuntimeError:
            log.debug("no source file to cache %s against", loop.__qualname__)
        finally:
            numba.config.CACHE_DIR = previous
    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def _register(helper: Function) -> None:
    from numba.extending import overload

    scalar, fastmath = _helpers[helper]
    if helper in _INSTRUCTIONS:
        scalar = _instruction(_INSTRUCTIONS[helper])
    options = {"error_model": "numpy", "fastmath": set(fastmath), "forceinline": True}
    overload(helper, jit_options=options, strict=False)(lambda *_, **__: scalar)
    _registered.add(helper)


def _instruction(name: str) -> Function:
    """A call to one of LLVM's intrinsics of two floats."""
    from llvmlite import ir
    from numba.extending import intrinsic

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        kind = values[0].type
        function = builder.module.declare_intrinsic(name, [kind], ir.FunctionType(kind, [kind] * 2))
        return builder.call(function, values, fastmath=("nnan", "nsz"))

    call = intrinsic(lambda _, first, second: (first(first, first), emit))
    return lambda first, second: call(first, second)


def _reach(function: Function) -> Iterator[Function]:
    """A function, and every helper that it calls directly or not."""
    yield function
    body = _helpers.get(function, (function,))[0]
    names = inspect.getclosurevars(body)
    for value in (*names.nonlocals.values(), *names.globals.values()):
        if isinstance(value, FunctionType) and value in _helpers:
            yield from _reach(value)


def _cache_folder(functions: list[Function], variant: str) -> Path | None:
    """A folder for one variant of one kernel, or None where nothing is writable.

    Numba notices changes only to a kernel's own file, so the name is a hash of every file that
    the kernel reaches. With one variant to a folder, processes cannot race for a slot in it.
    """
    digest = hashlib.sha256(variant.encode())
    try:
        for function in (*functions, _compile):
            digest.update(function.__qualname__.encode())
            digest.update(Path(function.__code__.co_filename).read_bytes())
        root = os.environ.get("ERRBAR_CACHE") or (
            Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "errbar"
        )
        folder = Path(root) / digest.hexdigest()[:24]
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None
