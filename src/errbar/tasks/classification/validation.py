"""Checking labels and the numbers that a classifier gives, and turning labels into codes."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from errbar.arrays import Array, Label, code_type
from errbar.caching import cached_property
from errbar.data.by_class import ByClass
from errbar.data.flattening import by_class_of
from errbar.data.labels import Labels, as_text, is_fraction, label_order
from errbar.data.request import Field, Model, Request
from errbar.data.rows import Prediction, ReducedPrediction, Rows
from errbar.data.shapes import Tensor
from errbar.data.source import HEAD_ROWS, Batch, Column, Reading
from errbar.data.validation import Table, Validator
from errbar.errors import InputError, UnsettledError, listing, quote
from errbar.notes import Note
from errbar.tasks.classification.binding import PADDING
from errbar.tasks.classification.diagnostics import (
    class_notes,
    coding_notes,
    tally_held,
    uneven_notes,
)
from errbar.tasks.classification.probabilities import (
    check_prediction,
    check_probabilities,
    sums_to_one,
)
from errbar.tasks.classification.schema import (
    ClassSchema,
    same_type,
    threshold_of,
)

_NOTHING = np.empty(0)


_LIMITS = {"proba": (0.0, 1.0), "logits": (-math.inf, math.inf), "score": (-math.inf, math.inf)}


class _Coding(NamedTuple):
    """All that follows from which labels a batch's columns hold. It is as in `Rows`.

    `recodes` give the class code of each column's labels, unless those are their own.
    """

    labels: tuple[Label, ...]
    classes: tuple[Label, ...]
    positive: int | None
    tallies: dict[str, int]
    recodes: Sequence[Array | None]


class ClassValidator(Validator):
    """Checks labels, and the numbers that stand for classes."""

    schema: ClassSchema

    def __init__(
        self, request: Request, schema: ClassSchema, *, ordinal: bool = False, totals: bool = False
    ) -> None:
        """If `ordinal`, some metric needs the order of the classes. `totals` is for `ByClass`."""
        self._ordinal, self._totals = ordinal, totals
        fields: list[tuple[Field | None, Reading]] = [
            (request.truth, "label" if schema.truth_width == 1 else "number")
        ]
        for model in request.models:
            fields += [(model.pred, "label"), (model.numbers, "number")]
        measured = [Column(key, how) for field, how in fields if field for key in field.keys]
        super().__init__(request, schema, measured)
        matrices = [
            (model.kind, key)
            for model, classes in zip(request.models, schema.columns, strict=True)
            if classes and model.numbers
            for key in model.numbers.keys
        ]
        self._matrices = {Column(key, "number"): kind for kind, key in matrices}
        self.fusable = set() if matrices else self.fusable
        # Normalising a matrix of logits finds any NaN in it, which spares a pass.
        self.self_checking = {key for kind, key in matrices if kind == "logits"}
        screens = {key: sums_to_one for kind, key in matrices if kind == "proba"}
        self.screens = None if schema.truth_width > 1 else screens
        labelled = {"truth": request.truth if schema.truth_width == 1 else None}
        labelled |= {f"pred{k}": model.pred for k, model in enumerate(request.models)}
        self._labelled = {role: field for role, field in labelled.items() if field}
        if any(field.keys[1:] for field in self._labelled.values()):
            raise InputError(
                "`pred` takes one column of labels; numbers for each class go in `proba`, `logits` "
                "or `score`, and for several labels a row set `task` to multilabel"
            )
        self._columns = [Column(field.keys[0], "label") for field in self._labelled.values()]
        self._last: tuple[object, _Coding] | None = None
        plain = schema.positive == 1 and schema.classes in (None, (0, 1))
        alone = list(self._labelled) == ["truth"] and not request.settings["ignore"]
        self._truth_is_fusable = bool(self.fusable) and plain and alone

    def validate(self, batch: Batch, *, scan: bool = True) -> Rows:
        """Check a batch, and leave any tensor of classes where it is."""
        for column, kind in self._matrices.items():
            if type(values := batch.adapted(column)) is Tensor and len(values.shape) == 2:
                by_class = by_class_of(values, column, kind, 1, totals=self._totals)
                batch = replace(batch, columns={**batch.columns, column: by_class})
        if not scan and self._truth_is_fusable:
            truth = batch.adapted(column := self._columns[0])
            if _starts_as_zeros_and_ones(truth):
                batch = replace(batch, columns={**batch.columns, column: Labels(truth, (0, 1))})
        return Validator.validate(self, batch, scan=scan)

    def fill(self, rows: Rows, table: Table, batch: Batch) -> None:
        """Turn the labels into codes, and check each model's numbers."""
        held: list[Any] = [table.untyped]
        request, last, columns = self.request, self._last, []
        for column in self._columns:
            columns.append(labels := table.labels[column])
            # The types tell True from 1, and a fraction's text from other text, which are equal.
            held += labels.values, *map(type, labels.values)
        if last is None or last[0] != held:  # One batch's labels are usually the last one's.
            last = self._last = held, self._coding(columns, table)
        rows.labels, rows.classes, rows.positive, tallies, recodes = last[1]
        dict.update(rows.tallies, tallies)
        codes = map(_recoded, columns, recodes)
        if "truth" in self._labelled:
            rows.truth = next(codes)
        elif request.truth:
            self._fill_distribution(table, request.truth, rows)
        for index, model in enumerate(request.models):
            rows.predictions.append(prediction := self._prediction(table, model, index))
            if model.pred:
                prediction.labels, prediction.labelled = next(codes), True
            if not (model.numbers and rows.checked):
                continue
            if prediction.is_matrix or not table.lies_within(model.numbers, prediction.limits):
                check_prediction(prediction, rows.locate, rows.tallies)

    def _coding(self, columns: Sequence[Labels], table: Table) -> _Coding:
        request, schema, tallies = self.request, self.schema, Counter[str]()
        for role, labels in zip(self._labelled, columns, strict=True):
            tallies.update(label_types(role, labels))
            tally_held(tallies, role, labels.values, schema)
            if role != "truth" and "truth" in self._labelled:
                apart = set(labels.values).isdisjoint(columns[0].values)
                tallies[f"{'apart' if apart else 'overlap'}:{role.removeprefix('pred')}"] = 1
        seen: tuple[Label, ...] = ()
        if schema.classes is None:
            found = {label: None for labels in columns for label in labels.values}
            seen = tuple(sorted((label for label in found if label is not None), key=label_order))
        position = self._positions(seen)
        recodes = []
        for field, labels in zip(self._labelled.values(), columns, strict=True):
            for label in labels.values:
                if label not in position or (schema.classes is None and is_fraction(label)):
                    place = (
                        f"{field} holds {quote(label)} at {table.locate(labels.first_row(label))}"
                    )
                    raise self.stray(place, label)
            codes = [position[label] for label in labels.values]
            same = codes == list(range(len(codes)))
            recodes.append(None if same else np.array(codes, code_type(len(position) + 1)))
        if not table.untyped:  # In a file, one column may hold both kinds in different batches.
            check_label_types(tallies, len(request.models))
        schema.check_labels(seen, request)
        fixed = schema.classes or schema.one_column
        classes, positive = schema.final_classes(seen) if fixed else (seen, None)
        return _Coding(seen, classes, positive, dict(tallies), recodes)

    def stray(self, place: str, label: Label | None) -> InputError:
        """The error for a label that is no class."""
        schema = self.schema
        if schema.classes is None:
            return UnsettledError(
                f"{place}, which is not a class label; pass probabilities as `proba` and soft "
                "labels as one column a class, or if it really is a class, list it in `classes`"
            )
        twin = next((other for other in schema.classes if as_text(other) == as_text(label)), None)
        remedy = "correct it, or pass `classes`" if twin is None else same_type(label, twin)
        remedy = "if it is padding, pass it as `ignore`" if label in PADDING else remedy
        return UnsettledError(f"{place}, but the classes are {listing(schema.classes)}; {remedy}")

    def _positions(self, seen: tuple[Label, ...]) -> Mapping[Label | None, int]:
        """Each label's code: by the fixed classes, or 1 for one column's class, or in order."""
        if self.schema.classes:
            return self._fixed_positions
        if self.schema.one_column:
            return {label: int(label == self.schema.positive) for label in seen}
        return {label: code for code, label in enumerate(seen)}

    @cached_property
    def _fixed_positions(self) -> Mapping[Label | None, int]:
        return {label: code for code, label in enumerate(self.schema.classes or ())}

    def _fill_distribution(self, table: Table, field: Field, rows: Rows) -> None:
        values = _of_width(table.matrix(field), self.schema.truth_width, rows.truth_what)
        truth = Prediction("proba", rows.truth_what, values)
        remedy = "; several `truth` columns are a distribution over the classes"
        check_probabilities(truth, rows.locate, rows.tallies, remedy)
        if self.schema.soft:
            rows.distribution = truth.probabilities
        elif ((values > 0) & (values < 1)).any():
            raise UnsettledError(
                f"{rows.truth_what} holds soft labels, but its first rows were one-hot; start "
                "with a batch that holds a soft label"
            )
        else:
            rows.truth = values.argmax(axis=1)

    def _prediction(self, table: Table, model: Model, index: int) -> Prediction:
        if model.numbers is None:
            return Prediction("pred", "", _NOTHING)
        what, bound = self._vectors[index][2], self.schema.columns[index]
        values = _of_width(table.matrix(model.numbers), len(bound) or 1, what)
        if bound and (classes := self.schema.classes) and bound is not classes and bound != classes:
            values = values.rows() if isinstance(values, ByClass) else values
            values = values[:, [bound.index(label) for label in classes]]
        if isinstance(values, ByClass):
            return ReducedPrediction(model.kind, what, values)
        threshold = threshold_of(self.request, model)
        return Prediction(model.kind, what, values, threshold=threshold, limits=_LIMITS[model.kind])

    def check_whole(self, tallies: Counter[str]) -> None:
        """The checks that only all the rows together can pass or fail."""
        super().check_whole(tallies)
        check_label_types(tallies, len(self.request.models))

    def notes(self, tallies: Counter[str], classes: Sequence[Label]) -> Iterator[Note]:
        """What was dropped or repaired, and what looks like a mistake."""
        yield from super().notes(tallies, classes)
        yield from class_notes(self.request, tallies, classes)
        if self.request.settings["classes"] is None:
            yield from coding_notes(self.request, self.schema, tallies, classes)
            yield from uneven_notes(classes) if self._ordinal else ()


