"""Every cited key is looked up. An unknown one is never guessed, only suggested."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import panflute as pf

from thesis_cite.bibliography import Bibliography
from thesis_cite.diagnostics import Code
from thesis_cite.diagnostics.hints import did_you_mean
from thesis_cite.manuscript.keys import ID, reference_kind
from thesis_cite.passes.findings import Fault, Finding, missing
from thesis_cite.passes.flat import Flat, Replacement
from thesis_cite.passes.groups import untangle_groups
from thesis_cite.passes.leftovers import not_an_id
from thesis_cite.passes.tree import Element, Inlines, inline_lists, meta, plain_text, within

# Quarto numbers these too, and resolves them after us.
_QUARTO_REFERENCE = re.compile(
    r"(?i)(thm|lem|cor|prp|cnj|def|exm|exr|sol|rem|alg|tip|nte|wrn|imp|cau|apx)-."
)


@dataclass
class Cited:
    counts: Counter[str] = field(default_factory=Counter)
    """Every source that the reference list will hold; those in `nocite` count zero."""
    keys: dict[str, None] = field(default_factory=dict)
    """The known keys as they were written, in order."""
    findings: list[Finding] = field(default_factory=list)


def resolve_citations(doc: pf.Doc, known: Bibliography, *, quarto: bool = False) -> Cited:
    """An unknown key leaves its Cite, so that it leaves no gap in a numbered list."""

    def is_reference(key: str) -> object:
        return reference_kind(key, known) or (
            quarto and key not in known and _QUARTO_REFERENCE.match(key)
        )

    untangle_groups(doc, is_reference)
    cited = Cited()
    faults: dict[str, Fault] = {}
    nocite = meta(doc).get("nocite")
    for inlines, parents in inline_lists(doc):
        if not any(isinstance(inline, pf.Cite) for inline in inlines.list):
            continue
        flat = Flat(inlines.list)
        listed_only = any(parent is nocite for parent in parents)
        replacements: list[Replacement] = []
        for offset, cite in flat.nodes.items():
            unknown = []
            for citation in cite.citations.list if isinstance(cite, pf.Cite) else ():
                key = citation.id
                fault = None
                if key in known and within(parents, pf.Cite):
                    unknown.append(citation)
                    hint = "Part the sources with a semicolon, outside any emphasis."
                    fault = Fault(
                        Code.MALFORMED_CITATION, f"{key} is inside another citation", hint
                    )
                elif key in known:
                    cited.keys[key] = None
                    citation.id = known.owners(key)[0]
                    cited.counts[citation.id] += not listed_only
                elif key == "*" and listed_only:
                    cited.counts.update(dict.fromkeys(known, 0))
                    cited.keys.update(dict.fromkeys(known))
                    continue
                elif is_reference(key):
                    continue
                else:
                    unknown.append(citation)
                    fault = faults[key] = faults.get(key) or _undefined(key, known)
                needle = key if key.startswith("cite_") else f"@{key}"
                sighting = flat.sighting(offset, offset + 1, needle)
                cited.findings.append(Finding(sighting, fault))
            if unknown:
                replacements.append((offset, offset + 1, list(_without(cite, unknown))))
        if replacements:
            inlines.list = flat.replace(replacements)
    return cited


def _without(cite: Element, unknown: list[Element]) -> Iterator[Element]:
    cite.citations.list = [c for c in cite.citations.list if c.id not in {u.id for u in unknown}]
    parts: Inlines = [cite] if cite.citations.list else []
    for citation in unknown:
        parts += [pf.Str(plain_text(citation.prefix.list))] if citation.prefix.list else []
        parts.append(missing(citation.id))
        if suffix := plain_text(citation.suffix.list).strip(", "):
            parts.append(pf.Str(suffix))
    for index, part in enumerate(parts):
        yield from [pf.Space(), part] if index else [part]


def _undefined(key: str, known: Collection[str]) -> Fault:
    if key.startswith("cite_") and not ID.fullmatch(key):
        return not_an_id(key)
    if not known:
        hint = "No source was found. Put references.yaml beside the text, or name a bibliography."
    elif ID.fullmatch(key):
        hint = f"{_similar_id(key, known)}Add the source to the bibliography, or correct the ID."
    else:
        hint = f"{did_you_mean(key, known)}Add the source, or write \\@ if this is no citation."
    return Fault(Code.UNDEFINED_CITATION, f"{key} is not in the bibliography", hint)


def _similar_id(key: str, known: Collection[str]) -> str:
    """All IDs are spelled alike, so only other zeros or two swapped digits suggest a slip."""
    digits = key.removeprefix("cite_")
    number = digits.lstrip("0")
    swapped = (
        digits[:i] + digits[i + 1] + digits[i] + digits[i + 2 :] for i in range(len(digits) - 1)
    )
    spellings = [*(number.zfill(width) for width in (3, 4, 2, 1, 5)), *swapped]
    match = next((f"cite_{s}" for s in spellings if f"cite_{s}" in known), None)
    return f"Did you mean {match}? " if match else ""
