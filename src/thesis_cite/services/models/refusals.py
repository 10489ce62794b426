"""What both providers make of a server's refusal."""

import re

from thesis_cite.diagnostics import ToolError
from thesis_cite.services.errors import PromptTooLong
from thesis_cite.services.http import Service, explanation, refusal
from thesis_cite.services.models.model import MORE_CONTEXT
from thesis_cite.services.wire import Reply

_TOO_LONG = re.compile(
    rb"(?i)context[ _](?:size|length|window)|prompt (?:is )?too long|token count.{0,40}exceeds"
)


def model_refusal(service: Service, reply: Reply) -> ToolError:
    if reply.status == 413 or (reply.status == 400 and _TOO_LONG.search(reply.data)):
        said = explanation(reply) or f"HTTP {reply.status}"
        return PromptTooLong(f"the prompt is too long for {service.name}: {said}", MORE_CONTEXT)
    return refusal(service, reply, "Check the model's name and the server's address.")
