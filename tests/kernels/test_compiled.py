"""The compiled loops against their NumPy twins, and against mpmath."""

import mpmath
import numpy as np
import pytest

import errbar as eb
from errbar.data import source
from errbar.kernels import elementary, ordered, selection
from errbar.kernels.compiler import jitable
from errbar.kernels.policy import running
from errbar.kernels.ranking import top_grades, top_rows
from errbar.kernels.rowwise import Rowwise
from errbar.metrics.registry import METRICS
from tests.registry_cases import REQUIRED_OPTIONS, TWO_CLASSES_ONLY

RNG = np.random.default_rng(0)
N = 5000
BINARY, THREE, VALUE = RNG.integers(0, 2, N), RNG.integers(0, 3, N), RNG.lognormal(size=N)
GRADES = RNG.integers(-1, 3, (N, 12))
# Floats that differ only in their last bits, or only in sign, and the infinities.
NEIGHBOURS = np.outer([-1, 1], [0.0, 5e-324, np.inf, *(1 + np.arange(6) * 2.0**-52)]).ravel()


def noisy(signal):
    return (signal + RNG.normal(size=signal.shape)).round(2)


def two(make):
    return {"old": make(), "new": make()}


INPUTS = {
    "proba": {"truth": BINARY, "proba": two(lambda: eb.sigmoid(noisy(BINARY)))},
    "logits": {"truth": BINARY, "logits": two(lambda: noisy(BINARY))},
    "matrix": {"truth": THREE, "logits": two(lambda: noisy(np.eye(3)[THREE]).astype(np.float32))},
    "values": {"truth": VALUE, "pred": two(lambda: VALUE * np.exp(noisy(0 * VALUE) / 3))},
    "lists": {"truth": GRADES, "score": two(lambda: noisy(GRADES).round())},
}
EXTRAS = {
    "weight": RNG.random(N),
    "by": {"g": RNG.integers(0, 5, N)},
    "cluster": RNG.integers(0, 300, N),
}


def spellings(name, *, two_classes=True):
    task = {"values": "regression", "lists": "ranking"}.get(name, "classification")
    return [
        metric.name
        + (f"@{REQUIRED_OPTIONS[metric.main]}" if metric.main in REQUIRED_OPTIONS else "")
        for metric in METRICS
        if metric.family.task == task
        and (name, metric.name) != ("proba", "hinge")
        and (two_classes or not metric.name.startswith(TWO_CLASSES_ONLY))
    ]


def numbers(metrics, **words):
    found = eb.compare(metrics=metrics, pictures=False, **words)
    estimates = [(r.estimate, r.estimate.low, r.estimate.high) for r in found.results]
    return np.array(estimates + [(d.difference, d.low, d.high) for d in found.comparisons])


