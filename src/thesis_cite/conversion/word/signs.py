"""Brings the signs that Word does not save as plain text into the forms that pandoc reads."""

import re
from copy import deepcopy

from thesis_cite.bibliography.formats.docx import Node, W, own_text
from thesis_cite.conversion.word.reading import Reading, discard, new_run
from thesis_cite.core.regex import regex
from thesis_cite.writers.docx.ooxml import build

_SYMBOL_FONTS = regex(r"Symbol|Wingdings(?: [23])?|Webdings")
_PRIVATE = 0xF000


def plain_signs(reading: Reading) -> None:
    for ruby in reading.all(f"{W}ruby"):
        base, above = ("".join(map(own_text, ruby.findall(W + n))) for n in ("rubyBase", "rt"))
        ruby.getparent().replace(ruby, new_run(f"{base} ({above})" if above else base)[0])
    for each in reading.citations.fields:
        if each.name == "SYMBOL" and not each.shown and each.start.tag == f"{W}fldChar":
            font = re.search(r'\\f +"?([^"\\]+)', each.code)
            code = re.match(r"\s*\w+\s+(\d{2,3})\b", each.code)
            if code and font and _SYMBOL_FONTS.fullmatch(name := font[1].strip()):
                each.start.getparent().addprevious(_symbol(name, int(code[1])))
            else:
                message = f'the field "{each.code.strip()}" is not converted'
                reading.report(each.start, message, "Type the sign that it showed.")
    for text in reading.all(f"{W}t"):
        _replace_letters(reading, text)


def _replace_letters(reading: Reading, text: Node) -> None:
    """In the font Symbol, "a" is an alpha. Word takes another font for signs beyond ASCII."""
    run, letters = text.getparent(), text.text or ""
    if run is None or run.find(f"{W}rPr/{W}rFonts") is None:
        return
    fonts = [reading.styles.value(run, "rPr/rFonts", name) or "" for name in ("ascii", "hAnsi")]
    if not any(map(_SYMBOL_FONTS.fullmatch, fonts)):
        return
    discard(run.findall(f"{W}rPr/{W}rFonts"))
    for letter in letters:
        font, code = fonts[not letter.isascii()], ord(letter)
        is_symbol = _SYMBOL_FONTS.fullmatch(font) and code & ~0xFF in (0, _PRIVATE)
        new = _symbol(font, code & 0xFF) if is_symbol and letter != " " else new_run(letter)
        new[:0] = map(deepcopy, run.findall(f"{W}rPr"))
        run.addprevious(new)
    discard([text])


def _symbol(font: str, code: int) -> Node:
    return build("r", {"sym": {"_font": font, "_char": f"{_PRIVATE + code:X}"}})
