"""Floats, numbers, a university's class and biblatex in LaTeX output."""

import re
import shutil

import pytest
from support import ROOT, SOURCES, pages_of, require

import thesis_cite
from thesis_cite.core.diagnostics import ToolError, UsageError

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="%d"><rect width="9"/></svg>'
TABLE = "| a | b |\n|---|---|\n| 1 | 2 |\n\n"
BIBLATEX = "cite-method: biblatex\n"
TROUBLE = "undefined|multiply.defined|has been referenced but|same identifier|Please .re.run"
CLASS = r"""\ProvidesClass{unithesis}
\LoadClassWithOptions{report}
\RequirePackage{xcolor,graphicx,unilook} % and no {secret}
\RequirePackage[english]{babel}
\RequirePackage[colorlinks]{hyperref}
\newcommand{\supervisor}[1]{\def\@supervisor{#1}}
\renewcommand\maketitle{\begin{titlepage}\includegraphics[width=1cm]{\crest}\par
  \@title\par\@author\par Guided by \@supervisor\end{titlepage}}
"""


def compile_alone(work, option="-pdf"):
    """Compile a copy of the output's folder, from which nothing of the project can be reached."""
    require("latexmk")
    alone = shutil.copytree(work.folder / "build", work.folder / "far/away")
    work.call(
        "latexmk", option, "-cd", "-halt-on-error", "-interaction=nonstopmode", alone / "a.tex"
    )
    assert not re.search(TROUBLE, (alone / "a.log").read_text(errors="replace"))
    return pages_of(alone / "a.pdf")


def page_with(pages, words):
    [index] = [index for index, page in enumerate(pages) if words in page]
    return index


def test_the_doctoral_example_compiles_with_biber_as_one_folder(work):
    require("biber")
    generated = shutil.ignore_patterns("build", ".thesis-cite")
    shutil.copytree(ROOT / "examples/phd", work.folder, ignore=generated, dirs_exist_ok=True)
    settings = f"{work.read('thesis.yaml')}documentclass: scrbook\n{BIBLATEX}"
    work.write({"thesis.yaml": settings}).build("build/a.tex")
    pages = compile_alone(work)
    text = " ".join(pages)
    assert "Lax and Wendroff (1960)" in text and "Richard Hamming (1962)" in text
    assert text.count("Harten, A. (1983)") == 2 and text.count("Hamming, R. W. (1962)") == 1
    assert all(words in text for words in ("Part II", "(2.2)", "(b) Lax–Wendroff", "Table A.1"))
    order = ["For all who", "Zusammenfassung", "List of Figures", "CFL Courant", "A river"]
    places = [text.index(words) for words in order]
    assert places == sorted(places) and page_with(pages, "A river") % 2 == 0
    page = page_with(pages, "Theorem 2.1 (Godunov)") - page_with(pages, "A river") + 3
    assert f"on page {page}." in text and f"Godunov’s theorem, {page}" in text


def test_a_class_of_the_project_comes_along_with_its_files_and_its_title_page(work):
    require("biber")
    settings = (
        "title: Tides α\nauthor: Ida\nsupervisor: Uta & Co\nlang: de\nnotes: {restart: chapter}\n"
    )
    settings += f"documentclass: uni/unithesis\n{BIBLATEX}style: deutsche-zitierweise\n"
    text = "# One\n\nFirst.<cite_002, S. 3>\n\n# Two\n\nSecond [vgl. @cite_001, S. 12 f.].\n\n"
    text += "![After @cite_003.^[Of a caption.\\label{fn:c}]](p.svg){#fig:a}\n\nIn \\ref{fn:c}."
    work.thesis(text, settings).write({"p.svg": SVG % 50, "uni/unithesis.cls": CLASS})
    work.write({"uni/unilook.sty": r"\def\crest{art/crest}", "uni/secret.tex": "No."})
    work.write({"uni/art/crest.pdf": (ROOT / "examples/phd/papers/note.pdf").read_bytes()})
    work.build("build/a.tex")
    copied = {p.name for p in (work.folder / "build").iterdir()} - {".gitignore"}
    assert copied == {"a.tex", "a-sources.bib", "a-images", "unithesis.cls", "unilook.sty", "art"}
    text = " ".join(compile_alone(work, "-xelatex"))
    assert "Tides α Ida Guided by Uta & Co" in text
    assert re.search(r"First\.1 1 ?Köhler 2015, S\. 3\.", text)
    assert re.search(r"\b1 ?Vgl\. Abel und Brandt 2019, S\. 12 f\. 2 ?Of a caption", text)
    assert "After Harbour Board (2021)" in text and "In 2." in text


def test_biblatex_follows_the_style_of_the_command_and_its_database_is_no_file_of_the_writers(work):
    for key in ("cite_001", "cite_002"):
        work.thesis(f"A <{key}>.", BIBLATEX).write({"references.yaml": SOURCES})
        work.run("build", "-o", "out.tex", "--style", "ieee")
    assert "style=ieee" in work.read("out.tex") and "cite_002" in work.read("out-sources.bib")
    assert "build" not in work.run("history").stdout


