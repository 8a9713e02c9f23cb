"""Settling what to fit: the columns' roles, the loss, and which columns are features."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from errbar.data.labels import Labels, parse_label
from errbar.data.profile import Profile
from errbar.data.request import Field, Request
from errbar.data.source import Column, Source
from errbar.engine.task import Task
from errbar.errors import InputError, listing, quote
from errbar.fit.data import FeatureColumns
from errbar.fit.libsvm import LIBSVM_TRUTH, LibsvmSource
from errbar.fit.options import Selection
from errbar.fit.settings import CLASSIFICATION_LOSSES
from errbar.fit.times import time_columns
from errbar.inputs.columns import Columns
from errbar.losses import CrossEntropy, Loss, Squared
from errbar.notes import Note
from errbar.options import Options
from errbar.tasks.choice import settle_task
from errbar.tasks.classification.task import CLASSIFICATION


@dataclass(frozen=True)
class Roles:
    """The columns that are not there to be features."""

    truth: str
    weight: str | None
    cluster: str | None
    average_over: str | None
    id: str | None
    by: tuple[tuple[str, ...], ...]

    @classmethod
    def among(cls, source: Source, options: Options) -> "Roles":
        """The columns that the options name."""
        finder = Columns(source)

        def one(option: str) -> str | None:
            given: Any = options.get(option)
            keys = () if given is None else finder.field(option, given).keys
            if len(keys) > 1:
                raise InputError(
                    f"a fit takes one column as `{option}`, not {listing(keys)}; fit each apart"
                )
            return next(iter(keys), None)

        truth = LIBSVM_TRUTH if isinstance(source, LibsvmSource) else one("truth")
        if truth is None:
            raise InputError(
                f"say which column of {source.name} to predict, as `truth`; it has "
                f"{listing(source.columns, 30)}"
            )
        others = {x: one(x) for x in ("weight", "cluster", "average_over", "id")}
        return cls(truth, by=finder.slicings(options["by"]) if options["by"] else (), **others)

    @property
    def identifiers(self) -> list[str]:
        """The columns that name a row or its group."""
        return [name for name in (self.id, self.cluster, self.average_over) if name is not None]


def settle_loss(source: Source, truth: str, loss: Loss | None, task: Task | None) -> Loss:
    """The loss as given, else the usual one for the task, which the truth may have to show."""
    if loss is None:
        task = task or _guessed_task(source, truth)
        return CrossEntropy() if task is CLASSIFICATION else Squared()
    if task and (task is CLASSIFICATION) != isinstance(loss, CLASSIFICATION_LOSSES):
        raise InputError(f"the {loss.name} loss is not for {task.name}; change `loss` or `task`")
    return loss


def _guessed_task(source: Source, truth: str) -> Task:
    if stray := _text_columns(source, [truth]).get(truth):
        raise InputError(
            f"column {quote(truth)} is mostly numbers but holds {stray}; correct it, or set `task` "
            "to classification or regression"
        )
    return settle_task(Profile(source, Request.of_truth(Field((truth,), None)), whole=True))[0]


def settle_layout(
    source: Source, roles: Roles, selection: Selection, date_format: str | None, classifies: bool
) -> tuple[FeatureColumns, list[Note]]:
    """The features and the kind of each, with a warning where that is in doubt."""
    truth = Column(roles.truth, "label" if classifies else "number")
    if isinstance(source, LibsvmSource):
        if selection.categorical:
            raise InputError("the features of a LIBSVM file are numbers; leave out `categorical`")
        indices = tuple(_chosen(source.features, selection, roles.truth, ()))
        return FeatureColumns(truth, indices, (), libsvm=True), []
    taken = roles.identifiers + ([roles.weight] if roles.weight else [])
    names = _chosen(source, selection, roles.truth, taken)
    forced = set(_expanded(source, "categorical", selection.categorical))
    free = [name for name in names if name not in forced]
    times, notes = time_columns(source, free, date_format)
    texts = _text_columns(source, [name for name in free if name not in times])
    for name, stray in texts.items():
        if stray:
            raise InputError(
                f"column {quote(name)} is mostly numbers but holds {stray}; correct it, or name "
                "the column in `categorical` or `exclude`"
            )
    kinds = forced | texts.keys()
    numbers = tuple(name for name in names if name not in kinds)
    categories = tuple(name for name in names if name in kinds)
    return FeatureColumns(truth, numbers, categories, times=times), notes


def _chosen(source: Source, selection: Selection, truth: str, roles: Collection[str]) -> list[str]:
    """The features, in order. If none is named, every column without a role is one."""
    names = _expanded(source, "features", selection.features)
    if truth in names and any(truth in text.split(",") for text in selection.features):
        raise InputError(f"{quote(truth)} is the `truth`, so cannot be one of the `features`")
    excluded = {truth, *_expanded(source, "exclude", selection.exclude)}
    names = names or [x for x in source.columns if x not in (*roles, source.saved_index)]
    if not (names := [name for name in names if name not in excluded]):
        raise InputError(f"no column of {source.name} is left as a feature; pass `features`")
    return names


def _expanded(source: Source, option: str, given: Sequence[str]) -> list[str]:
    columns = Columns(source)
    return list(dict.fromkeys(key for text in given for key in columns.field(option, text).keys))


def _text_columns(source: Source, names: Sequence[str]) -> dict[str, str | None]:
    """The columns that hold text, judged by all their rows.

    One that is mostly numbers comes with a description of its first text, which is likely a slip.
    """
    wanted = [Column(name, "auto") for name in names]
    numbers, texts, first = Counter[str](), Counter[str](), dict[str, str]()
    for batch in source.batches(wanted) if wanted else ():
        for column in wanted:
            name = column.name
            values = batch.adapted(column)
            if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
                numbers[name] += batch.size
                continue
            if values.shape[1:]:
                raise InputError(
                    f"{column} holds lists of text or of uneven length, which a fit cannot use; "
                    "give it one value a row, or name it in `exclude`"
                )
            labels = Labels.of(values, parse_label)
            counts = np.bincount(labels.codes, minlength=len(labels.values))
            for value, count in zip(labels.values, counts.tolist(), strict=True):
                if isinstance(value, str) and not _is_number(value):
                    texts[name] += count
                    if name not in first:
                        first[name] = f"{quote(value)} at {batch.locate(labels.first_row(value))}"
                elif value is not None:
                    numbers[name] += count
    return {name: first[name] if numbers[name] > texts[name] else None for name in texts}


def _is_number(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text))) and "_" not in text
    except ValueError:
        return False
