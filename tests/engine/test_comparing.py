"""Paired differences, their verdicts, and Holm's adjustment."""

import math

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import errbar as eb
from tests.registry_cases import NUMERIC_CASES, each, members, numbers, sample, take, weights

FIELDS = ("difference", "low", "high", "p_value")
EXTRAS = ({}, {"weight": weights(), "cluster": np.arange(120) // 3})


def compare(case, inputs, **words):
    """Compare the predictions in `inputs["old"]` and `inputs["new"]`."""
    others = {word: x for word, x in inputs.items() if word not in ("old", "new")}
    models = {case.kind: {name: inputs[name] for name in ("old", "new")}}
    return eb.compare(**others, **models, metrics=case.spelled, pictures=False, **words)


def pair(case, old=0, new=1):
    first, second = case.inputs(model=old), case.inputs(model=new)
    return {"truth": first["truth"], "old": first[case.kind], "new": second[case.kind]}


@each(NUMERIC_CASES)
def test_a_model_against_itself(case):
    gate = {case.spelled: 0} if case.metric.better else None
    for extra in EXTRAS:
        comparison = compare(case, pair(case, 0, 0) | extra, max_worse=gate)
        for found in members(comparison[case.spelled]):
            assert [getattr(found, name) for name in FIELDS] == [0, 0, 0, 1]
            assert found.verdict == ("undecided" if gate else None)
        assert gate is None or comparison.gate.passed


@each(NUMERIC_CASES)
def test_the_difference_is_candidate_minus_baseline_and_swapping_flips_it(case):
    for extra in EXTRAS:
        inputs = pair(case) | extra
        forward = numbers(compare(case, inputs)[case.spelled], FIELDS)
        backward = numbers(compare(case, pair(case, 1, 0) | extra)[case.spelled], FIELDS)
        old, new = (numbers(case(**case.inputs(model=k), **extra))[:, 0] for k in (0, 1))
        np.testing.assert_allclose(forward[:, 0], new - old, atol=1e-12)
        np.testing.assert_allclose(
            backward[:, [0, 2, 1, 3]] * [-1, -1, -1, 1], forward, 1e-8, 1e-12
        )
        difference, low, high, _ = forward.T
        assert not ((low > difference) | (high < difference)).any()


@each(NUMERIC_CASES)
def test_a_slice_of_a_comparison_is_the_comparison_of_its_rows(case):
    inputs, odd = pair(case), np.arange(120) % 2 == 1
    found = compare(case, inputs, by={"odd": odd}).get(case.spelled, slice={"odd": True})
    expected = compare(case, take(inputs, np.flatnonzero(odd)[::-1]))[case.spelled]
    np.testing.assert_allclose(numbers(found, FIELDS), numbers(expected, FIELDS), 1e-8, 1e-12)


# The first has no test. Of two classes, one is always among the top two.
UNTESTED = ("max_error-regression", "top_k_accuracy-binary")


@each([case for case in NUMERIC_CASES if str(case) not in UNTESTED])
def test_the_verdict_follows_the_metrics_direction(case):
    inputs = case.inputs(1000)
    good = inputs[case.kind]
    shuffled = np.random.default_rng(0).permutation(good)
    comparison = compare(case, {"truth": inputs["truth"], "old": shuffled, "new": good})
    verdicts = {found.verdict for found in members(comparison[case.spelled])}
    assert verdicts == {"better" if case.metric.better else None}


def test_mean_losses_match_the_paired_t_test():
    old, new = sample("regression"), sample("regression", model=1)
    truth, pred = old["truth"], {"old": old["pred"], "new": new["pred"]}
    found = eb.compare(truth=truth, pred=pred, metrics="mae")["mae"]
    test = stats.ttest_rel(abs(pred["new"] - truth), abs(pred["old"] - truth))
    assert (found.low, found.high) == pytest.approx(tuple(test.confidence_interval()))
    assert (found.p_value, found.adjusted_p_value) == (pytest.approx(test.pvalue), None)


def test_holm_adjusts_candidates_and_slices_as_separate_families():
    truth = sample("regression")["truth"]
    pred = {f"m{k}": sample("regression", model=k)["pred"] for k in range(4)}
    comparison = eb.compare(truth=truth, pred=pred, by={"g": np.arange(120) % 3}, metrics="mae,r2")
    for metric in ("mae", "r2"):
        for sliced, size in ((False, 3), (True, 9)):
            family = [
                d for d in comparison.comparisons if (d.metric, bool(d.slice)) == (metric, sliced)
            ]
            expected = multipletests([d.p_value for d in family], method="holm")[1]
            assert [d.adjusted_p_value for d in family] == pytest.approx(expected)
            assert len(family) == size


def test_the_verdict_rests_on_the_adjusted_p_value_and_says_so():
    gain = np.resize([1.0, -1.0], 100) + 0.22
    pred = {"old": np.full(100, 5.0), "new": 5 - gain, "other": 5 - gain + 0.22}
    words = {"truth": np.zeros(100), "metrics": "mae"}
    found = eb.compare(pred=pred, **words).get("mae", candidate="new")
    assert found.p_value < 0.05 < found.adjusted_p_value
    assert found.verdict == "undecided"
    assert "Holm" in repr(found)
    del pred["other"]
    assert eb.compare(pred=pred, **words)["mae"].verdict == "better"


def test_compared_models_share_one_class_list():
    pred = {"old": ["a", "b", "b"], "new": ["a", "b", "c"]}
    comparison = eb.compare(truth=["a", "b", "b"], pred=pred, metrics="recall")
    assert comparison["recall"].difference == -0.25
    assert {result.options["average"] for result in comparison.results} == {"macro"}


def test_an_undefined_difference_has_no_verdict_and_says_why():
    found = eb.compare(truth=[1, 1], score={"a": [1, 2], "b": [1, 2]})["roc_auc"]
    assert math.isnan(found.difference)
    assert found.verdict == "undecided"
    assert "undefined" in {note.code for note in found.notes}
