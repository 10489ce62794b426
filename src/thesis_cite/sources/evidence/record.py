"""`evidence.json`: for each drafted citation, the words of the source that it rests on."""

import json
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rapidfuzz import fuzz

from thesis_cite.core.files import EVIDENCE_FILE
from thesis_cite.core.regex import regex
from thesis_cite.core.stored import stored_json
from thesis_cite.core.text import read_text

_FORMAT = 1
# A sentence that was polished or edited is still the one that the evidence was for.
_SAME_CLAIM = 65
_TELLING = regex(r"""\.?\d(?:[\d.,·]*\d)?|\w+|[^\w\s.,;:"'“”„‘’‚»«()]""")


@dataclass(frozen=True)
class Evidence:
    key: str
    claim: str
    quote: str
    #: "full text", "abstract", "web page" or "research notes".
    kind: str
    #: As it is cited: "12" or "12–13". Empty where the source has no printed pages.
    page: str = ""
    #: The model that found the claim supported. Empty where none was asked.
    judge: str = ""


def read_evidence(root: Path) -> list[Evidence]:
    """Read the project's evidence. Raises InputError for a file that is damaged."""
    if not (root / EVIDENCE_FILE).exists():
        return []
    file = read_text(root / EVIDENCE_FILE)
    hint = "Restore it from git, or delete it to go on without the evidence."
    with stored_json(file, _FORMAT, "the file is damaged", hint) as record:
        return [Evidence(**{k: str(v) for k, v in row.items()}) for row in record["citations"]]


def evidence_text(records: Iterable[Evidence]) -> str:
    """Write one line a citation, so that git can show and merge changes."""
    fields = (
        {k: v for k, v in vars(r).items() if v or k != "judge"} for r in dict.fromkeys(records)
    )
    rows = (json.dumps(row, ensure_ascii=False) for row in fields)
    return f'{{"version": {_FORMAT}, "citations": [\n' + ",\n".join(rows) + "\n]}\n"


def wording(sentence: str) -> str:
    """Return what a verdict is about: all but case, spaces, stops, brackets and quotation marks."""
    return " ".join(_TELLING.findall(unicodedata.normalize("NFC", sentence).casefold()))


def judged_sentences(records: Iterable[Evidence]) -> dict[str, list[Evidence]]:
    """Return the evidence that a judge has passed, by its sentence's wording."""
    found: dict[str, list[Evidence]] = {}
    for record in (record for record in records if record.judge):
        found.setdefault(wording(record.claim), []).append(record)
    return found


def evidence_for(records: Iterable[Evidence], key: str, sentence: str) -> list[Evidence]:
    """Return the evidence of the most similar claim.

    Words may have moved, but their order decides a tie.
    """
    scored = [(fuzz.token_sort_ratio(r.claim, sentence), r) for r in records if r.key == key]
    best = max((score for score, _ in scored), default=0)
    tied = [(fuzz.ratio(r.claim, sentence), r) for score, r in scored if score == best]
    likest = max((score for score, _ in tied), default=0)
    return [record for score, record in tied if score == likest and best >= _SAME_CLAIM]
