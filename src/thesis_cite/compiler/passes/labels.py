"""Figures, tables, equations and listings get one shape each, and their numbers."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile
from string import ascii_lowercase

import panflute as pf

from thesis_cite.compiler.passes.markup import HTML_IMAGE
from thesis_cite.core.codes import Code
from thesis_cite.core.languages import spellings
from thesis_cite.markdown.nodes import (
    CAPTION,
    EQUATION,
    LISTING,
    REPEAT,
    Fault,
    Finding,
    caption_of,
    is_source_line,
    kind_of,
)
from thesis_cite.markdown.patterns import FAULT
from thesis_cite.markdown.tree import (
    NODE,
    Element,
    Flat,
    Replacement,
    Sighting,
    block_lists,
    clone,
    find,
    has_class,
    holds,
    inline_lists,
    plain_text,
    rewrite,
    words,
)


@contextlib.contextmanager
def alt_texts_detached(doc: pf.Doc) -> Iterator[None]:
    """Inside, passes meet each caption once. Afterwards its image has the caption's bare words."""
    detached = []
    for figure in find(doc, pf.Figure):
        captions = figure.caption.content.list
        for image in (i for block in figure.content.list for i in find(block, pf.Image)):
            alt = plain_text(image.content.list)
            if len(captions) == 1 and alt in map(plain_text, (captions[0].content, _bare(figure))):
                image.content.list = []
                detached.append((figure, image))
    yield
    for figure, image in detached:
        image.content.list = _bare(figure)


def cites(image: Element) -> bool:
    """Whether its text holds what must be printed: a citation, a note or a fault."""
    is_faulty = any(has_class(span, FAULT) for span in find(image, pf.Span))
    return is_faulty or holds(image, (pf.Cite, pf.Note))


def print_citing_alt_texts(doc: pf.Doc) -> None:
    """The text of an image that is no figure is shown nowhere, so it moves beside the image."""

    def move(image: Element) -> list[Element] | None:
        if image.title.startswith("fig:") or not cites(image):  # a figure, before pandoc 3
            return None
        text, image.content.list = image.content.list, []
        return [image, pf.Space(), *text]

    if any(map(cites, find(doc, pf.Image))):
        rewrite(doc, pf.Image, move)


def _bare(figure: Element) -> list[Element]:
    def drop(element: Element) -> list[Element] | None:
        silent = not isinstance(element, pf.Span) or has_class(element, FAULT)
        return [] if silent or "note" in element.attributes else None

    caption = clone(figure.caption.content.list[0])
    rewrite(caption, (pf.Cite, pf.Note, pf.Span), drop)
    return list(caption.content.list)


# Figures, tables, equations and listings get one shape each, and their numbers.
#
# Afterwards a numbered element has an identifier and the attribute `number`. An equation is a Span
# and a listing is a Div, each with the class of its kind.

#: The attribute that holds the number of a figure inside another, such as "2a".
PART = "subnumber"

_LABEL = r"\s*\{\s*#([\w:.-]+)[^{}]*\}"
_TEX_LABEL = re.compile(r"\\label\{([\w:.-]+)\}")
_ENVIRONMENT = re.compile(
    r"(?s)\s*(?P<opener>\\begin\{((?:align|gather)(?:ed|\*)?|eqnarray\*?)\})"
    r"(?P<body>.*)(?P<closer>\\end\{\2\})\s*"
)
_LINE_TOKEN = re.compile(r"\\(?:begin|end)\b|(?P<end>\\\\(?:\[[^\]]*\])?)|\\.|[{}]")
_LINE_ENDS = (pf.SoftBreak, pf.LineBreak)
_GAPS = (pf.Space, *_LINE_ENDS)
_CAPTION_LINE = re.compile(r"(?:Listing)?:\s")
# More words than these, behind an image, are the next paragraph and not the image's source.
_MOST_SOURCE_WORDS = 12
_TYPED_NUMBER = re.compile(
    rf"(?i)(?:{spellings('fig', 'tbl')}|abb\.|tab\.|fig\.)\s\d+(?:\.\d+)?"
    r"\s?(?:[:.]\s+(?=\S)|[–—-]\s+(?=[^\s\d]))"
)


