"""Floats, parts, two-sided pages and the rest of a doctoral thesis, in the PDF that Typst makes."""

import re
from typing import NamedTuple

import pypdfium2
import pytest
import typst
from support import PANDOC, pages_of

import thesis_cite

THESIS = "title: Tides\nlayout: thesis\n"
FILLER = "\n\n".join(["Words go on. " * 40] * 3)
TABLE = "| a | b |\n|---|---|\n{}\n"


class Spot(NamedTuple):
    sheet: int
    top: float
    left: float


class Printed:
    """A built PDF, in which to look for words."""

    def __init__(self, work, text, settings=None):
        svg = '<svg xmlns="http://www.w3.org/2000/svg" width="400" height="{}"/>'
        work.write({"low.svg": svg.format(40), "tall.svg": svg.format(480)})
        path = work.thesis(text, settings).build("out.pdf")
        self.pages, self.pdf = pages_of(path), pypdfium2.PdfDocument(path.read_bytes())
        self.text = " ".join(self.pages)

    def spots(self, word):
        found = []
        for sheet, page in enumerate(self.pdf):
            letters = page.get_textpage()
            search = letters.search(word, match_case=True)
            while match := search.get_next():
                left, bottom, _, _ = letters.get_charbox(match[0])
                found.append(Spot(sheet, page.get_height() - bottom, left))
        return found

    def __getitem__(self, word):
        """Return the word's last place, which is not the one in a list of contents."""
        return self.spots(word)[-1]


def figure(caption, size="tall", more=""):
    return f"![{caption}]({size}.svg){{#fig-{caption[:4].lower()} width=100% {more}}}"


def test_a_float_stands_at_its_place_or_later_in_order_and_in_its_chapter(work):
    blocks = ["# One", "Start", figure("Fits", "low"), FILLER, figure("Tall"), "Source: Mine"]
    blocks += ["Passing", figure("Small", "low"), figure("Held", "low", "fig-pos=H")]
    blocks += [FILLER, figure("Last"), "# Second"]
    pdf = Printed(work, "\n\n".join(blocks))
    assert pdf["Start"] < pdf["Fits"] < pdf.spots("Words")[0]
    assert pdf["Passing"].sheet == 0 and pdf["Tall"].sheet == pdf["Mine"].sheet == 1
    assert pdf["Tall"] < pdf["Small"] < pdf["Held"] < pdf["Last"] < pdf["Second"]


@pytest.mark.parametrize(("caption", "settings"), [("Tall", "fig-pos: H"), ("Tall^[Gloss]", None)])
def test_the_text_waits_for_a_figure_that_is_held_or_has_a_note(work, caption, settings):
    pdf = Printed(work, f"{FILLER}\n\n{FILLER}\n\n{figure(caption)}\n\nAfter", settings)
    assert pdf["Tall"].sheet == 1 and pdf["Tall"] < pdf["After"]


def test_floats_go_to_the_foot_where_the_layout_never_settles(work):
    restless = '`#context counter("c").update(counter("c").final().first() + 1)`{=typst}'
    pdf = Printed(work, f"Start {restless}\n\n{figure('Fits', 'low')}\n\nAfter")
    assert pdf["After"] < pdf["Fits"] and pdf["Fits"].top > 700


def test_subfigures_share_a_page_and_a_line_and_the_list_has_the_short_caption(work):
    parts = [figure("Alpha"), figure("Beta", "low"), *map(figure, ("Gamma", "Delta", "Omega"))]
    group = '::: {#fig-all layout-ncol=2 fig-scap="Brief $x$"}\n' + "\n\n".join(parts)
    tables = "".join(TABLE.format("| 1 | 2 |") + f": {n} {{#tbl-{n}}}\n\n" for n in ("Up", "Down"))
    text = (
        f"# One\n\n{group}\n\nAt length\n:::\n\n::: {{#tbl-all layout-ncol=2}}\n{tables}Both\n:::"
    )
    pdf = Printed(work, text, THESIS)
    assert pdf["(a) Alpha"].top == pytest.approx(pdf["(b) Beta"].top, abs=1)
    assert pdf["Alpha"].sheet == pdf["Figure 1: At length"].sheet and pdf["At length"].top < 772
    assert pdf["Table 1: Both"] < pdf["(a) Up"] and pdf["Up"].left < pdf["Down"].left - 100
    assert re.search(
        r"Figures Figure 1 Brief \S[ .]+1 III .*Tables Table 1 Both[ .]+\d IV", pdf.text
    )
    assert pdf.text.count("Brief") == pdf.text.count("length") == 1


