"""Completion of sources by author, title or year, and of labels and notes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lsprotocol import types

from thesis_cite.bibliography.identity import surnames
from thesis_cite.bibliography.text import fold
from thesis_cite.core.diagnostics import shorten
from thesis_cite.core.regex import regex
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.markers import write_key
from thesis_cite.markdown.patterns import LEAD, TEX_REFERENCE, TEX_TERM
from thesis_cite.ui.lsp.hints import caption_at, short_name, title_of
from thesis_cite.ui.lsp.symbols import View

TRIGGERS = ("<", "{", "@", ";", "^", "#")

_MOST = 200
_REACH = 300
_CLOSERS = {"<": ">", "{": "}", "[": "]"}

# Half-typed text is no markdown that the scanner knows, so these read what precedes the cursor.
_WORDS = r"(?P<query>(?:\w[\w .:'’&-]{0,60})?)\Z"
_NOTE = regex(r"\[\^(?P<query>[^\s\[\]]*)\Z")
_LINK = regex(r"\]\([^\s()#:]*#(?P<query>[\w:.-]*)\Z")
_COMMAND = regex(
    rf"(?:{TEX_REFERENCE}|{TEX_TERM}|\\[A-Za-z]*[cC]ite[a-z]*\*?(?:\[[^\]]*\])*)"
    r"\{(?:[^{}]*, ?)?(?P<query>[^{},\n]*)\Z"
)
_OPEN = regex(r"(?<!\\)(?P<opener>[<{](?![\s#./!=])|\[)(?P<body>(?:(?!\n\s*\n)[^<>{}\[\]])*)\Z")
_AT = regex(r"(?<![\w\\])@(?P<query>[\w:.'’-]*)\Z")
_AT_IN_BRACKETS = regex(rf"(?<![\w\\])@{_WORDS}")
_ITEM = regex(rf"(?:\A|;)\s*{LEAD}?-?{_WORDS}")


class _Offer(NamedTuple):
    kind: types.CompletionItemKind
    label: str
    detail: str
    text: str


def complete(view: View, params: types.CompletionParams) -> types.CompletionList | None:
    if (chapter := view.chapter) is None:
        return None
    cursor = view.lines.offset(params.position)
    before = chapter.prose[max(cursor - _REACH, 0) : cursor]
    after = chapter.prose[cursor : cursor + _REACH].partition("\n\n")[0]
    if (found := _offers(view, before, after)) is None:
        return None
    query, offers, closer = found
    # Emacs takes `<` and `-` for a part of the word, and overwrites them unless the edit has them.
    lead = before.removesuffix(query)
    lead = lead[len(lead.rstrip("<-")) :]
    query = lead + query
    # In a finished key or label, the rest of that goes too.
    names = (m.name for m in view.mentions(chapter) if m.name.start < cursor < m.name.end)
    replaced = view.lines.range(cursor - len(query), next((name.end for name in names), cursor))
    if replaced.start.line != replaced.end.line:
        return None
    # We have chosen the matches. An editor's own filter would drop Müller for "muller".
    typed = re.split(r"\s", before)[-1] + re.split(r"\s", after)[0]
    items = [
        types.CompletionItem(
            offer.label,
            kind=offer.kind,
            detail=offer.detail,
            sort_text=f"{rank:04}",
            filter_text=f"{query} {offer.label} {typed}".lstrip(),
            text_edit=types.TextEdit(replaced, lead + offer.text + closer),
        )
        for rank, offer in zip(range(_MOST), offers, strict=False)
    ]
    return types.CompletionList(is_incomplete=True, items=items)


def _offers(view: View, before: str, after: str) -> tuple[str, Iterator[_Offer], str] | None:
    """Return what is being typed, what it may become, and the bracket that is still missing."""
    if note := _NOTE.search(before):
        return (
            note["query"],
            _notes(view, note["query"]),
            "]" * (not re.match(r"[^\s\[]*\]", after)),
        )
    if command := _COMMAND.search(before):
        query, closer = command["query"], "}" * (not re.match(r"[^{}\n]*\}", after))
        if command["form"]:
            return query, _labels(view, query, numbered=False), closer
        return (
            query,
            _terms(view, query) if command["first"] else _sources(view, query, "braced"),
            closer,
        )
    if link := _LINK.search(before):
        closer = ")" * (not re.match(r"""[^\s(]*(?:\)|\s+["'])""", after))
        return link["query"], _labels(view, link["query"], numbered=False), closer
    opened = _OPEN.search(before)
    opener, body = opened.group("opener", "body") if opened else ("", "")
    closer = _CLOSERS.get(opener, "")
    closer *= not re.match(rf"[^<>{{}}\[\]]*{re.escape(closer)}", after)
    if opener == "{" and before.endswith(f"@{{{body}"):
        return body, _sources(view, body, "braced"), closer
    if at := (_AT_IN_BRACKETS if opener == "[" else _AT).search(before):
        labels = _labels(view, at["query"], numbered=True)
        sources = _sources(view, at["query"], "after @")
        is_reference = Kind.of_label(f"{at['query']}:x")
        offers = [*labels, *sources] if is_reference else [*sources, *labels]
        return at["query"], iter(offers), closer if opener == "[" or "cite_" in body else ""
    is_marker = opener in ("<", "{") or (opener == "[" and "@" in body.rpartition(";")[0])
    if is_marker and (item := _ITEM.search(body)) and not re.match(r"cite_\d+\W", item["query"]):
        form = "native" if opener == "[" else "marker"
        return item["query"], _sources(view, item["query"], form), closer
    return None


