"""The outcome of a gate, and of the search for weak slices."""

from collections import Counter
from collections.abc import Iterator

from errbar.engine.gates import Outcome
from errbar.errors import counted
from errbar.reports.data import ReportData
from errbar.reports.document import (
    Block,
    Column,
    Item,
    Number,
    Section,
    Table,
    Tone,
    Word,
    shown,
)
from errbar.reports.selection import MOST_ROWS, gravest_first
from errbar.reports.wording import amount, model_of, p_value, place, series, slice_name

OUTCOME_TONES: dict[Outcome, Tone] = {"failed": "bad", "undecided": "caution", "passed": "good"}


def gate(report: ReportData) -> Iterator[Section]:
    """Each check with its reason, the gravest first."""
    if report.gate is None:
        return
    checks, items = gravest_first(report.gate), []
    for check in checks[:MOST_ROWS]:
        whose = [report.naming(model_of(check.subject), ""), place(check.subject)]
        rule = " for ".join(filter(None, [check.rule, ", ".join(filter(None, whose))]))
        tag = Word(check.outcome, OUTCOME_TONES[check.outcome])
        items.append(Item(tag, f"{rule}: {check.reason}"))
    if failing := dict.fromkeys(slice_name(x.subject.slice) for x in report.gate.failing_slices):
        message = (
            f"only the whole data was judged; with `gate_slices`, "
            f"{counted(len(failing), 'slice')} would fail: {series(failing, 3)}"
        )
        items.append(Item(Word("note", "caution"), message))
    blocks: list[Block] = [items]
    if len(checks) > MOST_ROWS:
        counts = Counter(check.outcome for check in checks)
        tally = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())
        blocks.append(f"The first {MOST_ROWS} of {counted(len(checks), 'check')}: {tally}.")
    yield Section("gate", f"Gate {report.gate.outcome}", blocks)


def weakest_slices(report: ReportData) -> Iterator[Section]:
    """The slices that stand out, or a sentence that none does."""
    if (weak := report.weak) is None:
        return
    columns = [
        Column("slice", lambda one: slice_name(one.slice), "key"),
        Column("n", lambda one: amount(one.estimate.n)),
        Column(weak.metric, lambda one: Number.of(one.estimate), "estimate"),
        Column("the rest", lambda one: shown(one.rest)),
        Column("adjusted p", lambda one: p_value(one.adjusted_p_value)),
    ]
    tables = [Table(columns, list(weak))] if weak else []
    yield Section("slices", f"Weakest slices{report.naming(weak.model)}", [weak.summary, *tables])
