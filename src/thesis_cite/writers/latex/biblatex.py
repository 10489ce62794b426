"""Leaves citations and reference lists to biblatex: writes its commands and its .bib file."""

import re
from dataclasses import dataclass
from itertools import groupby

import panflute as pf

from thesis_cite.bibliography.formats.to_bibtex import SHORTHAND, to_bibtex
from thesis_cite.bibliography.identity import surnames
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.primary import Primary, names_court, primary_kind
from thesis_cite.core.languages import LOCATORS
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import COLUMNS, is_part
from thesis_cite.markdown.nodes import is_source_line
from thesis_cite.markdown.tree import (
    NODE,
    Element,
    Flat,
    Inlines,
    Parents,
    Replacement,
    find,
    has_class,
    inline_lists,
    within,
)
from thesis_cite.writers.job import Job
from thesis_cite.writers.latex.characters import normalise
from thesis_cite.writers.latex.classes import tex_name, tex_options
from thesis_cite.writers.latex.inlines import as_blocks, tex

# The CSL styles that biblatex has too.
_NAMESAKES = {"apa": "apa", "ieee": "ieee", "nature": "nature", "vancouver": "vancouver"}
_NAMESAKES |= {"modern-language-association": "mla"}
_NUMERIC = regex(r"style=(?:(?:ext-)?numeric|ieee(?!-alph)|nature|vancouver|science|phys|chem)")
_SHELF_MARK = ("archive", "archive_collection", "archive_location", "call-number")
_KINDS = {
    label.casefold(): kind
    for kind, columns in LOCATORS.items()
    for labels in columns
    for label in labels.split()
}
_PAGE = r"(?:\d+[a-e]?|[ivxlc]+|[IVXLC]+)\b"
_LOCATOR = regex(
    rf"(?:(?P<label>[^\W\d_]+\.?)\s*)?(?<![^\W\d])"
    rf"(?P<pages>{_PAGE}(?:\s?[-–,]\s?{_PAGE}(?!\.\s?\w))*)(?:\s?(?P<onward>ff?)\b\.?)?"
)
_LEAD_IN = regex(
    r"(?i)(?:^|[:;]|\w{4}[.!?]|\b(?:vgl\.|cf\.|s\.|e\.g\.,?|z\.\s?B\.|see|also|compare|in|by|from"
    r"|after|siehe|auch|bei|nach|aus|so|etwa|dazu|voir|véase|según))\s*$"
)
_STOP = regex(rf"(?:(?<=[\w”’“«»)\]]{{2}})|(?<={NODE}))([.,;])(\s*)$")
_ABBREVIATION = regex(r"(?i)\b(?:al|etc|usw|vgl|cf|vs|bzw|ca|ff|inc|ltd|jr|jh|ebd)\.\s*$")
# LaTeX loses a note in these, or prints it twice.
_BOXES = (pf.Table, pf.Figure, pf.Header, pf.MetaValue, pf.Citation, pf.Link)


@dataclass(frozen=True)
class Database:
    file: str
    text: str
    preamble: str
    style: str
    """The writer's choice, whose files may lie in the project."""


def write_citations(job: Job, file_name: str) -> Database:
    """Turn each Cite and each empty reference list into biblatex's commands."""
    cited: set[str] = set()
    # Inner before outer, since a prefix or a suffix may cite too.
    for inlines, parents in reversed(list(inline_lists(job.doc))):
        if isinstance(parents[-1], pf.Cite) or pf.Cite not in map(type, inlines.list):
            continue
        flat = Flat(inlines.list)
        cites = {at: node for at, node in flat.nodes.items() if isinstance(node, pf.Cite)}
        if within(parents, pf.Image):  # its description is not printed
            inlines.list = flat.replace((at, at + 1, []) for at in cites)
        else:
            placed = (_place(flat, at, cite, parents, job) for at, cite in cites.items())
            inlines.list = flat.replace(placed)
            cited.update(c.id for cite in cites.values() for c in cite.citations.list)
    lists = [div for div in find(job.doc, pf.Div) if has_class(div, "csl-bib-body")]
    listed = [div.attributes.pop("keys", "").split() for div in lists]
    keys = sorted(cited.union(*listed))
    style = tex_name(job.values["biblio-style"]) if "biblio-style" in job.values else ""
    lines = [_loading(job, style), f"\\addbibresource{{{file_name}}}"]
    for number, (div, own) in enumerate(zip(lists, listed, strict=True), 1):
        options = "heading=none"
        if set(own) != set(keys):
            options += f",category=list{number}"
            lines.append(f"\\DeclareBibliographyCategory{{list{number}}}")
            lines.append(f"\\addtocategory{{list{number}}}{{{','.join(map(bib_key, own))}}}")
        uncited = ",".join(bib_key(key) for key in own if key not in cited)
        code = f"\\nocite{{{uncited}}}" * bool(uncited) + f"\\printbibliography[{options}]"
        div.content.list += as_blocks(code * bool(own))
    sources = [_named(job.bibliography[key].csl) | {"id": bib_key(key)} for key in keys]
    for source in sources if _NUMERIC.search(lines[0]) else ():
        source.pop(SHORTHAND, None)  # it would stand in place of the number
    text = to_bibtex(sources, job.pandoc, biblatex=True, to_print=True)
    return Database(file_name, normalise(text), "\n".join(lines), style)


