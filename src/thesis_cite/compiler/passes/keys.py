"""Every cited key is looked up, and what did not become a citation is reported."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

import panflute as pf

from thesis_cite.bibliography.model import Bibliography
from thesis_cite.compiler.passes.markers import is_autolink, marker_text, untangle_groups
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import did_you_mean, shorten
from thesis_cite.markdown.nodes import Fault, Finding, highlight, missing
from thesis_cite.markdown.patterns import FAULT, ID, PANDOC_KEY, reference_kind, without_addresses
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Inlines,
    Replacement,
    Sighting,
    has_class,
    inline_lists,
    lists,
    meta,
    plain_text,
    within,
)

_PLACEHOLDER = re.compile(
    r"<\s*(?P<angle>(?i:cite_MISSING))\b[^>]*>"
    r"|\{\s*(?P<brace>(?i:cite_MISSING))\b(?:[^{}]|\{[^{}]*\})*\}"
    r"|(?P<typed>\[(?:MISSING|VERIFY))\b(?:[^\[\]]|\[[^\[\]]*\])*\]"
)


def needs_source(need: str = "") -> Fault:
    message = f"a source is needed: {shorten(need, 120)}" if need else "a source is needed"
    hint = "Find a source and put its marker here, or take the claim out."
    return Fault(Code.MISSING_SOURCE, message, hint)


def find_placeholders(doc: pf.Doc) -> list[Finding]:
    findings = []
    for inlines, parents in inline_lists(doc):
        if has_class(parents[-1], FAULT) or not any(map(_may_hold, inlines.list)):
            continue
        flat = Flat(inlines.list, marker_text)
        replacements: list[Replacement] = []
        for match in _PLACEHOLDER.finditer(flat.text):
            written = " ".join(flat.plain(*match.span()).split())
            needle = match["angle"] or match["brace"] or match["typed"]
            need = written[:-1].partition(needle)[2].strip(" :,-–—")
            findings.append(Finding(flat.sighting(*match.span(), needle), needs_source(need)))
            shown = highlight(written) if match["typed"] else missing(need or "source")
            replacements.append((*match.span(), [shown]))
        if replacements:
            inlines.list = flat.replace(replacements)
    return findings


def _may_hold(inline: Element) -> bool:
    if not isinstance(inline, pf.Str | pf.RawInline):
        return False
    return "missing" in inline.text.lower() or "[VERIFY" in inline.text


# Keys that did not become citations.

_STRAY = re.compile(
    r"(?i)(?:(?<=[<{\[])|(?<=[<{\[] )|(?<=[<{\[]-))(?:cite\\?_\w*|cite[-: ]{0,2}\d+\b(?! \w))"
    r"|(?<![^\W_])cite\\?_(?:\d\w*|missing\b|x{2,}\b|n{3}\b)"
)
# In raw markup, what is neither printed nor meant to be.
_UNPRINTED = re.compile(
    r"(?is)<!--.*?-->|<(pre|code|script|style)\b.*?</\1>|[\w-]+=(?:\"[^\"]*\"|'[^']*')"
    r"|\\(?:url|href|label|includegraphics|(?:page|eq|auto)?ref)(?:\[[^\]]*\])?\{[^}]*\}"
    r"|\\begin\{(verbatim|lstlisting|minted|comment)\}.*?\\end\{\2\}|\\verb(.).*?\3"
)
_KEY_AS_TARGET = re.compile(r"(?:%7B)?(cite_\d+)(?:%7D|[,;].*)?")
_OPAQUE = (pf.Math, pf.RawInline, pf.RawBlock)


def find_leftovers(doc: pf.Doc) -> list[Finding]:
    findings: list[Finding] = []
    for items, parents in lists(doc):
        if items.oktypes is pf.Block:
            items.list = [new for block in items.list for new in _check_block(block, findings)]
        elif items.oktypes is pf.Inline and any(map(_mentions_cite, items.list)):
            if has_class(parents[-1], FAULT) or is_autolink(parents[-1]):
                continue
            flat = Flat(items.list, marker_text)
            if replacements := [*_check_text(flat, findings), *_check_nodes(flat, findings)]:
                items.list = flat.replace(replacements)
    return findings


def _mentions_cite(element: Element) -> bool:
    if isinstance(element, pf.Link):
        return bool(_KEY_AS_TARGET.fullmatch(element.url))
    return isinstance(element, (pf.Str, *_OPAQUE)) and "cite" in element.text.lower()


def _check_text(flat: Flat, findings: list[Finding]) -> Iterator[Replacement]:
    for match in _STRAY.finditer(without_addresses(flat.text)):
        start, end = match.span()
        fault = _malformed(match[0], flat.text[:start], flat.text[end:])
        findings.append(Finding(flat.sighting(start, end), fault))
        if flat.text[start - 1 : start] + flat.text[end : end + 1] in ("<>", "{}", "[]"):
            start, end = start - 1, end + 1
        yield start, end, [missing(match[0])]


def not_an_id(key: str) -> Fault:
    if "missing" in key.lower():
        return needs_source()
    hint = "An ID is cite_ and digits, as in <cite_001>."
    return Fault(Code.MALFORMED_CITATION, f"{key} is not an ID", hint)


def _malformed(key: str, before: str, after: str) -> Fault:
    opener = re.search(r"([<{])[^<>{}]*$", before)
    closer = {"<": ">", "{": "}"}[opener[1]] if opener else ""
    if not ID.fullmatch(key):
        return not_an_id(key)
    if not opener:
        message = f"{key} stands outside a marker"
        hint = f"Write <{key}> to cite it, or put it in backticks to show it."
    elif not re.match(rf"[^<>{{}}]*{closer}", after):
        message = f"the marker with {key} is not closed"
        hint = f"End it with {closer}, inside the same emphasis or quotation as its {opener[1]}."
    else:
        message = f"the marker with {key} cannot be read"
        hint = "Name each source in full and part them with semicolons: <cite_001, p. 3; cite_002>."
    return Fault(Code.MALFORMED_CITATION, message, hint)


def _check_nodes(flat: Flat, findings: list[Finding]) -> Iterator[Replacement]:
    for offset, node in flat.nodes.items():
        if isinstance(node, pf.Link) and (target := _KEY_AS_TARGET.fullmatch(node.url)):
            message = f"{target[1]} is read as the address of a link"
            fault = Fault(Code.MALFORMED_CITATION, message, "Put a space between ] and (.")
            findings.append(Finding(flat.link_sighting(offset, target[1]), fault))
            yield offset, offset + 1, [*node.content.list, pf.Space(), missing(target[1])]
        elif found := list(_check_opaque(node)):
            findings += found
            yield offset, offset + 1, _shown(node, found)


def _check_block(block: Element, findings: list[Finding]) -> list[Element]:
    found = list(_check_opaque(block))
    findings += found
    return [pf.Para(*_shown(block, found))] if found else [block]


def _check_opaque(element: Element) -> Iterator[Finding]:
    if not (isinstance(element, _OPAQUE) and _mentions_cite(element)):
        return
    text = element.text
    printed = without_addresses(_UNPRINTED.sub(lambda match: "\0" * len(match[0]), text))
    if isinstance(element, pf.Math):
        where, hint = "math", "Move it out of the formula. For a price, write \\$."
    elif element.format == "html":
        where, hint = "an HTML tag or block", "Write the marker in braces, as {cite_001}."
    else:
        where, hint = f"raw {element.format}", "Move it into the markdown around that."
    for match in _STRAY.finditer(printed):
        key = match[0].replace("\\", "")
        code = Code.MISSING_SOURCE if "missing" in key.lower() else Code.MALFORMED_CITATION
        message = f"{key} is not cited, because it stands in {where}: {shorten(text, 40)}"
        sighting = Sighting(key, text[: match.start()][-48:], text[match.end() :][:48])
        yield Finding(sighting, Fault(code, message, hint))


def _shown(element: Element, found: list[Finding]) -> list[Element]:
    keys = ", ".join(finding.sighting.needle for finding in found)
    return [highlight(f"{element.text} "), missing(keys)]


# Every cited key is looked up. An unknown one is never guessed, only suggested.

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
