import os
import re
import signal
import socket

import pytest
from hypothesis import HealthCheck, Phase, settings
from loopback import Server, addresses
from serving import Served
from support import Work, require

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

# A shell's background job ignores Ctrl-C, and so would the commands that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)


_OUTSIDE = re.compile(
    r"(?i).*_API_KEY|.*_PROXY|GOOGLE_GENAI_.*"
    r"|THESIS_CITE_(?:MODEL|EMAIL|ALLOW_PRIVATE|SERVICE_TIMEOUT|EMBED.*|SMTP.*)"
)


@pytest.fixture
def closed_address():
    """A port that is ours and refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def work(tmp_path, monkeypatch, closed_address):
    """A project that has no keys, and for which every service is down."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("THESIS_CITE_LIBREOFFICE", "off")  # it takes seconds to start
    for name in filter(_OUTSIDE.fullmatch, list(os.environ)):
        monkeypatch.delenv(name)
    for name, value in (addresses(closed_address) | {"THESIS_CITE_WAIT_SCALE": "0"}).items():
        monkeypatch.setenv(name, value)
    return Work(folder)


@pytest.fixture
def setenv(work, monkeypatch):
    """`setenv(name, value)` for this process and for `work.run`."""

    def set_both(name, value):
        monkeypatch.setenv(name, value)
        work.env[name] = value

    return set_both


@pytest.fixture
def serve(setenv):
    """`serve(routes)` starts a server for all services; with `services=False`, just a web site."""
    servers = []

    def start(routes=None, *, services=True):
        servers.append(server := Server(setenv, routes))
        for name, value in addresses(server.url).items() if services else ():
            setenv(name, value)
        return server

    yield start
    for server in servers:
        server.close()
    for server in servers:
        if server.errors:
            raise server.errors[0]


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    program = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def preview(work):
    """`preview()` starts `thesis-cite serve`."""
    started = []
    yield lambda: started.append(Served(work)) or started[-1]
    for served in started:
        served.stop()
