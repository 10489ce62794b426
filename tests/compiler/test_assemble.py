"""`assemble`, and random books through the build, the filter and `assemble`."""

import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PANDOC, notes_of, text_of

import thesis_cite
from thesis_cite.markdown.syntax import ASSEMBLED

TEN = (
    "".join(f"W[^{n}] " for n in range(10))
    + "\n\n"
    + "".join(f"[^{n}]: N{n}.\n" for n in range(10))
)


def assembled(work, files, **options):
    work.write(files)
    result = thesis_cite.assemble(list(files), "out.md", **options)
    assert result.ok, result.diagnostics
    return work.read("out.md")


def test_the_whole_file(work):
    files = {
        "a.md": "---\ntitle: T\n---\n\n# One\n\nA[^b] `[^b]`\n"
        "[^b]: First.\n\n    Second.\n\nMore.\n",
        "b.md": "B[^b]\n\n***\n\n### Footnotes\n\n[^b]: Third.\n[^spare]: Kept.\n",
    }
    assert assembled(work, files) == (
        f"---\ntitle: T\n---\n\n{ASSEMBLED}\n\n# One\n\nA[^1] `[^b]`\n\nMore.\n\nB[^2]\n\n"
        "### Citations\n\n[^1]: First.\n\n    Second.\n\n[^2]: Third.\n\n[^unused-1]: Kept.\n"
    )


@pytest.mark.parametrize(
    "table",
    [
        "+------+---+\n| a[^x]| b |\n+=====:+===+\n| 字   | d |\n+------+---+",
        "+-------+---+\n| a[^x] | b |\n+-------+---+\n| c[^x] d   |\n+-----------+",
        "a     b\n----- ---\nc[^x] d\ne     f",
        "---------\na     b\n----- ---\nc[^x] d\n\ne[^x] f\n---------",
    ],
)
def test_a_longer_label_keeps_the_cells(work, table):
    files = {"a.md": TEN, "b.md": f"{table}\n\n[^x]: In a cell.\n"}
    assert "[^11]" in assembled(work, files)

    def cells(*paths):
        return [text_of(c) for c in re.findall(r"(?s)<t[dh]\b.*?</t[dh]>", work.html(*paths))]

    assert cells("out.md") == cells(*files) != []


def test_the_contents_link_to_the_headings_and_are_replaced(work):
    text = assembled(
        work, {"a.md": "# A [b]\n\n### Deep[^1]\n\n[^1]: N.", "b.md": "# A [b]"}, toc=True
    )
    assert "- [A \\[b\\]](#a-b)\n  - [Deep](#deep)\n- [A \\[b\\]](#a-b-1)\n" in text
    assert thesis_cite.assemble("out.md", "again.md", toc=True).ok and work.read("again.md") == text


def test_errors_stop_it_and_force_binds_nothing_wrongly(work):
    work.write({"a.md": "A[^1]", "b.md": "B[^x]\n\n[^x]: Of b."})
    work.run("assemble", ".", "-o", "out.md", status=1)
    assert not (work.folder / "out.md").exists()
    work.run("assemble", ".", "-o", "out.md", "--force")
    assert "A[^undefined-1]\n\nB[^1]" in work.read("out.md")


@pytest.mark.parametrize(
    ("old", "new", "allowed"),
    [
        ("[Tides](https://a.test/t).", "Renamed: http://www.a.test/t/", True),
        ("[Tides](https://a.test/t).", "[Tides](https://a.test/other).", False),
        ("doi:10.5555/AB", "https://doi.org/10.5555/ab", True),
        ("Lund, Dunes of the north, 2001.", "Lund, Dunes of the North Sea, 2002.", True),
        ("Lund, Dunes.", "Moss, Bogs.", False),
    ],
)
def test_an_output_never_loses_a_source(work, old, new, allowed):
    before = assembled(work, {"a.md": f"A[^1]\n\n[^1]: {old}"})
    work.write({"a.md": f"Edited[^1]\n\n[^1]: {new}"})
    assert thesis_cite.assemble("a.md", "out.md").ok == allowed == (work.read("out.md") != before)
    assert thesis_cite.assemble("a.md", "out.md", force=True).ok
    work.run("rollback", "2")
    assert work.read("out.md") == before


