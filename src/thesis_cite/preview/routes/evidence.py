"""The passage of a source that stands behind a citation."""

import contextlib

from fastapi import APIRouter
from pydantic import BaseModel, Field

from thesis_cite.diagnostics import InputError
from thesis_cite.evidence.index import PassageIndex
from thesis_cite.preview.routes.shared import Body, Current, Point, locate
from thesis_cite.preview.routes.sources import Source, describe_source
from thesis_cite.preview.snapshot import Snapshot
from thesis_cite.verify.statements import Statement
from thesis_cite.verify.verdicts import Check, Status, Verdict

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
    status: Status | None = Field(description="None: the passage is only the nearest by its words.")
    findings: list[str]
    passage: str
    page: str | None
    sheet: int | None


@router.post("/evidence")
def evidence(session: Current, cited: Cited) -> Evidence:
    """The citation's direct quote in the source, what it was drafted from, or the nearest words."""
    snapshot = session.snapshot(cited.revision)
    key = snapshot.catalogue.resolve(cited.key)
    checks, status, best = [], None, Check("")
    statements = (_statement_at(snapshot, key, point) for point in cited.points)
    if statement := next(filter(None, statements), None):
        checks = [check for check in snapshot.checker.checks(statement) if check.key == key]
        status = Verdict(statement.chapter.file.place(0), checks).status if checks else None
        found = next((check for check in checks if check.passage), None)
        best = found or _nearest(snapshot, key, statement.sentence)
    return Evidence(
        source=describe_source(session, snapshot, key),
        status=status,
        findings=[check.message for check in checks],
        passage=best.passage,
        page=best.page,
        sheet=best.sheet,
    )


def _statement_at(snapshot: Snapshot, key: str, point: Point) -> Statement | None:
    chapter, offset = locate(snapshot, point)
    if offset is None:
        return None
    owners = snapshot.loaded.bibliography.owners
    near = [
        statement
        for statement in snapshot.statements
        if statement.chapter is chapter and _distance(statement, offset) <= _MOVED
        if any(key in owners(citation.key) for citation in statement.citations)
    ]
    return min(near, key=lambda statement: _distance(statement, offset), default=None)


def _distance(statement: Statement, offset: int) -> int:
    return max(statement.start - offset, offset + 1 - statement.end, 0)


def _nearest(snapshot: Snapshot, key: str, sentence: str) -> Check:
    checker = snapshot.checker
    text = checker.full_text(key)
    with (
        contextlib.suppress(InputError),
        PassageIndex(snapshot.loaded.root, name="hovered") as index,
    ):
        index.update(checker.excerpts(key) if isinstance(text, str) else [text])
        for passage in index.search(sentence, limit=1):
            return Check("", passage=passage.text, page=passage.page, sheet=passage.sheet)
    return Check("")
