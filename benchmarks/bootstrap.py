"""An interval as peers get one. The ends agree only as far as resampling allows."""

from collections.abc import Iterator
from pathlib import Path

import rapidstats
from scipy import stats
from sklearn.metrics import roc_auc_score

import errbar as eb
from benchmarks import data
from benchmarks.harness import Case

RESAMPLES = 1000


def cases(scale: float, folder: Path) -> Iterator[Case]:
    """The interval of an AUC."""
    y, p = data.binary(rows := max(int(100_000 * scale), 5000))

    def ours() -> tuple[float, float]:
        auc = eb.roc_auc(y, p)
        return auc.low, auc.high

    def rapid() -> tuple[float, ...]:
        return rapidstats.Bootstrap(RESAMPLES, seed=0).roc_auc(y, p)[::2]

    def scipy() -> tuple[float, ...]:
        options = {"paired": True, "method": "percentile", "n_resamples": RESAMPLES, "batch": 10}
        return stats.bootstrap((y, p), roc_auc_score, rng=0, **options).confidence_interval

    peers = {"rapidstats": rapid, "SciPy around scikit-learn": scipy}
    yield Case(f"ROC AUC's interval, {rows:,} rows", ours, peers, target=1, tolerance=3e-3)
