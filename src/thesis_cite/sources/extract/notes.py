"""A file of research notes, and the sources that it gives in a form which needs no model."""

import contextlib
import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from thesis_cite.bibliography.identity import bare_doi
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.normalise import csl_of
from thesis_cite.bibliography.variables import field_name
from thesis_cite.core.diagnostics import Place, unreadable
from thesis_cite.core.identifiers import DOI_HOST, DOI_PREFIX, arxiv_url
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile
from thesis_cite.markdown.blocks import Block
from thesis_cite.markdown.links import definition_spans
from thesis_cite.markdown.patterns import addresses
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.verbatim import Span, Spans, blank, find_spans
from thesis_cite.services.catalogues.perplexity import sources_of
from thesis_cite.services.catalogues.work import dig, each
from thesis_cite.sources.typed.addresses import Address, find_addresses
from thesis_cite.sources.typed.lists import (
    Item,
    find_headings,
    is_evident,
    read_items,
    read_source_note,
    running_text,
)
from thesis_cite.sources.typed.reference import Reference, read_reference, title_of

MAX_PASSAGE = 6000

_MOST_WORDS_OF_A_FIELD = 4

# Writers set a DOI as code, and models put a fence around their whole answer.
_IS_NO_CODE = regex(
    rf"(?i)`(?:doi:|arxiv:|{DOI_PREFIX}|https://{DOI_HOST})[^`\s]+`$"
    r"|\s*```+ ?(?:markdown|md|text)\n"
)
_NUMBERS = regex(r"\[(?:web:)?(\d{1,3}(?:, ?\d{1,3})*)\](?!:)")
_KEPT = frozenset(
    "type author editor title container-title issued year publisher volume issue page edition DOI "
    "URL ISBN".split()
)
_MAX_DEPTH = 8
_FIELD = regex(
    r"(?im)^[ \t]*(?:[-+*] +)?[*_]*(?P<name>title|authors?|year|date|venue|journal|publisher|doi"
    r"|url|link|arxiv(?: id)?|titel|autor(?:en|in)?|jahr|zeitschrift|verlag)"
    r"[*_]*:[*_]*[ \t]+(?P<value>\S.{0,600})$"
)
_GERMAN = {"titel": "title", "jahr": "year", "zeitschrift": "journal", "verlag": "publisher"}
_COUNTER = regex(r"(?i)^(?:(?:paper|source|quelle) )?\d+[.:)] +")
_NAMED_LINK = regex(r"(?P<title>[^\[\]<>:]{3,200}(?:: [^\[\]<>:]{3,200})?)(?: [-–—]|[:.])? $")
_ASSET = regex(r"(?i)\.(?:png|jpe?g|gif|svg|webp|css|js)(?:\?.*)?$")


@dataclass(frozen=True)
class Mention:
    """A source as one place in the notes gives it."""

    csl: Csl
    place: Place
    passages: tuple[str, ...]
    is_described: bool = True
    """False where the title is only the words of a link."""


