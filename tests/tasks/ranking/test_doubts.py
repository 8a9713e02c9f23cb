"""Input that can be read as a ranking, but plainly means something else."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import errbar as eb
from errbar.tasks.ranking import entries

pytestmark = pytest.mark.filterwarnings("ignore::errbar.ErrbarWarning")


def notes(result):
    return {note.code: note for note in result.notes}


def recommendations(users, items, width, seed):
    return np.random.default_rng(seed).random((users, items)).argsort()[:, :width]


@pytest.mark.parametrize(
    ("truth", "score"),
    [
        ([[11, 12], [21, 22]], [[91, 92], [93, 94]]),
        ([[1, 2, 3], [4, 5, 6]], [[1, 7, 8], [9, 4, 5]]),
        ([[17, 0, 0], [4, 25, 0]], [[17, 3, 8], [9, 4, 5]]),
        ([[17, -1, -1], [4, 25, -1]], [[17, 3, -1], [9, 4, 5]]),
        (recommendations(500, 30, 10, 0), recommendations(500, 30, 10, 1)),
        (recommendations(9, 900, 5, 0) + 1e9, recommendations(9, 900, 5, 1) + 1e9),
    ],
)
def test_lists_of_ids_are_not_taken_quietly_for_grades_and_scores(truth, score):
    note = notes(eb.hit_rate(truth, score, k=2))["looks_like_ids"]
    assert note.severity == "warning"
    assert "`ranked`" in note.message


def test_lists_of_ids_are_noticed_in_a_stream():
    evaluator = eb.Evaluator("mrr")
    for truth, score in zip(*(recommendations(20, 300, 4, seed) for seed in (0, 1)), strict=True):
        evaluator.update(truth=[truth], score=[score])
    assert "looks_like_ids" in notes(evaluator.report())


@pytest.mark.parametrize(
    ("truth", "score"),
    [
        ([[10, 0, 0, 1, 5]], [[1, 2, 3, 4, 70]]),
        ([[10, 5, 1, 0, 0]], [[90, 80, 70, 60, 50]]),
        ([[5, 3], [4, 1]], [[90, 20], [35, 60]]),
        ([[30, 20, 10]], [[3, 2, 1]]),
        ([[30, 20, 10]], [[8.0, 2.5, 1.0]]),
        ([[30.5, 20, 10]], [[80, 25, 10]]),
        ([[0, 0, 37, 0, 12]], [[11, 12, 40, 13, 14]]),
        (recommendations(50, 20, 20, 0) + 1, 7 * recommendations(50, 20, 20, 1)),
        (np.random.default_rng(0).poisson(20, (50, 8)), recommendations(50, 900, 8, 1)),
    ],
)
def test_honest_grades_are_not_doubted(truth, score):
    assert "looks_like_ids" not in notes(eb.ndcg(truth, score))


def test_a_run_that_spells_its_items_otherwise_is_doubted():
    qrels = {"q": {"D1": 1}, "r": {"D2": 1}}
    assert "no_shared_items" in notes(eb.mrr(qrels, {"q": {"1": 1.0}, "r": {"2": 1.0}}))
    assert "no_shared_items" not in notes(eb.mrr(qrels, {"q": {"1": 1.0}, "r": {"D2": 1.0}}))


def test_a_column_of_ranks_given_as_scores_is_doubted():
    table = {"q": [1, 1], "y": [1, 0], "Rank": [1, 2]}
    assert "reversed_score" in notes(eb.evaluate(table, query="q", truth="y", score="Rank"))
    assert "reversed_score" not in notes(eb.evaluate(table, query="q", truth="y", rank="Rank"))


def test_matrices_whose_columns_are_shifted_are_doubted():
    grades = pd.DataFrame({"a": [2], "b": [0]})
    assert "columns_differ" in notes(eb.ndcg(grades, pd.DataFrame({"b": [0.1], "c": [0.2]})))
    assert "columns_differ" not in notes(eb.ndcg(grades, grades.add_prefix("score_")))


def test_a_query_with_no_judgement_is_counted():
    found = notes(eb.mrr({"q": {"a": 1}, "r": {}}, {"q": {"a": 1.0}}))
    assert "1 query" in found["queries_without_judgements"].message


def test_a_query_stays_whole_across_parts_that_type_its_id_differently(tmp_path, monkeypatch):
    monkeypatch.setattr(entries, "PART_ROWS", 4)
    for grade, dtype in enumerate([pl.Int32, pl.Int64, pl.Float64]):
        part = pl.DataFrame({"q": pl.Series(range(9)).cast(dtype), "y": grade // 2, "s": -grade})
        part.write_parquet(tmp_path / f"{grade}.parquet")
    report = eb.evaluate(tmp_path, query="q", truth="y", score="s", metrics="mrr")
    assert (report.rows, report["mrr"]) == (9, pytest.approx(1 / 3))


def test_lists_that_follow_many_lone_ids_are_split(save):
    path = save("rel,top\n" + "1,1\n" * 3000 + "1,2 1\n" * 3000)
    assert eb.evaluate(path, truth="rel", ranked="top", metrics="mrr")["mrr"] == 0.75


def test_numbered_columns_that_were_sorted_as_text():
    table = {"rel": ["b"], "rec_1": ["a"], "rec_10": ["c"], "rec_2": ["b"]}
    report = eb.evaluate(table, truth="rel", ranked="rec_*")
    assert "columns_differ" in {note.code for note in report.notes}


@pytest.mark.parametrize("said", [{}, {"rank": "rank"}, {"score": "score"}])
def test_a_run_with_its_score_before_its_rank(save, said):
    run, qrels = save("q1\td1\t0.9\t1\nq1\td2\t0.5\t2\n", "r.txt"), save("q1 0 d1 1\n", "q.txt")
    assert eb.evaluate(run, qrels=qrels, metrics="mrr", **said)["mrr"] == 1


@pytest.mark.parametrize("hold", [list, pl.Series], ids=["objects", "series"])
def test_uneven_lists_refuse_whole_numbers_that_would_round_into_ties(hold):
    grades, late = [[0, 1], [0, 1, 0]], 2**60
    with pytest.raises(eb.InputError, match="row 0, which float64 cannot hold exactly"):
        eb.mrr(grades, hold([[late, late + 1], [late, late + 1, late - 1]]))
    assert eb.mrr(grades, hold([[late, 2 * late], [late, 2 * late, 4 * late]])) == (1 + 1 / 2) / 2


def test_sets_of_grades_or_scores_are_refused():
    sets, lists = [{3, 1}, {2, 0, 1}], [[0, 1], [0, 1, 0]]
    for arrays in ((sets, lists), (lists, sets)):
        with pytest.raises(eb.InputError, match="paired by position"):
            eb.mrr(*arrays)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_grade_that_pads_is_found_at_any_precision(dtype):
    grades = np.array([[0, 1, -999.9], [0, 1, 0]], dtype)
    assert eb.mrr(grades, [[1, 2, 3], [3, 2, 1]], ignore=-999.9) == (1 + 1 / 2) / 2


def test_a_grade_that_pads_a_file_may_be_given_as_text(tmp_path):
    (path := tmp_path / "lists.csv").write_text('g,s\n"[0,1,-1]","[1,2,3]"\n"[0,1,0]","[3,2,1]"\n')
    report = eb.evaluate(path, truth="g", score="s", ignore="-1", metrics="mrr")
    assert report["mrr"] == (1 + 1 / 2) / 2


def test_a_model_or_a_query_that_is_given_twice_is_refused():
    qrels = {"a": {"x": 1}, "b": {"y": 1}}
    run = {query: {"x": 2.0, "y": 1.0} for query in qrels}
    with pytest.raises(eb.InputError, match='"old" is given two runs'):
        eb.compare(qrels=qrels, score={"old": run, "new": run}, rank={"old": run})
    with pytest.raises(eb.InputError, match='`weight` has two values for query "b"'):
        eb.mrr(qrels, run, weight=pd.Series([1, 3, 5], ["a", "b", "b"]))
    same = pd.Series([1.0, 3.0, 3.0], ["a", "b", "b"])
    assert eb.mrr(qrels, run, weight=same) == pytest.approx((1 + 3 / 2) / 4)
