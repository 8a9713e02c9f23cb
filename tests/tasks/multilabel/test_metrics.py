"""Multilabel metrics against scikit-learn, published answers and the same labels one at a time."""

import pickle
from functools import partial

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics as sk

import errbar as eb
from tests.helpers import assert_same_report, fed, part
from tests.registry_cases import NUMERIC_CASES, each, members, numbers, spell

AVERAGES = ["macro", "micro", "weighted", "samples", "none"]
THRESHOLDS = [0.124, 0.07, 0.05, 0.278, 0.39, 0.174]


def labelled(seed=0, rows=90, labels=4, model=0):
    """Correlated labels, of which every row has some and lacks some, and their probabilities."""
    world, noise = np.random.default_rng([seed, 0]), np.random.default_rng([seed, 1 + model])
    truth = (world.normal(size=(rows, 1)) + world.normal(size=(rows, labels)) > 0.5).astype(int)
    has = world.integers(0, labels, rows)
    truth[np.arange(rows), has], truth[np.arange(rows), has - 1] = 1, 0
    skill = noise.gamma(2, 1, (rows, 1))
    return truth, special.expit(skill * (truth - 0.5) + noise.normal(size=truth.shape)).round(2)


def values(result):
    return numbers(result, ["value"]).ravel()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize(
    ("ours", "theirs", "decides"),
    [
        (eb.precision, partial(sk.precision_score, zero_division=0), True),
        (eb.recall, sk.recall_score, True),
        (eb.f1, sk.f1_score, True),
        (partial(eb.fbeta, beta=2), partial(sk.fbeta_score, beta=2), True),
        (eb.jaccard, sk.jaccard_score, True),
        (eb.roc_auc, sk.roc_auc_score, False),
        (eb.average_precision, sk.average_precision_score, False),
    ],
)
def test_every_average_is_scikit_learns(ours, theirs, decides, average, seed):
    truth, proba = labelled(seed, labels=3 + seed)
    proba = proba.clip(0.01, 0.99)
    weight = np.random.default_rng(seed).uniform(0.2, 3, len(truth)) if seed else None
    found = ours(truth, proba=proba, task="multilabel", average=average, weight=weight)
    expected = theirs(
        truth,
        proba >= 0.5 if decides else proba,
        average=None if average == "none" else average,
        sample_weight=weight,
    )
    np.testing.assert_allclose(values(found), expected, 1e-10)
    assert all(x.low < x < x.high and x.n == 90 for x in members(found) if not decides)


def test_the_metrics_of_whole_rows_and_of_all_the_labels():
    truth, proba = labelled()
    proba, weight = proba.clip(0.01, 0.99), np.linspace(1, 2, len(truth))
    report = eb.evaluate(truth=truth, proba=proba, task="multilabel", weight=weight)
    for name, theirs in ("accuracy", sk.accuracy_score), ("hamming_loss", sk.hamming_loss):
        assert report[name] == pytest.approx(theirs(truth, proba >= 0.5, sample_weight=weight))
    losses = [
        sk.log_loss(y, p, sample_weight=weight) for y, p in zip(truth.T, proba.T, strict=True)
    ]
    assert report["log_loss"] == pytest.approx(np.mean(losses))
    right = int((truth == (proba >= 0.5)).all(axis=1).sum())
    found = eb.accuracy(truth, proba=proba, task="multilabel")
    wilson = stats.binomtest(right, len(truth)).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(wilson)


BINARY = [
    case
    for case in NUMERIC_CASES
    if case.shape == "binary"
    and case.metric.family.truth != "none"
    and case.metric.name not in ("per_class_accuracy", "top_k_accuracy")
    and "macro" in str(case.metric.keywords["average"])
]


def inputs(case, seed=0, model=0):
    truth, proba = labelled(seed, model=model)
    proba = proba.clip(0.01, 0.99)
    given = {"pred": (proba >= 0.5) * 1, "proba": proba}.get(case.kind, special.logit(proba))
    return {"truth": truth, case.kind: given}


@each(BINARY)
def test_each_label_is_its_own_problem_of_two_classes(case):
    given = inputs(case)
    alone = [case(**{name: x[:, k] for name, x in given.items()}) for k in range(4)]
    found = case(**given, task="multilabel", average="none")
    np.testing.assert_allclose(numbers(found), np.vstack([*map(numbers, alone)]), 1e-9)
    macro = case(**given, task="multilabel", average="macro")
    assert macro == pytest.approx(np.mean(alone))
    widths = [x.high - x.low for x in alone]
    assert np.mean(widths) / 4 < macro.high - macro.low < np.mean(widths) * 1.5


@each(BINARY)
def test_copies_of_one_label_are_no_more_evidence_than_it_is(case):
    one = {name: x[:, 0] for name, x in inputs(case).items()}
    alone = case(**one)
    copies = {name: x[:, None].repeat(5, 1) for name, x in one.items()}
    found = case(**copies, task="multilabel", average="macro")
    assert found.high - found.low >= (alone.high - alone.low) * 0.999


