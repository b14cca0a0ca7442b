import contextlib
import itertools
import os

import pytest

import hosts
import postgres
from harness import BUILD, IS_SANITIZED, Gateway

DATABASES = ("sqlite", "postgresql")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true",
                     help="run what `make test` runs; see the markers in pytest.ini")


def pytest_configure(config):
    if os.environ.get("ASSENT_TEST_DATABASE", "sqlite") not in DATABASES:
        raise pytest.UsageError("ASSENT_TEST_DATABASE is sqlite or postgresql")
    # Before any workers start, so that they share these.
    if postgres.IS_CHOSEN:
        postgres.shared_url()
    if config.getoption("numprocesses", None):
        hosts.share_own_cgroup()
    if BUILD.stat().st_uid == os.geteuid():  # a run through sudo leaves nothing of root's there
        os.environ["NODE_COMPILE_CACHE"] = str(BUILD / "node-cache")


def host_kind(item):
    return item.callspec.params.get("host") if hasattr(item, "callspec") else None


def pytest_itemcollected(item):
    """A test's repeats on other kinds of host count as slow, where all of them run."""
    if host_kind(item) in hosts.KINDS[:-1] and not (postgres.IS_CHOSEN or IS_SANITIZED):
        item.add_marker("slow")


def is_quick(item):
    is_slow = item.get_closest_marker("slow") and item.config.getoption("markexpr") != "slow"
    if item.get_closest_marker("endurance") or is_slow:
        return False
    kind = host_kind(item)
    if postgres.IS_CHOSEN:
        return (kind not in hosts.KINDS[1:]
                and any(map(item.get_closest_marker, ("postgresql", "store"))))
    needed = item.get_closest_marker("hosts")
    if IS_SANITIZED and needed != hosts.EVERY_HOST.mark:
        needed = hosts.ONE_HOST.mark
    return kind not in hosts.KINDS or needed is None or kind in needed.args


def pytest_collection_modifyitems(config, items):
    """With no database named, gateways use SQLite and the tests of PostgreSQL run too."""
    chosen = os.environ.get("ASSENT_TEST_DATABASE")
    others = [name for name in DATABASES if chosen not in (None, name)]
    left_out = {item for item in items if any(map(item.get_closest_marker, others))
                or config.getoption("quick") and not is_quick(item)}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(autouse=True, scope="module")
def drop_databases():
    """Those of the module before, as pytest may end this fixture ahead of one that uses them."""
    postgres.drop_databases()


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    return Gateway(tmp_path_factory.mktemp("template") / "state", database="sqlite").folder


@contextlib.contextmanager
def gateways_in(folder, template=None):
    """Only the first can be a copy, so that no two in one test have the same key."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:
        def start(policy=None, config=None, **options):
            number = next(numbers)
            is_copy = number == 0 and "binary" not in options
            gateway = Gateway(folder / f"state{number}", policy, config, **options,
                              template=template if is_copy else None)
            stack.callback(gateway.verify)
            stack.callback(gateway.stop)
            return gateway.start()
        yield start


@pytest.fixture
def serve(tmp_path, template):
    """Starts gateways. Each must end cleanly, and leave a log that verifies."""
    with gateways_in(tmp_path, template) as start:
        yield start


@pytest.fixture(scope="module")
def serve_shared(tmp_path_factory):
    """The same, for a fixture that the tests of one file share."""
    with gateways_in(tmp_path_factory.mktemp("shared")) as start:
        yield start


def pytest_terminal_summary(terminalreporter):
    if terminalreporter.stats.get("skipped"):
        terminalreporter.write_line("A skipped test counts as a failure.", red=True)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter is not None and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
