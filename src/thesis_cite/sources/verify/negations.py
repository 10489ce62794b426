"""Whether a quote, whose words are the source's, has lost or gained a negation."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from rapidfuzz import fuzz

from thesis_cite.core.regex import regex
from thesis_cite.markdown.prose import quotations, sentences
from thesis_cite.sources.evidence.quotes import Hit

_NEGATION = regex(
    r"(?i)\b(?:not(?! only)|no(?!\. ?\d)|nor|never|neither|none|nothing|nobody|cannot|\w+n['’]t"
    r"|hardly|scarcely|without|unable|fail(?:s|ed)?(?= to\b)"
    r"|nicht(?! nur)|nichts|nie(?:mals|mand\w*)?|kein(?:e[mnrs]?|es\w+)?|kaum|ohne|weder"
    r"|pas|jamais|aucune?|nunca|ning[uú]n[oa]?)\b"
)
_WORD = regex(r"\w+(?:['’]t\b)?")
_MARK = r"[\[(]?\s*(?:…|\. ?\. ?\.)\s*[\])]?|\[[^\[\]]*\](?!\w)"
_CLAUSE_END = regex(r"[;:]|,\s+(?:but|and|while|whereas|aber|sondern|und|während)\b")
# Where a negation stops bearing on the words that follow.
_BREAK = regex(
    r"(?i)[;:()—]|[,.](?!\d)|\s[-–]\s|\b(?:and|but|while|whereas|(?:al)?though|because|which|who"
    r"|und|aber|sondern|während|obwohl|weil)\b"
)
# These look like negations, and deny nothing that follows.
_IDIOM = regex(
    r"(?i)\b(?:(?:or|oder) (?:not|without|nicht|ohne)|(?:and|und) (?:without|ohne)"
    r"|not (?:surprising|unexpected)(?:ly)?|not least|(?:no|without) (?:doubt|wonder)"
    r"|nicht (?:zuletzt|überraschend)|ohne zweifel|kein wunder)\b"
)
# What interrupts the writer's clause, and what joins a "that" clause to its verb.
_ASIDE = regex(
    r"(?i)\([^()]*\)|\bet al\.|,(?= (?:dass|ob)\b)|,(?: [\w.]+){1,3},(?! (?:and|but|und|aber)\b)"
)
#: A negation among so many words before a quote bears on it.
_REACH = 3
_SAME_QUOTE = 80


def changed_negation(quote: str, hit: Hit, sentence: str) -> str:
    """Return a negation that only the quote has, or only the source. `sentence` holds the quote."""
    for ours, theirs in _differences(quote, hit, sentence):
        added, dropped = (Counter(_NEGATION.findall(text.lower())) for text in (ours, theirs))
        if added.total() != dropped.total():
            return str(next(iter((dropped - added) + (added - dropped))))
    return ""


def _differences(quote: str, hit: Hit, sentence: str) -> Iterator[tuple[str, str]]:
    """Yield what the writer has in place of each stretch of the source that the quote changes."""
    if re.search(_MARK, quote):
        ours, theirs = (list(_WORD.finditer(text)) for text in (quote, hit.passage))
        left, right = ([word[0].casefold() for word in each] for each in (ours, theirs))
        for change, a, b, c, d in SequenceMatcher(None, left, right, autojunk=False).get_opcodes():
            if change != "equal" and (0 < c < d < len(theirs) or b > a):
                yield _between(quote, ours, a, b), _in_part(_between(hit.passage, theirs, c, d))
    if hit.passage in hit.context and not _is_negated(quote, sentence):
        yield "", _cut_off(quote, hit)


def _cut_off(quote: str, hit: Hit) -> str:
    """Return the source's words at both ends of a quote that would turn its sense."""
    before, _, after = hit.context.partition(hit.passage)
    before, after = _CLAUSE_END.split(before)[-1], _CLAUSE_END.split(after)[0]
    if not re.match(rf"\s*(?:{_MARK})", quote):
        before = _negation_before(before, hit.passage)
    if not re.search(rf"(?:{_MARK})\W*$", quote):
        after = after if re.fullmatch(r"(?i)\s*(?:not|nicht)\W*", after) else ""
    return f"{before} {after}"


def _negation_before(before: str, passage: str) -> str:
    """Return a negation in the last words before a passage, if they are of its clause."""
    clause = "" if _BREAK.match(passage) else _BREAK.split(_IDIOM.sub("_", before))[-1]
    words = clause.split()[-_REACH:]
    near = " ".join(words)
    # The passage may complete "not only" or "failed to".
    for found in _NEGATION.finditer(f"{near} {passage}"):
        # "Patients without diabetes had …": a preposition denies only its noun.
        is_spent = found[0].lower() in ("without", "ohne") and found[0] not in words[-2:]
        if found.start() < len(near) and not is_spent:
            return f"{found[0]} to"  # "failed" is a negation only with it
    return ""


def _is_negated(quote: str, sentence: str) -> bool:
    """Tell whether the writer's own words deny a quote, in the clause that holds it."""
    spans = list(quotations(sentence))
    likeness = {span: fuzz.ratio(quote, sentence[span[0] + 1 : span[1] - 1]) for span in spans}
    own = max(spans, key=likeness.__getitem__, default=None)
    if own is None or likeness[own] < _SAME_QUOTE:
        # Only the sentence that announces a block quote leads into it.
        if not sentence.rstrip().endswith(":"):
            return False
        own = len(sentence), len(sentence)
    for start, end in spans:
        sentence = sentence[:start] + "_" * (end - start) + sentence[end:]
    before, after = (
        _IDIOM.sub("_", _ASIDE.sub("", text)) for text in (sentence[: own[0]], sentence[own[1] :])
    )
    lead, rest = _BREAK.split(before.rstrip(" :,"))[-1], _BREAK.split(after)[0]
    # The negation follows a quote that is the clause's subject, and may end a German clause.
    is_subject = re.fullmatch(r"(?i)\s*(?:the|an?|such|d(?:er|ie|as|en)|eine?n?)?\s*", lead)
    is_behind = is_subject or re.search(r"(?i)\bnicht(?: \w+)?\W*$", rest)
    return bool(_NEGATION.search(lead) or (is_behind and _NEGATION.search(rest)))


def _between(text: str, words: list[re.Match[str]], first: int, end: int) -> str:
    """Return some words of a text, with the signs on both sides."""
    start = words[first - 1].end() if first else 0
    return text[start : words[end].start() if end < len(words) else None]


def _in_part(omitted: str) -> str:
    """Leave out the sentences that are omitted whole, for they take their negations along."""
    padded = f"Before{omitted}After"
    parts = [padded[start:end] for start, end in sentences(padded)]
    return " ".join(dict.fromkeys((parts[0], parts[-1])))
