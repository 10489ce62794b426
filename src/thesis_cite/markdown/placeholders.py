"""Characters that stand in for text while pandoc parses it."""

import json
import re
from collections.abc import Hashable, Iterable

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError, Place
from thesis_cite.markdown.patterns import FAULT
from thesis_cite.markdown.tables import find_tables, width
from thesis_cite.markdown.verbatim import blank

# Private-use characters that stand in for text while pandoc parses it.
#
# A stand-in is as wide as the text, so grid tables keep their cells, and the text comes back
# wherever the stand-in survives the parse, so nothing changes in code.

_FIRST, _LAST = 0xF0000, 0x10FFFD
_PRIVATE = f"[{chr(_FIRST)}-{chr(_LAST)}]"
_WORD = re.compile(r'\{"t":"Str","c":"((?>(?:[^"\\]+|\\.)*))"\}')


class Placeholders:
    def __init__(self, texts: Iterable[str]) -> None:
        taken = {char for text in texts for char in re.findall(_PRIVATE, text)}
        self._free = (c for c in map(chr, range(_FIRST, _LAST + 1)) if c not in taken)
        self._chars: dict[Hashable, str] = {}
        self._originals: dict[str, str] = {}
        self._faults: set[str] = set()
        self._padding = self._char("padding", "")
        self._caret = self._char("caret", "")

    def hide(self, text: str, identity: Hashable = None) -> str:
        """Equal texts get equal stand-ins unless their identities differ."""
        return self._char((text, identity), text) + self._padding * (width(text) - 1)

    def literal(self, text: str, columns: int, *, is_fault: bool) -> str:
        """Return a stand-in of that width for other text. A fault's comes back highlighted."""
        char = self._char((text, is_fault), text)
        self._faults.update(char * is_fault)
        return char + self._padding * (columns - 1)

    def mark(self, label: str, identity: Hashable, caret: bool) -> str:
        """Pandoc does not read `[^7^]`, so the second caret waits outside the bracket."""
        return f"[^{self.hide(label, identity)}]{self._caret * caret}"

    def restore(self, ast: str) -> str:
        """Takes and gives pandoc's JSON."""
        if len(self._chars) <= 2:
            return ast
        ast = ast.replace("]" + self._caret, "^]")
        # Left behind as an empty word, it would hide that two marks stand side by side.
        ast = ast.replace(f',{{"t":"Str","c":"{self._caret}"}}', "")
        if self._faults:
            ast = _WORD.sub(self._highlight, ast)
        return re.sub(_PRIVATE, lambda match: self._originals.get(match[0], match[0]), ast)

    def _highlight(self, word: re.Match[str]) -> str:
        if self._faults.isdisjoint(word[1]):
            return word[0]
        nodes = []
        for piece in filter(None, re.split(f"({_PRIVATE}){self._padding}*", word[1])):
            node = f'{{"t":"Str","c":"{piece}"}}'
            span = f'{{"t":"Span","c":[["",["{FAULT}"],[]],[{node}]]}}'
            nodes.append(span if piece in self._faults else node)
        return ",".join(nodes)

    def _char(self, key: Hashable, original: str) -> str:
        if key not in self._chars:
            if (char := next(self._free, None)) is None:
                message = f"the manuscript has more than {len(self._chars):,} footnote labels"
                raise InputError(Diagnostic(Code.OVER_LIMIT, Place(), message, "Split it."))
            self._chars[key] = char
            self._originals[char] = json.dumps(original, ensure_ascii=False)[1:-1]
        return self._chars[key]


# Pandoc's reader costs by the word, so plain words are glued together before it sees them.
#
# The glue is a rare letter, as wide as a space. It is used only where the reader would do nothing
# with the words but print them, and a run keeps the spaces around it, so its neighbours read alike.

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
