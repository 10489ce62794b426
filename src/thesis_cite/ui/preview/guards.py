"""Who may ask the server, and what a browser may do with its answers."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thesis_cite.sources.fulltext.pdf import MAX_BYTES as MAX_PDF_BYTES

MAX_JSON_BYTES = 1_000_000

_THIS_MACHINE = ("127.0.0.1", "localhost", "[::1]")
# Not a redirect, which would still count as coming from the site that showed the link.
_ENTRANCE = '<!DOCTYPE html><meta http-equiv="refresh" content="0; url=/">'
_HEADERS = {
    # The thesis brings its styles and images inline. Script comes from our own files alone.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "frame-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; font-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Guard:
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
                or self._let_in_by_link(request)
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
            return _refusal(421, "this server answers only as 127.0.0.1 or localhost")
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return _refusal(403, "requests from other sites are refused")
        return None

    def _let_in_by_link(self, request: Request) -> Response | None:
        token = request.query_params.get("token", "")
        if request.scope["path"] != "/" or not self._is_token(token):
            return None
        response = HTMLResponse(_ENTRANCE)
        response.set_cookie(self._cookie, self.token, httponly=True, samesite="strict")
        return response

    def _refuse_without_token(self, request: Request) -> Response | None:
        kind, _, given = request.headers.get("authorization", "").partition(" ")
        # Cookies do not tell ports apart, so a page of another local server would bring ours.
        if not kind and request.headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
            kind, given = "bearer", request.cookies.get(self._cookie, "")
        if kind.lower() == "bearer" and self._is_token(given.strip()):
            return None
        return _refusal(401, "the token is missing or wrong", "Open the link that `serve` printed.")

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self.token.encode())


def _refuse_too_large(request: Request) -> Response | None:
    limit = MAX_PDF_BYTES if request.scope["path"] == "/api/sources/pdf" else MAX_JSON_BYTES
    if "transfer-encoding" in request.headers:
        return _refusal(411, "the request must state its length")
    if int(request.headers.get("content-length", 0)) > limit:
        return _refusal(413, f"the request is larger than {limit // 10**6} MB")
    return None


def _refusal(status: int, message: str, hint: str = "") -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JSONResponse({"error": message, "hint": hint}, status, headers)
