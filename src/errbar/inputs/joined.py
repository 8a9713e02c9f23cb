"""Names resolved against several tables: one for each model, and perhaps one for the truth."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from errbar.data.matching import Keys
from errbar.data.request import Field, Request
from errbar.data.source import Source
from errbar.errors import InputError, listing, quote
from errbar.inputs.columns import Columns, folded
from errbar.inputs.condition import Condition
from errbar.inputs.long import distinct, pivot, with_runs
from errbar.inputs.request import InOrder, build_request, only_column, predictions
from errbar.inputs.where import Filtered
from errbar.io.join import Join, JoinedSource, TableColumn
from errbar.io.whole_table import read_whole
from errbar.notes import Note
from errbar.options import KINDS, Options, updated

_LIKE_AN_ID = re.compile(r"(id|key|index|name|file|path|date)s?$", re.IGNORECASE)


class _In(NamedTuple):
    """What a prediction's option was given, and the table to find it in."""

    table: int
    given: Any


def join(
    tables: Sequence[Source],
    models: Sequence[str],
    truths: Source | None,
    options: Options,
    where: Condition | None = None,
) -> tuple[Source, Request, list[Note]]:
    """The tables side by side. With `models`, each table holds the model of that name.

    With the option `model`, the one table is a long one, which holds them all.
    """
    long, by_id = options["model"] is not None, options["id"] is not None
    if truths is not None and options["truth"] is None:
        raise InputError("`truth_file` needs `truth`, its column")
    if not by_id and (long or options["unmatched"] == "drop"):
        option = "model" if long else "unmatched"
        raise InputError(f"`{option}` needs `id`, the column that says which rows are one item")
    if options["truth"] is None and not by_id:
        truth = "" if options["value"] else "`truth`, or "
        raise InputError(f"with a file for each model, pass {truth}`id` to join them by")
    resolver = _Joined(tables, models, truths, options)
    apart = predictions(options) | ({"gold": options["gold"]} if options["gold"] else {})
    each = {option: _each(option, x, models) for option, x in apart.items() if models}
    request = build_request(updated(options, each), resolver)
    keys = resolver.keys(request, options)
    how = Join(resolver.places, keys, options["unmatched"] == "drop", options["missing"] == "drop")
    if long:
        source, request = pivot(resolver.tables, how, request, options)
        return source, request, resolver.notes
    notes = resolver.notes
    if by_id:
        keys = [
            x._replace(runs=tuple(sorted(run for (run,) in distinct(table, [x.replicate]))))
            if x.replicate
            else x
            for x, table in zip(keys, resolver.tables, strict=True)
        ]
        remedy = "score the models on the same truth, or name one with `truth_file`"
        how = how._replace(keys=keys, remedy=remedy)
        request = with_runs(request, how, dict(zip(models, keys, strict=False)))
    elif truths is not None:
        notes.append(_by_position(resolver.tables, how))
    source = JoinedSource(resolver.tables, how)
    return Filtered(source, where, resolver) if where else source, request, notes


def _by_position(tables: Sequence[Source], how: Join) -> Note:
    """The note for pairing a `truth_file` by position, unless a column shows that to be wrong."""
    *others, truths = tables
    used = {at.name for places in how.places.values() for at in places}
    for table in others:
        shared = (x for x in table.columns if x in truths.columns and x not in used)
        names = [name for name in shared if _LIKE_AN_ID.search(name)]
        if table.saved_index is not None and table.saved_index == truths.saved_index:
            names.append(table.saved_index)
        for name in names:
            a, b = (read_whole(x, [name], "text")[0][name].cast(str) for x in (table, truths))
            if not a.equals(b) and a.sort().equals(b.sort()):
                what = f"column {quote(name)}" if name else "their index"
                raise InputError(
                    f"{table.name} and {truths.name} have the values of {what} in different "
                    f"orders; {'pass' if name else 'name and pass'} it as `id` to join them"
                )
    message = f"paired the rows with those of {truths.name} by position, since there is no `id`"
    return Note("paired_by_position", "info", message)


def _each(option: str, given: Any, models: Sequence[str]) -> dict[str, _In]:
    """The same columns in every table, or one for each: by the model's name, else in order."""
    if not isinstance(given, Mapping):
        given = dict.fromkeys(models, given)
    elif isinstance(given, InOrder) or not given.keys() <= set(models):
        if len(given) != len(models) or not (
            isinstance(given, InOrder) or given.keys().isdisjoint(models)
        ):
            raise InputError(
                f"`{option}` is given for {listing(given)}, but the tables are {listing(models)}; "
                "give it once for all the tables, or once for each"
            )
        given = dict(zip(models, given.values(), strict=True))
    return {model: _In(k, given[model]) for k, model in enumerate(models) if model in given}


