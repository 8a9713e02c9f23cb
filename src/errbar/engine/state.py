"""State: all that is kept of the rows read so far. It is never changed, and merges exactly."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple, Self, cast

import numpy as np

from errbar.arrays import Array, Label
from errbar.data.cells import ONE_CELL, Cells
from errbar.data.labels import label_order
from errbar.data.rows import Rows, UncheckedError
from errbar.data.source import Batch, Column
from errbar.engine.plan import Plan
from errbar.errors import InputError, counted, listing, quote
from errbar.kernels.policy import compiled
from errbar.notes import Note
from errbar.summaries.base import Gathered, Recode, Summary
from errbar.summaries.ids import NO_IDS, merge_ids, sample_ids
from errbar.summaries.ordered import Ordered
from errbar.summaries.positions import Parts

MOST_SLICES = 500_000
# Merging costs about this many records for each part, however small.
_RECORDS_FOR_A_PART = 500


@dataclass(slots=True)
class State:
    """Summaries by key, the cells they are kept by, the labels seen, and counts for notes.

    `tallies["rows"]` is the number of units in the summaries, and `tallies["read"]` includes
    those that were dropped. With no rows there are no summaries. `ids` name the units that must
    not come twice, and `id_sample` stands for those that only should not. `notes` and `paths` are
    those of the sources. `orders` are those that the slice columns' types declare.
    """

    summaries: Mapping[str, Summary] = field(default_factory=dict)
    cells: Cells = ONE_CELL
    labels: tuple[Label, ...] = ()
    tallies: Counter[str] = field(default_factory=Counter)
    ids: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    paths: tuple[str, ...] = ()
    orders: Mapping[str, tuple[Label, ...]] = field(default_factory=dict)
    id_sample: Array = field(default_factory=lambda: NO_IDS)

    @property
    def records(self) -> int:
        """About how much work merging it takes."""
        own = _RECORDS_FOR_A_PART + self.cells.size + len(self.labels) + len(self.ids)
        own += len(self.paths) + len(self.id_sample)
        return own + sum(summary.records for summary in self.summaries.values())

    @property
    def kept_bytes(self) -> int:
        """The memory that the kept rows take."""
        kept = (summary for summary in self.summaries.values() if isinstance(summary, Ordered))
        return sum(chunk.nbytes for x in kept for chunks in x.columns.values() for chunk in chunks)

    def noting(self, notes: Iterable[Note], paths: Iterable[str] = ()) -> Self:
        """The same state, with what is known of a source before its own notes and paths."""
        notes, paths = _distinct([notes, self.notes]), _distinct([paths, self.paths])
        return replace(self, notes=notes, paths=paths) if notes or paths else self


class Run(NamedTuple):
    """A plan and its state, which is all that a report is read from."""

    plan: Plan
    state: State


def summarise(plan: Plan, batch: Batch, *, lent: bool = False) -> State:
    """Check a batch and summarise it. If `lent`, the state may keep views of its arrays.

    The caller turns off NumPy's warnings, since what is not finite gets a note instead.
    """
    if plan.untyped and not batch.untyped:  # Beside a file's rows, the text "2024" is a number.
        batch = replace(batch, untyped=True)
    fused = compiled() and all(spec.checks_rows for spec in plan.specs.values())
    try:
        return _summarised(plan, batch, plan.validator.validate(batch, scan=not fused), lent)
    except UncheckedError:
        return _summarised(plan, batch, plan.validator.validate(batch), lent)


def _summarised(plan: Plan, batch: Batch, rows: Rows, lent: bool) -> State:
    if not rows.size:
        return State(tallies=rows.tallies)
    rows.lent = lent
    orders = {}
    if plan.request.by:
        _check_slices(plan, rows.cells)
        orders = _orders(plan, batch)
    if gathering := plan.gathering:
        gathered = {gathering.key: gathering.build(rows)}
        return _of_units(plan, State(gathered, rows.cells, tallies=rows.tallies, orders=orders))
    summaries = {key: spec.build(rows) for key, spec in plan.specs.items()}
    ids: tuple[str, ...] = ()
    units, sample = rows.units, NO_IDS
    rows.tallies["rows"] = units.size
    if rows.unique_ids and (named := rows.ids):
        if len(ids := tuple(map(str, named.values))) < rows.size:
            raise _repeated(plan, [ids[code] for code in named.codes.tolist()])
    elif units.ids and not plan.request.dependence:
        sample, repeats = sample_ids(units.ids)
        rows.tallies["repeated_ids"] += repeats
    return State(summaries, rows.cells, rows.labels, rows.tallies, ids, (), (), orders, sample)


@np.errstate(all="ignore")
def _of_units(plan: Plan, state: State) -> State:
    """A state that holds only its gathered units, with every other summary built from those."""
    ((key, units),) = state.summaries.items()
    rows, tallies = cast(Gathered, units).rows(state.cells), state.tallies.copy()
    tallies["rows"] = rows.size
    summaries = {name: units if name == key else x.build(rows) for name, x in plan.specs.items()}
    return replace(state, summaries=summaries, tallies=tallies)


def _orders(plan: Plan, batch: Batch) -> dict[str, tuple[Label, ...]]:
    columns = (Column(name, "label") for name in plan.request.slice_columns)
    return {x.name: order for x in columns if x in batch.columns and (order := batch.order(x))}


def merge(plan: Plan, states: Sequence[State]) -> State:
    """The state of all the parts' rows. Cells and classes are matched by value, not position.

    A summary that some part lacks, as it may one for plots, is dropped.
    """
    if len(states) == 1:
        return states[0]
    tallies: Counter[str] = Counter()
    for state in states:
        tallies.update(state.tallies)
    notes, paths = _distinct(x.notes for x in states), _distinct(x.paths for x in states)
    parts = [state for state in states if state.summaries]
    if len(parts) < 2:
        return replace(parts[0] if parts else State(), tallies=tallies, notes=notes, paths=paths)
    labels = tuple(sorted({label for part in parts for label in part.labels}, key=label_order))
    plan.schema.check_labels(labels, plan.request)
    ids = tuple(chain.from_iterable(part.ids for part in parts))
    if len(set(ids)) < len(ids):
        raise _repeated(plan, ids)
    cells, numbers = Cells.union([part.cells for part in parts])
    _check_slices(plan, cells)
    position = {label: code for code, label in enumerate(labels)}
    recodes = [
        Recode(cell, np.array([position[label] for label in part.labels]))
        if plan.schema.codes_follow_labels and part.labels != labels
        else Recode(cell)
        for part, cell in zip(parts, numbers, strict=True)
    ]
    shared: dict[str, list[Any]] = {
        key: [part.summaries[key] for part in parts]
        for key in parts[0].summaries
        if all(key in part.summaries for part in parts)
        and (not plan.gathering or key == plan.gathering.key)
    }
    summaries = _merged_summaries(shared, recodes, cells.size)
    sample, repeats = merge_ids([part.id_sample for part in parts])
    if repeats:
        tallies["repeated_ids"] += 1
    # The longest order leads, as a part may know only the categories that it holds.
    orders = {
        name: _distinct(sorted((x.orders.get(name, ()) for x in parts), key=lambda x: -len(x)))
        for name in _distinct(part.orders for part in parts)
    }
    state = State(summaries, cells, labels, tallies, ids, notes, paths, orders, sample)
    return _of_units(plan, state) if plan.gathering else state


def _merged_summaries(
    each: Mapping[str, Sequence[Any]], recodes: Sequence[Recode], cells: int
) -> dict[str, Summary]:
    """Summaries in a scope that divides the cells are kept by its parts."""
    scopes = {
        key: Parts.joined(x, recodes, cells) for key, x in each.items() if type(x[0]) is Parts
    }
    merged: dict[str, Summary] = {}
    for key, own in each.items():
        if scope := scopes.get(key[: key.find("/") + 1]):
            parts, by_part = scope
            merged[key] = parts if key in scopes else own[0].merge(own, by_part, len(parts.cell))
        else:
            merged[key] = own[0].merge(own, recodes, cells)
    return merged


def _distinct(groups: Iterable[Iterable[Any]]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(groups)))


def _repeated(plan: Plan, ids: Sequence[str]) -> InputError:
    twice, unit = [name for name, count in Counter(ids).items() if count > 1], plan.task.unit
    return InputError(
        f"{counted(len(twice), *unit)} came twice ({listing(twice, 3)}); each {unit[0]}'s items "
        "must all be in one batch, with only that batch's judgements, and in one of the states "
        "merged"
    )


def _check_slices(plan: Plan, cells: Cells) -> None:
    for name, key in zip(plan.request.slice_columns, cells.keys, strict=False):
        if len(key.values) > MOST_SLICES:
            raise InputError(
                f"column {quote(name)} has more than {MOST_SLICES:,} distinct values, the limit "
                "on slices; `cut` it into ranges, or pass it as `cluster`"
            )
