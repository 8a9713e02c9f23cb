import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from errbar.cli.main import run

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parent.parent


def pytest_make_parametrize_id(val, argname):
    """Keep bytes out of test ids. Archives hold the time, and workers must collect the same ids."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def _numpy_unless_asked(monkeypatch):
    """Keep a test's path from depending on how much data earlier tests have used.

    `ERRBAR_KERNELS=compiled make test` runs the whole suite on the other path.
    """
    monkeypatch.setenv("ERRBAR_KERNELS", os.environ.get("ERRBAR_KERNELS", "numpy"))


@pytest.fixture
def compiled(monkeypatch):
    """Run on the compiled kernels, however small the input."""
    monkeypatch.setenv("ERRBAR_KERNELS", "compiled")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public prediction files with published answers, which is kept elsewhere."""
    folder = Path(os.environ.get("ERRBAR_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; set ERRBAR_TEST_DATA to their folder")
    return folder


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run the command in this process."""

    def call(*arguments):
        return Finished(run([str(argument) for argument in arguments]), *capsys.readouterr())

    return call
