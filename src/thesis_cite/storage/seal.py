"""A checksum inside each output, which tells our untouched files from all others.

It needs no record beside the file, so it holds in a fresh clone too.
"""

import hashlib
import re

_NAME = b"thesis-cite-checksum"
_BLANK = b"0" * 16
_SEAL = re.compile(_NAME + rb'(?: |" content=")([0-9a-f]{16})')
_END_OF_ZIP = b"PK\5\6"


def seal(data: bytes, kind: str) -> bytes:
    """Add the checksum where readers of that format pass over it."""
    label = _NAME + b" " + _BLANK
    if kind == "docx":
        # The archive's comment ends the file, after its length.
        end = data.rindex(_END_OF_ZIP) + 20
        data = data[:end] + len(label).to_bytes(2, "little") + label
    elif kind == "pdf":
        # No offset points past this place, and PDF/A allows nothing after the last line.
        end = data.rindex(b"startxref")
        data = data[:end] + b"% " + label + b"\n" + data[end:]
    elif kind == "html" and b"</head>" in data:
        tag = b'<meta name="' + _NAME + b'" content="' + _BLANK + b'">\n'
        data = data.replace(b"</head>", tag + b"</head>", 1)
    else:
        data += b"\n% " + label + b"\n" if kind == "latex" else b"\n<!-- " + label + b" -->\n"
    start, end = next(m.span(1) for m in _SEAL.finditer(data) if m[1] == _BLANK)
    return data[:start] + _checksum(data) + data[end:]


def is_sealed(data: bytes) -> bool:
    """Return whether a build wrote these bytes, and nobody has changed them since."""
    return any(
        match[1] == _checksum(data[: match.start(1)] + _BLANK + data[match.end(1) :])
        for match in _SEAL.finditer(data)
    )


def _checksum(data: bytes) -> bytes:
    # Git may check a text file out with other line ends.
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[: len(_BLANK)].encode()
