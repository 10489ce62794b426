"""Citation fields become citations, and their works become sources."""

import re
from dataclasses import replace

import panflute as pf

from thesis_cite.bibliography.formats.docx import Node, W, text_of
from thesis_cite.bibliography.formats.docx_citations import Citation, Item, Mode
from thesis_cite.bibliography.formats.exports import cleaned
from thesis_cite.bibliography.identity import surnames
from thesis_cite.bibliography.styles import find_style
from thesis_cite.bibliography.text import fold, strip_markup
from thesis_cite.conversion.original import CITATIONS
from thesis_cite.conversion.word.generated import longest_addition, vocabulary
from thesis_cite.conversion.word.reading import Reading, Text, discard, holds
from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.languages import LOCATORS, Language
from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import Inlines

_MODES = {Mode.WITHOUT_AUTHOR: "SuppressAuthor", Mode.NARRATIVE: "AuthorInText"}
_YEAR = regex(r"\b\d{4}[a-z]?\b")
#: The words in a row that a style may add, such as "personal communication" or "last accessed on".
_MOST_ADDED_IN_BRACKETS, _MOST_ADDED = 2, 4
_JOINING = frozenset("and und et y al u a s".split())
_TEXTS = (f"{W}t", f"{W}delText", f"{W}tab", f"{W}noBreakHyphen", f"{W}softHyphen", f"{W}sym")


def replace_citations(reading: Reading) -> None:
    found = reading.citations
    found.add_uncited()
    for number, work in enumerate(found.works):
        source, faults = cleaned(work)
        reading.sources[_key(number)] = source.csl | {"id": _key(number)}
        reading.faults += faults
    reading.faults += found.faults
    style = reading.settings.get("style")
    in_notes = isinstance(style, str) and find_style(style, []).form.notes
    for citation in (each for each in found.by_field.values() if each.is_bound):
        items = [item for item in citation.items if item.mode is not Mode.UNPRINTED]
        if not citation.field.is_deleted:
            reading.listed += (_key(item.work) for item in citation.items)
        if items:
            _replace(reading, citation, items, in_notes=in_notes)


def _key(work: int | None) -> str:
    return f"work{(work or 0) + 1}"


def _replace(reading: Reading, citation: Citation, items: list[Item], *, in_notes: bool) -> None:
    field = citation.field
    shown, where = field.shown.strip(), field.start
    texts = [item for item in field.result if item.tag in _TEXTS]
    if not texts and any(item.tag.endswith("noteReference") for item in field.result):
        return  # Mendeley Cite wraps a note's mark, and the note has the citation again.
    edited = _as_edited(reading, citation, items)
    cite = pf.Cite(citations=[as_citation(item, reading.language) for item in edited or items])
    for item in items if not field.is_deleted else ():
        reading.count(CITATIONS, _key(item.work), where)
    if edited is None and (span := _printed_part(citation)):
        Text(field.result).replace(*span, reading.sign(where, cite))
        return
    if edited is None:
        message = f'the citation "{shorten(shown)}" was edited by hand, and stays beside its marker'
        reading.report(where, message, "Move what you added into the marker, and delete the rest.")
        reading.put(where, cite, pf.Space())
        return
    before, after = (" " * text[:1].isspace() for text in (field.shown, field.shown[::-1]))
    discard(texts)
    note = next(where.iterancestors(f"{W}footnote", f"{W}endnote"), None)
    if note is not None and in_notes and _replace_note(reading, note, cite):
        return
    # In a note, the style's full stop also ends the writer's sentence.
    after = "." * (note is not None and shown.endswith(".")) + after
    reading.put(where, *_text(before), cite, *_text(after))


def _replace_note(reading: Reading, note: Node, cite: pf.Cite) -> bool:
    """Cite in the text in place of a note that holds nothing else. The style makes it a note."""
    own = (f"{W}drawing", f"{W}ins", f"{W}del", f"{W}commentReference", "{*}oMath")
    if "".join(map(text_of, note.iter())).strip(" \t\xa0.") or holds(note, *own):
        return False
    marks = reading.file.marks[note]
    if len(marks) > 1 or _is_bookmarked(marks[0].getparent()):
        return False
    reading.put(marks[0], pf.Space(), cite)
    discard([marks[0].getparent()])
    reading.file.stories.remove(note)
    return True


