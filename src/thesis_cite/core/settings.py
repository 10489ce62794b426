"""Our own keys in `thesis.yaml`, and their values. Every other key is pandoc's metadata."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from thesis_cite.core.codes import Code, Severity
from thesis_cite.core.diagnostics import Diagnostic, Place, UsageError, did_you_mean, nearest
from thesis_cite.core.languages import COUNTER, Language
from thesis_cite.core.regex import regex

#: Plain text for the title page, in the order of printing. Each may be a list.
TITLE_FIELDS = (
    "university faculty degree programme course student-id supervisor second-supervisor "
    "committee place"
).split()
LAYOUT_KEYS = frozenset(TITLE_FIELDS) | frozenset(
    "layout logo paper margins font font-size line-spacing parts number-sections numbering "
    "templates pdf-engine pdf-standard matriculation-number heading-numbers fig-pos twoside "
    "cite-method".split()
)
PARTS = tuple("title-page contents figures tables running-heads declaration model-use".split())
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

OWN_KEYS = LAYOUT_KEYS | frozenset(
    "chapters appendices style notes rules filters pandoc-args "
    "topic field type question length model judge embeddings page-offsets retrieval "
    "source-count anonymous word-limit word-count list-statutes citation-fields".split()
)
#: These run programs, so a chapter, which a model may have drafted, cannot set them.
PROGRAM_KEYS = frozenset(("filters", "pandoc-args", "pdf-engine", "templates"))
PANDOC_KEYS = frozenset(
    "acknowledgements declaration papersize mainfont fontsize linestretch "
    "title subtitle author date lang abstract abstract-title keywords subject description "
    "bibliography csl references nocite link-citations link-bibliography "
    "citation-abbreviations reference-section-title suppress-bibliography "
    "notes-after-punctuation header-includes include-before include-after toc toc-title "
    "toc-depth thanks institute css documentclass classoption biblio-style biblatexoptions "
    "dedication epigraph acronyms symbols glossary crossref".split()
)
#: What we read of Quarto's and bookdown's settings. None of them runs a program.
SHARED_KEYS = frozenset(
    "title subtitle author date lang abstract abstract-title keywords acknowledgements dedication "
    "bibliography csl references nocite link-citations reference-section-title "
    "suppress-bibliography crossref number-sections toc-depth papersize fontsize linestretch "
    "classoption".split()
)
_TRANSLATED = regex(r"(?:abstract(?:-title)?|keywords)-[a-z]{2}")
_LATEX_TEMPLATE = "Only a LaTeX template of your own reads it: `templates: {latex: FILE}`."
# Settings of pandoc's templates, pandoc-crossref and Quarto that ours do not read, by their hint.
_IDLE = {
    _LATEX_TEMPLATE: "fontfamily fontfamilyoptions mainfontoptions "
    "sansfont monofont mathfont CJKmainfont pagestyle secnumdepth indent links-as-notes colorlinks "
    "linkcolor urlcolor citecolor toccolor hyperrefoptions top-level-division",
    "Write it as text, under a heading of its own before the first chapter.": "preface copyright",
    "Set `acronyms` or `symbols`.": "abbreviations nomenclature",
    "Set `margins`.": "geometry margin margin-left margin-right margin-top margin-bottom",
    "Set `parts: {figures: on, tables: on}`.": "lof lot",
    "Set `number-sections`.": "numbersections",
    "Set `templates`.": "template reference-doc",
    "Set `header-includes`, `include-before` or `include-after`.": "include-in-header "
    "include-before-body include-after-body",
    "Citations are formatted by a CSL style: set `style`.": "natbiboptions",
    "Set `reference-section-title`.": "biblio-title",
    "Set `university` or `faculty`.": "institute institution department",
    "Set `place`.": "location",
    "Set `supervisor`.": "advisor supervisors examiner",
    "Set `crossref: {fig-prefix: …, fig-title: …}`.": "figPrefix tblPrefix eqnPrefix "
    "secPrefix lstPrefix figureTitle tableTitle listingTitle",
    "Write `## References` at the end of each chapter.": "section-bibliographies",
}
# Quarto's keys under `crossref`, with our names for their words.
_NAMED = "sec fig tbl eq lst alg thm lem cor prp cnj def exm exr rem sol part fn".split()
_CROSSREF_WORDS = {f"{name}-prefix": f"{name}-prefix" for name in _NAMED}
_CROSSREF_WORDS |= {f"{name}-title": name for name in (*_NAMED, "proof")}
_CROSSREF_WORDS |= {"ch-prefix": "chapter-prefix", "apx-prefix": "appendix-prefix"}
_CROSSREF_WORDS |= {"lof-title": "figures", "lot-title": "tables", "title-delim": "colon"}
# Words that people write for a key, but that are too unlike it for a spelling match.
_SYNONYMS = {"language": "lang", "citation-style": "style", "bib": "bibliography"}

Rules = Mapping[Code, Severity | None]


@dataclass(frozen=True)
class Setting:
    """A value as the writer typed it: dicts, lists and strings."""

    name: str
    value: Any
    place: Place = field(default_factory=Place)

    def refuse(self, expected: str) -> NoReturn:
        where = f"{self.place}: " if self.place.file else ""
        raise UsageError(f"{where}{self.name} cannot be {self.value!r}", expected)

    def text(self) -> str:
        if not isinstance(self.value, str):
            self.refuse("Give one value, in quotes if it holds a colon or brackets.")
        return self.value

    def texts(self) -> tuple[str, ...]:
        values = self.value if isinstance(self.value, list) else [self.value]
        if not all(isinstance(value, str) for value in values):
            self.refuse("Give a value or a list of values.")
        return tuple(values)

    def choice(self, choices: Collection[str]) -> str:
        value = str(self.value).lower()
        if value not in choices:
            self.refuse(f"{did_you_mean(value, choices)}Choose from: {', '.join(choices)}.")
        return value

    def flag(self) -> bool:
        return self.choice(("true", "false", "yes", "no", "on", "off")) in ("true", "yes", "on")

    def members(self, known: Collection[str]) -> Iterator[tuple[str, "Setting"]]:
        if not isinstance(self.value, dict):
            self.refuse("Give indented `name: value` lines below it.")
        for name, value in self.value.items():
            key = Setting(f"a key of {self.name}", name, self.place).choice(known)
            yield key, Setting(f"{self.name}.{key}", value, self.place)


@dataclass(frozen=True)
class Layout:
    """Says how the document looks. Lengths are in millimetres, the font's size is in points."""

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
    two_sided: bool = False
    """Whether even pages mirror the margins. `left` is then the inner one."""
    open_right: bool = False
    """Whether parts and chapters start on odd pages."""
    floats: bool = True
    """Whether a figure or a table that does not fit may let the text pass it."""
    heading_numbers: tuple[str, ...] = ()
    """Each level's first number, such as "A." and "I.". Without any, headings are 1 and 1.1."""
    document_class: str | None = None
    class_options: tuple[str, ...] = ()
    biblatex: bool = False
    """Whether LaTeX, and not citeproc, formats the citations of its own output."""

    @property
    def text_area(self) -> tuple[float, float]:
        (width, height), edge = self.paper, self.margins
        return width - edge["left"] - edge["right"], height - edge["top"] - edge["bottom"]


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

    parts = dict.fromkeys((*_DEFAULT_PARTS[name], "model-use"), True)
    parts |= {"contents": values["toc"].flag()} if "toc" in values else {}
    parts |= {k: v.flag() for k, v in values["parts"].members(PARTS)} if "parts" in values else {}
    paper = _PAPERS[values["paper"].choice(_PAPERS)]
    numbering = values.get("numbering", Setting("numbering", "document"))
    formats = ("typst", "latex", "html", "docx")
    written_options = values["classoption"].texts() if "classoption" in values else ()
    options = tuple(o.strip() for each in written_options for o in each.split(",") if o.strip())
    two_sided = values["twoside"].flag() if "twoside" in values else "twoside" in options
    method = values.get("cite-method", Setting("cite-method", "citeproc"))
    crossref = values["crossref"].value if "crossref" in values else None
    if isinstance(crossref, dict) and "numbering" not in values and "chapters" in crossref:
        by_chapter = Setting("crossref.chapters", crossref["chapters"], values["crossref"].place)
        numbering = Setting("numbering", "chapter" if by_chapter.flag() else "document")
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
        two_sided,
        "openright" in options,
        "fig-pos" not in values or not stays_in_place(values["fig-pos"].text()),
        _heading_numbers(values["heading-numbers"]) if "heading-numbers" in values else (),
        values["documentclass"].text() if "documentclass" in values else None,
        options,
        method.choice(("citeproc", "biblatex", "natbib")) == "biblatex",
    )


