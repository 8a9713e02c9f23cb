"""The command, as a user runs it."""

import json
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import errbar as eb
from errbar.metrics.registry import METRICS
from tests.registry_cases import sample

DATA = sample("binary", 400)
TRUTH, GOOD = DATA["truth"], DATA["proba"]
BAD = np.random.default_rng(0).permutation(GOOD)
EVALUATE = "evaluate table.csv --truth y --proba good"
COMPARE = "compare table.csv --truth y --proba good --proba bad"


@pytest.fixture
def errbar(cli, tmp_path, monkeypatch):
    """Run a line, split at its spaces, in a folder that holds table.csv."""
    monkeypatch.chdir(tmp_path)
    columns = {"y": TRUTH, "good": GOOD, "bad": BAD, "sign": 2 * TRUTH - 1, "z": DATA["logits"]}
    columns |= {"a": ["x", "y", "z", None] * 100, "b": [1] * 200 + [2] * 200}
    pl.DataFrame(columns).write_csv("table.csv")
    return lambda line: cli(*line.split())


def values(done):
    assert done.code == 0, done.err
    return {r["metric"]: r["value"] for r in done.json["results"] if not r["slice"]}


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (EVALUATE, 0),
        (f"{EVALUATE} --require accuracy>=0.6", 0),
        (f"{EVALUATE} --require accuracy>=0.99", 1),
        (f"{EVALUATE} --require accuracy>=0.82", 3),
        (f"{EVALUATE} --require accuracy>=0.99 --require accuracy>=0.82", 1),
        (f"{EVALUATE} --require accuracy>=0.75 --level none", 0),
        (f"{EVALUATE} --require f1(average=macro)>=0.6", 0),
        (f"{EVALUATE} --require accuracy>=0.73 --by a", 0),
        (f"{EVALUATE} --require accuracy>=0.73 --by a --gate-slices", 3),
        (COMPARE, 0),
        (f"{COMPARE} --max-worse accuracy=0.6", 0),
        (f"{COMPARE} --max-worse accuracy=0.6 --max-worse log_loss(base=2)=0.01", 1),
        (f"{COMPARE} --max-worse accuracy=0.3", 3),
        ("compare table.csv --truth y --proba good --proba good --max-worse roc_auc=0", 0),
    ],
)
def test_exit_codes(errbar, line, code):
    done = errbar(line)
    assert done.code == code
    assert "accuracy" in done.out


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("evalute", "evaluate"),
        ("evaluate", "give a file"),
        ("evaluate absent.csv --truth y --pred y", "absent.csv"),
        ("evaluate table.csv --truth y --proba goood", '"good"'),
        ("evaluate table.csv --truth y --proba z", "--logits"),
        ("evaluate table.csv --truth y --pred good", "--proba"),
        ("evaluate table.csv --truth b --score z", "--positive"),
        ("evaluate table.csv --truth a --pred a", "--missing"),
        ("evaluate table.csv --truth y", "--pred"),
        ("evaluate table.csv --score z", "--truth"),
        ("compare table.csv --truth y --proba good", "two models"),
        (f"{EVALUATE} --truth b", "--truth"),
        (f"{EVALUATE} --levl 0.9", "--level"),
        (f"{EVALUATE} --level 95", "--level"),
        (f"{EVALUATE} --level high", "--level"),
        (f"{EVALUATE} --threshold nan", "--threshold"),
        (f"{EVALUATE} --metric acuracy", '"accuracy"'),
        (f"{EVALUATE} --by z", "--cut"),
        (f"{EVALUATE} --weakest 3", "--by"),
        (f"{EVALUATE} --worst -1", "--worst"),
        (f"{EVALUATE} --threads 0", "threads"),
        (f"{EVALUATE} --format xml", "json"),
        (f"{EVALUATE} --require accuracy", "METRIC>=X"),
        (f"{EVALUATE} --require confusion_matrix>=1", "confusion_matrix"),
        (f"{EVALUATE} --max-worse accuracy=0", "--max-worse"),
        ("metrics acuracy", '"accuracy"'),
    ],
)
def test_bad_input_exits_2_with_one_plain_message(errbar, line, remedy):
    done = errbar(line)
    assert (done.code, done.out) == (2, "")
    assert remedy in done.err
    assert done.err.startswith("errbar: ")
    assert "`" not in done.err


