"""BibTeX and BibLaTeX. We find the entries and correct their dialects; pandoc reads them.

`as_typed` marks an export that does not follow BibTeX's rules: it has no braces around the
capitals of names in titles, nor around organisations.
"""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.dates import YEAR, parse_date
from thesis_cite.bibliography.model import Csl, EntryList, FieldError, Source
from thesis_cite.bibliography.names import is_organisation
from thesis_cite.bibliography.normalise import mend, normalise, tidy_links
from thesis_cite.bibliography.text import NOCASE, for_pandoc, link_without_tex, without_tex
from thesis_cite.bibliography.variables import TYPES, field_name, language_tag, type_name
from thesis_cite.core.diagnostics import unreadable
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile

#: Our own field, for a type that BibTeX has no word for.
CSL_TYPE = "csltype"

_NORMAL_HEAD = regex(r"@(\w+)\{([^,]*),")
# Scopus has fields such as `funding_text 1`.
_NAME = regex(r"(?>(?:[\s,]|%.*)*)([^\n,={}\"]++)\s*=")
_SIGN = regex(r'\\.|[{}",]', re.DOTALL)
# Mendeley's and EndNote's, with the CSL type where BibLaTeX's does not give it.
_TYPES = {
    "book_section": ("incollection", ""),
    "computer_program": ("software", ""),
    "conference_proceedings": ("inproceedings", ""),
    "encyclopedia_article": ("inreference", ""),
    "film": ("movie", ""),
    "generic": ("misc", ""),
    "journal_article": ("article", ""),
    "magazine_article": ("article", "article-magazine"),
    "newspaper_article": ("article", "article-newspaper"),
    "web_page": ("online", ""),
    "working_paper": ("report", ""),
}
_FIELDS = {"city": "address", "websites": "url", "publication": "journal"}
# Pandoc lowers the capitals of English titles, names and German nouns with them, for good.
_KEEP_CASE = "{latin}"
_LINK = regex(r"(?:\\url\{)?(https?://[^\s{}]+)\}?")
# Pandoc reads no TeX in these.
_VERBATIM = "url doi eprint isbn issn pmid pmcid file ids crossref xdata xref".split()
_PROTECTED_WORD = regex(r"(?:^|[\s(/-])\{+[^\W\d_]")
_IN_BRACES = regex(r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}")
_STYLE = r"\\(?:emph|text(?:it|sl|bf|sc|up|rm|sf|tt|normal|su(?:per|b)script)|mkbib[a-z]+|enquote)"
_STYLED_OR_SKIPPED = regex(rf"({_STYLE})\s*({_IN_BRACES.pattern})|\\.|{_IN_BRACES.pattern}")
_CASE_MARKS = dict(zip((0xFDD0, 0xFDD1), NOCASE.split("{}"), strict=True))
_TITLE_FIELD = regex(r"title|^journal$|^series$")
_PROTECTED = regex(NOCASE.format("([A-Z][^<>]*)"))
_RECORD_NUMBER = regex(r"(?:^|; )ID: \S+$")
_PLAIN_NAME = regex(r"[^\\{}]+")

# Scopus makes keys of names, with their spaces.
_HEAD = regex(
    r"@[ \t]*([A-Za-z][A-Za-z_]*)\s*([{(])(?>(?:\s|%.*)*)([^\n,{}=%@]{1,200}+(?=,)|[^\s,{}=]*+)"
)
_DELIMITER = regex(r'\\.|^[ \t]*%.*|[{}")]', re.MULTILINE)
_PARENTS = regex(r'(?i)\b(?:crossref|xdata)\s*=\s*[{"]([^{}"]*)')
_MACRO = regex(r'[=#]\s*([^\s,{}"#=()]+)')
_NUMBERED_KEY = "thesis-cite-entry-"
_IDS = regex(r"\b(?:ids|IDS)\s*=")
_EQUALS = regex(r"\s*=")
_FIELD = regex(r'(?m)^[\s,]{0,40}([\w-]+)\s*=\s*[{"\d]')


def protects_capitals(entries: Iterable[str]) -> bool:
    """Say whether a fair share of the titles have braces around single words."""
    heads = filter(None, map(_NORMAL_HEAD.match, entries))
    titles = [_bare(_fields(head.string, head.end())[0].get("title", "")) for head in heads]
    protecting = [t for t in titles if _PROTECTED_WORD.search(t) and not _IN_BRACES.fullmatch(t)]
    return 5 * len(protecting) >= len(titles)


