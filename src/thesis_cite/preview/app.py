"""The application: the API, the page's own files, and errors as JSON."""

import mimetypes

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from thesis_cite._version import __version__
from thesis_cite.diagnostics import InputError, ThesisCiteError, UsageError
from thesis_cite.preview.guards import Guard
from thesis_cite.preview.routes import document, edits, evidence, jobs, sources, thesis, versions
from thesis_cite.preview.routes.shared import Problem
from thesis_cite.preview.session import Session, Stale
from thesis_cite.services.errors import BadAnswer, Unavailable
from thesis_cite.storage.history import Conflict
from thesis_cite.storage.resources import resource
from thesis_cite.storage.text import encodable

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
