"""The objective in the solver's variables, and the smooth stand-in that it descends."""

from typing import NamedTuple

import numpy as np

from errbar.arrays import Array
from errbar.fit.solver.design import Design
from errbar.fit.solver.direction import Hessian
from errbar.fit.solver.smoothing import Local, Tangents, smoothing_of
from errbar.losses import Loss
from errbar.losses.base import unchecked_value

_BLAME = 0.2


class Point(NamedTuple):
    """Parameters, their scores, and the stand-ins for the loss and the penalty there."""

    parameters: Array
    raw: Array
    value: float
    loss: Local
    penalty_slopes: Array
    kink_bend: Array


class Problem:
    """Mean loss + sum(l1 |parameters|) + sum(l2 parameters^2), with a strength for each column.

    `unit` is the size of a score that matters: the margin, or the spread of the truth.
    """

    def __init__(
        self,
        design: Design,
        truth: Array,
        shares: Array,
        loss: Loss,
        *,
        scores: int,
        l1: Array,
        l2: Array,
        unit: float,
    ) -> None:
        self.design, self.unit, self.shape = design, unit, (scores, design.width)
        self._truth, self._shares, self._loss, self._l1, self._l2 = truth, shares, loss, l1, l2
        self._smooth_loss = smoothing_of(loss, truth, scores, unit)
        # The L1 penalty is the absolute loss of each weight, and its kink is rounded likewise.
        sharpness = np.where(l1 > 0, l1, 1.0) * np.sqrt(design.width) / unit
        self._smooth_l1 = Tangents(0.0, -l1, l1, sharpness=sharpness) if l1.any() else None

    @property
    def smooth(self) -> bool:
        """Whether the stand-in is the objective itself."""
        return self._smooth_loss.exact and self._smooth_l1 is None

    def at(self, parameters: Array, raw: Array) -> Point:
        """The stand-in at some parameters, given their scores."""
        loss = self._smooth_loss.at(raw)
        value = self._shares @ loss.values + (self._l2 * parameters**2).sum()
        slopes, bend = 2.0 * self._l2 * parameters, np.zeros(self.shape)
        if self._smooth_l1 is not None:
            l1 = self._smooth_l1.at(parameters)
            value, slopes, bend = value + l1.values.sum(), slopes + l1.slopes, l1.curvature.diagonal
        return Point(parameters, raw, float(value), loss, slopes, bend)

    def gradient(self, point: Point) -> Array:
        """The stand-in's gradient."""
        return self.design.pull_back(point.loss.slopes * self._shares) + point.penalty_slopes

    def slope(self, point: Point, change: Array, raw_change: Array) -> float:
        """The stand-in's slope along a line, found without a pass over the features."""
        along = np.einsum("kn,kn->n", point.loss.slopes, raw_change)
        return float(self._shares @ along + np.vdot(point.penalty_slopes, change))

    def hessian(self, point: Point, damping: float) -> Hessian:
        """The stand-in's Hessian, plus `damping` times the identity."""
        ridge = 2.0 * self._l2 + point.kink_bend + damping
        return Hessian(self.design, self._shares, point.loss.curvature, ridge)

    def tightened(self, point: Point, looseness: float, growth: float) -> Point:
        """Tighten the stand-in around a point near its minimum, `looseness` below the objective.

        A needlessly sharp kink slows Newton's method, so only a part that is to blame is sharpened.
        """
        loss_growth = growth
        if self._smooth_l1 is not None:
            blame = self._shares @ (self._losses(point.raw) - point.loss.values) / looseness
            loss_growth = growth if blame > _BLAME else 1.0
            self._smooth_l1.tighten(point.parameters, growth if blame < 1 - _BLAME else 1.0)
        self._smooth_loss.tighten(point.raw, loss_growth)
        return self.at(point.parameters, self.design.scores(point.parameters))

    def candidate(self, point: Point) -> tuple[Array, float]:
        """The parameters with those at the L1 kink set to zero, and their true objective."""
        parameters, raw, losses = point.parameters, point.raw, point.loss.values
        if moved := parameters[point.kink_bend > 0].any():
            parameters = np.where(point.kink_bend > 0, 0.0, parameters)
            raw = self.design.scores(parameters)
        if moved or not self._smooth_loss.exact:
            losses = self._losses(raw)
        penalty = self._l1 * np.abs(parameters) + self._l2 * parameters**2
        return parameters, float(self._shares @ losses + penalty.sum())

    def _losses(self, raw: Array) -> Array:
        return unchecked_value(self._loss, self._truth, raw.T if len(raw) > 1 else raw[0])
