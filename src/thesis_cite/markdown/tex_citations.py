"""The citation commands of LaTeX, natbib and biblatex, for the scanner and the tree alike."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from thesis_cite.core.regex import regex
from thesis_cite.markdown.verbatim import Span

_OPTION = r"(?:[^\[\]{}]|\{(?:[^{}]|\{[^{}]*\})*\})*"
_COMMENT = r"%.*\n"
#: The start of any command that cites, whether or not we read it, up to its first brace.
ANY_CITATION = regex(
    r"\\(?:[A-Z]?[a-z]*cite|Cite)[a-zA-Z]*\*?"
    rf"(?>(?:\s|{_COMMENT}|\[[^\]]*\]|\([^()]*\))*)(?=\{{)"
)
_ARGUMENTS = regex(rf"(?:\{{(?>(?:[^{{}}%]|{_COMMENT})*)\}}|\[[^\[\]]*\])+")
TEX_CITATION = regex(
    r"\\(?P<name>[Cc]ite(?:al[pt]|[pt]|author|year(?:par)?)?"
    r"|(?:[Pp]aren|[Tt]ext|[Aa]uto|[Ff]oot|[Ss]mart|super)cite)(?P<star>\*?)"
    rf"(?:[ \t]*\[(?P<first>{_OPTION})\](?:[ \t]*\[(?P<second>{_OPTION})\])?)?"
    rf"[ \t]*\{{(?P<keys>(?>(?:[\s,]|{_COMMENT})*)(?>(?:\\%|[^{{}}%]|{_COMMENT})+))\}}"
)
_KEY = regex(rf"{_COMMENT}|(?P<key>(?:\\%|[^\s,%])+)")
_NARRATIVE = ("citet", "citealt", "textcite", "citeauthor")
# In natbib, a star asks for all of the authors, which is the style's business here.
_STARRED_WITHOUT_AUTHOR = ("cite", "parencite", "autocite")
_WORDS = {"S": "§", "P": "¶", "psq": " f.", "psqq": " ff.", "pno": "p.", "ppno": "pp."}


class TexCitation(NamedTuple):
    """The spans count in the text that was matched."""

    name: str
    """The command, in lower case."""
    keys: list[tuple[str, Span]]
    prefix: Span
    """The words before the first source."""
    suffix: Span
    """The place in the last source."""
    mode: str
    """Pandoc's name for it."""


def read_command(match: re.Match[str]) -> TexCitation:
    """Read a match of `TEX_CITATION`. One optional argument is the place, as in LaTeX."""
    name, mode = match["name"].lower(), "NormalCitation"
    if name in _NARRATIVE:
        mode = "AuthorInText"
    elif name.startswith("citeyear") or (match["star"] and name in _STARRED_WITHOUT_AUTHOR):
        mode = "SuppressAuthor"
    written = _KEY.finditer(match.string, *match.span("keys"))
    keys = [(_unescaped(key[0].removeprefix("@")), key.span()) for key in written if key["key"]]
    options = [match.span(group) for group in ("first", "second") if match[group] is not None]
    prefix, suffix = [(0, 0), (0, 0), *options][-2:]
    return TexCitation(name, keys, prefix, suffix, mode)


def _unescaped(key: str) -> str:
    return re.sub(r"\\([_%])", r"\1", key)


def escaped_keys(prose: str) -> Iterator[Span]:
    """Yield each key of a command that has a `\\_`, with which pandoc would see no command."""
    for command in ANY_CITATION.finditer(prose) if "\\_" in prose else ():
        is_text = prose.endswith("\\", 0, command.start())
        if not is_text and (arguments := _ARGUMENTS.match(prose, command.end())):
            words = re.compile(r"\[[^\[\]]*\]|[^\s,%{}]+").finditer(prose, *arguments.span())
            yield from (word.span() for word in words if "\\_" in word[0] and word[0][0] != "[")


def remarks_in(keys: str) -> list[str]:
    """Return the comments among a command's keys that have words, each with its line's end."""
    return re.findall(r"[ \t]*(?<!\\)%.*\w.*\n[ \t]*", keys)


def without_spacing(option: str) -> str:
    """Write the spaces, dashes and signs of an optional argument as characters."""
    option = re.sub(r"(?<!\\)%[ \t]*\n[ \t]*", "", option)
    option = re.sub(r"\\([a-zA-Z]+)(?:\{\})?", lambda word: _WORDS.get(word[1], word[0]), option)
    option = re.sub(r"\\[,;: ]|(?<!\\)~", " ", option).replace("---", "—").replace("--", "–")
    return " ".join(option.split())
