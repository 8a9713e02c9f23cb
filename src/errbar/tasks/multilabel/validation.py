"""The labels and their columns, and the checks that make each label a problem of two classes."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from errbar.arrays import Label
from errbar.data.flattening import Flattening, spelled
from errbar.data.labels import as_text, label_order, names_of_columns
from errbar.data.positions import PositionRows, PositionValidator, positions_schema
from errbar.data.profile import MOST_CLASSES, Profile
from errbar.data.request import Field, Model, Request
from errbar.data.schema import Schema
from errbar.data.shapes import dense
from errbar.data.source import Batch, Column
from errbar.errors import InputError, UnsettledError, counted, listing
from errbar.notes import Note
from errbar.tasks.classification.binding import classes_of_columns
from errbar.tasks.classification.schema import ClassSchema
from errbar.tasks.classification.validation import ClassValidator
from errbar.tasks.multilabel import lists

MOST_FOUND_LABELS = 10_000  # More words than this in lists are likelier to be ids or prose.


@dataclass(frozen=True)
class LabelSchema(Schema):
    """The `outputs` are the labels.

    The columns in `listed` name each row's labels, which in a text are `separated` by commas or
    the like, or else by spaces.
    """

    listed: tuple[str, ...] = ()
    separated: bool = False

    @property
    def codes_follow_labels(self) -> bool:
        """The codes are 0 and 1 whatever is seen."""
        return False

    def final_classes(self, seen: tuple[Label, ...]) -> tuple[tuple[Label, ...], int | None]:
        """The labels, none of which is the positive one."""
        return self.outputs, None

    def facts(self, request: Request) -> dict[str, Any]:
        """What must be the same in states that merge."""
        each = tuple(thresholds(request, model, self.outputs) for model in request.models)
        return super().facts(request) | {"`threshold`": each if each[1:] else each[0]}


def thresholds(
    request: Request, model: Model, labels: Sequence[Label]
) -> float | tuple[float, ...]:
    """Where a model's numbers are decided positive: one threshold, or one for each label."""
    given, models = request.settings["threshold"], [each.name for each in request.models]
    if isinstance(given, tuple) and len(given) == len(models) and isinstance(given[0], tuple):
        given = dict(zip(models, given, strict=True))
    if isinstance(given, dict) and models[1:] and given.keys() <= set(models):
        given = given.get(model.name)
    if isinstance(given, dict) and given.keys() == set(names := list(map(as_text, labels))):
        given = tuple(given[name] for name in names)
    if given is None or isinstance(given, float):
        return model.usual_threshold if given is None else given
    if isinstance(given, dict) or len(given) != len(labels) or {*map(type, given)} != {float}:
        raise InputError(
            f"`threshold` must be one number, or one for each of the {len(labels):,} labels "
            f"{listing(labels)}"
        )
    return given


def _raw_columns(request: Request) -> list[Column]:
    """The columns that each hold all of a row's true or predicted labels."""
    fields = [request.truth, *(model.pred for model in request.models)]
    return [Column(field.keys[0], "raw") for field in fields if field and len(field.keys) == 1]


class _Held(NamedTuple):
    """What a column holds: a matrix of some `width`, or else `labels`, which may be in `texts`."""

    width: int
    labels: frozenset[Label] = frozenset()
    texts: bool = False


def infer_labels(task: str, profile: Profile) -> LabelSchema:
    """Settle the labels, and how each column holds them."""
    request = profile.request
    found, separated = _holdings(profile)
    listed = {key: held for key, held in found.items() if not held.width}
    numbers = profile.shapes_of({m.numbers: "number" for m in request.models if m.numbers})
    if deep := [shape for shape in numbers.values() if shape[1:]]:
        raise InputError(f"the predictions have shape {spelled(deep[0])}; pass one column a label")
    widths = {
        field: math.prod(numbers[field])
        if field in numbers
        else found[field.keys[0]].width
        if field.keys[0] in found
        else len(field.keys)
        for field in request.fields
        if field.keys[0] not in listed
    }
    seen = sorted({x for held in listed.values() for x in held.labels}, key=label_order)
    labels = request.settings["classes"] or _labels_of(widths, seen)
    for field in (field for field, width in widths.items() if width != len(labels)):
        raise InputError(
            f"{field} has {counted(widths[field], 'value')} a row, but there are {len(labels):,} "
            f"labels ({listing(labels)}); pass one for each label"
        )
    most = MOST_CLASSES if widths or request.settings["classes"] else MOST_FOUND_LABELS
    if not 1 < len(labels) <= most:
        raise UnsettledError(
            f"multilabel takes 2 to {most:,} labels, but the input shows {len(labels):,}; pass a "
            "column for each label, or list them in `classes`"
        )
    notes: tuple[Note, ...] = ()
    if texts := [key for key, held in listed.items() if held.texts]:
        marks = "commas, semicolons or bars" if separated else "spaces"
        message = f"read {listing(texts)} as labels between {marks}; an empty cell has none"
        notes = (Note("labels_in_text", "info", message),)
    schema = LabelSchema(task, notes=notes, listed=tuple(listed), separated=separated)
    for model in request.models:
        thresholds(request, model, labels)
    return positions_schema(profile, schema, 1, Flattening(request, outputs=labels))


