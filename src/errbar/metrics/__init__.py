"""Every metric's definition. Importing this package fills the registry."""

from errbar.metrics import classification, regression

__all__ = ["classification", "regression"]
