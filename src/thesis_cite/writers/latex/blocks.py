"""Headings, figures, listings, references and the other blocks that we lay out ourselves."""

from dataclasses import dataclass, replace

import panflute as pf

from thesis_cite.core.languages import Language
from thesis_cite.markdown.nodes import LISTING, PAGE_BREAK, is_source_line
from thesis_cite.markdown.tree import (
    Element,
    Inlines,
    add_class,
    block_lists,
    find,
    has_class,
    plain_text,
    rewrite,
)
from thesis_cite.writers.latex.inlines import Blocks, Notes, tex, weave
from thesis_cite.writers.latex.numbering import Counters, Sections
from thesis_cite.writers.latex.tables import Room, TableWriter
from thesis_cite.writers.parts import SIGNATURE, bare, lacks_stop
from thesis_cite.writers.spans import tex_label


def write_references(holder: Element) -> Blocks:
    entries = [block for block in holder.content.list if has_class(block, "csl-entry")]
    own = [block for block in holder.content.list if not has_class(block, "csl-entry")]
    result = [pf.Div(*own, identifier=holder.identifier)]
    if not entries:
        return result
    labels = [_label(entry) for entry in entries]
    widest = max(map(plain_text, labels), key=len).strip()
    result += weave("\\begin{thesisreferences}{", pf.Str(widest), "}")
    for entry, label in zip(entries, labels, strict=True):
        rewrite(entry, pf.Span, _unwrap)
        item = ["\\item[{", pf.Str(plain_text(label).strip()), "}]"] if label else ["\\item"]
        anchor = f"\\leavevmode\\phantomsection\\label{{{tex_label(entry.identifier)}}}"
        result += weave(*item, anchor, entry.content.list)
    return result + weave("\\end{thesisreferences}")


def _label(entry: Element) -> Inlines:
    return [span for span in find(entry, pf.Span) if has_class(span, "csl-left-margin")]


def _unwrap(span: Element) -> Inlines | None:
    if has_class(span, "csl-left-margin"):
        return []
    if has_class(span, "csl-block") or has_class(span, "csl-indent"):
        return [tex("\\unskip\\hfil\\break "), *span.content.list]
    return list(span.content.list) if has_class(span, "csl-right-inline") else None


# Headings, figures, listings, references and the other blocks that we lay out ourselves.

_BOXES = (pf.Note, pf.Table, pf.Figure)
_INDENTED = (pf.BlockQuote, pf.ListItem, pf.Definition)
# What a list or a quotation takes from the line, in ems.
_INDENT = 5


