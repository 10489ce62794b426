"""From queries to registered sources."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from thesis_cite.bibliography.identity import Fingerprint
from thesis_cite.bibliography.model import Csl
from thesis_cite.core.diagnostics import InputError, UsageError
from thesis_cite.core.files import SOURCES
from thesis_cite.core.progress import Progress
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.brief import read_brief, source_count
from thesis_cite.drafting.outline import load_outline
from thesis_cite.drafting.research.choosing import Chooser, rank
from thesis_cite.drafting.research.fetching import (
    Fetched,
    Fetcher,
    register_pdfs,
    unregistered_pdfs,
)
from thesis_cite.drafting.research.searching import (
    HITS,
    Candidate,
    NoSearch,
    Subject,
    are_versions,
    queries_for,
    search,
    subjects_of,
)
from thesis_cite.drafting.retrieval import citable_texts
from thesis_cite.project.history import Version
from thesis_cite.project.loading import Project, load_project
from thesis_cite.project.registry.registry import open_registry
from thesis_cite.services import Services
from thesis_cite.sources.adding import FoundWork
from thesis_cite.sources.fulltext.library import Library

_KEPT = {".pdf": "With its PDF.", ".html": "With its page."}
A_CHAPTER = 2
A_QUERY = 10


@dataclass(frozen=True)
class UsableSources:
    project: Project
    #: The entries that have a text to write from.
    held: dict[str, Csl]

    @classmethod
    def of(cls, project: Project, progress: Progress) -> "UsableSources":
        keys = (text.key for text in citable_texts(project, progress))
        return cls(project, {key: project.bibliography[key].csl for key in keys})

    def key_of(self, csl: Csl) -> str | None:
        return next((key for key, held in self.held.items() if are_versions(held, csl)), None)

    def wants(self, csl: Csl) -> bool:
        """Tell whether a work is new. What the writer has removed does not come back."""
        removed = (work for work in self.project.lock.retired.values() if work.title)
        return not self.key_of(csl) and not any(work.fits(csl) for work in removed)


def register(
    project: Project, chosen: Sequence[Fetched], model: str, progress: Progress
) -> tuple[list[FoundWork], Version | None]:
    """Add the works and their texts. A file that is there is never replaced."""
    works: dict[str, FoundWork] = {}
    with open_registry([project.root]) as registry:
        root, library = registry.project.root, Library(registry.project)
        for fetched in chosen:
            try:
                key = registry.register(fetched.csl)
            except InputError as error:
                progress.say(f'"{fetched.csl["title"]}": {error}.')
                continue
            if key in works:
                continue
            if fetched.data and not library.path(key):
                registry.put(root / SOURCES / f"{key}{fetched.suffix}", fetched.data)
                remark = _KEPT[fetched.suffix]
            elif abstract := fetched.csl.get("abstract"):
                registry.complete(key, {"abstract": abstract})
                remark = "With its abstract only."
            else:
                remark = "No text of it was found."
            is_new = key in registry.added
            works[key] = FoundWork(registry.sources[key], None, [remark], key, is_new)
        return list(works.values()), registry.commit("research", model=model)


@dataclass
class Researched:
    #: The writer's own PDFs, then what was found. Some may have had their ID before.
    works: list[FoundWork] = field(default_factory=list)
    #: That of the search. The writer's PDFs are a version of `add`.
    version: Version | None = None
    verdict: str = ""

    def summary(self) -> Iterator[str]:
        for work in self.works:
            state = "Added" if work.is_new else "Known already:"
            yield " ".join([f"{state} {work.key}, {Fingerprint.of(work.csl)}.", *work.remarks])
        if self.verdict:
            yield self.verdict


def count_sources(project: Project) -> tuple[int, int]:
    """Count, offline, the entries that have a text and the PDFs that have no entry."""
    return len(UsableSources.of(project, Progress()).held), len(
        unregistered_pdfs(project, Progress())
    )


def research(
    project: Project,
    author: Author | None,
    progress: Progress,
    query: str | None = None,
    limit: int | None = None,
) -> Researched:
    """Search for sources, and add at most `limit`. Raises NoSearch if no service answers."""
    with Services(project.root) as services:
        if query is not None:
            return _by_query(project, services, progress, query, limit or A_QUERY)
        return _by_outline(project, author, services, progress, limit)


def _by_query(
    project: Project, services: Services, progress: Progress, query: str, limit: int
) -> Researched:
    if not any(map(str.isalnum, query)):
        raise UsageError("the query has no words", 'Write it like: research "salt marsh growth"')
    candidates = search(services, [[query]], progress, max(HITS, 2 * limit))
    usable = UsableSources.of(project, progress)
    # Known works count, so that the same search a second time adds nothing.
    firsts = {usable.key_of(c.work.csl): c for c in reversed(candidates)}
    held = {candidate: key for key, candidate in firsts.items() if key}
    waiting = [c for c in candidates if c in held or usable.wants(c.work.csl)]
    chooser = Chooser(
        waiting, Fetcher(services), progress, usable.wants, takes_bare=True, held=held
    )
    chooser.fill_with_best(limit)
    result = _keep(project, chooser, "")
    known = (held[c] for c in candidates if c in held and c not in chooser.waiting)
    result.works[:0] = [FoundWork(usable.held[key], key=key) for key in known]
    return result if result.works else replace(result, verdict="Nothing was found.")


def _by_outline(
    project: Project,
    author: Author | None,
    services: Services,
    progress: Progress,
    limit: int | None,
) -> Researched:
    aim = source_count(project, read_brief(project))
    usable, pdfs = UsableSources.of(project, progress), unregistered_pdfs(project, progress)
    # Before anything is written, if it is clear by now: an outage then leaves all as it was.
    at_hand = len(usable.held) + len(pdfs)
    try:
        ranked = _ranked(project, author, services, progress) if at_hand < aim else None
    except NoSearch as error:
        if at_hand:
            error.hint += f" To make do with the sources at hand, set `source-count: {at_hand}`."
        raise
    own = register_pdfs(project, pdfs, services, author, progress)
    if own:
        project = load_project([project.root], project.overrides, empty=True)
        usable = UsableSources.of(project, Progress())
    if (lacking := aim - len(usable.held)) <= 0:
        return Researched(own, None, f"Sources at hand: {len(usable.held)}, which is enough.")
    subjects, candidates = ranked or _ranked(project, author, services, progress)
    waiting = [candidate for candidate in candidates if usable.wants(candidate.work.csl)]
    chooser = Chooser(waiting, Fetcher(services), progress, usable.wants)
    for chapter in dict.fromkeys(chooser.fill(_vacancies(subjects, candidates, usable)[:limit])):
        progress.say(f'Fewer than {A_CHAPTER} sources were found for "{subjects[chapter].title}".')
    chooser.fill_with_best(min(lacking, limit or lacking) - len(chooser.chosen))
    result = _keep(project, chooser, author.model.name if author else "")
    verdict = f"Sources at hand: {len(usable.held) + len(result.works)}. The aim is {aim}."
    return Researched(own + result.works, result.version, verdict)


def _ranked(
    project: Project, author: Author | None, services: Services, progress: Progress
) -> tuple[list[Subject], list[Candidate]]:
    """Search and rank. Known works are ranked too, so that a second run asks the same."""
    brief, outline = read_brief(project), load_outline(project.root)
    subjects = subjects_of(brief, outline)
    if author is None:
        hint = "Set `model` in thesis.yaml or THESIS_CITE_MODEL, or give a query: research QUERY"
        raise UsageError("no model is set", hint)
    brief = replace(brief, question=brief.question or (outline.question if outline else ""))
    queries = [
        queries_for(subject, brief, author, progress)
        for subject in progress.over("Writing queries", subjects)
    ]
    return subjects, rank(search(services, queries, progress), brief, subjects, author, progress)


def _vacancies(
    subjects: Sequence[Subject], candidates: Sequence[Candidate], usable: UsableSources
) -> list[int]:
    """List each chapter for its first source, then for its second, less those at hand."""
    known = [c for c in candidates if usable.key_of(c.work.csl)]
    held = [sum(chapter in c.chapters for c in known) for chapter in range(len(subjects))]
    return [n for turn in range(A_CHAPTER) for n, count in enumerate(held) if count <= turn]


def _keep(project: Project, chooser: Chooser, model: str) -> Researched:
    for _, remark in sorted(chooser.fetcher.remarks.items()):
        chooser.progress.say(remark)
    if not chooser.chosen:
        return Researched()
    return Researched(*register(project, chooser.chosen, model, chooser.progress))
