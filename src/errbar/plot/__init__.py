"""Pictures of a report. Each takes `ax=`, and returns the axes that it drew on.

With several models, curves are drawn for all of them and other pictures for the last, unless
`model` names one. `errbar.plot.data` has the numbers behind the curves.
"""

from errbar.plot import data
from errbar.reports.figures.classification import (
    confusion_matrix,
    per_class_accuracy,
    precision_recall,
    reliability,
    roc,
    thresholds,
)
from errbar.reports.figures.fitting import objective
from errbar.reports.figures.forests import differences, slices
from errbar.reports.figures.ranking import ndcg, queries
from errbar.reports.figures.regression import errors, predicted_against_actual, within

__all__ = [
    "confusion_matrix",
    "data",
    "differences",
    "errors",
    "ndcg",
    "objective",
    "per_class_accuracy",
    "precision_recall",
    "predicted_against_actual",
    "queries",
    "reliability",
    "roc",
    "slices",
    "thresholds",
    "within",
]
