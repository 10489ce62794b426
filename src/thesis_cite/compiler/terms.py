"""Acronyms, the glossary, the list of symbols and the index."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import panflute as pf

from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.primary import primary_kind
from thesis_cite.bibliography.text import fold, strip_markup, without_tex
from thesis_cite.compiler.index import Index
from thesis_cite.compiler.passes.commands import LIST_PLACE
from thesis_cite.compiler.passes.tex_text import as_markdown
from thesis_cite.compiler.references import page_reference, replace_commands
from thesis_cite.compiler.section import Command, Section
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, did_you_mean
from thesis_cite.core.languages import Language
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import (
    INDEX,
    PAGE_LIST,
    TERM_LISTS,
    TERMS,
    light_markdown,
    with_commands,
)
from thesis_cite.markdown.nodes import is_reference_heading, missing
from thesis_cite.markdown.patterns import TEX_TERM
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tree import (
    Element,
    Inlines,
    block_lists,
    clone,
    find,
    has_class,
    holds,
    meta,
    place_of,
    plain_text,
)

_LISTS = ("acronyms", "symbols", "glossary")
_PRINTED = ("description", "unit")
# By these, a citation names a statute, a ruling or a record.
_ABBREVIATED = ("title-short", "authority", "container-title", "container-title-short", "archive")
_USE = regex(rf"{TEX_TERM}\{{(?P<key>[^{{}}]+)\}}")
_MARK = regex(r"(?s)\\index\{(.+)\}")
_CROSS = regex(r"(see(?:also)?)\{(.*)\}")


@dataclass(frozen=True)
class Term:
    list: str
    name: Inlines
    meaning: Inlines
    plural: Inlines
    more: Inlines
    """What only its list prints."""


def resolve_terms(
    doc: pf.Doc,
    sections: Sequence[Section],
    chapters: Sequence[Syntax],
    sources: Iterable[Csl],
    index: Index,
    language: Language,
    *,
    keeps_metadata: bool,
) -> list[Diagnostic]:
    """Write the terms into the text, and make their lists. One without a place goes in front.

    `keeps_metadata` is for the writer's templates and filters, which may read the terms too.
    """
    values = meta(doc)
    terms = _Terms(dict(_read(values)))
    for name in () if keeps_metadata else _LISTS:
        values.pop(name, None)
    places = [d for s in sections if s.facts.has_lists for d in find(s.tree, pf.Div)]
    placed = {div.attributes["list"] for div in places if has_class(div, LIST_PLACE)}
    entries = _Entries(index, language, terms)
    for number, section in enumerate(sections):
        uses = {id(c.raw): terms.use(c) for c in section.facts.commands if terms.known}
        replace_commands(section, uses | dict(entries.mark(section) if "index" in placed else ()))
        if number == 0:  # the abstract stands by itself
            terms.spelled_out.clear()
    names = (s.get(name, "") for s in sources if primary_kind(s) for name in _ABBREVIATED)
    texts = chain((chapter.prose for chapter in chapters if not chapter.is_settings), names)
    prose = " ".join(texts) if terms.known else ""
    lists = {"index": entries.as_list()} | {name: terms.as_list(name, prose) for name in _LISTS}
    for section in (section for section in sections if section.facts.has_lists):
        for blocks, _ in list(block_lists(section.tree)):
            blocks.list = list(_placed(blocks.list, lists, language))
    rest = (_headed(name, lists[name], language) for name in _LISTS if name not in placed)
    if blocks_left := [block for blocks in rest for block in blocks]:
        values[TERM_LISTS] = pf.MetaBlocks(*blocks_left)
    return terms.faults


def _placed(
    blocks: list[Element], lists: Mapping[str, list[Element]], language: Language
) -> Iterator[Element]:
    for above, block in zip([None, *blocks], blocks, strict=False):
        if isinstance(block, pf.Div) and has_class(block, LIST_PLACE):
            name = block.attributes["list"]
            has_heading = isinstance(above, pf.Header) and not is_reference_heading(above)
            yield from clone(lists[name] if has_heading else _headed(name, lists[name], language))
        else:
            yield block


def _headed(name: str, blocks: list[Element], language: Language) -> list[Element]:
    heading = pf.Header(pf.Str(language.word(name)), classes=["unnumbered"])
    heading.identifier = f"part-{name}"
    return [heading, *blocks] if blocks else []


def _read(values: Mapping[str, Element]) -> Iterator[tuple[str, Term]]:
    """Read `KEY: text`, or a mapping with `name`, `long` and `plural`, or their synonyms."""
    for name in reversed(_LISTS):
        listed = values.get(name)
        for key, value in listed.content.dict.items() if isinstance(listed, pf.MetaMap) else ():
            if isinstance(value, pf.MetaList):  # another tool's form
                continue
            given = value.content.dict if isinstance(value, pf.MetaMap) else {"long": value}
            texts = {field: _inlines(text) for field, text in given.items()}
            shown = texts.get("name") or texts.get("short") or light_markdown(key)
            meaning = texts.pop("long", []) or texts.pop("description", [])
            cited = (field for field, text in texts.items() if text is not shown and _cites(text))
            others = (texts.get(field) for field in dict.fromkeys((*_PRINTED, *cited)))
            more = [inline for text in others if text for inline in (pf.Str(", "), *text)]
            yield key, Term(name, shown, meaning, texts.get("plural", []), more)


def _cites(text: Inlines) -> bool:
    return holds(pf.Plain(*text), pf.Cite)


def _inlines(value: Element) -> Inlines:
    lines = [value] if isinstance(value, pf.MetaInlines) else find(value, (pf.Para, pf.Plain))
    inlines = [inline for line in lines for inline in (pf.Space(), *line.content.list)][1:]
    return [pf.Str(value.text)] if isinstance(value, pf.MetaString) else inlines


@dataclass
class _Terms:
    known: dict[str, Term]
    used: set[str] = field(default_factory=set)
    spelled_out: set[str] = field(default_factory=set)
    faults: list[Diagnostic] = field(default_factory=list)

    def use(self, command: Command) -> Inlines | None:
        """Return what a command prints. Only running text uses up an acronym's first time."""
        if re.fullmatch(r"\\(?:ac|gls)resetall\s*(?:\{\})?", command.raw.text):
            self.spelled_out.clear()
            return []
        if not (found := _USE.fullmatch(command.raw.text)):
            return None
        if (term := self.known.get(key := found["key"])) is None:
            hint = f"{did_you_mean(key, self.known)}Add it under `acronyms` or `glossary`."
            place = place_of(command.raw)
            self.faults.append(
                Diagnostic(Code.UNDEFINED_TERM, place, f"{key} is not defined", hint)
            )
            return [missing(key)]
        self.used.add(key)
        form = found["length"] or (found["named"] or "")[:1]
        is_first = (
            term.list == "acronyms" and key not in self.spelled_out and not command.in_heading
        )
        form = form or ("f" if is_first else "s")
        if form == "f" and not (command.is_aside or command.in_heading):
            self.spelled_out.add(key)
        short, long = clone(term.name), clone(term.meaning)
        if found["plural"]:
            plural, ending = clone(term.plural), pf.Str("s")
            is_acronym = term.list == "acronyms"
            short = [*short, ending] if is_acronym else plural or [*short, ending]
            long = plural or [*long, pf.Str("s")]
        shown = {"s": short, "l": long, "f": [*long, pf.Str(" ("), *short, pf.Str(")")]}[form]
        if found["first"].isupper() and shown and isinstance(first := shown[0], pf.Str):
            first.text = first.text[:1].upper() + first.text[1:]
        return shown

    def as_list(self, name: str, prose: str) -> list[Element]:
        """List all symbols and words, but of the acronyms only those that the text has."""

        def is_listed(key: str, term: Term) -> bool:
            word = rf"(?<!\w){re.escape(plain_text(term.name))}s?(?!\w)"
            is_needed = name != "acronyms" or key in self.used or _cites(term.meaning + term.more)
            return is_needed or bool(re.search(word, prose))

        terms = [t for key, t in self.known.items() if t.list == name and is_listed(key, t)]
        items = [
            pf.DefinitionItem(clone(t.name), [pf.Definition(pf.Plain(*clone(t.meaning + t.more)))])
            for t in sorted(terms, key=lambda term: _order(term.name))
        ]
        return [pf.Div(pf.DefinitionList(*items), classes=[TERMS])] if items else []


