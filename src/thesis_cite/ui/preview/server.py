"""The application, which listens on this machine alone: the API, the page, and errors as JSON."""

import gc
import mimetypes
import os
import re
import secrets
import socket
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thesis_cite._version import __version__
from thesis_cite.core.diagnostics import ToolError, UsageError
from thesis_cite.core.files import resource
from thesis_cite.core.regex import regex
from thesis_cite.services import environment
from thesis_cite.sources.fulltext.pdf import MAX_BYTES as MAX_PDF_BYTES
from thesis_cite.ui.preview.problems import EXPECTED, problem, refusal
from thesis_cite.ui.preview.routes import (
    Problem,
    document,
    edits,
    evidence,
    faults,
    jobs,
    pages,
    review,
    sources,
    thesis,
    versions,
)
from thesis_cite.ui.preview.session import Session

DEFAULT_PORT = 8765
MAX_JSON_BYTES = 1_000_000

_HOST = "127.0.0.1"
_THIS_MACHINE = ("127.0.0.1", "localhost", "[::1]")
# Not a redirect, which would still count as coming from the site that showed the link.
_TO_PAGE = '<!DOCTYPE html><meta http-equiv="refresh" content="0; url=/">'
_HEADERS = {
    # The thesis brings its styles and images inline. Script comes from our own files alone.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "frame-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_PDF_ROUTE = regex(r"/api/sources/(?:.*/)?pdf")
# Python takes these from Windows's registry, where `.js` may be plain text. No browser runs that.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
}


@dataclass(frozen=True)
class Guard:
    """Checks each request's host, origin, token and size, and adds the security headers."""

    app: ASGIApp
    token: str
    port: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        if scope["type"] == "http":
            request = Request(scope)
            early = (
                self._refuse_other_sites(request)
                or self._log_in_by_link(request)
                or self._refuse_without_token(request)
                or _refuse_too_large(request)
            )
            await (early or self.app)(scope, receive, send_guarded)

    @property
    def _cookie(self) -> str:
        return f"thesis-cite-{self.port}"

    def _refuse_other_sites(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        port = "" if self.port == 80 else f":{self.port}"
        # Another name for this address is a site that has pointed its own name here.
        if host not in (name + port for name in _THIS_MACHINE):
            return refusal(request, 421, "this server answers only as 127.0.0.1 or localhost")
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return refusal(request, 403, "requests from other sites are refused")
        return None

    def _log_in_by_link(self, request: Request) -> Response | None:
        token = request.query_params.get("token", "")
        if request.scope["path"] != "/" or not self._is_token(token):
            return None
        response = HTMLResponse(_TO_PAGE)
        response.set_cookie(self._cookie, self.token, httponly=True, samesite="strict")
        return response

    def _refuse_without_token(self, request: Request) -> Response | None:
        kind, _, given = request.headers.get("authorization", "").partition(" ")
        # Cookies do not tell ports apart, so a page of another local server would bring ours.
        if not kind and request.headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
            kind, given = "bearer", request.cookies.get(self._cookie, "")
        if kind.lower() == "bearer" and self._is_token(given.strip()):
            return None
        return refusal(
            request, 401, "the token is missing or wrong", "Open the link that `serve` printed."
        )

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self.token.encode())


def _refuse_too_large(request: Request) -> Response | None:
    limit = MAX_PDF_BYTES if _PDF_ROUTE.fullmatch(request.scope["path"]) else MAX_JSON_BYTES
    if "transfer-encoding" in request.headers:
        return refusal(request, 411, "the request must state its length")
    if int(request.headers.get("content-length", 0)) > limit:
        return refusal(request, 413, f"the request is larger than {limit // 10**6} MB")
    return None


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
    for module in (
        document,
        faults,
        pages,
        sources,
        evidence,
        edits,
        review,
        versions,
        thesis,
        jobs,
    ):
        app.include_router(module.router, prefix="/api", tags=[module.__name__.rpartition(".")[2]])
    for extension, media_type in _TYPES.items():
        mimetypes.add_type(media_type, extension)
    app.mount("/", StaticFiles(directory=resource("templates", "preview"), html=True))
    for kind in EXPECTED:
        app.add_exception_handler(kind, problem)
    return Guard(app, token, port)


def serve(root: Path, port: int | None, announce: Callable[[str], None]) -> None:
    """Serve the project until Ctrl-C. `announce` gets the link that opens the page."""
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
