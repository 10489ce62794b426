"""Whether two names mean one journal, conference or book. Either may be abbreviated."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from rapidfuzz.distance import Prefix

from thesis_cite.bibliography.text import fold, strip_markup
from thesis_cite.core.regex import regex

_SMALL_WORDS = frozenset("""
    of the and for in on at to an with its de du des la le les et en der die das und fur zur im von
    di del della y da do dos van voor och og
""".split())  # fmt: skip
# One name of a venue has these, and another has not.
_FILLER = regex(
    r"\d+(?:st|nd|rd|th|e)?|proc(?:eedings)?|annu(?:al)?|vol(?:ume)?|part|pt|ser(?:ies)?"
    r"|sect(?:ion)?|suppl(?:ement)?|ieee|acm|cvf|rsj|first|second|third"
    r"|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|\w+teen|\w+tie)th|(?:twen|thir|for|fif|six)ty"
)
# Too many venues have these for them to show a kinship.
_COMMON = """
    journal international conference symposium workshop transactions review reviews letters annals
    research studies science sciences american european society association advances bulletin
    zeitschrift revue revista joint
""".split()
_PARTS = regex(r"[:;,=/|()\[\]–—]|\s-\s|--+|-(?=(?:An?|[Tt]he) )|(?<=[A-Z]{3})-(?=[A-Z]{3})")
_PREPRINTS = regex(
    r"(?i)rxiv|\bcorr\b(?!\.| [a-z]{3,}(?<!abs))|\bssrn\b|pre-?print|e-?prints?\b|research square"
    r"|(?:working|discussion) paper|zenodo|openreview|in press|forthcoming|submitted|to appear"
)
_SERIES = regex(
    r"(?i)\blect(?:ure|\.)? notes|\bLN(?:CS|AI|BIP?)\b|\bPMLR\b|\bCEUR\b|\bLIPIcs\b|\bprocedia\b"
    r"|proceedings of machine learning research|leibniz international proceedings|\bSPIE\b"
    r"|conference (?:proceedings? )?series|communications in computer and information science"
    r"|workshop and conference proceedings"
)
_MEETING = regex(r"(?i)\b(?:conf(?:erence)?|symp(?:osium)?|workshops?|congress|meeting)\b")
# What describes a journal or places it, and names no other: "Mind: A Quarterly Review".
_DESCRIPTION = regex(
    r"(?i)\(.*|(?:[:.]|\s[-–—])\s(?:an?|the|official|journal|zeitschrift|revue)\s.*"
    r"|\s(?:of the united states of america|u\.? ?s\.? ?a\.?)$"
)
_LONGEST_NAME = 300


def is_preprint_server(name: str) -> bool:
    """Tell whether a name stands where a venue would, for a work that has none yet."""
    return bool(_PREPRINTS.search(name))


def is_series(name: str) -> bool:
    """Tell whether a name is that of a series, which holds the proceedings of many conferences."""
    return bool(_SERIES.search(name))


def is_meeting(name: str) -> bool:
    return bool(_MEETING.search(name))


def acronyms(name: str) -> list[str]:
    """Return the acronyms that stand for the whole venue, as in "Computer Vision – ECCV 2020"."""
    found = []
    for part in _parts(name):
        words = [word for word in _split(part) if _is_telling(fold(word))]
        words = [word for word in words if not is_meeting(word)]
        if len(words) == 1 and sum(map(str.isupper, words[0])) > 1:
            found.append(fold(words[0]))
    return found


def same_venue(one: str, other: str) -> bool:
    return "" != fold(one) == fold(other) or _stands_for(one, other) or _stands_for(other, one)


def same_journal(one: str, other: str) -> bool:
    """Tell whether each name accounts for all of the other, as "BMJ" does not for "BMJ Open"."""
    names = [_DESCRIPTION.sub("", strip_markup(name)[:_LONGEST_NAME]) for name in (one, other)]
    return fold(one) == fold(other) or _covers(*names) or _covers(*reversed(names))


def _covers(short: str, long: str) -> bool:
    ours, theirs = _words(short), _words(long)
    if len(ours) == 1 and acronyms(short):
        # The name may stand beside its acronym, and its last word must be needed to spell it.
        spelled = [word for word in map(fold, _split(long)) if word not in ("", ours[0])]
        if _is_acronym(ours[0], spelled) and not _is_acronym(ours[0], spelled[:-1]):
            return True
        if ours[0] == "".join(word[0] for word in spelled if word not in _SMALL_WORDS):
            return True
    return _abbreviates(ours, theirs, wholly=True)


def is_vague(name: str) -> bool:
    """Tell whether a conference's name is too short to rule out another, as when it is cut off."""
    return is_meeting(name) and len(set(_words(name)) - set(_COMMON)) < 2 and not acronyms(name)


