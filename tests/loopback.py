"""A server on this machine that stands in for every outside service, and for models.

    def test_something(work, serve):
        server = serve({"/crossref/works/10.5555/a": {"message": {...}}, "/page": "<p>Text"})
        server.route("/doi/*", in_turn(503, Response(429, headers={"Retry-After": "1"}), {...}))
        server.model(lambda instructions, data, schema: {"title": data["text"]})

Each service lies under its name in lower case: /doi, /crossref, /semantic_scholar and so on. Any
other path is a web page at `server.url + path`, for which a test calls `server.allow_links()`.

An answer is a Response, or short for one: a status; text (HTML); bytes; a dict or a list (JSON);
a tuple of Response's arguments; or a function from the Request to any of these.
"""

import contextlib
import itertools
import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

SERVICES = "doi crossref openalex semantic_scholar unpaywall arxiv openlibrary pubmed perplexity"
KEY = "key-for-tests-0123456789"


def addresses(base):
    """The environment that puts every service at `base`."""
    found = {f"THESIS_CITE_{name.upper()}_URL": f"{base}/{name}" for name in SERVICES.split()}
    return found | {"GOOGLE_GEMINI_BASE_URL": f"{base}/gemini", "OPENAI_BASE_URL": f"{base}/v1"}


@dataclass
class Request:
    method: str
    target: str  # as it was sent
    headers: Message
    body: bytes

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    status: int = 200
    #: An iterator of bytes is sent piece by piece, without a length.
    body: object = b""
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """Pieces of bytes in place of an HTTP reply, and the seconds between them."""

    pieces: object = ()
    gap: float = 0


HANG_UP = Raw()
STALL = Raw(itertools.repeat(b""), 0.05)


def drip(start=b"HTTP/1.1 200 OK\r\n\r\n"):
    """A reply that never ends, and never pauses for long."""
    return lambda _: Raw(itertools.chain([start], itertools.repeat(b"x")), 0.02)


def redirect(location, status=302):
    return Response(status, headers={"Location": location})


def in_turn(*answers):
    """Each answer once, and the last from then on."""
    turns = itertools.chain(answers, itertools.repeat(answers[-1]))
    return lambda _: next(turns)


@dataclass
class Said:
    """A model's very text, and how it ended: "stop", "length" or "blocked"."""

    text: str
    finish: str = "stop"
    input_tokens: int | None = None


def as_openai(function):
    """`function(instructions, data, schema)` gives a JSON value, a Said, a Response or a Raw."""

    def answer(request):
        system, user = (message["content"] for message in request.json["messages"][:2])
        schema = request.json["response_format"]["json_schema"]["schema"]
        said = _said(function(system, json.loads(user), schema), request)
        if not isinstance(said, Said):
            return said
        finish = {"blocked": "content_filter"}.get(said.finish, said.finish)
        message = {"role": "assistant", "content": said.text}
        return {
            "model": request.json["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": said.input_tokens, "completion_tokens": len(said.text) // 4},
        }

    return answer


def as_gemini(function):
    """Like `as_openai`."""

    def answer(request):
        system = request.json["systemInstruction"]["parts"][0]["text"]
        user = request.json["contents"][0]["parts"][0]["text"]
        schema = request.json["generationConfig"]["responseJsonSchema"]
        said = _said(function(system, json.loads(user), schema), request)
        if not isinstance(said, Said):
            return said
        finish = {"stop": "STOP", "length": "MAX_TOKENS", "blocked": "SAFETY"}[said.finish]
        content = {"role": "model"} | ({"parts": [{"text": said.text}]} if said.text else {})
        return {
            "modelVersion": request.path.rpartition("/")[2].partition(":")[0],
            "candidates": [{"content": content, "finishReason": finish}],
            "usageMetadata": {
                "promptTokenCount": said.input_tokens,
                "candidatesTokenCount": len(said.text) // 4,
            },
        }

    return answer


def _said(value, request):
    if isinstance(value, Response | Raw):
        return value
    said = value if isinstance(value, Said) else Said(json.dumps(value))
    counted = len(request.body) // 4 if said.input_tokens is None else said.input_tokens
    return Said(said.text, said.finish, counted)


class Server:
    """`setenv(name, value)` reaches this process and the commands that the test runs."""

    def __init__(self, setenv, routes=None):
        self.requests = []
        #: What the test's own functions raised. The `serve` fixture fails the test for it.
        self.errors = []
        self.routes = dict(routes or {})
        self.setenv = setenv
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def route(self, path, answer):
        """A `*` at the end matches any rest; the longest match wins. Other paths get 404."""
        self.routes[path] = answer
        return self

    def model(self, function, provider="openai"):
        """Answers as both providers (see `as_openai`), and makes `provider`'s the chosen model."""
        self.route("/v1/chat/completions", as_openai(function))
        self.route("/gemini/v1/models/test:generateContent", as_gemini(function))
        self.setenv("THESIS_CITE_MODEL", f"{provider}/test")
        self.setenv(f"{provider.upper()}_API_KEY", KEY)
        return self

    def embedder(self, function):
        """Answers as `openai/test` and `gemini/test`, with `function(text)` as the vector."""

        def openai(request):
            texts = enumerate(request.json["input"])
            return {"data": [{"index": n, "embedding": function(text)} for n, text in texts]}

        def gemini(request):
            texts = (item["content"]["parts"][0]["text"] for item in request.json["requests"])
            return {"embeddings": [{"values": function(text)} for text in texts]}

        self.setenv("GEMINI_API_KEY", KEY)
        self.route("/gemini/v1/models/test:batchEmbedContents", gemini)
        return self.route("/v1/embeddings", openai)

    def allow_links(self):
        """Turns the address guard off. From then on the test must hold no link to elsewhere."""
        self.setenv("THESIS_CITE_ALLOW_PRIVATE", "1")
        return self

    def asked(self, start=""):
        return [request for request in self.requests if request.path.startswith(start)]

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        self.requests.append(request)
        starts = [p for p in self.routes if p.endswith("*") and request.path.startswith(p[:-1])]
        path = request.path if request.path in self.routes else max(starts, key=len, default=None)
        answer = self.routes.get(path, (404, "Not found"))
        try:
            while callable(answer):
                answer = answer(request)
        except Exception as error:
            self.errors.append(error)
            return Response(400)
        if isinstance(answer, Response | Raw):
            return answer
        if isinstance(answer, int | tuple):
            return Response(*answer) if isinstance(answer, tuple) else Response(answer)
        return Response(200, answer)


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        owner = self.server.owner
        length = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(length)) < length:  # the client was killed
            return
        answer = owner.answer(Request(self.command, self.path, self.headers, body))
        # A client that has seen enough hangs up.
        with contextlib.suppress(OSError):
            raw = answer if isinstance(answer, Raw) else Raw(self.begin(answer))
            for piece in raw.pieces:
                self.wfile.write(piece)
                if owner.closing.wait(raw.gap):
                    break

    do_GET = do_POST = do_HEAD = do_DELETE = respond

    def begin(self, response):
        body, kind = response.body, "application/octet-stream"
        if isinstance(body, str):
            body, kind = body.encode(), "text/html; charset=utf-8"
        elif isinstance(body, dict | list):
            body, kind = json.dumps(body).encode(), "application/json"
        is_stream = isinstance(body, Iterator)
        length = {} if is_stream else {"Content-Length": len(body)}
        self.send_response(response.status)
        for name, value in ({"Content-Type": kind} | length | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        return () if self.command == "HEAD" else body if is_stream else [body]

    def log_message(self, *_):
        pass
