import io
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

ROWS = 48
HOURS = [datetime(2024, 3, 30) + timedelta(hours=k) for k in range(ROWS)]
DAYS = [date(2024, 1, 1) + timedelta(days=k) for k in range(ROWS)]
SPANS = [timedelta(hours=7.5 * k - 30, microseconds=250_000) for k in range(ROWS)]
FIT = ("--truth", "y", "--task", "regression", "--l2", 0, "--save", "model", "--format", "json")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rising(values, name="t.csv"):
    """A table whose truth rises by 2 a row."""
    frame = pl.DataFrame({"t": values, "y": 2.0 * np.arange(len(values))})
    kind = Path(name).suffix[1:]
    if kind == "npz":
        np.savez(name, t=frame["t"].to_numpy(), y=frame["y"].to_numpy())
    elif kind == "xlsx":
        frame.to_pandas().to_excel(name, index=False)
    else:
        getattr(frame, f"write_{kind}")(name)
    return name


def notes(done):
    return {note["code"]: note["message"] for note in done.json["notes"]}


def assert_predicts(cli, name, *flags):
    done = cli("predict", "model", name, *flags)
    assert done.code == 0, done.err
    table = pl.read_csv(io.StringIO(done.out))
    np.testing.assert_allclose(table["pred"], table["y"], atol=1e-5)


@pytest.mark.parametrize("kind", ["csv", "parquet", "ipc", "json", "ndjson", "xlsx", "npz"])
def test_an_hourly_timestamp_is_a_number(cli, kind):
    done = cli("fit", rising(HOURS, f"t.{kind}"), *FIT)
    assert next(x["value"] for x in done.json["results"] if x["metric"] == "r2") > 0.99
    assert "from 2024-03-30T00:00:00 to 2024-03-31T23:00:00" in notes(done)["times"]
    assert_predicts(cli, rising(HOURS, "other.csv"))
    assert_predicts(cli, rising(HOURS, "other.parquet"))


PARIS = pl.Series([x.replace(tzinfo=UTC) for x in HOURS]).dt.convert_time_zone("Europe/Paris")


@pytest.mark.parametrize(
    "values",
    [HOURS, DAYS, PARIS, pl.Series(HOURS).dt.cast_time_unit("ns"), [time(3, k) for k in range(60)]],
    ids=["hours", "days", "summer time", "nanoseconds", "times of day"],
)
def test_csv_and_parquet_give_the_same_model(cli, values):
    models = []
    for name in ("t.csv", "t.parquet"):
        cli("fit", rising(values, name), *FIT)
        models.append(Path("model").read_text())
    assert models[0] == models[1]
    assert_predicts(cli, "t.csv")


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S UTC", "%Y/%m/%d %H:%M:%S.%f"),
        *("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M", "%d-%b-%Y %H:%M"),
        *("%d %b %Y %H:%M", "%B %d, %Y %I:%M %p"),
    ],
)
def test_a_spelling_with_one_reading_is_the_same_instant(cli, spelling):
    cli("fit", rising([x.strftime(spelling) for x in HOURS]), *FIT)
    assert_predicts(cli, rising(PARIS, "t.parquet"))
    assert_predicts(cli, "t.csv")


def test_durations_are_seconds_however_they_are_written(cli):
    done = cli("fit", rising(SPANS, "t.parquet"), *FIT, "--scale", "none")
    assert done.json["fit"]["weights"][0]["value"] == pytest.approx(2 / 27_000)
    assert "as seconds, from -107,999.75 to 1,161,000.25" in notes(done)["times"]
    frame = pl.read_parquet("t.parquet").to_pandas()
    frame.to_csv("pandas.csv")
    frame.to_json("pandas.json", date_format="iso")
    for name in (
        "pandas.csv",
        "pandas.json",
        rising(SPANS, "t.ndjson"),
        rising([*map(str, SPANS)]),
    ):
        assert_predicts(cli, name)


@pytest.mark.parametrize(
    ("spelling", "days", "advice"),
    [
        ("%m/%d/%Y", 12, "order; to read them as numbers, pass --date-format '%d/%m/%Y' or '%m/"),
        ("%m/%d/%y", ROWS, "century; to read them as numbers, pass --date-format '%m/%d/%y'"),
    ],
)
def test_dates_with_two_readings_are_not_guessed(cli, spelling, days, advice):
    name = rising([x.strftime(spelling) for x in DAYS[:days]])
    done = cli("fit", name, *FIT)
    assert done.json["fit"]["features"] == days
    assert advice in notes(done)["times_as_categories"]
    cli("fit", name, *FIT, "--date-format", spelling)
    assert_predicts(cli, rising(DAYS, "t.parquet"))
    assert_predicts(cli, name)


def test_the_model_remembers_the_order_unless_it_is_told_another(cli):
    cli("fit", rising([x.strftime("%m/%d/%Y") for x in DAYS]), *FIT)
    assert_predicts(cli, rising([x.strftime("%m/%d/%Y") for x in DAYS[:5]]))
    other = rising([x.strftime("%d/%m/%Y") for x in DAYS])
    assert '"13/01/2024" at line 14 of t.csv' in cli("predict", "model", other).err
    assert_predicts(cli, other, "--date-format", "%d/%m/%Y")


