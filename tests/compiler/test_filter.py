"""`pandoc --filter thesis-cite`, under the bundled pandoc and those that the environment names."""

import os
import shutil

import pytest
from support import PANDOC, ROOT, notes_of, read_output, require, squeeze, text_of

BIB = ("--bibliography", "references.yaml")
COLLIDING = {"a.md": "Ebb.[^1]\n\n[^1]: Low.\n", "b.md": "Flood.[^1]\n\n[^1]: High.\n"}


def optional(variable):
    return require(os.environ.get(f"THESIS_CITE_TEST_{variable}"))


@pytest.fixture(params=["bundled", "OLDEST_PANDOC", "NEWEST_PANDOC"])
def pandoc(request):
    return PANDOC if request.param == "bundled" else optional(request.param)


@pytest.mark.parametrize("style", ["apa", "chicago-notes"])
def test_one_bibliography_wherever_citeproc_stands(work, pandoc, style):
    work.thesis("A <cite_001>.[^1] B [@cite_002].\n\n[^1]: N.").write({"b.md": COLLIDING["b.md"]})
    args = ("a.md", "b.md", *BIB, "--csl", work.style_file(style), "-t", "plain", "--wrap=none")
    alone = work.filter(*args, pandoc=pandoc).stdout
    before = work.filter(*args, "--citeproc", pandoc=pandoc)
    after = work.call(pandoc, *args, "-F", "thesis-cite", "--citeproc")
    assert alone == before.stdout == after.stdout and "Deichverlag" in alone
    assert "not found" not in before.stderr + after.stderr


def test_faults_have_places(work, pandoc):
    work.thesis("Fine.").write({"b.md": "\nWrong <cite_999>."})
    done = work.filter("a.md", "b.md", *BIB, pandoc=pandoc, status="fails")
    assert "b.md:2:7: error: undefined-citation" in done.stderr


def test_a_draft_goes_through(work, pandoc):
    done = work.thesis("A <cite_999>.").filter(
        "a.md", "-M", "thesis-cite-draft=true", pandoc=pandoc
    )
    assert text_of(done.stdout) == "A [MISSING: cite_999]."


@pytest.mark.parametrize("reader", ["gfm", "commonmark_x", "docx"])
def test_other_readers(work, pandoc, reader):
    work.thesis("A <see cite_002, p. 3> {cite_003}; @cite_002 and [@cite_003].")
    if reader == "docx":
        work.call(pandoc, "a.md", "-f", "commonmark-raw_html", "-o", "a.docx")
    source = "a.docx" if reader == "docx" else "a.md"
    done = work.filter(source, "-f", reader, *BIB, "--csl", "apa", pandoc=pandoc)
    assert text_of(done.stdout).startswith(
        "A (see Köhler, 2015, p. 3) (Harbour Board, 2021); Köhler (2015) and (Harbour Board, 2021)."
    )


def test_an_undefined_key_fails_from_a_reader_without_citations(work):
    done = work.thesis("A [@nobody].").filter("a.md", "-f", "gfm", status="fails")
    assert "a.md:1:4: error: undefined-citation" in done.stderr


def test_notes_are_repaired_through_a_defaults_file(work, pandoc):
    defaults = "input-files: [a.md, b.md]\nfrom: gfm\nshift-heading-level-by: 1\n"
    work.write(COLLIDING | {"d.yaml": defaults, "a.md": "# H\n\n" + COLLIDING["a.md"]})
    page = work.filter("-d", "d", pandoc=pandoc).stdout
    assert notes_of(page) == ["Low.", "High."] and "<h2" in page


@pytest.mark.parametrize("folder", ["", "../{}/"])
def test_notes_are_repaired_with_file_scope(work, pandoc, folder):
    first = "# A\n\nA[^1] B[^n] C[^1]\n[^1]: Low.\n## Next"
    work.write(COLLIDING | {"a.md": first, "n.md": "[^n]: Shared."})
    args = ("--file-scope", *(folder.format(work.folder.name) + f"{n}.md" for n in "abn"))
    page = work.filter(*args, pandoc=pandoc).stdout
    assert notes_of(page) == ["Low.", "Shared.", "Low.", "High."] and "<h2" in page
    assert page.partition("<p>")[0] == work.call(pandoc, *args).stdout.partition("<p>")[0]


def test_after_another_filter_a_collision_is_an_error(work):
    work.write(COLLIDING | {"up.lua": "function Str(s) return s.text:upper() end"})
    assert "first" in work.filter("a.md", "b.md", "-L", "up.lua", status="fails").stderr
    assert notes_of(work.filter("a.md", "-L", "up.lua").stdout) == ["LOW."]


