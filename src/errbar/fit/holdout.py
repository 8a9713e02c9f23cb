"""Predictions for rows that the model did not see: out of fold, or in a second file."""

import heapq
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from errbar.arrays import Array, Label
from errbar.data.labels import Labels
from errbar.errors import InputError, counted, listing, quote
from errbar.fit.data import Data
from errbar.fit.model import Model, Predictions, Trainer
from errbar.notes import Note


@dataclass(frozen=True)
class HeldOut:
    """Rows, their predictions, a phrase for how they were held out, and each one's fold if any."""

    data: Data
    predictions: Predictions
    how: str
    notes: tuple[Note, ...]
    fold: Array | None = None


def on_test_rows(model: Model, test: Data) -> HeldOut:
    """Apply the model to rows from another file."""
    predictions, truth = model.predict(test.features), test.columns[model.layout.truth]
    unknown = [x for x in truth.values if x not in model.classes] if model.classes else []
    if model.classes and len(unknown) == len(truth.values):
        raise InputError(
            f"the classes of {test.name}, {listing(unknown)}, are none of the training classes, "
            f"{listing(model.classes)}; spell them alike"
        )
    predictions = predictions.among((*model.classes, *unknown))
    notes = (*test.notes, *unknown_indices(model, test), *_unlearnt(unknown))
    return HeldOut(test, predictions, f"the test file {test.name}", notes)


def assign_folds(truth: Any, clusters: Labels | None, folds: int, seed: int) -> Array:
    """Each row's fold, at random. Clusters stay whole; without them, each class is dealt evenly."""
    rows = len(truth.codes if isinstance(truth, Labels) else truth)
    units, noun = (rows, "row") if clusters is None else (len(clusters.values), "cluster")
    if folds > units:
        raise InputError(
            f"cannot make {folds:,} folds of {counted(units, noun)}; lower `folds`, or pass `test`"
        )
    order, fold = np.random.default_rng(seed).permutation(units), np.empty(units, np.int64)
    if clusters is None:
        if isinstance(truth, Labels):
            order = order[np.argsort(_by_first_row(truth)[order], kind="stable")]
        fold[order] = np.arange(rows) % folds
        return fold
    codes = _by_first_row(clusters)
    sizes, filled = np.bincount(codes), [(0, k) for k in range(folds)]
    for cluster in order[np.argsort(-sizes[order], kind="stable")].tolist():
        size, fold[cluster] = filled[0]
        heapq.heapreplace(filled, (size + int(sizes[cluster]), filled[0][1]))
    return fold[codes]


def _by_first_row(labels: Labels) -> Array:
    """Codes that depend neither on how the labels are spelled nor on the file's format."""
    first = np.unique(labels.codes, return_index=True)[1]
    return first.argsort().argsort()[labels.codes]


def out_of_fold(
    trainer: Trainer,
    data: Data,
    weight: Array | None,
    fold: Array,
    how: str,
    on_fold: Callable[[], None],
) -> HeldOut:
    """Predict each fold from a model, and an encoding, learnt from the others."""
    truth = data.columns[trainer.layout.truth]
    classes = trainer.classes(truth) if isinstance(truth, Labels) else ()
    parts, notes, unknown = [], Counter[Note](), dict[Label, None]()
    for number in range(int(fold.max()) + 1):
        rest, where = np.flatnonzero(fold != number), f", without fold {number + 1},"
        own = None if weight is None else weight[rest]
        model, fitted = trainer.train(data.features.take(rest), truth[rest], own, where)
        held = data.features.take(np.flatnonzero(fold == number))
        parts.append(model.predict(held).among(classes))
        unknown |= dict.fromkeys(label for label in classes if label not in model.classes)
        notes.update(fitted.notes)
        on_fold()
    predictions = Predictions.joined(parts, np.argsort(fold, kind="stable").argsort())
    in_folds = (
        Note(note.code, note.severity, f"in {counted(count, 'fold')}, {note.message}")
        for note, count in notes.items()
    )
    return HeldOut(data, predictions, how, (*in_folds, *_unlearnt(list(unknown)), _SHARED), fold)


_SHARED = Note(
    "out_of_fold",
    "info",
    "the intervals treat out-of-fold predictions as independent, though the folds' models share "
    "training rows, so with few rows they may be too narrow",
)


def _unlearnt(classes: Sequence[Label]) -> list[Note]:
    message = (
        f"some held-out rows are of a class that their model never saw ({listing(classes)}), so "
        "it has probability 0, or a score of minus infinity"
    )
    return [Note("unseen_class", "warning", message)] if classes else []


def unknown_indices(model: Model, data: Data) -> list[Note]:
    """A note if a LIBSVM file has features for which the model has no weights."""
    known = set(model.encoder.names)
    if not (extra := [name for name in data.features.names if name not in known]):
        return []
    message = (
        f"{data.name} has {counted(len(extra), 'feature')} that the model does not use, such as "
        f"{quote(extra[0])}"
    )
    return [Note("unseen_feature", "info", message)]