@dataclass(frozen=True)
class Target:
    """`kind` is fig, tbl, eq, lst or sec; anything else that has an identifier has none."""

    kind: str | None
    element: Element


def shape_labelled(doc: pf.Doc) -> None:
    """Read the labels that pandoc leaves as text, and Quarto's Div around a figure."""
    for inlines, _ in list(inline_lists(doc)):
        if any(isinstance(inline, pf.Math) for inline in inlines.list):
            flat = Flat(inlines.list)
            if equations := list(_equations(flat)):
                inlines.list = flat.replace(equations)
    if doc.api_version >= (1, 23):  # before that, pandoc has no Figure
        rewrite(doc, (pf.Para, pf.Div), _as_figure)
    for blocks, _ in block_lists(doc):
        if any(isinstance(block, pf.CodeBlock) for block in blocks.list):
            blocks.list = _with_listings(blocks.list)
    for table in find(doc, pf.Table):
        for last in table.caption.content.list[-1:]:
            table.identifier = _take_label(last, "tbl") or table.identifier


def number_labelled(doc: pf.Doc, *, by_chapter: bool) -> None:
    counts: Counter[str] = Counter()
    taken = {getattr(element, "identifier", "") for element in find(doc)}
    prefix = ""
    parts: set[int] = set()
    for serial, element in enumerate(find(doc)):
        kind = kind_of(element)
        if kind == "sec" and by_chapter and element.level == 1 and "number" in element.attributes:
            prefix, counts = f"{element.attributes['number']}.", Counter()
        if kind in (None, "sec") or id(element) in parts:
            continue
        assert kind
        counts[kind] += 1
        element.attributes["number"] = f"{prefix}{counts[kind]}"
        inner = list(find(element, pf.Figure))
        parts.update(map(id, inner))
        _letter_parts(inner, element.attributes["number"])
        name = f"{kind}-{element.attributes['number'].replace('.', '-')}"
        element.identifier = element.identifier or (f"{name}-{serial}" if name in taken else name)
        if caption := caption_of(element):
            flat = Flat(caption.content.list)
            if typed := _TYPED_NUMBER.match(flat.text):
                caption.content.list = flat.slice(typed.end())


def _letter_parts(figures: list[Element], number: str) -> None:
    labelled = (figure for figure in figures if figure.identifier)
    for letter, figure in zip(ascii_lowercase, labelled, strict=False):
        figure.attributes[PART] = number + letter
        if (caption := caption_of(figure)) is None:
            figure.caption = pf.Caption(pf.Plain(pf.Str(f"({letter})")))
        elif not re.match(r"\(?[a-z]\)", plain_text([caption])):
            caption.content.list.insert(0, pf.Str(f"({letter}) "))


def find_targets(doc: pf.Doc) -> tuple[dict[str, Target], list[Finding]]:
    """Every identifier. A repeated one is reported and renamed, since Typst would stop at it."""
    targets: dict[str, Target] = {}
    sightings: dict[str, list[Finding]] = {}
    for element in find(doc):
        # The two ends of a reviewer's comment share their identifier.
        if not (name := getattr(element, "identifier", "")) or has_class(element, "comment-end"):
            continue
        sighting = Sighting(f"#{name}", "{", "}")
        if name in targets:
            hint = "Give each its own label. A heading without one gets its own words as label."
            fault = Fault(Code.DUPLICATE_LABEL, f"#{name} is the label of another element", hint)
            sightings.setdefault(name, [Finding(sighting)]).append(Finding(sighting, fault))
            element.identifier = name = f"{name}--{len(sightings[name])}"
        targets[name] = Target(kind_of(element), element)
    for name, group in sightings.items():
        if isinstance(first := targets[name].element, pf.Header) and ":" not in name:
            title = plain_text(first.content.list).casefold()
            if re.sub(r"\W", "", title) == re.sub(r"\W", "", name):  # not written as a label
                del group[0]
    return targets, [finding for group in sightings.values() for finding in group]


