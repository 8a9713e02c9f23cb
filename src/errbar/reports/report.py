"""The reports of an evaluation, a comparison and a leaderboard."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from errbar.arrays import Label
from errbar.engine import gates
from errbar.engine.gates import GateResult
from errbar.engine.results import Difference, Paired, Result, Standing
from errbar.engine.slice_finder import Weakest, find_weakest
from errbar.errors import InputError, listing
from errbar.reports.data import ReportData, judge_rules
from errbar.reports.lookup import NoSuchResultError, slice_key, spelled_among
from errbar.reports.wording import slice_name

if TYPE_CHECKING:
    import polars as pl


class BaseReport(ReportData):
    """What evaluations and comparisons share."""

    def estimate(
        self,
        metric: str,
        *,
        model: str | None = None,
        label: Label | None = None,
        slice: Mapping[str, Any] | None = None,
    ) -> Any:
        """One model's `Estimate`, or for a per-class metric a mapping from labels to them.

        `model` is the last one unless given. Any spelling of the metric will do.
        """
        name = self.lookup.model(model)
        if metric == "confusion_matrix":
            for one in self.matrices:
                if one.model == name and slice_key(one.slice) == slice_key(slice):
                    return one.matrix
        found = [r for r in self.lookup.results.find(metric, label, slice) if r.model == name]
        return _one_or_each(found, [result.estimate for result in found], label)

    def weakest(
        self, metric: str | None = None, count: int = 10, *, model: str | None = None
    ) -> Weakest:
        """The slices of the `by` columns, and of their pairs, that are worse than the rest.

        Each is tested against the rest of the data, with a correction for the number tried.
        `metric` is by default the first that has one value and a better direction.
        """
        usable = (own[0] for own in self.single.values() if own[0].asked.metric.better)
        result = self.lookup.results.of_metric(metric)[0] if metric else next(usable, None)
        if result is None:
            raise InputError("`weakest` needs a metric with one value and a better direction")
        name = self.lookup.model(model)
        run, index = (self.tables[name], 0) if self.tables else (self.run, self.models.index(name))
        return find_weakest(run, result.asked, index, count, self.level or 0.95)

    def gap(
        self,
        metric: str,
        *,
        slice: Mapping[str, Any] | None = None,
        label: Label | None = None,
        model: str | None = None,
    ) -> Any:
        """A slice's `Gap` from its reference, or a mapping from labels to them.

        `slice` may be left out if only one has a gap. `model` is the last one unless given.
        """
        if not self.gaps:
            raise NoSuchResultError("the report has no gaps; pass `reference`")
        slices = {slice_key(gap.slice): gap.slice for gap in self.gaps}
        if slice is None and len(slices) == 1:
            slice = self.gaps[0].slice
        name = self.lookup.model(model)
        known = slice_key(spelled_among(slice, slices)) in slices
        found = (
            [x for x in self.lookup.gaps.find(metric, label, slice) if x.model == name]
            if known
            else []
        )
        if not found:
            names = listing(map(slice_name, slices.values()))
            raise NoSuchResultError(f"say which slice; those with a gap are {names}")
        if any(gap.reference != found[0].reference for gap in found):
            raise NoSuchResultError("that slice has a gap for each of its columns; see `gaps`")
        return _one_or_each(found, found, label)

    def max_gap(self, margins: str | Iterable[str] | Mapping[str, float]) -> GateResult:
        """Judge whether every slice is within a margin of its reference: `{"fpr": 0.05}`."""
        return judge_rules(self, gates.margins(margins, "max_gap"), False)

    def require(self, *rules: str, gate_slices: bool = False) -> GateResult:
        """Judge rules by their whole intervals: `assert report.require("accuracy>=0.9")`."""
        return judge_rules(self, gates.requirements(rules), gate_slices)

    def per_query(self, *, model: str | None = None) -> dict[str, dict[str, float]]:
        """Each query's value of each metric. The evaluation must have had `per_query=True`."""
        if not self.lookup.queries:
            raise NoSuchResultError("the queries' values were not kept; pass `per_query`")
        return self.lookup.queries[self.lookup.model(model)]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as the JSON has it."""
        from errbar.reports.json_report import to_dict

        return to_dict(self)

    def to_polars(self) -> "pl.DataFrame":
        """A long table with one row for each result."""
        from errbar.reports.tabular import to_polars

        return to_polars(self)

    def to_pandas(self) -> Any:
        """A long table with one row for each result."""
        from errbar.reports.tabular import to_pandas

        return to_pandas(self)

    def to_flat_dict(
        self, *, slices: bool = True, prefix: str = "", safe: bool = False
    ) -> dict[str, float]:
        """Numbers for an experiment tracker, under keys such as "f1" and "country=NO/f1/low".

        If `safe`, that is "country_NO/f1_low", which MLflow, TensorBoard and W&B all accept.
        """
        from errbar.reports.flat import to_flat_dict

        return to_flat_dict(self, slices=slices, prefix=prefix, safe=safe)

    def to_markdown(self) -> str:
        """The report as Markdown, fit for a pull request."""
        from errbar.reports.formats import render

        return render(self, "markdown")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report in the format that the path's extension names."""
        from errbar.reports.formats import save

        save(self, path)

    def __repr__(self) -> str:
        from errbar.reports.formats import render

        return render(self, "table")

    def _repr_html_(self) -> str:
        from errbar.reports.html import fragment

        return fragment(self)


