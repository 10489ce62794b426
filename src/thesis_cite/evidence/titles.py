"""Whether a document is the work that an entry describes."""

from collections.abc import Sequence

from rapidfuzz import fuzz

from thesis_cite.bibliography.text import fold

_OPENING_PAGES = 3
_LIKENESS = 92


def prints_title(pages: Sequence[str], title: str) -> bool:
    """Whether the opening pages hold the title, or all of it before a subtitle."""
    text = fold(" ".join(pages[:_OPENING_PAGES]))
    main = title.partition(": ")[0]
    wanted = [fold(title), *[fold(main)] * (len(main.split()) > 3)]
    return any(0 < len(w) <= len(text) and fuzz.partial_ratio(w, text) >= _LIKENESS for w in wanted)
