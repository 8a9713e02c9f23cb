"""Metrics of labels, probabilities and scores."""

from errbar.metrics.classification import (
    accuracy,
    agreement,
    areas,
    margin,
    operating,
    probability,
    rates,
)  # isort: skip

__all__ = ["accuracy", "agreement", "areas", "margin", "operating", "probability", "rates"]
