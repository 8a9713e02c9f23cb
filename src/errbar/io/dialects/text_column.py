"""Turning a column of text into numbers, labels or ids.

Two things about a value depend on the rest of its column: whether 1,234 is a thousand, and
whether NA is a class. Each is settled once, by reading as far down the column as it takes.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from errbar.arrays import Array
from errbar.caching import cached_property
from errbar.data.durations import seconds_note
from errbar.data.profile import MOST_GUESSED_CLASSES
from errbar.data.source import HEAD_ROWS, Column, Locate, SliceColumn
from errbar.errors import InputError, quote
from errbar.io.dialects import durations, numbers
from errbar.notes import Note

_PADDING = " \t\n\r\0\xa0\u2009\u200b\u202f\u3000\ufeff"
_PLAIN_FRACTION = r"^-?(0\.[0-9]|[0-9]+\.([0-9]{1,2}|[0-9]{4,})$)"
_ONE_ITEM = r"""^\[+\s*("(?:[^"\\]|\\.)*"|'[^'\\]*'|-?[0-9][0-9.]*|(?i:true|false))\s*\]+$"""
_WITH_UNIT = r"^-?[0-9][0-9.,]*\s*[^0-9]{1,8}$"


def stripped(text: pl.Series) -> pl.Series:
    """Text without the spaces around it, and null where nothing is left."""
    text = text.str.strip_chars(_PADDING)
    return text.set(empty, None) if (empty := text == "").any() else text


def as_ids(text: pl.Series) -> pl.Series:
    """Text as ids. An id of 12.0 is 12 after a spell in a column of floats."""
    return _tidy(text).str.replace(r"^(0|-?[1-9][0-9]*)\.0$", "${1}")