def test_an_earlier_filter_may_cut_cited_text(work):
    work.thesis("> A <cite_001>.\n\nKept.").write(
        {"cut.lua": "function BlockQuote() return {} end"}
    )
    assert text_of(work.filter("a.md", "-L", "cut.lua").stdout) == "Kept."


def test_standard_input_says_what_it_cannot_check(work):
    assert "not-checked" in work.filter(stdin=COLLIDING["a.md"]).stderr
    assert "cite_999" in work.filter(stdin="A <cite_999>.", status="fails").stderr
    work.filter(stdin="A <cite_999>. <!-- thesis-cite: ignore undefined-citation -->")


@pytest.mark.parametrize("option", ["--biblatex", "--defaults=d.yaml"])
def test_tex_may_format_the_citations(work, option):
    work.thesis("A <cite_001, p. 3>.").write({"d.yaml": "cite-method: biblatex\n"})
    assert "\\autocite[3]{cite_001}" in work.filter("a.md", *BIB, option, "-t", "latex").stdout


def test_typst_keeps_the_prefix(work):
    done = work.thesis("A <see cite_002>.").filter("a.md", *BIB, "-t", "typst")
    assert "(see Köhler 2015)" in done.stdout


def test_references_in_a_metadata_file(work):
    entry = "references:\n- {id: cite_001, title: On *Zostera*, author: [{family: Lund}]}\n"
    work.write({"a.md": "A <cite_001>.", "m.yml": entry})
    assert "<em>Zostera</em>" in work.filter("a.md", "--metadata-file", "m.yml").stdout


def test_a_document_without_citations_is_unchanged(work, pandoc):
    text = (
        "---\nt: x\n---\n\n# H\n\n- [ ] a  b\\\nc\n\n```{=typst}\n#x\n```\n\n"
        "+---+---+\n| a | b |\n+---+---+\n\n![c *d*](e.png)^[f  g]\n"
    )
    work.write({"a.md": text, "e.png": ""})
    args = ("a.md", "-s", "-t", "json")
    assert work.filter(*args, pandoc=pandoc).stdout == work.call(pandoc, *args).stdout


def test_the_shipped_defaults_file(work):
    work.thesis("A <cite_002>.")
    done = work.call(PANDOC, "-d", ROOT / "filters" / "thesis-cite.yaml", "a.md", *BIB)
    assert 'href="#ref-cite_002"' in done.stdout


@pytest.mark.parametrize("first", [True, False])
def test_beside_pandoc_crossref(work, first):
    crossref = optional("CROSSREF")
    filters = (
        ["-F", "thesis-cite", "-F", crossref] if first else ["-F", crossref, "-F", "thesis-cite"]
    )
    work.thesis("See @tbl:t <cite_002>.\n\n| a |\n|---|\n| b |\n\n: Tides <cite_003> {#tbl:t}")
    its_pandoc = shutil.which("pandoc", path=os.path.dirname(crossref))  # noqa: PTH120
    text = squeeze(work.call(its_pandoc, "a.md", *BIB, *filters, "-t", "plain").stdout)
    assert "See tbl. 1 (Köhler 2015)." in text and "Table 1: Tides (Harbour Board 2021)" in text


def test_in_a_quarto_book(work):
    quarto = optional("QUARTO")
    shutil.copytree(ROOT / "filters" / "quarto", work.folder, dirs_exist_ok=True)
    project = (
        "project: {type: book}\nbook: {title: T, chapters: [index.qmd, b.qmd]}\n"
        "bibliography: references.yaml\nfilters: [thesis-cite]\nformat: docx\n"
    )
    index = "# A\n\nSo <cite_002>, see @sec-b.\n\n" + COLLIDING["a.md"]
    second = "# B {#sec-b}\n\n" + COLLIDING["b.md"]
    work.thesis("").write({"_quarto.yml": project, "index.qmd": index, "b.qmd": second})
    assert (
        "index.qmd:7:1: error: duplicate-note" in work.call(quarto, "render", status="fails").stderr
    )
    work.write({"b.qmd": second.replace("^1", "^2")}).call(quarto, "render")
    assert "So (Köhler 2015), see Chapter 2." in read_output(work.folder / "_book" / "T.docx")


@pytest.mark.parametrize("target", ["latex", "html"])
def test_words_that_are_handed_back_in_runs_print_as_pandoc_s_own(work, target):
    work.thesis("See [my file.pdf](my%20file.pdf) and *two more* words.^[A note.]")
    alone = work.call(PANDOC, "a.md", "-t", target, "--wrap=none").stdout
    assert work.filter("a.md", "-t", target).stdout == alone
