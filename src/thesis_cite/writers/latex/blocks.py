"""Writes headings, figures, listings, equations and references, and sets their counters."""

import re
from dataclasses import replace
from typing import TypeGuard

import panflute as pf

from thesis_cite.core.languages import Language
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.nodes import EQUATION, PAGE_BREAK, is_source_line, kind_of
from thesis_cite.markdown.tree import (
    Blocks,
    Element,
    Inlines,
    add_class,
    block_lists,
    find,
    has_class,
    is_div,
    plain_text,
    rewrite,
)
from thesis_cite.writers.latex.characters import in_math, normalise
from thesis_cite.writers.latex.inlines import NoteMover, as_blocks, tex
from thesis_cite.writers.latex.tables import Room, TableWriter
from thesis_cite.writers.math import TAG, nested_tokens
from thesis_cite.writers.parts import (
    SIGNATURE,
    Paragraph,
    copy_text,
    counter_values,
    find_numbered,
    lacks_stop,
)
from thesis_cite.writers.spans import tex_label

_SECTIONS = ("chapter", "section", "subsection", "subsubsection", "paragraph", "subparagraph")
_BOXES = (pf.Note, pf.Table, pf.Figure)
_INDENTED = (pf.BlockQuote, pf.ListItem, pf.Definition)
# What a list or a quotation takes from the line, in ems.
_INDENT = 5
_INNER = {"align": "aligned", "flalign": "aligned", "eqnarray": "aligned", "alignat": "alignedat"}
_INNER |= {"gather": "gathered", "multline": "gathered", "split": "aligned"}
_OUTER = re.compile(rf"\\(begin|end)\{{({'|'.join(_INNER)}|equation|displaymath)\*?\}}")
_DISPLAY = re.compile(r"\\\[|\\begin\{equation\}|\\thesisnumber\{equation\}")
# A shorter formula fits any line.
_SHORT = 40


class Counters:
    """Follows the counters of figures, tables and equations, which a kind's `counter` names."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[str, int]] = {}

    def before(self, kind: Kind, number: str) -> str:
        counter = kind.counter
        chapter, dot, count = number.rpartition(".")
        prefix, last = chapter + dot, self._last.get(counter)
        self._last[counter] = prefix, int(count)
        if last == (prefix, int(count) - 1) or (last is None and number == "1"):
            return ""
        return f"\\thesisnumber{{{counter}}}{{{prefix}}}{{{count}}}"


class SectionCounters:
    """Follows the counters of headings."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        self._values: list[int] = []
        self._lettered = False

    def before(self, number: str) -> str:
        parts = number.split(".")
        code = ""
        if parts[0].isalpha() and not self._lettered:
            code, self._values, self._lettered = "\\appendix\\thesisappendixformat", [], True
        if len(parts[0]) > 1 and parts[0].isalpha():  # LaTeX's letters end at Z
            code += f"\\gdef\\the{self.names[0]}{{{parts[0]}}}"
        wanted = counter_values(number)
        held = [*self._values, *[0] * len(parts)]
        for name, value, old in zip(self.names, [*wanted[:-1], wanted[-1] - 1], held, strict=False):
            code += f"\\setcounter{{{name}}}{{{value}}}" * (value != old)
        self._values = wanted
        return code


def write_references(holder: pf.Div) -> Blocks:
    entries = [block for block in holder.content.list if is_div(block, "csl-entry")]
    own = [block for block in holder.content.list if not has_class(block, "csl-entry")]
    result: Blocks = [pf.Div(*own, identifier=holder.identifier)]
    if not entries:
        return result
    labels = [_label(entry) for entry in entries]
    widest = max(map(plain_text, labels), key=len).strip()
    result += as_blocks("\\begin{thesisreferences}{", pf.Str(widest), "}")
    for entry, label in zip(entries, labels, strict=True):
        rewrite(entry, pf.Span, _unwrap)
        item = ["\\item[{", pf.Str(plain_text(label).strip()), "}]"] if label else ["\\item"]
        anchor = f"\\leavevmode\\phantomsection\\label{{{tex_label(entry.identifier)}}}"
        result += as_blocks(*item, anchor, entry.content.list)
    return result + as_blocks("\\end{thesisreferences}")


def _label(entry: Element) -> Inlines:
    return [span for span in find(entry, pf.Span) if has_class(span, "csl-left-margin")]


def _unwrap(span: pf.Span) -> Inlines | None:
    if has_class(span, "csl-left-margin"):
        return []
    if has_class(span, "csl-block") or has_class(span, "csl-indent"):
        return [tex("\\unskip\\hfil\\break "), *span.content.list]
    return list(span.content.list) if has_class(span, "csl-right-inline") else None


