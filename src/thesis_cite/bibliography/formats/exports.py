"""Reads an export in any format, and saves the sound entries of one with bad syntax."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.formats import bibtex, csl_json, csl_yaml, docx, endnote, nbib, ris
from thesis_cite.bibliography.formats.csl_json import LIST_KEYS
from thesis_cite.bibliography.formats.docx_citations import Citations
from thesis_cite.bibliography.formats.tagged import entry_list
from thesis_cite.bibliography.model import EntryList, Source
from thesis_cite.bibliography.normalise import FlawedSource, normalise, tidy, tidy_links
from thesis_cite.core.codes import Code, Severity
from thesis_cite.core.diagnostics import Diagnostic, InputError, unreadable
from thesis_cite.core.identifiers import DOI
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile, read_text, refuse_conflict
from thesis_cite.core.yaml import compose

Reader = Callable[[TextFile, Converter], EntryList]

FORMATS_HINT = (
    "Export the sources as RIS, BibTeX, BibLaTeX, CSL-JSON, CSL-YAML, EndNote XML or PubMed nbib."
)
# Record numbers, addresses, DOIs, UUIDs, and the IDs of Zotero, Mendeley and Web of Science.
_NO_KEY = regex(
    rf"\d+|\w+://.*|{DOI}|[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}"
    r"|\d+/[A-Z0-9]{8}|ITEM-\d+|(?:WOS|ISI):.*|.*\s.*"
)


def read_bibtex(file: TextFile, converter: Converter) -> EntryList:
    return bibtex.read(file, converter, is_export=True)


def read_ris(file: TextFile, _: Converter) -> EntryList:
    return entry_list(file, ris.find_records(file), ris.translate)


def read_yaml(file: TextFile, converter: Converter) -> EntryList:
    blocks = csl_yaml.find_blocks(file)
    return csl_yaml.entry_list([e for b in blocks for e in csl_yaml.find_records(b)], converter)


def read_json(file: TextFile, _: Converter) -> EntryList:
    document = csl_json.parse(file)
    if document.zotero:
        return csl_json.zotero_entries(file, document)
    if "title" in document.members and not document.ids:
        # One work without an ID, as a DOI resolver gives it.
        fields = csl_json.VALUES.decode(document.text)
        return EntryList([""], lambda _: [normalise("", fields, file.whole)])
    return csl_json.entry_list(file, document)


# Each reader with its extensions, and with what shows the format near a file's start.
_FORMATS: tuple[tuple[Reader, str, str], ...] = (
    (read_json, ".json", r'\A\s*+(?:\[\s*+)?\{\s*+"'),
    (endnote.read_xml, ".xml", r"\A\s*+<(?:\?xml|xml|records|!DOCTYPE xml)"),
    (read_ris, ".ris", r"^[ \t]{0,8}TY[ \xa0\t]{1,8}-"),
    (nbib.read, ".nbib", r"^PMID ?- "),
    (ris.read_web_of_science, "", r"^PT [A-Z] *$"),
    (endnote.read_tagged, ".enw", r"^%0 [A-Z]"),
    (read_bibtex, ".bib .bibtex .biblatex", r"^[ \t]*+@[A-Za-z_]++[ \t]*+[{(]"),
    (read_yaml, ".yaml .yml", r"^references:|^- ++\{?(?:id|type|title|author|abstract):"),
)
_BY_EXTENSION = {suffix: reader for reader, listed, _ in _FORMATS for suffix in listed.split()}
_HEAD = 200_000


def reader_for(file: TextFile) -> Reader:
    """Choose a reader by content and extension. Raises InputError for an unknown format."""
    head = file.text[:_HEAD]
    starts = {r: m.start() for r, _, sign in _FORMATS if (m := re.search(sign, head, re.MULTILINE))}
    named = _BY_EXTENSION.get(file.path.suffix.lower())
    if named and (named in starts or not starts):
        return named
    if starts:
        return min(starts, key=starts.__getitem__)
    raise unreadable(file.whole, "the file is in no known bibliography format", FORMATS_HINT)


@dataclass(frozen=True)
class Export:
    #: One for each record that can be read, in file order. `id` is its citation key, or empty.
    sources: list[Source]
    #: Errors for the records that are left out; warnings for those that came in mended.
    faults: list[Diagnostic]
    #: Pairs of another key that a CSL entry answers to, and that entry's own key.
    aliases: list[tuple[str, str]]


def read_export(
    path: Path, pandoc: Pandoc, lang: str | None = None, *, is_own: bool = False
) -> Export:
    """Read the records of an export. Raises InputError for a file that holds none.

    `lang` is the project's language. A file that `is_own` is read exactly as a build reads it.
    """
    if path.suffix.lower() in docx.SUFFIXES:
        return _read_word(path)
    # Without its bytes: EndNote writes one long line, in which saved columns are slow to count.
    file = TextFile(path, read_text(path).text)
    refuse_conflict(file)
    reader = reader_for(file)
    is_bibtex = reader is read_bibtex
    reader = bibtex.read if is_bibtex and is_own else reader
    entries, faults = _find_entries(file, reader, Converter(pandoc, lang))
    if not entries.ids and not faults:
        raise unreadable(file.place(0), "the file holds no sources", FORMATS_HINT)
    sources = []
    for source in entries.read(range(len(entries.ids))):
        if source.problems:
            faults.append(_fault(source))
        if isinstance(source, FlawedSource) or not source.problems:
            # In BibTeX even a number is a key that texts cite.
            key = source.id if is_bibtex else _citation_key(source)
            kept = source if is_own else replace(source, csl=tidy_links(source.csl))
            sources.append(tidy(key, kept))
    faults.sort(key=lambda fault: fault.line or 0)
    return Export(sources, faults, list(entries.aliases()))


def _read_word(path: Path) -> Export:
    """Read the works that the citations of a Word file hold, and those of Word's own list."""
    file = docx.WordFile(path)
    found = Citations(file)
    found.add_uncited()
    if not found.works and not found.faults:
        message = "the file holds no citations of Zotero, Mendeley, EndNote, Citavi or Word"
        hint = f"For citations that are typed as text: thesis-cite init DIR --from {path.name}"
        raise unreadable(file.whole, message, hint)
    pairs = list(map(cleaned, found.works))
    faults = [*found.faults, *(fault for _, flaws in pairs for fault in flaws)]
    return Export([source for source, _ in pairs], sorted(faults, key=lambda f: f.line or 0), [])


