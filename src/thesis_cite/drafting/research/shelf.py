"""The sources that a project has, and adding those that were chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

from thesis_cite.bibliography import Csl
from thesis_cite.diagnostics import InputError
from thesis_cite.drafting.research.candidates import are_versions
from thesis_cite.drafting.research.fetching import Fetched
from thesis_cite.drafting.retrieval import citable_texts
from thesis_cite.evidence.fulltext import Library
from thesis_cite.intake.adding import Found
from thesis_cite.progress import Progress
from thesis_cite.project import Project
from thesis_cite.registry import open_registry
from thesis_cite.storage.history import Version
from thesis_cite.storage.paths import SOURCES

_KEPT = {".pdf": "With its PDF.", ".html": "With its page."}


@dataclass(frozen=True)
class Shelf:
    project: Project
    #: The entries that have a text to write from.
    held: dict[str, Csl]

    @classmethod
    def of(cls, project: Project, progress: Progress) -> "Shelf":
        keys = (text.key for text in citable_texts(project, progress))
        return cls(project, {key: project.bibliography[key].csl for key in keys})

    def key_of(self, csl: Csl) -> str | None:
        return next((key for key, held in self.held.items() if are_versions(held, csl)), None)

    def wants(self, csl: Csl) -> bool:
        """What the writer has removed does not come back."""
        removed = (work for work in self.project.lock.retired.values() if work.title)
        return not self.key_of(csl) and not any(work.fits(csl) for work in removed)


def register(
    project: Project, chosen: Sequence[Fetched], model: str, progress: Progress
) -> tuple[list[Found], Version | None]:
    """An entry that had no text gets it. A file that is there is never replaced."""
    works: dict[str, Found] = {}
    with open_registry([project.root]) as registry:
        root, library = registry.project.root, Library(registry.project)
        for fetched in chosen:
            try:
                key = registry.register(fetched.csl)
            except InputError as error:
                progress.say(f'"{fetched.csl["title"]}": {error.diagnostics[0].message}.')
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
            works[key] = Found(registry.sources[key], None, [remark], key, is_new)
        return list(works.values()), registry.commit("research", model=model)
