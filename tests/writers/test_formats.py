"""In every format: nothing is lost, nothing private is kept, and no text stops the build."""

import re
import subprocess

import pytest
from awkward import SVG
from documents import pdf_of
from support import PANDOC, docx_part, pages_of, read_output, require
from word_files import R, archive_of, dangling_links, parts_in, targets_of

import thesis_cite
from thesis_cite.core.diagnostics import ToolError
from thesis_cite.writers.formats import EXTENSIONS

PAPER = pdf_of("Firstleaf#pagebreak()Secondleaf#pagebreak()Thirdleaf")
W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def everything_in(path):
    data = path.read_bytes()
    if path.suffix == ".docx":
        data = b"".join(parts_in(data).values())
    return data.decode(errors="replace") + read_output(path)


def draft(work, text, output="out.pdf", settings=None):
    result = thesis_cite.build(work.thesis(text, settings).folder, output=output, draft=True)
    return [(d.code, d.line) for d in result.diagnostics], read_output(work.folder / output)


# Images


def test_images_and_links_in_notes_reach_word(work):
    work.write({"a.svg": SVG, "b.svg": SVG.replace("40", "50")})
    text = "![](a.svg) One^[![](a.svg)] two^[[![](b.svg)](http://a.test/x)]."
    file = work.thesis(text).build("out.docx")
    assert dangling_links(file) == []
    targets = targets_of(parts_in(file.read_bytes()), "word/footnotes.xml")
    used = re.findall(r'r:(?:id|embed)="(.*?)"', docx_part(file, "word/footnotes.xml"))
    assert [targets[key][:4] for key in used] == [b"\x89PNG", "http", b"\x89PNG"]


def test_each_page_of_a_pdf_is_printed_in_every_format(work):
    work.thesis("# Paper\n\n![](paper.pdf)\n\nAfter.").write({"paper.pdf": PAPER})
    assert thesis_cite.build(".", to=EXTENSIONS).diagnostics == ()
    build = work.folder / "build"
    assert re.search("Firstleaf.*Secondleaf.*Thirdleaf.*After", read_output(build / "thesis.pdf"))
    word = parts_in((build / "thesis.docx").read_bytes())
    assert len({data for name, data in word.items() if name.endswith(".png")}) == 3
    assert len(set(re.findall(r'"data:image/png.*?"', work.read("build/thesis.html")))) == 3
    images = re.findall(r"thesis-images/.*?\.pdf", work.read("build/thesis.tex"))
    assert [pages_of(build / name)[0] for name in images] == pages_of(work.folder / "paper.pdf")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("![A caption](paper.pdf)", "lost-content"),
        ("In a line ![](paper.pdf).", "lost-content"),
        ("Noted.^[![](paper.pdf)]", "lost-content"),
        ("![](paper.pdf){page=4}", "missing-image"),
        ("![](paper.pdf){page=two}", "missing-image"),
    ],
)
def test_pages_that_would_be_lost_are_reported(work, text, code):
    work.thesis(f"![](paper.pdf)\n\n{text}").write({"paper.pdf": PAPER})
    assert work.faults() == [(code, "a.md", 3)]


def test_one_page_of_a_pdf_can_be_chosen(work):
    faults, text = draft(work.write({"paper.pdf": PAPER}), "![A caption](paper.pdf){page=2}")
    assert faults == [] and re.findall(r"\w+leaf", text) == ["Secondleaf"]


# Private metadata

PRIVATE = "title: Tides\nsubject: Coasts\ntodo: Hushed^[Hushed too.]\nmoney: {grant: Hushed}\n"


@pytest.mark.parametrize("extension", EXTENSIONS.values())
def test_own_keys_and_paths_reach_no_output(work, extension):
    settings = f"{PRIVATE}bibliography: {work.folder / 'references.yaml'}\nmodel: Hushed\n"
    work.thesis("---\nmood: Hushed\n---\n\nText <cite_001>.\n\n![Map](a.svg)", settings)
    found = everything_in(work.write({"a.svg": SVG}).build(f"out{extension}"))
    assert "Tides" in found and "Hushed" not in found and work.folder.parent.name not in found


@pytest.mark.parametrize("extension", EXTENSIONS.values())
def test_a_filter_reads_own_keys_and_the_others_stay_private(work, extension):
    work.thesis("Text.", "motto: Onwards\ntodo: Hushed\nfilters: [motto.lua]\n")
    lua = "function Pandoc(d) d.blocks:insert(pandoc.Para(d.meta.motto)) return d end"
    file = work.write({"motto.lua": lua}).build(f"out{extension}")
    assert "Onwards" in read_output(file) and "Hushed" not in everything_in(file)


