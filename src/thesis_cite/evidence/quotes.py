"""Finding a quote in a source's text."""

from thesis_cite.evidence.pages import reading_text

__all__ = ["reading_text"]
