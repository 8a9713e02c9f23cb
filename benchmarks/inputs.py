"""The inputs that people really have."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics as sklearn

import errbar as eb
from benchmarks import data
from benchmarks.harness import Case

MACRO_F1 = partial(sklearn.f1_score, average="macro")


def _case(
    name: str, ours: Callable, theirs: Callable, y: Any, pred: Any, weight: Any = None
) -> Case:
    peers = {"scikit-learn": lambda: theirs(y, pred, sample_weight=weight)}
    tolerance = 1e-5 if "float32" in name else 1e-9  # scikit-learn computes in float32.
    return Case(
        f"{name}, {len(y):,} rows",
        lambda: ours(y, pred, weight=weight),
        peers,
        1,
        tolerance=tolerance,
    )


def cases(scale: float, folder: Path) -> Iterator[Case]:
    """Other types, weights, ties, several outputs and many classes."""
    rows = int(2_000_000 * scale)
    (value, estimate), (y, p), (label, guess) = (
        data.regression(rows),
        data.binary(rows),
        data.labels(rows, 10),
    )
    weight, names = (
        np.random.default_rng(4).random(rows),
        np.array([f"class {k}" for k in range(10)]),
    )
    rmse, auc = (eb.rmse, sklearn.root_mean_squared_error), (eb.roc_auc, sklearn.roc_auc_score)
    yield _case("RMSE, float32", *rmse, value.astype(np.float32), estimate.astype(np.float32))
    yield _case("RMSE, weights", *rmse, value, estimate, weight)
    yield _case("RMSE, pandas", *rmse, pd.Series(value), pd.Series(estimate))
    for size in 1000, rows // 10 * 10:
        outputs = (x[:size].reshape(-1, 10) for x in (value, estimate))
        yield _case("RMSE, 10 outputs", *rmse, *outputs)
    yield _case("R2", eb.r2, sklearn.r2_score, value, estimate)
    yield _case("MAPE", eb.mape, sklearn.mean_absolute_percentage_error, value, estimate)
    yield _case(
        "Median absolute error, weights",
        eb.median_ae,
        sklearn.median_absolute_error,
        value,
        estimate,
        weight,
    )
    yield _case("Log-loss, float32", eb.log_loss, sklearn.log_loss, y, p.astype(np.float32))
    yield _case("ROC AUC, float32", *auc, y, p.astype(np.float32))
    yield _case("ROC AUC, weights", *auc, y, p, weight)
    yield _case("ROC AUC, heavy ties", *auc, y, p.round(1))
    yield _case("Average precision", eb.average_precision, sklearn.average_precision_score, y, p)
    yield _case("Macro-F1, weights", eb.f1, MACRO_F1, label, guess, weight)
    yield _case("Macro-F1, 1,000 classes", eb.f1, MACRO_F1, *data.labels(rows, 1000))
    label, guess = names[label[: rows // 4]], names[guess[: rows // 4]]
    yield _case("Macro-F1, NumPy text", eb.f1, MACRO_F1, label, guess)
    yield _case(
        "Accuracy, pandas text",
        eb.accuracy,
        sklearn.accuracy_score,
        pd.Series(label),
        pd.Series(guess),
    )
    y = np.arange(max(rows // 100, 1000)) % 1000
    proba = np.random.default_rng(5).dirichlet(np.ones(1000), len(y))
    yield _case("Log-loss, 1,000 classes", eb.log_loss, sklearn.log_loss, y, proba)
    yield _case(
        "ROC AUC, 1,000 classes",
        eb.roc_auc,
        partial(sklearn.roc_auc_score, multi_class="ovr"),
        y,
        proba,
    )
