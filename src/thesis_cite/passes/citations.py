"""Every cited key is looked up. An unknown one is never guessed, only suggested."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

import panflute as pf

from thesis_cite.bibliography import Bibliography
from thesis_cite.diagnostics import Code
from thesis_cite.diagnostics.hints import did_you_mean
from thesis_cite.manuscript.keys import ID, PANDOC_KEY, reference_kind
from thesis_cite.passes.findings import Fault, Finding, Sighting, missing
from thesis_cite.passes.flat import Flat, Replacement
from thesis_cite.passes.groups import untangle_groups
from thesis_cite.passes.leftovers import not_an_id
from thesis_cite.passes.tree import Element, Inlines, inline_lists, meta, plain_text, within

# Quarto numbers these too, and resolves them after us.
_QUARTO_REFERENCE = re.compile(
    r"(?i)(thm|lem|cor|prp|cnj|def|exm|exr|sol|rem|alg|tip|nte|wrn|imp|cau|apx)-."
)
# Pandoc's own rule for a key, which also lets a few signs pass that no marker can hold.
_READ = re.compile(rf"{PANDOC_KEY}(?:(?:[<>]|[:/]+/){PANDOC_KEY})*")
_UNSMART = str.maketrans({"–": "--", "—": "---", "…": "...", "’": "'", "‘": "'"})


@dataclass
class Cited:
    counts: Counter[str] = field(default_factory=Counter)
    """Every source that the reference list will hold; those in `nocite` count zero."""
    keys: dict[str, None] = field(default_factory=dict)
    """The known keys as they were written, in order."""
    findings: list[Finding] = field(default_factory=list)
    sightings: list[tuple[Element, Sighting]] = field(default_factory=list)
    """Each Citation as it was written, for faults that show only once it is formatted."""

    def with_faults(self, faults: Sequence[tuple[Element, Fault]]) -> list[Finding]:
        """Return a finding for every citation, since the sound ones help to place the others."""
        found = {id(citation): fault for citation, fault in faults}
        findings = [Finding(seen, found.pop(id(c), None)) for c, seen in self.sightings]
        # The rest are copies, as in a repeated note. Mostly their original is reported.
        told = {finding.fault for finding in findings}
        copies = [(c, fault) for c, fault in faults if id(c) in found and fault not in told]
        return findings + [Finding(Sighting(citation.id), fault) for citation, fault in copies]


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
    long_keys = cache(lambda: _keys_by_what_pandoc_reads(known))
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
                after = _text_after_key(flat, offset, citation)
                if after and (meant := _uncut(key, after, long_keys()[key], key in known)):
                    unknown.append(citation)
                    message = f"pandoc reads only @{key} of @{meant}"
                    cut = Fault(Code.MALFORMED_CITATION, message, f"Write @{{{meant}}}.")
                    cited.findings.append(Finding(_sighting_of(meant, key, flat, offset), cut))
                elif key in known and within(parents, pf.Cite):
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
                cited.sightings.append((citation, sighting))
            if unknown:
                replacements.append((offset, offset + 1, list(_without(cite, unknown))))
        if replacements:
            inlines.list = flat.replace(replacements)
    return cited


def _keys_by_what_pandoc_reads(known: Bibliography) -> defaultdict[str, list[str]]:
    """Index the keys that pandoc cuts short, longest first."""
    keys = defaultdict(list)
    for key in sorted([*known, *known.aliases], key=len, reverse=True):
        if (read := _READ.match(key)) and read[0] != key:
            keys[read[0]].append(key)
    return keys


def _text_after_key(flat: Flat, offset: int, citation: Element) -> str:
    """Return what touches the key, as it was typed. In brackets it ends with the bracket."""
    written = plain_text([flat.nodes[offset]])
    if written == f"@{citation.id}":
        after = flat.plain(offset + 1, offset + 80)
    elif f"@{citation.id}" in written:
        after = plain_text(citation.suffix.list) + "]"
    else:
        return ""
    return "" if re.match(r"\s|\]$|,\s", after) else after.translate(_UNSMART)


def _uncut(key: str, after: str, longer: list[str], is_known: bool) -> str | None:
    """Return the key of the bibliography that the writer typed, if pandoc read only its start."""
    for candidate in longer:
        rest = candidate[len(key) :].translate(_UNSMART)
        # A key "roe-" is not what starts "@roe--and so on".
        if not re.match(rf"{re.escape(rest)}(?!\w|(?<=-)-)", after):
            continue
        # The stop in "as @roe." is the sentence's, even if there is a key "roe." too.
        if not (is_known and rest in tuple(".,:;?!)") and not after.endswith("]")):
            return candidate
    return None


def _sighting_of(meant: str, key: str, flat: Flat, offset: int) -> Sighting:
    if f"@{meant}" in plain_text([flat.nodes[offset]]):
        return flat.sighting(offset, offset + 1, f"@{meant}")
    return flat.sighting(offset, offset + 1 + len(meant) - len(key), f"@{meant}")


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
