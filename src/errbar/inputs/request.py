"""From the caller's options to a request, given a way to turn each into columns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Integral
from typing import Any, Protocol

from errbar.arrays import Label
from errbar.data.labels import as_label, parse_id, parse_label
from errbar.data.periods import CALENDAR
from errbar.data.request import Field, Model, Request
from errbar.errors import InputError, listing, quote, suggestion
from errbar.inputs.arrays import Arrays
from errbar.inputs.columns import folded
from errbar.options import KINDS, SINGLE_COLUMNS, Options, Settings


class InOrder(dict[str, Any]):
    """Models by name that, with a table for each, go with the tables in order and not by name."""


class Resolver(Protocol):
    """Turns what an option was given into columns of one source."""

    @property
    def untyped(self) -> bool:
        """Whether the source's labels are spellings to parse."""

    def field(self, option: str, given: Any) -> Field:
        """The columns for an option."""

    def slicings(self, given: Any) -> tuple[tuple[str, ...], ...]:
        """The columns of each slicing in `by`."""


def build_request(options: Options, resolver: Resolver) -> Request:
    """Resolve every option."""
    by = () if options["by"] is None else tuple(dict.fromkeys(resolver.slicings(options["by"])))
    columns = single_columns(options, resolver)
    truth = None if options["truth"] is None else resolver.field("truth", options["truth"])
    models = _models(options, resolver)
    if options["gold"] is not None:
        gold = _gold(options["gold"], [model.name for model in models], resolver)
        models = tuple(replace(x, gold=own) for x, own in zip(models, gold, strict=True))
        columns["gold"] = gold[0].keys[0]
    settings = resolved_settings(options, resolver.untyped)
    if cut := settings["cut"]:
        settings["cut"] = {_sliced(name, by): parts for name, parts in cut.items()}
    return Request(models, truth, by, columns, settings)


def single_columns(options: Options, resolver: Resolver) -> dict[str, str]:
    """The column of each option that names one."""
    return {
        option: only_column(option, resolver.field(option, given))
        for option in SINGLE_COLUMNS
        if (given := options.get(option)) is not None and option != "gold"
    }


def resolved_settings(options: Options, untyped: bool) -> Settings:
    """The settings, with labels spelled as a source spells its own."""
    if (cut := options["cut"]) and not isinstance(cut, Mapping):
        raise InputError('`cut` names each column that it cuts, as in {"age": 5}')
    spell, classes = parse_label if untyped else as_label, options["classes"]
    return Request.of_truth(None, options).settings | {
        "cut": {name: _cut(name, parts) for name, parts in cut.items()} if cut else None,
        "classes": None if classes is None else _classes(classes, spell),
        "positive": spell(options["positive"]),
    }


def require_edges(options: Options, pieces: str) -> None:
    """Refuse to cut at quantiles, which only all the rows together can give."""
    if not isinstance(cut := options["cut"] or {}, Mapping):
        raise InputError('`cut` gives edges by column, as in {"age": [18, 40, 65]}')
    for name, parts in cut.items():
        if not hasattr(parts, "__len__"):
            raise InputError(
                f"`cut` of {quote(name)} asks for quantiles, which {pieces} cannot give in "
                "advance; pass edges, such as 18,40,65"
            )


def predictions(options: Options) -> dict[str, Any]:
    """The kinds of prediction that were given, in the order written, which sets the baseline."""
    return {kind: x for kind, x in options.items() if kind in KINDS and x is not None}


def only_column(option: str, field: Field) -> str:
    """The column of an option that takes one."""
    if len(field.keys) != 1:
        raise InputError(f"`{option}` takes one column, not {listing(field.keys)}")
    return field.keys[0]


