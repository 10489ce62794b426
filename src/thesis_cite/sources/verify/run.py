"""One run over a project: its sources, the links in its notes, and each of its citations."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Place, Report, Summary, shorten
from thesis_cite.core.progress import Progress, in_threads
from thesis_cite.markdown.patterns import ID
from thesis_cite.markdown.rules import apply_rules
from thesis_cite.markdown.syntax import words_of
from thesis_cite.project.loading import Project
from thesis_cite.services import Services
from thesis_cite.services.environment import BadAnswer, Unavailable
from thesis_cite.sources.evidence.claims import Judge, Label, open_judge
from thesis_cite.sources.evidence.index import PassageIndex, embedder_for
from thesis_cite.sources.evidence.record import read_evidence
from thesis_cite.sources.fulltext.library import Library
from thesis_cite.sources.fulltext.pages import TextKind
from thesis_cite.sources.verify.quotes import QuoteChecker
from thesis_cite.sources.verify.statements import Statement, find_statements
from thesis_cite.sources.verify.verdicts import (
    Check,
    CitationVerdict,
    SourceVerdict,
    not_checked,
    remember_verdict,
)
from thesis_cite.sources.verify.works import (
    Link,
    check_link,
    check_placeholder,
    links_in_notes,
    sources_without_links,
    verify_source,
)

_PASSAGES = 5
_FEWEST_WORDS = 4
_LOOK_UPS_AT_ONCE = 8


@dataclass(frozen=True)
class ClaimChecker:
    index: PassageIndex
    judge: Judge
    quotes: QuoteChecker
    #: Whether the index also searches by meaning, which bridges languages.
    has_embedder: bool

    def checks(self, claim: str, keys: Sequence[str]) -> Iterator[Check]:
        """Yield the best result among a claim's sources. One source of a group is enough."""
        if len(claim.split()) < _FEWEST_WORDS:
            return
        checks = [self._check(claim, key) for key in keys]
        order = (None, Code.UNSUPPORTED_CLAIM, Code.NOT_CHECKED)
        yield from sorted(checks, key=lambda check: order.index(check.code))[:1]

    def _check(self, claim: str, key: str) -> Check:
        if not (texts := self.quotes.best_texts(key)):
            message = f"the claim is not checked: {key} has no full text and no abstract"
            return not_checked(message, f"Put the source at sources/{key}.pdf.")
        try:
            passages = self.index.search(claim, [key], _PASSAGES)
            judgement = self.judge.judge(claim, passages) if passages else None
        except (Unavailable, BadAnswer) as error:
            return not_checked(f"the claim is not checked: {error.message}", error.hint)
        if judgement and judgement.label is Label.SUPPORTED:
            check = Check(f"{key} supports the claim, in the view of {self.judge.name}.")
        elif judgement and judgement.label is Label.CONTRADICTED:
            check = Check(f"{key} seems to contradict this claim", Code.UNSUPPORTED_CLAIM)
        elif not self.has_embedder and self.quotes.is_foreign(claim, key):
            message = f"the claim is not checked: it is in another language than {key}"
            return replace(not_checked(message, "Set `embeddings` in thesis.yaml."), key=key)
        elif texts[0] is self.quotes.full_text(key) and not texts[0].is_partial:
            message = f"no passage of {key} seems to support this claim"
            check = Check(message, Code.UNSUPPORTED_CLAIM)
        else:
            message = f"the claim is not checked: it is not in the little that we have of {key}"
            check = not_checked(message)
        if judgement is None:
            hint = "No passage shares a word with it. For another language, set `embeddings`."
            return replace(check, key=key, hint=hint)
        best = judgement.passage
        where = f", on page {best.page}," if best.page else ""
        if best.kind in (TextKind.ABSTRACT, TextKind.NOTES):
            where = f", in the {best.kind},"
        hint = f'The best passage{where} is: "{shorten(best.text, 400)}"' if check.code else ""
        return replace(
            check, hint=hint, key=key, passage=best.text, page=best.page, sheet=best.sheet
        )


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
            places[key].append(statement.place)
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
        kept = [c for c in verdict.checks if _stands(project, c, places[key] or [verdict.place])]
        # Whoever has the text has seen the work.
        verdict.is_invalid &= kept == verdict.checks and not checker.library.path(key)
        verdict.checks = kept
        if not scope.offline:
            remember_verdict(project.root, bibliography[key].csl, verdict)
    followed = [(link, c) for link, c in followed if _stands(project, c, [link.place])]
    for citation in citations:
        citation.checks = [
            c for c in citation.checks if _stands(project, c, [c.place or citation.place])
        ]
    diagnostics = [d for verdict in (*sources.values(), *citations) for d in verdict.diagnostics()]
    diagnostics += (fault for link, check in followed for fault in check.at(link.place))
    cited = sum(map(bool, places.values()))
    words = sum(words_of(chapter) for chapter in project.chapters if not chapter.is_settings)
    summary = Summary(sum(map(len, places.values())), cited, len(bibliography) - cited, words)
    report = Report(apply_rules(diagnostics, project.chapters, project.settings.rules), summary)
    return Verification(project, scope, sources, followed, citations, report)


def _keys(project: Project, statement: Statement) -> list[str]:
    owners = (project.bibliography.owners(citation.key) for citation in statement.citations)
    return [keys[0] for keys in owners if keys]


def _verdict(project: Project, checker: QuoteChecker, statement: Statement) -> CitationVerdict:
    checks = list(checker.checks(statement))
    for key in (citation.key for citation in statement.citations):
        if ID.fullmatch(key) and key not in project.bibliography:
            message = f"{key} is not checked: it is not in the bibliography"
            checks.append(not_checked(message, "`thesis-cite check` lists all such faults."))
    keys = tuple(dict.fromkeys(_keys(project, statement)))
    return CitationVerdict(statement.place, checks, statement.written, keys, statement.sentence)


def _check_claims(
    project: Project,
    scope: Scope,
    checker: QuoteChecker,
    citations: Sequence[CitationVerdict],
    progress: Progress,
) -> None:
    judge, embedder = open_judge(project, scope.judge), embedder_for(project)
    keys = progress.over("Full texts", list(project.bibliography))
    texts = [text for key in keys for text in checker.best_texts(key)]
    with PassageIndex(project.root, embedder) as index:
        index.update(texts)
        claims = ClaimChecker(index, judge, checker, bool(embedder))
        for citation in progress.over("Claims", citations):
            citation.checks += claims.checks(citation.sentence, citation.keys)


def _stands(project: Project, check: Check, places: Sequence[Place]) -> bool:
    """Tell whether a check counts: no rule turns it off, and some place does not ignore it."""
    faults = check.at(*places)
    return not faults or bool(apply_rules(faults, project.chapters, project.settings.rules))
