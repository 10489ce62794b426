"""What a doctoral thesis has beyond text gets its number and its place, and is checked."""

import re

import lxml.html
import pytest
from documents import article
from support import docx_part, notes_of, require

THESIS = "layout: thesis\nparts: {declaration: off, contents: off, figures: off, tables: off}\n"
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
TABLE = "| a |\n|---|\n| 1 |\n\n"


def text_of(work, text, settings=None):
    return work.thesis(text, settings).write({"p.svg": SVG}).text()


def page_of(work, text, settings=None):
    return lxml.html.fromstring(work.thesis(text, settings).write({"p.svg": SVG}).html())


def test_each_kind_of_statement_counts_by_itself_and_its_name_is_no_section(work):
    text = text_of(
        work,
        "# One\n\n::: {#thm-a}\n## Ek's rule\n\nAnt.\n:::\n\n"
        '::: {#lem:b name="Small"}\n- B\n:::\n\n'
        "::: {.theorem #pyth}\nCat.\n:::\n\n::: {.remark}\nDog.\n:::\n\n::: {.proof}\nEel.\n:::\n\n"
        "::: {.theorem}\n**Theorem 9.** F.\n:::\n\n## Data\n\nBy @thm-a, @lem:b and \\cref{pyth}.",
        THESIS,
    )
    assert (
        "Theorem 1 (Ek’s rule). Ant. Lemma 1 (Small). B Theorem 2. Cat. Remark. Dog. Proof. Eel. □ "
        "Theorem 9. F. 1.1 Data By Theorem 1, Lemma 1 and Theorem 2."
    ) in text


def test_a_figure_in_a_theorem_has_its_own_number_and_parts(work):
    figure = "::: {#fig-a layout-ncol=2}\n![L](p.svg){#fig-l}\n\n![R](p.svg){#fig-r}\n\nBoth\n:::"
    text = text_of(work, f":::: {{#exm-a}}\nSo.\n\n{figure}\n::::\n\nSee @fig-r in @exm-a.")
    assert "See Figure 1b in Example 1." in text


@pytest.mark.parametrize(
    "written",
    [
        "::: {#alg-a}\n## Sort\n\n1. Swap.\n:::",
        "::: {#alg-a}\n1. Swap.\n\nSort\n:::",
        "```\nSwap.\n```\n\n: Sort {#alg-a}",
    ],
)
def test_an_algorithm_takes_its_caption_from_above_or_below(work, written):
    assert "Algorithm 1: Sort Swap. See Algorithm 1." in text_of(work, f"{written}\n\nSee @alg-a.")


def test_equations_are_numbered_as_latex_numbers_them(work):
    page = page_of(
        work,
        "\\begin{equation}a\\end{equation}\n\n\\begin{equation*}b\\end{equation*}\n\n$$c$$\n\n"
        "\\begin{align}d &= 1 \\nonumber \\\\ &= 2 \\label{two} \\\\ "
        "e &= 3 \\tag{S}\\label{s} \\\\\n"
        "f &= \\begin{cases}1 & x \\\\ 2 & y\\end{cases} \\\\ \\end{align}\n\n$$g$$ {#eq-g}\n\n"
        "By~\\eqref{two}, \\eqref{s} and @eq-g.",
    )
    numbers = [number.text_content() for number in page.find_class("equation-number")]
    assert numbers == ["(1)", "(2)", "(S)", "(3)", "(4)"]
    assert [len(row.xpath(".//math")) for row in page.find_class("row")] == [2, 2, 2, 2]
    assert "By\xa0(2), (S) and Equation\xa04." in page.text_content()


def test_a_label_stands_for_the_thing_that_it_is_in(work):
    text = text_of(
        work,
        "# One\n\n## Two\n\\label{s}\n\nA.^[N.] B.^[O. \\label{fn:o}]\n\n"
        "![Map \\label{m}](p.svg)\n\n"
        "\\ref{s}; \\autoref{s}; \\nameref{s}; \\Cref{m,s}; "
        "\\ref{fn:o}; @fn:o; \\hyperref[m]{here}.",
    )
    assert "1.1; Section 1.1; Two; Figure 1 and Section 1.1; 2; Note 2; here." in text


