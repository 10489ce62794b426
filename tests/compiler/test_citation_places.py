"""A citation leads to the work and the place that the writer meant."""

import os
import shutil
from pathlib import Path

import pytest
from support import ROOT, notes_of, read_output, require, text_of

import thesis_cite

GERMAN = {"style": "deutsche-zitierweise", "lang": "de"}


def citing(*places):
    return " ".join(f"A <cite_002{', ' * bool(place)}{place}>." for place in places)


def with_notes(*notes):
    marks = " ".join(f"A.[^{number}]" for number in range(len(notes)))
    return f"{marks}\n\n" + "\n".join(f"[^{n}]: {note}" for n, note in enumerate(notes))


def test_a_bare_ebd_stands_for_the_very_same_place(work):
    printed = [
        ("S. 4, Anm. 3", "Köhler 2015, S. 4, Anm. 3."),
        ("S. 4, Anm. 3", "Ebd."),
        ("S. 4", "Ebd., S. 4."),
        ("S. 4, Anm. 5", "Ebd., S. 4, Anm. 5."),
        ("Art. 16a Rn. 12", "Ebd., Art. 16a Rn. 12."),
        ("Art. 16a Rn. 12", "Ebd."),
        ("", "Köhler 2015."),
        ("Bl. 3", "Ebd., Bl. 3."),
        ("", "Köhler 2015."),
        ("§ 4 Abs. 2 lit. a", "Ebd., § 4 Abs. 2 lit. a."),
        ("", "Köhler 2015."),
        ("Vorwort", "Ebd., Vorwort."),
        ("", "Köhler 2015."),
        ("*s. v.* Deich", "Ebd., s. v. Deich."),
        ("", "Köhler 2015."),
        ("S. 4, 7 f.", "Ebd., S. 4, 7 f."),
        ("S. 4, 7", "Ebd., S. 4, 7."),
        ("S. 4, Hervorhebung im Original", "Ebd., S. 4, Hervorhebung im Original."),
        ("S. 4", "Ebd."),
        ("S. 4, Hervorhebung im Original", "Ebd., Hervorhebung im Original."),
    ]
    places, notes = zip(*printed, strict=True)
    assert notes_of(work.thesis(citing(*places)).html(**GERMAN)) == list(notes)


def test_ibid_follows_the_whole_place_in_another_style_and_in_the_filter(work):
    work.thesis("A [@cite_002, p. 4 n. 2]. B [@cite_002, p. 4 n. 2]. C [@cite_002, p. 4].")
    filtered = work.filter("a.md", "--csl", "oscola").stdout
    for page in (work.html(style="oscola"), filtered):
        first, *repeats = notes_of(page)
        assert first.endswith("4 n. 2.") and repeats == ["Ibid.", "Ibid 4."]


def test_the_filter_labels_places_in_the_styles_language_if_the_text_names_none(work):
    work.thesis("A <cite_002, p. 4>. B [@cite_002, p. 5]. C [@cite_002].")
    page = work.filter("a.md", "--csl", "deutsche-zitierweise").stdout
    assert notes_of(page) == ["Köhler 2015, S. 4.", "Ebd., p. 5.", "Köhler 2015."]


def test_a_style_without_ibid_prints_the_place_again(work):
    work.thesis(citing("pp. 123-125 n. 2", "pp. 123-125 n. 2"))
    assert notes_of(work.html(style="chicago-notes"))[1] == "Köhler, Das Wattenmeer, 123–25 n. 2."


def test_a_page_typed_after_the_marker_is_a_place_too(work):
    work.thesis(with_notes("Vgl. <cite_002>, S. 4.", "Vgl. <cite_002>."))
    assert notes_of(work.html(**GERMAN))[1] == "Vgl. Köhler 2015."


DROPPED = "A <cite_002, p. 1>.\nB <cite_002>.\nC <cite_001, Bl. 3; cite_002, 2>.\nD [@cite_003, 7]."


def test_a_locator_that_the_style_drops_is_reported_at_its_marker(work):
    found = thesis_cite.build(work.thesis(DROPPED).folder, output="o.html", style="nature")
    places = [(d.code, d.line, d.column) for d in found.diagnostics]
    assert places == [("unprinted-locator", *place) for place in ((1, 3), (3, 21), (4, 4))]