def _one_or_each(
    records: Sequence[Result | Difference], values: Sequence[Any], label: Label | None
) -> Any:
    if label is not None or records[0].label is None:
        return values[0]
    return {record.label: value for record, value in zip(records, values, strict=True)}


class Report(BaseReport):
    """The results of `evaluate`: `report["log_loss"].high`."""

    def get(
        self,
        metric: str,
        *,
        label: Label | None = None,
        slice: Mapping[str, Any] | None = None,
        model: str | None = None,
    ) -> Any:
        """An `Estimate`, or a mapping from labels to them for a per-class metric."""
        if model is None and len(self.models) > 1:
            raise NoSuchResultError(f"say which model: {listing(self.models)}")
        return self.estimate(metric, model=model, label=label, slice=slice)

    def __getitem__(self, metric: str) -> Any:
        return self.get(metric)


class Comparison(BaseReport):
    """The results of `compare`, against the first model: `comparison["roc_auc"].verdict`."""

    pairs: Paired = True

    def get(
        self,
        metric: str,
        *,
        label: Label | None = None,
        slice: Mapping[str, Any] | None = None,
        candidate: str | None = None,
    ) -> Any:
        """A `Difference`, or a mapping from labels to them for a per-class metric."""
        if candidate not in self.models[1:] and (candidate is not None or len(self.models) > 2):
            raise NoSuchResultError(f"say which candidate: {listing(self.models[1:])}")
        return self._between(self.models[0], self.lookup.model(candidate), metric, label, slice)

    def _between(
        self, old: str, new: str, metric: str, label: Label | None, where: Mapping[str, Any] | None
    ) -> Any:
        found = [
            one if one.baseline == old else one.reversed()
            for one in self.differences.find(metric, label, where)
            if {one.baseline, one.candidate} == {old, new}
        ]
        if not found:
            raise NoSuchResultError(f"there is no difference between {old} and {new} there")
        return _one_or_each(found, found, label)

    def __getitem__(self, metric: str) -> Any:
        return self.get(metric)

    def max_worse(
        self, margins: str | Iterable[str] | Mapping[str, float], *, gate_slices: bool = False
    ) -> GateResult:
        """Judge whether each candidate is no more than a margin worse: `{"rmse": 0.5}`."""
        return judge_rules(self, gates.margins(margins), gate_slices)


class Leaderboard(Comparison):
    """The results of `leaderboard`: `board.leaderboard[0].model`."""

    pairs: Paired = "all"

    @property
    def leaderboard(self) -> tuple[Standing, ...]:
        """Each model's `Standing` on the whole data, best first."""
        return self.rankings[0].standings

    def standings(self, slice: Mapping[str, Any] | None = None) -> tuple[Standing, ...]:
        """The same in a slice."""
        for ranking in self.rankings:
            if slice_key(ranking.standings[0].result.slice) == slice_key(slice):
                return ranking.standings
        raise NoSuchResultError(f"there is no ranking in the slice {slice}; check `by`")

    def get(
        self,
        metric: str,
        *,
        label: Label | None = None,
        slice: Mapping[str, Any] | None = None,
        candidate: str | None = None,
        baseline: str | None = None,
    ) -> Any:
        """The `Difference` between any two models. `baseline` is the first given unless named."""
        if baseline is None:
            return super().get(metric, label=label, slice=slice, candidate=candidate)
        if candidate is None:
            raise NoSuchResultError(f"say which candidate: {listing(self.models)}")
        old, new = self.lookup.model(baseline), self.lookup.model(candidate)
        return self._between(old, new, metric, label, slice)
