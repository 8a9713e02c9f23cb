"""A batch that has passed validation: what summaries are built from."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np

from errbar.arrays import Array, Label, runs
from errbar.caching import cached_property
from errbar.data.by_class import ByClass
from errbar.data.cells import ONE_CELL, Cells
from errbar.data.labels import Labels
from errbar.data.source import at_row, shifted
from errbar.errors import InputError

FINITE = -sys.float_info.max, sys.float_info.max
_PIECE_VALUES = 1 << 19


class UncheckedError(Exception):
    """A kernel that was to check the rows met a doubtful value, so the validator must look."""


@dataclass
class Prediction:
    """One model's checked predictions for a batch.

    `values` are as given: one column, or one column a class in the order of the class codes.
    They are empty for a model that gives only `labels`. If not `labelled`, those are decided.
    One column needs no repair if it lies within `limits`.
    """

    kind: str
    what: str
    values: Array
    labels: Array | None = None
    labelled: bool = False
    threshold: float = 0.0
    limits: tuple[float, float] = FINITE
    clamp: bool = False
    row_sums: Array | None = None
    normaliser: tuple[Array, Array] | None = None
    lists: Any = None  # For ranking, where a row is a query: each query's ranked list.

    @cached_property
    def probabilities(self) -> Array:
        """`proba` with rounding repaired, for losses: within [0, 1], and rows that sum to 1."""
        values = np.clip(self.values, 0.0, 1.0) if self.clamp else self.values
        return values if self.row_sums is None else values / self.row_sums[:, None]

    @property
    def is_matrix(self) -> bool:
        """Whether it has a number for each class."""
        return self.values.ndim == 2

    @property
    def digest(self) -> Array:
        """Numbers for each row that are equal wherever two predictions are."""
        return self.values

    def winners(self) -> Array:
        """Each row's largest class, and the first on a tie."""
        return self.values.argmax(axis=1)

    def of(self, codes: Array) -> Array:
        """Each row's number for one class."""
        return self.values[np.arange(len(codes)), codes]

    def ranks(self, codes: Array) -> Sequence[Array]:
        """How many classes are ahead of one class in each row, and how many level with it."""
        own = self.of(codes)[:, None]
        return [np.count_nonzero(x, axis=1) for x in (self.values > own, self.values == own)]

    def part(self, rows: slice) -> "Prediction":
        """Some of the rows, on the host."""
        labels, sums = (None if x is None else x[rows] for x in (self.labels, self.row_sums))
        normaliser = self.normaliser and (self.normaliser[0][rows], self.normaliser[1][rows])
        facts = self.labelled, self.threshold, self.limits, self.clamp
        return Prediction(self.kind, self.what, self._part(rows), labels, *facts, sums, normaliser)

    def _part(self, rows: slice) -> Array:
        return self.values[rows]


class ReducedPrediction(Prediction):
    """One whose matrix stays where it is, unless something asks for all its `values`."""

    is_matrix = True

    def __init__(self, kind: str, what: str, by_class: ByClass) -> None:
        self.kind, self.what, self.by_class = kind, what, by_class

    @cached_property
    def values(self) -> Array:  # type: ignore[override]
        """The whole matrix, as a copy on the host."""
        return self.by_class.rows()

    @cached_property
    def normaliser(self) -> tuple[Array, Array] | None:  # type: ignore[override]
        """As `log_normaliser` gives it for logits."""
        return self.by_class.normaliser if self.kind == "logits" else None

    @property
    def digest(self) -> Array:
        """Numbers for each row that are equal wherever two predictions are."""
        return np.column_stack([x for x in self.by_class.reduction if len(x)])

    def winners(self) -> Array:
        """Each row's largest class, and the first on a tie."""
        return self.by_class.reduction.winner

    def of(self, codes: Array) -> Array:
        """Each row's number for one class."""
        return self.by_class.of(codes)

    def ranks(self, codes: Array) -> Sequence[Array]:
        """How many classes are ahead of one class in each row, and how many level with it."""
        return self.by_class.ranks(codes)

    def _part(self, rows: slice) -> Array:
        return self.by_class.rows(rows.start, rows.stop)


