"""Formulas of logits: losses, calibration and curves."""

from collections.abc import Callable
from functools import partial
from itertools import permutations

import numpy as np
from scipy import special

from errbar.arrays import Array
from studies.coverage.reference import Formula, Weighed


def _logs(rows: Weighed) -> Array:
    """`[row, class]` log-probabilities."""
    given = rows.given
    logits = given if given.ndim == 2 else np.column_stack([np.zeros_like(given), given])
    return special.log_softmax(logits, axis=1)


def _of_truth(values: Array, rows: Weighed) -> Array:
    return values[np.arange(len(values)), rows.truth]


def _log_loss(rows: Weighed) -> Array:
    return rows.mean(-_of_truth(rows.once(_logs), rows))


def _entropy(rows: Weighed) -> Array:
    return rows.mean(special.entr(np.exp(rows.once(_logs))).sum(axis=1))


def _brier(rows: Weighed) -> Array:
    gaps = np.exp(rows.once(_logs)) - np.eye(rows.classes)[rows.truth]
    return rows.mean(gaps[:, 1] ** 2 if rows.classes == 2 else (gaps**2).sum(axis=1))


def _shares(rows: Weighed) -> Array:
    return rows.weights @ np.eye(rows.classes)[rows.truth] / rows.weights.sum(axis=1)[:, None]


def _brier_skill(rows: Weighed) -> Array:
    return 1 - _brier(rows) * (1 + (rows.classes == 2)) / (1 - (_shares(rows) ** 2).sum(axis=1))


def _leads(rows: Weighed) -> Array:
    """How far each class is ahead of the true one."""
    return rows.once(_logs) - _of_truth(rows.once(_logs), rows)[:, None]


def _ece(rows: Weighed) -> Array:
    proba = np.exp(rows.once(_logs))
    stated, came_true = proba.max(axis=1), proba.argmax(axis=1) == rows.truth
    if rows.classes == 2:
        stated, came_true = proba[:, 1], rows.truth
    in_bin = np.eye(10)[np.minimum(stated * 10, 9).astype(int)]
    gaps = rows.weights @ (in_bin * (came_true - stated)[:, None])
    return np.abs(gaps).sum(axis=1) / rows.weights.sum(axis=1)


def _curve(rows: Weighed, code: int | None) -> tuple[Array, Array]:
    """Weights of true and of false positives at each falling threshold; None pools the classes."""
    codes = np.arange(rows.classes) if code is None else np.array([code])
    score = rows.given if rows.classes == 2 else rows.once(_logs)[:, codes].ravel()
    order = np.argsort(-score)
    weights = rows.weights.take(order // len(codes), axis=1)
    positive = (rows.truth[:, None] == codes).ravel()[order]
    last = np.flatnonzero(np.diff(score[order], append=-np.inf))
    hits, misses = ((weights * x).cumsum(axis=1).take(last, axis=1) for x in (positive, ~positive))
    return hits, misses


def _precision(hits: Array, misses: Array) -> Array:
    return hits / np.maximum(hits + misses, 1e-300)


def _roc_auc(hits: Array, misses: Array) -> Array:
    if not hits.size:  # A sample may lack both classes of a pair.
        return np.full(len(hits), np.nan)
    gained, lost = np.diff(hits, prepend=0), np.diff(misses, prepend=0)
    return (lost * (hits - gained / 2)).sum(axis=1) / (hits[:, -1] * misses[:, -1])


def _average_precision(hits: Array, misses: Array) -> Array:
    return (np.diff(hits, prepend=0) * _precision(hits, misses)).sum(axis=1) / hits[:, -1]


def _precision_at(recall: float, hits: Array, misses: Array) -> Array:
    best = (_precision(hits, misses) * (hits / hits[:, -1:] >= recall)).max(axis=1)
    return np.where(hits[:, -1] > 0, best, np.nan)


def _recall_at(precision: float, hits: Array, misses: Array) -> Array:
    return (hits * (_precision(hits, misses) >= precision)).max(axis=1) / hits[:, -1]


def _recall_at_fpr(limit: float, hits: Array, misses: Array) -> Array:
    return (hits * (misses / misses[:, -1:] <= limit)).max(axis=1) / hits[:, -1]


def _up_to(limit: float, x: Array) -> Array:
    """How much of each step of a rising share lies under a limit."""
    steps = np.diff(x, prepend=0)
    return np.where(steps > 0, np.clip((limit - x + steps) / steps, 0, 1), x < limit)


def _partial_auc(limit: float, hits: Array, misses: Array) -> Array:
    recall, rate = hits / hits[:, -1:], misses / misses[:, -1:]
    part, gained = _up_to(limit, rate), np.diff(recall, prepend=0)
    area = (part * np.diff(rate, prepend=0) * (recall - gained + part * gained / 2)).sum(axis=1)
    return (1 + (area - limit**2 / 2) / (limit - limit**2 / 2)) / 2


def _recall_at_top(share: float, hits: Array, misses: Array) -> Array:
    part = _up_to(share, (hits + misses) / (hits + misses)[:, -1:])
    return (part * np.diff(hits, prepend=0)).sum(axis=1) / hits[:, -1]


def _precision_at_top(share: float, hits: Array, misses: Array) -> Array:
    return _recall_at_top(share, hits, misses) * _precision(hits, misses)[:, -1] / share


def _ks(hits: Array, misses: Array) -> Array:
    return np.abs(hits / hits[:, -1:] - misses / misses[:, -1:]).max(axis=1)


def _one_vs_one(rows: Weighed) -> Array:
    areas = []
    for own, other in permutations(range(rows.classes), 2):
        both = np.isin(rows.truth, (own, other))
        pair = Weighed(
            rows.truth[both] == own, rows.once(_logs)[both, own], rows.weights[:, both], 2
        )
        areas.append(_roc_auc(*_curve(pair, 1)))
    return np.nanmean(areas, axis=0)


def _recalibrated(slope: bool, rows: Weighed) -> Array:
    """Newton's method in short steps. NaN where it has not settled, as on separable rows."""
    x = np.array([np.ones(len(rows.given)), rows.given][: 1 + slope])
    found, outer = np.zeros((len(rows.weights), len(x))), (x[:, None] * x).reshape(-1, x.shape[1])
    for _ in range(15):
        p = special.expit(found @ x + (0 if slope else rows.given))
        curvature = ((rows.weights * p * (1 - p)) @ outer.T).reshape(-1, len(x), len(x))
        gradient = (rows.weights * (rows.truth - p)) @ x.T
        step = np.linalg.solve(curvature + 1e-12 * np.eye(len(x)), gradient[..., None])[..., 0]
        found += step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / 2, 1)
        if np.abs(step).max() < 1e-6:
            break
    return np.where(np.abs(step).max(axis=1) < 1e-6, found[:, -1], np.nan)


