"""HTML and TeX become pandoc's own elements, or are reported where a format would drop them."""

import html
import re
from collections.abc import Callable, Iterator

import panflute as pf

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, shorten
from thesis_cite.core.regex import regex
from thesis_cite.markdown.nodes import APPENDICES, PAGE_BREAK, Tag, highlight, read_tag, square
from thesis_cite.markdown.tex_citations import ANY_CITATION
from thesis_cite.markdown.tree import (
    Element,
    Inlines,
    block_lists,
    find,
    inline_lists,
    lists,
    place_of,
    plain_text,
)

#: The class of an Image whose text only describes it, and is no caption.
HTML_IMAGE = "thesis-cite-img"
_MATH = regex(r"(?s)\\begin\{(equation|align|gather|displaymath)\*?\}(.*)\\end\{\1\*?\}\s*")
_PAGE_BREAK = r"\\(?:newpage|clear(?:double)?page|pagebreak)(?:\{\})?"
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
            result.append(_in_place_of(inline, _image(tag)))
        elif tag.closes and tag.name in opened:
            start, opener = opened.pop(tag.name)
            opened = {name: entry for name, entry in opened.items() if entry[0] < start}
            result[start:] = [_in_place_of(result[start], _wrap(opener, result[start + 1 :]))]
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
    if block.format == "tex" and re.fullmatch(_PAGE_BREAK, text):
        return pf.Div(classes=[PAGE_BREAK])
    if block.format == "tex" and text == "\\appendix":
        return pf.Div(classes=[APPENDICES])
    if block.format == "html" and (code := re.fullmatch(r"(?is)<pre\b[^>]*>(.*)</pre>", text)):
        return pf.CodeBlock(html.unescape(re.sub(r"</?code\b[^>]*>", "", code[1])).strip("\n"))
    if (tag := read_tag(block)) and tag.name == "hr":
        return pf.HorizontalRule()
    return pf.Para(math) if (math := _math(block)) else block


def _math(raw: Element) -> Element | None:
    if not isinstance(raw, pf.RawInline | pf.RawBlock) or raw.format != "tex":
        return None
    if not (match := _MATH.fullmatch(raw.text)):
        return None
    inner = {"align": "aligned", "gather": "gathered"}.get(match[1])
    text = re.sub(r"\\(?:nonumber|notag)\b", "", match[2])
    tex = f"\\begin{{{inner}}}{text}\\end{{{inner}}}" if inner else text
    return _in_place_of(raw, pf.Math(tex, "DisplayMath"))


def _in_place_of(old: Element, new: Element) -> Element:
    new.origin = old.origin
    return new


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
    rows: list[pf.TableRow] = []
    heads = 0
    caption = pf.Caption()
    holder: pf.TableCell | pf.Caption | None = None
    for block in blocks:
        tag = read_tag(block)
        if tag is None or tag.name not in _TABLE_TAGS:
            if holder is None:
                return blocks
            holder.content.append(block)
        elif tag.name == "tr" and not tag.closes:
            rows.append(pf.TableRow())
        elif tag.name in ("td", "th") and rows and not tag.closes:
            holder = pf.TableCell(rowspan=_span(tag, "rowspan"), colspan=_span(tag, "colspan"))
            rows[-1].content.append(holder)
            is_head = tag.name == "th" and heads >= len(rows) - 1
            heads = len(rows) if is_head else min(heads, len(rows) - 1)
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


def _span(tag: Tag, name: str) -> int:
    return int(value) if re.fullmatch(r"[1-9]\d?", value := tag.attributes.get(name, "")) else 1


_TABLE_TAGS = ("table", "thead", "tbody", "tfoot", "tr", "td", "th", "caption", "colgroup", "col")


