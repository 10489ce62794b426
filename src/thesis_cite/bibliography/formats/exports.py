"""Which reader an export gets."""

import re
from collections.abc import Callable

from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.formats import (
    bibtex,
    csl_json,
    csl_yaml,
    endnote,
    nbib,
    ris,
    tagged,
    zotero,
)
from thesis_cite.bibliography.formats.ris import read_web_of_science, translate
from thesis_cite.bibliography.model import EntryList
from thesis_cite.bibliography.normalise import normalise
from thesis_cite.core.diagnostics import unreadable
from thesis_cite.core.text import TextFile

Reader = Callable[[TextFile, Converter], EntryList]

FORMATS_HINT = (
    "Export the sources as RIS, BibTeX, BibLaTeX, CSL-JSON, CSL-YAML, EndNote XML or PubMed nbib."
)


def read_bibtex(file: TextFile, converter: Converter) -> EntryList:
    return bibtex.read(file, converter, is_export=True)


def read_ris(file: TextFile, _: Converter) -> EntryList:
    return tagged.entry_list(file, ris.find_records(file), translate)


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
        return EntryList(
            [""], lambda _: [normalise("", fields, file.place(0, len(file.text.rstrip())))]
        )
    return csl_json.entry_list(file, document)


# Each reader with its extensions, and with what shows the format near a file's start.
_FORMATS: tuple[tuple[Reader, str, str], ...] = (
    (read_json, ".json", r'\A\s*+(?:\[\s*+)?\{\s*+"'),
    (endnote.read_xml, ".xml", r"\A\s*+<(?:\?xml|xml|records|!DOCTYPE xml)"),
    (read_ris, ".ris", r"^[ \t]{0,8}TY[ \xa0\t]{1,8}-"),
    (nbib.read, ".nbib", r"^PMID ?- "),
    (read_web_of_science, "", r"^PT [A-Z] *$"),
    (endnote.read_tagged, ".enw", r"^%0 [A-Z]"),
    (read_bibtex, ".bib .bibtex .biblatex", r"^[ \t]*+@[A-Za-z_]++[ \t]*+[{(]"),
    (read_yaml, ".yaml .yml", r"^references:|^- ++\{?(?:id|type|title|author|abstract):"),
)
_BY_EXTENSION = {suffix: reader for reader, listed, _ in _FORMATS for suffix in listed.split()}
_HEAD = 200_000


def reader_for(file: TextFile) -> Reader:
    """Choose a reader by the file's content and extension.

    Raises InputError for a file in no known format.
    """
    head = file.text[:_HEAD]
    starts = {r: m.start() for r, _, sign in _FORMATS if (m := re.search(sign, head, re.MULTILINE))}
    named = _BY_EXTENSION.get(file.path.suffix.lower())
    if named and (named in starts or not starts):
        return named
    if starts:
        return min(starts, key=starts.__getitem__)
    raise unreadable(file.place(0), "the file is in no known bibliography format", FORMATS_HINT)
