"""A document as plain text of a given width, in colour if asked."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from errbar.reports.document import Block, Cell, Column, Document, Item, Number, Table, Word
from errbar.reports.escape import plain, prose
from errbar.reports.wording import series, shortened

_STYLES = {"bold": 1, "quiet": 2, "bad": 31, "good": 32, "caution": 33}
_GAP = "  "
_NARROW_KEY, _MOST_PARTS = 24, 2


class _Span(NamedTuple):
    text: str
    style: str = ""


class _Strip(NamedTuple):
    """A column laid out: the heading and then each row, all of one width."""

    column: Column
    width: int
    lines: list[str]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


class Terminal(NamedTuple):
    """`flags` gives the command line's spelling of each keyword."""

    width: int
    colour: bool
    flags: Mapping[str, str]

    def render(self, document: Document) -> str:
        """The whole report, which ends with any gate since that is the line people look for."""
        opening = self._wrap(f"{document.title}: {document.columns}")
        opening += f"\n{self._wrap(document.settled)}" if document.settled else ""
        parts = [opening.replace(document.title, self._paint(document.title, "bold"), 1)]
        if document.headline:
            parts.insert(0, self._paint(self._wrap(document.headline), "bold"))
        if document.verdict:
            parts.append(self._paint(self._wrap(document.verdict), "bold"))
        ending = [self._items(document.notes)] if document.notes else []
        for section in document.sections:
            lines = [self._paint(self._wrap(section.title), "bold")] if section.title else []
            lines += map(self._block, section.blocks)
            (ending if section.topic == "gate" else parts).append("\n".join(lines))
        return "\n\n".join(parts + ending)

    def _block(self, block: Block) -> str:
        if isinstance(block, Table):
            return self._table(block)
        return self._wrap(block) if isinstance(block, str) else self._items(block)

    def _paint(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.colour and style and text else text

    def _wrap(self, text: str, indent: int = 0) -> str:
        text, room = plain(text), self.width - indent
        while True:  # Wide characters take two cells, which textwrap does not know.
            lines = textwrap.wrap(text, room, break_on_hyphens=False)
            if room < 8 or all(_width(line) <= self.width - indent for line in lines):
                return ("\n" + " " * indent).join(lines)
            room -= 2

    def _items(self, items: Sequence[Item]) -> str:
        tags = [("! " if tag.text == "warning" else "") + tag.text for tag, *_ in items]
        indent = max(map(len, tags)) + len(_GAP)
        return "\n".join(
            self._paint(name, tag.tone)
            + " " * (indent - len(name))
            + self._wrap(prose(message, self.flags, str, _keyword), indent)
            for name, (tag, message, _) in zip(tags, items, strict=True)
        )

    def _parts(self, table: Table, room: int) -> list[Sequence[_Strip]]:
        """The table laid out, with its names shortened if that takes fewer parts."""
        layouts = []
        for most in (*range(self.width // 2, _NARROW_KEY, -4), _NARROW_KEY):
            strips = [
                self._strip(column, [row[index] for row in table.rows], most)
                for index, column in enumerate(table.columns)
                if index >= table.grouped
            ]
            layouts.append(list(_fitted(strips, room)))
            if len(layouts[-1]) == 1:
                break
        return min(layouts, key=len)

    def _table(self, table: Table) -> str:
        indent, caption, blocks = _GAP * table.grouped, table.caption, []
        parts = self._parts(table, self.width - len(indent))
        if table.whole and parts[_MOST_PARTS:]:  # An excerpt should not run on for screens.
            columns = (strip.column for part in parts[_MOST_PARTS:] for strip in part)
            hidden = series(column.heading for column in columns if column.kind != "key")
            parts, caption = parts[:_MOST_PARTS], f"{caption} Other formats also have {hidden}."
        for part in parts:
            heading, *rows = (
                indent + _GAP.join(cells).rstrip()
                for cells in zip(*(strip.lines for strip in part), strict=True)
            )
            lines, group = [heading], None
            for row, line in zip(table.rows, rows, strict=True):
                if table.grouped and row[0] != group:
                    lines.append(self._wrap(str(group := row[0])))
                lines.append(line)
            blocks.append("\n".join(lines))
        closing = [self._paint(self._wrap(caption), "quiet")] if caption else []
        return "\n".join(["\n\n".join(blocks), *closing])

    def _strip(self, column: Column, cells: Sequence[Cell], most: int) -> _Strip:
        if column.kind == "estimate":
            numbers = _aligned([cell for cell in cells if isinstance(cell, Number)])
            rows = [next(numbers) if isinstance(x, Number) else [_span(x, most)] for x in cells]
        else:
            rows = [[_span(cell, most)] for cell in cells]
        # What tells two long names apart is often their end, so cut around the suffix.
        name, *suffix = column.heading.partition(" [")
        room = max(self.width // 2 - len("".join(suffix)), _NARROW_KEY)
        heading = _span(name, room).text + _span("".join(suffix), self.width // 4).text
        rows.insert(0, [_Span(heading, "quiet")])
        widths = [sum(_width(span.text) for span in row) for row in rows]
        width, lines = max(widths), []
        for row, used in zip(rows, widths, strict=True):
            text, padding = "".join(self._paint(*span) for span in row), " " * (width - used)
            lines.append(padding + text if column.kind == "amount" else text + padding)
        return _Strip(column, width, lines)


def _span(cell: Cell, most: int) -> _Span:
    if isinstance(cell, Word):
        return _Span(*cell)
    if isinstance(cell, Number):
        return _Span(cell.shown)
    text = plain(cell if isinstance(cell, str) else cell.text)
    return _Span(shortened(text, most if _width(text) == len(text) else most // 2))


def _keyword(word: str) -> str:
    return word if word.startswith("--") else f"`{word}`"


def _aligned(numbers: Sequence[Number]) -> Iterator[list[_Span]]:
    """Values with their points in line, then the intervals, then the marks of warnings."""
    shown = [number.shown for number in numbers]
    finite = [text for text in shown if text != "undefined"]
    before = max((len(text.partition(".")[0]) for text in finite), default=0)
    values = [" " * (before - len(text.partition(".")[0])) + text for text in shown]
    width = max((len(text) for text in values if "undefined" not in text), default=0)
    for number, value in zip(numbers, values, strict=True):
        spans = [_Span(value)]
        if interval := number.interval:
            spans = [_Span(value.ljust(width + 1)), _Span(interval, "quiet")]
        yield spans + [_Span("!", "caution")] * number.warned


def _fitted(strips: Sequence[_Strip], room: int) -> Iterator[Sequence[_Strip]]:
    """The columns in as many tables as the width takes, each of which repeats the keys."""

    def fits(some: Sequence[_Strip]) -> bool:
        return sum(strip.width + len(_GAP) for strip in some) - len(_GAP) <= room

    if not fits(strips):
        strips = [strip for strip in strips if not strip.column.optional]
    keys = [strip for strip in strips if strip.column.kind == "key"]
    part = list(keys)
    for strip in strips[len(keys) :]:
        if len(part) > len(keys) and not fits([*part, strip]):
            yield part
            part = list(keys)
        part.append(strip)
    yield part
