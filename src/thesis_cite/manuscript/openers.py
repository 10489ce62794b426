"""Whether a line directly under text opens a heading or a list, or only wraps there."""

import re
from collections.abc import Iterable

from thesis_cite.manuscript.keys import ANY_MARK

RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,}[ \t]*$")
ITEM = re.compile(r" {0,3}(?:(?P<bullet>[-+*])|(?P<number>\d{1,2})[.)])(?P<gap>[ \t]+)(?=\S)")

_HEADING = re.compile(r"(#{1,6})[ \t]+(?=\S)")
_CLOSERS = rf"""(?:[\s*_"'”“’»«)]|{ANY_MARK}|[<{{][^<>{{}}]*[>}}])*$"""
_ENDS_SENTENCE = re.compile(rf"[.!?。！？]{_CLOSERS}")
_ANNOUNCES = re.compile(rf"[:：]{_CLOSERS}|^\s*(?:\*\*[^*]+\*\*|__[^_]+__)\s*$")


def ends_sentence(line: str) -> bool:
    return bool(_ENDS_SENTENCE.search(line[-200:]))


def announces(line: str) -> bool:
    """Whether a line ends with a colon, or is a title in bold."""
    return bool(_ANNOUNCES.search(line[-200:]))


def opens_heading(above: str, line: str) -> bool:
    """One `#` may be a number sign: "# of cases", "# 5"."""
    if (match := _HEADING.match(line)) is None:
        return False
    title = line[match.end() :]
    is_number_sign = title[0].islower() or re.match(r"\d+(?![\d.]| +[A-ZÄÖÜ])", title)
    return len(match[1]) > 1 or not is_number_sign or ends_sentence(above)


def opens_list(above: str, line: str, below: Iterable[str]) -> bool:
    """One item alone may be a dash, a minus or an ordinal: "- as we saw", "1. Januar"."""
    item = ITEM.match(line)
    if item is None or RULE.match(line):
        return False
    is_announced = announces(above)
    after_stop = is_announced or ends_sentence(above)
    if after_stop and (item["gap"] != " " or line.startswith("**", item.end())):
        return True
    if item["bullet"] and (is_announced or (after_stop and item["bullet"] != "-")):
        return True
    after_blank = False
    for other in below:
        if (sibling := ITEM.match(other)) and _follows(item, sibling):
            return True
        if not other.startswith((" ", "\t")) and (not after_stop or (after_blank and other)):
            return False
        after_blank = not other.strip()
    return False


def _follows(item: re.Match[str], other: re.Match[str]) -> bool:
    if item["bullet"]:
        return item["bullet"] == other["bullet"]
    return other["number"] == str(int(item["number"]) + 1)
