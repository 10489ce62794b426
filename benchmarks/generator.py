"""A seeded thesis of any size, and its twin in pandoc's own syntax."""

import json
import random
from pathlib import Path

VOCABULARY = (
    "coast sediment tide channel survey flow depth storm season record sample rises falls moves "
    "holds slowly often northern shallow recent the a of in and with under during that"
).split()
SYLLABLES = "ab bro cle dun esk fal gri hau ing jor kru lem mos nie oll pra rud sev tor wen".split()
FORENAMES = "Ada Bert Cleo Dirk Edda Finn Gwen Hans Ilse Joop Kira Lars".split()
PARAGRAPH_WORDS = 100
CHAPTERS = 10


def sources(count: int, rng: random.Random) -> list[dict]:
    entries: list[dict] = []
    for number in range(1, count + 1):
        names = [
            {"family": "".join(rng.choices(SYLLABLES, k=3)).title(), "given": rng.choice(FORENAMES)}
            for _ in range(rng.randint(1, 5))
        ]
        entry = {
            "id": f"cite_{number:03}",
            "type": "article-journal",
            "author": names,
            "issued": {"date-parts": [[rng.randint(1990, 2025)]]},
            "title": _words(rng, 8),
            "container-title": _words(rng, 2),
            "volume": str(rng.randint(1, 80)),
            "DOI": f"10.5555/bench.{number}",
        }
        if number % 20 == 0:  # needs "2020a" and "2020b"
            entry |= {"author": entries[-1]["author"], "issued": entries[-1]["issued"]}
        entries.append(entry)
    return entries


def write(folder: Path, words: int, entries: int, cited: int) -> None:
    """Write `folder/thesis`, with two citations per 100 words. Each chapter starts at [^1]."""
    rng = random.Random(7)
    thesis = folder / "thesis"
    thesis.mkdir(parents=True)
    (thesis / "references.json").write_text(json.dumps(sources(entries, rng), indent=1))
    twin = []
    for chapter in range(1, CHAPTERS + 1):
        ours = [f"# Chapter {chapter}"]
        theirs = list(ours)
        for paragraph in range(words // CHAPTERS // PARAGRAPH_WORDS):
            if paragraph % 10 == 0:
                for text in (ours, theirs):
                    text.append(f"## Part {chapter}-{paragraph // 10}")
            frame = f"{_words(rng, 40)} {{}}. {_words(rng, 40)} {{}}. {_words(rng, 20)}."
            groups = [_group(rng, cited), _group(rng, cited)]
            ours.append(frame.format(*(f"<{'; '.join(group)}>" for group in groups)))
            theirs.append(frame.format(*(f"[@{'; @'.join(group)}]" for group in groups)))
            if paragraph % 5 == 0:
                note, label = _words(rng, 20), paragraph // 5 + 1
                ours[-1] += f"[^{label}]\n\n[^{label}]: {note}."
                theirs[-1] += f"[^{chapter}-{label}]\n\n[^{chapter}-{label}]: {note}."
        (thesis / f"{chapter:02}.md").write_text("\n\n".join(ours) + "\n")
        twin += theirs
    (folder / "twin.md").write_text("\n\n".join(twin) + "\n")


def _group(rng: random.Random, cited: int) -> list[str]:
    numbers = rng.sample(range(1, cited + 1), rng.choice((1, 1, 1, 2, 3)))
    page = f", p. {rng.randint(1, 400)}" * rng.randint(0, 1)
    return [f"cite_{number:03}{page * (index == 0)}" for index, number in enumerate(numbers)]


def _words(rng: random.Random, count: int) -> str:
    return " ".join(rng.choices(VOCABULARY, k=count)).capitalize()
