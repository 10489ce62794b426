"""One run over a project: its sources, the links in its notes, and each of its citations."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from thesis_cite.diagnostics import Diagnostic, Place, Report, Summary
from thesis_cite.editing.wording import words_of
from thesis_cite.evidence.fulltext import Library
from thesis_cite.evidence.record import read_evidence
from thesis_cite.gate.verdict import judge
from thesis_cite.manuscript.keys import ID
from thesis_cite.progress import Progress, in_threads
from thesis_cite.project import Project
from thesis_cite.services import Services
from thesis_cite.verify.links import (
    Link,
    check_link,
    check_placeholder,
    links_in_notes,
    sources_without_links,
)
from thesis_cite.verify.memory import remember_verdict
from thesis_cite.verify.quotes import QuoteChecker
from thesis_cite.verify.sources import verify_source
from thesis_cite.verify.statements import Statement, find_statements
from thesis_cite.verify.verdicts import Check, CitationVerdict, SourceVerdict, not_checked

_LOOK_UPS_AT_ONCE = 8


@dataclass(frozen=True)
class Scope:
    offline: bool = False
    claims: bool = False
    #: For `open_judge`.
    judge: str | None = None
    uncited: bool = False


@dataclass(frozen=True)
class Verification:
    project: Project
    scope: Scope
    sources: dict[str, SourceVerdict]
    links: list[tuple[Link, Check]]
    citations: list[CitationVerdict]
    report: Report


def verify(project: Project, scope: Scope, progress: Progress) -> Verification:
    bibliography = project.bibliography
    statements = find_statements(project.binding)
    places: dict[str, list[Place]] = defaultdict(list)
    for statement in statements:
        for key in _keys(project, statement):
            places[key].append(statement.chapter.file.place(statement.start))
    everything = scope.uncited or "@*" in str(getattr(project.values.get("nocite"), "value", ""))
    wanted = bibliography.select(bibliography if everything else places)

    checker = QuoteChecker(bibliography, Library(project), read_evidence(project.root))
    citations = [
        _verdict(project, checker, s) for s in progress.over("Quotes and pages", statements)
    ]
    if scope.claims:
        _check_claims(project, scope, checker, citations, progress)

    links = list(links_in_notes(project.binding))
    addresses = list(dict.fromkeys(link.readings for link in links))
    with contextlib.nullcontext() if scope.offline else Services(project.root) as services:

        def follow(readings: tuple[str, ...]) -> Check | None:
            return check_placeholder(readings[0]) or (
                check_link(readings, services) if services else None
            )

        verdicts = in_threads(
            lambda s: verify_source(s, services), wanted, _LOOK_UPS_AT_ONCE, progress, "Sources"
        )
        answers = in_threads(follow, addresses, _LOOK_UPS_AT_ONCE, progress, "Links in notes")
    sources = {source.id: verdict for source, verdict in zip(wanted, verdicts, strict=True)}
    by_address = dict(zip(addresses, answers, strict=True))
    followed = [(link, check) for link in links if (check := by_address[link.readings])]
    followed += () if scope.offline else sources_without_links(project.binding)

    for key, verdict in sources.items():
        _drop_ignored(project, verdict, places[key])
        # Whoever has the text has seen the work.
        verdict.is_invalid = verdict.is_invalid and not checker.library.path(key)
        if not scope.offline:
            remember_verdict(project.root, bibliography[key].csl, verdict)
    followed = [(link, c) for link, c in followed if _stands(project, c, [link.place])]
    for citation in citations:
        citation.checks = [
            c for c in citation.checks if _stands(project, c, [c.place or citation.place])
        ]
    diagnostics = [d for verdict in (*sources.values(), *citations) for d in verdict.diagnostics()]
    diagnostics += (
        Diagnostic(c.code, link.place, c.message, c.hint) for link, c in followed if c.code
    )
    cited = sum(map(bool, places.values()))
    words = sum(words_of(chapter) for chapter in project.chapters if not chapter.is_settings)
    summary = Summary(sum(map(len, places.values())), cited, len(bibliography) - cited, words)
    report = Report(judge(diagnostics, project.chapters, project.settings.rules), summary)
    return Verification(project, scope, sources, followed, citations, report)


def _keys(project: Project, statement: Statement) -> list[str]:
    owners = (project.bibliography.owners(citation.key) for citation in statement.citations)
    return [keys[0] for keys in owners if keys]


def _verdict(project: Project, checker: QuoteChecker, statement: Statement) -> CitationVerdict:
    chapter = statement.chapter
    checks = list(checker.checks(statement))
    for key in (citation.key for citation in statement.citations):
        if ID.fullmatch(key) and key not in project.bibliography:
            message = f"{key} is not checked: it is not in the bibliography"
            checks.append(not_checked(message, "`thesis-cite check` lists all such faults."))
    keys = tuple(dict.fromkeys(_keys(project, statement)))
    marker = chapter.text[statement.start : statement.end]
    return CitationVerdict(
        chapter.file.place(statement.start), checks, marker, keys, statement.sentence
    )


def _check_claims(
    project: Project,
    scope: Scope,
    checker: QuoteChecker,
    citations: Sequence[CitationVerdict],
    progress: Progress,
) -> None:
    from thesis_cite.evidence.claims import open_judge
    from thesis_cite.evidence.embeddings import embedder_for
    from thesis_cite.evidence.index import PassageIndex
    from thesis_cite.verify.claims import ClaimChecker

    claim_judge = open_judge(project, scope.judge)
    texts = [
        text
        for key in progress.over("Full texts", list(project.bibliography))
        for text in checker.best_texts(key)
    ]
    held = {text.key: text is checker.full_text(text.key) and not text.is_partial for text in texts}
    embedder = embedder_for(project)
    with PassageIndex(project.root, embedder) as index:
        index.update(texts)
        claims = ClaimChecker(
            index,
            claim_judge,
            held,
            lambda claim, key: not embedder and checker.is_foreign(claim, key),
        )
        for citation in progress.over("Claims", citations):
            citation.checks += claims.checks(citation.sentence, citation.keys)


def _drop_ignored(project: Project, verdict: SourceVerdict, places: Sequence[Place]) -> None:
    kept = [check for check in verdict.checks if _stands(project, check, places or [verdict.place])]
    verdict.is_invalid &= kept == verdict.checks
    verdict.checks = kept


def _stands(project: Project, check: Check, places: Sequence[Place]) -> bool:
    """False if the rules turn it off, or a comment silences it at each of the places."""
    if check.code is None:
        return True
    fault = Diagnostic(check.code, Place(), check.message, check.hint)
    faults = [replace(fault, place=place) for place in places]
    return bool(judge(faults, project.chapters, project.settings.rules))
