"""The summaries that a report's pictures need beyond those of its metrics."""

from errbar.engine.plan import Plan
from errbar.summaries.base import Spec, Summary


def picture_specs(plan: Plan) -> list[Spec[Summary]]:
    """Summaries of bounded size to draw from."""
    return []
