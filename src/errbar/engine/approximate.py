"""Fixed-size summaries in place of kept rows."""

from errbar.engine.plan import Plan


def approximated(plan: Plan) -> Plan:
    """The plan with its order-based metrics read from sketches."""
    raise NotImplementedError