class BlockWriter:
    def __init__(self, room: Room, notes: NoteMover, language: Language, *, apa: bool) -> None:
        self.room, self.notes, self.language, self.apa = room, notes, language, apa
        self.settings: dict[int, str] = {}

    def write(self, doc: pf.Doc) -> None:
        counters = Counters()
        for element, kind, number in find_numbered(doc):
            if isinstance(element, pf.Figure | pf.Table):
                self.settings[id(element)] = counters.before(kind, number)
        for blocks, parents in reversed(list(block_lists(doc))):
            indent = _INDENT * self.room.size * sum(isinstance(p, _INDENTED) for p in parents)
            room = replace(
                self.room,
                width=max(self.room.width - indent, self.room.width / 3),
                boxed=any(isinstance(parent, _BOXES) for parent in parents),
            )
            blocks.list = self._blocks(blocks.list, room)

    def _blocks(self, blocks: Blocks, room: Room) -> Blocks:
        result: Blocks = []
        waiting = blocks[::-1]
        while waiting:
            block = waiting.pop()
            if not isinstance(block, pf.Table | pf.Figure):
                result += self._other(block, room)
                continue
            has_source = bool(waiting) and is_source_line(waiting[-1])
            source = as_blocks("\\thesissource{", waiting.pop(), "}") if has_source else []
            if isinstance(block, pf.Figure):
                result += self._figure(block, source, room)
                continue
            table = TableWriter(block, self._caption(block), source, room, self.notes)
            _ask_for_room(result, table.start_height)
            result += as_blocks(self.settings.get(id(block), ""), table.write())
        return result

    def _caption(self, element: pf.Figure | pf.Table) -> Blocks:
        label = f"\\label{{{tex_label(element.identifier)}}}" * bool(element.identifier)
        lines = [block.content.list for block in _paragraphs(element.caption)]
        words = [inline for line in lines for inline in (pf.Space(), *line)][1:]
        if not (words or label):
            return []
        if "number" not in element.attributes:  # a part of a figure
            return as_blocks(f"\\par{{\\small\\phantomsection{label}{{}}", words, "\\par}")
        return as_blocks("\\caption{", words, f"}}{label}")

    def _figure(self, figure: pf.Figure, source: Blocks, room: Room) -> Blocks:
        content = figure.content.list
        if content and is_source_line(content[-1]) and not source:
            content, source = content[:-1], as_blocks("\\thesissource{", content[-1], "}")
        head = pf.Div(*self._caption(figure))
        body, foot = pf.Div(*content), pf.Div(*source)
        moved = [] if room.boxed else self._extract_in_order(head, body, foot)
        first, second = (head, body) if self.apa else (body, head)
        opener = self.settings.get(id(figure), "") + "\\begin{thesisbox}{figure}\n"
        parts = (first.content.list, "\\par\n", second.content.list, "\n", foot.content.list)
        return as_blocks(opener, *parts, "\\end{thesisbox}", moved, "\\thesisgap")

    def _extract_in_order(self, *parts: Element) -> Blocks:
        firsts = {id(part): self.notes.first_in(part) or 0 for part in parts}
        return self.notes.extract(*sorted(parts, key=lambda part: firsts[id(part)]))

    def _other(self, block: Element, room: Room) -> Blocks:
        if isinstance(block, pf.CodeBlock) and room.boxed:
            return _code_lines(block)
        if isinstance(block, pf.Header) and room.boxed:
            span = pf.Span(*block.content.list, identifier=block.identifier)
            return [pf.Para(pf.Strong(span))]
        if isinstance(block, pf.DefinitionList) and not room.boxed:
            for item in block.content.list:
                term = pf.Plain(*item.term.list)
                moved, item.term.list = self.notes.extract(term), term.content.list
                if moved:
                    first = item.definitions.list[0].content
                    first.list = as_blocks("\\leavevmode", moved, first.list)
        if not isinstance(block, pf.Div):
            return [block]
        if has_class(block, PAGE_BREAK):
            return [] if room.boxed else as_blocks("\\clearpage")
        if has_class(block, SIGNATURE) and len(block.content.list) == 2:
            place, name = block.content.list
            return as_blocks("\\thesissignature{", place, "}{", name, "}")
        if "number" in block.attributes and (kind := kind_of(block)):
            return self._listing(block, kind)
        return write_references(block) if has_class(block, "csl-bib-body") else [block]

    def _listing(self, listing: pf.Div, kind: Kind) -> Blocks:
        caption, *code = listing.content.list
        assert isinstance(caption, pf.Div)
        name = f"{self.language.word(kind)}\xa0{listing.attributes['number']}"
        name += f"{self.language.word('colon')} " * bool(plain_text([caption]).strip())
        label = f"\\label{{{tex_label(listing.identifier)}}}"
        head = as_blocks(
            "\\thesiscaption{", pf.Str(name), f"}}{{{label}", caption.content.list, "}"
        )
        return [*head, *code]


