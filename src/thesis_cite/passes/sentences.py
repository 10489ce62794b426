"""How a citation stands in the sentence of a note that the writer wrote, in a note style."""

import re
from dataclasses import dataclass

from thesis_cite.passes.places import starts_with_place

ABBREVIATION = re.compile(
    r"(?i)(?:\b(?:al|etc|usw|vgl|cf|vs|bzw|ca|ff|inc|ltd|co|jr|sr|dr|prof|jh|mio|mrd|insb|insbes"
    r"|esp|krit|ausf|zust|abl|ähnl|zit)|(?:\b[^\W\d]\.\s?)+[^\W\d]|\bs|\.)\.\s*$"
)
_SIGNALS = r"vgl\.|cf\.|s\.|see|siehe|compare|voir|véase"
# Words that call for a source, such as prepositions and verbs of saying.
_LEADS = (
    rf"{_SIGNALS}|e\.g\.,?|z\.\s?B\.|also|in|by|from|on|after|of|to|with|for|as|and|or|is|are|than"
    r"|example,?|instance,?|especially|notably|contra|unlike|following|thus|similarly|likewise"
    r"|auch|bei|nach|an|aus|so|etwa|dazu|hierzu|von|mit|auf|durch|gegen|laut|wie|als|und|oder"
    r"|sowie|schon|bereits|nur|noch|ferner|zudem|aber|jedoch|dagegen|hingegen|anders|ebenso"
    r"|ähnlich|kritisch|ausführlich|grundlegend|näher|zuletzt|insbesondere|allem|beispielsweise"
    r"|zustimmend|ablehnend|bietet|gibt|liefert|zeigt|meint|schreibt|betont|vertritt|bestreitet"
    r"|d’après|selon|dans|chez|par|aussi|según|por|también"
)
#: The end of a text after which a citation is part of the sentence: "Vgl. ", "Source: ".
LEAD_IN = re.compile(rf"(?i)(?:[:;]|\b(?:{_LEADS}))\s*$")
# A clause that opens like this has no verb but the source: "Zur Geschichte des Deichs <cite_001>."
_POINTER = re.compile(
    rf"(?i)\W*(?:but\s)?(?:{_SIGNALS}|zu[mr]?|(?:da|hier)zu|so|anders|ebenso|ähnlich|kritisch"
    r"|ausführlich|grundlegend|on|for|sur|sobre)\s"
)
_SIGNALLED = re.compile(rf"(?i)\b(?:{_SIGNALS})\s")
_CLAUSE_END = re.compile(
    r"\s*(?:[.;!?]|\Z)|,\s(?:but|while|whereas|although|aber|doch|während|obwohl|weil)\b"
)


@dataclass(frozen=True)
class Role:
    parenthetical: bool
    """It backs a statement that is whole without it, so it needs parentheses."""
    opens: bool
    closes: bool
    """No punctuation of the writer's ends its sentence, so it keeps the style's full stop."""
    needs_name: bool
    """The sentence speaks of the author, so "ibid." will not do."""
    place_follows: bool


def find_role(before: str, after: str, mode: str, *, enclosed: bool, outermost: bool) -> Role:
    """Judge by the text around a citation. `outermost` is false within emphasis or quotes."""
    stop = re.search(r"[.!?][”’]*\s*$", before)
    opens = bool(stop and not ABBREVIATION.search(before)) or (outermost and not before.strip())
    clause = re.split(r";|(?<=\w{4})[.!?]\s", before)[-1]
    words = re.findall(r"[^\W_]+", clause)
    is_free = enclosed or opens or bool(stop) or not words or bool(LEAD_IN.search(before))
    is_free |= mode == "AuthorInText" or clause.rstrip().endswith((",", "–", "—"))
    backs = before.rstrip().endswith(("”", "«", "»", "“")) or mode == "SuppressAuthor"
    backs |= len(words) > 2 and bool(_CLAUSE_END.match(after)) and not _POINTER.match(clause)
    parenthetical = backs and not is_free
    goes_on = bool(re.match(r",?\s*\w", after)) and not starts_with_place(after)
    closes = outermost and not (parenthetical or enclosed) and not after.strip()
    closes |= opens and mode != "AuthorInText" and after[:1].isspace() and after[1:2].isupper()
    is_subject = goes_on and not (closes or parenthetical or _SIGNALLED.search(clause))
    needs_name = mode != "NormalCitation" or is_subject
    return Role(parenthetical, opens, closes, needs_name, starts_with_place(after))
