"""Makes the citations and the reference list Zotero's fields, for `citation-fields: zotero`.

No library has these items, so Zotero works from the data in each field. It knows two citations of
one work by their URI, and replaces an item's `id`, but not the one in its data.
"""

import json
import re
from urllib.parse import quote

import panflute as pf
from lxml import etree

from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.normalise import tidy_links
from thesis_cite.bibliography.text import fold
from thesis_cite.bibliography.variables import VARIABLES
from thesis_cite.core.cache import digest
from thesis_cite.core.regex import regex
from thesis_cite.markdown.nodes import CITATION, CITED, REPEAT, entry_key
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Inlines,
    find,
    has_class,
    is_div,
    plain_text,
    rewrite,
)
from thesis_cite.writers.docx.marks import field_end, field_start
from thesis_cite.writers.docx.ooxml import legal, serialise
from thesis_cite.writers.docx.package import Package
from thesis_cite.writers.docx.properties import set_property
from thesis_cite.writers.job import Job
from thesis_cite.writers.parts import Paragraph
from thesis_cite.writers.review import has_marks

_SCHEMA = "https://github.com/citation-style-language/schema/raw/master/csl-citation.json"
_PANDOCS_STYLE = "http://www.zotero.org/styles/chicago-author-date"
#: A reader's own remarks and shelf marks. They go into the file only if the style prints them.
_PRIVATE = frozenset(
    "abstract annote keyword note references source call-number citation-key archive "
    "archive_location archive_collection".split()
)
_PATH = regex(r"(?i)\bfile:/|\b[a-z]:\\|(?<![\w/:.])(?:~|/home|/Users)/|\\\\\w")
# Word keeps no more of a property's value.
_LONGEST_PROPERTY = 255
_CLOSERS = {")": "(", "]": "["}


def write_fields(job: Job) -> None:
    citations = [span for span in find(job.doc, pf.Span) if has_class(span, CITATION)]
    lists = [div for div in find(job.doc, pf.Div) if has_class(div, "csl-bib-body")]
    entries = [entry for div in lists for entry in div.content.list if is_div(entry, "csl-entry")]
    printed = {entry_key(entry.identifier): plain_text([entry]) for entry in entries}
    listed = set(printed)
    for span in citations:
        for key in span.attributes["data-cites"].split():
            printed[key] = printed.get(key, "") + "".join(t.text for t in find(span, pf.Str))
    known = job.bibliography
    data = {key: _public(known[key].csl, text) for key, text in printed.items() if key in known}
    notes = {
        id(element): number
        for number, note in enumerate(find(job.doc, pf.Note), job.first_note)
        for element in (note, *find(note, pf.Span))
    }
    cited: set[str] = set()
    for serial, span in enumerate(citations, 1):
        keys = span.attributes["data-cites"].split()
        # A mark that repeats a note has no words, and the note has the field.
        if all(key in data for key in keys) and not any(has_class(e, REPEAT) for e in find(span)):
            _write_citation(job, span, serial, data, notes)
            cited.update(keys)
    if len(lists) > 1:
        job.warn("Zotero keeps only one reference list, so the lists of this file are text")
    elif entries and cited:
        _write_list(entries, [data[key] for key in sorted(cited - listed)])
        if uncited := sorted(listed - cited):
            names = ", ".join(uncited[:5]) + " and more" * (len(uncited) > 5)
            hint = "Add these to the list again in Zotero, with Add/Edit Bibliography."
            job.warn(f"Zotero will drop from the list what is not cited: {names}", hint=hint)


def _public(csl: Csl, printed: str) -> Csl:
    shown = fold(printed)

    def is_public(name: str, value: object) -> bool:
        text = value if isinstance(value, str) else ""
        is_private = name in _PRIVATE or _PATH.search(text)
        return name in VARIABLES and (not is_private or bool(fold(text) and fold(text) in shown))

    return {"id": csl["id"]} | {k: v for k, v in tidy_links(csl).items() if is_public(k, v)}


def _address(csl: Csl) -> str:
    """Return a work's URI. Another thesis, from which text is pasted, has the same keys."""
    return f"urn:thesis-cite:{quote(csl['id'], safe='')}:{digest(csl.get('title', ''))[:8]}"


