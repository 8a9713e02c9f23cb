"""A report as plain data. Renderers and plots read this, and it imports none of them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

from errbar.caching import cached_property
from errbar.engine import gates, unpaired
from errbar.engine.gates import GateResult, Rule
from errbar.engine.measure import find
from errbar.engine.results import Difference, Gap, Paired, Result
from errbar.engine.slice_finder import Weakest
from errbar.engine.state import Run
from errbar.engine.units import WorstRow, sample_size, worst_rows
from errbar.errors import InputError
from errbar.reports.fit_summary import FitSummary
from errbar.reports.lookup import Index, Lookup
from errbar.reports.selection import grouped
from errbar.reports.wording import model_of


class ReportData:
    """All that an evaluation found.

    `results` lists every estimate, the whole data first, and `gaps` any slices' differences from a
    `reference`. `gate` and `weak` hold the outcome of any gates and any search for weak slices that
    the call asked for. `fit` describes the model if errbar fitted it, and `threshold` is
    one that errbar chose. Attributes that the docs do not name serve its own renderers, and may
    change.
    """

    pairs: Paired = False

    def __init__(
        self,
        run: Run | Mapping[str, Run],
        level: float | None,
        sources: Sequence[str] = (),
        reference: Mapping[str, Any] | None = None,
        title: str | None = None,
    ) -> None:
        """Read one run, or a run for each of some unpaired `tables`."""
        self.tables = {} if isinstance(run, Run) else unpaired.named(run)
        self._read = run = run if isinstance(run, Run) else unpaired.stacked(run)
        findings = find(run, level, reference, self.pairs, ranks=self.pairs == "all")
        self.run = unpaired.pooled(run) if self.tables else run
        parts = list(self.tables.values()) or [run]
        self.task = run.plan.schema.task
        self.title = title
        self.level = level
        self.rows = run.state.tallies["rows"]
        self.sources = tuple(sources)
        self.models = tuple(model.name for part in parts for model in part.plan.request.models)
        self.classes, self.positive = findings.classes, findings.positive
        self.notes = findings.notes
        self.results = findings.results
        self.gaps, self.reference_rules = findings.gaps, findings.reference_rules
        self.worst: list[WorstRow] = [row for part in parts for row in worst_rows(part)]
        self.gate: GateResult | None = None
        self.weak: Weakest | None = None
        self.threshold: float | None = None
        self.fit: FitSummary | None = None
        self.rankings, self.matrices = findings.rankings, findings.matrices
        self.lookup = Lookup(parts, findings)
        if not self.rankings:
            self.comparisons = findings.differences

    @cached_property
    def comparisons(self) -> list[Difference]:
        """The differences between models. A leaderboard has many, and works them out when asked."""
        return find(self._read, self.level, pairs=self.pairs).differences

    @cached_property
    def differences(self) -> Index[Difference]:
        """The same by metric and slice."""
        return self.lookup.index(self.comparisons)

    @cached_property
    def whole(self) -> list[Result]:
        """The results on the whole data."""
        return [result for result in self.results if not result.slice]

    @cached_property
    def single(self) -> dict[str, list[Result]]:
        """Each model's result on the whole data, for each metric that has one value."""
        return grouped((r for r in self.whole if r.label is None), lambda result: result.metric)

    def naming(self, model: str, link: str = ", for ") -> str:
        """Words that say which model is meant, unless there is only one."""
        return link + model if len(self.models) > 1 else ""


def judge_rules(report: ReportData, rules: Iterable[Rule], gate_slices: bool) -> GateResult:
    """Hold a report's results to some rules."""
    if gate_slices and not report.run.plan.request.by:
        raise InputError("`gate_slices` needs slices; pass `by`")
    size = sample_size(report.run)
    pairs = [(rule, subject) for rule in rules for subject in _subjects(report, rule)]
    judged = [gate_slices or not s.slice or isinstance(s, Gap) for _, s in pairs]
    gate = GateResult(tuple(gates.check(*pair, size) for pair in compress(pairs, judged)))
    if not gate:
        return gate
    others = (
        gates.check(*pair, size) for pair, done in zip(pairs, judged, strict=True) if not done
    )
    return GateResult(gate.checks, tuple(x for x in others if x.outcome == "failed"))


def _subjects(report: ReportData, rule: Rule) -> Sequence[Result | Difference]:
    if rule.relation == "gap of at most":
        if not report.gaps:
            raise InputError("`max_gap` judges the gaps from a `reference`; pass one")
        subjects: Sequence[Result | Difference] = report.lookup.gaps.of_metric(rule.metric)
    elif rule.relation == "worse by at most":
        if not report.pairs:
            raise InputError("`max_worse` judges a comparison; use `require` for one model")
        found = report.differences.of_metric(rule.metric)
        return [one for one in found if one.baseline == report.models[0]]
    else:
        subjects = report.lookup.results.of_metric(rule.metric)
    return [x for x in subjects if report.pairs is not True or model_of(x) != report.models[0]]
