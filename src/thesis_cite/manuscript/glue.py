"""Pandoc's reader costs by the word, so plain words are glued together before it sees them.

The glue is a rare letter, as wide as a space. It is used only where the reader would do nothing
with the words but print them, and a run keeps the spaces around it, so its neighbours read alike.
"""

import re

from thesis_cite.manuscript.masking import blank
from thesis_cite.manuscript.tables import find_tables

_GLUE = "\ua78f"
# Lines that all start with a letter are no heading and no definition of a link.
_PARAGRAPH = re.compile(r"(?<=\n\n)(?>(?:[^\W\d_][^\n\\]*+\n)+)(?=\n|\Z)")
# Labels, addresses, tags and attributes depend on their spaces.
_ENCLOSED = re.compile(r"""\[[^][]*+\](?:\([^()"']*+\)|(?!\())|<[^<>"']*+>|\{[^{}"']*+\}""")
_WORDS = re.compile(rf"{_ENCLOSED.pattern}|(?<= )(?P<run>[^\W\d_]++(?: [^\W\d_]++(?= ))+)")


def glue_words(text: str) -> str | None:
    """None if the text has that letter itself."""
    if _GLUE in text:
        return None
    parts, end = [], 0
    for match in _PARAGRAPH.finditer(blank(text, [table[:2] for table in find_tables(text)])):
        paragraph = text[match.start() : match.end()]
        # A lone `>` opens nothing. It ends each marker whose `<` is disguised.
        if paragraph == match[0] and not re.search(r"[][<{}]", _ENCLOSED.sub("", paragraph)):
            parts += [text[end : match.start()], _WORDS.sub(_glued, paragraph)]
            end = match.end()
    return "".join(parts) + text[end:]


def part_words(ast: str) -> str:
    return ast.replace(_GLUE, " ")


def _glued(match: re.Match[str]) -> str:
    return match[0].replace(" ", _GLUE) if match["run"] else match[0]
