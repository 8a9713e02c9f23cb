"""The report of a fit: the held-out rows measured by the engine, and a summary of the model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from errbar.api.evaluation import Evaluation
from errbar.arrays import Array
from errbar.data.labels import Labels, as_text
from errbar.data.memory import MemorySource
from errbar.data.request import Field
from errbar.fit.features import Features, deviations
from errbar.fit.holdout import HeldOut
from errbar.fit.linear import Fitted
from errbar.fit.model import Model, Trainer
from errbar.fit.output import unused
from errbar.fit.roles import Roles
from errbar.inputs.resolve import Input
from errbar.notes import Note
from errbar.options import Options
from errbar.reports.fit_summary import FitSummary, Weight
from errbar.reports.report import BaseReport
from errbar.tasks.classification.task import CLASSIFICATION
from errbar.tasks.regression.task import REGRESSION

_LARGEST_WEIGHTS = 10


def measure(
    held_out: HeldOut, roles: Roles, name: str, options: Options, notes: Sequence[Note]
) -> BaseReport:
    """Evaluate the held-out predictions as a model of this name, under `evaluate`'s options."""
    data, predictions = held_out.data, held_out.predictions
    table = {column.name: values for column, values in data.columns.items()}
    pred, scores = unused("pred", table), unused("scores", table)
    table[pred] = predictions.pred
    given = {**vars(roles), "by": list(roles.by) or None, "pred": {name: [pred]}}
    if predictions.classes:
        table[pred] = Labels(predictions.pred, predictions.classes)[:]
        table[scores] = predictions.scores
        given["logits" if predictions.probabilistic else "score"] = {name: [scores]}
    task = CLASSIFICATION if predictions.classes else REGRESSION
    evaluation = Evaluation.of(
        {**options, **given, "task": task.name, "classes": predictions.classes or None}
    )
    source, request, _ = evaluation.open(MemorySource(table, data.name, locate=data.locate))
    # The columns' names are errbar's own, so they say nothing about the classes.
    model = replace(
        request.models[0], numbers=Field((scores,), None) if predictions.classes else None
    )
    found = (*notes, *held_out.notes, *predictions.notes())
    run = evaluation.read(Input(source, replace(request, models=(model,)), found))
    return evaluation.report(run, [data.name])


def summarise(
    trainer: Trainer,
    model: Model,
    fitted: Fitted,
    features: Features,
    weight: Array | None,
    how: str,
) -> FitSummary:
    """What a report says of the model that was fitted to all the training rows."""
    names, weights = model.encoder.encoded_names, model.weights
    labels = [as_text(label) for label in model.classes[-len(weights) :]] or [None]
    # By size alone, rare categories would come first, though they move few rows' scores.
    effects = np.abs(weights) * deviations(model.encoder.encode(features)[0], weight)
    order = np.argsort(-effects, axis=None, kind="stable")[:_LARGEST_WEIGHTS]
    largest = tuple(
        Weight(names[at[1]], labels[at[0]], float(weights[at]), float(effects[at]))
        for at in zip(*np.unravel_index(order, weights.shape), strict=True)
        if weights[at]
    )
    return FitSummary(
        settings=model.settings.to_dict()
        | ({"class_weight": "balanced"} if trainer.balance else {}),
        rows=features.numbers.shape[0],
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
        standardised=trainer.standardise,
    )
