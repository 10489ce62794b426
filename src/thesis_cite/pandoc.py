"""Finding and running pandoc."""

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from thesis_cite.diagnostics import ToolError, UsageError
from thesis_cite.programs import Command, Done, start_program

_WARNING = re.compile(r"(?m)^\[WARNING\] (.*(?:\n  .*)*)")


@dataclass(frozen=True)
class Output:
    data: bytes
    warnings: tuple[str, ...]

    @property
    def text(self) -> str:
        return self.data.decode().replace("\r\n", "\n")


@dataclass(frozen=True)
class Pandoc:
    executable: str

    @classmethod
    def find(cls) -> "Pandoc":
        """The one that THESIS_CITE_PANDOC names, else the one that pypandoc bundles."""
        if chosen := os.environ.get("THESIS_CITE_PANDOC"):
            if found := shutil.which(chosen):
                return cls(str(Path(found).absolute()))
            raise UsageError(
                f"THESIS_CITE_PANDOC names {chosen}, which is no program",
                "Correct it, or unset it to use the bundled pandoc.",
            )
        # Importing pypandoc and letting it probe every pandoc on PATH would slow each start.
        spec = find_spec("pypandoc")
        folder = Path(spec.origin).parent / "files" if spec and spec.origin else None
        if found := (folder and shutil.which("pandoc", path=folder)) or shutil.which("pandoc"):
            return cls(found)
        raise ToolError("pandoc was not found", "Install it with: pip install pypandoc-binary")

    def run(self, args: Command, text: str = "", *, cwd: Path | None = None) -> Output:
        with self.start(args, text, cwd=cwd) as wait:
            return wait()

    @contextlib.contextmanager
    def start(
        self, args: Command, text: str = "", *, cwd: Path | None = None
    ) -> Iterator[Callable[[], Output]]:
        """Gives a function that waits for the output."""
        with start_program([self.executable, *args], text.encode(errors="replace"), cwd) as wait:
            yield lambda: _output(wait())


def _output(done: Done) -> Output:
    log = done.stderr.decode(errors="replace").replace("\r\n", "\n")
    if done.returncode:
        reason = _WARNING.sub("", log).strip() or f"exit status {done.returncode}"
        raise ToolError(f"pandoc failed: {reason}")
    return Output(done.stdout, tuple(" ".join(w.split()) for w in _WARNING.findall(log)))
