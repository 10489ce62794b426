"""The filter's streams. Standard output holds the document and nothing else."""

import sys

from thesis_cite.core.diagnostics import UsageError
from thesis_cite.ui.cli.terminal import FAILED, show_report


def as_filter(target: str) -> int:
    from thesis_cite.compiler.filter.invocation import find_invocation
    from thesis_cite.compiler.filter.run import run_filter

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
