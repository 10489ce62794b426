"""What keys, note marks, typed citations, headings and list items look like in markdown."""

import re
from collections.abc import Container, Iterable, Iterator

from thesis_cite.core.identifiers import DOI_HOST, DOI_PREFIX
from thesis_cite.core.regex import regex
from thesis_cite.markdown.kinds import Kind

#: The class of a Span that a draft prints in a fault's place.
FAULT = "thesis-cite-fault"
#: The `>` signs that open a line. The group is atomic, since a space may belong to either of two.
QUOTE_MARKS = r"(?>(?: {0,3}> ?)*)"
#: Pandoc's rule for a key: punctuation counts only between letters or digits.
PANDOC_KEY = r"\w+(?:[:.#$%&+?~/-]\w+)*"
ID = regex(r"cite_\d+")
MISSING = regex(r"<\s*(?i:cite_MISSING)\b[^>]*>|\{\s*(?i:cite_MISSING)\b[^{}]*\}")

# Pandoc reads only a label of one word. Phrases and lists (`[^my note]`, `[^1,^2]`) are matched
# too, or they would be printed unnoticed. `[^14^C]` is a superscript in brackets.
_WORD = r"[^\]\[\s^\0]++"
_PHRASE = r'(?! *[\]^])(?>(?:[^\]\[\n^\0`$|<>\\"]|\^(?=[,;])|(?<=[,; ])\^(?!\]))+)'
#: `MARK` without its groups, for use in other patterns.
ANY_MARK = rf"\[\^(?:{_WORD}|{_PHRASE})\^?\]"
MARK = regex(rf"\[\^(?P<label>{_WORD}|{_PHRASE})(?P<caret>\^?)\]")
#: What each definition of a link holds. It is much quicker to look for than the whole line.
LINK_DEFINED = regex(r"\[(?!\^)[^\[\]]+\]:")

#: `{#fig:map}` with any further attributes, and TeX's label. The group is the name.
ATTRIBUTE_LABEL = r"\s*\{\s*#([\w:.-]+)[^{}]*\}"
TEX_COMMENT = regex(r"%(?<!\\%).*")
TEX_LABEL = regex(r"\\label\{(?P<name>[\w:.-]+)\}")
#: `\ref` and its kin, and the commands of LaTeX's packages acronym and glossaries, up to their key.
TEX_REFERENCE = r"\\(?P<form>(?:eq|page|name|[aA]uto|[cCvV])?ref)\*?"
TEX_TERM = (
    r"\\(?P<first>[aAgG])(?:c(?P<length>[slf]?)|ls|cr(?P<named>short|long|full))(?P<plural>pl?)?\*?"
)

_ADDRESS = regex(
    # A brace belongs to the address only as a placeholder in its path or query.
    r"\b(?<!@)(?<!@\{)(?:[a-z][a-z0-9+]{1,9}://|www\.)"
    r"(?:[^\s<>{}\[\]\ufffc\0]|(?<=[/=#?&_-])\{[^\s{}]*\}"
    # What looks like a mark belongs to it only as a query's value, or where the address goes on.
    rf"|(?<==)(?!\[\^\d+\^?\])\[\^{_WORD}\]|\[\^{_WORD}\](?=[A-Za-z0-9/+&=%]))+"
    r"|(?<![\w.+-])[\w.+-]+(?<=[^\W_])@[\w-]+\.[a-z]{2,}"
)
# An address that a link shows may be cut short. Its target is what counts.
REMOTE = regex(r"(?i)(?:[a-z][a-z0-9+.-]+:)?//")
_LINK_TEXT = regex(r"[^\[\]]{0,200}\]\(")
_SOURCE = regex(rf"""(?i)(?:https?://|\bwww\.|\b(?={DOI_PREFIX}))((?:[^\s<>()\[\]"]|\(\S*?\))+)""")


