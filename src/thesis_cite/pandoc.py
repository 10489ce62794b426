"""Running pandoc, within a time and a memory limit."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from thesis_cite.diagnostics import (
    Code,
    Diagnostic,
    InputError,
    Place,
    ToolError,
    UsageError,
)

_HEAP_EXHAUSTED = 251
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

    def run(self, args: Sequence[str | Path], text: str = "", *, cwd: Path | None = None) -> Output:
        memory = _limit("THESIS_CITE_MEMORY_MB", 8192)
        command = [self.executable, "+RTS", f"-M{memory}m", "-RTS", *args]
        done = run_program(command, text.encode(errors="replace"), cwd)
        log = done.stderr.decode(errors="replace").replace("\r\n", "\n")
        if done.returncode == _HEAP_EXHAUSTED:
            raise _over_limit(f"pandoc needs more than {memory} MB", "THESIS_CITE_MEMORY_MB")
        if done.returncode:
            reason = _WARNING.sub("", log).strip() or f"exit status {done.returncode}"
            raise ToolError(f"pandoc failed: {reason}")
        return Output(done.stdout, tuple(" ".join(w.split()) for w in _WARNING.findall(log)))


def run_program(
    command: Sequence[str | Path], data: bytes = b"", cwd: Path | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Raises InputError past the time limit. No descendant outlives a time-out or Ctrl-C."""
    name = Path(command[0]).stem
    seconds = _limit("THESIS_CITE_TIMEOUT", 300)
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(command, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe)
    except OSError as error:
        raise ToolError(f"cannot start {command[0]}: {error.strerror}") from None
    with child:
        try:
            out, err = child.communicate(data, seconds)
        except subprocess.TimeoutExpired:
            raise _over_limit(f"{name} took over {seconds} s", "THESIS_CITE_TIMEOUT") from None
        finally:
            if child.poll() is None:
                _kill_tree(child.pid)
    return subprocess.CompletedProcess(command, child.returncode, out, err)


def _kill_tree(pid: int) -> None:
    import contextlib

    import psutil

    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [*parent.children(recursive=True), parent]:
            with contextlib.suppress(psutil.Error):
                process.kill()


def _limit(variable: str, default: int) -> int:
    value = os.environ.get(variable) or str(default)
    if not value.isdecimal() or int(value) == 0:
        raise UsageError(f"{variable} is {value!r}", "Set it to a positive whole number.")
    return int(value)


def _over_limit(message: str, variable: str) -> InputError:
    hint = f"Look for many unclosed brackets, quotes or tags in one paragraph, or raise {variable}."
    return InputError(Diagnostic(Code.OVER_LIMIT, Place(), message, hint))
