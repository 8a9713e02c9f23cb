"""A fitted model with the encoding of its features, what trains one, and its predictions."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from errbar.arrays import Array, Label
from errbar.data.labels import Labels, label_order
from errbar.errors import InputError, counted, listing, quote
from errbar.fit.data import FeatureColumns
from errbar.fit.features import Encoder, Features
from errbar.fit.linear import (
    Fitted,
    balanced,
    fit_linear,
    linear_scores,
    log_probabilities,
    require_classes,
)
from errbar.fit.settings import Settings
from errbar.losses import CrossEntropy
from errbar.losses.links import decide
from errbar.losses.objective import row_shares
from errbar.notes import Note


@dataclass(frozen=True)
class Predictions:
    """`pred` holds amounts, or positions in `classes`.

    A classifier also has one column of `scores` a class: log-probabilities if `probabilistic`.
    `unseen` counts, for each text column, the rows whose category the model does not know.
    """

    pred: Array
    classes: tuple[Label, ...]
    scores: Array
    probabilistic: bool
    unseen: Counter[str]

    def among(self, classes: tuple[Label, ...]) -> "Predictions":
        """The same predictions for more classes, the new ones being impossible."""
        if classes == self.classes:
            return self
        columns = np.array([classes.index(label) for label in self.classes])
        scores = np.full((len(self.pred), len(classes)), -np.inf)
        scores[:, columns] = self.scores
        return Predictions(columns[self.pred], classes, scores, self.probabilistic, self.unseen)

    @staticmethod
    def joined(parts: Sequence["Predictions"], order: Array) -> "Predictions":
        """Predictions for the same classes, end to end and then in some order."""
        return Predictions(
            np.concatenate([part.pred for part in parts])[order],
            parts[0].classes,
            np.concatenate([part.scores for part in parts])[order],
            parts[0].probabilistic,
            sum((part.unseen for part in parts), Counter()),
        )

    def notes(self) -> list[Note]:
        """A note for each column with categories that the model does not know."""
        return [
            Note(
                "unseen_category",
                "warning",
                f"in {counted(count, 'row')}, column {quote(name)} holds a category that is not "
                "in the training rows, and so adds nothing to the score",
            )
            for name, count in self.unseen.items()
        ]


@dataclass(frozen=True)
class Model:
    """`weights` apply to encoded features, with one row a score. A regressor has no `classes`."""

    settings: Settings
    layout: FeatureColumns
    encoder: Encoder
    classes: tuple[Label, ...]
    weights: Array
    intercepts: Array

    def predict(self, features: Features) -> Predictions:
        """Apply the model."""
        if not self.layout.libsvm and features.names != self.encoder.names:
            odd = sorted(set(features.names) ^ set(self.encoder.names))
            raise InputError(
                f"the lists of numbers differ in length from the model's, at {listing(odd, 3)}; "
                "give them as they were for the fit"
            )
        with np.errstate(over="ignore", invalid="ignore"):
            matrix, unseen = self.encoder.encode(features)
            raw = linear_scores(matrix, self.weights, self.intercepts)
        if not np.isfinite(raw).all():
            raise InputError("some features are so large that a score overflows; correct them")
        if not self.classes:
            return Predictions(raw, (), np.empty((len(raw), 0)), False, unseen)
        if probabilistic := isinstance(self.settings.loss, CrossEntropy):
            scores = log_probabilities(raw, self.settings.multiclass)
        else:
            # Two columns that differ by the one score have the same hinge loss as it has.
            scores = raw if raw.ndim == 2 else np.outer(raw, [-0.5, 0.5])
        return Predictions(decide(raw), self.classes, scores, probabilistic, unseen)


@dataclass(frozen=True)
class Trainer:
    """Everything about a fit but its rows."""

    settings: Settings
    layout: FeatureColumns
    standardise: bool
    balance: bool
    impute: bool
    positive: Label | None
    on_step: Callable[[], None] = lambda: None

    def classes(self, labels: Labels) -> tuple[Label, ...]:
        """The classes in order. Of two, the positive one is second."""
        classes = sorted((x for x in labels.values if x is not None), key=label_order)
        return tuple(classes[::-1] if classes[:1] == [self.positive] == classes[-2:-1] else classes)

    def train(
        self, features: Features, truth: Any, weight: Array | None, where: str = ""
    ) -> tuple[Model, Fitted]:
        """Learn an encoding and the weights from these rows alone."""
        shares = row_shares(weight, features.numbers.shape[0], "`weight`")
        encoder = Encoder.learn(features, weight, self.standardise, self.impute)
        classes: tuple[Label, ...] = ()
        if isinstance(truth, Labels):
            classes = self.classes(truth)
            require_classes(classes, f"column {quote(self.layout.truth.name)}{where}")
            truth = np.array([classes.index(label) for label in truth.values])[truth.codes]
            shares = balanced(truth, shares) if self.balance else shares
        matrix, _ = encoder.encode(features)
        fitted = fit_linear(matrix, truth, shares, self.settings, self.on_step)
        parts = encoder, classes, fitted.weights, fitted.intercepts
        return Model(self.settings, self.layout, *parts), fitted
