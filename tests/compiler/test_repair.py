"""`repair`, `history` and `rollback`."""

import json
import sys
import unicodedata

import pytest
from support import notes_of

from thesis_cite.core.diagnostics import ToolError
from thesis_cite.project.history import Change, History

BROKEN = "A[^1] B[^2]\n\n[^1]: Kept.\n"
MENDED = "A[^1] B\n\n[^1]: Kept.\n"


@pytest.mark.parametrize(
    ("flags", "before", "after"),
    [
        ([], "A[^6]\n\n[^6] Text.\n", "A[^6]\n\n[^6]: Text.\n"),
        ([], "A[^6] B[^7]\n\n[^6] : One.\n[^7]：Two.\n", "A[^6] B[^7]\n\n[^6]: One.\n[^7]: Two.\n"),
        (
            ["--positional"],
            "A[^3]\n\n[^1]: X.\n[^1]: X.\n[^1]: Y.\n",
            "A[^3]\n\n[^1]: X.\n[^2]: X.\n[^3]: Y.\n",
        ),
        (["--drop-undefined"], "A [^1][^2^]. B [^3] c `[^4]`\n", "A. B c `[^4]`\n"),
        (
            ["--drop-undefined"],
            "+-------+\n| a[^1] |\n+-------+\n",
            "+-------+\n| a     |\n+-------+\n",
        ),
        (["--drop-undefined"], "A[^1]\n\n[^1]:\n", "A\n"),
        (["--drop-undefined"], "A[^1]\n\n[^1]: <!-- ask -->\n", "A\n\n<!-- ask -->\n"),
        (["--drop-unused"], "A.\n\n[^1]: X.\n- b\n- c\n", "A.\n\n- b\n- c\n"),
        (
            ["--drop-undefined", "--drop-unused"],
            "A[^1, 2] B[^1,^2] C[^1-2]\n\n[^1]: X.\n[^2]: Y.\n",
            "A[^1][^2] B[^1][^2] C[^1][^2]\n\n[^1]: X.\n[^2]: Y.\n",
        ),
        (["--drop-unused"], "A.\n[^1]: X.\n\n    Y.\n\nB.\n", "A.\n\nB.\n"),
    ],
)
def test_repairs(work, flags, before, after):
    work.write({"a.md": before})
    assert "+++ a.md" in work.run("repair", *flags).stdout and work.read("a.md") == before
    work.run("repair", *flags, "--write")
    assert work.read("a.md") == after


def test_a_wrapped_line_gets_no_colon(work):
    work.write({"a.md": "A[^1] and B\n[^1] too.\n"}).run("repair", "--write", status=1)
    assert ":" not in work.read("a.md")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("A[^1] B[^3]\n\n[^1]: X.\n[^1]: Y.\n", "cannot serve"),
        ("A[^1] B[^2]\n\n### Citations: 2025, Jun 23. W.\n\n[^1]: X.\n[^1]: Y.\n", "heading"),
        ("A[^1] B[^2]\n\n### Sources: Lund 2001.\n\n[^1]: X.\n[^1]: Y.\n", "heading"),
        ("A[^1] B[^2]\n\n**Citations:** Lund\n2001.\n[^1]: X.\n[^1]: Y.\n", "heading"),
        ("A[^1] B[^2]\n\n## Quellen\n\nhttps://a.test\n\n[^1]: X.\n[^1]: Y.\n", "heading"),
        ("A[^1] B[^1]\n\n[^1]: X.\n[^1]: Y.\n", "order tells nothing"),
        ("A[^2] B[^3]\n\n[^1]: X.\n[^1]: Y.\n[^1]: Z.\n[^2]: W.\n", "of its own"),
    ],
)
def test_numbering_by_position_refuses(work, text, reason):
    work.write({"a.md": text, "b.md": BROKEN})
    done = work.run("repair", "--positional", "--drop-undefined", "--write", status=1)
    assert reason in done.stderr and (work.read("a.md"), work.read("b.md")) == (text, BROKEN)


def test_definitions_come_from_research_that_is_keyed_alike(work):
    research = "R[^1] S[^2]\n\n[^1]: First.\n\n[^1]: Second.\n\n    More.\n"
    work.write({"r/02-x-research.md": research, "sections/02-x.md": "A[^2] B[^1]"})
    work.run("repair", "--definitions-from", "r", "--write", status=1)
    work.run("repair", "--definitions-from", "r", "--positional", "--write")
    assert notes_of(work.html()) == ["Second. More.", "First."]
    assert work.read("r/02-x-research.md") == research


