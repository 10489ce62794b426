"""Who may ask the server, and what a browser may do with its answers."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thesis_cite.evidence.pdf import MAX_BYTES as MAX_PDF_BYTES

MAX_JSON_BYTES = 1_000_000

_THIS_MACHINE = ("127.0.0.1", "localhost", "[::1]")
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
            await (self._intercept(Request(scope)) or self.app)(scope, receive, send_guarded)

    def _intercept(self, request: Request) -> Response | None:
        headers = request.headers
        host = headers.get("host", "").lower()
        # Another name for this address is a site that has pointed its own name here.
        if host not in (f"{name}{f':{self.port}' * (self.port != 80)}" for name in _THIS_MACHINE):
            return _refusal(421, "this server answers only as 127.0.0.1 or localhost")
        # Cookies do not tell ports apart, so a page of another local server would bring ours.
        is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return _refusal(403, "requests from other sites are refused")
        cookie = f"thesis-cite-{self.port}"
        if request.scope["path"] == "/" and self._is_token(request.query_params.get("token", "")):
            response = RedirectResponse("/", 303)
            response.set_cookie(cookie, self.token, httponly=True, samesite="strict")
            return response
        kind, _, given = headers.get("authorization", "").partition(" ")
        if not kind and not is_foreign:
            kind, given = "bearer", request.cookies.get(cookie, "")
        if kind.lower() != "bearer" or not self._is_token(given.strip()):
            return _refusal(
                401, "the token is missing or wrong: open the link that `serve` printed"
            )
        limit = MAX_PDF_BYTES if request.scope["path"] == "/api/sources/pdf" else MAX_JSON_BYTES
        if "transfer-encoding" in headers:
            return _refusal(411, "the request must state its length")
        if int(headers.get("content-length", 0)) > limit:
            return _refusal(413, f"the request is larger than {limit // 10**6} MB")
        return None

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self.token.encode())


def _refusal(status: int, message: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JSONResponse({"error": message, "hint": ""}, status, headers)
