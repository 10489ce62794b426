"""Emphasis, signs, links, notes and quotations."""

import datetime
import re

import panflute as pf

from thesis_cite.conversion.escaping import verbatim
from thesis_cite.conversion.latex.labels import Target
from thesis_cite.conversion.latex.reader import (
    Handlers,
    Later,
    Parts,
    Reader,
    as_line,
    end_paragraph,
    wrapped,
)
from thesis_cite.conversion.latex.tokens import (
    Group,
    Token,
    Tokens,
    name_of,
    nesting,
    tex_of,
)
from thesis_cite.conversion.latex.vocabulary import SHORTHANDS
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import EPIGRAPH, LANDSCAPE
from thesis_cite.markdown.tree import Blocks, Inlines, find, plain_text

HANDLERS = Handlers()

_STYLES = {name: name for name in "emph textbf textsc textsuperscript textsubscript".split()}
_STYLES |= {"textit": "emph", "textsl": "emph", "enquote": "enquote"}
_STYLES |= {"say": "enquote", "MakeUppercase": "MakeUppercase", "uppercase": "MakeUppercase"}
_STYLES |= {"underline": "underline", "uline": "underline", "ul": "underline", "sout": "sout"}
_STYLES |= {"MakeTextUppercase": "MakeUppercase", "tnote": "textsuperscript", "cancel": "sout"}
_SWITCHES = dict.fromkeys(("em", "it", "itshape", "sl", "slshape"), "emph")
_SWITCHES |= {"bf": "textbf", "bfseries": "textbf", "sc": "textsc", "scshape": "textsc"}
_RESETS = regex(
    r"\\(?:normalfont|rm|upshape|mdseries|item|e(?:nd)?group|chapter|(?:sub)*section|caption)"
)
_SPACES = dict.fromkeys("space quad qquad enspace enskip hfill ; : > \t".split(" "), " ")
_SIGNS = _SPACES | {" ": " ", "thinspace": "\\,", "nobreakspace": "~", "textdegree": "°"}
_SIGNS |= {"glqq": "„", "glq": "‚", "flqq": "«", "frqq": "»", "og": "«~", "fg": "~»"}
_SIGNS |= {
    "LaTeXe": "LaTeX2ε",
    "checkmark": "✓",
    "slash": "/",
    "newline": "\\\\{}",
    "textquotesingle": "'",
}