def test_a_group_that_no_page_holds_loses_no_row(work):
    long = TABLE.format("| Row | 2 |\n" * 40)
    text = f"::: {{#tbl-all}}\n{long}: A {{#tbl-a}}\n\n{long}: B {{#tbl-b}}\n\nBoth\n:::"
    rows = Printed(work, text).spots("Row")
    assert len(set(rows)) == 80 and max(row.top for row in rows) < 772


def test_aligned_rows_keep_their_columns_and_numbers_even_if_they_shrink(work):
    rows = rf"a &= {'x + ' * 25}y & p &< 1 \\ u + v &= 77 & q + r &< 2 \tag{{Star}}\label{{eq:s}}"
    text = rf"\begin{{align}}{rows} \\ &= 3 \nonumber\end{{align}} See \eqref{{eq:s}}."
    pdf = Printed(work, text)
    for sign, count in (("=", 3), ("<", 2)):
        lefts = [spot.left for spot in pdf.spots(sign)]
        assert lefts == pytest.approx(lefts[:1] * count, abs=0.5)
    number = pdf.spots("Star")[0]
    assert number.top == pytest.approx(pdf["77"].top, abs=2) and number.left > pdf["<"].left + 10
    assert "See (Star)." in pdf.text and "(2)" not in pdf.text


def test_a_draft_shows_the_cell_of_an_alignment_that_cannot_be_typeset(work):
    work.thesis(r"\begin{align}a &= \nosuch{b} \label{eq:a} \\ c &= 5\end{align} See @eq:a.")
    [fault] = thesis_cite.build(".", output="out.pdf", draft=True).diagnostics
    assert fault.code == "lost-content"
    assert re.search(r"nosuch.*\(1\).*5 \(2\)", pages_of(work.folder / "out.pdf")[0])


def test_two_sided_pages_parts_and_front_matter(work):
    settings = THESIS + "classoption: [twoside, openright]\nmargins: {inner: 45mm, outer: 20mm}\n"
    settings += "dedication: For Ida\ncommittee: [Abel, Bohr]\nabstract: Short\nabstract-de: Kurz\n"
    settings += "heading-numbers: A. I.\nparts: {declaration: off}"
    text = "# Preface\n\n\\part{Basics}\n\n# One\n\nRecto\n\n## Deep\n\n\\newpage\n\nVerso\n\n"
    text += "\\newpage\n\nMore\n\n\\part{Uses}\n\nLead\n\n# Two"
    pdf = Printed(work, text, settings)
    assert pdf.pages[0] == "Tides Committee: Abel Bohr"
    assert [re.sub(r"( \.)+", "", page) for page in pdf.pages[2::2]] == [
        "For Ida",
        "Abstract Short V",
        "Zusammenfassung Kurz VII",
        "Contents Preface XI Part I: Basics 1 A. One 3 I. Deep 3 Part II: Uses 7 B. Two 9 IX",
        "Preface XI",
        "Part I Basics 1",
        "A. One Recto I. Deep 3",
        "I. Deep More 5",
        "Part II Uses 7",
        "B. Two 9",
    ]
    assert [*filter(None, pdf.pages[1::2])] == ["A. One Verso 4", "Part II: Uses Lead 8"]
    assert pdf["Recto"].left - pdf["Verso"].left == pytest.approx(25 * 72 / 25.4, abs=1)
    assert "Part\xa0I: Basics" in {bookmark.get_title() for bookmark in pdf.pdf.get_toc()}


