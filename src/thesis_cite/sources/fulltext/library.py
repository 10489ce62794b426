"""The texts of a project's sources, from PDF, plain text, markdown or HTML."""

import json
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import lxml.html
import pypdfium2
from lxml import etree

from thesis_cite.bibliography.attachments import Attachment, find_attachments
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.text import strip_markup
from thesis_cite.core.cache import Cache, digest, stamp
from thesis_cite.core.diagnostics import InputError, Place, over_limit, unreadable
from thesis_cite.core.files import SOURCES, is_file, spellings
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.regex import regex
from thesis_cite.core.settings import Setting
from thesis_cite.core.text import decode, display_name
from thesis_cite.project.loading import Project
from thesis_cite.sources.fulltext.flow import links_of
from thesis_cite.sources.fulltext.layout import Role, body_size, lay_out
from thesis_cite.sources.fulltext.margins import part_margins
from thesis_cite.sources.fulltext.numbering import Clues, Number, page_range, printed_numbers
from thesis_cite.sources.fulltext.ocr import INSTALL_HINT, Tesseract
from thesis_cite.sources.fulltext.pages import (
    BORDER,
    RAISED,
    SENTENCE_END,
    FullText,
    Page,
    Sheet,
    TextKind,
    clean,
    is_caption,
    is_garbled,
    lacks_ligatures,
    mark_hyphenation,
    mend_ligatures,
    paragraphs,
)
from thesis_cite.sources.fulltext.pdf import is_pdf, read_bytes, read_sheets, recognise, refuse_scan
from thesis_cite.sources.fulltext.plain import placed_lines, untangled

# CommonMark, because the time of pandoc's own reader doubles with each open bracket.
_MARKDOWN = "commonmark+footnotes+pipe_tables+strikeout+superscript+subscript"
_UNSEEN = frozenset("head script style template nav svg annotation".split())
_BLOCKS = frozenset(
    "p div li dt dd tr h1 h2 h3 h4 h5 h6 blockquote pre section article header footer aside "
    "figure figcaption caption table ul ol hr main".split()
)

MAX_CHARACTERS = 20_000_000
NOTES_SUFFIX = ".notes.md"

_SUFFIXES = (".pdf", ".txt", ".md", ".html", ".htm")
_LONGEST_PARAGRAPH = 5000
_ADDENDUM = regex(r"supp(?:l.*|orting)?|si|mmc\d+|moesm\d+|appendix|anhang|errat.*|slides|review")


def parse_html(html: str) -> Any:
    """Parse a page, without its comments. What is no HTML at all gives an empty page."""
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    try:
        return lxml.html.document_fromstring(html.encode(errors="replace"), parser)
    except etree.ParserError:
        return lxml.html.Element("html")


def html_text(html: str) -> str:
    """Return what a reader sees, with blank lines between the paragraphs."""
    page = parse_html(html)
    etree.strip_elements(page, *_UNSEEN, with_tail=False)
    for sidebar in page.xpath("//aside[not(contains(@class, 'footnotes'))]"):
        sidebar.drop_tree()
        sidebar.tail = None
        page.append(sidebar)
    parts = []
    for event, element in etree.iterwalk(page, events=("start", "end")):
        if element.tag in ("td", "th", "aside") and (event == "end") != (element.tag == "aside"):
            parts.append(f" {BORDER} ")
        if element.tag in _BLOCKS:
            parts.append("\n\n")
        elif element.tag in ("br", "td", "th"):
            parts.append(" ")
        parts.append(_text(element) if event == "start" else _squeezed(element.tail))
    return re.sub(rf"(?<=\S)\s+{BORDER}", f" {BORDER}", "".join(parts)).replace("↩︎", "")


def _text(element: Any) -> str:
    text = _squeezed(element.text)
    if re.fullmatch(r"[-−\d, ]+", text) and element.xpath("ancestor-or-self::sup"):
        return text.translate(RAISED)
    return text