def test_a_reference_to_nothing_has_its_place_and_one_into_raw_latex_stays(work):
    work.thesis("Ebb.\n\nSee \\ref{fig:no} and @thm-no.")
    assert work.faults() == [("undefined-reference", "a.md", 3)] * 2
    work.thesis("```{=latex}\n\\section{A}\\label{raw}\n```\n\nSee \\ref{raw}.")
    assert "\\ref{raw}" in work.build("out.tex").read_text()


def test_a_reference_follows_its_note_in_a_rebuild(work):
    text = "First{}.\n\nA.^[N. []{{#fn:n}}]\n\nSee @fn:n."
    assert "See Note 1." in work.thesis(text.format("")).text(cache=True)
    assert "See Note 2." in work.thesis(text.format("^[New.]")).text(cache=True)


def test_crossref_sets_the_words(work):
    settings = "crossref: {fig-prefix: Fig., fig-title: Plate, title-delim: ' –', chapters: true}\n"
    text = text_of(work, "# One\n\n![Map](p.svg){#fig-a}\n\nSee @fig-a.", settings)
    assert "Plate 1.1 – Map" in text.replace("1–", "1 –") and "See Fig. 1.1." in text


@pytest.mark.parametrize(
    ("options", "width", "rows"),
    [
        ("layout-ncol=2", "", [(2, 3)]),
        ("layout-nrow=1", "", [(3, 3)]),
        ('layout="[[40,-20,40], [100]]"', "", [(2, 2), (1, 1)]),
        ("", "width=45%", [(2, 3)]),
        ("", "width=80%", []),
        ("layout-ncol=many", "", []),
    ],
)
def test_subfigures_stand_in_the_rows_that_are_asked_for(work, options, width, rows):
    parts = "".join(f"![P](p.svg){{#fig-{name} {width}}}\n\n" for name in "abc")
    page = page_of(work, f"::: {{#fig-all {options}}}\n{parts}All\n:::")
    found = page.find_class("thesis-cite-columns")
    assert [(int(each.get("style")[-1]), len(each)) for each in found] == rows
    assert len(page.xpath("//figure//figure")) == 3


def test_subtables_share_a_number_and_lists_take_short_captions(work):
    tables = f"{TABLE}: First {{#tbl-a}}\n\n{TABLE}: Second {{#tbl-b}}\n\n"
    page = page_of(
        work,
        f'# One\n\n::: {{#tbl-all tbl-scap="Short $x$"}}\n{tables}Both\n:::\n\n{TABLE}: Next\n\n'
        '![Long words](p.svg){fig-scap="Brief"}\n\nSee @tbl-b.',
        "layout: thesis\n",
    )
    listed = [line.text_content()[:7] for line in page.xpath("//nav[@id!='TOC']//li")]
    assert listed == ["1 Brief", "1 Short", "2 Next"] and "Table\xa01b" in page.text_content()


def test_parts_and_appendices_are_written_as_in_latex_bookdown_or_quarto(work):
    chapters = (
        "\\part{Old}\\label{old}\n\n# A\n\n# (PART) New {-}\n\n# B\n\n# (PART\\*) Last {-}\n\n# C"
    )
    for opener in ("# (APPENDIX) Appendices {-}\n\n# D", "# D {.appendix}"):
        text = text_of(work, f"# Preface\n\n{chapters}\n\n{opener}\n\n\\autoref{{old}}.", THESIS)
        assert text == "Preface Part I Old 1 A Part II New 2 B Last 3 C A D Part I."