def assert_paths_agree(monkeypatch, metrics, **words):
    monkeypatch.setenv("ERRBAR_KERNELS", "numpy")
    expected = numbers(metrics, **words)
    monkeypatch.setenv("ERRBAR_KERNELS", "compiled")
    np.testing.assert_allclose(numbers(metrics, **words), expected, rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize("name", INPUTS)
@pytest.mark.parametrize("extras", [{}, EXTRAS], ids=["plain", "weighted, sliced and clustered"])
def test_every_metric_agrees_with_the_numpy_path(monkeypatch, name, extras):
    metrics = spellings(name, two_classes=name != "matrix")
    assert_paths_agree(monkeypatch, metrics, **INPUTS[name], **extras)


CHANCES = eb.softmax(np.eye(3)[THREE] + RNG.normal(size=(N, 3)))
FORMS = {
    "one column": {"p": CHANCES[:, 0]},
    "float32": {"p": CHANCES[:, 0].astype(np.float32)},
    "a column a class": {f"p_{k}": CHANCES[:, k] for k in range(3)},
    "float32 columns": {f"p_{k}": CHANCES[:, k].astype(np.float32) for k in range(3)},
    "a matrix": {"p": CHANCES},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["proba", "logits"])
@pytest.mark.parametrize("by", [None, "g"])
def test_a_metric_alone_agrees_in_every_form(monkeypatch, form, kind, by):
    """Alone, a metric may check its own rows, which it never does in company."""
    truth = BINARY if form in ("one column", "float32") else THREE
    table = {"y": truth, "g": EXTRAS["by"]["g"], **FORMS[form]}
    words = {"truth": "y", kind: list(FORMS[form]), "by": by}
    for metric in spellings(kind, two_classes=truth is BINARY):
        found = []
        for path in "numpy", "compiled":
            monkeypatch.setenv("ERRBAR_KERNELS", path)
            results = eb.evaluate(table, metrics=metric, **words).results
            found.append([(r.estimate, r.estimate.low, r.estimate.high) for r in results])
        np.testing.assert_allclose(*found, rtol=1e-10, atol=1e-13, err_msg=metric)


def test_equal_logits_stay_tied_when_batches_take_different_paths(monkeypatch):
    logits, parts = np.random.default_rng(1).normal(size=(40, 12)), []
    for label in range(12):
        monkeypatch.setenv("ERRBAR_KERNELS", "compiled" if label % 2 else "numpy")
        part = eb.Evaluator("roc_auc(average=none)", classes=range(12))
        part.update(truth=np.full(40, label), logits=logits)
        parts.append(part.merge())  # Which summarises the batch now.
    results = parts[0].merge(*parts[1:]).report().results
    assert [result.estimate for result in results] == pytest.approx([0.5] * 12, rel=1e-14)


def test_float32_is_widened_before_any_arithmetic(compiled):
    truth, pred = np.float32([-3e38, 1, 2]), np.float32([3e38, 1e-9, 2])
    assert eb.mae(truth, pred) == pytest.approx(float(pred[0]) * 2 / 3, rel=1e-15)
    assert eb.mae(truth[1:], pred[1:]) == pytest.approx((1 - float(pred[1])) / 2, rel=1e-15)
    with pytest.raises(eb.InputError, match="inf at row 1"):
        eb.mae(truth, np.float32([0, np.inf, 0]))


@pytest.mark.parametrize("kind", ["sampling", "frequency"])
def test_weights_in_the_fused_pass(monkeypatch, kind):
    assert_paths_agree(
        monkeypatch, "rmse", **INPUTS["values"], weight=EXTRAS["weight"], weight_kind=kind
    )


@pytest.mark.parametrize("name", ["proba", "values", "lists"])
def test_results_do_not_depend_on_the_thread_count(compiled, monkeypatch, name):
    monkeypatch.setattr(source, "BATCH_ROWS", 700)
    found = []
    for threads in "1", "2", "5":
        monkeypatch.setenv("ERRBAR_THREADS", threads)
        found.append(numbers(spellings(name), **INPUTS[name]).tobytes())
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize(
    ("function", "truth", "bad", "message"),
    [
        (eb.rmse, VALUE, np.nan, "no value .* row 4321"),
        (eb.rmse, VALUE, np.inf, "inf at row 4321"),
        (eb.log_loss, BINARY, 3.2, "3.2 at row 4321"),
        (eb.log_loss, BINARY, -0.5, "-0.5 at row 4321"),
        (eb.log_loss, BINARY, np.nan, "no value .* row 4321"),
    ],
)
def test_the_fused_pass_checks_its_input(compiled, function, truth, bad, message):
    prediction = np.full(N, 0.5)
    prediction[4321] = bad
    with pytest.raises(eb.InputError, match=message):
        function(truth, prediction)
    if function is eb.rmse:
        with pytest.raises(eb.InputError, match=message):
            function(prediction, truth)


def test_the_fused_pass_hands_back_what_needs_repair(compiled):
    assert eb.log_loss([1, 0], [1.00001, 0.5]) == pytest.approx(np.log(2) / 2)
    assert eb.mse([1.0, np.nan, 3.0], [2.0, 0.0, 6.0], missing="drop") == 5
    with pytest.warns(eb.ErrbarWarning):
        assert eb.log_loss([1, 0], [0.0, 0.5]) == np.inf


@pytest.mark.parametrize("row", [[np.nan, 0, 1], [np.inf, 0, 1], [-np.inf] * 3])
def test_bad_logits_are_caught_in_the_kernel(compiled, row):
    with pytest.raises(eb.InputError, match="row 1"):
        eb.log_loss([0, 1], logits=np.array([[-np.inf, 0, 1], row], np.float32))


def test_a_null_logit_is_named_or_dropped_as_on_the_numpy_path(compiled):
    logits = np.array([[0, 0], [np.nan, 0]], np.float32)
    with pytest.raises(eb.InputError, match=r"no value .* row 1"):
        eb.log_loss([0, 1], logits=logits)
    assert eb.log_loss([0, 1], logits=logits, missing="drop") == pytest.approx(np.log(2))
    with pytest.raises(eb.InputError, match=r"no value .* row 1"):
        eb.log_loss([0, 1], logits=logits, weight=[1, 0])
    assert eb.log_loss([0, 7], logits=logits, classes=[0, 1], missing="drop") > 0


@jitable
def _elementary(which, x, _):
    first = elementary.where(which == 0, elementary.log(x), elementary.log1p(x))
    return elementary.where(which == 2, elementary.decay(x), first)


@pytest.mark.parametrize(
    ("which", "exact", "low", "high"),
    [
        (0, mpmath.log, -320, 308),
        (0, mpmath.log, -0.3, 0.3),
        (1, mpmath.log1p, -30, 5),
        (2, lambda x: mpmath.exp(-x), -20, 2.84),
    ],
)
def test_polynomials_are_exact_to_rounding(which, exact, low, high):
    points = 10.0 ** RNG.uniform(low, high, 500)
    with running(True):
        found = Rowwise(_elementary, np.full(500, float(which)), points).values()
    with mpmath.workdps(40):
        np.testing.assert_allclose(found, [float(exact(mpmath.mpf(x))) for x in points], rtol=2e-15)


@pytest.mark.parametrize("use_compiled", [False, True])
@pytest.mark.parametrize("depth", [1, 4, 10, 120, 1 << 40])
@pytest.mark.parametrize("lengths", [(0, 1, 7, 45, 400, 0), (7,) * 5, (45,) * 5, (7,) * 400])
@pytest.mark.parametrize("digits", [0, 1, 9, None])
def test_the_tops_of_lists_are_those_of_a_stable_sort(use_compiled, depth, lengths, digits):
    lists = [
        RNG.choice(NEIGHBOURS, n) if digits is None else RNG.normal(size=n).round(digits)
        for n in lengths
    ]
    lists += [np.full(30, -np.inf), np.arange(200.0, 0, -1)] if 0 in lengths else []
    bounds, values, expected = np.cumsum([0, *map(len, lists)]), np.concatenate(lists), []
    for start, own in zip(bounds, lists, strict=False):
        order = sorted(range(len(own)), key=lambda row: -own[row])
        kept = [row for row in order[depth:] if own[row] == own[order[depth - 1]]]
        expected.append([start + row for row in order[:depth] + kept])
    with running(use_compiled):
        top = top_rows(bounds, max(map(len, lists)), values, depth, np.arange(len(values)))
        ends, grades = top_grades(bounds, max(map(len, lists)), values, depth)
    assert [part.tolist() for part in np.split(top.rows, top.bounds[1:-1])] == expected
    assert top.carried.tolist() == top.rows.tolist()
    assert top.longest == max(map(len, expected))
    assert ([False] * len(top.rows) if top.ties is None else top.ties.tolist()) == [
        k > 0 and values[row] == values[rows[k - 1]]
        for rows in expected
        for k, row in enumerate(rows)
    ]
    assert [part.tolist() for part in np.split(grades.clip(0), ends[1:-1])] == [
        [max(values[row], 0) for row in rows[:depth]] for rows in expected
    ]


@pytest.mark.parametrize("use_compiled", [False, True])
@pytest.mark.parametrize("q", [0.001, 0.5, 0.999])
@pytest.mark.parametrize("pattern", ["random", "tied", "periodic"])
@pytest.mark.parametrize("copies", [None, THREE + 1], ids=["plain", "weighted"])
def test_bracketed_selection_is_exact(monkeypatch, use_compiled, q, pattern, copies):
    monkeypatch.setenv("ERRBAR_KERNELS", "compiled" if use_compiled else "numpy")
    monkeypatch.setattr(selection, "_SAMPLE", 200)
    errors = {
        "random": VALUE,
        "tied": VALUE.round(),
        "periodic": VALUE + 50 * (np.arange(N) % 25 == 0),
    }[pattern]
    repeated = errors if copies is None else errors.repeat(copies)
    expected = np.quantile(repeated, q, method="averaged_inverted_cdf")
    found = eb.ae_quantile(np.zeros(N), errors, q=q, weight=copies)
    assert found == pytest.approx(expected, rel=1e-15)
    for limit in "_SAMPLE", "_FEW_WEIGHTED":
        monkeypatch.setattr(selection, limit, N)
    sorted_whole = eb.ae_quantile(np.zeros(N), errors, q=q, weight=copies)
    assert (found.low, found.high) == (sorted_whole.low, sorted_whole.high)


def test_the_fused_pass_keeps_its_digits(compiled):
    assert eb.log_loss([0, 0], [1e-20, 3e-20]) == pytest.approx(2e-20, rel=1e-14, abs=0)
    assert eb.log_loss([0], logits=[[45.0, 0]]) == pytest.approx(2.8625e-20, rel=1e-4, abs=0)
    assert eb.log_loss([1], [5e-324]) == pytest.approx(1074 * np.log(2))
    assert "no_spread" in {note.code for note in eb.mae(np.zeros(N), np.full(N, 0.1)).notes}
    words = {"weight": np.repeat([1e-55, 1.0], N), "weight_kind": "frequency"}
    far = eb.mae(np.zeros(2 * N), np.concatenate([np.full(N, 1e12), 1e8 + VALUE]), **words)
    near = eb.mae(np.zeros(2 * N), np.concatenate([np.zeros(N), VALUE]), **words)
    assert (far - 1e8, far.high - 1e8) == pytest.approx((VALUE.mean(), near.high), rel=1e-7)


@pytest.mark.parametrize("near", [0, 10, 1000])
def test_a_sort_that_carries_codes_keeps_each_with_its_value(near):
    """Some values differ only in the last bits, where the codes ride."""
    values = np.r_[VALUE - 1, np.nextafter(VALUE[:near] - 1, 0), VALUE.round(), 0.0, -0.0]
    rising = values.copy()
    order = ordered.sort_carrying(rising, np.arange(len(values)))
    assert np.array_equal(np.sort(order), np.arange(len(values)))
    assert np.array_equal(values[order], rising)
    assert np.array_equal(rising, np.sort(values))
