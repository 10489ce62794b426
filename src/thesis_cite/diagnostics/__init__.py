"""Faults as data. Everything creates them; only the command layer prints them."""

from thesis_cite.diagnostics.codes import Code, Severity
from thesis_cite.diagnostics.errors import InputError, ThesisCiteError, ToolError, UsageError
from thesis_cite.diagnostics.model import Diagnostic, Place, Report, Summary

__all__ = [
    "Code",
    "Diagnostic",
    "InputError",
    "Place",
    "Report",
    "Severity",
    "Summary",
    "ThesisCiteError",
    "ToolError",
    "UsageError",
]