def prepare(entry: str, as_typed: bool) -> str:
    """Return the entry in a form that pandoc reads without loss."""
    head = _NORMAL_HEAD.match(entry)
    if entry.lower().startswith("@string"):
        name, equals, value = entry.partition("=")
        return entry if "://" in value else name + equals + for_pandoc(value)
    if not head:
        return entry
    fields, rest = _fields(entry, head.end())
    for own, name in _FIELDS.items():
        if own in fields:
            fields.setdefault(name, fields.pop(own))
    if as_typed:
        fields["langid"] = _KEEP_CASE
        for role in fields.keys() & {"author", "editor"}:
            fields[role] = _with_organisations(fields[role])
    # Pandoc stops at the underscore of `@web_page`.
    kind = _TYPES.get(head[1].lower(), ("misc" if "_" in head[1] else head[1],))[0]
    kept = (
        f"{name} = {value if name in _VERBATIM else _as_latex(name, value)},\n"
        for name, value in fields.items()
        if re.fullmatch(r"[\w:+-]+", name)
    )
    return f"@{kind}{{{head[2]},\n{''.join(kept)}{rest}"


def complete(entry: str, csl: Csl, as_typed: bool) -> Csl:
    """Add to pandoc's reading of the prepared entry what it passes over."""
    if not (head := _NORMAL_HEAD.match(entry)):
        return csl
    typed = {name: _bare(value) for name, value in _fields(entry, head.end())[0].items()}
    # Pandoc writes `url` and `doi`.
    csl = {field_name(k) or k: _unprotected(v) if as_typed else v for k, v in csl.items()}
    csl |= {k: v.translate(_CASE_MARKS) for k, v in csl.items() if isinstance(v, str)}
    if "title" in typed and not csl.get("title"):
        # Pandoc drops a value that it cannot read as TeX.
        csl["title"] = re.sub("[{}]", "", without_tex(typed["title"]))
    if as_typed:
        csl["language"] = typed.get("langid") or typed.get("language")
    csl["language"] = language_tag(csl.get("language")) or csl.get("language")
    csl["event-title"] = csl.pop("event", None)
    csl["note"] = _RECORD_NUMBER.sub("", csl.get("note", ""))
    for name in ("PMID", "PMCID", "issue"):
        csl[name] = csl.get(name) or typed.get(name.lower(), "").strip("{}")
    csl["eid"] = next((v.strip("{}") for k, v in typed.items() if field_name(k) == "eid"), "")
    published = link_without_tex(typed.get("howpublished", ""))
    if not csl.get("URL") and (link := _LINK.fullmatch(published)):
        csl["URL"] = link[1]
        if csl.get("publisher") and "publisher" not in typed:
            del csl["publisher"]
    csl |= _type(head[1].lower(), typed, csl) | _dates(typed, csl, as_typed)
    if not as_typed:
        csl["type"] = csl["type"] or "document"
    return tidy_links(csl)


def _as_latex(name: str, value: str) -> str:
    if quoted := re.fullmatch(r'"((?:[^"\\]|\\.)*)"\s*', value, re.DOTALL):
        # A quotation mark that takes the place of a command must not end the value.
        value = f"{{{quoted[1]}}}"
    # What follows the last brace or quote may be a comment.
    end = max(value.rfind("}"), value.rfind('"')) + 1
    text = for_pandoc(value[:end])
    if _TITLE_FIELD.search(name):
        text = text[:1] + _STYLED_OR_SKIPPED.sub(_keeping_case, text[1:])
    return text + value[end:]


def _keeping_case(match: re.Match[str]) -> str:
    """Protect the case in `\\textit{E. coli}`, as its braces do in BibTeX."""
    # Two pairs of braces stop pandoc's reader. The marks become a span, which stops the style.
    has_case = match[2] and match[2].lower() != match[2].upper()
    return "{{" + f"{match[1]}{{\ufdd0{match[2][1:-1]}\ufdd1}}" + "}}" if has_case else match[0]


def _type(kind: str, typed: dict[str, str], csl: Csl) -> Csl:
    if typed.get(CSL_TYPE) in TYPES:
        return {"type": typed[CSL_TYPE], "genre": typed.get("type") and csl.get("genre")}
    name = _TYPES.get(kind, ("", ""))[1] or csl.get("type") or type_name(kind)
    # EndNote writes `type = {Journal Article}`, which styles would print after the title.
    genre = csl.get("genre", "")
    repeats = name not in ("thesis", "report") and type_name(genre) in (name, type_name(kind))
    return {"type": name, "genre": None if repeats and type_name(genre) else genre}


