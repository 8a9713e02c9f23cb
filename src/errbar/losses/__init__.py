"""Losses and penalties: per-row values and gradients, and the risk that a linear model lowers."""

from errbar.losses.base import Loss
from errbar.losses.classification import CrossEntropy, Hinge
from errbar.losses.objective import risk
from errbar.losses.penalties import L1, L2
from errbar.losses.regression import Absolute, Huber, LogisticError, Pinball, Squared

__all__ = [
    "L1",
    "L2",
    "Absolute",
    "CrossEntropy",
    "Hinge",
    "Huber",
    "LogisticError",
    "Loss",
    "Pinball",
    "Squared",
    "risk",
]
