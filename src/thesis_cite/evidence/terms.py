"""The words of a text as they are searched for. Nobody has to say which language it is in."""

import re
import unicodedata
from functools import lru_cache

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
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_ACCENT = re.compile("[\u0300-\u036f\xad]")
_ENDING = re.compile(r"(?<=\w{4})(?:ation|ung|ing|ion|at|ed|em|en|er|ly|[einy])$|(?<=\w{3})s$")
_DOUBLED = re.compile(r"(?<=\w\w)([^\W\d])\1$")
_LONGEST_WORD = 40


def words(text: str) -> list[str]:
    """Without case, accents and ligatures."""
    return _WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()))


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning."""
    return [_stem(word[:_LONGEST_WORD]) for word in words(text) if word not in STOP_WORDS]


def coverage(query: str, text: str) -> float:
    """The share of the query's terms that the text has."""
    wanted = set(terms(query))
    return len(wanted.intersection(terms(text))) / max(len(wanted), 1)


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    """German and English endings go alike, one after another, so that all forms end up the same."""
    while (shorter := _DOUBLED.sub(r"\1", _ENDING.sub("", word))) != word:
        word = shorter
    return word
