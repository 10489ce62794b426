"""Every cited key is looked up, and what did not become a citation is reported."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

import panflute as pf

from thesis_cite.bibliography.checks import moved_hint
from thesis_cite.bibliography.identifier_keys import address_in
from thesis_cite.bibliography.lock import Lock
from thesis_cite.bibliography.model import Bibliography
from thesis_cite.compiler.passes.markers import is_autolink, marker_text, untangle_groups
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place, did_you_mean, shorten
from thesis_cite.core.regex import regex
from thesis_cite.markdown.nodes import highlight, missing
from thesis_cite.markdown.patterns import (
    FAULT,
    ID,
    PANDOC_KEY,
    nuls,
    reference_kind,
    without_addresses,
)
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tree import (
    Element,
    Flat,
    Inlines,
    Origin,
    Replacement,
    has_class,
    inline_lists,
    lists,
    meta,
    place_of,
    plain_text,
    within,
)

_PLACEHOLDER = regex(
    r"<\s*(?P<angle>(?i:cite_MISSING))\b[^>]*>"
    r"|\{\s*(?P<brace>(?i:cite_MISSING))\b(?:[^{}]|\{[^{}]*\})*\}"
    r"|(?P<typed>\[(?:MISSING|VERIFY))\b(?:[^\[\]]|\[[^\[\]]*\])*\]"
)


def _needs_source(place: Place, need: str = "") -> Diagnostic:
    message = f"a source is needed: {shorten(need, 120)}" if need else "a source is needed"
    hint = "Find a source and put its marker here, or take the claim out."
    return Diagnostic(Code.MISSING_SOURCE, place, message, hint)


def find_placeholders(doc: pf.Doc) -> list[Diagnostic]:
    """Report the claims that still need a source: `<cite_MISSING>`, `[MISSING: …]`, `[VERIFY]`."""
    faults = []
    for inlines, parents in inline_lists(doc):
        if has_class(parents[-1], FAULT) or not any(map(_may_hold, inlines.list)):
            continue
        flat = Flat(inlines.list, marker_text)
        replacements: list[Replacement] = []
        for match in _PLACEHOLDER.finditer(flat.text):
            written = " ".join(flat.plain(*match.span()).split())
            opener = match["angle"] or match["brace"] or match["typed"]
            need = written[:-1].partition(opener)[2].strip(" :,-–—")
            faults.append(_needs_source(place_of(flat.origin(*match.span())), need))
            shown = highlight(written) if match["typed"] else missing(need or "source")
            replacements.append((*match.span(), [shown]))
        if replacements:
            inlines.list = flat.replace(replacements)
    return faults


def _may_hold(inline: Element) -> bool:
    if not isinstance(inline, pf.Str | pf.RawInline):
        return False
    return "missing" in inline.text.lower() or "[VERIFY" in inline.text


_STRAY = regex(
    r"(?i)(?:(?<=[<{\[])|(?<=[<{\[] )|(?<=[<{\[]-))(?:cite\\?_\w*|cite[-: ]{0,2}\d+\b(?! \w))"
    r"|(?<![^\W_])cite\\?_(?:\d\w*|missing\b|x{2,}\b|n{3}\b)"
)
# In raw markup, what is neither printed nor meant to be.
_UNPRINTED = regex(
    r"(?is)<!--.*?-->|<(pre|code|script|style)\b.*?</\1>|[\w-]+=(?:\"[^\"]*\"|'[^']*')"
    r"|\\(?:url|href|label|includegraphics|(?:page|eq|auto)?ref)(?:\[[^\]]*\])?\{[^}]*\}"
    r"|\\begin\{(verbatim|lstlisting|minted|comment)\}.*?\\end\{\2\}|\\verb(.).*?\3"
)
_KEY_AS_TARGET = regex(r"(?:%7B)?(cite_\d+)(?:%7D|[,;].*)?")
_OPAQUE = (pf.Math, pf.RawInline, pf.RawBlock)


def find_leftovers(doc: pf.Doc) -> list[Diagnostic]:
    """Report the keys that did not become citations."""
    faults: list[Diagnostic] = []
    for items, parents in lists(doc):
        if items.oktypes is pf.Block:
            items.list = [new for block in items.list for new in _check_block(block, faults)]
        elif items.oktypes is pf.Inline and any(map(_mentions_cite, items.list)):
            if has_class(parents[-1], FAULT) or is_autolink(parents[-1]):
                continue
            flat = Flat(items.list, marker_text)
            if replacements := [*_check_text(flat, faults), *_check_nodes(flat, faults)]:
                items.list = flat.replace(replacements)
    return faults


def _mentions_cite(element: Element) -> bool:
    if isinstance(element, pf.Link):
        return bool(_KEY_AS_TARGET.fullmatch(element.url))
    return isinstance(element, (pf.Str, *_OPAQUE)) and "cite" in element.text.lower()


def _check_text(flat: Flat, faults: list[Diagnostic]) -> Iterator[Replacement]:
    for match in _STRAY.finditer(without_addresses(flat.text)):
        start, end = match.span()
        place = place_of(flat.origin(start, end))
        # In `<cite_001; cite_MISSING>`, only the second is at fault.
        if not re.match(r"(?i)[^<>{}]*cite_MISSING", flat.text[end:]):
            faults.append(_malformed(match[0], place, flat.text[:start], flat.text[end:]))
        if flat.text[start - 1 : start] + flat.text[end : end + 1] in ("<>", "{}", "[]"):
            start, end = start - 1, end + 1
        yield start, end, [missing(match[0])]


def _not_an_id(key: str, place: Place) -> Diagnostic:
    if "missing" in key.lower():
        return _needs_source(place)
    hint = "An ID is cite_ and digits, as in <cite_001>."
    return Diagnostic(Code.MALFORMED_CITATION, place, f"{key} is not an ID", hint)


def _malformed(key: str, place: Place, before: str, after: str) -> Diagnostic:
    opener = re.search(r"([<{])[^<>{}]*$", before)
    closer = {"<": ">", "{": "}"}[opener[1]] if opener else ""
    if not ID.fullmatch(key):
        return _not_an_id(key, place)
    if not opener:
        message = f"{key} stands outside a marker"
        hint = f"Write <{key}> to cite it, or put it in backticks to show it."
    elif not re.match(rf"[^<>{{}}]*{closer}", after):
        message = f"the marker with {key} is not closed"
        hint = f"End it with {closer}, inside the same emphasis or quotation as its {opener[1]}."
    else:
        message = f"the marker with {key} cannot be read"
        hint = "Name each source in full and part them with semicolons: <cite_001, p. 3; cite_002>."
    return Diagnostic(Code.MALFORMED_CITATION, place, message, hint)


def _check_nodes(flat: Flat, faults: list[Diagnostic]) -> Iterator[Replacement]:
    for offset, node in flat.nodes.items():
        if isinstance(node, pf.Link) and (target := _KEY_AS_TARGET.fullmatch(node.url)):
            message = f"{target[1]} is read as the address of a link"
            hint = "Put a space between ] and (."
            faults.append(Diagnostic(Code.MALFORMED_CITATION, place_of(node), message, hint))
            yield offset, offset + 1, [*node.content.list, pf.Space(), missing(target[1])]
        elif shown := _check_opaque(node, faults):
            yield offset, offset + 1, shown


def _check_block(block: Element, faults: list[Diagnostic]) -> list[Element]:
    return [pf.Para(*shown)] if (shown := _check_opaque(block, faults)) else [block]


def _check_opaque(element: Element, faults: list[Diagnostic]) -> Inlines:
    """Report the keys in a formula or in raw markup. Return what a draft prints in its place."""
    if not (isinstance(element, _OPAQUE) and _mentions_cite(element)):
        return []
    text, keys = element.text, []
    printed = without_addresses(_UNPRINTED.sub(nuls, text))
    if isinstance(element, pf.Math):
        where, hint = "math", "Move it out of the formula. For a price, write \\$."
    elif element.format == "html":
        where, hint = "an HTML tag or block", "Write the marker in braces, as {cite_001}."
    else:
        where, hint = f"raw {element.format}", "Move it into the markdown around that."
    for match in _STRAY.finditer(printed):
        keys.append(key := match[0].replace("\\", ""))
        code = Code.MISSING_SOURCE if "missing" in key.lower() else Code.MALFORMED_CITATION
        message = f"{key} is not cited, because it stands in {where}: {shorten(text, 40)}"
        place = place_of(element)
        if origin := element.origin:  # that of a formula has dollar signs around its text
            start = origin.start + (origin.end - origin.start - len(text)) // 2
            own = Origin(origin.text, start + match.start(), start + match.end())
            place = place_of(own, element)
        faults.append(Diagnostic(code, place, message, hint))
    return [highlight(f"{text} "), missing(", ".join(keys))] if keys else []


# Quarto numbers these too, and resolves them after us.
_QUARTO_REFERENCE = regex(
    r"(?i)(thm|lem|cor|prp|cnj|def|exm|exr|sol|rem|alg|tip|nte|wrn|imp|cau|apx)-."
)
# Pandoc's own rule for a key, which also lets a few signs pass that no marker can hold.
_READ = regex(rf"{PANDOC_KEY}(?:(?:[<>]|[:/]+/){PANDOC_KEY})*")
_UNSMART = str.maketrans({"–": "--", "—": "---", "…": "...", "’": "'", "‘": "'"})


@dataclass
class Cited:
    counts: Counter[str] = field(default_factory=Counter)
    """Every source that the reference list will hold; those in `nocite` count zero."""
    keys: dict[str, None] = field(default_factory=dict)
    """The known keys as they were written, in order."""
    faults: list[Diagnostic] = field(default_factory=list)


def resolve_citations(
    doc: pf.Doc, known: Bibliography, *, quarto: bool = False, lock: Lock | None = None
) -> Cited:
    """Look up every cited key. An unknown one is never guessed, only suggested.

    It leaves its Cite, so that it leaves no gap in a numbered list.
    """

    def is_reference(key: str) -> object:
        is_quartos = quarto and key not in known and _QUARTO_REFERENCE.match(key)
        return reference_kind(key, known) or is_quartos

    untangle_groups(doc, is_reference)
    cited = Cited()
    nocite = meta(doc).get("nocite")
    long_keys = cache(lambda: _keys_by_what_pandoc_reads(known))
    moved = cache(lambda key: moved_hint(key, known, lock) if lock else "")
    for inlines, parents in inline_lists(doc):
        if pf.Cite not in map(type, inlines.list):
            continue
        flat = Flat(inlines.list)
        listed_only = any(parent is nocite for parent in parents)
        in_citation = within(parents, pf.Cite)
        replacements: list[Replacement] = []
        for offset, cite in flat.nodes.items():
            if not isinstance(cite, pf.Cite):
                continue
            unknown = []
            for citation in cite.citations.list:
                key, owners = citation.id, known.owners(citation.id)
                after = _text_after_key(flat, offset, citation)
                if after and (meant := _uncut(key, after, long_keys()[key], bool(owners))):
                    message, hint = f"pandoc reads only @{key} of @{meant}", f"Write @{{{meant}}}."
                elif owners and in_citation:
                    message = f"{key} is inside another citation"
                    hint = "Part the sources with a semicolon, outside any emphasis."
                elif owners:
                    cited.keys[key] = None
                    citation.id = owners[0]
                    cited.counts[citation.id] += not listed_only
                    continue
                elif key == "*" and listed_only:
                    cited.counts.update(dict.fromkeys(known, 0))
                    cited.keys.update(dict.fromkeys(known))
                    continue
                else:
                    if not is_reference(key):
                        unknown.append(citation)
                        place = place_of(citation, cite)
                        cited.faults.append(_undefined(key, place, known, moved(key)))
                    continue
                unknown.append(citation)
                place = place_of(citation, cite)
                cited.faults.append(Diagnostic(Code.MALFORMED_CITATION, place, message, hint))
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


def _text_after_key(flat: Flat, offset: int, citation: pf.Citation) -> str:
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
    """Return the key that the writer typed, if pandoc read only its start."""
    for candidate in longer:
        rest = candidate[len(key) :].translate(_UNSMART)
        # A key "roe-" is not what starts "@roe--and so on".
        if not re.match(rf"{re.escape(rest)}(?!\w|(?<=-)-)", after):
            continue
        # The stop in "as @roe." is the sentence's, even if there is a key "roe." too.
        if not (is_known and rest in tuple(".,:;?!)") and not after.endswith("]")):
            return candidate
    # In brackets, no dash of the sentence is glued to a key.
    glued = re.match(r"--+[^\W\d][\w-]*(?=[\],;])", after) if after.endswith("]") else None
    return key + glued[0] if glued else None


def _without(cite: pf.Cite, unknown: list[pf.Citation]) -> Iterator[Element]:
    cite.citations.list = [c for c in cite.citations.list if all(c is not u for u in unknown)]
    parts: Inlines = [cite] if cite.citations.list else []
    for citation in unknown:
        parts += [pf.Str(plain_text(citation.prefix.list))] if citation.prefix.list else []
        parts.append(missing(citation.id))
        if suffix := plain_text(citation.suffix.list).strip(", "):
            parts.append(pf.Str(suffix))
    for index, part in enumerate(parts):
        yield from [pf.Space(), part] if index else [part]


def _undefined(key: str, place: Place, known: Collection[str], moved: str) -> Diagnostic:
    if key.startswith("cite_") and not ID.fullmatch(key):
        return _not_an_id(key, place)
    if moved:
        hint = moved
    elif address_in(key):
        argument = key if re.fullmatch(r"[\w:./-]+", key) else f'"{key}"'
        hint = f"Fetch it: thesis-cite add {argument}"
    elif not known:
        hint = "No source was found. Put references.yaml beside the text, or name a bibliography."
    elif ID.fullmatch(key):
        hint = f"{_similar_id(key, known)}Add the source to the bibliography, or correct the ID."
    else:
        hint = f"{did_you_mean(key, known)}Add the source, or write \\@ if this is no citation."
    return Diagnostic(Code.UNDEFINED_CITATION, place, f"{key} is not in the bibliography", hint)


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


def find_alias_conflicts(chapters: Iterable[Syntax], known: Bibliography) -> Iterator[Diagnostic]:
    """Report each of Manubot's alias lines whose name already means another work."""
    first: dict[str, tuple[str, Place]] = {}

    def work(key: str) -> list[str]:
        return known.owners(key) or [key]

    for chapter in chapters:
        for name, key, span in chapter.spans.aliases:
            place = chapter.file.place(*span)
            other, earlier = first.setdefault(name, (key, place))
            if known.owners(name) and work(name) != work(key):
                message = f"{name} is a key of the bibliography, and cannot also mean {key}"
            elif work(other) != work(key):
                message = f"{name} already means {other}, at {earlier}"
            else:
                continue
            hint = "An alias holds in all chapters. Give this one another name."
            yield Diagnostic(Code.DUPLICATE_ID, place, message, hint)
