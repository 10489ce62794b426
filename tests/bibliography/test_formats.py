import json

import pytest
from bibliography.reading import PANDOC, printed, printed_from, read

from thesis_cite.bibliography.read import read_bibliography
from thesis_cite.core.diagnostics import InputError
from thesis_cite.core.text import TextFile
from thesis_cite.core.yaml import compose

YAML = """\
references:
- id: a
  type: article-journal
  title: The *Drosophila* of St. Kilda's "north" -- H~2~O in [iPods]{.nocase}...
  author: [{family: van Beek, given: Lu}, {family: O'Neil}, {literal: The People's Fund}]
  container-title: Flies vs. bees
  page: 3--5
  issued: {year: 2019, month: 3}
- {id: b, type: book, title: 1. Mose **bold**, issued: 1776, URL: "https://a.org/x_y"}
"""
BIB = """\
@string{sea = "Sea Letters"}
@article{a, title = {The {DNA} of ``Quoted'' \\emph{Big} Fish}, journal = sea, year = {in press},
  author = {van Beek, Lu and {de Gaulle}, C. and {Salt and Sand} and M{\\"u}ller, Eva and others},
  pages = {3--5}, note = {Reprint: Kiel}}
@incollection{b, title = {Ein Kapitel zum Meer}, author = {Ek, Bo}, crossref = {c}}
@collection{c, title = {Das Ganze Buch}, editor = {Lu, Al}, date = {2001/2003}, edition = 2}
@phdthesis{d, title = "Tides", author = "Fu, Jo", school = "Kiel", year = 1999, month = mar}
"""
JSON = json.dumps(
    [
        {
            "id": "a",
            "type": "book",
            "title": "<i>Kelp</i> *and* List<String> -- it's $5",
            "author": [{"family": "Beek", "given": "Lu", "non-dropping-particle": "van"}],
            "issued": {"date-parts": [["2019", 3]]},
            "note": "original-date: 1900\nCitation Key: x",
        }
    ]
)


@pytest.mark.parametrize("lang", ["en-US", "de"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("r.yaml", YAML), ("r.bib", BIB), ("r.json", JSON)],
    ids=["yaml", "bib", "json"],
)
def test_clean_entries_print_as_pandoc_prints_the_file(tmp_path, name, text, lang):
    sources = read(tmp_path, name, text, lang=lang).values()
    assert printed_from(sources, tmp_path, lang) == printed(tmp_path / name, lang)


@pytest.mark.parametrize(
    "title",
    ["No", "0042", "1.10", "List<String>", "$5 or $6", "C#", r"C:\Users", "[0, 1) " * 40 + "x"],
)
def test_yaml_text_is_not_lost(tmp_path, title):
    assert read(tmp_path, "r.yaml", f"- id: a\n  title: '{title}'")["a"].csl["title"] == title


def test_a_bibtex_entry_may_stand_in_parentheses(tmp_path):
    assert read(tmp_path, "r.bib", '@book(a, title = "Sea (ice)")')["a"].csl["title"] == "Sea (ice)"


def test_math_is_set_as_text(tmp_path):
    title = read(tmp_path, "r.bib", "@book{a, title = {CO$_2$}}")["a"].csl["title"]
    assert title == 'CO<span class="nocase"><sub>2</sub></span>'


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("r.yaml", "---\nreferences:\n- id: a\n\n- title: T\n  id: b\n...\n", {"a": 3, "b": 5}),
        ("r.yml", "- id: a\n- title: No ID\n- id: 007\n", {"a": 1, "007": 3}),
        ("r.yaml", "a:\n  title: T\n", {"a": 2}),
        ("r.yaml", "", {}),
        ("r.yaml", "references:\n", {}),
        ("r.yaml", "references: []\n", {}),
        ("r.json", "", {}),
        ("r.json", '[\n{"id": "a", "title": ",]",},\n{"id": 2},\n]', {"a": 2, "2": 3}),
        ("r.json", '{"items": [\n{"id": "a"}]}', {"a": 2}),
        ("r.bib", "% @book{x,}\n@comment{\n@book{y,}}\n@book{a,} @book{b,}", {"a": 4, "b": 4}),
    ],
)
def test_each_entry_has_its_line(tmp_path, name, text, lines):
    assert {key: s.place.line for key, s in read(tmp_path, name, text).items()} == lines


