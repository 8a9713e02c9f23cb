"""The usual names of a ranking's columns."""

from collections.abc import Mapping
from typing import Any, ClassVar

from errbar.data.source import Source
from errbar.errors import InputError, quote
from errbar.inputs.infer_columns import UsualColumns, as_call, plain_name
from errbar.options import Options

UNNAMED_QUERY = "the query's id"
_GRADES = "grade relevance rel"


class RankingColumns(UsualColumns):
    """A long table of queries, items, grades and scores."""

    names: ClassVar[Mapping[str, str]] = {
        **UsualColumns.names,
        "truth": f"{UsualColumns.names['truth']} {_GRADES}",
        "rank": "rank",
        "ranked": "ranked",
        "query": "query qid queryid",
        "item": "item itemid corpusid doc docid docno document pid",
    }

    def predictions(self, table: Source, truth: Any, truths: Source) -> dict[str, Any]:
        """The column of one model."""
        return self.first(table, "score", "rank", "ranked")

    def refuse_lookalike(self, options: Options, table: Source, truths: Source) -> None:
        """Raise if a table has a column of queries, which the options would ignore."""
        if options["query"] is not None or not (queries := self.matching(table, "query")):
            return
        found = {"query": queries, "item": self.matching(table, "item")}
        named = {option: names[0] for option, names in found.items() if names} | {
            "truth": [*self.matching(truths, "truth"), "COLUMN"][0],
            "score": [*self.matching(table, "score", "pred"), "COLUMN"][0],
        }
        raise InputError(
            f"{table.name} has the column {quote(queries[0])}, so it may hold rankings. If so, "
            f"run: {as_call(table, named)}\nIf not, name `truth` and the prediction."
        )


class RunColumns(RankingColumns):
    """Runs and judgements kept apart, where a "topic" is a query and a judge's "score" a grade."""

    names: ClassVar[Mapping[str, str]] = {
        **RankingColumns.names,
        "query": f"{RankingColumns.names['query']} topic",
        "truth": f"{_GRADES} label score",
        "score": "score",
    }
    # Looked for only where none of the usual names is found.
    fallbacks: ClassVar[Mapping[str, str]] = {"query": "user userid", "truth": "rating relevant"}

    def candidates(self, table: Source, option: str) -> list[str]:
        """The columns that could be an option's.

        In PyTerrier's frames `query` is the text beside `qid`, and `docid` is the index's own
        number for `docno`.
        """
        found = self.matching(table, option)
        names = set(map(plain_name, found))
        lesser = {"query"} if names & {"qid", "queryid"} else {"docid"} if "docno" in names else ()
        others = self.fallbacks.get(option, "").split()
        return [x for x in found if plain_name(x) not in lesser] or [
            x for x in table.columns if plain_name(x) in others
        ]
