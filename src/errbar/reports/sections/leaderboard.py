"""A leaderboard: who leads, and every model in order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from errbar.engine.estimate import Estimate, percent
from errbar.engine.results import Difference, Ranking, Result, Standing
from errbar.errors import counted
from errbar.reports.data import ReportData
from errbar.reports.document import Cell, Column, Number, Section, Table, Word, usual_arm
from errbar.reports.sections import no_skill
from errbar.reports.selection import MOST_ROWS, grouped
from errbar.reports.wording import amount, sentences, series, slice_values, with_interval

T = TypeVar("T")


def contenders(ranking: Ranking) -> list[Standing]:
    """The other models that the first is not shown to beat."""
    others = zip(ranking.standings[1:], ranking.beats[0, 1:], strict=True)
    return [standing for standing, beaten in others if standing.rank and not beaten]


def verdict(report: ReportData) -> str:
    """Who leads, and who cannot be told apart from the leader."""
    first, *others = (ranking := report.rankings[0]).standings
    metric, close = first.result.metric, contenders(ranking)
    if first.rank is None:
        return f"No model can be ranked, since {metric} is undefined for them all."
    level = [standing.model for standing in (first, *others) if standing.rank == 1]
    lead = f"{series(level, 4)} share the lead" if level[1:] else f"{first.model} leads"
    value = Number.of(first.estimate, usual=usual_arm(x.estimate for x in ranking.standings))
    opening = f"{lead} with {metric} {value.shown}"
    if report.level is None:
        return f"{opening}. With no confidence level there are no tests or ranges of rank."
    beaten, close = int(ranking.beats[0].sum()), [x for x in close if x.rank != 1]
    who = first.model if level[1:] else "it"
    if not close:
        rest = {0: "", 1: "the other"}.get(beaten, f"all {beaten:,} others")
        return f"{opening}, and {who} is ahead of {rest}." if rest else f"{opening}."
    names = series((standing.model for standing in close), 4)
    if close[4:]:
        names = f"{len(close):,} other models, led by {series(x.model for x in close[:2])}"
    rest = {0: "", 1: " It is ahead of the one that remains."}.get(
        beaten, f" It is ahead of the remaining {beaten:,}."
    )
    return f"{opening}, but this data cannot tell {who} from {names}.{rest}"


def rank_range(standing: Standing) -> str:
    """The ranks that a model may truly have."""
    best, worst = standing.best_rank, standing.worst_rank
    return "" if best is None else str(best) if best == worst else f"{best} to {worst}"


def _estimates(
    heading: str, entries: Iterable[T], of: Callable[[T], Estimate | Difference | None]
) -> Column:
    """A column of numbers to the same digits, so that their order can be read."""
    usual = usual_arm(found for found in map(of, entries) if found is not None)
    return Column(
        heading,
        lambda x: "" if (found := of(x)) is None else Number.of(found, usual=usual),
        "estimate",
    )


def overall(report: ReportData) -> Iterator[Section]:
    """One table, best first, with any other metrics that have one value."""
    if not report.rankings:
        return
    standings, level = report.rankings[0].standings, report.level
    metric = standings[0].result.metric
    uneven = len({standing.estimate.n for standing in standings}) > 1

    def true_rank(standing: Standing) -> Cell:
        span = rank_range(standing)
        return Word(span, "good") if standing.best_rank == 1 else span

    def beside(results: Sequence[Result]) -> Column:
        by_model = {result.model: result.estimate for result in results}
        return _estimates(results[0].metric, standings, lambda x: by_model[x.model])

    columns = [
        Column("rank", lambda x: str(x.rank or ""), "key"),
        Column("model", lambda x: x.model, "key"),
        _estimates(with_interval(metric, level), standings, lambda x: x.estimate),
        Column("true rank", true_rank, "text", when=level),
        Column("n", lambda x: amount(x.estimate.n), when=uneven),
        _estimates("minus the leader", standings, lambda x: x.from_leader)._replace(optional=True),
        *(beside(own) for name, own in report.single.items() if name != metric),
    ]
    yield Section("ranks", "", [Table(columns, standings, sentences(*_about_ranks(report)))])


def _about_ranks(report: ReportData) -> Iterator[str]:
    standings, _, untested = ranking = report.rankings[0]
    first = standings[0].result
    yield f"{str(first.asked.metric.better).capitalize()} {first.metric} is better."
    if constant := no_skill.cell([standing.result for standing in standings]):
        yield f"The best constant prediction gets {constant}."
    if level := report.level:
        yield f"With {percent(level)} confidence, all the true ranks are in their ranges at once."
        if (pairs := len(standings) * (len(standings) - 1) // 2) > 1:
            yield (
                f"The ranges come from {pairs:,} tests, one for each pair of models, adjusted by "
                "Holm's method."
            )
        unsure = (standing.from_leader for standing in contenders(ranking))
        if any(found.low * found.high > 0 for found in unsure if found):
            yield (
                "That is stricter than one test alone, which would put the leader ahead of more "
                "of them."
            )
        if untested:
            yield f"{counted(untested, 'pair')} had no test, which widens the ranges."
    if any(result.label is not None for result in report.results):
        yield "The results by class are in the JSON and the CSV."


def by_slice(report: ReportData) -> Iterator[Section]:
    """The leader of each slice, and how the leader of the whole does there."""
    slicings = grouped(report.rankings[1:], lambda x: tuple(x.standings[0].result.slice))
    meaning = "Contenders are the other models that cannot be told from the leader."
    for names, rankings in slicings.items():
        table = _leaders(report, rankings, meaning if report.level else "")
        if len(rankings) > MOST_ROWS:
            largest = sorted(rankings, key=lambda x: -x.standings[0].estimate.n)[:MOST_ROWS]
            caption = f"Of {len(rankings):,} slices, the {MOST_ROWS} largest. {table.caption}"
            table = _leaders(report, largest, caption, whole=_leaders(report, rankings))
        yield Section("slices", f"Leaders by {' and '.join(names)}", [table])


def _leaders(
    report: ReportData, rankings: Sequence[Ranking], caption: str = "", whole: Table | None = None
) -> Table:
    best, names = report.rankings[0].standings[0], rankings[0].standings[0].result.slice

    def leader(ranking: Ranking) -> str:
        tied = [standing.model for standing in ranking.standings if standing.rank == 1]
        return f"a tie of {len(tied):,}" if tied[1:] else "".join(tied)

    def rank_of_best(ranking: Ranking) -> str:
        return next(str(x.rank or "") for x in ranking.standings if x.model == best.model)

    columns = [
        Column(", ".join(names), lambda x: slice_values(x.standings[0].result.slice), "key"),
        Column("n", lambda x: amount(x.standings[0].estimate.n)),
        Column("leader", leader, "text"),
        _estimates(best.result.metric, rankings, lambda x: x.standings[0].estimate),
        Column("contenders", lambda x: amount(len(contenders(x))), when=report.level),
        Column("overall leader's rank", rank_of_best, optional=True),
    ]
    return Table(columns, rankings, caption, whole=whole)
