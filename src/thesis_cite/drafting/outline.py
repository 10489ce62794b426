"""The sections and their word budgets: read from the writer's file, or proposed by a model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, Field

from thesis_cite.core.diagnostics import InputError, Place, did_you_mean, over_limit, unreadable
from thesis_cite.core.files import read_or_none
from thesis_cite.core.progress import Progress
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile, refuse_conflict
from thesis_cite.core.yaml import Value, compose
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.brief import Brief, is_unset
from thesis_cite.drafting.findings import SourceTexts
from thesis_cite.drafting.guard import as_text, lookalikes, one_line
from thesis_cite.markdown.blocks import headed_spans, headings, is_reference_title
from thesis_cite.markdown.prose import count_words, plain
from thesis_cite.markdown.syntax import scan
from thesis_cite.project.history import Change, Version
from thesis_cite.project.loading import Project
from thesis_cite.project.versions import Changeset
from thesis_cite.services.environment import BadAnswer, PromptTooLong

OUTLINE_FILES = ("outline.yaml", "outline.yml", "outline.md")
MAX_SECTIONS = 500

_KEYS = ("title", "words", "about", "closing", "sections")
_OTHER_KEYS = {"subsections": "sections", "heading": "title", "description": "about"}
# The word alone, or before "and" or a colon. "Abstract algebra" is a topic.
_CLOSING = regex(
    r"(?i)[\d. ]*(?:(?:executive|general|final|overall) )?"
    r"(?:(?:dis[ck]ussion|outlook|ausblick) (?:and|und|&) )?(?:summary|abstract|conclusions?"
    r"|concluding \w+|zusammenfassung|kurzfassung|fazit|resümee|résumé"
    r"|schluss(?:folgerung|betrachtung|bemerkung|wort|teil|kapitel)?(?:en)?)"
    r"(?:$|\s*[:,&/–—]|\s+(?:-|and|und|of|der|mit)\s)"
)
# A build makes these, and the reference list.
_GENERATED = regex(
    r"(?i)[\d. ]*(?:bibliogra\w+|(?:table of )?contents"
    r"|(?:inhalts|abbildungs|tabellen)verzeichnis|list of (?:figures|tables))"
)
_YAML_KEY = regex(r"(?im)^(?:chapters|sections|outline): *(?:$|[\[#])|^- title:")
_YAML_START = regex(r"(?m)\A(?:\s*#.*\n)*\s*(?:[-\[{]|[^\d\s].*:[ \t]*$)")
# A line of a table of contents: "2.1 Title", "II. Title", "b) Title", "- Title" or just a title.
_LISTED = regex(
    r"(?m)^(?P<indent>[ \t]*)(?:(?P<number>\d\d?(?:\.\d\d?)*)[.)]?[ \t]+"
    r"|(?:(?:[IVX]+|[A-Za-z])[.)]|[-*+•])[ \t]+)?(?P<title>\S.*)"
)
_BUDGET = regex(r"(?i)\s*\((\d{1,6}) (?:words|wörter)\)$")
# From these lengths on, chapters have sections, and sections have subsections.
_LEVELS_FROM = (0, 2500, 15_000)
_FEWEST_WORDS = 100
_LONGEST_TITLE = 200
_MOST_CLOSING = 3
_MOST_SOURCES = 50
_NUMBERED = (
    r"(?i)^(?:#+ *)?(?:(?:chapter|kapitel) \d+[.:]?|\d\d?(?:\.\d\d?)*\.|\d\d?(?:\.\d\d?)+|{}) +"
)
_APPENDIX = regex(r"(?i)appendi\w+|anhang")


@dataclass
class Section:
    #: Markdown.
    title: str
    #: With its subsections. 0 is not set.
    words: int = 0
    about: str = ""
    #: A summary or a conclusion: written last, and cites only what the rest cites.
    closing: bool = False
    sections: list["Section"] = field(default_factory=list)

    def walk(self, level: int = 1) -> Iterator[tuple[int, "Section"]]:
        yield level, self
        for section in self.sections:
            yield from section.walk(level + 1)


@dataclass
class Outline:
    chapters: list[Section]
    question: str = ""

    def budgeted(self, words: int) -> "Outline":
        """Share what is left of `words` among the sections that have no budget."""
        return replace(self, chapters=_filled(self.chapters, words))

    @property
    def words(self) -> int:
        return sum(chapter.words for chapter in self.chapters)

    def headings(self) -> list[str]:
        return [f"{'#' * n} {s.title}" for chapter in self.chapters for n, s in chapter.walk()]

    def text(self) -> str:
        def fields(section: Section) -> dict[str, Any]:
            values = vars(section) | {"sections": list(map(fields, section.sections))}
            return {name: value for name, value in values.items() if value}

        record = {"question": self.question} if self.question else {}
        chapters = {"chapters": list(map(fields, self.chapters))}
        text: str = yaml.safe_dump(
            record | chapters, allow_unicode=True, sort_keys=False, width=100
        )
        return text


def is_outline(path: Path) -> bool:
    return path.name.lower() in OUTLINE_FILES


def outline_name(text: str) -> str:
    """Return the file's name for an outline that was typed into a form."""
    # To YAML, a later line with `#` is a comment.
    found = headings(scan(TextFile(Path(), text)).blocks)
    has_headings = text.lstrip().startswith("#") or any("\n" in h.range.text for h in found)
    is_yaml = _YAML_KEY.search(text) or (_YAML_START.match(text) and not has_headings)
    return "outline.yaml" if is_yaml else "outline.md"


