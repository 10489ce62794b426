"""What a provider of models implements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

#: A local model on a laptop needs minutes for one answer.
SECONDS = 600
STOP = "stop"
LENGTH = "length"


@dataclass(frozen=True)
class Request:
    """Plain values only, so that its `repr` says all about it."""

    instructions: str
    #: The user's and the model's in turn; the first and the last are the user's.
    messages: tuple[str, ...]
    schema: dict[str, Any]
    max_tokens: int


@dataclass(frozen=True)
class Answer:
    text: str
    #: STOP for a whole answer, LENGTH for one that was cut off, else the provider's own word.
    finish: str = STOP
    #: 0 where the server does not count.
    input_tokens: int = 0
    output_tokens: int = 0
    #: The model that answered, in the server's words.
    model: str = ""


class Provider(Protocol):
    def complete(self, request: Request) -> Answer:
        """One answer, however bad. Raises Unavailable or PromptTooLong. Safe for threads."""


class Backend(Provider, Protocol):
    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """One batch."""
