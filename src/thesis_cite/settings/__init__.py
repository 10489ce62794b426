"""Our own keys in `thesis.yaml`. Every other key is pandoc's metadata."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from thesis_cite.diagnostics import Code, Diagnostic, Severity
from thesis_cite.diagnostics.hints import nearest
from thesis_cite.settings.layout import LAYOUT_KEYS, Layout, read_layout
from thesis_cite.settings.value import Setting

__all__ = ["Layout", "NoteSettings", "Rules", "Setting", "Settings", "near_misses", "read_settings"]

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
        if name in known:
            continue
        spelled = name.lower().replace("_", "-")
        meant = _SYNONYMS.get(spelled) or nearest(spelled, sorted(known), cutoff=80)
        if meant and meant not in values:
            message = f"{name} is not a setting, so it is passed on as plain metadata"
            yield Diagnostic(Code.UNKNOWN_SETTING, setting.place, message, f"Did you mean {meant}?")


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
