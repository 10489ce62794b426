"""Sources that notes name in prose, read by a model. Only what the notes hold is kept."""

import re
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, Field

from thesis_cite.bibliography import Csl
from thesis_cite.bibliography.identify import bare_doi
from thesis_cite.bibliography.text import fold
from thesis_cite.intake.notes_text import Mention, NotesText
from thesis_cite.intake.typed.addresses import find_addresses
from thesis_cite.intake.typed.reference import entry
from thesis_cite.manuscript.masking import Span
from thesis_cite.services.models import Model

#: With the instructions and the answer, this fits a context of 4,096 tokens.
CHUNK = 6000

_OVERLAP = 400
_SHORTEST_TITLE = 6


class Named(BaseModel):
    title: str = Field(description="Exactly as the notes have it; empty if they give none")
    authors: list[str] = Field(default=[], description='Each "Family, Given", or an organisation')
    year: str = ""
    type: Literal[
        "article-journal", "paper-conference", "chapter", "book", "report", "thesis", "webpage"
    ] = "article-journal"
    container: str = Field(default="", description="The journal, the proceedings or the site")
    publisher: str = ""
    doi: str = ""
    url: str = ""


class Sources(BaseModel):
    sources: list[Named]


def mentions_by_model(notes: NotesText, model: Model, instructions: str) -> Iterator[Mention | str]:
    """Also the title of each answer that the notes do not bear out."""
    for start, end in _chunks(notes.prose):
        chunk = notes.prose[start:end].replace("\0", "").strip()
        answer = model.ask(instructions, {"notes": chunk}, Sources).sources if chunk else []
        for named in answer:
            found = (_grounded(notes, named, at) for at in _places(notes, named, (start, end)))
            best = max(found, key=lambda mention: len(mention.csl), default=None)
            yield best or named.title or named.doi


def _chunks(text: str) -> Iterator[Span]:
    start = 0
    while len(text) - start > CHUNK:
        window = start + CHUNK // 2, start + CHUNK
        cuts = (text.rfind(joint, *window) for joint in ("\n#", "\n\n"))
        cut = next((cut for cut in cuts if cut >= 0), None)
        yield start, cut or start + CHUNK
        # Inside a paragraph, the cut may part a title.
        start = cut or start + CHUNK - _OVERLAP
    yield start, len(text)


def _places(notes: NotesText, named: Named, span: Span) -> list[int]:
    """Where the chunk has the title, else the DOI."""
    title = _pattern(named.title) if len(fold(named.title)) >= _SHORTEST_TITLE else None
    places = [match.start() for match in title.finditer(notes.prose, *span)] if title else []
    addresses = find_addresses(notes.prose[slice(*span)])
    return places or [span[0] + a.start for a in addresses if _is_named(a.fields, named, "DOI")]


def _grounded(notes: NotesText, named: Named, offset: int) -> Mention:
    """Each field must stand in the passage, or it may be the next work's."""
    span = notes.around(offset)
    text = notes.prose[slice(*span)]

    def held(value: str) -> str:
        return value if (pattern := _pattern(value)) and pattern.search(text) else ""

    def author(name: str) -> str | Csl:
        family, _, given = (part.strip() for part in name.partition(","))
        if not held(family):
            return ""
        kept = " ".join(word for word in given.split() if held(word))
        return {"family": family, "given": kept} if given else family

    fields: Csl = {
        "type": named.type,
        "title": held(named.title),
        "author": list(filter(None, map(author, named.authors))),
        "issued": held(named.year) if re.fullmatch(r"\d{4}", named.year) else "",
        "container-title": held(named.container),
        "publisher": held(named.publisher),
    }
    if fields["author"] and re.search(rf"{re.escape(_last(fields))},? (?:et al|u\. ?a\.)", text):
        fields["author"].append("et al.")
    for address in find_addresses(text):
        fields |= {k: v for k, v in address.fields.items() if _is_named(address.fields, named, k)}
    return Mention(entry(fields), notes.file.place(offset), (notes.passage(span),))


def _last(fields: Csl) -> str:
    name = fields["author"][-1]
    return str(name if isinstance(name, str) else name["family"])


def _is_named(address: Csl, named: Named, field: str) -> bool:
    said = (bare_doi(named.doi) or bare_doi(named.url) or "") if field == "DOI" else named.url
    return field in address and address[field].rstrip("/").lower() == said.rstrip("/").lower()


def _pattern(value: str) -> re.Pattern[str] | None:
    """Whole words in their order, whatever their case, emphasis and punctuation."""
    words = re.findall(r"[^\W_]+", value[:600])
    joined = r"[\W_]{1,8}".join(map(re.escape, words))
    # Chinese and Japanese have no gaps between words.
    return re.compile(rf"(?i)(?<![a-zà-ž\d]){joined}(?![a-zà-ž\d])") if words else None
