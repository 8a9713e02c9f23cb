"""`python -m studies.coverage`: tables on standard output, progress on standard error."""

import sys
import time
from pathlib import Path

import cyclopts

from studies.coverage.outcome import Outcome
from studies.coverage.report import markdown, write_csv
from studies.coverage.scenarios import scenarios
from studies.coverage.simulate import Effort, study

REPORTED_SEED = 4  # The methods and the warnings were tuned on seeds 1 to 3.


def main(
    *,
    scenario: str = "",
    metric: tuple[str, ...] = (),
    seed: int = REPORTED_SEED,
    replicates: int = 400,
    csv: Path | None = None,
) -> None:
    """Measure how often errbar's intervals hold the true value.

    Args:
        scenario: Only the scenarios whose names hold this text, such as "rare, weights".
        metric: Only the metrics whose names start with this.
        seed: Seeds the populations and the samples.
        replicates: Samples in a batch. A case near a target gets more batches.
        csv: Also write every case's figures to this file.
    """
    chosen = [one for one in scenarios() if scenario in str(one)]
    outcomes: list[Outcome] = []
    for found in study(chosen, Effort(replicates), seed, metric):
        outcomes += found
        print(f"{time.process_time():5.0f} s  {found[0].scenario}", file=sys.stderr)
    if not outcomes:
        sys.exit("no scenario and metric match")
    if csv:
        write_csv(outcomes, csv)
    print(markdown(outcomes))


if __name__ == "__main__":
    cyclopts.run(main)
