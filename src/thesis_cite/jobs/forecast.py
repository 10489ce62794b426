"""`generate --dry-run`: what would be done. Nobody is asked, and nothing is written."""

from collections.abc import Iterator

from thesis_cite.drafting.brief import read_brief, source_count
from thesis_cite.drafting.draft import cautions
from thesis_cite.drafting.research import count_sources
from thesis_cite.editing.wording import words_of
from thesis_cite.jobs.resuming import resumption, slots_of, standing_steps
from thesis_cite.jobs.steps import drafted
from thesis_cite.jobs.store import Job, JobStore
from thesis_cite.project import Project

# From the prompts' sizes: passages go in to be ranked and to be written from, and every paragraph
# is sent again, with its surroundings, to be polished.
_TO_DRAFT_A_WORD, _TO_POLISH_A_WORD = 22, 13
_TO_FIND_A_SOURCE = 900


def forecast(store: JobStore, project: Project, resumed: Job | None) -> Iterator[str]:
    brief, slots = read_brief(project), slots_of(project)
    finished = standing_steps(store, resumed, project) if resumed else []
    if resumed:
        yield resumption(resumed, finished)
    if slots:
        words = sum(slot.plan.words for slot in slots if not slot.has_text)
        written = sum(slot.has_text for slot in slots)
        yield f"outline: kept. Chapters: {len(slots)}. Those that have text and stay: {written}"
        yield from cautions(brief, slots)
    else:
        brief.require_topic()
        words = brief.words
        yield f"outline: proposed by the model, on {brief.topic}"
    held, aim = sum(count_sources(project)), source_count(project, brief)
    lacking = max(0, aim - held) if words and "research" not in finished else 0
    yield f"research: {held} of {aim} sources are at hand; {lacking or 'none'} will be searched for"
    rough = words
    if resumed and "polish" not in finished:
        rough += sum(map(words_of, drafted(project, resumed)))
    yield f"draft: {words:,} words"
    yield f"polish: {rough:,} words"
    yield "check, build"
    tokens = words * _TO_DRAFT_A_WORD + rough * _TO_POLISH_A_WORD + lacking * _TO_FIND_A_SOURCE
    yield f"Roughly {round(tokens, -3):,} tokens. Retries and a model's thinking can double that."