@pytest.mark.parametrize(
    ("name", "extension", "template"),
    [
        ("html", "html", "<html><body>$motto$ $body$</body></html>"),
        ("typst", "pdf", "$motto$ $body$"),
        ("latex", "tex", "\\documentclass{article}\\begin{document}$motto$ $body$\\end{document}"),
    ],
)
def test_a_template_reads_own_keys(work, name, extension, template):
    work.thesis("Text.", f"motto: Onwards\ntodo: Hushed\ntemplates: {{{name}: own.txt}}\n")
    file = work.write({"own.txt": template}).build(f"out.{extension}")
    assert "Onwards" in read_output(file) and "Hushed" not in everything_in(file)


# A Word template


def links(*rows):
    mode = {True: ' TargetMode="External"', False: ""}
    return "".join(
        f'<Relationship Id="{key}" Type="{R}/{kind}" Target="{to}"{mode[":" in to]}/>'
        for key, kind, to in rows
    )


def test_a_word_template_leaves_no_dangling_link_and_nothing_of_its_maker(work):
    parts = parts_in(subprocess.check_output([PANDOC, "--print-default-data-file=reference.docx"]))

    def append(name, xml):
        head, closer, tail = parts[name].decode().rpartition("</")
        parts[name] = head + xml + closer + tail

    spaces = f'xmlns:w="{W}" xmlns:r="{R}"'
    listed = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    parts["word/document.xml"] = (
        f'<w:document {spaces}><w:body><w:p><w:r><w:pict r:id="i"/></w:r></w:p>'
        '<w:sectPr><w:headerReference w:type="default" r:id="h"/>'
        '<w:pgBorders><w:top w:val="custom" r:id="b"/></w:pgBorders>'
        '<w:printerSettings r:id="p"/></w:sectPr></w:body></w:document>'
    )
    parts["word/header1.xml"] = (
        f'<w:hdr {spaces}><w:p><w:fldSimple w:instr=" DOCPROPERTY motto "/>'
        '<w:r><w:object><w:objectEmbed r:id="o"/></w:object></w:r></w:p></w:hdr>'
    )
    for name, row in {
        "header1": ("o", "oleObject", "embeddings/seal.bin"),
        "settings": ("t", "attachedTemplate", "file:///C:/Users/Hushed/a.dotx"),
    }.items():
        parts[f"word/_rels/{name}.xml.rels"] = f"{listed}{links(row)}</Relationships>"
    rows = [("h", "header", "header1.xml"), ("b", "image", "media/border.png")]
    rows += [("p", "printerSettings", "printer.bin"), ("i", "image", "media/sample.png")]
    append("word/_rels/document.xml.rels", links(*rows))
    append("word/settings.xml", f'<w:attachedTemplate xmlns:r="{R}" r:id="t"/>')
    append("docProps/app.xml", "<Company>Hushed</Company>")
    parts |= {"word/printer.bin": "Hushed", "word/media/sample.png": "Hushed"}
    parts |= {"word/embeddings/seal.bin": "Seal", "word/media/border.png": "Border"}
    work.thesis("Text.", "templates: {docx: own.docx}\nmotto: Onwards\ntodo: Hushed\n")
    file = work.write({"own.docx": archive_of(parts)}).build("out.docx")
    assert dangling_links(file) == [] and "Hushed" not in everything_in(file)
    assert {b"Seal", b"Border"} <= set(parts_in(file.read_bytes()).values())
    assert "Onwards" in docx_part(file, "docProps/custom.xml")


# Text that a writer of pandoc's trips over

HOLDERS = (
    "Note.^[In{} ]",
    "Mark.[^N]\n\n[^N]: In{}",
    "# In{}",
    "![In{} ](a.svg)",
    "| In{} | b |\n|---|---|\n| c | d |\n\n: Cap",
    "| a |\n|---|\n| b |\n\n: In{}",
    "- In{}",
    "In{}\n:   Meaning.",
    "> In{}",
    "[In{} ](http://a.test) and **so<br>** on.",
    "| In{}\n|",
)


@pytest.mark.parametrize("engine", ["typst", "xelatex"])
def test_a_line_break_may_end_anything(work, engine):
    if engine != "typst":
        require(engine)
    ends = ("\\", "<br>", "<br><br>", "<br><!-- c -->")
    blocks = [holder.format(end) for end in ends for holder in HOLDERS]
    blocks = [block.replace("^N", f"^{serial}") for serial, block in enumerate(blocks)]
    work.thesis("\n\nText.\n\n".join(blocks), "title: Tides<br>\nlayout: thesis\n")
    text = work.write({"a.svg": SVG}).text("out.pdf", pdf_engine=engine)
    assert text.count("In") >= len(blocks) and "/*" not in text