def _squeezed(text: str | None) -> str:
    return re.sub(r"\s+", " ", text or "")


class _Parsed(NamedTuple):
    """What a page's content alone says, and may therefore be cached by it."""

    text: str
    asides: Sequence[int] = ()
    seen: Sequence[tuple[int, bool]] = ()
    label: str = ""
    is_unreadable: bool = False
    links: Sequence[Sequence[int]] = ()
    is_ocr: bool = False


class Library:
    """Finds and reads the texts of a project's sources. Threads may share one."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._cache = Cache.of(project.root).namespace("texts")
        self._lock = threading.Lock()
        self._texts: dict[tuple[str, int, int], FullText] = {}

    def full_text(self, key: str) -> FullText | None:
        """Read a source's full text.

        Raises InputError for a file that is encrypted or damaged, or a scan that cannot be read.
        """
        with self._lock:
            names, csl = self._entry(key)
            path = self._find(names, _SUFFIXES)
            offset = next((self._offsets[name] for name in names if name in self._offsets), None)
        if path:
            return self._read(key, path, csl, offset)
        for attached in self.attachments(key):
            if attached.path:
                return self._read(key, attached.path, csl, offset, attached.name)
        return None

    def further_texts(self, key: str) -> Iterator[FullText | str]:
        """Yield the entry's other PDFs, such as a supplement, or why one cannot be read."""
        first = self.path(key)
        for attached in self.attachments(key):
            if attached.path is None:
                yield f"{attached.name}, a PDF of {key}, is not on this computer"
            elif attached.path != first:
                try:
                    yield self._read(key, attached.path, {}, None, attached.name)
                except InputError as error:
                    yield f"{attached.name}: {error.diagnostics[0].message}"

    def attachments(self, key: str) -> list[Attachment]:
        """Return the PDFs that the entry names, the work itself first, unless `sources/` has it."""
        bibliography = self._project.bibliography
        with self._lock:
            names, csl = self._entry(key)
            file = bibliography.file_of(names[0]) if csl else None
            if file is None or self._find(names, _SUFFIXES):
                return []
            found = find_attachments(str(bibliography.typed(names[0]).get("file", "")), file.parent)
        title = set(re.findall(r"\w+", strip_markup(csl.get("title", "")).casefold()))

        def rank(attached: Attachment) -> tuple[bool, int]:
            words = set(re.findall(r"[^\W_]+", attached.name.casefold()))
            return any(map(_ADDENDUM.fullmatch, words - title)), -len(words & title)

        return sorted(found, key=rank)

    def path(self, key: str) -> Path | None:
        """Return the path of the full text, without reading it."""
        with self._lock:
            own = self._find(self._entry(key)[0], _SUFFIXES)
        return own or next((each.path for each in self.attachments(key) if each.path), None)

    def excerpts(self, key: str) -> list[FullText]:
        """Return the entry's abstract and the research notes on it.

        Neither is the source's full text.
        """
        with self._lock:
            names, csl = self._entry(key)
            path = self._find(names, [NOTES_SUFFIX])
        texts = []
        if abstract := clean(strip_markup(csl.get("abstract", ""))).strip():
            texts.append(FullText(key, TextKind.ABSTRACT, None, (Page(abstract),)))
        notes = path and self._read(key, path, {}, None)
        if notes and any(page.text for page in notes.pages):
            texts.append(replace(notes, kind=TextKind.NOTES))
        return texts

    def _read(self, key: str, path: Path, csl: Csl, offset: int | None, name: str = "") -> FullText:
        """`name` is what messages call the file, in place of its path."""
        name = name or display_name(path)
        if (state := stamp(path)) not in self._texts:
            lang = self._project.values.get("lang")
            languages = [str(csl.get("language", "")), str(lang.value if lang else "")]
            parsed = _cached(read_bytes(path, name), name, self._cache, languages)
            self._texts[state] = replace(_numbered(key, *parsed, csl, offset), path=path)
        text = replace(self._texts[state], key=key)
        return text if path.name.lower().endswith(NOTES_SUFFIX) else _not_empty(text, name)

    def _entry(self, key: str) -> tuple[list[str], Csl]:
        """Return every name that the entry's files may have, and its fields."""
        bibliography = self._project.bibliography
        if (source := bibliography.get(key)) is None:
            return [key], {}
        aliases = [name for name, ids in bibliography.aliases.items() if ids == [source.id]]
        return [source.id, *aliases], source.csl

    def _find(self, names: Sequence[str], suffixes: Sequence[str]) -> Path | None:
        """Find a file in the folder's listing, so that a key with `../` in it leads nowhere."""
        folder = self._project.root / SOURCES
        spelled = tuple(spelling for name in names for spelling in spellings(name))
        try:
            listed = sorted(path.name for path in folder.iterdir() if path.name.startswith(spelled))
        except OSError:
            return None
        paths = (
            folder / file
            for suffix in suffixes
            for name in spelled
            for file in listed
            if file.startswith(name) and file[len(name) :].lower() == suffix
        )
        return next(filter(is_file, paths), None)

    @cached_property
    def _offsets(self) -> dict[str, int]:
        setting = self._project.values.get("page-offsets")
        if setting is None or not setting.value:
            return {}
        if not isinstance(setting.value, dict):
            setting.refuse("Give indented lines such as `cite_007: 34` below it.")
        for key, value in setting.value.items():
            if not re.fullmatch(r"[-+]?[0-9]{1,6}", str(value)):
                hint = "Give a whole number: a page's printed number less its place in the file."
                Setting(f"{setting.name}.{key}", value, setting.place).refuse(hint)
        return {key: int(value) for key, value in setting.value.items()}