@each(BINARY)
@pytest.mark.parametrize("average", ["macro", "micro", "none"])
def test_batches_slices_saved_states_and_comparisons(case, average):
    given = inputs(case) | {"by": {"site": np.arange(90) % 2}}
    metric = spell(case.metric.name, case.options | {"average": average})
    halves = [
        fed([part(given, rows) for rows in some], metric, task="multilabel")
        for some in ([slice(0, 3), slice(3, 50)], [slice(50, 90)])
    ]
    merged = pickle.loads(pickle.dumps(halves[0])).merge(halves[1]).report()
    assert_same_report(merged, eb.evaluate(**given, metrics=metric, task="multilabel"))
    models = {name: inputs(case, model=k)[case.kind] for k, name in enumerate(["old", "new"])}
    pair = eb.compare(
        truth=given["truth"], **{case.kind: models}, metrics=metric, task="multilabel"
    )
    old, new = (values(pair.estimate(metric, model=name)) for name in models)
    np.testing.assert_allclose([x.difference for x in pair.comparisons], new - old, atol=1e-12)


@pytest.mark.parametrize("metric", ["f1", "recall", "roc_auc", "brier", "f1(average=micro)"])
def test_an_average_varies_as_it_does_when_rows_are_resampled(metric):
    (truth, old), (_, new) = labelled(rows=1500), labelled(rows=1500, model=1)
    score = {
        "f1": lambda y, p: np.mean(2 * (y * (p >= 0.5)).sum(0) / (y + (p >= 0.5)).sum(0)),
        "f1(average=micro)": lambda y, p: 2 * (y * (p >= 0.5)).sum() / (y + (p >= 0.5)).sum(),
        "recall": lambda y, p: np.mean((y * (p >= 0.5)).sum(0) / y.sum(0)),
        "brier": lambda y, p: np.mean((y - p) ** 2),
        "roc_auc": lambda y, p: np.mean(
            ((stats.rankdata(p, axis=0) * y).sum(0) / y.sum(0) - (y.sum(0) + 1) / 2)
            / (1 - y).sum(0)
        ),
    }[metric]
    draws = np.random.default_rng(0).integers(0, 1500, (400, 1500))
    a, b = np.array([[score(truth[k], p[k]) for k in draws] for p in (old, new)])
    pair = eb.compare(truth=truth, proba={"a": old, "b": new}, task="multilabel", metrics=metric)
    for found, spread in (pair.estimate(metric, model="a"), a), (pair.comparisons[0], b - a):
        assert (found.high - found.low) / 3.92 == pytest.approx(spread.std(), rel=0.12)


@pytest.mark.parametrize("given", [{}, {"weight": np.linspace(1, 2, 3000)}])
def test_the_compiled_loops_agree(monkeypatch, given):
    random, found = np.random.default_rng(0), []
    truth, old, new = random.random((3, 3000, 12)) < random.beta(0.5, 12, (3000, 1))
    for path in "numpy", "compiled":
        monkeypatch.setenv("ERRBAR_KERNELS", path)
        models = {"old": old, "new": new}
        found.append(eb.compare(truth=truth, pred=models, task="multilabel", **given))
    assert_same_report(*found)


def test_a_label_that_never_occurs_is_left_out_by_name():
    truth, proba = labelled()
    truth[:, 2] = 0
    report = eb.evaluate(
        truth=truth, proba=proba, task="multilabel", classes=list("abcd"), metrics="roc_auc"
    )
    assert report["roc_auc"] == pytest.approx(
        sk.roc_auc_score(truth[:, [0, 1, 3]], proba[:, [0, 1, 3]])
    )
    assert 'the average leaves out "c"' in str(report)


def test_unknown_labels_are_ignored():
    truth, proba = labelled()
    known = np.random.default_rng(0).random(truth.shape) < 0.8
    found = eb.f1(
        np.where(known, truth, -1), proba=proba, task="multilabel", ignore=-1, average="none"
    )
    expected = [
        sk.f1_score(y[k], p[k] >= 0.5) for y, p, k in zip(truth.T, proba.T, known.T, strict=True)
    ]
    np.testing.assert_allclose(values(found), expected)


def test_state_does_not_grow_with_the_rows():
    evaluator, sizes = eb.Evaluator("f1,log_loss,accuracy", task="multilabel"), []
    for seed in range(3):
        truth, proba = labelled(seed, rows=2000)
        evaluator.update(truth=truth, proba=proba.clip(0.01, 0.99))
        sizes.append(len(pickle.dumps(evaluator)))
    assert sizes[2] < sizes[0] * 1.05


@pytest.mark.parametrize("metric", ["confusion_matrix", "top_k_accuracy@2", "f1(average=binary)"])
def test_what_needs_one_class_a_row_is_refused(metric):
    truth, proba = labelled()
    with pytest.raises(eb.InputError, match="needs one true class a row"):
        eb.evaluate(truth=truth, proba=proba, task="multilabel", metrics=metric)


