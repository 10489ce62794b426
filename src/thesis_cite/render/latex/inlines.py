"""Words, links, code and images that would run into the margin or need a further package."""

import re
from urllib.parse import quote

import panflute as pf

from thesis_cite.passes.tree import Element, Inlines, has_class, inline_lists, rewrite, within
from thesis_cite.render.latex.raw import tex

#: Pandoc writes it as a place where a line may break.
BREAK = "\u200b"

_ADDRESS = re.compile(r"(https?://[\w./:?=&%#+~@,;-]*[\w/=])", re.ASCII)
_LONG = re.compile(r"\S{24,}")
_JOINT = re.compile(r"(?<=[/_.:=,&\\])(?=[^\W_])|(?<=[a-z]{2})(?=[A-Z][a-z])")
_SOLID = re.compile(r"[^\s\u200b]{16}(?=[^\s\u200b]{4})")
_HEIGHTS = {pf.Strikeout: "0.5ex", pf.Underline: "-0.4ex"}


def fit_inlines(doc: pf.Doc) -> None:
    for inlines, parents in inline_lists(doc):
        if not within(parents, (pf.Image, pf.MetaMap)):
            linked = within(parents, pf.Link)
            inlines.list = [new for old in inlines.list for new in _breakable(old, linked)]
    rewrite(doc, (pf.Strikeout, pf.Underline, pf.Span, pf.Image), _decorated)


def _breakable(inline: Element, linked: bool) -> Inlines:
    if isinstance(inline, pf.Code):
        # Highlighted code is set verbatim, which neither breaks nor works in an argument.
        text = _JOINT.sub(BREAK, inline.text) if len(inline.text) > 12 else inline.text
        return [pf.Code(_SOLID.sub(rf"\g<0>{BREAK}", text), identifier=inline.identifier)]
    if isinstance(inline, pf.Link) and not inline.url.startswith("#"):
        first = inline.content.list[0] if len(inline.content.list) == 1 else None
        if isinstance(first, pf.Str) and first.text == inline.url and _is_plain(inline.url):
            return [_address(inline.url)]
        inline.url = quote(inline.url, safe="%/:?#[]@!$&'()*+,;=~")
    if not isinstance(inline, pf.Str) or not _LONG.search(inline.text):
        return [inline]
    pieces = [inline.text] if linked else _ADDRESS.split(inline.text)
    return [
        _address(piece) if index % 2 else pf.Str(_LONG.sub(_with_breaks, piece))
        for index, piece in enumerate(pieces)
    ]


def _is_plain(url: str) -> bool:
    return quote(url, safe="%/:?#[]@!$&'()*+,;=~") == url


def _address(url: str) -> Element:
    escaped = re.sub("[%#]", r"\\\g<0>", url)
    return tex(f"\\url{{{escaped}}}")


def _with_breaks(match: re.Match[str]) -> str:
    """A long word is left to hyphenation."""
    word = match[0]
    if len(word) < 45 and re.fullmatch(r"\W*[^\W\d_]+(?:[-\xa0][^\W_]+)*\W*", word):
        return word
    word = _JOINT.sub(BREAK, word)
    return re.sub(r"[^\u200b]{30,}", lambda solid: _SOLID.sub(rf"\g<0>{BREAK}", solid[0]), word)


def _decorated(inline: Element) -> Inlines | None:
    if isinstance(inline, pf.Image):
        return [tex("\\thesisfit{"), inline, tex("}")]
    if isinstance(inline, pf.Span):
        if not has_class(inline, "mark"):
            return None
        inline.classes.remove("mark")
        return [pf.Span(*_by_word(inline, "{\\fboxsep=0pt\\colorbox{yellow}{\\strut ", "}}", " "))]
    height = _HEIGHTS[type(inline)]
    inner = pf.Span(*inline.content.list)
    return _by_word(inner, f"\\thesisline{{{height}}}{{", "}", f"\\thesislinegap{{{height}}}")


def _by_word(holder: Element, opener: str, closer: str, gap: str) -> Inlines:
    """Pandoc would use the soul package, which drops letters and stops at notes and links."""
    for inlines, parents in list(inline_lists(holder)):
        if within(parents, (pf.Note, pf.Image)):
            continue
        old, inlines.list = inlines.list, []
        for inline in old:
            if isinstance(inline, pf.Space | pf.SoftBreak):
                inlines.list.append(tex(gap))
            elif isinstance(inline, pf.Str):
                for word in filter(None, re.split("( )", inline.text)):
                    boxed = [tex(opener), pf.Str(word), tex(closer)]
                    inlines.list += [tex(gap)] if word == " " else boxed
            else:
                is_word = isinstance(inline, pf.Code | pf.Math)
                inlines.list += [tex(opener), inline, tex(closer)] if is_word else [inline]
    return [holder]
