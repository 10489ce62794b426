"""Code fences that pandoc would not take for code: Quarto's and R Markdown's cells, and others.

Pandoc reads such a fence as prose, and then pairs its closer with the next fence. So the text
between two of them would become code. No cell is ever run.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import yaml

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place, shorten
from thesis_cite.core.regex import regex
from thesis_cite.markdown import cell_code
from thesis_cite.markdown.cell_code import Constant, constant
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.labels import NAME
from thesis_cite.markdown.patterns import FAULT
from thesis_cite.markdown.syntax import Mend, Syntax
from thesis_cite.markdown.verbatim import CELL, CELL_OPTION, Fence, indent_at

#: Quarto's and R Markdown's files. Each may have a `.md` beside it, with its cells run.
WITH_CELLS = (".qmd", ".rmd")

_ATTRIBUTE = r"""[#.][^\s{}]+|[\w:.-]+=(?:"[^"]*"|'[^']*'|[^\s{}]*)|-"""
_PANDOC_INFO = regex(rf"\{{=[\w-]+\}}|[^\s{{}}]*\s*(?:\{{(?>\s*(?:{_ATTRIBUTE}))*\s*\}})?")
# MyST's directives look like cells, but hold text or name a file.
_DIRECTIVES = frozenset(
    "admonition attention bibliography caution csv-table danger dropdown epigraph error figure "
    "glossary hint image important include list-table literalinclude margin math note seealso "
    "sidebar table tip toctree warning".split()
)
_OFF, _ON = ("false", "no", "off", "0"), ("true", "yes", "on", "fenced")
_DIAGRAMS = ("mermaid", "dot", "tikz")
INLINE_CELL = regex(r"`(?:(?P<knitr>r)|\{(?:r|python|julia|ojs)\})\s+(?P<code>\S[^`]*)`")
_OPENS_FLOAT = regex(r":::+ *\{[^{}]*#(?:fig|tbl)-[^\n]*[\s>]*\Z")
RESULT = rf"[\[MISSING: computed result\]]{{.{FAULT}}}"

Options = Mapping[str, Constant]


@dataclass(frozen=True)
class Cell:
    fence: Fence
    engine: str
    options: Options
    """Under Quarto's names."""
    code: str

    def text(self, name: str) -> str:
        return next(iter(self.texts(name)), "")

    def texts(self, name: str) -> list[str]:
        value = self.options.get(name) or []
        return [" ".join(text.split()) for text in ([value] if isinstance(value, str) else value)]

    def is_off(self, *names: str) -> bool:
        return any(self.text(name).lower() in _OFF for name in names)

    def unknown(self, *names: str) -> list[str]:
        """Return those of the switches whose value only running the code would give."""
        given = (name for name in names if self.options.get(name, []) != [])
        return [name for name in given if self.text(name).lower() not in (*_OFF, *_ON)]

    @property
    def is_borrowed(self) -> bool:
        """Whether its code or its text comes from elsewhere, as with `read_chunk`."""
        if "child" in self.options:
            return self.options["child"] is None
        is_named = any(self.options.get(name, []) != [] for name in ("code", "file", "ref-label"))
        return is_named or bool(self.text("label") and not self.code.strip())


@dataclass(frozen=True)
class Results:
    """What a project knows of the results of its cells."""

    kept_pictures: Callable[[str], Sequence[str]] = lambda _: ()
    """Gives the files of the figure with a label."""
    referenced: Collection[str] = ()
    """The labels that the text refers to. A cell's code may give more labels than its options."""
    as_markdown: Callable[[str], str] = str
    """Rewrites other tools' markup in a caption."""
    shown_file: Callable[[str], str] = str
    """Gives the file that `include_graphics` takes for a name."""
    is_bookdown: bool = False
    """Bookdown puts `fig:` in front of any name. To Quarto, `fig-a` is the label itself."""


def mend_fences(chapter: Syntax) -> Iterator[Mend]:
    has_cells = chapter.file.path.suffix.lower() in WITH_CELLS
    for fence in chapter.spans.fences:
        info = chapter.text[fence.info : fence.body - 1].strip()
        if cell := read_cell(chapter, fence):
            has_cells = True
            yield mend_cell(chapter, cell, Results())
        elif directive := CELL.fullmatch(info) if not _PANDOC_INFO.fullmatch(info) else None:
            message = f"the block {{{directive['engine']}}} would be printed as code"
            hint = "Write its content as markdown, in a div such as `::: note` if you like."
            fault = Diagnostic(Code.UNSUPPORTED_MARKUP, _opener(chapter, fence), message, hint)
            indent = indent_at(chapter.text, fence.start)
            yield Mend(fence.info, fence.body, f"\n{indent}{info}\n", fault=fault)
        elif not _PANDOC_INFO.fullmatch(info):
            yield _plain_fence(chapter, fence, info)
    for start, end in chapter.spans.code:
        if (inline := inline_cell(chapter, start, end)) and (has_cells or not inline["knitr"]):
            fault = not_computed(chapter.file.place(start, end), shorten(inline[0], 80))
            yield Mend(start, end, " ".join(inline[0].split()), literal=True, fault=fault)
    for start, end in chapter.spans.raw if has_cells else ():
        for inline in INLINE_CELL.finditer(chapter.text, start + 1, end - 1):
            fault = not_computed(chapter.file.place(*inline.span()), shorten(inline[0], 80))
            yield Mend(*inline.span(), r"\text{[MISSING]}", fault=fault)


def is_cell(info: str) -> bool:
    """Whether the text behind a fence's opener makes it a cell, as `{r}` does."""
    return bool(CELL.fullmatch(info.strip()))


def inline_cell(chapter: Syntax, start: int, end: int) -> re.Match[str] | None:
    return INLINE_CELL.fullmatch(chapter.text, start, end)


def _plain_fence(chapter: Syntax, fence: Fence, info: str) -> Mend:
    """Keep the language of `python title="a.py"`. Other words become the code's first line."""
    options = re.match(r"\{?\.?([\w+#-]*)(?:\s*[{,]|.*[=}])", info)
    text = f"{options[1]}\n" if options else f"\n{indent_at(chapter.text, fence.start)}{info}\n"
    return Mend(fence.info, fence.body, text)


def read_cell(chapter: Syntax, fence: Fence, defaults: Options | None = None) -> Cell | None:
    info = chapter.text[fence.info : fence.body - 1].strip()
    header = None if _PANDOC_INFO.fullmatch(info) else CELL.fullmatch(info)
    if header is None or header["engine"] in _DIRECTIVES or ":" in header["engine"]:
        return None
    return cell_of(chapter, fence, header, defaults)


def cell_of(
    chapter: Syntax, fence: Fence, header: re.Match[str], defaults: Options | None = None
) -> Cell:
    indent = indent_at(chapter.text, fence.start)
    lines = chapter.text[fence.body : fence.end].split("\n")[:-1]
    lines = [line.removeprefix(indent) if line != indent.rstrip() else "" for line in lines]
    written = []
    while lines and (line := CELL_OPTION.match(lines[0])):
        written.append(line[1])
        del lines[0]
    options = {**(defaults or {}), **read_options(header["options"] or "", "\n".join(written))}
    return Cell(fence, header["engine"], options, "\n".join(lines).strip("\n"))


def read_options(header: str, lines: str = "") -> dict[str, Constant]:
    """Read knitr's `label, fig.cap="…"` and Quarto's YAML, under Quarto's names."""
    try:
        values = yaml.load(lines, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        values = None
    if not isinstance(values, dict):
        values, header = {}, f"{header}, {lines}"
    # A label needs no quotes, and no comma behind it.
    header = re.sub(rf"^[\s,]*({NAME})\s+(?=[\w.]+\s*=)", r"\1, ", header)
    given = cell_code.arguments(header)
    label = given.pop("", "") or given.pop("label", "")
    options = {name: constant(text) for name, text in given.items()}
    options |= {"label": label.strip("\"'")} if label else {}
    expressions = re.findall(r"(?m)^([\w.-]+):\s*!expr\b", lines)
    for name, value in values.items():
        texts = [text for text in value if isinstance(text, str)] if type(value) is list else None
        options[name] = (
            constant(str(value))
            if name in expressions
            else value
            if isinstance(value, str)
            else texts
        )
    return {name.replace(".", "-"): value for name, value in options.items()}


def mend_cell(chapter: Syntax, cell: Cell, results: Results) -> Mend:
    """Print a cell's code unless it is hidden, and then its result or a fault in place of that."""
    fence = cell.fence
    ticks = chapter.text[fence.start : fence.info]
    if cell.engine == "comment":
        return Mend(fence.start, fence.end, f"\n{indent_at(chapter.text, fence.start)}" * 2)
    # Whatever may be hidden is not printed.
    may_hide = cell.unknown("echo", "include") * (not cell.is_off("echo", "include"))
    hides_code = cell.is_off("echo", "include") or cell.engine in _DIAGRAMS or bool(may_hide)
    is_missing = bool(may_hide) or (cell.is_borrowed and not hides_code)
    shows_code = not hides_code and bool(cell.code.strip())
    blocks = [f"{ticks}{cell.engine}\n{cell.code}\n{ticks}"] * shows_code
    name = cell.text("label")
    if (shows_code or is_missing) and (listing := cell.text("lst-label")):
        blocks = blocks or [f"{ticks}\n{ticks}"]
        blocks.append(f": {results.as_markdown(cell.text('lst-cap'))} {{#{listing}}}")
    lacks_output = False
    if not cell.is_off("eval", "include", "output"):
        named = map(results.shown_file, cell_code.shown_files(cell.code))
        pictures = list(named) or results.kept_pictures(name)
        is_unsure = bool(cell.unknown("eval", "include"))
        blocks += _numbered(
            cell, results, [] if is_unsure else pictures, _place_name(chapter, fence)
        )
        is_in_float = _OPENS_FLOAT.search(chapter.text, max(0, fence.start - 300), fence.start)
        # A cell that shows no code is there for its result.
        is_text = hides_code or is_in_float or "asis" in (cell.text("results"), cell.text("output"))
        lacks_output = not pictures and _has_output(cell)
        is_missing |= is_unsure if pictures else bool(is_text and lacks_output)
        is_missing |= bool(cell.unknown("eval") and cell.text("child"))
    if is_missing and RESULT not in "".join(blocks):
        blocks.append(RESULT)
    fault = None
    what = f"the cell {name}" if name else f"this {cell.engine} cell"
    if RESULT in "".join(blocks):
        options = cell.unknown("echo", "include", "eval") + ["child"] * (
            cell.options.get("child", "") is None
        )
        what = f"the option {options[0]} of {what}" if options else what
        fault = not_computed(_opener(chapter, fence), what)
    elif lacks_output:
        message = f"{what} is printed without its output, since no code is ever run"
        hint = "If only the code is meant, give the cell the option `eval: false`."
        fault = Diagnostic(Code.UNPRINTED_OUTPUT, _opener(chapter, fence), message, hint)
    text = "\n\n".join(["", *blocks, ""]).removeprefix("\n\n" * shows_code)
    indent = indent_at(chapter.text, fence.start)
    return Mend(fence.start, fence.end, text.replace("\n", f"\n{indent}"), fault=fault)


def _has_output(cell: Cell) -> bool:
    """Tell whether running a cell may print anything. `results: hide` hides only text."""
    if cell.is_off("results") or cell.text("results") == "hide":
        hides_plots = cell.text("fig-show") == "hide" or cell.text("fig-keep") == "none"
        return not hides_plots and (cell.is_borrowed or cell_code.may_draw(cell.code))
    return cell.is_borrowed or bool(cell_code.printing_statements(cell.code))


def _numbered(cell: Cell, results: Results, pictures: Sequence[str], place: str) -> Iterator[str]:
    """Yield the figure or the table that a cell makes, with every label that it may have.

    `place` tells it from all other cells.
    """
    name = cell.text("label")
    in_code = [label for label in results.referenced if _is_given(label, name, cell.code)]
    table = cell_code.caption_in(cell.code) if "able" in cell.code or "kbl" in cell.code else None
    is_quartos = name.startswith(("fig-", "tbl-")) and not results.is_bookdown
    kind = Kind.of_label(name) if is_quartos else None
    if kind is None and cell.options.get("fig-cap", []) != []:
        kind = Kind.FIGURE
    elif kind is None and ("tbl-cap" in cell.options or in_code or (table and name)):
        kind = Kind.FIGURE if in_code and in_code[0].startswith("fig") else Kind.TABLE
    width = cell.text("out-width")
    size = f"width={width}" * bool(re.fullmatch(r"[\d.]+(?:%|cm|mm|in|px)", width))
    if kind is None:
        yield from (f"![](<{picture}>){{{size}}}" for picture in pictures)
        return
    label = name if is_quartos else f"{kind.prefix}:{name}"
    label = label if name and re.fullmatch(NAME, label) else f"{kind.prefix}:{place}"
    blocks = [f"![](<{picture}>){{{size}}}" for picture in pictures] or [RESULT]
    letters = list(map(results.as_markdown, cell.texts(f"{kind.prefix}-subcap")))
    parts = [
        other for other in results.referenced if re.fullmatch(rf"{re.escape(label)}-?\d+", other)
    ]
    if pictures and len(letters) == len(pictures):
        own = [f"{label}-{number}" for number in range(1, len(pictures) + 1)]
        blocks = [f"![{t}](<{p}>){{#{n}}}" for t, p, n in zip(letters, pictures, own, strict=True)]
        parts, letters = [part for part in parts if part not in own], []
    anchors = "".join(f"[]{{#{other}}}" for other in sorted({*in_code, *parts} - {label}))
    captions = cell.texts(f"{kind.prefix}-cap") or [" ".join((table or "").split())]
    caption = " ".join([*map(results.as_markdown, captions), *letters]) + anchors
    columns = cell.text("layout-ncol")
    layout = f" layout-ncol={columns}" * columns.isdecimal()
    yield from (f"::: {{#{label}{layout}}}", *blocks, *[caption] * bool(caption), ":::")


def _is_given(label: str, cell_name: str, code: str) -> bool:
    """Tell whether running a cell may give this label, as `kable` gives `tab:` and its name."""
    prefix, _, name = label.partition(":")
    if prefix not in ("tab", "fig") or not name or (name not in code and name != cell_name):
        return False
    written = (
        rf"""label\s*[={{]\s*["']?(?:{prefix}:{"|" * (prefix == "tab")}){re.escape(name)}["'}}]"""
    )
    return (prefix == "tab" and name == cell_name) or bool(re.search(written, code))


def _place_name(chapter: Syntax, fence: Fence) -> str:
    path = chapter.file.path
    return re.sub(r"\W+", "-", f"{path.parent.name}-{path.stem}-{_opener(chapter, fence).line}")


def _opener(chapter: Syntax, fence: Fence) -> Place:
    return chapter.file.place(fence.start, fence.body - 1)


def not_computed(place: Place, name: str) -> Diagnostic:
    message = f"the text needs the result of {name}, and no code is ever run"
    hint = "Put the result here as text, an image or a table, or use thesis-cite's Quarto filter."
    return Diagnostic(Code.NOT_COMPUTED, place, message, hint)
