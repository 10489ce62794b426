"""A source's text in pieces that are short enough to search and to judge, and their words."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from thesis_cite._version import __version__
from thesis_cite.core.cache import digest, stamp
from thesis_cite.core.regex import regex
from thesis_cite.core.text import encodable
from thesis_cite.markdown import prose
from thesis_cite.sources.fulltext.pages import FullText, Page, TextKind, paragraphs

# Without accents. Words that mean something in the other language (war, man, hat) cost little.
STOP_WORDS = frozenset(
    """
    a about after all also an and any are as at be been being between both but by can could did do
    does each for from had has have he her his how however if in into is it its may more most much
    no not of on one only or other our over she should so some such than that the their them then
    there these they this those through to very was we were what when where which while who why
    will with would you
    aber alle als am auch auf aus bei beim bis da dabei damit dann das dass dem den denn der deren
    des die dies diese diesem diesen dieser dieses doch durch ein eine einem einen einer eines er es
    fur gibt haben hat hatte ich ihr ihre ihren im ins ist jedoch kann kein keine konnen mehr mit
    nach nicht noch nur ob oder ohne sehr sein seine sich sie sind sowie uber um und unter vom von
    vor waren warum welche wenn wer werden wie wir wird wurde wurden zu zum zur zwischen
    """.split()
)

# Chinese and Japanese have no gaps between words.
_TERM = regex(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_ACCENT = regex("[\u0300-\u036f\xad]")
_ENDING = regex(r"(?<=\w{4})(?:ation|ung|ing|ion|at|ed|em|en|er|ly|[einy])$|(?<=\w{3})s$")
_DOUBLED = regex(r"(?<=\w\w)([^\W\d])\1$")
_LONGEST_WORD = 40

#: Changes with the code that cuts text into sentences and passages. It is a part of cache keys.
SPLITTER = digest(__version__, stamp(prose.__file__), stamp(__file__))

USUAL_WORDS = 150
MAX_WORDS = 180

# A run without gaps, as in Chinese, counts as several words.
_WORD = regex(r"\S{1,25}")
_LIST_HEADING = regex(
    r"(?im)^[#*\d. \t]{0,12}(?=(?-i:[A-Z]))"
    r"(?:(?:list of |cited )?references?(?: list| cited| and notes)?"
    r"|(?:select(?:ed)? )?bibliogra(?:ph|f)\w+|(?:works|literature) cited|références|referen[zc]\w+"
    r"|(?:(?:literatur|quellen)-? und )?(?:literatur|quellen)(?:verzeichnis|angaben)?)[*: \t\r]*$"
)
_DATED = regex(r"\b(?:1[5-9]|20)\d\d[a-z]?\b|https?:|^\[\d+\] ")
# Prose has 35 to 55% of them, a list of references 5 to 20%.
_STOP_WORDS_IN_PROSE = 0.27
_STOP_WORDS_AFTER_A_NAME = 0.42
_OPENS_WITH_A_NAME = regex(r"[\w'’-]+(?: [\w'’-]+)?, [A-ZÀ-Þ]|\[\d+\] |[—–]")
_SCRAP = 25
_PROSE_AFTER_A_LIST = 300

ENGLISH = "en"

# Without accents, and without what two of them share, such as "in", "des" and "was".
_SMALL_WORDS = {
    ENGLISH: "the of and to is are that for with by from this it not be have has were which we",
    "de": "der die das dem den und ist sind ein eine einer eines einem einen im von zu zum zur mit "
    "fur auf nicht sich werden wird bei aus als auch nach uber durch zwischen dass",
    "fr": "le les une est sont dans pour du qui pas sur au aux avec cette",
    "es": "el los las una por para con del como pero sus",
}
_LANGUAGE_OF = {word: name for name, small in _SMALL_WORDS.items() for word in small.split()}
# Less is what the English titles in a Polish paper's references come to.
_LEAST_SHARE = 0.06
_SAMPLE = 50_000


def words(text: str) -> list[str]:
    """Return the words, without case, accents and ligatures."""
    return _TERM.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()))


def terms(text: str) -> list[str]:
    """Return the stems of the words that carry meaning."""
    return [_stem(word[:_LONGEST_WORD]) for word in words(text) if word not in STOP_WORDS]


def coverage(query: str, text: str) -> float:
    """Return the share of the query's terms that the text has."""
    wanted = set(terms(query))
    return len(wanted.intersection(terms(text))) / max(len(wanted), 1)


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    """Strip German and English endings, one after another, so that all forms end up the same."""
    while (shorter := _DOUBLED.sub(r"\1", _ENDING.sub("", word))) != word:
        word = shorter
    return word


