"""Gates: rules that pass or fail only when a whole interval says so."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from errbar.engine.estimate import rounded
from errbar.engine.results import Difference, Record, Result
from errbar.errors import InputError, quote
from errbar.notes import Note

Outcome: TypeAlias = Literal["passed", "failed", "undecided"]
_REQUIREMENT = re.compile(r"(.+?)\s*(>=|<=)\s*(\S+)\s*")


class Rule(NamedTuple):
    """A bound on a metric or, if `relation` is "worse by at most", on a difference in it."""

    metric: str
    relation: Literal[">=", "<=", "worse by at most"]
    bound: float

    def __str__(self) -> str:
        return f"{self.metric} {self.relation} {self.bound:g}"


def requirements(given: str | Iterable[str]) -> list[Rule]:
    """Read rules such as "accuracy>=0.9"."""
    rules = []
    for text in [given] if isinstance(given, str) else given:
        if not (match := _REQUIREMENT.fullmatch(text)):
            raise InputError(f"cannot read `require` {quote(text)}; write METRIC>=X or METRIC<=X")
        relation: Literal[">=", "<="] = ">=" if match[2] == ">=" else "<="
        rules.append(Rule(match[1].strip(), relation, _bound(match[3], "require")))
    return rules


def margins(given: str | Iterable[str] | Mapping[str, float]) -> list[Rule]:
    """Read margins, as a mapping or as text such as "rmse=0.5"."""
    pairs: Iterable[tuple[str, object]]
    if isinstance(given, Mapping):
        pairs = given.items()
    else:
        pairs = (
            text.rpartition("=")[::2] for text in ([given] if isinstance(given, str) else given)
        )
    rules = [Rule(name.strip(), "worse by at most", _bound(x, "max_worse")) for name, x in pairs]
    if not all(rule.metric for rule in rules):
        raise InputError("`max_worse` needs a metric and a margin, such as rmse=0.5")
    return rules


def _bound(given: object, word: str) -> float:
    try:
        bound = float(str(given))
    except ValueError:
        bound = math.nan
    if not math.isfinite(bound):
        raise InputError(f"`{word}` needs a number in the metric's units, not {quote(given)}")
    return bound


@dataclass(frozen=True)
class Check:
    """One rule held against one result. An undecided one may know roughly the `rows_needed`."""

    rule: str
    subject: Result | Difference
    outcome: Outcome
    reason: str
    rows_needed: int | None = None

    def __str__(self) -> str:
        subject = self.subject
        model = subject.model if isinstance(subject, Result) else subject.candidate
        return f"{self.outcome}: {self.rule} for {model}{_place(subject)}: {self.reason}"


def _place(record: Record) -> str:
    parts = [f"{name}={quote(value)}" for name, value in record.slice.items()]
    parts += [] if record.label is None else [f"class {quote(record.label)}"]
    return f" ({', '.join(parts)})" if parts else ""


@dataclass(frozen=True, repr=False)
class GateResult:
    """The checks of a gate. It is true only if all passed, so a test can `assert` it."""

    checks: tuple[Check, ...]

    @property
    def outcome(self) -> Outcome:
        """A failure outranks an undecided."""
        outcomes = {check.outcome for check in self.checks}
        return (
            "failed"
            if "failed" in outcomes
            else "passed"
            if outcomes == {"passed"}
            else "undecided"
        )

    @property
    def passed(self) -> bool:
        """Whether every check passed."""
        return self.outcome == "passed"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        shown = [check for check in self.checks if check.outcome == self.outcome][:10]
        return f"gate {self.outcome} ({'; '.join(map(str, shown))})"


def check(rule: Rule, subject: Result | Difference) -> Check:
    """Judge one result by one rule."""
    if isinstance(subject, Result):
        estimate, bound = subject.estimate, rule.bound
        numbers, notes, at_least = (
            (estimate.value, estimate.low, estimate.high),
            estimate.notes,
            rule.relation == ">=",
        )
    elif (better := subject.asked.metric.better) is None:
        raise InputError(
            f"{subject.metric} has no better direction, so `max_worse` cannot judge it"
        )
    else:
        estimate, at_least = subject.candidate_value, better == "higher"
        numbers, notes = (subject.difference, subject.low, subject.high), subject.notes
        bound = -rule.bound if at_least else rule.bound
    value, low, high = numbers
    shown, *ends = rounded(*numbers)
    reason = f"{'the value' if isinstance(subject, Result) else 'the difference'} is {shown}"
    if estimate.level is None or math.isinf(value):
        low = high = value
    elif not math.isnan(low):
        reason += f" ({ends[0]} to {ends[1]})"
    # How far the value and each end lie on the right side of the bound.
    clear, worst, best = (
        x - bound if at_least else bound - x
        for x in ((value, low, high) if at_least else (value, high, low))
    )
    if math.isnan(worst):
        return Check(str(rule), subject, "undecided", f"{reason}: {_why(notes)}")
    if worst >= 0 or best < 0:
        return Check(str(rule), subject, "passed" if worst >= 0 else "failed", reason)
    # An interval narrows as the root of the rows, if the value stays where it is.
    arm = clear - worst if clear > 0 else best - clear
    if clear == 0 or math.isinf(arm):
        why = (
            "it lies on the bound, so no amount of data need decide it"
            if clear == 0
            else _why(notes)
        )
        return Check(str(rule), subject, "undecided", f"{reason}: {why}")
    rows = math.ceil(float(f"{estimate.n * (arm / clear) ** 2 * 1.05:.2g}"))
    units = "queries" if subject.asked.metric.family.task == "ranking" else "rows"
    reason += f"; about {rows:,} {units} would decide it, against {estimate.n:,.0f} now"
    return Check(str(rule), subject, "undecided", reason, rows)


def _why(notes: Iterable[Note]) -> str:
    return next((note.message for note in notes), "it has no finite interval")
