"""After any edits, a build that reuses the one before it equals a build from nothing."""

import gc
import json
import random
import re
import subprocess
import sys
import time
import zipfile

import differential
import panflute as pf
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import PANDOC, SOURCES, read_output

import thesis_cite
from thesis_cite.bibliography.styles import find_style
from thesis_cite.compiler.citing import slices
from thesis_cite.compiler.citing.citeproc import Citeproc
from thesis_cite.core.programs import Pandoc
from thesis_cite.core.workspace import Workspace

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
WORKS = 8
PARIS = {"id": "paris", "type": "book", "title": "T", "author": "Paris, Al", "issued": "2015"}
# K stands for a key, W for a new word, and N for the mark of a new note.
SENTENCES = [
    "Plain W.", "One W <K>.", "A page <K, p. 4>.", "A part.<K, p. 4, n. 2>", "Year <-K>.",
    "Three <see K; K, p. 2; K>.", "@K agree on W.", 'A "quoted W" (e.g., <K>).', "So *W [@K]*.",
    "Noted.^[As in <K> and <K>.]", "Marked W.N", "Marked W.N", "See @fig:map and @sec:aims.",
    "Sum $\\R x$ and `W`.", "A [link W](https://a.test).", "Über Ku\u0308sten W.",
] * 3 + [
    "Typed (Roe, 2019).", "Gone <cite_999>.", "Shared.[^s]", "As [Aims] says.", "Twin.",
    "Old <alias>.", "A [note](#fn2), [work](#ref-cite_001).", "Undefined.[^x]",
    "No \U0010fff0 glyph.", "In Paris (2015) W.",
    "To [aims](#sec:aims).", "Hush <!-- W --> W.", "Twin <cite_002>.", "Web.^[https://a.test]",
    "&nbsp;Na&iuml;ve W.", "(W) 1999 was.", "[@K] opens W.", "<K> opens W.",
    "Ask [@paris](https://a.test) W.",
]  # fmt: skip
NOTES = [
    "Vgl. <K, S. 4>.",
    "Plain W.",
    "Two.\n\n    W <K>.",
    "Ibid., p. 4.",
    "https://a.test",
    "At https://a.test/W.",
    "Roe 2019, 4.",
]
BLOCKS = [
    "# Aims {#sec:aims}", "# Part W", "## Section W", "![Map W <K>](a.svg){#fig:map}",
    "::: {.content-hidden}", "::: note", ":::", "## Old {.content-hidden}", "<!--", "-->", "```",
    "<table><tr><td>", "</td></tr></table>", ": Meaning W", "- Item W <K>", "    Indented W.",
    "| a |\n|---|\n| <K> |", "Source: <K>", "\\newcommand{\\R}{\\rho}",
    "![W](a.svg)", "## References", "# Appendix", "## Notes", "## Tight W\nText W <K>.",
    "[^s]: Shared <K>.",
]  # fmt: skip


class Thesis:
    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0
        self.works, self.extra = [], False
        for number in range(1, WORKS + 1):
            self.works.append(differential.work(self.random, f"cite_{number:03}", self.works))
        self.chapters = [[self.block() for _ in range(12)] for _ in range(2)]
        self.chapters[0][:0] = [(self.fill(block), []) for block in (BLOCKS[0], BLOCKS[3])]
        self.settings = self.random.choice(["layout: thesis", "layout: article", "lang: de"])

    def fill(self, pattern, notes=None):
        def fresh(sign):
            self.count += 1
            if sign == "K":
                return f"cite_{self.random.randint(1, WORKS):03}"
            if sign == "W":
                return f"w{self.count}w"
            label = f"[^{self.count}]"
            notes.append(f"{label}: {self.fill(self.random.choice(NOTES))}")
            return label

        return re.sub(r"\b[KWN]\b", lambda match: fresh(match[0]), pattern)

    def block(self, odd=0.1):
        """Return a block's text, and the definitions of its notes."""
        notes = []
        if self.random.random() < odd:
            return self.fill(self.random.choice(BLOCKS)), notes
        sentences = self.random.choices(SENTENCES, k=self.random.randint(1, 3))
        return self.fill(self.random.choice(" \n").join(sentences), notes), notes

    def edit(self):
        chapter, kind = self.random.choice(self.chapters), self.random.random()
        at = self.random.randrange(len(chapter))
        if kind < 0.6:
            chapter.insert(at, self.block(odd=0.4))
        elif kind < 0.8:
            self.random.choice(self.chapters).insert(self.random.randrange(9), chapter.pop(at))
        elif kind < 0.88:
            del chapter[at]
        elif kind < 0.92:
            self.extra = not self.extra
        else:
            at = self.random.randrange(WORKS)
            self.works[at] = differential.work(self.random, self.works[at]["id"], self.works)

    def files(self):
        def text(blocks, inline):
            parts = [part for block, notes in blocks for part in (block, *notes * inline)]
            return (
                "\n\n".join(parts + [n for _, notes in blocks for n in notes * (not inline)]) + "\n"
            )

        works = [self.works[0] | {"aliases": ["alias"]}, *self.works[1:]]
        works = [*works[:-1], PARIS] if self.extra else works
        files = {
            name: text(c, name == "a.md")
            for name, c in zip(("a.md", "b.md"), self.chapters, strict=True)
        }
        return files | {
            "references.json": json.dumps(works),
            "thesis.yaml": self.settings,
            "a.svg": SVG,
        }


