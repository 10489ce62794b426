"""Pictures, text boxes, charts and other drawings."""

import posixpath
import re

import panflute as pf

from thesis_cite.bibliography.formats.docx import Node, R, W, own_text
from thesis_cite.conversion.word.captions import LEAD
from thesis_cite.conversion.word.changes import changes_around
from thesis_cite.conversion.word.reading import (
    STAND_IN,
    Picture,
    Reading,
    discard,
    holds,
    new_run,
    paragraph_of,
)
from thesis_cite.conversion.word.rendering import render, size_of
from thesis_cite.conversion.word.styles import whole
from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.files import image_type
from thesis_cite.core.regex import regex
from thesis_cite.markdown.nodes import DELETION
from thesis_cite.writers.formats import find_libreoffice

_DRAWINGS = (f"{W}drawing", f"{W}pict", f"{W}object")
_SHAPES = ("{*}wsp", "{*}shape", "{*}rect", "{*}roundrect", "{*}oval", "{*}line")
_NAMES = {"chart": "a chart", "relIds": "a SmartArt diagram", "OLEObject": "an embedded object"}
# Word fills a description with the file's path, or with a guess of what the picture shows.
_NO_DESCRIPTION = regex(
    r"(?i)[\\/]|\w:\w|\.(?:png|jpe?g|gif|tiff?|bmp|emf|svg)\b|automati|\b[AK]I\b|\bIA\b"
)
#: In millimetres. What is lower stands in its line, as a symbol or a formula does.
_LINE_HEIGHT = 15
_VISIBLE_CROP = 1000


def replace_drawings(reading: Reading) -> None:
    waiting: list[tuple[Node, Picture, str]] = []
    can_render = find_libreoffice() is not None
    for story in reading.file.stories:
        while (drawing := next(story.iter(*_DRAWINGS), None)) is not None:
            if paragraph_of(drawing) is not None:
                waiting += _replace(reading, drawing, can_render and story is reading.file.body)
            discard([drawing])
    rendered = render(reading.file, [drawing for drawing, _, _ in waiting])
    for (_, picture, name), data in zip(waiting, rendered, strict=True):
        sign = next(sign for sign, each in reading.pictures.items() if each is picture)
        if data is None:
            _report_unrendered(reading, sign, name)
            continue
        picture.data, picture.extension = data, "pdf"
        if "picture" not in name:
            hint = "Compare it with the original. To change it, you need the Word file."
            reading.report(reading.origins[sign], f"{name} is now a picture", hint)


def _replace(reading: Reading, drawing: Node, can_render: bool) -> list[tuple[Node, Picture, str]]:
    """Put stand-ins for a drawing's pictures. Return it if LibreOffice is to draw it."""
    is_group = holds(drawing, "{*}wgp", "{*}wpc", "{*}group")
    boxes = [box for box in drawing.iter(f"{W}txbxContent") if _holder(box) is drawing]
    for box in boxes:
        if not (is_group and can_render) or _is_running_text(box):
            _lift(reading, drawing, box)
    images = list(drawing.iter("{*}blip", "{*}imagedata"))
    shapes = [s for s in drawing.iter(*_SHAPES) if s.find("{*}imagedata") is None]
    files = [_file_of(reading, image) for image in images]
    name = next((_NAMES[key] for key in _NAMES if drawing.find(f".//{{*}}{key}") is not None), "")
    if is_group and shapes:
        name = "a drawing"
    elif not name and files:
        foreign = [kind for data, kind in files if data and not image_type(data)]
        name = (
            f"a picture in the format {foreign[0].upper()}"
            if foreign
            else "a cropped or turned picture" * _is_cut(drawing)
        )
    elif not name:
        if shapes and not boxes:
            message = "a line, an arrow or another shape is left out"
            reading.report(drawing, message, "If it belongs to a figure, draw it into the picture.")
        return []
    if name and can_render:
        sign = _put(reading, drawing, *(files[0] if files else (None, "png")), 1)
        return [(drawing, reading.pictures[sign], name)]
    for data, kind in files or [(None, "png")]:
        sign = _put(reading, drawing, data, kind, len(files) or 1)
        if name:
            _report_unrendered(reading, sign, name)
        elif data is None:
            hint = "Save it in figures/, under the name that the chapter gives."
            reading.report(drawing, "a picture is only linked, and not in the file", hint)
    return []


def _report_unrendered(reading: Reading, sign: str, name: str) -> None:
    hint = (
        "With LibreOffice installed, most are. Or choose Save as Picture in Word, "
        "and put that file into figures/."
    )
    reading.report(reading.origins[sign], f"{name} is not converted as Word shows it", hint)


def _holder(box: Node) -> Node:
    return next(box.iterancestors(*_DRAWINGS))


def _is_running_text(box: Node) -> bool:
    """Tell a caption, or a text with citations, from the labels of a diagram."""
    texts = [own_text(paragraph) for paragraph in box.iter(f"{W}p")]
    return any(LEAD.match(text) or STAND_IN.search(text) for text in texts)


def _lift(reading: Reading, drawing: Node, box: Node) -> None:
    """Move a text box's paragraphs out, after those that came out of its paragraph before."""
    anchor = paragraph_of(drawing)
    last: Node = reading.lifted.get(anchor, anchor)
    for block in list(box):
        last.addnext(last := block)
    reading.lifted[anchor] = last
    discard([next(box.iterancestors(*_SHAPES), box)])


def _file_of(reading: Reading, image: Node) -> tuple[bytes | None, str]:
    links = reading.file.links(reading.file.part_of(image))
    link = links.get(image.get(f"{R}embed") or image.get(f"{R}id"))
    data = reading.file.read(link.target) if link and not link.is_external else None
    if not (link and data):
        return None, "png"
    named = re.sub(r"\W", "", posixpath.splitext(link.target)[1].lower())
    return data, image_type(data) or named or "bin"


def _is_cut(drawing: Node) -> bool:
    crops = (whole(v) for crop in drawing.iter("{*}srcRect") for v in crop.attrib.values())
    turns = (whole(frame.get("rot")) for frame in drawing.iter("{*}xfrm"))
    return any(crop > _VISIBLE_CROP for crop in crops) or any(turns)


def _put(reading: Reading, drawing: Node, data: bytes | None, kind: str, parts: int) -> str:
    width, height = size_of(drawing)
    is_floating = drawing.find("{*}anchor") is not None
    is_block = is_floating or height > _LINE_HEIGHT or not reading.words(paragraph_of(drawing))
    share = min(round(100 * width / parts / reading.text_width), 100)
    size = {"width": f"{max(share, 1)}%"} if is_block else {"height": f"{height:.1f}mm"}
    image = pf.Image(attributes=size if width else {})
    descriptions = [each.get("descr", "") for each in drawing.iter("{*}docPr")]
    labels = " ".join(own_text(paragraph) for paragraph in drawing.iter(f"{W}p"))
    own = (text for text in descriptions if text.strip() and not _NO_DESCRIPTION.search(text))
    if description := shorten(next(own, labels), 2000):
        image.attributes["alt"] = description
    sign = reading.sign(drawing, image)
    is_deleted = DELETION in changes_around(drawing)
    reading.pictures[sign] = Picture(image, data, kind, is_block and not is_deleted)
    drawing.getparent().addprevious(new_run(sign))
    return sign
