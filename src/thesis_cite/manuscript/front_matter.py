"""The chapters' YAML blocks in one file, where they must mean what they meant in the build.

In one file the last of a repeated key holds, so each chapter's title would replace the one before.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from thesis_cite.manuscript.chapter import Chapter, is_generated
from thesis_cite.manuscript.edits import Edit
from thesis_cite.manuscript.keys import MARK
from thesis_cite.manuscript.masking import Span
from thesis_cite.manuscript.merging import merge_metadata
from thesis_cite.manuscript.metadata import ANYWHERE, Block, Entry

#: Takes text that stands for a span of a chapter, and gives it with the new labels.
Relabel = Callable[[Chapter, Span, str], str]


def gather_metadata(
    chapters: Sequence[Chapter], relabel: Relabel
) -> tuple[str, dict[Chapter, list[Edit]]]:
    """The YAML to add at the top of the file, and the edits to each chapter's blocks."""
    metadata = merge_metadata(chapters)
    holding = {id(entry) for entries in metadata.entries.values() for _, entry in entries}
    texts = [chapter for chapter in chapters if not chapter.is_settings]
    top: list[str] = []
    edits: dict[Chapter, list[Edit]] = {chapter: [] for chapter in texts}
    for chapter, block in ((c, block) for c in chapters for block in c.blocks):
        entries = [(e, span, relabel(chapter, span, t)) for e, span, t in _entries(chapter, block)]
        if chapter.is_settings:
            # Its notes are renumbered with the rest, so their marks must come along.
            top += [text for _, span, text in entries if _has_marks(chapter, span)]
            continue
        kept = [text for entry, _, text in entries if id(entry) in holding]
        stays = (chapter is texts[0] and block.start == 0) or any(
            id(entry) in holding and entry.name in ANYWHERE for entry, _, _ in entries
        )
        if len(texts) == 1 or (stays and len(kept) == len(entries)):
            continue
        top += [] if stays else kept
        parts = [f"---\n{''.join(kept)}---"] if stays and kept else []
        for entry, span, text in entries:
            if entry is metadata.headings.get(chapter):
                title = " ".join(entry.setting.text().split())
                parts.append(f"# {relabel(chapter, span, title)}")
            elif id(entry) not in holding:
                parts.append(f"<!-- {text.strip().replace('-->', '-- >')} -->")
        gap = "\n" * (not chapter.text.startswith("\n\n", block.end))
        edits[chapter].append(Edit(block.start, block.end, "\n\n".join(parts) + gap))
    return "".join(top), edits


def add_metadata(chapter: Chapter, yaml: str) -> str:
    """The chapter's text, with more entries in the block at its top."""
    text = chapter.text
    if chapter.blocks and chapter.blocks[0].start == 0 and not re.match(r"---\s*\{", text):
        closer = text.rfind("\n", 0, chapter.blocks[0].end) + 1
        return text[:closer] + yaml + text[closer:]
    return f"---\n{yaml}---\n\n{text}"


def yield_to_assembly(settings: Chapter, chapters: Sequence[Chapter]) -> Chapter:
    """`thesis.yaml` less the entries that an assembled file holds with renumbered marks."""
    if not all(map(is_generated, chapters)):
        return settings
    names = {entry.name for chapter in chapters for entry in chapter.entries}
    (block,) = settings.blocks
    entries = tuple(
        entry
        for entry, span, _ in _entries(settings, block)
        if not (entry.name in names and _has_marks(settings, span))
    )
    return replace(settings, blocks=(replace(block, entries=entries),))


def _has_marks(chapter: Chapter, span: Span) -> bool:
    return bool(MARK.search(chapter.prose, *span))


def _entries(chapter: Chapter, block: Block) -> Iterator[tuple[Entry, Span, str]]:
    """Each with its offsets and its lines of YAML: as typed, where it starts a line."""
    file = chapter.file
    places = [entry.key.place for entry in block.entries]
    starts = [file.offset(place.line or 1, place.column or 1) for place in places]
    ends = [*starts[1:], block.end]
    for entry, place, start, end in zip(block.entries, places, starts, ends, strict=False):
        typed = re.split(r"(?m)^(?:---|\.\.\.)[ \t]*$", file.text[start:end])[0].rstrip() + "\n"
        yield entry, (start, end), typed if place.column == 1 else entry.value.as_yaml(entry.name)
