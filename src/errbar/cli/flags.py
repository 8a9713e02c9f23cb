"""Flags, made from the options' declarations, and their way back to the library's keywords."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypeAlias,
    TypeVar,
    cast,
    dataclass_transform,
)

from cyclopts import Group, Parameter

from errbar.data.labels import parse_label
from errbar.engine.task import TASKS
from errbar.errors import InputError, quote
from errbar.inputs.request import InOrder
from errbar.options import KINDS, OPTIONS, TYPES

C = TypeVar("C")
Label: TypeAlias = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


class StrayFlagError(InputError):
    """A word among the files is a flag that the command lacks."""

    def __init__(self, word: str) -> None:
        super().__init__(f"this command has no option {word}")
        self.flag = word.partition("=")[0]


def _refuse_stray_flags(_: object, names: str | tuple[str, ...]) -> None:
    for name in [names] if isinstance(names, str) else names:
        if name.startswith("-") and name != "-":
            raise StrayFlagError(name)


# A path, or "-" for standard input. Letting a hyphen through also lets mistyped flags through.
File: TypeAlias = Annotated[
    str, Parameter(allow_leading_hyphen=True, validator=_refuse_stray_flags)
]


class _Syntax(NamedTuple):
    """How an option is typed, where that differs from Python: its type, its reading, its help."""

    type: Any
    read: Callable[[Any], Any] | None = None
    help: str | None = None


def _models(texts: Sequence[str]) -> str | InOrder:
    if len(set(texts)) < len(texts):  # A model against itself.
        return InOrder({f"{text} ({k})": text for k, text in enumerate(texts, 1)})
    return InOrder({text: text for text in texts}) if texts[1:] else texts[0]


def commas(text: str) -> list[str]:
    """The parts of a comma-separated list."""
    return [part.strip() for part in text.split(",")]


def number(text: str, option: str) -> float:
    """A flag's number."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise InputError(f"`{option}` needs a number, not {quote(text)}")
    return value


def _cut(text: str) -> tuple[str, int | str | list[float]]:
    name, _, parts = text.rpartition("=")
    if not name:
        raise InputError(f"cannot read `cut` {quote(text)}; write age=5 or age=18,40,65")
    if parts.isalpha():
        return name, parts
    return name, int(parts) if parts.isdecimal() else [number(x, "cut") for x in commas(parts) if x]


def _reference(text: str) -> tuple[str, str]:
    name, equals, label = text.partition("=")
    if not (name and equals):
        raise InputError(f"cannot read `reference` {quote(text)}; write group=A or group=rest")
    return name, label


def _thresholds(texts: Sequence[str]) -> Any:
    """Numbers or lists of them, in the order of the models or each after its name and `=`."""
    names, _, values = zip(*(text.rpartition("=") for text in texts), strict=True)
    lists = ([number(x, "threshold") for x in commas(text)] for text in values)
    each = [numbers if numbers[1:] else numbers[0] for numbers in lists]
    if any(names) and not (all(names) and len(set(names)) == len(names)):
        raise InputError("give every `threshold` its own name, as in new=0.3, or none of them")
    return dict(zip(names, each, strict=True)) if any(names) else each if each[1:] else each[0]


