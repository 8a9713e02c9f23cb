"""What is asked of a fit from files. Each field is a flag, and its docstring that flag's help."""

from dataclasses import dataclass, field
from typing import Literal

from errbar.errors import InputError
from errbar.fit.settings import MAX_ITER, TOL, Settings
from errbar.losses import Loss


@dataclass(kw_only=True)
class Selection:
    """Which columns play which part."""

    truth: str | None = None
    """The column to predict. A LIBSVM file needs none."""
    features: list[str] = field(default_factory=list)
    """The features (a,b,c or 'x_*'); by default, all but --truth, --weight, --id and --cluster."""
    exclude: list[str] = field(default_factory=list)
    """Columns that are not features."""
    categorical: list[str] = field(default_factory=list)
    """Columns whose numbers or times are categories. Other text always is."""
    scale: Literal["standard", "none"] | None = None
    """Whether to standardise numbers: by default those of a table, but not of a LIBSVM file."""


@dataclass(kw_only=True)
class Objective:
    """What to minimise."""

    loss: str | None = None
    """For classes, cross_entropy (the default) or hinge. For amounts, squared (the default),
    absolute, logistic, huber or pinball. Options go as in 'hinge(variant=max)' or pinball@0.9."""
    task: Literal["classification", "regression"] | None = None
    """Needed only where the truth could be classes or amounts, and there is no --loss."""
    l1: float = 0.0
    """The strength of the L1 penalty (0)."""
    l2: float = 1e-4
    """The strength of the L2 penalty (0.0001)."""
    multiclass: Literal["joint", "one_vs_all"] = "joint"
    """Fit all the classes at once, or each against the rest."""
    class_weight: Literal["balanced"] | None = None
    """Give each class the same total weight in the fit."""
    no_intercept: bool = False
    """Fit no constant term."""
    tol: float = TOL
    """The duality gap to reach, as a share of the objective (1e-7)."""
    max_iter: int = MAX_ITER
    """The most Newton steps in one fit (2000)."""

    def settings(self, loss: Loss) -> Settings:
        """The solver's settings, once the loss is settled."""
        intercept = not self.no_intercept
        return Settings(loss, self.l1, self.l2, self.multiclass, intercept, self.tol, self.max_iter)


@dataclass(kw_only=True)
class Holdout:
    """Which rows are measured, and how."""

    folds: int | None = None
    """Predict each of this many folds (5) from the others. A --cluster stays in one fold."""
    seed: int = 0
    """Seeds the assignment of rows to folds (0)."""
    test: str | None = None
    """Measure on this file instead."""

    def check(self) -> None:
        """Refuse flags that contradict each other, or make no folds."""
        if self.test is not None and self.folds is not None:
            raise InputError("pass `test` or `folds`, not both")
        if self.folds is not None and self.folds < 2:
            raise InputError(f"`folds` must be 2 or more, not {self.folds}")
        if self.seed < 0:
            raise InputError(f"`seed` must be 0 or more, not {self.seed}")


@dataclass(kw_only=True)
class Reading:
    """How to read the features."""

    missing: Literal["error", "drop", "impute"] = "error"
    """drop leaves out rows with a null; impute gives features a median or a category instead."""
    date_format: str | None = None
    """How dates that are not ISO are written, as in '%d/%m/%y'."""

    @property
    def impute(self) -> bool:
        """Whether rows that lack a feature are kept."""
        return self.missing == "impute"


class FitOptions:
    """All that a fit reads of its command's flags. The model is written to `save`, if given."""

    columns: Selection
    fitting: Objective
    holdout: Holdout
    reading: Reading
    save: str | None
