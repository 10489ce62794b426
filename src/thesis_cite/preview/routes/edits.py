"""Choosing a passage, having a change proposed, and approving it."""

from collections.abc import Sequence

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from thesis_cite.diagnostics import ThesisCiteError, UsageError
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.drafting import rewriting
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.guard import count_words
from thesis_cite.editing.versions import save
from thesis_cite.evidence.embeddings import embedder_for
from thesis_cite.evidence.fulltext import FullText, Kind, Page
from thesis_cite.evidence.index import PassageIndex
from thesis_cite.manuscript.edits import Edit
from thesis_cite.manuscript.prose import plain
from thesis_cite.preview.mapping import Block
from thesis_cite.preview.proposals import Proposal
from thesis_cite.preview.routes.shared import Body, Current, Piece, Written, pieces
from thesis_cite.preview.session import Stale
from thesis_cite.preview.snapshot import Snapshot
from thesis_cite.storage.cache import digest

router = APIRouter()

_RELATED = 3
_FEWEST_WORDS = 8


class Point(Body):
    block: int = Field(ge=0)
    before: str = Field(
        description="The paragraph's text up to here; U+FFFC for each citation.", max_length=50_000
    )
    after: str = Field(max_length=50_000)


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
    """The markdown behind two points of the page, and the paragraphs that are related to it."""
    snapshot = session.snapshot(selected.revision)
    if max(selected.start.block, selected.end.block) >= len(snapshot.blocks):
        raise Stale
    first, last = snapshot.blocks[selected.start.block], snapshot.blocks[selected.end.block]
    chapter = first.chapter
    start = first.offset(selected.start.before, selected.start.after, is_end=False)
    end = last.offset(selected.end.before, selected.end.after, is_end=True)
    if last.chapter is not chapter or start >= end:
        raise UsageError("this is not one passage of one file", "Select within one chapter.")
    start, end = rewriting.whole_span(chapter, start, end)
    file, text = chapter.file, chapter.text[start:end]
    passage = Passage(file=file.name, start=start, end=end, digest=digest(file.data))
    selection = Selection(passage=passage, line=file.place(start).line, text=text, related=[])
    own = range(selected.start.block, selected.end.block + 1)
    try:
        selection.related = _related(snapshot, plain(text), [snapshot.blocks[n] for n in own])
    except ThesisCiteError as error:
        selection.remark = f"Related passages were not looked for: {error.message}."
    return selection


@router.post("/edits", status_code=201)
def propose(session: Current, request: Request) -> Proposed:
    """Writes nothing. A model's text is under the guard of `thesis-cite edit`."""
    project, passage = session.project(), request.passage
    chapter = next(
        (c for c in project.chapters if c.file.name == passage.file and not c.is_settings), None
    )
    if chapter is None or digest(chapter.file.data) != passage.digest:
        raise Stale
    if (request.instruction is None) == (
        request.text is None
    ) or not passage.start <= passage.end <= len(chapter.text):
        raise UsageError("the request is unclear", "Give a span, and an instruction or a text.")
    if request.text is None:
        span, author = (
            rewriting.whole_span(chapter, passage.start, passage.end),
            Author.of(project, fresh=True),
        )
        text = rewriting.edit(chapter, span, request.instruction or "", author)
        proposal = Proposal(chapter, Edit(*span, text), author.model.name)
    else:
        text = (
            request.text.replace("\r\n", "\n").replace("\0", "").encode(errors="replace").decode()
        )
        proposal = Proposal(chapter, Edit(passage.start, passage.end, text))
    proposal.changes()
    old = chapter.text[proposal.edit.start : proposal.edit.end]
    return Proposed(id=session.proposals.add(proposal), diff=pieces(old, text))


@router.post("/edits/{name}/approve")
def approve(session: Current, name: str) -> Written:
    """Writes exactly that span. 409 if the file has changed since."""
    proposal = _take(session, name)
    if not (changes := proposal.changes()):
        return Written(version=None)
    return Written(
        version=save(session.project(), "edit", changes.changes(), proposal.model).number
    )


@router.delete("/edits/{name}", status_code=204)
def reject(session: Current, name: str) -> None:
    _take(session, name)


def _take(session: Current, name: str) -> Proposal:
    try:
        return session.proposals.take(name)
    except KeyError:
        raise HTTPException(404, "there is no such proposal") from None


def _related(snapshot: Snapshot, text: str, own: Sequence[Block]) -> list[Related]:
    """A paragraph's key is its content, so the index cuts and embeds only those that changed."""
    blocks = {
        digest(b.text): n
        for n, b in enumerate(snapshot.blocks)
        if count_words(b.text) >= _FEWEST_WORDS
    }
    texts = [
        FullText(key, Kind.TEXT, None, (Page(snapshot.blocks[n].text),), key)
        for key, n in blocks.items()
    ]
    others = [key for key, number in blocks.items() if snapshot.blocks[number] not in own]
    project = snapshot.loaded
    with PassageIndex(project.root, embedder_for(project), "paragraphs") as index:
        index.update(texts)
        keys = dict.fromkeys(passage.key for passage in index.search(text, others, 3 * _RELATED))
    numbers = [blocks[key] for key in keys][:_RELATED]
    return [Related(block=n, text=shorten(snapshot.blocks[n].text, 140)) for n in numbers]
