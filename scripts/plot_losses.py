"""Draw the pictures in docs/losses.md: `python scripts/plot_losses.py`."""

from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from errbar import losses

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "images"
# Text stays text, and ids are seeded, so that the files are small and do not change.
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "errbar",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
LINES = ("-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)))


def draw(name: str, axis: str, truth: int, curves: dict[str, losses.Loss]) -> None:
    """Each loss of one truth, against the raw score."""
    raw = np.linspace(-3, 3, 121)
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.subplots()
    for (label, loss), line in zip(curves.items(), LINES, strict=False):
        axes.plot(raw, loss.value(np.full(len(raw), truth), raw), linestyle=line, label=label)
    axes.set(xlabel=axis, ylabel="loss", xlim=(-3, 3), ylim=(-0.05, 4), yticks=range(5))
    figure.legend(frameon=False, loc="outside right upper")
    figure.savefig(FOLDER / f"{name}.svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    """Write both pictures."""
    classification = {
        "hinge": losses.Hinge(),
        "squared hinge": losses.Hinge(squared=True),
        "cross-entropy": losses.CrossEntropy(),
    }
    regression = {
        "squared": losses.Squared(),
        "absolute": losses.Absolute(),
        "Huber, delta 1": losses.Huber(),
        "logistic": losses.LogisticError(),
        "pinball, q 0.9": losses.Pinball(0.9),
    }
    FOLDER.mkdir(exist_ok=True)
    with mpl.rc_context(STYLE):
        draw("classification-losses", "the true class's lead in score", 1, classification)
        draw("regression-losses", "error: prediction minus truth", 0, regression)


if __name__ == "__main__":
    main()
