"""A survey whose questions go to the rows, so that the rows need not come to the driver."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import chain, islice
from operator import attrgetter, methodcaller
from typing import Any, TypeAlias

from errbar.arrays import Label
from errbar.distributed.partitions import Partitions, Piece, carried, joined, raised
from errbar.errors import InputError, UnsettledError
from errbar.inputs.request import Field, Request, Task
from errbar.inputs.source import Column, Source
from errbar.inputs.survey import MOST_CLASSES, Survey

# A piece's data as a source, or None if it has no rows.
Opener: TypeAlias = Callable[[Any], Source | None]
Question: TypeAlias = Callable[[Survey], Any]


class RemoteSurvey(Survey):
    """Answers from the first piece that has rows or, if `whole`, from all of them."""

    def __init__(
        self, partitions: Partitions, opener: Opener, header: Source, request: Request, whole: bool
    ) -> None:
        super().__init__(header, request, whole=whole)
        self._partitions, self._opener = partitions, opener

    def _ask(self, question: Question, join: Callable[[Sequence[Any]], Any] | None = None) -> Any:
        ask = partial(carried, _answer, self._opener, self._request, self._whole, question)
        if join and self._whole:
            answer = self._partitions.fold(ask, partial(joined, partial(_join_given, join)))
        else:
            answer = self._partitions.first(ask)
        if answer is None:
            raise InputError("there are no rows to evaluate; check the input")
        return raised(answer)

    def width(self, field: Field, *, numbers: bool = True) -> int:
        """How many values a field has in each row."""
        if len(field.keys) > 1:
            return len(field.keys)
        return self._ask(methodcaller("width", field, numbers=numbers))

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """The labels in the truth."""
        return self._ask(attrgetter("labels"), _union)

    @cached_property
    def soft(self) -> bool:
        """Whether the truth is a distribution that is not one-hot."""
        return self.truth_width > 1 and self._ask(attrgetter("soft"), any)

    def task(self) -> Task:
        """The task when nothing names it and the only prediction is `pred`."""
        task, doubt = self._ask(_task, max)[1:]
        if doubt:
            raise UnsettledError(doubt)
        return task


def has_rows(source: Source, request: Request) -> bool:
    """Whether a source has any rows. Its columns' lengths are checked on the way."""
    fields = [request.truth, *(f for model in request.models for f in (model.pred, model.numbers))]
    wanted = [Column(key, "auto") for field in fields if field for key in field.keys]
    return bool(source.head([Column(request.query, "text")] if request.query else wanted).size)


def _answer(opener: Opener, request: Request, whole: bool, question: Question, piece: Piece) -> Any:
    source = opener(piece.data)
    return None if source is None else question(Survey(source, request, whole=whole))


def _join_given(join: Callable[[Sequence[Any]], Any], answers: Sequence[Any]) -> Any:
    given = [answer for answer in answers if answer is not None]
    return join(given) if given else None


def _union(parts: Sequence[tuple[Label, ...]]) -> tuple[Label, ...]:
    return tuple(islice(dict.fromkeys(chain(*parts)), MOST_CLASSES + 1))


def _task(survey: Survey) -> tuple[int, str, str]:
    """Ranked so that one piece of amounts settles a doubt, and a doubt outweighs small numbers."""
    try:
        task = survey.task()
    except UnsettledError as error:
        return 1, "", str(error)
    return 2 if task == "regression" else 0, task, ""