def stays_in_place(position: str) -> bool:
    """Tell whether one of LaTeX's positions, such as `H` or `htbp`, allows no other place."""
    return position.strip("![] ").lower() in ("h", "false")


def _heading_numbers(setting: Setting) -> tuple[str, ...]:
    levels = tuple(" ".join(setting.texts()).split())
    is_sound = (re.fullmatch(rf"[(§]?(?:{COUNTER.pattern})[.)]?", level) for level in levels)
    if not (0 < len(levels) <= 6 and all(is_sound)):
        setting.refuse('Give the first number of up to six levels, as "A. I. 1. a) aa) (1)".')
    return levels


def with_chosen_words(language: Language, crossref: object) -> Language:
    """Return the language with the words that the setting `crossref` gives."""
    given = crossref.items() if isinstance(crossref, dict) else ()
    names = ((_CROSSREF_WORDS.get(key), word) for key, word in given if isinstance(word, str))
    return replace(language, chosen=tuple((name, word.strip()) for name, word in names if name))


def _number(setting: Setting, least: float, most: float, unit: str = "") -> float:
    match = re.fullmatch(rf"([0-9]+(?:[.,][0-9]+)?) ?(?:{unit})?", setting.text().strip())
    if match is None or not least <= (number := float(match[1].replace(",", "."))) <= most:
        setting.refuse(f"Give a number from {least} to {most}.")
    return number