@pytest.mark.parametrize("tex", ["\\argmin_x f(x)", "x \\not"])
def test_a_draft_refers_to_a_formula_that_cannot_be_converted(work, tex):
    faults, text = draft(work, f"See @eq:best.\n\n$${tex}$$ {{#eq:best}}")
    assert faults == [("lost-content", 3)] and f"See Equation 1. ${tex}$ (1)" in text


@pytest.mark.parametrize(
    ("code", "line"),
    [("Fine.\n#nothing", 11), ("#box[Open", 10), ('#image("no.png")', 10), ("#twice(1, 2)", 10),
     ("]", 10), ("$x", 10)],
)  # fmt: skip
def test_wrong_typst_code_is_reported_at_its_line_and_sound_code_stays(work, code, line):
    # A stray bracket cannot be told from one of a pair.
    opener, closer = ("", "") if code in ("]", "#box[Open") else ("#block[", "]")
    sound = f"```{{=typst}}\n#let twice(x) = [#x#x]\n{opener}\n```\n"
    text = f"{sound}\nSo `#twice[la]`{{=typst}}.\n\n\n```{{=typst}}\n{code}\n```\n\n"
    faults, printed = draft(work, f"{text}```{{=typst}}\n{closer}\n```")
    assert faults == [("lost-content", line)] and "So lala." in printed


def test_a_label_in_a_heading_or_a_caption_is_not_copied_into_the_contents(work):
    text = "# One [two]{#h}\n\n![Map [key]{#c}](a.svg)\n\nSee [this](#h) and [that](#c)."
    assert draft(work.write({"a.svg": SVG}), text, settings="layout: thesis\n")[0] == []


def test_a_label_in_a_repeated_table_head_occurs_once(work):
    rows = "| Row |\n" * 70
    assert draft(work, f"| [Head]{{#h}} |\n|---|\n{rows}\nSee [it](#h).")[0] == []


def test_a_caption_may_hold_an_image_or_a_displayed_formula(work):
    text = "![A ![](a.svg) $$x$$](none.png)\n\n![So $$x$$ &#1;\uffff](a.svg)"
    work.thesis(text, "layout: thesis\n").write({"a.svg": SVG})
    assert len(thesis_cite.build(".", to=EXTENSIONS, draft=True).outputs) == len(EXTENSIONS)


@pytest.mark.parametrize(
    "text",
    [
        "[x]{.mark}[.]{}Kept",
        "<u>**$$,$${cite_002, p. 3}**</u>~ Kept",
        "[[Kept]{#a}](#a)",
        "[Kept $$y$$ {#eq:a}](#eq:a)",
        "`` ```` `` ` `<code></code><code></code> Kept",
        "---\ntitle: T\nsubtitle: S[^a]\n---\n\nText[^a].\n\n[^a]: Kept",
        "---\nkeywords: K[^a]\n---\n\nText[^a].\n\n[^a]: Kept",
        "---\ntodo: K[^a]\n---\n\nText[^a].\n\n[^a]: Kept",
        "---\ninclude-before: |\n  | a |\n  |---|\n  | b |\n\n  : Kept\n---\n\nText.",
    ],
)
def test_text_in_an_odd_place_is_printed_once(work, text):
    assert draft(work, text, settings="layout: apa\n")[1].count("Kept") == 1


def test_a_wrong_typst_attribute_is_reported(work):
    faults, text = draft(work, "[Red]{typst:text:fill=red}\n\n[Odd]{typst:text:size=huge}")
    assert faults == [("lost-content", 3)] and "Red Odd" in text


def test_a_failure_of_typst_is_laid_at_the_template_only_if_there_is_one(work):
    lua = 'function Para(p) return {p, pandoc.RawBlock("typst", "#nothing")} end'
    work.thesis("Text.").write({"own.typ": "#nothing\n$body$", "own.lua": lua})
    for setting, blamed in (("templates: {typst: own.typ}", True), ("filters: [own.lua]", False)):
        with pytest.raises(ToolError, match="nothing") as error:
            work.write({"thesis.yaml": setting}).build("out.pdf")
        assert ("template" in error.value.hint) == blamed


def test_broken_word_xml_is_reported_and_a_pair_of_tags_stays(work):
    pair = "`<w:ins w:id='1' w:author='A'>`{=openxml}new`</w:ins>`{=openxml}"
    faults, text = draft(work, f"{pair}\n\nSo `<w:r>`{{=openxml}}.", "out.docx")
    assert faults == [("lost-content", 3)] and "new So <w:r>." in text


@pytest.mark.parametrize("output", ["out.html", "out.docx", "out.pdf", "out.tex"])
def test_toc_title_renames_the_contents(work, output, monkeypatch):
    monkeypatch.setenv("THESIS_CITE_LIBREOFFICE", "off")
    assert "Overview" in work.thesis("# One", "layout: thesis\ntoc-title: Overview\n").text(output)
