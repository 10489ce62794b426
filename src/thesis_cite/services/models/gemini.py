"""Gemini, through Google's SDK."""

import re
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import httpx

from thesis_cite.core.diagnostics import UsageError
from thesis_cite.core.regex import regex
from thesis_cite.services import environment
from thesis_cite.services.http import Http, Service, translate_errors
from thesis_cite.services.models.model import (
    LENGTH,
    SECONDS,
    STOP,
    Completion,
    ModelRequest,
)
from thesis_cite.services.models.refusals import model_refusal
from thesis_cite.services.models.schemas import for_gemini
from thesis_cite.services.wire import Reply, is_remote

if TYPE_CHECKING:
    from google import genai

_KEY = "GEMINI_API_KEY"
_BASE = "https://generativelanguage.googleapis.com"
_FINISHES = {"STOP": STOP, "MAX_TOKENS": LENGTH, "CONTINUATION": LENGTH}
# Previews, experiments and the `-latest` aliases are not in `v1`, which is the SDK's default.
_BETA_MODEL = regex(r"-(?:preview|exp|experimental|latest)\b")
_NOT_IN_V1 = regex(rb"(?i)api version v1\b")


class Gemini:
    thinks = True

    def __init__(self, model: str) -> None:
        self._key = environment.key(_KEY)
        if not self._key:
            raise UsageError(f"gemini/{model} needs {_KEY}", "Set it in the environment.")
        self._model = model
        self.service = Service(
            f"gemini/{model}",
            environment.address("GOOGLE_GEMINI_BASE_URL", _BASE),
            per_second=50,
            concurrency=4,
            key_variable=_KEY,
            seconds=SECONDS,
        )
        self.is_remote = is_remote(self.service.base)
        self._transport = _Transport(self.service)

    @cached_property
    def client(self) -> "genai.Client":
        """Return the SDK's client, which takes most of a second to load."""
        from google import genai

        # An unknown finish reason is reported as a failure, not as Python's warning.
        warnings.filterwarnings("ignore", r".* is not a valid ", module=r"google\.genai")
        options = genai.types.HttpOptions(
            base_url=self.service.base,
            api_version="v1beta" if _BETA_MODEL.search(self._model) else None,
            httpx_client=httpx.Client(transport=self._transport, trust_env=False),
        )
        return genai.Client(api_key=self._key, vertexai=False, http_options=options)

    def complete(self, request: ModelRequest) -> Completion:
        return self.generate(
            request.material,
            request.instructions,
            request.max_tokens,
            response_mime_type="application/json",
            response_json_schema=for_gemini(request.schema),
        )[1]

    def generate(
        self, message: str, instructions: str, max_tokens: int | None, **options: Any
    ) -> tuple["genai.types.Candidate", Completion]:
        """Return the answer as the SDK gives it, and as we do. The limit counts thoughts too."""
        from google.genai import types

        # No temperature: newer models ignore or refuse it.
        config = types.GenerateContentConfig(
            system_instruction=instructions,
            max_output_tokens=max_tokens,
            automatic_continuation=False,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            **options,
        )
        models = self.client.models
        with translate_errors(self.service):
            reply = models.generate_content(model=self._model, contents=message, config=config)
        usage = reply.usage_metadata or types.GenerateContentResponseUsageMetadata()
        thought = usage.thoughts_token_count or 0
        candidate = reply.candidates[0] if reply.candidates else types.Candidate()
        blocked = reply.prompt_feedback.block_reason if reply.prompt_feedback else None
        reason = blocked or candidate.finish_reason
        parts = (candidate.content.parts if candidate.content else None) or []
        return candidate, Completion(
            text="".join(part.text or "" for part in parts if not part.thought),
            finish=_FINISHES.get(reason.value, reason.value) if reason else "no reason given",
            input_tokens=(usage.prompt_token_count or 0) + (usage.tool_use_prompt_token_count or 0),
            output_tokens=(usage.candidates_token_count or 0) + thought,
            thinking_tokens=thought,
            model=reply.model_version or "",
        )

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        from google.genai import types

        # A list of plain strings would become one vector.
        contents = [types.Content(parts=[types.Part(text=text)]) for text in texts]
        client = self.client
        with translate_errors(self.service):
            reply = client.models.embed_content(model=self._model, contents=list(contents))
        return [embedding.values or [] for embedding in reply.embeddings or []]


class _Transport(httpx.BaseTransport):
    """Sends the SDK's requests through our client, for its retries, limits and care for the key."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._http = Http()
        self._needs_beta = False

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        is_beta = self._needs_beta
        reply = self._send(request, is_beta)
        # A model's name does not always tell that it, or a feature of it, is only in `v1beta`.
        if not is_beta and reply.status in (400, 404) and _NOT_IN_V1.search(reply.data):
            self._needs_beta = True
            reply = self._send(request, is_beta=True)
        if not reply.ok:
            raise model_refusal(self._service, reply)
        return httpx.Response(reply.status, headers=_end_to_end(reply.headers), content=reply.data)

    def _send(self, request: httpx.Request, is_beta: bool) -> Reply:
        url = str(request.url)
        return self._http.send(
            self._service,
            re.sub(r"/v1/(?=models/|fileSearchStores)", "/v1beta/", url) if is_beta else url,
            request.read() or None,
            method=request.method,
            headers=_end_to_end(request.headers),
        )


def _end_to_end(headers: httpx.Headers) -> dict[str, str]:
    kept = (name for name in headers if name == "content-type" or name.startswith("x-goog-"))
    return {name: headers[name] for name in kept}