def _named(source: Csl) -> Csl:
    """Give a ruling or a record a title and a shorthand. A style knows only author and title."""

    def joined(*fields: str) -> str:
        return ", ".join(str(source[field]) for field in fields if source.get(field))

    def author_of(source: Csl) -> str:
        return "/".join(surnames(source)) if "author" in source else ""

    def without(*fields: str) -> Csl:
        return {field: value for field, value in source.items() if field not in fields}

    kind, title = primary_kind(source), "title-short" if "title-short" in source else "title"
    if kind is Primary.RULING:
        report = f"{joined('container-title')} {joined('volume', 'page')}".strip()
        is_official, source = names_court(source), without("volume", "page")
        source |= {"container-title": report}
        docket = joined("authority", "number" if "number" in source else "container-title")
        parts = ("authority", "genre", "number", "container-title")
        short = report if is_official else docket * ("title" not in source)
        short += f", {report}" * bool(short and report and report not in short)
    elif kind is Primary.RECORD:
        name = joined(title, *_SHELF_MARK)
        parts, short = _SHELF_MARK, ", ".join(filter(None, (author_of(source), name)))
    elif kind is Primary.CLASSIC:
        return source | {SHORTHAND: ", ".join(filter(None, (author_of(source), joined(title))))}
    else:
        return source
    if short and "author" not in source and (kind is Primary.RECORD or "title" not in source):
        source = source | {"title-short": short}  # APA's style passes over a shorthand
    if "title" not in source:
        source = without(*parts) | {"title": joined(*parts)}
    return source | {SHORTHAND: short}


def bib_key(key: str) -> str:
    """Spell a key so that both TeX and biber take it."""
    return re.sub(r"[^A-Za-z0-9_:./+-]", lambda char: f"ux{ord(char[0]):x}", key)


def _loading(job: Job, style: str) -> str:
    """Return the lines that load biblatex, unless the class or the template has."""
    options = [f"style={style}"] if style else _nearest_style(job)
    options += tex_options(job.values.get("biblatexoptions"))
    return (
        "\\ifdefined\\enquote\\else\\usepackage{csquotes}\\fi\n"
        f"\\ifdefined\\addbibresource\\else\\usepackage[{','.join(options)}]{{biblatex}}\\fi"
    )


def _nearest_style(job: Job) -> list[str]:
    """Return the options that come nearest to the CSL style."""
    style = job.style
    name = re.search(r"<id>[^<]*?([\w-]+)</id>", style.xml or "")
    form, ibid = style.form, "-ibid" * job.settings.notes.ibid
    if name and name[1] in _NAMESAKES:
        return [f"style={_NAMESAKES[name[1]]}"]
    if form.notes:
        base = "authoryear" if form.names_in_notes else "verbose"
        return [f"style={base}{ibid}", "autocite=footnote"]
    if form.author_date:
        return ["style=authoryear"]
    return ["style=numeric-comp", "sorting=none", *["autocite=superscript"] * form.superscript]


def _place(flat: Flat, at: int, cite: pf.Cite, parents: Parents, job: Job) -> Replacement:
    """Choose the command that suits the citation's place, and put it before its sentence's stop."""
    before, after = flat.text[:at], flat.text[at + 1 :]
    in_note = within(parents, pf.Note)
    is_boxed = not in_note and _is_boxed(parents)
    is_source = is_source_line(parents[-1])
    is_bare = before.rfind("(") > before.rfind(")") and ")" in after
    is_bare |= (in_note or is_source) and bool(_LEAD_IN.search(before[-24:]))
    command = "cite" if is_bare else "parencite" if is_boxed else "autocite"
    nodes = _commands(cite, command, job, is_boxed=is_boxed)
    if within(parents, pf.Header) and not in_note:  # a running head would put the key in capitals
        nodes = [tex("\\thesisonce{"), *nodes, tex("}")]
    stop = _STOP.search(before, max(0, at - 8))
    if cite.citations.list[0].mode != "AuthorInText":
        ends = not after.strip() or (after[0].isspace() and after.strip()[0].isupper())
        # A quoted block ends before its citation, and after a space a citation may open a sentence.
        closes_quote = within(parents, pf.BlockQuote) and not after.strip()
        if stop and not (in_note or closes_quote or after[:1].strip()):
            is_meant = not stop[2] or (ends and stop[1] == ".")
            if is_meant and not _ABBREVIATION.search(before[-8:]):
                return stop.start(), at + 1, [pf.Space(), *nodes, pf.Str(stop[1])]
        if re.match(rf"[\w.,;:!?)\]%”»{NODE}]", before[-1:]):
            nodes.insert(0, pf.Space())
    # Biblatex would read a bracket or a brace that follows as a further argument.
    is_open = re.match(rf"\s*[(\[{NODE}]", after) or not after.strip()
    nodes += [tex("\\relax{}")] * bool(is_open and cite.citations.list[1:])
    mark = at + 1 + (after[:1] in (".", ",", ";"))
    if command == "autocite" and isinstance(flat.nodes.get(mark), pf.Note):
        return at, mark, [*nodes, *flat.slice(at + 1, mark), tex("\\thesisbetween{}")]
    return at, at + 1, nodes