def outline_file(root: Path) -> Path | None:
    """Find the outline's file, in any case of its name. A lower-case name comes first."""
    found = filter(Path.is_file, sorted(filter(is_outline, root.iterdir()), reverse=True))
    return min(found, key=lambda path: OUTLINE_FILES.index(path.name.lower()), default=None)


def read_outline(file: TextFile) -> Outline:
    """Read an outline in YAML, as markdown headings, or as a list of titles. Raises InputError."""
    refuse_conflict(file)
    # To YAML, markdown headings are comments.
    documents = [] if file.path.suffix.lower() == ".md" else compose(file)
    if documents:
        outline = _from_yaml(documents[0])
    else:
        outline = Outline(_from_headings(file) or _from_lines(file.text))
    outline.chapters = [chapter for chapter in outline.chapters if not is_generated(chapter.title)]
    if not outline.chapters:
        raise _fault(file.whole, "the outline has no chapters")
    if len(outline.headings()) > MAX_SECTIONS:
        message, hint = f"the outline has more than {MAX_SECTIONS} sections", "Draft it in parts."
        raise over_limit(file.whole, message, hint)
    return outline


def load_outline(project: Project) -> Outline | None:
    path = outline_file(project.root)
    return read_outline(project.workspace.read(path)) if path else None


def is_closing(title: str) -> bool:
    return bool(_CLOSING.match(plain(title)))


def is_generated(title: str) -> bool:
    words = plain(title)
    return is_reference_title(words, surely=True) or bool(_GENERATED.fullmatch(words))


def shares(weights: Sequence[float], total: int) -> list[int]:
    """Divide `total` by the weights into whole numbers that add up to it."""
    ends = [round(total * sum(weights[: n + 1]) / sum(weights)) for n in range(len(weights))]
    return [end - start for start, end in zip([0, *ends], ends, strict=False)]


def _filled(sections: Sequence[Section], words: int) -> list[Section]:
    def stated(section: Section) -> int:
        parts = list(map(stated, section.sections))
        return section.words or (sum(parts) if all(parts) else 0)

    def leaves(section: Section) -> int:
        return sum(map(leaves, section.sections)) or 1

    weights = [leaves(section) for section in sections if not stated(section)]
    # A section without a budget is still written, even if the others have used up the length.
    left = iter(shares(weights, max(words - sum(map(stated, sections)), 50 * sum(weights))))
    filled = []
    for section in sections:
        budget = stated(section) or next(left)
        parts = _filled(section.sections, budget)
        total = max(budget, sum(p.words for p in parts))
        filled.append(replace(section, words=total, sections=parts))
    return filled


def _from_yaml(document: Value) -> Outline:
    values = document.plain()
    fields = {str(key.plain()).lower(): value for key, value in document.pairs()}
    listed = fields.get("chapters") or fields.get("sections") or fields.get("outline")
    question = values.get("question") if listed else None
    chapters = _sections(listed or document)
    return Outline(chapters, question if isinstance(question, str) else "")


