"""The time from saving a chapter to seeing the change in Chromium."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import generator
from playwright.sync_api import sync_playwright

PROGRAM = str(Path(sys.executable).with_name("thesis-cite"))
SHOWN = """words => new Promise((done) => {
  const paper = document.getElementById("paper").contentDocument;
  const painted = () => requestAnimationFrame(() => setTimeout(done));
  const look = () => paper.body.textContent.includes(words) && painted();
  paper.addEventListener("shown", look);
  look();
})"""


def measure(folder: Path, style: str, saves: int) -> list[float]:
    (folder / "thesis.yaml").write_text(f"title: Benchmark\nstyle: {style}\n")
    chapter = sorted(folder.rglob("*.md"))[0]
    command = [PROGRAM, "serve", str(folder), "--port", "0"]
    with (
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server,
        sync_playwright() as playwright,
    ):
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(server.stdout.readline().strip())
            page.locator("#contents a").first.wait_for()
            times = []
            for number in range(saves):
                time.sleep(0.5)
                words = f"Saved in {style} as number {number}."
                start = time.perf_counter()
                chapter.write_text(f"{chapter.read_text()}\n{words}\n")
                page.evaluate(SHOWN, words)
                times.append(time.perf_counter() - start)
            return times
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=13_000)
    parser.add_argument("--saves", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        generator.write(Path(folder), options.words, 60, 60)
        for style in ("apa", "ieee", "chicago-notes"):
            times = measure(Path(folder, "thesis"), style, options.saves)
            print(f"{style:14} median {statistics.median(times):.2f} s, slowest {max(times):.2f} s")


if __name__ == "__main__":
    main()