def _dates(typed: dict[str, str], csl: Csl, as_typed: bool) -> Csl:
    """Read dates that are not in ISO form. Only `as_typed` refuses an impossible one."""
    dates: Csl = {}
    accessed = [("accessed", field) for field in typed if field_name(field) == "accessed"]
    for name, field in (("issued", "year"), ("issued", "date"), *accessed):
        text = typed.get(field, "")
        is_date = re.fullmatch(r"[\w ,.]+|\d+[-/]\d+(?:[-/]\d+)?", text) and not text.isdecimal()
        if is_date and (field != "year" or (YEAR.search(text) and "date" not in typed)):
            with contextlib.suppress(FieldError):
                dates[name] = text if as_typed else parse_date(text) or csl.get(name)
    return dates


def _unprotected(value: object) -> object:
    """Remove the braces that Citavi puts around whole values, whose case is right already."""
    whole = _PROTECTED.fullmatch(value) if isinstance(value, str) else None
    return whole[1] if whole else value


def _fields(entry: str, start: int) -> tuple[dict[str, str], str]:
    """Return the values as typed, and the text from where no more fields follow."""
    fields: dict[str, str] = {}
    while name := _NAME.match(entry, start):
        end = next(_ends(entry, name.end()), None)
        if end is None:
            break
        key, value = name[1].strip().lower(), entry[name.end() : end].lstrip()
        start = end
        # `number` is the issue of an article.
        is_issue = key == "number" and entry.lower().startswith("@article")
        variable = "issue" if is_issue else field_name(key) or key
        kind = type_name(entry[1:].partition("{")[0])
        if (mended := mend(variable, _bare(value), kind)) != _bare(value):
            if not mended:
                continue
            value = f"{{{mended}}}"
        if key == "keywords" and key in fields:
            value = f"{{{_bare(fields[key])}, {_bare(value)}}}"
        if _bare(value) or key not in fields:
            fields[key] = value
    return fields, entry[start:].lstrip(", \t\n")


def _ends(entry: str, start: int) -> Iterator[int]:
    depth, quoted = 0, False
    for sign in _SIGN.finditer(entry, start):
        if sign[0] in ",}" and not depth and not quoted:
            yield sign.start()
        depth += (sign[0] == "{") - (sign[0] == "}")
        quoted ^= sign[0] == '"' and not depth


def _bare(value: str) -> str:
    value = value.strip()
    return (value[1:-1] if value.startswith(("{", '"')) else value).strip()


def _with_organisations(value: str) -> str:
    """Put organisations in braces, or "World Health Organization" prints as "Organization, W."."""
    text = " ".join(_bare(value).split())
    if not value.startswith("{") or not _PLAIN_NAME.fullmatch(text):
        return value
    names = [
        f"{{{name}}}" if "," not in name and "." not in name and is_organisation(name) else name
        for name in text.split(" and ")
    ]
    return f"{{{' and '.join(names)}}}"


@dataclass(frozen=True)
class _Entry:
    head: re.Match[str]
    limit: int

    @property
    def key(self) -> str:
        return "" if self._lacks_key else "".join(self.head[3].split())

    @property
    def _lacks_key(self) -> bool:
        """Return whether the first word is a field's name, as in `@book{title = …`."""
        is_macro = self.head[1].lower() == "string"
        return not is_macro and bool(_EQUALS.match(self.head.string, self.head.end()))

    @cached_property
    def end(self) -> int | None:
        return _closing(self.head, self.limit)

    def text(self, key: str | None = None) -> str:
        """Return the entry without the comments after it, where pandoc takes any @ for an entry."""
        end = self.end
        rest = self.head.string[self.head.end() : end - 1 if end else self.limit]
        if self._lacks_key:
            rest = f",{self.head[3]}{rest}"
        # In braces always: pandoc does not know BibTeX's `@book(…)`.
        return f"@{self.head[1]}{{{key or self.key}{rest}}}\n"


