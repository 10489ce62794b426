"""Sources as BibTeX or BibLaTeX, from which `import` reads the same works again.

Pandoc turns the text into LaTeX. The fields are chosen here, because its writer drops DOIs, names
of sites, types, and dates such as "in press", and makes every thesis a doctoral one.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import quote

from thesis_cite.bibliography.formats.bibtex import CSL_TYPE
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.names import Name
from thesis_cite.bibliography.primary import is_statute
from thesis_cite.bibliography.text import fold
from thesis_cite.core.identifiers import doi_url
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.regex import regex

_Latex = Callable[[str], str]

# BibTeX's type, BibLaTeX's type. A star says that it is read back as another CSL type.
_TYPES = {
    "article-journal": ("article", "article"),
    "article-magazine": ("article*", "article*"),
    "article-newspaper": ("article*", "article*"),
    "book": ("book", "book"),
    "chapter": ("incollection", "incollection"),
    "dataset": ("misc*", "dataset"),
    "entry-dictionary": ("incollection*", "inreference*"),
    "entry-encyclopedia": ("incollection*", "inreference"),
    "manuscript": ("unpublished*", "unpublished*"),
    "paper-conference": ("inproceedings", "inproceedings"),
    "patent": ("misc*", "patent"),
    "post": ("misc*", "online*"),
    "post-weblog": ("misc*", "online*"),
    "report": ("techreport", "report"),
    "software": ("misc*", "software"),
    "thesis": ("phdthesis", "thesis"),
    "webpage": ("misc*", "online"),
}
_ROLES = {
    "author": "author",
    "editor": "editor",
    "translator": "translator",
    "container-author": "bookauthor",
    "director": "director",
}
_TEXTS = {
    "title-short": "shorttitle",
    "container-title-short": "shortjournal",
    "collection-title": "series",
    "event-title": "eventtitle",
    "event-place": "venue",
    "original-title": "origtitle",
    "genre": "type",
    "edition": "edition",
    "version": "version",
    "volume": "volume",
    "number-of-volumes": "volumes",
    "chapter-number": "chapter",
    "number-of-pages": "pagetotal",
    "publisher-place": "address",
    "ISBN": "isbn",
    "ISSN": "issn",
    "PMID": "pmid",
    "PMCID": "pmcid",
    "language": "language",
    "note": "note",
    "annote": "annote",
    "keyword": "keywords",
    "abstract": "abstract",
}
_DATES = {"accessed": "urldate", "original-date": "origdate", "event-date": "eventdate"}
_UNPRINTED = ("abstract", "annote", "keyword", "language", "ISSN", "PMID", "PMCID")
#: Holds the name by which an entry that is to be printed is cited, in place of author and year.
SHORTHAND = "thesis-cite-shorthand"
# Holds further fields of an entry that is to be printed.
_FURTHER = "thesis-cite-fields"
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_NOTE = regex(r"(?ms)^@\w+\{t(\d+),\n  annote = \{(.*?)\}\n\}$")
_NEEDS_LATEX = regex(r"[^\w ,.;:()/!?+=@-]|_|--|\.\.\.")


def to_bibtex(
    entries: Sequence[Csl], pandoc: Pandoc, *, biblatex: bool = False, to_print: bool = False
) -> str:
    """Write normalised CSL-JSON as BibTeX, in UTF-8 and without commands for accents.

    `to_print` chooses the fields for biblatex's styles, rather than for reading them back.
    """
    entries = list(map(_printable, entries)) if to_print else entries
    texts: dict[str, str] = {}
    # A first run gathers the texts, so that pandoc starts only once.
    for csl in entries:
        _entry(csl, lambda text: texts.setdefault(text, text), biblatex)
    texts |= _as_latex([text for text in texts if _NEEDS_LATEX.search(text)], pandoc)
    return "\n".join(_entry(csl, texts.__getitem__, biblatex) for csl in entries)


def _printable(csl: Csl) -> Csl:
    """Drop what no reader should see, and move what a style would pass over in its entry's type."""
    csl = {name: value for name, value in csl.items() if name not in _UNPRINTED}
    kind = _TYPES.get(csl.get("type", ""), ("", "misc"))[1].rstrip("*")
    names = [
        "archive",
        "archive_collection",
        "archive_location",
        "call-number" * ("archive" in csl),
    ]
    if kind in ("misc", "online", "dataset", "software", "unpublished"):
        names[:0] = ["authority", "container-title", "publisher"]
    if kind == "misc":
        names[3:3] = ["number", "volume", "section", "page"]
    found = dict.fromkeys(str(csl[name]) for name in names if name in csl)
    if "publisher" in names:
        csl.pop("publisher", None)
    field = "organization" if kind in ("online", "dataset", "software") else "howpublished"
    fields = {field if "publisher" in names else "addendum": ", ".join(found)}
    # A statute is cited by its abbreviation, without a year.
    fields["shorthand"] = csl.get("title-short" if is_statute(csl) else SHORTHAND, "")
    return csl | {_FURTHER: fields}


def _as_latex(texts: list[str], pandoc: Pandoc) -> dict[str, str]:
    if not texts:
        return {}
    # In `note`, pandoc would read no markup.
    notes = [{"id": f"t{n}", "type": "book", "annote": text} for n, text in enumerate(texts)]
    written = pandoc.run(["--from=csljson", "--to=biblatex", "--wrap=none"], json.dumps(notes)).text
    return {texts[int(n)]: _balanced(note) for n, note in _NOTE.findall(written)}


