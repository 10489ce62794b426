"""Any server that speaks OpenAI's chat completions: Ollama, llama.cpp, vLLM, OpenAI itself."""

import contextlib
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from thesis_cite.core.diagnostics import UsageError
from thesis_cite.core.regex import regex
from thesis_cite.services import environment
from thesis_cite.services.catalogues.work import dig, each
from thesis_cite.services.environment import Unavailable
from thesis_cite.services.http import Http, Service, translate_errors
from thesis_cite.services.models.model import SECONDS, Completion, ModelRequest, estimate_tokens
from thesis_cite.services.models.refusals import model_refusal
from thesis_cite.services.wire import Reply, is_remote

_KEY = "OPENAI_API_KEY"
_ADDRESS = "OPENAI_BASE_URL"
# OpenAI's newer models take only this name for the limit, and Ollama reads only `max_tokens`.
_WANTS_NEW_NAME = regex(rb"(?i)use\W{1,4}max_completion_tokens|unsupported.{0,20}max_tokens")
_TAKES_NO_SCHEMA = regex(
    rb"(?i)(?:response.format|json_schema).{0,60}(?:not supported|unavailable)"
    rb"|not support.{0,30}(?:response.format|json_schema)"
)


class OpenAiCompatible:
    thinks = False

    def __init__(self, model: str) -> None:
        if not environment.key(_KEY) and not environment.variable(_ADDRESS):
            hint = f"For a local server, set {_ADDRESS}, such as http://localhost:11434/v1."
            raise UsageError(f"openai/{model} needs {_KEY} or {_ADDRESS}", hint)
        self._model = model
        self._limit_name = "max_tokens"
        self._takes_schema = True
        self._http = Http()
        self._service = Service(
            f"openai/{model}",
            environment.address(_ADDRESS, "https://api.openai.com/v1"),
            per_second=50,
            concurrency=4,
            credentials=environment.bearer(_KEY),
            key_variable=_KEY,
            seconds=SECONDS,
        )
        # A local Ollama passes a model such as `gpt-oss:120b-cloud` on to its makers' servers.
        is_relayed = model.lower().endswith((":cloud", "-cloud"))
        self.is_remote = is_relayed or is_remote(self._service.base)

    def complete(self, request: ModelRequest) -> Completion:
        reply = self._chat(request)
        with translate_errors(self._service):
            found = self._json(reply)
            choice, usage = found["choices"][0], found.get("usage")
            message = choice["message"]
            thoughts = str(message.get("reasoning") or message.get("reasoning_content") or "")
            counted = dig(usage, "completion_tokens_details", "reasoning_tokens")
            return Completion(
                text=_content(message),
                finish="refusal" if message.get("refusal") else str(choice.get("finish_reason")),
                input_tokens=int(dig(usage, "prompt_tokens") or 0),
                output_tokens=int(dig(usage, "completion_tokens") or 0),
                thinking_tokens=int(counted or estimate_tokens(thoughts)),
                model=str(found.get("model") or ""),
                context=self._context if found.get("system_fingerprint") == "fp_ollama" else 0,
            )

    @cached_property
    def _context(self) -> int:
        """Return the context with which Ollama has loaded the model, or 0 if it does not tell."""
        service = replace(self._service, kind="context", seconds=10)
        names = (self._model.lower(), f"{self._model.lower()}:latest")
        with contextlib.suppress(Unavailable), translate_errors(service):
            reply = self._http.send(service, service.base.removesuffix("/v1") + "/api/ps")
            for loaded in each(reply.json(), "models"):
                if loaded["name"].lower() in names:
                    return int(loaded["context_length"])
        return 0

    def _chat(self, request: ModelRequest) -> Reply:
        """Send a question, and again in other terms for as long as the server asks for new ones."""
        while True:
            body = self._body(request)
            reply = self._post("/chat/completions", body)
            if reply.status == 400 and _WANTS_NEW_NAME.search(reply.data):
                self._limit_name = "max_completion_tokens"
            elif reply.status == 400 and _TAKES_NO_SCHEMA.search(reply.data):
                self._takes_schema = False
            if self._body(request) == body:
                return reply

    def _body(self, request: ModelRequest) -> dict[str, object]:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", request.schema.get("title", "Answer"))[:64]
        # Llama.cpp silently ignores a schema that is not nested like this.
        by_schema = {"type": "json_schema", "json_schema": {"name": name, "schema": request.schema}}
        body: dict[str, object] = {
            "model": self._model,
            "messages": [
                {"role": "system", "content": request.instructions},
                {"role": "user", "content": request.material},
            ],
            "response_format": by_schema if self._takes_schema else {"type": "json_object"},
        }
        return body | ({self._limit_name: request.max_tokens} if request.max_tokens else {})

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        reply = self._post("/embeddings", {"model": self._model, "input": list(texts)})
        with translate_errors(self._service):
            items = sorted(self._json(reply)["data"], key=lambda item: item.get("index", 0))
            return [[float(number) for number in item["embedding"]] for item in items]

    def _post(self, path: str, body: object) -> Reply:
        return self._http.send(self._service, self._service.url(path), json.dumps(body).encode())

    def _json(self, reply: Reply) -> Any:
        # A gateway may have sent its 200 before the model behind it failed.
        if not reply.ok or (found := reply.json()).get("error"):
            raise model_refusal(self._service, reply)
        return found


def _content(message: Any) -> str:
    """Return a message's text, which some servers give in parts, with the thoughts among them."""
    if isinstance(content := message.get("content") or "", str):
        return content
    return "".join(part["text"] for part in each(message, "content") if part["type"] == "text")
