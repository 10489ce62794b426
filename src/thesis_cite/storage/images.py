"""An image's type, by its content: many a `.jpg` is a PNG."""

import re
from pathlib import Path

_SIGNATURES = {
    "png": rb"\x89PNG\r\n",
    "jpg": rb"\xff\xd8\xff",
    "gif": rb"GIF8",
    "webp": rb"RIFF....WEBP",
    "pdf": rb"%PDF-",
    "svg": rb"(?:\xef\xbb\xbf)?\s*(?:<[?!].*)?<svg[\s>]",
}


def image_type(source: Path | bytes) -> str | None:
    try:
        if isinstance(source, Path):
            with source.open("rb") as stream:
                source = stream.read(8192)
    except OSError:
        return None
    found = (name for name, start in _SIGNATURES.items() if re.match(start, source, re.DOTALL))
    return next(found, None)
