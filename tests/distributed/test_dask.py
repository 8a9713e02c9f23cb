"""A real cluster of worker processes, on loopback."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import errbar as eb
from tests.distributed.cases import ROWS, OnACluster
from tests.helpers import assert_same_report

distributed = pytest.importorskip("distributed")
dd = pytest.importorskip("dask.dataframe")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        # Without a dashboard, the scheduler still serves its health routes somewhere.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
        env={"ERRBAR_KERNELS": "numpy"},
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def spread(client):
    return lambda rows: dd.from_pandas(rows, npartitions=10)


def assert_same_json(*runs):
    assert [run.err for run in runs] == ["", ""]
    for name in ("value", "low", "high"):
        found, expected = (np.array([x[name] for x in run.json["results"]], float) for run in runs)
        np.testing.assert_allclose(found, expected, rtol=1e-9)


class TestDask(OnACluster):
    pass


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"y": [1.0, 2.0] * 20 + [2.5], "p": [2.0] * 41}, {"truth": "y", "pred": "p"}),
        ({"y": ["ok"] * 39 + ["spam"] * 2, "spam": [0.3] * 41}, {"truth": "y", "proba": "spam"}),
        (
            {"a": [1] * 40 + [0.5], "b": [0] * 40 + [0.5], "p": [0.3] * 41, "q": [0.7] * 41},
            {"truth": ["a", "b"], "proba": ["p", "q"]},
        ),
    ],
)
def test_a_first_partition_that_misleads(spread, columns, words):
    rows = pd.DataFrame(columns)
    assert_same_report(eb.evaluate(spread(rows), **words), eb.evaluate(rows, **words))


WITH_NO_CLIENT = """
import dask, dask.dataframe as dd, pandas as pd, errbar as eb
rows = pd.DataFrame({"y": [0, 1, 1, 0], "p": [0.1, 0.8, 0.4, 0.5]})
for scheduler in None, "threads", "synchronous", "processes":
    with dask.config.set(scheduler=scheduler, num_workers=2):
        print(float(eb.evaluate(dd.from_pandas(rows, 2), truth="y", proba="p")["roc_auc"]))
