import json

import pytest
from support import squeeze, text_of
from word_theses import (
    ABEL,
    ROTH,
    bookmark,
    control,
    encoded,
    field,
    heading,
    mark,
    note,
    opening,
    p,
    run,
    step,
    table,
    word_file,
    zotero,
    zotero_code,
)

ENDNOTE = (
    "<EndNote><Cite {}><Author>Roth</Author><Year>2015</Year><RecNum>3</RecNum>{}<record>"
    '<ref-type name="Book">6</ref-type><contributors><authors><author>Roth, Eva</author></authors>'
    "</contributors><titles><title>Das Gastrecht</title></titles><dates><year>2015</year></dates>"
    "<urls><related-urls><url>file:///C:/Users/eva/roth.pdf</url></related-urls></urls>"
    "</record></Cite></EndNote>"
)
OWN_SOURCES = (
    '<b:Sources xmlns:b="urn:b" StyleName="IEEE"><b:Source><b:Tag>Rot15</b:Tag>'
    "<b:SourceType>Book</b:SourceType><b:Title>Das Gastrecht</b:Title><b:Year>2015</b:Year>"
    "<b:Author><b:Author><b:NameList><b:Person><b:Last>Roth</b:Last><b:First>Eva</b:First>"
    "</b:Person></b:NameList></b:Author></b:Author></b:Source></b:Sources>"
)
ITEM = {"id": "ITEM-1", "itemData": ROTH, "prefix": "see", "locator": "4"}
CITAVI = {
    "ReferenceId": "a",
    "Prefix": "see ",
    "PageRange": {"OriginalString": "4"},
    "Reference": {
        "ReferenceType": "Book",
        "Title": "Das Gastrecht",
        "Year": "2015",
        "Authors": [{"$ref": "2"}],
        "Collaborators": [{"$id": "2", "LastName": "Roth", "FirstName": "Eva"}],
        "Project": {"Path": "C:\\Users\\eva"},
    },
}
WITH_PAGE = ENDNOTE.format("", "<Prefix>see </Prefix><Pages>4</Pages>")
DATA = (
    step("begin", encoded(WITH_PAGE)) + "<w:r><w:instrText> ADDIN EN.CITE.DATA </w:instrText></w:r>"
)
AS_CSL = json.dumps({"citationItems": [ITEM]})
FORMS = {
    "Zotero": zotero("[1]", ITEM),
    "Zotero's bookmark": bookmark("ZOTERO_BREF_abc", "[1]"),
    "Mendeley Desktop": field(f"ADDIN CSL_CITATION {AS_CSL}", "[1]"),
    "Mendeley Cite": control(f"MENDELEY_CITATION_v3_{encoded(AS_CSL)}", run("[1]")),
    "EndNote": field(f" ADDIN EN.CITE {WITH_PAGE}", "[1]"),
    "EndNote's data": field(" ADDIN EN.CITE ", "[1]").replace(
        step("separate"), DATA + step("end") + step("separate")
    ),
    "Word": field(' CITATION Rot15 \\l 1033 \\p 4 \\f "see " ', "[1]"),
    "Citavi": field(
        f"ADDIN CitaviPlaceholder{{{encoded(json.dumps({'Entries': [CITAVI]}))}}}", "[1]"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_field_becomes_a_marker_with_its_prefix_and_page(read, form):
    stored = {"ZOTERO_BREF_abc": zotero_code(ITEM, padding="x" * 3000)}
    done = read(
        p("Guests came ", FORMS[form], "."),
        properties=stored,
        sources=OWN_SOURCES * (form == "Word"),
    )
    assert done.text == "Guests came <see cite_001, p. 4>."
    [work] = done.sources.values()
    assert (work["type"], work["title"], work["author"][0]["family"]) == (
        "book",
        "Das Gastrecht",
        "Roth",
    )
    assert work["issued"] == {"date-parts": [[2015]]}
    assert "Users" not in json.dumps(work)
    assert [stretch.text for stretch in done.census.stretches] == ["Guests came ."]


def test_labels_suffixes_and_suppressed_authors_arrive(read):
    first = {"itemData": ROTH, "locator": "3", "label": "chapter", "suppress-author": True}
    second = {"itemData": ABEL, "locator": "4-6", "suffix": ", emphasis added"}
    narrative = field("ADDIN EN.CITE " + ENDNOTE.format('AuthorYear="1"', ""), "Roth (2015)")
    assert read(p("Roth ", zotero("x", first, second), " and ", narrative, " agree.")).text == (
        "Roth <-cite_001, chap. 3; cite_002, pp. 4-6, emphasis added> and @cite_001 agree."
    )


def test_works_with_one_id_stay_apart_and_one_work_with_two_ids_is_one(read):
    works = (ROTH, ABEL, ROTH | {"id": 99})
    done = read(*(p("So ", zotero("x", {"id": 7, "itemData": w, "uris": ["u"]})) for w in works))
    assert done.text.split("\n\n") == ["So <cite_001>", "So <cite_002>", "So <cite_001>"]
    assert done.titles == ["Das Gastrecht", "Salt and Tides"]


def test_a_citation_without_data_binds_by_its_uri_or_stays_as_text(read):
    done = read(
        p("A ", zotero("(Roth)", {"id": 7, "uris": ["u/1"]})),
        p("B ", zotero("(Abel)", {"id": 7, "uris": ["u/2"]})),
        p("C ", zotero("(Roth)", {"itemData": ROTH, "uris": ["u/1"]})),
        p("D ", field("ADDIN ZOTERO_ITEM CSL_CITATION {broken", "(Cut)")),
    )
    assert done.text.split("\n\n") == ["A <cite_001>", "B (Abel)", "C <cite_001>", "D (Cut)"]
    assert [said[:24] for said in done.said if "hold" in said] == [
        '2: the citation "(Abel)"',
        '4: the citation "(Cut)" ',
    ]


@pytest.mark.parametrize(
    ("shown", "written"),
    [
        ("Roth (2015)", "@cite_001"),
        ("(2015, p. 9)", "<-cite_001, p. 9>"),
        ("(but see Roth, 2015, on inns)", "<but see cite_001, on inns>"),
        ("(as Roth wrongly says)", "<cite_001> (as Roth wrongly says)"),
    ],
)
def test_a_citation_that_was_edited_by_hand_keeps_the_writers_words(read, shown, written):
    done = read(p("So ", zotero(shown, {"itemData": ROTH}, plainCitation="(Roth, 2015)")))
    assert done.text == f"So {written}"
    assert any("edited by hand" in said for said in done.said) == ("wrongly" in shown)


def test_in_a_note_style_a_note_of_one_citation_becomes_a_marker(read):
    cited = zotero("Roth, Das Gastrecht, 4.", {"itemData": ROTH, "locator": "4"})
    chosen = '<style id="http://www.zotero.org/styles/chicago-fullnote-bibliography"/>'
    done = read(
        p("Guests came.", mark(1), " Hosts left.", mark(2), " Both.", mark(3)),
        footnotes=note(1, cited) + note(2, cited, " He errs.") + note(3, cited, " ", cited),
        properties={"ZOTERO_PREF": chosen},
    )
    assert done.text.split("\n\n") == [
        "Guests came. <cite_001, p. 4> Hosts left.[^1] Both.[^2]",
        "[^1]: <cite_001, p. 4>. He errs.",
        "[^2]: <cite_001, p. 4>. <cite_001, p. 4>.",
    ]
    assert done.settings["style"] == "chicago-notes"


def test_the_generated_list_goes_and_an_entry_typed_into_it_stays(read):
    done = read(
        p("So ", zotero("x", {"itemData": ROTH})),
        heading("Gebruikte bronnen"),
        p(opening("ADDIN ZOTERO_BIBL {} CSL_BIBLIOGRAPHY"), "Roth (2015). Das Gastrecht."),
        p("Roth (2015). A letter to the author."),
        p(step("end")),
    )
    assert done.text.endswith("bronnen\n\n::: {#refs}\n:::\n\nRoth (2015). A letter to the author.")
    assert done.said[-1].startswith("4: no citation holds the data of the reference")


def test_import_registers_each_work_of_a_word_file_once(work):
    cited = [p(zotero("x", {"itemData": each})) for each in (ROTH, ABEL, ROTH)]
    work.write({"old.docx": word_file(*cited)})
    assert "2 records, 2 new sources" in work.run("import", "old.docx").stderr
    assert "2 records, 0 new sources" in work.run("import", "old.docx").stderr
    assert "Salt and Tides" in work.read("references.yaml")


def test_import_points_to_a_conversion_where_the_citations_are_typed(work):
    work.write({"old.docx": word_file(p("So (Roth, 2015)."))})
    done = work.run("import", "old.docx", status="fails")
    assert "init DIR --from old.docx" in done.stderr + done.stdout


LIST = "ADDIN ZOTERO_BIBL {} CSL_BIBLIOGRAPHY"
BOTH = p(zotero("[1]", {"itemData": ROTH}), " and ", zotero("[2]", {"itemData": ABEL}))
NUMBERED = (
    heading("References"),
    p(opening(LIST)),
    table(("[1]", "Abel, Salt and Tides, 2020."), ("[2]", "Roth, Das Gastrecht, 2015.")),
    p(step("end")),
)


def converted(work, *blocks, **parts):
    work.write({"old.docx": word_file(*blocks, **parts)})
    done = work.run("init", "new", "--from", "old.docx")
    return done.stdout + done.stderr


def test_a_listed_work_that_no_marker_cites_is_still_printed(work):
    listing = p(field("BIBLIOGRAPHY", "Roth, E. (2015). Das Gastrecht."))
    blocks = heading("Inns"), p("So (Rot, 2015)."), heading("References"), listing
    said = converted(work, *blocks, sources=OWN_SOURCES)
    assert "had 1 work that no marker cites" in said
    assert "nocite: '@cite_001'" in work.read("new/thesis.yaml")
    assert "Das Gastrecht" in text_of(work.html("new"))


def test_a_listed_work_whose_typed_citation_is_adopted_needs_no_nocite(work):
    listing = p(field("BIBLIOGRAPHY", "Roth, E. (2015). Das Gastrecht."))
    blocks = heading("Inns"), p("So (Roth, 2015)."), heading("References"), listing
    converted(work, *blocks, sources=OWN_SOURCES)
    assert "nocite" not in work.read("new/thesis.yaml")


def test_a_typed_number_cites_the_work_that_has_it_in_the_generated_list(read):
    done = read(BOTH, p("So [2, p. 4] and [1, 2], but x[1]."), *NUMBERED)
    assert done.text.split("\n\n")[1:] == [
        "So <cite_001, p. 4> and <cite_002; cite_001>, but x[1].",
        "# References",
    ]
    assert '2: each typed "[2]" now cites "[2]Roth, Das Gastrecht, 2015."' in done.said


@pytest.mark.parametrize(
    "blocks",
    [
        [p("So [2, 7].")],
        [p("So [2]."), p("[2] https://inns.test")],
        [p("So ", run("values[2]", '<w:rFonts w:ascii="Consolas"/>'))],
    ],
)
def test_an_entry_stays_while_its_typed_number_is_unclear(read, blocks):
    done = read(BOTH, *blocks, *NUMBERED)
    assert done.text.count("cite_") == 2
    assert done.text.endswith("# References\n\n[2] Roth, Das Gastrecht, 2015.")


def test_a_few_words_that_only_one_entry_has_are_reported(read):
    entry = "Roth (2015). Das Gastrecht. Retrieved March 3, 2020. Quite outdated."
    done = read(BOTH, heading("References"), p(field(LIST, entry)))
    assert any('"Quite outdated" is left out of the reference' in said for said in done.said)


def test_an_entry_with_the_writers_remark_stays(read):
    entry = "Roth (2015). Das Gastrecht. This remains quite simply the best account ever written."
    done = read(BOTH, heading("References"), p(field(LIST, entry)))
    assert done.text.endswith(entry)
    assert "says more than the data of its work" in done.said[-1]


@pytest.mark.parametrize(
    "code", [" CITATION Rot15 ", "ADDIN " + zotero_code(ITEM, plainCitation="(Roth, 2015)")]
)
def test_text_that_was_typed_on_inside_a_field_stays(read, code):
    blocks = p("So ", opening(code), "(Roth, 2015) and nobody else."), p("Next.", step("end"))
    done = read(*blocks, sources=OWN_SOURCES)
    assert done.text.replace("see ", "").replace(", p. 4", "").split("\n\n") == [
        "So <cite_001> and nobody else.",
        "Next.",
    ]


def test_a_semicolon_in_a_locator_does_not_break_its_citation(work):
    converted(work, heading("Inns"), p("So ", zotero("x", {"itemData": ROTH, "locator": "4; 7"})))
    assert "So (Roth, 2015, pp. 4; 7)" in squeeze(text_of(work.html("new"))).replace("\xa0", " ")


def test_a_table_of_a_cited_work_is_not_taken_for_ours(read):
    cited = zotero("Roth 2015", {"itemData": ROTH})
    done = read(p("See ", cited, ", Table 1."), p("Table 1: Costs"), table(("a", "b"), ("1", "2")))
    assert done.text.startswith("See <cite_001>, Table 1.")


def test_an_unknown_style_gives_way_to_one_of_its_kind(read):
    named = p(zotero("(Roth, 2015)", {"itemData": ROTH}))
    styles = [
        read(BOTH).settings["style"],
        read(named).settings["style"],
        read(p("So", mark(1)), footnotes=note(1, zotero("Roth", ITEM))).settings["style"],
    ]
    assert styles == ["ieee", "apa", "chicago-notes-bibliography"]


def test_typed_numbers_are_still_printed_as_numbers(work):
    pasted = '<w:p><w:pPr><w:divId w:val="1"/></w:pPr>{}</w:p>'
    entry = "Roth, E. (2015). Das Gastrecht. Beck."
    listing = (pasted.format(run(text)) for text in ("1.", entry))
    converted(work, heading("Inns"), p("Guests came [1]."), heading("References"), *listing)
    assert "Guests came <cite_001>." in work.read("new/chapters/01-inns.md")
    assert "Guests came [1]." in text_of(work.html("new"))
