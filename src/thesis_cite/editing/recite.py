"""Edits that change or take out the keys of markers, and leave the words around them."""

import re
from collections.abc import Iterator, Mapping, Sequence

from thesis_cite.editing.markers import Citation, Marker, find_markers
from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.manuscript.edits import Edit
from thesis_cite.manuscript.keys import ID

_NOT_IN_A_NEED = re.compile(r"[<>{}\[\]@|$*`\\^~]|cite_")


def missing_marker(need: str) -> str:
    """`need` is any text. It is stripped of what would end the marker or cite in it."""
    need = " ".join(_NOT_IN_A_NEED.sub(" ", need).split())
    return f"<cite_MISSING: {need}>" if need else "<cite_MISSING>"


def lost_marker(chapter: Chapter, offset: int, source: str) -> str:
    """What stands where a source was. In YAML, a colon or a quote would break the value."""
    in_yaml = any(block.start <= offset < block.end for block in chapter.blocks)
    return missing_marker("" if in_yaml else f"was {source}")


def rename_keys(chapter: Chapter, names: Mapping[str, str]) -> Iterator[Edit]:
    """A group that would now cite the same thing twice cites it once."""
    for marker in find_markers(chapter):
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


def remove_keys(chapter: Chapter, needs: Mapping[str, str]) -> Iterator[Edit]:
    """A claim that loses its last source gets a placeholder, which says what `needs` has for it."""
    for group in _groups(chapter, find_markers(chapter)):
        if all(c.key in needs for marker in group for c in marker.citations):
            yield _placeholder(chapter, group, needs)
            continue
        has_kept = False
        for index, marker in enumerate(group):
            if any(citation.key not in needs for citation in marker.citations):
                has_kept = True
                yield from _thin_out(marker, needs)
            elif has_kept:
                yield Edit(group[index - 1].end, marker.end)
            else:
                yield Edit(marker.start, group[index + 1].start)


def _groups(chapter: Chapter, markers: Sequence[Marker]) -> list[list[Marker]]:
    """Neighbours back one claim, and so do the keys that `nocite` lists."""
    groups: list[list[Marker]] = []
    for marker in markers:
        last = groups[-1][-1] if groups else None
        gap = chapter.text[last.end : marker.start] if last else "x"
        if _is_listed(chapter, marker):
            joins = re.fullmatch(r"[\s,;]*", gap) is not None
        else:
            joins = re.fullmatch(r" *(?:[,;] *)?\n? *", gap) is not None
            joins &= not (marker.narrative or (last and last.narrative))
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
        lead = "" if citations[first].prefix else citations[0].prefix
        yield Edit(citations[0].start, citations[first].start, lead)
    for before, citation in zip(citations[first:], citations[first + 1 :], strict=False):
        if citation.key in gone:
            yield Edit(before.end, citation.end)


def _placeholder(chapter: Chapter, group: Sequence[Marker], needs: Mapping[str, str]) -> Edit:
    start, end = group[0].start, group[-1].end
    if _is_listed(chapter, group[0]):
        return Edit(start, end)

    def describe(citation: Citation) -> str:
        return ", ".join(filter(None, (citation.prefix + needs[citation.key], citation.suffix)))

    citations = (citation for marker in group for citation in marker.citations)
    return Edit(start, end, lost_marker(chapter, start, "; ".join(map(describe, citations))))


def _is_listed(chapter: Chapter, marker: Marker) -> bool:
    listed = (entry.value for entry in chapter.entries if entry.name == "nocite")
    return any(a <= marker.start < b for value in listed for a, b in value.scalar_spans())
