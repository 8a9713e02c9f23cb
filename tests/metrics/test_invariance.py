"""Rules for every metric: what must not change its value, and what its result must be."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest

import errbar as eb
from tests.registry_cases import (
    CASES,
    CLASSES,
    NUMERIC_CASES,
    assert_same,
    each,
    members,
    numbers,
    sample,
    take,
    weights,
)

NAMES = np.array(["pear", "fig", "sloe", "apple"])
CLASSIFIERS = [case for case in NUMERIC_CASES if case.shape in CLASSES]
EVERYTHING = ("value", "low", "high", "n")


@each(CASES)
def test_row_order(case):
    order = np.random.default_rng(0).permutation(120)
    for extra in ({}, {"weight": weights()}, {"cluster": np.arange(120) // 4}):
        inputs = case.inputs() | extra
        assert_same(case(**take(inputs, order)), case(**inputs), EVERYTHING)


@each([case for case in CLASSIFIERS if case.metric.family.truth != "none"])
def test_renamed_and_reordered_classes(case):
    inputs, count = case.inputs(), CLASSES[case.shape]
    expected, given, order = case(**inputs), inputs[case.kind], [1, 0, 3, 2][:count]
    words = {"truth": NAMES[inputs["truth"]], "positive": "fig" if count == 2 else None}
    if given.ndim == 2:
        named = pd.DataFrame(given[:, order], columns=[f"p_{name}" for name in NAMES[order]])
        forms = [{case.kind: named}, {case.kind: given[:, order], "classes": NAMES[order]}]
    else:
        given = NAMES[given] if case.kind == "pred" else given
        forms = [{case.kind: given, "classes": x} for x in (None, NAMES[:count], NAMES[order])]
    for form in forms:
        found = case(**words, **form)
        if isinstance(found, dict):
            found = {name: found[name] for name in NAMES[:count]}
        assert_same(found, expected)


@each([c for c in CLASSIFIERS if c.shape == "binary" and "proba" in c.metric.family.kinds])
def test_two_columns_equal_one(case):
    data = sample("binary")
    truth, proba = data["truth"], data["proba"]
    expected = case(truth=truth, proba=proba)
    assert_same(case(truth=truth, proba=np.column_stack([1 - proba, proba])), expected)
    assert_same(case(truth=1 - truth, proba=proba, positive=0, classes=[1, 0]), expected)
    assert_same(case(truth=np.eye(2)[truth], proba=proba), expected)


@each([case for case in CLASSIFIERS if "logits" in case.metric.family.kinds])
def test_adding_to_a_row_of_logits(case):
    data = sample(case.shape)
    logits = data["logits"]
    logits = logits if logits.ndim == 2 else np.column_stack([np.zeros(120), logits])
    shifted = logits + np.random.default_rng(0).normal(0, 20, (120, 1))
    assert_same(case(truth=data["truth"], logits=shifted), case(truth=data["truth"], logits=logits))


@each([case for case in CLASSIFIERS if case.kind == "score" and case.metric.name != "hinge"])
def test_only_the_order_of_scores_matters(case):
    inputs = case.inputs()
    squeezed = inputs | {"score": inputs["score"] ** 3 * 1e-200}
    assert_same(case(**squeezed), case(**inputs))


@each(CASES)
def test_a_weight_of_k_is_k_copies(case):
    inputs, weight = case.inputs(), weights(whole=True)
    copies = case(**take(inputs, np.arange(120).repeat(weight)))
    assert_same(case(**inputs, weight=weight), copies, ["value"])
    assert_same(case(**inputs, weight=weight, weight_kind="frequency"), copies, EVERYTHING)


@each(CASES)
def test_a_weight_of_zero_is_no_row(case):
    inputs, weight = case.inputs(), weights() * (np.arange(120) % 3 > 0)
    expected = case(**take(inputs | {"weight": weight}, weight > 0))
    inputs["truth"] = np.where(weight > 0, inputs["truth"], -100)
    assert_same(case(**inputs, weight=weight), expected, EVERYTHING)


@each(NUMERIC_CASES)
def test_the_scale_of_sampling_weights(case):
    inputs = case.inputs()
    for scale in (1e-9, 0.1, 7):
        assert_same(case(**inputs, weight=np.full(120, scale)), case(**inputs), EVERYTHING)
        assert_same(case(**inputs, weight=scale * weights()), case(**inputs, weight=weights()))


def awkward_inputs(case):
    """Few rows, one class, constant and perfect predictions; then with weights or clusters."""
    inputs = case.inputs()
    truth, given = inputs["truth"], inputs[case.kind]
    perfect = truth if given.ndim == 1 else np.eye(given.shape[1])[truth]
    for changed in (
        inputs,
        *(take(inputs, slice(rows)) for rows in (1, 2, 5)),
        inputs | {"truth": np.full(120, truth.min())},
        inputs | {"truth": np.zeros(120, int)},
        inputs | {case.kind: given[np.zeros(120, int)]},
        inputs | {case.kind: perfect},
        inputs | {case.kind: perfect[::-1]},
    ):
        rows = len(changed["truth"])
        changed = changed | (
            {"classes": range(CLASSES[case.shape])} if case.shape in CLASSES else {}
        )
        for extra in ({}, {"weight": weights(rows) ** 6}, {"cluster": np.arange(rows) % 3}):
            yield changed | extra


@each(NUMERIC_CASES)
def test_a_result_is_in_range_inside_its_interval_or_else_explained(case):
    least, most = case.metric.bounds
    for inputs in awkward_inputs(case):
        if case.metric.family.truth == "none":
            del inputs["truth"]
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            estimates = members(getattr(eb, case.metric.function)(**inputs, **case.options))
        assert {warning.category for warning in caught} == {
            eb.ErrbarWarning for estimate in estimates if not math.isfinite(estimate)
        }
        for estimate in estimates:
            codes = {note.code for note in estimate.notes}
            assert math.isnan(estimate) == ("undefined" in codes)
            if math.isnan(estimate.low) or math.isnan(estimate.high):
                assert math.isnan(estimate.low) == math.isnan(estimate.high)
                assert codes & {"undefined", "infinite", "no_interval", "no_spread"}
            else:
                assert least <= estimate.low <= estimate <= estimate.high <= most
                # A quantile among many equal values is known exactly.
                assert estimate.low < estimate.high or codes or "method" in case.metric.options


@each(NUMERIC_CASES)
def test_a_higher_level_is_wider_and_none_keeps_the_value(case):
    inputs = case.inputs()
    bare, narrow, wide = (numbers(case(**inputs, level=level)) for level in (None, 0.8, 0.99))
    np.testing.assert_array_equal(bare[:, 0], wide[:, 0])
    assert np.isnan(bare[:, 1:]).all()
    if case.metric.name != "max_error":
        assert (wide[:, 1] <= narrow[:, 1]).all()
        assert (wide[:, 2] >= narrow[:, 2]).all()
        assert (np.ptp(wide, axis=1) > np.ptp(narrow, axis=1)).all()


@pytest.mark.parametrize(
    ("function", "truth", "given"),
    [
        (eb.recall, [0, 0], [0, 1]),
        (eb.precision, [0, 0], [0, 0]),
        (eb.f1, [0, 0], [0, 0]),
        (eb.specificity, [1, 1], [0, 1]),
        (eb.npv, [0, 1], [1, 1]),
        (eb.mcc, [0, 1], [1, 1]),
        (eb.kappa, [1, 1], [1, 1]),
        (eb.roc_auc, [0, 0], [0.1, 0.2]),
        (eb.average_precision, [0, 0], [0.1, 0.2]),
        (eb.r2, [3], [3]),
        (eb.wape, [0, 0], [1, 2]),
    ],
)
def test_undefined_is_never_zero(function, truth, given):
    with pytest.warns(eb.ErrbarWarning, match="undefined"):
        assert math.isnan(function(truth, given))
