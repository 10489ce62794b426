"""Tells a personal section from one of the thesis that has a like title, such as "Erklärung"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import panflute as pf

from thesis_cite.compiler.passes.headings import is_appendix_title
from thesis_cite.core.codes import Code
from thesis_cite.core.languages import spellings
from thesis_cite.core.regex import regex
from thesis_cite.markdown.blocks import headings, is_reference_title
from thesis_cite.markdown.nodes import is_front_matter
from thesis_cite.markdown.prose import plain
from thesis_cite.markdown.rules import silenced_lines
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.project.loading import Project

_THANKS = (
    rf"{spellings('acknowledgements')}|acknowledge?ments?|danksagungen|dankeswort"
    r"|author(?:s[’']?|[’']s)? contributions?"
)
_FORMAL = (
    r"curriculum vitae|(?:author[’']s|candidate[’']s|statutory) declaration"
    r"|(?:declaration|statement) of (?:originality|authorship|academic \w+"
    r"|(?:own|independent|original) work)"
    r"|(?:(?:eidesstattliche|ehrenwörtliche) |(?:selb(?:st)?|eigen)ständigkeits)erklärung"
    r"|eidesstattliche versicherung|versicherung an eides statt"
)
# Below a chapter, these are about something else, such as a variable's declaration.
_OF_CHAPTERS = (
    rf"{spellings('declaration')}|declaration|erklärung|dedication|widmung|dédicace|dedicatoria"
    r"|dank|lebenslauf|affidavit"
)
_EXTRA = r"funding|dedication|thanks|support|förderung|widmung"
_ANY_THANKS = rf"(?:(?:{_EXTRA}) (?:and|und|&) )?(?:{_THANKS})(?: (?:and|und|&) (?:{_EXTRA}))?"
_AMBIGUOUS = regex(r"(?i)acknowledge?ment|d[eé]claration|declaración|erklärung|dank|affidavit")
_LISTS = regex(r"(?i)\w*verzeichnis|glossary?|index|list of .*|(?:table of )?contents")
_ATTRIBUTES = regex(r"\{[^{}]*\}\s*$")
_UNNUMBERED = regex(r"[{\s](?:-|\.unnumbered)[\s}]")
_DIVISION = regex(r"(?m)^\\(?:appendix|(?:main|back)matter)\b")


def may_be_personal(title: str, level: int) -> bool:
    """Tell whether the writer should look at a section that the anonymous copy keeps."""
    opening = rf"(?:\S+ )?\w*(?:{_OF_CHAPTERS})\b|about the author|vita$|cv$"
    return bool(re.search(rf"(?i)\b(?:{_THANKS}|{_FORMAL})\b", title)) or (
        level == 1 and bool(re.match(f"(?i){opening}", _without_number(title)))
    )


def _without_number(title: str) -> str:
    return " ".join(re.sub(r"^[\d.\s]+", "", title).split())


@dataclass(frozen=True)
class _Heading:
    chapter: Syntax
    start: int
    level: int
    title: str
    is_numbered: bool
    division: int
    """Counts up where front matter, main text, references and appendices meet."""

    @property
    def is_formal(self) -> bool:
        return bool(re.fullmatch(f"(?i){_FORMAL}", self.title))

    @property
    def is_titled_personal(self) -> bool:
        titles = f"{_ANY_THANKS}|{_FORMAL}|{_OF_CHAPTERS}" if self.level == 1 else _ANY_THANKS
        return bool(re.fullmatch(f"(?i){titles}", self.title))

    @property
    def is_of_body(self) -> bool:
        is_apart = is_front_matter(pf.Header(pf.Str(self.title))) or _LISTS.fullmatch(self.title)
        is_list = is_reference_title(self.title, surely=True)
        return not (is_apart or is_list or self.is_titled_personal)


def personal_headings(project: Project) -> dict[Syntax, set[int]]:
    """Return where the sections start that are surely personal, and not the writer's subject."""
    outline = list(_outline(project))
    found: dict[Syntax, set[int]] = {chapter: set() for chapter in project.chapters}
    for index, heading in enumerate(outline):
        if not heading.is_titled_personal or _is_passed(heading):
            continue
        before, after = outline[:index], outline[index + 1 :]
        has_subsections = bool(after) and after[0].level > heading.level
        # Those in a later file would be left behind.
        if has_subsections and not (heading.is_formal and after[0].chapter is heading.chapter):
            continue
        if not (_is_in_body(heading, before, after) or _cites(heading, after, project)):
            found[heading.chapter].add(heading.start)
    return found


def _outline(project: Project) -> Iterator[_Heading]:
    division, in_appendix = 0, False
    for chapter in (chapter for chapter in project.chapters if not chapter.is_settings):
        position = 0
        for block in headings(chapter.blocks):
            title = _without_number(plain(_ATTRIBUTES.sub("", chapter.title_of(block))))
            is_appendix = chapter in project.appendices
            if block.level == 1:
                is_appendix |= is_appendix_title(pf.Header(pf.Str(title)))
                division += is_reference_title(title, surely=True)
            division += is_appendix and not in_appendix
            division += bool(_DIVISION.search(chapter.visible, position, block.range.start))
            in_appendix, position = in_appendix or is_appendix, block.range.start
            is_numbered = not _UNNUMBERED.search(block.range.text)
            yield _Heading(chapter, position, block.level, title, is_numbered, division)
        division += bool(_DIVISION.search(chapter.visible, position))


def _is_passed(heading: _Heading) -> bool:
    """Tell whether the writer keeps the section, by a comment that ignores `names-author`."""
    file = heading.chapter.file
    here = file.name, file.place(heading.start).line or 0, Code.NAMES_AUTHOR
    return here in silenced_lines(heading.chapter)


def _is_in_body(heading: _Heading, before: Sequence[_Heading], after: Sequence[_Heading]) -> bool:
    is_ambiguous = bool(_AMBIGUOUS.fullmatch(heading.title))
    if not (heading.is_numbered or is_ambiguous):
        return False

    def is_neighbour(other: _Heading) -> bool:
        is_near = other.level <= heading.level and other.division == heading.division
        return is_near and other.is_of_body and (other.is_numbered or is_ambiguous)

    ends_a_chapter = is_ambiguous and heading.level > 1
    return any(map(is_neighbour, before)) and (ends_a_chapter or any(map(is_neighbour, after)))


def _cites(heading: _Heading, after: Sequence[_Heading], project: Project) -> bool:
    """Tell whether the section, or a note that it has a mark of, cites a source."""
    chapter, start = heading.chapter, heading.start
    ends = (h.start for h in after if h.chapter is chapter and h.level <= heading.level)
    end = next(ends, len(chapter.text))
    labels = {mark.label for mark in chapter.notes.marks if start <= mark.start < end}
    for marker in chapter.markers:
        notes = [n.label for n in chapter.notes.definitions if n.start <= marker.start < n.end]
        is_inside = labels.issuperset(notes) if notes else start <= marker.start < end
        if is_inside and any(project.bibliography.owners(c.key) for c in marker.citations):
            return True
    return False
