"""Notes, each said once however many results it is on."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from errbar.engine.results import Difference, Gap, Result
from errbar.errors import counted
from errbar.notes import Note, Severity
from errbar.reports.data import ReportData
from errbar.reports.document import Item, Word
from errbar.reports.sections import gaps
from errbar.reports.sections.differences import noted
from errbar.reports.sections.estimates import MOST_MODELS, sliced
from errbar.reports.selection import grouped
from errbar.reports.wording import model_of, place, series, slice_name

Subject = Result | Difference
TAGS: dict[Severity, Word] = {"warning": Word("warning", "caution"), "info": Word("note", "quiet")}
# Lists of classes and numbers, with the nouns that they count: what varies within a kind of note.
_PARTICULARS = re.compile(r'(?:"[^"]*"|\d[\d,.e+-]*)(?: \w+)?(?:, | and )?|:.*')


def merged_notes(report: ReportData) -> list[Item]:
    """The warnings, then the other notes; in each, those on the input come first."""
    subjects: dict[Note, list[Subject]] = defaultdict(list)
    for note, subject in _noted(report):
        subjects[note].append(subject)
    few = len(report.models) <= MOST_MODELS  # Or else a note for each would bury the report.
    headline = {note: None for note, own in subjects.items() if few and any(map(_is_whole, own))}
    said = {_kind(note) for note in headline if note.severity == "info"}
    # A note on a headline number keeps its particulars; the others are merged by their kind.
    minor = (note for note in subjects if note not in headline and _kind(note) not in said)
    on_input = grouped(dict.fromkeys(report.notes), lambda note: note if few else _kind(note))
    items = [
        Item(TAGS[first.severity], first.message + f" (and {len(more):,} like it)" * bool(more))
        for first, *more in on_input.values()
    ]
    for first, *others in (*([note] for note in headline), *grouped(minor, _kind).values()):
        own = [subject for note in (first, *others) for subject in subjects[note]]
        about, example = _about(own, report), place(own[0]) or model_of(own[0])
        about += f", such as {example}" * bool(others and not about.endswith(example))
        only_slices = all(subject.slice for subject in own)
        items.append(Item(TAGS[first.severity], f"{about}: {first.message}", only_slices))
    return sorted(items, key=lambda item: item.tag != TAGS["warning"])


def _kind(note: Note) -> tuple[str, str]:
    return note.code, _PARTICULARS.sub("", note.message)


def _noted(report: ReportData) -> Iterator[tuple[Note, Subject]]:
    for result in (*report.whole, *sliced(report)):
        for note in result.estimate.notes:
            yield note, result
    for found in (*noted(report), *gaps.tabled(report)):
        for note in found.notes:
            if note not in (*found.baseline_value.notes, *found.candidate_value.notes):
                yield note, found


def _is_whole(subject: Subject) -> bool:
    return not subject.slice and subject.label is None


def _about(subjects: Sequence[Subject], report: ReportData) -> str:
    """Such as "rmse; rmse and mae in 12 slices"."""
    whole = [subject for subject in subjects if _is_whole(subject)]
    classes = [subject for subject in subjects if not subject.slice and subject.label is not None]
    slices = [subject for subject in subjects if subject.slice]
    places: dict[str, list[str]] = defaultdict(list)
    if whole:
        places[_metrics(whole, report)].append("overall")
    if classes:
        labels = dict.fromkeys(subject.label for subject in classes)
        parts = report.run.plan.task.parts
        which = place(classes[0]) if len(labels) == 1 else counted(len(labels), *parts)
        places[_metrics(classes, report)].append(f"for {which}")
    if slices:
        count = len({tuple(subject.slice.items()) for subject in slices})
        which = slice_name(slices[0].slice) if count == 1 else counted(count, "slice")
        places[_metrics(slices, report)].append(f"in {which}")
    if len(whole) == len(subjects):
        return next(iter(places))
    return "; ".join(f"{metrics} {series(where)}" for metrics, where in places.items())


def _metrics(subjects: Sequence[Subject], report: ReportData) -> str:
    metrics, every = series((subject.metric for subject in subjects), 4), report.models
    if all(isinstance(subject, Gap) for subject in subjects):
        metrics = f"the gap in {metrics}"
    elif all(isinstance(subject, Difference) for subject in subjects):
        metrics, every = f"the difference in {metrics}", every[1:]
    named = {model_of(subject) for subject in subjects}
    whose = series(model for model in every if model in named)
    return metrics if len(named) == len(every) else f"{metrics} of {whose}"