def cleaned(source: Source) -> tuple[Source, list[Diagnostic]]:
    """Return a work of a Word file as it is to be registered, and a warning if it was mended."""
    kept = replace(source, csl=tidy_links(source.csl))
    return tidy(_citation_key(source), kept), [_fault(source)] if source.problems else []


def _find_entries(
    file: TextFile, reader: Reader, converter: Converter
) -> tuple[EntryList, list[Diagnostic]]:
    try:
        return reader(file, converter), []
    except InputError as error:
        if reader not in (read_json, read_yaml):
            raise
        rest, faults = salvage_json(file) if reader is read_json else salvage_yaml(file)
        if not faults:
            raise
        try:
            entries = reader(rest, converter)
        except InputError:
            raise error from None
        if not entries.ids:
            raise
    return entries, [
        replace(fault, code=Code.INVALID_SOURCE, message=f"a record is left out: {fault.message}")
        for fault in faults
    ]


def _fault(source: Source) -> Diagnostic:
    name, problems = source.id or "a record", "; ".join(source.problems)
    if not isinstance(source, FlawedSource):
        hint = "Correct it and import the file again; the other sources keep their IDs."
        message = f"{name} is left out: {problems}"
        return Diagnostic(Code.INVALID_SOURCE, source.place, message, hint)
    hint = "Check its entry in the bibliography."
    if source.rejected:
        hint += " The text that cannot be printed is kept there, under `annote`."
    message = f"{name} is imported, but {problems}"
    return Diagnostic(Code.INVALID_SOURCE, source.place, message, hint, Severity.WARNING)


def _citation_key(source: Source) -> str:
    keys = (source.id, source.csl.get("citation-key", ""))
    return next((key for key in keys if key and not _NO_KEY.fullmatch(key)), "")


#: The file without its broken entries, each line in its place, and the fault in each of those.
Salvaged = tuple[TextFile, list[Diagnostic]]

_JSON_LIST = regex(rf'\A\s*\[|"(?:{"|".join(LIST_KEYS)})"\s*:\s*\[')
_JSON_END = regex(r"\s*(?:,\s*)?(?:(\])|\Z)")
_YAML_END = regex(r"(?m)^(?:\.\.\.|---|[\w-]+:)")


def salvage_yaml(file: TextFile) -> Salvaged:
    text = file.text
    if not (first := re.search(r"(?m)^( *)-(?= |$)", text)):
        return file, []
    starts = [match.start() for match in re.finditer(rf"(?m)^{first[1]}-(?= |$)", text)]
    end = found.start() if (found := _YAML_END.search(text, starts[-1])) else len(text)
    parts: list[str] = [text[: starts[0]]]
    faults: list[Diagnostic] = []
    for start, stop in zip(starts, [*starts[1:], end], strict=True):
        parts.append(text[start:stop])
        try:
            compose(file, start, stop)
        except InputError as error:
            # The anchor may stand in an earlier entry.
            if "undefined alias" not in error.diagnostics[0].message:
                faults += error.diagnostics
                parts[-1] = _blank(parts[-1])
    return replace(file, text="".join(parts) + text[end:]), faults


def salvage_json(file: TextFile) -> Salvaged:
    text = file.text
    opening = _JSON_LIST.search(text)
    if not opening or (first := text.find("{", opening.end())) < 0:
        return file, []
    indent = re.match(r"[ \t]*", text[text.rfind("\n", 0, first) + 1 : first])
    # In `[{` the later entries stand anywhere up to the first one's column.
    column = first - text.rfind("\n", 0, first) - 1
    lead = indent[0] if indent and len(indent[0]) == column else r"[ \t]{0,1}"
    later = re.compile(rf"(?m)^{lead}(?:\}}?, ?)?(\{{)").finditer(text, first + 1)
    starts = [first, *(match.start(1) for match in later)]
    if len(starts) == 1:
        return file, []
    parts: list[str] = [text[:first]]
    faults: list[Diagnostic] = []
    for start, stop in zip(starts, [*starts[1:], len(text)], strict=True):
        entry = csl_json.without_trailing_commas(text[start:stop])
        try:
            end = csl_json.VALUES.raw_decode(entry)[1]
            if not (rest := _JSON_END.match(entry, end)):
                raise json.JSONDecodeError("Text after the end of the entry", entry, end)
        except json.JSONDecodeError as error:
            offset = start + min(error.pos, len(entry.rstrip()))
            faults += csl_json.syntax_error(file, error, offset).diagnostics
            parts.append(_blank(entry))
        except RecursionError:
            return file, []
        else:
            parts.append(f"{entry[:end]},{_blank(entry[end:])}")
            if rest[1] and stop < len(text):
                # Another list follows, and its entries may be sources or anything else.
                return file, []
    closing = "]" if opening[0].strip() == "[" else "]}"
    return replace(file, text="".join(parts) + closing), faults


def _blank(text: str) -> str:
    return "\n" * text.count("\n")
