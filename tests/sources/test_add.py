"""`add` registers a work by what the services, its page or its PDF say, and never by a guess."""

import json

import pytest
from documents import article, pdf_of
from support import SOURCES

from thesis_cite.sources.identifying import IdentifierKind, parse_identifier

DUNES = {
    "DOI": "10.5555/dunes",
    "type": "journal-article",
    "title": "How dunes move inland",
    "container-title": "Coastal Notes",
    "author": [{"family": "Ek", "given": "Ann"}],
    "issued": {"date-parts": [[2001]]},
}


def added(work):
    return json.loads(work.run("list", "--format", "json").stdout)[-1]


@pytest.mark.parametrize(
    ("written", "kind", "value"),
    [
        ("https://dx.doi.org/10.5555/A%2Fb?via=x", IdentifierKind.DOI, "10.5555/A/b"),
        ("DOI: 10.5555/a.", IdentifierKind.DOI, "10.5555/a"),
        ("arXiv:2101.00001v2", IdentifierKind.ARXIV, "2101.00001"),
        ("https://arxiv.org/pdf/hep-th/9901001v1.pdf", IdentifierKind.ARXIV, "hep-th/9901001"),
        ("ISBN 978-0-306-40615-7", IdentifierKind.ISBN, "9780306406157"),
        ("080442957x", IdentifierKind.ISBN, "080442957X"),
        ("PMID: 123456", IdentifierKind.PUBMED, "123456"),
        ("https://pmc.ncbi.nlm.nih.gov/articles/PMC77/", IdentifierKind.PUBMED, "PMC77"),
        ("coast.test/dunes", IdentifierKind.URL, "https://coast.test/dunes"),
    ],
)
def test_identifiers_in_their_spellings(written, kind, value):
    assert parse_identifier(written) == (kind, value)


def test_a_doi_is_added_once_and_prints(work, serve):
    server = serve({"/doi/10.5555/dunes": DUNES})
    assert work.thesis("A.").run("add", "10.5555/dunes").stdout == "<cite_005>\n"
    assert work.run("add", "doi:10.5555/DUNES", "10.5555/marsh").stdout.split() == [
        "<cite_005>",
        "<cite_001>",
    ]
    assert len(server.requests) == 1 and work.read("references.yaml").startswith(SOURCES)
    assert "Ek, A. (2001). How dunes move inland." in work.write({"a.md": "<cite_005>"}).text()


def test_an_isbn_is_known_in_its_short_and_its_long_form(work, serve):
    book = {"title": "Sand", "authors": [{"name": "Ann Ek"}], "publish_date": "1999"}
    serve({"/openlibrary*": {"ISBN:9780306406157": book}})
    assert work.run("add", "9780306406157").stdout == work.run("add", "0-306-40615-2").stdout
    assert "check digit" in work.run("add", "9780306406158", status=1).stderr


def test_one_unknown_identifier_or_an_outage_adds_nothing(work, serve):
    serve({"/doi/10.5555/dunes": DUNES, "/doi/10.5555/down": 503})
    work.thesis("A.")
    fault = work.run("add", "10.5555/dunes", "10.5555/no", status=1).stderr
    assert fault.startswith("references.yaml: ") and "not found" in fault
    assert "could not ask" in work.run("add", "10.5555/dunes", "10.5555/down", status=2).stderr
    assert "no identifier" in work.run("add", "dunes", status=2).stderr
    assert work.read("references.yaml") == SOURCES


def test_a_page_is_read_by_its_tags(work, serve):
    page = """<title>Ignored</title><meta property="og:title" content="Tides &amp; *us* | Coast">
    <meta property="og:site_name" content="Coast"><meta name="author" content="Ann Ek">
    <meta property="article:published_time" content="2020-03-05T10:00:00Z">"""
    server = serve({"/news": page})
    work.run("add", f"{server.url}/news", status=2)
    assert not server.requests, "a private address is not asked"
    server.allow_links()
    work.run("add", f"{server.url}/gone", status=1)
    work.run("add", f"{server.url}/news")
    assert (
        "Ek, A. (2020, March 5). Tides & *us*. Coast." in work.write({"a.md": "<cite_001>"}).text()
    )