def _balanced(latex: str) -> str:
    """Replace escaped braces with commands: BibTeX counts braces even behind a backslash."""
    commands = {"\\{": r"\textbraceleft{}", "\\}": r"\textbraceright{}"}
    return re.sub(r"\\.", lambda match: commands.get(match[0], match[0]), latex)


def _entry(csl: Csl, latex: _Latex, biblatex: bool) -> str:
    own, doi = csl.get("type") or "document", csl.get("DOI", "")
    kind = _TYPES.get(own, ("misc*", "misc*"))[biblatex]
    if kind == "phdthesis" and re.search(r"master|bachelor|diplom", fold(csl.get("genre", ""))):
        kind = "mastersthesis"
    fields = {
        **{f: " and ".join(_name(n, latex) for n in csl.get(r, ())) for r, f in _ROLES.items()},
        **dict(_publication(csl, kind.rstrip("*"), latex, biblatex)),
        **dict(_dates(csl, latex, biblatex)),
        # These are read as they stand, so only a brace needs escaping.
        "doi": doi_url(quote(doi)) if re.search(r"[{}\\]", doi) else doi,
        "url": re.sub(r"[{}\\]", lambda match: quote(match[0]), csl.get("URL", "")),
        **{field: latex(csl[name]) for name, field in _TEXTS.items() if name in csl},
        **{field: _as_one(latex(text)) for field, text in csl.get(_FURTHER, {}).items()},
        CSL_TYPE: own if kind.endswith("*") or (own == "thesis" and "genre" not in csl) else "",
    }
    lines = [
        f"  {name} = {value}" if name == "month" else f"  {name} = {{{value}}}"
        for name, value in fields.items()
        if value
    ]
    key = re.sub(r"[\s,{}=]", "_", csl["id"])
    return ",\n".join([f"@{kind.rstrip('*')}{{{key}", *lines]) + "\n}\n"


def _publication(csl: Csl, kind: str, latex: _Latex, biblatex: bool) -> Iterator[tuple[str, str]]:
    if "title" in csl:
        # The braces keep a style from lowering the capitals of names.
        yield "title", f"{{{latex(csl['title'])}}}"
    if container := csl.get("container-title"):
        journal = "journaltitle" if biblatex else "journal"
        yield ("booktitle" if kind.startswith("in") else journal), latex(container)
    # `number` is the issue of an article, the number of a report, and a book's in its series.
    numbers = ["issue"] if kind == "article" else ["number", "collection-number"]
    yield "number", next((latex(csl[name]) for name in numbers if name in csl), "")
    if kind != "article":
        yield "issue", latex(csl.get("issue", ""))
    yield "pages", re.sub(r"(?<=\w)-(?=\w)", "--", latex(csl.get("page", "")))
    if publisher := csl.get("publisher"):
        field = "publisher"
        if kind.endswith(("thesis", "report")):
            field = "school" if kind.endswith("thesis") and not biblatex else "institution"
        yield field, _as_one(latex(publisher))


def _as_one(latex: str) -> str:
    """Put an item of a list field in braces if "and" or a comma would part it."""
    return f"{{{latex}}}" if re.search(r"(?i)(?:^|\s)and(?:\s|$)|,|=", latex) else latex


def _name(name: Name, latex: _Latex) -> str:
    if "literal" in name:
        return "others" if name["literal"] == "others" else f"{{{latex(name['literal'])}}}"
    family = f"{name.get('non-dropping-particle', '')} {name.get('family', '')}".strip('" ')
    # Outside the braces, "van" would be left out of a citation.
    has_particle = re.match(r"[a-z]\S*[ ’'-]", family)
    surname = f"{{{latex(family)}}}" if has_particle else _as_one(latex(family))
    surname = f"{latex(name.get('dropping-particle', ''))} {surname}".strip()
    others = [_as_one(latex(name[part])) for part in ("suffix", "given") if part in name]
    parts = [surname, *others] if surname else others
    if family and "given" in name:
        return ", ".join(parts)
    # Without a comma, the first of several words would be a given name.
    alone = " ".join(parts)
    return f"{{{alone}}}" if " " in alone else alone


def _dates(csl: Csl, latex: _Latex, biblatex: bool) -> Iterator[tuple[str, str]]:
    issued = csl.get("issued", {})
    if "literal" in issued:
        yield "year", latex(issued["literal"])
    elif issued:
        year, *rest = issued["date-parts"][0]
        if not biblatex:
            yield "year", str(year)
            if rest and rest[0] <= len(_MONTHS):
                yield "month", _MONTHS[rest[0] - 1]
        # BibTeX's styles pass over `date`, which alone holds a day or a range.
        if biblatex or _iso(issued) not in (str(year), *(f"{year}-{m:02}" for m in range(1, 13))):
            yield "date", _iso(issued)
    for name, field in _DATES.items():
        if "date-parts" in csl.get(name, {}):
            yield field, _iso(csl[name])


def _iso(date: Csl) -> str:
    ends: list[str] = []
    for year, *rest in date["date-parts"]:
        if "season" in date and not rest:
            rest = [20 + date["season"]]
        elif rest and 13 <= rest[0] <= 16:
            rest = [rest[0] + 8]
        # ISO counts a year 0, which is 1 BC.
        iso_year = year + (year < 0)
        point = "-".join([f"{iso_year:0{4 + (iso_year < 0)}}", *(f"{part:02}" for part in rest)])
        ends.append(point + "~" * ("circa" in date) if year or not ends else "")
    return "/".join(ends)