def test_citations_become_biblatexs_commands(work):
    written = {
        "A <cite_002, p. 3>.": r"A \autocite[3]{cite_002}.",
        "Both.<cite_001; cite_002>": r"Both \autocite{cite_001,cite_002}.",
        "C [see @cite_001, pp. 3-5; @cite_002, Kap. 2] (x).": (
            r"C \autocites[see][3--5]{cite_001}[chap.~2]{cite_002}\relax{} (x)."
        ),
        "@cite_002 [p. 4, at 50% of it] says.": r"\textcite[\pno~4, at 50\% of it]{cite_002} says.",
        "Köhler [-@cite_002].": r"Köhler \autocite*{cite_002}.",
        "D (as in <cite_003>).": r"D (as in \cite{cite_003}).",
        "E.^[See <cite_003, p. 1 f.>.]": r"\footnote{See \cite[1\psq]{cite_003}.}",
        "F [@gg, Art. 3 S. 2].": r"F \autocite[\nopp Art. 3 S. 2]{gg}.",
        "G [@köln#1].": r"G \autocite{kuxf6lnux231}.",
    }
    more = "- {id: gg, type: legislation, title: Grundgesetz, title-short: GG, issued: 1949}\n"
    more += "- {id: 'köln#1', type: webpage, title: Dom, container-title: Stadt, issued: 2020,\n"
    more += "   abstract: Private., URL: 'https://a.org/'}\n"
    options = "biblio-style: alphabetic\nbiblatexoptions: [sorting=nyt]"
    work.thesis("\n\n".join(written), BIBLATEX + options).write({"references.yaml": SOURCES + more})
    tex = work.build("out.tex").read_text("utf-8")
    assert [code for code in written.values() if code not in tex] == []
    assert "[style=alphabetic,sorting=nyt]{biblatex}" in tex
    bib = work.read("out-sources.bib")
    assert "@online{kuxf6lnux231," in bib and "organization = {Stadt}" in bib
    assert "Private" not in bib and "Tidal creeks" not in bib


def test_a_pdf_runs_biber_and_memoir_numbers_headings_by_the_scheme(work):
    require("biber")
    settings = f"layout: thesis\ndocumentclass: memoir\nline-spacing: 1.5\nstyle: ieee\n{BIBLATEX}"
    settings += 'heading-numbers: "A. I. 1. a) aa) (1)"\n'
    text = "".join(f"{'#' * n} Level{n}\n\nText.\n\n" for n in (1, 2, 2, 3, 4, 5, 5, 6))
    work.thesis(f"{text}As @cite_002 [p. 3] has it <cite_001>.\n\n{TABLE}: Cap", settings)
    text = work.text("out.pdf", pdf_engine="pdflatex")
    headings = ("II. Level2", "1. Level3", "a) Level4", "bb) Level5", "(1) Level6")
    assert all(f"{heading} Text" in text for heading in headings)
    assert "Table 1: Cap" in text
    assert "As Köhler [1, p. 3] has it [2]." in text and "Das Wattenmeer" in text


def test_floats_keep_their_order_their_chapter_and_their_notes(work):
    require("pdflatex")
    rows = r"a &= b \label{eq:a} \\ c &= d \tag{Own} \\ e &= f \nonumber \\ g &= h"
    text = [
        "# One\n\nFirst.^[Firstnote.]\\index{Tide} " + "Words go on. " * 200 + "\\index{Tide}",
        "![Tallone](t.svg){#fig:t width=100%}\n\nSource: mine.\n\nAfterword.",
        "![Notedone^[Captionnote.]](p.svg){#fig:n}",
        "::: {layout-ncol=2}\n![Leftone](p.svg){#fig:l}",
        "![Rightone^[Cellnote.]](p.svg){#fig:r}\n:::",
        "Words go on. " * 200 + "\n\n![Lastone](t.svg){#fig:z width=100%}",
        f"# Two\n\nSecond.^[Secondnote.]\n\n\\begin{{align}}{rows}\\end{{align}}\n\n\\printindex",
    ]
    work.thesis("\n\n".join(text), "notes: {restart: chapter}")
    work.write({"t.svg": SVG % 480, "p.svg": SVG % 50})
    pages = pages_of(work.build("out.pdf", pdf_engine="pdflatex"))
    text = " ".join(pages)
    order = [
        "Afterword",
        "1: Tallone Source: mine",
        "2: Notedone",
        "3: Leftone",
        "5: Lastone",
        "Two",
    ]
    places = [text.index(words) for words in order]
    assert places == sorted(places)
    for mark, note in (("Notedone", "Captionnote"), ("Rightone", "Cellnote")):
        assert page_with(pages, mark) == page_with(pages, note)
    assert re.search(r"3 ?Cellnote", text) and re.search(r"\b1 ?Secondnote", text)
    assert "a = b (1) c = d (Own) e = f g = h (2)" in text
    assert re.search(r"Tide, 1(?!,)", text)


