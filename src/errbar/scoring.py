"""errbar's metrics as scorers for scikit-learn's model selection."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from errbar.api.functions import compute
from errbar.data.shapes import dense
from errbar.errors import InputError
from errbar.metrics.custom import as_bound
from errbar.metrics.parsing import parse
from errbar.metrics.registry import BoundMetric
from errbar.tasks.classification.metrics.families import LABELS
from errbar.tasks.classification.task import CLASSIFICATION
from errbar.tasks.multilabel.task import MULTILABEL
from errbar.tasks.ranking.metrics.conventions import RANKED_LISTS
from errbar.tasks.regression.task import REGRESSION

_RESPONSES = {"pred": "predict", "proba": "predict_proba", "score": "decision_function"}


@dataclass(unsafe_hash=True)
class Scorer:
    """Scores a fitted estimator on held-out data. Higher is always better."""

    metric: str | BoundMetric
    positive: Any = None
    _weight_request: bool | str | None = field(default=None, repr=False, compare=False)

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        bound = _bound(self.metric)
        metric = bound.metric
        classifies = hasattr(estimator, "classes_")
        multilabel = classifies and np.shape(y)[1:] not in ((), (1,))
        y = y if multilabel and hasattr(y, "tocsr") else dense(y)
        options: dict[str, Any] = {"truth": y, "weight": sample_weight, "level": None}
        options |= self._response(bound, estimator, X, multilabel)
        if multilabel:
            options["task"] = MULTILABEL.name
        elif bound.is_own:
            options["task"] = (CLASSIFICATION if classifies else REGRESSION).name
        if metric.family is LABELS and not (multilabel or bound.options.get("weighting")):
            # A fold that lacks a class must not turn a macro average into a binary one.
            options["classes"] = np.union1d(getattr(estimator, "classes_", y), y)
        value = float(compute(bound, options))
        return value if metric.better == "higher" else -value

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing passes it weights, or under which name."""
        from sklearn import get_config

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_score_request needs metadata routing; call "
                "sklearn.set_config(enable_metadata_routing=True) first"
            )
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> Any:
        """Its request for weights. While that is unset, scikit-learn refuses to route any."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        """scikit-learn asks this of each scorer in a dict of them."""
        return True

    def _response(
        self, bound: BoundMetric, estimator: Any, X: Any, multilabel: bool
    ) -> dict[str, Any]:
        metric = bound.metric
        methods = {kind: _RESPONSES[kind] for kind in metric.family.kinds if kind in _RESPONSES}
        offered = [kind for kind, method in methods.items() if hasattr(estimator, method)]
        if offered[:2] == ["score", "proba"] and len(estimator.classes_) > 2:
            offered.pop(0)  # A class's raw scores need not be comparable from row to row.
        kind = next(iter(offered), None)
        if kind is None:
            needed = " or ".join(methods.values())
            raise InputError(
                f"{metric.name} needs {needed}, which {type(estimator).__name__} lacks"
            )
        values = getattr(estimator, methods[kind])(X)
        if multilabel and kind == "proba" and isinstance(values, list):  # A matrix for each label.
            pairs = zip(values, estimator.classes_, strict=True)
            values = np.column_stack([x[:, own == 1].sum(axis=1) for x, own in pairs])
        if not (multilabel and kind == "pred" and hasattr(values, "tocsr")):
            values = dense(values)
        if multilabel:
            return {kind: values}
        if kind == "pred":
            return {"pred": values, "positive": self.positive}
        classes, positive = list(estimator.classes_), self.positive
        # A user's function gets one column of two, as from scikit-learn's own scorers.
        lone = bound.is_own and len(classes) == 2
        positive = classes[1] if lone and positive is None else positive
        if lone and values.ndim == 2:
            values = values[:, int(positive == classes[1])]
        elif values.ndim == 1:  # One column speaks for the second class.
            if positive is not None and positive != classes[1]:
                values = -values
            elif metric.name in ("hinge", "roc_auc"):  # Either class gives the same value.
                positive = classes[1]
        return {kind: values, "classes": classes, "positive": positive}


def _bound(metric: Any) -> BoundMetric:
    return parse(metric) if isinstance(metric, str) else as_bound(metric)


def scorer(metric: Any, *, positive: Any = None) -> Scorer:
    """A metric for `scoring=` in `cross_val_score` or `GridSearchCV`.

    It calls the method of the estimator that the metric needs and binds columns by `classes_`.
    A loss comes back negated, since scikit-learn maximises.
    """
    bound = _bound(metric)
    per_class = getattr(bound.estimator, "average", None) == "none"
    if bound.metric.better is None or per_class:
        raise InputError(
            f"{bound.spelled} is not one number with a better direction; choose one that is"
        )
    if _RESPONSES.keys().isdisjoint(bound.metric.family.kinds):
        raise InputError(f"no method of an estimator gives logits; let {bound.spelled} take proba")
    if bound.metric.family is RANKED_LISTS:
        raise InputError(
            f"{bound.spelled} needs each row's query, which a scorer is not given; use evaluate"
        )
    return Scorer(bound if bound.is_own else bound.spelled, positive)
