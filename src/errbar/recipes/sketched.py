"""What every metric that is read from a sketch shares."""

import numpy as np

from errbar.arrays import Array
from errbar.notes import Flag
from errbar.recipes.base import Contrast, Measured, Recipe, View, no_test


class Sketched(Recipe):
    """Knows only that the exact value lies between two others."""

    @staticmethod
    def between(least: Array, most: Array, n: Array, method: str) -> Measured:
        """The value halfway, labelled with how far from it the exact one can be."""
        bound = np.where(most == least, 0.0, np.abs(most - least) / 2)

        def message(index: int) -> str:
            if not bound[index]:
                return "read from a sketch, which loses nothing here"
            return (
                f"read from a sketch: the exact value is within {_rounded_up(bound[index]):.2g}, "
                "and any interval is widened to allow for that"
            )

        flag = Flag(bound >= 0, "approximate", "info", message)
        details = {"error_bound": bound}
        return Measured(least + bound, n, f"{method}, approximate", None, [flag], details=details)

    def contrast(
        self, view: View, model: int, own: tuple[Measured, Measured], level: float
    ) -> Contrast:
        """None can be made: a sketch has forgotten which rows were pairs."""
        return Contrast(no_test(own[0].value), "none")


def effective_rows(weights: Array, squares: Array) -> float:
    """Kish's n, from the buckets' sums of weights and of squared weights."""
    total = weights.sum()
    return float(total * (total / squares.sum())) if total else 0.0


def _rounded_up(bound: float) -> float:
    """To two digits, so that what is printed is still a bound."""
    unit = 10.0 ** (np.floor(np.log10(bound)) - 1)
    return float(np.ceil(bound / unit) * unit) if 0 < unit < np.inf else bound
