"""Takes the metadata out of an image's file, and leaves its picture as it is."""

import base64
import contextlib
import io
import re
from collections.abc import Callable

from lxml import etree

from thesis_cite.core.files import image_type
from thesis_cite.core.programs import PDFIUM
from thesis_cite.core.regex import regex

_PNG_CHUNKS = frozenset(b"IHDR PLTE IDAT IEND tRNS pHYs gAMA cHRM sRGB iCCP sBIT bKGD cICP".split())
# Of a JPEG's application segments, these say how to read its colours and its size.
_JPEG_SEGMENTS = {0xE0: b"JFIF\0", 0xE2: b"ICC_PROFILE\0", 0xEE: b"Adobe"}
_JPEG_MARKER = regex(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_STANDARDS = ("2000/svg", "1999/xlink", "XML/1998/namespace", "1999/xhtml")
_SVG_SPACES = (None, *(f"http://www.w3.org/{name}" for name in _STANDARDS))
_EMBEDDED = regex(r"(?s)(data:image/[\w+.-]+;base64,)(.*)")


def without_metadata(data: bytes) -> bytes:
    """Raises ValueError for a file that is damaged, or of no type that we print."""
    if (clean := _CLEANERS.get(image_type(data) or "")) is None:
        raise ValueError("its type is unknown")
    try:
        return clean(data)
    except (IndexError, RuntimeError, etree.LxmlError) as error:
        raise ValueError("it is damaged") from error


def pages_of(data: bytes) -> list[str]:
    """Return the text of each page of an SVG or a PDF. Other files have none."""
    kind = image_type(data)
    if kind == "svg":
        texts = _parse_svg(data).iter("{*}text", "{*}foreignObject")
        return ["\n".join("".join(map(str, text.itertext())) for text in texts)]
    if kind != "pdf":
        return []
    import pypdfium2

    with PDFIUM, contextlib.closing(pypdfium2.PdfDocument(data)) as pdf:
        return [page.get_textpage().get_text_range() for page in pdf]


def _png(data: bytes) -> bytes:
    kept, at, name = [data[:8]], 8, b""
    while name != b"IEND":
        name, end = data[at + 4 : at + 8], at + 12 + int.from_bytes(data[at : at + 4])
        if end > len(data):
            raise IndexError
        kept += [data[at:end]] if name in _PNG_CHUNKS else []
        at = end
    return b"".join(kept)


def _jpeg(data: bytes) -> bytes:
    """Phones put further pictures behind the end, so the scans are walked too."""
    kept, at = [data[:2]], 2
    while (marker := _JPEG_MARKER.search(data, at)) and marker[0] != b"\xff\xd9":
        end = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        kind, body = marker[0][1], data[marker.end() + 2 : end]
        kept.append(data[at : marker.start()])
        if not (0xE0 <= kind <= 0xEF or kind == 0xFE) or body.startswith(
            _JPEG_SEGMENTS.get(kind, ())
        ):
            kept.append(data[marker.start() : end])
        elif body.startswith(b"Exif\0\0") and (exif := _orientation_only(body[6:])):
            kept.append(b"\xff\xe1" + (len(exif) + 8).to_bytes(2) + b"Exif\0\0" + exif)
        at = end
    return b"".join([*kept, data[at : marker.end() if marker else None]])


def _orientation_only(exif: bytes) -> bytes:
    """Return Exif data with the one tag without which a photograph would lie on its side."""
    is_little = exif.startswith(b"II")

    def number(start: int, size: int) -> int:
        return int.from_bytes(exif[start : start + size], "little" if is_little else "big")

    first = number(4, 4)
    for entry in range(first + 2, first + 2 + 12 * number(first, 2), 12):
        if number(entry, 2) == 0x0112:
            head = b"II*\0\x08\0\0\0\x01\0" if is_little else b"MM\0*\0\0\0\x08\0\x01"
            return head + exif[entry : entry + 12] + bytes(4)
    return b""


def _gif(data: bytes) -> bytes:
    def palette(flags: int) -> int:
        return 3 * 2 ** ((flags & 7) + 1) if flags & 0x80 else 0

    at = 13 + palette(data[10])
    kept = [data[:at]]
    while data[at] != 0x3B:
        is_extension = data[at] == 0x21
        end = at + 2 if is_extension else at + 11 + palette(data[at + 9])
        while data[end]:
            end += data[end] + 1
        is_needed = data[at + 1] == 0xF9 or data.startswith(b"NETSCAPE", at + 3)
        kept += [data[at : end + 1]] if is_needed or not is_extension else []
        at = end + 1
    return b"".join([*kept, b";"])


def _webp(data: bytes) -> bytes:
    kept, at = [b"WEBP"], 12
    while at + 8 <= len(data):
        size = int.from_bytes(data[at + 4 : at + 8], "little")
        chunk, at = data[at : at + 8 + size + size % 2], at + 8 + size + size % 2
        if chunk.startswith(b"VP8X"):  # two of its flags announce Exif and XMP
            chunk = chunk[:8] + bytes([chunk[8] & ~0x0C]) + chunk[9:]
        kept += [chunk] if chunk.startswith((b"VP8", b"ALPH", b"AN", b"ICCP")) else []
    body = b"".join(kept)
    return b"RIFF" + len(body).to_bytes(4, "little") + body


def _parse_svg(data: bytes) -> etree._Element:
    parser = etree.XMLParser(remove_comments=True, remove_pis=True, huge_tree=True)
    return etree.fromstring(data, parser)


def _svg(data: bytes) -> bytes:
    """Editors keep a file's path in their own namespace, and draw.io its source in `content`."""
    root = _parse_svg(data)
    foreign = {e.tag for e in root.iter("*") if etree.QName(e).namespace not in _SVG_SPACES}
    etree.strip_elements(root, "{*}metadata", "{*}title", "{*}desc", *foreign, with_tail=False)
    for element in root.iter("*"):
        for name, value in element.items():
            if name == "content" or etree.QName(name).namespace not in _SVG_SPACES:
                del element.attrib[name]
            elif inner := _EMBEDDED.fullmatch(str(value)):
                cleaned = without_metadata(base64.b64decode(inner[2]))
                element.set(name, inner[1] + base64.b64encode(cleaned).decode())
    etree.cleanup_namespaces(root)
    return etree.tostring(root, encoding="utf-8")


def _pdf(data: bytes) -> bytes:
    """Draw each page into a new file, which leaves properties, comments and attachments behind."""
    import pypdfium2

    stream = io.BytesIO()
    with (
        PDFIUM,
        contextlib.closing(pypdfium2.PdfDocument(data)) as old,
        contextlib.closing(pypdfium2.PdfDocument.new()) as new,
    ):
        for index in range(len(old)):
            page = new.new_page(*old.get_page_size(index))
            page.insert_obj(old.page_as_xobject(index, new).as_pageobject())
            page.gen_content()
        new.save(stream, version=old.get_version())
    # Each of these keeps its length, so that the file's offsets hold.
    cleaned = re.sub(
        rb"(?s)(?<=stream\r\n)\xff\xd8\xff.*?(?=\r\nendstream)", _padded, stream.getvalue()
    )
    cleaned = re.sub(rb"(?s)<x:xmpmeta.*?</x:xmpmeta>", lambda m: b" " * len(m[0]), cleaned)
    varying = rb"/CreationDate\(D:[^()]*\)|/ID\[<\w+><\w+>\]|/PTEX\.FileName ?\((?:\\.|[^\\)])*\)"
    return re.sub(varying, lambda found: b" " * len(found[0]), cleaned)


def _padded(jpeg: re.Match[bytes]) -> bytes:
    return _jpeg(jpeg[0]).ljust(len(jpeg[0]), b"\0")


_CLEANERS: dict[str, Callable[[bytes], bytes]] = {"png": _png, "jpg": _jpeg, "gif": _gif}
_CLEANERS |= {"webp": _webp, "svg": _svg, "pdf": _pdf}
