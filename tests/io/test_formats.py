import gzip
import io
import json
import os
import pickle
import threading
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import errbar as eb
from errbar.data import source
from errbar.data.source import Column
from errbar.io import columnar
from errbar.io.numpy_files import load_array
from errbar.io.paths import part_files
from errbar.io.tables import open_table
from errbar.options import FileOptions

TABLE = {"id": ["007", "7", "x"], "y": ["NA", "None", "é"], "p": [1 / 3, 1e-12, 12345.678901234]}
READINGS = {"id": "text", "y": "label", "p": "number"}
FRAME = pl.DataFrame(TABLE)


def workbook(name, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


WRITERS = {
    "t.parquet": FRAME.write_parquet,
    "categories.parquet": FRAME.cast({"y": pl.Categorical}).write_parquet,
    "no extension": FRAME.write_parquet,
    "run[1].parquet": FRAME.write_parquet,
    "t.arrow": FRAME.write_ipc,
    "t.arrows": FRAME.write_ipc_stream,
    "t.jsonl": FRAME.write_ndjson,
    "t.jsonl.gz": lambda name: Path(name).write_bytes(gzip.compress(FRAME.write_ndjson().encode())),
    "lines.json": FRAME.write_ndjson,
    "t.json": FRAME.write_json,
    "lists.json": lambda name: Path(name).write_text(json.dumps(TABLE, indent=1), "utf-16"),
    "wrapped.json": lambda name: Path(name).write_text(json.dumps({"rows": FRAME.to_dicts()})),
    "t.xlsx": lambda name: workbook(name, data=[FRAME.columns, *FRAME.rows()]),
    "t.npz": lambda name: np.savez(name, **TABLE, unused=np.array([{}])),
    "t.npy": lambda name: np.save(name, FRAME.to_numpy(structured=True)),
}


@pytest.mark.usefixtures("save")
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_reads_alike_and_refuses_a_cut_file(read, name):
    WRITERS[name](name)
    assert read(name, **READINGS) == TABLE
    Path(name).write_bytes(Path(name).read_bytes()[: -14 if "json" in name else -40])
    with pytest.raises(eb.InputError) as error:
        read(name, **READINGS)
    assert name in str(error.value)


@pytest.mark.parametrize("orient", ["records", "columns", "split", "table"])
def test_json_from_pandas(save, read, orient):
    name = save(pd.DataFrame({"y": [1, 0], "p": [0.5, None]}).to_json(orient=orient), "t.json")
    assert read(name, y="label", p="number") == {"y": [1, 0], "p": [0.5, None]}


@pytest.mark.usefixtures("small_blocks")
def test_json_lines_whose_types_change(save, read):
    lines = ['{"p": 1}'] * 30 + ['{"p": 0.1}', "", '{"p": "2"}', '{"p": NaN}', '{"q": 1}']
    name = save("\n".join(lines), "t.jsonl")
    assert read(name, p="number")["p"][29:] == [1, 0.1, 2, None, None]
    with pytest.raises(eb.InputError, match="line 36 of"):
        read(save("\n".join([*lines, '{"p": 1']), "t.jsonl"), p="number")


def test_json_numbers_ignore_a_decimal_comma(save, read):
    assert read(save('[{"p": 1.234}]', "t.json"), {"decimal": ","}, p="number") == {"p": [1.234]}


LISTS = pl.DataFrame({"y": [0, 1], "p": [[0.75, 0.25], [0.5, 0.5]]})
VECTOR = pl.struct(type=pl.lit(1), size=None, indices=None, values="p")


@pytest.mark.usefixtures("save")
@pytest.mark.parametrize(
    "write",
    [
        LISTS.write_parquet,
        LISTS.cast({"p": pl.Array(pl.Float32, 2)}).write_parquet,
        LISTS.with_columns(p=VECTOR).write_parquet,
        LISTS.write_ndjson,
        LISTS.write_json,
        LISTS.to_pandas().to_csv,
    ],
)
def test_probabilities_in_one_list_column(write):
    write("t")
    report = eb.evaluate("t", truth="y", proba="p", metrics="log_loss")
    assert report["log_loss"] == pytest.approx(-np.log(0.75 * 0.5) / 2)


def test_lists_of_labels_are_positions_unless_declared_multilabel(save):
    name = save('{"y": ["a", "b"], "pred": ["b", "a"]}\n', "t.jsonl")
    for task, right in (None, 0), ("multilabel", 1):
        assert eb.evaluate(name, truth="y", pred="pred", task=task)["accuracy"] == right


def test_lists_of_unequal_length(save):
    name = save('{"y": 0, "p": [0.5, 0.5]}\n{"y": 1, "p": [1.0]}\n', "t.jsonl")
    with pytest.raises(eb.InputError, match="1 value at line 2 of"):
        eb.evaluate(name, truth="y", proba="p")


@pytest.mark.usefixtures("save")
@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_ipc])
@pytest.mark.parametrize("rows", [600, 3000])
def test_typed_files_stream_in_batches_and_locate_rows(monkeypatch, write, rows):
    monkeypatch.setattr(source, "BATCH_ROWS", rows)
    write(pl.DataFrame({"^a$": np.arange(10.5 * rows)}), "t")
    table, column = open_table(["t"], FileOptions()), Column("^a$", "number")
    batches = list(table.batches([column]))
    assert table.rows == 10.5 * rows
    assert [batch.size for batch in batches] == [rows] * 10 + [rows // 2]
    assert batches[10].columns[column][5] == 10 * rows + 5
    assert batches[10].locate(5) == f"row {10 * rows + 5} of t"


@pytest.mark.usefixtures("save")
def test_decimals_are_numbers(read):
    pl.DataFrame({"p": [Decimal("0.25"), None]}).write_parquet("t.parquet")
    assert read("t.parquet", p="number") == {"p": [0.25, None]}


@pytest.mark.parametrize("path", ["out", "out/", "out/*/*.parquet", "out/**/*.parquet", "out/*"])
def test_a_partitioned_folder(save, read, path):
    for k, city in enumerate(["New%20York", "__HIVE_DEFAULT_PARTITION__"]):
        for part in (10, 9):
            name = save("", f"out/city={city}/part-{part}.parquet")
            pl.DataFrame({"p": [100 * k + part]}).write_parquet(name)
    save("", "out/_SUCCESS")
    save("junk", "out/_temporary/part-0.parquet")
    save("junk", "out/city=New%20York/.part-9.parquet.crc")
    cities = ["New York"] * 2 + [None] * 2
    assert read(path, p="number", city="label") == {"p": [9, 10, 109, 110], "city": cities}
    assert read(path, city="label") == {"city": cities}
    assert pickle.loads(pickle.dumps(files := part_files([path]))) == files


def test_parts_may_order_their_columns_differently_or_be_empty(save, read):
    for k, content in enumerate(["a,b\n1,2\n", "", "a,b\n", "b;a\n4;3\n"]):
        save(content, f"out/part-{k}.csv")
    assert read("out", a="number") == {"a": [1, 3]}


@pytest.mark.parametrize(
    ("second", "message"),
    [({"q": [1]}, r'only one of them has "p", "q"'), ({"p": ["1"]}, "numbers in a.* text in b")],
)
@pytest.mark.usefixtures("save")
def test_parts_that_disagree(read, second, message):
    pl.DataFrame({"p": [1]}).write_parquet("a.parquet")
    pl.DataFrame(second).write_parquet("b.parquet")
    with pytest.raises(eb.InputError, match=message):
        read("*.parquet", p="number")


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (["pred.csv"], 'no file pred.csv; did you mean "preds.csv"'),
        (["*.tsv"], "no file matches"),
        (["preds.csv", "*.csv"], "given twice"),
        (["s3://bucket/t.csv"], "only local files"),
        (["notes"], "holds no table"),
        (["twice"], "several kinds"),
        (["delta"], "Delta table"),
        (["a\0b"], "a\0b"),
    ],
)
def test_bad_paths(save, paths, message):
    save("a\n1\n", "preds.csv")
    for name in ("notes/readme.md", "twice/t.csv", "twice/t.parquet", "delta/_delta_log/0.json"):
        save("", name)
    with pytest.raises(eb.InputError, match=message):
        open_table(paths, FileOptions())