def read(file: TextFile, converter: Converter, *, is_export: bool = False) -> EntryList:
    """Find the entries. An export that ignores BibTeX's rules for braces keeps its capitals."""
    heads = list(_heads(file.text))
    if not heads and (stray := re.search(r"(?m)^[ \t]*[^%\s]", file.text)):
        hint = "An entry looks like @book{cite_001, title = {…}}."
        raise unreadable(file.place(stray.end() - 1), "the file holds no BibTeX entry", hint)
    entries: list[_Entry] = []
    macros: dict[str, list[_Entry]] = {}
    for number, head in enumerate(heads, 1):
        entry = _Entry(head, heads[number].start() if number < len(heads) else len(file.text))
        if head[1].lower() == "string":
            macros.setdefault(entry.key.lower(), []).append(entry)
        elif head[1].lower() not in ("comment", "preamble"):
            entries.append(entry)
    by_key = {entry.key: entry for entry in reversed(entries) if entry.key}
    as_typed = is_export and not protects_capitals(entry.text() for entry in entries)
    dialect = ".bibtex" if file.path.suffix.lower() == ".bibtex" else ".bib"

    def excerpt(indexes: Sequence[int]) -> str:
        chosen = [entries[index] for index in indexes]
        # Numbered keys keep two entries with one key apart.
        texts = [entries[index].text(f"{_NUMBERED_KEY}{index}") for index in indexes]
        needed = _needed(chosen, by_key, macros)
        return "".join(prepare(text, as_typed) for text in [*(e.text() for e in needed), *texts])

    def sources(indexes: Sequence[int]) -> list[Source]:
        faults = {index: fault for index in indexes if (fault := _brace_fault(entries[index]))}
        whole = [index for index in indexes if index not in faults]
        references, refused = converter.read_each(whole, excerpt, dialect)
        converted = {reference.get("id"): reference for reference in references}
        faults |= refused
        found = []
        for index in indexes:
            entry = entries[index]
            key, place = entry.key, file.place(entry.head.start(), entry.end or entry.head.end())
            if fields := converted.get(f"{_NUMBERED_KEY}{index}"):
                fields = complete(entry.text(), fields, as_typed)
                found.append(normalise(key, fields, place, converted=True))
            else:
                fault = faults.get(index, "pandoc does not take it for a work")
                found.append(Source.unreadable(key, place, fault))
        return found

    @cache
    def typed(index: int) -> dict[str, str]:
        text = entries[index].text()
        head = _NORMAL_HEAD.match(text)
        return dict(_verbatim_fields(text, head.end()), type=head[1]) if head else {}

    def aliases() -> Iterator[tuple[str, str]]:
        """Yield BibLaTeX's `ids`, in which Better BibTeX lists an item's former keys."""
        for index, entry in enumerate(entries) if _IDS.search(file.text) else ():
            if _IDS.search(file.text, entry.head.end(), entry.limit):
                names = re.findall(r"[^\s,]+", typed(index).get("ids", ""))
                yield from ((name, entry.key) for name in names)

    return EntryList([entry.key for entry in entries], sources, aliases=aliases, typed=typed)


def _verbatim_fields(entry: str, start: int) -> Iterator[tuple[str, str]]:
    while (name := _NAME.match(entry, start)) and (start := next(_ends(entry, name.end()), 0)):
        yield name[1].strip().lower(), _bare(entry[name.end() : start])


def _heads(text: str) -> Iterator[re.Match[str]]:
    """Yield the start of each entry."""
    # An @ that begins a line begins an entry, so one unclosed brace spoils one entry only.
    taken = 0
    last: re.Match[str] | None = None
    for head in _HEAD.finditer(text):
        if head.start() < taken:
            continue
        line = max(text.rfind("\n", taken, head.start()) + 1, taken)
        if text[line : head.start()].strip():
            end = _closing(last, head.start()) if last and last.end() == taken else taken
            if end is None or "%" in text[max(end, line) : head.start()]:
                continue
        yield (last := head)
        taken = head.end()
        if head[1].lower() == "comment":
            taken = _closing(head, len(text)) or taken


def _closing(head: re.Match[str], limit: int) -> int | None:
    depth, quoted = 0, False
    closer = "}" if head[2] == "{" else ")"
    for match in _DELIMITER.finditer(head.string, head.end(), limit):
        sign = match[0]
        if sign == closer and not depth and not (quoted and closer == ")"):
            return match.end()
        if sign.lstrip().startswith("%") and depth:
            # Inside a value, a line that begins with % is text.
            depth += sign.count("{") - sign.count("}")
        depth += (sign == "{") - (sign == "}")
        quoted ^= sign == '"' and not depth
    return None


def _brace_fault(entry: _Entry) -> str | None:
    if (end := entry.end) is None:
        return "a brace in it is never closed"
    if field := _FIELD.search(entry.head.string[end : entry.limit].partition("@")[0]):
        return f"one closing brace too many ends it before its {field[1]}"
    return None


def _needed(
    chosen: list[_Entry], by_key: dict[str, _Entry], macros: dict[str, list[_Entry]]
) -> list[_Entry]:
    """Return the macros and parent entries that these entries use, in file order."""
    needed: dict[int, _Entry] = {}
    waiting = list(chosen)
    while waiting:
        text = waiting.pop().text()
        keys = [key.strip() for listed in _PARENTS.findall(text) for key in listed.split(",")]
        used = [by_key[key] for key in keys if key in by_key]
        used += [macro for name in _MACRO.findall(text) for macro in macros.get(name.lower(), ())]
        for entry in used:
            if entry.head.start() not in needed:
                needed[entry.head.start()] = entry
                waiting.append(entry)
    return [needed[start] for start in sorted(needed)]
