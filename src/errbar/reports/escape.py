"""Keeping text from the data as text, whatever format it is written in."""

import re
from collections.abc import Callable, Mapping

from errbar.errors import printable

_QUOTED_OR_KEYWORD = re.compile(r'"[^"]*"|`(\w+)`')
_NUMBER = re.compile(r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|Infinity)")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
# Only what could make markup, so that log_loss, [0.1, 0.2] and p < 0.05 stay readable as source.
_MARKUP = re.compile(r"[\\`*|&~$]|<(?![\d =])|^>|\](?=[(\[:])|(?<![^\W_])_|_(?![^\W_])")
# GitHub links these even when they are escaped, and a linked @name notifies its owner.
_LINK = re.compile(r"(?:(?<![^\W_])@|#|\bwww)(?=[\w.])|:(?=//|\w+:)|@(?=\w+\.[^\W\d])")


def plain(text: str) -> str:
    """Text on one line, with nothing that acts on a terminal."""
    return text if text.isprintable() else printable(text)


def csv_cell(text: str) -> str:
    """Text that no spreadsheet will run as a formula. Signed numbers stay as they are."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def markdown_text(text: str) -> str:
    """Text that makes no markup, link or mention, and cannot break a table."""
    return _LINK.sub(r"\g<0>&#8203;", _MARKUP.sub(r"\\\g<0>", plain(text)))


def prose(
    message: str, flags: Mapping[str, str], text: Callable[[str], str], code: Callable[[str], str]
) -> str:
    """A message with `code` applied to each keyword, or to its flag, and `text` to the rest.

    What is in double quotes came from the data, and so holds no keyword.
    """
    parts: list[str] = []
    start = 0
    for match in _QUOTED_OR_KEYWORD.finditer(message):
        if word := match[1]:
            parts += text(message[start : match.start()]), code(flags.get(word, word))
            start = match.end()
    return "".join([*parts, text(message[start:])])
