"""Takes plain words out of the text before pandoc's reader, which costs by the letter, sees it.

One short word stands for each run of them. That is done only where the reader would do nothing with
the words but print them, and a run keeps the spaces around it, so its neighbours read alike.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from thesis_cite.core.regex import regex
from thesis_cite.markdown.tables import find_tables
from thesis_cite.markdown.verbatim import blank

# A rare letter. A run's index stands between two of them.
_EDGE = "\ua78f"
_STAND_IN = regex(rf"{_EDGE}(\d+){_EDGE}")
# Lines that all start with a letter are no heading and no definition of a link.
# The width of a tab depends on the words before it.
_LINE = r" *+[^\W\d_][^\n\t\\]*+"
_PARAGRAPH = regex(rf"\n\n({_LINE}(?>(?:\n{_LINE})*))(?=\n\n|\n\Z)")
# Labels, addresses, tags and attributes depend on their spaces.
_ENCLOSED = regex(r"""\[[^][]*+\](?:\([^()"']*+\)|(?!\())|<[^<>"']*+>|\{[^{}"']*+\}""")
# Latin, Greek and Cyrillic. A list of ranges is tested three times as fast as `\w`.
_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏΆΈ-ҁ"
# A marker of nothing but IDs. A private-use character may stand for its `<`.
_MARKER = r"[<\U000f0000-\U0010fffd]cite_\d+(?:; cite_\d+)*>(?=[.,;] |\.\Z)"
_RUN = rf"[{_LETTERS}][{_LETTERS}, ]{{4,}}(?:(?<= ){_MARKER}|(?= ))"
_WORDS = regex(rf"{_ENCLOSED.pattern}| (?<=\S )(?P<run>{_RUN})")
_COLUMNS = regex(r"\n[ \t]*-+[ \t]+-[- \t]*\n")


class Abridged(NamedTuple):
    short: str
    runs: Sequence[str] = ()

    def restore(self, ast: str) -> str:
        """Put the words into pandoc's JSON of the short text. Each run is then one Str."""
        return _STAND_IN.sub(lambda found: self.runs[int(found[1])], ast) if self.runs else ast


def abridge(text: str) -> Abridged:
    if _EDGE in text:
        return Abridged(text)
    runs: list[str] = []

    def stand_in(match: re.Match[str]) -> str:
        if not match["run"] or "  " in match["run"] or match["run"][-1] == " ":
            return match[0]
        runs.append(match["run"])
        return f" {_EDGE}{len(runs) - 1}{_EDGE}"

    # A table's cells are cut by position. Dashes outside the known tables may open another.
    outside = blank(text, [table[:2] for table in find_tables(text)])
    last = rule.start() if (rule := _COLUMNS.search(outside)) else len(text)
    parts, end = [], 0
    for match in _PARAGRAPH.finditer(outside, 0, last):
        paragraph = text[match.start(1) : match.end()]
        # A lone `>` opens nothing. It ends each marker whose `<` is disguised.
        if paragraph == match[1] and not re.search(r"[][<{}]", _ENCLOSED.sub("", paragraph)):
            parts += [text[end : match.start(1)], _WORDS.sub(stand_in, paragraph)]
            end = match.end()
    return Abridged("".join(parts) + text[end:], runs)
