"""A sketch's bound is true, its size is fixed, and with nothing lost it gives the exact result."""

import numpy as np
import pytest
from scipy import special
from sklearn import metrics as reference

import errbar as eb
from errbar.engine import diagnostics
from errbar.summaries import sketch
from tests.helpers import assert_same_report, fed, part
from tests.registry_cases import sample, weights

CURVES = ["roc_auc", "average_precision", "precision_at_recall@0.7", "recall_at_precision@0.6"]
CURVES += ["ks", "recall_at_fpr@0.2", "precision_at_top@0.2", "lift@0.3"]
QUANTILES = ["median_ae", "ae_quantile@0.95", "median_ape", "ape_quantile(zeros=drop)@0.25"]


@pytest.fixture
def coarse(monkeypatch):
    """So few buckets that a wrong bound would show."""
    monkeypatch.setattr(sketch, "MOST_BUCKETS", 24)


def arrays_of(shape, kind, rows, weighted=False, seed=0):
    data = sample(shape, rows, seed)
    arrays = {"truth": data["truth"], kind: data[kind], "by": {"site": np.arange(rows) % 3}}
    return arrays | ({"weight": weights(rows, seed, whole=True)} if weighted else {})


def both_ways(arrays, metrics, **words):
    exact, rough = (eb.evaluate(**arrays, metrics=metrics, approximate=x, **words) for x in (0, 1))
    pairs = list(zip(exact.results, rough.results, strict=True))
    assert all((a.slice, a.label, a.options) == (b.slice, b.label, b.options) for a, b in pairs)
    return [(a.estimate, b.estimate) for a, b in pairs]


def averaged(average):
    return [
        name.replace("@", f"(average={average})@") if "@" in name else f"{name}(average={average})"
        for name in CURVES
    ]


@pytest.mark.parametrize("weight_kind", [None, "sampling", "frequency"])
@pytest.mark.parametrize(
    ("shape", "kind", "metrics"),
    [
        ("binary", "score", [*CURVES, "roc_auc(interval=delong)", "roc_auc(max_fpr=0.2)"]),
        ("binary", "proba", averaged("none")),
        ("multiclass", "logits", averaged("none")),
        ("regression", "pred", QUANTILES),
    ],
)
def test_few_values_give_the_exact_value_and_interval(shape, kind, metrics, weight_kind):
    arrays = arrays_of(shape, kind, 300, weighted=bool(weight_kind))
    for exact, rough in both_ways(arrays, metrics, weight_kind=weight_kind or "sampling"):
        assert rough.details["error_bound"] < 1e-15
        assert (rough, rough.n) == pytest.approx((exact, exact.n), rel=1e-12)
        assert (rough.low, rough.high) == pytest.approx((exact.low, exact.high), abs=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("shape", "kind", "metrics"),
    [
        ("binary", "proba", [*CURVES, "roc_auc(max_fpr=0.2)"]),
        ("binary", "score", [*averaged("none"), *averaged("micro")]),
        ("multiclass", "proba", [*CURVES, *averaged("weighted"), *averaged("micro")]),
        ("regression", "pred", QUANTILES),
    ],
)
def test_the_exact_value_is_within_the_bound(shape, kind, metrics, weighted, coarse):
    pairs = both_ways(arrays_of(shape, kind, 3000, weighted), metrics)
    assert max(rough.details["error_bound"] for _, rough in pairs) > 1e-3
    for exact, rough in pairs:
        bound = rough.details["error_bound"]
        assert abs(rough - exact) <= bound + 1e-12
        assert rough.low <= rough - bound + 1e-12
        assert rough.high >= rough + bound - 1e-12
        assert rough.high - rough.low >= exact.high - exact.low - 1e-12
        assert "approximate" in rough.method
        assert "approximate" in [note.code for note in rough.notes]


def test_ties_among_positives_do_not_break_the_bound_on_average_precision(coarse):
    for seed in range(40):
        random = np.random.default_rng(seed)
        truth, score = random.random(200) < 0.9, random.normal(size=200) ** 3
        score[~truth] += 5
        found = eb.evaluate(truth=truth, score=score, metrics="average_precision", approximate=True)
        rough, exact = found["average_precision"], reference.average_precision_score(truth, score)
        assert abs(rough - exact) <= rough.details["error_bound"] + 1e-12


@pytest.mark.parametrize(("shape", "kind"), [("multiclass", "proba"), ("regression", "pred")])
def test_a_sketch_does_not_depend_on_the_batches(shape, kind, coarse, tmp_path):
    arrays = arrays_of(shape, kind, 2000, weighted=True)
    arrays = part(arrays, np.argsort(arrays["truth"]))
    batches = [part(arrays, slice(at, at + 130)) for at in range(0, 2000, 130)]
    metrics = QUANTILES if shape == "regression" else CURVES
    one, other = (fed(batches[k::2], *metrics, approximate=True) for k in (1, 0))
    one.save(tmp_path / "one.errbar")
    merged = one.load(tmp_path / "one.errbar").merge(other)
    assert_same_report(merged.report(), eb.evaluate(**arrays, metrics=metrics, approximate=True))


