"""From files to a model and its report, and from a model and files to predictions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from errbar.api.evaluation import Evaluation
from errbar.arrays import Label
from errbar.data.labels import Labels, is_fraction, parse_label
from errbar.data.source import Column, Source
from errbar.engine.task import TASKS
from errbar.errors import InputError, counted, listing, quote
from errbar.fit.data import Data, FeatureColumns, open_rows, read_data
from errbar.fit.features import Features
from errbar.fit.holdout import HeldOut, assign_folds, on_test_rows, out_of_fold, unknown_indices
from errbar.fit.model import Model, Predictions, Trainer
from errbar.fit.options import FitOptions, Reading
from errbar.fit.reporting import measure, summarise
from errbar.fit.roles import Roles, settle_layout, settle_loss
from errbar.fit.settings import parse_loss
from errbar.fit.times import DURATION
from errbar.inputs.columns import Columns
from errbar.metrics.parsing import bind
from errbar.notes import Note
from errbar.options import Options
from errbar.progress import Progress
from errbar.reports.report import BaseReport
from errbar.tasks.classification.task import CLASSIFICATION
from errbar.tasks.regression.task import REGRESSION

MOST_FITTED_CLASSES = 1000


def fit_files(
    files: Sequence[str], asked: FitOptions, given: Mapping[str, Any], progress: Progress | None
) -> tuple[Model, HeldOut, BaseReport]:
    """Fit to all the rows, and measure on held-out ones. The options `given` are `evaluate`'s."""
    fitting, holdout, impute = asked.fitting, asked.holdout, asked.reading.impute
    loss = None if fitting.loss is None else parse_loss(fitting.loss)
    evaluation = Evaluation.of(given)
    options, balance, folds = evaluation.options, bool(fitting.class_weight), holdout.folds or 5
    source = open_rows(files, options)
    roles = Roles.among(source, options)
    settings = fitting.settings(
        settle_loss(source, roles.truth, loss, TASKS.get(fitting.task or ""))
    )
    if not settings.classifies and (balance or options["positive"] is not None):
        raise InputError("`class_weight` and `positive` need classes; remove them, or set `loss`")
    for metric in evaluation.metrics:  # A slip in these should not wait for the fit.
        bind(metric, (CLASSIFICATION if settings.classifies else REGRESSION).name)
    layout, doubts = settle_layout(
        source, roles, asked.columns, asked.reading.date_format, settings.classifies
    )
    reading = layout, roles, options, impute
    data = _read(source, *reading)
    test = _read(open_rows([holdout.test], options), *reading) if holdout.test else None

    truth = data.columns[layout.truth]
    weight = data.columns[Column(roles.weight, "number")] if roles.weight else None
    positive = _checked_classes(truth, roles.truth, options) if settings.classifies else None
    standardise = asked.columns.scale == "standard" if asked.columns.scale else not layout.libsvm
    on_step, on_fit = _meters(progress, 1 if test else folds + 1)
    impute = impute and not layout.libsvm
    trainer = Trainer(settings, layout, standardise, balance, impute, positive, on_step)
    data = _only(layout.numbers, data) if layout.libsvm else data
    # A saved model has medians even if its own rows had no gaps, since later rows may.
    whole = replace(trainer, impute=True) if asked.save and not layout.libsvm else trainer
    model, fitted = whole.train(data.features, truth, weight)
    on_fit()

    if test:
        held_out = on_test_rows(model, test)
    else:
        clusters = data.columns[Column(roles.cluster, "text")] if roles.cluster else None
        fold = assign_folds(truth, clusters, folds, holdout.seed)
        how = f"out of fold, {folds} folds" + (" of whole clusters" if clusters else "")
        held_out = out_of_fold(trainer, data, weight, fold, how, on_fit)
    notes = [*data.notes, *doubts, *_like_ids(data), *fitted.notes]
    report = measure(held_out, roles, settings.loss.name, options | {"positive": positive}, notes)
    report.fit = summarise(trainer, model, fitted, data.features, weight, held_out.how)
    return model, held_out, report


