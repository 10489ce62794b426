"""The matcher of `verify` on HALLMARK's references, against records built from its valid ones.

No service is asked, so this is not the live benchmark.
"""

import argparse
import json
import random
import re
import tempfile
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from thesis_cite.bibliography.identity import doi_of
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.read import read_bibliography
from thesis_cite.core.programs import Pandoc
from thesis_cite.services.catalogues.crossref import read_record
from thesis_cite.services.catalogues.work import Work
from thesis_cite.sources.verify import works

Row = dict[str, Any]


def entries_of(rows: list[Row]) -> list[Csl]:
    """Read the rows as a writer's BibTeX file would give them."""

    def whole(text: str) -> str:
        """Mend the three rows that are cut off inside a brace."""
        return text if text.count("{") == text.count("}") else re.sub(r"\{\\.*|[{}]", "", text)

    def record(number: int, row: Row) -> str:
        fields = ", ".join(f"{name} = {{{whole(text)}}}" for name, text in row["fields"].items())
        return f"@{row['bibtex_type']}{{r{number}, {fields}}}\n"

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "all.bib")
        path.write_text("".join(record(*pair) for pair in enumerate(rows)), encoding="utf-8")
        return [source.csl for source in read_bibliography([path], Pandoc.find()).values()]


def records_of(entry: Csl) -> Iterator[Work]:
    """List the ways in which services are known to give a work back."""

    def ascii_only(text: str) -> str:
        return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()

    title, names = re.sub("<[^>]*>", "", entry["title"]), entry.get("author", [])
    people = [name for name in names if "family" in name]
    year = entry["issued"]["date-parts"][0][0]
    changes: list[Row] = [
        {},
        {"title": title.upper() + "."},
        {"title": re.sub(r"(\w+)$", r"<i>\1</i>", title.replace("&", "&amp;"))},
        {"title": title.partition(": ")[0]},
        {
            "author": [
                {"family": ascii_only(n["family"]), "given": n.get("given", "")[:1]} for n in people
            ]
        },
        {"author": [{"family": n.get("given", ""), "given": n["family"]} for n in people]},
        {"author": people[:3]},
        {"issued": {"date-parts": [[year - 1]]}},
    ]
    return (read_record(entry | {"type": "proceedings-article"} | change) for change in changes)


def corruptions(entry: Csl, other: Csl, chance: random.Random) -> dict[str, Csl]:
    words = re.sub("<[^>]*>", "", entry["title"]).split()
    words[chance.randrange(len(words))] = chance.choice(["Robust", "towards", "Sparse", "Improved"])
    names = entry.get("author", [])
    return {
        "another paper's title": entry | {"title": other["title"]},
        "one word of the title changed": entry | {"title": " ".join(words)},
        "another paper's authors": entry | {"author": other.get("author", [])},
        "co-authors replaced": entry | {"author": names[:1] + other.get("author", [])},
        "a year ten years on": entry
        | {"issued": {"date-parts": [[entry["issued"]["date-parts"][0][0] + 10]]}},
        "co-authors left out": entry | {"author": names[:1]},
        "another venue": entry | {"container-title": "Conference on Other Things"},
    }


def outcome(entry: Csl, index: list[Work]) -> str:
    """Return what `verify` would say if the valid entries were all the works that there are."""
    if not doi_of(entry):
        return "confirmed" if any(works.is_match(entry, work) for work in index) else "not checked"
    record = next((work for work in index if doi_of(work.csl) == doi_of(entry)), None)
    if record is None:
        return "DOI not in the index"
    return "mismatch" if works.differences(entry, record) else "confirmed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("references", type=Path, help="a JSON Lines file of HALLMARK")
    lines = parser.parse_args().references.read_text(encoding="utf-8").splitlines()
    rows = list(map(json.loads, lines))
    pairs = list(zip(rows, entries_of(rows), strict=True))
    valid = [entry for row, entry in pairs if row["label"] == "VALID"]

    trials = [(entry, record) for entry in valid for record in records_of(entry)]
    accused = {entry["id"] for entry, record in trials if works.differences(entry, record)}
    matched = sum(works.is_match(*trial) for trial in trials)
    print(f"Valid entries accused by any of their records: {len(accused)} of {len(valid)}")
    print(f"Records that a search would accept: {matched} of {len(trials)}\n")

    chance, caught = random.Random(0), Counter[str]()
    for entry, other in zip(valid, valid[1:] + valid[:1], strict=True):
        for kind, corrupt in corruptions(entry, other, chance).items():
            caught[kind] += bool(works.differences(corrupt, next(records_of(entry))))
    for kind, number in caught.items():
        print(f"{kind:32} {number:3} of {len(valid)} are a mismatch")

    index = [next(records_of(entry)) for entry in valid]
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for row, entry in pairs:
        if row["label"] != "VALID":
            kinds[row["hallucination_type"]][outcome(entry, index)] += 1
    print()
    for kind, outcomes in sorted(kinds.items()):
        print(f"{kind:24}", ", ".join(f"{n} {name}" for name, n in sorted(outcomes.items())))


if __name__ == "__main__":
    main()
