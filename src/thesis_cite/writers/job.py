"""Holds what a format's writer is given, and reports what the format cannot print."""

import contextlib
import datetime
import json
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase
from typing import TypeGuard

import panflute as pf

from thesis_cite.bibliography.model import Source
from thesis_cite.bibliography.styles import Style
from thesis_cite.core.cache import content_digest
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place, shorten
from thesis_cite.core.files import find_file, is_file, resource, spellings
from thesis_cite.core.languages import Language
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.regex import regex
from thesis_cite.core.settings import TITLE_FIELDS, Layout, Setting, Settings
from thesis_cite.core.text import display_name, start_of
from thesis_cite.core.workspace import Workspace
from thesis_cite.markdown.apparatus import OWN_PAGE
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import CITATION, CITED, FIRST, REPEAT, entry_key, highlight, missing
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Parents,
    add_class,
    dumps,
    dumps_for,
    find,
    has_class,
    is_div,
    is_span,
    lists,
    meta,
    meta_value,
    place_of,
    plain_text,
    rewrite,
    within,
)
from thesis_cite.writers.parts import (
    LISTS,
    PARTS,
    Contents,
    ListEntry,
    Title,
    entries,
    inlines_of,
    items_of,
    top_headings,
)

Files = dict[Path, bytes]

# As JSON spells them. The group is an escaped backslash, which starts no other escape.
_NOT_XML = regex(r"(\\\\)|\\[bf]|\\u00[01].|[\ufffe\uffff]")
_UNCONVERTED = regex(r"Could not convert TeX math (.*?), rendering as TeX")
_IN_SCRIPT = regex(r"Scripting warning at (.+?) line (\d+)")
_OF_LANGUAGE = regex(r"translations? (?:for|defined)|'lang' value")
FORMULA_HINT = "Check its braces, and define commands of your own with \\newcommand."
#: What our templates print, and what pandoc's manual gives as a document's properties.
_PUBLIC = frozenset(TITLE_FIELDS) | frozenset(
    "title subtitle author institute date thanks logo lang dir keywords subject description "
    "category pagetitle description-meta toc-title css header-includes include-before "
    "include-after".split()
)
Raw = pf.RawInline | pf.RawBlock
_Text = pf.Str | pf.Code | pf.CodeBlock | pf.Math | Raw


