"""What a citation key looks like in text, for the scanner and the passes alike."""

import re
from collections.abc import Container

#: Pandoc's rule for a key: punctuation counts only between letters or digits.
PANDOC_KEY = r"\w+(?:[:.#$%&+?~/-]\w+)*"
ID = re.compile(r"cite_\d+")

_CROSS_REFERENCE = re.compile(r"(?i)(fig|tbl|sec|eq|lst)[:-].")
_ADDRESS = re.compile(
    # A brace belongs to the address only as a placeholder in its path or query.
    r"(?:\b[a-z][a-z0-9+]{1,9}://|\bwww\.)(?:[^\s<>{}\[\]\ufffc\0]|(?<=[/=#?&_-])\{[^\s{}]*\})+"
    r"|(?<![\w.+-])[\w.+-]+@[\w-]+\.[a-z]{2,}"
)


def reference_kind(key: str, known: Container[str]) -> str | None:
    """ "fig" for `@fig:x`, `@Fig:x` and `@fig-x`, unless a source has that very key."""
    match = _CROSS_REFERENCE.match(key)
    return match[1].lower() if match and key not in known else None


def without_addresses(text: str) -> str:
    """The text at the same offsets, with URLs and e-mail addresses filled by NULs."""
    if "://" not in text and "www." not in text and "@" not in text:
        return text
    return _ADDRESS.sub(lambda match: "\0" * len(match[0]), text)
