"""The task of classification."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from errbar.arrays import Array
from errbar.data.flattening import Flattening
from errbar.data.positions import PositionValidator
from errbar.data.profile import Profile
from errbar.data.request import Model, Request
from errbar.data.rows import Rows
from errbar.data.source import Source
from errbar.data.validation import Validator
from errbar.engine.spreading import pooled
from errbar.engine.task import Figure, Task, register
from errbar.errors import InputError
from errbar.estimators.means import Mean
from errbar.metrics.registry import BoundMetric
from errbar.reports.wording import option_text, series
from errbar.summaries.base import Spec, Summary
from errbar.summaries.moments import Term
from errbar.tasks.classification import shapes
from errbar.tasks.classification.columns import ClassColumns
from errbar.tasks.classification.histograms import SCORE_HISTOGRAM
from errbar.tasks.classification.metrics.margin import hinge
from errbar.tasks.classification.metrics.probability import mean_log_loss
from errbar.tasks.classification.schema import ClassSchema, threshold_of
from errbar.tasks.classification.validation import ClassValidator

_PER_CLASS = ["per_class_accuracy", "precision(average=none)", "f1(average=none)"]
_MOST_LISTED = 1000


class Classification(Task):
    """Rows that each have one true class, or a distribution over the classes."""

    name = "classification"
    options = ("classes", "positive", "threshold", "ignore", "class_axis")
    usual = ClassColumns()
    schema = ClassSchema

    def infer_schema(self, request: Request, profile: Profile) -> ClassSchema:
        """Settle the classes."""
        return shapes.infer_schema(self.name, profile, declared=bool(request.settings["task"]))

    def validator(
        self, request: Request, schema: ClassSchema, metrics: Sequence[BoundMetric]
    ) -> Validator:
        """What checks each batch."""
        ordinal = any(schema.is_ordinal(x.metric.name, x.options) for x in metrics)
        totals = any(x.metric.family.kinds[0] == "proba" for x in metrics)
        if not schema.axes:
            return ClassValidator(request, schema, ordinal=ordinal, totals=totals)
        flattening = Flattening(request, schema.class_axes, totals=totals)
        inner = ClassValidator(flattening.request, schema, ordinal=ordinal)
        return PositionValidator(flattening, schema, inner)

    def adapt(self, metric: BoundMetric, request: Request, schema: ClassSchema) -> BoundMetric:
        """Pool the positions of each row, if it has several."""
        return pooled(metric, request, schema)

    def default_metrics(self, request: Request, schema: ClassSchema, *, paired: bool) -> list[str]:
        """Those that suit every model and, outside a comparison, a table by class."""
        each = [self._suited(request, schema, index) for index in range(len(request.models))]
        shared = [name for name in each[0] if all(name in names for names in each)]
        vocabulary = schema.axes and len(schema.classes or ()) > _MOST_LISTED
        if "accuracy" not in shared or paired or vocabulary:
            return shared
        return shared + (
            ["iou(average=none)", "dice(average=none)"] if schema.axes > 1 else _PER_CLASS
        )

    def _suited(self, request: Request, schema: ClassSchema, index: int) -> list[str]:
        model = request.models[index]
        if request.truth is None:
            if model.kind not in ("proba", "logits"):
                raise InputError(f"there is nothing to hold `{model.kind}` against; pass `truth`")
            return ["entropy"]
        if schema.soft:
            return ["log_loss", "kl_divergence", "brier"]
        lone_score = model.kind == "score" and not schema.columns[index]
        names = ["accuracy", "balanced_accuracy"] if self.predicts(request, schema, index) else []
        if schema.axes:  # These keep no positions, and read no more of a tensor than they must.
            labels = ["iou", "dice", "accuracy"] if schema.axes > 1 else ["accuracy"]
            losses = ["log_loss", "perplexity"][: 1 if schema.axes > 1 else 2]
            return labels * bool(names) + losses * (model.kind in ("proba", "logits")) or [
                "roc_auc"
            ]
        if model.kind in ("proba", "logits"):
            names += ["log_loss", "brier"]
        if model.numbers:
            names.append("roc_auc")
        return [*names, "average_precision"] if lone_score else names

    def check(
        self, metric: BoundMetric, request: Request, schema: ClassSchema, source: Source
    ) -> None:
        """Refuse soft labels to a metric that needs hard ones."""
        if schema.soft and metric.metric.family.truth == "hard":
            raise InputError(
                f"{metric.spelled} needs one true class a row, but `truth` holds soft labels; pass "
                "one column of labels, or use log_loss, kl_divergence or brier"
            )

    def loss(self, model: Model) -> tuple[str, Mean]:
        """The loss that suits the model's kind of prediction."""
        if model.kind == "pred":
            return "mistake", Mean(Term(_mistake, reduced=True))
        return ("hinge", hinge()) if model.kind == "score" else ("log_loss", mean_log_loss())

    def predicts(self, request: Request, schema: ClassSchema, model: int) -> bool:
        """One column of scores predicts nothing without a threshold."""
        given, threshold = request.models[model], request.settings["threshold"]
        return (
            bool(given.kind != "score" or given.pred or schema.columns[model])
            or threshold is not None
        )

    def plot_summaries(
        self, request: Request, schema: ClassSchema, metrics: Sequence[BoundMetric], model: int
    ) -> Iterator[Spec[Summary]]:
        """A histogram of the one score, or of the top class's probability."""
        given = request.models[model]
        several_scores = given.kind == "score" and schema.columns[model]
        if (
            request.truth
            and given.numbers
            and not (schema.soft or several_scores or (schema.axes and schema.columns[model]))
        ):
            yield replace(SCORE_HISTOGRAM, model=model)

    def figures(self) -> Sequence[Figure]:
        """The plots of an HTML report."""
        from errbar.tasks.classification.figures import FIGURES

        return FIGURES

    def describe_schema(
        self, request: Request, schema: ClassSchema, tallies: Counter[str]
    ) -> Iterator[str]:
        """The threshold, if the tallies show that any metric decided from a model's one column."""
        thresholds = [
            threshold_of(request, model)
            for index, model in enumerate(request.models)
            if tallies[f"above:{index}"] or tallies[f"below:{index}"]
        ]
        if thresholds:
            yield f"threshold {series(map(option_text, thresholds))}"
        if schema.soft:
            yield "soft labels"


def _mistake(rows: Rows, model: int) -> Array:
    return rows.decided(model) != rows.truth


CLASSIFICATION = register(Classification())
