"""YAML blocks in chapters and `thesis.yaml`, and which of their values hold."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError
from thesis_cite.core.settings import OWN_KEYS, PANDOC_KEYS, Setting
from thesis_cite.core.text import TextFile
from thesis_cite.core.yaml import Value, compose
from thesis_cite.markdown.verbatim import Span

_CLOSER = re.compile(r"(?m)^(?:---|\.\.\.)[ \t]*$")
#: The keys that make a block metadata even where it is not at the top of its file.
ANYWHERE = frozenset("references nocite bibliography csl title abstract header-includes".split())
_NO_TEXT = OWN_KEYS | {"references", "bibliography", "csl"}
_KEY = re.compile(r"""(?m)^["']?([^\W\d][\w.-]*)["']?[ \t]*:(?:\s|$)""")


@dataclass(frozen=True)
class Entry:
    """One top-level key."""

    key: Value
    value: Value

    @property
    def name(self) -> str:
        return str(self.key.plain())

    @property
    def setting(self) -> Setting:
        return Setting(self.name, self.value.plain(), self.key.place)


@dataclass(frozen=True)
class MetadataBlock:
    start: int
    end: int
    entries: tuple[Entry, ...]

    @cached_property
    def printed(self) -> list[Span]:
        """The values that pandoc reads as the document's text. An alias repeats none of them."""
        texts = (entry for entry in self.entries if entry.name not in _NO_TEXT)
        return sorted({span for entry in texts for span in entry.value.scalar_spans()})

    def unprinted(self) -> Iterator[Span]:
        """Yield all of the block that is not `printed`."""
        edges = [self.start, *(edge for span in self.printed for edge in span), self.end]
        return zip(edges[::2], edges[1::2], strict=True)


def read_block(file: TextFile, start: int) -> MetadataBlock | None:
    """The metadata that a `---` line opens, or None where that line is a rule above text."""
    first = file.text.index("\n", start) + 1
    closer = _CLOSER.search(file.text, first)
    if closer is None:
        return None
    body = file.text[first : closer.start()]
    lines = [line for line in body.split("\n") if line.strip() and not line.startswith("#")]
    if not lines or not (_KEY.match(lines[0].strip()) or lines[0].startswith("{")):
        return None
    at_top = not file.text[:start].strip()
    # Further down, "question: …" between two rules is far likelier text than a setting.
    known = not (OWN_KEYS | PANDOC_KEYS if at_top else ANYWHERE).isdisjoint(_KEY.findall(body))
    if not (known or at_top):
        return None
    try:
        return MetadataBlock(start, closer.end(), _entries(compose(file, first, closer.start())))
    except InputError:
        if known:
            raise
        return None


def read_settings_block(file: TextFile) -> MetadataBlock:
    return MetadataBlock(0, len(file.text), _entries(compose(file)))


def _entries(documents: Sequence[Value]) -> tuple[Entry, ...]:
    for document in documents:
        if not document.is_mapping:
            hint = "Write one `name: value` per line, with a space after the colon."
            message = "these are not settings"
            raise InputError(Diagnostic(Code.UNREADABLE_FILE, document.place, message, hint))
    return tuple(Entry(*pair) for document in documents for pair in document.pairs())
