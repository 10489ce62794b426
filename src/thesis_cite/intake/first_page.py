"""Which work a PDF is: by an identifier that it prints, else by what its first page says."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate, islice
from typing import Literal

from pydantic import BaseModel, Field
from rapidfuzz import fuzz

from thesis_cite.bibliography import Csl
from thesis_cite.bibliography.text import fold
from thesis_cite.evidence.pdf import Pdf
from thesis_cite.evidence.titles import prints_title
from thesis_cite.intake.identifiers import ARXIV_ID, Identifier, Kind

PAGES = 3

_MOST_IDENTIFIERS = 4
_TITLE_LINES = 8
_LIKENESS = 92
# A footnote's mark, or a Greek letter that the font does not name.
_STRAY_SIGNS = 4
_SUBTITLE = re.compile(r"[:?]\s|\s[-–]\s|—")
_DOI = re.compile(r"\b10\.\d{4,9}/\s?(?:[^\s\"<>]|(?<=[./_\xad-])\n(?=[a-z\d]))+")
_ARXIV = re.compile(rf"arXiv:({ARXIV_ID})")


class FirstPage(BaseModel):
    title: str
    authors: list[str] = Field(description='Each as "Family, Given", or an organisation')
    year: str = Field(description="Empty if the page gives none")
    type: Literal["article-journal", "paper-conference", "chapter", "book", "report", "thesis"]
    container: str = Field(description="The journal, the proceedings or the book; else empty")
    publisher: str


#: Puts a question to a model: a prompt's name, the data, the answer's type and its check.
Ask = Callable[
    [str, Mapping[str, object], type[FirstPage], Callable[[FirstPage], str | None]], FirstPage
]


def printed_identifiers(pdf: Pdf) -> list[Identifier]:
    """Some may belong to works that it cites."""
    found = (each for text in (*pdf.metadata.values(), *pdf.pages) for each in _identifiers(text))
    return list(islice(dict.fromkeys(found), _MOST_IDENTIFIERS))


def _identifiers(text: str) -> Iterator[Identifier]:
    for match in _DOI.finditer(text):
        # After a full stop, the next line may go on with the DOI or begin a sentence.
        for written in (match[0], re.sub(r"\.\n.*", "", match[0], flags=re.DOTALL)):
            doi = re.sub(r"\s", "", written).replace("\xad", "-").rstrip(".,;:]")
            yield Identifier(Kind.DOI, doi.removesuffix(")" * (doi.count(")") > doi.count("("))))
    yield from (Identifier(Kind.ARXIV, match[1]) for match in _ARXIV.finditer(text))


def is_titled(pdf: Pdf, title: str) -> bool:
    """A work's own title has lines to itself. That of a work which it cites runs on in a line."""
    wanted = _with_main_title(title)
    for lines in (page.split("\n") for page in pdf.pages):
        for start in range(len(lines)):
            blocks = accumulate(lines[start : start + _TITLE_LINES], "{} {}".format)
            for printed in (form for block in blocks for form in _with_main_title(block)):
                near = (w for w in wanted if abs(len(w) - len(printed)) <= _STRAY_SIGNS)
                if any(fuzz.ratio(w, printed) >= _LIKENESS for w in near):
                    return True
    return False


def _with_main_title(title: str) -> set[str]:
    main = _SUBTITLE.split(title)[0]
    return {fold(title), fold(main) if len(main.split()) > 2 else ""} - {""}


def read_by_rule(pdf: Pdf) -> Csl:
    """A file's properties often name a template or a secretary, so the page must agree."""
    stated = pdf.metadata.get("title", "")
    is_printed = len(stated.split()) > 1 and prints_title(pdf.pages, stated)
    title = stated if is_printed and fold(stated) != fold(pdf.headline) else pdf.headline
    author = re.sub("[{}]", "", pdf.metadata.get("author", ""))
    return {"title": title, "author": author if _prints_names(pdf, author) else ""}


def read_by_model(pdf: Pdf, ask: Ask) -> Csl:
    """Only what the pages hold is kept. Raises BadAnswer."""

    def check(answer: FirstPage) -> str | None:
        return None if prints_title(pdf.pages, answer.title) else "that title is not on the pages"

    pages = {"pages": [page[:3000] for page in pdf.pages]}
    answer = ask("first-page", pages, FirstPage, check)
    text = fold(" ".join(pdf.pages))
    given = {
        "issued": answer.year,
        "container-title": answer.container,
        "publisher": answer.publisher,
    }
    return {
        "type": answer.type,
        "title": answer.title,
        "author": [name for name in answer.authors if _prints_names(pdf, name)],
    } | {field: value for field, value in given.items() if fold(value) in text}


def _prints_names(pdf: Pdf, names: str) -> bool:
    text = fold(" ".join(pdf.pages))
    return all(fold(word) in text for word in re.findall(r"\w{2,}", names) if word != "and")
