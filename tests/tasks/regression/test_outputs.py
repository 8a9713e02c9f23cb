"""Regression with several outputs."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import errbar as eb
from tests.helpers import assert_same_report, fed, part
from tests.registry_cases import NUMERIC_CASES, each, numbers

REGRESSION = [case for case in NUMERIC_CASES if case.shape == "regression"]


def outputs(seed=0, rows=80, model=0):
    """Three positive targets of unlike sizes, whose errors go together."""
    world, noise = np.random.default_rng([seed, 0]), np.random.default_rng([seed, 1 + model])
    truth = world.lognormal([1, 2, 3], 0.5, (rows, 3))
    error = noise.lognormal(0, 0.2, (rows, 1)) * noise.lognormal(0, 0.1, (rows, 3))
    return {"truth": truth, "pred": truth * error}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (eb.mae, sk.mean_absolute_error),
        (eb.mse, sk.mean_squared_error),
        (eb.rmse, sk.root_mean_squared_error),
        (eb.rmsle, sk.root_mean_squared_log_error),
        (eb.mape, sk.mean_absolute_percentage_error),
        (eb.r2, sk.r2_score),
        (eb.explained_variance, sk.explained_variance_score),
        (eb.median_ae, sk.median_absolute_error),
        (partial(eb.pinball, q=0.8), partial(sk.mean_pinball_loss, alpha=0.8)),
    ],
)
def test_every_average_is_scikit_learns(ours, theirs, seed):
    truth, pred = outputs(seed).values()
    weight = np.random.default_rng(seed).uniform(0.2, 3, 80) if seed else None
    theirs, ours = partial(theirs, sample_weight=weight), partial(ours, truth, pred, weight=weight)
    assert ours() == pytest.approx(theirs(truth, pred))
    each = theirs(truth, pred, multioutput="raw_values")
    assert [*ours(average="none").values()] == pytest.approx(each)
    pooled = theirs(truth.ravel(), pred.ravel(), sample_weight=weight.repeat(3) if seed else None)
    assert ours(average="micro") == pytest.approx(pooled)


@each(REGRESSION)
def test_each_output_is_its_own_problem(case):
    given = outputs()
    alone = [case(**{name: x[:, k] for name, x in given.items()}) for k in range(3)]
    found = case(**given, average="none")
    np.testing.assert_allclose(numbers(found), np.vstack([*map(numbers, alone)]), 1e-9)
    assert case(**given) == pytest.approx(np.mean(alone))
    copies = case(**{name: x[:, :1].repeat(3, 1) for name, x in given.items()})
    if np.isfinite(width := alone[0].high - alone[0].low):
        assert width * 0.999 <= copies.high - copies.low < width * 1.5


@each(REGRESSION)
def test_batches_slices_and_saved_states_change_nothing(case):
    given = outputs() | {"by": {"site": np.arange(80) % 2}}
    first = fed([part(given, slice(0, 3)), part(given, slice(3, 50))], case.spelled)
    merged = pickle.loads(pickle.dumps(first)).merge(
        fed([part(given, slice(50, 80))], case.spelled)
    )
    assert_same_report(merged.report(), eb.evaluate(**given, metrics=case.spelled))


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("mae", lambda y, p: abs(y - p).mean()),
        ("rmse", lambda y, p: np.sqrt(((y - p) ** 2).mean(0)).mean()),
        ("r2", lambda y, p: (1 - ((y - p) ** 2).mean(0) / y.var(0)).mean()),
        ("pearson", lambda y, p: np.corrcoef(y.T, p.T).diagonal(3).mean()),
    ],
)
def test_an_average_varies_as_it_does_when_rows_are_resampled(metric, score):
    (truth, old), (_, new) = outputs(rows=3000).values(), outputs(rows=3000, model=1).values()
    draws = np.random.default_rng(0).integers(0, 3000, (400, 3000))
    a, b = np.array([[score(truth[k], p[k]) for k in draws] for p in (old, new)])
    pair = eb.compare(truth=truth, pred={"a": old, "b": new}, metrics=metric)
    for found, spread in (pair.estimate(metric, model="a"), a), (pair.comparisons[0], b - a):
        assert (found.high - found.low) / 3.92 == pytest.approx(spread.std(), rel=0.2)


def test_named_outputs_are_matched_and_tabled(save):
    truth, pred = outputs().values()
    names = ["pm10", "no2", "ozone"]
    table = pd.DataFrame(truth, columns=[f"true_{x}" for x in names])
    table[[f"pred_{x}" for x in names[::-1]]] = pred[:, ::-1]
    table.to_csv(save(""), index=False)
    report = eb.evaluate("t.csv", truth="true_*", pred="pred_*")
    expected = dict(zip(names, abs(truth - pred).mean(0), strict=True))
    assert dict(report["mae(average=none)"]) == pytest.approx(expected)
    assert "80 rows of 3 outputs" in str(report)
    assert "By output" in str(report)


def test_more_axes_are_pooled_and_one_column_is_one_value():
    truth, pred = outputs().values()
    found = eb.rmse(truth.reshape(20, 4, 3), pred.reshape(20, 4, 3))
    assert (found, found.n) == (pytest.approx(np.sqrt(((truth - pred) ** 2).mean())), 20)
    assert eb.mae(truth[:, :1], pred[:, :1]).high == eb.mae(truth[:, 0], pred[:, 0]).high
    with pytest.raises(eb.InputError, match=r"\(N, 3\) but .*\(N, 2\)"):
        eb.mae(truth, pred[:, :2])


def test_an_average_of_outputs_that_are_all_undefined_is_undefined():
    zeros, pred = np.zeros((50, 3)), outputs(rows=50)["pred"]
    with pytest.warns(eb.ErrbarWarning, match="r2 is undefined"):
        assert np.isnan(eb.r2(zeros + 1.5, pred))
    metric = "mape(zeros=drop)"
    report = eb.evaluate(
        truth=zeros, pred=pred, metrics=metric, level=None, require=f"{metric}<=0.1"
    )
    assert not report.gate.passed
