"""The texts of a project's sources."""

from pathlib import Path

from thesis_cite.bibliography import Csl
from thesis_cite.bibliography.text import strip_markup
from thesis_cite.evidence.pages import FullText, Kind, Page
from thesis_cite.evidence.pdf import is_pdf, read_bytes, read_pdf
from thesis_cite.project import Project
from thesis_cite.storage.cache import digest
from thesis_cite.storage.paths import SOURCES, is_file
from thesis_cite.storage.text import decode, display_name, read_text

__all__ = ["FullText", "Kind", "Library", "Page", "full_text_of"]


class Library:
    def __init__(self, project: Project) -> None:
        self._project = project

    def full_text(self, key: str) -> FullText | None:
        for suffix in (".pdf", ".txt", ".md", ".html"):
            if is_file(path := self._project.root / SOURCES / f"{key}{suffix}"):
                name = display_name(path)
                text = full_text_of(key, read_bytes(path, name), name, {})
                return FullText(key, text.kind, path, text.pages, text.digest)
        return None

    def excerpts(self, key: str) -> list[FullText]:
        texts = []
        source = self._project.bibliography.get(key)
        if source and (abstract := strip_markup(source.csl.get("abstract", ""))):
            texts.append(FullText(key, Kind.ABSTRACT, None, (Page(abstract),), digest(abstract)))
        if is_file(path := self._project.root / SOURCES / f"{key}.notes.md"):
            notes = read_text(path).text
            texts.append(FullText(key, Kind.NOTES, path, (Page(notes),), digest(notes)))
        return texts


def full_text_of(key: str, data: bytes, name: str, csl: Csl) -> FullText:
    if is_pdf(data) or name.lower().endswith(".pdf"):
        pages = tuple(Page(text, n) for n, text in enumerate(read_pdf(data, name).pages, 1))
        return FullText(key, Kind.PDF, None, pages, digest(data))
    return FullText(key, Kind.TEXT, None, (Page(decode(Path(name), data).text),), digest(data))
