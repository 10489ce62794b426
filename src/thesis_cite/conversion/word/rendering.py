"""Lets LibreOffice draw what only a word processor can: charts, shapes and Windows metafiles."""

import io
import re
import tempfile
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

from thesis_cite.bibliography.formats.docx import Node, W, WordFile, links_name
from thesis_cite.conversion.word.reading import discard
from thesis_cite.conversion.word.styles import whole
from thesis_cite.core.diagnostics import InputError, ToolError
from thesis_cite.core.programs import PDFIUM, run_program
from thesis_cite.core.regex import regex
from thesis_cite.writers.docx.ooxml import build
from thesis_cite.writers.formats import find_libreoffice

_EMU, _TWIPS = 36000, 1440 / 25.4
_MILLIMETRES = {"pt": 25.4 / 72, "in": 25.4, "cm": 10.0, "mm": 1.0, "px": 25.4 / 96}
# The kinds of parts that a drawing needs. No macro, embedded program or address is among them.
_NEEDED = regex(r"officeDocument|styles|theme.*|image|chart.*|diagram.*")
_LOSSLESS = 'pdf:writer_pdf_Export:{"UseLosslessCompression":{"type":"boolean","value":"true"}}'


def size_of(drawing: Node) -> tuple[float, float]:
    """Return the width and the height in millimetres, or zeros."""
    if (extent := drawing.find("*/{*}extent")) is not None:
        return whole(extent.get("cx")) / _EMU, whole(extent.get("cy")) / _EMU
    style = next((shape.get("style") for shape in drawing if shape.get("style")), "")
    lengths = re.findall(r"(?<![\w-])(width|height):(\d*\.?\d+)(pt|in|cm|mm|px)", style)
    size = {side: float(number) * _MILLIMETRES[unit] for side, number, unit in lengths}
    return size.get("width", 0), size.get("height", 0)


def render(file: WordFile, drawings: Sequence[Node]) -> list[bytes | None]:
    """Return a PDF for each drawing of the body, or None where that fails."""
    if not drawings or (program := find_libreoffice()) is None:
        return [None] * len(drawings)
    with tempfile.TemporaryDirectory(prefix="thesis-cite-") as folder:
        source = Path(folder, "drawings.docx")
        source.write_bytes(_document(file, drawings))
        # With the writer's own profile, an open LibreOffice would take the job and ignore it.
        profile = f"-env:UserInstallation={Path(folder, 'profile').as_uri()}"
        options = ["--headless", "--norestore", "--convert-to", _LOSSLESS, "--outdir", folder]
        try:
            run_program([program, profile, *options, source], cwd=Path(folder))
            pages = _pages(source.with_suffix(".pdf").read_bytes())
        except (InputError, ToolError, OSError, RuntimeError):
            pages = []
    return pages if len(pages) == len(drawings) else [None] * len(drawings)


def _document(file: WordFile, drawings: Sequence[Node]) -> bytes:
    """Return a Word file in which each drawing fills a page of its own size."""
    parts: dict[str, Node | bytes] = {
        "[Content_Types].xml": file.read("[Content_Types].xml") or b""
    }
    names = [""]
    for name in names:
        links = file.links(name)
        needed = {k: v for k, v in links.items() if _NEEDED.fullmatch(v.kind) and not v.is_external}
        if links:
            root: Node = deepcopy(file.xml(links_name(name)))
            parts[links_name(name)] = root
            discard(link for link in root if link.get("Id") not in needed)
        for link in needed.values():
            if link.target not in parts and (data := file.read(link.target)) is not None:
                parts[link.target] = data
                names.append(link.target)
    document = file.body.getparent()
    parts[file.main] = root = document.makeelement(document.tag, nsmap=document.nsmap)
    root.append(body := build("body"))
    body.extend(map(_page, drawings))
    body.append(body[-1].find(f"{W}pPr/{W}sectPr"))
    return file.pack(parts)


def _page(drawing: Node) -> Node:
    width, height = (round((length or 100) * _TWIPS) + 20 for length in size_of(drawing))
    margins = {f"_{side}": 0 for side in "top right bottom left header footer gutter".split()}
    properties = {
        "spacing": {"_before": 0, "_after": 0, "_line": 240, "_lineRule": "auto"},
        "ind": {"_left": 0, "_right": 0, "_firstLine": 0},
        "rPr": {"sz": 2},
        "sectPr": {"pgSz": {"_w": width, "_h": height}, "pgMar": margins},
    }
    paragraph = build("p", {"pPr": properties, "r": {"rPr": {"sz": 2}}})
    paragraph[1].append(copy := deepcopy(drawing))
    discard(copy.iter("{*}OLEObject", "{*}effectExtent"))
    for anchor in copy.findall("{*}anchor"):
        anchor.tag = anchor.tag.removesuffix("anchor") + "inline"
        anchor.attrib.clear()
        discard(c for c in anchor if re.search(r"\}(?:simplePos|position|wrap|sizeRel)", c.tag))
    for shape in (shape for shape in copy if shape.get("style")):
        shape.set("style", "width:{:.2f}mm;height:{:.2f}mm".format(*size_of(drawing)))
    return paragraph


def _pages(data: bytes) -> list[bytes | None]:
    """Return each page as a PDF of its own, or None for a blank one."""
    import pypdfium2

    pages: list[bytes | None] = []
    with PDFIUM, pypdfium2.PdfDocument(data) as document:
        for number, page in enumerate(document):
            is_blank = len(set(bytes(page.render(grayscale=True).buffer))) < 3
            with pypdfium2.PdfDocument.new() as single:
                single.import_pages(document, [number])
                single.save(buffer := io.BytesIO())
            pages.append(None if is_blank else buffer.getvalue())
    return pages