def test_standard_input_is_read_twice_and_then_removed(monkeypatch):
    FRAME.write_parquet(buffer := io.BytesIO())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(buffer.getvalue())))
    (file,) = part_files(["-"])
    for _ in range(2):
        assert open_table([file], FileOptions()).rows == 3
    copy = Path(file.path)
    del file
    assert not copy.exists()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["y,pred\na,a\nb,a\n"], daemon=True).start()
    assert eb.evaluate(pipe, truth="y", pred="pred")["accuracy"] == 0.5


@pytest.mark.usefixtures("save")
def test_arrays_are_never_unpickled(read):
    np.save("t.npy", np.array([{}]))
    np.savez("t.npz", y=np.array([{}]))
    for load in (lambda: load_array("t.npy"), lambda: read("t.npz", y="label")):
        with pytest.raises(eb.InputError, match="Python objects"):
            load()


@pytest.mark.usefixtures("save")
def test_a_sheet_with_titles_gaps_and_mixed_cells(read):
    rows = [[], [None, "Results"], [], [None, "y", "p", "ok"], [None, 1, 1 / 3, True], []]
    rows += [[None, "cat", "85%", False], [None, 2.0, 1e-12, "TRUE"]]
    name = workbook("t.xlsx", notes=[["Read me"]], data=rows)
    expected = {"y": [1, "cat", 2], "p": [1 / 3, 0.85, 1e-12], "ok": [True, False, True]}
    assert read(name, y="label", p="number", ok="label") == expected
    with pytest.raises(eb.InputError, match='"cat" at row 7 of sheet "data" of t'):
        read(name, y="number")


@pytest.mark.usefixtures("save")
def test_text_among_the_numbers_of_a_sheet_is_kept(read):
    name = workbook("t.xlsx", data=[["y", "id"], [1, 7], ["NA", "007"], ["cat", "1" * 19]])
    assert read(name, y="label", id="text") == {"y": [1, "NA", "cat"], "id": ["7", "007", "1" * 19]}
    name = workbook("t.xlsx", data=[["y", "p"], ["NA", 1], ["None", 2], ["null", 3]])
    assert read(name, y="label") == {"y": ["NA", "None", "null"]}


