"""The filter's streams. Standard output holds the document and nothing else."""

import sys

from thesis_cite.cli.output import FAILED, show_report
from thesis_cite.diagnostics import UsageError


def as_filter(target: str) -> int:
    from thesis_cite.filter import run_filter
    from thesis_cite.invocation import find_invocation

    ast = "" if sys.stdin.isatty() else sys.stdin.buffer.read().decode(errors="replace")
    if '"pandoc-api-version"' not in ast:
        hint = f"To build a project, run: thesis-cite build --to {target}"
        raise UsageError("as a filter, thesis-cite reads pandoc's JSON on standard input", hint)
    filtered = run_filter(ast, target, find_invocation())
    show_report(filtered.report, summary=False)
    if filtered.ast is None:
        return FAILED
    sys.stdout.buffer.write(filtered.ast.encode(errors="replace"))
    return 0
