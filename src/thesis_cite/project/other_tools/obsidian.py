"""Obsidian's links, embeds, highlights and callouts, written as pandoc's markdown."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import quote

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, did_you_mean
from thesis_cite.core.files import relative_name
from thesis_cite.core.regex import regex
from thesis_cite.markdown.blocks import Block, BlockKind, headings
from thesis_cite.markdown.foreign import CALLOUT, EMBED, HIGHLIGHT, WIKILINK
from thesis_cite.markdown.labels import automatic_label
from thesis_cite.markdown.markers import write_key
from thesis_cite.markdown.patterns import QUOTE_MARKS, without_addresses
from thesis_cite.markdown.prose import escape, plain
from thesis_cite.markdown.review_marks import may_hold_marks
from thesis_cite.markdown.syntax import Mend, Syntax
from thesis_cite.markdown.verbatim import Span, indent_at, without_remarks

_MOST_FILES = 100_000
_SOURCE = r"(?<!!)\[\[(?:[^\[\]|#\n]*/)?@[^\[\]\n]+\]\]"
_LINK = rf"{_SOURCE}|(?<!!){WIKILINK}"
_ENDS_WITH_ID = regex(r"(?m:\^(?P<name>[A-Za-z0-9-]+)[ \t]*$)")
_BLOCK_ID = regex(rf"(?m)(?:^|[ \t]+){_ENDS_WITH_ID.pattern}")
_LOCATOR = regex(r"(?i)(?:[a-zäöü]{1,7}\.|pages?|chapter|§+) ?[\divxlc]+\b.*|\d{1,3}(?:\D.*)?")


class Link(NamedTuple):
    """`[[note#part|text]]`, or an embed."""

    start: int
    end: int
    note: str
    part: str
    text: str


def _links(chapter: Syntax, pattern: str) -> Iterator[Link]:
    for found in re.finditer(pattern, chapter.prose) if "[[" in chapter.prose else ():
        start, end = found.span()
        if chapter.prose.endswith("\\", 0, start) or _in_address(chapter.prose, start):
            continue
        # Left as it is typed, the link is reported, and what it holds is not printed unseen.
        doubtful = chapter.spans.doubtful_remarks if "%%" in found[0] else ()
        if any(a < end and start < b for a, b in doubtful) or may_hold_marks(
            chapter.text[start:end]
        ):
            continue
        written = without_remarks(chapter.text[start:end]).lstrip("!")[2:-2]
        # In a table, the bar has a backslash.
        target, *text = re.split(r"\\?\|", written, maxsplit=1)
        note, _, part = target.partition("#")
        yield Link(start, end, note.strip(), part.rpartition("#")[2].strip(), "".join(text).strip())


def _in_address(prose: str, offset: int) -> bool:
    return (
        without_addresses(prose[max(0, offset - 300) : offset]).endswith("\0")
        and prose[offset - 1] == "/"
    )


def embeds(chapter: Syntax) -> Iterator[Link]:
    return _links(chapter, EMBED)


class Vault:
    """Finds files by their names alone, as Obsidian does."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._found: dict[tuple[str, Path], Path | None] = {}
        self._outlines: dict[Syntax, Outline] = {}

    def outline(self, note: Syntax) -> "Outline":
        if note not in self._outlines:
            self._outlines[note] = Outline(note)
        return self._outlines[note]

    @cached_property
    def top(self) -> Path | None:
        """The folder that Obsidian has open. The project may be a part of it."""
        root = self._root.resolve()
        return next((f for f in (root, *root.parents) if (f / ".obsidian").is_dir()), None)

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        def files() -> Iterator[Path]:
            for folder, subfolders, names in os.walk(self.top or self._root.resolve()):
                subfolders[:] = sorted(n for n in subfolders if n[0] != "." and n != "build")
                yield from (Path(folder, name) for name in sorted(names))

        found: dict[str, list[Path]] = {}
        for path in islice(files(), _MOST_FILES):
            found.setdefault(_folded(path.name), []).append(path)
        return found

    def find(self, name: str, beside: Path) -> Path | None:
        if (name, beside) not in self._found:
            self._found[name, beside] = self._nearest(name, beside)
        return self._found[name, beside]

    def _nearest(self, name: str, beside: Path) -> Path | None:
        """Of several files with the name, prefer one in the same folder, then in the project."""
        names = [_folded(each.replace("\\", "/").lstrip("/")) for each in (f"{name}.md", name)]
        folder, root = beside.resolve().parent, self._root.resolve()
        near = {_folded(os.path.normpath(folder / each)) for each in names}
        found = [
            path
            for each in names
            for path in self._by_name.get(each.rpartition("/")[2], ())
            if _folded(path.as_posix()).endswith(f"/{each}") or _folded(str(path)) in near
        ]

        def distance(path: Path) -> tuple[bool, bool, int]:
            return _folded(str(path)) not in near, not path.is_relative_to(root), len(path.parts)

        return min(found, key=distance, default=None)

    def suggestion(self, name: str) -> str:
        return did_you_mean(name, [p.name.removesuffix(".md") for p, *_ in self._by_name.values()])


