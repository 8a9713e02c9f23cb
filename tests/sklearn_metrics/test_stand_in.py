"""The stand-in against scikit-learn itself, on small and awkward input."""

import importlib
import inspect
import pickle
import re
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from statsmodels.stats.proportion import proportion_confint

import errbar as eb
from errbar import sklearn_metrics as metrics

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
OURS = [name for name in sk.__all__ if getattr(metrics, name) is not getattr(sk, name)]
CURVES = {"auc", "det_curve", "precision_recall_curve", "roc_curve"}


def test_it_has_every_supervised_metric_and_passes_the_rest_through():
    modules = r"sklearn\.metrics\._(classification|regression|ranking)$"
    supervised = {
        x for x in sk.__all__ if re.match(modules, getattr(getattr(sk, x), "__module__", ""))
    }
    assert set(OURS) == {x for x in supervised - CURVES if not x.endswith("_at_thresholds")}
    assert metrics.pairwise is sk.pairwise


@pytest.mark.parametrize("name", OURS)
def test_signatures(name):
    ours, theirs = (inspect.signature(getattr(x, name)).parameters.values() for x in (metrics, sk))
    assert [(x.name, x.kind, repr(x.default)) for x in ours] == [
        (x.name, x.kind, repr(x.default)) for x in theirs
    ]


def calls(random):
    """Names with arguments, on so few rows that classes are absent and scores tie."""
    n = random.integers(4, 14)
    weight = {"sample_weight": [None, random.integers(0, 3, n) + np.eye(n)[0]][random.integers(2)]}
    names = [np.arange(5), np.array(list("edcba")), np.arange(5.0) * 2 - 2][random.integers(3)]
    classes, two = names[random.integers(0, 4, (2, n))], (random.random((2, n)) < 0.3) * 1
    matrices, scores = random.random((2, n, 4)) < 0.3, random.integers(0, 5, (n, 4)) / 4
    proba = (scores + np.eye(4)[0]) / (scores.sum(axis=1, keepdims=True) + 1)
    for rate in "precision_score", "recall_score", "f1_score", "jaccard_score":
        fill = float(random.choice([0, 1, np.nan][: 2 + (rate != "jaccard_score")]))
        options = weight | {"zero_division": fill}
        yield rate, two, options
        for average in None, "micro", "macro", "weighted":
            some = random.permutation(5)[: random.integers(1, 6)]
            for labels in None, names[some], names[[*some, some[0]]]:
                yield rate, classes, options | {"average": average, "labels": labels}
            yield rate, matrices, options | {"average": average, "labels": [*{*some % 4}]}
        yield rate, matrices, options | {"average": "samples"}
    for name in "accuracy_score", "hamming_loss", "multilabel_confusion_matrix":
        yield from ((name, x, weight) for x in (classes, matrices))
    for name in "balanced_accuracy_score", "matthews_corrcoef", "confusion_matrix":
        yield name, classes, weight
    for beta in 0, 2, np.inf:
        for arrays in classes, matrices:
            yield "precision_recall_fscore_support", arrays, weight | {"beta": beta}
    for lone in 0, 1:
        yield "confusion_matrix", two, weight | {"labels": [lone]}
    yield "balanced_accuracy_score", (two[0] * 0, two[1]), {"adjusted": True}
    yield "confusion_matrix", classes, weight | {"normalize": "true", "labels": names[1:]}
    yield "cohen_kappa_score", classes, weight | {"weights": "quadratic", "labels": names}
    yield "class_likelihood_ratios", two, weight | {"labels": [0, 1], "replace_undefined_by": 1.0}
    labels = {"labels": np.sort(names[:4])}
    for name in "log_loss", "brier_score_loss", "d2_log_loss_score", "d2_brier_score":
        yield from ((name, (classes[0], x), weight | labels) for x in (proba, scores))
        yield name, (two[0], scores[:, 0]), weight | {"labels": [0, 1]}
    for name in "hinge_loss", "top_k_accuracy_score":
        yield name, (classes[0], scores), weight | labels
    for name in "roc_auc_score", "average_precision_score":
        yield name, (two[0], scores[:, 0]), weight
        for average in None, "micro", "macro", "weighted", "samples":
            yield name, (matrices[0], scores), weight | {"average": average}
    for name in "coverage_error", "label_ranking_loss", "label_ranking_average_precision_score":
        yield name, (matrices[0], scores), weight
    yield "dcg_score", (proba - 0.3, scores), weight | {"k": 3, "log_base": 10}
    yield "ndcg_score", (proba * matrices[0], scores), weight | {"k": 3}
    amounts = random.integers(0, 3, (2, n, 3)) * [1.5, 1, 0] + [0, 1, 2]
    for name in OURS:
        if "multioutput" in inspect.signature(getattr(sk, name)).parameters:
            for how in "uniform_average", "raw_values", [1, 2, 3]:
                yield name, amounts, weight | {"multioutput": how}
    for name, finite in product(["r2_score", "explained_variance_score"], [True, False]):
        for some in amounts, amounts[..., :2], amounts[..., 2:], amounts[..., [2, 2]]:
            yield name, some, weight | {"multioutput": "variance_weighted", "force_finite": finite}
    for alpha in 0, 1:
        yield "d2_pinball_score", (amounts[0], amounts[0] - 1), weight | {"alpha": alpha}


