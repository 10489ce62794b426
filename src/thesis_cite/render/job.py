"""What a format's module is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import panflute as pf

from thesis_cite.languages import Language
from thesis_cite.pandoc import Pandoc
from thesis_cite.passes.findings import Finding
from thesis_cite.passes.tree import dumps
from thesis_cite.settings import Settings
from thesis_cite.storage.resources import resource


@dataclass
class Job:
    """`doc` is the job's own copy, with its citations formatted."""

    doc: pf.Doc
    output: Path
    settings: Settings
    language: Language
    pandoc: Pandoc
    root: Path
    """The project's folder, in which pandoc runs."""
    scratch: Path
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def write(self, target: str, args: Sequence[str | Path] = ()) -> bytes:
        """Pandoc's output for `doc`. The writer's own options come last, so they win."""
        file = self.scratch / "pandoc-output"
        own = [*self._filters(), *self.settings.pandoc_args]
        guard = ["--lua-filter", str(resource("templates", "guard.lua"))] if own else []
        command = ["-f", "json", "-t", target, *args, *own, *guard, "-o", file]
        self.warnings += self.pandoc.run(command, dumps(self.doc), cwd=self.root).warnings
        return file.read_bytes()

    def _filters(self) -> list[str]:
        return [
            f"--lua-filter={name}" if name.endswith(".lua") else f"--filter={name}"
            for name in self.settings.filters
            if name not in ("citeproc", "thesis-cite")
        ]


Files = dict[Path, bytes]
