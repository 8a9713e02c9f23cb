"""A sheet of a workbook, read whole."""

import logging
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from errbar.errors import InputError, listing, quote, suggestion
from errbar.io.dialects import headers, totals
from errbar.io.options import ReadOptions
from errbar.io.part import POLARS_ERRORS, Chunk, EmptyFileError, Part, Types, locator
from errbar.io.paths import File, reading
from errbar.notes import Note

# How the library writes a number among text, which it rounds to nine decimals on the way.
_ROUNDED = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]{0,8}[1-9])?$"

# It warns of every empty column, which is no fault here.
logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)


class Sheet(Part):
    """The named sheet, or else the only one that holds a table."""

    def __init__(self, file: File, options: ReadOptions) -> None:
        self.notes: list[Note] = []
        with reading(file.name, fastexcel.FastExcelError, *POLARS_ERRORS):
            self._book = fastexcel.read_excel(Path(file).read_bytes())
            self._sheet = self._choose(file.name, options["sheet"])
            self.name = f"sheet {quote(self._sheet)} of {file.name}"
            self._read(options["header"], options["named"])

    def _load(self, sheet: str, skip: int = 0, **options: Any) -> pl.DataFrame:
        options |= {"header_row": None, "skip_rows": skip, "schema_sample_rows": None}
        return self._book.load_sheet(sheet, **options).to_polars()

    def _choose(self, name: str, asked: str | None) -> str:
        sheets = self._book.sheet_names
        if asked is not None:
            for sheet in sheets:
                if sheet.casefold() == str(asked).casefold():
                    return sheet
            hint = suggestion(str(asked), sheets) or f"; it has {listing(sheets)}"
            raise InputError(f"{name} has no `sheet` {quote(asked)}{hint}")
        if len(sheets) == 1:
            return sheets[0]
        sizes = {sheet: self._book.load_sheet(sheet, header_row=None) for sheet in sheets}
        tables = [sheet for sheet, x in sizes.items() if min(x.width, x.height) > 1]
        if len(tables) != 1:
            raise InputError(f"{name} has the sheets {listing(tables or sheets)}; pass `sheet`")
        message = f"read sheet {quote(tables[0])}, the only table in {name}"
        self.notes.append(Note("sheet", "info", message))
        return tables[0]

    def _read(self, has_header: bool | None, named: Collection[str]) -> None:
        text = self._load(self._sheet, dtypes="string").fill_null("")
        if text.is_empty():
            raise EmptyFileError(self.name)
        filled = text.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
        if not len(rows := filled.arg_true().cast(pl.Int64)):
            raise EmptyFileError(self.name)
        first_rows = text[rows.head(headers.SAMPLE_ROWS)].rows()
        titles = 0 if has_header is False else headers.find_header(first_rows)
        header, place = rows[titles], f"row {rows[titles] + 1} of {self.name}"
        if titles:
            self.notes.append(headers.skipped_note(titles, place))
        self.columns = [headers.column_name(cell) for cell in text.row(header)]
        if has_header is None and headers.is_data(self.columns, named):
            self.notes.append(headers.assumed_data_note(place))
            has_header = False
        if has_header is False:
            self.columns, header = headers.positions(text.width), header - 1
        elif has_header is None:
            self.notes += headers.doubts(self.columns, named, place)
        rows = rows.filter(rows > header)
        self._numbers = (rows + 1).to_numpy()
        self._values: dict[str, pl.Series] = {}
        if not len(rows):
            return
        word = totals.totals_word(last := text.row(rows[-1]))
        word = word if word and sum((column == word).sum() for column in text) <= 1 else None
        self.last_row = totals.LastRow(last, f"row {rows[-1] + 1} of {self.name}", word)
        self.empty_rows = rows[-1] - rows[0] + 1 - len(rows)
        typed = self._load(self._sheet, header + 1)
        exact = self._load(self._sheet, header + 1, dtypes="float")
        for name, column, floats in zip(self.columns, typed, exact, strict=True):
            if column.dtype == pl.String:
                changed = column.str.contains(_ROUNDED) & (
                    column.cast(float, strict=False) != floats
                )
                column = floats.cast(pl.String).zip_with(changed.fill_null(False), column)
            self._values[name] = column.gather(rows - header - 1)

    def count(self) -> int:
        return len(self._numbers)

    def chunks(self, types: Types, rows: int) -> Iterator[Chunk]:
        for start in range(0, self.count(), rows):
            numbers = self._numbers[start : start + rows]
            columns = {name: self._values[name].slice(start, rows) for name in types}
            yield Chunk(columns, len(numbers), locator("row", numbers, self.name))