def predict_files(
    model: Model, files: Sequence[str], keep: Sequence[str], options: Options, reading: Reading
) -> tuple[Data, Predictions, list[Note]]:
    """Apply a model. The columns to `keep` are carried along, and so is any truth."""
    source = open_rows(files, options)
    finder, truth = Columns(source), model.layout.truth
    kept = [Column(name, "text") for text in keep for name in finder.field("keep", text).keys]
    kept += [truth] if finder.has("truth", [truth.name]) else []
    times = {
        name: spelling if spelling == DURATION else reading.date_format or spelling
        for name, spelling in model.layout.times.items()
    }
    layout = replace(model.layout, times=times)
    data = read_data(source, layout, options, optional=kept, impute=reading.impute)
    predictions = model.predict(data.features)
    return data, predictions, [*data.notes, *unknown_indices(model, data), *predictions.notes()]


def _read(
    source: Source, layout: FeatureColumns, roles: Roles, options: Options, impute: bool
) -> Data:
    """The features and the columns with a role. A slice may be empty, and to `impute` an id too."""
    required = [Column(name, "text") for name in roles.identifiers]
    required += [Column(roles.weight, "number"), layout.truth] if roles.weight else [layout.truth]
    # Dates for a cut by the calendar stay text, which the evaluation reads.
    ranged = {name for name, parts in (options["cut"] or {}).items() if not isinstance(parts, str)}
    slices = [
        Column(name, "number" if name in ranged else "label")
        for name in dict.fromkeys(name for slicing in roles.by for name in slicing)
        if name in ranged or name not in {column.name for column in required}
    ]
    if impute and roles.id not in (None, roles.cluster, roles.average_over):
        slices.insert(0, required.pop(0))
    return read_data(source, layout, options, required, slices, roles.weight, impute=impute)


def _only(names: tuple[str, ...], data: Data) -> Data:
    position = {name: column for column, name in enumerate(data.features.names)}
    numbers = data.features.numbers[:, [position[name] for name in names]]
    return replace(data, features=Features(numbers, names, {}))


def _checked_classes(truth: Labels, name: str, options: Options) -> Label | None:
    """Refuse a truth that does not look like classes, and return the positive class if given."""
    fractions = [label for label in truth.values if is_fraction(label)]
    if fractions and options["task"] is None:
        raise InputError(
            f"column {quote(name)} holds {fractions[0]}, which is not a class label; choose a "
            "`loss` for regression or, if it really is a class, set `task` to classification"
        )
    if len(truth.values) > MOST_FITTED_CLASSES:
        raise InputError(
            f"column {quote(name)} has {len(truth.values):,} classes, more than the limit of "
            f"{MOST_FITTED_CLASSES:,}; check that `truth` does not name ids or amounts"
        )
    if (positive := parse_label(options["positive"])) not in (None, *truth.values):
        raise InputError(
            f"`positive` is {quote(positive)}, but the classes are {listing(truth.values)}"
        )
    return positive


def _like_ids(data: Data) -> list[Note]:
    return [
        Note(
            "many_categories",
            "warning",
            f"column {quote(name)} has {counted(len(labels.values), 'category', 'categories')} in "
            f"{counted(len(data.rows), 'row')}; if it holds ids, name it in `exclude`, and if "
            "dates, pass --date-format",
        )
        for name, labels in data.features.categories.items()
        if len(labels.values) > max(len(data.rows) / 2, 10)
    ]


def _meters(progress: Progress | None, fits: int) -> tuple[Callable[[], None], Callable[[], None]]:
    """What to call after each step, and after each fit. A fit's length is not known beforehand."""
    done, steps = 0, 0

    def on_step() -> None:
        nonlocal steps
        steps += 1
        if progress:
            progress(100 * done + 100 * steps // (steps + 10), 100 * fits)

    def on_fit() -> None:
        nonlocal done, steps
        done, steps = done + 1, 0

    return on_step, on_fit
