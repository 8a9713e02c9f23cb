"""The one fold from batches to a state. Sources only say where the batches are."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from errbar.data.profile import Profile
from errbar.data.request import Request
from errbar.data.source import Batch, Source
from errbar.engine.accumulator import Accumulator
from errbar.engine.diagnostics import crowded_slices
from errbar.engine.plan import Plan
from errbar.engine.state import Run, State, merge, summarise
from errbar.errors import InputError, UnsettledError, listing
from errbar.kernels.policy import repays_compiler, running
from errbar.kernels.threads import in_threads
from errbar.progress import Progress


def read(
    source: Source,
    request: Request,
    planner: Callable[[Profile], Plan],
    *,
    lent: bool = False,
    progress: Progress | None = None,
) -> Run:
    """Plan from the first rows and read the source. If those misled, profile it all and reread."""
    try:
        return _read(source, planner(Profile(source, request)), lent, progress)
    except UnsettledError:
        pass
    try:
        return _read(source, planner(Profile(source, request, whole=True)), lent, progress)
    except UnsettledError as error:
        raise InputError(str(error)) from None


def _read(source: Source, plan: Plan, lent: bool, progress: Progress | None) -> Run:
    state = fold(plan, source, lent=lent, progress=progress)
    for message in crowded_slices(plan, state):
        raise InputError(message)
    return Run(plan, state)


def fold(
    plan: Plan, source: Source, *, lent: bool = False, progress: Progress | None = None
) -> State:
    """The state of all of a source's rows. If `lent`, it may keep views of the source's arrays."""
    join = partial(_merged, plan, source.most_bytes)
    state = source.reduce(
        plan.validator.wanted, partial(_partition, plan, lent, progress, join), join
    )
    return state.noting(source.notes, source.paths)


def _partition(
    plan: Plan,
    lent: bool,
    progress: Progress | None,
    join: Callable[[Sequence[State]], State],
    source: Source,
) -> State:
    batches = source.batches(plan.validator.wanted)
    if progress:
        batches = _reported(batches, source, progress)
    batches = chain.from_iterable(map(plan.validator.divided, batches))
    with running(repays_compiler((source.rows or 0) * plan.width)), np.errstate(all="ignore"):
        state = Accumulator(plan, in_threads(partial(summarise, plan, lent=lent), batches)).state
    return join([state.noting(source.notes)])


def _reported(batches: Iterator[Batch], source: Source, progress: Progress) -> Iterator[Batch]:
    done = 0
    for batch in batches:
        yield batch
        done += batch.size
        progress(done, source.rows)


def _merged(plan: Plan, most_bytes: float, states: Sequence[State]) -> State:
    if most_bytes < math.inf and sum(state.kept_bytes for state in states) > most_bytes:
        raise InputError(
            f"to be exact, {listing(x.spelled for x in plan.metrics if x.keeps_rows)} would bring "
            f"more than {most_bytes / 1e6:,.0f} MB of values to the driver; pass `approximate`, "
            "choose other `metrics`, or raise ERRBAR_DRIVER_MB"
        )
    return merge(plan, states)
