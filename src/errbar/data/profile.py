"""A look at the data, to settle what the request leaves open."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np

from errbar.arrays import Label
from errbar.caching import cached_property
from errbar.data.flattening import Flattening
from errbar.data.request import Field, Request
from errbar.data.shapes import Ragged
from errbar.data.source import Batch, Column, Reading, Source
from errbar.data.validation import Table
from errbar.errors import InputError, listing, quote

T = TypeVar("T")

MOST_CLASSES = 500_000
MOST_GUESSED_CLASSES = 20


class Profile:
    """Answers questions from the first rows or, if `whole`, from all of them, wherever they are.

    Validation holds every later row to these answers, and raises `UnsettledError` if one is wrong.
    `asked` names each question about the values that it has been put.
    """

    def __init__(self, source: Source, request: Request, *, whole: bool = False) -> None:
        self.source, self.request, self.whole = source, request, whole
        self._flattening: Flattening | None = None
        self.asked: list[str] = []

    def ask(
        self,
        wanted: Sequence[Column],
        question: Callable[[Table], T],
        join: Callable[[Sequence[T]], T],
        about: str = "values",
    ) -> T:
        """The answers of some batches to a question, joined in order."""
        weight = [Column(self.request.weight, "number")] if self.request.weight else []
        wanted = list(dict.fromkeys([*wanted, *weight]))
        request, flattening = self.request, self._flattening

        def ask(batch: Batch) -> T:
            table = Table(flattening.flattened(batch, wanted)[0] if flattening else batch, request)
            # A row of weight zero is no row, so a label that only pads a batch is no class.
            weight = table.numbers.get(request.weight or "")
            if weight is not None and weight.ndim == 1 and not weight.all():
                table.drop(weight == 0, "weightless")
            return question(table)

        return self.ask_raw(flattening.sources(wanted) if flattening else wanted, ask, join, about)

    def ask_raw(
        self,
        wanted: Sequence[Column],
        ask: Callable[[Batch], T],
        join: Callable[[Sequence[T]], T],
        about: str = "values",
    ) -> T:
        """The same for a question about batches as they come."""

        def of_partition(source: Source) -> T:
            answers: list[T] = []
            for batch in source.batches(wanted):
                answers.append(ask(batch))
                answers = [join(answers)] if len(answers) > 8 else answers
            return join(answers)

        self.asked.append(about)
        if not self.whole:
            return self.source.first(wanted, ask)
        return self.source.reduce(wanted, of_partition, join)

    @cached_property
    def shapes(self) -> dict[Field, tuple[int, ...]]:
        """The shape in each row of the truth, and of each model's numbers."""
        request = self.request
        readings: dict[Field, Reading] = {m.numbers: "number" for m in request.models if m.numbers}
        return self.shapes_of(readings | ({request.truth: "auto"} if request.truth else {}))

    def shapes_of(self, readings: Mapping[Field, Reading]) -> dict[Field, tuple[int, ...]]:
        """The shape of some fields in each row. Of uneven sequences, it is the longest's."""
        lone = {x: Column(x.keys[0], reading) for x, reading in readings.items() if not x.keys[1:]}
        wanted = list(lone.values())
        shapes = self.source.first(wanted, lambda x: list(map(x.shape, wanted))) if lone else []
        found = dict(zip(lone, shapes, strict=True))
        return {field: found.get(field, (len(field.keys),)) for field in readings}

    @property
    def is_uneven(self) -> bool:
        """Whether the truth is sequences of different lengths."""
        if self.request.truth is None or self.request.truth.keys[1:]:
            return False
        column = Column(self.request.truth.keys[0], "auto")
        return self.source.first([column], lambda x: isinstance(x.adapted(column), Ragged))

    @cached_property
    def widths(self) -> dict[Field, int]:
        """How many values the truth, and each model's numbers, have in a row."""
        return {field: math.prod(shape) for field, shape in self.shapes.items()}

    def of_positions(self, flattening: Flattening) -> "Profile":
        """The profile of the same data with a row for each position."""
        flat = Profile(self.source, flattening.request, whole=self.whole)
        flat._flattening, flat.asked = flattening, self.asked
        flat.shapes = dict.fromkeys(flat.request.fields, ())
        for own, model, axis in zip(
            self.request.models, flat.request.models, flattening.class_axes, strict=False
        ):
            if own.numbers and model.numbers and axis:
                flat.shapes[model.numbers] = ((0, *self.shapes[own.numbers])[axis],)
        return flat

    @property
    def truth_width(self) -> int:
        """0 with no truth, 1 for labels or values, and more for a distribution."""
        return self.widths[self.request.truth] if self.request.truth else 0

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """The labels in the truth, or enough of them to pass the limit on classes."""
        if self.request.truth is None or self.truth_width != 1:
            return ()
        column = Column(self.request.truth.keys[0], "label")
        return self.ask(
            [column], lambda table: _labels([table.labels[column].values]), _labels, "labels"
        )

    def with_declared_classes(self) -> "Profile":
        """The profile whose `classes`, if none are given, are the labels' ordered categories."""
        request = self.request
        if request.settings["classes"] or any(model.numbers for model in request.models):
            return self
        columns = [Column(field.keys[0], "label") for field in request.fields]
        orders = self.source.first(columns, lambda batch: list(map(batch.order, columns)))
        order = max(orders, key=len)
        # Rising numbers need no order, and one column's may be only those that it happens to hold.
        rising = not any(isinstance(x, str) for x in order) and list(order) == sorted(order)
        if not order or (rising and len(set(orders)) > 1):
            return self
        if any([x for x in order if x in own] != list(own) for own in orders):
            raise InputError(
                f"the ordered categories of {listing(x.name for x in columns)} disagree; give "
                "them one type, or pass `classes` in order"
            )
        return Profile(self.source, request.with_settings(classes=order), whole=self.whole)

    def quantiles(self, name: str, count: int) -> tuple[float, ...]:
        """The edges that cut a column into `count` parts of about equal size."""
        values = Profile(self.source, self.request, whole=True).ask(
            [Column(name, "number")],
            lambda table: table.numbers[name].ravel(),
            lambda parts: np.concatenate([np.empty(0), *parts]),
        )
        if not len(values := values[np.isfinite(values)]):
            raise InputError(f"column {quote(name)} has no numbers to `cut`")
        edges = np.unique(np.quantile(values, np.arange(1, count) / count, method="higher"))
        # An edge at the least value would cut nothing off, so it moves up to the next value.
        if edges[0] == values.min() < values.max():
            edges[0] = values[values > edges[0]].min()
        return tuple(np.unique(edges).tolist())


def _labels(parts: Iterable[Iterable[Label | None]]) -> tuple[Label, ...]:
    distinct = dict.fromkeys(label for part in parts for label in part if label is not None)
    return tuple(islice(distinct, MOST_CLASSES + 1))
