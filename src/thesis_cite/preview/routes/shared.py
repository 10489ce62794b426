"""What all routes use."""

from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel, ConfigDict

from thesis_cite.preview.proposals import Mark, word_diff
from thesis_cite.preview.session import Session


def _session(request: Request) -> Session:
    session: Session = request.app.state.session
    return session


Current = Annotated[Session, Depends(_session)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Problem(BaseModel):
    error: str
    hint: str


class Written(BaseModel):
    version: int | None


class Piece(BaseModel):
    mark: Mark
    text: str


def pieces(old: str, new: str) -> list[Piece]:
    return [Piece(mark=mark, text=text) for mark, text in word_diff(old, new)]
