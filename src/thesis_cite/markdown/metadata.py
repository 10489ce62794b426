"""YAML blocks in chapters, and `thesis.yaml`."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from thesis_cite.core.diagnostics import Diagnostic, InputError, unreadable
from thesis_cite.core.regex import regex
from thesis_cite.core.settings import OWN_KEYS, PANDOC_KEYS, SHARED_KEYS, Setting
from thesis_cite.core.text import TextFile
from thesis_cite.core.yaml import Value, compose
from thesis_cite.markdown.verbatim import Span

_CLOSER = regex(r"(?m)^(?:---|\.\.\.)[ \t]*$")
#: The keys that make a block metadata even where it is not at the top of its file.
ANYWHERE = frozenset("references nocite bibliography csl title abstract header-includes".split())
_NO_TEXT = OWN_KEYS | {"references", "bibliography", "csl"}
_KEY = regex(r"""(?m)^["']?([^\W\d][\w.-]*)["']?[ \t]*:(?:\s|$)""")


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
    faults: tuple[Diagnostic, ...] = ()
    """With a fault, the entries are those that can be read by themselves."""

    def checked(self) -> "MetadataBlock":
        """Return this block, or raise InputError with its faults."""
        if self.faults:
            raise InputError(*self.faults)
        return self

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
    """Return the metadata that a `---` line opens, or None where that line is a rule above text."""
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
    block = _read_yaml(file, first, closer.start())
    return replace(block, start=start, end=closer.end()) if known or not block.faults else None


def read_settings_block(file: TextFile) -> MetadataBlock:
    return _read_yaml(file, 0, len(file.text))


def as_our_settings(block: MetadataBlock) -> MetadataBlock:
    """Keep those of Quarto's settings that mean the same to us, wherever Quarto has them."""
    found: dict[str, Entry] = {}
    top = {entry.name: entry.value for entry in block.entries}
    formats = [Entry(*pair) for pair in top["format"].pairs()] if "format" in top else []
    # Quarto prefers the book's settings to a format's, and those to the rest.
    formats.sort(key=lambda entry: not entry.name.endswith(("pdf", "typst")))
    holders = [top.get("book"), *(entry.value for entry in formats)]
    nested = (Entry(*pair) for holder in holders if holder for pair in holder.pairs())
    for entry in (*nested, *block.entries):
        if entry.name in SHARED_KEYS:
            found.setdefault(entry.name, entry)
    return replace(block, entries=tuple(sorted(found.values(), key=lambda e: e.key.start)))


def joined_lists(values: Iterable[object]) -> list[object]:
    """Join the values of one setting, with each item once. A single value is a list of one."""
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return list({repr(item): item for item in items if item is not None}.values())


def _read_yaml(file: TextFile, start: int, end: int) -> MetadataBlock:
    try:
        return MetadataBlock(start, end, _entries(file, start, end))
    except InputError as error:
        # Without the sound entries, such as `bibliography`, a check would report false faults.
        entries: list[Entry] = []
        for span in pairwise([*(key.start() for key in _KEY.finditer(file.text, start, end)), end]):
            with contextlib.suppress(InputError):
                entries += _entries(file, *span)
        return MetadataBlock(start, end, tuple(entries), tuple(error.diagnostics))


def _entries(file: TextFile, start: int, end: int) -> tuple[Entry, ...]:
    documents = compose(file, start, end)
    for document in documents:
        if not document.is_mapping:
            hint = "Write one `name: value` per line, with a space after the colon."
            raise unreadable(document.place, "these are not settings", hint)
    entries = tuple(Entry(*pair) for document in documents for pair in document.pairs())
    for entry in entries:
        if entry.name not in _NO_TEXT:
            entry.value.plain()  # refuses aliases that loop or multiply
    return entries
