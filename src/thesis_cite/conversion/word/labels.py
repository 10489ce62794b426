"""Writes out the labels of lists that markdown cannot count, such as "H1." and "2.3"."""

import re
from collections import defaultdict
from copy import deepcopy

from thesis_cite.bibliography.formats.docx import Node, W
from thesis_cite.conversion.word.reading import Reading, discard, new_run
from thesis_cite.conversion.word.styles import Styles
from thesis_cite.core.languages import counter_text
from thesis_cite.core.regex import regex
from thesis_cite.writers.docx.ooxml import build

_PLAIN = regex(r"\s*\(?%\d[.)]?\s*")


def write_labels(reading: Reading) -> None:
    """The text refers to such an item by its label, and a caption may get its "Figure 3" so."""
    styles, used = reading.styles, set()
    counts: dict[str, dict[int, int]] = defaultdict(dict)
    for paragraph in reading.all(f"{W}p"):
        if (place := styles.list_of(paragraph)) is None or not (own := styles.counter_at(*place)):
            continue
        key, level = place
        values = counts[styles.series[key]]
        is_first = level not in values or (own.restarts and place not in used)
        values[level] = own.start if is_first else values[level] + 1
        used.add(place)
        for lower in [each for each in values if each > level]:
            del values[lower]
        if not (_PLAIN.fullmatch(own.text) or styles.outline_level(paragraph)):
            _write(paragraph, _label(styles, key, own.text, values))


def _label(styles: Styles, key: str, pattern: str, values: dict[int, int]) -> str:
    def number(found: re.Match[str]) -> str:
        level = int(found[1]) - 1
        if (counter := styles.counter_at(key, level)) is None:
            return ""
        value = values.setdefault(level, counter.start)
        return counter_text(value, counter.form if value else "1")

    return re.sub(r"%(\d)", number, pattern).strip()


def _write(paragraph: Node, label: str) -> None:
    if (properties := paragraph.find(f"{W}pPr")) is None:
        paragraph.insert(0, properties := build("pPr"))
    discard(properties.findall(f"{W}numPr"))
    properties.append(build("numPr", {"numId": 0}))
    properties.addnext(run := new_run(f"{label} "))
    # A line in bold may be a heading.
    run[:0] = map(deepcopy, paragraph.findall(f"{W}r/{W}rPr")[:1])
