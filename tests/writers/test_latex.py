"""The .tex file under latexmk, and the PDF that we build from it."""

import re

import pypdfium2
import pytest
from support import pages_of, read_output, require

import thesis_cite
from thesis_cite.core.diagnostics import ToolError, UsageError
from thesis_cite.markdown.syntax import NOTICE

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="3000" height="900"><rect width="9"/></svg>'
ODD = "50% of #panic() & $5 _ <b"
CHARACTERS = "α Ω ≤ → ₂ ✓ ș"
THESIS = f"""\
title: Tides^[On the title.]
author: Ida Abel
university: '{ODD}'
lang: de
numbering: chapter
abstract: Short.^[In the abstract.]
"""
EVERYWHERE = f"""\
# Coast^[In a heading.]

"Signs" {CHARACTERS} 5\u202f% 1\u2009000 $α ≤ 3°$ ~~old[^r] words~~ `a → b` <cite_002>.

![Flats^[In a caption.]](a.svg){{#fig:f}}

| Head^[In a head.] | b |
|---|---|
| [cell]^[In a cell.] | again[^r] |

: Levels^[Above a table.] {{#tbl:t}}

Term^[On a term.]
: See @tbl:t, @fig:g and @eq:e.^[Last.]

```python
sign = "α → ä"
```

# Anhang: Daten

![Creeks](a.svg){{#fig:g}}

$$a &= b \\\\ c &= d$$ {{#eq:e}}

[^r]: Shared.

        code % {{
"""
NOTES = (
    "On the title.|In the abstract.|In a heading.|Shared.|In a caption.|Above a table.|"
    "In a head.|In a cell.|On a term.|Last."
).split("|")


def pdf(work, engine="pdflatex", **options):
    require(engine)
    return work.build("out.pdf", pdf_engine=engine, **options)


def table(columns, rows, cell="1234.5"):
    lines = [[f"H{n}" for n in range(columns)], ["---"] * columns]
    lines += [[f"Row{n}", *[cell] * (columns - 1)] for n in range(rows)]
    return "".join(f"|{'|'.join(line)}|\n" for line in lines)


def margins_of(path):
    """The least distance of any text from a page's edge, in points."""
    for page in pypdfium2.PdfDocument(path.read_bytes()):
        text, (_, _, width, height) = page.get_textpage(), page.get_mediabox()
        boxes = [text.get_rect(n) for n in range(text.count_rects())]
        yield (
            min(min(b[0], width - b[2]) for b in boxes),
            min(min(b[1], height - b[3]) for b in boxes),
        )


@pytest.mark.parametrize("option", ["-xelatex", "-pdf"])
def test_one_file_compiles_under_both_engines_and_loses_nothing(work, option):
    require("latexmk")
    work.thesis(EVERYWHERE, THESIS).write({"a.svg": SVG})
    assert work.build("up/100% mine.tex").read_text("utf-8").startswith(f"% {NOTICE}\n")
    assert {path.suffix for path in (work.folder / "up/100-mine-images").iterdir()} == {".pdf"}
    (work.folder / "a.svg").unlink()
    (work.folder / "up/100% mine.tex").rename(work.folder / "up/main.tex")
    work.call("latexmk", option, "-cd", "-halt-on-error", "-interaction=nonstopmode", "up/main.tex")

    pages = pages_of(work.folder / "up/main.pdf")
    text = " ".join(pages)
    assert ODD in pages[0] and "„Signs“" in text and "??" not in text
    assert all(char in text for char in CHARACTERS.split())
    for number, note in enumerate(NOTES, 1):
        assert len(re.findall(rf"\b{number} ?{note}", text)) == text.count(note) == 1, note
    assert re.search(r"again ?4", text) and "code % {" in text
    assert "See Tabelle 1.1, Abbildung A.1 and Gleichung A.1" in text
    assert all(label in text for label in ("Tabelle 1.1: Levels", "Abbildung A.1: Creeks", "(A.1)"))
    contents = next(page for page in pages if page.startswith("Inhaltsverzeichnis"))
    assert "1 Coast 1" in contents and contents.endswith("III")
    log = (work.folder / "up/main.log").read_text(errors="replace")
    assert not re.search("undefined|multiply.defined|has been referenced but|same identifier", log)


def test_tables_addresses_and_formulas_stay_on_the_page(work):
    long = table(2, 90).replace("H0", "H0^[Of the head.]").replace("Row70", "Row70^[Of a row.]")
    tall = table(2, 1, "Some words of a long cell. " * 400 + "End.")
    formula = "+".join(f"x_{{{n}}}" for n in range(60))
    text = f"{long}\n: Long\n\nSource: mine.\n\n{table(24, 2)}\n{table(5, 2, 'Many words ' * 9)}\n"
    text += f"{tall}\nhttps://a.org/{'x1' * 99} `{'y' * 150}`\n\n    {'z' * 200}\n\n$${formula}$$"
    work.thesis(text, "title: T")
    require("pdflatex")
    assert not thesis_cite.build(output="out.pdf", pdf_engine="pdflatex").diagnostics
    pages = pages_of(work.folder / "out.pdf")
    assert all("H0" in page for page in pages if re.search(r"Row\d", page))
    for mark, note in (("Table 1", "Of the head."), ("Row70", "Of a row."), ("Row89", "mine")):
        assert [note in page for page in pages] == [mark in page for page in pages]
    assert " ".join(pages).count("Some") == 400 and any("End." in page for page in pages)
    assert all(side > 30 and end > 30 for side, end in margins_of(work.folder / "out.pdf"))


