"""The report of a fit: the held-out rows measured by the engine, and a summary of the model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from errbar.api.evaluate import report_on
from errbar.fit.holdout import HeldOut
from errbar.fit.linear import Fitted
from errbar.fit.model import Model
from errbar.fit.output import unused
from errbar.fit.task import Roles
from errbar.inputs.labels import Labels, as_text
from errbar.notes import Note
from errbar.readers.whole import taken
from errbar.reports.fit_summary import FitSummary, Weight
from errbar.reports.report import BaseReport

_LARGEST_WEIGHTS = 10


def measure(
    held_out: HeldOut, roles: Roles, name: str, words: Mapping[str, Any], notes: Sequence[Note]
) -> BaseReport:
    """Evaluate the held-out predictions as a model of this name, given `evaluate`'s other words."""
    predictions, every = held_out.predictions, np.arange(len(held_out.data.rows))
    table = {column.name: taken(values, every) for column, values in held_out.data.columns.items()}
    pred, scores = unused("pred", table), unused("scores", table)
    ours: dict[str, Any] = {"task": "regression", "pred": {name: [pred]}}
    table[pred] = predictions.pred
    if predictions.classes:
        table[pred] = taken(Labels(predictions.pred, predictions.classes), every)
        table[scores] = predictions.scores
        ours["logits" if predictions.probabilistic else "score"] = {name: [scores]}
        ours |= {"task": "classification", "classes": predictions.classes}
    report = report_on(table, {**words, **vars(roles), "by": list(roles.by) or None, **ours})
    report.sources = (held_out.data.name,)
    report.notes[:0] = dict.fromkeys([*notes, *held_out.notes, *predictions.notes()])
    return report


def summarise(
    model: Model, fitted: Fitted, rows: int, how: str, standardised: bool, balanced: bool
) -> FitSummary:
    """What a report says of the model that was fitted to all the training rows."""
    names, weights = model.encoder.encoded_names, model.weights
    labels = [as_text(label) for label in model.classes[-len(weights) :]] or [None]
    order = np.argsort(-np.abs(weights), axis=None, kind="stable")[:_LARGEST_WEIGHTS]
    largest = tuple(
        Weight(names[column], labels[score], float(weights[score, column]))
        for score, column in zip(*np.unravel_index(order, weights.shape), strict=True)
        if weights[score, column]
    )
    return FitSummary(
        settings=model.settings.to_dict() | ({"class_weight": "balanced"} if balanced else {}),
        rows=rows,
        features=len(names),
        held_out=how,
        loss=max(fitted.objective - fitted.penalty, 0.0),
        penalty=fitted.penalty,
        solver="Newton",
        converged=fitted.converged,
        history=tuple(fitted.history.tolist()),
        weights=largest,
        nonzero_weights=int(np.count_nonzero(weights)),
        total_weights=weights.size,
        standardised=standardised,
    )
