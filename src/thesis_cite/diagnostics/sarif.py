"""The report as SARIF 2.1.0, for code-scanning services."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from thesis_cite._version import __version__
from thesis_cite.diagnostics.model import Diagnostic, Report


def render(report: Report) -> str:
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
        "results": [_result(diagnostic) for diagnostic in report.diagnostics],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(diagnostic: Diagnostic) -> dict[str, Any]:
    result: dict[str, Any] = {
        "ruleId": diagnostic.code,
        "level": diagnostic.severity,
        "message": {"text": f"{diagnostic.message}\n{diagnostic.hint}".strip()},
    }
    if diagnostic.file:
        path = Path(diagnostic.file)
        uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="replace")
        location: dict[str, Any] = {"artifactLocation": {"uri": uri}}
        if diagnostic.line:
            location["region"] = {
                "startLine": diagnostic.line,
                "startColumn": diagnostic.column or 1,
            }
        result["locations"] = [{"physicalLocation": location}]
    return result
