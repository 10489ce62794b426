"""`generate --dry-run`: what would be done. Nobody is asked, and nothing is written."""

from collections.abc import Iterator

from thesis_cite.drafting.brief import read_brief
from thesis_cite.drafting.chapters import find_slots
from thesis_cite.drafting.outline import load_outline
from thesis_cite.drafting.research import planned_research
from thesis_cite.jobs.store import Job
from thesis_cite.project import Project

# From the prompts' sizes: passages go in to be ranked and to be written from, and every paragraph
# is sent again, with its surroundings, to be polished.
_TOKENS_A_WORD = 35
_TOKENS_A_SOURCE = 900


def forecast(project: Project, resumed: Job | None) -> Iterator[str]:
    brief, outline = read_brief(project), load_outline(project.root)
    finished = resumed.finished if resumed else []
    if resumed:
        yield f"Resuming. Done: {', '.join(finished) or 'no step'}. Tokens: {resumed.tokens:,}."
    words = brief.words
    if outline:
        slots = find_slots(project, outline.budgeted(words))
        words = sum(slot.plan.words for slot in slots if not slot.has_text)
        written = sum(slot.has_text for slot in slots)
        yield f"outline: kept, with {len(slots)} chapters, of which {written} have text and stay"
    else:
        brief.require_topic()
        yield f"outline: proposed by the model, on {brief.topic}"
    held, aim = planned_research(project)
    lacking = 0 if "research" in finished else max(0, aim - held)
    yield f"research: {held} of {aim} sources are at hand; {lacking or 'none'} will be searched for"
    yield f"draft, polish: {words:,} words"
    yield "check, build"
    tokens = round(words * _TOKENS_A_WORD + lacking * _TOKENS_A_SOURCE, -3)
    yield f"Roughly {tokens:,} tokens. Retries and a model's thinking can double that."
