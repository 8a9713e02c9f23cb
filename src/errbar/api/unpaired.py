"""The runs of an unpaired comparison: tables read one by one, or states that were saved."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from errbar.api.evaluation import Evaluation
from errbar.api.evaluator import Evaluator
from errbar.engine.state import Run
from errbar.errors import InputError, listing
from errbar.files import STATE_MAGIC
from errbar.inputs.request import InOrder, predictions
from errbar.inputs.resolve import Tables
from errbar.options import DEFAULTS, ReportOptions, updated
from errbar.state_file import codec

_OPTIONS_OF_STATES = {*ReportOptions.__annotations__, "max_worse", "unpaired", "pictures"}


def _is_saved(table: Any) -> bool:
    if isinstance(table, str | os.PathLike) and os.access(table, os.R_OK) and Path(table).is_file():
        with Path(table).open("rb") as stream:
            return stream.read(len(STATE_MAGIC)) == STATE_MAGIC
    return isinstance(table, Evaluator)


def _tables(data: Any) -> Mapping[str, Any]:
    if isinstance(data, Mapping) and any(map(_is_saved, data.values())):
        return {str(name): table for name, table in data.items()}
    return Tables.among(data) or {}


def refuse_saved(data: Any) -> None:
    """Raise if a paired comparison was given saved states."""
    if any(map(_is_saved, _tables(data).values())):
        raise InputError("saved states keep no rows to pair; pass `unpaired`")


def unpaired_runs(
    evaluation: Evaluation, data: Any, read: Callable[[Evaluation, Any], tuple[Run, str]]
) -> tuple[dict[str, Run], list[str]]:
    """Each table's run by its name, and the sources."""
    if len(tables := _tables(data)) < 2:
        raise InputError("`unpaired` compares tables or saved states; pass one for each model")
    if any(map(_is_saved, tables.values())):
        sources = [k if isinstance(x, Evaluator) else str(x) for k, x in tables.items()]
        return {name: _saved(evaluation, name, table) for name, table in tables.items()}, sources
    runs, sources, options = {}, [], updated(evaluation.options, {"pictures": False})
    each = {**predictions(options), "threshold": options["threshold"]}
    by_part = evaluation.task and evaluation.task.thresholds_by_part
    if isinstance(listed := each["threshold"], tuple) and not by_part:
        each["threshold"] = InOrder({str(k): x for k, x in enumerate(listed)})
    for name, table in tables.items():
        own = {option: _own(option, x, [*tables], name) for option, x in each.items()}
        alone = replace(evaluation, paired=False, options=updated(options, own))
        runs[name], source = read(alone, table)
        sources.append(source)
        # Quantiles are the first table's, so that a slice means the same in all.
        options = updated(options, {"cut": runs[name].plan.request.settings["cut"]})
    return runs, sources


def _own(option: str, given: Any, names: list[str], name: str) -> Any:
    """A table's prediction or threshold: the same in all, or its own by name or in order."""
    if not isinstance(given, Mapping):
        return given
    if not isinstance(given, InOrder) and given.keys() <= set(names):
        return given.get(name)
    if len(given) != len(names):
        raise InputError(
            f"`{option}` is given for {listing(given)}, but the tables are {listing(names)}; give "
            "it once for all the tables, or once for each"
        )
    return list(given.values())[names.index(name)]


def _saved(evaluation: Evaluation, name: str, table: Any) -> Run:
    if not _is_saved(table):
        raise InputError(f"{name} is not a saved state, as another is; use `save_state` on it too")
    for option, value in evaluation.options.items():
        if option not in _OPTIONS_OF_STATES and value is not DEFAULTS[option]:
            raise InputError(f"`{option}` was settled when the states were saved; leave it out")
    if isinstance(table, Evaluator):
        return table._saved().run  # noqa: SLF001
    plan, state = codec.load(table).run
    return Run(plan, state.noting((), [os.fspath(table)]))
