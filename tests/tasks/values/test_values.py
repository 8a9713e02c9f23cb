import math
import pickle

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import errbar as eb
from tests.helpers import assert_same_report, fed, part

RANDOM = np.random.default_rng(0)
IDS = RANDOM.permutation(np.arange(40).repeat(RANDOM.integers(4, 9, 40)))
RIGHT = RANDOM.random(len(IDS)) < RANDOM.beta(1, 1, 40)[IDS]
MARKS = RANDOM.normal(6, 2, len(IDS))


def item_means(values):
    return np.array([values[item == IDS].mean() for item in range(40)])


def test_the_mean_and_quantiles_are_numpys():
    assert eb.mean(MARKS) == pytest.approx(MARKS.mean())
    assert eb.median(MARKS) == pytest.approx(np.median(MARKS))
    assert eb.quantile(MARKS, q=0.9, method="linear") == pytest.approx(np.quantile(MARKS, 0.9))
    weight = np.arange(len(MARKS)) % 3 + 1
    assert eb.mean(MARKS, weight=weight) == pytest.approx(np.average(MARKS, weights=weight))


@pytest.mark.usefixtures("compiled")
@pytest.mark.parametrize("rows", [300_001, 500_001])
def test_a_long_median_on_compiled_kernels(rows):
    values = np.random.default_rng(1).normal(size=rows)
    assert eb.median(values) == np.median(values)


def test_zeros_and_ones_get_a_proportions_interval():
    found = eb.mean([True] * 30 + [False] * 10)
    assert (found.low, found.high) == pytest.approx(proportion_confint(30, 40, method="wilson"))
    assert eb.mean([0.0] * 10).high == pytest.approx(proportion_confint(0, 10, method="wilson")[1])
    assert eb.mean([0, 1, 0.5, 1]).method == "hall"


def test_samples_count_once_for_their_item():
    found = eb.mean(MARKS, id=IDS)
    assert (found, found.n) == (pytest.approx(item_means(MARKS).mean()), 40)
    assert found.low == pytest.approx(eb.mean(item_means(MARKS)).low)
    assert eb.median(MARKS, id=IDS) == pytest.approx(np.median(item_means(MARKS)))


@pytest.mark.parametrize("k", [1, 2, 4])
def test_pass_at_k_counts_subsets(k):
    counts = [(int((item == IDS).sum()), int(RIGHT[item == IDS].sum())) for item in range(40)]
    some = np.mean([1 - math.comb(n - c, k) / math.comb(n, k) for n, c in counts])
    every = np.mean([math.comb(c, k) / math.comb(n, k) for n, c in counts])
    assert eb.pass_at_k(RIGHT, id=IDS, k=k) == pytest.approx(some)
    assert eb.all_pass_at_k(RIGHT, id=IDS, k=k) == pytest.approx(every)


def test_a_frequency_weight_counts_samples():
    counted = {"id": ["a", "a", "b"], "weight": [3, 1, 4], "weight_kind": "frequency"}
    assert eb.all_pass_at_k([1, 0, 1], k=2, **counted) == pytest.approx((3 / 6 + 1) / 2)


def test_an_items_samples_may_come_in_any_batches_and_states(tmp_path):
    arrays = {"value": RIGHT, "id": IDS, "by": {"topic": IDS % 2}, "weight": 1 + IDS % 3}
    metrics, batches = ["mean", "pass@4", "median"], [slice(k, None, 3) for k in range(3)]
    for k, rows in enumerate(batches):
        fed([part(arrays, rows)], *metrics, worst=2).save(tmp_path / f"{k}.errbar")
    first, *others = map(eb.Evaluator.load, sorted(tmp_path.iterdir()))
    expected = eb.evaluate(metrics=metrics, **arrays)
    assert_same_report(first.merge(*others).report(), expected)
    assert_same_report(fed([part(arrays, x) for x in batches], *metrics).report(), expected)
    with pytest.raises(eb.InputError, match="needs 4 samples"):
        first.report()


@pytest.mark.parametrize(("better", "verdict"), [(None, "better"), ("lower", "worse")])
def test_better_sets_the_verdict(better, verdict):
    new = MARKS + np.random.default_rng(1).normal(1, 1, len(MARKS))
    report = eb.compare(value={"old": MARKS, "new": new}, better=better)
    (found,) = pickle.loads(pickle.dumps(report)).comparisons
    assert (found.verdict, found.p_value) == (
        verdict,
        pytest.approx(stats.ttest_rel(new, MARKS)[1]),
    )
    assert found.asked.metric.better == (better or "higher")
    assert f"{(better or 'higher').capitalize()} is better" in str(report)


