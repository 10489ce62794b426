"""Keys that did not become citations."""

import re
from collections.abc import Iterator

import panflute as pf

from thesis_cite.diagnostics import Code
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.manuscript.keys import ID, without_addresses
from thesis_cite.passes.findings import FAULT, Fault, Finding, Sighting, highlight, missing
from thesis_cite.passes.flat import Flat, Replacement
from thesis_cite.passes.markers import is_autolink, marker_text
from thesis_cite.passes.placeholders import needs_source
from thesis_cite.passes.tree import Element, has_class, lists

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