def test_definitions_do_not_come_from_research_that_numbers_otherwise(work):
    work.write(
        {"r/a-research.md": "R[^1] S[^2]\n\n[^1]: Other work.\n[^2]: Kept.\n", "a.md": BROKEN}
    )
    assert (
        "another note" in work.run("repair", "--definitions-from", "r", "--write", status=1).stderr
    )


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode("cp1252"),
        lambda text: text.replace("Kept.\n", "Kept.\r\n").encode(),
        lambda text: unicodedata.normalize("NFD", text).encode(),
    ],
)
def test_a_file_is_saved_as_it_was(work, save):
    work.write({"a.md": save("Ü " + BROKEN)}).run("repair", "--drop-undefined", "--write")
    assert (work.folder / "a.md").read_bytes() == save("Ü " + MENDED)


def test_a_rollback_restores_the_whole_project_and_can_be_rolled_back(work):
    work.thesis(BROKEN).write({"b.md": "Old."}).run("repair", "--drop-undefined", "--write")
    sources = work.read("references.yaml")
    typed = {"a.md": "Typed.", "b.md": "New.", "c.md": "Added.", "references.yaml": "[]"}
    work.write(typed).run("rollback", "1")
    assert [work.read(n) for n in ("a.md", "b.md", "references.yaml")] == [
        BROKEN + "\n",
        "Old.",
        sources,
    ]
    assert not (work.folder / "c.md").exists()
    first, second = json.loads(work.run("history", "--format", "json").stdout)
    assert (first["version"], first["command"], first["files"]) == (1, "repair", ["a.md"])
    work.run("rollback", second["version"])
    assert {name: work.read(name) for name in typed} == typed
    work.run("rollback", "9", status=2)


def test_a_project_that_no_longer_loads_can_be_rolled_back(work):
    work.write({"a.md": BROKEN}).run("repair", "--drop-undefined", "--write")
    work.write({"a.md": "<<<<<<< HEAD\n"}).run("rollback", "1")
    assert work.read("a.md") == BROKEN


def test_a_file_that_changed_since_it_was_read_is_refused(work):
    work.write({"a.md": "old", "b.md": "typed meanwhile"})
    changes = {work.folder / name: Change(b"old", b"new") for name in ("a.md", "b.md")}
    with pytest.raises(ToolError, match=r"b\.md has changed"):
        History(work.folder).commit("repair", changes, [])
    assert work.read("a.md") == "old"


def test_a_record_in_the_first_format_opens(work):
    digest = "2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881"
    record = {"version": 1, "number": 1, "time": "2026-01-02T03:04:05+00:00", "command": "repair"}
    record |= {"before": {"a.md": digest}, "changed": {"a.md": None}}
    work.write({".thesis-cite/history/1.json": json.dumps(record)})
    work.write({f".thesis-cite/history/contents/{digest}": "damaged"}).run(
        "rollback", "1", status=2
    )
    work.write({f".thesis-cite/history/contents/{digest}": "x"}).run("rollback", "1")
    assert work.read("a.md") == "x"


@pytest.mark.parametrize(
    "text",
    [
        "[x](https://a.test/[^7]) <https://a.test/[^7]> https://a.test/?q=[^a-z]+ \\verb|[^7]|",
        '<input pattern="[^7]"> $[^3H]$ \\url{a.test/[^7]}',
        "C[^3]\n\n- [^3]: In a list.",
        "C[^3]\n[^3] Lund, Dunes.\n\n[^4] Moss, Bogs.",
        "[^9]: Unused.\nA paragraph of the text.",
    ],
)
def test_dropping_deletes_nothing_but_marks_and_definitions(work, text):
    work.write({"a.md": f"{BROKEN}\n{text}\n"})
    work.run("repair", "--drop-undefined", "--drop-unused", "--write")
    assert work.read("a.md") == f"{MENDED}\n{text}\n"


@pytest.mark.parametrize(
    ("named", "notes", "status"),
    [
        ("a.md", "[^n]: N.\n", 0),
        ("notes.md", "[^n]: N.\n", 0),
        (".", "A stray line.\n\n[^n]: N.\n", 1),
        ("a.md", "<<<<<<< HEAD\n[^n]: N.\n", 1),
    ],
)
def test_dropping_minds_the_projects_notes_file(work, named, notes, status):
    files = {"a.md": "A[^n]\n", "notes.md": notes}
    work.write(files)
    work.run("repair", named, "--drop-undefined", "--drop-unused", "--write", status=status)
    assert {name: work.read(name) for name in files} == files


