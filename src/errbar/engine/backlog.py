"""Small batches, set aside to be summarised together.

The validator and the summaries cost far more for each call than for each row. But a batch may wait
only if it is certain to pass later, since a refusal must come from the call that brought it. So
it must be like batches that have passed: the same arrays of the same types, no new label, and
numbers within the range already accepted. That is enough because every check on one number is a
range, and the validator's `screens` are the others. Any other batch takes the general path, and
widens what is known to pass.
"""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from errbar.arrays import Array
from errbar.data.columns import adapt, declared_order, surely_exact, table_columns
from errbar.data.memory import MemorySource
from errbar.data.shapes import Tensor
from errbar.data.source import Reading
from errbar.engine.plan import Plan
from errbar.errors import InputError

MOST_VALUES_IN_A_BATCH = 1 << 15
FULL_AT_VALUES = 1 << 16
_PLAIN_LABELS = (bool, int, float, str, type(None))


class _Lane:
    """One array of each batch: its type, what is known to pass, and the copies that wait."""

    def __init__(
        self,
        name: str,
        reading: Reading,
        given: Any,
        values: Array,
        screen: Callable[[Array], bool] | None,
    ) -> None:
        self.name, self.reading, self.container = name, reading, _container(given)
        self._screen, self.dtype, self.row_shape = screen, values.dtype, values.shape[1:]
        self.waiting: list[Array] = []
        self._low, self._high = math.inf, -math.inf
        self._labels: set[Any] = set()
        self._is_text: set[bool] = set()
        # Any cluster will do, and these types have no null.
        self._takes_any = reading == "text" and self.dtype.kind in "iuU"

    def fitted(self, given: Any) -> Array | None:
        """The values, if they are of this lane's type."""
        if _container(given) != self.container:
            return None
        values = given if type(given) is np.ndarray and given.ndim == 1 else _adapted(given)
        if not isinstance(values, np.ndarray) or values.shape[1:] != self.row_shape:
            return None
        alike = values.dtype == self.dtype or values.dtype.kind == self.dtype.kind == "U"
        return values if alike and 0 < values.size <= MOST_VALUES_IN_A_BATCH else None

    def passes(self, values: Array) -> bool:
        """Whether the validator and the metrics are sure to take these values."""
        if self.reading != "number":
            if len(self._is_text) > 1:  # The rows that wait could be only text, against numbers.
                return False
            try:
                return self._takes_any or self._labels.issuperset(values.tolist())
            except TypeError:
                return False
        # These are quicker than min and max on short arrays, and find a NaN just as well.
        low, high = values.item(values.argmin()), values.item(values.argmax())
        if not self._low <= low <= high <= self._high:
            return False
        if self._screen:
            return self._screen(values)
        return not self.row_shape or math.isfinite(high - low)

    def learn(self, values: Array) -> None:
        """Note values that have passed."""
        if self.reading == "number":
            low, high = values.min().item(), values.max().item()
            if self.dtype.kind == "f" or surely_exact(values):
                self._low, self._high = min(self._low, low), max(self._high, high)
        elif not self._takes_any:
            labels = {x for x in values.tolist() if type(x) in _PLAIN_LABELS and x == x}
            self._labels |= labels
            self._is_text |= {isinstance(x, str) for x in labels - {None}}


def _container(given: Any) -> object:
    """Its type. A series also has a name and categories, which can change what it means."""
    kind = type(given)
    return (
        kind if kind is np.ndarray else (kind, getattr(given, "name", None), declared_order(given))
    )


def _line_up(batch: Mapping[Any, Any]) -> bool:
    """Whether any pandas series among the arrays have one index."""
    indexes = [x.index for x in batch.values() if type(x) is not np.ndarray and hasattr(x, "iloc")]
    return all(map(indexes[0].equals, indexes[1:])) if indexes else True


def _adapted(given: Any) -> Array | None:
    try:
        values = adapt(given, "")
    except InputError:
        return None
    if isinstance(values, Tensor):  # It is reduced where it is.
        return None
    return values.to_numpy() if hasattr(values, "to_numpy") else values


class Backlog:
    """Takes batches as `{option: array}`, with the arrays of `by` under `("by", name)`."""

    def __init__(self, lanes: Mapping[Hashable, _Lane]) -> None:
        self._lanes = lanes
        self._values = 0

    @classmethod
    def like(cls, batch: Mapping[Any, Any], plan: Plan) -> "Backlog | None":
        """A backlog for batches like one that the plan has passed, if they are plain enough."""
        wanted, screens = plan.validator.wanted, plan.validator.screens
        readings = dict(wanted)
        # A user's function may refuse anything, and the worst rows need their places.
        if screens is None or plan.unit_specs or any(metric.is_own for metric in plan.metrics):
            return None
        if not len(batch) == len(readings) == len(wanted):
            return None
        lanes = {}
        for option, given in batch.items():
            name = option[1] if isinstance(option, tuple) else option
            if name not in readings or table_columns(given) is not None or hasattr(given, "dims"):
                return None
            reading, values = readings.pop(name), _adapted(given)
            kinds = "biuf" if reading == "number" else "biufUO"
            if not isinstance(values, np.ndarray) or values.dtype.kind not in kinds:
                return None
            lanes[option] = _Lane(name, reading, given, values, screens.get(name))
        return cls(lanes)

    @property
    def full(self) -> bool:
        """Whether enough is waiting."""
        return self._values >= FULL_AT_VALUES

    def offer(self, batch: Mapping[Any, Any]) -> bool:
        """Copy a batch if it is sure to pass."""
        if (fitted := self._fitted(batch)) is None:
            return False
        for lane, values in fitted:
            if not lane.passes(values):
                return False
        for lane, values in fitted:
            lane.waiting.append(values.copy())
            self._values += values.size + 16  # An array weighs something even with one row.
        return True

    def learn(self, batch: Mapping[Any, Any]) -> bool:
        """Note a batch whose every row has passed. False if it is of another type."""
        fitted = self._fitted(batch)
        for lane, values in fitted or ():
            lane.learn(values)
        return fitted is not None

    def _fitted(self, batch: Mapping[Any, Any]) -> list[tuple[_Lane, Array]] | None:
        if batch.keys() != self._lanes.keys():
            return None
        fitted: list[tuple[_Lane, Array]] = []
        for option, lane in self._lanes.items():
            values = lane.fitted(batch[option])
            if values is None or (fitted and len(values) != len(fitted[0][1])):
                return None
            fitted.append((lane, values))
        return fitted if _line_up(batch) else None

    def waiting(self) -> MemorySource | None:
        """The rows that wait, if any do."""
        if not self._values:
            return None
        return MemorySource({x.name: np.concatenate(x.waiting) for x in self._lanes.values()})

    def clear(self) -> None:
        """Forget the rows that wait."""
        self._values = 0
        for lane in self._lanes.values():
            lane.waiting.clear()
