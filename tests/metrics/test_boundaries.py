"""Where a value jumps, the rounding of errbar's own arithmetic must not decide it."""

import numpy as np
import pytest
from scipy import special
from sklearn import metrics

import errbar as eb


@pytest.mark.parametrize("unit", [1, 0.1, 1 / 3, 1 / 40, 1e-7])
def test_the_scale_of_the_weights_does_not_matter(unit):
    truth = [0, 0] + [1] * 8
    assert eb.recall_at_precision(truth, -np.arange(10), p=0.8, weight=[unit] * 10) == 1
    truth = [1] * 16 + [0] * 20 + [1] * 4
    assert eb.precision_at_recall(truth, -np.arange(40), r=0.8, weight=[unit] * 40) == 1
    assert eb.median_ae([0] * 4, [1, 2, 10, 20], weight=unit * np.array([1, 2, 2, 1])) == 6


def test_a_share_that_truly_falls_short_is_not_rounded_up():
    assert eb.recall_at_precision([0, 1], [2, 1], p=1, weight=[1e-14, 1]) == 0
    assert eb.median_ae([0, 0], [1, 2], weight=[1, 1 + 1e-9]) == 2


@pytest.mark.parametrize(("margin", "outcome"), [(0.01, "passed"), (0.01 - 1e-12, "failed")])
def test_a_model_exactly_at_its_margin_passes(margin, outcome):
    pred = {"old": np.arange(100) < 80, "new": np.arange(100) < 79}
    words = {"metrics": "accuracy", "level": None, "max_worse": f"accuracy={margin!r}"}
    assert eb.compare(truth=np.ones(100, bool), pred=pred, **words).gate.outcome == outcome


@pytest.mark.parametrize("path", ["numpy", "compiled"])
def test_logits_that_give_equal_probabilities_are_tied(monkeypatch, path):
    monkeypatch.setenv("ERRBAR_KERNELS", path)
    random = np.random.default_rng(0)
    truth, logits = random.integers(0, 4, 600), random.integers(-2, 3, (600, 4))
    proba = special.softmax(logits, axis=1).round(10)
    expected = metrics.average_precision_score(np.eye(4)[truth], proba)
    assert eb.average_precision(truth, logits=logits) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("dtype", "right", "warned"), [("f4", 2, True), ("f8", 3, False)])
def test_a_float32_that_only_looks_like_the_threshold_is_warned_of(dtype, right, warned):
    found = eb.accuracy([1, 1, 0], proba=np.array([0.7, 0.9, 0.1], dtype), threshold=0.7)
    assert found == pytest.approx(right / 3)
    assert ("float32_threshold" in {note.code for note in found.notes}) == warned