def test_the_filter_reports_a_dropped_locator(work):
    said = work.thesis(DROPPED).filter("a.md", "--csl", "nature").stderr
    assert said.count("unprinted-locator") == 3 and "a.md:1:3: warning" in said
    work.write({"m.yaml": "rules: {unprinted-locator: error}"})
    work.filter("a.md", "--csl", "nature", "--metadata-file", "m.yaml", status="fails")


def test_a_locator_that_only_one_position_drops_is_reported(work):
    work.thesis("A <cite_002, p. 4>.\nB <cite_003>.\nC <cite_002, p. 4>.")
    found = thesis_cite.build(".", output="o.html", style="comparative-politics")
    assert [(d.code, d.line) for d in found.diagnostics][:1] == [("unprinted-locator", 1)]


@pytest.mark.parametrize("style", ["apa", "ieee", "mla", "chicago-notes", "memo", "oscola"])
def test_a_printed_locator_is_not_reported(work, style):
    places = ("p. 1", "p. 1", "pp. 101-109", "ch. 2", "xiv", "§ 4", "who errs", "*passim*")
    work.thesis(citing(*places) + " @cite_001 [p. 3] <cite_001, p. 2; cite_003, Bl. 3>")
    assert not thesis_cite.build(".", output="o.html", style=style).diagnostics
    assert max(work.read("o.html")) < "\U00100000"


def with_keys(work, text, *keys):
    entries = (
        f"@book{{{key}, author={{Roe, Al}}, title={{T{year}}}, year={year}}}\n"
        for year, key in enumerate(keys, 2001)
    )
    return work.write({"a.md": text, "references.bib": "".join(entries)})


@pytest.mark.parametrize(
    "key", ["roe--tax", "roe'19", "roe++", "roe(2019)", "roe:", "roe::a", "roe...b", "o'neil"]
)
def test_a_key_that_pandoc_cuts_short_is_refused_with_a_form_that_works(work, key):
    with_keys(work, f"A [@roe].\nB [@{key}].\nC [see @roe; @{key}, p. 3].\n", "roe", key)
    found = thesis_cite.check().diagnostics
    assert [(d.code, d.line, d.hint) for d in found] == [
        ("malformed-citation", line, f"Write @{{{key}}}.") for line in (2, 3)
    ]
    with_keys(work, f"A [@{{{key}}}] and <@{{{key}}}, p. 3> @{{{key}}}", "roe", key)
    assert "A (Roe, 2002) and (Roe, 2002, p. 3) Roe (2002)" in work.text()


def test_a_narrative_key_is_told_from_a_dash_or_a_stop(work):
    with_keys(
        work, "As @roe--and so on. So @roe.\n\nAs @roe--tax has it.", "roe", "roe--tax", "roe."
    )
    assert work.faults() == [("malformed-citation", "a.md", 3)]


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("[Version 4; @cite_002]", "(Version 4; Köhler, 2015)"),
        ("[@cite_003; @cite_002; own data]", "(Harbour Board, 2021; Köhler, 2015; own data)"),
        ("[-@cite_002, p. 3; *own* data]", "(2015, p. 3; own data)"),
        (
            "[@cite_003; see @sec:x; @cite_002]",
            "(Harbour Board, 2021; see Section 1; Köhler, 2015)",
        ),
        ("[see @sec:x; @cite_002]", "(see Section 1; Köhler, 2015)"),
        ("[sic; see @sec:x]", "[sic; see Section 1]"),
    ],
)
def test_a_remark_between_semicolons_stays_in_its_group(work, written, printed):
    assert f"A {printed}." in work.thesis(f"# X {{#sec:x}}\n\nA {written}.").text()


def test_a_citation_is_part_of_its_notes_sentence(work):
    notes = {
        "So schon <cite_002, S. 5>; anders [@cite_003, S. 9], die das bestreitet.": (
            "So schon Köhler 2015, S. 5; anders Harbour Board 2021, S. 9, die das bestreitet."
        ),
        "Wie @cite_003 [S. 9] zeigt.": "Wie Harbour Board 2021, S. 9 zeigt.",
        "<cite_002, S. 3 f.> sieht das anders.": "Köhler 2015, S. 3 f. sieht das anders.",
        "Vgl. <cite_002, S. 3 f.>.": "Vgl. ebd.",
        "<cite_002, S. 4>": "Ebd., S. 4.",
        "Zur Geschichte des Deichs <cite_001>.": "Zur Geschichte des Deichs Abel/Brandt 2019.",
        "Das ist sehr umstritten <cite_002>.": "Das ist sehr umstritten (Köhler 2015).",
        "Mehr (<cite_003>).<vgl. cite_001>": "Mehr (Harbour Board 2021). Vgl. Abel/Brandt 2019.",
    }
    assert notes_of(work.thesis(with_notes(*notes)).html(**GERMAN)) == list(notes.values())


