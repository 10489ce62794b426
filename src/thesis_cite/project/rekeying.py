"""Edits that change or take out the keys of markers, and leave the words around them."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence

from thesis_cite.core.diagnostics import UsageError
from thesis_cite.markdown.edits import Edit, crosses_cells, find_tables
from thesis_cite.markdown.markers import Citation, Marker, citable_text, find_markers, unquoted
from thesis_cite.markdown.patterns import ID, PANDOC_KEY
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.typed import LEAD

_NOT_IN_A_NEED = re.compile(r"[<>{}\[\]@|$*`\\^~]|cite_")
_ANY_KEY = re.compile(rf"\bcite\\?_\d+\b|(?<=@){PANDOC_KEY}")
_SIGNAL = re.compile(rf"{LEAD}\s*")
_WHOLE_WORD = re.compile(r"\b[^\W\d_]{2,}\b(?!\.)")
# Fewer are a locator, or say how the source is meant.
_FEWEST_WORDS_OF_A_REMARK = 3


def missing_marker(need: str) -> str:
    """`need` is any text. It is stripped of what would end the marker or cite in it."""
    need = " ".join(_NOT_IN_A_NEED.sub(" ", need).split())
    return f"<cite_MISSING: {need}>" if need else "<cite_MISSING>"


def lost_marker(chapter: Syntax, offset: int, source: str) -> str:
    """What stands where a source was. In YAML, a colon or a quote would break the value."""
    in_yaml = any(block.start <= offset < block.end for block in chapter.metadata)
    return missing_marker("" if in_yaml else f"was {source}")


def rename_keys(chapter: Syntax, names: Mapping[str, str]) -> Iterator[Edit]:
    """A group that would now cite the same thing twice cites it once."""
    for marker in _editable_markers(chapter, names):
        if not any(citation.key in names for citation in marker.citations):
            continue
        seen = set()
        for index, citation in enumerate(marker.citations):
            key = names.get(citation.key, citation.key)
            if (key, citation.suffix) in seen and not citation.prefix:
                yield Edit(marker.citations[index - 1].end, citation.end)
            elif key != citation.key:
                has_sign = chapter.text[citation.key_start - 1] == "@"
                written = key if has_sign or ID.fullmatch(key) else f"@{key}"
                yield Edit(citation.key_start, citation.key_end, written)
            seen.add((key, citation.suffix))


def remove_keys(chapter: Syntax, needs: Mapping[str, str]) -> Iterator[Edit]:
    """A claim that loses its last source gets a placeholder, which says what `needs` has for it."""
    for group in _groups(chapter, _editable_markers(chapter, needs)):
        citations = [citation for marker in group for citation in marker.citations]
        start, end = group[0].start, group[-1].end
        if all(citation.key in needs for citation in citations):
            yield Edit(start, end, _placeholder(chapter, start, citations, needs))
            continue
        if remarks := [c for c in citations if c.key in needs and _has_remark(c)]:
            yield Edit(end, end, " " + _placeholder(chapter, start, remarks, needs))
        has_kept = False
        for index, marker in enumerate(group):
            if any(citation.key not in needs for citation in marker.citations):
                has_kept = True
                yield from _thin_out(marker, needs)
            elif has_kept:
                yield Edit(group[index - 1].end, marker.end)
            else:
                yield Edit(marker.start, group[index + 1].start)


def _editable_markers(chapter: Syntax, keys: Container[str]) -> list[Marker]:
    """Raises UsageError if one of the keys is in a marker that other cells' words interrupt."""
    markers = find_markers(chapter)
    whole = (marker for marker in markers if not crosses_cells(chapter, marker.start, marker.end))
    safe = {citation.key_start for marker in whole for citation in marker.citations}
    for start, end, _ in find_tables(chapter.prose):
        for key in _ANY_KEY.finditer(citable_text(chapter.visible[start:end])):
            if key[0].replace("\\", "") in keys and (offset := start + key.start()) not in safe:
                message = f"{chapter.file.place(offset)}: this marker wraps within a table's cell"
                raise UsageError(message, "Write it on one line, with single spaces.")
    return markers


def _groups(chapter: Syntax, markers: Sequence[Marker]) -> list[list[Marker]]:
    """Neighbours back one claim, and so do the keys that `nocite` lists."""
    groups: list[list[Marker]] = []
    text = unquoted(chapter.text)
    for marker in markers:
        last = groups[-1][-1] if groups else None
        gap = text[last.end : marker.start] if last else "x"
        if _is_listed(chapter, marker.start):
            joins = re.fullmatch(r"[\s,;]*", gap) is not None
        else:
            joins = re.fullmatch(r" *(?:[,;] *)?\n? *", gap) is not None
            joins &= not (marker.narrative or (last and last.narrative))
            joins &= not (last and crosses_cells(chapter, last.end, marker.start))
        if joins:
            groups[-1].append(marker)
        else:
            groups.append([marker])
    return groups


def _thin_out(marker: Marker, gone: Mapping[str, str]) -> Iterator[Edit]:
    citations = marker.citations
    first = next(index for index, citation in enumerate(citations) if citation.key not in gone)
    if first:
        # "see" in front of a group speaks for all of it.
        signal = None if citations[first].prefix else _SIGNAL.fullmatch(citations[0].prefix)
        lead = " ".join(signal[0].split()) + " " if signal else ""
        yield Edit(citations[0].start, citations[first].start, lead)
    for before, citation in zip(citations[first:], citations[first + 1 :], strict=False):
        if citation.key in gone:
            yield Edit(before.end, citation.end)


def _has_remark(citation: Citation) -> bool:
    """Words of the writer's that say something of this source, and of no other."""
    words = _WHOLE_WORD.findall(f"{_SIGNAL.sub('', citation.prefix)} {citation.suffix}")
    return len(words) >= _FEWEST_WORDS_OF_A_REMARK


def _placeholder(
    chapter: Syntax, start: int, citations: Sequence[Citation], needs: Mapping[str, str]
) -> str:
    if _is_listed(chapter, start):
        return ""

    def describe(citation: Citation) -> str:
        return ", ".join(filter(None, (citation.prefix + needs[citation.key], citation.suffix)))

    return lost_marker(chapter, start, "; ".join(map(describe, citations)))


def _is_listed(chapter: Syntax, offset: int) -> bool:
    listed = (entry.value for entry in chapter.entries if entry.name == "nocite")
    return any(a <= offset < b for value in listed for a, b in value.scalar_spans())