_VOID = frozenset("br hr wbr col p li dt dd tr td th".split())
_MEDIA = frozenset("img iframe video audio svg canvas embed object math".split())
_HTML = (
    _VOID
    | _MEDIA
    | frozenset(
        "a abbr address article aside b bdi bdo big blockquote body button caption center cite "
        "area input link meta source track "
        "code colgroup del details dfn div dl em figcaption figure font footer form "
        "h1 h2 h3 h4 h5 h6 "
        "head header html i ins kbd label main mark nav noscript ol option picture q rp rt ruby s "
        "samp section select small span strike strong sub summary sup table tbody tfoot thead time "
        "tt u ul var".split()
    )
)
_FLAGS = frozenset(
    "open hidden controls checked disabled allowfullscreen autoplay loop muted".split()
)
_SILENT_HTML = regex(r"(?is)<!--.*?-->|<[!?][^>]*>|<(script|style)\b.*?</\1>")
# Commands that lay text out but hold none. Here a group in braces is \x00, an empty one \x01.
_ARGUMENT = r"(?:\s*\[[^\]]*\])*\s*(?:[\x00\x01]|\\[a-zA-Z@]+)"
_SILENT_TEX = regex(
    rf"\\(?:(?:re)?newenvironment|addcontentsline)\*?(?:{_ARGUMENT}){{3}}"
    r"|\\(?:(?:re)?newcommand|providecommand|DeclareMathOperator|markboth|setcounter|setlength"
    r"|DeclareSIUnit)"
    rf"\*?(?:{_ARGUMENT}){{2}}"
    r"|\\def\s*\\[a-zA-Z@]+[^\x00\x01]*[\x00\x01]|\\let\s*\\[a-zA-Z@]+[\s=]*\\[a-zA-Z@]+"
    r"|\\(?:[vh]space|markright|label|index|(?:this)?pagestyle|pagenumbering|usepackage"
    rf"|enlargethispage|needspace|captionsetup|sisetup|linespread)\*?{_ARGUMENT}"
    r"|\\(?:newpage|clear(?:double)?page|(?:no)?(?:page|line)break|newline|(?:no)?indent|centering"
    r"|(?:small|med|big)skip|[vh]fill|q?quad|(?:front|main|back)matter|appendix|maketitle|par"
    r"|tableofcontents|listof(?:figures|tables)|printbibliography|FloatBarrier|ragged(?:right|left)"
    r"|tiny|small|(?:script|footnote|normal)size|[lL]arge|(?:single|onehalf|double)spacing"
    r"|phantomsection|(?:begin|end)group|sloppy)\b(?:\x01|\[\d\])?",
)


def find_lost_content(
    doc: pf.Doc, target: str, is_marked: Callable[[str], bool], *, tex_cites: bool = False
) -> list[Diagnostic]:
    """`is_marked` knows the blocks written for one format, as `{=html}`.

    `tex_cites` says that TeX will have a bibliography in which to look up `\\cite`.
    """
    if target in ("markdown", "json", "native"):
        return []
    faults = []
    raws = list(find(doc, (pf.RawInline, pf.RawBlock)))
    closed = {tag.name for e in raws if (tag := read_tag(e)) and tag.closes}

    def hint_for(raw: pf.RawInline | pf.RawBlock) -> str | None:
        if raw.format == "tex":
            return _tex_hint(raw.text, target, tex_cites)
        return _html_hint(raw, target, closed) if raw.format == "html" else None

    hints = {id(r): h for r in raws if (h := hint_for(r)) is not None and not is_marked(r.text)}
    for items, _ in lists(doc) if hints else ():
        for index, raw in enumerate(items.list):
            if (hint := hints.get(id(raw))) is None:
                continue
            assert isinstance(raw, pf.RawInline | pf.RawBlock)
            shown = highlight(" ".join(raw.text.split()) + " " * raw.text.endswith(" "))
            items.list[index] = shown if isinstance(raw, pf.RawInline) else pf.Para(shown)
            name = "PDF" if target == "typst" else target.upper()
            message = f"{shorten(raw.text, 50)} would be missing from the {name} output"
            faults.append(Diagnostic(Code.LOST_CONTENT, place_of(raw), message, hint))
    return faults


def _tex_hint(text: str, target: str, tex_cites: bool) -> str | None:
    if (found := ANY_CITATION.search(text)) and not (tex_cites and target == "latex"):
        if found[0].startswith("\\nocite"):
            return "Name the sources in thesis.yaml, as `nocite: '@key'`, or all as `nocite: '@*'`."
        return "Cite with a marker, as <cite_001>, or as [@key]."
    if target == "latex" or _is_silent(text):
        return None
    return "Write it in markdown, as $math$ or in backticks, or mark it as {=latex}."


def _is_silent(tex: str) -> bool:
    tex, groups = re.sub(r"\\[{}%]|%.*", lambda match: "x" * (match[0][0] != "%"), tex), 1
    while groups:
        tex, groups = re.subn(r"\{([^{}]*)\}", lambda group: "\0" if group[1] else "\1", tex)
    return not _SILENT_TEX.sub("", tex).strip()


def _html_hint(raw: pf.RawInline | pf.RawBlock, target: str, closed: set[str]) -> str | None:
    as_text = "Put it in backticks, or write its < as \\<."
    tag = read_tag(raw)
    if tag is None:
        text = re.sub(r"<[^>]*>", "", _SILENT_HTML.sub("", raw.text)).strip()
        return "Write it in markdown." if text and target != "html" else None
    if tag.name in _MEDIA and tag.name in closed | {"img", "embed"}:
        lost = target != "html" and not tag.closes
        return "Use an image, as ![caption](file.png), or mark it as {=html}." if lost else None
    is_markup = tag.name in _HTML or "-" in tag.name or (tag.attributes and tag.name in closed)
    # `List<Object>` and `x<b and y>z` use HTML's names, but close nothing or hold words.
    is_paired = tag.name in closed or tag.name in _VOID or tag.attributes or tag.name == "div"
    if tag.closes:
        return None
    return None if is_markup and is_paired and _FLAGS.issuperset(tag.words) else as_text
