"""Validation for ranking, whose unit is the query."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from errbar.arrays import Array, Label
from errbar.data.request import Field, Model, Request
from errbar.data.rows import Prediction, Rows, require_finite
from errbar.data.schema import Schema
from errbar.data.source import Batch, Column
from errbar.data.validation import Table, Validator
from errbar.errors import InputError, counted, listing, quote
from errbar.kernels.extent import extent
from errbar.kernels.ranking import even_bounds
from errbar.notes import Note, Severity
from errbar.tasks.ranking.lists import Lists, Ranked, as_scores
from errbar.tasks.ranking.metrics.conventions import QUERIES

_NO_VALUES = np.empty(0)
_LOOKED_AT = 64  # How many of a batch's rows must look like lists of ids.

_REMARKS: dict[str, tuple[Severity, str]] = {
    "missing_queries": ("warning", "judged but missing from the run{of}, and scored 0: {count}"),
    "unjudged_queries": ("info", "in the run{of} but never judged, and left out: {count}"),
    "unmatched": ("info", "not in every table, and left out: {count}"),
    "unretrieved": (
        "info",
        "relevant items that the run{of} never retrieves count against it in {count}",
    ),
    "repeated_judgements": ("info", "a relevant item that is listed twice counts once, in {count}"),
    "negative_grades": ("info", "negative grades have gain 0, and count as unjudged, in {count}"),
    "fractional_grades": (
        "info",
        "fractional grades are used as given, and any above 0 is relevant by default, in {count}",
    ),
}


@dataclass(frozen=True, slots=True)
class QueryBatch(Batch):
    """Whole queries from long-form input: one row of `columns` a query, and each model's lists."""

    lists: Sequence[Lists] = ()


@dataclass(frozen=True, slots=True)
class ListBatch(Batch):
    """One row a query, with columns of lists that are yet to be decoded."""

    decode: Callable[[Batch], QueryBatch] = field(kw_only=True)


def query_columns(request: Request) -> dict[Column, str]:
    """The columns that hold one value for a whole query, with their keys in a frame of items."""
    columns = request.keys + ([Column(request.weight, "number")] if request.weight else [])
    return {column: f"extra{index}" for index, column in enumerate(columns)}


class QueryValidator(Validator):
    """Takes a `QueryBatch`, or two matrices with one row a query."""

    def __init__(self, request: Request, schema: Schema, depth: int) -> None:
        measured = [Column(key, "number") for x in request.fields for key in x.keys]
        if query := request.columns.get("query"):
            listed = any(model.kind == "ranked" for model in request.models)
            measured = [*measured, Column(query, "text")] if listed else []
        # Padding is within the lists, and is gone by the time that their rows are checked.
        self._marks = request.settings["ignore"] or ()
        super().__init__(request.with_settings(ignore=None), schema, measured)
        self.fusable, self.screens, self._depth = set(), None, depth

    def id_column(self, request: Request) -> str | None:
        """The column that names each query."""
        return request.columns.get("query") or request.columns.get("id")

    def validate(self, batch: Batch, *, scan: bool = True) -> Rows:
        """Check a batch, once any lists in it are decoded."""
        whole = batch.decode(batch) if isinstance(batch, ListBatch) else batch
        return super().validate(whole, scan=scan)

    def fill(self, rows: Rows, table: Table, batch: Batch) -> None:
        """Give each model its lists."""
        request, rows.unique_ids = self.request, True
        if isinstance(batch, QueryBatch):
            every = [x if table.kept is None else x.of_queries(table.kept) for x in batch.lists]
            _tally_runs(every, rows.tallies)
            _tally_grades(every[0].judged, rows.tallies)
        else:
            every = self._from_matrices(table, rows.tallies)
        scored = request.models[0].kind == "score" and "query" not in request.columns
        if scored and _look_like_ids(every[0]):
            rows.tallies["like_ids"] = rows.size
        for model, lists in zip(request.models, every, strict=True):
            lists.depth = self._depth
            values = lists.fingerprint() if len(every) > 1 else _NO_VALUES
            rows.predictions.append(Prediction("score", model.name, values, lists=lists))

    def _from_matrices(self, table: Table, tallies: Counter[str]) -> list[Lists]:
        truth = self.request.truth or Field((), None)
        grades = table.matrix(truth)
        if grades.ndim == 1:
            raise InputError(
                "ranking needs to know each row's list; pass `query`, or two matrices with one "
                "row a query, as in [[3, 0, 1]]"
            )
        width = grades.shape[1]
        judged = Ranked(even_bounds(len(grades), width), _flat(grades), None, width)
        least, most = extent(judged.grades)
        if not -np.inf < least <= most < np.inf:
            require_finite(grades, str(truth), table.locate)
        if least < 0 or not table.integers.issuperset(truth.keys):
            _tally_grades(judged, tallies)
        return [
            Lists(judged, _scores(table, model, truth, width), judged)
            for model in self.request.models
        ]

    def notes(self, tallies: Counter[str], classes: Sequence[Label]) -> Iterator[Note]:
        """What looks like a mistake, and how many queries each convention touched."""
        yield from super().notes(tallies, classes)
        yield from self._doubts(tallies)
        if count := tallies["padding"]:
            marks = listing("null" if x is None else x for x in self._marks)
            message = f"left out {counted(count, 'place')} in the lists, padded with {marks}"
            yield Note("ignored", "info", message)
        models = self.request.models
        for key, count in sorted(tallies.items()):
            code, _, index = key.partition(":")
            if count and code in _REMARKS:
                severity, message = _REMARKS[code]
                of = f' "{models[int(index)].name}"' if index and len(models) > 1 else ""
                yield Note(code, severity, message.format(of=of, count=counted(count, *QUERIES)))

    def _doubts(self, tallies: Counter[str]) -> Iterator[Note]:
        if 2 * tallies["like_ids"] > tallies["rows"]:
            yield Note(
                "looks_like_ids",
                "warning",
                "`truth` and `score` look like lists of item ids, but were read as each item's "
                "grade and score; pass lists of ids as `truth` and `ranked`",
            )
        if count := tallies["odd_ids"]:
            yield Note(
                "looks_like_padding",
                "warning",
                f"`truth` holds a negative id, or 0 or 1 twice, in {counted(count, *QUERIES)}, and "
                "each is read as a relevant item; pass padding as `ignore`, and a matrix of grades "
                "as a sparse one",
            )
        if tallies["like_lists"]:
            yield Note(
                "looks_like_list",
                "warning",
                "some ids in `truth` look like several of the ranked ids in one, but were read "
                'whole; write a list as ["a", "b"]',
            )
        models, truth = self.request.models, self.request.truth
        graded = (truth.headers if truth else None) or ()
        for index, model in enumerate(models):
            of = f' "{model.name}"' if len(models) > 1 else ""
            if 0 < tallies["rows"] == tallies[f"nothing_judged:{index}"]:
                yield Note(
                    "no_shared_items",
                    "warning",
                    f"no item of the run{of} is among its query's judgements; check that the two "
                    "spell their ids alike",
                )
            scored = (model.numbers.headers if model.numbers else None) or ()
            if model.kind == "score" and [name.lower() for name in scored] == ["rank"]:
                yield Note(
                    "reversed_score",
                    "warning",
                    f"column {quote(scored[0])} was read as `score`, so its highest comes first; "
                    "if its lowest is the best, pass it as `rank`",
                )
            if moved := [a for a, b in zip(graded, scored, strict=False) if a != b and a in scored]:
                yield Note(
                    "columns_differ",
                    "warning",
                    f"column {quote(moved[0])} has different places in `truth` and `{model.kind}`, "
                    "whose items are paired by position; give them the same columns in one order",
                )


