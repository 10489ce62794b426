"""Pictures that fit their page or cell."""

from thesis_cite.render.docx.ooxml import Node, w
from thesis_cite.render.docx.styles import Measures
from thesis_cite.render.docx.tables import room_of

_EMUS_PER_TWIP = 635
# Leaves room for a heading, a caption and a source line.
_TALLEST = "76h"


def fit_pictures(stories: tuple[Node, ...], page: Measures) -> None:
    drawings = (drawing for story in stories for drawing in story.iter(w("drawing")))
    for serial, drawing in enumerate(drawings, 1001):  # a template's header has the low ids
        for name in drawing.iter("{*}docPr", "{*}cNvPr"):
            name.set("id", str(serial))
        for name in drawing.iter("{*}cNvPr"):
            name.attrib.pop("descr", None)  # the path of a temporary file
        for frame in drawing.findall("{*}inline"):  # LibreOffice's default would push it aside
            frame.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
        limits = {"cx": room_of(drawing, page), "cy": page.twips(_TALLEST)}
        for size in (node for node in drawing.iter("{*}extent", "{*}ext") if node.get("cx")):
            lengths = {key: max(int(size.get(key)), 1) for key in limits}
            scale = min(1, *(limits[key] * _EMUS_PER_TWIP / lengths[key] for key in limits))
            size.attrib.update({key: str(int(lengths[key] * scale)) for key in limits})
