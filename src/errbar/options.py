"""Every option, declared once: its type, default, help and check.

The signatures of the public calls, their stubs, the command's flags, what a state file keeps and
what must agree in a merge all follow from these declarations. The class that holds an option says
which calls take it.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from numbers import Integral, Real
from typing import Annotated, Any, Literal, TypeAlias, TypedDict, TypeVar, cast, get_args

from errbar.errors import InputError, quote, suggestion

F = TypeVar("F", bound=Callable[..., Any])
Check: TypeAlias = Callable[[str, Any], Any]

_COLUMNS, _MEANING, _CONVENTIONS = "Columns", "Meaning", "Ranking conventions"
_SLICES, _RESULTS, _FILES, _METRICS = "Slices and groups", "Results", "Files", "Metrics"


@dataclass(frozen=True)
class Option:
    """What is declared of an option beside its type.

    Attributes:
        section: Its place in the command's help, or None if it has no flag.
        help: What it means. Other options are named in backticks.
        default: Its value when it is not given.
        check: Takes its name and a value, and returns the value to use or raises `InputError`.
        role: "prediction" if it gives a model's predictions, or "column" if it names one column.
        functions: Whether the metric functions take it.
        must_agree: Whether states merge only if they have the same value, or both such a column.
    """

    section: str | None
    help: str
    default: Any = None
    check: Check | None = None
    role: Literal["prediction", "column"] | None = None
    functions: bool = False
    must_agree: bool = False


def _level(name: str, level: object) -> float | None:
    if level is not None and not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"`{name}` must be between 0 and 1, such as 0.95, not {quote(level)}")
    return None if level is None else float(level)


def _count(name: str, count: object) -> int | None:
    if count is not None and not (isinstance(count, Integral) and int(count) >= 0):
        raise InputError(f"`{name}` must be a whole number, such as 10, not {quote(count)}")
    return None if count is None else int(count) or None


def _number(name: str, number: object) -> float:
    if not (isinstance(number, Real) and number == number):
        raise InputError(f"`{name}` must be a number, not {quote(number)}")
    return float(number)


def _thresholds(name: str, given: Any) -> Any:
    named = hasattr(given, "iloc") and list(given.index) != list(range(len(given)))
    if named or isinstance(given, Mapping):
        return {str(key): _thresholds(name, x) for key, x in given.items()}
    if isinstance(given := given.tolist() if hasattr(given, "tolist") else given, list | tuple):
        return tuple(_thresholds(name, x) for x in given)
    return None if given is None else _number(name, given)


def _marks(_: str, given: Any) -> tuple[Any, ...] | None:
    """One value or several, as plain values. NaN is the null."""
    several = isinstance(given := given.tolist() if hasattr(given, "tolist") else given, Iterable)
    each = given if several and not isinstance(given, str) else [] if given is None else [given]
    plain = (x.item() if hasattr(x, "item") else x for x in each)
    return tuple(sorted({x if x == x else None for x in plain}, key=str)) or None


def _axis(name: str, axis: object) -> int | None:
    if axis is not None and not (isinstance(axis, Integral) and int(axis)):
        raise InputError(
            f"`{name}` must be an axis after the first, such as 1 or -1, not {quote(axis)}"
        )
    return None if axis is None else int(axis)


def check_choice(choices: Collection[str], name: str, value: object) -> str:
    """One of some words."""
    if not isinstance(value, str) or value not in choices:
        hint = suggestion(str(value), choices)
        raise InputError(f"`{name}` must be {' or '.join(choices)}, not {quote(value)}{hint}")
    return value


def _prediction(help: str) -> Option:
    return Option(_COLUMNS, help, role="prediction")


def _column(section: str, help: str, *, must_agree: bool = False) -> Option:
    return Option(section, help, role="column", functions=True, must_agree=must_agree)


def _switch(section: str | None, help: str, default: bool = False, **more: Any) -> Option:
    return Option(section, help, default, lambda _, value: bool(value), **more)


def _choice(section: str, help: str, choices: Any, **more: Any) -> Option:
    words = get_args(choices)
    return Option(section, help, words[0], partial(check_choice, words), functions=True, **more)


WeightKind: TypeAlias = Literal["sampling", "frequency"]
Missing: TypeAlias = Literal["error", "drop"]


class BatchOptions(TypedDict, total=False):
    """What comes with each batch of rows: the names of a table's columns, or else arrays."""

    truth: Annotated[
        Any,
        Option(
            _COLUMNS,
            "The true label, value or relevance grade. Several columns are a distribution.",
        ),
    ]
    pred: Annotated[Any, _prediction("The predicted label or value.")]
    proba: Annotated[
        Any, _prediction("Probabilities: one column for the positive class, or one for each class.")
    ]
    logits: Annotated[
        Any, _prediction("Log-odds, or one unnormalised log-probability for each class.")
    ]
    score: Annotated[
        Any, _prediction("Scores on any scale; higher means more likely or more relevant.")
    ]
    value: Annotated[
        Any, _prediction("A number that each row already has, such as a mark or a reward.")
    ]
    rank: Annotated[Any, _prediction("For ranking, the position in the list, lowest first.")]
    ranked: Annotated[Any, _prediction("For ranking, one list of item ids a query, best first.")]
    query: Annotated[Any, _column(_COLUMNS, "For ranking, the list that a row belongs to.")]
    item: Annotated[Any, _column(_COLUMNS, "For ranking, the thing ranked.")]
    qrels: Annotated[
        Any,
        Option(
            _COLUMNS,
            "For ranking, judgements kept apart: a TREC file, a table or a nested dict.",
            functions=True,
        ),
    ]
    gold: Annotated[
        Any,
        _column(
            _COLUMNS, "With `value`, trusted values for a random part of the rows.", must_agree=True
        ),
    ]
    weight: Annotated[Any, _column(_COLUMNS, "Row weights.", must_agree=True)]
    id: Annotated[
        Any,
        _column(
            _COLUMNS,
            "Names each item, to pair rows and for `worst`; it may be several columns. With "
            "`value`, rows that share it are samples of one item.",
        ),
    ]
    by: Annotated[
        Any,
        Option(
            _SLICES,
            'Slices: ["a", "b"] by each, and [("a", "b")] by their crossing. With arrays, {"a": '
            "values}.",
        ),
    ]
    time: Annotated[
        Any,
        _column(
            _SLICES,
            "Orders the rows; those near in time are not independent. Changes intervals only.",
            must_agree=True,
        ),
    ]
    cluster: Annotated[
        Any,
        _column(
            _SLICES,
            "Rows that share this value are not independent; it may be several columns. Changes "
            "intervals only.",
            must_agree=True,
        ),
    ]
    replicate: Annotated[
        Any,
        _column(
            _SLICES,
            "Names independent training runs, such as seeds. The value is their mean.",
            must_agree=True,
        ),
    ]
    average_over: Annotated[
        Any,
        _column(
            _SLICES,
            "Compute each metric within these groups, then average them equally.",
            must_agree=True,
        ),
    ]
    where: Annotated[
        str | None,
        Option(_COLUMNS, "Keep the rows where this SQL expression holds, as in split = 'test'."),
    ]


