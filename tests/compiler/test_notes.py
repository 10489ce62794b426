"""Every mark leads to the note that its writer meant, in the build and in the filter."""

import re

import pytest
from support import docx_part, notes_of, read_output, text_of

import thesis_cite

WEB = "[Tide tables](https://port.test/tides), 2024."
REUSED = "A[^x] B[^y] C[^x] D[^z]\n\n[^x]: Shared.\n\n[^y]: Other.\n\n[^z]: Last.\n"


@pytest.fixture(params=["build", "filter"])
def page(request, work):
    def render(*texts):
        files = {f"{n}.md": text for n, text in enumerate(texts)}
        work.write(files)
        return work.html(*files) if request.param == "build" else work.filter(*files).stdout

    return render


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("A[^1]\n[^1]: One\ntwo.\n## Next", "One two."),
        ("A[^1]\n\n[^1]:\n    One.\n\n    Two.\n\nBody.", "One. Two."),
        ("A[^1]\n\n[^1]: - One\n    - Two", "One Two"),
        ("A[^1]\n\n[^1]: Same.\n\n[^1]: Same.", "Same."),
        ("> A[^1]\n>\n> [^1]: Quoted.\n>\n> B.", "Quoted."),
        ("- A[^1]\n\n    [^1]: Listed.\n\n- B", "Listed."),
        ("::: box\nA[^1]\n\n[^1]: Boxed.\n:::", "Boxed."),
        ("A[^1^]\n\n[^1]: Caret.", "Caret."),
        ("A[^注]\n\n[^注]: Wide.", "Wide."),
        ("<div>\n\n<p>\n    A[^1]\n</p>\n\n</div>\n\n[^1]: Indented.", "Indented."),
    ],
)
def test_definitions_as_people_write_them(page, text, note):
    html = page(text, "Z[^1]\n\n[^1]: Of the second file.")
    assert notes_of(html) == [note, "Of the second file."] and "[^" not in html


def test_code_shows_labels_as_typed(page):
    html = page("A[^1] `[^1]` `[^7^]`\n\n```\n[^1]: code\n```\n\n[^1]: Note.")
    assert text_of(html).startswith("A1 [^1] [^7^] [^1]: code")


def test_example_lists_and_link_definitions_run_through_the_files(page):
    html = page("(@a) One[^1]\n\n[r]: https://a.test\n\n[^1]: N.", "(@b) Two\n\nSee (@b), [r].")
    assert "See (2)" in text_of(html) and 'href="https://a.test"' in html


def test_a_link_label_belongs_to_its_file_too(page):
    html = page("[One][1] [1]\n\n[1]: https://a.test", "[Two][1]\n\n[1]: https://b.test")
    links = [("a", "One"), ("a", "1"), ("b", "Two")]
    assert re.findall(r'href="https://(.)\.test">(\w+)<', html) == links


def test_a_heading_above_nothing_but_definitions_goes(page):
    html = page("A[^1]\n\n---\n\n## Fußnoten\n\n[^1]: N.\n", "## Notes\n\nProse stays.")
    assert "Fußnoten" not in html and "Notes Prose stays." in text_of(html)
    assert "<hr" not in html.partition("Prose")[0]


def test_a_repeat_is_printed_again_before_a_typed_ibid(page):
    text = f"A[^w] B[^o] C[^w] D[^i] E[^w]\n\n[^w]: {WEB}\n[^o]: Other.\n[^i]: *Ibid.*, p. 3."
    assert text_of(page(text)).startswith("A1 B2 C3 D4 E3")


def test_eight_sources_cited_often_give_eight_notes(page):
    notes = "".join(f"[^{n}]: https://a.test/{n % 8}\n" for n in range(55))
    chapter = "".join(f"W[^{n}] " for n in range(55)) + "\n\n" + notes
    html = page(*[chapter] * 5)
    assert len(notes_of(html)) == 275 and len(re.findall(r'id="fn\d', html)) == 8


