"""`outline`: the model proposes chapters and weights, and code makes the budgets add up."""

import re
from collections.abc import Sequence

from pydantic import BaseModel, Field

from thesis_cite.core.files import read_or_none
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.brief import Brief, is_unset
from thesis_cite.drafting.guard import as_text, lookalikes, one_line
from thesis_cite.drafting.outline import (
    OUTLINE_FILES,
    Outline,
    Section,
    is_closing,
    is_generated,
    shares,
)
from thesis_cite.markdown.prose import count_words
from thesis_cite.project.history import Change, Version
from thesis_cite.project.loading import Project
from thesis_cite.project.settings import set_settings
from thesis_cite.project.versions import Changeset, save
from thesis_cite.services.environment import BadAnswer

# From these lengths on, chapters have sections, and sections have subsections.
_LEVELS_FROM = (0, 2500, 15_000)
_FEWEST_WORDS = 100
_LONGEST_TITLE = 200
_MOST_CLOSING = 3
_NUMBERED = (
    r"(?i)^(?:#+ *)?(?:(?:chapter|kapitel) \d+[.:]?|\d\d?(?:\.\d\d?)*\.|\d\d?(?:\.\d\d?)+|{}) +"
)
_APPENDIX = re.compile(r"(?i)appendi\w+|anhang")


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


def write_outline(project: Project, brief: Brief, author: Author) -> tuple[Outline, Version | None]:
    """Replaces `outline.yaml`, and gives the thesis a title if it has none."""
    brief.require_topic()
    levels = sum(brief.words >= least for least in _LEVELS_FROM)
    chapters = min(10, max(3, round((brief.words / 180) ** 0.5)))
    data = {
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
    with author.attempt():
        plan = author.ask("outline", data, Plan, _complaint, _worth, limits)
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
        title = brief.topic if _fault(plan.title) else plan.title
        set_settings(changes, project, {"title": as_text(title)})
    return outline, save(
        project, "outline", changes.changes(), author.model.name
    ) if changes else None


def _complaint(plan: Plan) -> str | None:
    sections = [section for chapter in plan.chapters for section in chapter.sections]
    parts: list[Part] = [*plan.chapters, *sections, *(p for s in sections for p in s.sections)]
    return next(filter(None, (_fault(part.title) for part in parts)), None)


def _fault(title: str) -> str | None:
    if found := lookalikes(title):
        return f"no title may hold a citation or a link, such as {found[0]}"
    is_short = count_words(title) and len(title) < _LONGEST_TITLE
    return None if is_short else "each title must be a short line of text"


def _usable(parts: Sequence[Part]) -> list[Part]:
    return [part for part in parts if not _fault(part.title)]


def _worth(plan: Plan) -> float:
    return len(_usable(plan.chapters))


def _title(part: Part, number: int = 0) -> str:
    """Without its number. That of "20 years of dredging" is none, unless it is the twentieth."""
    return as_text(re.sub(_NUMBERED.format(number), "", one_line(part.title)).strip("# "))


def _scaled(parts: Sequence[Part], words: int, levels: int) -> list[Section]:
    """No part gets less than a quarter of an even share, whatever the model's sums say."""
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
