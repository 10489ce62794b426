"""The report as SARIF 2.1.0, for code-scanning services."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from thesis_cite._version import __version__
from thesis_cite.diagnostics.model import Diagnostic, Report


def render(report: Report, fallback: str = ".") -> str:
    """Put a diagnostic that has no file at `fallback`: GitHub rejects a result without one."""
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
    region = {"startLine": diagnostic.line or 1, "startColumn": diagnostic.column or 1}
    return {
        "ruleId": diagnostic.code,
        "level": diagnostic.severity,
        "message": {"text": f"{diagnostic.message}\n{diagnostic.hint}".strip()},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
    }
