"""What a report says, apart from any format. Its text is raw: each format escapes it."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from errbar.caching import cached_property
from errbar.engine.estimate import Estimate, rounded
from errbar.engine.results import Difference
from errbar.reports.selection import Chosen
from errbar.reports.wording import sentences

Tone: TypeAlias = Literal["good", "bad", "caution", "quiet"]


class Number(NamedTuple):
    """A number and its interval. A bar that shows them spans `scale`, and has any `mark`.

    `usual` is the half-width that sets the digits of its whole column.
    """

    value: float
    low: float = math.nan
    high: float = math.nan
    warned: bool = False
    signed: bool = False
    scale: tuple[float, float] | None = None
    mark: float | None = None
    usual: float = 0.0

    @classmethod
    def of(cls, found: Estimate | Difference, **fields: Any) -> "Number":
        """An estimate, or a difference with its sign."""
        value = found.difference if isinstance(found, Difference) else float(found)
        warned = any(note.severity == "warning" for note in found.notes)
        return cls(value, found.low, found.high, warned, isinstance(found, Difference), **fields)

    def texts(self) -> tuple[str, ...]:
        """The value, and then both ends if it has an interval."""
        if math.isnan(self.value):
            return ("undefined",)
        texts: tuple[str, ...] = rounded(self.value, self.low, self.high, self.usual)
        if self.signed:
            texts = tuple(f"+{x}" if x[0] != "-" and x.strip("0.") else x for x in texts)
        return texts[:1] if math.isnan(self.low) else texts

    @property
    def shown(self) -> str:
        """The value alone, to the digits that its interval supports."""
        return self.texts()[0]

    @property
    def interval(self) -> str:
        """The interval in brackets, if there is one."""
        ends = ", ".join(self.texts()[1:])
        return f"[{ends}]" if ends else ""


def shown(found: Estimate | Difference) -> str:
    """A value alone, to the digits that its interval supports."""
    return Number.of(found).shown


def usual_arm(estimates: Iterable[Estimate | Difference]) -> float:
    """The half-width that gives some numbers the same digits, so that their order can be read."""
    arms = sorted((x.high - x.low) / 2 for x in estimates if 0 < x.high - x.low < math.inf)
    return arms[len(arms) // 4] if arms else 0.0


class Word(NamedTuple):
    """A word of errbar's own that stands out, such as a verdict."""

    text: str
    tone: Tone


class Explained(NamedTuple):
    """A name, with a line about it for the formats that have room."""

    text: str
    explanation: str


Cell: TypeAlias = str | Number | Word | Explained


class Column(NamedTuple):
    """A heading, and how to make the `cell` of each of a table's entries.

    `key` columns name the row. An `optional` one is left out where the page is narrow, and any is
    left out unless `when` holds.
    """

    heading: str
    cell: Callable[[Any], Cell]
    kind: Literal["key", "text", "amount", "estimate"] = "amount"
    optional: bool = False
    when: object = True


class Table:
    """A row for each entry. If `grouped`, the first column names runs of rows.

    An excerpt has its `whole`, which costs nothing until its rows are read.
    """

    def __init__(
        self,
        columns: Iterable[Column],
        entries: Sequence[Any],
        caption: str = "",
        *,
        grouped: bool = False,
        whole: "Table | None" = None,
    ) -> None:
        self.columns = [column for column in columns if column.when]
        self.entries, self.caption, self.grouped, self.whole = entries, caption, grouped, whole

    @cached_property
    def rows(self) -> list[list[Cell]]:
        """The cells."""
        return [[column.cell(entry) for column in self.columns] for entry in self.entries]

    def excerpt(self, chosen: Chosen, caption: str) -> "Table":
        """The chosen entries, which may be all."""
        entries, whole = chosen.among(self.entries), self if chosen.reason else None
        return Table(self.columns, entries, caption, grouped=self.grouped, whole=whole)

    def head(self, most: int) -> "Table":
        """No more than so many rows, with a caption that says so."""
        if len(self.entries) <= most:
            return self
        more = f"The first {most} of {len(self.entries):,} rows; the JSON has them all."
        return self.excerpt(Chosen(range(most)), sentences(self.caption, more))


class Item(NamedTuple):
    """A message after a tag. A keyword in it is in backticks.

    It is `minor` if it touches none of the numbers for the whole data.
    """

    tag: Word
    message: str
    minor: bool = False


Topic: TypeAlias = Literal["gate", "ranks", "metrics", "gaps", "classes", "slices", "rows", "fit"]
Block: TypeAlias = str | Table | list[Item]


class Section(NamedTuple):
    """Paragraphs, tables and lists under a title."""

    topic: Topic
    title: str
    blocks: Sequence[Block]


class Document(NamedTuple):
    """A `title` that names the task, the `columns` read, what was `settled`, and the rest.

    `verdict` is what the report concludes, and `headline` is the caller's own title.
    """

    title: str
    columns: str
    settled: str
    verdict: str
    sections: Sequence[Section]
    notes: list[Item]
    headline: str = ""

    @property
    def reading(self) -> str:
        """How the input was understood, as one paragraph."""
        return f"{self.columns[:1].upper()}{self.columns[1:]}. {self.settled}".strip()
