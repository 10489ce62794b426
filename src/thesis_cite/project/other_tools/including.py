"""Follows the includes of a manuscript, through all the files that they lead to."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError, over_limit
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile
from thesis_cite.core.workspace import Workspace
from thesis_cite.markdown.blocks import BlockKind
from thesis_cite.markdown.cells import WITH_CELLS, read_cell
from thesis_cite.markdown.limits import MAX_CHARACTERS
from thesis_cite.markdown.links import labels_in, placed_definitions
from thesis_cite.markdown.syntax import Included, Mend, Syntax, scan
from thesis_cite.markdown.verbatim import Fence, Span, continued, indent_at, uncovered
from thesis_cite.project.other_tools import obsidian
from thesis_cite.project.other_tools.files import (
    TABLES,
    Broken,
    as_code,
    as_table,
    find_included,
    refuse_outside,
)
from thesis_cite.project.other_tools.shortcodes import SHORTCODE

MOST_DEPTH = 20
_MARKDOWN = (".md", ".markdown", ".txt", *WITH_CELLS)
_OPTION = regex(r"""\s*(?<![\w-])([\w-]+)=(?:"([^"]*)"|'([^']*)'|([^\s}]*))""")
_OF_INCLUDES = ("include", "snippet", "start-line", "end-line", "startLine", "endLine", "dedent")


def may_include(text: str) -> bool:
    return "include" in text or "![[" in text or "child" in text


