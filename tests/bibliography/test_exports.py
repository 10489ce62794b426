import contextlib
import json

import pytest
from bibliography.reading import PANDOC, printed_from, read
from hypothesis import given, settings
from hypothesis import strategies as st

from thesis_cite.bibliography.formats.exports import read_export
from thesis_cite.core.diagnostics import InputError

ARTICLES = {
    "ris": """Provider: a database

TY  - JOUR
ID  - 889
AU  - Berg, Ann
AU  - Tide Research Group
T1  - Salt marshes
of Europe.
JF  – Coast Letters
IS  -
VL  - 4
SP  - 10
EP  - 19
Y1  - 2019/03//
AB  - On salt.
L1  - file:///home/ann/salt.pdf
UR  - internal-pdf://salt.pdf     DO  - https://doi.org/10.5555/salt
ER  -
""",
    "nbib": """PMID- 123
DP  - 2019 Mar-Apr
VI  - 4
TI  - Salt marshes of
      Europe.
PG  - 10-19
LID - 10.5555/salt [doi]
AB  - On salt.
FAU - Berg, Ann
AU  - Berg A
CN  - Tide Research Group
JT  - Coast Letters
""",
    "xml": """<?xml version="1.0"?><xml><records><record><rec-number>7</rec-number>
<database path="/home/ann/lib.enl"/><ref-type name="Journal Article">17</ref-type>
<contributors><authors><author><style face="normal">Berg, Ann</style></author>
<author>Tide Research Group,</author></authors></contributors>
<titles><title>Salt marshes of Europe</title><secondary-title>Coast Letters</secondary-title>
</titles><pages>10-19</pages><volume>4</volume><abstract>On salt.</abstract>
<dates><year>2019</year><pub-dates><date>Mar</date></pub-dates></dates>
<electronic-resource-num>10.5555/salt</electronic-resource-num></record></records></xml>""",
    "enw": """%0 Journal Article
%A Berg, Ann
%A Tide Research Group
%T Salt marshes of Europe
%J Coast Letters
%V 4
%P 10-19
%D 2019
%8 March
%X On salt.
%R 10.5555/salt
""",
    "ciw": """FN Web of Science
VR 1.0
PT J
AU Berg, A
AF Berg, Ann
CA Tide Research Group
TI Salt marshes
   of Europe
SO Coast Letters
AB On salt.
PD MAR
PY 2019
VL 4
BP 10
EP 19
DI 10.5555/salt
UT WOS:0001
ER

EF
""",
    "bib": """@article{
  author = {Berg, Ann and Tide Research Group}, title = {Salt marshes of Europe},
  journal = {{Coast Letters}}, volume = 4, pages = {10--19}, year = 2019, month = mar,
  abstract = {On salt.}, doi = {10.5555/salt}, file = {/home/ann/salt.pdf},
  type = {Journal Article}, note = {ID: db_77}
}""",
    "json": """{"items": [{"itemType": "attachment", "title": "PDF"}, {
  "itemType": "journalArticle", "key": "ABCD2345", "version": 9, "title": "Salt marshes of Europe",
  "creators": [{"firstName": "Ann", "lastName": "Berg", "creatorType": "author"},
    {"name": "Tide Research Group", "creatorType": "author"}],
  "publicationTitle": "Coast Letters", "volume": "4", "pages": "10-19", "date": "3/2019",
  "abstractNote": "On salt.", "DOI": "10.5555/salt", "attachments": [{"path": "/home/ann"}]}]}""",
    "yaml": """- title: Salt marshes of Europe
  author: Berg, Ann; Tide Research Group
  journal: Coast Letters
  volume: 4
  page: 10-19
  issued: 2019-03
  abstract: On salt.
  DOI: 10.5555/salt
  URL: file:///home/ann/salt.pdf
""",
}
ARTICLE = {
    "id": "",
    "type": "article-journal",
    "author": [{"family": "Berg", "given": "Ann"}, {"literal": "Tide Research Group"}],
    "title": "Salt marshes of Europe",
    "container-title": "Coast Letters",
    "volume": "4",
    "page": "10-19",
    "issued": {"date-parts": [[2019, 3]]},
    "abstract": "On salt.",
    "DOI": "10.5555/salt",
}


