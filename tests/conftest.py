import os
from pathlib import Path

import pytest
from hypothesis import settings

import trialsift as ts

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("TRIALSIFT_FAIL_ON_SKIP"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("TRIALSIFT_DATA", ""))
    if not (folder / "trials").is_dir():
        pytest.skip("needs the public trials: set TRIALSIFT_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def planted():
    """Patients with x1 > 0.5 gain 1.5 standard deviations, and nobody else gains."""
    return ts.simulate.planted_trial(benefit=1.5, n=400, covariates=6)


@pytest.fixture(scope="session")
def found(planted):
    return ts.analyze(planted.trial())
