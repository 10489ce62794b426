"""A tree as the markdown that a person would have typed. Pandoc's writer does the writing."""

import re
from collections.abc import Container, Mapping, Sequence

import panflute as pf

from thesis_cite.conversion.chapters import split_chapters
from thesis_cite.conversion.citations import write_citations
from thesis_cite.conversion.escaping import escape_text, verbatim
from thesis_cite.conversion.floats import shape_floats
from thesis_cite.conversion.open_review import spread_changes, write_marks
from thesis_cite.conversion.tidying import tidy
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Inlines,
    Replacement,
    dumps,
    find,
    holds,
    inline_lists,
    rewrite,
    within,
)
from thesis_cite.writers.review import accepted_text

# Dashes and quotation marks stay the signs that they are. A label is written even if it is the
# one that pandoc would make of the title, so that it outlives a change of the title.
_TARGET = "markdown-smart-simple_tables-multiline_tables-auto_identifiers"
_GROUP = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_AFTER_DISPLAY = regex(r"(?: ?\{#[^{}]*\} | (?!\{#[^{}]*\}))")
_COMMAND = regex(rf"\\[a-zA-Z]+\*?(?:\[[^\]]*\])*(?:{_GROUP})+")


def write_chapters(
    doc: pf.Doc, pandoc: Pandoc, ids: Mapping[str, str], settings: str = ""
) -> dict[str, str]:
    """Return each chapter's markdown by its file's name. The tree is used up.

    `ids` has the ID of each key that has an entry. `settings` is the text of `thesis.yaml`.
    """
    doc = pf.Doc(*doc.content.list)
    spread_changes(doc)
    tidy(doc, settings)
    titles = {accepted_text(title.content.list).strip().lower() for title in find(doc, pf.Header)}
    shape_floats(doc)
    chapters = split_chapters(doc.content.list)
    return {name: _write(blocks, pandoc, ids, titles) for name, blocks in chapters.items()}


def write_markdown(blocks: Sequence[Element], pandoc: Pandoc) -> str:
    """Write a piece of text, such as a setting's value. Its citations keep their keys."""
    return "\n".join(write_chapters(pf.Doc(*blocks), pandoc, {}).values()).strip()


def _write(
    blocks: Sequence[Element], pandoc: Pandoc, ids: Mapping[str, str], titles: Container[str]
) -> str:
    doc = pf.Doc(*blocks)
    write_marks(doc)
    write_citations(doc, ids)
    for inlines, parents in inline_lists(doc):
        if isinstance(parents[-1], pf.Para) and not within(parents, pf.Table):
            inlines.list = _with_displays_apart(Flat(inlines.list))
    escape_text(doc, titles)
    rewrite(doc, (pf.RawInline, pf.RawBlock), _bare_tex)
    rewrite(doc, pf.CodeBlock, _fenced)
    rewrite(doc, pf.Image, _with_notes_once)
    for formula in find(doc, pf.Math):
        formula.text = _compact(formula)
    options = ["-f", "json", "-t", _TARGET, "--wrap=preserve", "--columns=100", "--eol=lf"]
    return pandoc.run(options, dumps(doc)).text


def _with_displays_apart(flat: Flat) -> Inlines:
    """Give each displayed formula lines of its own. Its label stays on the last of them."""
    breaks: list[Replacement] = []
    for offset, node in flat.nodes.items():
        is_formula = isinstance(node, pf.Math) and node.format == "DisplayMath"
        if is_formula or (isinstance(node, pf.RawInline) and node.text.startswith("\\begin{")):
            after = _AFTER_DISPLAY.match(flat.text, offset + 1)
            spaces = [offset - 1] * flat.text.endswith(" ", 0, offset)
            spaces += [after.end() - 1] if after else []
            breaks += ((at, at + 1, [pf.SoftBreak()]) for at in spaces)
    return flat.replace(breaks)


def _bare_tex(raw: pf.RawInline | pf.RawBlock) -> list[Element] | None:
    """Write TeX as it is typed, where pandoc reads that back. Its writer would fence all of it."""
    text = raw.text.strip()
    if raw.format not in ("tex", "latex") or not text.startswith("\\"):
        return None
    if isinstance(raw, pf.RawBlock):
        is_whole = raw.format == "tex" or "\n" not in text or _COMMAND.fullmatch(text)
        return [pf.RawBlock(text, "markdown")] if is_whole else None
    if re.fullmatch(r"\\[a-zA-Z]+", text):  # it would swallow the space behind it
        return [verbatim(text + "{}")]
    return [verbatim(text)] if raw.format == "tex" or _COMMAND.fullmatch(text) else None


def _fenced(code: pf.CodeBlock) -> list[Element] | None:
    """Pandoc indents code that has no language, and an indent is easily lost or misread."""
    if code.identifier or code.classes or code.attributes:
        return None
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code.text))])
    return [pf.RawBlock(f"{fence}\n{code.text}\n{fence}", "markdown")]


def _with_notes_once(image: pf.Image) -> Inlines | None:
    """Pandoc defines a note twice if it stands in an image's text, and once in a link's."""
    if not holds(image, pf.Note):
        return None
    link = pf.Link(*image.content.list, url=image.url, title=image.title)
    link.identifier, link.classes = image.identifier, image.classes
    link.attributes = image.attributes
    return [verbatim("!"), link]


def _compact(formula: pf.Math) -> str:
    """A blank line would end the paragraph, and with it the formula."""
    if formula.format == "InlineMath" and not re.search(r"(?<!\\)%", formula.text):
        return re.sub(r"\s*\n\s*", " ", formula.text)
    return re.sub(r"\n\s*\n", "\n", formula.text)
