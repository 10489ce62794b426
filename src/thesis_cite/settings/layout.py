"""How the document looks: its layout, its page, its title page and its parts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from thesis_cite.settings.value import Setting

#: Plain text for the title page, in the order of printing. Each may be a list.
TITLE_FIELDS = (
    "university",
    "faculty",
    "degree",
    "programme",
    "course",
    "student-id",
    "supervisor",
    "second-supervisor",
    "place",
)
LAYOUT_KEYS = frozenset(TITLE_FIELDS) | frozenset(
    "layout logo paper margins font font-size line-spacing parts number-sections numbering "
    "templates pdf-engine pdf-standard matriculation-number".split()
)
PARTS = ("title-page", "contents", "figures", "tables", "running-heads", "declaration")
ENGINES = ("typst", "xelatex", "pdflatex", "lualatex")
STANDARDS = ("a-2b", "a-2u", "a-3b", "a-3u")

_PAPERS = {"a4": (210.0, 297.0), "a5": (148.0, 210.0), "b5": (176.0, 250.0)}
_PAPERS |= {"letter": (215.9, 279.4), "legal": (215.9, 355.6)}
_MILLIMETRES = {"mm": 1.0, "cm": 10.0, "in": 25.4, "pt": 25.4 / 72}
_SIDES = ("top", "right", "bottom", "left")
# Pandoc's and other common names for our keys.
_ALIASES = {
    "papersize": "paper",
    "mainfont": "font",
    "fontsize": "font-size",
    "linestretch": "line-spacing",
    "matriculation-number": "student-id",
}
_DEFAULTS: dict[str, dict[str, object]] = {
    "article": {"paper": "a4", "margins": "25mm", "font-size": "11", "line-spacing": "1.15"},
    "thesis": {
        "paper": "a4",
        "margins": {"left": "30mm"},
        "font-size": "12",
        "line-spacing": "1.5",
        "number-sections": "true",
    },
    "apa": {"paper": "letter", "margins": "1in", "font-size": "12", "line-spacing": "2"},
}
_DEFAULT_PARTS = {"article": (), "thesis": PARTS, "apa": ("title-page",)}


@dataclass(frozen=True)
class Layout:
    """Lengths are in millimetres, the font's size is in points."""

    name: str = "article"
    paper: tuple[float, float] = _PAPERS["a4"]
    margins: Mapping[str, float] = field(default_factory=lambda: dict.fromkeys(_SIDES, 25.0))
    font: str | None = None
    font_size: float = 11
    line_spacing: float = 1.15
    parts: frozenset[str] = frozenset()
    number_sections: bool | None = None
    """None: only if the text refers to a section."""
    by_chapter: bool = False
    """Whether figures, tables and equations are counted as 2.1, 2.2 rather than 1, 2."""
    contents_depth: int = 3
    fields: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    logo: Setting | None = None
    templates: Mapping[str, Setting] = field(default_factory=dict)
    """The writer's own, by format: typst, latex, html or docx."""
    engine: str = "typst"
    standard: str | None = None

    @property
    def text_area(self) -> tuple[float, float]:
        return _inside(self.paper, self.margins)


def read_layout(written: Mapping[str, Setting]) -> Layout:
    values = {_ALIASES[key]: value for key, value in written.items() if key in _ALIASES}
    values |= written
    fields = {key: values[key].texts() for key in TITLE_FIELDS if key in values}
    # Only a title page has room for these, so without a word on the layout they ask for one.
    name = "thesis" if {"university", "supervisor"} & fields.keys() else "article"
    name = values["layout"].choice(_DEFAULTS) if "layout" in values else name
    if "degree" not in fields and name == "thesis" and "type" in values:
        fields["degree"] = values["type"].texts()
    values = {key: Setting(key, value) for key, value in _DEFAULTS[name].items()} | values

    parts = dict.fromkeys(_DEFAULT_PARTS[name], True)
    parts |= {"contents": values["toc"].flag()} if "toc" in values else {}
    parts |= {k: v.flag() for k, v in values["parts"].members(PARTS)} if "parts" in values else {}
    paper = _PAPERS[values["paper"].choice(_PAPERS)]
    numbering = values.get("numbering", Setting("numbering", "document"))
    formats = ("typst", "latex", "html", "docx")
    return Layout(
        name,
        paper,
        _margins(values["margins"], paper),
        values["font"].text() if "font" in values else None,
        _number(values["font-size"], 6, 24, unit="pt"),
        _number(values["line-spacing"], 1, 3),
        frozenset(part for part, wanted in parts.items() if wanted),
        values["number-sections"].flag() if "number-sections" in values else None,
        numbering.choice(("document", "chapter")) == "chapter",
        int(_number(values["toc-depth"], 1, 6)) if "toc-depth" in values else 3,
        fields,
        values.get("logo"),
        dict(values["templates"].members(formats)) if "templates" in values else {},
        values["pdf-engine"].choice(ENGINES) if "pdf-engine" in values else "typst",
        values["pdf-standard"].choice(STANDARDS) if "pdf-standard" in values else None,
    )


def _number(setting: Setting, least: float, most: float, unit: str = "") -> float:
    match = re.fullmatch(rf"([0-9]+(?:[.,][0-9]+)?) ?(?:{unit})?", setting.text().strip())
    if match is None or not least <= (number := float(match[1].replace(",", "."))) <= most:
        setting.refuse(f"Give a number from {least} to {most}.")
    return number


def _inside(paper: tuple[float, float], margins: Mapping[str, float]) -> tuple[float, float]:
    width, height = paper
    return width - margins["left"] - margins["right"], height - margins["top"] - margins["bottom"]


def _margins(setting: Setting, paper: tuple[float, float]) -> dict[str, float]:
    is_map = isinstance(setting.value, dict)
    given = dict(setting.members(_SIDES)) if is_map else dict.fromkeys(_SIDES, setting)
    margins = dict.fromkeys(_SIDES, 25.0)
    for side, length in given.items():
        match = re.fullmatch(r"([0-9]+(?:[.,][0-9]+)?) ?(mm|cm|in|pt)", length.text().strip())
        if match is None:
            length.refuse("Give a length with its unit, such as 2.5cm, 25mm or 1in.")
        margins[side] = float(match[1].replace(",", ".")) * _MILLIMETRES[match[2]]
    if min(_inside(paper, margins)) < 60:
        setting.refuse("Leave at least 6 cm for the text.")
    return margins
