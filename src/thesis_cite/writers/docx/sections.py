"""Writes sections with their headers and page numbers, and the file's settings and properties."""

import contextlib
import os
import re
from collections.abc import Collection
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from lxml import etree

from thesis_cite.core.diagnostics import InputError, ToolError
from thesis_cite.core.languages import roman
from thesis_cite.core.programs import PDFIUM, run_program
from thesis_cite.markdown.tree import plain_text
from thesis_cite.writers.docx.ooxml import Node, R, W, build, legal, merge, remove, w
from thesis_cite.writers.docx.package import Package
from thesis_cite.writers.docx.styles import ReferenceDoc
from thesis_cite.writers.formats import LIBREOFFICE, find_libreoffice
from thesis_cite.writers.job import Job
from thesis_cite.writers.parts import Title
from thesis_cite.writers.spans import word_field

_PAGE = word_field("PAGE", "1")
_LONGEST_HEAD = 80
_DUBLIN_CORE = "http://purl.org/dc/elements/1.1/"
# Without it, Word opens the file in its compatibility mode.
_MODE = {
    "_name": "compatibilityMode",
    "_uri": "http://schemas.microsoft.com/office/word",
    "_val": 15,
}
_HOLDS_TEXT = re.compile(r"word/(?:document|footnotes|header\w*|footer\w*)\.xml")
_FIELDS: Node = etree.XPath(
    "//w:instrText/text() | //w:fldSimple/@w:instr | //w:dataBinding/@w:xpath", namespaces={"w": W}
)
# A field's code, or the path to which a content control is bound.
_PROPERTY = re.compile(r'(?i)DOCPROPERTY\s+(?:"([^"]*)"|([\w.-]+))|Properties\[1\]/\w+:(\w+)')
_PAGEREF = re.compile(r" PAGEREF (_Toc\d+) \\h ")
_ANSWER = re.compile(r"(_Toc\d+)=(\d+|[IVXLC]+);")
_ADVICE = (
    "The Word file's contents have no page numbers yet, because {}. Let Word update the fields "
    "when it asks, or press Ctrl+A and F9; in LibreOffice, use Tools > Update > Update All."
)


@dataclass(frozen=True)
class PageHead:
    text: str
    number: str | None = None
    is_heading: bool = False
    """Whether Word can take it from the chapter's heading."""


@dataclass(frozen=True)
class PageSection:
    is_roman: bool = False
    is_title: bool = False
    restarts: bool = False
    head: PageHead | None = None


def write_sections(
    job: Job, package: Package, reference: ReferenceDoc, sections: list[PageSection]
) -> None:
    final = package.body.find(w("sectPr"))
    ends = [end for end in package.body.iter(w("sectPr")) if not len(end)]
    model = deepcopy(final)
    for end, section in [*zip(ends, sections[:-1], strict=False), (final, sections[-1])]:
        end[:] = deepcopy(model)
        numbers = {"_fmt": "upperRoman" if section.is_roman else "decimal"}
        merge(end, {"pgNumType": numbers | ({"_start": 1} if section.restarts else {})})
        if job.first_note > 1:
            merge(end, {"footnotePr": {"numStart": job.first_note}})
        if not reference.has_headers:
            _add_headers(job, package, reference, section, end)
        elif section.is_title and job.layout.name != "apa":
            merge(end, {"titlePg": None})
        elif section is not sections[0]:  # a letterhead is for the first page only
            remove(end, "titlePg")