@dataclass
class Job:
    """One document to write in one format.

    `doc` is the job's own copy, with its citations formatted, in the Divs of `parts`.
    """

    doc: pf.Doc
    output: Path
    settings: Settings
    language: Language
    pandoc: Pandoc
    root: Path
    """The project's folder, in which pandoc runs."""
    scratch: Path
    first_note: int = 1
    """Higher in an excerpt, whose headings and captions do not start from 1 either."""
    values: Mapping[str, Setting] = field(default_factory=dict)
    bibliography: Mapping[str, Source] = field(default_factory=dict)
    """These two give the places of printed text that no chapter holds."""
    workspace: Workspace = field(default_factory=lambda: Workspace(lasts=False))
    style: Style = field(default_factory=Style)
    images: dict[str, bytes] = field(default_factory=dict)
    """The files that `stage_images` made, by their URLs."""
    faults: list[Diagnostic] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    """Those that several formats may give alike, and that are reported once."""
    inputs: dict[Path, str | None] = field(default_factory=dict)
    repeatable: bool = True
    """For these two, see `Built`."""

    @property
    def layout(self) -> Layout:
        return self.settings.layout

    @property
    def has_own_options(self) -> bool:
        """Whether the writer's filters or options go to pandoc, and may read any metadata."""
        return bool(self._filters() or self.settings.pandoc_args)

    @property
    def parts(self) -> dict[str, list[Element]]:
        """The blocks of each of the four parts, to read or to change."""
        divs = (div.content.list for div in self.doc.content.list if isinstance(div, pf.Div))
        return dict(zip(PARTS, divs, strict=True))

    @property
    def title(self) -> Title:
        values = meta(self.doc)
        title, subtitle, date = (inlines_of(values.get(k)) for k in ("title", "subtitle", "date"))
        authors = map(inlines_of, items_of(values.get("author")))
        return Title(title, subtitle, list(filter(None, authors)), date)

    def word(self, name: str) -> str:
        """Return a word in the document's language. `toc-title` renames the contents."""
        chosen = meta(self.doc).get("toc-title") if name == "contents" else None
        return str(meta_value(chosen)) if chosen else self.language.word(name)

    def lists(self, kinds: Collection[Kind] = frozenset(Kind)) -> dict[Contents, list[ListEntry]]:
        """Return the lists of these kinds that the layout asks for, but for the empty ones."""
        wanted = (c for c in LISTS if c.part in self.layout.parts and c.kind in kinds)
        found = {c: list(entries(self.doc, c.kind, self.layout.contents_depth)) for c in wanted}
        return {contents: lines for contents, lines in found.items() if lines}

    def appendix_labels(self) -> dict[str, str]:
        """Return the label of each appendix, by its heading's identifier.

        APA puts "Appendix A" above an appendix's title, or "Appendix" if it is the only one.
        """
        word = self.word("appendix")
        headings = top_headings(self.parts["appendices"]) if self.layout.name == "apa" else []
        labels = {}
        for letter, heading in zip(ascii_uppercase, headings, strict=False):
            if number := heading.attributes.get("number"):
                labels[heading.identifier] = f"{word}\xa0{number}"
            elif not plain_text(heading.content.list).startswith(word):
                labels[heading.identifier] = f"{word}\xa0{letter}" if len(headings) > 1 else word
        return labels

    def label_appendices(self) -> None:
        """Write the labels into the headings, in place of their numbers."""
        labels = self.appendix_labels()
        for heading in top_headings(self.parts["appendices"]):
            if label := labels.get(heading.identifier):
                heading.content.list[:0] = [pf.Str(label), pf.LineBreak()]
                if heading.attributes.pop("number", None):
                    add_class(heading, "unnumbered")

    def own_template(self, name: str) -> Path | None:
        """Return the writer's template for typst, latex or html, or their reference for docx."""
        if setting := self.layout.templates.get(name):
            path = find_file(setting.text(), [self.root]) or setting.refuse(
                "There is no such file."
            )
            if name != "docx" and not _prints_body(path):
                setting.refuse("A template needs $body$, where the text goes.")
            if name != "docx":
                self._leave_pages_to(path.read_bytes())
            return path.absolute()
        return None

    def _leave_pages_to(self, template: bytes) -> None:
        """Give the dedication and the epigraph back to a template that prints them itself."""
        front = self.parts["front"] if len(self.doc.content.list) == len(PARTS) else []
        for page in [block for block in front if is_div(block, OWN_PAGE)]:
            for text in page.content.list:
                if isinstance(text, pf.Div) and f"${text.classes[0]}$".encode() in template:
                    meta(self.doc)[text.classes[0]] = pf.MetaBlocks(*text.content.list)
                    front[:] = [block for block in front if block is not page]

    def find_input(self, written: str, folder: Path) -> Path | None:
        """Find a file that the document names, and record it so that a change is noticed."""
        for path in (folder / name for name in spellings(written)):
            self.inputs[path] = content_digest(path)
            if is_file(path):
                return path.resolve()
        return None

    def report(self, code: Code, place: Place, message: str, hint: str = "") -> None:
        self.faults.append(Diagnostic(code, self._or_output(place), message, hint))

    def warn(self, message: str, place: Place | None = None, hint: str = "") -> None:
        """Pass on a program's warning. One without a place is about the whole output."""
        self.warnings.append(Diagnostic(Code.TOOL_WARNING, self._or_output(place), message, hint))

    def _or_output(self, place: Place | None) -> Place:
        if place and place.file:
            return place
        return start_of(self.output) if self.output.name else Place()

    def place_of_setting(self, text: str) -> Place:
        """Return the place of the setting that has this value, alone or in a list."""
        for setting in self.values.values():
            if text in (setting.value if isinstance(setting.value, list) else [setting.value]):
                return setting.place
        return Place()

    def write(
        self, target: str, args: Sequence[str | Path] = (), doc: pf.Doc | None = None
    ) -> bytes:
        """Return pandoc's output for `doc` or the job's. The writer's options win over `args`."""
        with self.writing(target, args, doc) as wait:
            return wait()

    @contextlib.contextmanager
    def writing(
        self, target: str, args: Sequence[str | Path], doc: pf.Doc | None = None
    ) -> Iterator[Callable[[], bytes]]:
        """Start what `write` does, and yield a function that waits for the output."""
        file = self.scratch / f"pandoc-output-{id(doc)}"
        own = [*self._filters(), *self.settings.pandoc_args]
        guard = ["--lua-filter", str(resource("templates", "guard.lua"))] if own else []
        command = ["-f", "json", "-t", target, *args, *own, *guard, "-o", file]
        tree, wraps = doc or self.doc, "--wrap=none" not in args
        ast = dumps(tree) if own else dumps_for(target, tree, wraps=wraps)
        if target == "docx":  # pandoc leaves them in attributes, such as an image's description
            ast = _NOT_XML.sub(r"\1", ast)
        with self.pandoc.start(command, ast, cwd=self.root) as done:

            def wait() -> bytes:
                self._report_warnings(done().warnings)
                return file.read_bytes()

            yield wait

    def _report_warnings(self, warnings: Sequence[str]) -> None:
        """Report each of pandoc's warnings at the formula, image, filter or setting it names."""
        elements = list(find(self.doc, (pf.Math, pf.Image))) if warnings else []
        for warning in dict.fromkeys(warnings):
            places, hint = [], ""
            if match := _UNCONVERTED.match(warning):
                formulas = (e for e in elements if isinstance(e, pf.Math))
                places = [place_of(e) for e in formulas if e.text.split() == match[1].split()]
                hint = FORMULA_HINT
            elif match := _IN_SCRIPT.match(warning):
                places = [Place(display_name(self.root / match[1]), int(match[2]), 1)]
            elif _OF_LANGUAGE.search(warning) and "lang" in self.values:
                places = [self.values["lang"].place]
            else:
                images = (e for e in elements if isinstance(e, pf.Image))
                places = [place_of(e) for e in images if e.url and e.url in warning]
            for place in places or [Place()]:
                self.warn(warning, place, hint)

    def _filters(self) -> list[str]:
        return [
            f"--lua-filter={name}" if name.endswith(".lua") else f"--filter={name}"
            for name in self.settings.filters
            if name not in ("citeproc", "thesis-cite", "pandoc-crossref")
        ]


