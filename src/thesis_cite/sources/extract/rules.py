"""The sources that research notes give in a form which needs no model."""

import json
import re
from collections.abc import Iterator
from typing import Any

from thesis_cite.bibliography.identity import bare_doi
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.variables import field_name
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError
from thesis_cite.core.identifiers import arxiv_url
from thesis_cite.core.text import TextFile
from thesis_cite.markdown.verbatim import Span, blank
from thesis_cite.services.catalogues.perplexity import sources_of
from thesis_cite.services.catalogues.work import dig, each
from thesis_cite.sources.extract.notes import MAX_PASSAGE, Mention, NotesText, as_passage
from thesis_cite.sources.typed.addresses import Address, find_addresses
from thesis_cite.sources.typed.lists import is_evident, read_source_note
from thesis_cite.sources.typed.reference import Reference, entry, read_reference, title_of

_FENCED = re.compile(r"(?s)\s*(?:(?:`{3,}|~{3,})[^\n]*\n)?\s*(?P<json>[\[{].*[\]}])[\s`~]*")
_KEPT = frozenset(
    "type author editor title container-title issued year publisher volume issue page edition DOI "
    "URL ISBN".split()
)
_MAX_DEPTH = 8


def json_blocks(notes: NotesText) -> Iterator[tuple[Span, Any]]:
    """The whole file, or its fenced blocks. Raises InputError for a broken `.json` file."""
    text, is_json = notes.text, notes.file.path.suffix.lower() == ".json"
    try:
        yield (0, len(text)), json.loads(text)
        return
    except (ValueError, RecursionError) as error:
        if is_json:
            place = notes.file.place(getattr(error, "pos", 0))
            hint = "Save the whole answer again, or name the file .md to read it as text."
            fault = Diagnostic(Code.UNREADABLE_FILE, place, "this is not valid JSON", hint)
            raise InputError(fault) from None
    for span in notes.spans.code:
        if match := _FENCED.fullmatch(text, *span):
            try:
                yield span, json.loads(match["json"])
            except (ValueError, RecursionError):
                continue


def mentions_in_json(notes: NotesText, span: Span, value: Any) -> Iterator[Mention]:
    for csl, passages in _sources(value, 0):
        marks = (csl.get(field, "") for field in ("DOI", "URL", "title"))
        offsets = (notes.text.find(mark, *span) for mark in marks if mark)
        place = notes.file.place(next((at for at in offsets if at >= 0), span[0]))
        yield Mention(csl, place, tuple(as_passage(p[:MAX_PASSAGE]) for p in passages))


def record_of(fields: dict[str, Any]) -> Csl:
    """The fields that describe a work. A record's opinions, counts and IDs do not."""
    kept = {k: v for k, v in fields.items() if field_name(k) in _KEPT and v}
    csl = entry(kept)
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
    """Each page with its snippet, and with what the answer says on its authority."""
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


# The sources that research notes give in a form which needs no model.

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