def _sources(view: View, query: str, form: str) -> Iterator[_Offer]:
    if not view.sources.bibliography:
        return
    catalogue = view.sources.catalogue
    first = fold(query.partition(" ")[0])

    def rank(key: str) -> tuple[bool, str]:
        csl = catalogue.entries[key]
        is_named = any(fold(name).startswith(first) for name in (key, *surnames(csl)))
        return not is_named, fold(short_name(csl))

    for key in sorted(catalogue.search(query), key=rank):
        csl, written = catalogue.entries[key], write_key(key, native=form != "marker")
        text = {"braced": key, "after @": written[1:]}.get(form, written)
        label = f"{short_name(csl)}: {title_of(csl, 70)}".removesuffix(": ")
        yield _Offer(types.CompletionItemKind.Reference, label, key, text)


def _labels(view: View, query: str, *, numbered: bool) -> Iterator[_Offer]:
    """Yield the labels whose name, number or caption holds the query."""
    automatic = [] if numbered else view.checked.index.targets
    for name in dict.fromkeys([*reversed(view.labels), *automatic]):
        if numbered and not Kind.of_label(name):
            continue
        held = view.labels.get(name)
        caption = shorten(caption_at(held[0], held[1].start)) if held else ""
        detail = ": ".join(filter(None, (view.checked.names.get(name), caption)))
        if fold(query) in fold(name) or fold(query) in fold(detail):
            yield _Offer(types.CompletionItemKind.Constant, name, detail, name)


def _terms(view: View, query: str) -> Iterator[_Offer]:
    for key, meaning in view.terms.items():
        if fold(query) in fold(f"{key} {meaning}"):
            yield _Offer(types.CompletionItemKind.Keyword, key, shorten(meaning), key)


def _notes(view: View, query: str) -> Iterator[_Offer]:
    """Yield the notes that a mark in this file can lead to. Unused ones come first."""
    assert view.chapter
    binding = view.project.binding
    notes = (n for n in binding.notes if binding.find(view.chapter, n.definition.label) is n)
    for note in sorted(notes, key=binding.used.__contains__):
        label = note.definition.label
        if fold(query) in fold(label) or (
            not query.isdecimal() and fold(query) in fold(note.words)
        ):
            yield _Offer(types.CompletionItemKind.Text, label, shorten(note.words), label)
