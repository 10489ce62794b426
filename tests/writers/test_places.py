"""What a format cannot print is reported at the very text that it is about."""

import pytest
from support import SOURCES

import thesis_cite

NO_GLYPH = "\U0010fffd"
BAD = "$\\nosuch{x}$"


def marked(work, output):
    """Return the file, the line and the marked text of each diagnostic."""
    found = thesis_cite.build(work.folder, output=output, draft=True).diagnostics
    lines = {d.file: work.read(d.file).split("\n") for d in found}
    return [
        (d.file, d.line, lines[d.file][d.line - 1][d.column - 1 : d.end_column - 1]) for d in found
    ]


@pytest.mark.parametrize("output", ["out.pdf", "out.docx", "out.html"])
def test_each_formula_that_cannot_be_printed_has_its_own_range(work, output):
    text = f"Once {BAD} and $x$.[^a]\n\nAgain {BAD} [@cite_002, as {BAD}].\n\n"
    text += f"[^a]: As <cite_001> says, {BAD} holds."
    work.thesis(text, f"title: On {BAD}\nabstract: We show {BAD}.\n")
    in_text = [("a.md", line, BAD) for line in (1, 3, 3, 5)]
    assert marked(work, output) == [("thesis.yaml", 1, BAD), ("thesis.yaml", 2, BAD), *in_text]


@pytest.mark.parametrize("style", ["apa", "chicago-notes"])
def test_a_note_that_cites_keeps_the_places_of_its_words_and_images(work, style):
    text = f"So.[^a]\n\n[^a]: Here {NO_GLYPH} is <cite_001>. And *a {NO_GLYPH}* too.\n\n"
    work.thesis(f"{text}    See ![](cut.png) now.", f"style: {style}\n")
    work.write({"cut.png": b"\x89PNG\r\n\x1a\n"})
    expected = [("a.md", 3, NO_GLYPH), ("a.md", 3, NO_GLYPH), ("a.md", 5, "cut.png")]
    assert marked(work, "out.pdf") == expected


def test_a_missing_glyph_outside_the_text_is_reported_where_it_is_written(work):
    drawing = f'<svg xmlns="http://www.w3.org/2000/svg"><text y="9">{NO_GLYPH}</text></svg>'
    work.thesis(
        "As <cite_002> and <cite_002>.\n\n![](a.svg)", f"title: T\nuniversity: {NO_GLYPH}\n"
    )
    work.write({"a.svg": drawing, "references.yaml": SOURCES.replace("Köhler", f"K{NO_GLYPH}")})
    places = [(file, line) for file, line, _ in marked(work, "out.pdf")]
    assert places == [("thesis.yaml", 2), ("a.md", 3), ("references.yaml", 9)]


def test_a_font_or_a_logo_that_cannot_be_used_is_reported_at_its_setting(work):
    work.thesis("Text.", "layout: thesis\ntitle: T\nfont: No Such Font\nlogo: cut.png\n")
    work.write({"cut.png": b"\x89PNG\r\n\x1a\n"})
    places = [(file, line) for file, line, _ in marked(work, "out.pdf")]
    assert places == [("thesis.yaml", 3), ("thesis.yaml", 4)]
