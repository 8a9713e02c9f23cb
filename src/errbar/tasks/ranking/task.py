"""The task of ranking."""

from collections.abc import Iterator, Sequence
from typing import Any

from errbar.data.profile import Profile
from errbar.data.request import Request
from errbar.data.schema import Schema
from errbar.data.source import Source
from errbar.data.validation import Validator
from errbar.engine.task import Figure, Task, register
from errbar.errors import InputError, quote
from errbar.inputs.resolve import Input
from errbar.metrics.registry import BoundMetric
from errbar.options import Options
from errbar.summaries.base import Spec, Summary
from errbar.summaries.moments import MomentsOf
from errbar.tasks.ranking.columns import UNNAMED_QUERY, RankingColumns
from errbar.tasks.ranking.histograms import ndcg_by_depth, spread_over_queries
from errbar.tasks.ranking.inputs import open_ranking
from errbar.tasks.ranking.lists import ALL
from errbar.tasks.ranking.metrics.conventions import QUERIES
from errbar.tasks.ranking.validation import QueryValidator


class Ranking(Task):
    """Queries that each have a list of items, in a model's order."""

    name = "ranking"
    unit = QUERIES
    options = "query", "item", "qrels", "gain", "ties", "empty", "min_grade", "per_query", "ignore"
    implied_by = ("query", "qrels", "rank", "ranked")
    usual = RankingColumns()
    defaults = ("ndcg@10", "map", "mrr", "precision@10", "recall@100")
    plots_rows = False

    def open(self, data: Any, options: Options) -> Input:
        """A source of whole queries."""
        given = open_ranking(data, options, super().open)
        if options["ignore"] and options["ranked"] is None and not hasattr(given.source, "width"):
            raise InputError(
                "in a ranking, `ignore` marks padding in `ranked` lists, or in one table's lists "
                "or matrices of grades; with a row for each item, leave rows out with `where`"
            )
        return given

    def infer_schema(self, request: Request, profile: Profile) -> Schema:
        """Without `query`, each row is a query and the truth has a grade for each item."""
        if width := getattr(profile.source, "width", None):  # Lists, which may be uneven.
            return Schema(self.name, truth_width=width)
        matrices = request.truth and "query" not in request.columns
        return Schema(self.name, truth_width=profile.truth_width if matrices else 1)

    def validator(
        self, request: Request, schema: Schema, metrics: Sequence[BoundMetric]
    ) -> Validator:
        """What checks each batch, and has it sorted as deep as any metric looks."""
        return QueryValidator(request, schema, max(x.options.get("k") or ALL for x in metrics))

    def check(self, metric: BoundMetric, request: Request, schema: Schema, source: Source) -> None:
        """Refuse a user's own metric, and an order of ties that the source does not have."""
        if metric.is_own:
            raise InputError(
                f"your own metric {metric.spelled} cannot judge rankings; leave it out"
            )
        if (
            not source.ordered
            and (metric.options.get("ties") or request.settings["ties"]) == "first"
        ):
            raise InputError(
                "`ties` of first is not supported on a cluster, where rows have no order; use "
                "average or trec"
            )

    def plot_summaries(
        self, request: Request, schema: Schema, metrics: Sequence[BoundMetric], model: int
    ) -> Iterator[Spec[Summary]]:
        """NDCG at several depths, and the first metric's spread over the queries."""
        for ndcg in ndcg_by_depth(request, metrics).values():
            yield from (x for x in ndcg.estimator.specs((model,)) if isinstance(x, MomentsOf))
        yield spread_over_queries(metrics, model)

    def figures(self) -> Sequence[Figure]:
        """The plots of an HTML report."""
        from errbar.tasks.ranking.figures import FIGURES

        return FIGURES

    def describe_columns(self, request: Request) -> Iterator[str]:
        """The column of queries, if it has a name worth saying."""
        if (query := request.columns.get("query")) not in (None, "query", UNNAMED_QUERY):
            yield f"query {quote(query)}"


RANKING = register(Ranking())
