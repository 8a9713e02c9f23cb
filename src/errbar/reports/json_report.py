"""A report as the JSON document."""

import json
import math
from collections.abc import Iterable
from typing import Any

from errbar.data.labels import as_text
from errbar.engine.estimate import Estimate
from errbar.engine.gates import Check
from errbar.engine.results import RANKS, RATIOS, Difference, Gap, Record, Result, Slice, Standing
from errbar.engine.slice_finder import Weakest
from errbar.notes import Note
from errbar.reports.data import ReportData
from errbar.reports.wording import model_of
from errbar.version import __version__

FORMAT = 1


def strict(number: float | None) -> float | str | None:
    """A number as strict JSON has it."""
    if number is None or math.isfinite(number):
        return number
    return None if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def _strictly(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strictly(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_strictly, value))
    return strict(value) if isinstance(value, float) else value


def to_json(report: ReportData) -> str:
    """The document with a line for each record, which suits diff and grep."""
    encode = json.JSONEncoder(allow_nan=False, check_circular=False).encode

    def member(key: str, value: Any) -> str:
        text = encode(value)
        if value and isinstance(value, list) and isinstance(value[0], dict):
            opening = f'{{"{next(iter(value[0]))}": '  # Its bare quotes cannot be inside a string.
            records = text[1:-1].replace(f"}}, {opening}", f"}},\n    {opening}")
            text = f"[\n    {records}\n  ]"
        return f'  "{key}": {text}'

    return "{\n" + ",\n".join(member(*pair) for pair in to_dict(report).items()) + "\n}"


def to_dict(report: ReportData) -> dict[str, Any]:
    """The JSON document. Keys for what was not asked for are absent."""
    document = {
        "format": FORMAT,
        "version": __version__,
        "task": report.task,
        "level": report.level,
        "rows": report.rows,
        "sources": list(report.sources),
        "models": list(report.models),
        "classes": list(map(as_text, report.classes)),
        "positive": as_text(report.positive),
        "notes": _notes(report.notes),
        "results": list(map(_result, report.results)),
        "comparisons": list(map(_difference, report.comparisons)),
    }
    if report.title is not None:
        document["title"] = report.title
    if report.threshold is not None:
        document["threshold"] = strict(report.threshold)
    if report.rankings:
        document["leaderboard"] = list(map(_standing, report.rankings[0].standings))
    if report.rankings[1:]:
        document["leaderboard_by_slice"] = [
            {"slice": _slice(standing.result.slice), **_standing(standing)}
            for ranking in report.rankings[1:]
            for standing in ranking.standings
        ]
    if report.gaps:
        document["gaps"] = list(map(_gap, report.gaps))
    if report.matrices:
        document["confusion_matrices"] = [
            {"model": one.model, "slice": _slice(one.slice), **one.matrix.to_dict()}
            for one in report.matrices
        ]
    if report.gate is not None:
        document["gate"] = {
            "outcome": report.gate.outcome,
            "checks": list(map(_check, report.gate.checks)),
        }
    if report.weak is not None:
        document["weakest"] = _weakest(report.weak)
    if report.worst:
        document["worst"] = [
            {"model": row.model, "id": row.id, "metric": row.metric, "value": strict(row.value)}
            | {
                name: as_text(value) if report.classes else value
                for name, value in (("truth", row.truth), ("prediction", row.prediction))
            }
            for row in report.worst
        ]
    if report.lookup.queries:
        document["per_query"] = [
            {"model": model, "query": query, "metric": metric, "value": strict(value)}
            for model, queries in report.lookup.queries.items()
            for query, values in queries.items()
            for metric, value in values.items()
        ]
    if report.fit is not None:
        document["fit"] = _strictly(report.fit.to_dict())
    return document


def _notes(notes: Iterable[Note]) -> list[dict[str, str]]:
    return [note.to_dict() for note in notes]


def _slice(where: Slice) -> dict[str, str | None]:
    return {name: as_text(value) for name, value in where.items()}


def _record(record: Record) -> dict[str, Any]:
    return {
        "slice": _slice(record.slice),
        "metric": record.metric,
        "name": record.name,
        "options": _strictly(dict(record.options)) if record.options else {},
        "label": as_text(record.label),
    }


def _estimate(estimate: Estimate) -> dict[str, Any]:
    return {
        "value": strict(float(estimate)),
        "low": strict(estimate.low),
        "high": strict(estimate.high),
        **(_strictly(dict(estimate.details)) if estimate.details else {}),
        "n": estimate.n,
        "method": estimate.method,
        "notes": _notes(estimate.notes),
    }


def _result(result: Result) -> dict[str, Any]:
    return {
        "model": result.model,
        **_record(result),
        **_estimate(result.estimate),
        "no_skill": strict(result.no_skill),
    }


def _standing(standing: Standing) -> dict[str, Any]:
    return (
        {"model": standing.model, "metric": standing.result.metric}
        | {name: strict(getattr(standing.estimate, name)) for name in ("value", "low", "high")}
        | {name: getattr(standing, name) for name in RANKS}
    )


def _gap(gap: Gap) -> dict[str, Any]:
    ratios = {name: strict(getattr(gap, name)) for name in RATIOS if gap.ratio is not None}
    return {"model": gap.model, "reference": _slice(gap.reference)} | _test(gap) | ratios


def _difference(found: Difference) -> dict[str, Any]:
    return {"baseline": found.baseline, "candidate": found.candidate} | _test(found)


def _test(found: Difference) -> dict[str, Any]:
    numbers = ("difference", "low", "high", "p_value", "adjusted_p_value")
    return (
        _record(found)
        | {name: strict(getattr(found, name)) for name in numbers}
        | {"verdict": found.verdict, "method": found.method, "notes": _notes(found.notes)}
        | {"verdict_from": "p_value" if found.adjusted_p_value is None else "adjusted_p_value"}
    )


def _check(check: Check) -> dict[str, Any]:
    outcome = {"outcome": check.outcome, "reason": check.reason, "rows_needed": check.rows_needed}
    return {"rule": check.rule, "model": model_of(check.subject)} | _record(check.subject) | outcome


def _weakest(weak: Weakest) -> dict[str, Any]:
    slices = [
        {"slice": _slice(one.slice), **_estimate(one.estimate), "rest": _estimate(one.rest)}
        | {"p_value": one.p_value, "adjusted_p_value": one.adjusted_p_value}
        for one in weak
    ]
    return {"metric": weak.metric, "model": weak.model, "tried": weak.tried, "slices": slices}
