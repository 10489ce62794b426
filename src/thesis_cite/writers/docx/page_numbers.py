"""Finds the page numbers of the contents by having LibreOffice lay the document out."""

import contextlib
import os
import re
from pathlib import Path

from lxml import etree

from thesis_cite.core.diagnostics import InputError, ToolError
from thesis_cite.core.programs import PDFIUM, run_program
from thesis_cite.writers.docx.ooxml import Node, W, merge, w
from thesis_cite.writers.docx.package import Package
from thesis_cite.writers.formats import LIBREOFFICE, find_libreoffice
from thesis_cite.writers.job import Job
from thesis_cite.writers.spans import word_field

_PAGEREF = re.compile(r" PAGEREF (_Toc\d+) \\h ")
_ANSWER = re.compile(r"(_Toc\d+)=(\d+|[IVXLC]+);")
_ADVICE = (
    "The Word file's contents have no page numbers yet, because {}. Let Word update the fields "
    "when it asks, or press Ctrl+A and F9; in LibreOffice, use Tools > Update > Update All."
)


def fill_in_page_numbers(job: Job, package: Package) -> None:
    """Write the page numbers. If none can be measured, have Word update them on opening."""
    cached = [
        (match[1], next(code.getparent().itersiblings(w("r"))).getnext().find(w("t")))
        for code in package.body.iter(w("instrText"))
        if (match := _PAGEREF.fullmatch(code.text or ""))
    ]
    if not cached:
        return
    try:
        pages = _measure(job, package, [name for name, _ in cached])
    except (ToolError, InputError) as error:
        job.warnings.append(_ADVICE.format(error))
        job.repeatable = find_libreoffice() is None
        merge(package.part("settings"), {"updateFields": "true"})
        return
    roman = _in_roman_sections(package.body)
    for name, text in cached:
        page = pages.get(name, text.text)
        text.text = _roman(int(page)) if name in roman and page.isdecimal() else page


def _in_roman_sections(body: Node) -> set[str]:
    """Return the bookmarks on roman pages, which LibreOffice gives in arabic numerals."""
    roman: set[str] = set()
    section: list[str] = []
    for node in body.iter(w("bookmarkStart"), w("pgNumType")):
        if node.tag == w("bookmarkStart"):
            section.append(node.get(w("name")))
        else:
            roman.update(section if node.get(w("fmt")) == "upperRoman" else ())
            section = []
    return roman


def _roman(number: int) -> str:
    tens = ("", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX", "XC")
    ones = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
    return "C" * (number // 100) + tens[number // 10 % 10] + ones[number % 10]


def _measure(job: Job, package: Package, names: list[str]) -> dict[str, str]:
    program = find_libreoffice()
    if program is None:
        state = "is switched off" if os.environ.get(LIBREOFFICE) else "was not found"
        raise ToolError(f"LibreOffice, which measures them, {state}")
    present = {start.get(w("name")) for start in package.body.iter(w("bookmarkStart"))}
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
    if set(names) - pages.keys():
        raise ToolError("LibreOffice could not lay the document out")
    return pages


def _questions(names: list[str]) -> Node:
    """Return a last page of PAGEREF fields. LibreOffice updates them only outside of a TOC."""
    lines = "".join(
        f"<w:r><w:t>{name}=</w:t></w:r>{word_field(f'PAGEREF {name}', '?')}"
        "<w:r><w:t>;</w:t><w:br/></w:r>"
        for name in names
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
