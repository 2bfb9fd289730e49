"""Settings for the whole suite."""

import gc

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.support.real_runtimes import Wheels

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Hypothesis mixes in constants from whichever of our modules happen to be imported, so that a test's examples would
# depend on the tests before it. It has no setting for that; pyproject.toml pins its version.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(scope="session")
def wheels():
    with Wheels() as started:
        yield started


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would skip for want of a tool")


def pytest_configure():
    gc.set_threshold(20_000)  # as in the command


def pytest_collection_finish():
    """No later collection of garbage needs to walk the modules and the tests."""
    gc.freeze()


def _fail_if_skipped(report, config):
    if report.skipped and config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped under --no-skips: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)
