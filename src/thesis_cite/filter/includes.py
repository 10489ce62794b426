"""The files that Quarto pastes into a document before pandoc reads it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.project import scan_files

_INCLUDE = re.compile(r"""(?m)^[ \t]*\{\{<\s+include\s+(?:"([^"]+)"|'([^']+)'|(\S+)).*>\}\}\s*$""")


def with_includes(documents: Sequence[Path], project: Path) -> list[Path]:
    """Return the documents, each followed by all that it includes at any depth."""
    files: dict[Path, None] = {}

    def add(file: Path, folder: Path) -> None:
        if file in files:
            return
        files[file] = None
        for chapter in scan_files([file] if file.is_file() else []):
            for match in _INCLUDE.finditer(chapter.visible):
                name = match[1] or match[2] or match[3]
                # Even in an included file, Quarto starts from the document's folder.
                path = project / name[1:] if name.startswith("/") else folder / name
                if path.is_file():
                    add(Path(os.path.normpath(path)), folder)

    for document in documents:
        add(document, document.parent)
    return list(files)


def labels_are_unique(chapters: Sequence[Chapter]) -> bool:
    """Tell whether each footnote label has its marks in one file, and one definition."""
    marked = [label for c in chapters for label in {mark.label for mark in c.notes.marks}]
    defined = [definition.label for c in chapters for definition in c.notes.definitions]
    return all(len(labels) == len(set(labels)) for labels in (marked, defined))