def _is_bookmarked(run: Node) -> bool:
    before = run.getprevious()
    return before is not None and before.get(f"{W}name", "").startswith("_Ref")


def _as_edited(reading: Reading, citation: Citation, items: list[Item]) -> list[Item] | None:
    """Return the items with what the writer typed into the citation, or None if that is unclear."""
    shown, printed = (" ".join(text.split()) for text in (citation.field.shown, citation.printed))
    if not printed and _has_own_words(shown, citation):
        return None
    if not shown or _words(shown) == _words(printed) or not (printed or citation.is_edited):
        is_same = not (printed.startswith("(") and re.fullmatch(r"[^()]+ \([^()]+\)", shown))
        return items if is_same or len(items) > 1 else [replace(items[0], mode=Mode.NARRATIVE)]
    if not citation.is_edited and not re.search(r"[^\W\d]", shown + printed):
        return items if len(_words(shown)) == len(_words(printed)) else None
    core = printed.strip("()[]. ")
    before, found, after = shown.partition(core) if core else ("", "", "")
    if found and re.fullmatch(r"[(\[][^()\[\]]*[)\]]|[^()\[\]]*", before + after):
        items = [replace(items[0], prefix=f"{before.lstrip('([')} {items[0].prefix}"), *items[1:]]
        return [*items[:-1], replace(items[-1], suffix=items[-1].suffix + after.rstrip(")]"))]
    if len(items) > 1 or not (year := _YEAR.search(printed)):
        return None
    # The usual edit turns "(Roth, 2015)" into "Roth (2015)" or "(2015, p. 4)".
    parts = re.fullmatch(rf"([^()]*?) ?\({year[0]}([^()]*)\)", shown)
    names = surnames(reading.sources[_key(items[0].work)])
    if not parts or not set(_words(parts[1])) <= set(_words(" ".join([printed, *names]))):
        return None
    mode = Mode.NARRATIVE if parts[1] else Mode.WITHOUT_AUTHOR
    return [replace(items[0], prefix="", locator="", suffix=parts[2], mode=mode)]


def _printed_part(citation: Citation) -> tuple[int, int] | None:
    """Return where a citation stands unchanged, if the writer has typed on inside its field."""
    shown = citation.field.shown
    pattern = re.escape(citation.printed.strip()) or r"^\s*\([^()]+\)|^\s*\[[^\[\]]+\]"
    found = re.search(rf"(?<!\w)(?:{pattern})(?!\w)", shown)
    is_whole = found and re.fullmatch(r"\s*[(\[].*[)\]]", found[0])
    is_clean = found and (citation.printed or not _has_own_words(found[0], citation))
    return found.span() if found and is_whole and is_clean else None


def _has_own_words(shown: str, citation: Citation) -> bool:
    """Tell whether the writer typed into a field that does not say what it had printed."""
    parts = ([i.record, i.prefix, i.label, i.locator, i.suffix] for i in citation.items)
    has_data = all(item.record for item in citation.items)
    most = _MOST_ADDED_IN_BRACKETS if re.match(r"[(\[]", shown) else _MOST_ADDED
    return has_data and longest_addition(shown, vocabulary(*parts)) > most


def _words(text: str) -> list[str]:
    return [word for word in map(fold, re.findall(r"\w+", text)) if word not in _JOINING]


def as_citation(item: Item, language: Language) -> pf.Citation:
    locator, rest = item.locator.strip(), strip_markup(item.suffix).strip()
    if locator and not re.match(r"[^\W\d]+\.\s?\d|§", locator):
        labels = language.locator_labels(item.label) if item.label in LOCATORS else [item.label]
        is_plural = labels[0] == "p." and bool(re.search(r"\d\s*[-–,]\s*\d", locator))
        locator = f"{labels[is_plural]} {locator}".strip()
    suffix = "".join(
        part if part[0] in ",;:." else f", {part}" if part is locator else f" {part}"
        for part in (locator, rest)
        if part
    )
    return pf.Citation(
        _key(item.work),
        _MODES.get(item.mode, "NormalCitation"),
        prefix=_text(" ".join(strip_markup(item.prefix).split())),
        suffix=_text(suffix),
    )


def _text(text: str) -> Inlines:
    return [pf.Str(text)] if text else []
