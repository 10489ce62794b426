"""Link labels such as `[1]: https://…`, which collide between files just as footnote labels do."""

import re
from collections import defaultdict
from collections.abc import Sequence

from thesis_cite.manuscript.chapter import Chapter

LINK_LABEL = re.compile(r"\[(\w[\w .-]*)\]")
_DEFINITION = re.compile(rf"(?m)^ {{0,3}}{LINK_LABEL.pattern}:\s*(\S+)")


def colliding_links(chapters: Sequence[Chapter]) -> dict[Chapter, dict[str, str]]:
    """For each file, its labels that another file gives another address: folded, and as written."""
    found = [
        (c, match) for c in chapters if "]:" in c.text for match in _DEFINITION.finditer(c.prose)
    ]
    addresses = defaultdict(set)
    for _, match in found:
        addresses[match[1].casefold()].add(match[2])
    labels: dict[Chapter, dict[str, str]] = defaultdict(dict)
    for chapter, match in found:
        if len(addresses[match[1].casefold()]) > 1:
            labels[chapter][match[1].casefold()] = match[1]
    return labels
