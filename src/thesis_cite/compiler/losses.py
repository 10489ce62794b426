"""Citations, notes and cells that are in the files but not in what pandoc made of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence

import panflute as pf

from thesis_cite.compiler.locating import Locator, Spot, align, surroundings
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, shorten
from thesis_cite.markdown.binding import Binding
from thesis_cite.markdown.cells import is_cell
from thesis_cite.markdown.nodes import Finding
from thesis_cite.markdown.notes import Within
from thesis_cite.markdown.patterns import FAULT, PANDOC_KEY, reference_kind
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.tree import Element, Sighting, find, has_class, plain_text

_KEY = re.compile(rf"cite\\?_(?:\d+|MISSING)(?![^\W_])|(?<![\w\\])(@(?!cite_){PANDOC_KEY})")
_PLACES = (
    "Pandoc drops link definitions (`[x]: …`), cells past a table's last column, "
    "and metadata that is overridden or not in quotes."
)


def lost_keys(
    doc: pf.Doc, findings: Sequence[Finding], locator: Locator, known: Container[str]
) -> Iterator[Diagnostic]:
    sightings: dict[str, list[Sighting]] = defaultdict(list)
    for finding in findings:
        sightings[finding.sighting.needle].append(finding.sighting)
    spots: dict[str, list[Spot]] = defaultdict(list)
    for chapter, text in locator.citable.items():
        for match in _KEY.finditer(text):
            if match[1] and _is_citation(text, match, known):
                spots[match[1]].append(Spot(chapter, *match.span(1)))
            elif not match[1] and not text[match.start() - 1 : match.start()].isalnum():
                spots[match[0].replace("\\", "")].append(Spot(chapter, *match.span()))
    for key, written in spots.items():
        if len(written) <= len(sightings[key]):
            continue
        reached = set(align(sightings[key], written))
        lost = [spot for spot in written if spot not in reached]
        for spot in _not_verbatim(doc, key.lstrip("@"), lost):
            message = f"{key} stands where pandoc does not print it"
            yield Diagnostic(Code.MALFORMED_CITATION, spot.place, message, _PLACES)


def _is_citation(text: str, match: re.Match[str], known: Container[str]) -> bool:
    key, start = match[1][1:], match.start()
    is_link = text.startswith(("\0", "]["), match.end())  # its target is blanked
    bracketed = text.endswith("[", 0, start) and not is_link
    return key in known or (bracketed and not reference_kind(key, known))


def lost_notes(doc: pf.Doc, binding: Binding, reached: Counter[int]) -> Iterator[Diagnostic]:
    marks = defaultdict(list)
    for chapter, mark, note in sorted(binding.marks, key=lambda m: m[1].within is Within.TEXT):
        marks[note].append(Spot(chapter, mark.start, mark.end))
    for index, note in enumerate(binding.notes):
        if (lacking := len(marks[note]) - reached[index]) <= 0:
            continue
        label = f"[^{note.definition.label}"
        # The AST cannot tell which of several marks it lacks; tables and raw TeX swallow most.
        likely = sorted(marks[note], key=lambda spot: not re.search(r"[|\\$]", spot.place.excerpt))
        suspects = _not_verbatim(doc, label, likely, marks=True)
        for spot in suspects[: max(0, lacking - len(likely) + len(suspects))]:
            message = f"{label}] stands where pandoc makes no note of it"
            hint = f"Move it out of raw TeX, a link's address or math (a price is \\$). {_PLACES}"
            yield Diagnostic(Code.UNDEFINED_NOTE, spot.place, message, hint)


def _not_verbatim(doc: pf.Doc, needle: str, spots: list[Spot], marks: bool = False) -> list[Spot]:
    """Leave out what pandoc, unlike the scanner, took for code, and what is reported already."""
    texts = [text for text in map(_verbatim, find(doc)) if needle in text]
    if marks and any(f"note {needle[2:]}]" in _verbatim(span) for span in find(doc, pf.Span)):
        return []

    def is_verbatim(spot: Spot) -> bool:
        before, after = spot.context
        for text in texts:
            for match in re.finditer(re.escape(needle), text):
                seen = surroundings(text, match.start(), match.start() + spot.end - spot.start)
                if before.startswith(seen[0][:8]) and after.startswith(seen[1][:8]):
                    return True
        return False

    return [spot for spot in spots if not is_verbatim(spot)]


def _verbatim(element: Element) -> str:
    if isinstance(element, pf.Code | pf.CodeBlock):
        return str(element.text)
    if isinstance(element, pf.RawInline | pf.RawBlock):
        # Keys that raw markup would print are reported; the rest are in its comments and code.
        return str(element.text) if "cite" in element.text or element.text[:4] == "<!--" else ""
    if isinstance(element, pf.Link | pf.Image):
        return f"{element.url}\n{element.title}"
    return plain_text([element]) if has_class(element, FAULT) else ""


# Pandoc drops the cells of a pipe table's row that lie past its last column.

_TABLE = re.compile(r"(?m)^(.*\|.*\n)([ >]*[|:-][ |+:-]*\n)((?:.*\|.*(?:\n|\Z))*)")
_RULE = re.compile(r"[ >]*\|? *:?-+:? *(?:[|+] *:?-+:? *)*\|? *\n")
# A bar inside these parts no cells. Code and math are blanked already.
_TOKEN = re.compile(r"\\[a-zA-Z]+(?:\{[^{}]*\})+|\\.|</?[a-zA-Z][^<>]*>|\|")
# The checks for lost keys and notes name these.
_REPORTED = re.compile(r"cite_|\[\^|\[@")
_HINT = "Write a | that is text as \\|, or add a column to the table's head and to its dashes."


def surplus_cells(chapter: Syntax) -> Iterator[Diagnostic]:
    for table in _TABLE.finditer(chapter.prose) if "|" in chapter.prose else ():
        if "|" not in table[2] or not _RULE.fullmatch(table[2]):
            continue
        columns = len(re.findall("-+", table[2]))
        start = table.start()
        for line in table[0].split("\n"):
            bars = [token.end() for token in _TOKEN.finditer(line) if token[0] == "|"]
            ends = bars[line.lstrip(" >").startswith("|") :][columns - 1 :]
            rest = chapter.text[start + ends[0] : start + len(line)] if ends else ""
            lost = re.sub(r"<!--.*?-->", "", rest).strip("| \t")
            if lost and not _REPORTED.search(lost):
                message = f"{shorten(lost, 40)} stands past the table's last column"
                yield Diagnostic(
                    Code.LOST_CONTENT, chapter.file.place(start + ends[0]), message, _HINT
                )
            start += len(line) + 1


# Markers in places that pandoc does not read as text, where the writer meant to cite.

_MARKER = re.compile(
    rf"[<{{][^<>{{}}\n]{{0,40}}?\b(?P<id>cite_(?:\d+|MISSING))\b[^<>{{}}\n]*[>}}]"
    rf"|(?<![\w/@])@(?P<key>{PANDOC_KEY})"
)
_QUOTED = r"""(?:"[^"]{0,2000}"|'[^']{0,2000}')"""
_ATTRIBUTE = re.compile(
    rf"(?<![\w-])(?P<name>[\w-]*(?:alt|title|cap|caption))=({_QUOTED})"
    rf"|\]\([^\n\"']*\s({_QUOTED})(?=\s*\))"
    rf"|(?m:^ {{0,3}}\[[^\]\[^]+\]: *\S+\s+({_QUOTED}|\(.*\)) *$)"
)
_SENTENCE = re.compile(r"""\s*[*_"“„'(]*[^\W\d_]""")
_SIGNS_OF_CODE = re.compile(r"[=$\\|]|\w\(|--\w|;\s*$")