SHORT = "Abel and Brandt, “Salt Marsh Growth"


def test_american_stops_and_commas_go_inside_quotation_marks(work):
    notes = with_notes("Unlike <cite_001>, we agree.", "See <cite_001>.")
    work.thesis(
        f"A <cite_001>. B <cite_001>. C <cite_001, who errs>. {notes}\n\nSource: <cite_001>."
    )
    page = work.html(style="chicago-notes")
    assert notes_of(page)[1:] == [
        f"{SHORT}.”",
        f"{SHORT},” who errs.",
        f"Unlike {SHORT},” we agree.",
        f"See {SHORT}.”",
    ]
    assert f"Source: {SHORT}.” " in text_of(page)
    british = notes_of(work.html(style="chicago-notes", lang="en-GB"))
    assert british[1] == "Abel and Brandt, ‘Salt Marsh Growth’."


def test_typed_source_notes_are_reported(work):
    typed = (
        "Vgl. Köhler 2015, S. 4.",
        "Ebd., S. 5.",
        "Vgl. ebd.",
        "See Smith 2020, 4.",
        "Köhler 2015.",
        "Vgl. *Müller* 2020, S. 4 f.",
        "Müller, E. (2020), Rn. 4.",
        "So schon Köhler 2015, S. 4, der das bestreitet.",
        "Köhler, Wattenmeer, S. 4.",
        "Ann Roe, *Salt* (York: Tide Press, 2019), 4.",
    )
    ordinary = (
        "Stand: Mai 2020.",
        "Ebd., S. 5.",
        "Windows 2000.",
        "Siehe Richtlinie 2003/87/EG.",
        "Die Konferenz in Paris 2015, 4 Jahre später, half.",
        "See also Euro 2020 for an example.",
    )
    found = work.thesis(with_notes(*typed, *ordinary)).faults()
    assert found == [("handwritten-citation", "a.md", 3 + n) for n in range(len(typed))]


def test_a_later_filter_resolves_a_reference_in_a_group(work):
    crossref = require(os.environ.get("THESIS_CITE_TEST_CROSSREF"))
    work.thesis("A [@cite_003; @tbl:t; @cite_002].\n\n| a |\n|---|\n| b |\n\n: T {#tbl:t}")
    pandoc = Path(crossref).with_name("pandoc")
    text = text_of(work.call(pandoc, "a.md", "-F", "thesis-cite", "-F", crossref).stdout)
    assert "A (Harbour Board 2021; Köhler 2015) (tbl. 1)." in text


def test_files_that_quarto_includes_do_not_share_a_note(work):
    quarto = require(os.environ.get("THESIS_CITE_TEST_QUARTO"))
    shutil.copytree(ROOT / "filters" / "quarto", work.folder, dirs_exist_ok=True)
    head = "---\nbibliography: references.yaml\nfilters: [thesis-cite]\n---\n\n"
    files = {
        "t.qmd": head + "{{< include p/_a.qmd >}}\n\n[^w]: On winds <cite_002>.\n",
        "p/_a.qmd": 'Tides.[^1]\n\n[^1]: On tides.\n\n{{< include "p/_b.qmd" >}}\n',
        "p/_b.qmd": "Winds.[^w] Sand.[^1]\n\n[^1]: On sand.\n",
    }
    render = (quarto, "render", "t.qmd", "--to", "docx")
    said = work.thesis("").write(files).call(*render, status="fails").stderr
    assert "p/_a.qmd:3:1: error: duplicate-note" in said
    work.write({"p/_b.qmd": files["p/_b.qmd"].replace("^1", "^2")}).call(*render)
    text = read_output(work.folder / "t.docx")
    assert "On tides. On winds (Köhler 2015). On sand." in text


@pytest.mark.parametrize("place", ["s. v. Deich", "s.v. Deich"])
def test_a_headword_is_no_page(work, place):
    work.thesis(f"So.<cite_002, {place}>")
    assert notes_of(work.html(**GERMAN)) == [f"Köhler 2015, {place}."]