def _sections(value: Value) -> list[Section]:
    """Read a list of titles, of `title: [subsections]`, or of mappings with our keys."""
    if value.is_mapping:
        return [_titled(_text(title), _sections(parts)) for title, parts in value.pairs()]
    if not value.is_list and value.plain() is not None:
        raise _fault(value.place, "this is not a list of sections")
    return [section for item in value.elements() for section in _item(item)]


def _item(item: Value) -> list[Section]:
    if not item.is_mapping:
        return [_titled(_text(item))]
    names = [str(key.plain()).lower() for key, _ in item.pairs()]
    fields = {_OTHER_KEYS.get(n, n): pair[1] for n, pair in zip(names, item.pairs(), strict=True)}
    if "title" not in fields:
        (title, rest), *others = item.pairs()
        # "- Method: a survey" is a title with a colon.
        is_title = not others and isinstance(rest.plain(), str)
        return [_titled(f"{_text(title)}: {_text(rest)}")] if is_title else _sections(item)
    for name in fields.keys() - set(_KEYS):
        if hint := did_you_mean(name, _KEYS):
            raise _fault(fields[name].place, f"a section has no {name}", hint)
    parts = _sections(fields["sections"]) if "sections" in fields else []
    section = _titled(_text(fields["title"]), parts)
    if "words" in fields:
        if not re.fullmatch(r"[0-9]{1,6}", words := _text(fields["words"])):
            raise _fault(fields["words"].place, "words must be a whole number")
        section.words = int(words)
    section.about = str(fields["about"].plain() or "") if "about" in fields else ""
    if "closing" in fields:
        section.closing = _text(fields["closing"]).lower() in ("true", "yes")
    return [section]


def _titled(title: str, sections: Sequence[Section] = ()) -> Section:
    budget = _BUDGET.search(title)
    title = _BUDGET.sub("", title)
    return Section(title, int(budget[1]) if budget else 0, "", is_closing(title), list(sections))


def _text(value: Value) -> str:
    if not isinstance(text := value.plain(), str) or not text.strip():
        raise _fault(value.place, "text is missing here")
    return " ".join(text.split())


def _from_headings(file: TextFile) -> list[Section]:
    """Read markdown headings. The text under each says what the section is about."""
    scan(file).checked()  # first, since the added lines would move a fault's place
    # An outline is never built, so a `#` directly under text is no number sign.
    file = replace(file, text=file.text.replace("\n#", "\n\n#"))
    top = Section("")
    path = [(0, top)]
    for heading, below in headed_spans(scan(file).blocks):
        section = _titled(heading.title)
        section.about = plain(file.text[slice(*below)])
        while path[-1][0] >= heading.level:
            path.pop()
        path[-1][1].sections.append(section)
        path.append((heading.level, section))
    # One heading above all others is the title of the whole.
    is_title = len(top.sections) == 1 and len(top.sections[0].sections) > 1
    return top.sections[0].sections if is_title else top.sections


def _from_lines(text: str) -> list[Section]:
    """Read one title a line. A longer number, or else a deeper indent, makes a subsection."""
    top = Section("")
    path = [((0, 0), top)]
    for line in _LISTED.finditer(re.sub(r"(?s)<!--.*?-->", "", text)):
        if len(line["title"]) > _LONGEST_TITLE:  # it is a text about the thesis
            return []
        if not count_words(line["title"]) or line["title"].startswith("#"):
            continue
        depth = (line["number"] or "").count(".") + 1, len(line["indent"].expandtabs(4))
        depth = depth if depth[0] == 1 else (depth[0], 0)
        while path[-1][0] >= depth:
            path.pop()
        path[-1][1].sections.append(section := _titled(line["title"].strip()))
        path.append((depth, section))
    return top.sections


def _fault(place: Place, message: str, hint: str = "") -> InputError:
    hint = hint or "Under `chapters:`, begin each with `- title: …`, or write markdown headings."
    return unreadable(place, message, hint)


class Part(BaseModel):
    title: str
    about: str = Field(description="One sentence: what it covers")
    words: int


class SectionPlan(Part):
    sections: list[Part]


class ChapterPlan(Part):
    role: str = Field(json_schema_extra={"enum": ["body", "introduction", "summary", "conclusion"]})
    sections: list[SectionPlan]


class Plan(BaseModel):
    title: str
    question: str
    chapters: list[ChapterPlan] = Field(min_length=1, max_length=20)