def _margins(setting: Setting, paper: tuple[float, float]) -> dict[str, float]:
    is_map = isinstance(setting.value, dict)
    sides = {side: side for side in _SIDES} | {"inner": "left", "outer": "right"}
    given = dict(setting.members(sides)) if is_map else dict.fromkeys(_SIDES, setting)
    margins = dict.fromkeys(_SIDES, 25.0)
    for side, length in given.items():
        match = re.fullmatch(r"([0-9]+(?:[.,][0-9]+)?) ?(mm|cm|in|pt)", length.text().strip())
        if match is None:
            length.refuse("Give a length with its unit, such as 2.5cm, 25mm or 1in.")
        margins[sides[side]] = float(match[1].replace(",", ".")) * _MILLIMETRES[match[2]]
    if min(Layout(paper=paper, margins=margins).text_area) < 60:
        setting.refuse("Leave at least 6 cm for the text.")
    return margins


@dataclass(frozen=True)
class NoteSettings:
    document_scope: bool = False
    repeat: bool = False
    ibid: bool = True
    restart: bool = False
    """Whether each chapter counts its notes from 1."""


@dataclass(frozen=True)
class Settings:
    notes: NoteSettings = NoteSettings()
    layout: Layout = field(default_factory=Layout)
    rules: Rules = field(default_factory=dict)
    filters: tuple[str, ...] = ()
    pandoc_args: tuple[str, ...] = ()
    model: str | None = None
    judge: str | None = None
    zotero_fields: bool = False
    """Whether Word's citations and reference list are Zotero's fields."""


