"""What was fitted, and its largest weights."""

from collections.abc import Iterator

from errbar.errors import counted
from errbar.reports.data import ReportData
from errbar.reports.document import Column, Section, Table
from errbar.reports.wording import option_text


def fit(report: ReportData) -> Iterator[Section]:
    """The model, how the solver ended, and which rows the metrics are of."""
    if (found := report.fit) is None:
        return
    settings = ", ".join(f"{name}={option_text(value)}" for name, value in found.settings.items())
    ending = "converged in" if found.converged else "did not converge in"
    sentences = (
        f"A linear model of {counted(found.features, 'feature')}, fitted to "
        f"{counted(found.rows, 'row')} with {settings}. The solver ({found.solver}) {ending} "
        f"{counted(found.iterations, 'iteration')}, at objective {found.objective:.6g} = loss "
        f"{found.loss:.6g} + penalty {found.penalty:.6g}. The metrics are measured "
        f"{found.held_out}."
    )
    yield Section("fit", "Fit", [sentences])


def weights(report: ReportData) -> Iterator[Section]:
    """The weights of largest effect, and how many are not zero."""
    if (found := report.fit) is None:
        return
    caption = f"{found.nonzero_weights:,} of {found.total_weights:,} weights are not zero."
    if found.standardised:
        caption += " A numeric feature's weight is for one standard deviation of it."
    ranking = (
        " They are ranked by effect: how far the score moves for one standard deviation of the "
        "feature, which for a rare category is much less than its weight."
    )
    classes = any(weight.label is not None for weight in found.weights)
    columns = [
        Column("feature", lambda weight: weight.feature, "key"),
        Column("class", lambda weight: weight.label or "", "key", when=classes),
        Column("weight", lambda weight: f"{weight.value:+#.3g}"),
        Column("effect", lambda weight: f"{weight.effect:#.3g}"),
    ]
    table = Table(columns, found.weights, caption + ranking)
    yield Section("rows", "Largest weights", [table if found.weights else caption])
