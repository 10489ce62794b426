"""Checks each citation of a drafted project against pdftotext. It shares no code with drafting.

A citation holds if its key names a PDF, and the quote that is kept for it stands on the cited page.
"""

import argparse
import json
import re
import subprocess
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path

MARKER = re.compile(r"<(cite_(?!MISSING)[^<>]*)>")
ITEM = re.compile(r"(cite_\d+)(?:, (?:pp?|S)\. (.*))?")
QUOTATION = re.compile(r'["“„]([^"“”„]{25,})["”“]')


def letters(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def sheets(path: Path) -> list[str]:
    """Read each page in two orders, since neither gets every column right."""
    readings = (
        subprocess.run(["pdftotext", *mode, path, "-"], capture_output=True, check=True).stdout
        for mode in ([], ["-raw"])
    )
    pages = (reading.decode().split("\f") for reading in readings)
    return [" ".join(map(letters, pair)) for pair in zip(*pages, strict=True)]


def citations(text: str) -> Iterator[tuple[str, str]]:
    for item in (item for marker in MARKER.findall(text) for item in marker.split("; ")):
        match = ITEM.fullmatch(item)
        key, pages = (match[1], match[2] or "") if match else (item, "")
        yield from ((key, page) for page in pages.split(", "))


def stands_on(quote: str, page: str, texts: list[str], offset: int | None) -> bool:
    if not page:
        return any(letters(quote) in text for text in texts)
    if offset is None:
        return False
    first, *last = (texts[int(number) - offset - 1] for number in page.split("–"))
    wanted = letters(quote)
    cuts = range(1, len(wanted)) if last else [len(wanted)]
    return any(wanted[:cut] in first and wanted[cut:] in "".join(last) for cut in cuts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument(
        "offsets", nargs="*", metavar="KEY=OFFSET", help="a PDF's printed number less its sheet"
    )
    options = parser.parse_args()
    root: Path = options.project
    offsets = {key: int(value) for key, value in (given.split("=") for given in options.offsets)}
    texts = {path.stem: sheets(path) for path in root.glob("sources/cite_*.pdf")}
    draft = "\n".join(path.read_text("utf-8") for path in sorted(root.glob("chapters/*.md")))
    evidence = json.loads((root / "evidence.json").read_text("utf-8"))["citations"]
    cited, faults = list(citations(draft)), []
    for key, page in cited:
        quotes = [row["quote"] for row in evidence if (row["key"], row["page"]) == (key, page)]
        if key not in texts or not quotes:
            faults.append(f"{key} {page}: no such PDF, or no evidence")
        elif lost := [q for q in quotes if not stands_on(q, page, texts[key], offsets.get(key))]:
            faults.append(f"{key} {page}: not on that page: {lost[0]}")
    quoted = QUOTATION.findall(draft)
    everything = [sheet for text in texts.values() for sheet in text]
    faults += (f"in no PDF: {q}" for q in quoted if not stands_on(q, "", everything, None))
    paged = sum(bool(page) for _, page in cited)
    print(*dict.fromkeys(faults), sep="\n")
    print(f"{len(cited)} citations, {paged} with a page; {len(quoted)} direct quotes")
    print(f"{len(faults)} faults")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