def export(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return read_export(folder / name, PANDOC)


def ris(folder, lines, kind="JOUR"):
    return export(folder, "r.ris", f"TY  - {kind}\nTI  - Kelp\n{lines}\nER  -\n")


def titles(found):
    return [source.csl["title"] for source in found.sources]


@pytest.mark.parametrize("name", ["r.{}", "r.txt", "r.bib"])
@pytest.mark.parametrize("form", ARTICLES)
def test_every_format_gives_the_same_article_whatever_the_extension(tmp_path, form, name):
    text = ARTICLES[form].replace("\n", "\r\n")
    found = export(tmp_path, name.format(form), text, "utf-16")
    pmid = {"PMID": "123"} if form == "nbib" else {}
    assert ([source.csl for source in found.sources], found.faults) == ([ARTICLE | pmid], [])


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("King, Bo, Jr.", {"family": "King", "given": "Bo", "suffix": "Jr."}),
        ("King Jr, Bo", {"family": "King", "given": "Bo", "suffix": "Jr"}),
        ("King, Bo 3rd", {"family": "King", "given": "Bo", "suffix": "3rd"}),
        ("Petrov, IV", {"family": "Petrov", "given": "I. V."}),
        ("van der Berg, Anna Maria", {"family": "van der Berg", "given": "Anna Maria"}),
        ("Toye Scott, Ann Marie", {"family": "Toye Scott", "given": "Ann Marie"}),
        ("Berg C D", {"family": "Berg", "given": "C. D."}),
        ("Salt and Sand,", {"literal": "Salt and Sand"}),
        ("Ministry of Food, Fish and Kelp", {"literal": "Ministry of Food, Fish and Kelp"}),
    ],
)
def test_a_tag_holds_one_name(tmp_path, written, name):
    assert ris(tmp_path, f"AU  - {written}").sources[0].csl["author"] == [name]


def test_a_chapter_has_its_book_and_editors(tmp_path):
    csl = ris(tmp_path, "T2  - Shores\nA2  - Berg, Ann\nT3  - Seas\nET  - 2", "CHAP").sources[0].csl
    assert (csl["container-title"], csl["collection-title"]) == ("Shores", "Seas")
    assert (csl["type"], csl["editor"][0]["family"], csl["edition"]) == ("chapter", "Berg", "2")


def test_only_citation_keys_are_ids_and_repeats_stay(tmp_path):
    zotero = "http://zotero.org/users/1/items/ABCD2345"
    entries = [{"id": "a"}, {"id": "a"}, {}, {"id": zotero}, {"id": zotero, "citation-key": "b"}]
    found = export(tmp_path, "r.json", json.dumps([entry | {"title": "T"} for entry in entries]))
    assert [source.id for source in found.sources] == ["a", "a", "", "", "b"]
    assert export(tmp_path, "r.bib", "@book{12, title={T}}").sources[0].id == "12"


def test_aliases_come_along(tmp_path):
    found = export(tmp_path, "r.yaml", "- {id: cite_001, title: T, aliases: [berg]}")
    assert found.aliases == [("berg", "cite_001")]


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("r.bib", "@book{a, title={A}}\n@book{x, title={X}\n@book{b, title={B}}", 2),
        ("r.bib", "@book{a, title={A}}\n@book{x, title={X} year=1}\n@book{b, title={B}}", 2),
        ("r.ris", "TY  - BOOK\nTI  - A\nTY  - BOOK\nPY  - 2000\nTY  - BOOK\nTI  - B\n", 3),
        ("r.json", '[\n{"title": "A"},\n{"title" "X"},\n{"title": "B"}\n]', 3),
        ("r.json", '[{"title": "A"},\n7, {"title": "B"}]', 2),
        ("r.yaml", "- title: A\n- title: X: y\n- title: B\n", 2),
        (
            "r.xml",
            "<xml><records><record><titles><title>A</title></titles></record>\n"
            "<record><titles></record>\n"
            "<record><titles><title>B</title></titles></record></records></xml>",
            2,
        ),
    ],
)
def test_a_broken_record_is_named_and_the_rest_come_in(tmp_path, name, text, line):
    found = export(tmp_path, name, text)
    assert titles(found) == ["A", "B"]
    faults = [(fault.code, fault.severity, fault.line) for fault in found.faults]
    assert faults == [("invalid-source", "error", line)]


def test_records_that_ran_together_are_not_mixed(tmp_path):
    found = ris(tmp_path, "PY  - 2001\nAU  - Berg, Ann\nTI  - Sand\nPY  - 2002")
    assert not found.sources and "ran together" in found.faults[0].message


