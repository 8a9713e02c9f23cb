"""A look at the data, to settle what the request leaves open."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from errbar.arrays import Array, Label
from errbar.errors import InputError, UnsettledError, quote
from errbar.inputs.columns import adapt, to_numbers
from errbar.inputs.labels import Labels, as_label, is_fraction, parse_label
from errbar.inputs.request import Field, Request, Task
from errbar.inputs.source import Batch, Column, Source

MOST_GUESSED_CLASSES = 20
MOST_CLASSES = 200_000
TOO_MANY_TO_GUESS = (
    f"the truth and predictions are whole numbers with more than {MOST_GUESSED_CLASSES} distinct "
    "values, which could be classes or amounts; set `task` to classification or regression"
)


class Survey:
    """Answers questions from the first rows or, if `whole`, from all of them.

    The gate holds every later row to these answers, and raises `UnsettledError` if one is wrong.
    """

    def __init__(self, source: Source, request: Request, *, whole: bool = False) -> None:
        self.from_file = source.from_file
        self._source = source
        self._request = request
        self._whole = whole

    def _read(self, wanted: Sequence[Column]) -> Iterable[Batch]:
        wanted = list(dict.fromkeys(wanted))
        return self._source.batches(wanted) if self._whole else [self._source.head(wanted)]

    def width(self, field: Field, *, numbers: bool = True) -> int:
        """How many values a field has in each row."""
        if len(field.keys) > 1:
            return len(field.keys)
        column = Column(field.keys[0], "number" if numbers else "auto")
        shape = adapt(self._source.head([column]).columns[column], quote(column.name)).shape
        return int(shape[1]) if len(shape) == 2 else 1

    @cached_property
    def truth_width(self) -> int:
        """0 with no truth, 1 for labels or values, and more for a distribution."""
        return self.width(self._request.truth, numbers=False) if self._request.truth else 0

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """The labels in the truth."""
        if self._request.truth is None or self.truth_width != 1:
            return ()
        column = Column(self._request.truth.keys[0], "label")
        seen: dict[Label | None, None] = {}
        for batch in self._read([column]):
            values = adapt(batch.columns[column], quote(column.name))
            labels = Labels.of(values, parse_label if self.from_file else as_label)
            seen.update(dict.fromkeys(labels.values))
            if len(seen) > MOST_CLASSES:
                break
        return tuple(label for label in seen if label is not None)

    @cached_property
    def soft(self) -> bool:
        """Whether the truth is a distribution that is not one-hot."""
        if self._request.truth is None or self.truth_width < 2:
            return False
        wanted = [Column(key, "number") for key in self._request.truth.keys]
        parts = (_numbers(batch, column) for batch in self._read(wanted) for column in wanted)
        return any(((values > 0) & (values < 1)).any() for values in parts)

    def quantiles(self, name: str, count: int) -> tuple[float, ...]:
        """The edges that cut a column into `count` parts of about equal size."""
        column = Column(name, "number")
        parts = [_numbers(batch, column) for batch in self._source.batches([column])]
        values = np.concatenate([part[np.isfinite(part)] for part in parts] or [np.empty(0)])
        if not len(values):
            raise InputError(f"column {quote(name)} has no numbers to `cut`")
        edges = np.unique(np.quantile(values, np.arange(1, count) / count, method="higher"))
        above_least = edges[edges > values.min()]
        return tuple((above_least if len(above_least) else edges).tolist())

    def task(self) -> Task:
        """The task when nothing names it and the only prediction is `pred`."""
        request = self._request
        fields = [model.pred for model in request.models if model.pred]
        if request.truth is None or self.truth_width > 1:
            return "classification"
        wanted = [Column(field.keys[0], "auto") for field in (request.truth, *fields)]
        spell = parse_label if self.from_file else as_label
        binary_truth, fractions, distinct = True, None, set[Label | None]()
        for batch in self._read(wanted):
            for column in wanted:
                values = adapt(batch.columns[column], quote(column.name))
                if values.shape[1:]:
                    return "regression"  # Whose gate refuses several outputs by name.
                labels = set(Labels.of(values, spell).values) - {None}
                floats = sum(is_fraction(label, self.from_file) for label in labels)
                texts = sum(isinstance(label, str) for label in labels)
                if texts > floats:  # Less text than that is a stray among numbers.
                    return "classification"
                binary_truth &= column != wanted[0] or labels <= {0, 1}
                fractions = fractions or (column.name if floats else None)
                distinct.update(islice(labels, MOST_GUESSED_CLASSES + 1))
                if fractions and not binary_truth:
                    return "regression"
        if fractions:
            raise UnsettledError(
                f"column {quote(fractions)} holds fractions but the truth is 0 or 1; if they are "
                "probabilities pass them as `proba`, or else set `task` to regression"
            )
        if len(distinct) > MOST_GUESSED_CLASSES:
            raise UnsettledError(TOO_MANY_TO_GUESS)
        return "classification"


def _numbers(batch: Batch, column: Column) -> Array:
    what = f"column {quote(column.name)}"
    return to_numbers(adapt(batch.columns[column], what), what, batch.locate)
