import pytest
from bibliography.reading import from_entries, read, source

from thesis_cite.bibliography.checks import check_sources
from thesis_cite.bibliography.identity import same_work

BOOK = {"id": "a", "type": "book", "title": "Tides", "author": "Ek, Bo", "issued": 1776}
PAGE = {"type": "webpage"}
CHAPTER = {"type": "chapter", "DOI": "10.5555/book"}


@pytest.mark.parametrize(
    ("change", "codes"),
    [
        ({}, []),
        ({"issued": "n.d."}, []),
        ({"author": None, "editor": "Ek, Bo"}, []),
        ({"URL": "https://counterexample.com/xxxxl"}, []),
        ({"issued": None}, ["incomplete-source"]),
        ({"title": {"a": "b"}}, ["invalid-source"]),
        ({"title": None, "author": None}, ["invalid-source"]),
        ({"DOI": "10.XXXXX/1"}, ["placeholder-source"]),
        ({"URL": "https://www.example.com/a"}, ["placeholder-source"]),
    ],
)
def test_only_a_cited_entry_is_checked(change, codes):
    bibliography = from_entries(BOOK | change)
    assert [d.code for d in check_sources(bibliography, {"a", "absent"})] == codes
    assert check_sources(bibliography, ()) == []


def test_one_id_for_two_works_is_placed_at_the_later_entry(tmp_path):
    entry = "- {{id: a, title: {}, author: Ek, issued: 2000}}\n".format
    found = read(tmp_path, "r.yaml", entry("Tides") + entry("Tides") + entry("Kelp"))
    assert [(d.code, d.line) for d in check_sources(found, ["a"])] == [("duplicate-id", 3)]
    assert found["a"].csl["title"] == "Tides"


def test_one_bibtex_key_for_two_works(tmp_path):
    entry = "@book{{a, title = {{{}}}, author = {{Ek}}, year = 2000}}\n".format
    found = read(tmp_path, "r.bib", entry("Tides") + entry("Kelp"))
    assert [(d.code, d.line) for d in check_sources(found, ["a"])] == [("duplicate-id", 2)]


def test_one_work_under_two_ids_warns_when_both_are_cited():
    bibliography = from_entries(BOOK, BOOK | {"id": "b"})
    assert check_sources(bibliography, ["b"]) == []
    (fault,) = check_sources(bibliography, ["b", "a"])
    assert (fault.code, fault.message) == ("duplicate-source", 'b is the same work as a, "Tides"')


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({"DOI": "10.5555/AB"}, {"title": "Other", "URL": "http://dx.doi.org/10.5555/ab"}, True),
        ({"URL": "http://www.a.org/x/?utm_id=1"}, {"title": "B", "URL": "https://a.org/x#y"}, True),
        ({"author": "Müller, Eva"}, {"title": "<i>TIDES</i>.", "author": "E. Muller"}, True),
        ({"edition": "2nd ed."}, {"edition": "Second"}, True),
        ({"URL": "a.org/?id=1"}, {"title": "B", "URL": "a.org/?id=2"}, False),
        ({"URL": "a.org"}, {"title": "B", "URL": "a.org"}, False),
        ({"DOI": "10.5555/a"}, {"DOI": "10.5555/b"}, False),
        ({}, {"edition": 2}, False),
        ({}, {"issued": 1777}, False),
        ({"volume": 1}, {"volume": 2}, False),
        ({"title": "C"}, {"title": "C#"}, False),
        (CHAPTER, CHAPTER | {"title": "Kelp"}, False),
        ({"number": "VI ZR 1/20"}, {"number": "VI ZR 2/20"}, False),
        ({"number": "No. 07"}, {"number": "7"}, True),
        ({"version": "1.2"}, {"version": "1.3"}, False),
        ({"translator": "Oz, Al"}, {"translator": "Um, Cy"}, False),
        ({"ISBN": "11", "publisher": "Dune"}, {"ISBN": "22", "publisher": "Reef"}, False),
        ({"ISBN": "11", "publisher": "Dune"}, {"ISBN": "22", "publisher": "Dune Press"}, True),
        ({"type": "thesis"}, {"type": "article-journal"}, False),
        ({"issued": "1776-01"}, {"issued": "1776-07"}, True),
        ({"URL": "a.org/abs/1"}, {"URL": "a.org/pdf/1"}, True),
        ({"issued": "1776-01", "URL": "a.org/1"}, {"issued": "1776-07", "URL": "a.org/2"}, False),
        ({"collection-number": 23}, {"collection-number": 24}, False),
        ({"volume": 3, "page": "10"}, {"volume": 3, "page": "910-11"}, False),
        ({"volume": 3, "page": "1-12"}, {"volume": 3, "page": "910"}, True),
        (PAGE | {"URL": "a.org/?p=1"}, PAGE | {"URL": "a.org/?p=2"}, False),
        (PAGE | {"issued": "1776-01-02"}, PAGE | {"issued": "1776-07"}, False),
        (PAGE | {"issued": "1776-01-02"}, PAGE, True),
        (PAGE | {"URL": "a.org/1"}, PAGE | {"URL": "a.org/2"}, False),
        (PAGE | {"URL": "a.org/1"}, PAGE | {"URL": "mirror.org/2"}, True),
        ({"author": "Kılıç, Bo"}, {"author": "Kilic, Bo"}, True),
        ({"author": "Ødegård, Bo"}, {"author": "Odegard, Bo"}, True),
    ],
)
def test_same_work(one, other, same):
    first, second = source(**BOOK | one).csl, source(**BOOK | other).csl
    assert same_work(first, second) is same_work(second, first) is same