@dataclass(frozen=True)
class Passage:
    key: str
    kind: TextKind
    text: str
    """A stretch of its page's `paragraphs`, with blank lines between them."""
    page: str | None
    """The printed number, where it is known."""
    sheet: int | None


def passages_of(source: FullText) -> list[Passage]:
    """Cut a text into passages, in reading order and without its own lists of references."""
    return [
        Passage(source.key, source.kind, text, page.printed, page.sheet)
        for page, stretch in _stretches(source.pages)
        # Text out of a PDF can hold half of a surrogate pair, which SQLite refuses.
        for text in _pieces(encodable(stretch))
    ]


def _stretches(pages: Sequence[Page]) -> Iterator[tuple[Page, str]]:
    """Yield the text outside lists of references.

    A list begins at its heading, and ends where prose goes on: a book has one a chapter.
    """
    prose_to_come, was_listed = 0, False
    for page in pages:
        for number, part in enumerate(_LIST_HEADING.split(page.text)):
            if number:
                prose_to_come, was_listed = _PROSE_AFTER_A_LIST, False
            kept: list[str] = []
            for paragraph in paragraphs(part):
                length = len(paragraph.split())
                is_entry = prose_to_come > 0 and _is_reference(paragraph)
                was_listed = is_entry or (was_listed and length < _SCRAP)
                if was_listed:
                    yield page, "\n\n".join(kept)
                    prose_to_come, kept = _PROSE_AFTER_A_LIST, []
                else:
                    prose_to_come -= length
                    kept.append(paragraph)
            yield page, "\n\n".join(kept)


def _pieces(text: str) -> Iterator[str]:
    """Cut text into pieces of about equal length, so that a page does not end in a scrap."""
    # Each sentence runs to the next one's first word, so that together they are the whole text.
    starts = [
        word.start() for start, _ in prose.sentences(text) if (word := _WORD.search(text, start))
    ]
    units = [unit for a, b in pairwise([*starts, len(text)]) for unit in _bounded(text[a:b])]
    left = sum(size for _, size in units)
    piece, length = "", 0
    for unit, size in units:
        aim = left / max(round(left / USUAL_WORDS), -(-left // MAX_WORDS))
        if length and (length + size > MAX_WORDS or length + size / 2 > aim):
            yield piece.strip()
            piece, length, left = "", 0, left - length
        piece, length = piece + unit, length + size
    if piece:
        yield piece.strip()


def _bounded(sentence: str) -> Iterator[tuple[str, int]]:
    """Yield a sentence's parts with their numbers of words.

    A table has no full stops, so it is cut anywhere.
    """
    starts = [word.start() for word in _WORD.finditer(sentence)]
    step = MAX_WORDS if len(starts) <= MAX_WORDS else USUAL_WORDS // 5
    for index in range(0, len(starts), step):
        end = starts[index + step] if index + step < len(starts) else None
        yield sentence[starts[index] : end], min(step, len(starts) - index)


def _is_reference(paragraph: str) -> bool:
    # Single letters are initials here, not articles.
    found = [word for word in words(paragraph) if len(word) > 1]
    share = sum(word in STOP_WORDS for word in found) / max(len(found), 1)
    has_name = _OPENS_WITH_A_NAME.match(paragraph)
    least = _STOP_WORDS_AFTER_A_NAME if has_name else _STOP_WORDS_IN_PROSE
    return share < least and bool(_DATED.search(paragraph))


def script_of(text: str) -> str:
    """Return the main script, such as LATIN or CYRILLIC."""
    scripts = Counter(unicodedata.name(sign, "?").split()[0] for sign in text if sign.isalpha())
    return max(sorted(scripts), key=scripts.__getitem__, default="")


def language_of(text: str) -> str:
    """Return the language's code, or the script if that is not Latin.

    It is empty if the words do not tell.
    """
    if (script := script_of(text)) != "LATIN":
        return script
    found = words(text)
    counts = Counter(_LANGUAGE_OF[word] for word in found if word in _LANGUAGE_OF)
    (name, most), (_, second) = [*counts.most_common(2), ("", 0), ("", 0)][:2]
    return name if most > second and most >= _LEAST_SHARE * len(found) else ""


def language_of_source(text: FullText) -> str:
    return language_of(" ".join(page.text for page in text.pages)[:_SAMPLE])


def is_foreign(sentence: str, language: str) -> bool:
    """Return whether a sentence is not in a source's language.

    One that is too short to tell is not foreign.
    """
    if own := language_of(sentence):
        return own != language
    return language not in ("", *_SMALL_WORDS)
