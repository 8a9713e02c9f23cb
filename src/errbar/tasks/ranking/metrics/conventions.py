"""What every ranking metric shares: the cut-off, and the conventions for ties and relevance."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from errbar.arrays import Array
from errbar.data.rows import Rows
from errbar.estimators.diagnostics import Diagnostic
from errbar.estimators.means import Mean
from errbar.metrics.parameters import Count, Positive
from errbar.metrics.registry import Family
from errbar.summaries.moments import Term
from errbar.tasks.ranking.lists import ALL, Lists, Ranked, Ties

# None leaves a convention to the evaluation as a whole: see `usual_conventions`.
Cutoff: TypeAlias = Count | None
TieRule: TypeAlias = Ties | None
Empty: TypeAlias = Literal["zero", "skip"] | None
MinGrade: TypeAlias = Positive | None
Gain: TypeAlias = Literal["linear", "exponential"] | None

RANKED_LISTS = Family("ranking", "ranking", ("score", "rank", "ranked"))

QUERIES = ("query", "queries")


def usual_conventions(*, qrels: bool) -> dict[str, Any]:
    """The conventions where none is given. With judgements kept apart, they are trec_eval's."""
    return {"gain": "linear", "ties": "trec" if qrels else "average", "empty": "zero"}


def _is_relevant(grades: Array, min_grade: float | None) -> Array:
    """An unjudged item is not."""
    return grades > 0 if min_grade is None else grades >= min_grade


class Queries(NamedTuple):
    """What a formula sees: the lists, the depth `k`, and which grades are relevant."""

    lists: Lists
    k: int
    ties: Ties
    min_grade: float | None

    @property
    def ranked(self) -> Ranked:
        """The lists in order, down to `k` at least."""
        return self.lists.ranked(self.k, self.ties)

    def is_relevant(self, grades: Array) -> Array:
        """Which grades are relevant."""
        return _is_relevant(grades, self.min_grade)

    @property
    def relevant_count(self) -> Array:
        """How many of each query's judgements are relevant, retrieved or not."""
        return self.lists.judged.total(self.is_relevant(self.lists.judged.grades))

    def top_total(self, values: Array, ranked: Ranked | None = None) -> Array:
        """The sum over each query's first `k` positions."""
        ranked = ranked or self.ranked
        if ranked.longest > self.k:
            values = np.where(ranked.position < self.k, values, 0.0)
        return ranked.total(values)


def share(part: Array, whole: Array) -> Array:
    """`part / whole`, and 0 where the whole is."""
    if np.count_nonzero(whole) == len(whole):  # Dividing under a mask takes three times as long.
        return part / whole
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)


def _has_relevant(rows: Rows, _: int, min_grade: float | None) -> Array:
    lists = rows.predictions[0].lists
    if (highest := lists.highest) is not None:
        return _is_relevant(highest, min_grade)
    return lists.judged.any(_is_relevant(lists.judged.grades, min_grade))


def _nothing_relevant(rows: Rows, model: int, min_grade: float | None) -> Array:
    return ~_has_relevant(rows, model, min_grade)


def _has_ties(rows: Rows, model: int, k: int | None) -> Array:
    ranked = rows.predictions[model].lists.top(k or ALL)[1]
    if ranked.ties is None:
        return np.zeros(rows.size, bool)
    return ranked.any(ranked.ties & (ranked.position <= (k or ALL)))


def over_queries(
    formula: Callable[..., Array],
    k: int | None,
    ties: TieRule,
    empty: Empty,
    min_grade: float | None,
    *more: Any,
    estimator: type[Mean] = Mean,
) -> Mean:
    """The mean of `formula(queries, *more)`, with notes on the queries each convention touched."""

    def term(
        rows: Rows, model: int, k: int | None, ties: Ties, grade: float | None, *more: Any
    ) -> Array:
        return formula(Queries(rows.predictions[model].lists, k or ALL, ties, grade), *more)

    term.__name__ = formula.__name__
    settled = {"average": "averaged over their orders", "trec": "ordered by falling item id"}
    how = settled.get(ties or "", "left in input order")
    fate = "left out" if empty == "skip" else "kept; empty=skip would leave them out"
    diagnostics = (
        Diagnostic(
            Term(_has_ties, (k,)), "ties", "info", f"tied scores in {{count}} are {how}", QUERIES
        ),
        Diagnostic(
            Term(_nothing_relevant, (min_grade,)),
            *("empty_queries", "info", f"nothing is relevant in {{count}}: {fate}", QUERIES),
        ),
    )
    keep = Term(_has_relevant, (min_grade,)) if empty == "skip" else None
    return estimator(Term(term, (k, ties, min_grade, *more)), keep=keep, diagnostics=diagnostics)
