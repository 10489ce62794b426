"""What stops a run before it can report in the ordinary way."""

from thesis_cite.diagnostics.model import Diagnostic


class ThesisCiteError(Exception):
    """The run could not be made. Faults in a manuscript are diagnostics, never exceptions."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class UsageError(ThesisCiteError):
    """An argument or a setting is wrong."""


class ToolError(ThesisCiteError):
    """Pandoc, Typst or the file system failed."""


class InputError(Exception):
    """Input that cannot be read at all. The pipeline turns it into a report."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(diagnostics[0].message)
        self.diagnostics = diagnostics