@HANDLERS.command(_STYLES)
def _styled(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    tokens.skip("*")
    return wrapped(f"\\{_STYLES[token.name]}", reader.parts(tokens.argument()))


@HANDLERS.command(_SWITCHES)
@HANDLERS.environment(_SWITCHES)
def _switched(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    reach = tokens if token.opens else _reach(tokens)
    return wrapped(f"\\{_SWITCHES[token.name.rstrip('*')]}", reader.parts(reach))


def _reach(tokens: Tokens) -> Group:
    """Take the tokens on which a switch of the font has an effect."""
    taken: Group = []
    depth = 0
    for token in tokens:
        if not depth and _RESETS.fullmatch(token.text):
            tokens.push([token])
            break
        depth += nesting(token)
        taken.append(token)
    return taken


@HANDLERS.command("texttt tt ttfamily")
def _typewriter(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    group = tokens.argument() if token.name == "texttt" else _reach(tokens)
    parts = reader.parts(_without_ligatures(group))
    if not all(isinstance(part, str) for part in parts):
        return parts
    blocks = reader.blocks(parts)
    return [reader.later(lambda: _as_code(as_line(blocks())))]


def _without_ligatures(group: Group) -> Group:
    return [new for t in group for new in ([t, *t.made("{}")] if t.text == "-" else [t])]


def _as_code(inlines: Inlines) -> Inlines:
    kept = (pf.Cite, pf.Note, pf.Math, pf.RawInline, pf.Image, pf.Link, pf.Span)
    if not inlines or any(isinstance(each, kept) for each in find(pf.Plain(*inlines))):
        return inlines
    return [pf.Code(plain_text(inlines).replace("\xa0", " ").replace("’", "'"))]


@HANDLERS.command("verb Verb lstinline mintinline mint path")
def _verbatim(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    tokens.skip("*o")
    code = tokens.argument()
    if token.name.startswith("mint") and code and code[0].code is None:
        code = tokens.argument()
    elif len(code) == 1 and re.fullmatch(r"[|!+=$]", code[0].text):  # behind a macro
        code = tokens.until(code[0].text) or code
    text = code[0].code if code and code[0].code is not None else name_of(code)
    return [reader.element(pf.Code(" ".join(text.split("\n"))))] if text else []


@HANDLERS.command(_SIGNS)
def _sign(_: Reader, token: Token, __: Tokens) -> Parts:
    return [_SIGNS[token.name]]


@HANDLERS.command("grqq grq today")
def _kept_sign(reader: Reader, token: Token, _: Tokens) -> Parts:

    signs = {"grqq": "“", "grq": "‘", "today": datetime.date.today().isoformat()}
    return [reader.element(pf.Str(signs[token.name]))]


@HANDLERS.command([*"'`^\"~=.", *"c v u H r k d b t".split()])
def _accent(_: Reader, token: Token, tokens: Tokens) -> Parts:
    letter = tex_of(tokens.argument()).strip()
    return [f"{token.text}{{{letter}}}"]


def _shorthand(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    """Read babel's German `"a` and `"'`."""
    sign = following.text[:1] if (following := tokens.peek()) else ""
    if not (reader.facts.has_shorthands and sign in SHORTHANDS):
        return [reader.element(pf.Str('"'))]
    tokens.argument()
    return [reader.element(pf.Str(SHORTHANDS[sign]))]


HANDLERS['"'] = _shorthand


@HANDLERS.command("MakeOuterQuote")
def _outer_quote(reader: Reader, _: Token, tokens: Tokens) -> Parts:
    reader.facts.has_outer_quotes |= name_of(tokens.argument()) == '"'
    return []


@HANDLERS.command("todo")
def _reminder(reader: Reader, _: Token, tokens: Tokens) -> Parts:
    """Keep a note of todonotes as a comment, since it is no part of the thesis."""
    tokens.skip("o")
    words = re.sub("-(?=-)", "- ", " ".join(tex_of(tokens.argument()).split()))
    return [reader.element(verbatim(f"<!-- TODO: {words} -->"))]


@HANDLERS.command("\\ linebreak tabularnewline")
def _line_break(_: Reader, token: Token, tokens: Tokens) -> Parts:
    tokens.skip("*o")
    return [" " if token.name == "linebreak" else "\\\\{}"]


@HANDLERS.command("hspace hskip")
def _gap(_: Reader, token: Token, tokens: Tokens) -> Parts:
    tokens.skip("*m" if token.name == "hspace" else "d")
    return [" "]


@HANDLERS.command("par")
def _paragraph(_: Reader, __: Token, ___: Tokens) -> Parts:
    return [end_paragraph]


@HANDLERS.command("xspace")
def _space_before_a_word(_: Reader, __: Token, tokens: Tokens) -> Parts:
    following = tokens.peek()
    text = following.text if following else ""
    is_close = re.fullmatch(r"[-.,;:!?)'/~}\]]|\\(?:footnote\w*|[ /])|", text)
    return [] if is_close else [" "]


@HANDLERS.command("texorpdfstring")
def _first_of_two(_: Reader, __: Token, tokens: Tokens) -> Parts:
    first = tokens.argument()
    tokens.skip("m")
    tokens.push(first)
    return []


@HANDLERS.command("nicefrac sfrac")
def _fraction(reader: Reader, _: Token, tokens: Tokens) -> Parts:
    return [*reader.parts(tokens.argument()), "/", *reader.parts(tokens.argument())]


@HANDLERS.command("url nolinkurl href")
def _link(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    url = name_of(tokens.argument())
    if token.name == "href":
        words = reader.inlines(tokens.argument())
        return [reader.later(lambda: [pf.Link(*words() or [pf.Str("↗")], url=url)])]
    is_address = token.name == "url" and re.match(r"\w+://\S+$", url)
    link = pf.Link(pf.Str(url), url=url, classes=["uri"])
    return [reader.element(link if is_address else pf.Code(url))]


def _note_text(reader: Reader, tokens: Tokens) -> Later:
    tokens.skip("oo")
    outer, reader.facts.in_note = reader.facts.in_note, True
    with reader.within(None):
        parts = reader.parts(tokens.argument())
    reader.facts.in_note = outer
    return reader.blocks(parts)


@HANDLERS.command("footnote endnote sidenote marginnote marginpar tablefootnote thanks")
def _note(reader: Reader, _: Token, tokens: Tokens) -> Parts:
    text = _note_text(reader, tokens)
    return [reader.later(lambda: [pf.Note(*blocks)] if (blocks := text()) else [])]


@HANDLERS.command("footnotemark")
def _note_mark(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    number = name_of(tokens.optional())
    texts: list[Later] = []
    reader.facts.note_marks.append((number, texts))

    def make() -> Inlines:
        if texts:
            return [pf.Note(*texts[0]())]
        message = "this \\footnotemark has no \\footnotetext of its own"
        reader.faults.add(token, message, "Put the mark of the note that it means here.")
        return [pf.Superscript(pf.Str(number if number.isdecimal() else "*"))]

    return [reader.later(make)]


@HANDLERS.command("footnotetext")
def _marked_note(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    """Give the text to the first waiting mark of its number, or else of none."""
    number, marks = name_of(tokens.optional()), reader.facts.note_marks
    found = [i for wanted in (number, "") for i, mark in enumerate(marks) if mark[0] == wanted]
    if not found:
        return _note(reader, token, tokens)
    marks.pop(found[0])[1].append(_note_text(reader, tokens))
    return []


@HANDLERS.environment("quote quotation verse quoting")
def _quotation(reader: Reader, _: Token, body: Tokens) -> Parts:
    text = reader.blocks(reader.parts(body))
    return [lambda: [pf.BlockQuote(*text())]]


@HANDLERS.command("quotation@")
def _quotation_by_length(reader: Reader, _: Token, tokens: Tokens) -> Parts:
    """Set a quotation apart if it takes more than about three lines, as csquotes does."""
    written = tokens.argument()
    words, source = reader.parts(written), reader.parts(tokens.argument())
    if len(tex_of(written)) < 240 and all(isinstance(part, str) for part in words):
        return [*wrapped("\\enquote", words), *source]
    text = reader.blocks([*words, *source])
    return [lambda: [pf.BlockQuote(*text())]]


@HANDLERS.environment("landscape")
def _turned(reader: Reader, _: Token, body: Tokens) -> Parts:
    text = reader.blocks(reader.parts(body))

    def make() -> Blocks:
        blocks = text()
        has_heading = any(isinstance(block, pf.Header) for block in blocks)
        return blocks if has_heading else [pf.Div(*blocks, classes=[LANDSCAPE])]

    return [make]


@HANDLERS.command("epigraph dictum")
def _epigraph(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    speaker, words = tokens.optional(), reader.parts(tokens.argument())
    speaker = tokens.argument() if token.name == "epigraph" else speaker
    text = reader.blocks([*words, end_paragraph, *reader.parts(speaker)])
    return [lambda: [pf.Div(*text(), classes=[EPIGRAPH])]]


@HANDLERS.command("hypertarget")
def _place(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    reader.label(token, tokens, target := Target(None))
    return [reader.element(pf.Span(identifier=target.identifier))]


@HANDLERS.command("lettrine")
def _initial(reader: Reader, _: Token, tokens: Tokens) -> Parts:
    tokens.skip("o")
    return [*reader.parts(tokens.argument()), *reader.parts(tokens.argument())]


@HANDLERS.command("detokenize")
def _as_typed(reader: Reader, _: Token, tokens: Tokens) -> Parts:
    return [reader.element(pf.Str(tex_of(tokens.argument()).replace("\n", " ")))]


@HANDLERS.command("ding")
def _dingbat(_: Reader, __: Token, tokens: Tokens) -> Parts:
    number = name_of(tokens.argument())
    return [chr(0x26E0 + int(number)) if number.isdecimal() and 32 < int(number) < 127 else "•"]


@HANDLERS.command("tikzstyle")
def _drawing_style(_: Reader, __: Token, tokens: Tokens) -> Parts:
    tokens.skip("m")
    tokens.take("=")
    tokens.skip("o")
    return []
