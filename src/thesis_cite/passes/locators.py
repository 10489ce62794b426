"""Locators as citeproc needs them: labelled in the document's language, with "f." inside."""

import re

import panflute as pf

from thesis_cite.languages import LOCATORS, Language
from thesis_cite.passes.flat import Flat
from thesis_cite.passes.tree import Element

_KINDS = {
    label.casefold(): kind
    for kind, columns in LOCATORS.items()
    for labels in columns
    for label in labels.split()
}
_NUMBER = r"(?:\d+[a-e]?|[ivxlc]+\b|[IVXLC]+\b)"
_LOCATOR = re.compile(
    rf"(?P<lead>,?\s*)(?:(?P<label>[^\W\d_]+\.?)\s*)?(?<![^\W\d])"
    rf"(?P<number>{_NUMBER}(?:\s?[-–]\s?{_NUMBER})?)(?:\s?(?P<onward>ff?)\b\.?)?"
)


def normalise_locator(citation: Element, language: Language) -> None:
    flat = Flat(citation.suffix.list)
    if re.match(r",?\s*§", flat.text):
        # Citeproc would print the sign as "sec." or "Abschn.".
        citation.suffix = [pf.Str("{}"), *flat.slice(0)]
        return
    match = _LOCATOR.match(flat.text)
    kind = _KINDS.get((match["label"] or "p.").casefold()) if match else None
    if match is None or kind is None:
        return
    labels = language.locator_labels(kind)
    label = match["label"] or labels[0]
    if not language.is_known:
        label = kind  # citeproc takes CSL's own names in every language
    elif label.casefold() not in map(str.casefold, labels[:2] if kind == "page" else labels[:1]):
        label = labels[0]
    if match["onward"]:
        # Left outside the braces, it is a suffix, and a repeat reads "ebd. f.".
        locator = f"{{{label}\xa0{match['number']}\xa0{match['onward']}.}}"
    elif match["label"] and label != match["label"]:
        locator = f"{label}\xa0{match['number']}"
    else:
        return
    citation.suffix = [pf.Str(f", {locator}"), *flat.slice(match.end())]
