"""Seeded inputs, and the usual script that errbar's command is held against."""

import functools
import importlib.util
import json
from pathlib import Path

import numpy as np
import polars as pl
from scipy import special

ROWS = 10_000_000
USUAL_SCRIPT = Path(__file__).with_name("usual_script.py")


def installed(name: str) -> bool:
    """Whether an optional peer is there."""
    return importlib.util.find_spec(name) is not None


@functools.lru_cache(maxsize=1)
def regression(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """True values and predictions."""
    rng = np.random.default_rng(0)
    truth = rng.normal(100, 15, rows)
    return truth, truth + rng.normal(0, 5, rows)


@functools.lru_cache(maxsize=1)
def binary(rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Labels, 30% of them positive, and one model's probabilities."""
    truth = (np.random.default_rng(1).random(rows) < 0.3).astype(np.int64)
    return truth, special.expit(1.5 * truth - 1.5 + np.random.default_rng(seed).normal(size=rows))


def labels(rows: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """True and predicted classes, about 80% right."""
    rng = np.random.default_rng(2)
    truth = rng.integers(0, classes, rows)
    return truth, np.where(rng.random(rows) < 0.8, truth, rng.integers(0, classes, rows))


def predictions(rows: int) -> pl.DataFrame:
    """A prediction log for both tasks, with a slice column of 50 values and one of 10,000."""
    (y, p), (value, estimate) = binary(rows), regression(rows)
    store = np.random.default_rng(3).integers(0, min(10_000, max(rows // 100, 50)), rows)
    frame = pl.DataFrame({"y": y, "p": p, "value": value, "estimate": estimate, "store": store})
    return frame.with_columns(region=pl.format("r{}", pl.col("store") % 50))


def report_values(output: str) -> list[float]:
    """The values in a JSON report that are not per class, slice by slice."""
    results = [result for result in json.loads(output)["results"] if result["label"] is None]
    return [r["value"] for r in sorted(results, key=lambda result: list(result["slice"].values()))]
