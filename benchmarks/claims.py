"""Macro-F1 of `verify --claims` on SciFact: tuned on one half of the claims, told on the other."""

import argparse
import json
import random
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from thesis_cite.project.loading import Overrides, load_project
from thesis_cite.services.models.local import LocalModel, is_local
from thesis_cite.sources.evidence.claims import (
    DEFAULT,
    Label,
    Reading,
    Thresholds,
    decide,
    open_judge,
    read,
)
from thesis_cite.sources.evidence.index import PassageIndex
from thesis_cite.sources.evidence.passages import Passage
from thesis_cite.sources.fulltext.pages import FullText, Page, TextKind

LABELS = {
    "SUPPORT": Label.SUPPORTED,
    "CONTRADICT": Label.CONTRADICTED,
    "NOT_ENOUGH_INFO": Label.UNRELATED,
}
GRID = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 0.95, 0.98, 0.99)
PASSAGES = 5

Case = tuple[str, Label, list[Passage]]
#: The right label and the given one.
Pairs = Sequence[tuple[Label, Label]]


def halves(path: Path) -> tuple[list[Case], list[Case]]:
    """Put all abstracts in one index, and search for each claim in the one that it cites."""
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as folder, PassageIndex(Path(folder)) as index:
        index.update(
            FullText(str(row["doc_id"]), TextKind.ABSTRACT, None, (Page(row["text"]),))
            for row in rows
        )
        found = [index.search(row["claim"], [str(row["doc_id"])], PASSAGES) for row in rows]
    cases = [(r["claim"], LABELS[r["label"]], f) for r, f in zip(rows, found, strict=True)]
    claims = sorted({row["claim"] for row in rows})
    random.Random(0).shuffle(claims)
    tuning = set(claims[: len(claims) // 2])
    return [c for c in cases if c[0] in tuning], [c for c in cases if c[0] not in tuning]


def macro_f1(pairs: Pairs) -> float:
    counts = Counter(label for pair in pairs for label in pair)
    return sum(2 * pairs.count((x, x)) / max(counts[x], 1) for x in Label) / len(Label)


def decided(half: list[tuple[Label, list[Reading]]], thresholds: Thresholds) -> Pairs:
    return [
        (right, decide(readings, thresholds).label if readings else Label.UNRELATED)
        for right, readings in half
    ]


def report(title: str, pairs: Pairs) -> None:
    chance = random.Random(0)
    resampled = sorted(macro_f1(chance.choices(pairs, k=len(pairs))) for _ in range(1000))
    spread = f"95%: {resampled[25]:.2f} to {resampled[974]:.2f}"
    print(f"\n{title}: macro-F1 {macro_f1(pairs):.3f} on {len(pairs)} pairs ({spread})")
    print(f"{'right/given':>13}", *(f"{label:>13}" for label in Label))
    for right in Label:
        print(f"{right:>13}", *(f"{pairs.count((right, given)):>13}" for given in Label))


def measure_local(model: LocalModel, tuning: list[Case], held_out: list[Case]) -> None:
    model.labels()
    start = time.process_time()
    tuned_on, told_on = (
        [(right, read(model, claim, passages)) for claim, right, passages in half]
        for half in (tuning, held_out)
    )
    seconds = (time.process_time() - start) / (len(tuning) + len(held_out))
    grid = (Thresholds(*pair) for pair in product(GRID, GRID))
    best = max(grid, key=lambda thresholds: macro_f1(decided(tuned_on, thresholds)))
    print(f"{model.name}: {seconds:.2f} CPU seconds a claim")
    report(f"Tuning half, {best}", decided(tuned_on, best))
    report("Other half", decided(told_on, best))
    if best != Thresholds():
        report(f"Other half, as shipped, {Thresholds()}", decided(told_on, Thresholds()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scifact", type=Path, help="lines of JSON: claim, label, doc_id, text")
    parser.add_argument("--judge", default="local", help="as for verify")
    arguments = parser.parse_args()
    tuning, held_out = halves(arguments.scifact)
    if is_local(arguments.judge):
        measure_local(LocalModel(arguments.judge, DEFAULT, Path()), tuning, held_out)
        return
    judge = open_judge(load_project([], Overrides(), empty=True), arguments.judge)
    pairs = [
        (right, judge.judge(claim, passages).label if passages else Label.UNRELATED)
        for claim, right, passages in held_out
    ]
    report(judge.name, pairs)


if __name__ == "__main__":
    main()
