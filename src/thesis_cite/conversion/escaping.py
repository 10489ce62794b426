"""Keeps the original's text as text, whatever markup it resembles, with few backslashes.

Pandoc's writer escapes its own markup, but not the markup that only we read, nor all that opens a
block. It also escapes signs that could mean nothing where they stand, as in `p \\< .05`.
"""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

import panflute as pf

from thesis_cite.core.regex import regex
from thesis_cite.markdown.patterns import ANY_MARK, without_addresses
from thesis_cite.markdown.tree import (
    NODE,
    Element,
    Flat,
    Inlines,
    Parents,
    Replacement,
    block_lists,
    find,
    inline_lists,
    rewrite,
    within,
)

#: As verbatim text, it is a break between paragraphs that a change inserts or deletes.
PARAGRAPH_BREAK = "\n\n"
#: The build takes these for markup even behind a backslash. Only backticks show them.
ONLY_AS_CODE = regex(
    rf"(?i:<[^<>{NODE}]{{0,40}}(?<![^\W_])cite_[^<>{NODE}]{{0,80}}>)"
    rf"|(?i:[<{{\[][ -]?cite(?:\\?_\w*|[-: ]{{0,2}}\d+\b)[>}}\]]?|(?<![^\W_])cite\\?_\w+)"
    rf"|{ANY_MARK}|\[(?:MISSING|VERIFY)\b(?:[^\[\]\n\0{NODE}]*\])?|@ref(?=\()"
)
# A match ends with the sign that gets a backslash. A line starts after "\n".
_ESCAPED = regex(
    r"(?<![^\W_])@|&(?=#?\w+;)|(?<=-)-|%(?=%)|(?<=[%{])%|=(?==\S)|(?<==)=(?=\S)|\((?=ref:)"
    r"|(?<! )\{|\{(?![\d‘ ][^#{}=]*\})"
    r"|(?<=\n)(?:[:=#]|[-+](?![^\s-])|!(?=include)|(?:[Tt]able|Listing):|\([\w:.-]+\)="
    r"|\(?(?:\d+|[a-z]|[ivxlcdm]+|[IVXLCDM]{2,})[.)](?!\S)|\(?[A-Z]\)(?!\S)|[A-Z]\.$)"
    r"|(?<=\0)[(:]|#(?=#*$)|(?<=!)\[|(?<=\+\+)\}"
    rf"|(?<={NODE})\}}"
)
_HARMLESS = regex(
    r"(?<![{<\n])<(?=[ =]|[\d.,]+(?![\w@:.,]))|(?<=[\w ])>(?![>}])|(?<= )~(?=[\d.,%)]+(?: |$))"
)
_BAR = regex(r"(?<!\n)\|")
_BRACKETS = regex(
    rf"(?<![!\[\]\0{NODE}])(?<![\]\0{NODE}] )\[(?![xX ]\]|!)"
    r"(?P<text>(?:[^\W_]|[ .,;…–!’]|-(?!-))+)\]"
    rf"(?![(\[\]{{:\0{NODE}]| \[)"
)
# Pandoc reads the text between `^` or `~` twice, so an escape in it does not last.
_FRAGILE = regex(r"[@\\$_^~`<&{]|--|\*[^*]+\*|\]\(|\[[A-Za-z]")
_LABEL = r"(?P<label>\{#(?:eq|tbl|lst|alg)[:-][\w:.-]+\})"
_LAST_LABEL, _AFTER_NODE = regex(rf"{_LABEL}$"), regex(rf"{NODE} ?{_LABEL}")
_REVIEW_SIGN = regex(r"\{(?:\+\+|--|~~|==|>>)|~>|(?:\+\+|--|~~|==)\}")
_WRITES_BRACKETS = (pf.Link, pf.Image, pf.Span, pf.Underline, pf.SmallCaps)


def verbatim(text: str) -> pf.RawInline:
    """Return what the writer prints as it is."""
    return pf.RawInline(text, "markdown")


def escape_text(root: Element, titles: Container[str]) -> None:
    """`titles` are those of all headings, in lower case: `[Method]` would be a link to one."""
    _keep_labels(root)
    rewrite(root, (pf.Superscript, pf.Subscript), _as_tags)
    for inlines, parents in list(inline_lists(root)):
        if not (within(parents, pf.Citation) or _is_address(parents[-1])):
            flat = Flat(inlines.list)
            # Of two that start at one sign, the first holds.
            found = list(_replacements(flat, parents, titles))
            replacements = {each[0]: each for each in reversed(found)}
            inlines.list = _with_code_joined(flat.replace(replacements.values()))


