"""Time and memory as files grow, and the cost of one small update."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import special

import errbar as eb
from benchmarks.harness import Case, Process

SMALL, LARGE, GROUP_ROWS = 10_000_000, 100_000_000, 500_000
BATCH, BATCHES = 256, 4000
BOUNDED_MEGABYTES, BYTES_FOR_A_KEPT_ROW = 500, 20


def cases(scale: float, folder: Path) -> Iterator[Case]:
    yield from _updates(BATCHES)  # Not scaled: over a few, only the first batches would show.
    small, large = (_predictions(folder, round(rows * scale)) for rows in (SMALL, LARGE))
    kept = BYTES_FOR_A_KEPT_ROW * LARGE * scale / 1e6
    for name, flags, megabytes in (
        ("accuracy, F1, log-loss, 50 slices", ["--metric=accuracy,f1,log_loss", "--by=site"], 0),
        ("approximate AUC", ["--metric=roc_auc", "--approximate"], 0),
        ("exact AUC", ["--metric=roc_auc"], kept),
    ):
        yield Case(
            f"{LARGE * scale:,.0f} Parquet rows: {name}",
            _command(large, flags),
            {"a tenth of the rows": _command(small, flags)},
            target=1 / 11,
            tolerance=None,
            most_megabytes=BOUNDED_MEGABYTES + megabytes,
        )


def _predictions(folder: Path, rows: int) -> Path:
    """Written a row group at a time, so that making the file takes little memory."""
    path, random = folder / f"{rows}.parquet", np.random.default_rng(0)
    schema = pa.schema({"y": pa.int8(), "p": pa.float64(), "site": pa.int8()})
    with pq.ParquetWriter(path, schema, use_dictionary=["y", "site"]) as writer:
        for start in range(0, rows, GROUP_ROWS):
            size = min(GROUP_ROWS, rows - start)
            p = special.expit(random.normal(-1, 1.5, size))
            y, site = random.random(size) < p, random.integers(0, 50, size, np.int8)
            writer.write_table(pa.table([y.view(np.int8), p, site], schema=schema))
    return path


def _command(path: Path, flags: Sequence[str]) -> Process:
    words = ["-m", "errbar", "evaluate", path, "--truth=y", "--proba=p", "--format=json", *flags]
    return Process(words, lambda out: json.loads(out)["results"][0]["value"], runs=2)


def _updates(count: int) -> Iterator[Case]:
    """Both are given the same tensors. The time includes making the result, and every check."""
    try:
        import torch
        import torchmetrics
    except ImportError:
        print("skipped the updates, which need torchmetrics")
        return
    random, shape = np.random.default_rng(0), (2, count, BATCH)
    accuracy = partial(torchmetrics.Accuracy, "multiclass", num_classes=10)
    for name, peer, arrays, target in (
        ("accuracy", accuracy, random.integers(0, 10, shape), 1.0),
        ("mse", torchmetrics.MeanSquaredError, random.normal(size=shape).astype(np.float32), 0.5),
    ):
        batches = list(zip(*torch.from_numpy(arrays), strict=True))
        yield Case(
            f"{count:,} updates of {BATCH} rows: {name}",
            partial(_with_errbar, name, batches),
            {"torchmetrics": partial(_with_torchmetrics, peer, batches)},
            target=target,
            tolerance=1e-4,  # It sums in float32.
        )


def _with_errbar(name: str, batches: Sequence[Any]) -> float:
    evaluator = eb.Evaluator(name)
    for truth, pred in batches:
        evaluator.update(truth=truth, pred=pred)
    return evaluator.report()[name]


def _with_torchmetrics(make: Callable[[], Any], batches: Sequence[Any]) -> float:
    metric = make()
    for truth, pred in batches:
        metric.update(pred, truth)
    return float(metric.compute())
