from markdown_it import MarkdownIt

from errbar.errors import printable
from tests.reports import samples

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_text_from_the_data_stays_text_in_its_own_cell():
    tokens = PARSER.parse(samples.awkward().to_markdown())
    inline = [token.children for token in tokens if token.type == "inline"]
    kinds = {child.type for children in inline for child in children}
    assert kinds == {"text", "strong_open", "strong_close"}
    cells = {"".join(c.content for c in children).replace("\u200b", "") for children in inline}
    assert set(map(printable, samples.AWKWARD)) <= cells


def test_nobody_is_mentioned():
    assert "@you" not in samples.awkward().to_markdown()


def test_a_pull_request_sees_the_verdict_and_the_gate_before_any_table():
    text = samples.cancer(metrics="accuracy", max_worse={"accuracy": 0.01}).to_markdown()
    opening = text[: text.index("|")]
    assert "**new is better than old in accuracy.**" in opening
    assert "Gate passed" in opening


def test_a_row_holds_the_value_and_its_interval():
    assert (
        "| accuracy | 0.900 [0.826, 0.945] | 100 |" in samples.ninety_of_a_hundred().to_markdown()
    )


def test_a_long_table_is_folded_and_still_a_table():
    html = PARSER.render(samples.ranking(per_query=True).to_markdown())
    assert html[html.index("<details>") : html.index("</details>")].count("<tr>") == 41