@pytest.mark.parametrize(
    ("options", "pages"), [("", 3), ("[pages=2-]", 2), ("[scale=.9, pages={1,last}]", 2)]
)
def test_a_paper_brings_the_pages_that_are_named(work, options, pages):
    work.write({"paper.pdf": article("Paper", "One.", "Two.", "Three.")})
    assert len(page_of(work, f"\\includepdf{options}{{paper}}").xpath("//img")) == pages
    work.thesis("Ebb.\n\n\\includepdf[pages=2-9]{paper.pdf}")
    assert work.faults() == [("missing-image", "a.md", 3)]


def test_an_option_of_a_paper_that_is_not_followed_is_reported(work):
    work.write({"paper.pdf": article("Paper", "One.", "Two.")})
    work.thesis("Ebb.\n\n\\includepdf[pages={1,2}, trim=0 0 0 9cm, clip]{paper.pdf}")
    assert work.faults() == [("unused-setting", "a.md", 3)]
    assert "without trim, clip" in work.run("check").stdout
    assert work.thesis("Ebb.\n\n\\includepdf[pages={1,2},]{paper.pdf}").faults() == []


TERMS = """\
abstract: On \\ac{CFD}.
acronyms: {CFD: fluid dynamics, DOF: {long: degree of freedom, plural: degrees of freedom},
  FEM: finite elements, XYZ: unused}
glossary: {eddy: {description: A whirl, plural: eddies}}
symbols: {$\\rho$: Density, $u$: Speed}
"""


def test_an_acronym_is_spelled_out_at_its_first_place_in_the_running_text(work):
    text = text_of(
        work,
        "# \\ac{CFD}\n\nA.^[\\ac{CFD}.] \\Ac{CFD}, \\ac{CFD}, \\acl{CFD}; \\acp{DOF}, \\acp{DOF}. "
        "FEM has \\glspl{eddy}. \\acresetall{} \\gls{DOF}.\n\n## Words\n\n\\printglossary",
        THESIS + TERMS,
    )
    assert text.startswith("Abstract On fluid dynamics (CFD). Abbreviations CFD")
    assert "FEM finite elements List of Symbols" in text and "unused" not in text
    assert text.index("Speed") < text.index("Density") < text.index("1 CFD A.")
    assert (
        "Fluid dynamics (CFD), CFD, fluid dynamics; degrees of freedom (DOFs), DOFs. "
        "FEM has eddies. degree of freedom (DOF). 1.1 Words eddy A whirl"
    ) in text
    work.thesis("Ebb.\n\n\\ac{CDF}.", TERMS)
    assert work.faults() == [("undefined-term", "a.md", 3)]


def test_the_index_is_sorted_with_subentries_and_names_each_section_once(work):
    page = page_of(
        work,
        "# One\n\nA\\index{Öl} b\\index{Öl} c\\index{pi@$\\pi$}\\index{oil|see{Öl}}\n\n"
        "\\index{Öl!raw \\emph{oil}}\n\n## Two\n\nD\\index{Öl|textbf}\n\n\\printindex",
        THESIS,
    )
    lines = [line.text_content() for line in page.find_class("thesis-cite-index")[0]]
    assert lines[:3] == ["oil, see Öl", "Öl, 1, 1.1", "\u2003raw oil, 1"] and len(lines) == 4
    assert all(page.xpath(f"//*[@id='{link[1:]}']") for link in page.xpath("//a/@href"))


def test_headings_can_be_numbered_as_lawyers_do(work):
    text = text_of(
        work,
        "# A. Eins\n\n# Zwei\n\n## Drei\n\n## Vier\n\n### Fünf\n\n"
        "#### Sechs\n\n##### Sieben {#sec-s}\n\n"
        "![Bild](p.svg){#fig-a}\n\nSiehe @sec-s und @fig-a.",
        THESIS + 'lang: de\nnumbering: chapter\nheading-numbers: "A. I. 1. a) aa)"\n',
    )
    assert text.startswith("A. Eins B. Zwei I. Drei II. Vier 1. Fünf a) Sechs aa) Sieben")
    assert "Siehe Abschnitt B. II. 1. a) aa) und Abbildung B.1." in text