def _scores(table: Table, model: Model, truth: Field, width: int) -> Array:
    """A model's matrix end to end, with the best highest."""
    numbers = model.numbers or truth
    scores, names, graded = table.matrix(numbers), numbers.headers, truth.headers
    if names and graded and names != graded and set(names) == set(graded):
        raise InputError(
            f"`truth` and `{model.kind}` have the same columns in different orders; give them one "
            "order, since items are paired by position"
        )
    if scores.shape[1:] != (width,):
        raise InputError(
            f"`truth` has {width} items a query but `{model.kind}` has {scores[0].size}; give each "
            f"item a grade and a {model.kind}, or pass lists of ids as `truth` and `ranked`"
        )
    return _flat(as_scores(scores, model.kind))


def _look_like_ids(lists: Lists) -> bool:
    """Whether the first rows of two matrices hold ids: too large for places, and never repeated."""
    judged, width = lists.judged, lists.judged.longest
    if not (judged.is_even and lists.scores[0].is_integer()):
        return False
    grades, scores = (
        values[: _LOOKED_AT * width].reshape(-1, width) for values in (judged.grades, lists.scores)
    )
    scale = 5 if grades.all() else 10  # Stars, and marks out of ten.
    large = grades.max() > max(width, scale) and scores.max() > width
    return bool(large) and _are_distinct_ids(grades) and _are_distinct_ids(scores)


def _are_distinct_ids(matrix: Array) -> bool:
    """Whether each row has whole numbers that differ, before any padding of 0 or less."""
    padding = np.logical_and.accumulate(matrix[:, ::-1] <= 0, axis=1)[:, ::-1]
    ids = np.sort(np.where(padding, np.nan, matrix), axis=1)
    whole = (matrix == np.rint(matrix)).all()
    return bool(whole and not (ids[:, 0] < 0).any() and not (ids[:, 1:] == ids[:, :-1]).any())


def _flat(matrix: Array) -> Array:
    return np.ascontiguousarray(matrix, np.float64).ravel()


def _tally_runs(every: Sequence[Lists], tallies: Counter[str]) -> None:
    relevant = every[0].judged.total(every[0].judged.grades > 0)
    for index, lists in enumerate(every):
        retrieved = lists.retrieved
        answered = retrieved.lengths > 0
        tallies[f"missing_queries:{index}"] = int(np.count_nonzero(~answered))
        short = answered & (retrieved.total(retrieved.grades > 0) < relevant)
        tallies[f"unretrieved:{index}"] = int(np.count_nonzero(short))
        if np.isnan(retrieved.grades).all():
            tallies[f"nothing_judged:{index}"] = len(answered)


def _tally_grades(judged: Ranked, tallies: Counter[str]) -> None:
    grades = judged.grades
    for code, odd in (
        ("negative_grades", grades < 0),
        ("fractional_grades", grades != np.rint(grades)),
    ):
        if odd.any():
            tallies[code] = int(np.count_nonzero(judged.any(odd)))
