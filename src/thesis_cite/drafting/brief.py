"""What is to be written, from the drafting settings of `thesis.yaml`."""

import math
import re
from dataclasses import dataclass
from functools import cache

import yaml

from thesis_cite.core.diagnostics import UsageError
from thesis_cite.core.files import resource
from thesis_cite.core.languages import Language
from thesis_cite.core.regex import regex
from thesis_cite.core.settings import Setting
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.project.loading import Project

WORDS_A_PAGE = 300
MIN_WORDS, MAX_WORDS = 100, 200_000
#: Each type of thesis with its length where none is set.
TYPES = {"Hausarbeit": 4500, "Bachelor": 12_000, "Master": 20_000, "Dissertation": 60_000}

_OTHER_NAMES = {
    "seminar": "Hausarbeit",
    "term": "Hausarbeit",
    "phd": "Dissertation",
    "doct": "Dissertation",
    "dokt": "Dissertation",
}
_AMOUNT = regex(r"(?i)(\d+)(?:\s*(?:-+|–|to|bis)\s*(\d+))?\s*(words?|wörter|pages?|seiten?)?")
_LENGTH_HINT = "Write {words: 8000}, {pages: 30}, or a range such as {pages: 25-30}."
# The only chapter of a project that was made around a bibliography.
_EMPTY = "# 1\n"


@dataclass(frozen=True)
class Brief:
    topic: str
    field: str
    type: str
    question: str
    words: int
    #: Whether the writer set the length, or it follows from the type.
    has_length: bool
    language: Language

    def require_topic(self) -> None:
        if not self.topic:
            raise UsageError("there is no topic", "Add a line such as `topic: …` to thesis.yaml.")

    def for_model(self) -> dict[str, str]:
        language = self.language
        name = f"{language.word('name')} ({language.tag})" if language.is_known else language.tag
        given = {name: getattr(self, name) for name in ("topic", "field", "type", "question")}
        return {name: value for name, value in given.items() if value} | {"language": name}


def read_brief(project: Project) -> Brief:
    """Read the drafting settings. Raises UsageError for a value that its key cannot take."""
    values = project.values

    def text(name: str) -> str:
        return " ".join(values[name].text().split()) if name in values else ""

    kind = _type(values["type"]) if "type" in values else ""
    words = _words(values["length"]) if "length" in values else TYPES[kind or "Hausarbeit"]
    topic = text("topic") or text("question")
    return Brief(
        topic, text("field"), kind, text("question"), words, "length" in values, project.language
    )


def source_count(project: Project, brief: Brief) -> int:
    if (setting := project.values.get("source-count")) is None:
        return min(50, max(10, math.ceil(brief.words / WORDS_A_PAGE * 1.25)))
    if not re.fullmatch(r"[0-9]{1,3}", setting.text()):
        setting.refuse("Give a whole number up to 999.")
    return int(setting.text())


def _type(setting: Setting) -> str:
    """Return the type of thesis that a word such as "Bachelorarbeit" or "master's thesis" names."""
    names = {name.lower(): name for name in TYPES} | _OTHER_NAMES
    found = (kind for start, kind in names.items() if setting.text().lower().startswith(start))
    return next(found, None) or setting.refuse(f"Choose from: {', '.join(TYPES)}.")


def _words(setting: Setting) -> int:
    """Return the length in words. Of a range, that is its middle."""
    unit, value = "", setting.value
    if isinstance(value, dict):
        if len(given := list(setting.members(("words", "pages")))) != 1:
            setting.refuse(_LENGTH_HINT)
        unit, value = given[0][0], given[0][1].value
    ends = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    )
    written = re.sub(r"(?<=\d)[.,_ ](?=\d{3}\b)", "", "-".join(map(str, ends)))
    match = _AMOUNT.fullmatch(written) if len(written) < 40 else None
    if match is None or not (unit := unit or match[3] or ""):
        setting.refuse(_LENGTH_HINT)
    amount = (int(match[1]) + int(match[2] or match[1])) / 2
    words = round(amount if unit.lower().startswith("w") else amount * WORDS_A_PAGE)
    if not MIN_WORDS <= words <= MAX_WORDS:
        setting.refuse(f"A draft has {MIN_WORDS} to {MAX_WORDS:,} words, at {WORDS_A_PAGE} a page.")
    return words


def sample_chapters(project: Project) -> list[Syntax]:
    """Return the unchanged examples of `init`, unless `chapters` lists files that must exist."""
    listed = "chapters" in project.values
    return [] if listed else [c for c in project.chapters if c.text in _chapters()]


def is_unset(project: Project, name: str) -> bool:
    setting = project.values.get(name)
    return setting is None or str(setting.value).strip() in _values(name)


@cache
def _chapters() -> set[str]:
    paths = resource("templates", "project").glob("*/chapters/*.md")
    return {_EMPTY, *(path.read_text(encoding="utf-8") for path in paths)}


def _values(name: str) -> set[str]:
    paths = resource("templates", "project").glob("*/thesis.yaml")
    # `@lang@` is a blank to fill in, and no YAML.
    texts = (path.read_text(encoding="utf-8").replace("@", "") for path in paths)
    return {yaml.safe_load(text)[name].strip() for text in texts}
