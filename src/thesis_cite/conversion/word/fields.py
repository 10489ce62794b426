"""Drops the lists that Word filled in and that we print ourselves, and the codes of all fields."""

import re
from itertools import pairwise

import panflute as pf

from thesis_cite.bibliography.formats.docx import Node, R, W, own_text, text_of
from thesis_cite.bibliography.formats.docx_fields import Field
from thesis_cite.conversion.word.captions import LEAD
from thesis_cite.conversion.word.generated import vocabulary
from thesis_cite.conversion.word.reading import (
    STAND_IN,
    Reading,
    discard,
    paragraph_at,
    unwrap,
)
from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.languages import spellings
from thesis_cite.core.regex import regex
from thesis_cite.writers.docx.ooxml import M, build

_WEB = regex(
    r"(?i)(?:https?|ftp|mailto|doi):"
    r"(?!//(?:www\.)?(?:zotero\.org/google-docs|paperpile\.com/[bc]/))"
)
_ENTRY_STYLE = regex(r"(?:toc|index|contents) ?\d|table of figures|index heading")
_PAGE = regex(r"[\t.…] *(?:\d+|[ivxIVX]+)\s*$")
_WRAPPERS = (f"{W}fldSimple", f"{W}smartTag", f"{W}customXml", f"{W}dir", f"{W}bdo")
_CODES = (f"{W}fldChar", f"{W}instrText", f"{W}delInstrText", f"{W}fldData")


def replace_lists(reading: Reading) -> None:
    for each in reading.citations.fields:
        if each.name in ("TOC", "INDEX") and not each.is_deleted:
            _drop_list(reading, each)
        elif each.name == "XE" and each.arguments[1:]:
            reading.put(each.start, _index_entry(each.arguments), is_silent=True)
    for paragraph in reading.file.body.iter(f"{W}p"):
        text = reading.text(paragraph)
        is_entry = _ENTRY_STYLE.fullmatch(reading.styles.names(paragraph)[0])
        if is_entry and _PAGE.search(text.text):
            reading.lists.add(paragraph)
            discard(text.items)


def _drop_list(reading: Reading, listing: Field) -> None:
    """Drop its entries. A writer can type on inside the field, so any other paragraph stays."""
    start = paragraph_at(listing.start)
    lines: dict[Node, list[Node]] = {}
    for item in (item for item in listing.result if item.getparent() is not None):
        lines.setdefault(paragraph_at(item), []).append(item)
    dropped = []
    for paragraph, items in lines.items():
        text = "".join(map(text_of, items))
        is_linked = any(link.get(f"{W}anchor") for link in paragraph.iter(f"{W}hyperlink"))
        is_styled = _ENTRY_STYLE.fullmatch(reading.styles.names(paragraph)[0])
        # A list without entries has a notice in their place.
        if paragraph is start or is_linked or is_styled or _PAGE.search(text):
            discard(paragraph.iter(f"{M}oMath") if text.strip() else ())
            discard(item for item in items if item.tag != f"{W}br")
            dropped += [_PAGE.sub("", text)] if _PAGE.search(text) else []
    kind = dict(pairwise(listing.arguments)).get("\\c", "")
    if listing.name == "INDEX":
        reading.put_block(start, pf.RawBlock("\\printindex", "tex"))
        return
    reading.lists.add(start)
    _report_edited(reading, start, dropped)
    if kind and not LEAD.match(f"{kind} 1"):
        message = f'the list of the captions "{shorten(kind)}" is left out'
        reading.report(start, message, "Give them labels, as in {#lst:fit}, or delete its heading.")


def _report_edited(reading: Reading, start: Node, entries: list[str]) -> None:
    """Report entries that repeat no paragraph. The writer has edited them, or they are old."""
    places = reading.file.places.items()
    kept = [vocabulary(place.excerpt) for p, place in places if p.tag == f"{W}p" and own_text(p)]

    def is_repeated(entry: str) -> bool:
        # An excerpt lacks the end of a long caption, and a word such as "Chapter" that Word adds.
        words = {word for word in vocabulary(*entry.split()[:15]) if len(word) > 2}
        return len(words) <= 1 or any(len(words - each) <= 1 for each in kept)

    if edited := [entry for entry in entries if not is_repeated(entry)]:
        more = f", and in {len(edited) - 1:,} more" if edited[1:] else ""
        message = f'a list has words that the text lacks, in "{shorten(edited[0], 100)}"{more}'
        hint = "The build makes its lists from headings and captions. Copy what you need there."
        reading.report(start, message, hint)