def _keep_labels(root: Element) -> None:
    """Keep the markup that a tree has as text: a formula's label, and a listing's caption line."""
    for blocks, _ in block_lists(root):
        for code, line in pairwise(blocks.list):
            if isinstance(code, pf.CodeBlock) and isinstance(line, pf.Para):
                flat = Flat(line.content.list)
                if flat.text.startswith(": ") and (label := _LAST_LABEL.search(flat.text)):
                    kept = [(0, 1), label.span("label")]
                    line.content.list = flat.replace(_as_it_is(flat, span) for span in kept)
    for inlines, parents in inline_lists(root):
        flat = Flat(inlines.list)
        labels = [m for m in _AFTER_NODE.finditer(flat.text) if _is_displayed(flat, m.start())]
        labels += _LAST_LABEL.finditer(flat.text) if within(parents, pf.Caption) else ()
        if labels:
            inlines.list = flat.replace(_as_it_is(flat, label.span("label")) for label in labels)


def _is_displayed(flat: Flat, offset: int) -> bool:
    return isinstance(node := flat.nodes.get(offset), pf.Math) and node.format == "DisplayMath"


def _as_it_is(flat: Flat, span: tuple[int, int]) -> Replacement:
    return *span, [verbatim(flat.text[slice(*span)])]


def _as_tags(raised: pf.Superscript | pf.Subscript) -> Inlines | None:
    if not _FRAGILE.search("".join(word.text for word in find(raised, pf.Str))):
        return None
    tag = "sup" if isinstance(raised, pf.Superscript) else "sub"
    return [verbatim(f"<{tag}>"), *raised.content.list, verbatim(f"</{tag}>")]


def _with_code_joined(inlines: Inlines) -> Inlines:
    """The backticks of two pieces of code that touch would be read as text."""
    joined: Inlines = []
    for inline in inlines:
        if isinstance(inline, pf.Code) and joined and isinstance(last := joined[-1], pf.Code):
            last.text += inline.text
        else:
            joined.append(inline)
    return joined


def _is_address(link: Element) -> bool:
    return isinstance(link, pf.Link) and Flat(link.content.list).text == link.url.removeprefix(
        "mailto:"
    )


def _replacements(flat: Flat, parents: Parents, titles: Container[str]) -> Iterator[Replacement]:
    text = "\n" if isinstance(parents[-1], pf.Block | pf.LineItem | pf.DefinitionItem) else NODE
    text += re.sub(NODE, lambda node: _stand_in(flat.nodes.get(node.start())), flat.text)

    def sign(end: int, before: str = "") -> Replacement:
        return end - 2, end - 1, [verbatim(before + text[end - 1])]

    for found in ONLY_AS_CODE.finditer(without_addresses(text)):
        if not re.search(f"[\n\0{NODE}]", found[0]):
            yield found.start() - 1, found.end() - 1, [pf.Code(found[0])]
    for kept in _readings(flat):
        own = "".join(text[offset] for offset in kept)
        yield from (sign(kept[found.end() - 1] + 1, "\\") for found in _ESCAPED.finditer(own))
    yield from (sign(found.end()) for found in _HARMLESS.finditer(text))
    if not within(parents, pf.Table):
        yield from (sign(found.end()) for found in _BAR.finditer(text))
    for found in () if within(parents, _WRITES_BRACKETS) else _BRACKETS.finditer(text):
        if found["text"].strip().lower() not in titles and not ONLY_AS_CODE.search(found[0]):
            yield from (sign(found.start() + 1), sign(found.end()))


def _readings(flat: Flat) -> Iterator[Sequence[int]]:
    """Yield the offsets of a line, counted from 1, and those left once its marks are settled."""
    offsets = range(len(flat.text) + 1)
    yield offsets
    raw = ((at + 1, n.text) for at, n in flat.nodes.items() if isinstance(n, pf.RawInline))
    signs = {at: sign[0] for at, text in raw if (sign := _REVIEW_SIGN.match(text))}
    for gone in (("{++", "~>"), ("{--", "{~~")) if signs else ():
        last = ""
        yield [
            at for at in offsets if (last := signs.get(at, last)) not in gone and at not in signs
        ]


def _stand_in(node: Element | None) -> str:
    """Return a NUL for what is written with a last `]`, behind which `(` and `:` are markup."""
    if isinstance(node, pf.Note | pf.Cite):
        return "\0"
    is_gap = isinstance(node, pf.RawInline) and node.text == PARAGRAPH_BREAK
    return "\n" if is_gap or isinstance(node, pf.LineBreak) else NODE
