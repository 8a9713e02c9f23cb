"""Small inputs with answers worked by hand, each for a fault that metric libraries have had."""

import math

import numpy as np
import pandas as pd
import pytest

import errbar as eb

CLASSES = ["cat", "car", "frog"]
SCORES = [[3.2, 5.1, -1.7], [1.3, 4.9, 2.0], [2.2, 2.5, -3.1]]


def codes(estimate):
    return {note.code for note in estimate.notes}


def messages(estimate):
    return " ".join(note.message for note in estimate.notes)


def test_one_row_of_scores():
    assert CLASSES[eb.decide(SCORES)[0]] == "car"
    assert eb.confusion_matrix(["cat"], score=SCORES[:1], classes=CLASSES)["cat", "car"] == 1
    assert eb.hinge(["cat"], SCORES[:1], classes=CLASSES) == pytest.approx(2.9)
    assert eb.softmax(SCORES[0]) == pytest.approx([0.12998, 0.86905, 0.00097], abs=5e-6)
    assert eb.log_loss(["cat"], logits=SCORES[:1], classes=CLASSES) == pytest.approx(
        2.04036, abs=5e-6
    )


def test_the_two_multiclass_hinges():
    rows = zip(CLASSES, SCORES, strict=True)
    assert [eb.hinge([y], [s], classes=CLASSES) for y, s in rows] == pytest.approx([2.9, 0, 12.9])
    assert eb.hinge(CLASSES, SCORES, classes=CLASSES) == pytest.approx(5.26667, abs=5e-6)
    assert eb.hinge(CLASSES, SCORES, classes=CLASSES, variant="max") == pytest.approx(
        3.16667, abs=5e-6
    )


def test_a_value_on_the_threshold_is_positive_and_the_first_column_wins_a_tie():
    assert eb.decide([0.0]).tolist() == [1]
    assert eb.accuracy([1], score=[0.0]) == eb.accuracy([1], proba=[0.5]) == 1
    assert eb.accuracy([1, 0], proba=[0.3, 0.29], threshold=0.3) == 1
    assert eb.accuracy(["b"], proba=[[0.5, 0.5]], classes=["b", "a"]) == 1


def test_a_collapsed_model():
    truth, pred = ["a"] * 90 + ["b"] * 10, ["a"] * 100
    assert eb.accuracy(truth, pred) == pytest.approx(0.9)
    assert eb.per_class_accuracy(truth, pred) == {"a": 1, "b": 0}
    assert eb.balanced_accuracy(truth, pred) == 0.5
    precision = eb.precision(truth, pred, average="macro")
    assert precision == pytest.approx(0.45)
    assert "never_predicted" in codes(precision)


def test_log_loss_of_one_row():
    assert eb.log_loss([0], [0.51]) == pytest.approx(0.71335, abs=5e-6)


def test_one_wild_prediction():
    truth, pred = [100] * 4, [95, 110, 120, 1100]
    assert eb.rmse(truth, pred) == pytest.approx(500.131, abs=5e-4)
    assert eb.median_ape(truth, pred) == pytest.approx(0.15)
    assert eb.within(truth, pred) == 0.25
    assert eb.within(truth, pred, inclusive=True) == 0.5
    assert eb.evaluate(truth=truth, pred=pred, metrics="within@10%")["within@0.1"] == 0.25


def test_all_right_still_has_an_interval():
    found = eb.accuracy([0, 1] * 10, [0, 1] * 10)
    assert (found, found.low, found.high) == pytest.approx((1, 0.8389, 1), abs=5e-5)


def test_small_integers_do_not_wrap():
    truth, pred = np.array([[10, 200, 30], [40, 100, 30]], np.uint8)
    assert eb.mse(truth, pred) == pytest.approx(3633.33, abs=5e-3)


