"""Choosing a passage, having a change proposed, and approving it."""

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from thesis_cite.core.cache import digest
from thesis_cite.core.diagnostics import ThesisCiteError, UsageError, shorten
from thesis_cite.core.files import Conflict
from thesis_cite.core.text import encodable
from thesis_cite.drafting import rewriting
from thesis_cite.drafting.author import Author
from thesis_cite.markdown.edits import Edit
from thesis_cite.markdown.prose import plain
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.project.loading import Project
from thesis_cite.ui.preview.routes import Body, Current, Point, Written, locate
from thesis_cite.ui.preview.session import Piece, Proposal, Stale, word_diff
from thesis_cite.ui.preview.snapshot import related_blocks

router = APIRouter()

_EXCERPT = 140


class Selected(Body):
    revision: int
    start: Point
    end: Point


class Passage(Body):
    file: str
    start: int = Field(description="In characters, with composed accents and LF line ends.", ge=0)
    end: int = Field(ge=0)
    digest: str = Field(description="Of the file as it was.")


class Related(BaseModel):
    block: int
    text: str


class Selection(BaseModel):
    passage: Passage
    line: int | None
    text: str
    related: list[Related]
    remark: str = ""


class Request(Body):
    passage: Passage
    instruction: str | None = Field(None, description="For the model.", max_length=4000)
    text: str | None = Field(
        None, description="The writer's own words, in place of an instruction."
    )


class Proposed(BaseModel):
    id: str
    diff: list[Piece]


@router.post("/selections")
def select(session: Current, selected: Selected) -> Selection:
    """Return the markdown between two points of the page, and the paragraphs related to it."""
    snapshot = session.snapshot(selected.revision)
    chapter, start = locate(snapshot, selected.start)
    last_chapter, end = locate(snapshot, selected.end, is_end=True)
    if start is None or end is None:
        raise UsageError("this text was not found in the markdown", "Change it in your editor.")
    if last_chapter is not chapter or start >= end:
        raise UsageError("this is not one passage of one file", "Select within one chapter.")
    start, end = rewriting.whole_span(chapter, start, end)
    file, text = chapter.file, chapter.text[start:end]
    passage = Passage(file=file.name, start=start, end=end, digest=digest(file.data))
    selection = Selection(passage=passage, line=file.place(start).line, text=text, related=[])
    own = range(selected.start.block, selected.end.block + 1)
    try:
        selection.related = [
            Related(block=number, text=shorten(snapshot.blocks[number].text, _EXCERPT))
            for number in related_blocks(snapshot, plain(text), own)
        ]
    except ThesisCiteError as error:
        selection.remark = f"Related passages were not looked for: {error.message}."
    return selection


@router.post("/edits", status_code=201)
def propose(session: Current, request: Request) -> Proposed:
    """Return a change as a diff, unwritten. A model's text must pass the guard of `edit`."""
    project, passage = session.project(), request.passage
    chapter = _chapter_of(project, passage)
    if request.instruction is not None and request.text is None:
        proposal = _by_model(project, chapter, passage, request.instruction)
    elif request.text is not None and request.instruction is None:
        proposal = Proposal(chapter, Edit(passage.start, passage.end, _storable(request.text)))
    else:
        raise UsageError("the request is unclear", "Give either an instruction or a text.")
    proposal.changes().changes()  # what cannot be written is refused now
    start, end, text = proposal.edit
    diff = word_diff(chapter.text[start:end], text)
    return Proposed(id=session.add_proposal(proposal), diff=diff)


@router.post("/edits/{name}/approve")
def approve(session: Current, name: str) -> Written:
    """Write exactly the proposed span. Answer 409 if the file has changed since."""
    proposal = _find(session, name)
    try:
        version = proposal.changes().save(session.project(), "edit", proposal.model)
    except Conflict:
        raise Stale(proposal.chapter.file.name) from None
    session.proposals.pop(name, None)
    return Written.of(version)


@router.delete("/edits/{name}", status_code=204)
def reject(session: Current, name: str) -> None:
    _find(session, name)
    session.proposals.pop(name, None)


def _find(session: Current, name: str) -> Proposal:
    if (proposal := session.proposals.get(name)) is None:
        raise HTTPException(404, "the server no longer holds this change: propose it again")
    return proposal


def _chapter_of(project: Project, passage: Passage) -> Syntax:
    for chapter in project.chapters:
        is_named = chapter.file.name == passage.file and not chapter.is_settings
        if is_named and digest(chapter.file.data) == passage.digest:
            if not passage.start <= passage.end <= len(chapter.text):
                raise UsageError("the span is not in the file", "Take it from /api/selections.")
            return chapter
    raise Stale(passage.file)


def _by_model(project: Project, chapter: Syntax, passage: Passage, instruction: str) -> Proposal:
    span = rewriting.whole_span(chapter, passage.start, passage.end)
    author = Author.of(project, fresh=True)
    text = rewriting.edit(chapter, span, instruction, author)
    return Proposal(chapter, Edit(*span, text), author.model.name)


def _storable(text: str) -> str:
    """Remove what JSON can carry but no text file can: NULs, and halves of surrogate pairs."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    return encodable(text)
