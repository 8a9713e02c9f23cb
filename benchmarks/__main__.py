"""Run the benchmark suites: `make bench`, or `make bench ARGS="arrays --only RMSE"`."""

import argparse
import importlib
import platform
import tempfile
from pathlib import Path

import errbar as eb
from benchmarks.harness import run_case

SUITES = (
    "arrays",
    "inputs",
    "ranking",
    "files",
    "slices",
    "bootstrap",
    "startup",
    "fitting",
    "scaling",
)


def main() -> None:
    """Print each case, then the targets that were missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=", ".join(SUITES))
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size")
    parser.add_argument("--only", default="", help="run the cases whose names hold this text")
    arguments = parser.parse_args()
    print(f"errbar {eb.__version__}, {platform.machine()}, {eb.get_threads()} threads")
    missed = []
    for suite in arguments.suites:
        print(f"\n== {suite}")
        with tempfile.TemporaryDirectory() as folder:
            module = importlib.import_module(f"benchmarks.{suite}")
            for case in module.cases(arguments.scale, Path(folder)):
                if arguments.only in case.name and not run_case(case):
                    missed.append(case.name)
    print("\nMissed:", *missed, sep="\n  ") if missed else print("\nEvery target was met.")


if __name__ == "__main__":
    main()
