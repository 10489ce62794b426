"""The records of a reference manager's or a database's export, as sources."""

import re
from bisect import bisect_right
from dataclasses import dataclass, replace
from pathlib import Path

from thesis_cite.bibliography import Source
from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.formats import bibtex, exported, salvage, unreadable
from thesis_cite.bibliography.model import EntryList
from thesis_cite.bibliography.normalise import Flawed
from thesis_cite.bibliography.tidy import tidy, tidy_links
from thesis_cite.diagnostics import Code, Diagnostic, InputError, Place, Severity
from thesis_cite.pandoc import Pandoc
from thesis_cite.storage.text import TextFile, read_text, refuse_conflict

_SALVAGERS: dict[exported.Reader, salvage.Salvager] = {
    exported.read_json: salvage.salvage_json,
    exported.read_yaml: salvage.salvage_yaml,
}
# Record numbers, addresses, DOIs, UUIDs, and the IDs of Zotero, Mendeley and Web of Science.
_NO_KEY = re.compile(
    r"\d+|\w+://.*|10\.\d{4,9}/.*|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\d+/[A-Z0-9]{8}|ITEM-\d+|(?:WOS|ISI):.*|.*\s.*"
)
_MAX_EXCERPT = 2000


@dataclass(frozen=True)
class Export:
    #: One for each record that can be read, in file order. `id` is its citation key, or empty.
    sources: list[Source]
    #: Errors for the records that are left out; warnings for those that came in mended.
    faults: list[Diagnostic]
    #: Pairs of another key that a CSL entry answers to, and that entry's own key.
    aliases: list[tuple[str, str]]


class _ExportFile(TextFile):
    """EndNote writes a library on one line, of which each record's place would hold a copy."""

    def place(self, offset: int) -> Place:
        line = bisect_right(self._line_starts, offset)
        start, end = [*self._line_starts[line - 1 : line + 1], len(self.text)][:2]
        if end - start <= _MAX_EXCERPT:
            return super().place(offset)
        return Place(self.name, line, offset - start + 1)


def read_export(
    path: Path, pandoc: Pandoc, lang: str | None = None, *, is_own: bool = False
) -> Export:
    """Raises InputError for a file that holds no export.

    `lang` is the project's language. A file that `is_own` is read exactly as a build reads it.
    """
    file = _ExportFile(path, read_text(path).text)
    refuse_conflict(file)
    reader = exported.reader_for(file)
    is_bibtex = reader is exported.read_bibtex
    reader = bibtex.read if is_bibtex and is_own else reader
    entries, faults = _find_entries(file, reader, Converter(pandoc, lang))
    if not entries.ids and not faults:
        raise unreadable(file.place(0), "the file holds no sources", exported.FORMATS_HINT)
    sources = []
    for source in entries.read(range(len(entries.ids))):
        if source.problems:
            faults.append(_fault(source))
        if isinstance(source, Flawed) or not source.problems:
            # In BibTeX even a number is a key that texts cite.
            key = source.id if is_bibtex else _citation_key(source)
            sources.append(
                tidy(key, source if is_own else replace(source, csl=tidy_links(source.csl)))
            )
    faults.sort(key=lambda fault: fault.line or 0)
    return Export(sources, faults, list(entries.aliases()))


def _find_entries(
    file: TextFile, reader: exported.Reader, converter: Converter
) -> tuple[EntryList, list[Diagnostic]]:
    try:
        return reader(file, converter), []
    except InputError as error:
        rest, faults = _SALVAGERS[reader](file) if reader in _SALVAGERS else (file, [])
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
    if not isinstance(source, Flawed):
        hint = "Correct it and import the file again; the other sources keep their IDs."
        return Diagnostic(
            Code.INVALID_SOURCE, source.place, f"{name} is left out: {problems}", hint
        )
    hint = "Check its entry in the bibliography."
    if source.rejected:
        hint += " The text that cannot be printed is kept there, under `annote`."
    message = f"{name} is imported, but {problems}"
    return Diagnostic(Code.INVALID_SOURCE, source.place, message, hint, Severity.WARNING)


def _citation_key(source: Source) -> str:
    keys = (source.id, source.csl.get("citation-key", ""))
    return next((key for key in keys if key and not _NO_KEY.fullmatch(key)), "")
