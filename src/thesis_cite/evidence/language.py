"""Whether two texts are in different languages, so that their words cannot be compared."""

import unicodedata
from collections import Counter

from thesis_cite.evidence.pages import FullText
from thesis_cite.evidence.terms import words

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


def script_of(text: str) -> str:
    """Such as LATIN or CYRILLIC."""
    scripts = Counter(unicodedata.name(sign, "?").split()[0] for sign in text if sign.isalpha())
    return max(sorted(scripts), key=scripts.__getitem__, default="")


def language_of(text: str) -> str:
    """Its code, or its script if that is not Latin. Empty if the words do not tell."""
    if (script := script_of(text)) != "LATIN":
        return script
    found = words(text)
    counts = Counter(_LANGUAGE_OF[word] for word in found if word in _LANGUAGE_OF)
    (name, most), (_, second) = [*counts.most_common(2), ("", 0), ("", 0)][:2]
    return name if most > second and most >= _LEAST_SHARE * len(found) else ""


def language_of_source(text: FullText) -> str:
    return language_of(" ".join(page.text for page in text.pages)[:_SAMPLE])


def is_foreign(sentence: str, language: str) -> bool:
    """`language` is that of a source. A sentence that is too short to tell is not foreign."""
    if own := language_of(sentence):
        return own != language
    return language not in ("", *_SMALL_WORDS)