def _holdings(profile: Profile) -> tuple[dict[str, _Held], bool]:
    """What each raw column holds, and whether texts are separated by marks."""
    if not (raw := _raw_columns(profile.request)):
        return {}, False
    found, separated = profile.source.first(raw, partial(_matrices, raw)), False
    if not all(held.width for held in found):
        separated = profile.ask_raw(raw, partial(_separated, raw), any)
        look = partial(_held, raw, separated, profile.request.settings["ignore"] or ())
        found = profile.ask_raw(raw, look, _joined)
    return {column.name: held for column, held in zip(raw, found, strict=True)}, separated


def _labels_of(widths: Mapping[Field, int], seen: Sequence[Label]) -> tuple[Label, ...]:
    """By the columns' names, else their numbers, and with no columns those that are listed."""
    if not widths:
        return tuple(seen)
    field = next((x for x in widths if len(x.headers or ()) == widths[x] > 1), next(iter(widths)))
    headers = field.headers if len(field.headers or ()) == widths[field] > 1 else None
    if seen:
        return classes_of_columns(headers, widths[field], seen, field.keys[0])
    return names_of_columns(headers) if headers else tuple(range(widths[field]))


def _separated(columns: Sequence[Column], batch: Batch) -> bool:
    values = (batch.columns[x] for x in columns if not lists.is_matrix(batch.columns[x]))
    return any(lists.has_separators(lists.texts_of(x) or ()) for x in values)


def _matrices(columns: Sequence[Column], batch: Batch) -> list[_Held]:
    shapes = (batch.columns[column].shape[1:] for column in columns)
    return [_Held(math.prod(shape) if shape else 0) for shape in shapes]


def _held(
    columns: Sequence[Column], separated: bool, ignore: Sequence[Any], batch: Batch
) -> list[_Held]:
    def of_lists(column: Column) -> _Held:
        if (each := lists.read_lists(batch, column, separated=separated)).are_indicators(ignore):
            return _Held(int(each.lengths.max()))
        labels = frozenset(x for x in each.labels.values if x is not None)
        return _Held(0, labels, bool(lists.texts_of(batch.columns[column])))

    pairs = zip(columns, _matrices(columns, batch), strict=True)
    return [held if lists.is_matrix(batch.columns[x]) else of_lists(x) for x, held in pairs]


def _joined(parts: Sequence[Sequence[_Held]]) -> list[_Held]:
    return [
        _Held(
            min(x.width for x in each),
            frozenset().union(*(x.labels for x in each)),
            any(x.texts for x in each),
        )
        for each in zip(*parts, strict=True)
    ]


class _Indicators(ClassValidator):
    def stray(self, place: str, label: Label | None) -> InputError:
        return InputError(
            f"{place}, but a label is 0 or 1; pass probabilities as `proba`, and a mark for "
            "unknown labels as `ignore`"
        )


class LabelValidator(PositionValidator):
    """Makes matrices of the labels, and checks each position as a class of 0 or 1."""

    schema: LabelSchema

    def __init__(self, request: Request, schema: LabelSchema) -> None:
        flattening = Flattening(request, outputs=schema.outputs)
        flat = flattening.request.with_settings(classes=(0, 1), threshold=None)
        two = ClassSchema(
            schema.task, axes=1, classes=(0, 1), positive=1, columns=((),) * len(request.models)
        )
        super().__init__(flattening, schema, _Indicators(flat, two))
        self._raw = {Column(x.name, "auto"): x for x in _raw_columns(request)}
        self.wanted = [self._raw.get(column, column) for column in self.wanted]

    def validate(self, batch: Batch, *, scan: bool = True) -> PositionRows:
        """Check a batch, and decide each label at its own threshold."""
        columns = {x: self._matrix(batch, raw) for x, raw in self._raw.items()}
        columns |= {x: batch.columns[x] for x in self.wanted if x.reading != "raw"}
        rows = super().validate(replace(batch, columns=columns))
        rows.truth = rows.truth.astype(np.uint8, copy=False)  # Every summary reads these again.
        for model, prediction in zip(self.request.models, rows.predictions, strict=False):
            if prediction.labels is not None:
                prediction.labels = prediction.labels.astype(np.uint8, copy=False)
            if not isinstance(each := thresholds(self.request, model, self.schema.outputs), tuple):
                prediction.threshold = each
            elif not prediction.labelled:
                prediction.labels = (prediction.values >= np.take(each, rows.output)).view(np.uint8)
        return rows

    def _matrix(self, batch: Batch, column: Column) -> Any:
        if lists.is_matrix(values := batch.columns[column]):
            return dense(values) if hasattr(values, "tocsr") else values
        found = lists.read_lists(batch, column, separated=self.schema.separated)
        if column.name in self.schema.listed:
            return found.matrix(column, batch, self.schema.outputs)
        return found.indicators(column, batch, len(self.schema.outputs))

    def notes(self, tallies: Counter[str], classes: Sequence[Label]) -> Iterator[Note]:
        """What was dropped or repaired, and what looks like a mistake."""
        return super().notes(tallies, (0, 1))
