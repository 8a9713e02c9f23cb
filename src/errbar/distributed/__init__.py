"""Summaries built on the workers of Dask or Spark, and merged there in a tree."""