def _prints_body(template: Path) -> bool:
    """Tell whether a template has `$body$`, itself or in a partial that it names."""
    text = template.read_bytes()
    names = re.findall(rb"([\w.-]+)\(\)", text)
    partials = (path for name in names for path in template.parent.glob(f"{name.decode()}*"))
    texts = [text, *(path.read_bytes() for path in partials if path.is_file())]
    return any(re.search(rb"\$\{?\s*body\b", text) for text in texts)


def build_time() -> int:
    """Return the time to write into a PDF. The start of the day keeps two builds alike."""
    if re.fullmatch(r"[0-9]{1,11}", chosen := os.environ.get("SOURCE_DATE_EPOCH", "")):
        return int(chosen)
    midnight = datetime.datetime.combine(datetime.date.today(), datetime.time(), datetime.UTC)
    return int(midnight.timestamp())


def private_keys(doc: pf.Doc) -> list[str]:
    """List the keys that no output shows unless a template or a filter asks for them."""
    return [key for key in meta(doc) if key not in _PUBLIC]


def drop_keys(doc: pf.Doc, keys: Iterable[str]) -> None:
    """Remove metadata. A note that the text repeats from there moves to its next mark."""
    dropped = pf.MetaList(*map(meta(doc).pop, keys))
    notes = {s.attributes["note"]: s for s in find(dropped, pf.Span) if has_class(s, FIRST)}

    def move(span: pf.Span) -> list[Element] | None:
        name = span.attributes.get("note", "")
        return [notes.pop(name)] if has_class(span, REPEAT) and name in notes else None

    if notes:
        rewrite(doc, pf.Span, move)


def drop_descriptions(doc: pf.Doc) -> None:
    for span in find(doc, pf.Span):
        if has_class(span, CITATION):
            span.attributes.pop(CITED, None)