def full_text_of(key: str, data: bytes, name: str, csl: Csl) -> FullText:
    """Read a full text from bytes.

    `name` gives the format of anything but a PDF. Raises InputError as `Library` does.
    """
    parsed = _cached(data, name, Cache(), [str(csl.get("language", ""))])
    return _not_empty(_numbered(key, *parsed, csl, None), name)


def _not_empty(text: FullText, name: str) -> FullText:
    if not any(page.text for page in text.pages):
        message = "the file's text is garbled" if text.is_partial else "the file holds no text"
        lacks_ocr = text.kind is TextKind.PDF and not Tesseract.find()
        hint = INSTALL_HINT if lacks_ocr else "Fetch or save it again."
        raise unreadable(Place(name), message, hint)
    return text


def _cached(
    data: bytes, name: str, cache: Cache, languages: Sequence[str]
) -> tuple[TextKind, list[_Parsed]]:
    suffix = Path(name).suffix.lower()
    is_paged = suffix == ".pdf" or (suffix not in _SUFFIXES and is_pdf(data))
    kind = TextKind.PDF if is_paged else TextKind.TEXT
    code = [stamp(path) for path in sorted(Path(__file__).parent.glob("*.py"))]
    key = digest(data, suffix, code, str(pypdfium2.PDFIUM_INFO))
    engine = None
    if not (stored := cache.get(key)) and is_paged:
        engine = Tesseract.find(languages)
        stored = cache.get(digest(key, engine))
    if stored:
        return kind, [_Parsed(*page) for page in json.loads(stored)]
    is_complete = True
    if is_paged:
        sheets = read_sheets(data, name)
        if any(sheet.is_unread for sheet in sheets):
            # Such a file reads otherwise once Tesseract, or a language for it, is installed.
            key = digest(key, engine)
            if engine:
                sheets, is_complete = recognise(data, name, sheets, engine, cache)
        refuse_scan(sheets, name, engine)
    pages = _parse(sheets) if is_paged else _parse_text(data, name)
    if is_complete:
        cache.put(key, json.dumps(pages).encode())
    cache.prune()
    return kind, pages


