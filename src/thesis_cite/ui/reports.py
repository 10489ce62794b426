"""A report as text, as JSON, as GitHub's workflow commands and as SARIF."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

from thesis_cite._version import __version__
from thesis_cite.core.diagnostics import Diagnostic, Place, Report, count
from thesis_cite.core.regex import regex

_WIDTH = 96
# A manuscript's text must not reach the terminal as escape sequences.
_CONTROL = regex(r"[\x00-\x1f\x7f-\x9f]")

_FIELDS = "code severity file line column end_line end_column message hint".split()

_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})


def as_text(report: Report) -> str:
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
    lines += _excerpt(diagnostic.place)
    if diagnostic.hint:
        lines.append(f"  hint: {diagnostic.hint}")
    return "".join(_CONTROL.sub(" ", line) + "\n" for line in lines)


def _excerpt(place: Place) -> list[str]:
    """Return the line with the range underlined. Of a long line, only the part around its start."""
    line, column = place.excerpt, place.column
    if not line.strip():
        return []
    index = (column or 1) - 1
    start = max(0, min(index - _WIDTH // 2, len(line) - _WIDTH))
    lead, tail = "…" * (start > 0), "…" * (start + _WIDTH < len(line))
    shown = [f"    {lead}{line[start : start + _WIDTH]}{tail}"]
    if column:
        end = (place.end_column or 1) - 1 if place.end_line == place.line else len(line)
        length = min(end, start + _WIDTH) - index if place.end_line else 1
        shown.append("    " + " " * (len(lead) + index - start) + "^" * max(length, 1))
    return shown


def as_json(report: Report) -> str:
    faults = {"errors": len(report.errors), "warnings": len(report.warnings)}
    body = {
        "version": 1,
        "diagnostics": [{name: getattr(d, name) for name in _FIELDS} for d in report.diagnostics],
        "summary": faults | asdict(report.summary),
    }
    return json.dumps(body, indent=2) + "\n"


def as_github(report: Report) -> str:
    """Return workflow commands for GitHub Actions, which annotate a pull request."""
    return "".join(map(_command, report.diagnostics)) + render_summary(report)


def _command(diagnostic: Diagnostic) -> str:
    fields = {
        "file": diagnostic.file,
        "line": diagnostic.line,
        "col": diagnostic.column,
        "endLine": diagnostic.end_line,
        "endColumn": diagnostic.end_column,
        "title": diagnostic.code,
    }
    properties = ",".join(f"{k}={str(v).translate(_PROPERTY)}" for k, v in fields.items() if v)
    message = f"{diagnostic.message}\n{diagnostic.hint}".strip().translate(_DATA)
    return f"::{diagnostic.severity} {properties}::{message}\n"


def as_sarif(report: Report, fallback: str = ".") -> str:
    """Return SARIF 2.1.0. A diagnostic without a file is put at `fallback`: GitHub needs one."""
    rules = [
        {
            "id": code,
            "shortDescription": {"text": code.description},
            "defaultConfiguration": {"level": code.severity},
        }
        for code in sorted({d.code for d in report.diagnostics})
    ]
    run = {
        "tool": {"driver": {"name": "thesis-cite", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(diagnostic, fallback) for diagnostic in report.diagnostics],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(diagnostic: Diagnostic, fallback: str) -> dict[str, Any]:
    path = Path(diagnostic.file or fallback)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="replace")
    region = {
        "startLine": diagnostic.line or 1,
        "startColumn": diagnostic.column or 1,
        "endLine": diagnostic.end_line or 1,
        "endColumn": diagnostic.end_column or 1,
    }
    return {
        "ruleId": diagnostic.code,
        "level": diagnostic.severity,
        "message": {"text": f"{diagnostic.message}\n{diagnostic.hint}".strip()},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
    }


REPORTS: dict[str, Callable[[Report], str]] = {
    "text": as_text,
    "json": as_json,
    "github": as_github,
    "sarif": as_sarif,
}
