"""The formats for programs: JSON, CSV, data frames and the flat dict."""

import csv
import io
import json
import sys

import pandas as pd
import polars as pl
import pytest

import errbar as eb
from errbar.reports.escape import csv_cell
from errbar.reports.formats import render
from tests.reports import samples


def parsed(report):
    return json.loads(render(report, "json"), parse_constant=pytest.fail)


def rows(report):
    return list(csv.DictReader(io.StringIO(render(report, "csv"))))


def test_json_is_strict():
    report = eb.evaluate(truth=[0.0, 0.0], pred=[1.0, 2.0], metrics="mape,r2")
    assert [result["value"] for result in parsed(report)["results"]] == ["Infinity", None]


@pytest.mark.parametrize("make", [samples.awkward, samples.cancer, samples.fitted])
def test_json_is_the_dict(make):
    report = make()
    assert parsed(report) == report.to_dict()


def test_json_keeps_labels_exactly_and_holds_the_fit():
    assert set(parsed(samples.awkward())["classes"]) == set(samples.AWKWARD)
    assert parsed(samples.fitted())["fit"]["objective"] == 0.375


def test_csv_has_every_digit():
    first = rows(samples.ninety_of_a_hundred())[0]
    assert (first["metric"], first["value"], first["n"]) == ("accuracy", "0.9", "100")
    assert float(first["low"]) == pytest.approx(0.8256343385, abs=1e-10)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+A1", "@SUM(1)", " =1", "\t1", "\uff1d1"])
def test_a_formula_is_made_text(text):
    assert csv_cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-1", "+1", "-0.5", "-1e-9", "a=b", "cat", ""])
def test_numbers_and_plain_text_are_left_alone(text):
    assert csv_cell(text) == text


def test_csv_holds_no_formula_and_no_control_code():
    cells = {cell for row in rows(samples.awkward()) for cell in row.values()}
    assert {"'=1+1", "a|b\nc", "猫と犬"} <= cells
    assert not any(cell.startswith("=") or "\x1b" in cell for cell in cells)


def test_a_candidates_row_holds_its_difference_and_gate():
    comparison = eb.compare(
        truth=[0.0] * 4,
        pred={"a": [3, 4.1, 5, 4], "b": [1, 2, 3, 2.1]},
        metrics="mae",
        max_worse="mae=0",
    )
    old, new = rows(comparison)
    assert (old["difference"], float(new["difference"])) == ("", pytest.approx(-2))
    assert (new["baseline"], new["verdict"], new["gate"]) == ("a", "better", "passed")


def test_csv_loses_no_matrix_query_or_weight():
    cells = rows(samples.ninety_of_a_hundred(metrics="confusion_matrix"))
    assert [(r["label"], r["predicted"], r["value"]) for r in cells] == [
        ("a", "a", "90"),
        ("b", "a", "10"),
    ]
    assert sum(bool(r["query"]) for r in rows(samples.ranking(metrics="mrr", per_query=True))) == 40
    assert rows(samples.fitted())[-1]["feature"] == "'=proline"


def test_a_frame_tells_the_null_slice_from_the_whole():
    by = {"g": [None, None, "=x", "=x"]}
    report = eb.evaluate(truth=[0, 1, 0, 1], pred=[0, 1, 1, 1], by=by, metrics="accuracy")
    frame = report.to_polars()
    assert frame.select("slice", "slice_g", "value").rows() == [
        (None, None, 0.75),
        ("g==x", "=x", 0.5),
        ("g=(null)", None, 1.0),
    ]
    assert (frame.schema["label"], frame.schema["n"]) == (pl.String, pl.Float64)


def test_pandas_needs_no_pyarrow(monkeypatch):
    report = samples.ninety_of_a_hundred()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pd.option_context("mode.string_storage", "python"):
        frame = report.to_pandas()
    assert frame.loc[frame.metric == "per_class_accuracy", "value"].tolist() == [1, 0]


def test_the_flat_dict_has_plain_floats_under_distinct_keys():
    report = samples.ninety_of_a_hundred(by={"half": [0, 1] * 50})
    flat = report.to_flat_dict()
    assert len(flat) == 3 * len(report.results)
    assert {type(value) for value in flat.values()} == {float}
    assert (flat["half=1/accuracy"], flat["class=b/per_class_accuracy"]) == (0.9, 0)
    assert not any("half" in key for key in report.to_flat_dict(slices=False))
    assert samples.cancer().to_flat_dict()["new/log_loss/difference"] < 0


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("r.JSON", "{"),
        ("r.csv", "model,"),
        ("r.md", "###"),
        ("r.txt", "Class"),
        ("r.html", "<!doctype"),
    ],
)
def test_the_extension_chooses_the_format(tmp_path, name, opening):
    samples.ninety_of_a_hundred(metrics="accuracy").save(tmp_path / name)
    assert (tmp_path / name).read_text("utf-8").startswith(opening)


def test_an_unknown_extension_is_refused_with_the_known_ones(tmp_path):
    with pytest.raises(eb.InputError, match=r"\.html, \.json"):
        samples.ninety_of_a_hundred().save(tmp_path / "r.pdf")
    assert not list(tmp_path.iterdir())


def test_saving_never_overwrites_an_input(tmp_path):
    paths, content = [tmp_path / "a.csv", tmp_path / "b.csv"], "id,y,p\n1,0,0\n2,1,1\n"
    for path in paths:
        path.write_text(content)
    for report in (
        eb.evaluate(paths[1], truth="y", pred="p"),
        eb.compare(paths, truth="y", pred="p", id="id"),
    ):
        with pytest.raises(eb.InputError, match="is an input"):
            report.save(paths[1])
    assert paths[1].read_text() == content