def test_notes_can_restart_and_then_none_refers_to_another_chapter(work):
    text = "# One\n\nA.^[N.] B.[^s] C.[^s]\n\n# Two\n\n"
    text += "D.[^s] E.[^s] F.^[O.\\label{o}] In \\ref{o}.\n\n[^s]: Same."
    page = page_of(work, text, THESIS + "notes: {restart: chapter}\n")
    assert [mark.text_content() for mark in page.find_class("footnote-ref")] == [*"122112"]
    assert [len(notes) for notes in page.xpath("//*[@id='footnotes']/ol")] == [2, 2]
    assert notes_of(work.read("out.html")) == ["N.", *["Same."] * 4, "O."]
    assert "In 2." in page.text_content()


def test_the_front_matter_has_one_order(work):
    settings = "abstract-fr: Voilà.\nabstract: So.\ndedication: For Uta\nlayout: thesis\n"
    text = text_of(work, "# Nomenclature\n\nN.\n\n# One\n\nText.", settings)
    assert text.startswith("For Uta Abstract So. Résumé Voilà. Contents Nomenclature 1 One Nomen")


def test_two_ties_in_a_row_are_no_subscript(work):
    text = "![A](p.svg){#fig-a}\n\n![B](p.svg){#fig-b}\n\nFigs.~\\ref{fig-a},~\\ref{fig-b}."
    assert "Figs. 1, 2." in text_of(work, text)


def test_a_quantity_follows_a_setup_in_another_paragraph_in_every_rebuild(work):
    uses = "\n\nIt sinks by $\\si{\\yr}$.\n\nAt \\SI{3}{\\yr}."
    for symbol in ("a", "y"):
        page = page_of(work, f"\\DeclareSIUnit{{\\yr}}{{{symbol}}}{uses}")
        assert page.xpath("string(//math//mtext | //math//mi)").strip() == symbol
        assert f"At 3 {symbol}." in " ".join(page.text_content().split())


def test_a_labelled_formula_keeps_its_tag_and_takes_no_number(work):
    page = page_of(work, "$$a \\tag{*}$$ {#eq-a}\n\n$$b$$ {#eq-b}\n\nBy \\eqref{eq-a}, @eq-b.")
    assert [n.text_content() for n in page.find_class("equation-number")] == ["(*)", "(1)"]


def test_a_source_line_that_ends_a_figure_is_not_its_caption(work):
    text = "::: {#fig-a}\n![](p.svg)\n\nCoast\n\nSource: own work.\n:::\n\nSee @fig-a."
    assert "Figure 1: Coast Source: own work. See" in text_of(work, text)


CODE, TABLE = "```\nx\n```\n\n", "| a |\n|---|\n| 1 |\n\n"


def test_a_listing_keeps_its_caption_beside_a_table(work):
    text = text_of(work, f"{CODE}: Loop {{#lst-a}}\n\n{TABLE}: Data {{#tbl-a}}\n\n@lst-a, @tbl-a")
    assert text == "Listing 1: Loop x Table 1: Data a 1 Listing 1, Table 1"
    assert text_of(work, f"{TABLE}: Loop {{#lst-a}}\n\n{CODE}") == "a 1 Listing 1: Loop x"


def test_an_index_does_not_take_the_heading_of_the_references(work):
    text = text_of(work, "# One\n\nSand\\index{sand}.\n\n# References\n\n\\printindex")
    assert "Index sand" in text


def test_a_name_in_an_attribute_takes_commands(work):
    text = '::: {#thm-a}\nSo.\n:::\n\n::: {.proof name="Proof of \\cref{thm-a} at $x$"}\nNo.\n:::'
    printed = text_of(work, f"{text}\n\nSee \\nameref{{thm-a}}.")
    assert "Proof of Theorem 1 at x" in printed and "See Theorem 1." in printed