def test_a_cut_off_record_comes_in_with_a_warning(tmp_path):
    found = export(tmp_path, "r.ris", "TY  - BOOK\nTI  - A\nER  -\nTY  - BOOK\nTI  - B")
    assert titles(found) == ["A", "B"]
    assert [(fault.severity, fault.line) for fault in found.faults] == [("warning", 4)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.ris", "TY  - BOOK\nTI  - A\nPY  - 2019/02/30/\nER  -"),
        ("r.bib", "@book{a, title={A}, date={2019-02-30}}"),
        ("r.json", '{"title": "A", "issued": "2019-02-30"}'),
        ("r.yaml", "- {title: A, issued: 2019-02-30}"),
    ],
)
def test_an_impossible_date_keeps_its_year_and_its_text(tmp_path, name, text):
    found = export(tmp_path, name, text)
    (source,) = found.sources
    assert source.csl["issued"] == {"date-parts": [[2019]]} and not source.problems
    assert "2019-02-30" in source.csl["annote"]
    assert [fault.severity for fault in found.faults] == ["warning"]


def test_mendeleys_bibtex(tmp_path):
    text = r"""@web_page{a, title = {Wadden Sea {\textbar} Home}, websites = {www.sea.test/a}}
@book_section{b, title = {Die Küste}, city = {Kiel}, year = {23.02.2011}, langid = {ngerman}}"""
    page, chapter = (source.csl for source in export(tmp_path, "r.bib", text).sources)
    assert (page["type"], page["title"]) == ("webpage", "Wadden Sea | Home")
    assert (page["URL"], chapter["publisher-place"]) == ("https://www.sea.test/a", "Kiel")
    assert (chapter["title"], chapter["language"]) == ("Die Küste", "de")
    assert chapter["issued"] == {"date-parts": [[2011, 2, 23]]}
    assert read(tmp_path, "r.bib", text)["b"].csl["type"] == "chapter"


def test_xml_entities_are_never_expanded(tmp_path):
    (tmp_path / "other.txt").write_text("outside")
    text = f"""<?xml version="1.0"?>
<!DOCTYPE xml [<!ENTITY one "inside"><!ENTITY two SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>
<xml><records><record><titles><title>&one; &two; &amp; R&D</title></titles></record></records></xml>
"""
    assert titles(export(tmp_path, "r.xml", text)) == ["&one; &two; & R&D"]


def test_a_library_on_one_line_is_not_copied_for_each_record(tmp_path):
    records = "<record><titles><title>T</title></titles></record>" * 100
    first, *_, last = export(
        tmp_path, "r.xml", f"<xml><records>{records}</records></xml>\n"
    ).sources
    assert (last.place.line, last.place.column) == (1, 15 + 99 * 50)
    assert last.place.excerpt is first.place.excerpt


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.txt", "Just words."),
        ("r.ris", ""),
        ("r.ris", "<html>Please log in</html>"),
        ("r.xml", "<?xml version='1.0'?><feed/>"),
        ("r.json", '{"name": "package"}'),
        ("r.bib", "% nothing"),
    ],
)
def test_a_file_without_an_export_is_refused(tmp_path, name, text):
    with pytest.raises(InputError) as caught:
        export(tmp_path, name, text)
    assert caught.value.diagnostics[0].hint


def test_any_damaged_export_is_read_or_refused(tmp_path):
    sources = []
    pieces = st.sampled_from([*'{}[]",:<>&/-\\@%\n ', "", "ER  -", "Jr", "0000", "null", "&#0;"])

    @settings(max_examples=settings().max_examples * 6)
    @given(form=st.sampled_from(sorted(ARTICLES)), data=st.data())
    def damage(form, data):
        text = ARTICLES[form] * data.draw(st.integers(1, 2))
        for _ in range(data.draw(st.integers(1, 4))):
            start = data.draw(st.integers(0, len(text)))
            text = text[:start] + data.draw(pieces) + text[start + data.draw(st.integers(0, 12)) :]
        with contextlib.suppress(InputError):
            found = export(tmp_path, f"r.{form}", text)
            assert found.sources or found.faults
            assert all(fault.line and fault.hint for fault in found.faults)
            sources.extend(found.sources)

    damage()
    for number, source in enumerate(sources):
        source.csl["id"] = f"k{number}"
    # In small lists, because citeproc is slow to tell thousands of like works apart.
    for start in range(0, len(sources), 50):
        part = sources[start : start + 50]
        assert printed_from(part, tmp_path).count("csl-entry") == len(part)
