"""The words for labels, slices, counts and p-values, which every format shares."""

import math
from collections.abc import Iterable

from errbar.arrays import Label
from errbar.data.labels import as_text
from errbar.engine.estimate import percent
from errbar.engine.results import Difference, Record, Result, Slice

NULL = "(null)"


def label_name(label: Label | None) -> str:
    """A class or a slice's value, such that the null and blank text can be seen."""
    text = as_text(label)
    if text is None:
        return NULL
    return text if text and text == text.strip() and text != NULL else f'"{text}"'


def slice_name(where: Slice) -> str:
    """A slice with its columns: "country=NO, device=phone"."""
    named = ((column, label_name(value)) for column, value in where.items())
    return ", ".join(k + (" " if x.startswith(("< ", ">= ")) else "=") + x for k, x in named)


def slice_values(where: Slice) -> str:
    """A slice without its columns: "NO, phone"."""
    return ", ".join(map(label_name, where.values()))


def place(record: Record) -> str:
    """A result's slice and class, or nothing if it is of the whole data."""
    label = "" if record.label is None else f"{record.asked.part} {label_name(record.label)}"
    return ", ".join(filter(None, [slice_name(record.slice), label]))


def model_of(record: Result | Difference) -> str:
    """The model that a record is about."""
    return record.model if isinstance(record, Result) else record.candidate


def short_name(record: Record) -> str:
    """A metric's name beside a class, where it goes without saying that it is for each class."""
    if record.label is None:
        return record.metric
    return record.metric.replace("(average=none)", "").removeprefix("per_class_")


def series(words: Iterable[str], most: int = 6) -> str:
    """Distinct words as "a, b and c", or as the first few and how many more."""
    every = list(dict.fromkeys(words))
    if len(every) > most:
        every[most - 1 :] = [f"{len(every) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(every[:-1]), *every[-1:]]))


def sentences(*texts: str) -> str:
    """Those that are not empty, as a paragraph."""
    return " ".join(filter(None, texts))


def shortened(text: str, most: int) -> str:
    """Text cut in the middle, since names that are alike often differ at one end."""
    if len(text) <= most:
        return text
    tail = (most - 1) // 3
    return f"{text[: most - 1 - tail]}…{text[len(text) - tail :]}"


def amount(number: float) -> str:
    """A count, a weight or any other number that has no interval."""
    if math.isnan(number):
        return "undefined"
    whole = abs(number) < 1e15 and (number % 1 == 0 or abs(number) >= 1000)
    return f"{number + 0:,.0f}" if whole else f"{number:.4g}"


def roughly(number: float, digits: int = 2) -> str:
    """An amount to a few significant digits."""
    return amount(float(f"{number:.{digits}g}"))


def p_value(p: float | None) -> str:
    """A p-value to the digits that matter."""
    if p is None or math.isnan(p):
        return ""
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def with_interval(heading: str, level: float | None) -> str:
    """A column's heading, and what its brackets hold."""
    return heading if level is None else f"{heading} [{percent(level)} interval]"


def option_text(value: object) -> str:
    """An option's value as it is written in a metric's spelling."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.10g}" if isinstance(value, float) else str(value)
