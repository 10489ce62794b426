"""Gives each file of a manuscript what its includes and other tools' markup stand for."""

import contextlib
import glob
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial, reduce
from itertools import chain
from pathlib import Path

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic
from thesis_cite.core.files import find_file, image_type, is_file, relative_name
from thesis_cite.core.regex import regex
from thesis_cite.core.settings import OWN_KEYS, SHARED_KEYS
from thesis_cite.core.workspace import Workspace
from thesis_cite.markdown import bookdown
from thesis_cite.markdown.blocks import BlockKind
from thesis_cite.markdown.cell_code import Constant, options_set
from thesis_cite.markdown.cells import WITH_CELLS, Results, mend_cell, read_cell
from thesis_cite.markdown.foreign import mend_doubtful_remarks
from thesis_cite.markdown.markers import write_key
from thesis_cite.markdown.syntax import Conditions, Mend, Syntax
from thesis_cite.project.other_tools import books, shortcodes
from thesis_cite.project.other_tools.books import Book, merged
from thesis_cite.project.other_tools.including import Includer
from thesis_cite.project.other_tools.obsidian import mend_obsidian

_TEXTS = ("subtitle", "abstract", "acknowledgements", "thanks")
_OF_SOURCES = frozenset(("bibliography", "references", "nocite"))
_CONDITION = regex(r"-(?:meta|profile)\s*=")
_AUTO_PDF = regex(r"""auto_pdf["'`]?\s*=\s*T""")
_FROZEN = ("figure-html", "figure-docx", "figure-typst", "figure-pdf")