@dataclass
class Rows:
    """Checked rows with positive weights.

    `truth` holds values or class codes; it is empty with no truth, or a soft one. `labels` are
    those the batch adds to the classes seen, and `classes` are what its codes stand for.
    If not `checked`, the one-column floats, and perhaps a truth of 0 and 1, have been neither
    scanned nor converted, and a kernel that does both must read them first. If `lent`, the arrays
    will outlive the summaries unchanged, so need not be copied. With `unique_ids`, no id may ever
    come again. If any of the batch's rows were left out, `kept` numbers the others. No value is
    below the `least` of its column, where that is known.
    """

    size: int
    truth: Array
    predictions: list[Prediction]
    locate: Callable[[int], str]
    truth_what: str = "the truth"
    tallies: Counter[str] = field(default_factory=Counter)
    checked: bool = True
    distribution: Array | None = None
    weight: Array | None = None
    frequency: bool = False
    cells: Cells = ONE_CELL
    cell: Array | None = None
    ids: Labels | None = None
    unique_ids: bool = False
    labels: tuple[Label, ...] = ()
    classes: tuple[Label, ...] = ()
    positive: int | None = None
    lent: bool = False
    kept: Array | None = None
    least: dict[str, float] = field(default_factory=dict)

    @property
    def class_count(self) -> int:
        """How many class codes there are; 0 outside classification."""
        return len(self.classes)

    @property
    def units(self) -> "Rows":
        """A row for each of the things that `n` counts."""
        return self

    def pieces(self, model: int) -> Iterator["Rows"]:
        """The truth and one model's prediction, a few rows at a time and on the host."""
        step = max(1, _PIECE_VALUES // self.class_count)
        for start in range(0, self.size, step):
            some = slice(start, min(start + step, self.size))
            predictions = [self.predictions[model].part(some)] * len(self.predictions)
            locate = partial(shifted, self.locate, start)
            piece = Rows(some.stop - start, self.truth[some], predictions, locate, self.truth_what)
            piece.distribution = None if self.distribution is None else self.distribution[some]
            piece.classes, piece.positive = self.classes, self.positive
            yield piece

    @cached_property
    def runs(self) -> tuple[Array, Array]:
        """The order that brings each cell's rows together, and the cells' bounds in it."""
        return runs(
            np.zeros(self.size, np.uint8) if self.cell is None else self.cell, self.cells.size
        )

    @cached_property
    def is_positive(self) -> Array:
        """With two classes, 1 for each row of the positive one (or the second), else 0."""
        if self.positive == 1 and not self.checked:
            return self.truth
        return (self.truth == (1 if self.positive is None else self.positive)).view(np.uint8)

    def decided(self, model: int) -> Array:
        """The class code that a model predicts for each row."""
        prediction = self.predictions[model]
        if prediction.labels is None:
            if prediction.is_matrix:
                prediction.labels = prediction.winners()
            else:
                above = prediction.values >= np.float64(prediction.threshold)
                self.tallies[f"above:{model}"] = count = int(np.count_nonzero(above))
                self.tallies[f"below:{model}"] = self.size - count
                if (narrowed := _as_float32(prediction.threshold)) < prediction.threshold:
                    self.tallies["float32"] += int(np.count_nonzero(prediction.values == narrowed))
                prediction.labels = (~above if self.positive == 0 else above).view(np.uint8)
        return prediction.labels

    def require(self, sound: Array, what: str, values: Array, complaint: str) -> None:
        """Raise for the first row that is not `sound`."""
        require(sound, what, values, self.locate, complaint)


@lru_cache(maxsize=16)
def _as_float32(value: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(value))


def require(
    sound: Array, what: str, values: Array, locate: Callable[[int], str], complaint: str
) -> None:
    """Raise for the first value that is not `sound`, naming its column and its row."""
    if not sound.all():
        index = np.unravel_index(np.argmin(sound), sound.shape)
        raise InputError(
            f"{what} holds {values[index]:.10g} at {locate(int(index[0]))}, {complaint}"
        )


def require_finite(values: Array, what: str, locate: Callable[[int], str] = at_row) -> None:
    """Refuse infinities."""
    require(np.isfinite(values), what, values, locate, "which is not finite; correct or remove it")