@pytest.mark.parametrize(
    ("attribute", "code"),
    [
        ('#thm-a name="By [@cite_001]"', "malformed-citation"),
        ('#thm-a name="By \\cite{nobody}"', "malformed-citation"),
        ('.proof name="Of @thm-b"', "malformed-citation"),
        ('#fig-a fig-scap="On \\ac{CFD}"', "unsupported-markup"),
    ],
)
def test_what_an_attribute_would_print_raw_is_reported(work, attribute, code):
    work.thesis(f"::: {{{attribute}}}\nText.\n:::")
    assert code in work.run("check", status=1).stdout


def test_a_label_stands_for_the_thing_before_it_or_for_its_item(work):
    text = text_of(
        work,
        "# One\n\n![Map](p.svg)\n\n![Coast](p.svg)\n\\label{fig:c}\n\n$$a$$ {#eq:a}\n\n"
        f"$$b$$ \\label{{b}}\n\n{TABLE}: One\n\n{TABLE}: Two\n\n\\label{{tab:t}}\n\nSo:\n\n"
        "1. Ant\n2. Bee\n    a. Cat\n    b. Dog \\label{d}\n3. Eel \\label{e}\n\n"
        "See \\ref{fig:c}, \\eqref{b}, \\ref{tab:t}, \\ref{d}, \\ref{e}.",
    )
    assert "See 2, (2), 2, 2b, 3." in text


@pytest.mark.parametrize(
    "use", ["\\ref{fig:a}", "\\eqref{b}", "$x \\eqref{none}$", "$\\text{\\pageref{b}}$"]
)
def test_a_reference_that_would_print_a_wrong_number_fails(work, use):
    work.thesis(f"# One\n\nSand \\label{{fig:a}} moves.\\label{{b}}\n\nSee {use}.")
    assert "1 error" in work.run("check", status=1).stdout


def test_a_reference_in_a_formula_is_resolved_in_every_rebuild(work):
    uses = "$$a$$ {#eq:a}\n\nSo $b \\overset{\\eqref{eq:a}}{=} c \\text{ by \\ref{eq:a}}$."
    for before, number in (("", 1), ("$$z$$ {#eq:z}\n\n", 2)):
        texts = [t.text_content().strip() for t in page_of(work, before + uses).iter("mtext")]
        assert texts == [f"({number})", f"by {number}"]


def test_a_label_in_a_note_that_another_chapter_prints_again_stands_for_the_first(work):
    text = "# One\n\nA^[N.] B[^r]. See note \\ref{x}.\n\n[^r]: Rep \\label{x}\n\n# Two\n\nC[^r]."
    assert "See note 2." in text_of(work, text, THESIS + "notes: {restart: chapter}\n")


def test_a_terms_description_unit_and_citation_are_listed(work):
    settings = "acronyms: {DOF: {long: degree, description: 'after @cite_001'}}\n"
    settings += "symbols: {m: {description: Mass, unit: kg}}\n"
    text = text_of(work, "# One\n\nText.", THESIS + settings)
    assert "DOF degree, after" in text and "m Mass, kg" in text


def test_a_mark_and_a_label_may_share_a_word(work):
    text = "A.[^cost]\n\n[^cost]: Dear.\\label{fn:cost}\n\nReuse[^cost]. See note \\ref{fn:cost}."
    assert "See note 1." in text_of(work, text)


@pytest.mark.parametrize(
    ("layout", "is_ignored"), [("[[70,30]]", True), ("[1,-1,1]", True), ("[[1,1],[2]]", False)]
)
def test_unequal_widths_of_a_layout_are_reported(work, layout, is_ignored):
    work.thesis(f'Ebb.\n\n::: {{#fig-all layout="{layout}"}}\nLeft\n\nRight\n\nAll\n:::')
    assert work.faults() == [("unused-setting", "a.md", 3)] * is_ignored


