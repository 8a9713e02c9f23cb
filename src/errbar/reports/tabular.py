"""A report as one long table, and as a list of named numbers."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from errbar.data.labels import as_text
from errbar.engine.results import RANKS, RATIOS, Difference, Gap, Record, Slice, Standing
from errbar.errors import printable
from errbar.reports.data import ReportData
from errbar.reports.escape import csv_cell
from errbar.reports.selection import gravest_first
from errbar.reports.wording import label_name, model_of, slice_name

if TYPE_CHECKING:
    import polars as pl

Row = dict[str, str | float | None]

_PLACE = ("label", "metric")
_ESTIMATE = ("value", "low", "high", "n", "method", "notes")
_DIFFERENCE = ("difference", "difference_low", "difference_high", "p_value", "adjusted_p_value")
_GAP = ("gap", "gap_low", "gap_high", "gap_p_value", "gap_adjusted_p_value")
_WITHOUT_LEVEL = ("difference", "gap", "ratio", "rank")
_TEXT = {"model", "slice", *_PLACE, "method", "notes", "baseline", "verdict", "gate"}
_TEXT |= {"difference_method", "difference_notes", "query", "predicted", "feature"}
_TEXT |= {"reference", "gap_verdict"}


def long_table(report: ReportData) -> dict[str, list[Any]]:
    """Columns with a row for each result. Those that nothing fills in are absent."""
    rows = [*_results(report), *_counts(report), *_queries(report), *_fit(report)]
    slices = (f"slice_{name}" for name in report.run.plan.request.slice_columns)
    names = dict.fromkeys(["model", "slice", *slices, *_PLACE, *_ESTIMATE])
    for keys in dict.fromkeys(map(tuple, rows)):
        names |= dict.fromkeys(keys)
    return {name: [row.get(name) for row in rows] for name in names}


def _is_text(column: str) -> bool:
    return column in _TEXT or column.startswith("slice_")


def _where(where: Slice) -> Row:
    values: Row = {f"slice_{name}": as_text(value) for name, value in where.items()}
    return {"slice": slice_name(where) or None, **values}


def _key(record: Record, model: str) -> object:
    return model, record.metric, tuple(record.slice.items()), record.label


def _numbers(found: Difference, names: Sequence[str] = _DIFFERENCE) -> dict[str, float | None]:
    numbers = found.difference, found.low, found.high, found.p_value, found.adjusted_p_value
    return dict(zip(names, numbers, strict=True))


def _gap(gap: Gap) -> dict[str, float | None]:
    ratios = {name: getattr(gap, name) for name in RATIOS if gap.ratio is not None}
    return _numbers(gap, _GAP) | ratios


def _ranks(standing: Standing) -> dict[str, float | None]:
    return {name: getattr(standing, name) for name in RANKS}


def _standings(report: ReportData) -> Iterator[Standing]:
    return (standing for ranking in report.rankings for standing in ranking.standings)


def _differences(report: ReportData) -> Iterable[Difference]:
    """One for each result at most, so a leaderboard gives those from the leader."""
    if report.rankings:
        return filter(None, (standing.from_leader for standing in _standings(report)))
    return report.comparisons


def _results(report: ReportData) -> Iterator[Row]:
    more: dict[object, Row] = defaultdict(dict)
    for standing in _standings(report):
        more[_key(standing.result, standing.model)] |= _ranks(standing)
    for gap in report.gaps:
        more[_key(gap, gap.model)] |= {"reference": slice_name(gap.reference), **_gap(gap)}
        more[_key(gap, gap.model)] |= {"gap_verdict": gap.verdict}
    for found in _differences(report):
        more[_key(found, found.candidate)] |= {
            "baseline": found.baseline,
            **_numbers(found),
            "verdict": found.verdict,
            "difference_method": found.method,
            "difference_notes": " ".join(note.code for note in found.notes) or None,
        }
    for check in gravest_first(report.gate):
        row = more.setdefault(_key(check.subject, model_of(check.subject)), {})
        row.setdefault("gate", check.outcome)
    for result in report.results:
        estimate = result.estimate
        yield {
            "model": result.model,
            **_where(result.slice),
            "label": as_text(result.label),
            "metric": result.metric,
            "value": float(estimate),
            "low": estimate.low,
            "high": estimate.high,
            "n": estimate.n,
            "method": estimate.method,
            "notes": " ".join(note.code for note in estimate.notes) or None,
            **estimate.details,
            **({} if result.no_skill is None else {"no_skill": result.no_skill}),
            **(more.get(_key(result, result.model), {}) if more else {}),
        }


def _counts(report: ReportData) -> Iterator[Row]:
    for one in report.matrices:
        place = {"model": one.model, **_where(one.slice), "metric": "confusion_matrix"}
        for truth, predicted, count in one.matrix.pairs():
            yield place | {"label": as_text(truth), "predicted": as_text(predicted), "value": count}


def _queries(report: ReportData) -> Iterator[Row]:
    for model, queries in report.lookup.queries.items():
        for query, values in queries.items():
            for metric, value in values.items():
                yield {"model": model, "metric": metric, "value": value, "query": query}


def _fit_numbers(report: ReportData) -> dict[str, float]:
    names = ("objective", "loss", "penalty", "iterations", "converged", "nonzero_weights")
    return {name: float(getattr(report.fit, name)) for name in names} if report.fit else {}


def _fit(report: ReportData) -> Iterator[Row]:
    model = report.models[0]
    for name, value in _fit_numbers(report).items():
        yield {"model": model, "metric": f"fit_{name}", "value": value}
    for weight in report.fit.weights if report.fit else ():
        place: Row = {"model": model, "label": weight.label, "feature": weight.feature}
        yield place | {"metric": "fit_weight", "value": weight.value}


def to_csv(report: ReportData) -> str:
    """The long table. An undefined number is an empty cell."""
    table, out = long_table(report), io.StringIO()
    columns = []
    for name, values in table.items():
        if _is_text(name):
            safe = {text: text and _inert(text) for text in set(values)}
            columns.append([safe[text] for text in values])
        else:
            columns.append([x if x == x else None for x in values])
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_inert, table))
    writer.writerows(zip(*columns, strict=True))
    return out.getvalue()


def _inert(text: str) -> str:
    return csv_cell(text if text.isprintable() else printable(text, lines=True))


def to_polars(report: ReportData) -> "pl.DataFrame":
    """The long table in Polars."""
    import polars as pl

    table = long_table(report)
    return pl.DataFrame(
        table, {name: pl.String if _is_text(name) else pl.Float64 for name in table}
    )


def to_pandas(report: ReportData) -> Any:
    """The long table in pandas, built directly so that pyarrow is not needed."""
    import pandas as pd

    table = long_table(report)
    return pd.DataFrame(table).astype({name: float for name in table if not _is_text(name)})


def flat_numbers(report: ReportData, *, slices: bool) -> Iterator[tuple[list[str], str, float]]:
    """Finite or not, every number with its path and, unless it is a value, its own name."""

    def path(record: Record, model: str) -> list[str]:
        label = "" if record.label is None else f"{part}={label_name(record.label)}"
        parts = report.naming(model, ""), slice_name(record.slice), label, record.metric
        return list(filter(None, parts))

    part = report.run.plan.task.parts[0]
    for result in report.results:
        if slices or not result.slice:
            where, estimate = path(result, result.model), result.estimate
            yield where, "", float(estimate)
            if report.level is not None:
                yield from ((where, "low", estimate.low), (where, "high", estimate.high))
    tested = [
        *((x, x.candidate, _numbers(x)) for x in _differences(report)),
        *((gap, gap.model, _gap(gap)) for gap in report.gaps),
        *((x.result, x.model, _ranks(x)) for x in _standings(report)),
    ]
    for record, model, numbers in tested:
        for name, number in numbers.items() if slices or not record.slice else ():
            if number is not None and (report.level is not None or name in _WITHOUT_LEVEL):
                yield path(record, model), name, float(number)
    yield from ((["fit"], name, value) for name, value in _fit_numbers(report).items())
