"""The sound entries of a JSON or YAML list with bad syntax, told apart by their layout."""

import json
import re
from collections.abc import Callable
from dataclasses import replace

from thesis_cite.bibliography.formats import (
    LIST_KEYS,
    csl_json,
)
from thesis_cite.core.diagnostics import Diagnostic, InputError
from thesis_cite.core.text import TextFile
from thesis_cite.core.yaml import compose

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