def test_a_chapter_is_not_overwritten_by_the_others(work):
    work.write({"a.md": "Mine.", "b.md": "Other."}).run("assemble", ".", "-o", "a.md", status=1)
    assert work.read("a.md") == "Mine."


def test_in_place_the_file_stays_a_chapter_as_it_was_saved(work):
    work.write({"a.md": "Ä[^x]\r\n\r\n[^x]: N.\r\n".encode("cp1252")}).run(
        "assemble", "a.md", "-o", "a.md"
    )
    expected = "Ä[^1]\r\n\r\n### Citations\r\n\r\n[^1]: N.\r\n"
    assert (work.folder / "a.md").read_bytes() == expected.encode("cp1252")


def test_a_file_with_text_of_its_own_needs_force(work):
    work.write({"a.md": "One.", "b.md": "Two.", "c.md": "One.\n\nMy third chapter."})
    work.run("assemble", "a.md", "b.md", "-o", "c.md", status=1)
    assert "--only 1" in work.run("assemble", "a.md", "b.md", "-o", "c.md", "--force").stderr


def test_the_output_is_never_one_of_several_inputs(work):
    work.write({"a.md": "One.", "b.md": "Two."})
    work.run("assemble", "a.md", "b.md", "-o", "a.md", "--force", status=2)
    first = assembled(work, {"a.md": "One.", "b.md": "Two."})
    work.run("assemble", "a.md", "b.md", "out.md", "-o", "out.md")
    assert (work.read("a.md"), work.read("out.md")) == ("One.", first)


def test_one_new_note_stands_in_for_only_one_old(work):
    note = "Lund, Dunes of the north, volume"
    assembled(work, {"a.md": f"A[^1] B[^2]\n\n[^1]: {note} 1.\n[^2]: {note} 2."})
    work.write({"a.md": f"A[^1]\n\n[^1]: {note} 2, revised."})
    (loss,) = thesis_cite.assemble("a.md", "out.md").errors
    assert "volume 1" in loss.message


def test_a_build_does_not_replace_an_assembly(work):
    before = assembled(work, {"a.md": "A[^1]\n\n[^1]: N."})
    work.run("build", "-o", "out.md", status=2)
    assert work.read("out.md") == before


@pytest.mark.parametrize(("word", "encoding"), [("Ä", "cp1252"), ("字", "utf-8")])
def test_an_existing_output_keeps_its_line_ends(work, word, encoding):
    old = assembled(work, {"a.md": "Ö."}).replace("\n", "\r\n")
    work.write({"out.md": old.encode("cp1252")})
    work.write({"a.md": f"{word}."}).run("assemble", "a.md", "-o", "out.md")
    assert (work.folder / "out.md").read_bytes() == old.replace("Ö", word).encode(encoding)


def test_marks_in_comments_and_between_prices_get_the_new_labels(work):
    second = "From $5[^1] to US$ 7. <!-- old[^1], gone[^2] -->\n\n[^1]: Of b."
    text = assembled(work, {"a.md": "A[^x]\n\n[^x]: Of a.", "b.md": second}, force=True)
    assert "$5[^2] to US$ 7. <!-- old[^2], gone[^undefined-2] -->" in text and "[^2]: Of b." in text


def test_links_keep_their_own_files_address(work):
    text = "[T][{0}], [{0}], [{0}][] [{0}](https://c.test)[^n]\n\n[^n]: [N][{0}]\n\n[{0}]: https://{1}.test"
    files = {"a.md": text.format("Lund, 2001", "a"), "b.md": text.format("Lund, 2001", "b")}
    assembled(work, files)

    def links(html):
        return re.findall(r'href="https://(.)\.test">([^<]+)<', html)

    found = links(work.call(PANDOC, "out.md", "--wrap=none").stdout)
    assert found == links(work.html(*files)) and "".join(h for h, _ in found) == "aaacbbbcab"


