"""Wall time and peak memory, beside `pandoc --citeproc` on the same text in the same run."""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import generator
import psutil
import resident

from thesis_cite.bibliography.styles import find_style
from thesis_cite.core.programs import Pandoc

PANDOC = Pandoc.find().executable
STYLES = ("apa", "chicago-author-date", "ieee")
PROGRAM = str(Path(sys.executable).with_name("thesis-cite"))


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float


def measure(folder: Path, *command: str, memory: bool = False) -> Cost:
    """Measure a run. Memory is the resident size of all processes, and sampling it takes time."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        child = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        while memory and child.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [child, *child.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))
            time.sleep(0.05)
        if child.wait():
            log.seek(0)
            raise subprocess.SubprocessError(f"{command} failed:\n{log.read().decode()}")
    return Cost(time.perf_counter() - start, peak / 2**20)


def pandoc_options(folder: Path, style: str, output: str) -> list[str]:
    (folder / "style.csl").write_text(find_style(style, []).xml, encoding="utf-8")
    return ["--csl=style.csl", "--bibliography=thesis/references.json", "-s", "-o", output]


def forget(project: Path) -> None:
    shutil.rmtree(project / ".thesis-cite", ignore_errors=True)


def one_round(folder: Path, style: str) -> dict[str, float]:
    generator.write(folder, 100_000, 500, 500)
    thesis = folder / "thesis"
    options = pandoc_options(folder, style, "pandoc.html")
    chapters = sorted(f"thesis/{path.name}" for path in thesis.glob("*.md"))
    build = [PROGRAM, "build", "thesis", "--style", style, "-o"]
    costs = {"pandoc": measure(folder, PANDOC, "twin.md", "--citeproc", *options)}
    filtered = [PANDOC, *chapters, "--filter", PROGRAM, *options]
    costs["as a filter"] = measure(folder, *filtered)
    costs["filter, --wrap=none"] = measure(folder, *filtered, "--wrap=none")
    for step, command in (
        ("cold check", [PROGRAM, "check", "thesis"]),
        ("cold PDF", [*build, "out.pdf"]),
        ("cold DOCX", [*build, "out.docx"]),
        ("cold HTML", [*build, "out.html"]),
    ):
        forget(thesis)
        costs[step] = measure(folder, *command)
    costs["nothing changed"] = measure(folder, *build, "out.html")
    for step, text in (
        ("prose edited", "New words."),
        ("citation added", "New <cite_009, p. 777>."),
    ):
        with (thesis / "04.md").open("a") as chapter:
            chapter.write(f"\n{text}\n")
        costs[step] = measure(folder, *build, "out.html")
    seconds = {step: cost.seconds for step, cost in costs.items()}
    for output, kinds in (("html", list(resident.EDITS)), ("pdf", ["prose"])):
        times = resident.saves(thesis, style, f"watched.{output}", kinds)
        seconds |= {f"watch, {kind} to {output.upper()}": each for kind, each in times.items()}
    return seconds | {"keystroke": resident.keystrokes(thesis)}


def ratios(rounds: int) -> None:
    for style in STYLES:
        results = []
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as folder:
                results.append(one_round(Path(folder), style))
        best = {step: min(result[step] for result in results) for step in results[0]}
        for step, seconds in best.items():
            ratio = seconds / best["pandoc"]
            print(f"{style:19} {step:23} {seconds:6.2f} s  {ratio:5.2f} x pandoc", flush=True)


def growth() -> None:
    """Compare a cold build with one of ten times the words and the sources."""
    for style in STYLES:
        costs = []
        for factor in (1, 10):
            with tempfile.TemporaryDirectory() as name:
                generator.write(Path(name), 100_000 * factor, 500 * factor, 500 * factor)
                build = [PROGRAM, "build", "thesis", "--style", style, "-o", "out.html"]
                costs.append(measure(Path(name), *build, memory=True))
        figures = "   ".join(f"{cost.seconds:5.1f} s {cost.megabytes:5.0f} MB" for cost in costs)
        print(f"{style:19} {figures}   {costs[1].seconds / costs[0].seconds:4.1f} x", flush=True)


def long_run() -> None:
    with tempfile.TemporaryDirectory() as name:
        generator.write(Path(name), 13_000, 100, 100)
        resident.memory(Path(name, "thesis"), 1000)


def sizes() -> None:
    for words, entries, cited in (
        (13_000, 100, 100),
        (100_000, 500, 500),
        (13_000, 50_000, 100),
    ):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            generator.write(folder, words, entries, cited)
            options = pandoc_options(folder, "ieee", "pandoc.html")
            build = [PROGRAM, "build", "thesis", "--style", "ieee", "-o", "out.html"]
            costs = {
                "pandoc": measure(folder, PANDOC, "twin.md", "--citeproc", *options, memory=True),
                "check": measure(folder, PROGRAM, "check", "thesis", memory=True),
            }
            forget(folder / "thesis")
            costs["build"] = measure(folder, *build, memory=True)
        figures = (f"{k} {c.seconds:5.1f} s {c.megabytes:5.0f} MB" for k, c in costs.items())
        print(f"{words:9,} words {entries:6,} entries:  " + "   ".join(figures))


def project(path: Path, rounds: int) -> None:
    costs = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as name:
            copy = shutil.copytree(path, Path(name, "copy"), copy_function=shutil.copyfile)
            copy.chmod(0o700)
            forget(copy)
            costs.append(measure(copy, PROGRAM, "build", "--draft", "-o", f"{name}/out.pdf"))
    print(f"{path.name}: cold draft PDF in {min(costs).seconds:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="the best of so many counts")
    parser.add_argument("--only", choices=["ratios", "sizes", "growth", "memory"])
    parser.add_argument("--project", type=Path, help="time this project's draft PDF instead")
    arguments = parser.parse_args()
    if arguments.project:
        project(arguments.project, arguments.rounds)
    else:
        steps = {"ratios": lambda: ratios(arguments.rounds), "sizes": sizes}
        for name, step in (steps | {"growth": growth, "memory": long_run}).items():
            if arguments.only in (None, name):
                step()
