"""BibTeX and BibLaTeX. We only find the entries; pandoc reads those that are asked for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from thesis_cite.bibliography.convert import Converter
from thesis_cite.bibliography.formats import unreadable
from thesis_cite.bibliography.formats.bibtex_dialects import complete, prepare, protects_capitals
from thesis_cite.bibliography.model import EntryList, Source
from thesis_cite.bibliography.normalise import normalise
from thesis_cite.storage.text import TextFile

# Scopus makes keys of names, with their spaces.
_HEAD = re.compile(
    r"@[ \t]*([A-Za-z][A-Za-z_]*)\s*([{(])(?>(?:\s|%.*)*)([^\n,{}=%@]{1,200}+(?=,)|[^\s,{}=]*+)"
)
_DELIMITER = re.compile(r'\\.|^[ \t]*%.*|[{}")]', re.MULTILINE)
_PARENTS = re.compile(r'(?i)\b(?:crossref|xdata)\s*=\s*[{"]([^{}"]*)')
_MACRO = re.compile(r'[=#]\s*([^\s,{}"#=()]+)')
_EQUALS = re.compile(r"\s*=")
_FIELD = re.compile(r'(?m)^[\s,]{0,40}([\w-]+)\s*=\s*[{"\d]')


@dataclass(frozen=True)
class _Entry:
    head: re.Match[str]
    limit: int

    @property
    def key(self) -> str:
        return "" if self._lacks_key else "".join(self.head[3].split())

    @property
    def _lacks_key(self) -> bool:
        """In `@book{title = …` the first word is no key."""
        is_macro = self.head[1].lower() == "string"
        return not is_macro and bool(_EQUALS.match(self.head.string, self.head.end()))

    @property
    def end(self) -> int | None:
        return _closing(self.head, self.limit)

    def text(self, key: str | None = None) -> str:
        """Without the comments after it, in which pandoc would take any @ for an entry."""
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
        raise unreadable(file.place(stray.start()), "the file holds no BibTeX entry", hint)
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
        texts = [entries[index].text(_stand_in(index)) for index in indexes]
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
            key, place = entries[index].key, file.place(entries[index].head.start())
            if fields := converted.get(_stand_in(index)):
                fields = complete(entries[index].text(), fields, as_typed)
                found.append(normalise(key, fields, place, converted=True))
            else:
                fault = faults.get(index, "pandoc does not take it for a work")
                found.append(Source(key, {"id": key}, place, (fault,)))
        return found

    return EntryList([entry.key for entry in entries], sources)


def _stand_in(index: int) -> str:
    return f"thesis-cite-entry-{index}"


def _heads(text: str) -> Iterator[re.Match[str]]:
    """An @ that begins a line begins an entry, so one unclosed brace spoils one entry only."""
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
    """The macros and parent entries that these entries use, in file order."""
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
