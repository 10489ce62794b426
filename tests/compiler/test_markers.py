"""What each way of writing a citation prints."""

import pytest
from support import notes_of, text_of

import thesis_cite

KOHLER = "(Köhler, 2015)"
BOTH = "(Harbour Board, 2021; Köhler, 2015)"


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("<cite_002>", KOHLER),
        ("{cite_002}", KOHLER),
        ("{ cite_002 }", KOHLER),
        ("&lt;cite_002&gt;", KOHLER),
        ("`<cite_002>`{=html}", KOHLER),
        ("<@cite_002>", KOHLER),
        ("<cite_002 p. 12>", "(Köhler, 2015, p. 12)"),
        ("<cite_002, S. 12>", "(Köhler, 2015, p. 12)"),
        ("<cite_002, Kap. 3>", "(Köhler, 2015, Chapter 3)"),
        ("<cite_002, § 4>", "(Köhler, 2015, § 4)"),
        ("<cite_002, *passim*>", "(Köhler, 2015, passim)"),
        ("<see\ncite_002>", "(see Köhler, 2015)"),
        ("<cite_002, cite_003>", BOTH),
        ("<cite_002 and cite_003>", BOTH),
        ("<cite_002>\n<cite_003>", BOTH),
        ("<cite_002; @cite_003>", BOTH),
        ("<cite_002, p. 3, cite_003>", "(Harbour Board, 2021; Köhler, 2015, p. 3)"),
        ("<cite_002> <see cite_003>", f"{KOHLER} (see Harbour Board, 2021)"),
        ("<-cite_002>", "(2015)"),
        ("[@cite_002, @cite_003]", BOTH),
        ("[@cite_002 and <cite_003>]", BOTH),
        ("[@cite_002, as cited in <cite_003>]", "(Köhler, 2015; as cited in Harbour Board, 2021)"),
        ("<cite_002, p. 3 and cite_003>", "(Harbour Board, 2021; Köhler, 2015, p. 3)"),
        ("(<cite_002>, <cite_003>)", BOTH),
        ("<cite_002> <cite_002>", KOHLER),
        ("{ see cite_002 }", "(see Köhler, 2015)"),
        ("<2nd ed. cite_002>", "(2nd ed. Köhler, 2015)"),
        ("n<N, @cite_002 shows m>M", "n<N, Köhler (2015) shows m>M"),
        ("{x, as @cite_002 has it}", "{x, as Köhler (2015) has it}"),
        ("@cite_001", "Abel and Brandt (2019)"),
        ("<cite_002>(x)", f"{KOHLER}(x)"),
        ("(<cite_002>)", KOHLER),
        ("(as *in <cite_002>*, too)", "(as in Köhler, 2015, too)"),
        ("1) <cite_002>", f"1) {KOHLER}"),
        ("p<0.05 <cite_002> n>3", f"p<0.05 {KOHLER} n>3"),
        ("https://a.test/b<cite_002>", f"https://a.test/b {KOHLER}"),
    ],
)
def test_spellings(work, written, printed):
    assert f"A {printed} b." in work.thesis(f"A {written} b.").text()


@pytest.mark.parametrize(
    "text",
    [
        "# Head <cite_002>",
        "| a | b |\n|---|---|\n| <cite_002> | x |",
        "| a |\n|---|\n| x |\n\n: Caption {cite_002}",
        "+------------+---+\n| <cite_002> | b |\n+------------+---+",
        "<table><tr><td>x {cite_002}</td></tr></table>",
        "A.^[B <cite_002>.]",
        "[a <cite_002>](https://a.test)",
        "Term <cite_002>\n: Meaning",
        "---\nabstract: In short <cite_002>.\n---\n\nText.",
    ],
)
def test_places(work, text):
    assert KOHLER in work.thesis(text).text()


def test_the_abstract_in_the_settings_may_cite(work):
    assert f"Short {KOHLER}." in work.thesis("A.", "title: T\nabstract: Short <cite_002>.").text()


@pytest.mark.parametrize(
    "text",
    [
        "`<cite_999>`",
        "<!-- <cite_999> -->",
        "    <cite_999>",
        "~~~\n{cite_999}\n~~~",
        "- a\n\n      <cite_999>",
        "https://a.test/{cite_999} and https://a.test/cite_999",
        "https://a.test/@someone/post",
        "[@someone](https://a.test/someone) and [cite 3 times]",
        "<code>cite_999</code>",
        "[a](files/cite_999.pdf)",
        "[a][r]\n\n[r]: files/cite_999.pdf",
        "# H {#cite_999}",
        "<pre>\n<cite_999>\n</pre>",
        "The variable cite_count and recite_001.",
    ],
)
def test_left_alone(work, text):
    assert work.thesis(text).faults() == []


def test_a_caption_cites_once(work):
    work.thesis("![Flats <cite_999>](a.svg)").write({"a.svg": SVG})
    assert work.faults() == [("undefined-citation", "a.md", 1)]
    assert (
        thesis_cite.check(work.thesis("![Flats <cite_002>](a.svg)").folder).summary.citations == 1
    )


SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'


@pytest.mark.parametrize(
    ("style", "printed"),
    [("apa", f"A {KOHLER}. B {KOHLER}. C {KOHLER}."), ("ieee", "A [1]. B [1]. C [1].")],
)
def test_the_stop_follows_an_in_text_citation(work, style, printed):
    assert printed in work.thesis("A.<cite_002> B (<cite_002>). C. <cite_002>").text(style=style)


def test_a_marker_that_opens_a_sentence_stays(work):
    assert "Done. [1] shows" in work.thesis("Done. <cite_002> shows it.").text(style="ieee")


def test_a_numeric_style_names_the_authors_of_a_narrative_citation(work):
    assert "Abel and Brandt [1] agree" in work.thesis("@cite_001 agree.").text(style="ieee")


def test_the_memo_style_has_one_linked_note_for_each_source(work):
    page = work.thesis("A <cite_001; cite_002>. B <cite_002>. C.<cite_001>").html(style="memo")
    assert text_of(page).startswith("A.1,2 B.2 C.1") and page.count("Wattenmeer") == 1
    assert '<a href="https://doi.org/10.5555/marsh">Salt marsh growth</a>' in page


def test_a_note_follows_the_stop(work):
    page = work.thesis("A.<cite_002> B <cite_003>. C (<cite_001>).").html(style="chicago-notes")
    assert "A.1 B.2 C.3" in text_of(page)
    assert "Dredging" in notes_of(page)[1]


def test_nocite_lists_without_citing(work):
    work.write({"b.md": "---\nnocite: <cite_003>\n---\n"})
    text = work.thesis("---\nnocite: '@cite_002'\n---\n\nText.").text()
    assert "Wattenmeer" in text and "Dredging" in text and "marsh" not in text