class Manuscript:
    """A project's files, each with the meaning that the others give it."""

    def __init__(
        self,
        root: Path,
        workspace: Workspace,
        files: Sequence[Syntax],
        book: Book | None,
        *,
        listed: Iterable[Path] = (),
        follows_includes: bool = True,
    ) -> None:
        """`files` are the settings and the chapters.

        A chapter that another includes whole is none, unless the settings have `listed` it by name.
        """
        self._root, self._workspace, self._book = root, workspace, book
        self._includer = includer = Includer(root, workspace, files)
        for file in files if follows_includes else ():
            includer.follow(file)
        self._settings = [file for file in files if file.is_settings]
        named = {path.resolve() for path in listed}
        own = [
            f for f in files if not includer.is_included_whole(f) or f.file.path.resolve() in named
        ]
        self._hosts = {
            file: self._chapter_of(file, own) for file in includer.hosts if file not in own
        }
        self._files = [
            each
            for file in own
            for each in (file, *(i for i, h in self._hosts.items() if h is file))
        ]
        self.other_files = includer.other_files

    def _chapter_of(self, file: Syntax, chapters: Sequence[Syntax]) -> Syntax:
        return file if file in chapters else self._chapter_of(self._includer.hosts[file], chapters)

    def files(self) -> list[Syntax]:
        """Return the files in order. Those that a chapter includes come behind it."""
        placed = {file: self._memoised("placed", file, self._placed(file)) for file in self._files}
        built = {file.file.path.resolve(): file for file in placed.values()}
        found = []
        options: dict[str, Constant] = {}
        for scanned, file in placed.items():
            if not file.host and not (self._book and not self._book.is_quarto):
                options = {}  # bookdown runs all chapters as one, and Quarto each by itself
            mends = chain(
                self._remarks(file),
                self._includer.mends.get(scanned, ()),
                self._cells(file, options),
                self._opening(file),
                self._shortcodes(file),
                bookdown.mend_bookdown(file, self._texts),
                mend_obsidian(file, self._includer.vault, built),
                _mend_aliases(file),
            )
            shown = (m for m in mends if not any(a <= m.start < b for a, b in file.unshown))
            found.append(self._memoised("mended", file, {"mends": _apart(shown)}))
        return found

    def _memoised(self, name: str, file: Syntax, values: Mapping[str, object]) -> Syntax:
        """Return the file with these values. Much is kept by the identity of a `Syntax`."""
        given = {key: value for key, value in values.items() if value}

        def changed() -> Syntax:
            keys = given.get("read_keys")
            return replace(file.with_entries(keys) if keys else file, **given)  # type: ignore[arg-type]

        key = name, file.file.path
        return self._workspace.memoise(key, (file, given), changed) if given else file

    def _placed(self, file: Syntax) -> dict[str, object]:
        host, book = self._hosts.get(file), self._book
        is_of_folder = books.is_of_folder(file.file.path)
        keys: frozenset[str] | None = _OF_SOURCES if host or is_of_folder else None
        if book and book.chapters and not (host or file.is_settings):
            is_first = file.file.path == book.chapters[0].path
            own = _OF_SOURCES | ({"title"} if book.is_quarto else set())
            keys = SHARED_KEYS if is_first else own
        unshown = host and self._includer.unshown(file)
        is_whole_text = not (is_of_folder or file.is_settings or unshown)
        return {
            "host": host and host.file.path,
            "unshown": unshown,
            "unprinted": tuple(_unprinted(file, keys)) if keys and is_whole_text else (),
            "aliases": self._aliases,
            "read_keys": keys,
            "conditions": self._conditions(file) if _CONDITION.search(file.text) else None,
        }

    def _conditions(self, file: Syntax) -> Conditions:
        # Our own settings, such as `anonymous`, are no metadata.
        holders = (each for each in self._files if each.is_own_settings or not self._book)
        ours = OWN_KEYS & {entry.name for each in holders for entry in each.entries}
        layers = ({k: v for k, v in each.items() if k not in ours} for each in self._layers(file))
        return Conditions(tuple(layers), self._book.profiles if self._book else ())

    def _remarks(self, file: Syntax) -> Iterator[Mend]:
        """Leave out comments and alias lines. Quarto and bookdown know no `%%`."""
        doubtful = list(file.spans.doubtful_remarks)
        has_cells = file.file.path.suffix.lower() in WITH_CELLS
        for start, end in file.spans.remarks:
            if has_cells and file.text[start] == "%" and not self._includer.vault.top:
                doubtful.append((start, end))
            else:
                yield Mend(start, end)
        yield from mend_doubtful_remarks(file, doubtful)

    @cached_property
    def _aliases(self) -> dict[str, str]:
        return {a.name: a.key for file in self._files[::-1] for a in file.spans.aliases[::-1]}

    @cached_property
    def _texts(self) -> bookdown.Texts:
        return bookdown.Texts(self._files)

    def _values(self, file: Syntax) -> dict[str, object]:
        """Return the settings as they hold in a file, with those that we do not read."""
        return reduce(partial(merged, joins=False), self._layers(file), {})

    def _layers(self, file: Syntax) -> Iterator[Mapping[str, object]]:
        """Yield the settings of the book, the project, the folders and the file's chapter."""
        scanned = next(each for each in self._files if each.file is file.file)
        chapter = self._hosts.get(scanned, scanned)
        values = self._book.values if self._book else {}
        book = values.get("book")
        yield merged(book, values) if isinstance(book, dict) else values
        yield from (_values_of(each) for each in self._settings if each.is_own_settings)
        if chapter.is_settings:
            return
        path, own = chapter.file.path, _values_of(chapter)
        if self._is_quarto(chapter):
            yield self._read(books.folder_files(path, self._root))
            yield own
            yield self._read(books.metadata_files(own, path.parent))
        else:
            yield own

    def _read(self, settings: Sequence[Path]) -> dict[str, object]:
        self.other_files.update(settings)
        return books.values_in(settings, self._workspace)

    def _is_quarto(self, file: Syntax) -> bool:
        return file.file.path.suffix == ".qmd" or bool(self._book and self._book.is_quarto)

    def _shortcodes(self, file: Syntax) -> Iterator[Mend]:
        is_quarto = self._is_quarto(file)
        if "{{<" in file.text:
            values = {"var": self._variables, "meta": self._values(file)}
            yield from shortcodes.mend_shortcodes(file, values, is_quarto=is_quarto)
        if is_quarto:
            kinds = shortcodes.own_kinds(self._values(file))
            yield from shortcodes.mend_own_kinds(file, kinds, self._files)

    @cached_property
    def _variables(self) -> dict[str, object]:
        return self._read([path] if is_file(path := self._root / shortcodes.VARIABLES) else [])

    def _opening(self, file: Syntax) -> Iterator[Mend]:
        """Open the part that a book's list of chapters has here."""
        items = (*self._book.chapters, *self._book.appendices) if self._book else ()
        title = next((item.part for item in items if item.path == file.file.path), None)
        if title:
            yield Mend(0, 0, f"# (PART) {title}\n\n")
        elif title is not None:
            headings = (block for block in file.blocks if block.kind is BlockKind.HEADING)
            first = next((b.body[0] for b in headings if b.level == 1), None)
            own = next((e.value.start for e in file.entries if e.name == "title"), None)
            if (at := first if first is not None else own) is not None:
                yield Mend(at, at, "(PART) ")

    def _cells(self, file: Syntax, options: dict[str, Constant]) -> Iterator[Mend]:
        """`options` are those that earlier cells have set."""
        if not any(read_cell(file, fence) for fence in file.spans.fences):
            return
        defaults = _cell_defaults(self._values(file))
        pictures = partial(self._kept_pictures, file.host or file.file.path)
        captions: list[str] = []

        def as_markdown(caption: str) -> str:
            captions.append(caption)
            return self._texts.as_markdown(caption)

        shown_file = partial(self._shown_file, file)
        is_bookdown = self._is_bookdown and file.file.path.suffix.lower() == ".rmd"
        results = Results(pictures, self._referenced, as_markdown, shown_file, is_bookdown)
        for fence in file.spans.fences:
            if cell := read_cell(file, fence, defaults | options):
                given = {} if cell.is_off("eval") else options_set(cell.code)
                options |= _inherited(given.items())
                yield mend_cell(file, cell, results)
                while captions:
                    span = fence.start, fence.end
                    yield from self._texts.faults_of_copy(file, span, captions.pop(0))

    @cached_property
    def _is_bookdown(self) -> bool:
        """Quarto reads `.Rmd` files too. Without a book, the references tell."""
        if self._book:
            return not self._book.is_quarto
        return not any(re.search("@(?:fig|tbl)-", file.text) for file in self._files)

    def _shown_file(self, file: Syntax, name: str) -> str:
        """With `auto_pdf`, knitr takes `map.pdf` for `map.png`, which then need not exist."""
        folders = [(file.host or file.file.path).parent, file.file.path.parent, self._root]
        pdf = re.sub(r"\.\w+$", ".pdf", name)
        if find_file(name, folders) or not find_file(pdf, folders):
            return name
        return pdf if any(_AUTO_PDF.search(each.text) for each in self._files) else name

    @cached_property
    def _referenced(self) -> list[str]:
        """The labels that something names and no label defines. A cell's code may give them."""
        names = re.compile(r"(?:@|ref[({])((?:fig|tab|tbl)[:-][\w:.-]*\w)")
        named = {name for file in self._files for name in names.findall(file.text)}
        cells = (read_cell(file, fence) for file in self._files for fence in file.spans.fences)
        named -= {f"fig:{cell.text('label')}" for cell in cells if cell}
        return sorted(named - {label.name for file in self._files for label in file.labels})

    def _kept_pictures(self, chapter: Path, label: str) -> list[str]:
        """Return the files of a figure that Quarto has kept in `_freeze`."""
        with contextlib.suppress(ValueError):
            kept = self._root / "_freeze" / chapter.relative_to(self._root).with_suffix("")
            name = re.compile(rf"{re.escape(label)}(?:-output)?-(\d+)")
            for folder in _FROZEN if re.fullmatch(r"[\w.-]+", label) else ():
                files = sorted(filter(image_type, (kept / folder).glob(f"{glob.escape(label)}-*")))
                by_number = {int(m[1]): file for file in files if (m := name.fullmatch(file.stem))}
                if by_number:
                    return [relative_name(by_number[n], chapter.parent) for n in sorted(by_number)]
        return []