def _starts_as_zeros_and_ones(labels: Any) -> bool:
    """Whether labels can serve as their own codes, if a kernel finds the rest to be the same."""
    whole = type(labels) is np.ndarray and labels.dtype == np.int64
    usable = whole and labels.flags.c_contiguous and labels.flags.aligned
    return usable and Labels.of(labels[:HEAD_ROWS]).values == (0, 1)


def _of_width(values: Any, width: int, what: str) -> Any:
    found = math.prod(values.shape[1:])
    if found != width:
        raise InputError(f"{what} has {found} values a row here, but had {width} in earlier rows")
    return values


def _recoded(labels: Labels, recode: Array | None) -> Array:
    return labels.codes if recode is None else recode.take(labels.codes)


def label_types(role: str, labels: Labels) -> Counter[str]:
    """Tallies that record whether a column holds text, numbers or both."""
    return Counter({f"{role}:{'text' if isinstance(x, str) else 'number'}" for x in labels.values})


def check_label_types(tallies: Counter[str], models: int) -> None:
    """Refuse predicted labels that could never equal the truth: text against numbers."""
    if (text := "truth:text" in tallies) == ("truth:number" in tallies):
        return
    own, other = ("text", "number") if text else ("number", "text")
    for model in range(models):
        if f"pred{model}:{own}" not in tallies and f"pred{model}:{other}" in tallies:
            names = {"text": "text (str)", "number": "numbers (int)"}
            raise InputError(
                f"the labels in `truth` are {names[own]} but those in `pred` are "
                f"{names[other]}, so none can match; convert one to the other's type"
            )
