import pytest

from pipeline.report.page import metric_figures
from tests.released import archives


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Unpacks an archive into the current folder."""
    monkeypatch.chdir(tmp_path)
    return lambda name: archives.unpack(name, tmp_path)


@pytest.fixture(autouse=True)
def few_figures(monkeypatch):
    monkeypatch.setattr(metric_figures, "MAX_METRICS", 1)
