"""Keys, addresses and waits, which come from the environment, and how asking fails."""

import math
import os
import re
from urllib.parse import quote, urlsplit

from thesis_cite.core.diagnostics import ToolError, UsageError

KEYS = (
    "GEMINI_API_KEY",
    "OPENAI_API_KEY",
    "OPENALEX_API_KEY",
    "PERPLEXITY_API_KEY",
    "SEMANTIC_SCHOLAR_API_KEY",
)
HIDDEN = "[key]"


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def key(name: str) -> str:
    """Return an API key, or nothing if it is not set."""
    value = variable(name)
    if not re.fullmatch(r"[!-~]*", value):
        raise UsageError(f"{name} holds a character that no key has", "Copy the key again.")
    return value


def bearer(name: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {value}"} if (value := key(name)) else {}


def spellings_of_keys(min_length: int = 1) -> list[str]:
    """Return each key as a server may echo it: plain, in a URL and in JSON. Longest first."""
    keys = [value for name in KEYS if len(value := variable(name)) >= min_length]
    spelt = {
        spelling
        for value in keys
        for spelling in (value, quote(value, safe="", errors="replace"), value.replace("/", "\\/"))
    }
    return sorted(spelt, key=len, reverse=True)


def hide_keys(text: str) -> str:
    for spelling in spellings_of_keys():
        text = text.replace(spelling, HIDDEN)
    return text


def address(name: str, default: str) -> str:
    url = variable(name) or default
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise UsageError(f"{name} is not an http(s) address", f"Write it like {default}.")
    return url.rstrip("/")


def email() -> str:
    value = variable("THESIS_CITE_EMAIL")
    return value if value.isprintable() else ""


def allows_private() -> bool:
    return variable("THESIS_CITE_ALLOW_PRIVATE") == "1"


def wait_scale() -> float:
    return _number("THESIS_CITE_WAIT_SCALE", 1)


def timeout(default: float) -> float:
    return _number("THESIS_CITE_SERVICE_TIMEOUT", default) or default


def _number(name: str, default: float) -> float:
    try:
        number = float(variable(name) or default)
    except ValueError:
        number = math.nan
    if not 0 <= number <= 100_000:
        raise UsageError(f"{name} is not a number from 0 to 100000", "Correct it or unset it.")
    return number


class Unavailable(ToolError):
    """The question got no answer, which says nothing about what was asked for."""

    def __init__(self, service: str, cause: str, hint: str = "") -> None:
        super().__init__(f"could not ask {service}: {cause}", hint or "Try again later.")
        self.service = service
        self.cause = cause


class BadAnswer(ToolError):
    """A model answered, but with nothing that can be used."""


class PromptTooLong(BadAnswer):
    """The model refused the prompt for its length, or read only a part of it."""


class Failure(Exception):
    """One exchange failed. The client decides whether to try again, and names the service."""

    def __init__(
        self, cause: str, hint: str = "", *, passing: bool = False, wait: float = 0
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.hint = hint
        #: An outage, which another try may outlast.
        self.passing = passing
        #: The seconds that the server asked for.
        self.wait = wait