def _write_citation(
    job: Job, span: pf.Span, serial: int, data: dict[str, Csl], notes: dict[int, int]
) -> None:
    keys = span.attributes["data-cites"].split()
    asked: list[Csl] = json.loads(span.attributes.get(CITED, "null")) or [{"id": k} for k in keys]
    modes = [item.pop("mode", "") for item in asked]
    items = [
        item | {"uris": [_address(data[item["id"]])], "itemData": data[item["id"]]}
        for item in asked
    ]
    for item, mode in zip(items, modes, strict=True):
        item |= {"suppress-author": True} if mode == "SuppressAuthor" else {}
    # Zotero writes the reference list anew, without the entries' bookmarks.
    rewrite(span, pf.Link, lambda link: link.content.list if link.url[:1] == "#" else None)
    note = next(find(span, pf.Note), None)
    holder = next(find(note, (pf.Para, pf.Plain)), span) if note else span
    flat = Flat(_without_plain_spans(holder.content.list))
    start, end, opener = 0, len(flat.text), _last_brackets(flat.text)
    if modes[0] == "AuthorInText" and not note:
        # Zotero has no such form. Its users type the names, and leave them out of the citation.
        start = opener or 0
        items[0] |= {"suppress-author": True} if opener else {"author-only": True}
    if job.style.form.notes and not note and opener == start:  # they are ours, not the style's
        start, end = start + 1, end - 1
    words = flat.slice(start, end)
    text = plain_text(words)
    properties: Csl = {"noteIndex": notes.get(id(note or span), 0)}
    # If this differs from what Word shows, Zotero asks whether the citation was edited.
    if not (any(find(pf.Span(*words), (pf.Math, pf.LineBreak))) or has_marks(pf.Span(*words))):
        properties |= {"formattedCitation": text, "plainCitation": text}
    if CITED not in span.attributes:  # a name or a provision in a sentence
        properties["dontUpdate"] = True
    code = {"citationID": f"tc{serial:06}", "properties": properties, "citationItems": items}
    begin = _field("ITEM CSL_CITATION {}", code | {"schema": _SCHEMA})
    holder.content.list = [*flat.slice(0, start), begin, *words, field_end(), *flat.slice(end)]


def _without_plain_spans(inlines: Inlines) -> Inlines:
    """Unwrap the Spans that only keep citeproc from changing a word's case."""
    holder = pf.Plain(*inlines)
    rewrite(holder, pf.Span, lambda span: span.content.list if span.classes == ["nocase"] else None)
    return holder.content.list


def _last_brackets(text: str) -> int | None:
    """Return where the brackets open with which a text ends."""
    closer, depth = text[-1:], 0
    for index in reversed(range(len(text) if closer in _CLOSERS else 0)):
        depth += (text[index] == closer) - (text[index] == _CLOSERS[closer])
        if not depth:
            return index
    return None


def _field(form: str, value: Csl) -> Element:
    code = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return field_start(legal(f"ADDIN ZOTERO_{form.format(code)}"))


def _write_list(entries: list[pf.Div], omitted: list[Csl]) -> None:
    """`omitted` are the sources that are cited but not listed, such as statutes."""
    lines = [
        line for entry in entries for line in entry.content.list if isinstance(line, Paragraph)
    ]
    code = {"uncited": [], "omitted": [[_address(csl)] for csl in omitted], "custom": []}
    if lines:
        lines[0].content.list.insert(0, _field("BIBL {} CSL_BIBLIOGRAPHY", code))
        lines[-1].content.list.append(field_end())


def write_preferences(job: Job, package: Package) -> None:
    """Name the style and the language, or Zotero would ask for them."""
    found = re.search(r"<id>\s*([^<\s]+)", job.style.xml or f"<id>{_PANDOCS_STYLE}")
    style = found[1] if found and re.match(r"https?://|thesis-cite:", found[1]) else ""
    root = etree.Element("data", {"data-version": "3", "zotero-version": "7.0"})
    etree.SubElement(root, "session", id="thesiscite")
    facts = {"id": style, "locale": job.language.tag, "hasBibliography": f"{job.style.has_list:d}"}
    # The second keeps Zotero from changing our style for the list's paragraphs.
    etree.SubElement(root, "style", facts, bibliographyStyleHasBeenSet="1")
    preferences = etree.SubElement(root, "prefs")
    if style:
        etree.SubElement(preferences, "pref", name="fieldType", value="Field")
    if job.style.form.notes:
        etree.SubElement(preferences, "pref", name="noteType", value="1")
    text = serialise(root)
    for serial, start in enumerate(range(0, len(text), _LONGEST_PROPERTY), 1):
        set_property(package, f"ZOTERO_PREF_{serial}", text[start : start + _LONGEST_PROPERTY])