def _is_boxed(parents: Parents) -> bool:
    def is_box(parent: Element, child: Element | None) -> bool:
        if isinstance(parent, pf.DefinitionItem):
            return not isinstance(child, pf.Definition)
        is_ours = has_class(parent, COLUMNS) or is_part(parent) or is_source_line(parent)
        return isinstance(parent, _BOXES) or is_ours

    return any(map(is_box, parents, [*parents[1:], None]))


def _commands(cite: pf.Cite, command: str, job: Job, *, is_boxed: bool) -> Inlines:
    """Write a group as one command, but for the sources that are cited in another way."""
    result: Inlines = []
    for mode, group in groupby(cite.citations.list, lambda citation: citation.mode):
        citations = list(group)
        for run in [citations] if mode == "NormalCitation" else [[c] for c in citations]:
            name, keys = command + "*" * (mode == "SuppressAuthor"), [bib_key(c.id) for c in run]
            result += [pf.Str("; " if command == "cite" else " ")] * bool(result)
            if mode == "AuthorInText":
                name = "thesistextcite" if is_boxed else "textcite"
            notes = [_notes(citation, job) for citation in run]
            if not any(notes):
                result.append(tex(f"\\{name}{{{','.join(keys)}}}"))
                continue
            result.append(tex(f"\\{name}{'s' * bool(run[1:])}"))
            for own, key in zip(notes, keys, strict=True):
                result += [*own, tex(f"{{{key}}}")]
    return result


def _notes(citation: pf.Citation, job: Job) -> Inlines:
    """Return the optional arguments: what stands before the source, and what behind it."""
    prefix, suffix = Flat(citation.prefix.list), _postnote(citation, job)
    words = prefix.slice(0, len(prefix.text.rstrip()))
    return _optional(words) + _optional(suffix) if words else _optional(suffix) * bool(suffix)


def _optional(inlines: Inlines) -> Inlines:
    is_plain = all(isinstance(i, pf.Str | pf.Space | pf.RawInline) for i in inlines)
    return [tex("[" if is_plain else "[{"), *inlines, tex("]" if is_plain else "}]")]


def _postnote(citation: pf.Citation, job: Job) -> Inlines:
    """Return the locator and the suffix. A page's label is left to the style."""
    flat, language = Flat(citation.suffix.list), job.language
    if braced := re.match(r"[,\s]*\{([^{}]*)\}", flat.text):
        flat = Flat([*flat.slice(*braced.span(1)), *flat.slice(braced.end())])
    start, end = len(flat.text) - len(flat.text.lstrip(", \n\xa0")), len(flat.text.rstrip())
    if primary_kind(job.bibliography[citation.id].csl) in (Primary.STATUTE, Primary.CLASSIC):
        return [tex("\\nopp "), *flat.slice(start, end)] if start < end else []  # it has no pages
    found = _LOCATOR.match(flat.text, start)
    kind = _KINDS.get((found["label"] or "p.").casefold()) if found else None
    if found is None or kind is None:
        return flat.slice(start, end)
    if kind != "page":
        label = language.locator_labels(kind)[0] if language.is_known else found["label"]
        return [pf.Str(f"{label}\xa0"), *flat.slice(found.start("pages"), end)]
    pages = re.sub(r"\s?[-–]\s?", "--", found["pages"]).replace("\xa0", " ").replace("\n", " ")
    onward = {"f": "\\psq", "ff": "\\psqq"}.get(found["onward"], "")
    rest = flat.slice(found.end(), end)
    if not rest and re.fullmatch(r"[\d, -]+", pages):
        return [tex(pages + onward)]
    goes_on = flat.text[found.end() : end][:1] not in ("", ",", ";")
    if not found["label"] and (goes_on or re.search(r"\d[a-e]", pages)):
        return flat.slice(start, end)  # such as "2 ways", "3.4" or Plato's "729e"
    label = "\\ppno" if re.search("[,-]", pages) or found["onward"] == "ff" else "\\pno"
    return [tex(f"{label}~{pages}{onward}{'{}' * bool(onward)}"), *rest]