class Includer:
    """Give it each chapter in turn. It gathers the mends, and the files that they name."""

    def __init__(self, root: Path, workspace: Workspace, chapters: Iterable[Syntax]) -> None:
        self._root, self._workspace = root, workspace
        self.vault = obsidian.Vault(root)
        self._scanned = {chapter.file.path.resolve(): chapter for chapter in chapters}
        self._sizes: dict[Syntax, int] = {}
        self.mends: dict[Syntax, list[Mend]] = {}
        self.hosts: dict[Syntax, Syntax] = {}
        """Each file that is printed inside another, with the first such file."""
        self._parts: dict[Syntax, list[Span | None]] = {}
        """The sections of each file that are printed. None is the whole."""
        self.other_files: set[Path] = set()
        """The code and the tables that are included."""

    def follow(self, chapter: Syntax) -> None:
        """Raises InputError where includes multiply past the size of a manuscript."""
        self._read_includes(chapter)
        self._print(chapter, None)

    def _print(self, file: Syntax, part: Span | None) -> None:
        """Note what a part of a file prints. An include outside that part prints nothing."""
        start, end = part or (0, len(file.text))
        for mend in self.mends[file]:
            if mend.included and start <= mend.start < end:
                included = self._scanned[mend.included.path.resolve()]
                self.hosts.setdefault(included, file)
                if mend.included.section not in self._parts.setdefault(included, []):
                    self._parts[included].append(mend.included.section)
                    self._print(included, mend.included.section)

    def is_included_whole(self, file: Syntax) -> bool:
        return None in self._parts.get(file, ())

    def _read_includes(self, chapter: Syntax, above: Sequence[Syntax] = ()) -> None:
        if chapter in self.mends:
            return
        self.mends[chapter], self._sizes[chapter] = [], len(chapter.text)
        chain = [*above, chapter]
        for span, make in self._includes(chain) if may_include(chapter.text) else ():
            try:
                self.mends[chapter].append(mend := make())
            except Broken as error:
                place = chapter.file.place(*span)
                fault = Diagnostic(Code.BROKEN_INCLUDE, place, *error.args)
                typed = " ".join(chapter.text[slice(*span)].split())
                self.mends[chapter].append(Mend(*span, typed, literal=True, fault=fault))
                continue
            self._sizes[chapter] += len(mend.text) + 100
            if self._sizes[chapter] > MAX_CHARACTERS:
                message = f"with this include, the file has over {MAX_CHARACTERS:,} characters"
                raise over_limit(chapter.file.place(*span), message, "Include each file once.")

    def _includes(self, chain: Sequence[Syntax]) -> Iterator[tuple[Span, Callable[[], Mend]]]:
        """Yield each include with a function that follows it."""
        chapter = chain[-1]
        named = [
            (found.span(), found["argument"].strip("\"'"))
            for found in SHORTCODE.finditer(chapter.prose)
            if found["name"] == "include"
        ]
        for fence in chapter.spans.fences:
            span, cell = (fence.start, fence.end), read_cell(chapter, fence)
            if cell and not (cell.is_off("eval", "include") or cell.unknown("eval", "include")):
                spans = itertools.chain([span], itertools.repeat((fence.end, fence.end)))
                named += zip(spans, cell.texts("child"), strict=False)
            elif not cell and (name := _named_by(chapter, fence)):
                yield span, partial(self._fence, chain, fence, name)
        yield from ((span, partial(self._named, chain, span, name)) for span, name in named)
        yield from ((x[:2], partial(self._embed, chain, x)) for x in obsidian.embeds(chapter))

    def _named(self, chain: Sequence[Syntax], span: Span, name: str) -> Mend:
        return self._file(chain, span, self._find(name, chain))

    def _find(self, name: str, chain: Sequence[Syntax]) -> Path:
        # Quarto starts at the chapter, and other tools at the file that has the include.
        return find_included(name, (c.file.path.parent for c in (chain[0], chain[-1])), self._root)

    def _read(self, path: Path) -> TextFile:
        self.other_files.add(path)
        try:
            return self._workspace.read(path)
        except InputError as error:
            fault = error.diagnostics[0]
            raise Broken(f"{fault.place}: {fault.message}", fault.hint) from None

    def _file(self, chain: Sequence[Syntax], span: Span, path: Path, part: str = "") -> Mend:
        chapter = chain[-1]
        _refuse_place(chapter, span)
        if path.suffix.lower() in TABLES:
            return Mend(*span, continued(chapter.text, span[0], as_table(self._read(path))))
        if path.suffix.lower() == ".tex":
            return Mend(*span, continued(chapter.text, span[0], self._read(path).text))
        if path.suffix.lower() not in _MARKDOWN:
            hint = f"Include code as a block that opens with ```{{include={path.name}}}."
            raise Broken(f"{path.name} is neither markdown nor a table", hint)
        if (key := path.resolve()) not in self._scanned:
            self._read(path)
            self._scanned[key] = self._workspace.load(path, scan)
        included = self._scanned[key]
        if included in chain:
            names = (c.file.name for c in (*chain[chain.index(included) :], included))
            raise Broken(f"the includes go in a circle: {' → '.join(names)}", "Take one out.")
        if len(chain) > MOST_DEPTH:
            raise Broken(f"includes are nested over {MOST_DEPTH} deep", "Make it a chapter.")
        section = self.vault.outline(included).find(part) if part else None
        if part and not section:
            raise Broken(f"{included.file.name} has no {part}", "Name one of its headings.")
        self._read_includes(included, chain)
        self._sizes[chapter] += self._sizes[included]
        return Mend(*span, included=Included(included.file.path, section))

    def _embed(self, chain: Sequence[Syntax], link: obsidian.Link) -> Mend:
        path = self.vault.find(link.note, chain[-1].file.path) if link.note else chain[-1].file.path
        suffix = (path or Path(link.note)).suffix.lower()
        if re.fullmatch(r"\.[a-z][a-z0-9]{1,3}", suffix) and suffix not in (*_MARKDOWN, *TABLES):
            return obsidian.as_image(link, path, chain[0].file.path, chain[-1].text)
        if path is None:
            hint = f"{self.vault.suggestion(link.note)}Name a note of the project."
            raise Broken(f"there is no note {link.note} to embed", hint)
        refuse_outside(path, link.note, self._root)
        path = self._root / path.resolve().relative_to(self._root.resolve())
        return self._file(chain, link[:2], path, link.part)

    def _fence(self, chain: Sequence[Syntax], fence: Fence, name: str) -> Mend:
        chapter, options = chain[-1], _options(chain[-1], fence)
        file = self._read(self._find(name, chain))
        info = chapter.text[fence.info : fence.body].strip()
        if re.search(r"[{\s]\.table[\s}]", info):
            label = "".join(f" {{{name}}}" for name in re.findall(r"(?<=[{\s])#[\w:.-]+", info))
            caption = options.get("caption", "") + label
            text = as_table(file) + f"\n\n: {caption}" * bool(caption)
        else:
            code = as_code(file, options)
            ticks = "`" * max([3, *(len(row) + 1 for row in re.findall("`+", code))])
            info = _OPTION.sub(lambda option: option[0] * (option[1] not in _OF_INCLUDES), info)
            text = f"{ticks}{info.replace('{}', '')}\n{code}\n{ticks}"
        text = text.replace("\n", f"\n{indent_at(chapter.text, fence.start)}")
        return Mend(fence.start, fence.end, text)

    def unshown(self, included: Syntax) -> tuple[Span, ...]:
        """Return what is in no included section of a file, and defines no note or link of one."""
        parts = self._parts.get(included, [None])
        shown = sorted(filter(None, parts))
        if len(shown) < len(parts):
            return ()
        marks = (m for m in included.notes.marks if any(a <= m.start < b for a, b in shown))
        labels = {mark.label for mark in marks}
        shown += [(d.start, d.end) for d in included.notes.definitions if d.label in labels]
        used = {label for start, end in shown for label in labels_in(included.prose[start:end])}
        shown += [span for label, span in placed_definitions(included) if label in used]
        return tuple(uncovered(shown, 0, len(included.text)))


def _options(chapter: Syntax, fence: Fence) -> dict[str, str]:
    found = _OPTION.findall(chapter.text, fence.info, fence.body)
    return {name: "".join(value) for name, *value in found}


def _named_by(chapter: Syntax, fence: Fence) -> str | None:
    """Return the file that a block of code names: in `include=`, or with Quarto's include."""
    options = _options(chapter, fence)
    if chapter.file.path.suffix != ".qmd" or "include" in options or "shortcodes" in options:
        return options.get("include")
    found = SHORTCODE.fullmatch(chapter.text[fence.body : fence.end].strip(" \t\n>`~"))
    return found["argument"].strip("\"'") if found and found["name"] == "include" else None


def _refuse_place(chapter: Syntax, span: Span) -> None:
    """Only where paragraphs may stand can a file's text stand."""
    crowded = (BlockKind.NOTE, BlockKind.ROW, BlockKind.TABLE, BlockKind.HEADING)
    blocks = (block for block in chapter.blocks if block.span[0] <= span[0] < block.span[1])
    in_settings = any(block.start <= span[0] < block.end for block in chapter.metadata)
    if in_settings or any(block.kind in crowded for block in blocks):
        message = "a file cannot be included in a note, a table, a heading or a setting"
        raise Broken(message, "Give the include a paragraph of its own.")