class Settings(TypedDict, total=False):
    """What the rows mean and what to keep of them. It is fixed before the first, and saved."""

    task: Annotated[
        str | None,
        Option(
            _MEANING,
            "Needed for multilabel, and where the values could be classes or amounts.",
            functions=True,
        ),
    ]
    classes: Annotated[
        Any, Option(_MEANING, "The classes, in the order of the columns.", functions=True)
    ]
    positive: Annotated[Any, Option(_MEANING, "The positive class.", functions=True)]
    ignore: Annotated[
        Any,
        Option(
            _MEANING,
            "Values of the truth that mark padding. Those positions are left out, and counted.",
            check=_marks,
            functions=True,
            must_agree=True,
        ),
    ]
    class_axis: Annotated[
        int | None,
        Option(
            _MEANING,
            "The axis that holds the classes: by default the last or axis 1, whichever fits.",
            check=_axis,
            functions=True,
        ),
    ]
    threshold: Annotated[
        Any,
        Option(
            _MEANING,
            "One column is decided positive at or above this: by default 0.5 for `proba`, and 0 "
            "for `logits` and `score`. It may be {model: number}, or for multilabel one a label.",
            check=_thresholds,
            functions=True,
        ),
    ]
    better: Annotated[
        Literal["higher", "lower"] | None,
        Option(
            _MEANING,
            "For `value`, which way is better: higher (the default) or lower.",
            must_agree=True,
        ),
    ]
    weight_kind: Annotated[
        WeightKind,
        _choice(
            _MEANING,
            "frequency, if a weight counts identical rows. Changes intervals only.",
            WeightKind,
        ),
    ]
    missing: Annotated[
        Missing, _choice(_MEANING, "drop leaves out rows with a null, and says how many.", Missing)
    ]
    gain: Annotated[
        Literal["linear", "exponential"] | None,
        Option(_CONVENTIONS, "The grade itself (the default), or 2^grade - 1."),
    ]
    ties: Annotated[
        Literal["average", "trec", "first"] | None,
        Option(_CONVENTIONS, "How tied scores are ordered: trec with `qrels`, else average."),
    ]
    empty: Annotated[
        Literal["zero", "skip"] | None,
        Option(_CONVENTIONS, "Whether a query with nothing relevant scores zero (the default)."),
    ]
    min_grade: Annotated[
        float | None,
        Option(_CONVENTIONS, "The least grade that is relevant; by default, any above 0."),
    ]
    cut: Annotated[
        Mapping[str, int | str | Sequence[float]] | None,
        Option(
            _SLICES,
            'Ranges for a slice column: {"age": 5} quantiles, {"age": [18, 65]} edges, or '
            '{"date": "week"}, with hour, day, week, month, quarter or year.',
            must_agree=True,
        ),
    ]
    worst: Annotated[
        int | None,
        Option(
            _METRICS, "Keep this many of the worst rows or queries.", check=_count, must_agree=True
        ),
    ]
    per_query: Annotated[
        bool, _switch(_METRICS, "For ranking, keep each query's values.", must_agree=True)
    ]
    approximate: Annotated[
        bool,
        _switch(
            _METRICS,
            "Bound the memory of AUC, average precision and quantiles, at a stated cost in "
            "accuracy.",
            must_agree=True,
        ),
    ]
    pictures: Annotated[
        bool, _switch(None, "Keep the summaries that plots and the HTML report draw from.", True)
    ]