@pytest.mark.usefixtures("save")
def test_several_tables_need_a_sheet(read):
    name = workbook("t.xlsx", train=[["y", "p"], [1, 2]], test=[["y", "p"], [3, 4]])
    assert read(name, {"sheet": "Test"}, p="number") == {"p": [4]}
    with pytest.raises(eb.InputError, match='"train", "test"; pass `sheet`'):
        read(name, p="number")
    with pytest.raises(eb.InputError, match='did you mean "test"'):
        read(name, {"sheet": "tst"}, p="number")


def slices_of(column):
    pq.write_table(pa.table({"y": [0.5] * len(column), "g": column}), "t.parquet")
    results = eb.evaluate("t.parquet", truth="y", pred="y", by="g", metrics="mae").to_dict()
    return {result["slice"]["g"] for result in results["results"] if result["slice"]}


@pytest.mark.usefixtures("save")
@pytest.mark.parametrize("zone", [None, "Europe/Oslo", "+05:30"])
def test_times_keep_their_nanoseconds(zone):
    for counts in ([-1, 0, 1, 2, 1000], [0, 1000]):
        column = pa.array(counts, pa.timestamp("ns", zone))
        assert slices_of(column) == {str(time) for time in column.to_pandas()}


@pytest.mark.usefixtures("save")
@pytest.mark.parametrize(
    "frequency", ["Y", "Q-MAR", "M", "2M", "W", "W-TUE", "D", "h", "min", "ms"]
)
def test_periods_read_as_pandas_writes_them(frequency):
    periods = pd.Series(pd.PeriodIndex(["1969-05-04", "2024-01-01", None], freq=frequency))
    column = pa.Table.from_pandas(periods.to_frame("g"))["g"]
    assert slices_of(column) == {str(periods[0]), str(periods[1]), None}


@pytest.mark.usefixtures("save")
def test_a_slice_column_of_json():
    assert slices_of(pa.array(['{"a": 1}', "{}"], pa.json_())) == {'{"a": 1}', "{}"}


@pytest.mark.usefixtures("save")
@pytest.mark.parametrize("write", [pq.write_table, feather.write_feather])
def test_an_unused_column_in_a_zone_that_is_an_offset(monkeypatch, read, capfd, write):
    monkeypatch.setattr(source, "BATCH_ROWS", 2)
    write(pa.table({"p": [1, 2, 3], "t": pa.array([0, 1, 2], pa.timestamp("ms", "+05:30"))}), "t")
    before = dict(os.environ)
    assert read("t", p="number") == {"p": [1, 2, 3]}
    assert (dict(os.environ), capfd.readouterr().err) == (before, "")


def small_parts(save, **odd):
    for k in range(5):
        frame = pl.DataFrame({"y": [0.5] * k, "p": [float(k)] * k, "unused": [1] * k})
        frame = frame.cast({"y": float, "p": float, "unused": int})
        change = odd.get(f"part{k}", lambda frame: frame)
        change(frame).write_parquet(save("", f"out/k={k % 2}/part-{k}.parquet"))
    return {"truth": "y", "pred": "p", "metrics": "mae"}


@pytest.mark.parametrize("kept", [0, 1 << 20])
@pytest.mark.parametrize("change", [pl.all(), pl.all().cast(pl.Float32), ["p", "unused", "y"]])
def test_small_parts_are_read_together(save, monkeypatch, kept, change):
    monkeypatch.setattr(columnar, "_KEPT_BYTES", kept)
    monkeypatch.setattr(columnar, "_BUNDLED", 4)
    report = eb.evaluate("out", by="k", **small_parts(save, part2=lambda x: x.select(change)))
    assert report["mae"] == pytest.approx(25 / 10)
    assert report.get("mae", slice={"k": 1}) == pytest.approx(8 / 4)
    assert any(note.message.endswith("and 3 more") for note in report.notes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda x: x.with_columns(p=pl.Series([1, None, 1.0], dtype=float)),
            "row 1 of out/k=1/part-3",
        ),
        (lambda x: x.drop("unused"), 'part-3.parquet are not .* "unused"'),
        (lambda _: pl.DataFrame(), "part-3.parquet are not parts of one table"),
        (lambda x: x.with_columns(more=1), 'part-3.parquet are not .* "more"'),
        (lambda x: x.cast({"p": pl.String}), "but text in out/k=1/part-3"),
    ],
)
def test_a_fault_among_small_parts_names_its_file(save, change, message):
    with pytest.raises(eb.InputError, match=message):
        eb.evaluate("out", **small_parts(save, part3=change))


def test_a_cut_file_among_small_parts_is_named(save):
    options = small_parts(save)
    os.truncate("out/k=1/part-3.parquet", 40)
    with pytest.raises(eb.InputError, match=r"part-3.parquet is cut short"):
        eb.evaluate("out", **options)