def reference_kind(key: str, known: Container[str]) -> Kind | None:
    """Return the kind that a key such as `fig:x` refers to, unless a source has that very key."""
    return None if key in known else Kind.of_label(key)


def example_labels(text: str) -> set[str]:
    """Return the labels of the numbered examples that a text defines, as in `(@good) …`."""
    return set(re.findall(r"(?m)^[ \t>]*\(?@([\w-]+)[.)]\s", text) if "@" in text else ())


def nuls(match: re.Match[str]) -> str:
    """Return what blanks a match, and keeps the offsets behind it."""
    return "\0" * len(match[0])


def without_addresses(text: str) -> str:
    """The text at the same offsets, with URLs and e-mail addresses filled by NULs."""
    if "://" not in text and "www." not in text and "@" not in text:
        return text
    return _ADDRESS.sub(nuls, text)


def _sources_in(text: str) -> Iterable[re.Match[str]]:
    has_sign = "://" in text or "10." in text or "www." in text.lower()
    return _SOURCE.finditer(text) if has_sign else ()


def written_addresses(text: str) -> Iterator[tuple[int, str]]:
    """The URLs and DOIs in markdown, each with its offset, as a reader would follow them."""
    for match in _sources_in(text):
        if not _LINK_TEXT.match(text, match.end()):
            yield match.start(), re.sub(r"\\(?=\W|_)", "", match[0].rstrip(".,;:!?*_'’”“»\0"))


def addresses(text: str) -> frozenset[str]:
    """The URLs and DOIs in a text, each in one spelling."""
    found = (match[1].casefold().rstrip(".,;:/*_") for match in _sources_in(text))
    return frozenset(re.sub(rf"^www\.|^{DOI_HOST}", "", address) for address in found)


# Whether a line directly under text opens a heading or a list, or only wraps there.

RULE = regex(r" {0,3}([-*_])(?: *\1){2,}[ \t]*$")
ITEM = regex(r" {0,3}(?:(?P<bullet>[-+*])|(?P<number>\d{1,2})[.)])(?P<gap>[ \t]+)(?=\S)")

_HEADING = regex(r"(#{1,6})[ \t]+(?=\S)")
_CLOSERS = rf"""(?:[\s*_"'”“’»«)]|{ANY_MARK}|[<{{][^<>{{}}]*[>}}])*$"""
_ENDS_SENTENCE = regex(rf"[.!?。！？]{_CLOSERS}")
_ANNOUNCES = regex(rf"[:：]{_CLOSERS}|^\s*(?:\*\*[^*]+\*\*|__[^_]+__)\s*$")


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


WORD = r"[A-ZÀ-ÖØ-ÞĀ-Ž][^\W\d_]*(?:[-’'][^\W\d_]+)*"
PARTICLE = r"(?:v[ao]n|de[lnr]?|d[aiu]|dos|l[ae]|te[nr]|zu)"
NAME = rf"(?:{PARTICLE}\s){{0,2}}{WORD}"
AUTHORS = (
    rf"(?P<first>{NAME}(?:\s{WORD}){{0,4}}?)(?:,\s{NAME}){{0,5}}"
    rf"(?P<more>,?\s(?:&|and|und)\s{NAME}|/{NAME}(?:/{NAME})?|\set\sal\.?|\su\.\s?a\.)?"
)
YEAR = r"(?:1[5-9]|20)\d\d"
#: "see also", "vgl. dazu": what may stand before the names.
LEAD = (
    r"(?:(?:[Ss]ee|[Cc]f\.|[Vv]gl\.|[Ss]iehe|[Ee]\.\s?g\.|z\.\s?B\.|[Cc]ompare|but\ssee)"
    r"(?:,?\s(?:also|auch|dazu|hierzu|etwa|e\.\s?g\.|z\.\s?B\.|for\sexample)){0,2},?\s)"
)
DATES = frozenset(
    "january february march april may june july august september october november "
    "december januar februar märz mai juni juli oktober dezember spring summer autumn "
    "fall winter stand".split()
)
