"""Pandoc drops the cells of a pipe table's row that lie past its last column."""

import re
from collections.abc import Iterator

from thesis_cite.diagnostics import Code, Diagnostic
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.manuscript.chapter import Chapter

_TABLE = re.compile(r"(?m)^(.*\|.*\n)([ >]*[|:-][ |+:-]*\n)((?:.*\|.*(?:\n|\Z))*)")
_RULE = re.compile(r"[ >]*\|? *:?-+:? *(?:[|+] *:?-+:? *)*\|? *\n")
# A bar inside these parts no cells. Code and math are blanked already.
_TOKEN = re.compile(r"\\[a-zA-Z]+(?:\{[^{}]*\})+|\\.|</?[a-zA-Z][^<>]*>|\|")
# The checks for lost keys and notes name these.
_REPORTED = re.compile(r"cite_|\[\^|\[@")
_HINT = "Write a | that is text as \\|, or add a column to the table's head and to its dashes."


def surplus_cells(chapter: Chapter) -> Iterator[Diagnostic]:
    for table in _TABLE.finditer(chapter.prose) if "|" in chapter.prose else ():
        if "|" not in table[2] or not _RULE.fullmatch(table[2]):
            continue
        columns = len(re.findall("-+", table[2]))
        start = table.start()
        for line in table[0].split("\n"):
            bars = [token.end() for token in _TOKEN.finditer(line) if token[0] == "|"]
            ends = bars[line.lstrip(" >").startswith("|") :][columns - 1 :]
            rest = chapter.text[start + ends[0] : start + len(line)] if ends else ""
            lost = re.sub(r"<!--.*?-->", "", rest).strip("| \t")
            if lost and not _REPORTED.search(lost):
                message = f"{shorten(lost, 40)} stands past the table's last column"
                yield Diagnostic(
                    Code.LOST_CONTENT, chapter.file.place(start + ends[0]), message, _HINT
                )
            start += len(line) + 1