def read_settings(values: Mapping[str, Setting]) -> Settings:
    """Parse our own settings. Raises UsageError for a value that its key cannot take."""
    fields = values.get("citation-fields", Setting("citation-fields", "none"))
    return Settings(
        notes=_notes(values["notes"]) if "notes" in values else NoteSettings(),
        layout=read_layout(values),
        rules=_rules(values["rules"]) if "rules" in values else {},
        filters=values["filters"].texts() if "filters" in values else (),
        pandoc_args=values["pandoc-args"].texts() if "pandoc-args" in values else (),
        model=values["model"].text() if "model" in values else None,
        judge=values["judge"].text() if "judge" in values else None,
        zotero_fields=fields.choice(("none", "zotero")) == "zotero",
    )


def has_include_filter(filters: Iterable[str]) -> bool:
    """Tell whether a filter of the writer's follows includes, which we then leave to it."""
    return any("include" in name for name in filters)


def refusal(setting: Setting) -> UsageError | None:
    """Return the error for a value that its key cannot take."""
    try:
        read_settings({setting.name: setting})
    except UsageError as error:
        return error
    return None


def near_misses(values: Mapping[str, Setting]) -> Iterator[Diagnostic]:
    known = OWN_KEYS | PANDOC_KEYS
    for name, setting in values.items():
        if name in known or _idle_hint(name) or _TRANSLATED.fullmatch(name):
            continue
        spelled = name.lower().replace("_", "-")
        meant = _SYNONYMS.get(spelled) or nearest(spelled, sorted(known), cutoff=80)
        if meant and meant not in values:
            message = f"{name} is not a setting, so it is passed on as plain metadata"
            yield Diagnostic(Code.UNKNOWN_SETTING, setting.place, message, f"Did you mean {meant}?")


def idle_settings(values: Mapping[str, Setting], own_code: bytes) -> Iterator[Diagnostic]:
    """Warn of well-known settings that neither we nor the writer's templates and filters read."""
    if (crossref := values.get("crossref")) and isinstance(crossref.value, dict):
        for key in (key for key in crossref.value if key not in (*_CROSSREF_WORDS, "chapters")):
            fix = f"{did_you_mean(key, _CROSSREF_WORDS)}Set a word, such as `fig-prefix: Fig.`"
            message = f"crossref.{key} has no effect"
            yield Diagnostic(Code.UNUSED_SETTING, crossref.place, message, fix)
    for terms in filter(None, map(values.get, ("acronyms", "symbols", "glossary"))):
        if not isinstance(terms.value, dict) and terms.name.encode() not in own_code:
            fix = "Give indented lines below it, such as `CFD: computational fluid dynamics`."
            yield Diagnostic(Code.UNUSED_SETTING, terms.place, f"{terms.name} has no effect", fix)
    if (method := values.get("cite-method")) and method.value == "natbib":
        fix = "Choose biblatex, or leave the citations to a CSL `style`."
        yield Diagnostic(Code.UNUSED_SETTING, method.place, "natbib has no effect", fix)
    for name, setting in values.items():
        if (
            (hint := _idle_hint(name))
            and setting.value != "false"
            and name.encode() not in own_code
        ):
            yield Diagnostic(Code.UNUSED_SETTING, setting.place, f"{name} has no effect", hint)


def _idle_hint(name: str) -> str | None:
    return next((hint for hint, names in _IDLE.items() if name in names.split()), None)


def _notes(setting: Setting) -> NoteSettings:
    given = dict(setting.members(("scope", "reuse", "ibid", "restart")))
    return NoteSettings(
        "scope" in given and given["scope"].choice(("file", "document")) == "document",
        "reuse" in given and given["reuse"].choice(("link", "repeat")) == "repeat",
        "ibid" not in given or given["ibid"].flag(),
        "restart" in given and given["restart"].choice(("chapter", "never")) == "chapter",
    )


def _rules(setting: Setting) -> Rules:
    rules: dict[Code, Severity | None] = {}
    for code, value in setting.members([code.value for code in Code if code.adjustable]):
        # Pandoc's YAML reader hands `off` to a filter as false.
        level = "off" if value.value == "false" else value.choice(("error", "warning", "off"))
        rules[Code(code)] = None if level == "off" else Severity(level)
    return rules