def _folded(name: str) -> str:
    return normalize("NFC", name).casefold()


def as_image(link: Link, path: Path | None, chapter: Path, text: str) -> Mend:
    """Read `![[map.png|A caption|300]]`."""
    url = relative_name(path, chapter.resolve().parent) if path else link.note
    *words, last = re.split(r"\\?\|", link.text)
    size = re.fullmatch(r"(\d+)(?:x\d+)?", last.strip())
    caption = " ".join([*words, *[last] * (not size)])
    attributes = [f"width={size[1]}px"] if size else []
    attributes += re.findall(r"^page=\d+", link.part)
    is_followed = text.startswith("{", link.end)
    written = "{" + " ".join(attributes) + (" " if is_followed else "}") if attributes else ""
    return Mend(
        link.start, link.end + bool(written and is_followed), f"![{caption}](<{url}>){written}"
    )


class Outline:
    """The sections and the named blocks of a note."""

    def __init__(self, note: Syntax) -> None:
        self._note = note
        self._headings = headings(note.blocks)
        self.titles = list(map(_title, self._headings))

    def find(self, part: str) -> Span | None:
        """Return the section with that heading, or the block with that `^name`."""
        if not part.startswith("^"):
            return self._sections.get(_words(part))
        mark = self._marks.get(part[1:])
        return self._block(mark) if mark else None

    def heading_at(self, offset: int) -> Block | None:
        """Return the heading above an offset, or else the first."""
        index = bisect_right(self._headings, offset, key=lambda heading: heading.range.start)
        return self._headings[max(index - 1, 0)] if self._headings else None

    @cached_property
    def _sections(self) -> dict[tuple[str, ...], Span]:
        found, ends = {}, [len(self._note.text)] * 7
        for heading, title in zip(self._headings[::-1], self.titles[::-1], strict=True):
            found[_words(title)] = heading.range.start, min(ends[: heading.level + 1])
            ends[min(heading.level, 6)] = heading.range.start
        return found

    @cached_property
    def _marks(self) -> dict[str, re.Match[str]]:
        return {mark["name"]: mark for mark in [*_BLOCK_ID.finditer(self._note.prose)][::-1]}

    def _block(self, mark: re.Match[str]) -> Span:
        """Return a paragraph, an item with its content, or a whole list, table or quotation."""
        blocks, text = self._note.blocks, self._note.text
        first = last = bisect_right(blocks, mark.start(), key=lambda block: block.range.start) - 1
        is_below = first > 0 and blocks[first].range.text.strip() == mark[0].strip()
        first -= is_below
        kind = blocks[first].kind

        def joins(above: Block, block: Block) -> bool:
            is_next = "\n\n" not in text[above.range.end : block.range.start]
            return above.kind is kind and (is_next or kind is BlockKind.ITEM)

        if BlockKind.ITEM in (kind, blocks[first].inner) and not is_below:
            indent = _indent(blocks[first])
            while last + 1 < len(blocks) and _indent(blocks[last + 1]) > indent:
                last += 1
        elif kind in (BlockKind.ITEM, BlockKind.ROW, BlockKind.QUOTATION):
            while first and joins(blocks[first - 1], blocks[first]):
                first -= 1
        return blocks[first].range.start, blocks[last].range.end


def _indent(block: Block) -> int:
    line = re.sub(QUOTE_MARKS, "", block.range.text.partition("\n")[0], count=1).expandtabs(4)
    return len(line) - len(line.lstrip())


def _title(heading: Block) -> str:
    return plain(re.sub(r"\s*\{[-#.][^{}]*\}\s*$", "", without_remarks(heading.title)))


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", _folded(text)))