@pytest.mark.parametrize(
    "setting",
    ["documentclass: 'a}\\bye{'", "classoption: ['a]\\bye']", f"{BIBLATEX}biblatexoptions: 'a%'"],
)
def test_a_name_or_an_option_that_would_be_code_is_refused_at_its_place(work, setting):
    with pytest.raises(UsageError, match=r"thesis\.yaml:\d"):
        work.thesis("A <cite_002>.", setting).build("out.tex")


def test_a_field_that_the_class_cannot_take_is_reported(work):
    work.thesis("# A\n\nB.", "title: T\nsupervisor: Uta\ndegree: PhD\ndocumentclass: unithesis")
    work.write({"unithesis.cls": CLASS})
    [warning] = thesis_cite.build(output="out.tex").diagnostics
    assert "degree" in warning.message and (warning.file, warning.line) == ("thesis.yaml", 3)
    assert work.read("unithesis.cls") == CLASS


def test_a_missing_biber_is_named(work, monkeypatch):
    (work.folder / "bin").mkdir()
    (work.folder / "bin/pdflatex").symlink_to(require("pdflatex"))
    monkeypatch.setenv("PATH", str(work.folder / "bin"))
    with pytest.raises(ToolError, match="biber was not found"):
        work.thesis("A <cite_002>.", BIBLATEX).build("out.pdf", pdf_engine="pdflatex")


@pytest.mark.parametrize(("by", "n"), [("document", ""), ("chapter", "2.")])
def test_a_reference_prints_its_targets_number_after_raw_tex_has_counted(work, by, n):
    require("pdflatex")
    text = [
        "# One\n\nText.\n\n# Two",
        r"\begin{figure}\caption{Rawfigure}\end{figure}",
        r"\begin{table}\caption{Rawtable}\end{table}",
        "```{=latex}\n\\begin{equation}x\\end{equation}\n```",
        "![Ours](p.svg){#fig:md}",
        "::: {#fig:all}\n![Left](p.svg){#fig:l}\n\n![Right](p.svg){#fig:r}\n\nBoth\n:::",
        f"{TABLE}: Cells {{#tbl:md}}\n\n$$y$$ {{#eq:md}}",
        "## On @fig:md\n\nSee @fig:md, @fig:r, @tbl:md and \\eqref{eq:md}.",
    ]
    work.thesis("\n\n".join(text), f"numbering: {by}").write({"p.svg": SVG % 50})
    text = work.text("out.pdf", pdf_engine="pdflatex")
    captions = f"{n}1: Rawfigure", f"{n}2: Ours", f"{n}3: Both", f"{n}2: Cells", f"y ({n}2)"
    assert [words for words in captions if words not in text] == []
    assert f"On Figure {n}2 See Figure {n}2, Figure {n}3b, Table {n}2 and ({n}2)." in text


PRIMARY = """\
- {id: high, type: legal_case, authority: BVerfG, container-title: BVerfGE, volume: 1, page: 1,
   issued: 1951-09-09}
- {id: case, type: legal_case, authority: BGH, genre: Urteil, number: I ZR 1/18, issued: 2020-03-12}
- {id: rat, type: manuscript, title: Protokoll, archive: StadtA, call-number: A 3, issued: 1790}
- {id: bare, type: document, author: 'Zeug, Al', archive: StadtA, archive_location: B 7}
"""


@pytest.mark.parametrize("style", ["deutsche-zitierweise", "apa"])
def test_biblatex_names_rulings_and_records_in_the_citation_and_the_list(work, style):
    require("biber")
    work.thesis("A [@high, p. 43]. B [@case]. C [@rat]. D [@bare].", f"{BIBLATEX}style: {style}")
    text = work.write({"references.yaml": PRIMARY}).text("out.pdf", pdf_engine="pdflatex")
    for name in ("BVerfGE 1, 1", "I ZR 1/18", "StadtA, A 3"):
        assert text.count(name) >= 2, name
    assert "Zeug, A" in text and "StadtA, B 7" in text


def test_biblatex_cites_primary_sources_by_the_names_of_their_fields(work):
    require("biber")
    sources = """\
- {id: law, type: legislation, title: Aufenthaltsgesetz, title-short: AufenthG}
- {id: nomoi, type: classic, author: [{family: Platon}], title: Nomoi, issued: 1994}
- {id: njw, type: legal_case, authority: BGH, number: VI ZR 1/19, container-title: NJW,
   volume: 2020, page: 1234, issued: 2020-01-14}
- {id: brief, type: manuscript, author: [{family: Reventlow}], title: Brief, issued: 1791,
   archive: LASH, archive_location: Abt. 127}
"""
    text = "Nach @law [§ 25 Abs. 3] gilt das.\n\nSo [@nomoi, 729e].\n\nSo [@njw].\n\nSo [@brief]."
    work.thesis(text, f"lang: de\nstyle: deutsche-zitierweise\n{BIBLATEX}")
    work.write({"references.yaml": sources}).build("build/a.tex")
    printed = " ".join(compile_alone(work))
    assert "Nach § 25 Abs. 3 AufenthG gilt" in printed and "Platon, Nomoi, 729e" in printed
    assert "BGH, VI ZR 1/19, NJW 2020, 1234." in printed
    assert "Reventlow, Brief, LASH, Abt. 127" in printed
