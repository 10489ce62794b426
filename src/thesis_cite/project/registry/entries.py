"""A list file cut into its entries as they are typed, so that versions of it can be joined."""

import json
import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from thesis_cite.bibliography.formats import csl_json
from thesis_cite.bibliography.formats.csl_yaml import find_blocks, find_records
from thesis_cite.core.text import TextFile
from thesis_cite.project.git.repository import Overlap, merge_texts

EVIDENCE_FILE = "evidence.json"

_BIBTEX = re.compile(r"(?m)^[ \t]*@\w+\s*[{(]\s*(?:([^\s,=]+)\s*,)?")
_ROW = re.compile(r'\{\s*"(?:key|claim|quote|kind|page)"\s*:')
_COMMA = re.compile(r"\A((?:\s|#[^\n]*\n)*),")
_BEFORE_KEY = r"""(?im)(\bid["']?\s*:\s*["']?|@\w+\s*[{(]\s*|^[ \t]*["']?(?=\S+:))"""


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
    parts = [_COMMA.sub(r"\1", text[start:end]) for start, end in pairwise(cuts)]
    items = [(key or part.strip(), part) for key, part in zip(keys, parts, strict=True)]
    return Entries(text[: cuts[0]], items, text[cuts[-1] :], separator)
