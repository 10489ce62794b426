"""HTML and TeX that has a meaning in every format becomes pandoc's own elements."""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import panflute as pf

from thesis_cite.passes.grid import square
from thesis_cite.passes.headings import APPENDICES
from thesis_cite.passes.tree import Element, Inlines, block_lists, inline_lists, plain_text

#: An empty Div.
PAGE_BREAK = "thesis-cite-page-break"
#: The class of an Image whose text only describes it, and is no caption.
HTML_IMAGE = "thesis-cite-img"

_TAG = re.compile(r"<(/?)([a-zA-Z][\w:.-]*)((?:\s[^<>]*?)?)\s*/?>")
_ATTRIBUTE = re.compile(r"""([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_MATH = re.compile(r"(?s)\\begin\{(equation|align|gather|displaymath)\*?\}(.*)\\end\{\1\*?\}\s*")
_WRAPPERS: dict[str, Callable[..., Element]] = {
    "sub": pf.Subscript,
    "sup": pf.Superscript,
    "i": pf.Emph,
    "em": pf.Emph,
    "cite": pf.Emph,
    "b": pf.Strong,
    "strong": pf.Strong,
    "u": pf.Underline,
    "s": pf.Strikeout,
    "del": pf.Strikeout,
    "q": pf.Quoted,
}


@dataclass(frozen=True)
class Tag:
    name: str
    closes: bool
    attributes: dict[str, str]
    words: list[str]
    """What else stands in the tag. In `a<b and c>d`, that is the writer's text."""


def read_tag(element: Element) -> Tag | None:
    is_html = isinstance(element, pf.RawInline | pf.RawBlock) and element.format == "html"
    if not is_html or not (match := _TAG.fullmatch(element.text.strip())):
        return None
    pairs = {m[0].lower(): html.unescape("".join(m[1:])) for m in _ATTRIBUTE.findall(match[3])}
    return Tag(match[2].lower(), bool(match[1]), pairs, _ATTRIBUTE.sub("", match[3]).split())


def convert_markup(doc: pf.Doc, *, tex: bool = True) -> None:
    for blocks, _ in block_lists(doc):
        if any(isinstance(block, pf.RawBlock) for block in blocks.list):
            blocks.list = [_block(block, tex) for block in _tables(blocks.list)]
    for inlines, _ in inline_lists(doc):
        if any(isinstance(inline, pf.RawInline) for inline in inlines.list):
            inlines.list = [(tex and _math(inline)) or inline for inline in _pairs(inlines.list)]


def convert_code_tags(doc: pf.Doc) -> None:
    """The part of `convert_markup` that decides what is a marker."""
    for inlines, _ in inline_lists(doc):
        if any(isinstance(i, pf.RawInline) and i.text == "<code>" for i in inlines.list):
            inlines.list = _pairs(inlines.list, only="code")


def _pairs(inlines: Inlines, only: str | None = None) -> Inlines:
    result: Inlines = []
    opened: dict[str, tuple[int, Tag]] = {}
    for inline in inlines:
        tag = read_tag(inline)
        if tag is None or tag.words or only not in (None, tag.name):
            result.append(inline)
        elif tag.name == "br":
            result.append(pf.LineBreak())
        elif tag.name == "img" and "src" in tag.attributes:
            result.append(_image(tag))
        elif tag.closes and tag.name in opened:
            start, opener = opened.pop(tag.name)
            opened = {name: entry for name, entry in opened.items() if entry[0] < start}
            result[start:] = [_wrap(opener, result[start + 1 :])]
        else:
            if not tag.closes and (tag.name in _WRAPPERS or tag.name in ("a", "code")):
                opened[tag.name] = (len(result), tag)
            result.append(inline)
    return result


def _wrap(tag: Tag, content: Inlines) -> Element:
    if tag.name == "code":
        texts = (i.text if isinstance(i, pf.RawInline) else plain_text([i]) for i in content)
        return pf.Code("".join(texts))
    if tag.name != "a":
        return _WRAPPERS[tag.name](*content)
    if "href" in tag.attributes:
        return pf.Link(*content, url=tag.attributes["href"])
    return pf.Span(*content, identifier=tag.attributes.get("id") or tag.attributes.get("name", ""))


def _image(tag: Tag) -> Element:
    sizes = {k: v for k, v in tag.attributes.items() if k in ("width", "height") and v != "auto"}
    alt = [pf.Str(tag.attributes["alt"])] if tag.attributes.get("alt") else []
    return pf.Image(*alt, url=tag.attributes["src"], classes=[HTML_IMAGE], attributes=sizes)


def _block(block: Element, tex: bool) -> Element:
    if not isinstance(block, pf.RawBlock) or (block.format == "tex" and not tex):
        return block
    text = block.text.strip()
    if block.format == "tex" and re.fullmatch(r"\\(?:newpage|clearpage|pagebreak)(?:\{\})?", text):
        return pf.Div(classes=[PAGE_BREAK])
    if block.format == "tex" and text == "\\appendix":
        return pf.Div(classes=[APPENDICES])
    if block.format == "html" and (code := re.fullmatch(r"(?is)<pre\b[^>]*>(.*)</pre>", text)):
        return pf.CodeBlock(html.unescape(re.sub(r"</?code\b[^>]*>", "", code[1])).strip("\n"))
    if (tag := read_tag(block)) and tag.name == "hr":
        return pf.HorizontalRule()
    return pf.Para(math) if (math := _math(block)) else block


def _math(raw: Element) -> Element | None:
    is_tex = isinstance(raw, pf.RawInline | pf.RawBlock) and raw.format == "tex"
    if not is_tex or not (match := _MATH.fullmatch(raw.text)):
        return None
    inner = {"align": "aligned", "gather": "gathered"}.get(match[1])
    text = re.sub(r"\\(?:nonumber|notag)\b", "", match[2])
    return pf.Math(f"\\begin{{{inner}}}{text}\\end{{{inner}}}" if inner else text, "DisplayMath")


def _tables(blocks: list[Element]) -> Iterator[Element]:
    """Pandoc gives an HTML table as its tags, with the cells' blocks between them."""
    start = None
    for index, block in enumerate(blocks):
        tag = read_tag(block)
        if tag and tag.name == "table" and not tag.closes:
            yield from blocks[start:index] if start is not None else ()
            start = index
        elif start is None:
            yield block
        elif tag and tag.name == "table":
            yield from _table(blocks[start : index + 1])
            start = None
    yield from blocks[start:] if start is not None else ()


def _table(blocks: list[Element]) -> list[Element]:
    rows: list[Element] = []
    heads = 0
    caption = pf.Caption()
    holder = None
    for block in blocks:
        tag = read_tag(block)
        if tag is None or tag.name not in _TABLE_TAGS:
            if holder is None:
                return blocks
            holder.content.append(block)
        elif tag.name == "tr" and not tag.closes:
            rows.append(pf.TableRow())
        elif tag.name in ("td", "th") and rows and not tag.closes:
            spans = {k: v for k, v in tag.attributes.items() if k in ("rowspan", "colspan")}
            holder = pf.TableCell(
                **{k: int(v) for k, v in spans.items() if re.fullmatch(r"[1-9]\d?", v)}
            )
            rows[-1].content.append(holder)
            heads = (
                len(rows)
                if tag.name == "th" and heads >= len(rows) - 1
                else min(heads, len(rows) - 1)
            )
        else:
            holder = caption if tag.name == "caption" and not tag.closes else None
    if any(i + cell.rowspan > heads for i, row in enumerate(rows[:heads]) for cell in row.content):
        heads = 0  # no cell can reach from the head into the body
    if not any(row.content.list for row in rows):
        return blocks
    head, body = pf.TableHead(*rows[:heads]), pf.TableBody(*rows[heads:])
    identifier = tag.attributes.get("id", "") if (tag := read_tag(blocks[0])) else ""
    table = pf.Table(body, head=head, caption=caption, identifier=identifier)
    table.colspec = []
    square(table)
    return [table]


_TABLE_TAGS = ("table", "thead", "tbody", "tfoot", "tr", "td", "th", "caption", "colgroup", "col")
