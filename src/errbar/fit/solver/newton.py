"""Newton's method on a stand-in that tightens, until the duality gap closes.

The stand-in is nowhere above the objective, so its minimum is a lower bound on the optimum.
Newton's decrement says how far a point is from that minimum.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from errbar.arrays import Array
from errbar.fit.solver.direction import Directions
from errbar.fit.solver.problem import Point, Problem

# Near a kink the decrement is only an estimate, so it must come this far inside its mark.
_SAFETY = 0.01
# Kinks are sharpened only while the stand-in stays easy to minimise.
_GROWTH, _EASY_STEPS = 4.0, 5
_FLAT_ENOUGH = 0.1
_MOST_TRIALS = 40
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Descent:
    """The best parameters found, and the objective of the best so far at each step.

    `gap` is how far above the optimum they may be. With `recedes`, the objective falls for ever
    as they grow.
    """

    parameters: Array
    history: list[float]
    gap: float
    converged: bool
    recedes: bool = False


def descend(
    problem: Problem, tol: float, floor: float, max_iter: int, on_step: Callable[[], None]
) -> Descent:
    """Minimise to within `tol` times the objective, plus `floor`."""
    start = np.zeros(problem.shape)
    point = problem.at(start, problem.design.scores(start))
    best, objective = problem.candidate(point)
    history, bound = [objective], 0.0
    directions, steps_since_tightening = Directions(problem.smooth), 0
    converged = objective <= floor
    while not converged and len(history) <= max_iter:
        gradient = problem.gradient(point)
        # Damping in proportion to the gradient bounds a step where nothing bends the loss, and
        # fades near the minimum.
        reach = 10.0 * (problem.unit + float(np.linalg.norm(point.parameters)))
        damping = float(np.linalg.norm(gradient)) / reach
        change = directions.next(problem.hessian(point, damping), gradient) if damping else start
        decrement = max(-float(np.vdot(gradient, change)), 0.0)
        raw_change = problem.design.scores(change)
        point, length = _line_search(problem, point, change, raw_change, -decrement)
        parameters, objective = problem.candidate(point)
        if objective <= history[-1] * (1.0 + _ROUNDING):
            best = parameters
        history.append(objective if best is parameters else history[-1])
        steps_since_tightening += 1
        directions.note(decrement / max(history[-1], floor), length)
        on_step()

        allowed = tol * history[-1] + floor
        # A step that was cut short has met a kink that the decrement knew nothing of.
        trusted = length > 0.5 or decrement <= _SAFETY**2 * allowed
        doubt = decrement * max(length, 1.0) if trusted else math.inf
        if doubt <= (1.0 if problem.smooth else _SAFETY) * allowed:
            bound = max(bound, point.value - doubt)
        converged = history[-1] - bound <= allowed
        looseness = objective - point.value
        if not converged and looseness > 0.5 * allowed and doubt <= _SAFETY * looseness:
            growth = _GROWTH if steps_since_tightening <= _EASY_STEPS else 1.0
            point, steps_since_tightening = problem.tightened(point, looseness, growth), 0
    return Descent(best, history, max(history[-1] - bound, 0.0), converged)


def recedes(problem: Problem, parameters: Array) -> bool:
    """Whether cross-entropy, minimised as far as these parameters, is on its way to infinity.

    An undamped Newton step that moves no scores apart by 1 or more gives positive probabilities
    at which the gradient is zero, and those exist only if there is a minimiser. In practice the
    step vanishes near one, and keeps its length if there is none.
    """
    point = problem.at(parameters, problem.design.scores(parameters))
    hessian = problem.hessian(point, _ROUNDING)
    change = hessian.solve(-problem.gradient(point), hessian.inverse(60, hard=True), 1e-8)
    raw = problem.design.scores(change)
    return bool((np.ptp(raw, axis=0) if len(raw) > 1 else np.abs(raw)).max() > 0.5)


def _line_search(
    problem: Problem, start: Point, change: Array, raw_change: Array, first_slope: float
) -> tuple[Point, float]:
    """A point near the lowest along a line, and the length of the step there.

    It seeks the root of the slope, which rounding spares long after values have stopped differing.
    """
    below, low, low_slope = start, 0.0, first_slope
    high, high_slope, length = math.inf, math.nan, 1.0
    for _ in range(_MOST_TRIALS if first_slope < 0 else 0):
        point = problem.at(start.parameters + length * change, start.raw + length * raw_change)
        slope = problem.slope(point, change, raw_change)
        no_higher = slope <= 0 or point.value <= start.value + _ROUNDING * abs(start.value)
        if abs(slope) <= -_FLAT_ENOUGH * first_slope and no_higher:
            return point, length
        if slope < 0:
            below, low, low_slope = point, length, slope
        else:
            high, high_slope = length, slope
        if high == math.inf:
            length *= min(4.0, first_slope / min(first_slope - slope, 0.25 * first_slope))
        else:
            secant = low_slope / (low_slope - high_slope)
            length = low + (high - low) * (min(secant, 0.9) if secant > 0.1 else 0.1)
    return below, low
