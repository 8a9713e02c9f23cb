import re
import subprocess
import sys

import numpy as np
import pytest
from rich.cells import cell_len

import errbar as eb
from errbar.reports.formats import render
from tests.reports import samples


def words(report):
    return " ".join(str(report).split())


def test_the_opening_says_how_the_input_was_understood():
    first, second, *_ = str(samples.cancer()).splitlines()
    assert first == 'Classification, 569 rows: truth "diagnosis"; proba "old"; proba "new"'
    assert second == '2 classes: benign, malignant; positive is "malignant"; threshold 0.5.'


def test_a_metric_is_rounded_to_what_its_interval_supports():
    assert "accuracy 0.900 [0.826, 0.945] 100" in words(samples.ninety_of_a_hundred())


def test_without_a_level_nothing_speaks_of_intervals():
    assert not re.search(r"interval|\[|nan", str(samples.ninety_of_a_hundred(level=None)))


def test_an_undefined_value_is_called_so_and_marked():
    report = eb.evaluate(truth=[0.1, 0.1, 0.1], pred=[0.1, 0.2, 0.3], metrics="r2")
    assert "r2 undefined! 3" in words(report)
    assert "! warning r2: " in words(report)


@pytest.mark.parametrize(
    "make",
    [
        lambda: samples.digits(by=["ink", ("ink", "position")], worst=3, weakest=2),
        lambda: samples.cancer(by="size", max_worse={"brier": 0.01}),
        lambda: samples.diabetes(by="age"),
        lambda: samples.ranking(per_query=True, worst=2),
        samples.awkward,
        samples.fitted,
    ],
)
def test_every_line_fits_in_80_columns(make):
    assert max(map(cell_len, str(make()).splitlines())) <= 80


def test_the_weakest_of_1000_classes_comes_first_on_one_screen():
    lines = str(samples.many_classes()).splitlines()
    assert lines[lines.index("By class") + 2].split()[:3] == ["617", "20", "0.25"]
    assert len(lines) < 30


def test_among_thousands_of_slices_a_large_weak_one_leads_and_tiny_ones_do_not():
    shop = np.r_[np.repeat(np.arange(3000), 2), np.full(200, 9999)]
    right = np.r_[np.repeat(np.arange(3000) % 10 > 0, 2), np.arange(200) % 2]
    report = eb.evaluate(
        truth=np.ones_like(shop), pred=right, by={"shop": shop}, metrics="accuracy"
    )
    lines = str(report).splitlines()
    assert lines[lines.index("By shop") + 2].split()[:3] == ["9999", "200", "0.500"]
    assert "Of 3,001 slices" in words(report)


def test_a_note_on_many_slices_is_said_once():
    truth = np.repeat(np.arange(50.0), 3)
    report = eb.evaluate(
        truth=truth, pred=truth + np.tile([0.1, 0.2, 0.4], 50), by={"g": truth}, metrics="r2"
    )
    assert words(report).count("r2 in 50 slices: the truth does not vary") == 1
    assert words(report).count("does not vary") == 1


def test_the_null_slice_differs_from_text_that_looks_like_it():
    by = {"g": [None, None, "(null)", "(null)"]}
    text = words(eb.evaluate(truth=[0, 1, 0, 1], pred=[0, 1, 1, 1], by=by, metrics="accuracy"))
    assert '"(null)" 2 0.50' in text
    assert " (null) 2 1.00" in text


def test_a_verdict_is_in_plain_words_and_names_its_p_value():
    whole = words(samples.cancer(metrics="accuracy"))
    assert "new is better than old in accuracy." in whole
    assert "needs p < 0.05, unadjusted" in whole
    assert "needs Holm p < 0.05" in words(samples.cancer(metrics="accuracy", by="size"))


def test_a_worse_model_and_an_identical_one_are_called_so():
    truth, pred = samples.amounts()
    text = words(eb.compare(truth=truth, pred={"a": pred, "b": pred + 9, "c": pred}, metrics="mae"))
    assert "b is worse than a in mae." in text
    assert "c and a make identical predictions." in text


def test_the_gate_comes_last_with_failures_first():
    report = samples.ninety_of_a_hundred(require=["accuracy>=0.5", "accuracy>=0.99"])
    assert re.search(r"Gate failed failed accuracy >= 0.99.* passed accuracy >= 0.5", words(report))