def _order(name: Inlines) -> tuple[bool, str]:
    """Sort by the alphabet, with Greek letters and other commands after the Latin ones."""
    text = "".join(i.text if isinstance(i, pf.Math) else plain_text([i]) for i in name)
    text = re.sub(r"\\(?:math\w+|boldsymbol|bm|vec|hat|bar|tilde|dot|text\w*)\b", "", text)
    return text.lstrip("{ ").startswith("\\"), fold(text)


#: For each level of an index entry: what it is sorted by, and its words.
_Path = tuple[tuple[str, str], ...]


@dataclass
class _Entries:
    index: Index
    language: Language
    terms: _Terms
    written: dict[_Path, Element] = field(default_factory=dict)
    """The first command of each entry."""
    pages: dict[_Path, list[pf.Link]] = field(default_factory=dict)
    crossings: dict[_Path, dict[tuple[str, str], None]] = field(default_factory=dict)
    _marks: int = 0
    _section: str = ""

    def mark(self, section: Section) -> Iterator[tuple[int, Inlines]]:
        """Note each `\\index{key@Word!Subentry|see{Other}}`, and yield the anchor for its place."""
        labels, reached = section.facts.labels, 0
        for command in (*section.facts.commands, None):
            end = command.labels_before if command else len(labels)
            for label in labels[reached:end]:
                if label in self.index.levels:
                    self._section = self.index.paths.get(label) or self.index.numbers.get(label, "")
            reached = end
            if command and (found := _MARK.fullmatch(command.raw.text)):
                yield id(command.raw), self._add(found[1], command.raw)

    def _add(self, written: str, raw: Element) -> Inlines:
        entry, *how = _split(written, "|")
        levels = (_split(level, "@") for level in _split(entry, "!"))
        path = tuple((fold(_text(level[0])), _text(level[-1])) for level in levels)
        for depth in range(len(path)):
            self.pages.setdefault(path[: depth + 1], [])
            self.written.setdefault(path[: depth + 1], raw)
        if crossing := _CROSS.fullmatch("".join(how)):
            self.crossings.setdefault(path, {})[crossing[1], _text(crossing[2])] = None
            return []
        self._marks += 1
        name = f"index-mark-{self._marks}"
        self.pages[path].append(
            page_reference(name, self._section or f"[{len(self.pages[path]) + 1}]")
        )
        return [pf.Span(identifier=name)]

    def _words(self, text: str, path: _Path) -> Iterator[Element]:
        for inline in with_commands(text, self.written[path]):
            term = None
            if isinstance(inline, pf.RawInline):  # as in a heading, an acronym stays short
                term = self.terms.use(Command(inline, True, True, 0))
            yield from [inline] if term is None else term

    def as_list(self) -> list[Element]:
        lines = []
        for path in sorted(self.pages):
            line: Inlines = [pf.Str("\u2003" * (len(path) - 1)), *self._words(path[-1][1], path)]
            if links := self.pages[path]:
                parted = [inline for link in links for inline in (pf.Str(", "), link)][1:]
                line += [pf.Str(", "), pf.Span(*parted, classes=[PAGE_LIST])]
            for word, other in self.crossings.get(path, ()):
                see = pf.Emph(pf.Str(self.language.word(word)))
                line += [
                    pf.Str(", "),
                    see,
                    pf.Space(),
                    *self._words(other.replace("!", ", "), path),
                ]
            lines.append(pf.Para(*line))
        return [pf.Div(*lines, classes=[INDEX])] if lines else []


def _split(text: str, sign: str) -> list[str]:
    """Cut an entry at a sign. In makeindex, `"` before the sign makes it text."""
    return [piece.replace(f'"{sign}', sign) for piece in re.split(rf'(?<!")\{sign}', text)]


def _text(tex: str) -> str:
    """Return an entry's words, with its formulas and its italics as markdown."""
    pieces = re.split(r"(\$[^$]+\$)", " ".join(tex.split()))
    pieces[::2] = (
        strip_markup(re.sub("</?i>", "*", without_tex(as_markdown(p)))) for p in pieces[::2]
    )
    return "".join(pieces)
