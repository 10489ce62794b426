"""Sizes pictures for their page or their column, and lets a paper's pages fill ours."""

from lxml import etree

from thesis_cite.core.regex import regex
from thesis_cite.writers.docx.areas import Areas
from thesis_cite.writers.docx.ooxml import Node, w
from thesis_cite.writers.docx.regions import Regions, Role

_EMUS_PER_TWIP = 635
# Leaves room for a heading, a caption and a source line.
_TALLEST = "76h"
_LENGTH = regex(r"(\d*\.?\d+)\s*(%|cm|mm|in|pt|px|)")
_TWIPS = {"cm": 567, "mm": 56.7, "in": 1440, "pt": 20, "px": 15, "": 15}
_WP = "http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing"
_CENTRED = "<{0} relativeFrom='page'><align>center</align></{0}>"
_ANCHOR = (
    f"<anchor xmlns='{_WP}' distT='0' distB='0' distL='0' distR='0' simplePos='0' "
    "relativeHeight='1' behindDoc='0' locked='0' layoutInCell='1' allowOverlap='1'>"
    f"<simplePos x='0' y='0'/>{_CENTRED.format('positionH')}{_CENTRED.format('positionV')}"
    "<wrapNone/></anchor>"
)


def size_of(drawing: Node) -> tuple[float, float]:
    """Return a picture's width and height in twips."""
    extent = drawing.find(".//{*}extent")
    width, height = (1 if extent is None else max(int(extent.get(k, 1)), 1) for k in ("cx", "cy"))
    return width / _EMUS_PER_TWIP, height / _EMUS_PER_TWIP


def _scale(drawing: Node, factor: float) -> None:
    for size in (node for node in drawing.iter("{*}extent", "{*}ext") if node.get("cx")):
        size.attrib.update({k: str(int(max(int(size.get(k)), 1) * factor)) for k in ("cx", "cy")})


def fit_pictures(stories: tuple[Node, ...], regions: Regions, areas: Areas) -> None:
    for region in regions(Role.PICTURE):
        for drawing in region.all(w("drawing")):
            _scale(drawing, _asked_width(drawing, region.value, areas) / size_of(drawing)[0])
    drawings = (drawing for story in stories for drawing in story.iter(w("drawing")))
    for serial, drawing in enumerate(drawings, 1001):  # a template's header has the low ids
        for name in drawing.iter("{*}docPr", "{*}cNvPr"):
            name.set("id", str(serial))
        for name in drawing.iter("{*}cNvPr"):
            name.attrib.pop("descr", None)  # the path of a temporary file
        for frame in drawing.findall("{*}inline"):  # LibreOffice's default would push it aside
            frame.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
        (width, height), tallest = size_of(drawing), areas.page(drawing).twips(_TALLEST)
        _scale(drawing, min(1, areas.room(drawing) / width, tallest / height))
    for region in regions(Role.TOGETHER):
        _fit_on_one_page(region.blocks, areas)


def _asked_width(drawing: Node, written: str, areas: Areas) -> float:
    """Return the width that pandoc would give a picture if it knew the room that it has."""
    width, room = size_of(drawing)[0], areas.room(drawing)
    if length := _LENGTH.fullmatch(written.strip()):
        return float(length[1]) * _TWIPS.get(length[2], room / 100)
    return room if width > 0.99 * areas.upright.width else width


def _fit_on_one_page(blocks: list[Node], areas: Areas) -> None:
    """Shrink the parts of a figure alike, until they leave room for their captions."""
    rows = (row for block in blocks for row in block.findall(w("tr")) or [block])
    pictured = [found for row in rows if (found := list(row.iter(w("drawing"))))]
    if pictured[1:]:
        page = areas.page(blocks[0])
        free = page.twips(_TALLEST) - (len(pictured) - 1) * page.twips("3em")
        factor = free / sum(max(size_of(drawing)[1] for drawing in row) for row in pictured)
        for drawing in (drawing for row in pictured for drawing in row):
            _scale(drawing, min(1, max(factor, 0.4)))


def fill_page(drawing: Node, width: int, height: int) -> None:
    """Take a picture out of the text, and centre it on its page as large as it fits."""
    _scale(drawing, min(a / b for a, b in zip((width, height), size_of(drawing), strict=True)))
    for inline in drawing.findall("{*}inline"):
        anchor: Node = etree.fromstring(_ANCHOR)
        wrap = anchor[-1]
        anchor.extend(list(inline))
        anchor.find("{*}docPr").addprevious(wrap)
        drawing.replace(inline, anchor)
