"""Picks the reader for an export, and saves the sound entries of one with bad syntax."""

import json
import re
from collections.abc import Callable
from dataclasses import replace

from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.formats import bibtex, csl_json, csl_yaml, endnote, nbib, ris, zotero
from thesis_cite.bibliography.formats.csl_json import LIST_KEYS
from thesis_cite.bibliography.formats.tagged import entry_list
from thesis_cite.bibliography.model import EntryList
from thesis_cite.bibliography.normalise import normalise
from thesis_cite.core.diagnostics import Diagnostic, InputError, unreadable
from thesis_cite.core.text import TextFile
from thesis_cite.core.yaml import compose

Reader = Callable[[TextFile, Converter], EntryList]

FORMATS_HINT = (
    "Export the sources as RIS, BibTeX, BibLaTeX, CSL-JSON, CSL-YAML, EndNote XML or PubMed nbib."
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
        return zotero.entry_list(file, document)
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


#: The file without its broken entries, each line in its place, and the fault in each of those.
Salvaged = tuple[TextFile, list[Diagnostic]]
Salvager = Callable[[TextFile], Salvaged]

_JSON_LIST = re.compile(rf'\A\s*\[|"(?:{"|".join(LIST_KEYS)})"\s*:\s*\[')
_JSON_END = re.compile(r"\s*(?:,\s*)?(?:(\])|\Z)")
_YAML_END = re.compile(r"(?m)^(?:\.\.\.|---|[\w-]+:)")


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