def test_a_confusion_matrix_has_the_truth_down_and_the_prediction_across():
    assert words(samples.ninety_of_a_hundred(metrics="confusion_matrix")).endswith("a 90 0 b 10 0")


def test_ranking_states_its_conventions():
    assert "gain=exponential, ties=average" in words(
        samples.ranking(metrics="ndcg(gain=exponential)@5")
    )


def test_a_fit_is_described():
    text = words(samples.fitted())
    assert "converged in 2 iterations, at objective 0.375 = loss 0.25 + penalty 0.125" in text
    assert "=proline A -1.50" in text


def test_text_from_the_data_cannot_act_on_the_terminal():
    report = samples.awkward()
    assert str(report).replace("\n", "").isprintable()
    assert r"\x1b[31mred" in str(report)
    assert re.sub(r"\x1b\[\d+m", "", render(report, "table", colour=True)) == str(report)


def test_a_keyword_is_a_flag_on_the_command_line_only(cli, tmp_path):
    path = tmp_path / "low.csv"
    path.write_text("y,p\n0,0.1\n1,0.2\n")
    assert "see --threshold" in " ".join(
        cli("evaluate", path, "--truth", "y", "--proba", "p").out.split()
    )
    assert "see `threshold`" in words(eb.evaluate(path, truth="y", proba="p"))


def test_backticks_in_the_data_are_no_keyword():
    report = eb.evaluate(truth=["`by`", "`By`", "x"], pred=["`by`", "x", "x"], metrics="accuracy")
    assert "--by" not in render(report, "table", flags={"by": "--by"})


def test_printing_loads_nothing_heavy():
    code = (
        "import sys, errbar; print(errbar.evaluate(truth=[0, 1], proba=[0.2, 0.7]));"
        "sys.exit(len({'matplotlib', 'jinja2', 'polars', 'rich'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


# Group a has 3 negative rows and 2 positive, and b has 1 and 6.
RATES = {
    "truth": [0, 0, 0, 1, 1, 0, 1, 1, 1, 1, 1, 1],
    "pred": [0, 0, 1, 1, 0, 0, 1, 1, 1, 0, 0, 0],
    "by": {"group": [*"aaaaabbbbbbb"]},
    "level": None,
}


@pytest.mark.parametrize(
    ("metrics", "table"),
    [
        ("fpr,fnr", "group n fpr fpr n fnr fnr n a 5 0.3333 3 0.5 2 b 7 0 1 0.5 6"),
        ("accuracy", "group n accuracy a 5 0.6 b 7 0.5714"),
        ("precision(average=none)", "class n precision precision n 0 4 0.4286 7 1 8 0.8 5"),
        ("precision(average=none)", "a 0 3 0.6667 3 a 1 2 0.5 2 b 0 1 0.25 4 b 1 6 1 3"),
    ],
)
def test_n_counts_a_slice_or_class_and_a_rate_shows_its_own(metrics, table):
    assert table in words(eb.evaluate(**RATES, metrics=metrics))


def test_unpaired_runs_list_every_query_of_either():
    # Each query has one relevant item, at the rank given.
    def run(ranks):
        hits = [int(place == rank) for rank in ranks.values() for place in (1, 2, 3, 4)]
        return {"q": np.repeat([*ranks], 4), "y": hits, "s": [4.0, 3.0, 2.0, 1.0] * len(ranks)}

    runs = {"a": run({"q1": 1, "q2": 2}), "b": run({"q2": 4, "q3": 1})}
    report = eb.compare(
        runs, truth="y", score="s", query="q", unpaired=True, per_query=True, metrics="mrr"
    )
    table = "| q1 | 1.0000 |  |\n| q2 | 0.5000 | 0.2500 |\n| q3 |  | 1.0000 |"
    assert table in report.to_markdown()


def test_a_comparison_of_labels_does_not_call_them_classes():
    truth = np.random.default_rng(0).random((200, 3)) < 0.5
    report = eb.compare(
        truth=truth,
        pred={"old": ~truth, "new": truth},
        task="multilabel",
        by={"half": np.arange(200) % 2},
        metrics="recall(average=none)",
    )
    assert "for 3 labels." in words(report)
    assert "1, label 2" in words(report)
    assert "class" not in words(report)
