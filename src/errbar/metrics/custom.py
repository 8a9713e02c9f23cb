"""Users' own metrics."""

from typing import Any

from errbar.errors import InputError
from errbar.metrics.registry import Asked


def as_asked(given: Any) -> Asked:
    """An entry of `metrics` that is not a string."""
    if isinstance(given, Asked):
        return given
    raise InputError(f"`metrics` holds a {type(given).__name__}; pass names or functions")
