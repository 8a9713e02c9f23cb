"""The numbers behind the pictures, each as a dict of equally long arrays."""

from errbar.reports.curves.classification import (
    confusion_matrix,
    per_class_accuracy,
    precision_recall,
    reliability,
    roc,
    thresholds,
)
from errbar.reports.curves.ranking import ndcg, queries
from errbar.reports.curves.regression import (
    error_quantiles,
    errors,
    predicted_against_actual,
    within,
)

__all__ = [
    "confusion_matrix",
    "error_quantiles",
    "errors",
    "ndcg",
    "per_class_accuracy",
    "precision_recall",
    "predicted_against_actual",
    "queries",
    "reliability",
    "roc",
    "thresholds",
    "within",
]