def test_ris_records_keep_their_lines_and_wrapped_text(tmp_path):
    if PANDOC.run(["--version"]).text.split()[1].startswith("2.17"):
        with pytest.raises(InputError, match="cannot read RIS"):
            read(tmp_path, "r.ris", "TY  - BOOK\nER  - \n")
        return
    text = (
        "TY  - BOOK\nID  - z\nTI  - Salt\nand sand\nER  -\n\nTY  - BOOK\nID  - a\nTI  - Kelp\nER  -"
    )
    found = [(s.id, s.place.line, s.csl["title"]) for s in read(tmp_path, "r.ris", text).values()]
    assert found == [("z", 1, "Salt and sand"), ("a", 7, "Kelp")]


def test_blocks_add_up_with_files(tmp_path):
    block = compose(TextFile.of("Text.\n- {id: b, title: '*B*'}", "one.md"), 6)
    found = read(tmp_path, "r.yaml", "- {id: a, title: A}", blocks=block)
    assert list(found) == ["a", "b"]
    assert (found["b"].csl["title"], str(found["b"].place)) == ("<i>B</i>", "one.md:2:3")


def test_all_unreadable_files_are_named_at_once(tmp_path):
    files = {
        "a.yaml": ("references:\n- id: a\n  title: Tides: a study\n", 3),
        "b.json": ('[\n{"id": "a",},\n{"id" "b"}]', 3),
        "c.bib": ("@book{a,}\n<<<<<<< HEAD\n", 2),
        "d.xml": ("<xml/>", 1),
        "e.yaml": ("\nJust words.", 2),
        "f.json": ('{"items": [{"itemType": "book", "creators": []}]}', 1),
    }
    for name, (text, _) in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError) as caught:
        read_bibliography([tmp_path / name for name in files], PANDOC)
    faults = [(d.code, d.line, bool(d.hint)) for d in caught.value.diagnostics]
    assert faults == [("unreadable-file", line, True) for _, line in files.values()]


@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        ("@book{x, title = {Open}", "never closed"),
        ("@book{x, title = {A} year = 2000}", "pandoc cannot read it"),
        ("@book{x, title = {A}},\n year = 2000}", "before its year"),
    ],
)
def test_a_broken_bibtex_entry_spoils_no_other(tmp_path, broken, reason):
    text = f"@book{{a, title = {{A}}}}\n{broken}\nme@a.org\n@book{{b, title = {{B}}}}"
    first, bad, last = read(tmp_path, "r.bib", text).values()
    assert (first.csl["title"], last.csl["title"], bad.place.line) == ("A", "B", 2)
    assert reason in bad.problems[0]


def test_a_forgotten_dash_spoils_both_ids(tmp_path):
    found = read(tmp_path, "r.yaml", "- id: a\n  title: A\n  id: b\n  title: B\n")
    assert ["two IDs" in found[key].problems[0] for key in "ab"] == [True, True]


def test_a_repeated_json_field_is_a_problem(tmp_path):
    found = read(tmp_path, "r.json", '[{"id": "a", "title": "A", "title": "B"}]')
    assert "two different values for title" in found["a"].problems[0]


def test_a_title_cut_by_a_comma_is_a_problem(tmp_path):
    assert "sand" in read(tmp_path, "r.yaml", "- {id: a, title: Salt, sand}")["a"].problems[0]


def test_a_batch_of_entries_starts_pandoc_once(tmp_path, monkeypatch):
    runs, run = [], type(PANDOC).run
    monkeypatch.setattr(type(PANDOC), "run", lambda *a, **k: runs.append(a) or run(*a, **k))
    found = read(tmp_path, "r.bib", "".join(f"@book{{k{n}, title = {{T}}}}\n" for n in range(500)))
    assert ("k7" in found, len(found), runs) == (True, 500, [])
    assert [s.id for s in found.select(["k9", "k7", "absent"])] == ["k7", "k9"]
    assert (found["k9"].place.line, len(runs)) == (10, 1)
