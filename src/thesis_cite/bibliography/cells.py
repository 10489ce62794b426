"""What a table leaves in a field: `12.0` for a whole number, and `NaN` for an empty cell."""

import re
from collections.abc import Mapping
from typing import Any

from thesis_cite.bibliography.fields import DATES, NAMES
from thesis_cite.bibliography.text import is_list

# Case counts: Nan, Na and Null are names of people and places.
_EMPTY = r"NaN|\.?nan|\.NaN|NaT|None|null|NULL|#?N/A|n/a|<NA>|undefined"
_EMPTY_TEXT = re.compile(_EMPTY)
_EMPTY_NUMBER = re.compile(rf"(?i){_EMPTY}|na|n\.a\.|-+")
_EMPTY_TITLE = re.compile(r"\.?nan|#N/A|<NA>")
_DASH = re.compile(r"\s*[-–—]+\s*")
_FLOAT = re.compile(r"(\d+)\.0+")
_COUNTS = DATES | {
    *"year month day volume issue page page-first eid chapter-number collection-number".split(),
    *"number-of-pages number-of-volumes PMID ISBN ISSN".split(),
}
# A program or a standard may be numbered 2.0.
_VERSIONED = ("software", "dataset", "standard", "webpage")
_NUMBERED = {"edition": _VERSIONED, "number": (*_VERSIONED, "report", "legislation", "regulation")}


def is_empty(text: str) -> bool:
    """Say whether a text stands for an empty cell."""
    return bool(_EMPTY_TEXT.fullmatch(text.strip()))


def mend(name: str, value: Any, kind: str | None = None) -> Any:
    """Return the value of a CSL variable without these traces. `kind` is the entry's type."""
    if isinstance(value, Mapping):
        return {part: mend(name, item, kind) for part, item in value.items()}
    if is_list(value):
        return [mend(name, item, kind) for item in value]
    if not isinstance(value, str | float):
        return value
    text = str(value).strip()
    is_count = name in _COUNTS or (name in _NUMBERED and kind not in _NUMBERED[name])
    if is_count or name in ("DOI", "URL", "version", *_NUMBERED):
        ends = _DASH.split(text) if name in ("page", "volume", "issue") else [text]
        kept = [end for end in ends if not _EMPTY_NUMBER.fullmatch(end)]
        if is_count:
            kept = [whole[1] if (whole := _FLOAT.fullmatch(end)) else end for end in kept]
        return value if kept == ends else "-".join(kept)
    if name in NAMES:
        return "" if all(map(is_empty, re.split("[,;]", text))) else value
    return "" if (_EMPTY_TITLE if name == "title" else _EMPTY_TEXT).fullmatch(text) else value
