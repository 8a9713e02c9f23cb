"""What slices and pairing cost, against errbar itself."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import errbar as eb
from benchmarks import data
from benchmarks.harness import Case


def cases(scale: float, folder: Path) -> Iterator[Case]:
    """The slicing and comparison targets."""
    rows = int(data.ROWS * scale)
    frame = data.predictions(rows).with_columns(new=data.binary(rows, seed=7)[1])
    frame = frame.with_columns(better=(frame["value"] + frame["estimate"]) / 2)
    frame.write_parquet(parquet := folder / "log.parquet")
    metrics = "accuracy,f1,log_loss,roc_auc"
    sliced = partial(eb.evaluate, parquet, truth="y", proba="p", metrics=metrics, pictures=False)
    yield Case(
        f"{frame['store'].n_unique():,} slices of a {rows:,}-row Parquet file; 4 metrics",
        lambda: sliced(by="store")["roc_auc"],
        {"50 slices": lambda: sliced(by="region")["roc_auc"]},
        target=1 / 3,
    )
    for metric, truth, kind, old, new, most in (
        ("f1", "y", "proba", "p", "new", 4),
        ("log_loss", "y", "proba", "p", "new", 4),
        ("rmse", "value", "pred", "estimate", "better", 4),
        ("roc_auc", "y", "proba", "p", "new", 20),
        ("median_ae", "value", "pred", "estimate", "better", 20),
    ):
        words = {"truth": truth, "metrics": metric, "pictures": False}
        pair = partial(eb.compare, frame, **words, **{kind: {"old": old, "new": new}})
        one = partial(eb.evaluate, frame, **words, **{kind: old})
        yield Case(
            f"Comparing two models' {metric}, {rows:,} rows",
            lambda pair=pair: pair().results[0].estimate,
            {"one model": lambda one=one: one().results[0].estimate},
            target=1 / most,
        )
