"""Counts what a thesis holds, by a plain scan that shares no step with the making of the tree.

It sees the files after their macros and conditions. It knows only which arguments are no text.
"""

import re
from itertools import chain

from thesis_cite.bibliography.text import with_accents
from thesis_cite.conversion.latex.listings import read_listing
from thesis_cite.conversion.latex.tables import without_repeats
from thesis_cite.conversion.latex.tokens import (
    BLANK_LINE,
    Group,
    Token,
    Tokens,
    name_of,
    names_of,
)
from thesis_cite.conversion.latex.vocabulary import (
    BOXES,
    CITATIONS,
    CODE,
    DISPLAYS,
    FIGURE_FLOATS,
    LAYOUT,
    MENTIONS,
    QUANTITIES,
    SHORTHANDS,
    TABLE_FLOATS,
    TABULARS,
    TERM_USES,
)
from thesis_cite.conversion.original import CITATIONS as CITED
from thesis_cite.conversion.original import FIGURES, NOTES, TABLES, Census, Stretch
from thesis_cite.core.regex import regex

# The arguments that are no text, beyond those in LAYOUT.
_KEYS = dict.fromkeys((*TERM_USES, "hspace", "graphicspath", "glslink", "glsdisp", "todo"), "*om")
_KEYS |= dict.fromkeys(MENTIONS, "*oom") | {name: "o" + "m" * n for name, n in QUANTITIES.items()}
_KEYS |= dict.fromkeys("setcounter multicolumn crefrange Crefrange newglossaryentry".split(), "mm")
_KEYS |= {"multirow": "omomo", "hskip": "d", "hyperref": "o", "href": "m", "ding": "m"}
_KEYS |= {"newcolumntype": "mom"}
_KEYS |= {"newtheorem": "*momo", "newacronym": "ommm", "acro": "mom", "nomenclature": "omm"}
_WITH_KEY = regex(
    r"label|\w*ref|index|include\w+|epsfig|hyper(?:link|target)|nocite|bibliography\w*"
    r"|addbibresource|sisetup|geometry|usepackage"
)
_WITH_OPTION = regex(
    r"print\w+|makecell|thead|shortstack|footnotemark|lettrine|linebreak|newrefsection|putbib"
)
_HEADING = regex(r"chapter|part|add(?:chap|sec)|(?:sub)*(?:section|paragraph)")
_NOTE = regex(r"(?:table)?footnote|footnotetext|(?:end|side|margin)note|marginpar|thanks")
_BREAK = regex(r"(?i)item|par|\\|statex?|(?:end|els)?(?:if|for|while|procedure|function)|else")
_ENVIRONMENTS = BOXES | FIGURE_FLOATS | TABLE_FLOATS | {k: f"{v}m" for k, v in TABULARS.items()}
_ENVIRONMENTS |= {"subfigure": "ooom", "subtable": "ooom", "list": "mm", "restatable": "omm"}
_ENVIRONMENTS |= dict.fromkeys(
    "itemize enumerate description tablenotes algorithm algorithmic listing acronym".split(), "o"
)
_ENVIRONMENTS |= {"refsection": "o", "bibunit": "o"}
_MINOR = "minor"
_FLOATS = dict.fromkeys(FIGURE_FLOATS, FIGURES) | dict.fromkeys(TABLE_FLOATS, TABLES)
_FLOATS |= dict.fromkeys(("subfigure", "subtable", "algorithm", "listing"), _MINOR)
_LETTERS = {"ss": "ß", "ae": "æ", "oe": "œ", "o": "ø", "aa": "å", "l": "ł", "i": "ı"}
_LETTERS |= {name.upper(): sign.upper() for name, sign in _LETTERS.items() if name != "ss"}
_JOINS = regex(r"text(?:it|bf|sc|tt|sl|su\w+script)|emph|underline|lettrine|detokenize|tnote")
_ACCENTS = tuple("'`^\"~=.cvuHrk")


def take_census(body: Group, *, cites_in_notes: bool, has_shorthands: bool) -> Census:
    """In a style of notes, the note of a `\\footcite` is the style's, and does not count."""
    scan = _Scan(cites_in_notes, has_shorthands)
    scan.read(body, "")
    return scan.census


