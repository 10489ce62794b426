"""Fills in the page numbers of lists, index and references, as LibreOffice measures them."""

import contextlib
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from lxml import etree

from thesis_cite.core.diagnostics import InputError, ToolError
from thesis_cite.core.languages import roman
from thesis_cite.core.programs import PDFIUM, run_program
from thesis_cite.core.regex import regex
from thesis_cite.writers.docx.marks import LINKED_PAGE, UNKNOWN_PAGE
from thesis_cite.writers.docx.ooxml import Node, W, merge, neighbour, properties_of, text_of, w
from thesis_cite.writers.docx.package import Package
from thesis_cite.writers.formats import LIBREOFFICE, find_libreoffice
from thesis_cite.writers.job import Job
from thesis_cite.writers.spans import word_field

_PAGEREF = regex(r" PAGEREF (\w+) \\h ")
_ANSWER = regex(r"_Page(\d+)=(\d+|[IVXLC]+);")
_ADVICE = (
    "The Word file's contents have no page numbers yet, because {}. Let Word update the fields "
    "when it asks, or press Ctrl+A and F9; in LibreOffice, use Tools > Update > Update All."
)


def aim_page_references(stories: tuple[Node, ...]) -> None:
    """Let each page reference name the bookmark to which its link leads."""
    codes = [code for code in _codes(stories) if code.text == f" {LINKED_PAGE} "]
    starts = _bookmarks(stories) if codes else {}
    for code in codes:
        run = code.getparent()
        if (name := run.getparent().get(w("anchor"))) in starts:
            code.text = code.text.replace("?", name)
            _move_into_text(starts[name], stories[0])
        else:  # an excerpt lacks the target, and Word would print an error
            separator, _, end = islice(run.itersiblings(), 3)
            for node in (run.getprevious(), separator, end, run):
                node.getparent().remove(node)


def _codes(stories: tuple[Node, ...]) -> Iterator[Node]:
    return (code for story in stories for code in story.iter(w("instrText")))


def _bookmarks(stories: tuple[Node, ...]) -> dict[str, Node]:
    return {start.get(w("name")): start for s in stories for start in s.iter(w("bookmarkStart"))}


def _move_into_text(start: Node, body: Node) -> None:
    """Move a bookmark to where both programs find its page.

    One between blocks may count for the page before. LibreOffice loses one that is inside a note,
    or directly behind the first note's mark.
    """
    following = None
    if (note := next(start.iterancestors(w("footnote")), None)) is not None:
        marks = (m for m in body.iter(w("footnoteReference")) if _is_pair(m, note))
        following = next((mark.getparent() for mark in marks), None)
    elif start.getparent().tag in (w("p"), w("hyperlink")):
        for run in islice(start.itersiblings(w("r"), preceding=True), 1):
            following = None if run.find(w("footnoteReference")) is None else run
    elif (block := neighbour(start)) is not None:
        following = next((properties_of(line).getnext() for line in block.iter(w("p"))), None)
    if following is not None:
        ends = [end for end in start.getroottree().iter(w("bookmarkEnd")) if _is_pair(end, start)]
        for node in (start, *ends):
            following.addprevious(node)


def _is_pair(one: Node, other: Node) -> bool:
    return bool(one.get(w("id")) == other.get(w("id")))


def fill_in_page_numbers(job: Job, package: Package, page_lists: list[list[Node]]) -> None:
    """Write the page numbers. If none can be measured, have Word update them on opening."""
    cached = list(_unmeasured(package))
    if not cached:
        return
    try:
        pages = _measure(job, package, list(dict.fromkeys(name for name, _ in cached)))
    except (ToolError, InputError) as error:
        job.warn(_ADVICE.format(error))
        job.repeatable = find_libreoffice() is None
        merge(package.part("settings"), {"updateFields": "true"})
        return
    front = _in_roman_sections(package.body)
    for name, text in cached:
        page = pages.get(name, text.text)
        text.text = roman(int(page)).upper() if name in front and page.isdecimal() else page
    for nodes in page_lists:
        _drop_repeated_pages(nodes)


def _unmeasured(package: Package) -> Iterator[tuple[str, Node]]:
    """Yield the bookmark and the cached text of each PAGEREF field of ours."""
    for code in _codes(package.stories):
        if match := _PAGEREF.fullmatch(code.text or ""):
            for value in islice(code.getparent().itersiblings(w("r")), 1, 2):
                if text_of(value) == UNKNOWN_PAGE:
                    yield match[1], value.find(w("t"))


def _drop_repeated_pages(nodes: list[Node]) -> None:
    seen: set[str] = set()
    comma: list[Node] = []
    for node in nodes:
        comma.append(node)
        if node.tag == w("hyperlink"):
            for repeated in comma if text_of(node) in seen else ():
                repeated.getparent().remove(repeated)
            seen.add(text_of(node))
            comma = []


def _in_roman_sections(body: Node) -> set[str]:
    """Return the bookmarks on roman pages, which LibreOffice gives in arabic numerals."""
    found: set[str] = set()
    section: list[str] = []
    for node in body.iter(w("bookmarkStart"), w("pgNumType")):
        if node.tag == w("bookmarkStart"):
            section.append(node.get(w("name")))
        else:
            found.update(section if node.get(w("fmt")) == "upperRoman" else ())
            section = []
    return found


def _measure(job: Job, package: Package, names: list[str]) -> dict[str, str]:
    program = find_libreoffice()
    if program is None:
        state = "is switched off" if os.environ.get(LIBREOFFICE) else "was not found"
        raise ToolError(f"LibreOffice, which measures them, {state}")
    present = _bookmarks(package.stories)
    names = [name for name in names if name in present]
    questions = _questions(names)
    package.body[-1].addprevious(questions)
    probe = job.scratch / "probe.docx"
    probe.write_bytes(package.save())
    package.body.remove(questions)
    # With the writer's own profile, an open LibreOffice would take the job and ignore it.
    profile = f"-env:UserInstallation={(job.scratch / 'profile').absolute().as_uri()}"
    options = ["--headless", "--norestore", "--convert-to", "pdf", "--outdir", str(job.scratch)]
    run_program([program, profile, *options, probe], cwd=job.scratch)
    pages = _answers(probe.with_suffix(".pdf"), len(names))
    if set(map(str, range(len(names)))) - pages.keys():
        raise ToolError("LibreOffice could not lay the document out")
    return {name: pages[str(serial)] for serial, name in enumerate(names)}


def _questions(names: list[str]) -> Node:
    """Return a last page of PAGEREF fields. LibreOffice updates them only outside of a TOC."""
    lines = "".join(
        f"<w:r><w:t>_Page{serial}=</w:t></w:r>{word_field(f'PAGEREF {name}', '?')}"
        "<w:r><w:t>;</w:t><w:br/></w:r>"
        for serial, name in enumerate(names)
    )
    return etree.fromstring(f'<w:p xmlns:w="{W}"><w:pPr><w:pageBreakBefore/></w:pPr>{lines}</w:p>')


def _answers(pdf: Path, count: int) -> dict[str, str]:
    import pypdfium2

    pages: dict[str, str] = {}
    with (
        PDFIUM,
        contextlib.suppress(OSError, pypdfium2.PdfiumError),
        contextlib.closing(pypdfium2.PdfDocument(pdf.read_bytes())) as document,
    ):
        for index in reversed(range(len(document))):
            text = document[index].get_textpage().get_text_range()
            pages.update(_ANSWER.findall("".join(text.split())))
            if len(pages) >= count:
                break
    return pages
