"""The report as GitHub Actions workflow commands, which annotate a pull request."""

from thesis_cite.diagnostics import text
from thesis_cite.diagnostics.model import Diagnostic, Report

_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: Report) -> str:
    return "".join(map(_command, report.diagnostics)) + text.render_summary(report)


def _command(diagnostic: Diagnostic) -> str:
    fields = {
        "file": diagnostic.file,
        "line": diagnostic.line,
        "col": diagnostic.column,
        "title": diagnostic.code,
    }
    properties = ",".join(f"{k}={str(v).translate(_PROPERTY)}" for k, v in fields.items() if v)
    message = f"{diagnostic.message}\n{diagnostic.hint}".strip().translate(_DATA)
    return f"::{diagnostic.severity} {properties}::{message}\n"
