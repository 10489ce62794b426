"""What `assemble` puts at the top of its file: a notice, and a linked table of contents."""

import re
from collections.abc import Sequence

from thesis_cite.manuscript.chapter import Chapter

_OPENER, _CLOSER = "<!-- contents -->", "<!-- end of contents -->"


def insert_at_top(chapter: Chapter, block: str) -> str:
    """Below the title and metadata, which must stay first to be read as such."""
    text = chapter.text
    title = re.match(r"%.*(?:\n[% ].*)*", text)
    top = next((b.end for b in chapter.blocks[:1] if b.start == 0), title.end() if title else 0)
    parts = (text[:top], block, text[top:].strip("\n"))
    return "\n\n".join(part for part in parts if part) + "\n"


def without_contents(text: str) -> str:
    return re.sub(rf"(?ms)^{_OPENER}\n.*?^{_CLOSER}\n*", "", text, count=1)


def format_contents(headings: Sequence[tuple[int, str, str]]) -> str:
    """From each heading's level, identifier and plain text."""
    lines = []
    above: list[int] = []
    for level, identifier, title in headings:
        above = [*(outer for outer in above if outer < level), level]
        escaped = re.sub(r"([\\`*_\[\]<>{}$@^~&])", r"\\\1", " ".join(title.split()))
        lines.append(f"{'  ' * (len(above) - 1)}- [{escaped}](#{identifier})")
    return "\n".join([_OPENER, "", *lines, "", _CLOSER])