def find_misplaced_markers(chapter: Syntax, known: Container[str]) -> Iterator[Diagnostic]:
    def report(text: str, start: int, end: int, place: str, hint: str) -> Iterator[Diagnostic]:
        for marker in _MARKER.finditer(text, start, end):
            if marker["id"] or marker["key"] in known:
                message = f"{marker['id'] or marker['key']} is not cited, because it stands {place}"
                at = chapter.file.place(marker.start())
                yield Diagnostic(Code.MALFORMED_CITATION, at, message, hint)

    text = chapter.text
    fences = (f for f in chapter.spans.fences if not is_cell(text[f.info : f.body]))
    infos = (found for f in fences for found in _ATTRIBUTE.finditer(text, f.info, f.body))
    for found in (*_ATTRIBUTE.finditer(chapter.prose), *infos):
        place = f"in the attribute {found['name']}" if found["name"] else "in a title"
        hint = "Move it into the caption or the text."
        yield from report(text, *found.span(found.lastindex or 0), place, hint)

    for start, end in _paragraphs(chapter):
        words = _MARKER.sub("", text[start:end]).lstrip("> ")
        is_prose = _SENTENCE.match(words) and not _SIGNS_OF_CODE.search(words)
        if is_prose and (len(words.split()) > 3 or re.search(r"[.!?]\W*$", words)):
            hint = "Take the indent out. To show code, put it between lines of ```."
            yield from report(text, start, end, "in an indented paragraph, which is code", hint)


def _paragraphs(chapter: Syntax) -> Iterator[tuple[int, int]]:
    """Join the indented lines that follow each other."""
    lines = iter(chapter.spans.indented)
    start, end = next(lines, (0, 0))
    for first, last in lines:
        if first > end + 1:
            yield start, end
            start = first
        end = last
    yield start, end