@pytest.mark.parametrize("seed", range(8))
def test_values_are_scikit_learns_and_lie_in_their_intervals(seed):
    for name, arrays, options in calls(np.random.default_rng(seed)):
        try:
            with np.errstate(all="ignore"):
                expected = getattr(sk, name)(*arrays, **options)
        except (ValueError, ZeroDivisionError):
            continue
        found = getattr(metrics, name)(*arrays, **options)
        call = f"{name}{arrays} {options}"
        np.testing.assert_allclose(found, expected, 1e-9, 1e-12, err_msg=call)
        assert np.shape(found) == np.shape(expected), call
        for one in found if isinstance(found, tuple) else [found]:
            slack = 1e-9 * abs(np.asarray(one))
            assert not np.any((one.low > one + slack) | (one.high < one - slack)), call


@pytest.mark.parametrize(("dtype", "each"), [(bool, 1), ("i1", 100), ("u1", 128), ("i4", 2**30)])
def test_weights_of_a_narrow_type_are_not_summed_in_it(dtype, each):
    for name, arrays, options in calls(np.random.default_rng(1)):
        if "sample_weight" not in options:
            continue
        weight = np.full(len(arrays[0]), each, dtype)
        call = partial(getattr(metrics, name), *arrays, **options)
        try:
            expected = call(sample_weight=weight.astype(float))
        except ValueError:
            continue
        found = call(sample_weight=weight)
        for x, y in (
            zip(found, expected, strict=True) if type(found) is tuple else [(found, expected)]
        ):
            np.testing.assert_allclose(
                [x, x.low, x.high], [y, y.low, y.high], 1e-9, 1e-12, err_msg=name
            )


@pytest.mark.parametrize("name", ["r2_score", "explained_variance_score"])
def test_an_average_by_variance_allows_for_the_noise_in_the_variances(name):
    """One output is all but known and the other not at all, so the score is 1 / 2.01."""
    random, covered = np.random.default_rng(0), 0
    for _ in range(400):
        pred = random.normal(size=(200, 2)) * [1, 0]
        truth = pred + random.normal(size=(200, 2)) * [0.1, 1]
        found = getattr(metrics, name)(truth, pred, multioutput="variance_weighted")
        covered += found.low <= 1 / 2.01 <= found.high
    assert 0.92 < covered / 400 < 0.98


def test_the_intervals_of_means_over_outputs():
    truth, pred = np.random.default_rng(0).normal(size=(2, 50, 30))
    for ours, found in [
        (eb.mse(truth, pred, average="micro"), metrics.mean_squared_error(truth, pred)),
        (eb.rmse(truth, pred), metrics.root_mean_squared_error(truth, pred, multioutput=[2] * 30)),
    ]:
        assert (found.low, found.high) == pytest.approx((ours.low, ours.high))
    pred[:, 0] = truth[:, 0]
    found = metrics.mean_absolute_error(truth[:, :2], pred[:, :2], multioutput=[1, 1])
    assert found.high == pytest.approx(eb.mae(truth[:, 1], pred[:, 1]).high / 2)