class TextColumn:
    """How one column of one file is written.

    `scan` reads the whole column afresh. `fallback` gives the decimal mark, if there is one to
    go by, for a column in which some value could have either and none shows which. `numeric`
    says whether the column `is_numeric` over all the parts of its table.
    """

    def __init__(
        self,
        name: str,
        scan: Callable[[], Iterator[pl.Series]],
        decimal: str | None,
        fallback: Callable[[], str | None],
        numeric: Callable[[], bool],
    ) -> None:
        self._what, self._scan = f"column {quote(name)}", scan
        self._decimal, self._fallback = decimal, fallback
        self._numeric = numeric
        self._guessed_from: pl.Series | None = None
        self.holds_durations = False

    def notes(self, file: str, *, points: bool) -> Iterator[Note]:
        """A decimal mark that was guessed, unless it is a point where `points` are the rule."""
        if self.holds_durations:
            yield seconds_note(self._what)
        if (text := self._guessed_from) is None:
            return
        # What writes 1.200 for a fraction writes 950 as 950.000.
        uneven = text.str.contains(r"[.,]..0$").any() and not text.str.contains("[.,]").all()
        odd = self._decimal == "." and (uneven or not points)
        if odd or self._decimal == "," or text.str.contains(",").any():
            message = (
                f"nothing in {self._what} of {file} shows its decimal mark, which was taken to be "
                f"'{self._decimal}'; if that is wrong, pass `decimal`"
            )
            thousands = text.str.contains(",").any()
            yield Note("decimal_mark", "warning" if odd and not thousands else "info", message)

    def floats(self, text: pl.Series) -> Array:
        """Some of the column, with NaN for whatever is not a number."""
        return numbers.parse(stripped(text), self._decimal or ".").to_numpy()

    def decimals(self, cell: str) -> int:
        """How many decimals a number of this column is written to."""
        found = re.search(rf"[{self._decimal or '.'}]([0-9]*)", cell)
        power = re.search(r"[eE]([-+]?[0-9]{1,2})$", cell)
        return len(found[1] if found else "") + 2 * ("%" in cell) - int(power[1] if power else 0)

    def quick_type(self, head: pl.Series) -> type[pl.DataType]:
        """A type under which any value that parses at all is the number that `read` gives."""
        if head.dtype != pl.String:
            return pl.String
        if self._decimal is None and head.str.contains(_PLAIN_FRACTION).any():
            self._decimal = "."
        if self._decimal == ".":
            return pl.Float64
        return pl.String if head.str.contains("[.,eE]").any() else pl.Int64

    def read(self, text: pl.Series, column: Column, locate: Locate) -> Any:
        """Some of the column, as a `Batch` holds it."""
        if (reading := column.reading) == "text":
            return as_ids(text)
        if reading == "label":
            return self._labels(text, nulls=not isinstance(column, SliceColumn))
        text = stripped(text)
        if text.drop_nulls().head(1).str.contains(r"""^\[+\s*["']""").any():
            items = _unwrapped(text)
            text = (
                text if (items == text).filter(~numbers.is_missing(text)).any() else stripped(items)
            )
        if text.drop_nulls().head(1).str.starts_with("[").any():
            lists = self._lists(text, locate, strict=reading == "number")
            return self._labels(text) if lists is None else lists
        values = self._numbers(text, locate)
        if values.has_nulls() and (unread := values.is_null() & ~numbers.is_missing(text)).any():
            if (lengths := self._seconds(text, values, reading)) is not None:
                return lengths
            if reading == "auto":
                return self._mixed(text, values, locate)
            values = values.fill_null(numbers.as_truth_values(text))
            if (unread := unread & values.is_null()).any():
                raise self._not_a_number(text, int(unread.arg_true()[0]), locate)
        if reading == "auto" and values.null_count() == len(values):
            return self._labels(text)
        return values.to_numpy()

    def _seconds(self, text: pl.Series, values: pl.Series, reading: str) -> Array | None:
        """Text that has no numbers, but only durations."""
        given = ~numbers.is_missing(text)
        first, plain = text.filter(given).head(1), durations.PLAINLY_DURATION
        if reading == "auto" and not first.str.contains(plain).all():
            return None
        if values.count() or ((lengths := durations.seconds(text)).is_null() & given).any():
            return None
        self.holds_durations = True
        return lengths.to_numpy()

    def _numbers(self, text: pl.Series, locate: Locate) -> pl.Series:
        if self._decimal is None:
            proved, doubtful = _marks(text)
            if proved or len(doubtful):
                self._guessed_from = None if self._first_mark else text
                self._decimal = self._first_mark or self._fallback()
                if self._decimal is None:
                    place = locate(int((text == doubtful[0]).arg_true()[0]))
                    raise InputError(
                        f"{self._what} holds {quote(doubtful[0])} at {place}, whose mark could "
                        "be a decimal one or part the thousands; pass `decimal` as '.' or ','"
                    )
        return numbers.parse(text, self._decimal or ".")

    @cached_property
    def _first_mark(self) -> str | None:
        for text in self._scan():
            if proved := _marks(stripped(text))[0]:
                return "." if "." in proved else ","
        return None

    def _not_a_number(self, text: pl.Series, row: int, locate: Locate) -> InputError:
        start = f"{self._what} holds {quote(text[row])} at {locate(row)}"
        if numbers.decimal_marks(text[row : row + 1])[0]:
            return InputError(
                f"{start}, but its decimal mark is taken to be '{self._decimal}'; write all its "
                "numbers one way, or pass `decimal`"
            )
        return InputError(f"{start}, which is text, not a number; correct it, or leave it empty")

    def _mixed(self, text: pl.Series, values: pl.Series, locate: Locate) -> pl.Series:
        """Labels, with any numbers among them spelled so that a profile knows them as such."""
        units = text.str.contains(_WITH_UNIT) & values.is_null()
        if 2 * units.sum() > len(text) and text.n_unique() > MOST_GUESSED_CLASSES:
            row = int(units.arg_true()[0])
            raise InputError(
                f"{self._what} holds {quote(text[row])} at {locate(row)}, a number with text "
                "beside it; remove the text or, if these are classes, set `task` to classification"
            )
        return values.cast(pl.String).fill_null(text)

    def _lists(self, text: pl.Series, locate: Locate, *, strict: bool) -> pl.Series | None:
        """Lists as Python, JSON and NumPy print them. Unless `strict`, None for [such] labels."""
        items = text.str.extract_all(r"[^\[\],\s]+")
        lists = items.cast(pl.List(pl.Float64), strict=False)
        whole = text.str.contains(r"^\[[^\[\]]*\]$") & (
            lists.list.drop_nulls().list.len() == items.list.len()
        )
        absent = numbers.is_missing(text)
        if not (bad := ~whole & ~absent).any():
            return pl.select(pl.when(~absent).then(lists)).to_series()
        row = int(bad.arg_true()[0])
        if not strict and not text[row].startswith(('["', "['")):
            return None
        if not strict:
            with suppress(pl.exceptions.ComputeError):
                return text.set(absent, None).str.json_decode(pl.List(pl.String))
        raise InputError(
            f"{self._what} holds {quote(text[row])} at {locate(row)}, which is not a list of "
            "numbers or JSON strings; correct it, or for lists of labels set `task` to multilabel"
        )

    def _labels(self, text: pl.Series, *, nulls: bool = True) -> Any:
        if (digits := _lone_digits(text)) is not None:
            return digits
        coded, distinct = _coded(text)
        labels = _tidy(distinct)
        if labels.str.starts_with("[").any():
            labels = _tidy(_unwrapped(labels))
        absent = numbers.is_missing(labels) & labels.is_not_null()
        if nulls and absent.any() and self._numeric():
            labels = labels.set(absent, None)
        if labels.str.contains(r"^[-+]?[0-9]+,[0-9]+$").any() and self._comma_labels:
            labels = labels.str.replace(r"^([-+]?[0-9]+),([0-9]+)$", "${1}.${2}")
        if labels.equals(distinct):
            return coded
        return _coded(labels)[0].gather(coded.to_physical())

    @cached_property
    def _comma_labels(self) -> bool:
        return self._numeric() and (self._decimal or self._first_mark or self._fallback()) == ","


