"""A call that is like an earlier one takes the lean route, and must not show it."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import errbar as eb
from errbar.api import single
from errbar.data import source
from tests.registry_cases import CASES, each, members, numbers, weights


@pytest.fixture
def general_calls(monkeypatch):
    """One entry for each call that takes the general route."""
    calls, general = [], single._general
    monkeypatch.setattr(single, "_kept", {})
    monkeypatch.setattr(single, "_general", lambda *x, **y: calls.append(1) or general(*x, **y))
    return calls


def outcome(function, **given):
    """All that a caller can see of a call."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = function(**given)
        except eb.InputError as error:
            return str(error)
    facts = [] if isinstance(found, eb.ConfusionMatrix) else members(found)
    return (
        numbers(found).tobytes(),
        list(found) if isinstance(found, dict) else None,
        [(x.n, x.method, x.level, x.notes, repr(x.details)) for x in facts],
        [str(warning.message) for warning in caught],
    )


def general(function, **given):
    kept, single._kept = single._kept, {}
    try:
        return outcome(function, **given)
    finally:
        single._kept = kept


def spoiled(values, bad):
    values = values.copy()
    values.flat[-1] = bad
    return values


@each(CASES)
@pytest.mark.parametrize("more", [{}, {"weight": weights(), "missing": "drop", "level": 0.8}])
def test_both_routes_give_the_same_values_notes_and_errors(case, more, general_calls):
    first, second = case.inputs(seed=0), case.inputs(seed=1)
    case(**first, **more)
    case(**second, **more)
    assert len(general_calls) == 1
    truth, given = second["truth"], second[case.kind]
    bad = np.nan if given.dtype.kind == "f" else 9
    for changed in (
        {},
        {"truth": truth * 0},
        {"truth": truth + 1},
        {"truth": spoiled(truth, -100)},
        {case.kind: given * 0},
        {case.kind: -given},
        {case.kind: given[:-1]},
        {case.kind: spoiled(given, bad)},
        {"truth": truth[:1], case.kind: given[:1]},
        {"truth": truth[:0], case.kind: given[:0]},
    ):
        arguments = second | more | changed
        assert outcome(case, **arguments) == general(case, **arguments)


@each(CASES)
def test_arrays_of_several_batches_take_the_lean_route(case, general_calls, monkeypatch):
    for module in single, source:
        monkeypatch.setattr(module, "BATCH_ROWS", 50)
    first, second = case.inputs(seed=0), case.inputs(seed=1)
    case(**first)
    found = outcome(case, **second)
    assert len(general_calls) == 1
    assert found == general(case, **second)
    second["truth"] = spoiled(second["truth"], -100)
    assert outcome(case, **second) == general(case, **second)


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series])
def test_other_libraries_columns_take_the_lean_route(column, general_calls):
    assert eb.accuracy(column(["a", "b", "b"]), column(["a", "b", "a"])) == 2 / 3
    assert eb.accuracy(column(["c", "b"]), column(["a", "b"])) == 1 / 2
    assert len(general_calls) == 1


@pytest.mark.parametrize("column", [pd.Series, pl.Series])
def test_series_of_numbers_take_the_lean_route_until_one_has_a_null(column, general_calls):
    assert eb.mae(column([1, 2]), column([1.5, 4.0])) == 1.25
    assert eb.mae(column([1, 2, 3]), column([1.0, 2.0, 6.0])) == 1
    assert len(general_calls) == 1
    with pytest.raises(eb.InputError, match=r"no value .* row 1"):
        eb.mae(column([1, None]), column([1.0, 2.0]))


def test_matrices_of_rankings_take_the_lean_route(general_calls):
    assert eb.mrr(np.array([[0, 1], [1, 0]]), np.array([[0.2, 0.1], [0.2, 0.1]])) == 0.75
    assert eb.mrr(np.array([[0, 1]]), np.array([[0.2, 0.1]])) == 0.5
    assert len(general_calls) == 1


def test_what_a_plan_rests_on_is_never_carried_over():
    truth, proba = pd.Series([0, 1, 1]), pd.Series([0.25, 0.75, 0.5])
    for earlier, later in [
        ({"proba": proba.rename("p_1")}, {"proba": proba.rename("p_0")}),
        ({}, {"proba": proba[::-1]}),
        ({}, {"proba": proba.set_axis([1, 2, 3]), "truth": truth.set_axis([2, 3, 4])}),
        ({}, {"truth": truth + 1}),
        ({}, {"truth": truth * 2 - 1}),
        ({"positive": 1}, {"positive": 0}),
        ({"classes": np.array([0, 1])}, {"classes": np.array([0, 2])}),
    ]:
        outcome(eb.brier, **{"truth": truth, "proba": proba} | earlier)
        arguments = {"truth": truth, "proba": proba} | later
        assert outcome(eb.brier, **arguments) == general(eb.brier, **arguments)


@pytest.mark.parametrize(
    "held", [list, np.array, pd.Index, pl.Series, lambda x: pa.chunked_array([x])]
)
def test_classes_that_differ_only_in_the_middle_are_told_apart(held):
    truth, swapped = np.arange(2000), np.r_[:1000, 1001, 1000, 1002:2000]
    for classes in truth, swapped:
        proba = (truth[990:1010, None] == classes) * 1.0
        assert eb.accuracy(truth[990:1010], proba=proba, classes=held(classes)) == 1


def test_thresholds_are_told_apart_by_their_index():
    truth, proba = np.array([[1, 0]] * 3), np.array([[0.4, 0.6]] * 3)
    for labels, wrong in (["a", "b"], 0), (["b", "a"], 1):
        given = {"classes": ["a", "b"], "threshold": pd.Series([0.3, 0.7], labels)}
        assert eb.hamming_loss(truth, proba=proba, task="multilabel", **given) == wrong


@pytest.mark.parametrize("kinds", [(int, bool), (bool, int)])
def test_labels_keep_their_type_though_true_equals_one(kinds):
    for kind in kinds[0], *kinds:
        labels = np.array([kind(0), kind(1), kind(1)], object)
        assert set(map(type, eb.recall(labels, labels, average="none"))) == {kind}


def test_a_shifted_index_is_told_alike_each_time():
    one, other = (pd.Series([1.0, 2, 3, 4], range(k, k + 4)) for k in (1, 2))
    first, again = (outcome(partial(eb.rmse, one, other), weight=one) for _ in range(2))
    assert first == again
    assert '"truth" and "pred"' in again[-1][0]


def test_a_median_that_checks_as_it_selects_still_names_a_bad_row(monkeypatch):
    monkeypatch.setenv("ERRBAR_KERNELS", "compiled")
    truth = np.arange(500_001.0)
    assert eb.median_ae(truth, truth * 2) == 250_000
    with pytest.raises(eb.InputError, match=r"no value .* at row 500000"):
        eb.median_ae(truth, spoiled(truth, np.nan))
    assert eb.median_ae(truth, spoiled(truth * 2, np.nan), missing="drop") == 249_999.5
