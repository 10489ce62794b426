"""Files as people save them give the clean file's result, or a message that names the cause."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SOURCES, text_of

import thesis_cite
from thesis_cite.core.diagnostics import InputError
from thesis_cite.core.text import TextFile, encode_like, read_text
from thesis_cite.markdown.binding import Binding
from thesis_cite.markdown.merging import merge_metadata
from thesis_cite.markdown.parsing import join
from thesis_cite.markdown.syntax import scan

FILES = {
    "thesis.yaml": "title: Küste\nchapters: [Kapitel für Jörg/*.md]\n",
    "Kapitel für Jörg/1 Übersicht.md": "# Höhe\n\nMaß <cite_002>.[^ö]\n\n[^ö]: Für – alle.\n",
    "references.yaml": SOURCES,
}
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "no final line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_file_saved_another_way(work, way):
    clean = work.write(FILES).html()
    assert "Maß (Köhler, 2015)" in text_of(clean)
    assert work.write({name: SAVED[way](text) for name, text in FILES.items()}).html() == clean


def test_names_with_decomposed_accents_are_found(work):
    work.write({unicodedata.normalize("NFD", name): text for name, text in FILES.items()})
    assert "Maß (Köhler, 2015)" in work.text()


def test_paths_may_have_backslashes_and_decomposed_accents(work):
    style = work.read(work.style_file("ieee"))
    files = {"Zubehör/q.yaml": SOURCES, "Zubehör/s.csl": style, "Zubehör/t.html": "Own $body$"}
    work.write({unicodedata.normalize("NFD", name): text for name, text in files.items()})
    named = (
        "bibliography: Zubehör\\q.yaml\nstyle: Zubehör\\s.csl\ntemplates: {html: Zubehör\\t.html}"
    )
    assert "Own So [1]." in work.write({"a.md": "So <cite_002>.", "thesis.yaml": named}).text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("```json\n[]\n```", "code fence"), ("[// mine\n]", "comments"), ("[{'id': 1}]", "quotes")],
)
def test_json_as_it_is_pasted_gets_its_cause_named(work, text, cause):
    work.write({"a.md": "So <cite_001>.", "references.json": text})
    (fault,) = thesis_cite.check().errors
    assert fault.line == 1 and cause in fault.hint


@pytest.mark.parametrize("output", ["Bände/o.html", "Bände/o.pdf", "Bände/o.docx"])
def test_a_c_locale(work, output):
    work.write(FILES).env |= {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    work.run("build", "-o", output)
    assert (work.folder / output).read_bytes() == work.build(output, cache=False).read_bytes()


def test_a_byte_of_another_encoding_is_named(work):
    work.write({"a.md": "Größe.\n\n".encode() + "Maß.".encode("cp1252")})
    assert work.faults() == [("unreadable-file", "a.md", 3)]


PIECES = st.sampled_from(
    [
        *"\n \n\n \t [ ] < > { } ( ) ` ``` ~~~ $ $$ \\ * _ \" ' ^ @ : | # % - ; ä 漢".split(" "),
        *"--- ... ::: <!-- --> <pre> </pre> <span> <div> {=html} title: references: &a *a".split(),
        *"[^1] [^1]: [^2^] ^[ [x]: <cite_001> {cite_002} cite_003 [@cite_004] @fig:x".split(),
        *["\n", "\n\n", " ", "    ", "> ", "- ", "1. ", "word", "+--+", "\U000f0000", "\ufdd0note"],
        *["<cite_MISSING: ", "# Notes\n", "https://a.test/", "![a](b)", "\n---\n", "{#fig:x}"],
    ]
)
TEXTS = st.lists(PIECES, max_size=30).map("".join)


@settings(max_examples=settings().max_examples * 20)
@given(texts=st.lists(TEXTS, min_size=1, max_size=2))
def test_the_scanner_takes_any_text_and_keeps_its_offsets(texts):
    try:
        chapters = [scan(TextFile.of(text, f"{n}.md")) for n, text in enumerate(texts)]
        binding = Binding(chapters)
        join(binding, merge_metadata(chapters))
        places = [fault.place for fault in binding.diagnostics()]
    except InputError as error:
        chapters, places = [], [fault.place for fault in error.diagnostics]
    assert all(len(chapter.prose) == len(chapter.text) for chapter in chapters)
    assert all(place.file and place.line for place in places)


@given(text=TEXTS)
def test_any_text_gives_a_draft_or_a_fault_with_a_place(work, text):
    result = thesis_cite.build(work.thesis(text).folder, to="html", draft=True, cache=False)
    assert result.ok or all(fault.line for fault in result.errors)


@pytest.mark.parametrize(("old", "new"), [("„a“ – b", "\xfc"), ("a\u0308", "u\u0308")])
def test_new_letters_are_decomposed_only_in_a_file_that_has_such(tmp_path, old, new):
    (path := tmp_path / "a.md").write_bytes(f"{old}\n".encode())
    file = read_text(path)
    assert encode_like(file, f"{file.text}\xfc\n").decode() == f"{old}\n{new}\n"