def built(work, output, style, workspace):
    """Without a workspace, build from nothing, and have citeproc run over the whole."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slices, "FEWEST_QUERIES", 0 if workspace else sys.maxsize)
        options = {"cache": bool(workspace), "workspace": workspace}
        result = thesis_cite.build(output=output, style=style, draft=True, **options)
    places = [(d.end_line, d.end_column, d.place.excerpt) for d in result.diagnostics]
    if not result.outputs:
        return result, places
    if output.endswith(".docx"):
        with zipfile.ZipFile(output) as archive:
            return (
                result,
                places,
                archive.read("word/document.xml"),
                archive.read("word/footnotes.xml"),
            )
    return (
        result,
        places,
        read_output(work.folder / output) if "pdf" in output else work.read(output),
    )


def compare(work, seed, output, style, edits):
    thesis, lasting = Thesis(seed), Workspace()
    for step in range(edits + 1):
        (work.folder / "references.lock").unlink(missing_ok=True)
        work.write(thesis.files())
        # A new workspace has only what the last one left on the disk.
        reused = built(work, output, style, lasting if step % 2 else Workspace())
        assert reused == built(work, output, style, None)
        for _ in range(thesis.random.randint(1, 2)):
            thesis.edit()


SEED = st.integers(0, 10**9)


@pytest.mark.parametrize(
    "style", ["apa", "ieee", "chicago-author-date", "chicago-notes", "deutsche-zitierweise"]
)
@settings(max_examples=settings().max_examples // 8)
@given(seed=SEED)
def test_a_rebuilt_page_equals_a_fresh_one(work, style, seed):
    compare(work, seed, "out.html", style, edits=3)


@pytest.mark.parametrize(
    ("output", "style"),
    [("out.pdf", "deutsche-zitierweise"), ("out.docx", "apa"), ("out.tex", "ieee")],
)
@settings(max_examples=settings().max_examples // 12)
@given(seed=SEED)
def test_so_does_every_other_format(work, output, style, seed):
    compare(work, seed, output, style, edits=2)


@settings(max_examples=settings().max_examples // 2)
@given(seed=SEED)
def test_a_check_in_a_lasting_workspace_equals_a_fresh_one(work, seed):
    thesis, lasting = Thesis(seed), Workspace()
    for _ in range(5):
        work.write(thesis.files())
        assert thesis_cite.check(workspace=lasting) == thesis_cite.check()
        thesis.edit()


@pytest.fixture
def sent(monkeypatch):
    """All that pandoc is given."""
    texts, start = [], Pandoc.start

    def recording(self, args, text="", **options):
        texts.append(text)
        return start(self, args, text, **options)

    monkeypatch.setattr(Pandoc, "start", recording)
    return texts


@pytest.mark.parametrize("style", ["apa", "ieee", "chicago-notes"])
def test_pandoc_sees_only_what_has_changed(work, sent, style):
    text = "".join(f"Old{n} <cite_00{n % 3 + 1}, p. {n}0>.^[Kept{n}]\n\n" for n in range(50, 99))
    work.thesis(f"# One\n\n{text}Last.").html(style=style)
    sent.clear()
    page = work.thesis(f"# One\n\n{text}New <cite_003, p. 7>.").html(style=style)
    assert "New" in "".join(sent) and not re.search("Old7|Kept7|700", "".join(sent))
    assert page == work.html(style=style, cache=False)


@pytest.mark.parametrize("style", ["apa", "modern-language-association", "apa-6th-edition"])
def test_slices_give_what_the_whole_run_gives(style):
    citeproc = Citeproc(Pandoc.find(), pf.Doc().api_version)
    assert list(differential.differences(find_style(style, []), 1, citeproc)) == []


@pytest.mark.parametrize(
    ("style", "seed"),
    [
        # Their lists leave the order of one author's works of a year open.
        ("alcohol-and-alcoholism", 2),
        ("bioscience", "bioscience5"),
        # It prints some repeats as a fixed word, which citeproc takes for ambiguous.
        ("escuela-nacional-de-antropologia-e-historia-full-note", 0),
    ],
)
def test_every_slice_gives_a_work_the_same_letter(style, seed):
    citeproc = Citeproc(Pandoc.find(), pf.Doc().api_version)
    assert list(differential.differences(find_style(style, []), seed, citeproc)) == []


def test_slices_that_disagree_on_a_letter_give_way_to_the_whole_run(monkeypatch):
    monkeypatch.setattr(slices._Slicer, "coevals", set())
    citeproc, style = Citeproc(Pandoc.find(), pf.Doc().api_version), find_style("bioscience", [])
    assert list(differential.differences(style, "bioscience5", citeproc)) == []


def test_they_would_not_without_the_namesakes(monkeypatch):
    monkeypatch.setattr(slices, "_find_groups", lambda *_: [])
    citeproc = Citeproc(Pandoc.find(), pf.Doc().api_version)
    assert list(differential.differences(find_style("apa", []), 1, citeproc))


def test_a_new_source_changes_only_the_paragraphs_that_may_name_it(work, sent):
    text = "# One\n\nOld <cite_001>.\n\nIn Paris (2015).\n\nAsk [@paris](https://a.test)."
    assert thesis_cite.build(work.thesis(text).folder, output="o.html").diagnostics == ()
    sent.clear()
    work.write({"references.yaml": f"{SOURCES}- {json.dumps(PARIS)}\n"})
    result = thesis_cite.build(output="o.html")
    assert [fault.code for fault in result.diagnostics] == ["handwritten-citation"]
    assert result.summary.citations == 2 and "Old" not in "".join(sent)


RISE = "It rose by {} % <cite_001, p. {}>."


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            f"::: hidden\n\n{RISE.format(1.5, '1-2')}\n\n:::\n{RISE.format(15, 12)}",
            RISE.format(1.5, "1-2"),
        ),
        ("\\newcommand{\\Tm}{T_m}\n\nSo $\\Tm$.", "\\newcommand{\\Tm}{T^m}\n\nSo $\\Tm$."),
        ("So $\\phi$.", "\\renewcommand{\\phi}{\\varphi}\n\nSo $\\phi$."),
        ("A.^[Plain.]\n\nB.^[Vgl. dazu ebd.]", "A.^[Vgl. Roe 2020, S. 3.]\n\nB.^[Vgl. dazu ebd.]"),
        ("A <cite_001>.\n\n## References\n\n&nbsp;\n\n# Two\n\nx", None),
        ("At [Amazon](https://a.test) now.\n\n[Amazon]: Amazon.com\n\nx", None),
    ],
    ids=["near twin", "macro's body", "new macro", "ibid", "no words", "link's label"],
)
def test_a_paragraph_that_depends_on_another_is_not_kept(work, before, after):
    workspace = Workspace()
    work.thesis(f"# One\n\n{before}").html(workspace=workspace)
    work.thesis(f"# One\n\n{after or before + 'y'}")
    assert built(work, "o.html", "apa", workspace) == built(work, "o.html", "apa", None)


def test_a_particle_beside_the_surname_or_in_it_makes_no_difference(work):
    names = [{"family": "Vries", "non-dropping-particle": "De"}, {"family": "De Vries"}]
    works = [
        {"id": key, "type": "book", "title": key, "author": [name], "issued": "2020"}
        for key, name in zip("ab", names, strict=True)
    ]
    work.write({"a.md": "So [@a] and [@b].", "references.json": json.dumps(works)})
    assert built(work, "o.html", "apa", Workspace()) == built(work, "o.html", "apa", None)
    assert "2020b" in work.read("o.html")


def test_a_watch_follows_files_outside_the_project_and_not_its_own_log(work):
    def until(words):
        deadline = time.monotonic() + 60
        while not ((work.folder / "o.html").exists() and words in work.read("o.html")):
            assert time.monotonic() < deadline, work.read("watch.txt")
            time.sleep(0.05)

    work.thesis("So <cite_002>.").write({"../library/own.yaml": SOURCES.replace("2015", "2016")})
    command = ["thesis-cite", "build", "--watch", "-o", "o.html"]
    with (work.folder / "watch.txt").open("w") as log:
        watcher = subprocess.Popen(command, env=work.env, stderr=log)
    try:
        until("2015")
        work.write({"thesis.yaml": "bibliography: ../library/own.yaml"})
        until("2016")
        work.write({"../library/own.yaml": SOURCES.replace("2015", "2017")})
        until("2017")
        time.sleep(1)
    finally:
        watcher.kill()
        watcher.wait()
    assert work.read("watch.txt").count("Wrote") < 9


def typst_workers():
    return [child for child in psutil.Process().children() if "--stay" in child.cmdline()]


def test_typst_stays_alive_outlives_its_death_and_ends_with_the_workspace(work):
    gc.collect()
    workspace = Workspace()

    def rebuilt(word):
        data = (
            work.thesis(f"# One\n\n{word} <cite_001>.")
            .build("o.pdf", workspace=workspace)
            .read_bytes()
        )
        assert word in read_output(work.folder / "o.pdf")
        assert data == work.build("o.pdf", cache=False).read_bytes()
        (worker,) = typst_workers()
        return worker

    first = rebuilt("Ebb")
    assert rebuilt("Flow") == first
    first.kill()
    last = rebuilt("Neap")
    workspace = None
    gc.collect()
    assert last != first and typst_workers() == []


def test_a_pandoc_that_hangs_or_dies_costs_one_build(work, setenv):
    workspace, others = Workspace(), set(psutil.Process().children())
    script = (
        f'#!/bin/sh\n[ -e hang ] && exec sleep 60\n[ -e die ] && kill -9 $$\nexec "{PANDOC}" "$@"\n'
    )
    work.write({"../pandoc": script})
    (work.folder / "../pandoc").chmod(0o755)
    setenv("THESIS_CITE_PANDOC", str(work.folder / "../pandoc"))
    work.thesis("# One\n\nEbb.").html(workspace=workspace)
    work.thesis("# One\n\nFlow.").write({"die": ""})
    [reader] = set(psutil.Process().children()) - others
    reader.kill()
    with pytest.raises(thesis_cite.ThesisCiteError):
        work.html(workspace=workspace)
    (work.folder / "die").rename(work.folder / "hang")
    setenv("THESIS_CITE_TIMEOUT", "1")
    assert work.codes(workspace=workspace) == ["over-limit"]
    assert "sleep" not in [child.name() for child in psutil.Process().children(recursive=True)]
    (work.folder / "hang").unlink()
    setenv("THESIS_CITE_TIMEOUT", "300")
    assert "Flow" in work.html(workspace=workspace)
    [reader] = set(psutil.Process().children()) - others
    reader.suspend()
    setenv("THESIS_CITE_TIMEOUT", "1")
    assert work.thesis("# One\n\nSlack.").codes(workspace=workspace) == ["over-limit"]
    assert not reader.is_running()
    setenv("THESIS_CITE_TIMEOUT", "300")
    assert "Slack" in work.html(workspace=workspace)


@pytest.mark.parametrize("mark", ["[]{#x}", "\\label{x}", "\\index{x}[]{#x}"])
def test_a_line_of_marks_that_joins_a_kept_paragraph_is_not_lost(work, mark):
    work.thesis("# A\n\nFirst <cite_001>.\n\nSecond.").html()
    text = (
        f"# A\n\nFirst <cite_001>.\n\nSecond.\n\n{mark}\n\n# B\n\nSee [here](#x).\n\n\\printindex"
    )
    page = work.thesis(text).html()
    assert 'href="#x"' in page and page == work.html(cache=False)


def test_what_a_user_s_own_lua_prints_is_no_answer(work, setenv, monkeypatch):
    text = "".join(f"So <cite_00{n % 4 + 1}, p. {n}>.\n\n" for n in range(1, 50))
    monkeypatch.setattr(slices, "MOST_CHAINS", 1)
    expected = work.thesis(text).html(cache=False)
    setenv(
        "XDG_DATA_HOME",
        str(work.write({".data/pandoc/init.lua": 'io.write("a\\nb")'}).folder / ".data"),
    )
    assert work.html(workspace=Workspace()) == expected
