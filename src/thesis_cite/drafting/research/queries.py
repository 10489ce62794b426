"""What to search for, chapter by chapter."""

import re
from dataclasses import dataclass

from pydantic import BaseModel, Field

from thesis_cite.drafting.author import Author
from thesis_cite.drafting.brief import Brief
from thesis_cite.drafting.outline import Outline, Section
from thesis_cite.drafting.turns import in_turn
from thesis_cite.evidence.terms import terms
from thesis_cite.manuscript.prose import plain
from thesis_cite.progress import Progress
from thesis_cite.services.models import BadAnswer

_A_LANGUAGE = 2
_LONGEST = 200
# OpenAlex wants every word, so a long query finds nothing.
_WORDS_OF_A_STAND_IN = 6


class SearchQueries(BaseModel):
    native: list[str] = Field(description="Two, in the thesis's language", max_length=8)
    english: list[str] = Field(description="Two others, in English", max_length=8)


@dataclass(frozen=True)
class Subject:
    """A chapter that needs sources."""

    title: str
    about: str = ""
    sections: tuple[str, ...] = ()


def subjects_of(brief: Brief, outline: Outline | None) -> list[Subject]:
    """Raises UsageError if there is neither a chapter to search for nor a topic."""
    if chapters := [c for c in (outline.chapters if outline else []) if not c.closing]:
        return list(map(_subject, chapters))
    brief.require_topic()
    return [Subject(brief.topic)]


def queries_for(subject: Subject, brief: Brief, author: Author, progress: Progress) -> list[str]:
    """The languages in turn, so that a budget which ends early has served both."""
    try:
        answer = author.ask(
            "queries", brief.for_model() | {"chapter": vars(subject)}, SearchQueries
        )
    except BadAnswer as error:
        progress.say(f'"{subject.title}" is searched for by its title: {error.message}.')
        answer = SearchQueries(native=[], english=[])
    given = in_turn([_usable(answer.native), _usable(answer.english)])
    topic, title = _keywords(brief.topic), _keywords(subject.title)
    half = _WORDS_OF_A_STAND_IN // 2
    stand_ins = [" ".join(dict.fromkeys(topic[:half] + title[:half])), " ".join(topic or title)]
    return list(dict.fromkeys(given or filter(None, stand_ins)))


def _subject(chapter: Section) -> Subject:
    titles = [plain(section.title) for _, section in chapter.walk()]
    return Subject(titles[0], chapter.about, tuple(titles[1:]))


def _usable(queries: list[str]) -> list[str]:
    lines = (" ".join(query.split())[:_LONGEST] for query in queries if terms(query))
    return list(dict.fromkeys(lines))[:_A_LANGUAGE]


def _keywords(text: str) -> list[str]:
    words = re.findall(r"[^\W\d][\w-]*", text)
    return list(filter(terms, words))[:_WORDS_OF_A_STAND_IN]