def write_outline(
    project: Project, brief: Brief, author: Author, progress: Progress
) -> tuple[Outline, Version | None]:
    """Replace `outline.yaml`, and give the thesis a title if it has none."""
    brief.require_topic()
    levels = sum(brief.words >= least for least in _LEVELS_FROM)
    chapters = min(10, max(3, round((brief.words / 180) ** 0.5)))
    data: dict[str, object] = {
        "thesis": brief.for_model(),
        "words": brief.words,
        "levels": levels,
        "about_this_many_chapters": chapters,
    }
    limits = {
        "title": _LONGEST_TITLE,
        "chapters": chapters + 2,
        "ChapterPlan.sections": 6 if levels > 1 else 1,
        "SectionPlan.sections": 4 if levels > 2 else 1,
    }
    path = project.root / OUTLINE_FILES[0]
    before = read_or_none(path)
    sources = SourceTexts.of(project, author, progress)
    notes = sources.overview(f"{brief.topic} {brief.question}", _MOST_SOURCES, progress)

    def ask(notes: list[dict[str, str]]) -> Plan:
        given = {"sources": notes} | data if notes else data
        try:
            return author.ask(
                "outline", given, Plan, _complaint, lambda p: len(_usable(p.chapters)), limits
            )
        except PromptTooLong:
            if not notes:
                raise
            return ask(notes[: len(notes) // 2])

    with author.attempt():
        plan = ask(notes)
        if not (usable := _usable(plan.chapters)):
            message = f"{author.model.name} gave no outline: {_complaint(plan)}"
            raise BadAnswer(message, "Try again, or write your headings in outline.md.")
    titled = ((chapter, _title(chapter)) for chapter in usable)
    planned = [c for c, title in titled if not (is_generated(title) or _APPENDIX.fullmatch(title))]
    question = brief.question or one_line(plan.question) * bool(count_words(plan.question))
    outline = Outline(_scaled(planned or usable, brief.words, levels), question)
    changes = Changeset()
    changes.stage(path, Change(before, outline.text().encode()))
    if is_unset(project, "title"):
        title = brief.topic if _title_fault(plan.title) else plan.title
        changes.set_settings(project, {"title": as_text(title)})
    return outline, changes.save(project, "outline", author.model.name)


def _complaint(plan: Plan) -> str | None:
    sections = [section for chapter in plan.chapters for section in chapter.sections]
    parts: list[Part] = [*plan.chapters, *sections, *(p for s in sections for p in s.sections)]
    return next(filter(None, (_title_fault(part.title) for part in parts)), None)


def _title_fault(title: str) -> str | None:
    if found := lookalikes(title):
        return f"no title may hold a citation or a link, such as {found[0]}"
    is_short = count_words(title) and len(title) < _LONGEST_TITLE
    return None if is_short else "each title must be a short line of text"


def _usable(parts: Sequence[Part]) -> list[Part]:
    return [part for part in parts if not _title_fault(part.title)]


def _title(part: Part, number: int = 0) -> str:
    """Return a title without its number. "20 years" keeps its 20 unless it is the twentieth."""
    return as_text(re.sub(_NUMBERED.format(number), "", one_line(part.title)).strip("# "))


def _scaled(parts: Sequence[Part], words: int, levels: int) -> list[Section]:
    """Turn parts into sections with budgets. None gets less than a quarter of an even share."""
    weights = [min(max(part.words, 1), 10**6) for part in parts]
    least = sum(weights) / len(weights) / 3
    roles = [getattr(part, "role", "") in ("summary", "conclusion") for part in parts]
    # A weak model calls everything a conclusion, which would leave nothing to cite.
    are_roles_sound = not all(roles) and sum(roles) <= _MOST_CLOSING
    sections: list[Section] = []
    for part, budget in zip(parts, shares([max(w, least) for w in weights], words), strict=True):
        inner = _usable(getattr(part, "sections", ()))
        is_split = levels > 1 and 1 < len(inner) <= budget / _FEWEST_WORDS
        about = " ".join(one_line(p.about) for p in [part, *([] if is_split else inner)])
        title = _title(part, len(sections) + 1)
        closing = is_closing(title) or (are_roles_sound and roles[len(sections)])
        below = _scaled(inner, budget, levels - 1) if is_split else []
        sections.append(Section(title, budget, about.strip(), closing, below))
    return sections