def _equations(flat: Flat) -> Iterator[Replacement]:
    for match in re.finditer(f"{NODE}(?:{_LABEL})?", flat.text):
        math = flat.nodes.get(match.start())
        if not isinstance(math, pf.Math) or not (match[1] or math.format == "DisplayMath"):
            continue
        parts = [(match[1], math.text)] if match[1] else _labelled_lines(math.text)
        if spans := [_equation(label, tex) for label, tex in parts]:
            yield *match.span(), spans


def _equation(label: str, tex: str) -> Element:
    math = pf.Math(_TEX_LABEL.sub("", tex), "DisplayMath")
    return pf.Span(math, identifier=label, classes=[EQUATION])


def _labelled_lines(tex: str) -> list[tuple[str, str]]:
    """An equation has one number, so an `align` is parted after each line that has a label."""
    labels = _TEX_LABEL.findall(tex)
    if len(labels) < 2:
        return [(label, tex) for label in labels]
    outer = _ENVIRONMENT.fullmatch(tex)
    opener, body, closer = outer.group("opener", "body", "closer") if outer else ("", tex, "")
    parts, start, depth = [], 0, 0
    for token in _LINE_TOKEN.finditer(body):
        depth += (token[0] in ("{", "\\begin")) - (token[0] in ("}", "\\end"))
        lines, rest = body[start : token.start()], body[token.end() :]
        if token["end"] and not depth and _TEX_LABEL.search(lines) and _TEX_LABEL.search(rest):
            parts.append(lines)
            start = token.end()
    parts.append(body[start:])
    return [(_TEX_LABEL.findall(part)[0], f"{opener}{part}{closer}") for part in parts]


def _as_figure(block: Element) -> list[Element] | None:
    content = block.content.list
    if isinstance(block, pf.Div):
        return _from_div(block)
    # No blank line parts these from their paragraph, but their text is meant as a caption.
    for index, image in enumerate(content):
        if not isinstance(image, pf.Image):
            continue
        end = _end_of_caption(content, index)
        if end or re.match(r"fig[:-]", image.identifier) or cites(image):
            end = end or index + 1
            caption = pf.Caption(pf.Plain(*image.content.list, *content[index + 1 : end]))
            figure = pf.Figure(pf.Plain(image), caption=caption, identifier=image.identifier)
            image.identifier, image.content.list = "", words(plain_text(image.content.list))
            before = pf.Para(*content[:index])
            after = pf.Para(*dropwhile(lambda i: isinstance(i, _GAPS), content[end:]))
            blocks = [before, figure, *(_as_figure(after) or [after])]
            return [b for b in blocks if not isinstance(b, pf.Para) or _has_content(b)]
    return None


def _end_of_caption(inlines: list[Element], index: int) -> int | None:
    """Return where a figure ends, if the image opens a line that holds at most its source."""
    image = inlines[index]
    opens_line = not index or isinstance(inlines[index - 1], _LINE_ENDS)
    if not (opens_line and image.content.list):
        return None
    ends = (i for i in range(index + 1, len(inlines)) if isinstance(inlines[i], _LINE_ENDS))
    end = next(ends, len(inlines))
    rest = pf.Para(*inlines[index + 1 : end])
    text = Flat(rest.content.list).text
    if is_source_line(rest) or (not text and is_source_line(pf.Para(*inlines[end + 1 :]))):
        return index + 1
    if has_class(image, HTML_IMAGE) or holds(rest, pf.Image):
        return None
    if not text.strip(" "):  # a backslash behind the image is pandoc's way to keep it in the line
        return None if end == len(inlines) - 1 else end
    is_marked = any(has_class(s, REPEAT) or has_class(s, FAULT) for s in find(rest, pf.Span))
    is_source = is_marked or holds(rest, (pf.Cite, pf.Note)) or re.match(r" *\(.*\)\.? *$", text)
    is_short = len(text.split()) < _MOST_SOURCE_WORDS and text.count("(") <= text.count(")")
    return None if not is_source else end if is_short else index + 1