@pytest.mark.parametrize("look", ["layout: thesis", "layout: article", "layout: apa", "own"])
def test_every_look_prints_the_whole_apparatus(work, look):
    paper = b"First #pagebreak() #set page(flipped: true)\nSecond"
    work.write(
        {"paper.pdf": typst.compile(paper), "t.typ": work.call(PANDOC, "-D", "typst").stdout}
    )
    settings = "templates: {typst: t.typ}" if look == "own" else look
    text = (
        "# (PART) Basics[^p] {-}\n\n# One\n\n::: {.epigraph}\nMotto\n\nPoet\n:::\n\n"
        "\\ac{CFD}\\index{Tide} and\\index{Tide}\n\n::: {#thm-a}\n## Name\n\nClaim\n:::\n\n"
        "::: {.proof}\nClear\n:::\n\n::: {#alg-a}\n## Euclid\n\n1. Divide\n:::\n\n"
        f"::: {{.landscape}}\n{figure('Chart')}\n:::\n\n\\includepdf[pages=-]{{paper.pdf}}\n\n"
        "Back\\index{Tide} to page \\pageref{thm-a}.\n\n\\printindex\n\n[^p]: Gloss"
    )
    pdf = Printed(work, text, f"{settings}\ntitle: T\nacronyms: {{CFD: fluids}}")
    assert re.search(r"Theorem 1 \(Name\)\. Claim Proof\. Clear . Algorithm 1:? Euclid", pdf.text)
    assert pdf.text.count("Gloss") == 1 and pdf["Poet"].left > 400
    term, meaning = pdf.spots("CFD")[0], pdf.spots("fluids")[0]
    assert term.top == pytest.approx(meaning.top, abs=1) and meaning.left > term.left + 30
    turned = [index for index, page in enumerate(pdf.pdf) if page.get_width() > page.get_height()]
    assert turned == [pdf["Chart"].sheet, pdf["Second"].sheet]
    assert [pdf.pages[pdf[word].sheet] for word in ("First", "Second")] == ["First", "Second"]
    first, last = (pdf.pdf.get_page_label(pdf[word].sheet) for word in ("Claim", "Back"))
    assert re.search(rf"to page {first} ?\.", pdf.text) and f"Tide, {first}, {last}" in pdf.text


def test_a_page_that_cannot_be_turned_is_a_warning(work):
    work.thesis("::: {.callout-note}\n::: {.landscape}\nWide\n:::\n:::")
    [warning] = thesis_cite.build(".", output="out.pdf").diagnostics
    assert "cannot be turned" in warning.message and "Wide" in pages_of(work.folder / "out.pdf")[0]


def test_notes_restart_in_each_chapter_also_in_the_heads_of_tables(work):
    chapter = (
        "# {0}\n\n| H^[Head{0}] |\n|---|\n| a |\n\nText[^{0}] again[^{0}]\n\n[^{0}]: Note{0}\n\n"
    )
    pdf = Printed(work, chapter.format("A") + chapter.format("B"), "notes: {restart: chapter}")
    assert re.findall(r"(\d) ?(?:Head|Note)[AB]", pdf.text) == list("1212")
    assert len(re.findall(r"H ?1 a Text ?2 again ?2", pdf.text)) == 2


def test_pdf_a_keeps_a_pdf_figure_as_vectors_with_its_words(work):
    plot = "#set page(width: 8cm, height: 4cm)\nFließend $x$ #line() #rotate(90deg)[Depth]"
    work.write({"plot.pdf": typst.compile(plot.encode())})
    pdf = Printed(work, "![Plot](plot.pdf)", "pdf-standard: a-2u")
    kinds = [thing.type for thing in pdf.pdf[0].get_objects()]
    assert pypdfium2.raw.FPDF_PAGEOBJ_IMAGE not in kinds
    assert kinds.count(pypdfium2.raw.FPDF_PAGEOBJ_PATH) >= len("Fließend" + "x" + "Depth") + 1
    assert "Fließend x" in pdf.text and "Depth" in pdf.text
    assert b"<pdfaid:part>2" in (work.folder / "out.pdf").read_bytes()


def test_code_that_asks_for_it_has_the_numbers_of_its_lines(work):
    work.thesis("``` {.c .numberLines startFrom=7}\nint a;\na++;\n```")
    assert "7 int a; 8 a++;" in work.text("out.pdf")


def test_a_float_leaves_no_empty_page_behind_a_preface_or_a_turned_page(work):
    figure = "![F](low.svg){#fig-%s}\n\n"
    text = f"# Preface\n\n{figure % 'p'}# A\n\nText.\n\n{figure % 'a'}"
    text += "::: landscape\nWide.\n:::\n\n# B\n\nEnd."
    settings = f"{THESIS}parts: {{declaration: off, contents: off, figures: off}}\n"
    _, preface, chapter, turned, last = Printed(work, text, settings).pages
    assert "Preface" in preface and "Text." in chapter and chapter.endswith(" 1")
    assert "Wide." in turned and "End." in last
