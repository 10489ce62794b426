"""Our own keys in `thesis.yaml`. Every other key is pandoc's metadata."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

from thesis_cite.diagnostics import Code, Diagnostic, Place, Severity, UsageError
from thesis_cite.diagnostics.hints import did_you_mean, nearest

OWN_KEYS = frozenset(
    "chapters appendices style layout notes rules filters pandoc-args university "
    "supervisor topic field type question length model".split()
)
#: These run programs, so a chapter, which a model may have drafted, cannot set them.
PROGRAM_KEYS = frozenset(("filters", "pandoc-args"))
PANDOC_KEYS = frozenset(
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
class Setting:
    """A value as the writer typed it: dicts, lists and strings."""

    name: str
    value: Any
    place: Place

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
class NoteSettings:
    document_scope: bool = False
    repeat: bool = False


@dataclass(frozen=True)
class Settings:
    notes: NoteSettings = NoteSettings()
    rules: Rules = field(default_factory=dict)
    filters: tuple[str, ...] = ()
    pandoc_args: tuple[str, ...] = ()


def read_settings(values: Mapping[str, Setting]) -> Settings:
    """Raises UsageError for a value that its key cannot take."""
    return Settings(
        notes=_notes(values["notes"]) if "notes" in values else NoteSettings(),
        rules=_rules(values["rules"]) if "rules" in values else {},
        filters=values["filters"].texts() if "filters" in values else (),
        pandoc_args=values["pandoc-args"].texts() if "pandoc-args" in values else (),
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
    choices = {"scope": ("file", "document"), "reuse": ("link", "repeat")}
    chosen = {key: value.choice(choices[key]) for key, value in setting.members(choices)}
    return NoteSettings(chosen.get("scope") == "document", chosen.get("reuse") == "repeat")


def _rules(setting: Setting) -> Rules:
    rules: dict[Code, Severity | None] = {}
    for code, value in setting.members([code.value for code in Code if code.adjustable]):
        # Pandoc's YAML reader hands `off` to a filter as false.
        level = "off" if value.value == "false" else value.choice(("error", "warning", "off"))
        rules[Code(code)] = None if level == "off" else Severity(level)
    return rules
