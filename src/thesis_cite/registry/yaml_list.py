"""Changes to a CSL-YAML file, spliced into its text so that all else stays as it was typed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml

from thesis_cite.bibliography import Csl
from thesis_cite.bibliography.fields import NAMES, TEXTS
from thesis_cite.bibliography.formats.csl_yaml import find_blocks, find_entries
from thesis_cite.bibliography.markdown import as_markdown, is_markdown_name
from thesis_cite.manuscript.edits import Edit
from thesis_cite.manuscript.masking import Span, blank
from thesis_cite.storage.text import TextFile
from thesis_cite.storage.yaml import Value

_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_COMMA = re.compile(r"(?:\s|#.*)*,[ \t]*")
_COMMENT = re.compile(r"(?<!\S)#.*")
_EMPTY_DOCUMENT = re.compile(r"(?m)^\.\.\.[ \t]*$|\Z")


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
        """The comments in an entry stay."""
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
        """In place of `[]`, `null` or nothing."""
        before = self._text[self._text.rfind("\n", 0, block.start) + 1 : block.start]
        yield Edit(block.start - (len(before) - len(before.rstrip())), block.end)
        yield self._lines_at(self._line_end(block.end), _items(entries, ""))

    def _comments(self, entry: Value, span: Span, before: str = "", after: str = "") -> str:
        """Those in a part of the entry, each on a line of its own."""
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
    def escape(name: str, value: Any) -> Any:
        if name in NAMES:
            return [
                {
                    k: as_markdown(v, keep_quotes='"' in v) if is_markdown_name(v) else v
                    for k, v in n.items()
                }
                for n in value
            ]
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
            lines.append(_dump({name: value}, flow=False))
        else:
            lines.append(f"{name}: {_flow(value)}")
    return [indent + line for line in lines]


def _flow(value: Any) -> str:
    return _dump(value, flow=True)


def _dump(value: Any, *, flow: bool) -> str:
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": 10**9}
    text: str = yaml.dump(value, Dumper=_DUMPER, default_flow_style=flow, **options)
    return text.rstrip("\n")
