"""Each report gives both ends of a fault."""

import json

import pytest

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place, Report
from thesis_cite.core.text import TextFile
from thesis_cite.ui.reports import as_text


def test_every_format_gives_the_first_place_after_the_fault(work):
    work.thesis("Über <cite_999> it.")

    def check(form):
        return work.run("check", "--format", form, status=1).stdout

    (fault,) = json.loads(check("json"))["diagnostics"]
    assert [fault[name] for name in ("line", "column", "end_line", "end_column")] == [1, 6, 1, 16]
    assert "line=1,col=6,endLine=1,endColumn=16," in check("github")
    (result,) = json.loads(check("sarif"))["runs"][0]["results"]
    region = result["locations"][0]["physicalLocation"]["region"]
    assert region == {"startLine": 1, "startColumn": 6, "endLine": 1, "endColumn": 16}
    assert "\n    Über <cite_999> it.\n         ^^^^^^^^^^\n" in check("text")


@pytest.mark.parametrize(
    ("place", "underlined"),
    [
        (TextFile.of("one two\nthree", "a.md").place(4, 13), "two"),
        (TextFile.of("one two", "a.md").place(4, 4), "t"),
        (TextFile.of("a" * 200 + "b" * 200, "a.md").place(200, 400), "b" * 48),
        (Place("a.md", 1, 5, "one two"), "t"),
    ],
)
def test_the_underline_stays_below_what_is_shown(place, underlined):
    report = Report((Diagnostic(Code.LOST_CONTENT, place, "lost", ""),))
    _, line, marks, _ = as_text(report).splitlines()
    assert line[marks.index("^") : len(marks)] == underlined
