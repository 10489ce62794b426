"""A fault, its place, and the report of one run."""

from dataclasses import dataclass, field

from thesis_cite.diagnostics.codes import Code, Severity


@dataclass(frozen=True)
class Place:
    """Lines and columns count from 1. Input that is not a text file has neither."""

    file: str | None = None
    line: int | None = None
    column: int | None = None
    excerpt: str = field(default="", compare=False, repr=False)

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