@pytest.mark.parametrize(("engine", "word"), [("pdflatex", "Москва"), ("xelatex", "a\U0010fffdb")])
def test_a_character_that_cannot_be_printed_has_its_place(work, engine, word):
    require(engine)
    work.thesis(f"Fine α.\n\nIn {word}.")
    result = thesis_cite.build(output="out.pdf", pdf_engine=engine, draft=True)
    assert {(d.code, d.file, d.line) for d in result.errors} == {("missing-glyph", "a.md", 3)}
    assert "[U+" in read_output(work.folder / "out.pdf")


def test_the_tex_file_stops_at_a_character_that_it_cannot_print(work):
    require("pdflatex")
    work.thesis("In 北京.")
    assert "XeLaTeX" in thesis_cite.build(output="out.tex").diagnostics[0].message
    done = work.call("pdflatex", "-halt-on-error", "out.tex", status="fails")
    assert "No font has the character U+5317" in done.stdout


def test_apa_paper(work):
    settings = "layout: apa\ntitle: Tides\nauthor: Ida\ncourse: GEO 1\nthanks: To all.\nlang: es"
    text = f"# Method\n\nA <cite_002>, $0.5$.\n\n{table(2, 1)}\n: Levels\n\n# Data"
    work.thesis("", f"{settings}\nchapters: [a.md]\nappendices: [b.md]")
    work.write(dict(zip(("a.md", "b.md"), re.split("(?=# Data)", text), strict=True)))
    title, body, references, appendix = pages_of(pdf(work))
    assert title.startswith("1 Tides") and "GEO 1" in title and "To all." in title
    assert body.startswith("2 Tides Method") and "Tabla 1 Levels H0" in body and "0.5" in body
    assert references.startswith("3 Bibliografía Köhler") and appendix == "4 Anexo Data"


def test_one_chapter_keeps_its_numbers(work):
    chapter = f"# Part\n\n## Sub\n\nText.^[Note.]\n\n{table(2, 1)}\n: Levels\n"
    work.thesis(chapter, "layout: thesis\ntitle: Tides").write({"b.md": chapter})
    [page] = pages_of(pdf(work, only="b.md"))
    assert page.startswith("2 Part 2.1 Sub") and "Table 2: Levels" in page
    assert re.search(r"2 ?Note\.", page)


def test_a_template_that_knows_nothing_of_us(work):
    template = (
        "\\documentclass{uni}\n\\title{$title$}\\author{$university$}\n"
        "\\begin{document}\n\\maketitle\\motto\n\n$body$\n\\end{document}\n"
    )
    own_class = "\\LoadClass{article}\\newcommand\\motto{Sapere aude.}"
    settings = THESIS.replace("Tides", "Tides ≤").replace("de\n", "en\n")
    work.thesis(EVERYWHERE, settings + "templates: {latex: uni/t.tex}")
    work.write({"a.svg": SVG, "uni/t.tex": template, "uni/uni.cls": own_class})
    text = read_output(pdf(work, "xelatex"))
    assert "Tides ≤" in text and "Sapere aude." in text and "Das Wattenmeer" in text
    assert "Table 1.1: Levels" in text and "Figure A.1: Creeks" in text and "??" not in text
    assert all(re.search(rf"\b{n} ?{note}", text) for n, note in enumerate(NOTES, 1))


def test_pdf_a_is_declared(work):
    work.thesis("A.", "title: Tides α\npdf-standard: a-2b")
    data = pdf(work).read_bytes()
    assert b"<pdfaid:part>2</pdfaid:part>" in data
    assert "Tides α".encode() in data


def test_the_same_text_gives_the_same_file(work, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    data = pdf(work.thesis("A.")).read_bytes()
    assert pdf(work.write({"a.md": "A.\n\n"})).read_bytes() == data


def test_a_standard_that_tex_cannot_meet_is_refused(work):
    with pytest.raises(UsageError, match="PDF/A-2U"):
        work.thesis("A.").build("out.tex", pdf_standard="a-2u")


def test_a_tex_error_names_the_command_and_its_surroundings(work):
    with pytest.raises(ToolError, match=r"\\nosuch is not defined, near: .*tide"):
        pdf(work.thesis("The tide is $\\nosuch$."))


def test_a_missing_engine_is_named(work, monkeypatch):
    monkeypatch.setenv("PATH", str(work.folder))
    with pytest.raises(ToolError, match="xelatex was not found"):
        work.thesis("A.").build("out.pdf", pdf_engine="xelatex")


def test_shell_escape_is_off_and_a_font_name_stays_text(work):
    work.thesis("Escape is `\\the\\pdfshellescape`{=latex}.", "font: 'X}\\bye{'")
    assert "Escape is 0." in read_output(pdf(work))


def test_a_template_without_a_font_encoding_gets_german_quotes(work):
    template = "\\documentclass{article}\n\\begin{document}\n$body$\n\\end{document}\n"
    work.thesis('Ein "Zitat".', "lang: de\ntemplates: {latex: own.tex}").write(
        {"own.tex": template}
    )
    assert "„Zitat“" in pages_of(pdf(work, "pdflatex"))[0]


def test_a_converted_image_keeps_its_name_from_build_to_build(work):
    work.thesis("![Flats](a.svg)").write({"a.svg": SVG}).build("out.tex")
    (image,) = (work.folder / "out-images").iterdir()
    assert not pypdfium2.PdfDocument(image.read_bytes()).get_metadata_value("CreationDate")
