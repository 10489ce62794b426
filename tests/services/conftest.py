import pytest

from thesis_cite.services import Services, pacing


@pytest.fixture
def run(work):
    """`run()` opens the services as a new command would, with the environment of that moment."""
    return lambda: Services(work.folder)


@pytest.fixture
def waits(monkeypatch):
    """The seconds before each retry."""
    paused = []
    monkeypatch.setattr(pacing, "pause", paused.append)
    return paused
