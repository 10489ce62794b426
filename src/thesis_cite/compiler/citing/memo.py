"""Makes the memo style's notes: one for each source, with its title as a link, and reused."""

import re
from collections.abc import Callable, Mapping

import panflute as pf

from thesis_cite.bibliography.model import Csl
from thesis_cite.compiler.citing.placement import INLINE
from thesis_cite.core.identifiers import doi_url
from thesis_cite.markdown.nodes import FIRST, REPEAT
from thesis_cite.markdown.tree import (
    Flat,
    Replacement,
    dumps,
    find,
    has_class,
    inline_lists,
    rewrite,
    within,
    words,
)


def split_groups(doc: pf.Doc, applies: Callable[[pf.Cite], bool]) -> None:
    """Give each source of a group its own Cite.

    The marks go behind the punctuation here, since citeproc would move only a group's last.
    """
    for inlines, parents in inline_lists(doc):
        if within(parents, (pf.Note, pf.Cite)) or has_class(parents[-1], INLINE):
            continue
        flat = Flat(inlines.list)
        replacements: list[Replacement] = []
        for offset, cite in flat.nodes.items():
            if not (isinstance(cite, pf.Cite) and applies(cite)):
                continue
            for citation in (citations := cite.citations.list):
                citation.mode = citation.mode.replace("SuppressAuthor", "NormalCitation")
            if len(citations) > 1 and citations[0].mode != "AuthorInText":
                signs = re.split(r"[^.,;:!?]", flat.text[offset + 1 : offset + 4])[0]
                cites = [pf.Cite(*cite.content.list, citations=[c]) for c in citations]
                start = len(flat.text[:offset].rstrip())
                replacements.append((start, offset + 1 + len(signs), [*words(signs), *cites]))
        if replacements:
            inlines.list = flat.replace(replacements)


def share_notes(doc: pf.Doc, sources: Mapping[str, Csl]) -> None:
    """Tag equal notes as one, for `consolidate_notes`. A locator makes a note differ."""
    names: dict[str, str] = {}
    for cite in list(find(doc, pf.Cite)):
        content = cite.content.list
        if (source := sources.get(cite.citations.list[0].id)) is None:
            continue
        if content and isinstance(note := content[-1], pf.Note):
            _link_title(note, source)
            key = source["id"] + dumps(note)
            is_new = key not in names
            name = {"note": names.setdefault(key, f"source-{len(names)}")}
            classes = [FIRST if is_new else REPEAT]
            content[-1] = pf.Span(*[note] * is_new, classes=classes, attributes=name)


def _link_title(note: pf.Note, source: Csl) -> None:
    url = source.get("URL") or (source.get("DOI") and doi_url(source["DOI"]))
    if not url or not url.startswith(("http://", "https://")):
        return
    # Citeproc links the whole of a note that does not print its address.
    rewrite(note, pf.Link, lambda link: list(link.content.list))
    for inlines, _ in inline_lists(note):
        flat = Flat(inlines.list)
        if (span := _title_span(flat, source.get("title", ""))) is not None:
            inlines.list = flat.replace([(*span, [pf.Link(*flat.slice(*span), url=url)])])
            return
    # A title that cannot be found again must not cost the reader the address.
    if isinstance(last := note.content.list[-1], pf.Para | pf.Plain):
        last.content.extend([pf.Space(), pf.Link(pf.Str(url), url=url)])


def _title_span(flat: Flat, title: str) -> tuple[int, int] | None:
    """Find a title by its letters alone, since citeproc changes its quotes and reads its tags."""
    wanted = "".join(filter(str.isalnum, re.sub(r"</?(?:i|b|su[bp]|span)\b[^>]*>", "", title)))
    letters = [(i, c) for i in range(len(flat.text)) for c in flat.plain(i, i + 1) if c.isalnum()]
    start = "".join(char for _, char in letters).find(wanted)
    if not wanted or start < 0:
        return None
    end = letters[start + len(wanted) - 1][0] + 1
    return letters[start][0], end + (flat.text[end : end + 1] in ("?", "!", ")"))
