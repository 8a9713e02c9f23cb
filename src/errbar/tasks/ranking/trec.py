"""Runs and judgements with no header, as TREC and MS MARCO write them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise

import polars as pl

from errbar.caching import cached_property
from errbar.data.source import Batch, Column, Locate, Source
from errbar.errors import InputError, counted, quote
from errbar.inputs.infer_columns import as_flags, plain_name
from errbar.io.text import TextFile
from errbar.notes import Note


@dataclass(frozen=True)
class TrecFormat:
    """The fields that a line must have, and the one that holds its number, if any does."""

    kind: str
    fields: tuple[str, ...]
    number: str | None


RUN = TrecFormat("run", ("query", "Q0", "item", "rank", "score", "tag"), "score")
QRELS = TrecFormat("qrels", ("query", "iteration", "item", "grade"), "grade")
_NO_RANK = ["-", "--", "_", "?", "NA", "None", "null"]
_NUMBER = re.compile(r"[-+]?(\.?\d[-+.\deE]*|inf(inity)?)", re.IGNORECASE)


def layout(start: str, usual: TrecFormat, said: str | None, file: str) -> TrecFormat:
    """The format of a file that starts so: the `usual` one, unless its lines have fewer fields.

    A short run's number is what was `said`, "rank" or "score", or else what its values show.
    """
    lines = _lines(start)
    lines = lines[:-1] if lines[100:] else lines  # The last may be cut short.
    first, place = "".join(lines[:1]).split(), usual.fields.index(str(usual.number))
    if not first or (len(first) >= len(usual.fields) and _is_number(first, place)):
        return usual
    rows = [re.split(r" *\t\s*" if "\t" in lines[0] else r"\s+", line) for line in lines]
    count, filler = len(rows[0]), all(row[1:2] in (["0"], ["Q0"]) for row in rows)
    if usual is QRELS and count in (2, 3):
        graded = count == 3 and not filler
        names = ("query", "item", "grade") if graded else ("query", "iteration", "item")
        return TrecFormat("qrels", names if count == 3 else names[::2], "grade" if graded else None)
    if usual is RUN and count == 5 and filler:
        return TrecFormat("run", RUN.fields[:5], "score")
    if usual is QRELS or not (count == 3 or (count == 4 and not filler)):
        return usual
    if count == 4 and _counts_up(_by_query(rows, 3)) and not _counts_up(_by_query(rows, 2)):
        return TrecFormat("run", ("query", "item", "score", "rank"), said or "rank")
    number = said or _rank_or_score(rows, file)
    return TrecFormat(
        "run", ("query", "item", *([number] if count == 3 else RUN.fields[3:5])), number
    )


def _by_query(rows: Sequence[Sequence[str]], field: int) -> list[list[float]]:
    lists = defaultdict(list)
    for row in rows:
        with suppress(IndexError, ValueError):  # Such a line is refused later, by its number.
            lists[row[0]].append(float(row[field]))
    return list(lists.values())


def _counts_up(lists: Sequence[list[float]]) -> bool:
    rising = all(own[:1] <= [1] and all(a < b for a, b in pairwise(own)) for own in lists)
    return rising and all(x.is_integer() for own in lists for x in own)


def _rank_or_score(rows: Sequence[Sequence[str]], file: str) -> str:
    """Ranks count up from 0 or 1 in each query, and scores are fractions that fall."""
    if _counts_up(lists := _by_query(rows, 2)):
        return "rank"
    falling = all(own == sorted(own, reverse=True) for own in lists)
    if len(rows[0]) == 3 and falling and any(x % 1 for own in lists for x in own):
        return "score"
    raise InputError(
        f"{file} has no header, and its third field does not count up in each query; pass "
        f"{as_flags({'rank': 'rank'})} if the lowest is best, or {as_flags({'score': 'score'})} "
        "to order the items by the last field, highest first"
    )


def _lines(start: str) -> list[str]:
    return [
        text for line in start.split("\n", 5000)[:5000] if (text := line.strip())[:1] not in "#"
    ]


def _is_number(fields: Sequence[str], place: int) -> bool:
    return place < len(fields) and bool(_NUMBER.fullmatch(fields[place]))


class TrecFile(Source):
    """Fields are split at tabs if that gives them all, else at spaces too.

    A line is a comment only if it starts with #, since ids may hold one. As in trec_eval, a whole
    TREC line may have extra fields, and a TREC run is ordered by its scores and not by its ranks.
    """

    def __init__(self, parts: Sequence[TextFile], trec: TrecFormat) -> None:
        self.name = parts[0].name + (f" and {len(parts) - 1:,} more" if parts[1:] else "")
        self.columns = ("query", "item", *filter(None, [trec.number]))
        self.untyped, self.paths = True, [part.file.path for part in parts]
        self._parts, self._trec = parts, trec

    @cached_property
    def rows(self) -> int:
        """An estimate of the number of lines."""
        sample, size = next(self._parts[0].blocks(1 << 16), None), sum(x.size for x in self._parts)
        return 1 + (size * sample.lines // len(sample.data) if sample else 0)

    @property
    def notes(self) -> list[Note]:
        """What was assumed in reading it."""
        notes = [note for part in self._parts for note in part.notes]
        if self._trec not in (RUN, QRELS):
            message = f'{self.name} has no header; its lines are read as "{self._line}"'
            notes.append(Note("assumed_columns", "info", message))
        return notes

    @property
    def _line(self) -> str:
        return " ".join(self._trec.fields)

    def batches(self, wanted: Sequence[Column]) -> Iterator[Batch]:
        """The lines, a block at a time."""
        return (batch for part in self._parts for batch in self._read(part, wanted))

    def _read(self, part: TextFile, wanted: Sequence[Column]) -> Iterator[Batch]:
        entries = 0
        for block, first_line, lines in part.blocks():
            frame = self._regular(block, first_line)
            if frame is None or frame.height != lines:
                frame = self._irregular(block, first_line, part.name)
            entries += frame.height
            if frame.height:
                columns = {column: frame[column.name] for column in wanted}
                yield Batch(columns, frame.height, _locator(part.name, frame["line"]))
        if not entries:
            raise InputError(f"{part.name} has no lines of a {self._trec.kind} file; check it")

    def _regular(self, block: bytes, first_line: int) -> pl.DataFrame | None:
        """The quick way, for lines that all hold just their fields, one separator apart."""
        separator = "\t" if b"\t" in block else " "
        if separator == "\t" and b" " in block:
            return None
        number = self._trec.number
        schema = {
            name: pl.Float64 if name in (number, "rank") else pl.String
            for name in self._trec.fields
        }
        try:
            frame = pl.read_csv(
                block, has_header=False, separator=separator, quote_char=None, schema=schema
            )
        except (pl.exceptions.PolarsError, OSError):
            return None
        if any(frame.null_count().row(0)) or frame["query"].str.starts_with("#").any():
            return None
        if number and frame[number].is_nan().any():
            return None
        return frame.with_row_index("line", first_line)

    def _irregular(self, block: bytes, first_line: int, file: str) -> pl.DataFrame:
        trec = self._trec
        whole = trec in (RUN, QRELS)
        spaced = "^" + r"[ \t]+".join(rf"(?<{name}>[^ \t]+)" for name in trec.fields)
        spaced += "" if whole else "$"
        tabbed = "^" + r" *\t[ \t]*".join(
            rf"(?<{name}>[^ \t]+(?: +[^ \t]+)*)" for name in trec.fields[:-1]
        )
        tabbed += rf" *\t[ \t]*(?<{trec.fields[-1]}>" + (r"[^ \t]+)" if whole else r"[^\t]+)$")
        text = pl.col("text")
        fields = text.str.extract_groups(spaced)
        if b"\t" in block and b" " in block:
            by_tabs = text.str.extract_groups(tabbed)
            fields = pl.when(text.str.contains(tabbed)).then(by_tabs).otherwise(fields)
        frame = (
            pl.Series("text", [block.decode()])
            .str.split("\n")
            .explode()
            .str.strip_chars(" \t\r")
            .to_frame()
            .with_row_index("line", first_line)
            .filter(pl.col("text") != "", ~pl.col("text").str.starts_with("#"))
            .with_columns(fields=fields)
            .unnest("fields")
        )
        numbers = {
            name: frame[name].cast(pl.Float64, strict=False).fill_nan(None)
            for name in filter(None, [trec.number])
        }
        faults = {name: values.is_null() for name, values in numbers.items()}
        if "rank" in trec.fields:  # A space in an id would shift the rank into the score's place.
            unread = frame["rank"].cast(pl.Float64, strict=False).is_null()
            faults.setdefault("rank", unread & ~frame["rank"].is_in(_NO_RANK))
        faulty = pl.select(pl.any_horizontal(frame["query"].is_null(), *faults.values()))
        for row in faulty.to_series().arg_true()[:1]:
            line = frame.row(row, named=True)
            fault = f"it has {counted(len(line['text'].split()), 'field')}"
            if line["query"] is not None:
                field = next(name for name, rows in faults.items() if rows[row])
                fault = f"its {field} is {quote(line[field])}, not a number"
            like = f"a TREC {trec.kind} line" if whole else "going by the first, each line"
            raise InputError(
                f"cannot read line {line['line']} of {file}: {fault}; {like} is "
                f'"{self._line}", and a table needs a header row'
            )
        if trec is QRELS and frame.height and all(map(_is_run_line, islice(frame["text"], 20))):
            raise InputError(f"{file} looks like a run, not judgements; check `qrels`")
        return frame.with_columns(**numbers)


def _is_run_line(text: str) -> bool:
    fields = text.split()
    return len(fields) >= len(RUN.fields) and fields[4].lstrip("-")[:1].isdigit()


def _locator(name: str, lines: pl.Series) -> Locate:
    """Locates a block's rows, keeping their line numbers only if some lines were skipped."""
    unbroken = range(lines[0], lines[-1] + 1)
    numbers = unbroken if len(unbroken) == len(lines) else lines
    return lambda row: f"line {numbers[row]} of {name}"


def header_line(start: str, queries: Collection[str], items: Collection[str]) -> str | None:
    """The line of a file's start that names its columns, given the names its ids might have."""
    for number, line in enumerate(_lines(start)[:30]):
        cells = line.split("\t" if "\t" in line else None)
        short = len(cells) in (3, 4) and "," not in line
        if _is_number(cells, len(cells) - 1 if short else 4):
            continue  # Its tag or an id may be any word.
        fields = set(map(plain_name, re.split(r"[\s,;|:]+", line)))
        named = [bool(fields & set(map(plain_name, names))) for names in (queries, items)]
        if all(named) or (named[0] and not number):  # Below the first line, one may be an id.
            return line
    return None
