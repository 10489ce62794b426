"""The ways to read an address. One that we have cut or kept wrongly must not be called dead."""

import html
import re
from urllib.parse import unquote

_DOI = re.compile(r"10\.\d{4,9}/\S+")
# What comes along when a DOI is copied from a publisher's address or from BibTeX.
_AFTER_A_DOI = re.compile(r"(?i)(?:/(?:abstract|full|html|meta|e?pdf)|\.(?:full|pdf)|[/})\].,;])+$")
_NEXT_ADDRESS = re.compile(r"[,;|](?=https?://)")
_PUNCTUATION = ".,;:!?*_'’”“»"
# Within a link's brackets, final punctuation and spaces are the address's own.
_REST_OF_A_TARGET = re.compile(rf"[{_PUNCTUATION}]{{1,3}}(?=[)>])| [^<>\n]{{1,200}}(?=>\))")


def doi_readings(written: str) -> list[str]:
    """The likeliest first. Empty if it holds no DOI."""
    match = _DOI.search(re.sub(r"\\(?=\W|_)", "", written))
    doi = match[0].lower().rstrip(".,;") if match else ""
    bare = re.sub(r"[?#].*|[{}]", "", unquote(doi))
    return list(dict.fromkeys(filter(None, [doi, _AFTER_A_DOI.sub("", bare)])))


def link_readings(written: str, rest: str = "") -> list[str]:
    """As it is written first. `rest` is the markdown that follows it."""
    first = _NEXT_ADDRESS.split([*written.split(), ""][0])[0]
    unescaped = html.unescape(first) if "&amp;" in first else re.sub(r"\\(?=\W|_)", "", first)
    found = [written, unescaped, unescaped.strip("<>{}").rstrip(_PUNCTUATION)]
    if target := _REST_OF_A_TARGET.match(rest):
        found.append(written + target[0])
    return list(dict.fromkeys(filter(None, found)))