def test_reuse_may_be_turned_into_repetition(work):
    assert work.thesis(REUSED, "notes: {reuse: repeat}").text().count("Shared.") == 2


def test_labels_may_be_global(work):
    work.write({"a.md": "A[^x]\n\n[^x]: One.", "b.md": "B[^x]"})
    assert work.codes() == ["undefined-note"]
    work.write({"thesis.yaml": "notes: {scope: document}"})
    assert notes_of(work.html()) == ["One.", "One."]
    assert work.write({"b.md": "B[^x]\n\n[^x]: Two."}).faults() == [("duplicate-note", "b.md", 3)]


def test_two_notes_files_cannot_both_serve_a_label(work):
    work.write({"a.md": "A[^x]", "m.md": "[^x]: One.", "n.md": "[^x]: Two."})
    assert ("undefined-note", "a.md", 1) in work.faults()


def test_word_gets_a_field_with_the_right_number(work):
    xml = docx_part(
        work.thesis("First <cite_002>. " + REUSED).build("o.docx", style="chicago-notes")
    )
    name, shown = re.search(r"NOTEREF (\w+) .*?<w:t\b[^>]*>(\d+)<", xml).groups()
    assert shown == "2" and f'w:name="{name}"' in xml


def test_the_pdf_shows_the_number_again(work):
    assert re.search(r"A ?1 B ?2 C ?1 D ?3", work.thesis(REUSED).text("out.pdf"))


def test_latex_refers_to_the_label(work):
    text = work.thesis(REUSED).text("out.tex")
    assert "\\label{note:1}Shared." in text and "\\footref{note:1}" in text


def test_compiled_markdown_keeps_one_definition(work):
    assert "A[^1] B[^2] C[^1] D[^3]" in read_output(work.thesis(REUSED).build("out.md"))


def test_written_notes_and_citations_share_one_sequence(work):
    work.thesis("A.[^x] B <cite_002>. C <cite_002>. D.[^x] E <cite_002>.\n\n[^x]: Written.")
    html = work.html(style="chicago-notes-bibliography-subsequent-ibid")
    assert text_of(html).startswith("A.1 B.2 C.3 D.1 E.4")
    assert notes_of(html)[2:] == ["Ibid.", "Written.", "Köhler, Das Wattenmeer."]


@pytest.mark.parametrize(
    ("text", "code", "line", "cause"),
    [
        ("A[^6]\n\n[^6] text", "undefined-note", 1, "colon"),
        ("A[^slat]\n\n[^salt]: N.", "undefined-note", 1, "[^salt]"),
        ("A[^b]", "undefined-note", 1, "b.md"),
        ("A[^1]\n\n[^1]:\n\nText.", "undefined-note", 1, "note's text"),
        ("A\\[^17]", "undefined-note", 1, "backticks"),
        ("| a |\n|---|\n| x | [^1] |\n\n[^1]: N.", "undefined-note", 3, "last column"),
        ("A[^1]\n\n[^1]: One.\n[^1]: Two.", "duplicate-note", 4, "--positional"),
        ("A[^1]\n\n[^1]: One.^[Two.]", "nested-note", 3, "main text"),
        ("A[^1]\n\n[^1]: Itself.[^1]", "nested-note", 3, "main text"),
        ("A^[One.[^1]]\n\n[^1]: Two.", "nested-note", 1, "main text"),
    ],
)
def test_the_hint_names_the_cause(work, text, code, line, cause):
    work.write({"a.md": text, "b.md": "B[^b]\n\n[^b]: N."})
    first = thesis_cite.check().errors[0]
    assert (first.code, first.file, first.line) == (code, "a.md", line) and cause in first.hint
    assert "[^" not in work.text(draft=True)


def test_a_fault_in_a_reused_note_is_reported_once(work):
    assert work.thesis("A[^x] B[^x]\n\n[^x]: <cite_999>").faults() == [
        ("undefined-citation", "a.md", 3)
    ]


