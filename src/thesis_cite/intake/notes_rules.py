"""The sources that research notes give in a form which needs no model."""

import re
from collections.abc import Iterator

from thesis_cite.bibliography import Csl
from thesis_cite.intake.notes_json import json_blocks, mentions_in_json, record_of
from thesis_cite.intake.notes_text import Mention, NotesText
from thesis_cite.intake.typed.addresses import Address, find_addresses
from thesis_cite.intake.typed.reference import Reference, entry, read_reference, title_of
from thesis_cite.intake.typed.source_notes import is_evident, read_source_note
from thesis_cite.manuscript.masking import Span, blank

_FIELD = re.compile(
    r"(?im)^[ \t]*(?:[-+*] +)?[*_]*(?P<name>title|authors?|year|date|venue|journal|publisher|doi"
    r"|url|link|arxiv(?: id)?|titel|autor(?:en|in)?|jahr|zeitschrift|verlag)"
    r"[*_]*:[*_]*[ \t]+(?P<value>\S.{0,600})$"
)
_GERMAN = {"titel": "title", "jahr": "year", "zeitschrift": "journal", "verlag": "publisher"}
_COUNTER = re.compile(r"(?i)^(?:(?:paper|source|quelle) )?\d+[.:)] +")
_NAMED_LINK = re.compile(r"(?P<title>[^\[\]<>:]{3,200}(?:: [^\[\]<>:]{3,200})?)(?: [-–—]|[:.])? $")
_ASSET = re.compile(r"(?i)\.(?:png|jpe?g|gif|svg|webp|css|js)(?:\?.*)?$")


def mentions_by_rule(notes: NotesText) -> Iterator[Mention]:
    read: list[Span] = []
    for span, value in json_blocks(notes):
        found = list(mentions_in_json(notes, span, value))
        read += [span] * bool(found)
        yield from found
    if read == [(0, len(notes.text))]:
        return
    for span, mention in (*_records(notes), *_definitions(notes), *_listed(notes)):
        read.append(span)
        yield mention
    for address in find_addresses(blank(notes.prose, read)):
        if _is_source(notes, address):
            passage = notes.passage(notes.around(address.start))
            yield _linked(notes, address, (passage,))


def _records(notes: NotesText) -> Iterator[tuple[Span, Mention]]:
    """Lines such as "**Authors:** …" and "**DOI:** …", under a title or with one."""
    for run in _runs_of_fields(notes.prose):
        fields = {_name(match): _value(match) for match in run}
        start, end = run[0].start(), run[-1].end()
        above = notes.prose[max(0, start - 9) : start]
        heading = notes.heading_at(start - len(above) + len(above.rstrip()) - 1)
        if heading and "author" in fields:
            fields.setdefault("title", title_of(_COUNTER.sub("", heading.title)) or "")
        csl = record_of(fields)
        is_published = not csl.keys().isdisjoint(("container-title", "publisher", "DOI", "URL"))
        # An author and a date at the top of a file are those of the notes themselves.
        is_dated = {"author", "issued"} <= csl.keys() and notes.file.place(start).line not in range(
            6
        )
        if "title" in csl and (is_published or is_dated):
            passage = notes.section(heading) if heading else (start, notes.around(end - 1)[1])
            yield (start, end), Mention(csl, notes.file.place(start), (notes.passage(passage),))


def _runs_of_fields(prose: str) -> Iterator[list[re.Match[str]]]:
    run: list[re.Match[str]] = []
    for match in _FIELD.finditer(prose):
        gap = prose[run[-1].end() : match.start()] if run else ""
        if "\n#" in gap or gap.count("\n") > 3 or _name(match) in map(_name, run):
            yield run
            run = []
        run.append(match)
    yield from [run] * bool(run)


def _name(field: re.Match[str]) -> str:
    name = field["name"].lower()
    return "author" if name.startswith("aut") else _GERMAN.get(name, name)


def _value(field: re.Match[str]) -> str:
    address = next(find_addresses(field["value"]), None)
    if address and _name(field) in ("doi", "url", "link"):
        return str(*address.fields.values())
    return title_of(field["value"].rstrip(" \\")) or ""


def _definitions(notes: NotesText) -> Iterator[tuple[Span, Mention]]:
    lines = [(d.label, d.start, d.body_start, d.end) for d in notes.definitions]
    lines += [(m[1], m.start(), m.end(1) + 2, m.end()) for m in notes.labelled_links]
    for label, start, body, end in lines:
        text = " ".join(notes.prose[body:end].split())
        passages = (*notes.citing(label, start), notes.passage((start, end)))
        for csl in _described(text, read_reference(text), is_listed=True):
            yield (start, end), Mention(csl, notes.file.place(start), passages)
        for address in find_addresses(notes.prose[body:end]):
            yield (start, end), _linked(notes, address, passages, body)


def _listed(notes: NotesText) -> Iterator[tuple[Span, Mention]]:
    for item in notes.items:
        cited = notes.citing(str(item.number), item.start) if item.number else []
        for csl in _described(item.text, item.reference, is_listed=bool(cited)):
            passages = (*cited, notes.passage(notes.around(item.start)))
            # Another address in the line is another source.
            is_all = len(list(find_addresses(item.text))) < 2
            span = item.start, item.end if is_all else item.start
            yield span, Mention(csl, notes.file.place(item.start), passages)


def _described(text: str, reference: Reference | None, *, is_listed: bool) -> list[Csl]:
    """`is_listed` says that the text refers to this line as to a source."""
    if noted := read_source_note(text):
        return [found.csl for found in noted]
    addresses = list(find_addresses(text))
    if reference and is_evident(reference, text) and len(addresses) < 2:
        return [reference.csl]
    if not (is_listed and len(addresses) == 1):
        return []
    link = addresses[0]
    named = None if text[link.end :].strip(" .") else _NAMED_LINK.fullmatch(text[: link.start])
    words = named["title"].rstrip(" -–—.") if named and named["title"][0].isupper() else link.text
    return [_page(link, words if len(words.split()) > 1 else "")]


def _linked(notes: NotesText, link: Address, passages: tuple[str, ...], start: int = 0) -> Mention:
    is_title = len(link.text.split()) > 1 and not link.text.lstrip('*_"“„')[:1].islower()
    csl = _page(link, link.text if is_title else "")
    return Mention(csl, notes.file.place(start + link.start), passages, is_described=False)


def _page(link: Address, words: str) -> Csl:
    return entry(link.fields | {"title": title_of(" ".join(words.split()))})


def _is_source(notes: NotesText, address: Address) -> bool:
    is_image = notes.text.startswith("![", address.start) or "![" in address.text
    return not (is_image or _ASSET.search(address.fields.get("URL", "")))