def _identifier(heading: Block) -> str:
    """Return a heading's label, or the one that pandoc makes of its words."""
    if written := re.search(r"\{[^{}]*#([^\s{}]+)[^{}]*\}\s*$", heading.range.text.split("\n")[0]):
        return written[1]
    return automatic_label(_title(heading))


def mend_obsidian(chapter: Syntax, vault: Vault, built: Mapping[Path, Syntax]) -> Iterator[Mend]:
    """Mend all but the embeds. `built` has the files of the manuscript, by their resolved paths."""
    prose = chapter.prose
    for link in _links(chapter, _LINK) if "[[" in prose else ():
        is_source = link.note.rpartition("/")[2].startswith("@")
        yield _citation(link, chapter) if is_source else _link(link, chapter, vault, built)
    for found in re.finditer(HIGHLIGHT, prose) if "==" in prose else ():
        yield Mend(found.start(), found.start() + 2, "[")
        yield Mend(found.end() - 2, found.end(), "]{.mark}")
    for found in re.finditer(rf"{CALLOUT}[ \t]*(.*)", prose) if "> [!" in prose else ():
        indent = indent_at(prose, found.start())
        name = "" if found[1].strip() else found[0].strip("[]!+- \t").capitalize()
        yield Mend(found.start(), found.start(1), f"**{name}")
        end = found.start(1) + len(found[1].rstrip())
        yield Mend(end, found.end(), f"**\n{indent.rstrip()}")
    has_ids = _ENDS_WITH_ID.search(prose)
    if has_ids and (vault.top or chapter.unshown or any("#^" in c.text for c in built.values())):
        yield from (Mend(*found.span()) for found in _BLOCK_ID.finditer(prose))


def _citation(link: Link, chapter: Syntax) -> Mend:
    """Read `[[@key]]`. Behind a bar stands a page, the whole citation, or words to print."""
    key, text = link.note.rpartition("/")[2].removesuffix(".md"), link.text
    if key in text:
        written = text if text.startswith("[") else f"[{text}]"
    elif _LOCATOR.fullmatch(text):
        written = f"[{key}, {text}]"
    else:
        written = f"{text} [{key}]".lstrip()
    if alias := chapter.aliases.get(key[1:]):
        written = written.replace(key, write_key(alias, native=True))
    touches = chapter.text.startswith(("(", "[[", "{"), link.end)
    return Mend(link.start, link.end, written + " " * touches)


def _link(link: Link, chapter: Syntax, vault: Vault, built: Mapping[Path, Syntax]) -> Mend:
    """Link to a note of the manuscript. Of a link to any other note, print only the words."""
    name = link.note.rpartition("/")[2].removesuffix(".md")
    words = link.text or escape(" > ".join(filter(None, (name, link.part.partition("^")[0]))))
    place = chapter.file.place(link.start, link.end)
    path = vault.find(link.note, chapter.file.path) if link.note else chapter.file.path
    if path is None:
        hint = f"{vault.suggestion(name)}Cite with [[@key]]. Write \\[ to print a bracket."
        code = Code.UNKNOWN_NOTE if vault.top else Code.UNDEFINED_REFERENCE
        fault = Diagnostic(code, place, f"there is no note {link.note}", hint)
        typed = words if vault.top else without_remarks(chapter.text[link.start : link.end])
        return Mend(link.start, link.end, typed, literal=not vault.top, fault=fault)
    note = built.get(path.resolve())
    if note is None or note.unshown:
        return Mend(link.start, link.end, words)
    outline = vault.outline(note)
    span = outline.find(link.part) if link.part else (0, 0)
    if span is None:
        hint = f"{did_you_mean(link.part, outline.titles)}Name one of its headings."
        message = f"{note.file.name} has no {link.part}"
        fault = Diagnostic(Code.UNDEFINED_REFERENCE, place, message, hint)
        return Mend(link.start, link.end, words, literal=True, fault=fault)
    if not (target := outline.heading_at(span[0])):
        return Mend(link.start, link.end, words)
    # The index tells headings with the same words apart by their chapters.
    folder = (chapter.host or chapter.file.path).parent
    file = quote(relative_name(note.host or note.file.path, folder))
    return Mend(link.start, link.end, f"[{words or name}]({file}#{_identifier(target)})")
