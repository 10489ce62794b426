"""Garbled accents: UTF-8 that was read as Windows-1252, such as `Ã¼` for `ü`."""

import re
from collections.abc import Iterator

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place

# The later bytes of a UTF-8 character, as Windows-1252 and Latin-1 show them.
_TAIL = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
# Those of them that may follow a word in correct text: «IRMÃ», PÅ”, 5 Å².
_AFTER_A_WORD = "[\xa0\xad«»‹›‘’“”…–—¹²³·®™†‡•]"
_CANDIDATE = re.compile(f"[Â-ð]{_TAIL}{{1,3}}")
_GARBLED = re.compile(
    "|".join(
        (
            f"[ÂÃÎÏ](?!{_AFTER_A_WORD})",
            # Unless it ends a word in capitals, or is a letter in quotes.
            "(?<![A-ZÇ«»‹›‘“„\xa0])[ÂÃ]",
            rf"(?<=[a-z])[ÄÅ](?![²³])|[ÄÅ](?!{_AFTER_A_WORD}).[a-z]",
            "â[\x80€‚„†ˆ‰]|ï»¿|ðŸ",
            # Greek, Cyrillic, Chinese and Japanese. One such sign may be French: é, a space and ».
            f"(?:[Î-Ñ]{_TAIL}){{2}}|(?:[ã-í]{_TAIL}{{2}}){{2}}",
        )
    )
)


def find_garbled(text: str) -> Iterator[re.Match[str]]:
    """Yield each garbled character of a text."""
    if not text.isascii():
        yield from (m for m in _CANDIDATE.finditer(text) if _GARBLED.match(text, m.start()))


def garbled_fault(found: re.Match[str], place: Place, holder: str = "the text") -> Diagnostic:
    meant = found[0].encode("cp1252", "ignore").decode(errors="ignore")[:1]
    hint = f"Retype it, probably as {meant}." if meant.strip() else "Retype it."
    message = f"{holder} has {found[0]}, a character that was read in the wrong encoding"
    return Diagnostic(Code.GARBLED_TEXT, place, message, hint)