def test_a_notes_file_is_numbered_for_the_chapters_marks(work):
    notes = "[^1]: One\n[^1]: Two\n[^1]: Three\n[^1]: Four\n"
    work.write({"a.md": "A[^1] B[^2]", "b.md": "C[^1] D[^2]", "notes.md": notes})
    assert "each from 1" in work.run("repair", "--positional", "--write", status=1).stderr
    work.write({"b.md": "C[^3] D[^4]"}).run("repair", "notes.md", "--positional", "--write")
    assert notes_of(work.html()) == ["One", "Two", "Three", "Four"]


def test_research_says_what_it_guesses_and_what_it_lacks(work):
    work.write({"r/a-research.md": "[^1]: X.\n[^1]: Y.\n", "a.md": "A[^2]", "b.md": "B[^1]"})
    said = work.run("repair", "--definitions-from", "r", "--positional").stderr
    assert "is a guess" in said and "r has no b-research.md" in said


def test_copied_notes_bring_their_links(work):
    research = "[^1]: [One][1], [Two]\n\n[1]: https://one.test\n[two]: https://two.test\n"
    work.write({"r/a.md": research, "a.md": "[Own][1][^1]\n\n[1]: https://own.test\n"})
    work.run("repair", "--definitions-from", "r", "--write")
    html = work.html()
    assert all(f'https://{name.lower()}.test">{name}<' in html for name in ("Own", "One", "Two"))


def test_a_rollback_keeps_a_chapter_that_could_not_be_read(work):
    work.write({"a.md": BROKEN, "b.md": "<<<<<<< HEAD\n", "c.md": "Old."})
    work.run("repair", "a.md", "--drop-undefined", "--write")
    work.write({"b.md": "Merged.", "c.md": "New."}).run("rollback", "1")
    assert [work.read(n) for n in ("a.md", "b.md", "c.md")] == [BROKEN, "<<<<<<< HEAD\n", "Old."]


def test_a_rollback_keeps_an_old_file_that_has_become_a_chapter(work):
    work.write({"chapters/a.md": BROKEN, "ideas.md": "Mine."})
    work.run("repair", "--drop-undefined", "--write")
    (work.folder / "chapters" / "a.md").unlink()
    work.run("rollback", "1")
    assert (work.read("chapters/a.md"), work.read("ideas.md")) == (BROKEN, "Mine.")


def test_a_chapter_that_the_settings_name_shares_the_projects_history(work):
    work.write({"thesis.yaml": "chapters: [ch/*.md]\n", "ch/a.md": BROKEN})
    work.run("repair", "ch/a.md", "--drop-undefined", "--write")
    assert "ch/a.md" in work.run("history").stdout == work.run("history", "ch").stdout


KILLED_AT_RENAME = """
import os, sys
from thesis_cite.__main__ import main
left = int(sys.argv.pop())
def hook(event, args):
    global left
    if event == "os.rename" and "__pycache__" not in str(args) and (left := left - 1) < 0:
        os._exit(9)
sys.addaudithook(hook)
main()
"""


@pytest.mark.parametrize("renames", range(7))
def test_a_killed_write_is_undone_by_the_next_command(work, renames):
    """Two contents, the record, three files and the record again make seven renames."""
    names = ["a.md", "b.md", "c.md"]
    work.write(dict.fromkeys(names, BROKEN))
    command = ("repair", "--drop-undefined", "--write", renames)
    work.call(sys.executable, "-c", KILLED_AT_RENAME, *command, status=9)
    assert work.read("a.md") == (MENDED if renames > 3 else BROKEN)
    assert work.codes() == ["undefined-note"] * 3
    assert sorted(path.name for path in work.folder.iterdir()) == [".thesis-cite", *names]


def test_the_filter_undoes_a_killed_write_and_stops(work):
    names = ["a.md", "b.md", "c.md"]
    command = ("repair", "--drop-undefined", "--write", 4)
    work.write(dict.fromkeys(names, BROKEN))
    work.call(sys.executable, "-c", KILLED_AT_RENAME, *command, status=9)
    assert "Run pandoc again" in work.filter(*names, status="fails").stderr
    assert work.read("a.md") == BROKEN
