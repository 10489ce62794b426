"""Raw HTML and TeX whose text one output format would silently drop."""

import re
from collections.abc import Callable

import panflute as pf

from thesis_cite.diagnostics import Code
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.passes.findings import Fault, Finding, Sighting, highlight
from thesis_cite.passes.flat import Flat
from thesis_cite.passes.markup import read_tag
from thesis_cite.passes.tree import Element, find, lists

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
_SILENT_HTML = re.compile(r"(?is)<!--.*?-->|<[!?][^>]*>|<(script|style)\b.*?</\1>")
# Commands that lay text out but hold none. Here a group in braces is \x00, an empty one \x01.
_ARGUMENT = r"(?:\s*\[[^\]]*\])*\s*(?:[\x00\x01]|\\[a-zA-Z@]+)"
_SILENT_TEX = re.compile(
    rf"\\(?:(?:re)?newenvironment|addcontentsline)\*?(?:{_ARGUMENT}){{3}}"
    r"|\\(?:(?:re)?newcommand|providecommand|DeclareMathOperator|markboth|setcounter|setlength)"
    rf"\*?(?:{_ARGUMENT}){{2}}"
    r"|\\def\s*\\[a-zA-Z@]+[^\x00\x01]*[\x00\x01]|\\let\s*\\[a-zA-Z@]+[\s=]*\\[a-zA-Z@]+"
    r"|\\(?:[vh]space|markright|label|index|(?:this)?pagestyle|pagenumbering|usepackage"
    rf"|enlargethispage|needspace|captionsetup|linespread)\*?{_ARGUMENT}"
    r"|\\(?:newpage|clear(?:double)?page|(?:no)?(?:page|line)break|newline|(?:no)?indent|centering"
    r"|(?:small|med|big)skip|[vh]fill|q?quad|(?:front|main|back)matter|appendix|maketitle|par"
    r"|tableofcontents|listof(?:figures|tables)|printbibliography|FloatBarrier|ragged(?:right|left)"
    r"|tiny|small|(?:script|footnote|normal)size|[lL]arge|(?:single|onehalf|double)spacing"
    r"|phantomsection|(?:begin|end)group|sloppy)\b(?:\x01|\[\d\])?",
)
_TEX_CITATION = re.compile(r"\\(?:[a-z]*cite[a-z]*)\*?(?:\[[^\]]*\])*\{")


def find_lost_content(
    doc: pf.Doc, target: str, is_marked: Callable[[str], bool], *, tex_cites: bool = False
) -> list[Finding]:
    """`is_marked` knows the blocks written for one format, as `{=html}`.

    `tex_cites` says that TeX will have a bibliography in which to look up `\\cite`.
    """
    if target in ("markdown", "json", "native"):
        return []
    findings = []
    closed = {tag.name for e in find(doc) if (tag := read_tag(e)) and tag.closes}
    for items, _ in lists(doc):
        for index, raw in enumerate(items.list):
            if not isinstance(raw, pf.RawInline | pf.RawBlock):
                continue
            if raw.format == "tex":
                hint = _tex_hint(raw.text, target, tex_cites)
            else:
                hint = _html_hint(raw, target, closed) if raw.format == "html" else None
            if hint is None or is_marked(raw.text):
                continue
            needle = raw.text.strip().partition("\n")[0][:60].strip()
            sighting = Sighting(needle, "", raw.text.strip()[len(needle) :][:48])
            shown = highlight(" ".join(raw.text.split()) + " " * raw.text.endswith(" "))
            if isinstance(raw, pf.RawInline):
                flat = Flat(items.list, lambda i, raw=raw: raw.text if i is raw else None)  # type: ignore[misc]
                start = len(Flat(items.list[:index]).text)
                sighting = flat.sighting(start, start + len(raw.text), needle)
            items.list[index] = shown if isinstance(raw, pf.RawInline) else pf.Para(shown)
            name = "PDF" if target == "typst" else target.upper()
            message = f"{shorten(raw.text, 50)} would be missing from the {name} output"
            findings.append(Finding(sighting, Fault(Code.LOST_CONTENT, message, hint)))
    return findings


def _tex_hint(text: str, target: str, tex_cites: bool) -> str | None:
    if _TEX_CITATION.search(text) and not (tex_cites and target == "latex"):
        return "Cite with a marker, as <cite_001>, or as [@key]."
    if target == "latex" or _is_silent(text):
        return None
    return "Write it in markdown, as $math$ or in backticks, or mark it as {=latex}."


def _is_silent(tex: str) -> bool:
    tex, groups = re.sub(r"\\[{}%]|%.*", lambda match: "x" * (match[0][0] != "%"), tex), 1
    while groups:
        tex, groups = re.subn(r"\{([^{}]*)\}", lambda group: "\0" if group[1] else "\1", tex)
    return not _SILENT_TEX.sub("", tex).strip()


def _html_hint(raw: Element, target: str, closed: set[str]) -> str | None:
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
