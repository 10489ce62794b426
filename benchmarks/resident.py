"""Times and memory of the processes that stay: `build --watch` and `lsp`."""

import contextlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from lsp_client import Editor

PROGRAMS = Path(sys.executable).parent
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
ENVIRONMENT["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
EDITS = {"prose": "Fresh{0} words.", "citation": "More words <cite_0{1:02}, p. 9{0}>."}


def insert(thesis: Path, text: str) -> None:
    """Add a paragraph in the middle of the thesis."""
    chapter, heading = thesis / "05.md", "## Part 5-2\n"
    chapter.write_text(chapter.read_text().replace(heading, f"{heading}\n{text}\n"))


@contextlib.contextmanager
def watching(thesis: Path, style: str, output: str) -> Iterator[psutil.Popen]:
    command = [PROGRAMS / "thesis-cite", "build", thesis, "--style", style, "--watch"]
    command += ["-o", thesis.parent / output]
    with psutil.Popen(command, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as watcher:
        try:
            until_written(watcher)
            yield watcher
        finally:
            watcher.terminate()


def until_written(watcher: psutil.Popen) -> float:
    start = time.perf_counter()
    if not any(line.startswith("Wrote") for line in watcher.stderr):
        raise subprocess.SubprocessError("the watch has ended")
    return time.perf_counter() - start


def saves(thesis: Path, style: str, output: str, kinds: list[str]) -> dict[str, float]:
    """Return the median of five times from a save to the new output, for each kind of edit."""
    times: dict[str, list[float]] = {kind: [] for kind in kinds}
    with watching(thesis, style, output) as watcher:
        for kind, n in ((kind, n) for kind in kinds for n in range(5)):
            time.sleep(1)
            insert(thesis, EDITS[kind].format(time.time_ns() % 10**6, 10 * n + 7))
            times[kind].append(until_written(watcher))
    return {kind: statistics.median(each) for kind, each in times.items()}


@contextlib.contextmanager
def editing(thesis: Path) -> Iterator[Editor]:
    editor = Editor(SimpleNamespace(folder=thesis, env=ENVIRONMENT))
    try:
        yield editor
    finally:
        editor.stop()


def type_fault(editor: Editor, text: str, number: int) -> float:
    key, start = f"cite_9{number:04}", time.perf_counter()
    editor.type("05.md", f"{text}\nTyped{number} words.\n\nTyped <{key}>.\n")
    editor.wait(lambda: key in str(editor.shown.get("05.md")))
    return time.perf_counter() - start


def keystrokes(thesis: Path) -> float:
    """Return the median of five times from an unsaved edit to its diagnostic."""
    text = (thesis / "05.md").read_text()
    with editing(thesis) as editor:
        return statistics.median([type_fault(editor, text, n) for n in range(6)][1:])


def memory(thesis: Path, edits: int) -> None:
    """Print the resident size of both processes along a long run of edits."""
    chapter = thesis / "05.md"
    text, points = chapter.read_text(), {10, *range(edits // 10, edits + 1, edits // 10)}
    with editing(thesis) as editor, watching(thesis, "apa", "out.html") as watcher:
        for number in range(1, edits + 1):
            type_fault(editor, text, number)
            chapter.write_text(f"{text}\nSaved <cite_{number % 99 + 1:03}, p. {number}>.\n")
            until_written(watcher)
            if number in points:
                sizes = (
                    psutil.Process(p.pid).memory_info().rss >> 20 for p in (watcher, editor.process)
                )
                print(
                    "after {:5,} edits: watch {} MB, lsp {} MB".format(number, *sizes), flush=True
                )
