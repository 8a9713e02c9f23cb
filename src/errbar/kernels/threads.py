"""The thread pool.

Work is cut into pieces of fixed size and their results are merged in order, so no result
depends on the number of threads.
"""

import contextvars
import functools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from errbar.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADED_ROWS = 100_000  # Work on fewer is not worth handing to a thread.

_chosen: int | None = None
_worker = threading.local()


def set_threads(count: int | None) -> None:
    """Use `count` threads. `None` restores the default: `ERRBAR_THREADS`, else the CPUs."""
    global _chosen
    if count is not None and (not isinstance(count, int) or count < 1):
        raise InputError(f"`threads` must be a whole number, 1 or more, not {count!r}")
    _chosen = count


def get_threads() -> int:
    """The number of threads that errbar will use."""
    if _chosen is not None:
        return _chosen
    if setting := os.environ.get("ERRBAR_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f"ERRBAR_THREADS must be a whole number, 1 or more, not {setting!r}")
        return int(setting)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(min(cpus or 1, _container_quota())))


@functools.cache
def _container_quota() -> float:
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return math.ceil(int(quota) / int(period))
    except (OSError, ValueError):
        return math.inf


@functools.lru_cache(maxsize=1)
def _pool(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, "errbar", lambda: setattr(_worker, "active", True))


if hasattr(os, "register_at_fork"):
    # A child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], *, worthwhile: bool = True
) -> Iterator[Result]:
    """`map` on the pool, in order, reading only a few items ahead. Nested calls run inline."""
    if not worthwhile or getattr(_worker, "active", False):
        return map(function, items)
    return _on_pool(function, items)


def _on_pool(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    rest = iter(items)
    first = list(islice(rest, 2))
    count = get_threads() if len(first) > 1 else 1
    every = chain((first.pop(0) for _ in range(len(first))), rest)
    if count == 1:
        yield from map(function, every)
        return
    pool = _pool(count)
    pending: deque[Future[Result]] = deque()
    try:
        for item in every:
            pending.append(pool.submit(contextvars.copy_context().run, function, item))
            if len(pending) > count + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep the work on this thread, where something else already gives each core its share."""
    before, _worker.active = getattr(_worker, "active", False), True
    try:
        yield
    finally:
        _worker.active = before
