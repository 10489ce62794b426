"""The metadata of a whole manuscript, from `thesis.yaml` and its chapters' YAML blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from thesis_cite.diagnostics import Code, Diagnostic
from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.manuscript.metadata import Entry
from thesis_cite.manuscript.notes import HEADING

# Other keys, such as `description` or `date`, are often a chapter's own on purpose.
_MATTERS = ("abstract", "acknowledgements", "declaration", "style", "csl", "rules", "notes")
_ADDITIVE = ("references", "nocite", "bibliography", "header-includes")


@dataclass
class Metadata:
    entries: dict[str, list[tuple[Chapter, Entry]]] = field(default_factory=dict)
    """One entry a key, but for the keys whose values add up."""
    headings: dict[Chapter, Entry] = field(default_factory=dict)
    """Chapters whose `title` is their own, and which have no heading that says it."""
    overridden: list[Diagnostic] = field(default_factory=list)

    def override(self, lost: Entry, winner: Entry) -> None:
        if lost.value.plain() != winner.value.plain():
            message = f"this {lost.name} is not used, because of the one at {winner.key.place}"
            self.overridden.append(
                Diagnostic(Code.UNUSED_SETTING, lost.key.place, message, "Keep one.")
            )


def merge_metadata(chapters: Sequence[Chapter]) -> Metadata:
    """`thesis.yaml` wins over a chapter, and an earlier chapter over a later one."""
    metadata = Metadata()
    titled = [c for c in chapters if any(entry.name == "title" for entry in c.entries)]
    texts = [chapter for chapter in chapters if not chapter.is_settings]
    for chapter in chapters:
        # As in pandoc, the last of a file's repeated keys holds.
        last = {entry.name: entry for entry in chapter.entries}
        for entry in chapter.entries:
            name = entry.name
            if name != "references" and entry.value.plain() is None:
                continue
            if name in _ADDITIVE:
                metadata.entries.setdefault(name, []).append((chapter, entry))
            elif entry is not last[name]:
                metadata.override(entry, last[name])
            elif name == "title" and not _names_the_whole(chapter, titled, texts):
                if not _opens_with_title(chapter):
                    metadata.headings[chapter] = entry
            else:
                (_, winner), *_ = metadata.entries.setdefault(name, [(chapter, entry)])
                if name in _MATTERS:
                    metadata.override(entry, winner)
    return metadata


def _names_the_whole(chapter: Chapter, titled: list[Chapter], texts: list[Chapter]) -> bool:
    if chapter.is_settings:
        return True
    if chapter is not titled[0] or chapter is not texts[0]:
        return False
    has_byline = any(entry.name in ("author", "abstract") for entry in chapter.entries)
    return len(titled) == 1 or has_byline


def _opens_with_title(chapter: Chapter) -> bool:
    heading = HEADING.match(chapter.text[chapter.blocks[0].end :].lstrip())
    return bool(heading and heading[1] == "#")
