"""The report for a supervisor: one page, without script, that needs no other file."""

import datetime
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import lxml.html
from lxml.html.builder import E

from thesis_cite.core.files import resource
from thesis_cite.markdown.prose import plain
from thesis_cite.project.registry.catalogue import Catalogue
from thesis_cite.sources.verify.run import Verification
from thesis_cite.sources.verify.verdicts import Check, CitationVerdict, Status, Verdict

_LABELS = {
    Status.FAILED: "Failed",
    Status.DOUBTFUL: "Doubtful",
    Status.UNCHECKED: "Not checked",
    Status.CONFIRMED: "Confirmed",
}
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_CONTROL = dict.fromkeys([*range(32), 0xFFFE, 0xFFFF, *range(0xD800, 0xE000)], " ")


def render(verification: Verification) -> str:
    project = verification.project
    catalogue = Catalogue(project)
    stated = getattr(project.values.get("title"), "value", None)
    title = plain(str(stated or project.root.resolve().name))
    citations = [c for c in verification.citations if c.keys or c.checks]
    rows = {
        "Sources": [verdict.status for verdict in verification.sources.values()],
        "Citations": [_status(verification, citation) for citation in citations],
        "Sources in notes": [check.status for _, check in verification.links],
    }
    links = (
        _entry(check.status, str(link.place), _checks([check]))
        for link, check in verification.links
    )
    body = E.body(
        E.h1("Citation report"),
        E.p(_text(f"{title} · {datetime.date.today()}"), _class("subtitle")),
        _totals(rows),
        E.p(" ".join(_method(verification)), _class("method")),
        E.h2("Citations"),
        *(_citation(verification, catalogue, citation) for citation in citations),
        E.h2("Sources"),
        *(_source(catalogue, key, verdict) for key, verdict in verification.sources.items()),
        *([E.h2("Sources in notes"), *links] if verification.links else []),
    )
    head = E.head(
        E.meta(charset="utf-8"),
        E.meta({"http-equiv": "Content-Security-Policy", "content": _POLICY}),
        E.meta(name="viewport", content="width=device-width, initial-scale=1"),
        E.title(_text(f"Citation report: {title}")),
        E.style(resource("templates", "report.css").read_text(encoding="utf-8")),
    )
    # In ASCII, so that it survives any shell's redirection.
    page: bytes = lxml.html.tostring(E.html(head, body, lang="en"), doctype="<!DOCTYPE html>")
    return page.decode() + "\n"


def _status(verification: Verification, citation: CitationVerdict) -> Status:
    """Return a citation's status. A real source confirms nothing, but a false one fails it."""
    is_spoiled = any(verification.sources[key].status is Status.FAILED for key in citation.keys)
    return Status.FAILED if is_spoiled else citation.status


def _method(verification: Verification) -> Iterator[str]:
    scope = verification.scope
    yield "“Failed” rests on firm evidence. “Not checked” is neither an accusation nor an approval."
    if scope.offline:
        yield "This run was offline: no source or link was looked up."
    yield "Direct quotes were looked for in the full texts at hand."
    if scope.claims:
        yield "Whether a source supports its sentence is a model's view, and is often wrong."
    else:
        yield "Whether a source supports a sentence without a quote was not examined."


def _totals(rows: dict[str, list[Status]]) -> Any:
    def row(name: str, found: Counter[Status]) -> Any:
        cells = (E.td(str(found[s]), _class(s if found[s] else "none")) for s in Status)
        return E.tr(E.th(name, scope="row"), *cells)

    heads = E.tr(E.td(), *(E.th(label, scope="col") for label in _LABELS.values()))
    return E.table(heads, *(row(name, Counter(found)) for name, found in rows.items() if found))


def _citation(verification: Verification, catalogue: Catalogue, citation: CitationVerdict) -> Any:
    def source(key: str) -> Any:
        status = verification.sources[key].status
        link = E.a(_text(catalogue.reference(key)), href=f"#{_text(key)}")
        label = E.span(f"Source: {_LABELS[status].lower()}", _class(status))
        return E.p(link, " ", label, _class("cited"))

    marker = E.code(_text(citation.marker))
    sentence = E.p(_text(citation.sentence), " ", marker, _class("sentence"))
    place = f"{citation.place.file}:{citation.place.line}"
    parts = [sentence, *map(source, citation.keys), *_checks(citation.checks)]
    return _entry(_status(verification, citation), place, parts)


def _source(catalogue: Catalogue, key: str, verdict: Verdict) -> Any:
    reference = E.p(_text(catalogue.reference(key)))
    entry = _entry(verdict.status, key, [reference, *_checks(verdict.checks)])
    entry.set("id", _text(key))
    return entry


def _entry(status: Status, name: str, parts: Iterable[Any]) -> Any:
    header = E.header(E.strong(_LABELS[status], _class(status)), " ", E.span(_text(name)))
    return E.article(header, *parts, _class(status))


def _checks(checks: Iterable[Check]) -> Iterator[Any]:
    for check in checks:
        message = check.message
        if not message.startswith("cite_"):
            message = message[:1].upper() + message[1:]
        hint = "" if check.passage and "passage" in check.hint else check.hint
        yield E.p(_text(f"{message.removesuffix('.')}. {hint}"), _class("check"))
        if check.passage:
            sheet = f", sheet {check.sheet}" if check.sheet else ""
            where = f", page {check.page}" if check.page else sheet
            yield E.blockquote(_text(check.passage), E.cite(_text(check.key + where)))


def _class(name: str) -> dict[str, str]:
    return {"class": str(name)}


def _text(text: str) -> str:
    """Replace the control characters that lxml refuses. It escapes the rest."""
    return text.translate(_CONTROL)