def _values_of(file: Syntax) -> dict[str, object]:
    return {entry.name: entry.value.plain() for entry in file.entries}


_INHERITED = ("echo", "eval", "include", "output", "results", "fig-show", "fig-keep")


def _cell_defaults(values: Mapping[str, object]) -> dict[str, Constant]:
    knitr, formats = values.get("knitr"), values.get("format")
    printed = (
        [v for k, v in formats.items() if k.endswith("pdf")] if isinstance(formats, dict) else []
    )
    holders = [knitr.get("opts_chunk") if isinstance(knitr, dict) else None]
    for each in (values, *printed):
        holders += (each, each.get("execute")) if isinstance(each, dict) else ()
    given = (pair for each in holders if isinstance(each, dict) for pair in each.items())
    return _inherited((name, str(value)) for name, value in given if value is not None)


def _inherited(given: Iterable[tuple[str, Constant]]) -> dict[str, Constant]:
    options = {name.replace(".", "-"): value for name, value in given}
    return {name: value for name, value in options.items() if name in _INHERITED}


def _mend_aliases(file: Syntax) -> Iterator[Mend]:
    for citation in (
        (c for marker in file.markers for c in marker.citations) if file.aliases else ()
    ):
        if citation.range.text.strip("@{}") in file.aliases:
            yield Mend(
                citation.range.start, citation.range.end, write_key(citation.key, native=True)
            )


def _apart(mends: Iterable[Mend]) -> tuple[Mend, ...]:
    """Sort the mends, and drop each that starts inside another. At one span, the earlier holds."""
    kept: list[Mend] = []
    for mend in sorted(mends, key=lambda m: (m.start, m.end > m.start, -m.end)):
        kept += [mend] * (not kept or kept[-1].end <= mend.start)
    return tuple(kept)


def _unprinted(file: Syntax, read_keys: Collection[str]) -> Iterator[Diagnostic]:
    """Report the writer's texts among the keys of a file's YAML that are not read."""
    for entry in file.entries:
        if entry.name in _TEXTS and entry.name not in read_keys and entry.value.plain():
            message = f"this file's {entry.name} is not printed"
            hint = "To have it printed, move it into the text."
            yield Diagnostic(Code.UNUSED_SETTING, entry.key.place, message, hint)