def is_numeric(pieces: Iterable[pl.Series]) -> bool:
    """Whether a column has numbers or truth values, and no other text but missing values."""
    found = False
    for text in pieces:
        text = stripped(text.unique())
        if not numbers.are_numbers(text := text.filter(~numbers.is_missing(text))):
            return False
        found |= len(text) > 0
    return found


def null_spellings(texts: list[str], *, beside_numbers: bool) -> set[str]:
    """Those of a column's texts that stand for the null, as NA does if the rest are numbers."""
    absent = {text for text in texts if text.lower() in numbers.MISSING}
    return absent if absent and is_numeric([pl.Series(texts + ["0"] * beside_numbers)]) else set()


def _marks(text: pl.Series) -> tuple[set[str], pl.Series]:
    """As `decimal_marks`, but one plain fraction settles it, which spares parsing it all twice."""
    plain = text.head(HEAD_ROWS).str.contains(_PLAIN_FRACTION + "[0-9]*$").any()
    return ({"."}, text.clear()) if plain else numbers.decimal_marks(text)


def _unwrapped(text: pl.Series) -> pl.Series:
    """Each list of one item, as JSON or Python writes it, replaced by that item."""
    item = text.str.extract(_ONE_ITEM)
    quoted = ("[" + item + "]").str.json_path_match("$[0]")
    single = item.str.extract("^'(.*)'$")
    return single.fill_null(quoted.zip_with(item.str.starts_with('"'), item)).fill_null(text)


def _lone_digits(text: pl.Series) -> Array | None:
    """Labels that are all one digit long, which is the commonest case and needs no hashing."""
    if text.head(HEAD_ROWS).str.len_bytes().max() != 1:
        return None
    characters = text.cast(pl.Binary).bin.reinterpret(dtype=pl.UInt8)  # Null unless one byte.
    if characters.has_nulls():
        return None
    digits = characters.to_numpy() - np.uint8(ord("0"))
    return digits if digits.max() <= 9 else None


def _coded(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Text as codes, and its distinct values. If the first rows hold them all, one pass does."""
    distinct = text.head(HEAD_ROWS).drop_nulls().unique(maintain_order=True)
    coded = text.cast(pl.Enum(distinct), strict=False)
    if coded.null_count() > text.null_count():
        later = text.filter(coded.is_null()).drop_nulls().unique(maintain_order=True)
        distinct = pl.concat([distinct, later])
        coded = text.cast(pl.Enum(distinct))
    return coded, distinct


def _tidy(text: pl.Series) -> pl.Series:
    """Stripped text, with each accent written one way and every space a plain one."""
    text = stripped(text)
    if text.str.len_bytes().sum() == text.str.len_chars().sum():
        return text
    return text.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