def _models(options: Options, resolver: Resolver) -> tuple[Model, ...]:
    """One model, or one for each name where predictions are given as `{name: prediction}`."""
    given = predictions(options)
    if not given:
        raise InputError(
            "there are no predictions; pass `pred`, `proba`, `logits` or `score`, or else `value`"
        )
    named = [kind for kind, x in given.items() if isinstance(x, Mapping)]
    if not named:
        fields = {kind: resolver.field(kind, x) for kind, x in given.items()}
        if list(fields) == ["value"] and (wide := fields["value"]).headers and wide.keys[1:]:
            return tuple(_model(None, {"value": column}) for column in _columns(wide))
        return (_model(None, fields),)
    if len(named) < len(given):
        raise InputError("with several models, give every kind of prediction for each by its name")
    names = dict.fromkeys(name for models in given.values() for name in models)
    if not names:
        raise InputError(f"`{named[0]}` names no model; pass at least one")

    def field(kind: str, name: Any) -> Field:
        # An array has no name but its option's, which messages must tell from the other models'.
        option = f"{kind}[{name}]" if isinstance(resolver, Arrays) else kind
        return resolver.field(option, given[kind][name])

    return tuple(
        _model(str(name), {kind: field(kind, name) for kind in given if name in given[kind]})
        for name in names
    )


def _columns(field: Field) -> list[Field]:
    """Each of a field's columns as a field of its own."""
    return [
        Field((key,), field.headers and field.headers[k : k + 1])
        for k, key in enumerate(field.keys)
    ]


def _gold(given: Any, models: Sequence[str], resolver: Resolver) -> list[Field]:
    """Each model's column of gold values: by the model's name, or else in order."""
    if isinstance(given, Mapping) and sorted(map(str, given)) == sorted(models):
        named = {str(name): resolver.field("gold", x) for name, x in given.items()}
        keys = [only_column("gold", named[name]) for name in models]
        return [Field((key,), named[name].headers) for key, name in zip(keys, models, strict=True)]
    each = [] if isinstance(given, Mapping) else _columns(resolver.field("gold", given))
    if len(each) != len(models):
        raise InputError(
            f"`gold` takes one column for each of {listing(models)}; give them in that order, or "
            "by those names"
        )
    return each


def baseline_first(names: Sequence[str], options: Options) -> list[str]:
    """Some models' names, led by the `baseline` if one is named."""
    if (baseline := parse_id(options["baseline"])) is not None and baseline not in names:
        hint = suggestion(baseline, names) or f"; there are {listing(names, 30)}"
        raise InputError(
            f"no model is named {quote(baseline)}, so it can't be the `baseline`{hint}"
        )
    return sorted(names, key=lambda name: name != baseline)


def _model(name: str | None, fields: dict[str, Field]) -> Model:
    pred = fields.pop("pred", None)
    if len(fields) > 1:
        raise InputError(
            f"pass only one of {' and '.join(f'`{kind}`' for kind in fields)} for a model"
        )
    kind = next(iter(fields), "pred")
    numbers = fields.get(kind)
    headers = (field.headers if (field := numbers or pred) else None) or ()
    return Model(name or (headers[0] if len(headers) == 1 else kind), pred, kind, numbers)


def _classes(given: Any, spell: Any) -> tuple[Label, ...]:
    given = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(given, str | set | frozenset) or not hasattr(given, "__iter__"):
        raise InputError("`classes` must be a list, in the order of the columns")
    classes = tuple(map(spell, given))
    if not classes or None in classes or len(set(classes)) < len(classes):
        raise InputError(f"`classes` must list each class once, but is [{listing(classes)}]")
    return classes


def _sliced(name: str, by: Sequence[Sequence[str]]) -> str:
    """The slice column that a name in `cut` stands for."""
    alike = {column for slicing in by for column in slicing if folded(column) == folded(str(name))}
    if name not in alike and len(alike) != 1:
        raise InputError(f"`cut` names {quote(name)}, which is not a slice column; add it to `by`")
    return name if name in alike else alike.pop()


def _cut(name: str, parts: Any) -> int | str | tuple[float, ...]:
    if isinstance(parts, str) and parts.lower() in CALENDAR:
        return parts.lower()
    if isinstance(parts, Integral) and 2 <= int(parts) <= 10_000:
        return int(parts)
    try:
        edges = () if isinstance(parts, str | bytes) else tuple(map(float, parts))
    except (TypeError, ValueError):
        edges = ()
    if not edges or not all(map(math.isfinite, edges)) or any(a >= b for a, b in pairwise(edges)):
        raise InputError(
            f"`cut` of {quote(name)} must be a number of quantiles from 2 to 10,000, rising "
            f"edges such as 18,40,65, or one of {', '.join(CALENDAR)}, not {quote(parts)}"
        )
    return edges