def _net_benefit(t: float, rows: Weighed) -> Array:
    treated = special.expit(rows.given) >= t
    return rows.mean(treated * rows.truth) - rows.mean(treated * (1 - rows.truth)) * t / (1 - t)


def _averaged(statistic: Callable[[Array, Array], Array], average: str, rows: Weighed) -> Array:
    if average in ("binary", "micro"):
        return statistic(*rows.once(_curve, 1 if average == "binary" else None))
    curves = [rows.once(_curve, code) for code in range(rows.classes)]
    each = np.array([statistic(*curve) for curve in curves])
    support = np.array([hits[:, -1] for hits, _ in curves])
    shares = support if average == "weighted" else support > 0
    return np.where(support > 0, each * shares, 0.0).sum(axis=0) / shares.sum(axis=0)


_CURVES: dict[str, Callable[[Array, Array], Array]] = {
    "roc_auc": _roc_auc,
    "average_precision": _average_precision,
    "precision_at_recall@0.8": partial(_precision_at, 0.8),
    "recall_at_precision@0.75": partial(_recall_at, 0.75),
    "recall_at_fpr@0.1": partial(_recall_at_fpr, 0.1),
    "roc_auc(max_fpr=0.2)": partial(_partial_auc, 0.2),
    "precision_at_top@0.1": partial(_precision_at_top, 0.1),
    "recall_at_top@0.3": partial(_recall_at_top, 0.3),
    "lift@0.1": lambda hits, misses: _recall_at_top(0.1, hits, misses) / 0.1,
    "ks": _ks,
}
_LOSSES: dict[str, Formula] = {
    "log_loss": _log_loss,
    "perplexity": lambda rows: np.exp(_log_loss(rows)),
    "log_loss(skill=true)": lambda rows: (
        1 - _log_loss(rows) / special.entr(_shares(rows)).sum(axis=1)
    ),
    "brier(skill=true)": _brier_skill,
    "entropy": _entropy,
    "brier": _brier,
    "ece": _ece,
}
BINARY: dict[str, Formula] = {
    **_LOSSES,
    "kl_divergence": _log_loss,
    "net_benefit@0.2": partial(_net_benefit, 0.2),
    "calibration_slope": partial(_recalibrated, True),
    "calibration_intercept": partial(_recalibrated, False),
    "observed_to_expected": lambda rows: (
        rows.mean(rows.truth) / rows.mean(special.expit(rows.given))
    ),
    "hinge": lambda rows: rows.mean(np.maximum(1 - (2 * rows.truth - 1) * rows.given, 0)),
    **{name: partial(_averaged, statistic, "binary") for name, statistic in _CURVES.items()},
}
SEVERAL: dict[str, Formula] = {
    **_LOSSES,
    "hinge": lambda rows: rows.mean(np.maximum(_leads(rows) + 1, 0).sum(axis=1) - 1),
    "top_k_accuracy@2": lambda rows: rows.mean((_leads(rows) > 0).sum(axis=1) < 2),
    **{name: partial(_averaged, statistic, "macro") for name, statistic in _CURVES.items()},
    "roc_auc(pairs=true)": _one_vs_one,
    "roc_auc(average=weighted)": partial(_averaged, _roc_auc, "weighted"),
    "roc_auc(average=micro)": partial(_averaged, _roc_auc, "micro"),
    "average_precision(average=micro)": partial(_averaged, _average_precision, "micro"),
}
SOFT: dict[str, Formula] = {
    "log_loss": lambda rows: rows.mean(-(rows.truth * rows.once(_logs)).sum(axis=1)),
    "brier": lambda rows: rows.mean(((np.exp(rows.once(_logs)) - rows.truth) ** 2).sum(axis=1)),
    "kl_divergence": lambda rows: rows.mean(
        special.rel_entr(rows.truth, np.exp(rows.once(_logs))).sum(axis=1)
    ),
}
