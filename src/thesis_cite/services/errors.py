"""How asking fails."""

from thesis_cite.diagnostics import ToolError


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
