import pytest

from tests.released import archives


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Unpacks an archive into the current folder."""
    monkeypatch.chdir(tmp_path)
    return lambda name: archives.unpack(name, tmp_path)