@pytest.mark.parametrize(
    "scale",
    [
        lambda z: z,
        lambda z: 1e9 + z,
        lambda z: np.where(z < 0, -np.inf, z),
        lambda z: special.expit(z + 15),
        lambda z: special.expit(z - 15),
    ],
)
def test_the_size_is_fixed_and_the_bound_small_on_any_scale(scale, tmp_path):
    data = sample("binary", 100_000)
    values = scale(data["logits"])
    kind = "proba" if 0 <= values.min() <= values.max() <= 1 else "score"
    evaluator = fed([{"truth": data["truth"], kind: values}], "roc_auc", approximate=True)
    evaluator.save(tmp_path / "state.errbar")
    assert (tmp_path / "state.errbar").stat().st_size < 2 * 8192 * 57 + 5000
    rough, exact = (
        evaluator.report()["roc_auc"],
        reference.roc_auc_score(data["truth"], values.clip(-1e300)),
    )
    assert abs(rough - exact) <= rough.details["error_bound"] < 5e-4


def test_zeros_infinities_and_interpolation():
    metrics = [
        "median_ape",
        "ape_quantile@0.9",
        "median_ae(method=linear)",
        "median_ape(zeros=drop)",
    ]
    arrays = {"truth": [0, 0, 2, 4, 5, 0], "pred": [0, 1, 2, 5, 9, 0], "by": {"s": list("aabbba")}}
    for exact, rough in both_ways(arrays, metrics):
        np.testing.assert_equal(*([x.value, x.low, x.high] for x in (rough, exact)))
        assert {n.code for n in rough.notes} - {"approximate"} == {n.code for n in exact.notes}


def test_a_slice_with_one_class_is_undefined():
    arrays = {"truth": [0, 1, 1, 1, 0], "score": [1, 2, 3, 4, 5], "by": {"s": list("aabbc")}}
    for exact, rough in both_ways(arrays, CURVES + averaged("macro")):
        np.testing.assert_allclose(rough, exact)
        assert {n.code for n in rough.notes} >= {n.code for n in exact.notes} & {"undefined"}


def test_what_a_sketch_cannot_serve_is_refused():
    words = {"truth": [0, 1], "metrics": "roc_auc", "approximate": True}
    for word in ("cluster", "average_over"):
        with pytest.raises(eb.InputError, match=f"cannot be used with `{word}`"):
            eb.evaluate(**words, score=[1, 2], **{word: [1, 2]})
    with pytest.raises(eb.InputError, match="cannot be used with a comparison"):
        eb.compare(**words, score={"a": [1, 2], "b": [2, 1]})
    with pytest.raises(eb.InputError, match="roc_auc_score needs every row"):
        eb.evaluate(**words | {"metrics": reference.roc_auc_score}, score=[1, 2])


def test_exact_metrics_say_what_memory_they_took(monkeypatch):
    monkeypatch.setattr(diagnostics, "WORTH_A_NOTE_BYTES", 1000)
    words = {"truth": np.arange(200) % 2, "score": np.arange(200.0), "metrics": "roc_auc"}
    (note,) = eb.evaluate(**words).notes
    assert note.code == "memory"
    assert "9 bytes a row" in note.message
    assert not eb.evaluate(**words, approximate=True).notes


@pytest.mark.parametrize(("shape", "kind"), [("binary", "proba"), ("regression", "pred")])
def test_compiled_loops_agree(shape, kind, monkeypatch):
    words = {"metrics": QUANTILES if kind == "pred" else CURVES, "approximate": True}
    monkeypatch.setenv("ERRBAR_KERNELS", "numpy")
    expected = eb.evaluate(**arrays_of(shape, kind, 300), **words)
    monkeypatch.setenv("ERRBAR_KERNELS", "compiled")
    assert_same_report(eb.evaluate(**arrays_of(shape, kind, 300), **words), expected)


@pytest.mark.parametrize("rows", [10, 20, 30])
def test_fractional_weights_do_not_move_a_sketched_median(rows):
    errors = np.arange(1.0, rows + 1)
    arrays = {"truth": 0 * errors, "pred": errors + 0.5, "weight": np.full(rows, 0.1)}
    (found,) = eb.evaluate(**arrays, metrics="median_ae", approximate=True).results
    assert (found.estimate, found.estimate.details["error_bound"]) == (rows / 2 + 1, 0)
