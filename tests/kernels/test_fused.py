"""Passes that check rows as they reduce them, over inputs of many blocks and pieces."""

import math

import numpy as np
import pytest
from scipy import stats

import errbar as eb

ROWS = 300_000
RANDOM = np.random.default_rng(0)
NOISE, ERROR = RANDOM.normal(size=(2, ROWS))
WEIGHT = RANDOM.integers(1, 4, ROWS).astype(np.float64)
LABELS, CHANCES = RANDOM.integers(0, 2, ROWS), RANDOM.uniform(0.1, 0.9, ROWS)
TRUTHS = {
    "plain": NOISE,
    "far from zero": NOISE + 1e7,
    "sorted": np.sort(NOISE),
    "an outlier first": np.r_[1e4, NOISE[1:]],
}


@pytest.fixture(params=["numpy", "compiled"])
def either_path(request, monkeypatch):
    monkeypatch.setenv("ERRBAR_KERNELS", request.param)


def exact_mean(values, weight):
    return math.fsum(values * weight) / math.fsum(weight)


@pytest.mark.parametrize("shape", TRUTHS)
@pytest.mark.parametrize("weight", [None, WEIGHT], ids=["plain", "weighted"])
@pytest.mark.parametrize("function", [eb.r2, eb.explained_variance])
def test_a_share_of_the_variance_keeps_its_digits(either_path, shape, weight, function):
    truth, counts = TRUTHS[shape], np.ones(ROWS) if weight is None else weight
    pred = truth + ERROR / 2 + 0.1
    error = pred - truth
    error -= exact_mean(error, counts) if function is eb.explained_variance else 0.0
    loss, baseline = error**2, (truth - exact_mean(truth, counts)) ** 2
    part, whole = exact_mean(loss, counts), exact_mean(baseline, counts)
    more = {} if weight is None else {"weight": weight, "weight_kind": "frequency"}
    found = function(truth, pred, **more)
    assert 1 - found == pytest.approx(part / whole, rel=1e-11)
    if shape != "an outlier first":  # Which costs explained variance its degrees of freedom.
        spread = exact_mean((loss / part - baseline / whole) ** 2, counts)
        arm = stats.norm.ppf(0.975) * math.sqrt(spread / counts.sum())
        assert math.log((1 - found.low) / (1 - found)) == pytest.approx(arm, rel=1e-4)


@pytest.mark.parametrize("function", [eb.r2, eb.explained_variance])
def test_a_constant_truth_has_no_variance_to_explain(either_path, function):
    with pytest.warns(eb.ErrbarWarning, match="does not vary"):
        assert math.isnan(function(np.full(ROWS, 0.1), NOISE, weight=WEIGHT))


@pytest.mark.parametrize("metrics", ["r2", "rmse", "rmse,median_ae"])
def test_a_report_checks_the_predictions_beside_terms_of_the_truth(compiled, metrics):
    with pytest.raises(eb.InputError, match=f"no value .* row {ROWS - 1}"):
        eb.evaluate(truth=NOISE, pred=np.r_[NOISE[:-1], np.nan], metrics=metrics)


@pytest.mark.parametrize("bad", [2, -1, 1 << 32, -(1 << 63)])
@pytest.mark.parametrize("function", [eb.log_loss, eb.hinge])
def test_a_late_label_that_is_no_class_is_refused(compiled, function, bad):
    function(LABELS, CHANCES)
    with pytest.raises(eb.InputError, match=str(bad)):
        function(np.r_[LABELS[:-1], bad], CHANCES)


@pytest.mark.parametrize("positive", [0, 1])
def test_labels_that_the_kernel_checks_keep_their_meaning(compiled, positive):
    surprise = -np.log(np.where(positive == LABELS, CHANCES, 1 - CHANCES))
    assert eb.log_loss(LABELS, CHANCES, positive=positive) == pytest.approx(surprise.mean())
    padded = np.r_[LABELS[:-1], -100]
    found = eb.log_loss(padded, CHANCES, positive=positive, ignore=-100)
    assert (found, found.n) == (pytest.approx(surprise[:-1].mean(), rel=1e-12), ROWS - 1)


@pytest.mark.parametrize(
    ("metric", "column", "bad", "needs"),
    [
        ("msle", "truth", -1.0, "above -1"),
        ("msle", "pred", -1.5, "above -1"),
        ("tweedie@-1", "pred", 0.0, "above 0"),
        ("tweedie@1", "truth", -1e-300, "0 or more"),
        ("tweedie@1.5", "truth", -2.0, "0 or more"),
        ("tweedie@1.5", "pred", -0.0, "above 0"),
        ("tweedie@2", "truth", 0.0, "above 0"),
    ],
)
def test_a_value_below_a_floor_is_named(either_path, metric, column, bad, needs):
    name, _, power = metric.partition("@")
    arrays = {"truth": CHANCES, "pred": CHANCES, column: np.r_[CHANCES[:-1], bad]}
    with pytest.raises(eb.InputError, match=f"{column}.* at row {ROWS - 1}.*{needs}"):
        getattr(eb, name)(**arrays, **{"power": float(power)} if power else {})


@pytest.mark.parametrize(("power", "deviance"), [(1, 2 * CHANCES), (1.5, 4 * np.sqrt(CHANCES))])
def test_the_deviance_of_a_zero_truth(either_path, power, deviance):
    found = eb.tweedie(np.zeros(ROWS), CHANCES, power=power)
    assert found == pytest.approx(deviance.mean(), rel=1e-13)


@pytest.mark.parametrize("kernels", ["numpy", "compiled"])
@pytest.mark.parametrize("power", [-1, 1, 1.5, 2, 3])
def test_a_perfect_prediction_has_no_deviance(power, kernels, monkeypatch):
    monkeypatch.setenv("ERRBAR_KERNELS", kernels)
    truth = np.random.default_rng(0).gamma(2, 2, 1000) + 1
    assert eb.tweedie(truth, truth, power=power) == 0
