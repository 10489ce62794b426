"""A chapter's own words, without its citations."""

from thesis_cite.editing.markers import find_markers
from thesis_cite.manuscript.chapter import Chapter
from thesis_cite.manuscript.keys import MISSING
from thesis_cite.manuscript.masking import blank
from thesis_cite.manuscript.prose import count_words, plain


def prose_of(chapter: Chapter) -> str:
    """With its markers blanked."""
    markers = [(marker.start, marker.end) for marker in find_markers(chapter)]
    return blank(chapter.prose, [*markers, *(m.span() for m in MISSING.finditer(chapter.prose))])


def words_of(chapter: Chapter) -> int:
    return count_words(plain(prose_of(chapter)))