def are_akin(one: str, other: str) -> bool:
    """Tell whether two names share a telling word, as a journal's old and new name mostly do."""
    ours, theirs = (
        [w for w in _words(name) if len(w) > 2 and not any(c.startswith(w) for c in _COMMON)]
        for name in (one, other)
    )
    return any(a[:5] == b[:5] or a.startswith(b) or b.startswith(a) for a in ours for b in theirs)


def _stands_for(short: str, long: str) -> bool:
    spelled = [fold(word) for word in _split(long)]
    if any(_is_acronym(acronym, spelled) for acronym in acronyms(short)):
        return True
    # A subtitle, a place or a name in a second language may follow on either side.
    return any(_abbreviates(ours, theirs) for ours in _forms(short) for theirs in _forms(long))


def _parts(name: str) -> list[str]:
    text = strip_markup(name)[:_LONGEST_NAME]
    if text.count(". ") * 3 <= len(text.split()):  # these stops end no abbreviations
        text = text.replace(". ", ": ")
    return [part for part in _PARTS.split(text) if _words(part)]


def _split(name: str) -> list[str]:
    text = re.sub(r"\b[dlDL]['’]|['’]s\b", "", strip_markup(name)[:_LONGEST_NAME])
    return re.findall(r"\d+(?:st|nd|rd|th)\b|\d+|(?:[^\W\d_]|[\u0300-\u036f])+", text)


def _is_telling(word: str) -> bool:
    return bool(word) and word not in _SMALL_WORDS and not _FILLER.fullmatch(word)


def _words(name: str) -> tuple[str, ...]:
    words = [word for word in map(fold, _split(name)) if word not in ("", *_SMALL_WORDS)]
    is_all_filler = not any(map(_is_telling, words)) and len(words) > 1  # "Proc. IEEE"
    return tuple(words if is_all_filler else filter(_is_telling, words))


def _forms(name: str) -> Iterator[tuple[str, ...]]:
    """Yield the words of the whole name, of its first part, and of each longer later part."""
    yield _words(name)
    if re.fullmatch(r"(?:[A-Z][a-z]{0,2}){2,5}", name):  # "ApJ"
        yield tuple(map(fold, re.findall("[A-Z][a-z]*", name)))
    for place, words in enumerate(map(_words, _parts(name))):
        if place == 0 or (len(words) > 1 and len("".join(words)) > 7):
            yield words


def _abbreviates(short: tuple[str, ...], long: tuple[str, ...], *, wholly: bool = False) -> bool:
    """Tell whether each word of `short` stands for words of `long`, and few or none are left."""

    @cache
    def covered(i: int, j: int) -> int:
        """Return how many words from `j` on the words from `i` on stand for, or less than 0."""
        if i == len(short) or j == len(long):
            return 0 if i == len(short) else -_LONGEST_NAME
        best = covered(i, j + 1)
        if _shortens(short[i], long[j]) or _shortens(long[j], short[i]):
            best = max(best, 1 + covered(i + 1, j + 1))
        for end in range(j + 2, min(j + len(short[i]), len(long)) + 1):
            # "MIS Quarterly", and "Neuroscience" for "Neuro Science".
            if short[i] in ("".join(word[0] for word in long[j:end]), "".join(long[j:end])):
                best = max(best, end - j + covered(i + 1, end))
        for end in range(i + 2, min(i + 3, len(short)) + 1):
            # "Wirtsch. Inform." for a compound.
            if len(long[j]) > 9 and _shortens("".join(short[i:end]), long[j]):
                best = max(best, 1 + covered(end, j + 1))
        return best

    if short and set(short) <= set(long):
        # Between words that are spelled out, one more makes another venue.
        inner = long[long.index(short[0]) : long.index(short[-1])]
        if set(inner) - {*short, *_COMMON}:
            return False
    found = covered(0, 0) if short else 0
    is_most = not wholly and found > 1 and found >= len(long) / 2
    return found > 0 and (found == len(long) or is_most)


def _shortens(short: str, word: str) -> bool:
    """Tell whether a word is cut or contracted to `short`, as "National" is to "Natl"."""
    kept = Prefix.similarity(short, word)
    letters = iter(word[kept:])
    return kept > 0 and all(sign not in "aeiou" and sign in letters for sign in short[kept:])


def _is_acronym(acronym: str, words: Sequence[str]) -> bool:
    """Tell whether the beginnings of the words spell an acronym, as in "NeurIPS" and "AISTATS"."""
    if acronym.removeprefix("sig") in (word.removeprefix("sig") for word in words):
        return True

    @cache
    def spells(start: int, place: int, skips: int) -> bool:
        if start == len(acronym) or place == len(words):
            return start == len(acronym)
        word = words[place]
        ends = (end for end in range(start + 1, len(acronym) + 1) if start or end < len(acronym))
        pieces = (acronym[start:end] for end in ends)
        taken = (p for p in pieces if word.startswith(p.removesuffix("s") or p))
        if any(spells(start + len(piece), place + 1, skips) for piece in taken):
            return True
        cost = bool(start) and _is_telling(word)
        return skips >= cost and spells(start, place + 1, skips - cost)

    return spells(0, 0, 2)
