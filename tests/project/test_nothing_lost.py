"""Builds that lock their sources and spare the writer's files, and undoing one command."""

import json
import re
import shutil
import sys
import threading
import zipfile

import pytest
from support import PANDOC, SOURCES, read_output

import thesis_cite
from thesis_cite.project.watching import saves

BIB = "@book{lind, author={%s, Per}, title={%s}, year=2010}\n"
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'


def undo(work, done, **options):
    return work.run(*re.search(r"undo this.*thesis-cite (.*)", done.stderr)[1].split(), **options)


def export(work, name):
    record = f"@book{{{name}, author={{{name}, Al}}, title={{On {name}}}, year=2019}}\n"
    return work.write({"new.bib": record}).run("import", "new.bib")


def test_a_build_locks_what_it_cites_and_check_writes_nothing(work):
    work.write({"a.md": "Heat [@lind].\n", "own.bib": BIB % ("Lind", "Conduction in solids")})
    given = {"bibliography": "own.bib"}
    assert work.codes("a.md", **given) == [] and len(list(work.folder.iterdir())) == 2
    work.html("a.md", **given)
    (work.folder / "references.lock").unlink()
    work.html("a.md", **given)
    for typo in [("Lnid", "Conduction in solids"), ("Lind", "Conducton in solids")]:
        work.write({"own.bib": BIB % typo}).html("a.md", **given)
    shutil.rmtree(work.folder / ".thesis-cite")
    work.write({"own.bib": BIB % ("Lind", "A history of fishing")})
    assert work.codes("a.md", **given) == ["changed-source"]
    work.run("lock", "a.md", "--bibliography", "own.bib")
    assert work.codes("a.md", **given) == []


def test_a_locked_key_survives_an_import_and_a_change_to_it_can_be_accepted(work):
    work.write({"a.md": "Heat [@lind].\n", "references.bib": BIB % ("Lind", "Conduction")}).html()
    work.run("import", "references.bib")
    assert work.codes() == []
    work.write({"references.yaml": work.read("references.yaml").replace("Conduction", "Fish")})
    assert work.codes() == ["changed-source"]
    work.run("lock")
    assert work.codes() == []


def test_the_lock_that_a_build_writes_does_not_start_another(work):
    work.thesis("A <cite_001>.")
    stop = threading.Event()
    rounds = 0
    for _ in saves([work.folder], outputs=[work.folder / "out.html"], stop=stop):
        rounds += 1
        work.html()
        threading.Timer(1, stop.set).start()
    assert rounds == 1 and "cite_001" in work.read("references.lock")


@pytest.mark.parametrize("suffix", ["pdf", "docx", "html", "tex", "md"])
def test_our_own_output_is_replaced_in_silence_and_an_edited_one_is_kept(work, suffix):
    name = f"out/book.{suffix}"
    output = work.thesis("First.").build(name)
    shutil.rmtree(work.folder / ".thesis-cite")
    work.thesis("Second.")
    assert thesis_cite.build(".", output=name).version is None
    assert "Second." in read_output(output)
    if suffix == "docx":
        with zipfile.ZipFile(output, "a") as archive:
            archive.writestr("word/remarks.xml", "<why/>")
    else:
        output.write_bytes(output.read_bytes() + b"% Why?\n")
    edited = output.read_bytes()
    done = work.thesis("Third.").run("build", "-o", name)
    work.thesis("Fourth.").build(name)
    undo(work, done)
    assert output.read_bytes() == edited and work.read("a.md") == "Fourth.\n"


@pytest.mark.parametrize("name", ["sources/cite_001.pdf", "plot.pdf", "own.docx"])
def test_a_file_that_the_project_is_made_of_is_refused_as_output(work, name):
    pdf = work.thesis("A plot.").build("plot.pdf").read_bytes()
    work.call(PANDOC, "-o", "own.docx", stdin="A template.")
    work.thesis("![A plot](plot.pdf)", "templates: {docx: own.docx}")
    before = (work.write({"sources/cite_001.pdf": pdf}).folder / name).read_bytes()
    for _ in ("fresh", "cached"):
        work.run("build", "-o", name, status=2)
    assert (work.folder / name).read_bytes() == before


def test_an_edited_image_beside_a_latex_file_is_kept(work):
    work.thesis("![A dot](dot.svg)").write({"dot.svg": PICTURE}).build("out.tex")
    (image,) = (work.folder / "out-images").iterdir()
    image.write_bytes(b"Retouched")
    undo(work, work.run("build", "-o", "out.tex"))
    assert image.read_bytes() == b"Retouched"


def test_one_chapter_gets_a_file_of_its_own(work):
    work.write({"chapters/1.md": "First.", "chapters/2-tides.md": "Second."})
    whole, part = (thesis_cite.build(".", to="html", only=only).outputs for only in (None, "2"))
    assert [path.name for path in whole + part] == ["thesis.html", "thesis-2-tides.html"]
    assert "First." in read_output(whole[0])


SAVES_AT_RENAME = """
import sys
from pathlib import Path
from thesis_cite.__main__ import main
left = [int(sys.argv.pop())]
def hook(event, args):
    if event == "os.rename" and "__pycache__" not in str(args):
        left[0] -= 1
        if left[0] == -1:
            Path("b.md").write_text("Typed just now.")
sys.addaudithook(hook)
main()
"""


@pytest.mark.parametrize("renames", range(5))
def test_a_save_at_any_moment_of_a_write_stays(work, renames):
    """Two contents, the record and two files make five renames."""
    work.write(dict.fromkeys(["a.md", "b.md"], "A[^1]\n"))
    command = ("repair", "--drop-undefined", "--write", renames)
    assert (
        "b.md has changed"
        in work.call(sys.executable, "-c", SAVES_AT_RENAME, *command, status=2).stderr
    )
    assert (work.read("a.md"), work.read("b.md")) == ("A[^1]\n", "Typed just now.")
    assert work.run("history").stdout == "" and not list(work.folder.glob(".*.tmp"))


@pytest.mark.parametrize("files", [{"references.yaml": SOURCES}, {"references.json": "[]\n"}, {}])
def test_undoing_an_import_leaves_later_sources_and_writing(work, files):
    work.write({"a.md": "Old.\n"} | files)
    first = export(work, "Roe")
    kept = export(work, "Poe").stdout.strip()
    work.write({"a.md": f"New {kept}.\n", "b.md": "More.\n"})
    undo(work, first)
    assert "New (Poe, 2019). More." in work.text()
    assert "Roe" not in work.run("list").stdout
    assert export(work, "Doe").stdout not in (first.stdout, kept + "\n"), "no ID becomes free"


def test_undoing_a_merge_keeps_what_was_typed_in_the_same_line(work):
    done = work.thesis("One <cite_001>. Two <cite_003>.").run("merge", "cite_001", "cite_003")
    work.write({"a.md": "Then one <cite_001>. Two <cite_001>. Three.\n"})
    export(work, "Roe")
    undo(work, done)
    assert work.read("a.md") == "Then one <cite_001>. Two <cite_003>. Three.\n"
    assert work.read("references.yaml").startswith(SOURCES) and work.codes() == []
    assert json.loads(work.read("references.lock"))["retired"] == {}


def test_an_undo_that_would_take_later_words_is_refused(work):
    done = export(work.thesis("A."), "Roe")
    edited = work.read("references.yaml") + "  note: Read twice.\n"
    work.write({"references.yaml": edited})
    assert "edited since" in undo(work, done, status=2).stderr
    assert work.read("references.yaml") == edited