_TEXTS = list[str] | None
_SYNTAX = {
    **{
        kind: _Syntax(_TEXTS, _models, f"{OPTIONS[kind].help} Repeat for each model.")
        for kind in KINDS
    },
    "gold": _Syntax(_TEXTS, ",".join, f"{OPTIONS['gold'].help} Repeat for each --value."),
    "qrels": _Syntax(
        str | None, None, "For ranking, judgements kept apart: a TREC file or a table."
    ),
    "task": _Syntax(cast(Any, Literal)[tuple(TASKS)] | None),
    "classes": _Syntax(Label, commas, "The classes (a,b,c), in the order of the columns."),
    "positive": _Syntax(Label),
    "ignore": _Syntax(
        Label,
        lambda text: list(map(parse_label, commas(text))),
        f"{OPTIONS['ignore'].help} Several are a,b.",
    ),
    "class_axis": _Syntax(Annotated[int | None, Parameter(allow_leading_hyphen=True)]),
    "threshold": _Syntax(
        Annotated[_TEXTS, Parameter(allow_leading_hyphen=True)],
        _thresholds,
        "One column is decided positive at or above this: by default 0.5 for `proba`, and 0 for "
        "`logits` and `score`. Repeat for each model; for multilabel, a,b,c is one a label.",
    ),
    "by": _Syntax(
        _TEXTS, None, "Slice by a column. Repeat for several; a,b slices by their crossing."
    ),
    "cut": _Syntax(
        _TEXTS,
        lambda texts: dict(map(_cut, texts)),
        "Cut a slice column: age=5 for quantiles, age=18,40,65 for edges, or date=week (hour, day, "
        "week, month, quarter or year). Repeatable.",
    ),
    "reference": _Syntax(
        _TEXTS,
        lambda texts: dict(map(_reference, texts)),
        "Hold slices against one: group=A, group=rest or date=previous. Repeatable.",
    ),
    "metrics": _Syntax(
        _TEXTS, None, 'Metrics such as f1,ndcg@10; "errbar metrics" lists them. Repeatable.'
    ),
    "level": _Syntax(
        str | None,
        lambda text: None if text.lower() == "none" else number(text, "level"),
        "The confidence level (0.95), or none.",
    ),
    **{
        gate: _Syntax(_TEXTS, None, f"{OPTIONS[gate].help} Repeatable.")
        for gate in ("require", "max_worse", "max_gap")
    },
}
_OWN_FLAGS = (
    "threads scheduler save_state features exclude folds test loss l1 l2 class_weight max_iter tol "
    "multiclass categorical seed predictions keep scale"
)
FLAGS = {
    name: "--" + name.replace("_", "-")
    for name in (*(name for name, option in OPTIONS.items() if option.section), *_OWN_FLAGS.split())
} | {"metrics": "--metric"}
# The most used parts of the help. Any others follow, in the order in which they are first met.
_LEADING = (
    "Training columns",
    "Model",
    "Held-out rows",
    "Columns",
    "Metrics",
    "Slices and groups",
    "Results",
    "Output",
    "Meaning",
    "Files",
)


@cache
def section(name: str) -> Group:
    """A part of the help."""
    return Group.create_ordered(name, sort_key=(*_LEADING, name).index(name))


def under(group: str) -> Parameter:
    """What makes each field of a dataclass a flag in a part of the help."""
    return Parameter(name="*", group=section(group), name_transform=_hyphenated)


def _hyphenated(name: str) -> str:
    return name.replace("_", "-")  # The parser's own spelling of l1 would be --l-1.


def with_flags(message: str) -> str:
    """A message with its keywords, such as `average_over`, rewritten as flags."""
    return re.sub(r"`(\w+)`", lambda match: FLAGS.get(match[1], match[0]), message)


@dataclass_transform(kw_only_default=True)
def flag_set(*options: str, group: str | None = None) -> Callable[[type[C]], type[C]]:
    """Make a class into flags: one for each of its fields, and one for each of these options.

    The fields are listed under `group`, or else Output, and the options under their own sections.
    """

    def made(cls: type[C]) -> type[C]:
        for name in sorted(options, key=lambda name: name != "metrics"):
            if (place := OPTIONS[name].section) is None:
                continue
            plain = _Syntax(str | None if TYPES[name] is Any else TYPES[name] | None)
            kind, _, help = _SYNTAX.get(name, plain)
            flag = Parameter(
                name=FLAGS[name],
                help=with_flags(help or OPTIONS[name].help),
                group=section(place),
                negative=f"--no-{name}" if TYPES[name] == bool | None else (),
            )
            cls.__annotations__[name] = Annotated[kind, flag]
            setattr(cls, name, None)
        return under(group or "Output")(dataclass(kw_only=True)(cls))

    return made


def options_in(flags: object) -> dict[str, Any]:
    """The options that were given, as the library takes them."""
    given = {name: x for name, x in vars(flags).items() if name in OPTIONS and x is not None}
    readers = {name: read for name in given if name in _SYNTAX and (read := _SYNTAX[name].read)}
    return given | {name: read(given[name]) for name, read in readers.items()}


@flag_set()
class OutputFlags:
    """Where the report goes."""

    format: Literal["table", "json", "csv", "markdown"] = "table"
    """The format of standard output."""
    output: Annotated[list[str], Parameter(name=("--output", "-o"))] = field(default_factory=list)
    """Also write a .html, .json, .csv, .md or .txt file. Repeatable."""
