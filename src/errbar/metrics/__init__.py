"""Every metric's definition. Importing this package fills the registry."""

from errbar.metrics import classification, ranking, regression

__all__ = ["classification", "ranking", "regression"]
