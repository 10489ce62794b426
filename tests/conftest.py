import os

import pytest
from hypothesis import HealthCheck, Phase, settings
from support import Work

# Seeded and quick. THESIS_CITE_EXAMPLES=2000 makes a long, random run of the same properties.
_examples = int(os.environ.get("THESIS_CITE_EXAMPLES", 0))
settings.register_profile(
    "project",
    derandomize=not _examples,
    max_examples=_examples or 25,
    deadline=None,
    phases=[Phase.explicit, Phase.generate, *[Phase.shrink] * (not _examples)],
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("project")


@pytest.fixture
def work(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("THESIS_CITE_LIBREOFFICE", "off")  # it takes seconds to start
    return Work(folder)