"""


def test_every_scheduler_that_needs_no_client():
    """In a process of its own, which has no client and can be stopped if it hangs."""
    line = [sys.executable, "-c", WITH_NO_CLIENT]
    done = subprocess.run(line, capture_output=True, text=True, timeout=300)
    assert done.stdout.split() == ["0.75"] * 4, done.stderr


def test_empty_partitions_and_nulls(spread):
    rows = ROWS.assign(country=ROWS["country"].mask(ROWS["row"] % 7 == 0))
    frame, words = spread(rows), {"truth": "animal", "pred": "guess", "by": "country"}
    found = eb.evaluate(frame[frame["row"] > 200], **words)
    assert_same_report(found, eb.evaluate(rows[rows["row"] > 200], **words))
    with pytest.raises(eb.InputError, match="no rows"):
        eb.evaluate(frame[frame["row"] < 0], **words)


def test_the_command_runs_a_glob_on_a_scheduler(client, cli, tmp_path):
    for day, rows in enumerate([ROWS[:0], ROWS[:200], ROWS[200:]]):
        (tmp_path / f"day={day}").mkdir()
        rows.to_parquet(tmp_path / f"day={day}" / "rows.parquet")
    words = "evaluate", tmp_path / "*" / "*.parquet", "--truth", "clicked", "--proba", "new"
    words += "--by", "day", "--format", "json"
    with distributed.get_task_stream(client) as stream:
        done = cli(*words, "--scheduler", client.scheduler.address)
    assert done.code == 0, done.err
    assert any("errbar_merge" in str(task["key"]) for task in stream.data)
    assert_same_json(done, cli(*words))


def test_the_command_groups_queries_that_span_files(client, cli, tmp_path):
    rows = ROWS.assign(topic="0" + ROWS["search"].astype(str), odd=ROWS["search"] % 2)
    for number in range(3):
        rows[number::3].to_csv(tmp_path / f"{number}.csv", index=False)
    words = "evaluate", tmp_path, "--truth", "grade", "--score", "new", "--query", "topic"
    words += "--item", "row", "--by", "odd", "--format", "json", "--per-query"
    on_cluster = *words, "--scheduler", client.scheduler.address
    assert_same_json(cli(*on_cluster), cli(*words))
    rows[:1].assign(new="high").to_csv(tmp_path / "3.csv", index=False)
    assert cli(*on_cluster).err == cli(*words).err != ""


def test_a_column_that_is_read_in_two_ways_is_dealt_out_in_both(client, cli, tmp_path):
    """As ids 007 and 7 are two queries, which rank their one relevant item first and second."""
    (tmp_path / "a.csv").write_text("q,y,s\n007,1,0.9\n7,1,0.2\n3,1,0.1\n")
    (tmp_path / "b.csv").write_text("q,y,s\n007,0,0.8\n7,0,0.3\n3,0,0.4\n")
    words = "evaluate", tmp_path, "--truth", "y", "--score", "s", "--query", "q", "--metric", "mrr"
    words += "--format", "json", "--scheduler", client.scheduler.address

    def values(*more):
        return [result["value"] for result in cli(*words, *more).json["results"]]

    assert values("--where", "q > 5") == [(1 + 1 / 2) / 2]
    assert values("--by", "q", "--cut", "q=5,9") == pytest.approx([2 / 3, 1 / 2, 3 / 4])
    weighted, *slices = values("--by", "q", "--weight", "q")
    assert weighted == pytest.approx((7 + 7 / 2 + 3 / 2) / 17)
    assert sorted(slices) == [1 / 2, 1 / 2, 1]


def test_files_that_are_dealt_out_keep_their_notes_and_refuse_totals(client, cli, tmp_path):
    (tmp_path / "a.csv").write_text("q,y,s\nx,1,0.9\nz,1,0.2\n")
    (tmp_path / "b.csv").write_text("q,y,s\nx,0,0.8\nq,y,s\nz,0,0.3\n")
    words = "evaluate", tmp_path, "--truth", "y", "--score", "s", "--query", "q"
    words += "--format", "json", "--scheduler", client.scheduler.address
    assert [note["code"] for note in cli(*words).json["notes"]].count("repeated_header") == 1
    (tmp_path / "b.csv").write_text("q,y,s\nx,0,0.8\nz,0,0.3\nTotal,0,1.1\n")
    done = cli(*words)
    assert done.code == 2
    assert "looks like a row of totals" in done.err


def test_the_command_names_a_bad_line_on_a_worker(client, cli, tmp_path):
    (tmp_path / "a.csv").write_text("y,p\n0,0.1\n1,0.8\n")
    (tmp_path / "b.csv").write_text("y,p\n0,0.1\n1,3.2\n")
    words = "evaluate", tmp_path / "*.csv", "--truth", "y", "--proba", "p"
    done = cli(*words, "--scheduler", client.scheduler.address)
    assert (done.code, done.err) == (2, cli(*words).err)
    assert "line 3" in done.err


def test_the_command_refuses_what_is_no_address(cli, tmp_path):
    (tmp_path / "a.csv").write_text("y,p\n0,0\n")
    done = cli(
        "evaluate", tmp_path / "a.csv", "--truth", "y", "--pred", "p", "--scheduler", "a://b://c"
    )
    assert done.code == 2
    assert "cannot reach a Dask scheduler" in done.err


def test_a_worker_killed_mid_run_changes_nothing(spread, tmp_path):
    driver, killed = os.getpid(), tmp_path / "killed"

    def dying_once(rows):
        if 500 in rows["row"].to_numpy() and os.getpid() != driver and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return rows

    frame, words = spread(ROWS), {"truth": "clicked", "proba": "new", "by": "country"}
    found = eb.evaluate(frame.map_partitions(dying_once, meta=frame._meta), **words)
    assert killed.exists()
    assert_same_report(found, eb.evaluate(ROWS, **words))