class NotesText:
    """Research notes, which are looser than a chapter: nothing in them is math or metadata."""

    def __init__(self, file: TextFile) -> None:
        self.file, self.text = file, file.text
        self.spans = find_spans(file.text, lambda _: None)
        code = [span for span in self.spans.code if not _IS_NO_CODE.match(file.text, *span)]
        self.syntax = Syntax(file, (), Spans(code, self.spans.comments))
        self.prose = self.syntax.prose

    @cached_property
    def definitions(self) -> list[tuple[str, int, int, int]]:
        """The label, the start, the body's start and the end of each note and labelled link."""
        found = [(d.label, d.start, d.body_start, d.end) for d in self.syntax.notes.definitions]
        for start, end in definition_spans(self.syntax):
            colon = self.text.index("]:", start)
            found.append((self.text[start:colon], start - 1, colon + 2, end))
        return found

    @cached_property
    def headings(self) -> list[Block]:
        return find_headings(self.syntax)

    @cached_property
    def items(self) -> list[Item]:
        """The paragraphs, list items and table rows, without the definitions of notes."""
        prose = running_text(self.syntax)
        return list(read_items(prose, 0, len(prose)))

    def heading_at(self, offset: int) -> Block | None:
        index = self._headings_before(offset) - 1
        is_inside = index >= 0 and offset < self.headings[index].span[1]
        return self.headings[index] if is_inside else None

    def section(self, heading: Block) -> Span:
        later = self.headings[self._headings_before(heading.range.start) :]
        ends = (other.range.start for other in later if other.level <= heading.level)
        return heading.range.start, next(ends, len(self.text))

    def _headings_before(self, offset: int) -> int:
        return bisect_right(self.headings, offset, key=lambda heading: heading.range.start)

    def around(self, offset: int) -> Span:
        """Return the section, the list item with its children, or the paragraph at an offset."""
        if heading := self.heading_at(offset):
            start, end = self.section(heading)
            return start, min(end, start + MAX_PASSAGE)
        start = self.text.rfind("\n", 0, offset) + 1
        end = (self.text.find("\n", offset) + 1 or len(self.text) + 1) - 1
        index = bisect_right(self.items, offset, key=lambda item: item.start) - 1
        if index >= 0 and offset < self.items[index].end and self.text[start] != "|":
            start, end = self.items[index].start, self._end_of_children(index)
        start, end = self._section_of_its_own(start, end) or (start, end)
        # A file without blank lines is one paragraph.
        return max(start, offset - MAX_PASSAGE // 2), min(end, offset + MAX_PASSAGE // 2)

    def passage(self, span: Span) -> str:
        """Return a span's text without blank lines, which part the stored passages."""
        return as_passage(self.text[span[0] : min(span[1], span[0] + MAX_PASSAGE)])

    def citing(self, label: str, offset: int) -> list[str]:
        """Return the passages with `[^label]` or `[label]`, for the source listed at `offset`.

        Answers pasted one after another each count from 1, and end with their own sources.
        """
        places = self._listed.get(label, [])
        index = bisect_right(places, offset)
        start = places[index - 2] if index > 1 else -1
        end = offset if index < len(places) else len(self.text)
        uses = (at for at in self._uses.get(label, ()) if start < at < end)
        return [self.passage(self.around(at)) for at in uses]

    def _section_of_its_own(self, start: int, end: int) -> Span | None:
        """Return the section of a line such as "DOI: …", if it holds no other address."""
        index = self._headings_before(start)
        if not index or len(self.text[start:end].split()) > _MOST_WORDS_OF_A_FIELD:
            return None
        last = self.headings[index].range.start if index < len(self.headings) else len(self.text)
        first = self.headings[index - 1].range.start
        is_its_own = last - first <= MAX_PASSAGE and len(addresses(self.text[first:last])) == 1
        return (first, last) if is_its_own and addresses(self.text[start:end]) else None

    def _end_of_children(self, index: int) -> int:
        def indent(item: Item) -> int:
            return len(line := self.text[item.start : item.end]) - len(line.lstrip())

        parent = last = self.items[index]
        for item in self.items[index + 1 : index + 40]:
            if indent(item) <= indent(parent):
                break
            last = item
        return last.end

    @cached_property
    def _listed(self) -> dict[str, list[int]]:
        found = [(start, label) for label, start, _, _ in self.definitions]
        sources = (item for item in self.items if item.reference or "://" in item.text)
        found += [(item.start, str(item.number)) for item in sources if item.number]
        places: dict[str, list[int]] = {}
        for start, label in sorted(found):
            places.setdefault(label, []).append(start)
        return places

    @cached_property
    def _uses(self) -> dict[str, list[int]]:
        notes, uses = self.syntax.notes, dict[str, list[int]]()
        found = [(m.start, m.label) for m in (*notes.marks, *(mark for mark, _ in notes.nested))]
        for match in _NUMBERS.finditer(self.prose):
            found += ((match.start(), number) for number in re.findall(r"\d+", match[1]))
        for start, label in sorted(found):
            # At the start of a line, it labels a source and does not cite one.
            if not re.search(r"(?:^|\n)[-*]? ?$", self.prose[max(0, start - 4) : start]):
                uses.setdefault(label, []).append(start)
        return uses


def as_passage(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.split("\n") if line.strip()).strip()


def json_blocks(notes: NotesText) -> Iterator[tuple[Span, Any]]:
    """Yield the JSON of the file or its code blocks. Raises InputError for a broken `.json`."""
    text, is_json = notes.text, notes.file.path.suffix.lower() == ".json"
    try:
        yield (0, len(text)), json.loads(text)
        return
    except (ValueError, RecursionError) as error:
        if is_json:
            place = notes.file.place(getattr(error, "pos", 0))
            hint = "Save the whole answer again, or name the file .md to read it as text."
            raise unreadable(place, "this is not valid JSON", hint) from None
    bodies = {(f.start, f.end): text[f.body : f.end].rstrip("`~ \t\n") for f in notes.spans.fences}
    bodies |= {span: text[slice(*span)] for span in notes.spans.indented}
    for span, body in sorted(bodies.items()):
        with contextlib.suppress(ValueError, RecursionError):
            yield span, json.loads(body)


def mentions_in_json(notes: NotesText, span: Span, value: Any) -> Iterator[Mention]:
    for csl, passages in _sources(value, 0):
        marks = (csl.get(field, "") for field in ("DOI", "URL", "title"))
        offsets = (notes.text.find(mark, *span) for mark in marks if mark)
        place = notes.file.place(next((at for at in offsets if at >= 0), span[0]))
        yield Mention(csl, place, tuple(as_passage(p[:MAX_PASSAGE]) for p in passages))


def record_of(fields: dict[str, Any]) -> Csl:
    """Return the fields that describe a work, without a record's opinions, counts and IDs."""
    kept = {k: v for k, v in fields.items() if field_name(k) in _KEPT and v}
    csl = csl_of(kept)
    arxiv = next((v for k, v in fields.items() if re.fullmatch(r"(?i)arxiv(?:.?id)?", k)), None)
    if isinstance(arxiv, str) and re.search(r"\d{4}", arxiv):
        csl.setdefault("URL", arxiv_url(arxiv))
    if not csl.get("URL", "").startswith(("http://", "https://")):
        csl.pop("URL", None)
    if doi := bare_doi(csl.pop("DOI", "")) or bare_doi(csl.get("URL", "")):
        csl["DOI"] = doi
    if bare_doi(csl.get("URL", "")):
        del csl["URL"]
    return csl


def _sources(value: Any, depth: int) -> Iterator[tuple[Csl, list[str]]]:
    if isinstance(value, dict) and (pages := sources_of(value)):
        yield from _answered(value, pages)
    elif isinstance(value, dict) and _is_work(csl := record_of(value)):
        yield csl, ["\n".join(_lines(value))]
    elif isinstance(value, dict | list) and depth < _MAX_DEPTH:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _sources(item, depth + 1)


def _is_work(csl: Csl) -> bool:
    return "DOI" in csl or ("title" in csl and ("URL" in csl or "author" in csl))


def _lines(record: dict[str, Any]) -> Iterator[str]:
    for name, value in record.items():
        texts = [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, str)]
        yield from [f"{name}: {'; '.join(texts)}"] * any(texts)


