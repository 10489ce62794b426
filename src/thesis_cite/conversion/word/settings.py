"""The language, the page and the citation style of a Word file, as our settings."""

import re
from collections import Counter
from statistics import mode

from thesis_cite.bibliography.formats.docx import Node, W, own_text
from thesis_cite.bibliography.formats.docx_fields import Field
from thesis_cite.bibliography.styles import find_style
from thesis_cite.conversion.settings import IN_NOTES, NUMBERED
from thesis_cite.conversion.word.reading import Reading, holds
from thesis_cite.conversion.word.styles import is_on, whole
from thesis_cite.core.diagnostics import UsageError, shorten
from thesis_cite.core.languages import Language, language
from thesis_cite.core.regex import regex
from thesis_cite.core.settings import Setting, read_layout
from thesis_cite.writers.docx.ooxml import value_of

_TWIPS = 1440 / 25.4
_COMMON_WORDS = {
    "en": "the and of that with which this",
    "de": "der die und nicht werden wird mit",
    "fr": "les et est dans pour une du",
    "es": "el los las y del por una",
}
_STYLE_URL = regex(r"(?:zotero\.org|mendeley\.com|citationstyles\.org)/styles/(?:\d+/)?([\w-]+)")
# How Word, EndNote and Citavi begin the names of styles that we have.
_NAMED_STYLES = {
    "apa": "apa",
    "ieee": "ieee",
    "mla": "mla",
    "harvard": "harvard",
    "chicago": "chicago",
    "vancouver": "vancouver",
}


def read_settings(reading: Reading) -> None:
    paragraphs = sorted(reading.file.body.iter(f"{W}p"), key=lambda p: -len(own_text(p)))[:100]
    if found := _language(reading, paragraphs):
        reading.language, reading.settings["lang"] = found, found.tag
    if style := _citation_style(reading):
        reading.settings["style"] = style
    _read_page(reading)
    sizes = Counter(map(reading.styles.size, paragraphs))
    if sizes and 9 <= (size := sizes.most_common(1)[0][0]) <= 14:
        reading.settings["font-size"] = int(size) if size.is_integer() else size
    _report_margins(reading)


def _language(reading: Reading, paragraphs: list[Node]) -> Language | None:
    """Many a thesis is marked with the language of the computer, so its words have a say."""
    tags = Counter(tag for p in paragraphs for tag in reading.styles.of_text(p, "rPr/lang") if tag)
    words = Counter(re.findall(r"\w+", " ".join(map(own_text, paragraphs)).lower()))
    votes = {code: sum(words[w] for w in common.split()) for code, common in _COMMON_WORDS.items()}
    code = max(votes, key=votes.__getitem__)
    ranked = [tag for tag, _ in tags.most_common()]
    if votes[code] > max(5, words.total() * 0.07):
        ranked = [tag for tag in ranked if tag.startswith(code)] or [code]
    return language(ranked[0]) if ranked else None


def _citation_style(reading: Reading) -> str | None:
    file = reading.file
    if not reading.citations.by_field:
        return None
    stores = [file.properties.get(name, "") for name in ("ZOTERO_PREF", "Mendeley Citation Style")]
    names = [file.properties.get(name, "") for name in file.properties if "Citavi" in name]
    for part in file.targets("webextensiontaskpanes", ""):
        add_ins = (file.xml(name) for name in file.targets("webextension", part))
        values = (v for root in add_ins if root is not None for v in root.iter("{*}property"))
        stores += (v.get("value", "") for v in values if "STYLE" in v.get("name", ""))
    for root in file.related("settings"):
        layouts = (each.get(f"{W}val", "") for each in root.iter(f"{W}docVar"))
        names += (name for text in layouts for name in re.findall("<Style>([^<]*)", text))
    if any(each.name == "CITATION" for each in reading.citations.by_field):
        names += (root.get("StyleName", "") for root in file.related("customXml"))
    firsts = (re.split(r"\W", name.strip().lower())[0] for name in names)
    chosen = [found[1] for text in stores if (found := _STYLE_URL.search(text))]
    chosen += (_NAMED_STYLES[first] for first in firsts if first in _NAMED_STYLES)
    # The collection of styles has since renamed Chicago's.
    name = (
        re.sub(r"^chicago-(?:full)?note-bibliography.*", "chicago-notes", chosen[0])
        if chosen
        else ""
    )
    try:
        find_style(name, [])
    except UsageError:
        alike = _style_by_looks(reading)
        known = f"the citation style {name} is not known".replace("  ", " ")
        hint = "Set `style`. `thesis-cite styles WORD` finds one."
        reading.report(file.whole, f"{known}, so the project has {alike}", hint)
        return alike
    return name


def _style_by_looks(reading: Reading) -> str:
    def style(field: Field) -> str:
        if any(True for _ in field.start.iterancestors(f"{W}footnote", f"{W}endnote")):
            return IN_NOTES
        return NUMBERED if re.match(r"\s*[\[(]?\d{1,3}\b", field.shown) else "apa"

    return mode(map(style, reading.citations.by_field))


def _read_page(reading: Reading) -> None:
    """Take the page of the section that has the most paragraphs."""
    lengths: Counter[Node] = Counter()
    length = 0
    for node in reading.file.body.iter(f"{W}p", f"{W}sectPr"):
        length += 1
        if node.tag == f"{W}sectPr":
            lengths[node], length = length, 0
    for section, _ in lengths.most_common(1):
        size = sorted(whole(value_of(section, "pgSz", side)) / _TWIPS for side in "wh")
        for paper in ("a4", "letter", "a5", "b5", "legal"):
            ours = read_layout({"paper": Setting("paper", paper)}).paper
            if all(abs(a - b) < 3 for a, b in zip(size, ours, strict=True)):
                reading.settings["paper"] = paper
        sides = ("top", "right", "bottom", "left")
        edge = {side: round(whole(value_of(section, "pgMar", side)) / _TWIPS) for side in sides}
        edge["left"] += round(whole(value_of(section, "pgMar", "gutter")) / _TWIPS)
        if "paper" in reading.settings and all(
            10 <= length <= 44 + size[0] // 200 * 16 for length in edge.values()
        ):
            margins = {side: f"{length}mm" for side, length in edge.items()}
            is_even = len(set(margins.values())) == 1
            reading.settings["margins"] = margins["top"] if is_even else margins
            reading.text_width = size[0] - edge["left"] - edge["right"]
    switches = (
        s for root in reading.file.related("settings") for s in root.iter(f"{W}mirrorMargins")
    )
    if any(is_on(switch.get(f"{W}val", "1")) for switch in switches):
        reading.settings["twoside"] = True


def _report_margins(reading: Reading) -> None:
    """Report what the writer typed in headers and footers. Fields there only repeat the text."""
    texts: dict[str, None] = {}
    for root in (*reading.file.related("header"), *reading.file.related("footer")):
        for paragraph in root.iter(f"{W}p"):
            if not holds(paragraph, f"{W}fldChar", f"{W}fldSimple"):
                texts[shorten(own_text(paragraph), 80)] = None
    if quoted := ", ".join(f'"{text}"' for text in texts if re.search(r"[^\W\d]{2}", text)):
        message = f"headers and footers are not converted: {quoted}"
        hint = "The layout prints running heads and page numbers. Put anything else in the text."
        reading.report(reading.file.whole, message, hint)
