import gc
import os

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs the Ray tests, one at a time and from the start. Each other file stays whole, for its fixtures."""
    items.sort(key=lambda item: not item.get_closest_marker("ray"))
    for item in items:
        group = "ray" if item.get_closest_marker("ray") else f"{item.path.parent.name}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    """Each full collection of garbage would go through all that the tests have imported."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return _no_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _no_skip((yield))


def _no_skip(report):
    """CI installs every program that a test needs, so a skip there is a failure."""
    if report.skipped and os.environ.get("MATCHREP_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipped where no skip is allowed: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    """A developer's keys and endpoints, exported or in .env, must not reach a test."""
    monkeypatch.setenv("PYTHON_DOTENV_DISABLED", "1")
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")):
            monkeypatch.delenv(name)
