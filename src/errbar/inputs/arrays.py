"""With no table, the options are the values themselves: arrays, or the files that hold them."""

import os
from collections.abc import Mapping
from typing import Any

from errbar.data.columns import axis_labels, table_columns
from errbar.data.memory import MemorySource
from errbar.data.request import Field
from errbar.data.source import Places, Reading
from errbar.errors import InputError, listing, quote
from errbar.inputs.columns import BY_CLASS
from errbar.io.nested import by_class, held_fields
from errbar.io.numpy_files import load_array
from errbar.io.paths import File, one_file
from errbar.notes import Note
from errbar.options import Options

_READINGS: Mapping[str, Reading] = {
    **dict.fromkeys((*BY_CLASS, "rank", "weight"), "number"),
    **dict.fromkeys(("id", "query", "item", "cluster", "average_over"), "text"),
}


class Arrays:
    """Collects arrays, and files of them, into the columns of a source."""

    def __init__(self, options: Options) -> None:
        if options.get("where") is not None:
            raise InputError("`where` needs a table, whose columns it names; pass one first")
        self._options = options
        self._notes: list[Note] = []
        self._places: dict[str, Places] = {}
        self._columns: dict[str, Any] = {}
        self._files: list[File] = []
        self._texts: dict[str, File] = {}

    @property
    def untyped(self) -> bool:
        """Whether any array came from a file."""
        return bool(self._files)

    def source(self) -> MemorySource:
        """All the arrays so far."""
        names, paths = [file.name for file in self._files], [file.path for file in self._files]
        if not self._places:
            return MemorySource(self._columns, ", ".join(names) or "arrays", paths=paths)
        from errbar.inputs.value_files import doubts
        from errbar.io.whole_table import require_equally_long

        places = list(self._places.values())
        require_equally_long(self._places.items(), "give each a line for every row")

        def locate(row: int) -> str:
            return " and ".join(dict.fromkeys(place(row) for place in places))

        source = MemorySource(self._columns, ", ".join(names), paths=paths, locate=locate)
        message = f"the lines of {listing(dict.fromkeys(names))} are paired by position"
        paired = [Note("paired_by_position", "info", message)] * (len(self._columns) > 1)
        source.remarks = [*self._notes, *paired, *doubts(self._texts, self._options)]
        return source

    def _loaded(self, key: str, given: Any) -> Any:
        """The values in a file, if that is what was given."""
        if not isinstance(given, str | os.PathLike):
            return given
        path = os.fspath(given)
        if path.lower().endswith(".npy"):
            self._files.append(one_file(given))
            return load_array(self._files[-1])
        if path != "-" and not (path and os.path.exists(os.path.expanduser(path))):  # noqa: PTH110, PTH111
            raise InputError(
                f"{key} is {quote(path)}, but there is no such file, and no table was given for "
                "it to be a column of; pass the table first, or an array or a file here"
            )
        from errbar.inputs.value_files import read_values

        self._files.append(one_file(given))
        reading = _READINGS.get(key.partition("[")[0], "auto")
        values, locate, notes = read_values(self._files[-1], reading, self._options)
        self._places[self._files[-1].name], self._texts[key] = locate, self._files[-1]
        self._notes += notes
        return values

    def _add(self, key: str, values: Any) -> str:
        while key in self._columns:
            key += "'"
        self._columns[key] = values
        return key

    def field(self, option: str, given: Any) -> Field:
        """Add an array, or the columns of a table."""
        given = self._loaded(option, given)
        fields = held_fields(given) if option.partition("[")[0] in BY_CLASS else {}
        if classes := by_class(fields, self._options.get("classes")):
            given = {name: fields[name]() for name in classes}
        if (columns := table_columns(given)) is None:
            if (names := axis_labels(given, 1)) is not None:
                return Field((self._add(option, given),), tuple(map(str, names)))
            name = getattr(given, "name", None) if hasattr(given, "dtype") else None
            return Field((self._add(option, given),), None if name in (None, "") else (str(name),))
        if not columns:
            raise InputError(f"`{option}` has no columns; pass at least one")
        keys = tuple(self._add(f"{option}[{name}]", values) for name, values in columns.items())
        return Field(keys, tuple(columns))

    def slicings(self, given: Any) -> tuple[tuple[str, ...], ...]:
        """Add `{name: values}`. A tuple of names takes a tuple of arrays, and crosses them."""
        if not isinstance(given, Mapping) and (given := table_columns(given)) is None:
            raise InputError('with arrays, `by` names each one: {"country": values}')
        slicings: list[tuple[str, ...]] = []
        for names, arrays in given.items():
            if not isinstance(names, tuple):
                names, arrays = (names,), (arrays,)
            if not hasattr(arrays, "__len__") or len(arrays) != len(names):
                raise InputError(f"`by` crosses {listing(names)}; pass one array for each name")
            pairs = zip(names, arrays, strict=True)
            known = {name for slicing in slicings for name in slicing}
            slicings.append(
                tuple(
                    str(n) if str(n) in known else self._add(str(n), self._loaded(f"by[{n}]", x))
                    for n, x in pairs
                )
            )
        return tuple(slicings)
