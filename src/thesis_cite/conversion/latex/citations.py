"""The `\\cite` family of LaTeX, natbib and biblatex, and the commands that name the sources."""

import panflute as pf

from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.text import strip_markup
from thesis_cite.conversion.latex.facts import ReferenceList, Use
from thesis_cite.conversion.latex.lists import items
from thesis_cite.conversion.latex.reader import Handlers, Later, Parts, Reader
from thesis_cite.conversion.latex.styles import choose_style, is_author_year, is_in_notes
from thesis_cite.conversion.latex.tokens import Group, Token, Tokens, name_of, names_of
from thesis_cite.conversion.latex.vocabulary import CITATIONS, MENTIONS
from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import Inlines, plain_text

HANDLERS = Handlers()

_NARRATIVE = regex(r"citet|citealt|textcites?|citeasnoun|citea|citen|fullcite")
_PAGES = regex(r"\d+(?:\s*(?:[-–,]|ff?\.)\s*\d*)*(?:, \D.*)?")
_LOCATORS = {"psq": "~f.", "psqq": "~ff.", "pno": "p.", "ppno": "pp.", "nopp": "", "pnfmt": ""}


@HANDLERS.command(CITATIONS)
def _citation(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    name, is_starred = token.name.lower(), bool(tokens.take("*"))
    is_multiple = name.endswith("cites")
    before, after = _notes(tokens, "()") if is_multiple else (None, None)
    before = tokens.optional("<>") or before  # apacite's
    cited: list[tuple[Use, Later, Later]] = []
    is_last, in_note = False, reader.facts.in_note
    while not is_last:
        prefix, suffix = _notes(tokens, "[]")
        if not (keys := list(dict.fromkeys(names_of(tokens.argument())))):
            break
        is_last = not (is_multiple and tokens.has_argument())
        prefix = _joined(token, None if cited else before, " ", prefix)
        suffix = _joined(token, suffix, ", ", after if is_last else None)
        for index, key in enumerate(keys):
            reader.facts.cited.append(use := reader.facts.use(key, token))
            first, last = (None if index else prefix), (None if keys[index + 1 :] else suffix)
            cited.append((use, reader.inlines(first), reader.inlines(last)))

    def make() -> Inlines:
        style, mode = choose_style(reader.facts), "NormalCitation"
        is_natbib = "natbib" in reader.facts.options and is_author_year(style)
        if _NARRATIVE.fullmatch(name) or (name == "cite" and is_natbib and not _has_notes(cited)):
            mode = "AuthorInText"
        elif name == "citeyearpar" or (is_starred and name in ("cite", "parencite", "autocite")):
            mode = (
                "SuppressAuthor" if "biblatex" in reader.facts.options or "year" in name else mode
            )
        citations = [
            pf.Citation(reader.facts.bind(use), mode, prefix(), _suffix(suffix(), mode))
            for use, prefix, suffix in cited
        ]
        inlines: Inlines = [pf.Cite(citations=citations)]
        inlines = _narrative(citations) if mode == "AuthorInText" else inlines
        is_note = name.startswith("foot") and not (in_note or is_in_notes(style))
        return [pf.Note(pf.Para(*inlines, pf.Str(".")))] if is_note else inlines

    title = _mention(reader, [use for use, *_ in cited], "title") if "full" in name else []
    return [reader.later(make), *[", "] * bool(title), *title] if cited else []


def _has_notes(cited: list[tuple[Use, Later, Later]]) -> bool:
    return any(prefix() or suffix() for _, prefix, suffix in cited)


def _notes(tokens: Tokens, brackets: str) -> tuple[Group | None, Group | None]:
    """Return the words before a citation and behind it. A single argument is the latter."""
    first, second = tokens.optional(brackets), tokens.optional(brackets)
    return (None, first) if second is None else (first, second)


def _joined(token: Token, first: Group | None, sign: str, second: Group | None) -> Group:
    return [*(first or []), *token.made(sign if first and second else ""), *(second or [])]


def _suffix(inlines: Inlines, mode: str) -> Inlines:
    if not inlines:
        return []
    page = [pf.Str("p.\xa0")] if _PAGES.fullmatch(plain_text(inlines)) else []
    comma = [] if mode == "AuthorInText" else [pf.Str(","), pf.Space()]
    return [*comma, *page, *inlines]


def _narrative(citations: list[pf.Citation]) -> Inlines:
    """Name each author in the sentence. Such a citation has no room for words before it."""
    inlines: Inlines = []
    for citation in citations:
        prefix, citation.prefix.list = citation.prefix.list, []
        inlines += [pf.Str(","), pf.Space()] * bool(inlines)
        inlines += [*prefix, *[pf.Space()] * bool(prefix), pf.Cite(citations=[citation])]
    return inlines


@HANDLERS.command("pages@")
def _pages(reader: Reader, _: Token, tokens: Tokens) -> Parts:
    written = tokens.argument()
    return ["p.~" * name_of(written)[:1].isdecimal(), *reader.parts(written)]


@HANDLERS.command(_LOCATORS)
def _locator(_: Reader, token: Token, __: Tokens) -> Parts:
    return [_LOCATORS[token.name]]


@HANDLERS.command(MENTIONS)
def _part_of_source(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    tokens.take("*")
    prefix, suffix = _notes(tokens, "[]")
    uses = [reader.facts.use(key, token) for key in names_of(tokens.argument())]
    message = f"{token.text} became plain words, which no longer follow the source's entry"
    reader.faults.add(token, message, "The source is still listed. To cite it, write @key.")
    reader.facts.listed += uses
    words = _mention(reader, uses, MENTIONS[token.name])
    after = [", ", *reader.parts(suffix)] if suffix else []
    return [*reader.parts(prefix), *[" "] * bool(prefix), *words, *after]


def _mention(reader: Reader, uses: list[Use], field: str) -> Parts:
    def make() -> Inlines:
        keys = [reader.facts.bind(use) for use in uses]
        found = [reader.facts.sources.get(key) for key in keys]
        texts = [_field(csl, field) if csl else "" for csl in found]
        if not all(texts):
            return [pf.Cite(citations=[pf.Citation(key) for key in keys])]
        words = pf.Str(", ".join(texts))
        return [pf.Emph(words) if field == "title" else words]

    return [reader.later(make)]


def _field(csl: Csl, field: str) -> str:
    if field == "year":
        return str(next(iter(csl.get("issued", {}).get("date-parts", [[]])[0]), ""))
    if field != "author":
        return strip_markup(str(csl.get(field, "")))
    keys = ("non-dropping-particle", "family", "literal")
    people = csl.get("author") or csl.get("editor") or []
    names = [strip_markup(" ".join(p[key] for key in keys if key in p)) for p in people]
    return f"{names[0]} et al." if names[2:] else " and ".join(names)


def keep_sources(reader: Reader, short: Group | None, full: Group | None = None) -> None:
    """List the sources that are cited only where markdown cannot, as in a short title."""
    tokens = Tokens(short or [])
    for token in (token for token in tokens if token.name in CITATIONS):
        tokens.skip("*oo")
        for key in (key for key in names_of(tokens.argument()) if key not in name_of(full)):
            message = f"a short title, a short caption or a listing cannot cite {key}"
            reader.faults.add(token, message, "The source is still listed.")
            reader.facts.listed.append(reader.facts.use(key, token))


@HANDLERS.command("nocite")
def _listed(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    reader.facts.listed += (reader.facts.use(key, token) for key in names_of(tokens.argument()))
    return []


@HANDLERS.command("bibliography addbibresource addglobalbib nobibliography")
def _files(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    tokens.skip("o")
    names, printed = names_of(tokens.argument()), f"{reader.folder.main.stem}.bbl"
    has_bib = reader.folder.find([n + end for n in names for end in (".bib", "")], token)
    if token.name == "bibliography" and not has_bib and reader.folder.find([printed], token):
        return reader.parts(reader.expand(token.made(f"\\input{{{printed}}}")))  # BibTeX's list
    reader.facts.lists[-1].files += ((name, token) for name in names)
    reader.facts.lists += [ReferenceList()] * (token.name == "bibliography")
    return []


@HANDLERS.command("newrefsection putbib")
@HANDLERS.environment("refsection bibunit")
def _own_list(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    """Read a part of the text that has a list of its own, and may name the files for it."""
    lists, names = reader.facts.lists, names_of(tokens.optional())
    lists += [ReferenceList()] * (token.name != "putbib")
    lists[-1].files += ((name, token) for name in names if token.name != "bibunit")
    parts = reader.parts(tokens) if token.opens else []
    lists += [ReferenceList()] * token.opens
    return parts


@HANDLERS.command("bibliographystyle")
def _style(reader: Reader, _: Token, tokens: Tokens) -> Parts:
    reader.facts.bibliography_style = name_of(tokens.argument())
    return []


@HANDLERS.command("printbibliography")
def _list(_: Reader, __: Token, tokens: Tokens) -> Parts:
    tokens.skip("o")
    return []


@HANDLERS.environment("thebibliography")
def _typed_list(reader: Reader, token: Token, body: Tokens) -> Parts:
    for item in items(body, "\\bibitem")[1:]:
        at = item.peek() or token
        item.skip("o")
        key = name_of(item.argument())
        reader.facts.lists[-1].typed.append((key, reader.inlines(list(item)), at))
        reader.facts.listed.append(reader.facts.use(key, at))
    reader.facts.lists.append(ReferenceList())
    return []
