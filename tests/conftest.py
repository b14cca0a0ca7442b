import contextlib
import itertools
import os

import pytest

import postgres
from harness import Gateway

DATABASES = ("sqlite", "postgresql")


def pytest_configure(config):
    for name in DATABASES:
        config.addinivalue_line("markers", f"{name}: left out of the run on the other database")
    if os.environ.get("ASSENT_TEST_DATABASE", "sqlite") not in DATABASES:
        raise pytest.UsageError("ASSENT_TEST_DATABASE is sqlite or postgresql")
    if postgres.IS_CHOSEN:
        postgres.shared_url()  # before any workers start, so that they share it


def pytest_collection_modifyitems(config, items):
    """With no database named, gateways use SQLite and the tests of PostgreSQL run too."""
    chosen = os.environ.get("ASSENT_TEST_DATABASE")
    left_out = [item for item in items for name in DATABASES
                if chosen not in (None, name) and item.get_closest_marker(name)]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(autouse=True, scope="module")
def drop_databases():
    """Those of the module before, as pytest may end this fixture ahead of one that uses them."""
    postgres.drop_databases()


@pytest.fixture
def serve(tmp_path):
    """Starts gateways. Each must end cleanly, and leave a log that verifies."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:
        def start(policy=None, config=None, **options):
            gateway = Gateway(tmp_path / f"state{next(numbers)}", policy, config, **options)
            stack.callback(gateway.verify)
            stack.callback(gateway.stop)
            return gateway.start()
        yield start


def pytest_terminal_summary(terminalreporter):
    if terminalreporter.stats.get("skipped"):
        terminalreporter.write_line("A skipped test counts as a failure.", red=True)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter is not None and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
