import mpmath
import numpy as np
import pytest
from scipy import optimize, sparse

import errbar as eb
from errbar import losses
from errbar.losses import L1, L2, CrossEntropy, Hinge, Huber, Pinball, risk

SCORES = np.array([[3.2, 5.1, -1.7], [1.3, 4.9, 2.0], [2.2, 2.5, -3.1]])
ROWS = 12
random = np.random.default_rng(0)
TRUTHS = {
    "amount": (random.normal(size=ROWS), 1),
    "binary": (random.integers(2, size=ROWS), 1),
    "classes": (random.integers(4, size=ROWS), 4),
    "soft binary": (random.random(ROWS), 1),
    "soft": (random.dirichlet(np.ones(4), ROWS), 4),
}
HINGES = [Hinge(m, v, s) for m in (1, 0.3) for v in ("sum", "max") for s in (False, True)]
REGRESSION = {
    "mae": losses.Absolute(),
    "mse": losses.Squared(),
    "logistic_error": losses.LogisticError(),
    "huber@0.7": Huber(0.7),
    "pinball@0.9": Pinball(0.9),
}
CASES = [
    *((loss, "amount") for loss in REGRESSION.values()),
    *((loss, kind) for loss in HINGES for kind in ("binary", "classes")),
    *((CrossEntropy(), kind) for kind in ("binary", "classes", "soft binary", "soft")),
]
every_loss = pytest.mark.parametrize(("loss", "kind"), CASES, ids=str)


def example(kind):
    truth, width = TRUTHS[kind]
    return truth, 2 * np.random.default_rng(1).normal(size=(ROWS, width)).squeeze()


def differences(function, at, step=1e-6):
    bumps = step * np.eye(at.size).reshape(-1, *at.shape)
    return np.reshape([function(at + b) - function(at - b) for b in bumps], at.shape) / (2 * step)


def test_the_cases_cover_every_public_loss():
    public = {getattr(losses, name) for name in losses.__all__} - {losses.Loss, L1, L2, risk}
    assert {type(loss) for loss, _ in CASES} == public


@every_loss
def test_gradients_match_finite_differences(loss, kind):
    truth, raw = example(kind)
    expected = differences(lambda scores: loss.value(truth, scores).sum(), raw)
    np.testing.assert_allclose(loss.gradient(truth, raw), expected, atol=1e-6)


@every_loss
@pytest.mark.parametrize("intercept", [False, True])
def test_the_risk_is_its_definition_and_its_gradient_matches(loss, kind, intercept):
    (truth, width), local = TRUTHS[kind], np.random.default_rng(2)
    X, weight = local.normal(size=(ROWS, 3)), local.random(ROWS)
    W = local.normal(size=(width, 3 + intercept)).squeeze()
    words = {"l1": 0.1, "l2": 0.2, "weight": weight, "intercept": intercept}
    value, gradient = risk(W, sparse.csr_matrix(X), truth, loss, **words)
    raw = (np.column_stack([X, np.ones(ROWS)]) if intercept else X) @ W.T
    penalty = 0.1 * np.abs(W[..., :3]).sum() + 0.2 * (W[..., :3] ** 2).sum()
    assert value == pytest.approx(np.average(loss.value(truth, raw), weights=weight) + penalty)
    expected = differences(lambda at: risk(at, X, truth, loss, **words)[0], W)
    np.testing.assert_allclose(gradient, expected, atol=1e-6)


@every_loss
def test_extreme_scores_give_finite_values_and_gradients(loss, kind):
    truth, raw = example(kind)
    assert np.isfinite(loss.value(truth, raw * 1e100)).all()
    assert np.isfinite(loss.gradient(truth, raw * 1e100)).all()


@every_loss
def test_nothing_broadcasts_and_nan_is_refused(loss, kind):
    truth, raw = example(kind)
    with pytest.raises(eb.InputError, match="1 row but"):
        loss.value(truth[:1], raw)
    with pytest.raises(eb.InputError, match="row 0"):
        loss.gradient(truth, raw * np.nan)
    if raw.ndim == 1:
        np.testing.assert_array_equal(loss.value(truth, raw[:, None]), loss.value(truth, raw))
        assert loss.gradient(truth, raw[:, None]).shape == (ROWS, 1)


