"""What a model's server means when it refuses a request."""

from thesis_cite.core.diagnostics import ToolError
from thesis_cite.core.regex import regex
from thesis_cite.services.environment import PromptTooLong
from thesis_cite.services.http import Service, explanation, refusal
from thesis_cite.services.wire import Reply

MORE_CONTEXT = (
    "Give the model a larger context (Ollama: OLLAMA_CONTEXT_LENGTH; llama.cpp: --ctx-size; "
    "vLLM: --max-model-len), or choose another."
)

_PROMPT = regex(
    rb"(?i)context[ _](?:size|length|window)|max(?:imum)?[ _]model[ _]len"
    rb"|prompt (?:is )?too long|token count.{0,40}exceeds"
)
_ANSWER = regex(
    rb"(?i)max_?(?:completion_|new_|output_?)?tokens|output tokens|the (?:completion|output)\b"
)
_EXCESS = regex(rb"(?i)too (?:large|high)|greater than|less than|exceed|maximum|range|<=")
# The prompt and the limit together are more than the account may use in a minute.
_PER_MINUTE = regex(rb"(?i)request too large for")


class LimitTooHigh(PromptTooLong):
    """The server has no room for as long an answer as the request allows."""


def model_refusal(service: Service, reply: Reply) -> ToolError:
    """Return the error for a reply that holds no answer."""
    said = explanation(reply) or f"HTTP {reply.status}"
    too_long = f"the prompt is too long for {service.name}: {said}"
    is_invalid = reply.status in (400, 413, 422)
    if _PER_MINUTE.search(reply.data):
        return LimitTooHigh(too_long, "Raise the account's rate limit, or choose another model.")
    if is_invalid and _ANSWER.search(reply.data) and _EXCESS.search(reply.data):
        return LimitTooHigh(too_long, MORE_CONTEXT)
    if reply.status == 413 or (is_invalid and _PROMPT.search(reply.data)):
        return PromptTooLong(too_long, MORE_CONTEXT)
    return refusal(service, reply, "Check the model's name and the server's address.")
