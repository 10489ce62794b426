"""Lists of entries as they are typed. Changes are spliced in or merged, so all else stays."""

import contextlib
import json
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from thesis_cite.bibliography.convert import as_markdown, is_markdown_name
from thesis_cite.bibliography.formats import csl_json
from thesis_cite.bibliography.formats.csl_json import parse
from thesis_cite.bibliography.formats.csl_yaml import find_blocks, find_entries, find_records
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.normalise import is_from_zotero
from thesis_cite.bibliography.variables import NAMES, TEXTS
from thesis_cite.core.diagnostics import InputError, UsageError
from thesis_cite.core.files import EVIDENCE_FILE
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile, refuse_conflict
from thesis_cite.core.workspace import Workspace
from thesis_cite.core.yaml import Value
from thesis_cite.markdown.edits import Edit, apply_edits
from thesis_cite.markdown.verbatim import Span, blank
from thesis_cite.project.git.repository import Overlap, merge_texts

_DECODER = json.JSONDecoder(strict=False)
_NAME = regex(r'[\s,{]*("(?:[^"\\]|\\.)*")\s*:\s*')
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_COMMA = regex(r"(?:\s|#.*)*,[ \t]*")
_COMMENT = regex(r"(?<!\S)#.*")
_EMPTY_DOCUMENT = regex(r"(?m)^\.\.\.[ \t]*$|\Z")
_BIBTEX = regex(r"(?m)^[ \t]*@\w+\s*[{(]\s*(?:([^\s,=]+)\s*,)?")
_ROW = regex(r'\{\s*"(?:key|claim|quote|kind|page)"\s*:')
_LEADING_COMMA = regex(r"\A((?:\s|#[^\n]*\n)*),")
# What Better BibTeX writes for a collection without items.
_EMPTY_EXPORTS = ("[\n\n]\n", "---\nreferences:\n...\n")
_BEFORE_KEY = r"""(?im)(\bid["']?\s*:\s*["']?|@\w+\s*[{(]\s*|^[ \t]*["']?(?=\S+:))"""


class JsonList:
    def __init__(self, file: TextFile) -> None:
        self.file = file
        self._document = document = parse(file)
        self._spans = list(zip(document.starts, document.ends, strict=True))
        self.ids = set(document.ids)
        self.is_csl = "citations" not in document.members

    def entries(self) -> list[tuple[str, Csl]]:
        text = self._document.text
        pairs = zip(self._document.ids, self._document.starts, strict=True)
        return [(key, _DECODER.raw_decode(text, start)[0]) for key, start in pairs if key]

    def append(self, entries: Sequence[Csl]) -> Iterator[Edit]:
        text, end = self.file.text, self._document.list_end
        gap = self._gap_before(self._spans[-1][0]) if self._spans else "\n  "
        is_spread = not self._spans or "\n" in text[slice(*self._spans[-1])]
        step = (gap.lstrip("\n") or "  ")[:4] if is_spread else None
        listed = f",{gap}".join(_as_json(entry, step).replace("\n", gap) for entry in entries)
        if self._spans and end is None:  # the file is one entry
            yield Edit(self._spans[0][0], self._spans[0][0], "[")
            yield Edit(self._spans[0][1], self._spans[0][1], f",{gap}{listed}]")
        elif self._spans:
            yield Edit(self._spans[-1][1], self._spans[-1][1], f",{gap}{listed}")
        elif end is None:
            yield Edit(0, len(text), f"[{gap}{listed}\n]\n")
        else:
            yield Edit(len(text[:end].rstrip()), end, f"{gap}{listed}\n")

    def drop(self, keys: set[str]) -> Iterator[Edit]:
        ids, spans = self._document.ids, self._spans
        first = next((index for index, key in enumerate(ids) if key not in keys), None)
        if first is None and self._document.list_end is None:
            yield Edit(*spans[0], "[]")
        elif first is None:
            yield Edit(len(self.file.text[: spans[0][0]].rstrip()), self._document.list_end or 0)
        else:
            yield Edit(spans[0][0], spans[first][0])
            later = (index for index in range(first + 1, len(ids)) if ids[index] in keys)
            yield from (Edit(spans[index - 1][1], spans[index][1]) for index in later)

    def set_fields(self, key: str, fields: Mapping[str, Any]) -> Iterator[Edit]:
        text, new = self._document.text, dict(fields)
        position, gap = self._spans[self._document.ids.index(key)][0], " "
        while member := _NAME.match(text, position):
            position = _DECODER.raw_decode(text, member.end())[1]
            gap = self._gap_before(member.start(1))
            if (name := _DECODER.decode(member[1])) in new:
                yield Edit(member.end(), position, _as_json(new.pop(name)))
        members = "".join(f",{gap}{_as_json(name)}: {_as_json(new[name])}" for name in new)
        yield Edit(position, position, members)

    def _gap_before(self, offset: int) -> str:
        line = self.file.text[self.file.text.rfind("\n", 0, offset) + 1 : offset]
        return " " if line.strip() else f"\n{line}"