@pytest.mark.parametrize("spelling", ["dd/mm/yyyy", "%Y %H"])
def test_a_date_format_that_is_none_is_refused(cli, spelling):
    done = cli("fit", rising(["01/02/2024"] * 9), *FIT, "--date-format", spelling)
    assert (done.code, "cannot use --date-format" in done.err) == (2, True)


def test_a_workbook_s_durations_are_seconds(cli):
    book = openpyxl.Workbook()
    for row in [("t", "y"), *((timedelta(hours=k), 2 * k) for k in range(ROWS))]:
        book.active.append(row)
    book.save("t.xlsx")
    cli("fit", "t.xlsx", *FIT)
    assert_predicts(cli, rising([timedelta(hours=k) for k in range(ROWS)], "t.parquet"))


def test_all_the_rows_are_judged(cli):
    done = cli("fit", rising([*map(str, DAYS * 70), "2024-02-30"]), *FIT)
    assert '"2024-02-30" at line 3362' in notes(done)["times_as_categories"]


@pytest.mark.parametrize("values", [["1-2-3", "1.2.10a"], ["P", "PT"], ["3:1", "2:0"]], ids=str)
def test_other_text_is_not_a_time(cli, values):
    done = cli("fit", rising(values * 10), *FIT)
    assert done.json["fit"]["features"] == 2
    assert not notes(done).keys() & {"times", "times_as_categories"}


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_categorical_forces_categories(cli, name):
    done = cli("fit", rising(DAYS[:4] * 5, name), *FIT, "--categorical", "t")
    assert done.json["fit"]["features"] == 4


@pytest.mark.parametrize("gap", [None, "NA", "NaT"])
def test_a_missing_time_is_a_gap(cli, gap):
    name = rising([gap] * 3 + [*map(str, DAYS)])
    assert '"t" has no value (null or NaN) at line 2' in cli("fit", name, *FIT).err
    done = cli("fit", name, *FIT, "--missing", "impute")
    assert {x["feature"] for x in done.json["fit"]["weights"]} == {"t", "t is missing"}


def test_a_time_can_also_be_the_cluster_and_a_slice(cli):
    flags = "--features", "t", "--cluster", "t", "--by", "t", "--predictions", "p.csv"
    assert cli("fit", rising(DAYS[:6] * 5), *FIT, *flags).json["fit"]["features"] == 1
    assert pl.read_csv("p.csv", try_parse_dates=True)["t"].to_list() == DAYS[:6] * 5


@pytest.mark.parametrize("values", [[1.5, 2.5], SPANS], ids=["numbers", "durations"])
def test_what_is_not_a_date_cannot_stand_for_one(cli, values):
    cli("fit", rising(DAYS), *FIT)
    done = cli("predict", "model", rising(values, "t.parquet"))
    assert (done.code, "where the model needs a date" in done.err) == (2, True)


@pytest.mark.parametrize("values", [DAYS, SPANS], ids=["dates", "durations"])
def test_times_cannot_stand_for_numbers_of_some_other_unit(cli, values):
    cli("fit", rising(np.arange(ROWS) / 24), *FIT)
    done = cli("predict", "model", rising(values, "t.parquet"))
    assert (done.code, 'column "t"' in done.err) == (2, True)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_dates_written_as_numbers_and_a_saved_index(cli, save, suffix):
    days = pd.date_range("2023-11-01", periods=120)
    table = pd.DataFrame({"day": days.strftime("%Y%m%d").astype(int), "y": np.arange(120.0)})
    getattr(table.sample(frac=1, random_state=0), f"to_{suffix}")(path := save("", f"t.{suffix}"))
    done = cli("fit", path, "--truth", "y", "--date-format", "%Y%m%d", "--loss", "squared")
    assert "seconds since 1970, from 2023-11-01" in " ".join(done.out.split())
    assert "__index" not in done.out


@pytest.mark.parametrize(
    ("times", "name", "unit", "sizes"),
    [
        (DAYS, "t.csv", "month", {"2024-01-01": 31, "2024-02-01": 17}),
        (DAYS, "t.parquet", "month", {"2024-01-01": 31, "2024-02-01": 17}),
        ([f"{x:%d/%m/%Y}" for x in DAYS], "t.csv", "month", {"2024-01-01": 31, "2024-02-01": 17}),
        ([*HOURS[:-1], None], "t.csv", "day", {"2024-03-30": 24, "2024-03-31": 23, None: 1}),
        (
            pl.Series(HOURS).dt.replace_time_zone("Asia/Tokyo"),
            "t.parquet",
            "day",
            {"2024-03-30": 24, "2024-03-31": 24},
        ),
    ],
)
def test_held_out_rows_are_sliced_by_the_calendar(cli, times, name, unit, sizes):
    slicing = "--by", "t", "--cut", f"t={unit}", "--metric", "mae", "--missing", "impute"
    done = cli("fit", rising(times, name), *FIT, *slicing)
    assert done.code == 0, done.err
    assert {x["slice"]["t"]: x["n"] for x in done.json["results"][1:]} == sizes
