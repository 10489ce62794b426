"""Edits that change or take out the keys of markers, and leave the words around them."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence

from thesis_cite.core.codes import Code, Severity
from thesis_cite.core.diagnostics import Diagnostic, InputError
from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range
from thesis_cite.markdown.citations import Citation, Marker
from thesis_cite.markdown.edits import Edit, confine_to_cells
from thesis_cite.markdown.patterns import LEAD
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tex_citations import TEX_CITATION, remarks_in

_NOT_IN_A_NEED = regex(r"[<>{}\[\]@|$*`\\^~]|cite_")
_SIGNAL = regex(rf"{LEAD}\s*")
_WHOLE_WORD = regex(r"\b[^\W\d_]{2,}\b(?!\.)")
# Fewer are a locator, or say how the source is meant.
_FEWEST_WORDS_OF_A_REMARK = 3


def missing_marker(need: str) -> str:
    """Write a placeholder. `need` is stripped of what would end the marker or cite in it."""
    need = " ".join(_NOT_IN_A_NEED.sub(" ", need).split())
    return f"<cite_MISSING: {need}>" if need else "<cite_MISSING>"


def lost_marker(chapter: Syntax, offset: int, source: str) -> str:
    """Write the placeholder for a removed source. In YAML, a colon would break the value."""
    in_yaml = any(block.start <= offset < block.end for block in chapter.metadata)
    return missing_marker("" if in_yaml else f"was {source}")


def rename_keys(
    chapter: Syntax, names: Mapping[str, str], staying: Container[Range] = ()
) -> list[Edit]:
    """Give keys their new names, except those at the ranges in `staying`.

    A group that would now cite the same thing twice cites it once.
    """
    cited = (m for m in chapter.markers if any(c.key in names for c in m.citations))
    edits = [edit for marker in cited for edit in _renames(chapter, marker, names, staying)]
    return confine_to_cells(chapter, [*edits, *_relist(chapter, names, staying)])


def remove_keys(chapter: Syntax, needs: Mapping[str, str]) -> list[Edit]:
    """Take keys out. A claim that loses its last source gets a placeholder with what it `needs`.

    Raises InputError if that would cut into an open change or a comment.
    """
    for marker in chapter.markers if chapter.review else ():
        if _holds_sign(chapter, marker) and any(c.key in needs for c in marker.citations):
            place = chapter.file.place(marker.start, marker.end)
            message = "this marker must change, but holds an open change or a comment"
            hint = "Settle that first, in your editor or with: thesis-cite review -i"
            raise InputError(Diagnostic(Code.OPEN_REVIEW, place, message, hint, Severity.ERROR))
    edits = [*_removals(chapter, needs), *_relist(chapter, dict.fromkeys(needs, ""))]
    return confine_to_cells(chapter, edits)


def _new_key(citation: Citation, names: Mapping[str, str], staying: Container[Range]) -> str:
    return citation.key if citation.range in staying else names.get(citation.key, citation.key)


def _relist(
    chapter: Syntax, names: Mapping[str, str], staying: Container[Range] = ()
) -> Iterator[Edit]:
    """Rename the `keys` of reference lists. One that is repeated, or renamed to nothing, goes."""
    for listed in chapter.key_lists:
        citations, value = listed.citations, listed.value
        if names.keys().isdisjoint(citation.key for citation in citations):
            continue
        seen, text = {""}, ""
        for index, citation in enumerate(citations):
            if (key := _new_key(citation, names, staying)) not in seen:
                start = citations[index - 1].end if text else citation.start
                text += chapter.text[start : citation.range.start] + key
            seen.add(key)
        if text or value.text[0] in "\"'":
            yield Edit(citations[0].start, citations[-1].end, text)
        else:
            yield Edit(value.start, value.end, '""')


def _cut(marker: Marker, start: int, end: int, text: str = "") -> Edit:
    """Replace a part of a marker. The comments among the keys of a `\\cite` stay."""
    kept = remarks_in(marker.excerpt.between(start, end)) if marker.citations[0].is_tex else []
    return Edit(start, end, "".join(kept) + text)


def _remarks(markers: Sequence[Marker]) -> str:
    """Write the comments in `\\cite` commands that go as a whole, as markdown's comments."""
    commands = (TEX_CITATION.match(marker.text) for marker in markers)
    found = (remark for match in commands if match for remark in remarks_in(match["keys"]))
    return "".join(
        f" <!-- {remark.strip().lstrip('% ').replace('--', '–')} -->" for remark in found
    )