@pytest.mark.parametrize(
    "value",
    [
        "|\n  \\DeclareSIUnit{\\ly}{lyr}\n  \\sisetup{per-mode=symbol}",
        "|\n  \\usepackage{siunitx}\n  \\sisetup{per-mode=symbol}\n  \\DeclareSIUnit\\ly{lyr}",
        "\n- \\DeclareSIUnit\\ly{lyr}\n- \\sisetup{per-mode=symbol}",
    ],
)
def test_a_unit_may_be_declared_in_header_includes(work, value):
    work.thesis(r"At \SI{3}{\ly\per\second}.", f"header-includes: {value}\n")
    assert "At 3 lyr/s." in work.text("out.pdf")


def test_tex_needs_no_package_for_a_unit_in_header_includes(work):
    require("pdflatex")
    work.thesis(r"At \SI{3}{\ly}.", "header-includes: |\n  \\DeclareSIUnit\\ly{lyr}\n")
    assert "At 3 lyr." in work.text("out.pdf", pdf_engine="pdflatex")


def test_a_page_that_opens_with_a_part_is_named_after_its_first_chapter(work):
    html = work.thesis("\\part{Basics}\n\n# Tides\n\nText.", "layout: thesis\n").html()
    assert "<title>Tides</title>" in html


def test_a_title_is_quoted_as_it_is_printed(work):
    text = (
        "# Uptake of \\ce{H2} at \\SI{2}{\\celsius} by *\\ac{DIC}*^[Note.] <cite_001> "
        "{#sec:a -}\n\nSee \\nameref{sec:a}, or @sec:a."
    )
    page = page_of(work, text, f"{THESIS}acronyms: {{DIC: dissolved carbon}}\n")
    links = page.xpath("//p/a[@href='#sec:a']")
    title = "Uptake of H2 at 2 °C by DIC"
    assert [" ".join(link.text_content().split()) for link in links] == [title, f"“{title}”"]
    assert all(link.xpath("sub") and link.xpath("em") for link in links)


def test_a_reference_names_the_chapter_of_a_note_in_another_where_notes_restart(work):
    text = "# A\n\nOne^[X.] two^[Y.\\label{fn:y}] @fn:y.\n\n# B\n\nSee @fn:y, and note \\ref{fn:y}."
    printed = text_of(work, text, f"{THESIS}notes: {{restart: chapter}}\n")
    assert "Note 2. " in printed and "See Note 2 in Chapter 1, and note 2." in printed
    assert "See Note 2, and" in text_of(work, text, THESIS)


def test_the_index_reads_accents_formulas_and_acronyms(work):
    text = 'A\\index{CO2@\\ce{CO2}}\\index{DIC@\\ac{DIC}}\\index{M\\"uller}.\n\n\\printindex'
    page = page_of(work, text, "acronyms: {DIC: dissolved carbon}\n")
    entries = page.xpath("//*[contains(@class, 'thesis-cite-index')]/p")
    assert [entry.text_content().partition(",")[0] for entry in entries] == ["CO2", "DIC", "Müller"]
    assert entries[0].xpath("sub")
    work.thesis("A\\index{x@\\unknown{x}}.\n\n\\printindex")
    assert work.codes(to="html") == ["lost-content"]


def test_the_arguments_of_commands_may_hold_commands(work):
    text = (
        "\\part{The \\emph{old} Müller}\n\n# A {#sec:a}\n\n\\epigraph{Some \\ce{O2}}{Who}\n\n"
        "See \\hyperref[sec:a]{the \\ce{CO2} \\emph{part}}.\n\n"
        '![F](p.svg){fig-scap="S $\\ce{CO2}$"}'
    )
    printed = text_of(work, text, "layout: thesis\n")
    assert all(words in printed for words in ("The old Müller", "Some O2", "See the CO2 part."))
    assert work.codes(to="pdf") == []


