"""Large files."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

import errbar as eb
from benchmarks import data
from benchmarks.harness import Case, Process


def cases(scale: float, folder: Path) -> Iterator[Case]:
    """The Parquet and CSV targets."""
    frame = data.predictions(rows := int(data.ROWS * scale))
    frame.write_parquet(parquet := folder / "log.parquet")
    flags = "--truth y --proba p --by region --metric accuracy,f1,log_loss,roc_auc --format json"
    yield Case(
        f"Whole process: {rows:,}-row Parquet; 4 metrics, overall and for 50 slices",
        Process(["-m", "errbar", "evaluate", parquet, *flags.split()], data.report_values),
        {"pandas and scikit-learn": Process([data.USUAL_SCRIPT, "sliced", parquet], runs=1)},
        target=8,
        memory_share=0.5,
    )
    frame.write_csv(csv := folder / "log.csv")
    words = {"truth": "y", "proba": "p", "metrics": "accuracy,log_loss", "pictures": False}
    yield Case(
        f"A clean CSV of {rows:,} rows",
        lambda: eb.evaluate(csv, **words)["log_loss"],
        {
            "Polars, then the metrics": lambda: eb.evaluate(
                pl.read_csv(csv, columns=["y", "p"]), **words
            )["log_loss"]
        },
        target=1 / 1.3,
        limit=csv.read_bytes,
    )
