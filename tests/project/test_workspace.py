"""A project is read through a workspace, and a file that cannot be read hides no other."""

from pathlib import Path

import pytest
from support import SOURCES

import thesis_cite
from thesis_cite.bibliography.styles import find_style
from thesis_cite.compiler.repair import Choice, plan_repair
from thesis_cite.core.workspace import Workspace
from thesis_cite.drafting.chapters import find_slots
from thesis_cite.drafting.outline import load_outline
from thesis_cite.project.loading import Overrides, load_project


def test_an_open_buffer_stands_over_the_disk(work):
    work.thesis("On the disk <cite_001>.", "title: Saved")
    assert "Abel" in work.text()
    workspace = Workspace()
    unsaved = {
        "a.md": "In the editor <cite_002>.",
        "thesis.yaml": "title: Unsaved",
        "references.yaml": SOURCES.replace("Köhler", "Möller"),
    }
    workspace.buffers |= {(work.folder / name).resolve(): text for name, text in unsaved.items()}
    text = work.text(workspace=workspace)
    assert "In the editor (Möller, 2015)." in text and "Unsaved" in text
    workspace.buffers.clear()
    assert "On the disk" in work.text(workspace=workspace)


def test_only_a_changed_file_is_scanned_again(work):
    work.thesis("One.").write({"b.md": "Two."})
    workspace = Workspace()
    before = load_project([], Overrides(), workspace=workspace).chapters
    work.write({"b.md": "Six."})
    after = load_project([], Overrides(), workspace=workspace).chapters
    assert after[0] is before[0] and after[1].text == "Six."


def with_buffers(work, paths, unsaved):
    buffers = {(work.folder / name).resolve(): text for name, text in unsaved.items()}
    return load_project(paths, Overrides(), workspace=Workspace(buffers))


def test_drafting_reads_the_outline_and_an_unlisted_chapter_from_their_buffers(work):
    work.thesis("Text.", "chapters: [a.md]").write({"outline.md": "# Saved", "01-tides.md": ""})
    unsaved = {"outline.md": "# Tides\n\n# Dunes", "01-tides.md": "Three unsaved words."}
    project = with_buffers(work, [], unsaved)
    slots = find_slots(project, load_outline(project))
    assert [(slot.plan.title, slot.words) for slot in slots] == [("Tides", 3), ("Dunes", 0)]


def test_repair_reads_other_chapters_and_research_from_their_buffers(work):
    work.thesis("One.[^1] Two.[^2]").write({"b.md": "Text.", "research/a.md": "Nothing yet."})
    unsaved = {"b.md": "[^1]: In a file of notes.", "research/a.md": "[^2]: From the research."}
    project = with_buffers(work, [Path("a.md")], unsaved)
    repair = plan_repair(project, Choice(definitions_from=Path("research"), drop_undefined=True))
    (text,) = repair.changeset.texts.values()
    assert text == "One.[^1] Two.[^2]\n\n[^2]: From the research.\n"


@pytest.mark.parametrize(
    "broken",
    [
        {"a.md": "---\ntitle: [unclosed\n---\n\nText."},
        {"a.md": "<<<<<<< HEAD\nOurs.\n=======\nTheirs.\n>>>>>>> other\n"},
        {"a.md": b"\0\1\2"},
        {"thesis.yaml": "title: Tides: a study\n"},
    ],
)
def test_an_unreadable_file_hides_no_other_fault_and_stops_all_writing(work, broken):
    work.thesis("Text.").write({"b.md": "<cite_001> and <cite_999>.", **broken})
    found = {(code, file) for code, file, _ in work.faults()}
    assert found == {("unreadable-file", *broken), ("undefined-citation", "b.md")}
    assert not thesis_cite.build(output="out.html", draft=True).ok
    work.run("remove", "cite_001", status="fails")
    assert "<cite_001>" in work.read("b.md") and not (work.folder / "out.html").exists()


def test_the_sound_settings_beside_a_broken_one_still_hold(work):
    settings = "title: Tides: a study\nbibliography: works.yaml\n"
    work.write({"a.md": "<cite_001>", "works.yaml": SOURCES, "thesis.yaml": settings})
    assert work.faults() == [("unreadable-file", "thesis.yaml", 1)]


def test_the_lock_and_the_style_are_read_from_open_buffers(work):
    work.thesis("So <cite_001>.", "style: apa.csl").style_file("apa")
    work.html()
    workspace = Workspace({(work.folder / "apa.csl").resolve(): find_style("ieee", []).xml})
    assert "So [1]." in work.text(workspace=workspace)
    lock = work.read("references.lock").replace("Abel", "Other")
    workspace.buffers[(work.folder / "references.lock").resolve()] = lock
    assert (
        load_project([], Overrides(), workspace=workspace).lock.sources["cite_001"].author
        == "Other"
    )


@pytest.mark.parametrize(
    ("name", "text", "span"),
    [
        ("thesis.yaml", "lang: en\ntitel: Tides\n", (2, 1, 2, 6)),
        ("thesis.yaml", "lof: true\n", (1, 1, 1, 4)),
        ("thesis.yaml", "bibliography: gone.bib\n", (1, 1, 1, 13)),
        ("references.lock", '\n{"version": 1}\n', (1, 1, 2, 15)),
        ("references.lock", '{"version": one}\n', (1, 13, 1, 17)),
        ("references.json", '{\n"name": "x"}\n', (1, 1, 2, 13)),
        ("references.bib", "% None.\nloose words\n", (2, 1, 2, 6)),
    ],
)
def test_a_fault_of_the_settings_the_lock_or_a_list_has_a_range(work, name, text, span):
    work.write({"a.md": "So.", name: text})
    (fault,) = thesis_cite.check().diagnostics
    assert (fault.file, fault.line, fault.column, fault.end_line, fault.end_column) == (name, *span)
