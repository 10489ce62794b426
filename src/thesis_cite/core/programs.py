"""Pandoc and other programs, each run within a time and a memory limit."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError, Place, ToolError, UsageError
from thesis_cite.core.regex import regex

if TYPE_CHECKING:
    import psutil

Done = subprocess.CompletedProcess[bytes]
Command = Sequence[str | Path]

_SECONDS_BETWEEN_LOOKS = 0.25
# Most runs end sooner, and are spared the import of psutil.
_SECONDS_TO_FIRST_LOOK = 0.75

#: Held while PDFium runs. It runs in our own process, and two threads in it crash.
PDFIUM = threading.Lock()

# With its own settings, pandoc spends half of its time on collecting garbage. So old data is left
# alone up to 256 MB. New data gets a small area, as touching fresh memory costs a short run more.
_HEAP = ("+RTS", "-H1m", "-A8m", "-O256m", "-RTS")
_SMALL_HEAP = ("+RTS", "-H1m", "-A8m", "-O32m", "-RTS")
#: How each tree starts. A Lua filter's are among whatever the user's own `init.lua` prints.
TREE = '{"pandoc-api-version"'
_WARNING = regex(r"(?m)^\[WARNING\] (.*(?:\n  .*)*)")


def run_program(
    command: Command,
    data: bytes = b"",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Done:
    with start_program(command, data, cwd, env) as wait:
        return wait()


@contextlib.contextmanager
def start_program(
    command: Command,
    data: bytes = b"",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Iterator[Callable[[], Done]]:
    """Start a program, and yield a function that waits for it. That raises InputError past a limit.

    `env` adds to our own variables. No descendant outlives the block, not even after Ctrl-C.
    """
    enforce_limits = _limits(command)
    # With files rather than pipes, the program gets on while we do something else.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as answer:
        given.write(data)
        given.seek(0)
        try:
            child = subprocess.Popen(
                command,
                cwd=cwd,
                env={**os.environ, **(env or {})},
                stdin=given,
                stdout=answer,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise ToolError(f"cannot start {command[0]}: {error.strerror}") from None

        def wait() -> Done:
            seconds = _SECONDS_TO_FIRST_LOOK
            while True:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    log = child.communicate(timeout=seconds)[1]
                    answer.seek(0)
                    return Done(command, child.returncode, answer.read(), log)
                enforce_limits(child.pid)
                seconds = _SECONDS_BETWEEN_LOOKS

        with child:
            try:
                yield wait
            finally:
                _kill(child)


class Resident:
    """A program that stays alive, and answers each line of input with a line of output.

    It must end when its input does, which is also how it learns that we were killed. Lines that
    do not start with `opener` are no answers.
    """

    def __init__(self, command: Command, opener: bytes = b"") -> None:
        self._command, self._opener = command, opener
        self._child: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()

    def ask(self, line: bytes) -> bytes | None:
        """Return the answer, or None if the program died. The next question starts it again."""
        with self._turn, contextlib.suppress(OSError):
            return self._ask(line)
        return None

    def _ask(self, line: bytes) -> bytes | None:
        enforce_limits = _limits(self._command)
        if self._child is None or self._child.poll() is not None:
            pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
            self._child = subprocess.Popen(self._command, stdin=pipe, stdout=pipe, stderr=nowhere)
            weakref.finalize(self, _dismiss, self._child)
        child, answers = self._child, []

        def converse() -> None:
            assert child.stdin and child.stdout
            with contextlib.suppress(OSError):
                child.stdin.write(line + b"\n")
                child.stdin.flush()
                answers.append(next((a for a in child.stdout if a.startswith(self._opener)), b""))

        (thread := threading.Thread(target=converse, daemon=True)).start()
        try:
            thread.join(_SECONDS_BETWEEN_LOOKS)
            while thread.is_alive():
                enforce_limits(child.pid)
                thread.join(_SECONDS_BETWEEN_LOOKS)
        except BaseException:
            _kill(child)
            raise
        return answers[0] if answers and answers[0].endswith(b"\n") else None


def _dismiss(child: "subprocess.Popen[bytes]") -> None:
    """Close a program's input, and give it a moment to tidy up."""
    with contextlib.suppress(subprocess.TimeoutExpired, OSError, ValueError):
        child.communicate(timeout=2)
    _kill(child)


def _kill(child: "subprocess.Popen[bytes]") -> None:
    if child.poll() is None:
        _each_process(child.pid, lambda process: process.kill())
        child.wait()


def _limits(command: Command) -> Callable[[int], None]:
    """Return a function that raises InputError if a process is past a limit, counted from now."""
    name = Path(command[0]).stem
    seconds = whole_number("THESIS_CITE_TIMEOUT", 300)
    megabytes = whole_number("THESIS_CITE_MEMORY_MB", 8192)
    deadline = time.monotonic() + seconds

    def enforce(pid: int) -> None:
        if time.monotonic() > deadline:
            raise _over_limit(f"{name} took over {seconds} s", "THESIS_CITE_TIMEOUT")
        if sum(_each_process(pid, lambda process: process.memory_info().rss)) > megabytes << 20:
            raise _over_limit(f"{name} needs over {megabytes} MB", "THESIS_CITE_MEMORY_MB")

    return enforce


def _each_process(pid: int, action: Callable[["psutil.Process"], int | None]) -> list[int]:
    """Apply an action to a process and its descendants, any of which may end meanwhile."""
    import psutil

    results = []
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [parent, *parent.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                results.append(action(process) or 0)
    return results


def whole_number(variable: str, default: int, allowed: range = range(1, 10**9)) -> int:
    """Read a number from the environment. Raises UsageError for any other value."""
    value = os.environ.get(variable, "").strip() or str(default)
    if not value.isdecimal() or int(value) not in allowed:
        hint = f"Set it to a whole number from {allowed[0]} to {allowed[-1]:,}."
        raise UsageError(f"{variable} is {value!r}", hint)
    return int(value)


def _over_limit(message: str, variable: str) -> InputError:
    hint = f"Look for many unclosed brackets, quotes or tags in one paragraph, or raise {variable}."
    return InputError(Diagnostic(Code.OVER_LIMIT, Place(), message, hint))


@dataclass(frozen=True)
class Output:
    data: bytes
    warnings: tuple[str, ...]

    @property
    def text(self) -> str:
        text = self.data.decode()
        return text.replace("\r\n", "\n") if "\r" in text else text


@dataclass(frozen=True)
class Pandoc:
    executable: str

    @classmethod
    def find(cls) -> "Pandoc":
        """Find the pandoc that THESIS_CITE_PANDOC names, else the one that pypandoc bundles."""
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
        """Start pandoc, and yield a function that waits for its output."""
        command = [self.executable, *_HEAP, *args]
        with start_program(command, text.encode(errors="replace"), cwd) as wait:
            yield lambda: _output(wait())

    def resident(self, args: Command) -> Resident:
        return Resident([self.executable, *_SMALL_HEAP, *args], TREE.encode())


def _output(done: Done) -> Output:
    log = done.stderr.decode(errors="replace").replace("\r\n", "\n")
    if done.returncode:
        reason = _WARNING.sub("", log).strip() or f"exit status {done.returncode}"
        raise ToolError(f"pandoc failed: {reason}")
    return Output(done.stdout, tuple(" ".join(w.split()) for w in _WARNING.findall(log)))