def test_a_byline_and_an_http_date_are_read(work, serve):
    page = """<title>Tides</title><meta name="author" content="By Ann Ek">
    <meta name="date" content="Tue, 03 Mar 2020 10:00:00 GMT">"""
    work.run("add", f"{serve({'/news': page}).allow_links().url}/news")
    assert "Ek, A. (2020, March 3). Tides." in work.write({"a.md": "<cite_001>"}).text()


def test_a_publishers_page_gives_way_to_the_record_of_its_doi(work, serve):
    page = '<title>Dunes</title><meta name="citation_doi" content="10.5555/dunes">'
    server = serve({"/paper": page, "/doi/10.5555/dunes": DUNES}).allow_links()
    work.run("add", f"{server.url}/paper")
    assert added(work)["title"] == DUNES["title"]


def test_a_pdf_is_known_by_its_own_doi_not_by_one_that_it_cites(work, serve):
    other = DUNES | {"DOI": "10.5555/reefs", "title": "Reefs of the north"}
    serve({"/doi/10.5555/dunes": DUNES, "/doi/10.5555/reefs": other})
    pdf = article(DUNES["title"], "A reply to (doi:10.5555/reefs). This is 10.5555/dunes.")
    work.write({"paper.pdf": pdf}).run("add", "paper.pdf")
    assert added(work)["DOI"] == "10.5555/dunes"
    assert [(work.folder / n).read_bytes() for n in ("paper.pdf", "sources/cite_001.pdf")] == [
        pdf
    ] * 2


def test_a_pdf_without_a_doi_gets_its_headline_and_a_warning(work):
    work.write({"paper.pdf": article("Grass on young dunes", "By Ann Ek, in the year 2003.")})
    assert "Check and complete" in work.run("add", "paper.pdf").stderr
    assert added(work)["title"] == "Grass on young dunes"
    assert work.run("add", "paper.pdf").stdout == "<cite_001>\n"


def test_a_pdf_is_not_taken_for_a_work_in_its_reference_list(work, serve):
    serve({"/doi/10.5555/dunes": DUNES})
    cited = f"Ek, A. (2001). {DUNES['title']}. Coastal Notes. doi:10.5555/dunes"
    work.write({"paper.pdf": article("Grass on young sand", cited)}).run("add", "paper.pdf")
    assert added(work)["title"] == "Grass on young sand"


def test_two_pdfs_with_one_headline_are_two_works(work):
    work.write({f"{n}.pdf": article("Annual Report", f"Of harbour number {n}.") for n in "123"})
    assert work.run("add", "1.pdf", "2.pdf").stdout.split() == ["<cite_001>", "<cite_002>"]
    assert work.run("add", "3.pdf", "2.pdf").stdout.split() == ["<cite_003>", "<cite_002>"]


def test_an_entry_that_is_only_an_address_is_completed(work, serve):
    server = serve({"/doi/10.5555/dunes": 503})
    work.write({"references.yaml": "- {id: cite_001, type: document, DOI: 10.5555/dunes}\n"})
    assert "only an address" in work.run("add", "10.5555/dunes").stderr
    server.route("/doi/10.5555/dunes", DUNES)
    assert work.run("add", "10.5555/dunes").stdout == "<cite_001>\n"
    assert (added(work)["title"], added(work)["type"]) == (DUNES["title"], "article-journal")


def test_of_a_models_reading_only_what_the_page_holds_is_kept(work, serve):
    answer = {
        "authors": ["Ek, Ann", "Ghost, Guy"],
        "year": "2003",
        "type": "report",
        "container": "Nature",
        "publisher": "",
    }
    titles = iter(["A survey of wind", "Grass on young dunes"])
    serve().model(lambda *_: answer | {"title": next(titles)})
    work.write({"paper.pdf": article("Grass on young dunes", "By Ann Ek, in the year 2003.")})
    work.run("add", "paper.pdf")
    assert added(work) == {
        "id": "cite_001",
        "type": "report",
        "title": "Grass on young dunes",
        "author": [{"family": "Ek", "given": "Ann"}],
        "issued": {"date-parts": [[2003]]},
    }


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"<html>Log in", "not a PDF"), (b"%PDF-1.7 cut", "damaged"), (pdf_of("#rect()"), "scan")],
    ids=["page", "cut", "scan"],
)
def test_a_pdf_that_cannot_be_read_names_the_cause(work, data, cause):
    assert cause in work.write({"x.pdf": data}).run("add", "x.pdf", status=1).stderr
