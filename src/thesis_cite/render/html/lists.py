"""The contents, and the lists of figures and tables."""

from collections.abc import Collection, Iterator
from html import escape

import panflute as pf

from thesis_cite.passes.tree import Element, meta, meta_value
from thesis_cite.render.job import Job
from thesis_cite.render.parts import LISTS, Entry, entries

_IDENTIFIERS = {"contents": "TOC", "figures": "LOF", "tables": "LOT"}


def title_of_list(part: str, job: Job) -> str:
    chosen = meta(job.doc).get("toc-title") if part == "contents" else None
    return str(meta_value(chosen)) if chosen else job.language.word(part)


def list_of(part: str, job: Job, numbered: Collection[str]) -> list[Element]:
    """Nothing, if it would be empty. `numbered` are the kinds that the document has numbers for."""
    kind, name = LISTS[part], _IDENTIFIERS[part]
    if kind != "sec" and kind not in numbered:
        return []
    found = list(entries(job.doc, kind, job.layout.contents_depth))
    if not found:
        return []
    role = ' role="doc-toc"' if kind == "sec" else ""
    opener = (
        f'<nav id="{name}" class="list"{role} aria-labelledby="{name}-title">\n'
        f'<h1 id="{name}-title">{escape(title_of_list(part, job))}</h1>'
    )
    items = pf.BulletList(*_items(found))
    return [pf.RawBlock(opener, "html"), items, pf.RawBlock("</nav>", "html")]


def _items(found: list[Entry]) -> Iterator[Element]:
    start = 0
    while start < len(found):
        entry = found[start]
        peers = (i for i in range(start + 1, len(found)) if found[i].level <= entry.level)
        end = next(peers, len(found))
        below = list(_items(found[start + 1 : end]))
        yield pf.ListItem(pf.Plain(_link(entry)), *[pf.BulletList(*below)] * bool(below))
        start = end


def _link(entry: Entry) -> Element:
    text = [pf.Span(*entry.text, classes=["entry-text"])]
    if entry.number:
        text[:0] = [pf.Span(pf.Str(entry.number), classes=["toc-section-number"]), pf.Space()]
    return pf.Link(*text, url=f"#{entry.identifier}")