def _parse_text(data: bytes, name: str) -> list[_Parsed]:
    text, suffix = decode(Path(name), data).text, Path(name).suffix.lower()
    if len(text) > MAX_CHARACTERS:
        message = f"the text has more than {MAX_CHARACTERS:,} characters"
        raise over_limit(Place(name, 1, 1), message, "Keep the part that you cite.")
    if suffix == ".md":
        args = ["--from", _MARKDOWN, "--to", "html", "--wrap=preserve", "--sandbox"]
        text = html_text(Pandoc.find().run(args, text).text)
    elif suffix in (".html", ".htm") or re.match(r"(?i)\s*<(?:!doctype html|html)", text):
        text = html_text(text)
    elif "\f" in text.rstrip():
        return _parse([Sheet(placed_lines(page)) for page in text.rstrip().split("\f")])
    else:
        text = untangled(text)
    if text.count("\n\n") * _LONGEST_PARAGRAPH < len(text):
        # A word processor saves each paragraph as one line.
        text = re.sub(rf"({SENTENCE_END}) *\n", r"\1\n\n", text)
    parts = paragraphs(mark_hyphenation(mend_ligatures([clean(text)]))[0])
    return [_Parsed("\n\n".join(parts), [i for i, part in enumerate(parts) if is_caption(part)])]


def _parse(sheets: Sequence[Sheet]) -> list[_Parsed]:
    garbled = [is_garbled(" ".join(line.text for line in sheet.lines)) for sheet in sheets]
    lines = [
        [line._replace(text=text) for line in sheet.lines if (text := clean(line.text).strip())]
        for sheet in sheets
    ]
    size = body_size(line for page in lines for line in page)
    bodies, numbers = part_margins(lines, size)
    laid = [
        lay_out([] if is_lost else body, size)
        for body, is_lost in zip(bodies, garbled, strict=True)
    ]
    joined = [clean("\n\n".join(block.text for block in blocks)) for blocks in laid]
    texts, links = mark_hyphenation(mend_ligatures(joined)), links_of(laid)
    is_misread = lacks_ligatures(texts)
    return [
        _Parsed(
            texts[i],
            [index for index, block in enumerate(laid[i]) if block.role is not Role.TEXT],
            sorted(numbers[i]),
            sheet.label,
            is_misread or sheet.is_unread or garbled[i],
            links[i],
            sheet.is_ocr,
        )
        for i, sheet in enumerate(sheets)
    ]


def _numbered(
    key: str, kind: TextKind, parsed: Sequence[_Parsed], csl: Csl, offset: int | None
) -> FullText:
    if kind is TextKind.TEXT and len(parsed) == 1:
        page = Page(parsed[0].text, asides=frozenset(parsed[0].asides))
        return FullText(key, kind, None, (page,))
    expected = page_range(str(csl.get("page", "")))
    clues = [Clues([Number(*n) for n in page.seen], page.label, page.text) for page in parsed]
    is_ocr = any(page.is_ocr for page in parsed)
    numbers = printed_numbers(clues, expected, is_ocr=is_ocr)
    if offset is not None:
        # Front matter that the offset puts before page 1 keeps its roman numbers.
        numbers = [
            str(sheet + offset) if sheet + offset > 0 else n if n and n.isalpha() else None
            for sheet, n in enumerate(numbers, 1)
        ]
    pages = tuple(
        Page(page.text, sheet, number, frozenset(page.asides), _frozen(page.links), page.is_ocr)
        for sheet, (page, number) in enumerate(zip(parsed, numbers, strict=True), 1)
    )
    is_short = expected is not None and len(pages) < 0.75 * len(expected)
    is_partial = is_short or is_ocr or any(page.is_unreadable for page in parsed)
    return FullText(key, kind, None, pages, is_partial, is_ocr)


def _frozen(links: Sequence[Sequence[int]]) -> tuple[tuple[int, ...], ...]:
    return tuple(map(tuple, links))