def _from_div(div: Element) -> list[Element] | None:
    content = div.content.list
    if any(name.startswith("callout") for name in div.classes) and "title" in div.attributes:
        content.insert(0, pf.Para(pf.Strong(pf.Str(div.attributes.pop("title")))))
    if re.match(r"lst[:-]", div.identifier) and len(content) == 2:
        code, text = sorted(content, key=lambda block: not isinstance(block, pf.CodeBlock))
        if isinstance(code, pf.CodeBlock) and isinstance(text, pf.Para):
            return [_listing(code, div.identifier, text.content.list)]
    if not re.match(r"(?:fig|tbl)[:-]", div.identifier) or not content:
        return None
    has_caption = len(content) > 1 and isinstance(content[-1], pf.Para)
    caption = pf.Caption(*[pf.Plain(*content.pop().content.list)] if has_caption else [])
    if div.identifier.startswith("fig"):
        return [pf.Figure(*content, caption=caption, identifier=div.identifier)]
    table = next((block for block in content if isinstance(block, pf.Table)), None)
    if table is None:  # a picture of one
        body = pf.TableBody(pf.TableRow(pf.TableCell(*content)))
        content = [table := pf.Table(body, colspec=[("AlignCenter", 1.0)])]
    table.identifier = div.identifier
    table.caption.content.list[:0] = caption.content.list
    return list(content)


def _has_content(paragraph: Element) -> bool:
    return bool(Flat(paragraph.content.list).text.strip())


def _with_listings(blocks: list[Element]) -> list[Element]:
    """Join each code block with its caption, which is a line beside it or an attribute."""
    result: list[Element] = []
    blocks = blocks[::-1]
    while blocks:
        code = blocks.pop()
        if isinstance(code, pf.CodeBlock):
            found = _take_caption_line(blocks, code) or _take_caption_line(result, code)
            if found:
                code = _listing(code, *found)
            elif re.match(r"lst[:-]", code.identifier):
                text = code.attributes.pop("caption", "") or code.attributes.pop("lst-cap", "")
                code = _listing(code, code.identifier, words(text))
        result.append(code)
    return result


def _take_caption_line(blocks: list[Element], code: Element) -> tuple[str, list[Element]] | None:
    """Take `: Caption {#lst:x}` from the end of the blocks. Return its label and its text."""
    line = blocks[-1] if blocks else None
    if not isinstance(line, pf.Para) or not _CAPTION_LINE.match(Flat(line.content.list).text):
        return None
    own = code.identifier if re.match(r"lst[:-]", code.identifier) else None
    if not (label := _take_label(line, "lst") or own):
        return None
    flat = Flat(blocks.pop().content.list)
    return label, flat.slice(len(flat.text) - len(flat.text.partition(":")[2].lstrip()))


def _listing(code: Element, label: str, text: list[Element]) -> Element:
    caption = pf.Div(pf.Para(*text), classes=[CAPTION])
    code.identifier = ""
    return pf.Div(caption, code, identifier=label, classes=[LISTING])


def _take_label(caption: Element, kind: str) -> str | None:
    """Take a label from a caption: `{#tbl:x}` at its end, `[]{#tbl:x}` or `\\label{tbl:x}`."""
    flat = Flat(caption.content.list if isinstance(caption, pf.Plain | pf.Para) else [])
    for offset, node in flat.nodes.items():
        tex = _TEX_LABEL.fullmatch(node.text) if isinstance(node, pf.RawInline) else None
        is_empty = isinstance(node, pf.Span) and not node.content.list
        label: str = tex[1] if tex else node.identifier if is_empty else ""
        if re.match(f"{kind}[:-]", label):
            caption.content.list = flat.replace(
                [(len(flat.text[:offset].rstrip()), offset + 1, [])]
            )
            return label
    if typed := re.search(rf"{_LABEL}\s*$", flat.text):
        caption.content.list = flat.slice(0, typed.start())
    return typed[1] if typed else None
