"""Measure machine-learning models, with an honest interval on every number."""

from errbar import functions, losses
from errbar.api.evaluate import compare, evaluate
from errbar.engine.estimate import Estimate
from errbar.engine.gates import GateResult
from errbar.engine.results import Difference
from errbar.errors import ErrbarWarning, InputError
from errbar.functions import *  # noqa: F403
from errbar.kernels.threads import get_threads, set_threads
from errbar.losses.links import decide, log_softmax, sigmoid, softmax
from errbar.notes import Note
from errbar.recipes.matrix import ConfusionMatrix
from errbar.reports.report import Comparison, Report
from errbar.version import __version__

__all__ = [
    "Comparison",
    "ConfusionMatrix",
    "Difference",
    "ErrbarWarning",
    "Estimate",
    "GateResult",
    "InputError",
    "Note",
    "Report",
    "__version__",
    "compare",
    "decide",
    "evaluate",
    "get_threads",
    "log_softmax",
    "losses",
    "set_threads",
    "sigmoid",
    "softmax",
]
__all__ += functions.__all__
