"""The application, which listens on this machine alone: the API, the page, and errors as JSON."""

import gc
import mimetypes
import os
import re
import secrets
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from thesis_cite._version import __version__
from thesis_cite.core.diagnostics import InputError, ThesisCiteError, ToolError, UsageError
from thesis_cite.core.files import Conflict, resource
from thesis_cite.core.text import encodable
from thesis_cite.services import environment
from thesis_cite.services.environment import BadAnswer, Unavailable
from thesis_cite.ui.preview.guards import Guard
from thesis_cite.ui.preview.routes import (
    Problem,
    document,
    edits,
    evidence,
    jobs,
    sources,
    thesis,
    versions,
)
from thesis_cite.ui.preview.session import Session, Stale

_STATUS = (((Stale, Conflict), 409), ((Unavailable, BadAnswer), 502), ((UsageError,), 400))
# Python takes these from Windows's registry, where `.js` may be plain text. No browser runs that.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
}


def create_app(session: Session, token: str, port: int) -> ASGIApp:
    # The interactive pages of FastAPI would load script from other hosts.
    app = FastAPI(
        title="thesis-cite",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the description; Guard checks
        responses={status: {"model": Problem} for status in ("4XX", "5XX")},
    )
    app.state.session = session
    for module in (document, sources, evidence, edits, versions, thesis, jobs):
        app.include_router(module.router, prefix="/api", tags=[module.__name__.rpartition(".")[2]])
    for extension, media_type in _TYPES.items():
        mimetypes.add_type(media_type, extension)
    app.mount("/", StaticFiles(directory=resource("templates", "preview"), html=True))
    for kind in (ThesisCiteError, InputError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _problem)
    return Guard(app, token, port)


def _problem(_: Request, error: Exception) -> JSONResponse:
    status, message, hint = 500, str(error), getattr(error, "hint", "")
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, f['loc'][1:]))}: {f['msg']}" for f in error.errors())
        status, message = 422, "; ".join(faults)
    elif isinstance(error, InputError):
        fault = error.diagnostics[0]
        status, hint = 422, fault.hint
        message = f"{fault.place}: {fault.message}".removeprefix(": ")
    else:
        status = next((code for kinds, code in _STATUS if isinstance(error, kinds)), status)
    return JSONResponse({"error": encodable(message), "hint": hint}, status)


# Listening on this machine alone.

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
