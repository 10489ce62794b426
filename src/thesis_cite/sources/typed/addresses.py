"""Links, DOIs and arXiv IDs in running text, and what the services say about them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from thesis_cite.bibliography.identity import PLACEHOLDER
from thesis_cite.bibliography.model import Csl
from thesis_cite.core.identifiers import ARXIV_ID, DOI_HOST, DOI_PREFIX, arxiv_url
from thesis_cite.core.regex import regex
from thesis_cite.project.registry.registry import Registry
from thesis_cite.services import Services
from thesis_cite.services.catalogues.work import Work
from thesis_cite.services.environment import Unavailable
from thesis_cite.sources.identifying import Identifier, IdentifierKind, parse_identifier

_PATH = r"""(?:[^\s<>()\[\]"“”`|\0，。；）]|\([^\s()]{0,80}\))+"""
_ADDRESS = regex(
    r"(?P<image>!?)\[(?!\^)(?P<text>(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,600})\]"
    r"""\(<?(?P<target>https?://(?:[^\s()<>]|\([^\s()]{0,80}\))+)>?(?P<tip>\s+"[^"\n]*")?\)"""
    rf"|<?(?P<url>(?:https?://|(?<![\w./@])(?:www\.|{DOI_HOST})){_PATH})>?"
    # The DOIs of the 1990s hold angle brackets.
    rf"|(?:\b(?i:doi):?\s?|(?<![\w./]))(?P<doi>{DOI_PREFIX}{_PATH}(?:<\d[^\s<>]*>{_PATH})?)"
    rf"|\b(?i:arxiv)(?: preprint)?:?\s?(?P<arxiv>{ARXIV_ID}(?:v\d+)?)(?: ?\[[a-z-]+\.[A-Z]{{2}}\])?"
)
_RESERVED = regex(r"(?i)//(?:[\w-]+\.)*(?:example\.(?:org|net)|localhost)\b|\.\.\.|…|[{}]")


@dataclass(frozen=True)
class Address:
    start: int
    end: int
    fields: Csl
    """A DOI or a URL."""
    text: str = ""
    """The words of a link."""
    is_plain: bool = True
    """Not an image, and without a tooltip."""


def find_addresses(text: str) -> Iterator[Address]:
    for match in _ADDRESS.finditer(text):
        end = match.end()
        written = match["target"] or match["url"] or match["doi"]
        if written is None:
            written = arxiv_url(match["arxiv"])
        elif not (match["target"] or match[0].endswith(">")):
            trimmed = written.rstrip(".,;:!?*_'’\\")
            written, end = trimmed, end - len(written) + len(trimmed)
        written = re.sub(r"\\(?=[_&#%~])", "", written)
        found = parse_identifier(written)
        url = written if "://" in written else f"https://{written}"
        words = match["text"] or ""
        yield Address(
            match.start(),
            end,
            {"DOI": found.value} if found and found.kind is IdentifierKind.DOI else {"URL": url},
            "" if _ADDRESS.fullmatch(words) else words,
            not (match["image"] or match["tip"]),
        )


def identifier_of(csl: Csl) -> Identifier | None:
    """Return an entry's DOI, else its arXiv ID."""
    found = (parse_identifier(csl.get(name, "")) for name in ("DOI", "URL"))
    kinds = (IdentifierKind.DOI, IdentifierKind.ARXIV)
    return next((each for each in found if each and each.kind in kinds), None)


def arxiv_id(csl: Csl) -> str | None:
    found = parse_identifier(csl.get("URL", ""))
    return found.value if found and found.kind is IdentifierKind.ARXIV else None


def is_placeholder(csl: Csl) -> bool:
    address = f"{csl.get('DOI', '')} {csl.get('URL', '')}"
    return bool(PLACEHOLDER.search(address) or _RESERVED.search(address))


@dataclass(frozen=True)
class Answers:
    """What the services say about DOIs and arXiv IDs. An outage is an answer too."""

    #: None is an identifier that does not exist.
    works: dict[Identifier, Work | Unavailable | None] = field(default_factory=dict)

    def completed(self, csl: Csl) -> Csl | str:
        """Return the record for a source that is only an identifier, or why there is none."""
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
    """Yield a remark if new entries are only an address."""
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
    try:
        return identifier.look_up(services)
    except Unavailable as error:
        return error
