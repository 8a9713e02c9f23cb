"""Metrics of ranked lists. Each gives one number a query, and the rest is a mean."""

from errbar.metrics.ranking import gain, retrieval

__all__ = ["gain", "retrieval"]