class _Scan:
    def __init__(self, cites_in_notes: bool, has_shorthands: bool) -> None:
        self._cites_in_notes = cites_in_notes
        self._shorthands = SHORTHANDS if has_shorthands else {}
        self.census = Census(things={kind: [] for kind in (CITED, NOTES, FIGURES, TABLES)})

    def read(self, group: Group | None, kind: str) -> str:
        """Add the stretches of some text, and return its words. `kind` is what holds it."""
        tokens, words, start = Tokens(group or []), "", None
        own: list[str] = []
        for token in chain(tokens, [None]):
            text = self._words(token, tokens, kind) if token else None
            if text is not None:
                words, start = words + text, start or (token if text.strip() else None)
                continue
            if start:
                own.append(" ".join(words.split()))
                self.census.stretches.append(Stretch(own[-1], start.place))
            words, start = "", None
        return " ".join(own)

    def _count(self, kind: str, text: str, token: Token) -> None:
        if kind in self.census.things:
            self.census.things[kind].append(Stretch(text, token.place))

    def _words(self, token: Token, tokens: Tokens, kind: str) -> str | None:
        """Return what a token prints, or None where a stretch ends."""
        if token.text in (BLANK_LINE, "&") or token.closes:
            return None
        if token.code is not None:
            return f" {token.code} "
        if token.opens:
            return self._environment(token, Tokens(tokens.body(token) or []), kind)
        if token.text in ("$", "\\(", "\\["):
            following = tokens.peek()
            is_double = token.text == "$" and following and following.text == "$" and tokens.next()
            end = {"\\(": "\\)", "\\[": "\\]"}.get(token.text, "$")
            self._formula(tokens.until(end, limit=BLANK_LINE))
            if is_double:
                tokens.take("$")
            return " "
        if token.text == '"' and (sign := tokens.peek()) and sign.text[:1] in self._shorthands:
            return self._shorthands[tokens.argument()[0].text]
        if not token.name:
            return {"{": "", "}": "", "~": " "}.get(token.text, token.text)
        return self._command(token, tokens, kind)

    def _command(self, token: Token, tokens: Tokens, kind: str) -> str | None:
        name = token.name
        if name in CITATIONS:
            self._citation(token, tokens)
            if name.lower().startswith("foot") and not self._cites_in_notes and kind != NOTES:
                self._count(NOTES, "", token)
        elif _NOTE.fullmatch(name):
            tokens.skip("oo")
            self._count(NOTES, self.read(tokens.argument(), NOTES), token)
        elif name in ("caption", "captionof"):
            is_starred = tokens.take("*")
            kind = kind if name == "caption" else _FLOATS.get(name_of(tokens.argument()), "")
            tokens.skip("o")
            self._count("" if is_starred else kind, self.read(tokens.argument(), ""), token)
        elif _HEADING.fullmatch(name):
            tokens.skip("*oo")
            self.read(tokens.argument(), "")
            return None
        elif _BREAK.fullmatch(name):
            tokens.skip("*o" * (name == "\\"))
            self.read(tokens.optional() if name == "item" else None, "")
            return None
        elif re.fullmatch(r"(?:cont)?sub(?:float|figure|table|bottom|top)", name):
            first, second = tokens.optional(), tokens.optional()
            self.read(first if second is None else second, "")
        elif name == "drawing@":
            tokens.skip("m")
        elif name == "tikzstyle":
            tokens.until("]")
        elif name == "texorpdfstring":
            shown = tokens.argument()
            tokens.skip("m")
            tokens.push(shown)
        elif name in _ACCENTS:
            letter = "".join(each.name or each.text for each in tokens.argument())
            accented = with_accents(f"\\{name}{{{letter}}}")
            return letter if "\\" in accented else accented
        elif name in LAYOUT or name in _LETTERS or _JOINS.fullmatch(name):
            tokens.skip(LAYOUT.get(name, "o" * (name == "lettrine")))
            return _LETTERS.get(name, "")
        else:
            option = "*o" * bool(_WITH_OPTION.fullmatch(name))
            tokens.skip(_KEYS.get(name, "*om" if _WITH_KEY.fullmatch(name) else option))
        return " "

    def _environment(self, token: Token, body: Tokens, kind: str) -> str | None:
        name = token.name.rstrip("*")
        if name in DISPLAYS:
            self._formula(list(body))
            return " "
        if name in CODE:
            listing = read_listing(name, "".join(each.code or "" for each in body))
            self.census.stretches.append(Stretch(listing.code, token.place))
            self.read(
                token.made(re.sub(r"(?s)^\s*\[.*?\]", "", listing.options.get("caption", ""))), ""
            )
        elif name != "thebibliography":
            body.skip(_ENVIRONMENTS.get(token.name, _ENVIRONMENTS.get(name, "")))
            title = body.optional()
            self.read(None if name == name_of(title).lower() else title, "")
            inner = without_repeats(list(body)) if name in TABULARS else list(body)
            has_caption = any(each.name in ("caption", "captionof") for each in inner)
            if name in TABULARS and kind in ("", NOTES):
                kind = TABLES
                self._count("" if has_caption else kind, "", token)
            is_bare = name in _FLOATS and not has_caption
            self.read(inner, kind if is_bare else _FLOATS.get(name, kind))
        return None

    def _formula(self, formula: Group | None) -> None:
        tokens = Tokens(formula or [])
        for token in tokens:
            if token.name in CITATIONS or _NOTE.fullmatch(token.name):
                self._command(token, tokens, "")
            elif token.name.endswith("intertext"):
                self.read(tokens.argument(), "")

    def _citation(self, token: Token, tokens: Tokens) -> None:
        is_multiple = token.name.endswith("cites")
        tokens.skip("*pp" if is_multiple else "*")
        tokens.optional("<>")
        while True:
            for _ in range(2):
                self._formula(tokens.optional())
            for key in dict.fromkeys(names_of(tokens.argument())):
                self._count(CITED, key, token)
            if not (is_multiple and tokens.has_argument()):
                return