def _as_json(value: Any, indent: str | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


class YamlList:
    def __init__(self, file: TextFile) -> None:
        self.file = file
        self._text = file.text
        self._blocks = find_blocks(file)
        self._entries = [(k, e, block) for block in self._blocks for k, e in find_entries(block)]
        self.ids = {key for key, _, _ in self._entries}

    def entries(self) -> list[tuple[str, Csl]]:
        return [(key, entry.plain()) for key, entry, _ in self._entries]

    def append(self, entries: Sequence[Csl]) -> Iterator[Edit]:
        entries = list(map(_escaped, entries))
        block = self._blocks[-1] if self._blocks else None
        if block is None:
            end = next(_EMPTY_DOCUMENT.finditer(self._text)).start()
            yield self._lines_at(end, ["references:", *_items(entries, "")])
        elif not block.node.value or not (block.is_list or block.is_mapping):
            yield from self._fill(block, entries)
        elif block.is_flow:
            last = [*(block.elements() if block.is_list else (v for _, v in block.pairs()))][-1]
            listed = (_flow(e) if block.is_list else f"{e['id']}: {_flow(e)}" for e in entries)
            yield Edit(last.end, last.end, "".join(f",\n  {entry}" for entry in listed))
        elif block.is_list:
            yield self._lines_after(block, _items(entries, self._indent(block.start)))
        else:
            indent = self._indent(block.start)
            named = ([f"{indent}{e['id']}:", *_fields(e, indent + "  ")] for e in entries)
            yield self._lines_after(block, [line for lines in named for line in lines])

    def drop(self, keys: set[str]) -> Iterator[Edit]:
        """Remove entries, but keep the comments in them."""
        for key, entry, block in self._entries:
            if key not in keys:
                continue
            names = (name for name, value in block.pairs() if value.node is entry.node)
            start = next(names, entry).start
            if block.is_flow:
                comma = _COMMA.match(self._text, entry.end)
                span = start, comma.end() if comma else entry.end
                yield Edit(*span, self._comments(entry, span, " ", self._indent(start)))
                continue
            if block.is_list:
                dashes = re.finditer(r"(?m)^[ \t]*-(?=\s)", self._text[:start])
                start = max((dash.start() for dash in dashes), default=start)
            span = self._text.rfind("\n", 0, start) + 1, self._line_end(entry.end)
            yield Edit(*span, self._comments(entry, span))

    def set_fields(self, key: str, fields: Mapping[str, Any]) -> Iterator[Edit]:
        entry = next(entry for found, entry, _ in self._entries if found == key)
        pairs = {str(name.node.value): (name, value) for name, value in entry.pairs()}
        fields = _escaped(fields)
        for name in fields.keys() & pairs.keys():
            written, value = pairs[name]
            span = written.start, max(value.end, written.end + 1)
            comments = self._comments(entry, span, after=self._indent(written.start))
            yield Edit(*span, comments + _flow({name: fields[name]})[1:-1])
        new = {name: value for name, value in fields.items() if name not in pairs}
        if new and entry.is_flow:
            end = [value for _, value in entry.pairs()][-1].end
            yield Edit(end, end, ", " + _flow(new)[1:-1])
        elif new:
            yield self._lines_after(entry, _fields(new, self._indent(next(entry.pairs())[0].start)))

    def _fill(self, block: Value, entries: Sequence[Csl]) -> Iterator[Edit]:
        """Put the entries in place of `[]`, `null` or nothing."""
        before = self._text[self._text.rfind("\n", 0, block.start) + 1 : block.start]
        yield Edit(block.start - (len(before) - len(before.rstrip())), block.end)
        yield self._lines_at(self._line_end(block.end), _items(entries, ""))

    def _comments(self, entry: Value, span: Span, before: str = "", after: str = "") -> str:
        """Return the comments in a part of an entry, each on a line of its own."""
        bare = blank(self._text, entry.scalar_spans())
        return "".join(f"{before}{comment}\n{after}" for comment in _COMMENT.findall(bare, *span))

    def _lines_after(self, value: Value, lines: Sequence[str]) -> Edit:
        return self._lines_at(self._line_end(value.end), lines)

    def _lines_at(self, offset: int, lines: Sequence[str]) -> Edit:
        gap = "\n" * (offset > 0 and self._text[offset - 1] != "\n")
        return Edit(offset, offset, gap + "".join(f"{line}\n" for line in lines))

    def _line_end(self, offset: int) -> int:
        if offset and self._text[offset - 1] == "\n":  # a block scalar holds its last line end
            return offset
        return self._text.find("\n", offset) + 1 or len(self._text)

    def _indent(self, offset: int) -> str:
        return " " * (offset - self._text.rfind("\n", 0, offset) - 1)


def _escaped(entry: Mapping[str, Any]) -> Csl:
    def in_name(part: Any) -> Any:
        return as_markdown(part, keep_quotes='"' in part) if is_markdown_name(part) else part

    def escape(name: str, value: Any) -> Any:
        if name in NAMES:
            return [{key: in_name(part) for key, part in person.items()} for person in value]
        return as_markdown(value, keep_quotes=name == "note") if name in TEXTS else value

    return {name: escape(name, value) for name, value in entry.items()}


def _items(entries: Sequence[Csl], indent: str) -> list[str]:
    lines = []
    for entry in entries:
        first, *rest = _fields(entry, indent + "  ")
        lines += [f"{indent}- {first.lstrip()}", *rest]
    return lines


def _fields(fields: Mapping[str, Any], indent: str) -> list[str]:
    lines = []
    for name, value in fields.items():
        if name in NAMES and len(value) > 1:
            lines += [f"{name}:", *(f"- {_flow(person)}" for person in value)]
        elif isinstance(value, str):
            lines.append(_as_yaml({name: value}, flow=False))
        else:
            lines.append(f"{name}: {_flow(value)}")
    return [indent + line for line in lines]


def _flow(value: Any) -> str:
    return _as_yaml(value, flow=True)


def _as_yaml(value: Any, *, flow: bool) -> str:
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": 10**9}
    text: str = yaml.dump(value, Dumper=_DUMPER, default_flow_style=flow, **options)
    return text.rstrip("\n")


SourceList = YamlList | JsonList


@dataclass
class Pending:
    """Holds the staged changes to the entries, by ID."""

    added: dict[str, Csl] = field(default_factory=dict)
    fields: dict[str, dict[str, Any]] = field(default_factory=dict)
    dropped: set[str] = field(default_factory=set)


def open_list(path: Path, workspace: Workspace | None = None) -> SourceList | None:
    """Open a list for writing. A missing file is empty.

    Return None for a read-only format, and for an export that Zotero may write again at any time.
    """
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        return None
    file = (workspace or Workspace()).read(path) if path.exists() else TextFile(path, "")
    refuse_conflict(file)
    found = list_of(file)
    is_csl = isinstance(found, YamlList) or found.is_csl
    return found if is_csl and not _is_export(found) else None


def _is_export(found: SourceList) -> bool:
    text = found.file.text
    if "citation-key" not in text and "//zotero.org/" not in text:
        return text in _EMPTY_EXPORTS
    entries = found.entries()
    return bool(entries) and all(is_from_zotero(entry) for _, entry in entries)


def is_read_only(path: Path) -> bool:
    """Tell whether a bibliography is another program's to write, or the writer's alone."""
    with contextlib.suppress(InputError):
        return open_list(path) is None
    return False


def changed_text(found: SourceList, pending: Pending, added: Sequence[Csl]) -> str:
    """Return the text with the changes. Raises UsageError if they cannot be made in place."""
    fields = {key: new for key, new in pending.fields.items() if key in found.ids}
    dropped = pending.dropped & found.ids
    edits = [edit for key, new in fields.items() for edit in found.set_fields(key, new)]
    edits += found.drop(dropped) if dropped else ()
    text = apply_edits(found.file.text, edits)

    def untouched(key: str, entry: Csl) -> tuple[str, Csl]:
        return key, {name: v for name, v in entry.items() if name not in fields.get(key, ())}

    with contextlib.suppress(InputError):
        if added:
            rest = list_of(TextFile(found.file.path, text)) if edits else found
            text = apply_edits(text, rest.append(added))
        # The result is parsed again, to make sure that the edits changed nothing else.
        is_ended = found.file.text.endswith("\n")
        before = found.entries() if is_ended else _entries(found.file.path, found.file.text)
        kept = [untouched(*pair) for pair in before if pair[0] not in dropped]
        after = [untouched(*pair) for pair in _entries(found.file.path, text)]
        new_ids = [key for key, _ in after[len(kept) :]]
        if after[: len(kept)] == kept and new_ids == [entry["id"] for entry in added]:
            return text
    message = f"{found.file.name} is laid out in a way that cannot be changed in place"
    hint = 'Write it as a plain list under "references:", without anchors, or edit it by hand.'
    raise UsageError(message, hint)


def list_of(file: TextFile) -> SourceList:
    return JsonList(file) if file.path.suffix.lower() == ".json" else YamlList(file)


def _entries(path: Path, text: str) -> list[tuple[str, Csl]]:
    """Parse the entries with a last line end, which would else change a final block scalar."""
    return list_of(TextFile(path, text.removesuffix("\n") + "\n")).entries()


@dataclass(frozen=True)
class Entries:
    """Holds a list file as pairs of a key and a text, which begins with the comments above it."""

    head: str
    items: Sequence[tuple[str, str]] = ()
    tail: str = ""
    separator: str = ""

    def text(self) -> str:
        return self.head + self.separator.join(text for _, text in self.items) + self.tail

    def adding(self, other: "Entries", keys: Container[str]) -> "Entries":
        """Add those of the keys that are lacking, each before what follows it in the other."""
        items = list(self.items)
        position = len(items)
        for key, text in reversed(other.items):
            present = [name for name, _ in items]
            if key in present:
                position = present.index(key)
            elif key in keys:
                items.insert(position, (key, text))
        return replace(self if self.items or not items else other, items=items)

    def merged(self, base: "Entries", other: "Entries") -> "Entries":
        """Make the changes that lead from the base to the other. Raise Overlap where they clash."""
        old, new = dict(base.items), dict(other.items)
        items = []
        for key, text in self.items:
            if key not in old:
                items.append((key, text))
            elif key in new:
                items.append((key, merge_texts(old[key], text, new[key])))
            elif text.split() != old[key].split():
                raise Overlap
        result = replace(self, items=items)
        if base.items and self.items and other.items:
            head = merge_texts(base.head, self.head, other.head)
            result = replace(result, head=head, tail=merge_texts(base.tail, self.tail, other.tail))
        return result.adding(other, new.keys() - old.keys())


def renamed(item: tuple[str, str], names: Mapping[str, str]) -> tuple[str, str]:
    key, text = item
    new = names.get(key, key)
    pattern = rf"{_BEFORE_KEY}{re.escape(key)}(?![\w-])"
    return new, re.sub(pattern, lambda match: match[1] + new, text, count=1)


def split_entries(path: Path, text: str) -> Entries:
    """Cut a list into entries; another format is one item. Raises InputError if unreadable."""
    file = TextFile(path, text if text.endswith("\n") else text + "\n")
    text, suffix = file.text, path.suffix.lower()
    if not text.strip():
        return Entries("")
    if path.name == EVIDENCE_FILE:
        starts = [match.start() for match in _ROW.finditer(text)]
        rows = [json.JSONDecoder().raw_decode(text, start) for start in starts]
        keys = [json.dumps(row, sort_keys=True) for row, _ in rows]
        return _cut(text, starts[:1], keys, [end for _, end in rows], ",")
    if suffix == ".json":
        document = csl_json.parse(file)
        return _cut(text, document.starts[:1], document.ids, document.ends, ",")
    if suffix in (".yaml", ".yml"):
        blocks = find_blocks(file)
        records = [record for block in blocks for record in find_records(block)]
        is_flow = bool(records) and blocks[0].is_flow
        starts = [block.start + is_flow for block in blocks[:1]]
        keys, ends = [key for key, _ in records], [entry.end for _, entry in records]
        return _cut(text, starts, keys, ends, "," * is_flow)
    found = list(_BIBTEX.finditer(text))
    if not found:
        return Entries("", [("", text)])
    starts = [match.start() for match in found]
    ends = [len(text[:start].rstrip()) for start in [*starts[1:], len(text)]]
    return _cut(text, starts[:1], [match[1] or "" for match in found], ends, "")


def _cut(
    text: str, first: Sequence[int], keys: Sequence[str], ends: Sequence[int], separator: str
) -> Entries:
    if not keys:
        return Entries(text)
    if separator:
        cuts = [len(text[: first[0]].rstrip()), *ends]
    else:
        cuts = [text.rfind("\n", 0, first[0]) + 1, *(text.index("\n", end - 1) + 1 for end in ends)]
    parts = [_LEADING_COMMA.sub(r"\1", text[start:end]) for start, end in pairwise(cuts)]
    items = [(key or part.strip(), part) for key, part in zip(keys, parts, strict=True)]
    return Entries(text[: cuts[0]], items, text[cuts[-1] :], separator)
