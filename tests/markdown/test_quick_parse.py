"""The shortcuts on the way through pandoc's reader give the tree of the plain way."""

import json

import panflute as pf
import psutil
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from thesis_cite.core.programs import Pandoc
from thesis_cite.core.workspace import Workspace
from thesis_cite.markdown.abridging import abridge
from thesis_cite.markdown.parsing import Joined, Placeholders, parsing
from thesis_cite.markdown.tree import dumps, fold, fold_fully, loads

SIGNS = [
    *"[ ] ]( ) ( < > { } ` $ * _ \" ' ^ ^[ ~ @key | : = , . \\emph Mr. 3 é ä".split(),
    *["<b", "<!--", "-->", "<div>", "!["],
    *["\n", "\n\n", "\n\nSo ", "\n===\n", "\n\n---\n", "\n--- ---\n", "\n: ", "  ", "\n\n# "],
    *["[a b c d]", "\n\n[a b c d]: u\n\n", "\n\n```\n", "{.x a b c}", "<x a b c>", "[t](a b c d)"],
    *["\n\nSo a b c> d e f", "\n\nSo a b c --> d e f"],
    *[
        "\n\n    So ",
        "\n\n  So ",
        "\n\n- So\n\n  ",
        "[^1]\n\n[^1]: So\n\n    ",
        "\n\n- - -\n",
        "\t",
    ],
]
WORDS = [" a b c d ", " one Zwei drei ", " eins, zwei, три, "]
TEXTS = st.lists(st.sampled_from([*SIGNS, *WORDS * 9]), max_size=14).map("".join)


def parse(text):
    return Pandoc.find().run(["-f", "markdown-yaml_metadata_block", "-t", "json"], text).text


@settings(max_examples=settings().max_examples * 8)
@given(TEXTS)
@example(" one Zwei drei [t](a b c d)\n\nSo  a b c \n===\n")
@example("\n\n- - -\nRow one\n\nSo one Zwei drei vier fünf\n\n- - -\n")
@example("`)\t$`")
@example("\n\n  one Zwei drei : x\n\n    a b c d e")
def test_abridged_words_parse_as_the_plain_ones(piece):
    text = f"First.\n\nIt is so {piece}\n"
    abridged = abridge(text)
    assert fold(abridged.restore(parse(abridged.short))) == fold(parse(text))


def test_words_and_plain_markers_are_taken_out_in_the_text_and_in_notes():
    text = "# A\n\nThe rent rose, and so on <cite_001>. Why?\n\n[^1]: B\n\n    It went up again.\n"
    assert list(abridge(text).runs) == ["rent rose, and so on <cite_001>", "went up"]


def test_a_text_with_the_letter_of_the_stand_ins_stays_whole():
    text = "A.\n\nThe letter \ua78f0\ua78f is rare in any text at all.\n"
    assert abridge(text).short == text


INLINES = st.sampled_from(["a", 'b"}', "\\", "", " ", "\n", "\\\n", "*", "`"])


@given(st.lists(INLINES, max_size=12))
def test_folding_keeps_every_word_and_break(pieces):
    made = {" ": pf.Space, "\n": pf.SoftBreak, "\\\n": pf.LineBreak}
    made |= {"*": lambda: pf.Emph(pf.Str("e")), "`": lambda: pf.Code("c")}
    ast = dumps(pf.Plain(*(made[p]() if p in made else pf.Str(p) for p in pieces)), unfold=False)

    def read(ast):
        inlines = json.loads(ast)["c"]
        return "".join(i["c"] if i["t"] == "Str" else f"<{i['t']}>" for i in inlines)

    expected = read(ast).replace("<Space>", " ")
    assert read(fold(ast)).replace("<Space>", " ") == expected
    assert read(fold_fully(ast)).replace("<Space>", " ") == expected


def read(text, workspace=None):
    with parsing(Joined(text, Placeholders([])), Pandoc.find(), workspace=workspace) as parsed:
        return dumps(parsed())


def readers():
    children = psutil.Process().children()
    return [c for c in children if c.status() != "zombie" and "reader.lua" in str(c.cmdline())]


@pytest.fixture(scope="module")
def lasting():
    return Workspace()


@given(TEXTS)
@example("See Dr. Roe,\tp. 3 and Sept. 4.\n\n\tcode\n\n- a\n\n\tb\n\n\\newcommand{\\x}{y} $\\x$ 😀")
def test_a_reader_that_stays_gives_the_tree_of_a_new_one(lasting, piece):
    text = f"It is so {piece.replace('---', '--')}\n"
    assert read(text, lasting) == read(text)


def test_a_reader_stays_is_replaced_when_it_dies_and_ends_with_its_workspace():
    others, workspace = readers(), Workspace()

    def own():
        return [process for process in readers() if process not in others]

    read("One.", workspace)
    [first] = own()
    read("Two.", workspace)
    assert own() == [first]
    first.kill()
    assert pf.stringify(loads(read("Three.", workspace))).strip() == "Three."
    read("Four.", workspace)
    assert len(own()) == 1
    workspace = None
    assert not own()
