"""The task of multilabel classification."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from errbar.data.labels import Labels, is_fraction
from errbar.data.profile import Profile
from errbar.data.request import Model, Request
from errbar.data.source import Batch, Column, Source
from errbar.data.validation import Validator
from errbar.engine.spreading import by_output, pooled, refuse_scattered
from errbar.engine.task import Figure, Task, register
from errbar.errors import InputError, listing
from errbar.estimators.means import Mean
from errbar.inputs.columns import Columns
from errbar.metrics.registry import BoundMetric, Spreading
from errbar.options import SINGLE_COLUMNS, Options
from errbar.reports.wording import option_text, series
from errbar.tasks.classification.columns import ClassColumns
from errbar.tasks.classification.task import CLASSIFICATION
from errbar.tasks.multilabel.by_row import BySample, WholeRows
from errbar.tasks.multilabel.metrics import LABEL_RANKINGS
from errbar.tasks.multilabel.validation import LabelSchema, LabelValidator, infer_labels, thresholds

_NEEDS_ONE_CLASS = ("confusion_matrix", "per_class_accuracy", "top_k_accuracy")


class _LabelColumns(ClassColumns):
    """With a file of truths, the labels are the columns that both files have."""

    def infer(self, options: Options, table: Source, truths: Source) -> dict[str, Any]:
        others = [options.get(name) for name in (*SINGLE_COLUMNS, "by")]
        used = {name for x in others for name in (x if isinstance(x, list | tuple) else [x])}
        shared = [x for x in truths.columns if x in table.columns and x not in used]
        if truths is table or not shared:
            return super().infer(options, table, truths)
        named = {"truth": shared} if options["truth"] is None else {}
        rest = [Column(x, "auto") for x in truths.columns if named and x not in (*shared, *used)]
        if rest and (lacking := truths.first(rest, _indicators)):
            raise InputError(
                f"{table.name} has no column for {listing(lacking)} of {truths.name}; add it, or "
                "name the labels as `truth`"
            )
        shared = shared if named else list(Columns(truths).field("truth", options["truth"]).keys)
        wanted = [Column(name, "auto") for name in shared]
        fractions = len(shared) > 1 and table.first(wanted, _has_fractions)
        return named | {"proba" if fractions else "pred": shared}


def _indicators(batch: Batch) -> list[str]:
    plain = (column for column in batch.columns if not batch.shape(column))
    return [x.name for x in plain if set(Labels.of(batch.read(x)).values) <= {0, 1}]


def _has_fractions(batch: Batch) -> bool:
    columns = (batch.read(column) for column in batch.columns)
    return any(is_fraction(x) for values in columns for x in Labels.of(values).values)


class Multilabel(Task):
    """Rows that each have any number of labels. Each label is a problem of two classes."""

    name = "multilabel"
    parts = ("label", "labels")
    options = ("classes", "threshold", "ignore")
    borrows = CLASSIFICATION.name
    usual = _LabelColumns()
    schema = LabelSchema
    thresholds_by_part = True
    plots_rows = False

    def infer_schema(self, request: Request, profile: Profile) -> LabelSchema:
        """Settle the labels."""
        return infer_labels(self.name, profile)

    def validator(
        self, request: Request, schema: LabelSchema, metrics: Sequence[BoundMetric]
    ) -> Validator:
        """What checks each batch."""
        return LabelValidator(request, schema)

    def default_metrics(self, request: Request, schema: LabelSchema, *, paired: bool) -> list[str]:
        """Those that suit every model and, outside a comparison, a table by label."""
        models, names, table = request.models, [], ["roc_auc", "average_precision"]
        if request.settings["threshold"] is not None or all(
            x.kind != "score" or x.pred for x in models
        ):
            names, table = (
                ["f1", "f1(average=micro)", "accuracy", "hamming_loss"],
                ["f1", "precision", "recall"],
            )
        if all(model.numbers for model in models):
            names += ["roc_auc", "average_precision"]
        if all(model.kind in ("proba", "logits") for model in models):
            names.append("log_loss")
        return names + [f"{name}(average=none)" for name in table if names and not paired]

    def check(
        self, metric: BoundMetric, request: Request, schema: LabelSchema, source: Source
    ) -> None:
        """Refuse the metrics that choose one class among all."""
        if metric.metric.name in _NEEDS_ONE_CLASS or metric.options.get("average") == "binary":
            raise InputError(
                f"{metric.spelled} needs one true class a row; for multilabel, use precision, "
                "recall or f1 with average=none"
            )

    def adapt(self, metric: BoundMetric, request: Request, schema: LabelSchema) -> BoundMetric:
        """Take it by label, by row, or over all the labels of all the rows."""
        name, average = metric.metric.name, metric.options.get("average")
        if metric.metric.family is LABEL_RANKINGS:
            refuse_scattered(metric, schema)
            return metric
        if average is None and name == "hamming_loss":
            return pooled(metric, request, schema, labels=True)
        if average == "samples":
            others = ",".join(f"{k}={x}" for k, x in metric.options.items() if k != "average")
            spreading: Spreading = BySample(f"{name}[{others}]".removesuffix("[]"))
        elif average is None and name in ("accuracy", "error_rate"):
            spreading = WholeRows()
        else:
            return by_output(metric, request, schema, labels=True)
        refuse_scattered(metric, schema)
        return replace(metric, spreading=spreading)

    def loss(self, model: Model) -> tuple[str, Mean] | None:
        """A classifier's, which a row averages over its labels."""
        return CLASSIFICATION.loss(model)

    def figures(self) -> Sequence[Figure]:
        """The plots of an HTML report."""
        from errbar.reports.figures.labels import FIGURES

        return FIGURES

    def describe_schema(
        self, request: Request, schema: LabelSchema, tallies: Counter[str]
    ) -> Iterator[str]:
        """The thresholds of the models that give only numbers."""
        each = [thresholds(request, x, schema.outputs) for x in request.models if not x.pred]
        if texts := [
            "one for each label" if isinstance(x, tuple) else option_text(x) for x in each
        ]:
            yield f"threshold {series(texts)}"


MULTILABEL = register(Multilabel())
