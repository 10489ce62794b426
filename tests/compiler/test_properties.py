"""Random manuscripts: markers print as pandoc's own syntax does; `check` agrees with `build`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PANDOC, squeeze

import thesis_cite

WORDS = st.lists(
    st.sampled_from(["tide", "Sand", "größe", "x_y", "3.5", "a&b"]), min_size=1, max_size=4
)
PREFIX_AND_KEY = (
    st.sampled_from(["", "", "see ", "cf. ", "e.g., "]),
    st.sampled_from(["", "", "", "-"]),
    st.sampled_from(["cite_001", "cite_002", "cite_003", "cite_004"]),
)
LOCATORS = ["", "", ", p. 12", ", pp. 3-5", ", chap. 2", ", 7"]


@st.composite
def sentence(draw, suffixes):
    """Ours and its twin. The marker stands where our typography leaves it: before the stop."""
    citations = st.tuples(*PREFIX_AND_KEY, st.sampled_from(suffixes))
    # Unlike pandoc, we print a source once that a group names twice alike.
    group = draw(st.lists(citations, min_size=1, max_size=3, unique=True))
    opener, closer = draw(st.sampled_from(["<>", "{}"]))
    ours = opener + "; ".join("".join(citation) for citation in group) + closer
    twin = "[" + "; ".join(f"{a}{b}@{c}{d}" for a, b, c, d in group) + "]"
    frame = draw(
        st.sampled_from(
            ["{} {}.", "{} {}, so.", "{} {} on!", "*{} {}* on.", '"{}" {}.', "**{}** {}; on.",
             "{} {}—on.", "{} {}...", "[{} {}]{{.c}}.", '"{} {}".', "{}\n{}?"]
        )
    )  # fmt: skip
    words = " ".join(draw(WORDS))
    return frame.format(words, ours), frame.format(words, twin)


@st.composite
def twins(draw, in_notes):
    # In a note style we differ on purpose within a note, and after a place that is no locator.
    frames = st.sampled_from(["{}", "{}", "> {}", "- {}", *["Noted.^[{}]"] * (not in_notes)])
    suffixes = LOCATORS if in_notes else [*LOCATORS, ", passim", " and more"]
    sentences = st.lists(sentence(suffixes), min_size=1, max_size=3)
    blocks = draw(st.lists(st.tuples(frames, sentences), min_size=1, max_size=5))
    return [
        "\n\n".join(frame.format(" ".join(pair[side] for pair in pairs)) for frame, pairs in blocks)
        for side in (0, 1)
    ]


@pytest.mark.parametrize(
    "style", ["apa", "ieee", "nature", "chicago-notes-bibliography-subsequent-ibid"]
)
@given(data=st.data())
def test_markers_print_as_pandocs_own_syntax(work, style, data):
    texts = data.draw(twins(in_notes="notes" in style))
    work.thesis(texts[0]).write({"twin.txt": texts[1]})
    args = ("--bibliography", "references.yaml", "--csl", work.style_file(style), "-t", "plain")
    expected = work.call(PANDOC, "twin.txt", "--citeproc", *args, "--wrap=none").stdout
    assert squeeze(work.filter("a.md", *args).stdout) == squeeze(expected)


PIECES = {
    "Plain words.": True,
    "Good <cite_001>.": True,
    "Good {cite_002, p. 3}.": True,
    "`<cite_999>`": True,
    "<!-- {cite_999} -->": True,
    "Typed (Lund, 2001).": True,
    "Note.^[With <cite_003>.]": True,
    "Bad <cite_999>.": False,
    "Bad [@nobody].": False,
    "Bad {cite_MISSING: x}.": False,
    "Bad cite_001.": False,
    "Bad.[^none]": False,
}


@given(
    chapters=st.lists(st.lists(st.sampled_from(list(PIECES)), max_size=3), min_size=2, max_size=2)
)
def test_check_passes_exactly_when_the_build_and_the_filter_do(work, chapters):
    work.thesis("\n\n".join(chapters[0])).write({"b.md": "\n\n".join(chapters[1])})
    sound = all(PIECES[piece] for chapter in chapters for piece in chapter)
    checked, built = thesis_cite.check(), thesis_cite.build(output="out.html")
    assert checked.ok == built.ok == sound and checked.diagnostics == built.diagnostics
    work.filter("a.md", "b.md", "--bibliography", "references.yaml", status=0 if sound else "fails")
