"""The usual names of a classifier's columns."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from errbar.data.profile import Profile
from errbar.data.request import Request
from errbar.data.source import Source
from errbar.inputs.columns import Columns, folded
from errbar.inputs.infer_columns import UsualColumns
from errbar.tasks.classification.binding import classes_by_name

_PER_CLASS = {
    "proba": re.compile(r"(p|proba?|probability|\.pred)[_. ](?=.)", re.IGNORECASE),
    "logits": re.compile(r"logits?[_. ](?=.)", re.IGNORECASE),
}


class ClassColumns(UsualColumns):
    """A label, numbers or both. The numbers may be one column a class, such as p_cat and p_dog."""

    names: ClassVar[Mapping[str, str]] = {
        **UsualColumns.names,
        "proba": "proba probas prob probs probability probabilities yproba yprob predproba "
        "ypredproba",
        "logits": "logit logits",
    }

    def predictions(self, table: Source, truth: Any, truths: Source) -> dict[str, Any]:
        """The columns of one model."""
        pred = self.first(table, "pred")
        numbers = self.first(table, "proba", "logits") or (
            self._per_class(table, truth, truths) if truth else {}
        )
        # Beside a predicted label, a "score" is as often the confidence in that label.
        score = self.first(table, "score") if not numbers else {}
        if pred and score and not folded(score["score"]).startswith("y"):
            score = {}
        return pred | numbers | score

    def _per_class(self, table: Source, truth: Any, truths: Source) -> dict[str, list[str]]:
        """Columns with one prefix, if they are named after the truth's labels."""
        taken = self.matching(table, "pred", *_PER_CLASS)
        for option, pattern in _PER_CLASS.items():
            groups: dict[str, list[str]] = {}
            for name in table.columns:
                if (prefix := pattern.match(name)) and name not in taken:
                    groups.setdefault(prefix[0], []).append(name)
            for names in (names for names in groups.values() if len(names) > 1):
                request = Request.of_truth(Columns(truths).field("truth", truth))
                if (labels := Profile(truths, request).labels) and classes_by_name(names, labels):
                    return {option: names}
        return {}
