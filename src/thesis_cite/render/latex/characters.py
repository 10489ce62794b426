"""Each character beyond Latin is declared in the preamble, so that none can vanish."""

import re
import unicodedata

import panflute as pf

from thesis_cite.passes.tree import Element, rewrite
from thesis_cite.render.latex.raw import tex
from thesis_cite.render.latex.spelling import is_invisible, is_latin, spell

_IN_LATEX = frozenset("₡₤₦₩₫₱฿ƒˆˇ˘˙˛˜˝‱※‽℗℞℠℧℮␢␣◯♪")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def normalise(text: str) -> str:
    """TeX cannot put a combining accent on the letter before it, and stops at control codes."""
    return unicodedata.normalize("NFC", _CONTROLS.sub("", text))


def beyond_pdflatex(text: str) -> list[str]:
    return [char for char in _beyond_latin(text) if not (spell(char) or char in _IN_LATEX)]


def declarations(text: str) -> str:
    return "".join(map(_declaration, _beyond_latin(text)))


def spell_out(root: Element) -> None:
    """For text that a template reads before the declarations."""

    def split(word: Element) -> list[Element]:
        pieces = re.split(r"([^\x00-\x7f])", normalise(word.text))
        return [
            tex(f"\\thesischar{{{ord(piece):04X}}}")
            if len(piece) == 1 and not is_latin(piece) and spell(piece)
            else pf.Str(piece)
            for piece in pieces
        ]

    rewrite(root, pf.Str, split)


def _beyond_latin(text: str) -> list[str]:
    return sorted(char for char in set(text) if not is_latin(char))


def _declaration(char: str) -> str:
    category, spelled = unicodedata.category(char), spell(char)
    is_wide = unicodedata.east_asian_width(char) in "WF" and category[0] == "L"
    kind = "wide" if is_wide else "letter" if category in ("Ll", "Lu", "Lo") else "symbol"
    copied = char.encode("utf-16-be").hex().upper() if spelled and not is_invisible(char) else ""
    line = f"\\thesisdeclare{{{char}}}{{{ord(char):04X}}}{{{kind}}}{{{copied}}}{{{spelled or ''}}}"
    # Borrowed one by one from another font, such letters would be unjoined or in the wrong order.
    is_shaped = category[0] == "M" or "\u0590" <= char < "\u10a0" or "\u1780" <= char < "\u18b0"
    return f"\\ifPDFTeX{line}\\fi\n" if is_shaped and not spelled else f"{line}\n"
