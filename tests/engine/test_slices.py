"""Slices, ranges, clusters and averages over groups."""

import math

import numpy as np
import pytest
from scipy import stats

import errbar as eb
from tests.registry_cases import (
    CASES,
    CLASSES,
    NUMERIC_CASES,
    assert_same,
    each,
    numbers,
    take,
    weights,
)


def same_classes(case):
    return {"classes": range(CLASSES[case.shape])} if case.shape in CLASSES else {}


def sizes(report):
    return {tuple(r.slice.values()): r.estimate.n for r in report.results if r.slice}


@each(CASES)
def test_a_slice_is_the_metric_on_its_rows(case):
    """One slice is null, and one so small that it lacks classes."""
    random = np.random.default_rng(0)
    a, b = random.choice(np.array(["x", "y", None]), 120), np.arange(120) < 117
    slices = [{}, {"a": "x"}, {"a": None}, {"b": False}, {"a": "y", "b": True}]
    for extra in ({}, {"weight": weights(), "cluster": random.integers(0, 40, 120)}):
        inputs = case.inputs() | extra
        by = {"a": a, "b": b, ("a", "b"): (a, b)}
        report = eb.evaluate(**inputs, by=by, metrics=case.spelled)
        for where in slices:
            rows = (a == where.get("a", a)) & (b == where.get("b", b))
            expected = case(**take(inputs, rows), **same_classes(case))
            assert_same(
                report.get(case.spelled, slice=where), expected, ("value", "low", "high", "n")
            )


def test_each_distinct_value_is_a_slice_and_null_is_not_the_text_for_it():
    table = {"y": [1] * 6, "g": ["null", None, math.nan, "None", "", "null"], "h": [1, 2] * 3}
    words = {"truth": "y", "pred": "y", "metrics": "accuracy"}
    report = eb.evaluate(table, **words, by="g", missing="drop")
    assert sizes(report) == {("",): 1, ("None",): 1, ("null",): 2, (None,): 2}
    assert len(sizes(eb.evaluate(table, **words, by=["g", "h"]))) == 4 + 2
    assert len(sizes(eb.evaluate(table, **words, by=[("g", "h")]))) == 6


def cut(values, parts, **words):
    ones = np.ones(len(values))
    by = {"by": {"age": values}, "cut": parts and {"age": parts}}
    return sizes(eb.evaluate(truth=ones, pred=ones, metrics="mae", **by, **words))


def test_ranges_are_closed_below():
    found = cut([-math.inf, 17.9, 18, 39, 40, 65, 90, None], [18, 40, 65])
    expected = {"< 18": 2, "[18, 40)": 2, "[40, 65)": 1, ">= 65": 2, None: 1}
    assert list(found.items()) == [((name,), n) for name, n in expected.items()]


def test_quantiles_cut_equal_parts_and_never_an_empty_one():
    assert list(cut(np.arange(100.0), 4).values()) == [25] * 4
    assert cut([0] * 90 + [1] * 10, 5) == {("< 1",): 90, (">= 1",): 10}
    assert list(cut(np.arange(100.0), 2, weight=np.arange(100) < 20).values()) == [10, 10]


@pytest.mark.parametrize(
    ("values", "parts", "remedy"),
    [
        (np.arange(100.0), None, "`cut`"),
        ([1, 2], [2, 1], "rising"),
        ([1, 2], 1, "from 2"),
        (["a", "b"], 2, "not a number"),
        ([None, None], 2, "no numbers"),
    ],
)
def test_what_cannot_be_sliced_or_cut(values, parts, remedy):
    with pytest.raises(eb.InputError, match=remedy):
        cut(values, parts)


@each(NUMERIC_CASES)
def test_clusters_change_only_the_interval(case):
    """One row a cluster is close to none, and copying each row within its cluster adds little."""
    inputs, cluster = case.inputs(400), np.arange(400)
    plain = numbers(case(**inputs))
    single = numbers(case(**inputs, cluster=cluster))
    copied = numbers(case(**take(inputs | {"cluster": cluster}, cluster.repeat(4))))
    np.testing.assert_allclose([single[:, 0], copied[:, 0]], [plain[:, 0]] * 2, 1e-12)
    width = plain[:, 2] - plain[:, 1]
    np.testing.assert_allclose(single[:, 2] - single[:, 1], width, 0.12)
    np.testing.assert_allclose(copied[:, 2] - copied[:, 1], width, 0.2)


def test_one_cluster_has_no_interval_and_few_get_a_warning():
    truth, pred = np.arange(60.0), np.zeros(60)
    assert math.isnan(eb.mae(truth, pred, cluster=np.zeros(60)).low)
    assert "few_clusters" in {note.code for note in eb.mae(truth, pred, cluster=truth % 6).notes}


@each(NUMERIC_CASES)
def test_average_over_is_the_plain_mean_of_the_groups(case):
    inputs = case.inputs() | {"weight": weights()}
    group, half = np.repeat([0, 1, 2, 3], [50, 30, 30, 10]), np.arange(120) < 80
    within = [case(**take(inputs, group == k), **same_classes(case)) for k in range(4)]
    values = np.array([numbers(result, ["value"]) for result in within])
    report = eb.evaluate(**inputs, average_over=group, by={"half": half}, metrics=case.spelled)
    for where, groups in (({}, values), ({"half": True}, values[:2])):
        found = numbers(report.get(case.spelled, slice=where), ["value"])
        np.testing.assert_allclose(found, np.nanmean(groups, axis=0), 1e-9)


def test_the_groups_are_the_units_of_the_interval():
    errors, group = np.array([1, 1, 1, 2, 4, 6, 6, 6, 6, 8.0]), [0, 0, 0, 1, 2, 3, 3, 3, 3, 4]
    found = eb.mae(errors, np.zeros(10), average_over=group)
    assert_same(found, eb.mae([1, 2, 4, 6, 8], np.zeros(5)), ("value", "low", "high", "n"))
    pred = {"old": np.zeros(10), "new": errors / 2}
    paired = eb.compare(truth=errors, pred=pred, average_over=group, metrics="mae")["mae"]
    assert paired.p_value == pytest.approx(stats.ttest_1samp([0.5, 1, 2, 3, 4], 0).pvalue)


def test_groups_where_the_metric_is_undefined_are_left_out_and_counted():
    truth, score = [0, 1, 0, 1, 1, 1], [1, 2, 2, 1, 3, 4]
    found = eb.roc_auc(truth, score, average_over=list("aabbcc"))
    assert (found, found.n) == (0.5, 2)
    assert "1 group left out" in repr(found)
    with pytest.warns(eb.ErrbarWarning, match="undefined"):
        assert math.isnan(eb.roc_auc(truth, score, average_over=truth))


def test_a_group_may_not_span_clusters():
    with pytest.raises(eb.InputError, match="spans several clusters"):
        eb.mae([1, 2], [2, 2], average_over=[0, 0], cluster=[0, 1])
