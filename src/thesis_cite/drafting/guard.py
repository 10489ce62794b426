"""What may not pass from a model into a chapter: anything like a citation, and any markup."""

import html
import re
import unicodedata

from thesis_cite.gate.handwritten import WORD

_YEAR = r"(?:(?:1[5-9]|2[01])\d\d[a-z]?\b|n\.\s?d\.|o\.\s?[JD]\.|in press|forthcoming|im Druck)"
_NAME = rf"(?:{WORD}|[^\x00-\u024f\W]+)"
_NAMES = rf"{_NAME}(?: (?:and|&|und) {_NAME})?"
_CITATION = re.compile(
    "|".join(
        (
            r"(?i:(?<![a-z])cite[\s_:-]*(?:\d|MISSING)|cite_|\\\w*cite|\[(?:MISSING|VERIFY))",
            r"\[\s*\^|\^\s*\[|(?<![\w.])@[\w{]",
            # [3], [2, 5], [web:7], ^3^, <sup>3</sup>, and the brackets of chat programs
            r"\[\s*(?:\w+[:\s]\s*)?\d+[\d\s,;–-]*\]|\^\d+\^|<sup>|【|(?<=[.,;])[¹²³⁰-⁹]",
            rf"[(\[][^()\[\]]*?{_NAME}[^()\[\]]*?{_YEAR}[^()\[\]]*[)\]]",
            rf"{_NAME}['’]?s?\.?\s*[(\[]\s*{_YEAR}(?![–-]\d)",
            # In other brackets or none, in lower case, and as BibTeX's labels
            rf"[(\[{{<]\s*[^\W\d_]+,\s?{_YEAR}|[{{<]\s*{_NAME}\s{_YEAR}|\({_NAME} {_YEAR}",
            rf"\b(?i:according to|laut|gemäß) {_NAMES},? {_YEAR}|\[[^\W\d]+\+?\d{{2,4}}[a-z]?\]",
            rf"\({WORD} & {WORD}\)|\({_NAMES} u\.\s?a\.\)",
            rf"\({_NAMES}, (?:pers(?:onal|önliche|\.) |unpublished|unveröffentlicht|ohne Jahr)",
            rf"{WORD} (?:and (?:colleagues|co-?workers)|und Kolleg)",
            r"\(\d{1,3}(?:\s?[,;–-]\s?\d{1,3})*\)(?=[.,;]|$)|(?<=[^\W\d]{4})[¹²³⁰-⁹]|⟦",
            r"(?i:\[(?:source|quelle|citation|ref\b|beleg)|\((?:ibid|ebd|ebenda)\b|\((?:pp?|S) \d)",
            r"(?<![\w.])(?:pp?\.\s?[ivxlc]+\b|R[nz]\.\s?\d)",
            rf"\({WORD}(?: (?:and|&|und) {WORD})?,? \d{{1,4}}(?:[-–]\d+)?\)",
            # A journal's volume: "Nature, 66.7 (2015)" and "12(3), 45"
            rf"{WORD},? \d+(?:\.\d+)? \({_YEAR}\)|\b\d+\(\d+\)[,:] ?\d",
            r"\bet\.? al\b|(?i:\b(?:ibid|ebd|op\. cit|a\.\s?a\.\s?O|vgl)\b\.)",
            r"(?<![\w.])(?:pp?\.|S\.)\s?\d|(?i:\b(?:pages?|seiten?|passages?|source|quelle)\s\d)",
            r"(?i:https?://|\bwww\.|\bdoi\s?:|\barxiv\s?:)|\b10\.\d{4,9}/",
        )
    )
)
_INVISIBLE = ("Cc", "Cf", "Co", "Cs", "Cn")
_EMPHASIS = re.compile(r"(?<![\w*])(\*\*?)(\w(?:[^*]*\w)?)\1(?![\w*])")
_SPECIAL = re.compile(r"[\\`*_{}\[\]<>$^~|@]|&(?=#?\w+;)")
# What would make a list, a heading or another block of a paragraph's first line.
_OPENER = re.compile(r"^(?:\(?(?:\d+|[A-Za-z]|[ivxlcIVXLC]+)(?=[.)](?: |$))|(?=[-+#:%=]))")
_NUMBER = re.compile(r"(?<![^\W\d])\d+(?:[.,]\d+)*")
# Without "one" and "ein", which are mostly no numbers.
_FIGURE = re.compile(
    rf"(?i)(?:[<>≤≥≈]=?\s?)?(?:(?<![^\s(<>=])[-−–+±])?{_NUMBER.pattern}"
    r"|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|half|twice|dozens?"
    r"|(?:twen|thir|four|for|fif|six|seven|eigh|nine)t(?:een|y)|hundreds?|thousands?"
    r"|(?:(?:zwei|drei|vier|fünf|sechs?|sieb(?:en)?|acht|neun|zehn|elf|zwölf|zwan|hundert|tausend"
    r"|einund)(?:und|zig|ßig)?)+|hälfte|[mb]illi(?:on|arde)\w*)\b"
)


def one_line(text: str, keep: str = "") -> str:
    """Without the characters that no reader would see, but for those to `keep`."""
    spaced = re.sub(rf"[^\S\xa0{re.escape(keep)}]+", " ", unicodedata.normalize("NFC", text))
    seen = (c for c in spaced if c in keep or unicodedata.category(c) not in _INVISIBLE)
    return "".join(seen).strip()


def lookalikes(text: str) -> list[str]:
    """All that a reader or a program could take for a citation, however it is disguised."""
    seen = re.sub(r"\\(?=\W|_)|[*`]", "", one_line(html.unescape(text)))
    found = _CITATION.findall(seen)
    return found or _CITATION.findall(unicodedata.normalize("NFKC", seen))


def as_text(text: str) -> str:
    """Markdown that prints as the model's words. Of its markup, only emphasis has an effect."""
    parts = _EMPHASIS.split(one_line(text))
    for index in range(len(parts)):
        parts[index] = "*" if index % 3 == 1 else _SPECIAL.sub(r"\\\g<0>", parts[index])
        parts[index] += "*" * (index % 3 == 2)
    return "".join(parts)


def as_paragraph(markdown: str) -> str:
    return _OPENER.sub(r"\g<0>\\", markdown, count=1)


def numbers(text: str) -> list[str]:
    """1,000.5 and 1.000,5 are one number, since a draft may translate its source."""
    return [number.replace(",", ".") for number in _NUMBER.findall(text)]


def figures(text: str) -> list[str]:
    """Numbers just as they are written, with their signs, and English and German number words."""
    return [re.sub("[−–]", "-", "".join(f.lower().split())) for f in _FIGURE.findall(text)]
