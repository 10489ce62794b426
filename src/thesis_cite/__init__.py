"""Build long Pandoc documents whose citations and footnotes cannot break unnoticed.

The names listed here are the whole public API; see `docs/api.md`.
"""

from thesis_cite._version import __version__
from thesis_cite.compiler.api import Result, assemble, build, check, compile_markdown
from thesis_cite.core.diagnostics import Diagnostic, ThesisCiteError

__all__ = [
    "Diagnostic",
    "Result",
    "ThesisCiteError",
    "__version__",
    "assemble",
    "build",
    "check",
    "compile_markdown",
]