def _answered(reply: dict[str, Any], pages: list[Csl]) -> Iterator[tuple[Csl, list[str]]]:
    """Yield each page of a search's reply, with its snippet and the passages that cite it."""
    output = each(reply, "output")
    texts = [dig(part, "text") for item in output for part in each(item, "content")]
    texts.append(dig(reply, "choices", 0, "message", "content"))
    said = "\n\n".join(text for text in texts if isinstance(text, str))
    answer = NotesText(TextFile.of(said, ""))
    results = (result for item in output for result in each(item, "results"))
    numbered = [(dig(result, "id"), dig(result, "url")) for result in results]
    numbered += enumerate(each(reply, "citations"), 1)
    for page in pages:
        labels = (str(number) for number, url in numbered if url == page["URL"])
        cited = [passage for label in labels for passage in answer.citing(label, len(said))]
        snippet = page.get("abstract", "")
        yield {k: v for k, v in page.items() if k != "abstract"}, [snippet, *cited]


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
        if _is_cited(notes, address):
            passage = notes.passage(notes.around(address.start))
            yield _linked(notes, address, (passage,))


def _records(notes: NotesText) -> Iterator[tuple[Span, Mention]]:
    """Read runs of lines such as "**Authors:** …" and "**DOI:** …" as works."""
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
        is_dated = {"author", "issued"} <= csl.keys() and notes.text.count("\n", 0, start) >= 5
        if "title" in csl and (is_published or is_dated):
            passage = notes.section(heading) if heading else (start, notes.around(end - 1)[1])
            place = notes.file.place(start, end)
            yield (start, end), Mention(csl, place, (notes.passage(passage),))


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
    for label, start, body, end in notes.definitions:
        text = " ".join(notes.prose[body:end].split())
        passages = (*notes.citing(label, start), notes.passage((start, end)))
        for csl in _described(text, read_reference(text), is_listed=True):
            yield (start, end), Mention(csl, notes.file.place(start, end), passages)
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
            yield span, Mention(csl, notes.file.place(item.start, item.end), passages)


def _described(text: str, reference: Reference | None, *, is_listed: bool) -> list[Csl]:
    """Return the works in a line. `is_listed` says that the notes cite this line as a source."""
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
    place = notes.file.place(start + link.start, start + link.end)
    return Mention(csl, place, passages, is_described=False)


def _page(link: Address, words: str) -> Csl:
    return csl_of(link.fields | {"title": title_of(" ".join(words.split()))})


def _is_cited(notes: NotesText, address: Address) -> bool:
    is_image = notes.text.startswith("![", address.start) or "![" in address.text
    return not (is_image or _ASSET.search(address.fields.get("URL", "")))
