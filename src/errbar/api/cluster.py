"""Evaluating Dask and Spark data frames where they are."""

from typing import Any

from errbar.api.job import Job
from errbar.api.words import Words
from errbar.reports.report import BaseReport


def is_distributed(data: Any) -> bool:
    """Whether this is a Dask or Spark data frame."""
    return False


def report_on_cluster(data: Any, words: Words, job: Job, scheduler: str | None) -> BaseReport:
    """Summarise on the workers, and report on the merged state."""
    raise NotImplementedError
