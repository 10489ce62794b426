"""What the services say about the DOIs and arXiv IDs of notes. An outage stops nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from thesis_cite.bibliography import Csl
from thesis_cite.intake.identifiers import Identifier, Kind
from thesis_cite.intake.typed.addresses import identifier_of, is_placeholder
from thesis_cite.registry import Registry
from thesis_cite.services import Services, Unavailable, Work


@dataclass(frozen=True)
class Answers:
    #: None is an identifier that does not exist.
    works: dict[Identifier, Work | Unavailable | None] = field(default_factory=dict)

    def completed(self, csl: Csl) -> Csl | str:
        """The record for a source that is only an identifier, or why there is none."""
        identifier = identifier_of(csl)
        if "title" in csl or identifier is None or identifier not in self.works:
            return csl
        answer = self.works[identifier]
        if isinstance(answer, Work):
            return answer.csl
        return answer.message if answer else not_found(identifier)


def not_found(identifier: Identifier) -> str:
    return f"the {identifier.kind} {identifier.value} does not exist"


def untitled(registry: Registry) -> Iterator[str]:
    """A remark, if new entries are only an address."""
    if keys := [key for key in registry.added if "title" not in registry.sources[key]]:
        yield f"With only an address, and no title, author or date: {', '.join(keys)}"


def look_up(root: Path, sources: Iterable[Csl]) -> Answers:
    found = (identifier_of(csl) for csl in sources if not is_placeholder(csl))
    answers = Answers()
    if wanted := dict.fromkeys(filter(None, found)):
        with Services(root) as services:
            answers.works.update((each, _ask(services, each)) for each in wanted)
    return answers


def _ask(services: Services, identifier: Identifier) -> Work | Unavailable | None:
    service = services.doi if identifier.kind is Kind.DOI else services.arxiv
    try:
        return service.work(identifier.value)
    except Unavailable as error:
        return error
