"""Files that stand among the chapters but are not built, so that their text would be lost."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from thesis_cite import discovery
from thesis_cite.diagnostics import Code, Diagnostic, Place
from thesis_cite.manuscript.chapter import ASSEMBLED, Chapter
from thesis_cite.storage.text import display_name

_MARKDOWN = (*discovery.WITH_CELLS, ".mdown", ".mkd", ".mdx", ".pandoc")
# In the project's own folder, these are more likely notes, templates or output.
_OTHER_TEXT = ".txt .text .docx .doc .odt .rtf .tex .rst .org .typ .adoc .ipynb".split()
# An assembly repeats the chapters, but for the edits that were made since.
_LEAST_REPEATED = 0.8


def find_unbuilt(
    root: Path, chapters: Sequence[Chapter], generated: Sequence[Chapter]
) -> Iterator[Diagnostic]:
    """`generated` are the markdown files among the chapters that thesis-cite wrote."""
    built = {chapter.file.path for chapter in chapters if not chapter.is_settings}
    stems = {path.with_suffix("") for path in built}
    for folder in sorted({path.parent for path in built}):
        is_root = folder.resolve() == root.resolve()
        for path in sorted(folder.glob("*") if is_root else discovery.files_below(folder)):
            suffix = path.suffix.lower()
            is_text = suffix in _OTHER_TEXT and path.with_suffix("") not in stems
            is_dangling = path.is_symlink() and not path.exists()
            if path in built or not discovery.is_visible(path, folder):
                continue
            is_stray = suffix in _MARKDOWN or (not is_root and (is_text or is_dangling))
            may_be_included = suffix not in _MARKDOWN or path.name.startswith("_")
            if is_stray and not (may_be_included and any(path.name in c.text for c in chapters)):
                hint = "Move it away, or make it a chapter: markdown that `chapters` lists."
                hint = "It is a link that leads nowhere." if is_dangling else hint
                yield _warning(display_name(path), "this file is not built", hint)
    phrases = {phrase for chapter in chapters if generated for phrase in _phrases(chapter.text)}
    for chapter in generated:
        own = _phrases(chapter.prose)
        is_output = chapter.file.path.parent.resolve() == root.resolve()
        is_output &= ASSEMBLED not in chapter.text
        if not is_output and len(own & phrases) < _LEAST_REPEATED * len(own):
            message = "thesis-cite wrote this file, so it is not built, but no chapter has its text"
            hint = "To make it a chapter, delete the comment that says so. Else move it to build/."
            yield _warning(chapter.file.name, message, hint)


def _phrases(text: str) -> set[tuple[str, str]]:
    """Return the pairs of words that follow each other in a line."""
    lines = (
        re.findall(r"[^\W\d_]+", re.sub(r"\[\^[^\]]*\]", "", line)) for line in text.split("\n")
    )
    return {pair for words in lines for pair in pairwise(words)}


def _warning(name: str, message: str, hint: str) -> Diagnostic:
    return Diagnostic(Code.UNUSED_FILE, Place(name, 1), message, hint)