@pytest.mark.parametrize(
    ("line", "ending"),
    [
        (f"{COMPARE} --tol 1", "--tol; see --help"),
        (f"{EVALUATE} --max-worse f1=0", "--max-worse; see --help"),
        (f"{EVALUATE} --formt=json", 'did you mean "--format"?'),
        ("fit table.csv --toll 1", 'did you mean "--tol"?'),
    ],
)
def test_a_hint_names_only_a_flag_of_this_command(errbar, line, ending):
    assert errbar(line).err.strip().endswith(ending)


@pytest.mark.parametrize("command", ["evaluate", "compare"])
def test_help_leads_with_the_most_used_flags_and_says_which_repeat(errbar, command):
    entries = re.split(r"\n│ (?=--)", errbar(f"{command} --help").out)[1:]
    flags = [entry.split()[0] for entry in entries]
    assert flags[0] == "--truth"
    assert flags.index("--metric") < flags.index("--worst") < flags.index("--by")
    repeating = {entry.split()[0] for entry in entries if "Repeat" in entry}
    assert repeating >= {"--pred", "--metric", "--by", "--cut", "--require", "--output"}
    assert repeating == {entry.split()[0] for entry in entries if "STR..." in entry}


def test_columns_go_with_files_in_the_order_of_the_flags(cli, save):
    files = save("y,a,b\n0,1,2\n0,1,2\n", "a.csv"), save("y,a,b\n0,4,8\n0,4,8\n", "b.csv")
    flags = "--truth y --pred b --pred a --metric mae --format json"
    results = cli("compare", *files, *flags.split()).json["results"]
    assert {r["model"]: r["value"] for r in results} == {"a": 2, "b": 4}


def test_a_bug_exits_70(errbar, monkeypatch):
    monkeypatch.setattr("errbar.cli.evaluate.report_on", lambda *_, **__: 1 / 0)
    done = errbar(EVALUATE)
    assert done.code == 70
    assert "ZeroDivisionError" in done.err


def test_the_shape_of_the_json(errbar):
    document = errbar(f"{COMPARE} --metric f1,cross_entropy --by b --format json").json
    head = {"format": 1, "task": "classification", "level": 0.95, "rows": 400, "notes": []}
    assert head.items() <= document.items()
    result, loss = document["results"][0], document["results"][2]
    expected = {"model": "good", "slice": {}, "metric": "f1", "name": "f1", "label": None, "n": 400}
    assert (expected | {"options": {"average": "binary"}, "notes": []}).items() <= result.items()
    assert result["low"] < result["value"] < result["high"]
    assert result["value"] == pytest.approx(sk.f1_score(TRUTH, GOOD >= 0.5))
    assert (loss["metric"], loss["name"], loss["method"]) == ("cross_entropy", "log_loss", "hall")
    assert document["results"][-1]["slice"] == {"b": "2"}
    change = document["comparisons"][0]
    expected = {"baseline": "good", "candidate": "bad", "slice": {}, "metric": "f1", "label": None}
    assert (expected | {"verdict": "worse", "notes": []}).items() <= change.items()
    assert change["low"] < change["difference"] < change["high"] < 0 <= change["p_value"] < 0.05


def test_the_json_is_strict(errbar):
    done = errbar("evaluate table.csv --truth y --pred z --metric mape,r2 --by y --format json")
    results = json.loads(done.out, parse_constant=pytest.fail)["results"]
    found = {(r["metric"], *r["slice"].values()): r["value"] for r in results}
    assert (found["mape", "0"], found["r2", "0"]) == ("Infinity", None)


def test_level_none(errbar):
    document = errbar(f"{EVALUATE} --level none --format json").json
    assert document["level"] is None
    assert {(r["low"], r["high"]) for r in document["results"]} == {(None, None)}