def test_a_label_may_have_spaces(page):
    assert notes_of(page("A[^my note]\n\n[^my note]: One.", "B[^my note]\n[^my note]: Two.")) == [
        "One.",
        "Two.",
    ]


@pytest.mark.parametrize(
    "mark", ["[^Smith 2020]", "[^1, 2]", "[^1,^2]", "[^1^, ^2^]", "[^ 1]", "[^Smith\n2020]"]
)
def test_a_phrase_or_a_list_is_never_printed_as_a_mark(work, mark):
    work.write({"a.md": f"A{mark} B[^1][^2]\n\n[^1]: One.\n[^2]: Two."})
    assert work.faults() == [("undefined-note", "a.md", 1)]
    assert "a.md:1:2:" in work.filter("a.md", status="fails").stderr


@pytest.mark.parametrize(
    "text",
    [
        "[^14^C]glucose and $[^{14}C]$, $[^3H]$",
        "<https://a.test/?q=[^a-z]> https://a.test/?q=[^a-z] [x](https://a.test/[^7])",
        "A[^1] \\verb|[^1]|\n\n[^1]: N.",
        "A[^1]\n\n| a |\n|---|\n| b[^1] |\n\nTerm\n:   Text.\n\n        x[^1]\n\n[^1]: N.",
    ],
)
def test_what_only_looks_like_a_mark_passes(work, text):
    assert work.write({"a.md": text}).faults() == []


@pytest.mark.parametrize(("label", "notes"), [("1", ""), ("1", "[^1]: N."), ("fee", "[^fee]: N.")])
def test_a_mark_between_two_prices_is_an_error(work, label, notes):
    work.write({"a.md": f"From $5[^{label}] to US$ 7.", "notes.md": notes})
    assert work.faults() == [("undefined-note", "a.md", 1)]


def test_a_broken_mark_is_not_blamed_on_a_sound_one_that_reads_alike(work):
    work.write({"a.md": "See this.[^1]\n\n[^1]: N.", "b.md": "See this.[^1]"})
    assert work.faults() == [("undefined-note", "b.md", 1)]


@pytest.mark.parametrize("body", ["<!-- TODO -->", "&nbsp;", "<br>\n    <!-- a\n    b -->"])
def test_a_definition_that_prints_nothing_is_empty(work, body):
    assert work.write({"a.md": f"A[^1]\n\n[^1]: {body}"}).codes() == ["undefined-note"]


def test_definitions_in_a_list_belong_to_their_file(page):
    html = page("A[^1] B[^2]\n\n- [^1]: One.\n- [^2]: Two.\n- Item.", "C[^1]\n\n1. [^1]: Three.")
    assert notes_of(html) == ["One.", "Two.", "Three."] and "<li>Item." in html


def test_subheadings_under_a_notes_heading_stay(page):
    assert "Notes Open questions" in text_of(
        page("A[^1]\n\n# Notes\n\n[^1]: N.\n\n## Open questions")
    )


@pytest.mark.parametrize("block", ["- a\n- b", "> a b", "| a |\n|---|\n| b |", "```\na b\n```"])
def test_a_block_directly_under_a_definition_is_not_in_the_note(page, block):
    assert notes_of(page(f"A[^1]\n\n[^1]: Note.\n{block}")) == ["Note."]


def test_a_sentence_directly_under_a_definition_gets_a_warning(work):
    work.write({"a.md": "A[^1] B[^2]\n\n[^1]: Lund, Dunes of the\nNorth.\n[^2]: Moss.\nThe tide."})
    assert work.faults() == [("run-on-note", "a.md", 6)]


@pytest.mark.parametrize("marks", ["[^1][^2]", "[^1^][^2^]"])
def test_marks_side_by_side_are_parted(page, marks):
    assert text_of(page(f"A{marks}\n\n[^1]: One.\n[^2]: Two.")).startswith("A1,2")
