"""Reads a LaTeX thesis. No TeX is run, and pandoc sees only single paragraphs of plain LaTeX.

`expansion` joins the files and follows the macros. `reader` walks the result, with the handlers of
the modules that are named for their subjects. `census` counts the same tokens by itself.
"""

import re
from pathlib import Path

import panflute as pf

from thesis_cite.conversion.latex import (
    citations,
    code,
    floats,
    formulas,
    images,
    lists,
    settings,
    structure,
    tables,
    terms,
    text,
)
from thesis_cite.conversion.latex.census import take_census
from thesis_cite.conversion.latex.definitions import define_unknown, try_formulas, write_definitions
from thesis_cite.conversion.latex.expansion import Expanded, expand
from thesis_cite.conversion.latex.folder import Faults, Folder
from thesis_cite.conversion.latex.labels import Labels
from thesis_cite.conversion.latex.paragraphs import empty_document
from thesis_cite.conversion.latex.reader import Reader
from thesis_cite.conversion.latex.sources import read_sources
from thesis_cite.conversion.latex.styles import choose_style, is_in_notes
from thesis_cite.conversion.latex.tokens import Token, Tokens, tex_of
from thesis_cite.conversion.latex.vocabulary import LAYOUT, TITLE_PAGE
from thesis_cite.conversion.original import CITATIONS, Original, Stretch
from thesis_cite.core.diagnostics import over_limit, shorten
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.regex import regex
from thesis_cite.core.text import start_of

_SUBJECTS = (
    citations,
    code,
    floats,
    formulas,
    images,
    lists,
    settings,
    structure,
    tables,
    terms,
    text,
)
_HANDLERS = {name: handler for each in _SUBJECTS for name, handler in each.HANDLERS.items()}
_KNOWN = {*_HANDLERS, *(f"\\{name}" for name in LAYOUT)}
# The commands that count before the text. All else there is left to LaTeX.
_OF_PREAMBLE = regex(
    r"documentclass|LoadClass|usepackage|RequirePackage|\w+theorem(?:env)?|graphicspath|geometry"
    r"|bibliography(?:style)?|add(?:bibresource|globalbib)|nocite|set(?:counter|citestyle|\w+language)"
    r"|\w*(?:newacro\w*|newabbreviation|newglossaryentry)|acrodef|DeclareAcronym|nomenclature"
    r"|newcolumntype|MakeOuterQuote"
    rf"|sisetup|DeclareSIUnit|(?:onehalf|double)spacing|abstract|{'|'.join(TITLE_PAGE)}"
)

_SETS_UP = regex(
    r"(?i)set|def|new|decl|use|pass|requi|provi|load|font|style|format|colou?r|lang|hyph|regis|@|^At"
)


def read_latex(path: Path, pandoc: Pandoc) -> Original:
    """Read the thesis whose main file this is. Raises InputError if that cannot be read at all."""
    try:
        return _read(path, pandoc)
    except RecursionError:
        message = "groups or environments are nested too deeply"
        raise over_limit(start_of(path), message, "Look for many { in a row.") from None


def _read(path: Path, pandoc: Pandoc) -> Original:
    faults = Faults()
    folder = Folder(path, faults)
    expanded = expand(path, folder, faults, _KNOWN)
    reader = Reader(dict(_HANDLERS), folder, faults, Labels(faults), expanded.expand)
    reader.facts.has_chapters = any(t.name in ("chapter", "addchap") for t in expanded.body)
    reader.facts.macros = frozenset(expanded.kept)
    reader.facts.list_options = expanded.list_options
    _read_preamble(reader, expanded)
    blocks = reader.blocks(reader.parts(expanded.body))
    reader.read_paragraphs(pandoc)
    read_sources(reader, pandoc)
    definitions = write_definitions(expanded.kept) + define_unknown(reader, expanded.kept, pandoc)
    try_formulas(reader, definitions, pandoc)
    tree = empty_document(pandoc)
    tree.content.list = blocks()
    values = settings.write_settings(reader, expanded.kept, pandoc)
    # A build takes the commands of siunitx only in the text.
    units = [pf.RawBlock(line, "tex") for line in reader.facts.definitions]
    headings = (i for i, block in enumerate(tree.content.list, 1) if isinstance(block, pf.Header))
    start = next(headings, 0)
    tree.content.list[start:start] = units
    if definitions:
        values["header-includes"] = "\n".join(definitions) + "\n"
    facts = reader.facts
    in_notes = is_in_notes(choose_style(facts))
    census = take_census(
        expanded.body, cites_in_notes=in_notes, has_shorthands=facts.has_shorthands
    )
    names = {(use.token.place, use.key): facts.bind(use) for use in facts.cited}
    census.things[CITATIONS] = [
        Stretch(names.get((each.place, each.text), each.text), each.place)
        for each in census.things[CITATIONS]
    ]
    return Original(tree, census, values, facts.sources, facts.files, faults.diagnostics())


def _read_preamble(reader: Reader, expanded: Expanded) -> None:
    tokens = Tokens(expanded.preamble)
    for token in tokens:
        handler = _HANDLERS.get(token.text) if _OF_PREAMBLE.fullmatch(token.name) else None
        if handler and (token.is_own or token.name not in (*TITLE_PAGE, "abstract")):
            handler(reader, token, tokens)
        elif token.is_own and token.name and (words := _words_given(token, tokens, expanded)):
            message = f"the words given to {token.text} may not have been carried over"
            hint = f"If you need them, add them yourself: {shorten(words, 200)}"
            reader.faults.add(token, message, hint)


def _words_given(token: Token, tokens: Tokens, expanded: Expanded) -> str:
    """Return an argument that a class may print, such as the name of an examiner."""
    if macro := expanded.macros.get(token.text):
        return tex_of(tokens.group()).strip() if macro.parameters else ""
    if token.text in _KNOWN or _SETS_UP.search(token.name) or not (group := tokens.group()):
        return ""
    if any(_OF_PREAMBLE.fullmatch(each.name) for each in group):
        tokens.push(group)
        return ""
    words = tex_of(group).strip()
    return words if "=" not in words and re.search(r"(?<![\\\w])[A-ZÄÖÜ]\w", words) else ""
