"""Each difference that docs/from-scikit-learn.md lists, in both libraries."""

from math import inf, log, nan

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import errbar as eb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

REFUSED = None
FUNCTIONS = {
    "accuracy": sk.accuracy_score,
    "average_precision": sk.average_precision_score,
    "dcg": sk.dcg_score,
    "f1": sk.f1_score,
    "hinge": sk.hinge_loss,
    "kappa": sk.cohen_kappa_score,
    "log_loss": sk.log_loss,
    "mae": sk.mean_absolute_error,
    "mape": sk.mean_absolute_percentage_error,
    "mcc": sk.matthews_corrcoef,
    "mse": sk.mean_squared_error,
    "ndcg": sk.ndcg_score,
    "precision": sk.precision_score,
    "r2": sk.r2_score,
    "recall": sk.recall_score,
    "roc_auc": sk.roc_auc_score,
    "top_k_accuracy": sk.top_k_accuracy_score,
}
KEYWORDS = {"classes": "labels", "weight": "sample_weight", "weighting": "weights"}
SCORES = [[3.2, 5.1, -1.7], [1.3, 4.9, 2.0], [2.2, 2.5, -3.1]]
TINY, TWO, THREE = np.array([2**-40], np.float32), {"classes": [0, 1]}, {"classes": [0, 1, 2]}
# The metric, the truth, the prediction, keywords, scikit-learn's result, and errbar's.
DIFFERENCES = [
    ("hinge", [0, 1, 2], SCORES, {}, 9.5 / 3, 15.8 / 3),
    ("log_loss", [1], [0.0], TWO, 52 * log(2), inf),
    ("log_loss", [1], TINY, TWO, 23 * log(2), 40 * log(2)),
    ("log_loss", [0], [[0.33] * 3], THREE, -log(0.33), log(3)),
    ("mape", [0], [1], {}, 2**52, inf),
    ("top_k_accuracy", [2], [[1, 1, 1]], THREE | {"k": 1}, 1, 1 / 3),
    ("top_k_accuracy", [0, 1], [0.2, 0.9], {"k": 1}, 1, 0.5),
    ("dcg", [[-3, 1]], [[2, 1]], {}, -3 + log(2, 3), log(2, 3)),
    ("ndcg", [[-3, 1]], [[2, 1]], {}, REFUSED, log(2, 3)),
    ("mse", np.zeros(1, np.float32), np.array([2**-80], np.float32), {}, 0, 2**-160),
    ("precision", [0, 0], [0, 0], {}, 0, nan),
    ("recall", [0, 0], [0, 0], {}, 0, nan),
    ("f1", [0, 0], [0, 0], {}, 0, nan),
    ("f1", [0, 1], [0, 1], THREE | {"average": "macro"}, 2 / 3, 1),
    ("recall", [0, 0, 1], [0, 2, 1], {"average": "macro"}, 0.5, 0.75),
    ("mcc", [0, 1], [1, 1], {}, 0, nan),
    ("average_precision", [0, 0], [0.1, 0.9], {}, 0, nan),
    ("r2", [1, 1], [1, 1], {}, 1, nan),
    ("r2", [1, 1], [1, 2], {}, 0, nan),
    ("r2", [0.1] * 3, [0.1, 0.2, 0.3], {}, -8.653828e31, nan),
    ("precision", [0, 1], [0, 0], {}, 0, 0),
    ("log_loss", ["b"], [[0.75, 0.25]], {"classes": ["b", "a"]}, log(4), log(4 / 3)),
    (
        "log_loss",
        ["b", "a"],
        pd.DataFrame({"b": [0.8, 0.2], "a": [0.2, 0.8]}),
        {},
        log(5),
        log(1.25),
    ),
    ("roc_auc", ["fraud", "ok"], [0.9, 0.1], {}, 0, REFUSED),
    ("roc_auc", [1, 2], [0.1, 0.9], {}, 1, REFUSED),
    ("f1", [1, 2, 2], [1, 2, 1], {}, 2 / 3, REFUSED),
    ("f1", [0, 1, 2], [0, 1, 1], TWO | {"average": "macro"}, 5 / 6, REFUSED),
    ("roc_auc", [0, 1], pd.Series([0.9, 0.1], name="p_0"), {}, 0, 1),
    ("kappa", list("abc"), list("acb"), {"weighting": "linear"}, 0.25, REFUSED),
    ("mae", pd.Series({"a": 1, "b": 2}), pd.Series({"b": 2, "a": 1}), {}, 1, REFUSED),
    ("accuracy", [0, 1, 1], [0, 1, 0], {"weight": [1, 1, -0.5]}, 4 / 3, REFUSED),
    ("log_loss", [1], [1.00001], TWO, REFUSED, 0),
]


@pytest.mark.parametrize(("name", "truth", "given", "words", "theirs", "ours"), DIFFERENCES)
def test_a_difference(name, truth, given, words, theirs, ours):
    renamed = {KEYWORDS.get(word, word): value for word, value in words.items()}
    calls = (FUNCTIONS[name], renamed, theirs), (getattr(eb, name), words, ours)
    for function, keywords, expected in calls:
        if expected is REFUSED:
            with pytest.raises(ValueError, match=r"\w"):
                function(truth, given, **keywords)
        else:
            found = function(truth, given, **keywords)
            assert found == pytest.approx(expected, abs=0, rel=1e-6, nan_ok=True)


def test_an_absent_class_in_one_vs_rest_auc():
    truth, proba = [0, 1], np.eye(3)[:2]
    assert np.isnan(sk.roc_auc_score(truth, proba, labels=[0, 1, 2], multi_class="ovr"))
    assert eb.roc_auc(truth, proba) == 1


@pytest.mark.parametrize(
    ("name", "truth", "given", "words"),
    [
        ("hinge", [0, 1, 2], SCORES, {"variant": "max"}),
        ("log_loss", [1, 0], [0.0, 0.0], {"clip": 2.220446049250313e-16}),
        ("log_loss", [1, 0], TINY.repeat(2), {"clip": 2**-23}),
        ("ndcg", [[1, 0, 2], [0, 0, 0]], [[1, 1, 0], [1, 2, 3]], {}),
    ],
)
def test_the_options_that_match(name, truth, given, words):
    assert getattr(eb, name)(truth, given, **words) == pytest.approx(FUNCTIONS[name](truth, given))
