"""Cumulative gain: graded relevance, summed down the list."""

from functools import lru_cache

import numpy as np

from errbar.arrays import Array
from errbar.errors import InputError
from errbar.estimators.means import Mean
from errbar.metrics.registry import NOT_NEGATIVE, UNIT, metric
from errbar.tasks.ranking.lists import Ranked
from errbar.tasks.ranking.metrics.conventions import (
    RANKED_LISTS,
    Cutoff,
    Empty,
    Gain,
    MinGrade,
    Queries,
    TieRule,
    over_queries,
    share,
)

_LARGEST_EXPONENT = 1000


def _gains(ranked: Ranked, gain: Gain) -> Array:
    grades = np.fmax(ranked.grades, 0.0)  # Neither a negative grade nor an unjudged item gains.
    if gain == "exponential":
        if (top := grades.max(initial=0.0)) > _LARGEST_EXPONENT:
            raise InputError(
                f"a grade of {top:g} is too large for exponential gain; use gain=linear"
            )
        grades = np.where(grades < 1, np.expm1(grades * np.log(2)), np.exp2(grades) - 1)
    return ranked.expected(grades)


def _cg(queries: Queries, gain: Gain) -> Array:
    return queries.top_total(_gains(queries.ranked, gain))


@lru_cache(maxsize=8)
def _discounts(places: int) -> Array:
    return 1 / np.log2(np.arange(2, places + 2))


def _dcg(queries: Queries, gain: Gain, ranked: Ranked | None = None) -> Array:
    ranked = ranked or queries.ranked
    gains = ranked.discounted(_gains(ranked, gain), _discounts(ranked.longest))
    return queries.top_total(gains, ranked)


def _ndcg(queries: Queries, gain: Gain) -> Array:
    best = _dcg(queries, gain, queries.lists.ideal(queries.k))
    return np.minimum(share(_dcg(queries, gain), best), 1.0)


@metric(RANKED_LISTS, better="higher", bounds=NOT_NEGATIVE, main="k")
def cg(
    k: Cutoff = None,
    gain: Gain = None,
    ties: TieRule = None,
    empty: Empty = None,
    min_grade: MinGrade = None,
) -> Mean:
    """Cumulative gain: the sum of the gains in the top `k`.

    The gain is the grade itself (`linear`, the default) or 2^grade - 1 (`exponential`).
    """
    return over_queries(_cg, k, ties, empty, min_grade, gain)


@metric(RANKED_LISTS, better="higher", bounds=NOT_NEGATIVE, main="k")
def dcg(
    k: Cutoff = None,
    gain: Gain = None,
    ties: TieRule = None,
    empty: Empty = None,
    min_grade: MinGrade = None,
) -> Mean:
    """Discounted cumulative gain: each gain in the top `k` divided by log2(rank + 1)."""
    return over_queries(_dcg, k, ties, empty, min_grade, gain)


@metric(RANKED_LISTS, better="higher", bounds=UNIT, main="k")
def ndcg(
    k: Cutoff = None,
    gain: Gain = None,
    ties: TieRule = None,
    empty: Empty = None,
    min_grade: MinGrade = None,
) -> Mean:
    """DCG as a share of the best that the query's judgements allow, retrieved or not.

    As in trec_eval, `min_grade` does not change the gains, only which queries count as empty.
    """
    return over_queries(_ndcg, k, ties, empty, min_grade, gain)
