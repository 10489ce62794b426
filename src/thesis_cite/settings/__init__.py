"""Our own keys in `thesis.yaml`. Every other key is pandoc's metadata."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from thesis_cite.diagnostics import Code, Diagnostic, Severity
from thesis_cite.diagnostics.hints import nearest
from thesis_cite.settings.layout import LAYOUT_KEYS, Layout, read_layout
from thesis_cite.settings.value import Setting

__all__ = [
    "Layout",
    "NoteSettings",
    "Rules",
    "Setting",
    "Settings",
    "idle_settings",
    "near_misses",
    "read_settings",
]

OWN_KEYS = LAYOUT_KEYS | frozenset(
    "chapters appendices style notes rules filters pandoc-args "
    "topic field type question length model embeddings page-offsets retrieval source-count".split()
)
#: These run programs, so a chapter, which a model may have drafted, cannot set them.
PROGRAM_KEYS = frozenset(("filters", "pandoc-args", "pdf-engine", "templates"))
PANDOC_KEYS = frozenset(
    "acknowledgements declaration papersize mainfont fontsize linestretch "
    "title subtitle author date lang abstract abstract-title keywords subject description "
    "bibliography csl references nocite link-citations link-bibliography "
    "citation-abbreviations reference-section-title suppress-bibliography "
    "notes-after-punctuation header-includes include-before include-after toc toc-title "
    "toc-depth thanks institute css".split()
)
_LATEX_TEMPLATE = "Only a LaTeX template of your own reads it: `templates: {latex: FILE}`."
# Settings of pandoc's templates, pandoc-crossref and Quarto that ours do not read, by their hint.
_IDLE = {
    _LATEX_TEMPLATE: "documentclass classoption fontfamily fontfamilyoptions mainfontoptions "
    "sansfont monofont mathfont CJKmainfont pagestyle secnumdepth indent links-as-notes colorlinks "
    "linkcolor urlcolor citecolor toccolor hyperrefoptions top-level-division twoside",
    "Write it as text, under a heading of its own before the first chapter.": "dedication "
    "epigraph committee preface copyright acronyms abbreviations glossary nomenclature",
    "Set `margins`.": "geometry margin margin-left margin-right margin-top margin-bottom",
    "Set `parts: {figures: on, tables: on}`.": "lof lot",
    "Set `number-sections`.": "numbersections",
    "Set `templates`.": "template reference-doc",
    "Set `header-includes`, `include-before` or `include-after`.": "include-in-header "
    "include-before-body include-after-body",
    "Citations are formatted by a CSL style: set `style`.": "cite-method biblio-style "
    "biblatexoptions natbiboptions",
    "Set `reference-section-title`.": "biblio-title",
    "Set `university` or `faculty`.": "institute institution department",
    "Set `place`.": "location",
    "Set `supervisor`.": "advisor supervisors examiner",
    "The words of a cross-reference follow `lang`.": "crossref figPrefix tblPrefix eqnPrefix "
    "secPrefix lstPrefix figureTitle tableTitle listingTitle",
    "A thesis has one reference list.": "section-bibliographies",
}
# Words that people write for a key, but that are too unlike it for a spelling match.
_SYNONYMS = {"language": "lang", "citation-style": "style", "bib": "bibliography"}

Rules = Mapping[Code, Severity | None]


@dataclass(frozen=True)
class NoteSettings:
    document_scope: bool = False
    repeat: bool = False
    ibid: bool = True


@dataclass(frozen=True)
class Settings:
    notes: NoteSettings = NoteSettings()
    layout: Layout = field(default_factory=Layout)
    rules: Rules = field(default_factory=dict)
    filters: tuple[str, ...] = ()
    pandoc_args: tuple[str, ...] = ()
    model: str | None = None


def read_settings(values: Mapping[str, Setting]) -> Settings:
    """Raises UsageError for a value that its key cannot take."""
    return Settings(
        notes=_notes(values["notes"]) if "notes" in values else NoteSettings(),
        layout=read_layout(values),
        rules=_rules(values["rules"]) if "rules" in values else {},
        filters=values["filters"].texts() if "filters" in values else (),
        pandoc_args=values["pandoc-args"].texts() if "pandoc-args" in values else (),
        # Earlier projects may use this word for metadata of their own.
        model=model
        if isinstance(model := getattr(values.get("model"), "value", None), str)
        else None,
    )


def near_misses(values: Mapping[str, Setting]) -> Iterator[Diagnostic]:
    known = OWN_KEYS | PANDOC_KEYS
    for name, setting in values.items():
        if name in known or _idle_hint(name):
            continue
        spelled = name.lower().replace("_", "-")
        meant = _SYNONYMS.get(spelled) or nearest(spelled, sorted(known), cutoff=80)
        if meant and meant not in values:
            message = f"{name} is not a setting, so it is passed on as plain metadata"
            yield Diagnostic(Code.UNKNOWN_SETTING, setting.place, message, f"Did you mean {meant}?")


def idle_settings(values: Mapping[str, Setting], own_code: str) -> Iterator[Diagnostic]:
    """Warn of well-known settings that neither we nor the writer's templates and filters read."""
    for name, setting in values.items():
        if (hint := _idle_hint(name)) and setting.value != "false" and name not in own_code:
            yield Diagnostic(Code.UNUSED_SETTING, setting.place, f"{name} has no effect", hint)


def _idle_hint(name: str) -> str | None:
    return next((hint for hint, names in _IDLE.items() if name in names.split()), None)


def _notes(setting: Setting) -> NoteSettings:
    given = dict(setting.members(("scope", "reuse", "ibid")))
    return NoteSettings(
        "scope" in given and given["scope"].choice(("file", "document")) == "document",
        "reuse" in given and given["reuse"].choice(("link", "repeat")) == "repeat",
        "ibid" not in given or given["ibid"].flag(),
    )


def _rules(setting: Setting) -> Rules:
    rules: dict[Code, Severity | None] = {}
    for code, value in setting.members([code.value for code in Code if code.adjustable]):
        # Pandoc's YAML reader hands `off` to a filter as false.
        level = "off" if value.value == "false" else value.choice(("error", "warning", "off"))
        rules[Code(code)] = None if level == "off" else Severity(level)
    return rules
