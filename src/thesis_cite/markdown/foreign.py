"""Other tools' markup, which pandoc would print as it is typed or would drop."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place, shorten
from thesis_cite.core.regex import regex
from thesis_cite.core.settings import SHARED_KEYS
from thesis_cite.markdown.patterns import without_addresses
from thesis_cite.markdown.syntax import Mend, Syntax
from thesis_cite.markdown.verbatim import Span, blank


@dataclass(frozen=True)
class _Markup:
    sign: str
    """Text that every match holds. Looking for it is much quicker than the pattern."""
    pattern: str
    name: str
    hint: str
    shown: str | None = None
    """What a draft prints for a private remark. Any other markup is printed as typed."""


_AS_INCLUDE = "`thesis-cite build` follows {{< include file.md >}}. Or paste the text here."
_AS_MARKER = "Cite with a marker, as <cite_001>, and refer with @fig:label or @sec:label."
_AS_COMMENT = "Write a private remark as <!-- remark -->."
_BUILD = f"Run `thesis-cite build`. {_AS_COMMENT}"
_UNCLOSED = "a review's mark that is not closed"
_CLOSE_MARK = "Write {++new++}, {--old--}, {~~old~>new~~} or {==words==}. \\{ prints a brace."
_ROLE = r"(?:(?:foot)?cite|ref|numref|eq|doc)(?::[a-z]+)?"
#: A note's name has a letter, or is a date. "[[1, n]]" is an interval, and "x[[a]]" an index.
WIKILINK = (
    r"(?:(?<![\w\])/=\0])|(?<=\w)(?=\[\[(?:@|[A-ZÄÖÜ]\w{3})))\[\["
    r"(?!\^|sic!?\]|[\w+-]{1,3} ?[,;] ?[\w+-]{1,3}\])(?=[^\[\]\n]*[^\W\d_]|\d{4}-\d\d-\d\d)"
    r"[^\[\]\n]+\]\](?![(\[{])"
)
EMBED = r"!\[\[[^\[\]\n]+\]\](?![(\[])"
CALLOUT = r"(?<=> )\[![A-Za-z]+\][+-]?(?![(\[])"
HIGHLIGHT = r"(?<!\S)==(?=\w)[^=\n]+(?<=\S)==(?![\w=])"
# The first match at a place wins. Code is blanked by NULs.
_MARKUP = (
    _Markup("{{<", r"\{\{<\s*(?:include|embed)\s[^\n]*?>\}\}", "an include", _AS_INCLUDE),
    _Markup("{{", r"\{\{[<%].{1,300}?[>%]\}\}", "a shortcode", "Write out what it stands for."),
    _Markup("{%", r"\{%-? [a-z][^\n]{0,300}?%\}", "a template tag", "Write out its result."),
    _Markup("include", r"(?m)^(?:!include[\w-]*|#include) +[^\s<].*", "an include", _AS_INCLUDE),
    _Markup("\\@ref", r"\\@ref\([^()\s]+\)", "bookdown's reference", _AS_MARKER),
    _Markup("(ref:", r"(?<!\])\(ref:[\w-]+\)", "bookdown's text reference", "Write the text here."),
    _Markup("}\0", r"(?<![\w\])}\0])\{(?!cite_)[a-z][a-z:+-]*\}\0+", "a MyST role", _AS_MARKER),
    _Markup("}\0", rf"\{{{_ROLE}\}}\0+", "a MyST role", _AS_MARKER),
    _Markup(":\0", rf"(?<!\S):{_ROLE}:\0+", "a role", _AS_MARKER),
    _Markup("include=", r"(?m)^:{3,} *\{[^{}\n]*\binclude=.*", "an include", _AS_INCLUDE),
    _Markup(")=", r"(?m)^\([\w:.-]+\)= *$", "a MyST label", "Write {#sec:label} after a heading."),
    _Markup(
        ":::",
        r"(?m)^:{3,} *\{[a-z][\w:-]*\} +[^\s:].*",
        "a MyST directive",
        "Open a div with `::: name`, and write its title on the next line.",
    ),
    _Markup(
        "![[",
        EMBED,
        "Obsidian's embed",
        f"Write an image as ![caption](file.png). {_AS_INCLUDE}",
    ),
    _Markup(
        "[[",
        WIKILINK,
        "Obsidian's link",
        "Write a link as [text](file.md) and a citation as [@key]. Write \\[ to print a bracket.",
    ),
    _Markup(
        ".content-",
        r"(?<=\0 )\{[^{}\n]*\.content-(?:hidden|visible)[^{}\n]*\}",
        "a condition on a formula",
        "Put the formula in a div with these attributes.",
    ),
    _Markup("[!", CALLOUT, "a callout", "Write its title in bold."),
    _Markup("==", HIGHLIGHT, "a highlight", "Write [it]{.mark}."),
    _Markup("{>>", r"\{>>.*", "a review's comment that is not closed", "End it with <<}.", "{>>…"),
    # Not an argument of TeX's, as in `\texttt{--help}`.
    _Markup("{", r"\{(?:\+\+|--|~~|==)(?= ?\w)(?![^{}+~=]*[^{}+~=-]\})", _UNCLOSED, _CLOSE_MARK),
    _Markup(" #", r"\{[^{}\n]+, \d{4} #\d+[^{}\n]*\}", "EndNote's placeholder", _AS_MARKER),
    _Markup("†", r"【[\d:]+†[^】\n]*】", "a chat's source mark", _AS_MARKER),
    _Markup("oaicite", r":contentReference\[oaicite:\d+\]\{[^{}]*\}", "a chat's mark", _AS_MARKER),
    _Markup(
        "\ue200", r"\ue200[a-z]*cite\ue202[\w\ue202]+\ue201", "a chat's mark", _AS_MARKER, "cite"
    ),
)
_PAGE_BREAK = regex(r"(?m)^\{\{<\s*pagebreak\s*>\}\}[ \t]*$")
_INCLUDES_CODE = regex(r"""[{\s](?:include|file)=["']?([^\s"'}]+)""")
# Other values, such as an Obsidian note's properties, are never printed.
_PRINTED_KEYS = ("title", "subtitle", "abstract", "acknowledgements", "declaration", "thanks")


def mend_foreign_markup(chapter: Syntax) -> Iterator[Mend]:
    """Report and highlight the markup to which the project has given no meaning."""
    doubtful = chapter.spans.doubtful_remarks
    mended = ((mend.start, mend.end) for mend in chapter.mends)
    prose = blank(chapter.prose, [*_unprinted(chapter), *mended, *doubtful])
    yield from mend_doubtful_remarks(chapter, doubtful)
    for start, end in chapter.spans.remarks:
        shown = "%%…%%" if chapter.text[start] == "%" else chapter.text[start:end]
        message = f"{shown} is another tool's markup, which only a build reads"
        fault = Diagnostic(Code.UNSUPPORTED_MARKUP, chapter.file.place(start, end), message, _BUILD)
        yield Mend(start, end, shown, literal=True, fault=fault)
    breaks = [found.span() for found in _PAGE_BREAK.finditer(prose)] if "{{<" in prose else []
    yield from (Mend(*span, "\n\\newpage\n") for span in breaks)
    prose = blank(prose, breaks)
    for markup in _MARKUP:
        found = list(re.finditer(markup.pattern, prose)) if markup.sign in prose else []
        words = without_addresses(prose) if found else ""
        for start, end in (match.span() for match in found):
            if words[start] == "\0" or prose.endswith("\\", 0, start):
                continue
            if markup.sign.endswith("\0") and chapter.text[prose.index("\0", start)] != "`":
                continue  # a role takes code, and not a review's mark or a formula
            typed = markup.shown or " ".join(chapter.text[start:end].split())
            message = f"{shorten(typed, 120)} is {markup.name}, which is not read here"
            place = chapter.file.place(start, end)
            fault = Diagnostic(Code.UNSUPPORTED_MARKUP, place, message, markup.hint)
            yield Mend(start, end, typed, literal=True, fault=fault)
        prose = blank(prose, [match.span() for match in found])


def _unprinted(chapter: Syntax, printed: Container[str] = _PRINTED_KEYS) -> list[Span]:
    entries = (entry for entry in chapter.entries if entry.name not in printed)
    return [*chapter.unshown, *(span for entry in entries for span in entry.value.scalar_spans())]


def mend_doubtful_remarks(chapter: Syntax, spans: Iterable[Span]) -> Iterator[Mend]:
    """Report text that may be a private comment. Not even a draft prints it."""
    unprinted = _unprinted(chapter, {*_PRINTED_KEYS, *SHARED_KEYS})
    for start, end in spans:
        if not any(a <= start < b for a, b in unprinted):
            fault = doubtful_remark(chapter.file.place(start, end))
            yield Mend(start, end, "%%…%%", literal=True, fault=fault)


def doubtful_remark(place: Place) -> Diagnostic:
    message = "it is not clear whether this %% opens a comment, or where that ends"
    hint = "Write a comment as <!-- remark -->. To print the signs, write \\%\\% or `%%`."
    return Diagnostic(Code.UNSUPPORTED_MARKUP, place, message, hint)


def find_included_code(chapter: Syntax) -> Iterator[Diagnostic]:
    """Report the fences that name a file in place of holding its code."""
    followed = {mend.start for mend in chapter.mends}
    for fence in (fence for fence in chapter.spans.fences if fence.start not in followed):
        named = _INCLUDES_CODE.search(chapter.text, fence.info, fence.body)
        is_empty = not chapter.text[fence.body : fence.end].strip(" \t\n>`~")
        if named and (is_empty or "include=" in named[0]) and re.search(r"[./]", named[1]):
            message = f"the code in {named[1]} is not included"
            hint = "Name it with include=, which a build follows, or paste the code here."
            place = chapter.file.place(*named.span(1))
            yield Diagnostic(Code.UNSUPPORTED_MARKUP, place, message, hint)