def _add_headers(
    job: Job, package: Package, reference: ReferenceDoc, section: PageSection, end: Node
) -> None:
    def add(kind: str, pages: str, runs: str = "", style: str | None = None) -> None:
        tag = "hdr" if kind == "header" else "ftr"
        key = reference.style_ids[style or kind.title()]
        properties = f'<w:pPr><w:pStyle w:val="{key}"/></w:pPr>'
        root = etree.fromstring(f'<w:{tag} xmlns:w="{W}"><w:p>{properties}{runs}</w:p></w:{tag}>')
        link = build(f"{kind}Reference", {"_type": pages})
        link.set(f"{{{R}}}id", package.add(kind, root))
        end.append(link)

    head = section.head
    if job.layout.name == "apa":
        text = _run(_shortened(head.text, 50).upper()) if head else ""
        add("header", "default", f"{text}<w:r><w:tab/></w:r>{_PAGE}")
    elif not section.is_title:
        add("footer", "default", _PAGE)
        if head:
            add("header", "default", _running_head(head), "RunningHead")
            add("header", "first")
            add("footer", "first", _PAGE)
            merge(end, {"titlePg": None})


def _running_head(head: PageHead) -> str:
    # "STYLEREF 1" means the first heading style in a Word of any language.
    number = word_field("STYLEREF 1 \\n", head.number) + _run("\u2002") if head.number else ""
    text = _shortened(head.text, _LONGEST_HEAD)
    is_live = head.is_heading and text == head.text
    return (number if head.is_heading else "") + (
        word_field("STYLEREF 1", escape(legal(text))) if is_live else _run(text)
    )


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rsplit(" ", 1)[0] + "…"


def _run(text: str) -> str:
    return f'<w:r><w:t xml:space="preserve">{escape(legal(text))}</w:t></w:r>'


def write_settings(job: Job, package: Package, *, is_own: bool) -> None:
    settings = package.part("settings")
    # It would tell Word that spelling and grammar have been checked.
    remove(settings, "proofState", "footnotePr")
    remove(settings, "endnotePr")  # it names notes of the template, which pandoc does not copy
    notes = package.part("footnotes")
    separators = [{"_id": note.get(w("id"))} for note in notes if note.get(w("type"))]
    merge(settings, {"footnotePr": {"numStart": job.first_note, "footnote": separators}})
    if not is_own:
        compatibility = {"doNotExpandShiftReturn": None, "compatSetting": _MODE}
        merge(settings, {"compat": [compatibility], "themeFontLang": job.language.tag})
        if job.layout.name != "apa":
            hyphenation = {"consecutiveHyphenLimit": 3, "doNotHyphenateCaps": None}
            merge(settings, {"autoHyphenation": None} | hyphenation)


def write_properties(package: Package, title: Title, private: Collection[str]) -> None:
    """Set the title and authors. Remove `private` keys and the company, unless a field has them."""
    core = package.tree("docProps/core.xml")
    for node in list(core.iter("{*}created", "{*}modified", "{*}title", "{*}creator")):
        core.remove(node)  # the dates would make each build differ
    authors = "; ".join(map(plain_text, title.authors))
    for name, text in (("title", plain_text(title.title)), ("creator", authors)):
        etree.SubElement(core, f"{{{_DUBLIN_CORE}}}{name}").text = legal(text)[:255]
    parts = filter(_HOLDS_TEXT.fullmatch, package)
    fields = "".join(code for path in parts for code in _FIELDS(package.tree(path)))
    printed = {"".join(names).casefold() for names in _PROPERTY.findall(fields)}
    custom, program = package.tree("docProps/custom.xml"), package.tree("docProps/app.xml")
    names = ((node, node.get("name")) for node in custom)
    custom[:] = [node for node, name in names if name not in private or name.casefold() in printed]
    kept = {"application", "appversion", *printed}
    program[:] = [n for n in program.iterfind("{*}*") if etree.QName(n).localname.lower() in kept]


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
        job.warn(_ADVICE.format(error))
        job.repeatable = find_libreoffice() is None
        merge(package.part("settings"), {"updateFields": "true"})
        return
    front = _in_roman_sections(package.body)
    for name, text in cached:
        page = pages.get(name, text.text)
        text.text = roman(int(page)).upper() if name in front and page.isdecimal() else page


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
