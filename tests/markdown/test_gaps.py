"""A heading or a list directly under a line of text is one; a line that only wraps is not."""

import re

import pytest


def blocks(html):
    body = html.partition("Start.")[2].partition("End.")[0]
    return " ".join(re.findall(r"<(h\d|ul|ol|li|p)\b", body)[1:-1])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Text\n## Head\nMore.", "h2 p"),
        ("Text\n# 2 Method", "h1"),
        ("Gründe:\n*   **Preis:** a\n*   **Menge:** b", "ul li li"),
        ("Reasons: <cite_002>\n- only one", "ul li"),
        ("Fruit\n- a\n- b\n  - c\n- d", "ul li li ul li li"),
        ("So it goes.\n1. First, which\nwraps.\n2. Second.\n## Head", "ol li li h2"),
        ("**Steps**\n1. a\n\n2. b", "ol li p li p"),
        ("> Quoted:\n> - a\n> - b", "ul li li"),
        ("It began in\n1990. Then it grew until\n1991. So.", ""),
        ("Der Stichtag:\n1. Januar 2020.", ""),
        ("The tide\n- as we saw - rises, and the\nwind\n- too.", ""),
        ("We count the\n# of cases in issue\n# 5 too.", ""),
        ("Code\n\n```\nText:\n- a\n## b\n```", ""),
        ("So $$\nx:\n- a\n- b\n$$", ""),
    ],
)
def test_what_the_writer_meant(work, text, expected):
    work.thesis(f"# Top\n\nStart.\n\n{text}\n\nEnd.")
    assert blocks(work.html()) == expected


def test_code_and_tables_keep_their_lines(work):
    work.thesis("```\nText:\n- a\n```\n\nKind    N\n------- --\nAll:    1\n- some  2\n- more  3")
    html = work.html()
    assert "Text:\n- a" in html and html.count("<td") == 6


def test_in_a_note_and_in_the_filter(work):
    work.thesis("Text[^1]\n## Head\n\n[^1]: Two:\n    - a\n    - b").write({"b.md": "A\n## B"})
    assert "<li>a</li>" in work.html("a.md") and "<h2" in work.filter("b.md").stdout


def test_faults_keep_their_lines(work):
    work.thesis("Text:\n- a\n- b <cite_999>\n## Head\nMore[^1]")
    assert work.faults() == [("undefined-citation", "a.md", 3), ("undefined-note", "a.md", 5)]
