"""Texts full of namesakes, equal titles and repeats, formatted by slices and as a whole."""

import random
from unittest.mock import patch

import panflute as pf

from thesis_cite.compiler.citing import slices
from thesis_cite.compiler.citing.citeproc import Query, Request

FAMILIES = "Berg Berg Berg Lund Lund Öst Dahl Holm Ek Nyman Sand Vik Moe Aas Lie Ruud".split()
GIVEN = ["Ann", "Axel", "A.", "Bo"]
TYPES = ["book", "article-journal", "chapter", "report", "thesis", "webpage"] * 3
TYPES += ["legal_case", "entry-encyclopedia", "interview"]
WORKS, CITATIONS, EDITS = 24, 48, 2


def person(rng):
    if rng.random() < 0.06:
        return {"literal": rng.choice(["Berg", "Berg & Lund", "Tide Office"])}
    particle = {"non-dropping-particle": "van"} if rng.random() < 0.08 else {}
    family = rng.choice(FAMILIES) + rng.choice(["", "", "sen", "man", "strom"])
    return {"family": family, "given": rng.choice(GIVEN), **particle}


def work(rng, key, others):
    entry = {"id": key, "type": rng.choice(TYPES), "title": f"Tides of {rng.randrange(60)}"}
    entry |= {"container-title": rng.choice(["Coasts", "Dunes"]), "publisher": "Marsh Press"}
    if rng.random() < 0.9:
        entry["issued"] = {"date-parts": [[rng.choice([2019, 2019, 2020])]]}
    for role in rng.choice([["author"]] * 9 + [["editor"], ["author", "editor"], []]):
        entry[role] = [person(rng) for _ in range(rng.choice([1, 1, 2, 3, 5]))]
    if others and rng.random() < 0.15:
        entry |= {key: value for key, value in rng.choice(others).items() if key == "author"}
    return entry


def citation(rng, keys, before):
    """Return the works of one citation, each with its mode and its suffix."""
    cited = rng.sample(keys, rng.choice([1, 1, 1, 2, 3]))
    if before and rng.random() < 0.15:
        cited = [before[-1][0]]
    modes = ["NormalCitation"] * 6 + ["SuppressAuthor", "AuthorInText"]
    return [
        (
            key,
            rng.choice(modes[: 8 if key == cited[0] else 7]),
            rng.choice(["", ", p. 4", ", p. 5"]),
        )
        for key in cited
    ]


def request(style, works, text):
    queries = []
    for number, cited in enumerate(text, 1):
        note = number if style.form.notes else 0
        items = [
            pf.Citation(key, mode, suffix=[pf.Str(suffix)] * bool(suffix), note_num=note)
            for key, mode, suffix in cited
        ]
        queries.append(Query.of(pf.Plain(pf.Cite(citations=items))))
    keys = {key for cited in text for key, _, _ in cited}
    return Request(style.xml, [entry for entry in works if entry["id"] in keys], queries, {})


def differences(style, seed, citeproc):
    """Yield what slices print otherwise than the whole run, in a text and after its edits."""
    rng = random.Random(seed)
    works, text, known = [], [], {}
    for number in range(WORKS):
        works.append(work(rng, f"w{number:02}", works))
    keys = [entry["id"] for entry in works]
    for _ in range(CITATIONS):
        text.append(citation(rng, keys, text[-1] if text else None))
    for _ in range(EDITS):
        whole = request(style, works, text)
        # In a long text, a group's citations are spread over many slices.
        with patch.object(slices, "MOST_GROUPED_CHAINS", rng.choice([3, 8])):
            sliced, known = slices.answer(citeproc, whole, known)
        (right,) = citeproc.run(whole)
        ours, theirs = ([*a.blocks, a.attributes, *a.entries.values()] for a in (sliced, right))
        yield from (pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1])
        del text[rng.randrange(len(text))]
        for at in (rng.randrange(1, len(text)) for _ in range(2)):
            text.insert(at, citation(rng, keys, text[at - 1]))
        at = rng.randrange(WORKS)
        works[at] = work(rng, keys[at], works)
