"""Confusion matrices, the worst rows, and each query's values."""

import math
from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import Literal

from errbar.arrays import Label
from errbar.estimators.confusion_matrix import ConfusionMatrix
from errbar.reports.data import ReportData
from errbar.reports.document import Block, Column, Section, Table
from errbar.reports.selection import grouped
from errbar.reports.wording import amount, label_name, slice_name

_MOST_MATRICES, _MOST_CLASSES, _MOST_PAIRS = 8, 12, 10


def confusion_matrices(report: ReportData) -> Iterator[Section]:
    """The matrices that were asked for: the slices' too, if they are few."""
    matrices = report.matrices
    shown = matrices if len(matrices) <= _MOST_MATRICES else [m for m in matrices if not m.slice]
    for one in shown:
        title = "Confusion matrix" + report.naming(one.model, ", ")
        blocks: list[Block] = [_matrix(one.matrix)]
        if one is shown[-1] and len(shown) < len(matrices):
            blocks.append("The matrices of the slices are in the JSON and the CSV.")
        yield Section("classes", title + f", {slice_name(one.slice)}" * bool(one.slice), blocks)


def _matrix(matrix: ConfusionMatrix) -> Block:
    names = list(map(label_name, matrix.classes))
    if len(names) <= _MOST_CLASSES:
        rows = [[name, *map(amount, row)] for name, row in zip(names, matrix.counts, strict=True)]
        counts = (Column(name, itemgetter(k)) for k, name in enumerate(names, 1))
        return Table([Column("truth \\ pred", itemgetter(0), "key"), *counts], rows)
    if not (wrong := [pair for pair in matrix.pairs() if pair[0] != pair[1]]):
        return "No class is mistaken for another."
    columns = [
        Column("truth", lambda pair: label_name(pair[0]), "key"),
        Column("predicted", lambda pair: label_name(pair[1]), "key"),
        Column("count", lambda pair: amount(pair[2])),
    ]
    caption = f"The commonest {min(len(wrong), _MOST_PAIRS)} of {len(wrong):,} kinds of mistake."
    return Table(columns, wrong[:_MOST_PAIRS], caption)


def worst_rows(report: ReportData) -> Iterator[Section]:
    """The rows or queries with the greatest loss."""
    unit, units = report.run.plan.task.unit

    def shown(value: Label | None) -> str:
        if value is None:
            return ""
        return label_name(value) if report.classes else f"{value:.10g}"

    kind: Literal["text", "amount"] = "text" if report.classes else "amount"
    for model, worst in grouped(report.worst, lambda row: row.model).items():
        known = any(row.truth is not None for row in worst)
        columns = [
            Column(unit, lambda row: row.id, "key"),
            Column(worst[0].metric, lambda row: amount(row.value)),
            Column("truth", lambda row: shown(row.truth), kind, when=known),
            Column("predicted", lambda row: shown(row.prediction), kind, when=known),
        ]
        yield Section("rows", f"Worst {units}{report.naming(model)}", [Table(columns, worst)])


def per_query(report: ReportData) -> Iterator[Section]:
    """Every query, since that is what was asked for, with the models side by side."""
    if not (models := report.lookup.queries):
        return

    def shown(model: str, metric: str, query: str) -> str:
        value = models[model].get(query, {}).get(metric, math.nan)  # Unpaired tables lack some.
        return "" if math.isnan(value) else f"{value:.4f}"

    queries = {query: own for each in models.values() for query, own in each.items()}
    values = (
        Column(metric + report.naming(model, " of "), partial(shown, model, metric))
        for metric in next(iter(queries.values()))
        for model in models
    )
    yield Section("rows", "By query", [Table([Column("query", str, "key"), *values], [*queries])])