def test_the_abbreviations_of_cited_law_are_listed(work):
    law = "- {id: gg, type: legislation, title: Grundgesetz, title-short: GG}\n"
    settings = "style: deutsche-zitierweise\nacronyms: {GG: Grundgesetz, BGB: Gesetzbuch}\n"
    work.thesis("# A\n\nSo [@gg, Art. 1].", settings).write({"references.yaml": law})
    assert "GG Grundgesetz" in work.text() and "BGB" not in work.text()


def test_a_second_abstract_is_set_in_its_own_language(work):
    words = '"word" \\SI{1.5}{\\metre}'
    settings = f"lang: de\nabstract: Ein {words}\nabstract-en: A {words}\n"
    text = text_of(work, "Text.", f"{settings}abstract-sv: Ord.\nabstract-title-sv: Referat\n")
    assert all(part in text for part in ("Ein „word“ 1,5 m", "A “word” 1.5 m", "Referat Ord."))
    assert work.codes() == []


def test_figures_in_an_appendix_without_a_number_belong_to_no_chapter(work):
    text = (
        "# One\n\n![A](p.svg){#fig-a}\n\n@fig-a, @fig-b.\n\n# Appendix: Data\n\n![B](p.svg){#fig-b}"
    )
    work.thesis(text, f'{THESIS}numbering: chapter\nheading-numbers: "A. I. 1."\n')
    for output in ("o.html", "o.pdf", "o.docx"):
        printed = work.write({"p.svg": SVG}).text(output)
        assert "Figure A.1, Figure 1." in printed and "Figure 1: B" in printed


AMSMATH = r"""# A

\begin{alignat}{2} a &= 1 & b &= 5 \label{eq:one} \end{alignat}

\begin{subequations}\label{eq:all}
\begin{align}
\ce{CO2 + H2O &<=> H2CO3} \label{eq:a} \\ % the second law
\intertext{and \emph{so}}
c &= 2 \label{eq:b} \\
\ce{H2CO3 &<=> H+ + HCO3-}
\end{align}
\end{subequations}

\begin{equation} d = 4 \label{eq:last} \end{equation}

See \eqref{eq:one}, \eqref{eq:all}, @eq:all, \eqref{eq:a}, @eq:b and \eqref{eq:last}.
"""


@pytest.mark.parametrize("output", ["o.html", "o.pdf", "o.docx", "latex.pdf"])
def test_subequations_share_a_number_in_every_format(work, output):
    if output == "latex.pdf":
        require("pdflatex")
    work.thesis(AMSMATH, "pdf-engine: pdflatex\n" * (output == "latex.pdf"))
    printed = work.text(output)
    assert "See (1), (2), Equation 2, (2a), Equation 2b and (3)." in printed
    assert "second law" not in printed
    before = printed.partition("See (1)")[0]
    assert re.findall(r"\((\d[a-c]?)\)|(and so)", before) == [
        *[("1", ""), ("2a", ""), ("", "and so"), ("2b", ""), ("2c", ""), ("3", "")]
    ]


def test_reactions_are_aligned_at_their_arrows(work):
    text = "\\begin{align}\n\\ce{A &<=> B} \\\\\n\\ce{C &-> D \\\\ E &-> F}\n\\end{align}"
    tex = work.thesis(text).build("a.tex").read_text()
    rows = tex.partition("\\begin{align}\n")[2].partition("\n\\end{align}")[0].split("\n")
    assert [row.count("&") for row in rows] == [1, 1, 1]


def test_an_ion_s_charge_stands_on_empty_text_in_word(work):
    """On an empty piece of math, LibreOffice draws a box."""
    xml = docx_part(work.thesis("So $\\ce{HCO3-}$.").build("o.docx"))
    assert "<m:sSup><m:e><m:r><m:rPr><m:nor/></m:rPr><m:t>\u200b<" in xml