def _ask_for_room(before: Blocks, height: float) -> None:
    """Start a page if a table needs it, so that the headings above move with the table."""
    start = len(before)
    while start and isinstance(before[start - 1], pf.Header):
        start -= 1
    if height:
        needed = f"\\dimexpr{height:.0f}pt+{3 * (len(before) - start)}\\baselineskip\\relax"
        before[start:start] = as_blocks(f"\\Needspace*{{{needed}}}")


def _paragraphs(holder: Element) -> list[Paragraph]:
    """List the paragraphs below an element, but for those of its notes."""
    in_notes = {id(e) for note in find(holder, pf.Note) for e in find(note)}
    return [p for p in find(holder, (pf.Para, pf.Plain)) if id(p) not in in_notes]


def _code_lines(code: pf.CodeBlock) -> Blocks:
    """Write code line by line, since verbatim text cannot stand in a command's argument."""
    holder = pf.Plain(tex("{\\raggedright"))
    for line in code.text.expandtabs(4).split("\n"):
        broken = "\u200b".join(line[start : start + 8] for start in range(0, len(line), 8))
        holder.content.list += [tex("\\strut{}"), pf.Code(broken), tex("\\newline\n")]
    return [pf.Para(*holder.content.list[:-1], tex("\\par}"))]


def write_headings(doc: pf.Doc, notes: NoteMover, *, chapters: bool, apa: bool) -> None:
    """Give headings our numbers and their running heads, and keep their notes out of lists."""
    names = _SECTIONS[not chapters :]
    counters = SectionCounters(names)

    def write(heading: pf.Header) -> Blocks:
        moved, words = notes.extract(heading), heading.content.list
        if not (number := heading.attributes.get("number")):
            add_class(heading, "unnumbered")
        # Beyond \subparagraph, pandoc writes a plain paragraph.
        heading.level = min(heading.level, len(names))
        if apa and heading.level > 3 and lacks_stop(heading):
            words.append(pf.Str("."))
        if number:
            return as_blocks(counters.before(number), heading) + moved
        head = as_blocks("\\thesishead{", copy_text(words), "}") if heading.level == 1 else []
        return [heading, *head, *moved]

    rewrite(doc, pf.Header, write)


def write_equations(doc: pf.Doc) -> None:
    for math in find(doc, pf.Math):
        text = re.sub(r"[^\x00-\x7f]", lambda char: in_math(char[0]), normalise(math.text))
        math.text = re.sub(r"\n\s*\n", "\n", text)
    counters = Counters()

    def numbered(span: pf.Span) -> list[Element] | None:
        if not has_class(span, EQUATION):
            return None
        setting = counters.before(Kind.EQUATION, span.attributes["number"])
        body = _display(TAG.sub("", next(find(span, pf.Math)).text))
        label = f"\\label{{{tex_label(span.identifier)}}}"
        return [tex(f"{setting}\\begin{{equation}}{label}\n{body}\n\\end{{equation}}")]

    def unnumbered(math: pf.Math) -> list[Element] | None:
        if math.format != "DisplayMath":
            return None
        if TAG.search(math.text) and _OUTER.match(math.text.strip()):  # one tag for each line
            return [tex(_OUTER.sub(r"\\\1{\2*}", math.text))]
        tags = "".join(tag[0] for tag in TAG.finditer(math.text))
        return [tex(f"\\[\n{_display(TAG.sub('', math.text))}{tags}\n\\]")]

    rewrite(doc, pf.Span, numbered)
    rewrite(doc, pf.Math, unnumbered)
    for blocks, _ in block_lists(doc):
        items = blocks.list
        for index in reversed(range(1, len(items))):
            above, block = items[index - 1], items[index]
            if isinstance(above, pf.Para) and _opens_with_display(block):
                above.content.list += [tex("\n"), *block.content.list]
                del items[index]


def _opens_with_display(block: Element) -> TypeGuard[pf.Para]:
    """Tell whether a paragraph starts with a display, which would get an empty line above."""
    first = block.content.list[0] if isinstance(block, pf.Para) and block.content.list else None
    return isinstance(first, pf.RawInline) and bool(_DISPLAY.match(first.text))


def _display(text: str) -> str:
    text = _OUTER.sub(lambda m: f"\\{m[1]}{{{_INNER[m[2]]}}}" if m[2] in _INNER else "", text)
    text = re.sub(r"\n\s*\n", "\n", re.sub(r"\\(?:nonumber|notag)\b", "", text)).strip()
    loose = [token[0] for token, depth in nested_tokens(text) if depth == 0]
    if name := "aligned" if "&" in loose else "gathered" if "\\\\" in loose else "":
        text = f"\\begin{{{name}}}{text}\n\\end{{{name}}}"
    if len(text) < _SHORT:
        return text
    can_break = not name and sum(token in "+-=," for token in loose) > 3
    return f"\\thesisformula{'*' * can_break}{{{text}\n}}"
