"""`errbar fit` and `errbar predict`."""


def fit() -> int:
    """Fit a linear model, and measure it on rows that it has not seen."""
    raise NotImplementedError


def predict() -> int:
    """Apply a saved model to a table."""
    raise NotImplementedError