def _holds_sign(chapter: Syntax, marker: Marker) -> bool:
    """Tell whether an open change or a comment starts or ends in a marker."""
    signs = (sign for mark in chapter.marks_in(marker.start, marker.end) for sign in mark.signs)
    return any(marker.start < start < marker.end for start, _ in signs)


def _renames(
    chapter: Syntax, marker: Marker, names: Mapping[str, str], staying: Container[Range]
) -> Iterator[Edit]:
    seen, may_cut = set(), not _holds_sign(chapter, marker)
    for index, citation in enumerate(marker.citations):
        key, old = _new_key(citation, names, staying), citation.range
        if (key, citation.suffix) in seen and not citation.prefix and may_cut:
            yield _cut(marker, marker.citations[index - 1].end, citation.end)
        elif key != citation.key:
            # Without its braces, a key could run into the word behind it.
            keeps_braces = old.text.endswith("}") and marker.narrative
            new = f"@{{{key}}}" if keeps_braces else citation.spell(key)
            yield Edit(old.start, old.end, new)
        seen.add((key, citation.suffix))


def _removals(chapter: Syntax, needs: Mapping[str, str]) -> Iterator[Edit]:
    for group in _groups(chapter):
        citations = [citation for marker in group for citation in marker.citations]
        start, end = group[0].start, group[-1].end
        if all(citation.key in needs for citation in citations):
            yield Edit(start, end, _placeholder(chapter, start, citations, needs) + _remarks(group))
            continue
        if remarks := [c for c in citations if c.key in needs and _has_remark(c)]:
            yield Edit(end, end, " " + _placeholder(chapter, start, remarks, needs))
        has_kept = False
        for index, marker in enumerate(group):
            if any(citation.key not in needs for citation in marker.citations):
                has_kept = True
                yield from _thin_out(marker, needs)
            elif has_kept:
                yield Edit(group[index - 1].end, marker.end, _remarks([marker]))
            else:
                yield Edit(marker.start, group[index + 1].start, _remarks([marker]).lstrip())


def _groups(chapter: Syntax) -> list[list[Marker]]:
    """Group the markers that back one claim: neighbours, and the keys that `nocite` lists."""
    groups: list[list[Marker]] = []
    for marker in sorted(chapter.markers, key=lambda marker: marker.excerpt.offsets[0]):
        last = groups[-1][-1] if groups and groups[-1][-1].excerpt is marker.excerpt else None
        gap = marker.excerpt.between(last.end, marker.start) if last else "x"
        if _is_listed(chapter, marker.start):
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
    if marker.text[0] == "[" and any(citation.key in gone for citation in citations):
        # In `[@a; cite_002]`, the ID cites only beside a key with its sign.
        bare = (c.range for c in citations if c.key not in gone and c.range.text[0] != "@")
        yield from (Edit(key.start, key.start, "@") for key in bare)
    if citations[-1].is_tex and citations[-1].suffix and citations[-1].key in gone:
        yield _without_place(marker)
    if first:
        # "see" in front of a group speaks for all of it.
        is_led = citations[first].prefix or citations[first].is_tex
        signal = None if is_led else _SIGNAL.fullmatch(citations[0].prefix)
        lead = " ".join(signal[0].split()) + " " if signal else ""
        yield _cut(marker, citations[0].start, citations[first].start, lead)
    for before, citation in zip(citations[first:], citations[first + 1 :], strict=False):
        if citation.key in gone:
            yield _cut(marker, before.end, citation.end)


def _without_place(marker: Marker) -> Edit:
    """Empty the place of a `\\cite`, which would pass to the key that is then its last."""
    match = TEX_CITATION.match(marker.text)
    assert match
    start, end = match.span("first" if match["second"] is None else "second")
    start, end = (start - 1, end + 1) if match["second"] is None else (start, end)
    offsets = marker.excerpt.offsets[marker.excerpt.position(marker.start) :]
    return Edit(offsets[start], offsets[end])


def _has_remark(citation: Citation) -> bool:
    """Return whether the writer's words in a marker say something of this source alone."""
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