class _Joined:
    """Gives each column in use a name in the joined table, and records where it comes from."""

    def __init__(
        self,
        tables: Sequence[Source],
        models: Sequence[str],
        truths: Source | None,
        options: Options,
    ) -> None:
        self.tables = [*tables, truths] if truths else list(tables)
        self.untyped = any(table.untyped for table in self.tables)
        self.places: dict[str, tuple[TableColumn, ...]] = {}
        self._columns = [Columns(table, options["classes"]) for table in self.tables]
        self._models = models
        self._apart, self._by_id = truths is not None, options["id"] is not None
        self._firsts: dict[str, Field] = {}

    @property
    def notes(self) -> list[Note]:
        return list(dict.fromkeys(note for columns in self._columns for note in columns.notes))

    def keys(self, request: Request, options: Options) -> list[Keys]:
        """What places each table's rows, but for the names of its runs."""

        def named(option: str, table: int) -> str | None:
            given = options.get(option)
            field = None if given is None else self._columns[table].field(option, given)
            return only_column(option, field) if field else None

        samples = {
            self.places[key][0].table: self.places[key][0].name
            for model in request.models
            if model.kind == "value" and model.numbers
            for key in model.numbers.keys
        }
        predicting = len(self.tables) - self._apart
        return [
            Keys(id, named("replicate", k) if k < predicting else None, (), samples.get(k))
            for k in range(len(self.tables))
            if (id := named("id", k)) is not None
        ]

    def field(self, option: str, given: Any) -> Field:
        if isinstance(given, _In):
            return self._prediction(option, given)
        every = range(len(self.tables))
        if option in (*KINDS, "id", "replicate"):
            return self._add(option, given, [0])
        if option == "truth" and self._apart:
            return self._add(option, given, every[-1:])
        holders = [k for k in every if self._columns[k].has(option, given)] or [0]
        if option != "truth":
            return self._add(option, given, holders[:1])
        if (
            not self._by_id
            and len(holders) < len(every)
            and self._columns[holders[0]].has(option, given)
        ):
            lacking = next(self.tables[k].name for k in every if k not in holders)
            raise InputError(
                f"{lacking} does not hold the truth, so nothing shows that its rows line up with "
                "the others; pass `id`"
            )
        return self._add(option, given, holders)

    def slicings(self, given: Any) -> tuple[tuple[str, ...], ...]:
        return tuple(self._crossing(x) for x in (given if isinstance(given, list) else [given]))

    def _crossing(self, given: Any) -> tuple[str, ...]:
        """The columns of one slicing, which need not all be in one table."""
        if isinstance(given, str) and not any(x.has("by", given) for x in self._columns):
            given = tuple(given.split(","))
        names = given if isinstance(given, tuple | list) else [given]
        return tuple(key for name in names for key in self.field("by", name).keys)

    def _prediction(self, option: str, asked: _In) -> Field:
        found, model = self._found(option, asked.given, asked.table), self._models[asked.table]
        keys = (
            self._key(f"{model}: {name}", (TableColumn(asked.table, name),)) for name in found.keys
        )
        return Field(tuple(keys), found.headers)

    def _add(self, option: str, given: Any, holders: Sequence[int]) -> Field:
        """Columns of the first holder, which the others must agree with."""
        found = [self._found(option, given, k) for k in holders]
        if len({len(field.keys) for field in found}) > 1:
            names = " and ".join(self.tables[k].name for k in holders)
            raise InputError(f"`{option}` matches different columns in {names}; list the columns")
        twins = zip(*(field.keys for field in found), strict=True)
        keys = (self._key(names[0], tuple(map(TableColumn, holders, names))) for names in twins)
        return Field(tuple(keys), found[0].headers)

    def _found(self, option: str, given: Any, table: int) -> Field:
        """A pattern's columns come in one order, whatever their order in each table."""
        field = self._columns[table].field(option, given)
        first = self._firsts.setdefault(f"{option} {given}", field)
        named, order = {folded(name): name for name in field.keys}, list(map(folded, first.keys))
        if len(named) == len(field.keys) and sorted(named) == sorted(order):
            return Field(tuple(named[name] for name in order), first.headers)
        return field

    def _key(self, name: str, places: tuple[TableColumn, ...]) -> str:
        while self.places.setdefault(name, places)[0] != places[0]:
            name += f" in {self.tables[places[0].table].name}"
        self.places[name] = max(self.places[name], places, key=len)
        return name
