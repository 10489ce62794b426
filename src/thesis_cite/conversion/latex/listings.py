"""Takes a listing's code apart from its options."""

import re
from typing import NamedTuple

from thesis_cite.conversion.latex.tokens import options_of
from thesis_cite.core.regex import regex
from thesis_cite.markdown.notation import read_group
from thesis_cite.markdown.patterns import TEX_COMMENT

#: The commands that print a file as code.
LISTED_FILES = ("lstinputlisting", "verbatiminput", "VerbatimInput", "inputminted")
# A label in a listing, with the signs that lead out of the code and back, if it has them to itself.
_LINE_LABEL = regex(
    r"(?:(?P<sign>[$|@`!§])|(?P<pair>\(\*@?|/\*@|@\*|%\*|<@))?\\label\{(?P<name>[^{}]+)\}"
    r"(?(sign)(?P=sign))(?(pair)(?:@?\*\)|@\*/|\*@|@>))"
)


class Listing(NamedTuple):
    code: str
    options: dict[str, str]
    language: str
    first_line: int
    labels: dict[str, int]
    """The line of each label in the code."""


def read_listing(environment: str, text: str) -> Listing:
    """`text` is all between the environment's `\\begin` and its `\\end`."""
    options: dict[str, str] = {}
    if environment in ("alltt", "Highlighting"):  # their commands only colour the code
        text = re.sub(r"\\([{}_$%&#])|\\[a-zA-Z]+\{?|[{}]", r"\1", text)
    is_bare = environment.startswith(("verbatim", "alltt"))
    start = len(text) - len(re.sub(r"\A[ \t]*(?:%\n\s*)?", "", text))
    if not is_bare and (found := read_group(text, start, "[]")):
        options, text = options_of(TEX_COMMENT.sub("", found[0])), text[found[1] :]
    if environment == "minted" and (found := read_group(text.lstrip(), 0)):
        options["language"], text = found[0], text.lstrip()[found[1] :]
    language = re.sub(r"\[.*\]|[{}\s]", "", options.get("language", "")).lower()
    lines = re.sub(r"\A *\n", "", text.expandtabs(4)).rstrip().split("\n")
    span = f"{options.get('firstline', '')}-{options.get('lastline', '')}"
    ranges = re.findall(r"(\d*)-(\d*)", options.get("linerange", span))
    chosen = [line for a, b in ranges for line in lines[int(a or 1) - 1 : int(b or len(lines))]]
    lines = chosen or lines
    first = int(number) if (number := options.get("firstnumber", "")).isdecimal() else 1
    marked = () if is_bare or "tex" in language else enumerate(lines, first)
    labels = {m["name"]: count for count, line in marked for m in _LINE_LABEL.finditer(line)}
    code = _LINE_LABEL.sub("", "\n".join(lines)) if labels else "\n".join(lines)
    return Listing(code, options, language.replace("c++", "cpp"), first, labels)