def test_chapters_keep_their_titles(work):
    files = {
        "a.md": "---\ntitle: One\ndate: 2020\n---\n\nA.",
        "b.md": "---\ntitle: Two[^t]\ndate: 2021\nlang: de\n---\nB.\n\n[^t]: N.",
        "c.md": "---\ntitle: Short\n---\n\n# Three\n\nC.",
    }
    text = assembled(work, files)
    assert text.startswith("---\ndate: 2020\nlang: de\n---\n") and "<!-- title: Short -->" in text
    assert "# Two[^1]" in text and text_of(work.html("out.md")) == text_of(work.html(*files))


def test_a_note_in_the_abstract_stays_in_use(work):
    files = {"a.md": "A[^1]\n\n[^1]: Of a.", "notes.md": "[^1]: Of the abstract."}
    work.write(files | {"thesis.yaml": "title: T\nabstract: Short.[^1]\n"})
    text = assembled(work, files)
    assert "abstract: Short.[^1]" in text and "unused" not in text
    assert notes_of(work.html("out.md")) == ["Of the abstract.", "Of a."]
    assert thesis_cite.assemble("out.md", "again.md").ok and work.read("again.md") == text


LABELS = ["1", "2", "ref", "a-long-label"]
FRAMES = [
    "Text{} on.",
    "- Item{}\n- Next",
    "> Quote{}",
    "## Head{}",
    "| a | b |\n|---|---|\n| c{} | d |",
    "`[^1]` and{}",
    "GRID",
]


@st.composite
def chapter(draw, name):
    """Its text, and the note that each of its marks must lead to."""
    marks = draw(st.lists(st.tuples(st.sampled_from(FRAMES), st.sampled_from(LABELS)), max_size=5))
    blocks = []
    for frame, label in marks:
        cell = f" g[^{label}] "
        rule = f"+{'-' * len(cell)}+---+"
        blocks.append(
            f"{rule}\n|{cell}| h |\n{rule}" if frame == "GRID" else frame.format(f"[^{label}]")
        )
    notes = {}
    for label in dict.fromkeys(label for _, label in marks):
        body = draw(
            st.sampled_from(
                [f"Of {name} {label}.", "Ibid.", "See https://a.test/one", f"{name}\n\n    more"]
            )
        )
        notes[label] = " ".join(body.split())
        blocks.insert(draw(st.integers(0, len(blocks))), f"[^{label}]: {body}")
    return "\n\n".join([f"Start of {name}.", *blocks]) + "\n", [notes[label] for _, label in marks]


@given(book=st.tuples(chapter("a"), chapter("b"), chapter("c")))
def test_every_mark_leads_to_its_own_files_note(work, book):
    files = {f"{name}.md": text for name, (text, _) in zip("abc", book, strict=True)}
    expected = [note for _, notes in book for note in notes]
    shutil.rmtree(work.folder / ".thesis-cite", ignore_errors=True)
    text = assembled(work, files, force=True)
    built, rebuilt = work.html(*files), work.html("out.md")
    assert notes_of(built) == notes_of(work.filter(*files).stdout) == expected
    assert notes_of(work.call(PANDOC, "out.md").stdout) == expected
    assert text_of(rebuilt) == text_of(built)

    def apart_from_notes(markdown):
        markdown = re.sub(r"(?m)^(\[\^\S+\]:.*|    more|### Citations|<!--.*)$", "", markdown)
        return re.sub(r"(?<!`)\[\^[^]]+\]|-+\+|\s", "", markdown)

    assert apart_from_notes(text) == apart_from_notes("".join(files.values()))
    assert thesis_cite.assemble("out.md", "out.md").ok and work.read("out.md") == text
