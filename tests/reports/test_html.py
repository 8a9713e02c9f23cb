"""The HTML report, as a browser shows it."""

import shutil

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import errbar as eb
from errbar.errors import printable
from errbar.reports.formats import render
from errbar.reports.framing import answer
from tests.reports import samples

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=_QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Open a report at a phone's width, holding it to what every report promises."""
    page, problems, path = (
        browser.new_page(viewport={"width": 390, "height": 800}),
        [],
        tmp_path / "r.html",
    )
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on(
        "request", lambda r: r.url.startswith((path.as_uri(), "data:")) or problems.append(r.url)
    )

    def open_report(report):
        report.save(path)
        page.goto(path.as_uri())
        assert path.stat().st_size < 1_000_000
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert not page.locator("script").count()
        assert not problems
        return page

    yield open_report
    page.close()


def titles(page):
    return page.locator("figcaption strong").all_inner_texts()


def shown_value(page, metric, column=0):
    row = page.locator(f"tr:has(> th:text-is('{metric}'))").first
    return float(row.locator("b").nth(column).inner_text())


def test_classification(opened):
    table = pl.read_csv(samples.EXAMPLES / "digits.csv")
    accuracy = np.mean(
        table.select("^p_.*$").to_numpy().argmax(axis=1) == table["digit"].to_numpy()
    )
    page = opened(samples.digits(by="ink", worst=3))
    assert f"accuracy is {accuracy:.3f} (95% interval" in page.locator(".answer").inner_text()
    assert shown_value(page, "accuracy") == pytest.approx(accuracy, abs=5e-4)
    assert len(titles(page)) == 7
    order = ["Metrics", "Plots", "By class", "Slices", "By ink", "Worst rows"]
    headings = page.locator("h2").all_inner_texts()
    assert (headings[:6], headings[-1]) == (order, "To reproduce this")
    assert "The share of rows predicted right." in page.inner_text("main")


def test_regression(opened):
    table = pl.read_csv(samples.EXAMPLES / "diabetes.csv")
    page = opened(samples.diabetes())
    expected = metrics.root_mean_squared_error(table["progression"], table["new"])
    assert shown_value(page, "rmse") == pytest.approx(expected, abs=0.05)
    assert titles(page) == ["Predicted against actual", "Errors", "Share within X% of the truth"]


def test_ranking(opened):
    page = opened(samples.ranking())
    expected = metrics.ndcg_score(*samples.lists(), k=10)
    assert shown_value(page, "ndcg@10") == pytest.approx(expected, abs=5e-4)
    assert titles(page) == ["NDCG by depth", "Spread over queries"]


def test_comparison(opened):
    table = pl.read_csv(samples.EXAMPLES / "breast_cancer.csv")
    page = opened(samples.cancer(by="size", max_worse={"brier": 0.01}))
    for column, name in enumerate(["old", "new"]):
        expected = metrics.roc_auc_score(table["diagnosis"] == "malignant", table[name])
        assert shown_value(page, "roc_auc", column) == pytest.approx(expected, abs=5e-4)
    assert page.locator(".answer").inner_text().startswith("Gate passed new is better than old")
    assert "Difference in accuracy by size" in titles(page)


def test_fit(opened):
    page = opened(samples.fitted())
    assert "at objective 0.375" in page.inner_text("main")
    assert "Objective by iteration" in titles(page)


def test_a_thousand_classes(opened):
    page = opened(samples.many_classes())
    assert "The weakest class is 617, with accuracy 0.25" in page.locator(".answer").inner_text()
    assert "617 → 3" in page.locator("svg text").all_text_contents()


def test_text_from_the_data_stays_text(opened):
    page = opened(samples.awkward())
    expected = set(map(printable, samples.AWKWARD))
    assert expected <= set(page.locator("tbody th").all_text_contents())
    assert expected <= set(page.locator("svg text").all_text_contents())
    assert 'Truth "<i>truth"; pred "$p$"' in page.inner_text("header")


def test_the_page_stays_small_whatever_the_data():
    truth, pred = samples.amounts(40_000)
    names = np.array([f"{'<long & wide>' * 9} {k}" for k in range(2000)])
    by = {name: names[np.arange(40_000) // size % 700] for size, name in enumerate("abc", 1)}
    report = eb.evaluate(truth=truth, pred=pred, by=by, worst=5000, metrics="rmse,mae,r2,bias")
    assert len(render(report, "html").encode()) < 1_000_000


@pytest.mark.parametrize(
    "words",
    [
        {"truth": [1], "proba": [0.5]},
        {"truth": [0, 1, 1], "logits": [-np.inf, np.inf, 0], "level": None},
        {"truth": [[0.2, 0.8], [1, 0]], "proba": [[0.5, 0.5], [0.9, 0.1]]},
        {"proba": [[0.5, 0.5], [0.9, 0.1]]},
        {"truth": [0.0, 0.0], "pred": [0.0, 0.0], "task": "regression", "by": {"g": [1, 2]}},
        {"truth": [1e150, -1e150, 0.5], "pred": [1e-300, 2, 0], "metrics": "mae"},
    ],
)
def test_degenerate_data_gets_a_page_with_no_nan(words):
    text = render(eb.evaluate(**words), "html")
    assert "To reproduce this" in text
    assert "nan" not in text.replace("provenance", "")


def test_a_notebook_gets_tables_whose_style_stays_inside_them():
    html = samples.ninety_of_a_hundred()._repr_html_()
    assert "<b>0.900</b> <small>[0.826, 0.945]" in html
    rules = html[html.index("*/") + 2 : html.index("</style>")].split("\n")
    assert all(
        rule.strip().startswith((".errbar", "@media", "}")) for rule in rules if rule.strip()
    )


def test_no_class_is_called_weakest_on_a_difference_that_could_be_chance():
    truth = np.repeat(["a", "b"], 50)
    pred = np.r_[["b"] * 5, truth[5:94], ["a"] * 6]
    assert "weakest" not in answer(eb.evaluate(truth=truth, pred=pred))
