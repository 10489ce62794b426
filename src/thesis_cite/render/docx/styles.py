"""The styles of `templates/docx/styles.yaml`, for one layout and one page."""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from thesis_cite.render.docx.ooxml import Node, build, merge, value_of, w
from thesis_cite.settings import Layout
from thesis_cite.storage.resources import resource

# Every Word has it, and LibreOffice has a font of the same widths, so both break pages alike.
_FONT = "Times New Roman"
_LENGTH = re.compile(r"([\d.]+)(em|w|h)")
_BUILT_IN = re.compile(
    r"Normal|DefaultParagraphFont|TableNormal|B(?:ody|lock)Text|Hyperlink|Bibliography|Heading\d"
    r"|TOC.+|Title|Subtitle|Date|TableofFigures|Caption|Footnote(?:Text|Reference)|Header|Footer"
)


@dataclass(frozen=True)
class Measures:
    """The font's size and the text's area, in twips."""

    em: int
    width: int
    height: int

    def twips(self, length: str) -> int:
        match = _LENGTH.fullmatch(length)
        assert match, length
        unit = {"em": self.em, "w": self.width / 100, "h": self.height / 100}[match[2]]
        return round(float(match[1]) * unit)


def replace_styles(root: Node, layout: Layout, measures: Measures) -> dict[str, str]:
    fonts = dict.fromkeys(("_ascii", "_hAnsi", "_cs"), layout.font or _FONT)
    size = round(measures.em / 10)
    run = {"rFonts": fonts, "sz": size, "szCs": size, "lang": "en-US"}
    root[:] = [build("docDefaults", {"rPrDefault": {"rPr": run}, "pPrDefault": None})]
    return add_styles(root, layout, measures)


def add_styles(root: Node, layout: Layout, measures: Measures) -> dict[str, str]:
    """Those that `root` lacks, going by their names. Returns its id for each of ours."""
    styles = root.findall(w("style"))
    present = {(value_of(s, "name") or "").lower(): s.get(w("styleId")) for s in styles}
    taken = set(present.values())
    definitions = _definitions(layout)
    ids = {
        key: present.get(style["name"].lower()) or (f"{key}Ours" if key in taken else key)
        for key, style in definitions.items()
    }
    for key, style in definitions.items():
        if style["name"].lower() in present:
            continue
        node = build("style", {"_type": "paragraph", "_styleId": ids[key], "qFormat": None})
        merge(node, _resolve(style, layout, measures))
        merge(node, {link: ids[style[link]] for link in ("basedOn", "next") if link in style})
        merge(node, {} if _BUILT_IN.fullmatch(key) else {"_customStyle": 1})
        root.append(node)
    return ids


def number_in(root: Node, key: str, path: str, attribute: str = "val") -> int:
    """One of a style's measures, or 0 if the style does not set it itself."""
    styles = (style for style in root if style.get(w("styleId")) == key)
    values = (value_of(style, path, attribute) or "" for style in styles)
    return next((int(value) for value in values if value.isdecimal()), 0)


def _definitions(layout: Layout) -> dict[str, Any]:
    text = resource("templates", "docx", "styles.yaml").read_text(encoding="utf-8")
    layouts = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return _overlay(layouts["article"], layouts[layout.name])


def _overlay(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    return below | {
        key: _overlay(below.get(key) or {}, value) if isinstance(value, dict) else value
        for key, value in above.items()
    }


def _resolve(value: Any, layout: Layout, measures: Measures, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _resolve(item, layout, measures, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolve(item, layout, measures) for item in value]
    if value == "$line":
        return round(240 * layout.line_spacing)
    if isinstance(value, str) and _LENGTH.fullmatch(value):
        return round(measures.twips(value) / (10 if name == "sz" else 1))
    return value
