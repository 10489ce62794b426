"""A build accounts for every word, whatever makes one vanish. Every fault has its range."""

import pytest

import thesis_cite
from thesis_cite.compiler import checking, section
from thesis_cite.compiler.passes import labels
from thesis_cite.markdown import mends, parsing

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'


def faults(work, text, settings=None):
    """Return each fault's code, with the text between its two ends."""
    work.thesis(text, settings).write({"a.svg": SVG})
    found = []
    for fault in thesis_cite.check().diagnostics:
        lines = work.read(fault.file).split("\n")[fault.line - 1 : fault.end_line]
        lines[-1] = lines[-1][: fault.end_column - 1]
        found.append((fault.code, "\n".join(lines)[fault.column - 1 :]))
    return found


def test_without_the_mend_of_false_link_definitions_their_words_are_missed(work, monkeypatch):
    text = "First.\n\n[Anna]: The rent went up."
    assert faults(work, text) == []
    monkeypatch.setattr(mends, "false_definitions", lambda _: [])
    assert faults(work, text) == [("lost-content", "Anna]: The rent went up")]


def test_without_the_mend_of_open_comments_the_swallowed_words_are_missed(work, monkeypatch):
    for module in (checking, parsing):
        monkeypatch.setattr(module, "mend_slips", lambda _: [])
    text = "First <!-- >\n\nTides rise.\n\nLast <!-- other --> words."
    assert faults(work, text) == [("lost-content", "Tides rise"), ("lost-content", "Last")]


def test_without_the_rule_for_a_source_behind_an_image_its_caption_is_missed(work, monkeypatch):
    text = "First.\n\n![Salt creeks](a.svg) <cite_002>\n\nLast."
    assert faults(work, text) == []
    monkeypatch.setattr(labels, "_end_of_caption", lambda *_: None)
    assert faults(work, text) == [("lost-content", "Salt creeks")]


def test_a_word_that_a_pass_drops_is_found_among_its_equals(work, monkeypatch):
    def drop_second(tree):
        del tree.content.list[1:2]

    monkeypatch.setattr(section, "shape_labelled", drop_second)
    work.thesis("Tides rise here.\n\nThere tides rise.\n\nTides rise. There tides fall.")
    assert work.faults() == [("lost-content", "a.md", 3)]


@pytest.mark.parametrize(
    "text",
    [
        "A na&iuml;ve re*vie*w of H~2~O, x^2^ and un**believ**able &amp; more.",
        "[![Status][badge]][home]\n\n[badge]: a.svg\n[home]: https://a.test",
        "(a) One\n(b) Two\n\nIV. Four\n\n#. Any\n\n- [x] Done\n\nTerm\n: 1999.",
        "Noted.[^1]\n\n[^1]: N.",
        "[Text]{lang=de .smallcaps} <span title='a b'>more</span> [it](https://a.test 'A title')",
        "::: {.note key=value}\nText.\n:::\n\n| a |\n|---|\n| b |\n\nTable: Rates",
        "---\nabstract: |\n    Tides <!-- as\n    <cite_999> --> and `<cite_998>`.\n---\n\nText.",
    ],
)
def test_the_letters_of_markup_are_not_missed(work, text):
    assert faults(work, text) == []


def test_a_comment_in_one_cell_hides_nothing_of_the_next(work):
    rule = "+--------+------------+\n"
    work.thesis(f"{rule}| a <!-- | <cite_002> |\n| b -->  | c[^1]      |\n{rule}\n[^1]: Noted.")
    assert work.faults() == [] and "a.md:2" in work.run("show", "cite_002").stdout


@pytest.mark.parametrize(
    ("text", "code", "written"),
    [
        ("So <see cite_999, p. 3>.", "undefined-citation", "cite_999"),
        ("So *[@cite_002; @gone]*.", "undefined-citation", "@gone"),
        ("So[^a b].", "undefined-note", "[^a b]"),
        ("So[^1].\n\n[^1]: As <cite_999>.", "undefined-citation", "<cite_999>"),
        ("So.\n\n[^old]: Spare.", "unused-note", "[^old]"),
        ("So <cite_MISSING: a\nsurvey>.", "missing-source", "<cite_MISSING: a\nsurvey>"),
        ("So (Roe, 2019, p. 4).", "handwritten-citation", "Roe, 2019, p. 4"),
        ("![Map](gone%20away.png)", "missing-image", "gone%20away.png"),
        ("See [[Field notes]].", "unsupported-markup", "[[Field notes]]"),
        ("| a |\n|---|\n| b |\n\n: After <cite_999>", "undefined-citation", "<cite_999>"),
        ("---\nabstract: As in @fig:gone.\n---\n\nText.", "undefined-reference", "@fig:gone"),
        ('# Aims\n\n<a id="aims"></a> Text.', "duplicate-label", '<a id="aims">'),
    ],
)
def test_a_fault_spans_what_was_written(work, text, code, written):
    assert faults(work, text) == [(code, written)]


def test_equal_faults_in_a_table_and_its_caption_each_have_their_place(work):
    work.thesis("| @fig:x | b |\n|---|---|\n| c | d |\n\n: So *@fig:x* @fig:y")
    found = [(fault.line, fault.column) for fault in thesis_cite.check().diagnostics]
    assert found == [(1, 3), (5, 7), (5, 15)]


def test_a_logo_that_is_absent_is_reported_at_its_setting(work):
    assert faults(work, "So.", "title: T\nlogo: gone.png") == [("missing-image", "gone.png")]


def test_each_use_of_a_defined_link_has_a_place(work):
    work.thesis("See [one][m].\n\nSee [two][m].\n\n[m]: ./method.md")
    assert [file for _, file, line in work.faults() if line] == ["a.md"] * 2


def test_a_sound_key_stays_beside_one_that_pandoc_cuts_down_to_it(work):
    entries = "@book{roe, author={Roe}, title={A}, year=2001}\n@book{roe--tax, title={B}}"
    work.write({"a.md": "So [@roe; @roe--tax].", "references.bib": entries})
    assert work.codes() == ["malformed-citation"] and "(Roe, 2001)" in work.text(draft=True)


def test_a_dash_in_brackets_is_part_of_the_key(work):
    assert faults(work, "So [@cite_002--tx].") == [("malformed-citation", "@cite_002")]
