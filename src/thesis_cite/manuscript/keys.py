"""What a citation key looks like in text, for the scanner and the passes alike."""

import re

#: Pandoc's rule for a key: punctuation counts only between letters or digits.
PANDOC_KEY = r"\w+(?:[:.#$%&+?~/-]\w+)*"
ID = re.compile(r"cite_\d+")

_ADDRESS = re.compile(
    # A brace belongs to the address only as a placeholder in its path or query.
    r"(?:\b[a-z][a-z0-9+]{1,9}://|\bwww\.)(?:[^\s<>{}\[\]\ufffc\0]|(?<=[/=#?&_-])\{[^\s{}]*\})+"
    r"|(?<![\w.+-])[\w.+-]+@[\w-]+\.[a-z]{2,}"
)


def without_addresses(text: str) -> str:
    """The text at the same offsets, with URLs and e-mail addresses filled by NULs."""
    if "://" not in text and "www." not in text and "@" not in text:
        return text
    return _ADDRESS.sub(lambda match: "\0" * len(match[0]), text)
