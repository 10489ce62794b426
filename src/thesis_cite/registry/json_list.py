"""Changes to a CSL-JSON file, spliced into its text so that all else stays as it was typed."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from thesis_cite.bibliography import Csl
from thesis_cite.bibliography.formats.csl_json import parse
from thesis_cite.manuscript.edits import Edit
from thesis_cite.storage.text import TextFile

_DECODER = json.JSONDecoder(strict=False)
_NAME = re.compile(r'[\s,{]*("(?:[^"\\]|\\.)*")\s*:\s*')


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
        listed = f",{gap}".join(_dump(entry, step).replace("\n", gap) for entry in entries)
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
                yield Edit(member.end(), position, _dump(new.pop(name)))
        yield Edit(position, position, "".join(f",{gap}{_dump(k)}: {_dump(new[k])}" for k in new))

    def _gap_before(self, offset: int) -> str:
        line = self.file.text[self.file.text.rfind("\n", 0, offset) + 1 : offset]
        return " " if line.strip() else f"\n{line}"


def _dump(value: Any, indent: str | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