class LevelOption(TypedDict, total=False):
    """The one option of a report that an evaluator keeps."""

    level: Annotated[
        float | None,
        Option(
            _RESULTS, "The confidence level. None skips intervals.", 0.95, _level, functions=True
        ),
    ]


class ReportOptions(LevelOption, total=False):
    """What to read from the summaries."""

    require: Annotated[
        str | Iterable[str] | None,
        Option(_RESULTS, "Gates such as 'accuracy>=0.9', judged on whole intervals."),
    ]
    title: Annotated[str | None, Option(_RESULTS, "Heads the report.")]
    gate_slices: Annotated[bool, _switch(_RESULTS, "Hold each slice to the gates too.")]
    reference: Annotated[
        Mapping[str, Any] | None,
        Option(_SLICES, 'Hold slices against one, as in {"group": "A"}, or "rest" or "previous".'),
    ]
    max_gap: Annotated[
        str | Iterable[str] | Mapping[str, float] | None,
        Option(
            _RESULTS, "Gates such as fpr=0.05: no slice is further than this from its reference."
        ),
    ]
    weakest: Annotated[
        int | None,
        Option(_RESULTS, "Find up to this many slices that are worse than the rest.", check=_count),
    ]


class FileOptions(TypedDict, total=False):
    """Overrides for what is otherwise detected in a file."""

    separator: Annotated[str | None, Option(_FILES, "The field separator, such as ';' or tab.")]
    header: Annotated[
        bool | None,
        Option(_FILES, "Whether the first line names the columns. If not, they are 0, 1, ..."),
    ]
    decimal: Annotated[str | None, Option(_FILES, "The decimal mark: '.' or ','.")]
    encoding: Annotated[str | None, Option(_FILES, "The text encoding, such as utf-8 or cp1252.")]
    sheet: Annotated[str | None, Option(_FILES, "The sheet of a workbook.")]


class EvaluatorOptions(Settings, LevelOption, total=False):
    """What `Evaluator` takes."""


