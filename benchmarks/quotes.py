"""How many true quotes are found on the right page, and how many altered ones are refused.

The sentences come from pdftotext, which shares no code with our reader.
"""

import argparse
import random
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

from thesis_cite.sources.evidence.quotes import find_quote
from thesis_cite.sources.fulltext.library import full_text_of

COLUMNS = ("sampled", "found", "right sheet", "right page", "unknown page", "wrong page", "refused")
OTHER_WORDS = ("never", "often", "small", "several", "method", "because", "immer", "kein")


def sentences(path: Path) -> list[tuple[int, str]]:
    """Find what looks like a sentence of 8 to 60 words, with its sheet."""
    command = ["pdftotext", "-enc", "UTF-8", str(path.absolute()), "-"]
    text = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    return [
        (sheet, sentence)
        for sheet, page in enumerate(text.split("\f"), 1)
        for paragraph in page.split("\n\n")
        for sentence in re.split(r"(?<=[.!?]) (?=[A-ZÄÖÜ])", " ".join(paragraph.split()))
        if 8 <= len(sentence.split()) <= 60 and sentence[0].isupper() and sentence[-1] in ".!?"
    ]


def altered(sentence: str, dice: random.Random) -> str:
    """Change one digit, replace or drop one inner word, or add "not"."""
    digits = [match.start() for match in re.finditer("[0-9]", sentence)]
    if digits and dice.random() < 0.5:
        at = dice.choice(digits)
        return f"{sentence[:at]}{(int(sentence[at]) + dice.randint(1, 9)) % 10}{sentence[at + 1 :]}"
    words = sentence.split()
    inner = range(1, len(words) - 1)
    at = dice.choice([index for index in inner if words[index].isalpha()] or inner)
    other = dice.choice([word for word in OTHER_WORDS if word != words[at].lower()])
    words[at : at + 1] = dice.choice(([other], [], ["not", words[at]]))
    return " ".join(words)


def measure(path: Path, offset: int | None, count: int, seed: int, verbose: bool) -> Counter[str]:
    dice = random.Random(f"{seed} {path.name}")
    text = full_text_of(path.stem, path.read_bytes(), path.name, {})
    pool = sentences(path)
    tally: Counter[str] = Counter()
    for sheet, sentence in dice.sample(pool, min(count, len(pool))):
        search, copy = find_quote(text, sentence), altered(sentence, dice)
        pages = [page for hit in search.found for page in hit.pages if page.sheet == sheet]
        true = None if offset is None or sheet + offset < 1 else str(sheet + offset)
        printed = {page.printed for page in pages}
        is_refused = not find_quote(text, copy).found
        is_right = true in printed
        results = (
            True,
            search.found,
            pages,
            is_right,
            None in printed - {true},
            printed - {true, None},
            is_refused,
        )
        tally.update(column for column, result in zip(COLUMNS, results, strict=True) if result)
        if verbose and not is_right:
            nearest = search.nearest.passage if search.nearest else printed
            print(f"missed: {path.name}:{sheet}: {sentence}\n  ours: {nearest}")
        if verbose and not is_refused:
            print(f"passed: {path.name}:{sheet}: {copy}\n  true: {sentence}")
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "offsets",
        nargs="+",
        metavar="NAME=OFFSET",
        help="the start of a PDF's name, and its printed number less its sheet, or `none`",
    )
    parser.add_argument("--count", type=int, default=100, help="sentences from each file")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="show each failure")
    options = parser.parse_args()
    start, rows = time.perf_counter(), {}
    for name, _, value in (given.rpartition("=") for given in options.offsets):
        paths = sorted(options.folder.glob(f"{name}*.pdf"))
        if len(paths) != 1 or not re.fullmatch(r"none|-?\d+", value):
            parser.error(f"{name}={value} does not name one PDF and its offset")
        offset = None if value == "none" else int(value)
        rows[name] = measure(paths[0], offset, options.count, options.seed, options.verbose)
    rows["all"] = sum(rows.values(), Counter())
    print("| file | " + " | ".join(COLUMNS) + " |\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for name, tally in rows.items():
        print(f"| {name} | " + " | ".join(str(tally[column]) for column in COLUMNS) + " |")
    print(f"{time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