class BlockWriter:
    def __init__(self, room: Room, notes: Notes, language: Language, *, apa: bool) -> None:
        self.room, self.notes, self.language, self.apa = room, notes, language, apa
        self.settings: dict[int, str] = {}

    def write(self, doc: pf.Doc) -> None:
        counters = Counters()
        for element in find(doc, (pf.Figure, pf.Table)):
            if number := element.attributes.get("number"):
                self.settings[id(element)] = counters.before(element.tag.lower(), number)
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
            source = weave("\\thesissource{", waiting.pop(), "}") if has_source else []
            if isinstance(block, pf.Figure):
                result += self._figure(block, source, room)
                continue
            table = TableWriter(block, self._caption(block), source, room, self.notes)
            _ask_for_room(result, table.start_height)
            result += weave(self.settings.get(id(block), ""), table.write())
        return result

    def _caption(self, element: Element) -> Blocks:
        label = f"\\label{{{tex_label(element.identifier)}}}" * bool(element.identifier)
        lines = [block.content.list for block in _paragraphs(element.caption)]
        words = [inline for line in lines for inline in (pf.Space(), *line)][1:]
        if not (words or label):
            return []
        if "number" not in element.attributes:  # a part of a figure
            return weave(f"\\par{{\\small\\phantomsection{label}{{}}", words, "\\par}")
        return weave("\\caption{", words, f"}}{label}")

    def _figure(self, figure: Element, source: Blocks, room: Room) -> Blocks:
        content = figure.content.list
        if content and is_source_line(content[-1]) and not source:
            content, source = content[:-1], weave("\\thesissource{", content[-1], "}")
        head = pf.Div(*self._caption(figure))
        body, foot = pf.Div(*content), pf.Div(*source)
        lifted = [] if room.boxed else self._lift_in_order(head, body, foot)
        first, second = (head, body) if self.apa else (body, head)
        opener = self.settings.get(id(figure), "") + "\\begin{thesisbox}{figure}\n"
        parts = (first.content.list, "\\par\n", second.content.list, "\n", foot.content.list)
        return weave(opener, *parts, "\\end{thesisbox}", lifted, "\\thesisgap")

    def _lift_in_order(self, *parts: Element) -> Blocks:
        firsts = {id(part): self.notes.first_in(part) or 0 for part in parts}
        return self.notes.lift(*sorted(parts, key=lambda part: firsts[id(part)]))

    def _other(self, block: Element, room: Room) -> Blocks:
        if isinstance(block, pf.CodeBlock) and room.boxed:
            return _code_lines(block)
        if isinstance(block, pf.Header) and room.boxed:
            span = pf.Span(*block.content.list, identifier=block.identifier)
            return [pf.Para(pf.Strong(span))]
        if isinstance(block, pf.DefinitionList) and not room.boxed:
            for item in block.content.list:
                term = pf.Plain(*item.term.list)
                lifted, item.term.list = self.notes.lift(term), term.content.list
                if lifted:
                    first = item.definitions.list[0].content
                    first.list = weave("\\leavevmode", lifted, first.list)
        if not isinstance(block, pf.Div):
            return [block]
        if has_class(block, PAGE_BREAK):
            return [] if room.boxed else weave("\\clearpage")
        if has_class(block, SIGNATURE) and len(block.content.list) == 2:
            place, name = block.content.list
            return weave("\\thesissignature{", place, "}{", name, "}")
        if has_class(block, LISTING) and "number" in block.attributes:
            return self._listing(block)
        return write_references(block) if has_class(block, "csl-bib-body") else [block]

    def _listing(self, listing: Element) -> Blocks:
        caption, *code = listing.content.list
        name = f"{self.language.word('lst')}\xa0{listing.attributes['number']}"
        name += f"{self.language.word('colon')} " * bool(plain_text([caption]).strip())
        label = f"\\label{{{tex_label(listing.identifier)}}}"
        head = weave("\\thesiscaption{", pf.Str(name), f"}}{{{label}", caption.content.list, "}")
        return [*head, *code]


def _ask_for_room(before: Blocks, height: float) -> None:
    """The headings above a table move to the next page with it."""
    start = len(before)
    while start and isinstance(before[start - 1], pf.Header):
        start -= 1
    if height:
        needed = f"\\dimexpr{height:.0f}pt+{3 * (len(before) - start)}\\baselineskip\\relax"
        before[start:start] = weave(f"\\Needspace*{{{needed}}}")


def _paragraphs(holder: Element) -> Blocks:
    """Those of its notes are not among them."""
    if isinstance(holder, pf.Para | pf.Plain):
        return [holder]
    children = holder.content.list if "content" in holder._children else []
    return [paragraph for child in children for paragraph in _paragraphs(child)]


def _code_lines(code: Element) -> Blocks:
    """Verbatim text cannot stand in a command's argument."""
    holder = pf.Plain(tex("{\\raggedright"))
    for line in code.text.expandtabs(4).split("\n"):
        broken = "\u200b".join(line[start : start + 8] for start in range(0, len(line), 8))
        holder.content.list += [tex("\\strut{}"), pf.Code(broken), tex("\\newline\n")]
    return [pf.Para(*holder.content.list[:-1], tex("\\par}"))]


# Headings with our numbers, their notes outside the contents, and their running heads.


@dataclass
class HeadingWriter:
    notes: Notes
    sections: Sections
    apa: bool

    def write(self, part: Element) -> None:
        rewrite(part, pf.Header, self._heading)

    def _heading(self, heading: Element) -> Blocks:
        lifted = self.notes.lift(heading)
        words = heading.content.list
        if number := heading.attributes.get("number"):
            before = self.sections.before(number)
        else:
            before = ""
            add_class(heading, "unnumbered")
        # Beyond \subparagraph, pandoc writes a plain paragraph.
        heading.level = min(heading.level, len(self.sections.names))
        if self.apa and heading.level > 3 and lacks_stop(heading):
            words.append(pf.Str("."))
        after: Blocks = []
        if heading.level == 1 and not number:
            after = weave("\\thesishead{", bare(words), "}")
        return [*weave(before), heading, *after, *lifted]
