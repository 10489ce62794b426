"""The report for people, in the form that editors can jump to."""

import re

from thesis_cite.diagnostics.hints import count
from thesis_cite.diagnostics.model import Diagnostic, Report

_WIDTH = 96
# A manuscript's text must not reach the terminal as escape sequences.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def render(report: Report) -> str:
    return render_diagnostics(report) + render_summary(report)


def render_diagnostics(report: Report) -> str:
    return "".join(_entry(diagnostic) for diagnostic in report.diagnostics)


def render_summary(report: Report) -> str:
    summary = report.summary
    faults = f"{count(len(report.errors), 'error')}, {count(len(report.warnings), 'warning')}"
    return (
        f"{faults}; {count(summary.citations, 'citation')}, "
        f"{count(summary.sources_cited, 'source')} cited, {summary.sources_uncited:,} uncited, "
        f"{count(summary.words, 'word')}\n"
    )


def _entry(diagnostic: Diagnostic) -> str:
    place = str(diagnostic.place) or "thesis-cite"
    lines = [f"{place}: {diagnostic.severity}: {diagnostic.code}: {diagnostic.message}"]
    lines += _excerpt(diagnostic.place.excerpt, diagnostic.column)
    if diagnostic.hint:
        lines.append(f"  hint: {diagnostic.hint}")
    return "".join(_CONTROL.sub(" ", line) + "\n" for line in lines)


def _excerpt(line: str, column: int | None) -> list[str]:
    """Many writers keep a paragraph on one line, so show only the part around the column."""
    if not line.strip():
        return []
    index = (column or 1) - 1
    start = max(0, min(index - _WIDTH // 2, len(line) - _WIDTH))
    lead, tail = "…" * (start > 0), "…" * (start + _WIDTH < len(line))
    shown = [f"    {lead}{line[start : start + _WIDTH]}{tail}"]
    if column:
        shown.append("    " + " " * (len(lead) + index - start) + "^")
    return shown
