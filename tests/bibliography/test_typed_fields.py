import datetime

import pytest
from bibliography.reading import from_entries, source

ANN, BO = {"family": "Smith", "given": "Ann"}, {"family": "Jones", "given": "Bo"}


@pytest.mark.parametrize(
    ("typed", "parts"),
    [
        (1776, [[1776]]),
        ("2019-03-05", [[2019, 3, 5]]),
        (datetime.date(2019, 3, 5), [[2019, 3, 5]]),
        ("2019-03-05T10:00:00Z", [[2019, 3, 5]]),
        ("5.3.2019", [[2019, 3, 5]]),
        ("March 2019", [[2019, 3]]),
        ("Mar. 5th, 2019", [[2019, 3, 5]]),
        ("5. März 2019", [[2019, 3, 5]]),
        ("Spring 2019", [[2019, 13]]),
        ("2020a", [[2020]]),
        ([2019], [[2019]]),
        ("[2019]", [[2019]]),
        ("2019–2021", [[2019], [2021]]),
        ("2019/20", [[2019], [2020]]),
        ("2011-12", [[2011, 12]]),
        ("2019-03/2020-04", [[2019, 3], [2020, 4]]),
        ("01/02/2024", [[2024]]),
        ("25/02/2024", [[2024, 2, 25]]),
        ("02/25/2024", [[2024, 2, 25]]),
        ({"year": "2019", "month": "3"}, [[2019, 3]]),
        ([{"year": 2019, "season": 1}, {"year": 2020}], [[2019, 13], [2020]]),
        ({"date-parts": [2019, 3]}, [[2019, 3]]),
        ({"date-parts": [["2019", None]]}, [[2019]]),
        ({"raw": "2019-03"}, [[2019, 3]]),
    ],
)
def test_dates(typed, parts):
    assert source(issued=typed).csl["issued"] == {"date-parts": parts}


def test_words_for_a_date_are_printed_as_typed():
    assert source(year="in press").csl["issued"] == {"literal": "in press"}


@pytest.mark.parametrize(
    ("typed", "undated"), [("n.d.", True), ("o. J.", True), ({"date-parts": [[None]]}, False)]
)
def test_no_date_is_valid(typed, undated):
    found = source(issued=typed)
    assert ("issued" in found.csl, found.problems, found.undated) == (False, (), undated)


@pytest.mark.parametrize("typed", ["2019-02-30", "20199", {"date-parts": [[2019, 40]]}])
def test_an_impossible_date_is_a_problem(typed):
    assert "does not exist" in source(issued=typed).problems[0]


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("Smith, Ann and Jones, Bo", [ANN, BO]),
        ("Ann Smith; Bo Jones", [ANN, BO]),
        ("Ann Smith, Bo Jones", [ANN, BO]),
        ("Ann Smith & Bo Jones", [ANN, BO]),
        (["Ann Smith", "Jones, Bo"], [ANN, BO]),
        ({"Family": "Smith", "first": "Ann"}, [ANN]),
        ("Ann Smith et al.", [ANN, {"literal": "others"}]),
        ("Smith, U. A.", [{"family": "Smith", "given": "U. A."}]),
        ("Smith, A., Jones, B.", [ANN | {"given": "A."}, BO | {"given": "B."}]),
        ("Smith AB, Jones B", [ANN | {"given": "A. B."}, BO | {"given": "B."}]),
        ("Smith, Ann, Jr.", [ANN | {"suffix": "Jr."}]),
        ("Jan van der Berg", [{"family": "van der Berg", "given": "Jan"}]),
        ("Bank, Ann", [{"family": "Bank", "given": "Ann"}]),
        ("Smith, Ann and World Bank", [ANN, {"literal": "World Bank"}]),
        ("Food and Agriculture Organization", [{"literal": "Food and Agriculture Organization"}]),
        ("Acme, Inc.", [{"literal": "Acme, Inc."}]),
        ("{Salt and Sand}", [{"literal": "Salt and Sand"}]),
    ],
)
def test_authors(typed, names):
    assert source(authors=typed).csl["author"] == names


@pytest.mark.parametrize(
    ("typed", "page"), [("pp. 3 - 5", "3-5"), ("S. 12–14", "12-14"), ("S12", "S12")]
)
def test_pages(typed, page):
    assert source(pages=typed).csl["page"] == page


@pytest.mark.parametrize("typed", ["https://doi.org/10.5555%2FAb", "doi: 10.5555/Ab", "10.5555/Ab"])
def test_a_doi_is_made_bare(typed):
    assert source(doi=typed).csl["DOI"] == "10.5555/Ab"


def test_other_field_names_a_numeric_id_and_a_listed_title():
    entry = {"ID": 7, "Title": ["Salt &amp; sand"], "journal": "Sea", "year": 2019, "url": "a.org"}
    assert from_entries(entry, {"title": "No ID"})["7"].csl == {
        "id": "7",
        "type": "article-journal",
        "title": "Salt & sand",
        "container-title": "Sea",
        "issued": {"date-parts": [[2019]]},
        "URL": "a.org",
    }


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"type": "journal-article"}, "article-journal"),
        ({"type": "Book", "journal": "Handbook"}, "chapter"),
        ({"type": "book", "container-title": "Works"}, "book"),
        ({"publisher": "Nord"}, "book"),
        ({"type": "whatever", "URL": "https://a.org"}, "webpage"),
        ({}, "document"),
    ],
)
def test_types(fields, kind):
    assert source(**fields).csl["type"] == kind