@pytest.mark.parametrize("metric", REGRESSION)
def test_the_mean_of_a_loss_is_its_metric(metric):
    truth, raw = example("amount")
    measured = eb.evaluate(truth=truth, pred=raw, metrics=metric)[metric]
    assert REGRESSION[metric].value(truth, raw).mean() == pytest.approx(measured, rel=1e-12)


def test_cat_car_and_frog():
    assert Hinge().value([0, 1, 2], SCORES) == pytest.approx([2.9, 0, 12.9])
    assert Hinge(variant="max").value([0, 1, 2], SCORES) == pytest.approx([2.9, 0, 6.6])
    assert Hinge(squared=True).value(2, SCORES[2]) == pytest.approx(6.3**2 + 6.6**2)
    assert CrossEntropy().value(0, SCORES[0]) == pytest.approx(2.04036, abs=1e-5)
    slopes = CrossEntropy().gradient(0, SCORES[0])
    assert slopes == pytest.approx([0.12998 - 1, 0.86905, 0.00097], abs=1e-5)


def test_minus_one_is_the_negative_class():
    for truth in ([0, 1, 1], [-1, 1, 1], [False, True, True]):
        assert Hinge().value(truth, [-2, 0.5, 3]).tolist() == [0, 0.5, 0]


@pytest.mark.parametrize(
    ("truth", "raw"), [([0], [[45.0, 0]]), ([[1, 0]], [[45.0, 0]]), ([1], [45.0])]
)
def test_a_confident_right_answer_keeps_its_tiny_loss_and_slope(truth, raw):
    loss, slope = CrossEntropy().value(truth, raw)[0], CrossEntropy().gradient(truth, raw).flat[0]
    assert loss == pytest.approx(float(mpmath.log1p(mpmath.exp(-45))), rel=1e-12, abs=0)
    assert slope == pytest.approx(float(-1 / (1 + mpmath.exp(45))), rel=1e-12, abs=0)


def test_a_masked_logit_has_no_share():
    raw = [[0.0, 0.0, -np.inf]]
    assert CrossEntropy().value([[0.5, 0.5, 0]], raw) == pytest.approx([np.log(2)])
    assert CrossEntropy().gradient([0], raw).tolist() == [[-0.5, 0.5, 0]]
    assert CrossEntropy().value([2], raw).tolist() == [np.inf]


@pytest.mark.parametrize("penalty", [L1(0.7), L2(0.7)], ids=str)
def test_a_penalty_s_gradient_and_prox_follow_from_its_value(penalty):
    W = np.array([[-2.0, 0.1], [0.3, 1.5]])
    np.testing.assert_allclose(penalty.gradient(W), differences(penalty.value, W), atol=1e-6)
    for weight, moved in zip(W.flat, penalty.prox(W, 0.5).flat, strict=True):
        best = optimize.minimize_scalar(lambda v, w=weight: penalty.value(v) + (v - w) ** 2)
        assert moved == pytest.approx(best.x, abs=1e-6)


def test_penalties_have_no_factor_of_one_half():
    assert (L1().value([3, -4]), L2().value([3, -4])) == (7, 25)
    assert L1(2).prox([3, -0.5], 0.5).tolist() == [2, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Hinge(margin=-1), "margin"),
        (lambda: Hinge(variant="mean"), "sum or max"),
        (lambda: Huber(0), "above 0"),
        (lambda: Pinball(1), "below 1"),
        (lambda: L2(np.inf), "finite"),
        (lambda: L1(np.nan), "l1"),
        (lambda: Hinge().value([0, 1, 3], SCORES), "holds 3 at row 2"),
        (lambda: Hinge().value([0, 1, -1], SCORES), "holds -1 at row 2"),
        (lambda: Hinge().value([0, 1, -1], [1, 2, 3]), "0 and 1, or -1 and"),
        (lambda: Hinge().value(np.eye(3), SCORES), "no soft labels"),
        (lambda: CrossEntropy().value(np.ones((3, 3)), SCORES), "sum to 1"),
        (lambda: CrossEntropy().value([1.5], [0]), "not a probability"),
        (lambda: Huber().value([0, 1, 2], SCORES), "takes one"),
        (lambda: risk(np.ones(2), SCORES, [0, 1, 1], Hinge()), "3 features"),
        (lambda: risk(np.ones(3), SCORES, [0, 1, 1], Hinge(), weight=[1, -1, 1]), "negative"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(eb.InputError, match=message):
        call()
