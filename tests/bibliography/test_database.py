import json

import pytest
from bibliography.reading import read


def database(folder, metadata=None, **fields):
    body = {"citations": [{"id": "a", "title": "T"} | fields], "metadata": metadata}
    return read(folder, "citation_database.json", json.dumps(body))


@pytest.mark.parametrize(
    ("authors", "names"),
    [
        (["Ek", "Toye Scott"], [("Ek",), ("Toye Scott",)]),
        (["Ek", "Edward L.", "Lu", "Xan"], [("Ek", "Edward L."), ("Lu", "Xan")]),
        (["Ek", "Elinor", "et al."], [("Ek", "Elinor"), ("others",)]),
        (["Ek", "Martin"], [("Ek",), ("Martin",)]),
        (["Ek A.", "Lu B."], [("Ek", "A."), ("Lu", "B.")]),
        (["World Bank", "tides.org"], [("World Bank",), ("tides.org",)]),
    ],
)
def test_names_are_paired_only_on_evidence(tmp_path, authors, names):
    found = database(tmp_path, authors=authors)["a"].csl["author"]
    assert [tuple(name.values()) for name in found] == names


def test_an_index_gives_surnames_only(tmp_path):
    found = database(tmp_path, authors=["Ek", "David"], api_source="Crossref")
    assert found["a"].csl["author"] == [{"family": "Ek"}, {"family": "David"}]


def test_a_book_in_a_journal_is_a_chapter(tmp_path):
    csl = database(tmp_path, source_type="book", journal="A &amp; B", language="german")["a"].csl
    assert (csl["type"], csl["container-title"], csl["language"]) == ("chapter", "A & B", "de")


@pytest.mark.parametrize(
    ("style", "language", "expected"),
    [
        ("APA 7th", "german", ("apa", "de")),
        ("IEEE", "en-GB", ("ieee", "en-GB")),
        ("?", 1, (None, None)),
    ],
)
def test_metadata_gives_style_and_language(tmp_path, style, language, expected):
    found = database(tmp_path, {"citation_style": style, "thesis_language": language})
    assert (found.style, found.lang) == expected
