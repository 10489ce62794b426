"""Code fences that pandoc would not take for code: Quarto's and R Markdown's cells, and others.

Pandoc reads such a fence as prose, and then pairs its closer with the next fence. So the text
between two of them would become code. No cell is ever run.
"""

import re
from collections.abc import Iterator

import yaml

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.mends import Mend
from thesis_cite.markdown.patterns import FAULT
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.verbatim import CELL, CELL_OPTION, Fence

_ATTRIBUTE = r"""[#.][^\s{}]+|[\w:.-]+=(?:"[^"]*"|'[^']*'|[^\s{}]*)|-"""
_PANDOC_INFO = re.compile(rf"\{{=[\w-]+\}}|[^\s{{}}]*\s*(?:\{{(?>\s*(?:{_ATTRIBUTE}))*\s*\}})?")
_KNITR_OPTION = re.compile(r"""([\w.-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^,\s]+))""")
# MyST's directives and bookdown's blocks look like cells, but hold text or name a file.
_DIRECTIVES = frozenset(
    "admonition asis attention bibliography block block2 caution corollary csv-table danger "
    "definition dropdown epigraph error example exercise figure glossary hint image important "
    "include lemma list-table literalinclude margin math note proof proposition remark seealso "
    "sidebar table theorem tip toctree warning".split()
)
_DIAGRAMS = ("mermaid", "dot", "tikz")
_INLINE_CELL = re.compile(r"`(?:(?P<knitr>r)|\{(?:r|python|julia|ojs)\}) +\S[^`]*`")


def mend_fences(chapter: Syntax) -> Iterator[Mend]:
    has_cells = chapter.file.path.suffix.lower() in (".qmd", ".rmd")
    for fence in chapter.spans.fences:
        info = chapter.text[fence.info : fence.body - 1].strip()
        if _PANDOC_INFO.fullmatch(info):
            continue
        if (cell := CELL.fullmatch(info)) is None:
            yield _plain_fence(chapter, fence, info)
        elif cell["engine"] in _DIRECTIVES or ":" in cell["engine"]:
            message = f"the block {{{cell['engine']}}} would be printed as code"
            hint = "Write its content as markdown, in a div such as `::: note` if you like."
            fault = Diagnostic(Code.UNSUPPORTED_MARKUP, _opener(chapter, fence), message, hint)
            yield Mend(fence.info, fence.body, f"\n{_indent(chapter, fence)}{info}\n", fault=fault)
        else:
            has_cells = True
            yield _cell(chapter, fence, cell["engine"], cell["options"] or "")
    for start, end in chapter.spans.code:
        if (inline := _INLINE_CELL.fullmatch(chapter.text, start, end)) and (
            has_cells or not inline["knitr"]
        ):
            fault = _not_computed(chapter.file.place(start, end), inline[0])
            yield Mend(start, end, " ".join(inline[0].split()), literal=True, fault=fault)


def is_cell(info: str) -> bool:
    """Whether the text behind a fence's opener makes it a cell, as `{r}` does."""
    return bool(CELL.fullmatch(info.strip()))


def _plain_fence(chapter: Syntax, fence: Fence, info: str) -> Mend:
    """Keep the language of `python title="a.py"`. Other words become the code's first line."""
    options = re.match(r"\{?\.?([\w+#-]*)(?:\s*[{,]|.*[=}])", info)
    text = f"{options[1]}\n" if options else f"\n{_indent(chapter, fence)}{info}\n"
    return Mend(fence.info, fence.body, text)


def _cell(chapter: Syntax, fence: Fence, engine: str, header: str) -> Mend:
    """Print a cell's code unless it is hidden, and a fault in place of a result that is needed."""
    indent = _indent(chapter, fence)
    *lines, closer = chapter.text[fence.body : fence.end].split("\n")
    written = []
    while lines and (line := CELL_OPTION.match(lines[0].removeprefix(indent))):
        written.append(line[1])
        del lines[0]
    options = _read_options(header, "\n".join(written))

    def is_off(*names: str) -> bool:
        return any(options.get(name, "").lower() in ("false", "f", "hide") for name in names)

    label = options.get("label", "")
    caption = " ".join((options.get("fig-cap") or options.get("tbl-cap") or "").split())
    if caption and label and not Kind.of_label(label):
        label = f"{Kind.FIGURE.prefix}:{label}"  # as in bookdown
    is_numbered = Kind.of_label(label) in (Kind.FIGURE, Kind.TABLE)
    is_numbered &= bool(re.fullmatch(r"[\w.:-]+", label))
    hides_code = is_off("echo", "include") or engine in _DIAGRAMS
    # A cell that shows no code is there for its result, unless it only prepares the others.
    is_silent = is_off("results", "output") or "setup" in label
    is_needed = is_numbered or bool(caption) or (hides_code and not is_silent)

    opener = chapter.text[fence.start : fence.info] + engine
    parts = [] if hides_code else ["\n".join([opener, *lines, closer])]
    fault = None
    if is_needed and not is_off("eval", "include"):
        name = f"the cell {options['label']}" if label else f"this {engine} cell"
        fault = _not_computed(_opener(chapter, fence), name)
        result = [rf"[\[MISSING: computed result\]]{{.{FAULT}}}", *[caption] * bool(caption)]
        parts += ["", f"::: {{#{label}}}", *result, ":::"] if is_numbered else ["", *result]
    return Mend(fence.start, fence.end, f"\n{indent}\n{indent}".join([*parts, ""]), fault=fault)


def _read_options(header: str, lines: str) -> dict[str, str]:
    """Read knitr's `label, fig.cap="…"` and Quarto's YAML, under Quarto's names."""
    try:
        values = yaml.load(lines, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        values = None
    if not isinstance(values, dict):
        values, header = {}, f"{header}, {lines}"
    label = re.match(r"[\s,]*([\w.:-]+)\s*(?:,|$)", header)
    options = {"label": label[1]} if label else {}
    options |= {name: "".join(value) for name, *value in _KNITR_OPTION.findall(header)}
    options |= {name: value for name, value in values.items() if isinstance(value, str)}
    return {name.replace(".", "-"): value for name, value in options.items()}


def _opener(chapter: Syntax, fence: Fence) -> Place:
    return chapter.file.place(fence.start, fence.body - 1)


def _not_computed(place: Place, name: str) -> Diagnostic:
    message = f"the text needs the result of {name}, and no code is ever run"
    hint = "Put the result here as text, an image or a table, or use thesis-cite's Quarto filter."
    return Diagnostic(Code.NOT_COMPUTED, place, message, hint)


def _indent(chapter: Syntax, fence: Fence) -> str:
    """Return what precedes each line of a fence that stands in a list or a quotation."""
    line = chapter.text[chapter.text.rfind("\n", 0, fence.start) + 1 : fence.start]
    return re.sub(r"[^>\t]", " ", line)
