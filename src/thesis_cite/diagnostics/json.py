"""The report for scripts."""

import json
from dataclasses import asdict

from thesis_cite.diagnostics.model import Report

_FIELDS = ("code", "severity", "file", "line", "column", "message", "hint")


def render(report: Report) -> str:
    faults = {"errors": len(report.errors), "warnings": len(report.warnings)}
    body = {
        "version": 1,
        "diagnostics": [{name: getattr(d, name) for name in _FIELDS} for d in report.diagnostics],
        "summary": faults | asdict(report.summary),
    }
    return json.dumps(body, indent=2) + "\n"