def test_repeated_flags_add_up_and_commas_cross_slices(errbar):
    def slices(flags):
        results = errbar(f"{EVALUATE} --metric accuracy {flags} --format json").json["results"]
        return [result["slice"] for result in results[1:]]

    done = errbar(
        f"{EVALUATE} --metric f1,fbeta(beta=2,average=macro) --metric ece@5 --format json"
    )
    assert list(values(done)) == ["f1", "fbeta(beta=2,average=macro)", "ece@5"]
    assert slices("--by a --by b") == [{"a": x} for x in [*"xyz", None]] + [{"b": x} for x in "12"]
    assert slices("--by a,b") == [{"a": a, "b": b} for a in [*"xyz", None] for b in "12"]


def test_negative_numbers_as_values(errbar):
    def recall(flags):
        line = f"evaluate table.csv --truth sign --score z --metric recall --format json {flags}"
        return values(errbar(line))["recall"]

    z = DATA["logits"]
    assert recall("--threshold -0.5") == recall("--threshold=-5e-1") == recall("--threshold -5e-1")
    assert recall("--threshold -0.5") == pytest.approx((z[TRUTH == 1] >= -0.5).mean())
    assert recall("--positive -1 --classes -1,1") == pytest.approx((z[TRUTH == 0] >= 0).mean())
    assert ">= -1" in errbar(f"{EVALUATE} --by z --cut z=-2,-1").out
    assert errbar("evaluate table.csv --truth y --pred z --require bias>=-9").code == 0


def test_npy_files(errbar):
    data = sample("multiclass")
    for name, array in (data | {"g": np.arange(120) % 2}).items():
        np.save(name, array)
    done = errbar("evaluate --truth truth.npy --logits logits.npy --by g.npy --format json")
    assert values(done)["log_loss"] == pytest.approx(sk.log_loss(data["truth"], data["proba"]))
    assert len({str(result["slice"]) for result in done.json["results"]}) == 3
    np.save("short", data["pred"][:-1])
    assert errbar("evaluate --truth truth.npy --pred short.npy").code == 2


def test_metrics_lists_and_describes_every_metric(errbar):
    listed = errbar("metrics").out
    for metric in METRICS:
        assert f"\n  {metric.name}" in listed
    assert "margin" in errbar("metrics hinge").out
    assert errbar("--version").out.split() == ["errbar", eb.__version__]


LIGHT = """
import sys
import errbar
from errbar.cli.main import run
for line in "--help", "evaluate --help", "fit --help", "metrics":
    assert run(line.split()) == 0
heavy = {"numba", "polars", "matplotlib", "sklearn", "pandas", "scipy.stats"}
sys.exit(", ".join(heavy & set(sys.modules)) or None)
"""


def test_import_help_and_metrics_load_no_heavy_library():
    done = subprocess.run([sys.executable, "-c", LIGHT], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_process_exits_with_the_gates_code(errbar):
    line = [sys.executable, "-m", "errbar", *EVALUATE.split(), "--require", "accuracy>=0.99"]
    done = subprocess.run([*line, "--format", "json"], capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)["gate"]["outcome"]) == (1, "failed")


def test_help_says_what_each_command_does(errbar, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    listed = dict(re.findall(r"^│ ([a-z]+) +(.*?) *│$", errbar("--help").out, re.MULTILINE))
    assert " ".join(listed) == "evaluate compare leaderboard threshold merge fit predict metrics"
    assert listed["metrics"] == "List the metrics, or describe some."
    for name, summary in listed.items():
        assert summary.endswith(".")
        assert f"\n{summary}\n" in errbar(f"{name} --help").out


def test_a_command_loads_only_what_it_shows(errbar):
    script = f"import sys; from errbar.cli.main import run; run({EVALUATE.split()}); "
    script += "print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    loaded = set(done.stderr.split())
    assert "errbar.reports.terminal" in loaded
    assert not loaded & {"errbar.cli.fit", "errbar.cli.merge", "rich", "jinja2", "matplotlib"}


def test_one_file_under_two_names_is_not_written_twice(errbar, tmp_path):
    done = errbar(f"{EVALUATE} -o r.json --save-state ./r.json")
    assert (done.code, (tmp_path / "r.json").exists()) == (2, False)
    assert "two outputs" in done.err
