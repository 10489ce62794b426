"""Faults as data, and the errors that stop a run. Everything creates them; only `ui` prints."""

from collections.abc import Collection
from dataclasses import dataclass, field

from thesis_cite.core.codes import Code, Severity


@dataclass(frozen=True)
class Place:
    """Says where a fault is. The end is the first place after it.

    Lines and columns count from 1. Input that is not a text file has neither.
    """

    file: str | None = None
    line: int | None = None
    column: int | None = None
    excerpt: str = field(default="", compare=False, repr=False)
    end_line: int | None = field(default=None, compare=False, repr=False)
    end_column: int | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


@dataclass(frozen=True)
class Diagnostic:
    code: Code
    place: Place
    message: str
    hint: str
    adjusted: Severity | None = field(default=None, repr=False)

    @property
    def severity(self) -> Severity:
        return self.adjusted or self.code.severity

    @property
    def file(self) -> str | None:
        return self.place.file

    @property
    def line(self) -> int | None:
        return self.place.line

    @property
    def column(self) -> int | None:
        return self.place.column

    @property
    def end_line(self) -> int | None:
        return self.place.end_line or self.line

    @property
    def end_column(self) -> int | None:
        return self.place.end_column or self.column


@dataclass(frozen=True)
class Summary:
    citations: int = 0
    sources_cited: int = 0
    sources_uncited: int = 0
    words: int = 0


@dataclass(frozen=True)
class Report:
    diagnostics: tuple[Diagnostic, ...] = ()
    summary: Summary = Summary()

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(d for d in self.diagnostics if d.severity is Severity.ERROR)

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return tuple(d for d in self.diagnostics if d.severity is Severity.WARNING)


class ThesisCiteError(Exception):
    """Stops a run. Faults in a manuscript are diagnostics, never exceptions."""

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


def unreadable(place: Place, message: str, hint: str) -> InputError:
    return InputError(Diagnostic(Code.UNREADABLE_FILE, place, message, hint))


def over_limit(place: Place, message: str, hint: str) -> InputError:
    return InputError(Diagnostic(Code.OVER_LIMIT, place, message, hint))


def nearest(word: str, candidates: Collection[str], cutoff: int = 75) -> str | None:
    """Return the candidate that `word` is most likely a typing error for."""
    from rapidfuzz import fuzz, process

    match = process.extractOne(
        word, list(candidates), scorer=fuzz.ratio, processor=str.casefold, score_cutoff=cutoff
    )
    return match[0] if match else None


def did_you_mean(word: str, candidates: Collection[str]) -> str:
    """Return "Did you mean …? " with a trailing space, or nothing."""
    match = nearest(word, candidates)
    return f"Did you mean {match}? " if match else ""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shorten(text: str, width: int = 60) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 1] + "…"