def place_within(element: _Text, start: int, end: int) -> Place:
    """Return the place of a span of an element's text."""
    text = Flat([element], lambda _: element.text)
    return place_of(text.origin(start, end))


def place_of_line(raw: Raw, line: str) -> Place:
    return place_within(raw, start := raw.text.find(line), start + len(line))


def find_in_code(doc: pf.Doc, pattern: str) -> list[Place]:
    """Return the places where the writer's formulas and raw code match a pattern."""
    code = find(doc, (pf.Math, pf.RawInline, pf.RawBlock))
    places = (place_within(e, *m.span()) for e in code for m in re.finditer(pattern, e.text))
    return [place for place in places if place.file]


def is_raw(element: Element, name: str) -> TypeGuard[Raw]:
    return isinstance(element, Raw) and element.format.lower() == name


def report_raw(job: Job, raw: Raw, reason: str, hint: str, line: str = "") -> Element:
    """Report raw code, at `line` or else at its first. Return what a draft prints instead."""
    line = line or raw.text.strip().partition("\n")[0].strip()
    message = f"the {{={raw.format}}} code {shorten(line, 50)} cannot be printed: {reason}"
    job.report(Code.LOST_CONTENT, place_of_line(raw, line), message, hint)
    shown = highlight(" ".join(raw.text.split()))
    return shown if isinstance(raw, pf.RawInline) else pf.Para(shown)


def report_image(job: Job, image: pf.Image, name: str, reason: object) -> Element:
    """Report an image that cannot be read. Return what a draft prints instead."""
    message = f"the image {name} cannot be read: {reason}"
    job.report(Code.MISSING_IMAGE, place_of(image), message, "Save it again, as PNG or JPEG.")
    return missing(name)


def report_missing_glyphs(
    job: Job, doc: pf.Doc, characters: Collection[str], lead: str, hint: str
) -> None:
    """Report each place in `doc` that prints one of the characters. `lead` opens the message."""
    found: dict[Place, dict[str, None]] = {}
    for place, char in find_characters(job, doc, set(characters)) if characters else ():
        found.setdefault(place, {})[char] = None
    for char in sorted(set(characters).difference(*found.values())):
        own = [*job.layout.templates.values(), *filter(None, [job.values.get("filters")])]
        found.setdefault(own[0].place if own else Place(), {})[char] = None
    for place, chars in found.items():
        names = (f"U+{ord(char):04X} {unicodedata.name(char, '')}".strip() for char in chars)
        job.report(Code.MISSING_GLYPH, place, f"{lead} {shorten(', '.join(names), 120)}", hint)


def find_characters(job: Job, doc: pf.Doc, wanted: set[str]) -> Iterator[tuple[Place, str]]:
    """Yield each place that prints one of the characters, with that character."""
    for text in (text for texts in job.layout.fields.values() for text in texts):
        yield from ((job.place_of_setting(text), char) for char in text if char in wanted)
    words = re.compile(rf"[^\W_]+|[{re.escape(''.join(wanted))}]")
    for items, parents in lists(doc):
        for element in () if within(parents, pf.Image) else items.list:
            if isinstance(element, pf.Image) and element.url.endswith(".svg"):
                drawn = job.images.get(element.url, b"").decode(errors="replace")
                yield from ((place_of(element), char) for char in sorted(wanted & set(drawn)))
            elif isinstance(element, _Text) and not wanted.isdisjoint(element.text):
                for word in words.finditer(element.text):
                    for char in (char for char in word[0] if char in wanted):
                        place = place_within(element, *word.span())
                        yield place if place.file else _place_of_generated(job, char, parents), char


def _place_of_generated(job: Job, char: str, parents: Parents) -> Place:
    """Place a character that citeproc printed at its source's entry, and any other nearby."""
    keys = [entry_key(p.identifier) for p in parents if is_div(p, "csl-entry")]
    keys += [k for p in parents if is_span(p, CITATION) for k in p.attributes["data-cites"].split()]
    for source in filter(None, map(job.bibliography.get, keys)):
        if char.casefold() in json.dumps(source.csl, ensure_ascii=False).casefold():
            return source.place
    return place_of(*reversed(parents))
