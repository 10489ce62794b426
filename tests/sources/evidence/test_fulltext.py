"""Finding and reading the files in sources/."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from documents import PROSE, SCAN, article, at, drawn, numbered, pdf_of

from thesis_cite.core.diagnostics import InputError, UsageError
from thesis_cite.project.loading import Overrides, load_project
from thesis_cite.sources.evidence.quotes import find_quote
from thesis_cite.sources.fulltext.library import Library, full_text_of
from thesis_cite.sources.fulltext.pages import TextKind, paragraphs


def library(work, files, settings=None):
    work.thesis("A <cite_001>.", settings).write({f"sources/{n}": v for n, v in files.items()})
    return Library(load_project([], Overrides()))


def words(text):
    return ["\n\n".join(paragraphs(page.text)) for page in text.pages]


def test_a_pdf_comes_before_other_formats(work):
    files = {"cite_001.PDF": numbered(5, 6, 7), "cite_001.txt": "Other", "cite_0011.txt": "Other"}
    sources = library(work, files)
    text = sources.full_text("cite_001")
    assert (text.kind, text.path.name, text.is_partial) == (TextKind.PDF, "cite_001.PDF", False)
    assert [(page.sheet, page.printed) for page in text.pages] == [(1, "5"), (2, "6"), (3, "7")]
    assert sources.full_text("cite_002") is None


def test_a_key_does_not_lead_out_of_the_folder(work):
    assert library(work, {"cite_001.txt": "Text"}).full_text("../a") is None


def test_a_file_is_found_under_an_alias(work):
    entry = {"id": "new", "title": "Tides", "aliases": ["old"]}
    work.write({"a.md": "A.", "references.json": json.dumps([entry])})
    work.write({"sources/old.txt": "The sea rose."})
    assert words(Library(load_project([], Overrides())).full_text("new")) == ["The sea rose."]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("txt", "Die Düne\r\nwandert.\r\n\r\nSie wächst.".encode("cp1252")),
        ("txt", "Die Düne wan-\ndert.\n\nSie wächst.".encode("utf-16")),
        ("md", "> Die *Düne* [wandert](https://a.example/x).\n\n<!-- no -->\n\n# Sie wächst."),
        (
            "html",
            "<nav>Home</nav><p>Die D&uuml;<b>ne</b>\nwandert.<script>x</script><p>Sie wächst.",
        ),
    ],
)
def test_text_formats(work, name, content):
    text = library(work, {f"cite_001.{name}": content}).full_text("cite_001")
    assert words(text) == ["Die Düne wandert.\n\nSie wächst."]
    assert (text.kind, text.pages[0].sheet, text.pages[0].printed) == (TextKind.TEXT, None, None)


def test_form_feeds_part_pages(work):
    content = "The creek silts up when the\n1 See the board's report.\n\fwind turns east.\n\f"
    text = library(work, {"cite_001.txt": content}).full_text("cite_001")
    (hit,) = find_quote(text, "when the wind turns").found
    assert [page.sheet for page in hit.pages] == [1, 2] and len(text.pages) == 2


def test_an_abstract_and_notes_are_no_full_text(work):
    entry = {"id": "cite_001", "title": "Tides", "abstract": "The <i>sea</i> rose."}
    work.write({"a.md": "A.", "references.json": json.dumps([entry])})
    work.write({"sources/cite_001.notes.md": "> It **fell** again."})
    sources = Library(load_project([], Overrides()))
    assert sources.full_text("cite_001") is None and sources.excerpts("cite_002") == []
    assert [(text.kind, words(text)) for text in sources.excerpts("cite_001")] == [
        (TextKind.ABSTRACT, ["The sea rose."]),
        (TextKind.NOTES, ["It fell again."]),
    ]


def locked():
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"
    return drawn(at(60, 700, PROSE)).replace(b"<</Root", f"<<{lock}/Root".encode())


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("pdf", lambda: pdf_of(SCAN), "probably a scan"),
        ("pdf", lambda: pdf_of(PROSE)[:900], "damaged"),
        ("pdf", locked, "encrypted"),
        ("pdf", lambda: "<html>Log in</html>", "not a PDF"),
        ("pdf", lambda: pdf_of("Wkh zdughq zdlwv wkhq vwrsv " * 60), "garbled"),
        ("txt", lambda: " \n", "holds no text"),
        ("html", lambda: "", "holds no text"),
    ],
)
def test_an_unreadable_file_is_named_with_a_hint(work, name, make, message):
    with pytest.raises(InputError, match=message) as error:
        library(work, {f"cite_001.{name}": make()}).full_text("cite_001")
    (fault,) = error.value.diagnostics
    assert fault.file == f"sources/cite_001.{name}" and fault.hint


@pytest.mark.parametrize(
    ("middle", "page", "expected"),
    [(PROSE, "1-3", False), ("", "", False), (SCAN, "", True), (PROSE, "1-20", True)],
    ids=["whole", "blank-page", "scanned-page", "preview"],
)
def test_partial_texts(middle, page, expected):
    data = article("Tides", PROSE, middle, PROSE)
    assert full_text_of("cite_001", data, "a.pdf", {"page": page}).is_partial is expected


@pytest.mark.parametrize(
    ("offset", "expected"), [(34, ["35", "36", "37"]), (-2, [None, None, "1"])]
)
def test_a_stated_offset_wins(work, offset, expected):
    files = {"cite_001.pdf": numbered(5, 6, 7)}
    before = library(work, files).full_text("cite_001")
    text = library(work, files, f"page-offsets: {{cite_001: {offset}}}").full_text("cite_001")
    assert [page.printed for page in text.pages] == expected and text.pages != before.pages


@pytest.mark.parametrize("value", ["34", "{cite_001: iv}", "{cite_001: [1]}", "{cite_001: 1.5}"])
def test_a_bad_offset_is_refused_with_its_place(work, value):
    with pytest.raises(UsageError, match=r"thesis\.yaml:1.*page-offsets"):
        library(work, {"cite_001.txt": "Text"}, f"page-offsets: {value}").full_text("cite_001")


def test_texts_are_cached_by_content(work):
    files = {"cite_001.pdf": article("Tides", "It rose.#footnote[Or so they say.]", PROSE)}
    sources = library(work, files)
    with ThreadPoolExecutor(4) as pool:
        (first,) = set(pool.map(sources.full_text, ["cite_001"] * 4))
    assert len(list((work.folder / ".thesis-cite/cache/texts").glob("[0-9a-f]*"))) == 1
    assert library(work, files).full_text("cite_001") == first
    changed = library(work, {"cite_001.pdf": article("Tides", PROSE)}).full_text("cite_001")
    assert len(changed.pages) == 1