def test_float32_is_summed_in_float64():
    errors = np.array([4096] + [1] * 1000, np.float32)
    assert eb.mse(np.zeros_like(errors), errors) == pytest.approx(
        (4096**2 + 1000) / 1001, rel=1e-12
    )


def test_there_is_no_hidden_epsilon():
    truth = [0.001, 0.002, 0.003, 0.004]
    assert eb.r2(truth, truth[::-1]) == pytest.approx(-3)
    assert eb.log_loss([1, 0], np.array([2**-40, 0.5], np.float32)) == pytest.approx(
        14.20952, abs=5e-6
    )
    assert eb.roc_auc([1, 0], [0.6000000002, 0.6000000001]) == 1


def test_r2_far_from_zero():
    assert eb.r2(1e9 + np.array([1, 2, 3, 4]), 1e9 + np.array([1, 2, 3, 5])) == pytest.approx(
        0.8, 1e-12
    )


def test_a_kind_is_never_guessed_from_its_range():
    assert eb.roc_auc([0, 1, 0, 0], logits=[-2, 1.5, 0.9, 0.95]) == 1
    assert eb.hinge([0, 1, 1], [-2, 0.5, 3]) == pytest.approx(1 / 6)
    assert eb.log_loss([1], logits=[0.5]) == pytest.approx(math.log1p(math.exp(-0.5)))
    with pytest.raises(eb.InputError, match=r"3\.2 at row 1.*`logits`.*`score`"):
        eb.log_loss([0, 1], [0.5, 3.2])
    with pytest.raises(eb.InputError, match="`proba`"):
        eb.hinge([0, 1], proba=[0.2, 0.7])


def test_rounded_probabilities_are_repaired_for_losses_only():
    clamped = eb.log_loss([1, 0], [1.00001, 0.5])
    renormalised = eb.log_loss([0], [[0.33, 0.33, 0.33]])
    assert (clamped, renormalised) == pytest.approx((math.log(2) / 2, math.log(3)))
    assert "proba_rounded" in codes(clamped) & codes(renormalised)
    assert eb.roc_auc([1, 0], proba=[1.00002, 1.00001]) == 1
    assert "proba_rounded" not in codes(eb.log_loss([1, 0], [1 + 1e-7, 0.5]))
    assert eb.brier([0, 1], [-0.001, 1.001]) == 0
    assert eb.log_loss([0, 0], [[0.49, 0.49], [0.51, 0.51]]) == pytest.approx(math.log(2))


@pytest.mark.parametrize("proba", [[1.002], [-0.002], [[0.32, 0.32, 0.33]], [[0.5, 0.53]]])
def test_probabilities_beyond_rounding_are_refused(proba):
    with pytest.raises(eb.InputError, match="row 0"):
        eb.log_loss([0], proba)


def test_logits_stay_in_log_space():
    assert eb.softmax([800, 801]) == pytest.approx([0.26894, 0.73106], abs=5e-6)
    assert eb.log_loss([0], logits=[[45, 0]]) == pytest.approx(2.8625e-20, rel=1e-4, abs=0)
    assert eb.log_loss([0], logits=[800]) == 800
    masked = [[0, 0, -math.inf]]
    assert (
        eb.log_loss([0], logits=masked) == eb.entropy(logits=masked) == pytest.approx(math.log(2))
    )
    assert eb.kl_divergence([[1 / 4, 3 / 4, 0]], logits=masked) == pytest.approx(0.130812, abs=5e-7)
    assert eb.kl_divergence([[1 / 4, 3 / 4, 0]], [[1 / 2, 1 / 2, 0]]) == pytest.approx(
        0.130812, abs=5e-7
    )


def test_a_true_class_at_probability_zero():
    with pytest.warns(eb.ErrbarWarning, match="2 rows.*clip"):
        assert eb.log_loss([1, 1, 0], [0, 0, 0.5]) == math.inf
    assert eb.log_loss([1], [0.0], clip=1e-3) == pytest.approx(-math.log(1e-3))


