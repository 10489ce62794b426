"""Link labels such as `[1]: https://…`, which collide between files just as footnote labels do."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from textwrap import dedent

from thesis_cite.core.regex import regex
from thesis_cite.markdown.edits import Edit, edit_chapter
from thesis_cite.markdown.patterns import ANY_MARK, LINK_DEFINED, QUOTE_MARKS
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.verbatim import LIST_MARKER, Span

LINK_LABEL = regex(r"\[(?![\s^@])([^\[\]\n\0]+)\]")
_DEFINITION = regex(
    rf"(?m)^{QUOTE_MARKS}[ \t]*(?:(?:[-+*]|\d+[.)]) +|{ANY_MARK}: *)?{LINK_LABEL.pattern}:"
    r"""(\s*(\S*).*(?:\n +["'(].*["')] *$)?)"""
)
# An address, and then at most a title and attributes. Pandoc would take any words for an address.
_TARGET = regex(
    r"""\s*(?:<[^<>]*>|(?:[a-z][a-z0-9+.-]*:|[#/@]|\.\.?/|www\.)\S*"""
    r"""|(?=\S*\w(?:/|\.[A-Za-z]\w{1,7}(?:[#?\s]|$)))\S++"""
    r"""|[^\s,;:].*\w\.(?i:png|jpe?g|svg|pdf|md))"""
    r"""\s*(?:["'(].*["')])?\s*(?:\{.*\})?\s*"""
)
# What can only be an address. "Yes/no", "Amazon.com" and "<laughs>" are one if a link uses them.
_PLAINLY_TARGET = regex(
    r"\s*<?(?:[a-z][a-z0-9+.-]*:\S|[#/>]|\.\.?/|www\.|.*\w\.(?i:png|jpe?g|svg|pdf|md|csv|html)\b)"
)
# People write a comment as a definition that no link uses.
_COMMENT_LABEL = regex(r"//|#|_|comment|(?i:todo)")


@dataclass(frozen=True)
class LinkDefinition:
    label: str
    address: str
    rest: str
    """All that follows the colon."""


def fold(label: str) -> str:
    return " ".join(label.casefold().split())


def link_definitions(chapter: Syntax) -> dict[str, LinkDefinition]:
    """By folded label."""
    matches = (match for match in _definitions(chapter) if _defines_link(chapter, match))
    text = chapter.text
    return {fold(m[1]): LinkDefinition(m[1], m[3], text[slice(*m.span(2))]) for m in matches}


def false_definitions(chapter: Syntax) -> list[int]:
    """Return the offset of the colon in each line such as `[Anna]: The rent went up.`"""
    return [m.start(2) - 1 for m in _definitions(chapter) if not _defines_link(chapter, m)]


def definition_spans(chapter: Syntax) -> list[tuple[int, int]]:
    """Return the spans of the links' definitions, which are not printed."""
    return [(m.start(1), m.end()) for m in _definitions(chapter) if _defines_link(chapter, m)]


def placed_definitions(chapter: Syntax) -> Iterator[tuple[str, Span]]:
    """Yield the folded label of each link's definition, with the span of the whole."""
    matches = (match for match in _definitions(chapter) if _defines_link(chapter, match))
    return ((fold(match[1]), (match.start(1) - 1, match.end())) for match in matches)


def edit_part(chapter: Syntax, edits: Sequence[Edit], part: Span) -> str:
    """Return a part of a file with its links' definitions. An item loses its indent."""
    outside = (span for _, span in placed_definitions(chapter) if span[0] not in range(*part))
    text, *definitions = (edit_chapter(chapter, edits, *span) for span in (part, *outside))
    return "\n\n".join([dedent(text) if LIST_MARKER.match(text.lstrip()) else text, *definitions])


def _definitions(chapter: Syntax) -> Iterator[re.Match[str]]:
    start, has_any = 0, LINK_DEFINED.search(chapter.prose)
    while has_any and (match := _DEFINITION.search(chapter.prose, start)):
        yield match
        start = match.start(2)  # where the colon ends its line, the next may be a definition too


def _defines_link(chapter: Syntax, match: re.Match[str]) -> bool:
    target = chapter.text[slice(*match.span(2))]
    if _COMMENT_LABEL.fullmatch(match[1]):
        return True
    if not _TARGET.fullmatch(target) or re.match(r"\s*\n\s*\n", target):
        return False
    use = rf"(?i)\[{re.escape(match[1])}\](?!:)"
    return bool(_PLAINLY_TARGET.match(target) or re.search(use, chapter.prose))


def labels_in(text: str) -> list[str]:
    """Folded. Any text in brackets may be one."""
    return [fold(label) for label in LINK_LABEL.findall(text)]


def colliding_links(chapters: Sequence[Syntax]) -> dict[Syntax, dict[str, str]]:
    """For each file, its labels that another file gives another address: folded, and as written."""
    found = [(c, *entry) for c in chapters for entry in link_definitions(c).items()]
    addresses = defaultdict(set)
    for _, folded, definition in found:
        addresses[folded].add(definition.address)
    labels: dict[Syntax, dict[str, str]] = defaultdict(dict)
    for chapter, folded, definition in found:
        if len(addresses[folded]) > 1:
            labels[chapter][folded] = definition.label
    return labels


def fresh_labels(labels: Iterable[str], taken: set[str]) -> dict[str, str]:
    """A new label for each folded one. They are added to `taken`."""
    fresh = {}
    for label in labels:
        fresh[label] = next(new for n in count(1) if (new := f"{label}-{n}") not in taken)
        taken.add(fresh[label])
    return fresh


def rename_links(prose: str, labels: Mapping[str, str]) -> Iterator[Edit]:
    """`[1]` becomes `[1][1-2]`, so that the link's text stays. `labels` has folded keys."""
    defined = {match.start(1) for match in _DEFINITION.finditer(prose)}
    for use in LINK_LABEL.finditer(prose):
        start, end = use.span()
        if (new := labels.get(fold(use[1]))) is None or prose.endswith(("\\", "^"), 0, start):
            continue
        before = prose[max(0, prose.rfind("[", 0, start)) : start]
        follows_text = before.endswith("]") and not before.startswith("[^")
        if use.start(1) in defined or follows_text:
            yield Edit(*use.span(1), new)
        elif prose.startswith("[]", end):
            yield Edit(end, end + 2, f"[{new}]")
        elif not re.match(r"[({]|\[(?!\^)", prose[end : end + 2]):
            yield Edit(end - 1, end, f"][{new}]")
