"""Every image is a file that can be read. A remote one is never fetched."""

import contextlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote

import panflute as pf

from thesis_cite.compiler.passes.crossrefs import file_started_by
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import did_you_mean
from thesis_cite.core.files import image_type, is_file, spellings
from thesis_cite.core.programs import PDFIUM
from thesis_cite.markdown.nodes import Fault, Finding, missing
from thesis_cite.markdown.tree import (
    Element,
    Sighting,
    block_lists,
    find,
    meta,
    plain_text,
    rewrite,
)

_REMOTE = re.compile(r"(?i)(?:[a-z][a-z0-9+.-]+:)?//")


def resolve_images(
    doc: pf.Doc, folders: Callable[[int | None], Sequence[Path]], *, pandocs: Sequence[Path] = ()
) -> tuple[list[Finding], set[Path]]:
    """`folders` says where to look from a file of the manuscript. Each URL becomes a full path.

    With `pandocs`, the folders that pandoc searches, what it can find or fetch is left to it.
    Returns the faults, and every place where an image may be.
    """
    findings = []
    absent = {}
    places: set[Path] = set()
    pdfs = []
    logos = set(map(id, find(meta(doc).get("logo", pf.MetaList()), pf.Image)))
    file = None
    for element in find(doc, (pf.Div, pf.Image)):
        if isinstance(element, pf.Div):
            file = file_started_by(element) or file
            continue
        url = element.url
        if url.startswith("data:") or (
            pandocs and (_REMOTE.match(url) or any(map(is_file, _places(url, pandocs))))
        ):
            continue
        possible = [] if _REMOTE.match(url) else _places(url, folders(file))
        places.update(possible)
        path = next(filter(is_file, possible), None)
        if path and (pandocs or image_type(path)):
            element.url = (path if pandocs else path.absolute()).as_posix()
            if not pandocs and id(element) not in logos and image_type(path) == "pdf":
                pdfs.append((element, Sighting(unquote(url).strip(), "](", ")")))
            continue
        needle = unquote(url).strip() or "![" + plain_text(element.content.list)[:20].strip()
        findings.append(Finding(Sighting(needle, "](", ")"), _fault(url, path, folders(file))))
        absent[id(element)] = [missing(unquote(url) or "image")]
    if absent:
        rewrite(doc, pf.Image, lambda image: _in_place_of(image, absent.get(id(image))))
    return findings + (_spread_pages(doc, pdfs) if pdfs else []), places


def _spread_pages(doc: pf.Doc, pdfs: list[tuple[Element, Sighting]]) -> list[Finding]:
    """Give each page of a PDF a paragraph, or report the pages for which there is no room."""
    # A figure, a cell or a note may not break across pages.
    alone = {
        id(block.content.list[0]): (blocks, block)
        for blocks, parents in block_lists(doc)
        if all(isinstance(parent, pf.Doc | pf.Div) for parent in parents)
        for block in blocks.list
        if isinstance(block, pf.Para | pf.Plain) and len(block.content.list) == 1
    }
    findings = []
    for image, sighting in pdfs:
        count, name, fault = _count_pages(image.url), sighting.needle, None
        if (page := image.attributes.get("page")) is not None:
            if count and page not in map(str, range(1, count + 1)):
                hint = f"Give one number from 1 to {count}."
                fault = Fault(Code.MISSING_IMAGE, f"{name} has no page {page}", hint)
                del image.attributes["page"]
        elif count > 1 and id(image) in alone:
            blocks, block = alone[id(image)]
            after = next(i for i, other in enumerate(blocks.list, 1) if other is block)
            blocks.list[after:after] = [_page(image, number) for number in range(2, count + 1)]
        elif count > 1:
            message = f"{name} has {count} pages, and only the first would be printed"
            hint = (
                f"To print them all, write ![]({name}) as a paragraph of its own, with no caption. "
                "To print one, put {page=1} after it."
            )
            fault = Fault(Code.LOST_CONTENT, message, hint)
        findings.append(Finding(sighting, fault))
    return findings


def _page(image: Element, number: int) -> Element:
    attributes = {**image.attributes, "page": str(number)}
    return pf.Para(pf.Image(url=image.url, classes=image.classes, attributes=attributes))


def _count_pages(path: str) -> int:
    """Return 0 for a file that cannot be read, which the formats report."""
    import pypdfium2

    try:
        with PDFIUM, contextlib.closing(pypdfium2.PdfDocument(Path(path).read_bytes())) as pdf:
            return len(pdf)
    except (OSError, pypdfium2.PdfiumError):
        return 0


def _places(url: str, folders: Sequence[Path]) -> list[Path]:
    names = [name for w in (unquote(url), url, unquote(url).lstrip("/")) for name in spellings(w)]
    return [folder / name for name in dict.fromkeys(names) for folder in folders]


def _fault(url: str, path: Path | None, folders: Sequence[Path]) -> Fault:
    if _REMOTE.match(url):
        hint = "A build never uses the network. Save the image in the project, and name that file."
        return Fault(Code.MISSING_IMAGE, f"the image {url} is remote", hint)
    if path:
        hint = "Save it as PNG, JPEG, GIF, WebP, SVG or PDF."
        return Fault(Code.MISSING_IMAGE, f"{url} is no image that can be printed", hint)
    wanted = Path(unquote(url)[:200])
    names = [file.name for folder in folders for file in (folder / wanted.parent).glob("*.*")]
    hint = f"{did_you_mean(wanted.name, names)}Paths start beside the chapter or at the project."
    return Fault(Code.MISSING_IMAGE, f"there is no image {unquote(url)}", hint)


def _in_place_of(image: Element, shown: list[Element] | None) -> list[Element] | None:
    if shown is None:
        return None
    alt = [*image.content.list, pf.Space()] if image.content.list else []
    return [pf.Span(*alt, *shown, identifier=image.identifier)]
