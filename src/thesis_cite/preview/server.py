"""Listening on this machine alone."""

import gc
import os
import re
import secrets
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn

from thesis_cite.diagnostics import ToolError, UsageError
from thesis_cite.preview.app import create_app
from thesis_cite.preview.session import Session
from thesis_cite.services import environment

DEFAULT_PORT = 8765

_HOST = "127.0.0.1"


def serve(root: Path, port: int | None, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. `announce` gets the link that opens the page."""
    token = environment.variable("THESIS_CITE_TOKEN") or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[\w.~-]+", token, re.ASCII):
        raise UsageError("THESIS_CITE_TOKEN holds other signs", "Use letters, digits and - _ . ~")
    # Files are named from the current folder, in diagnostics and in the API.
    os.chdir(root)
    session = Session(Path())
    with _listen(port) as listener, session.running():
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            create_app(session, token, port),
            log_level="error",
            access_log=False,  # it would print the token
            lifespan="off",
            ws="none",
            proxy_headers=False,
        )
        server = uvicorn.Server(config)
        session.is_closing = lambda: server.should_exit
        gc.freeze()
        announce(f"http://{_HOST}:{port}/?token={token}")
        server.run([listener])


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        message = f"cannot listen on port {port}: {os.strerror(error.errno or 0)}"
        raise ToolError(message, "Choose another with --port.") from None
