"""Which class each column stands for. Never decided by sorting, or by the values' range."""

import re
from collections.abc import Collection, Sequence

from errbar.arrays import Label
from errbar.errors import InputError, UnsettledError, listing, quote
from errbar.inputs.labels import as_text, parse_label

# What may precede a class in the name of a lone column: `p_0` is, but `model_0` need not be.
_PROBABILITY_PREFIX = re.compile(
    r"(?:[\W_]*(?:probabilit(?:y|ies)|proba?s?|pred(?:icted|iction|ict)?|pr|p|y|hat|scores?"
    r"|logits?|class|label))*[\W_]*",
    re.IGNORECASE,
)


def classes_of_columns(
    headers: Sequence[str] | None, width: int, labels: Collection[Label], word: str
) -> tuple[Label, ...]:
    """The class of each column: by its name, else by position for a truth in 0..width-1."""
    if headers and (named := classes_by_name(headers, labels)):
        return named
    if all(isinstance(label, int) and 0 <= label < width for label in labels):
        return tuple(range(width))
    columns = f"columns {listing(headers)}" if headers else f"{width} columns"
    raise UnsettledError(
        f"cannot tell which class each of the {columns} of `{word}` stands for, as the truth "
        f"holds {listing(labels)}; pass `classes` in the order of the columns"
    )


def _shared_prefix(texts: Sequence[str]) -> str:
    first, last = min(texts), max(texts)
    return first[: sum(first[: k + 1] == last[: k + 1] for k in range(len(first)))]


def classes_by_name(headers: Sequence[str], labels: Collection[Label]) -> tuple[Label, ...] | None:
    """The headers as classes, less the shortest shared prefix that makes them cover `labels`."""
    shared = _shared_prefix(headers)
    texts = {label: label for label in labels if isinstance(label, str)}
    for cut in range(len(shared) + 1):
        names = [header[cut:] for header in headers]
        parsed = [parse_label(name) for name in names]
        for spelled in (names, parsed) if len(texts) == len(labels) else (parsed,):
            classes = tuple(label for label in spelled if label is not None)
            if len(set(classes)) == len(headers) and set(classes) >= set(labels):
                return classes
    return None


def classes_of_distribution(headers: Sequence[str]) -> tuple[Label, ...]:
    """Classes for a truth with one named column a class: the names after their shared word."""
    prefix = re.sub(r"[^\W_]*$", "", _shared_prefix(headers))
    names = [header[len(prefix) :] for header in headers]
    parsed = tuple(label for name in names if (label := parse_label(name)) is not None)
    return parsed if len(set(parsed)) == len(names) else tuple(names)


def usual_pair(labels: Collection[Label | None]) -> tuple[Label, Label] | None:
    """The conventional negative and positive class, if the labels fit such a pair."""
    if labels and all(isinstance(label, bool) for label in labels):
        return False, True
    return next((pair for pair in ((0, 1), (-1, 1)) if set(labels) <= set(pair)), None)


def class_named_by(header: str, labels: Collection[Label]) -> tuple[Label, bool] | None:
    """The class that a lone column's name ends in, and whether the name leaves no doubt."""
    candidates = {*labels, *(usual_pair(labels) or ())}
    for label in sorted(candidates, key=lambda label: -len(str(label))):
        for text in {str(label), as_text(label) or "", f"{label}.0"}:
            for stem in (header, header.rstrip(")]")):
                if text and stem.endswith(text):
                    prefix = stem.removesuffix(text)
                    if _PROBABILITY_PREFIX.fullmatch(prefix):
                        if isinstance(label, str) and prefix[-1:].isalpha():
                            continue  # The column `prob` is not named after the class "b".
                        return label, True
                    if prefix[-1] in "_. ":
                        return label, False
    return None


def positive_of_column(header: str | None, labels: Collection[Label], word: str) -> Label:
    """The class that a lone column of numbers speaks for, when the caller has not said."""
    pair = usual_pair(labels)
    named = class_named_by(header, labels) if header else None
    if named and (named[1] or (pair and named[0] == pair[1])):
        return named[0]
    if named:
        raise InputError(
            f"the name of column {quote(header)} may or may not mean that it speaks for class "
            f"{quote(named[0])}; pass `positive`"
        )
    if pair:
        return pair[1]
    if len(labels) > 2:
        raise too_many_for_one_column(labels, word)
    raise UnsettledError(
        f"cannot tell which of the classes {listing(labels)} the one column of `{word}` speaks "
        "for; pass `positive`"
    )


def too_many_for_one_column(labels: Collection[Label], word: str) -> InputError:
    """The error for a lone column of numbers against more than two classes."""
    return InputError(
        f"one column of `{word}` needs two classes, one of them `positive`, but there are "
        f"{listing(labels)}; pass one column for each class, or correct the labels"
    )
