"""Finding the columns of times among a model's features, and reading them as seconds."""

from collections.abc import Mapping, Sequence

import numpy as np

from errbar.arrays import Array
from errbar.data.source import Batch, Column, Source
from errbar.errors import InputError, quote
from errbar.io.dates import DURATION as DURATION
from errbar.io.dates import FORMATS, ISO, first_stray, likely_formats, parsed_seconds, time_values
from errbar.notes import Note


def time_columns(
    source: Source, names: Sequence[str], date_format: str | None
) -> tuple[dict[str, str], list[Note]]:
    """The format of each column of times, and a warning for each that has no one format.

    A column's first values show which formats are likely, and all its rows must bear one out.
    """
    formats = list(dict.fromkeys([date_format or ISO, *FORMATS]))
    likely, strays = dict[str, list[str]](), dict[tuple[str, str], str]()
    for batch in source.batches([Column(name, "text") for name in names]) if names else ():
        for name in (name for name in names if likely.get(name) != []):
            values = time_values(batch, Column(name, "text"))
            if name not in likely and values.count():
                likely[name] = likely_formats(values, formats)
            for spelling in likely.get(name, ()):
                if stray := first_stray(values, parsed_seconds(values, spelling), batch):
                    strays.setdefault((name, spelling), stray)
        if len(likely) == len(names) and not any(likely.values()):
            break
    found, notes = {}, []
    for name in filter(likely.get, names):
        fitting = [x for x in likely[name] if (name, x) not in strays]
        if fitting[:1] == formats[:1] or (len(fitting) == 1 and "%y" not in fitting[0]):
            found[name] = fitting[0]
            continue
        reason = (
            f"its dates do not show their {'order' if fitting[1:] else 'century'}; to read them as "
            f"numbers, pass --date-format {' or '.join(map(repr, fitting))}"
            if fitting
            else f"among its times it holds {strays[name, likely[name][0]]}; to read them as "
            "numbers, correct that or leave it empty"
        )
        message = f"column {quote(name)} is read as categories, since {reason}"
        notes.append(Note("times_as_categories", "warning", message))
    return found, notes


def seconds(batch: Batch, name: str, spelling: str) -> Array:
    """A column's durations, or its times since 1970 began in UTC, with NaN for null."""
    values = time_values(batch, Column(name, "text"))
    parsed = parsed_seconds(values, spelling)
    if stray := first_stray(values, parsed, batch):
        raise InputError(
            f"column {quote(name)} holds {stray}, where the model needs "
            + (
                "a duration; write it as 1:30:00 or PT1H30M"
                if spelling == DURATION
                else f"a date; write it as {spelling}, or pass its own --date-format"
            )
        )
    return parsed.to_numpy()


def reading_notes(times: Mapping[str, str], columns: Mapping[str, Array], where: str) -> list[Note]:
    """How each column of times was read, with its range, by which a misreading would show."""
    notes = []
    for name, spelling in times.items():
        if not len(known := columns[name][~np.isnan(columns[name])]):
            continue
        if spelling == DURATION:
            reading = f"seconds, from {known.min():,.10g} to {known.max():,.10g}"
        else:
            first, last = (np.datetime64(int(x), "s") for x in (known.min(), known.max()))
            written = "" if spelling == ISO else f", its dates being ISO or {spelling}"
            reading = (
                f"seconds since 1970, from {first} to {last} (UTC if no zone is given){written}"
            )
        notes.append(Note("times", "info", f"read column {quote(name)} of {where} as {reading}"))
    return notes