def test_an_own_metric_keeps_a_name_that_is_now_built_in():
    own = eb.row_metric(lambda y, p: abs(y - p), name="mean", better="lower")
    report = eb.evaluate(truth=MARKS, pred=MARKS + IDS / 10, metrics=[own], require="mean<=9")
    assert (report.task, report.gate.passed) == ("regression", True)
    assert report["mean"] == pytest.approx(IDS.mean() / 10)
    evaluator = fed([{"truth": MARKS, "pred": MARKS + IDS / 10}] * 2, own)
    assert evaluator.report(require="mean<=9")["mean"] == pytest.approx(IDS.mean() / 10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"metrics": "pass@3", "id": [1, 1, 1, 2]},
            'fewer for 1 of 2 items, such as 1 for item "2"',
        ),
        ({"metrics": "pass@2"}, "pass `id`"),
        ({"metrics": "pass@1", "value": [1, 0.5, 2, 0]}, "2 of 4 rows.* such as 0.5 at row 1"),
        ({"id": [1, 1, 2, 2], "by": {"try": [1, 2, 1, 2]}}, '2 items, such as item "1", .*"try"'),
        ({"id": [1, 1, 2, 2], "weight": [1, 1, 1, 2]}, '1 item, such as item "2", .*"weight"'),
        ({"id": [1, None, 2, 2]}, "no value .* row 1"),
        ({"truth": [1, 1, 1, 1]}, "`truth` is not for ready-made values"),
        ({"metrics": "rmse"}, "rmse is a regression metric"),
        ({"metrics": [np.dot]}, "pass its results as `value`"),
        ({"value": ["C", "I", "C", "C"]}, "not a number"),
        ({"value": None, "truth": [1.5] * 4, "pred": [2] * 4, "better": "lower"}, "is for values"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(eb.InputError, match=message):
        eb.evaluate(**{"value": [1, 0, 1, 1]} | options)


@pytest.mark.parametrize("suffix", ["html", "md", "csv", "json"])
def test_every_format(cli, save, suffix):
    pl.DataFrame({"mark": MARKS, "item": IDS, "topic": IDS % 2}).write_csv(path := save(""))
    flags = ["--value=mark", "--id=item", "--by=topic", "--worst=2", f"--output=out.{suffix}"]
    assert cli("evaluate", path, *flags).code == 0
    with open(f"out.{suffix}") as report:  # noqa: PTH123
        assert "mean" in report.read()


def test_tau_bench(cli, public_data):
    metrics = ",".join(f"all_pass@{k}" for k in (1, 2, 3, 4))
    flags = ["--value=reward", "--id=task_id", "--metric", metrics, "--format=json"]
    results = cli("evaluate", public_data / "tau_bench/rewards.csv", *flags).json["results"]
    assert [x["value"] for x in results] == pytest.approx([0.42, 0.273, 0.22, 0.2], abs=5e-4)
    assert {x["n"] for x in results} == {50}


def test_gpqa(cli, public_data):
    flags = ["--value=score", "--model=model_id", "--id=item_id", "--format=json"]
    flags += ["--baseline=openai/gpt-5.4-mini-2026-03-17"]
    report = cli("compare", public_data / "gpqa/gpqa_diamond_scores.csv", *flags).json
    (found,) = report["comparisons"]
    assert (report["rows"], found["difference"]) == (198, pytest.approx(0.058586, abs=5e-7))
    numbers = [found[name] for name in ("low", "high", "p_value")]
    assert numbers == pytest.approx([0.0038, 0.1134, 0.0363], abs=5e-5)


def test_each_column_of_a_wide_table_is_a_model(cli, save):
    path = save("item,gpt_a,gpt_b,gpt_c\n" + "x,0,1,1\n" * 3 + "y,0,1,0\n")
    board = cli("leaderboard", path, "--value", "gpt_*", "--format", "json").json["leaderboard"]
    assert [(x["model"], x["value"]) for x in board] == [
        ("gpt_b", 1),
        ("gpt_c", 0.75),
        ("gpt_a", 0),
    ]
    assert eb.compare(path, value=["gpt_c", "gpt_a"])["mean"].difference == -0.75