class EvaluateOptions(BatchOptions, Settings, ReportOptions, FileOptions, total=False):
    """What `evaluate` takes."""

    truth_file: Annotated[
        Any, Option(_COLUMNS, "A second table that holds the truth, joined by `id` or by position.")
    ]
    model: Annotated[
        Any, Option(_COLUMNS, "In a long table, the column that names each row's model.")
    ]
    baseline: Annotated[
        Any, Option(_COLUMNS, "The model to hold the others against, by default the first.")
    ]
    unmatched: Annotated[
        Missing,
        Option(
            _COLUMNS,
            "drop keeps only the ids that every table or model has, and counts the rest.",
            "error",
            partial(check_choice, get_args(Missing)),
        ),
    ]
    metrics: Annotated[
        Any,
        Option(
            _METRICS,
            'Names such as "f1(average=macro)" or "ndcg@10", or your own functions. By default, '
            "those that suit the input.",
        ),
    ]


class Options(EvaluateOptions, total=False):
    """What `compare` takes, which is every option."""

    unpaired: Annotated[
        bool, _switch(_COLUMNS, "The tables hold different rows, so are independent samples.")
    ]
    max_worse: Annotated[
        str | Iterable[str] | Mapping[str, float] | None,
        Option(_RESULTS, "Gates such as rmse=0.5: a candidate is at most this much worse."),
    ]


TYPES: dict[str, Any] = {name: get_args(x)[0] for name, x in Options.__annotations__.items()}
OPTIONS: dict[str, Option] = {name: get_args(x)[1] for name, x in Options.__annotations__.items()}
KINDS = tuple(name for name, option in OPTIONS.items() if option.role == "prediction")
SINGLE_COLUMNS = tuple(name for name, option in OPTIONS.items() if option.role == "column")
SETTINGS = tuple(Settings.__annotations__)
DEFAULTS: Any = {name: option.default for name, option in OPTIONS.items()}


def completed(given: Mapping[str, Any]) -> Options:
    """Every option: first those given, checked and in their order, and then the defaults."""
    options: Any = {**given, **DEFAULTS}
    for name, value in given.items():
        check = OPTIONS[name].check
        options[name] = check(name, value) if check else value
    return options


def updated(options: Options, changes: Mapping[str, Any]) -> Options:
    """Options with some replaced, by values that need no check."""
    return cast(Options, {**options, **changes})


_SCIKIT_LEARN = {
    "y_true": "truth",
    "y_pred": "pred",
    "y_score": "score",
    "y_proba": "proba",
    "pos_label": "positive",
    "sample_weight": "weight",
    "labels": "classes",
    "multioutput": "average",
    "multi_class": "pairs",
    "weights": "weighting",
    "alpha": "q",
}


def refuse_unknown(function: str, given: Iterable[str], known: Collection[str]) -> None:
    """Raise as Python does for a keyword that a function lacks."""
    for name in given:
        if name not in known:
            hint = _where_it_belongs(function, name, known) or suggestion(name, known)
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}{hint}")


def _where_it_belongs(function: str, name: str, known: Collection[str]) -> str:
    """The remedy for a keyword of scikit-learn's, or of another call here."""
    if (ours := _SCIKIT_LEARN.get(name)) in known:
        return f"; here that is {ours!r}"
    if function == "update" and name in EvaluatorOptions.__annotations__:
        return "; pass it to Evaluator()"
    if function in ("update", "Evaluator") and name in ("model", "baseline", "unpaired"):
        return "; an Evaluator is for one model, so use compare(), or keep one for each"
    return ""


class Verbatim(str):
    """An annotation that `help()` shows as it would be typed."""

    __repr__ = str.__str__


@cache
def parameter(name: str, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
    """An option as a keyword of a function."""
    text = re.sub(r"typing\.|collections\.abc\.", "", inspect.formatannotation(TYPES[name]))
    annotation = Verbatim(re.sub(r"^Optional\[(.*)\]$", r"\1 | None", text))
    default = OPTIONS[name].default if default is inspect.Parameter.empty else default
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def shows_options(**defaults: Any) -> Callable[[F], F]:
    """Spell out a function's `**options: Unpack[...]` in its signature and its docstring."""

    def show(function: F) -> F:
        signature = inspect.signature(function)
        *own, options = signature.parameters.values()
        names = get_args(options.annotation)[0].__annotations__
        keywords = [parameter(name, defaults.get(name, options.empty)) for name in names]
        function.__dict__["__signature__"] = signature.replace(parameters=[*own, *keywords])
        lines = (
            textwrap.fill(
                f"{name}: {OPTIONS[name].help}",
                88,
                initial_indent=" " * 4,
                subsequent_indent=" " * 8,
            )
            for name in names
        )
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Keyword Args:", *lines])
        return function

    return show