@pytest.mark.parametrize(
    ("name", "arrays", "options", "says"),
    [
        ("f1_score", ([0, 1], [0, 1]), {"labels": ["0"], "average": None}, "one type"),
        ("r2_score", (np.eye(2), np.eye(2)), {"multioutput": [2, -1]}, "none negative"),
        ("mean_absolute_error", ([[2**60 + 1, 1]] * 2, [[2**60, 1]] * 2), {}, "float64"),
    ],
)
def test_what_would_give_a_wrong_number_is_refused(name, arrays, options, says):
    with pytest.raises(ValueError, match=says):
        getattr(metrics, name)(*arrays, **options)


OF_OUTPUTS = {
    "root_mean_squared_error": eb.rmse,
    "mean_squared_log_error": eb.msle,
    "mean_absolute_percentage_error": eb.mape,
    "mean_pinball_loss": eb.pinball,
    "median_absolute_error": eb.median_ae,
    "r2_score": eb.r2,
    "explained_variance_score": eb.explained_variance,
    "d2_absolute_error_score": partial(eb.mae, skill=True),
    "d2_pinball_score": partial(eb.pinball, skill=True),
}


@pytest.mark.parametrize("name", OF_OUTPUTS)
@pytest.mark.parametrize("weights", ["none", "equal", "whole", "uneven"])
@pytest.mark.parametrize("rows", [30, 41, 25_000])
def test_outputs_taken_at_once_have_errbars_own_intervals(name, weights, rows, monkeypatch):
    random = np.random.default_rng(rows)
    truth = random.lognormal(size=(rows, 3)).round(1) + 0.1
    pred = abs(truth + random.standard_t(3, (rows, 3)) + random.normal(size=(rows, 1))).round(1)
    weight = {
        "none": None,
        "equal": np.full(rows, 0.5),
        "whole": random.integers(1, 4, rows),
        "uneven": random.lognormal(0, 0.5, rows),
    }[weights]
    mean, each = (
        OF_OUTPUTS[name](truth, pred, weight=weight, average=x) for x in ("macro", "none")
    )
    monkeypatch.setattr(metrics.amounts, "own", None)
    call = partial(getattr(metrics, name), truth, pred, sample_weight=weight)
    found = call(), *call(multioutput="raw_values").members
    for ours, one in zip([mean, *each.values()], found, strict=True):
        assert (one, one.low, one.high) == pytest.approx((ours, ours.low, ours.high), 1e-9)
        assert (one.n, one.method, one.notes) == (ours.n, ours.method, ours.notes)
    assert found[0] == pytest.approx(getattr(sk, name)(truth, pred, sample_weight=weight), 1e-9)


@pytest.mark.parametrize("name", [*OF_OUTPUTS, "mean_squared_error", "mean_absolute_error"])
@pytest.mark.parametrize("bad", [(np.nan, 1), (1, np.inf), (np.inf, np.inf)])
@pytest.mark.parametrize("shape", [(1,), (20,), (20, 2)])
@pytest.mark.parametrize("its_weight", [None, 0, 2])
def test_an_amount_that_is_not_finite_is_refused_by_name(name, bad, shape, its_weight):
    truth, pred = np.random.default_rng(0).uniform(1, 2, (2, *shape))
    truth.flat[0], pred.flat[0] = bad
    weight = None if its_weight is None else [its_weight + (len(truth) == 1), *[1] * len(truth[1:])]
    with pytest.raises(ValueError, match="y_pred" if bad[0] == 1 else "y_true"):
        getattr(metrics, name)(truth, pred, sample_weight=weight)


