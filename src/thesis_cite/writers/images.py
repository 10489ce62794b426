"""Images as files of the types that one format takes."""

import base64
import binascii
import hashlib
import re
import tempfile
from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote_to_bytes

import panflute as pf

from thesis_cite.core.codes import Code
from thesis_cite.core.files import image_type
from thesis_cite.markdown.nodes import Fault, Finding, kind_of, missing
from thesis_cite.markdown.tree import Element, Sighting, plain_text, rewrite


def stage_images(
    root: Element, accepted: Collection[str], prefix: str = ""
) -> tuple[dict[str, bytes], list[Finding]]:
    """Give each image below `root` a plain file name after `prefix`. Returns the files by URL.

    An image of another type is converted: to PDF if that is accepted, else to PNG.
    """
    files: dict[str, bytes] = {}
    findings = []

    def stage(image: Element) -> list[Element] | None:
        stem = "image" if image.url.startswith("data:") else Path(image.url).stem
        try:
            data = _read(image.url)
            kind = image_type(data)
            page = int(image.attributes.pop("page", 1)) if kind == "pdf" else 1
            if kind not in accepted or page > 1:
                data, kind = _convert(data, kind, "pdf" if "pdf" in accepted else "png", page)
        except (OSError, ValueError, RuntimeError) as error:
            name = "data:" if image.url.startswith("data:") else Path(image.url).name
            message = f"the image {name} cannot be read: {getattr(error, 'message', error)}"
            fault = Fault(Code.MISSING_IMAGE, message, "Save it again, as PNG or JPEG.")
            findings.append(Finding(Sighting(name), fault))
            return [missing(name)]
        digest = hashlib.sha256(data).hexdigest()[:8]
        image.url = f"{prefix}{re.sub(r'[^A-Za-z0-9]+', '-', stem)[:40]}-{digest}.{kind}"
        files[image.url] = data
        return None

    rewrite(root, pf.Image, stage)
    return files, findings


def _read(url: str) -> bytes:
    if not url.startswith("data:"):
        return Path(url).read_bytes()
    header, _, body = url.partition(",")
    try:
        data = unquote_to_bytes(body)
        return base64.b64decode(data) if header.endswith(";base64") else data
    except binascii.Error as error:
        raise ValueError(str(error)) from None


def _convert(data: bytes, kind: str | None, target: str, page: int) -> tuple[bytes, str]:
    import typst

    if kind is None:
        raise ValueError("its type is unknown")
    with tempfile.TemporaryDirectory(prefix="thesis-cite-") as folder:
        Path(folder, f"image.{kind}").write_bytes(data)
        source = Path(folder, "image.typ")
        source.write_text(
            "#set document(date: none)\n"  # with a date, each build would give it a new name
            "#set page(width: auto, height: auto, margin: 0pt)\n"
            f'#image("image.{kind}", page: {page})'
        )
        result = typst.compile(
            str(source),
            format="pdf" if target == "pdf" else "png",
            ppi=200,
            ignore_system_fonts=kind != "svg",  # looking for them takes longer than a page does
        )
    return result if isinstance(result, bytes) else result[0], target


# Before pandoc 3, a figure is a paragraph of one image, whose text is the caption.


def upgrade_figures(doc: pf.Doc) -> None:
    if doc.api_version < (1, 23):
        rewrite(doc, (pf.Para, pf.Plain), _upgrade)


def _upgrade(block: Element) -> list[Element] | None:
    image = block.content.list[0] if len(block.content.list) == 1 else None
    if not isinstance(image, pf.Image) or kind_of(image) != "fig":
        return None
    figure = pf.Figure(pf.Plain(image), caption=pf.Caption(pf.Plain(*image.content.list)))
    figure.identifier, figure.attributes = image.identifier, dict(image.attributes)
    image.identifier, image.title = "", image.title.removeprefix("fig:")
    image.content.list = [pf.Str(plain_text(image.content.list))]
    return [figure]
