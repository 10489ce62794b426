"""The passage of a source that stands behind a citation."""

import contextlib

from fastapi import APIRouter
from pydantic import BaseModel, Field

from thesis_cite.core.diagnostics import InputError
from thesis_cite.markdown.citations import Citation
from thesis_cite.sources.evidence.index import PassageIndex
from thesis_cite.sources.verify.quoting import cited_pages
from thesis_cite.sources.verify.statements import Statement
from thesis_cite.sources.verify.verdicts import Check, Status, Verdict
from thesis_cite.ui.preview.routes import Body, Current, Point, locate
from thesis_cite.ui.preview.routes.sources import Source, describe_source
from thesis_cite.ui.preview.snapshot import Snapshot

router = APIRouter()

# A note style moves its mark across a stop and a quotation mark.
_MOVED = 5


class Cited(Body):
    revision: int
    key: str
    points: list[Point] = Field(
        [], description="Just before the citation and, if it is in a note, its mark.", max_length=2
    )


class Evidence(BaseModel):
    source: Source
    status: Status | None = Field(description="None if there was nothing to check.")
    findings: list[str]
    passage: str
    is_nearest: bool = Field(description="The passage only has the most words in common.")
    page: str | None
    sheet: int | None


@router.post("/evidence")
def evidence(session: Current, cited: Cited) -> Evidence:
    """The citation's direct quote in the source, what it was drafted from, or the nearest words."""
    snapshot = session.snapshot(cited.revision)
    key = snapshot.catalogue.resolve(cited.key)
    statements = (_statement_at(snapshot, key, point) for point in cited.points)
    statement = next(filter(None, statements), None)
    checks, status, found, nearest = [], None, None, None
    if statement:
        checks = [check for check in snapshot.checker.checks(statement) if check.key == key]
        status = Verdict(statement.chapter.file.place(0), checks).status if checks else None
        found = next((check for check in checks if check.passage), None)
        nearest = None if found else _nearest(snapshot, key, statement)
    best = found or nearest or Check("")
    return Evidence(
        source=describe_source(session, snapshot, key),
        status=status,
        findings=[check.message for check in checks],
        passage=best.passage,
        is_nearest=nearest is not None,
        page=best.page,
        sheet=best.sheet,
    )


def _statement_at(snapshot: Snapshot, key: str, point: Point) -> Statement | None:
    chapter, offset = locate(snapshot, point)
    if offset is None:
        return None
    near = [
        statement
        for statement in snapshot.statements
        if statement.chapter is chapter and _distance(statement, offset) <= _MOVED
        if _citations_of(snapshot, key, statement)
    ]
    return min(near, key=lambda statement: _distance(statement, offset), default=None)


def _citations_of(snapshot: Snapshot, key: str, statement: Statement) -> list[Citation]:
    owners = snapshot.loaded.bibliography.owners
    return [citation for citation in statement.citations if key in owners(citation.key)]


def _distance(statement: Statement, offset: int) -> int:
    return max(statement.start - offset, offset + 1 - statement.end, 0)


def _nearest(snapshot: Snapshot, key: str, statement: Statement) -> Check | None:
    """On the pages that the citation names, if the source has them."""
    checker = snapshot.checker
    pages = cited_pages(_citations_of(snapshot, key, statement)[0].suffix)
    with (
        contextlib.suppress(InputError),
        PassageIndex(snapshot.loaded.root, name="hovered") as index,
    ):
        index.update(checker.best_texts(key))
        every = index.passages([key])
        ranked = index.search(statement.sentence, [key], len(every))
        cited = [p for p in [*ranked, *every] if pages and p.page and p.page in pages]
        for passage in cited or ranked:
            return Check("", passage=passage.text, page=passage.page, sheet=passage.sheet)
    return None
