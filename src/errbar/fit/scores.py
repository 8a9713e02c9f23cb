"""From a linear model's weights to its scores and probabilities."""

from typing import Any

import numpy as np
from scipy import special

from errbar.arrays import Array
from errbar.losses.links import log_softmax


def linear_scores(features: Any, weights: Array, intercepts: Array) -> Array:
    """One column for each row of weights, or a vector if there is one."""
    raw = features @ weights.T + intercepts
    return raw[:, 0] if raw.shape[1:] == (1,) else raw


def log_probabilities(raw: Array, multiclass: str) -> Array:
    """One column a class, from the scores of a fit to cross-entropy.

    Separate fits give probabilities that need not sum to 1, so they are divided by their sum.
    """
    if raw.ndim == 1:
        return special.log_expit(np.column_stack([-raw, raw]))
    return log_softmax(raw if multiclass == "joint" else special.log_expit(raw))
