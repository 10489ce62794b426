"""Open Library: books by their ISBN."""

import re

from thesis_cite.services import environment
from thesis_cite.services.catalogues.work import Work, dig, each, people, to_csl
from thesis_cite.services.http import Http, Service
from thesis_cite.services.wire import Reply

_BASE = "https://openlibrary.org/api/books.json"


class OpenLibrary:
    def __init__(self, http: Http) -> None:
        self._http = http
        self._service = Service(
            "Open Library",
            environment.address("THESIS_CITE_OPENLIBRARY_URL", _BASE),
            per_second=3 if environment.email() else 1,
            concurrency=1,
        )

    def work(self, isbn: str) -> Work | None:
        """Look up a book."""
        # An unknown ISBN is left out of the reply; a 404 would mean that the API has moved.
        digits = re.sub(r"[^0-9X]", "", re.sub(r"^\s*ISBN(?:-1[03])?", "", isbn.upper()))

        def read(reply: Reply) -> Work | None:
            books = reply.json()
            if not all(name.startswith("ISBN:") for name in books):
                raise ValueError("not a result")
            if not (book := books.get(f"ISBN:{digits}")):
                return None
            # The date is free text: "July 28, 2008", "c1987", "[1990?]".
            year = re.search(r"(?<!\d)\d{4}(?!\d)", str(book.get("publish_date")))
            fields = {
                "type": "book",
                "title": book.get("title"),
                "subtitle": book.get("subtitle"),
                "author": people(dig(author, "name") for author in each(book, "authors")),
                "publisher": dig(book, "publishers", 0, "name"),
                "publisher-place": dig(book, "publish_places", 0, "name"),
                "issued": year and year[0],
                "ISBN": digits,
            }
            return Work(to_csl(fields))

        if not digits:
            return None
        url = self._service.url("", {"bibkeys": f"ISBN:{digits}", "jscmd": "data"})
        return self._http.look_up(self._service, url, read)
