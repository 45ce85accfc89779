import os
import signal
import subprocess

import pytest
from hypothesis import HealthCheck, settings

import tracekb as library
from command import COMMAND, PATIENCE

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRACEKB_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in ("TRACEKB_ENTRIES", "NO_COLOR"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _children_can_be_signalled():
    """`nohup` and `&` ignore these, and children inherit that. An idle handler shields this process alone."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def bundled():
    return library.load()


@pytest.fixture(scope="session")
def tracekb():
    """Runs the installed command."""

    def run(*arguments, input=None, env=None, cwd=None):
        command = [COMMAND, *map(str, arguments)]
        environment = {**os.environ, **(env or {})}
        return subprocess.run(
            command,
            input=input or "",
            env=environment,
            cwd=cwd,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
        )

    return run


# `make quick` leaves out what needs a browser, a server or an install, and what starts a process for each test.
SLOW_FIXTURES = {"browser", "server", "small_server", "site", "pyodide", "installed", "tracekb"}
SLOW_PLACES = (
    "reproductions/", "recipes/", "service/site/", "service/server/", "service/web/test_workers", "kb/run/",
    "kb/authoring/test_draft", "kb/authoring/test_check", "kb/triage/", "kb/machine/", "kb/test_notebook",
    "kb/tracebacks/test_printers", "test_entries", "test_secrets_everywhere",
)  # fmt: skip


def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames) or item.nodeid.removeprefix("tests/").startswith(SLOW_PLACES):
            item.add_marker(pytest.mark.slow)