def _index_entry(arguments: list[str]) -> pf.RawInline:
    """Translate `XE "Guests:foreign" \\t "See Hosts"`."""

    def plain(text: str) -> str:
        return re.sub(r"([!@|])", r'"\1', re.sub(r"[{}\\%]", "", text)).strip()

    term = "!".join(filter(None, map(plain, arguments[1].split(":"))))
    if other := dict(pairwise(arguments)).get("\\t"):
        other = re.sub(rf"(?i)^(?:{spellings('seealso', 'see')}) ", "", other)
        term += f"|see{{{plain(other)}}}"
    return pf.RawInline(f"\\index{{{term}}}", "tex")


def drop_codes(reading: Reading) -> None:
    """Leave the results of fields and the content of controls as plain text."""
    _check_links(reading)
    for each in reading.citations.fields:
        if each.name in ("EQ", "MACROBUTTON") and "MTPlaceRef" not in each.code:
            message = f'the field "{shorten(each.code, 200)}" is not converted'
            reading.report(each.start, message, "Type what it showed.")
    for link in reading.citations.fields:
        if link.name == "HYPERLINK" and "\\l" not in link.arguments[1:2]:
            _keep_link(reading, link)
    discard(code for code in reading.all(*_CODES) if code.get("keep") is None)
    for control in reading.all(f"{W}sdt"):
        is_prompt = control.find(f"{W}sdtPr/{W}showingPlcHdr") is not None
        is_prompt = is_prompt and not STAND_IN.search("".join(control.itertext()))
        discard(control.iter(f"{W}t") if is_prompt else ())
        unwrap(control, control.iterfind(f"{W}sdtContent/*"))
    for wrapper in reading.all(*_WRAPPERS):
        unwrap(wrapper, (child for child in wrapper if not child.tag.endswith(f"{wrapper.tag}Pr")))
    for part in reading.all(f"{W}altChunk", f"{W}subDoc"):
        hint = "Copy its text into the document in Word, or convert it by itself."
        reading.report(paragraph_at(part), "an embedded document is not converted", hint)
        discard([part])


def _check_links(reading: Reading) -> None:
    for story in reading.file.stories:
        if links := [link for link in story.iter(f"{W}hyperlink") if link.get(f"{R}id")]:
            known = reading.file.links(reading.file.part_of(story))
            for link in links:
                target = known.get(link.get(f"{R}id"))
                if not (target and _is_web_link(reading, link, target.target)):
                    unwrap(link)


def _is_web_link(reading: Reading, link: Node, address: str) -> bool:
    """Tell whether a link can stay. One to a file would name a folder of the writer's computer."""
    if not _WEB.match(address) and not address.startswith(("http", "about:", "#")):
        reading.report(link, "a link to a file is left out, and its words stay", "Link it again.")
    return bool(_WEB.match(address))


def _keep_link(reading: Reading, link: Field) -> None:
    """Write a HYPERLINK field anew, in the one form that pandoc reads."""
    runs = [item.getparent() for item in link.result if item.getparent() is not None]
    address = "#".join(word for word in link.arguments[1:4] if word != "\\l").partition("#\\")[0]
    if not (runs and _is_web_link(reading, link.start, address)):
        return
    if runs[0].getparent() is runs[-1].getparent():
        begin, middle, end = (
            {"fldChar": {"_fldCharType": s}} for s in ("begin", "separate", "end")
        )
        code: dict[str, object] = {"instrText": {}}
        parts = [build("r", part) for part in (begin, code, middle, end)]
        parts[1][0].text = f'HYPERLINK "{address}"'
        for part in parts:
            part[0].set("keep", "")
            runs[0].addprevious(part)
        runs[-1].addnext(parts[-1])
