"""`errbar.sklearn_metrics` against the module that it stands in for, with the same calls."""

import inspect
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn import metrics as sk

from benchmarks import data
from benchmarks.harness import Case
from errbar import sklearn_metrics

SIZES = (100, 10_000, 1_000_000)
_RATES = "precision_score recall_score f1_score jaccard_score"
_AREAS = "roc_auc_score average_precision_score"
_OF_OUTPUTS = (
    "mean_absolute_error mean_squared_error root_mean_squared_error mean_squared_log_error "
    "root_mean_squared_log_error median_absolute_error mean_absolute_percentage_error "
    "mean_pinball_loss r2_score explained_variance_score d2_pinball_score d2_absolute_error_score"
)


def groups(rows: int) -> Iterator[tuple[str, Any, dict[str, Any], str]]:
    """The kind of input, the arrays, the options and the names of the functions.

    A matrix has `rows` values, but at least 100 rows.
    """
    (y, p), ten = data.binary(rows), data.labels(rows, 10)
    two, random = (y, (p >= 0.5) * 1), np.random.default_rng(0)
    amounts = [abs(x) + 0.1 for x in data.regression(rows)]
    classes = np.arange(max(rows // 10, 100)) % 10
    proba = special.softmax(random.normal(np.eye(10)[classes]), axis=1)
    labels = random.random(proba.shape) < 3 * proba
    decided, outputs = (labels, proba > 0.1), (proba, proba * random.lognormal(0, 0.3, proba.shape))
    few = labels[:1000], proba[:1000]  # scikit-learn loops over these rows.
    yield from [
        ("2 classes", two, {}, f"accuracy_score {_RATES} class_likelihood_ratios"),
        ("10 classes", ten, {}, "balanced_accuracy_score matthews_corrcoef cohen_kappa_score"),
        ("10 classes", ten, {}, "zero_one_loss hamming_loss confusion_matrix"),
        ("10 classes", ten, {}, "multilabel_confusion_matrix precision_recall_fscore_support"),
        ("10 classes", ten, {"output_dict": True}, "classification_report"),
        ("10 classes, macro", ten, {"average": "macro"}, "f1_score"),
        ("10 classes, macro", ten, {"average": "macro", "beta": 2}, "fbeta_score"),
        ("3 of 10 classes", ten, {"average": "macro", "labels": [1, 2, 3]}, "f1_score"),
        ("2 classes", (y, p), {}, "log_loss brier_score_loss d2_log_loss_score d2_brier_score"),
        ("2 classes", (y, p), {}, f"{_AREAS} hinge_loss"),
        ("10 classes", (classes, proba), {}, "log_loss top_k_accuracy_score hinge_loss"),
        ("10 classes", (classes, proba), {}, "brier_score_loss average_precision_score"),
        ("10 classes", (classes, proba), {"multi_class": "ovr"}, "roc_auc_score"),
        ("1 output", amounts, {}, f"{_OF_OUTPUTS} max_error d2_tweedie_score"),
        ("1 output", amounts, {}, "mean_poisson_deviance mean_gamma_deviance"),
        ("1 output", amounts, {}, "mean_tweedie_deviance"),
        ("10 outputs", outputs, {}, _OF_OUTPUTS),
        ("10 outputs, each", outputs, {"multioutput": "raw_values"}, _OF_OUTPUTS),
        ("10 outputs, in shares", outputs, {"multioutput": np.arange(1, 11)}, _OF_OUTPUTS),
        (
            "10 outputs, by variance",
            outputs,
            {"multioutput": "variance_weighted"},
            "r2_score explained_variance_score",
        ),
        ("10 labels", decided, {}, "accuracy_score hamming_loss multilabel_confusion_matrix"),
        ("10 labels", decided, {"output_dict": True}, "classification_report"),
        ("10 labels, sparse", [*map(sparse.csr_array, decided)], {"average": "macro"}, "f1_score"),
        ("10 labels, samples", decided, {"average": "samples"}, "precision_score f1_score"),
        ("10 labels", (labels, proba), {}, "coverage_error"),
        ("10 labels", few, {}, "label_ranking_loss label_ranking_average_precision_score"),
        ("10 items", few, {}, "dcg_score ndcg_score"),
    ]
    for average in "macro", "micro", "weighted", None:
        yield f"10 labels, {average or 'each'}", decided, {"average": average}, "f1_score"
        yield f"10 labels, {average or 'each'}", (labels, proba), {"average": average}, _AREAS


def calls(rows: int) -> Iterator[tuple[str, str, Any, dict[str, Any]]]:
    """A name, the kind of input, the arrays and the options: without weights, and with them."""
    for kind, arrays, options, names in groups(rows):
        weight = np.random.default_rng(1).uniform(0.5, 2, arrays[0].shape[0])
        for name in names.split():
            yield name, kind, arrays, options
            if "sample_weight" in inspect.signature(getattr(sk, name)).parameters:
                yield name, f"{kind}, weighted", arrays, options | {"sample_weight": weight}


def _numbers(function: Any, *arrays: Any, **options: Any) -> Any:
    found = function(*arrays, **options)
    return found["macro avg"]["f1-score"] if isinstance(found, dict) else found


def cases(scale: float, folder: Path) -> Iterator[Case]:
    """Each call at each size."""
    for rows in (size for size in SIZES if size <= data.ROWS * scale):
        for name, kind, arrays, options in calls(rows):
            ours, theirs = (
                partial(_numbers, getattr(x, name), *arrays, **options)
                for x in (sklearn_metrics, sk)
            )
            yield Case(f"{name}, {kind}, {rows:,} rows", ours, {"scikit-learn": theirs}, 1)
