"""Which steps of a stopped `generate` still stand. The writer may have changed anything since."""

from collections.abc import Sequence
from itertools import takewhile

from thesis_cite.drafting.brief import read_brief, source_count
from thesis_cite.drafting.chapters import Slot, find_slots
from thesis_cite.drafting.outline import load_outline
from thesis_cite.drafting.research import count_sources
from thesis_cite.drafting.research.queries import subjects_of
from thesis_cite.jobs.store import Job, JobStore
from thesis_cite.project import Project
from thesis_cite.storage.cache import digest

#: Among a job's answers: the `research_basis` of its finished research.
RESEARCHED = "researched"


def standing_steps(store: JobStore, job: Job, project: Project) -> list[str]:
    """The finished steps before the first whose result is gone or out of date."""
    # The rest costs nothing, and is out of date once the writer has mended something.
    due = {"declare", "check", "build"}
    if not (slots := slots_of(project)):
        due.add("outline")
    elif not all(slot.has_text for slot in slots):
        due.add("draft")
        held, loose = count_sources(project)
        if loose or not held or store.answer(job.id, RESEARCHED) != research_basis(project):
            due.add("research")
    return list(takewhile(lambda step: step not in due, job.finished))


def resumption(job: Job, standing: Sequence[str]) -> str:
    done, budget = ", ".join(standing) or "no step", job.options.get("budget")
    return f"Resuming. Done: {done}. Tokens: {job.tokens:,}{f' of {budget:,}' if budget else ''}."


def slots_of(project: Project) -> list[Slot]:
    """None without an outline."""
    outline = load_outline(project.root)
    return find_slots(project, outline.budgeted(read_brief(project).words)) if outline else []


def research_basis(project: Project) -> bytes:
    """What is searched for, and how much of it."""
    brief = read_brief(project)
    subjects = subjects_of(brief, load_outline(project.root))
    return digest(brief.for_model(), subjects, source_count(project, brief)).encode()