def test_the_published_values_for_electrocardiograms(public_data, cli):
    folder, f1 = public_data / "ecg", [0.897, 0.944, 1, 0.882, 0.870, 0.960]
    gold = folder / "gold_standard.csv"
    decided = eb.evaluate(folder / "dnn.csv", truth_file=gold, task="multilabel")
    truth = np.loadtxt(gold, delimiter=",", skiprows=1)
    scored = eb.evaluate(
        truth=truth, proba=np.load(folder / "model_1.npy"), task="multilabel", threshold=THRESHOLDS
    )
    published = {"f1": 0.925486, "f1(average=micro)": 0.937888, "accuracy": 0.975816}
    for report in decided, scored:
        assert values(report["f1(average=none)"]) == pytest.approx(f1, abs=5e-4)
        assert {name: report[name] for name in published} == pytest.approx(published, abs=5e-7)
        assert report["hamming_loss"] == pytest.approx(0.00403063, abs=5e-9)
    assert scored["roc_auc"] == pytest.approx(0.998188, abs=5e-7)
    seeds = [
        eb.average_precision(truth, proba=np.load(path), task="multilabel", average="micro")
        for path in folder.glob("*.npy")
    ]
    assert (min(seeds), max(seeds)) == pytest.approx((0.9457, 0.9608), abs=5e-5)
    run = cli("evaluate", folder / "dnn.csv", "--truth-file", gold, "--task", "multilabel")
    assert "827 rows of 6 labels" in run.out


LABEL_RANKINGS = {
    "coverage_error": sk.coverage_error,
    "label_ranking_loss": sk.label_ranking_loss,
    "lrap": sk.label_ranking_average_precision_score,
}


@pytest.mark.parametrize("name", LABEL_RANKINGS)
@pytest.mark.parametrize("seed", range(3))
def test_label_rankings_with_ties_weights_and_unknown_labels(name, seed, tmp_path):
    random = np.random.default_rng(seed)
    truth, weight = (random.random((60, 5)) < 0.4) * 1, random.uniform(1, 3, 60)
    score = (truth + random.normal(size=truth.shape)).round()
    kept = truth.any(axis=1) & ~(truth.all(axis=1) & (name == "label_ranking_loss"))
    each = [LABEL_RANKINGS[name](truth[k : k + 1], score[k : k + 1]) for k in np.flatnonzero(kept)]
    found = getattr(eb, name)(truth, score)
    assert found == pytest.approx(np.mean(each))
    assert found.high - found.low == pytest.approx(4 * stats.sem(each), rel=0.15)
    padded = {"truth": np.c_[truth, -np.ones(60, int)], "score": np.c_[score, score[:, 0]]}
    halves = [{k: x[at::2] for k, x in (padded | {"weight": weight}).items()} for at in (0, 1)]
    fed(halves, name, ignore=-1).save(tmp_path / "a.errbar")
    streamed = eb.Evaluator.load(tmp_path / "a.errbar").report()[name]
    assert streamed == pytest.approx(np.average(each, weights=weight[kept]))


def test_rows_that_all_score_alike_never_get_an_interval_of_no_width():
    truth = np.random.default_rng(0).random((97, 3)) < 0.3
    assert eb.lrap(truth, truth * 1.0).low < 0.97
    same = eb.f1(truth, truth, task="multilabel", average="samples")
    assert "no_spread" in {note.code for note in same.notes}


@pytest.mark.parametrize("name", LABEL_RANKINGS)
@pytest.mark.parametrize("wrong", [0, 2])
def test_rows_that_are_left_out_add_no_certainty(name, wrong):
    truth, score = np.zeros((1000, 3), int), np.tile([0.9, 0.5, 0.1], (1000, 1))
    truth[:12, 0], score[:wrong, 0] = 1, 0.3
    whole, labelled = (getattr(eb, name)(truth[:n], score[:n]) for n in (1000, 12))
    np.testing.assert_allclose([whole.low, whole.high], [labelled.low, labelled.high], 1e-6)


@pytest.mark.parametrize("function", [eb.roc_auc, eb.average_precision, eb.recall])
@pytest.mark.parametrize("average", AVERAGES)
def test_with_no_positive_at_all_every_average_is_undefined(function, average):
    truth, proba = labelled()
    with pytest.warns(eb.ErrbarWarning, match="is undefined"):
        found = function(0 * truth, proba=proba, task="multilabel", average=average)
    assert np.isnan(numbers(found, ["value", "low", "high"])).all()


def test_a_slice_with_no_positive_has_no_average():
    truth, proba = labelled()
    truth[:30] = 0
    given = {"truth": truth, "proba": proba, "by": {"late": np.arange(90) >= 30}}
    report = eb.evaluate(**given, task="multilabel", metrics="roc_auc")
    assert np.isnan(report.get("roc_auc", slice={"late": False}))
    assert report.get("roc_auc", slice={"late": True}) == pytest.approx(
        sk.roc_auc_score(truth[30:], proba[30:])
    )