def test_columns_follow_the_declared_classes():
    proba = [[0.5, 0.25, 0.25], [0.125, 0.375, 0.5]]
    found = eb.log_loss(["red", "green"], proba, classes=["red", "blue", "green"])
    assert found == pytest.approx(math.log(2))


def test_text_labels_need_a_positive_class():
    truth, score = ["fraud", "ok", "fraud", "ok"], [0.9, 0.2, 0.8, 0.1]
    with pytest.raises(eb.InputError, match="`positive`"):
        eb.roc_auc(truth, score)
    assert eb.roc_auc(truth, score, positive="fraud") == 1


def test_text_never_equals_a_number_but_in_a_file(tmp_path):
    with pytest.raises(eb.InputError, match=r"\(str\).*\(int\)"):
        eb.accuracy(["1", "0"], [1, 0])
    (path := tmp_path / "labels.csv").write_text("y,p\n1,1.0\n0,0.0\n")
    assert eb.evaluate(path, truth="y", pred="p")["accuracy"] == 1


def test_a_fraction_is_not_a_label():
    with pytest.raises(eb.InputError, match=r"0\.3 at row 0"):
        eb.roc_auc([0.3, 1, 0, 1], [0.1, 0.9, 0.2, 0.8])


def test_a_column_named_after_the_negative_class():
    assert eb.roc_auc([0, 1, 0, 1], pd.Series([0.9, 0.2, 0.8, 0.1], name="p_0")) == 1


def test_an_average_names_the_classes_it_leaves_out():
    found = eb.f1([0, 1, 1], [0, 1, 1], classes=range(4))
    assert found == 1
    assert "2, 3" in messages(found)


def test_undefined_is_nan_with_a_reason():
    with pytest.warns(eb.ErrbarWarning):
        results = eb.roc_auc([1, 1], [0.2, 0.4]), eb.r2([0.1] * 3, [0.1, 0.2, 0.3])
    for found in results:
        assert math.isnan(found)
        assert "undefined" in codes(found)


def test_a_zero_truth():
    with pytest.warns(eb.ErrbarWarning, match="zeros=drop"):
        found = eb.mape([0, 10], [1, 11])
    assert found == math.inf
    assert "zero_truth" in codes(found)
    assert eb.mape([0, 10], [1, 11], zeros="drop") == pytest.approx(0.1)
    assert eb.mape([0, 10], [0, 11]) == pytest.approx(0.05)


def test_nothing_broadcasts():
    values = np.array([1.0, 2.0, 4.0])
    assert eb.mse(values, values[:, None]) == eb.mse(values[:, None], values) == 0


def test_pandas_indexes():
    truth = pd.Series([1.0, 2.0, 4.0], ["a", "b", "c"])
    with pytest.raises(eb.InputError, match="different orders"):
        eb.mse(truth, truth[::-1])
    assert eb.mse(truth, truth.reset_index(drop=True)) == 0


def test_ids_in_a_file_are_text(tmp_path):
    (path := tmp_path / "ids.csv").write_text("id,y,p\n007,1,4.5\n7,1,2.5\n")
    report = eb.evaluate(path, truth="y", pred="p", id="id", worst=2, task="regression")
    assert [row.id for row in report.worst] == ["007", "7"]


def test_only_an_empty_cell_is_missing_from_a_text_column(tmp_path):
    (path := tmp_path / "regions.csv").write_text("y,p\nNA,NA\n\nNone,NA\n,\nEU,EU\n")
    report = eb.evaluate(path, truth="y", pred="p")
    assert report["per_class_accuracy"] == {"EU": 1, "NA": 1, "None": 0}
    assert report.rows == 3


def test_weights():
    with pytest.raises(eb.InputError, match="-1 at row 1"):
        eb.roc_auc([0, 1], [0.1, 0.9], weight=[1, -1])
    assert eb.median_ae([0] * 4, [1, 2, 6, 9], weight=[1] * 4) == 4
