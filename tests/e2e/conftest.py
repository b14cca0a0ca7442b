import contextlib
import itertools

import pytest

from harness import Gateway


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