def test_intervals_are_errbars_and_wilsons():
    truth, pred = np.arange(90) % 3, np.arange(90) * 7 % 10 % 3
    ours, found = eb.f1(truth, pred), metrics.f1_score(truth, pred, average="macro")
    assert (found.low, found.high) == (ours.low, ours.high)
    hits = sk.confusion_matrix(truth, pred)
    expected = proportion_confint(hits, 30, method="wilson")
    shares = metrics.confusion_matrix(truth, pred, normalize="true")
    np.testing.assert_allclose([shares.low, shares.high], expected)
    recall = pickle.loads(pickle.dumps(metrics.recall_score(truth, pred, average=None)))
    np.testing.assert_allclose(recall.low, expected[0].diagonal())
    assert {type(x) for x in (recall * 2, recall[:2])} == {np.ndarray}


@pytest.mark.parametrize(
    ("name", "arrays", "says"),
    [
        ("log_loss", ([0, 1], [1.0, 0.5]), "clips probabilities.*errbar.log_loss gives inf"),
        ("precision_score", ([0, 0], [0, 0]), "takes it to be 0; errbar.precision is undefined"),
        ("r2_score", ([1, 1], [1, 2]), "takes it to be 0; errbar.r2 is undefined"),
        ("mean_absolute_percentage_error", ([0, 1], [1, 1]), "epsilon.*errbar.mape gives inf"),
    ],
)
def test_a_note_says_what_a_convention_hides(name, arrays, says):
    (note,) = (x for x in getattr(metrics, name)(*arrays).notes if x.code == "convention")
    assert re.search(says, note.message)


def test_a_shuffled_index_is_paired_by_position_with_a_warning():
    truth = pd.Series([0, 1, 1])
    with pytest.warns(eb.ErrbarWarning, match="different orders"):
        assert metrics.accuracy_score(truth, truth[::-1]) == 1 / 3


def test_the_report_is_scikit_learns_text_and_prints_its_intervals():
    truth, pred = ["a"] * 20 + ["b"] * 20, ["a"] * 30 + ["b"] * 10
    report = pickle.loads(pickle.dumps(metrics.classification_report(truth, pred)))
    assert report == sk.classification_report(truth, pred)
    assert "1.00 [0.84, 1.00]" in f"{report}"
    recall = metrics.classification_report(truth, pred, output_dict=True)["a"]["recall"]
    assert recall.low == pytest.approx(proportion_confint(20, 20, method="wilson")[0])


def test_model_selection():
    X, y = make_classification(120, weights=[0.7], random_state=0)

    def chosen(module):
        f1 = module.make_scorer(module.f1_score)
        loss = module.make_scorer(
            module.log_loss, response_method="predict_proba", greater_is_better=False
        )
        grid = {"C": [0.01, 1.0]}
        search = GridSearchCV(LogisticRegression(), grid, scoring=pickle.loads(pickle.dumps(loss)))
        tuned = TunedThresholdClassifierCV(LogisticRegression(), scoring=f1, thresholds=10)
        return *search.fit(X, y).cv_results_["mean_test_score"], tuned.fit(X, y).best_threshold_

    assert chosen(metrics) == pytest.approx(chosen(sk))


def test_rows_that_a_convention_fills_leave_an_interval_within_the_range():
    truth, score = np.zeros((1000, 3), int), np.tile([0.9, 0.5, 0.1], (1000, 1))
    truth[:12, 0], score[:2, 0] = 1, 0.3
    assert metrics.label_ranking_loss(truth, score).low == 0
    found = metrics.coverage_error(truth[2:], score[2:])
    assert (found.low, found.high) == pytest.approx(proportion_confint(10, 998, method="wilson"))


def test_unusual_labels_and_submodules():
    mixed = np.array([True, False, True]), [1, 0, 0]
    assert metrics.classification_report(*mixed) == sk.classification_report(*mixed)
    days = pd.Series(pd.to_datetime(["2020-01-01", "2020-02-01", "2020-02-01"]))
    assert metrics.accuracy_score(days, days.to_numpy()[::-1]) == 1 / 3
    assert importlib.import_module("errbar.sklearn_metrics.pairwise") is sk.pairwise
