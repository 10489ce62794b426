"""What a build reads of a file whose review is open: the text before it, or both texts.

For both, a sign is put at each end of the old and the new words. It comes through pandoc's parse as
text, and `spans_of_signs` then makes pandoc's own spans for tracked changes and comments.
"""

import json
from bisect import bisect_left
from collections.abc import Iterator
from enum import Enum, auto
from itertools import groupby

import panflute as pf

from thesis_cite.core.cache import digest
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, Place, shorten
from thesis_cite.core.regex import regex
from thesis_cite.markdown.labels import automatic_label
from thesis_cite.markdown.nodes import COMMENT_END, COMMENT_START, DELETION, INSERTION, WHOLE
from thesis_cite.markdown.review_marks import Change, ReviewMark, Thread, read_remark, settled
from thesis_cite.markdown.syntax import Mend, Syntax
from thesis_cite.markdown.tree import Element, Inlines, find, has_class, inline_lists, plain_text
from thesis_cite.markdown.verbatim import Span


class View(Enum):
    BEFORE = auto()
    """The text as it was before the changes, without comments."""
    BOTH = auto()
    UNREAD = auto()
    """The filter's, which cannot tell what the format should print."""


_OPENER, _CLOSER = "\ufdd2", "\ufdd3"
_SIGN = regex(f"{_OPENER}([^{_CLOSER}]*){_CLOSER}")
_REMARK = "thesis-cite-remark"
#: The attribute with the `mark_name` of the mark that a span was made of.
MARK = "review-mark"
# CriticMarkup does not say who made a change.
_READER = {"author": "Review"}
# Pandoc's comments count from 0.
_FIRST_COMMENT = 100_000
_BLOCK_SIGNS = r"(?:[ \t>]*(?:#+|\[\^[^\]]+\]:|[-+*]|\d+[.)]) |[ \t]*>)+"
_BREAK = regex(rf"(?P<gap>\n[ \t>]*\n)\s*|\n(?={_BLOCK_SIGNS}|:::)|(?<!\\)\|")
_LEAD = regex(rf"{_BLOCK_SIGNS} *")
# A sign there would make a paragraph of the block.
_NO_WORDS = regex(r"(?s)[\s\0:-]*|\s*(?::::|!\[).*")
_ATTRIBUTES = regex(r" *\{[#.-][^{}]*\}\s*\Z")
_ENDS_BLOCK = regex(r"[ \t>]*(?:#|!\[|(?:Table)?: |\|).*[})|][ \t\0]*|[ \t>]*:::.*")
# Old and new text side by side would make another citation, address or command of these.
_INDIVISIBLE = regex(
    r"<\0*[a-z][^<>\n]*>|\[[^\[\]]*@[^\[\]]*\](?![\[(])|\]\([^()\n]*\)|\{[^{}\n]*\}"
    r"|@[\w:-]*\0{3}\w+"
)
_SETTLE = "Settle it in your editor, or run: thesis-cite review"
_BUILD = "Run `thesis-cite build`, or settle it: thesis-cite review"


def mend_review(chapter: Syntax, view: View) -> Iterator[Mend]:
    """Yield what is read in place of the marks, and a fault for each."""
    text, marks = chapter.text, chapter.review
    if view is View.UNREAD:
        for mark in marks:
            message = f"{describe(text, mark)} is a review's mark, which only a build reads"
            fault = Diagnostic(Code.UNSUPPORTED_MARKUP, _place(chapter, mark), message, _BUILD)
            shown = text[mark.start : mark.end] if isinstance(mark, Change) else "{>>…<<}"
            yield Mend(mark.start, mark.end, " ".join(shown.split()), literal=True, fault=fault)
        return
    for mark in marks:
        message = f"{describe(text, mark)} is still open"
        fault = Diagnostic(Code.OPEN_REVIEW, _place(chapter, mark), message, _SETTLE)
        yield Mend(mark.start, mark.start, fault=fault)
    shown_marks = set(_divisible(chapter) if marks and view is View.BOTH else ())
    removed = (s for mark in marks if mark not in shown_marks for s in mark.removed(accept=False))
    yield from (Mend(*span) for span in settled(text, removed))
    for mark in (mark for mark in marks if mark in shown_marks):
        yield from (Mend(*span) for span in mark.signs)
        yield from _change(chapter, mark) if isinstance(mark, Change) else _thread(chapter, mark)


def describe(text: str, mark: ReviewMark) -> str:
    def quoted(span: Span) -> str:
        words = " ".join(text[slice(*span)].split())
        is_break = "\n\n" in text[slice(*span)]
        return f"“{shorten(words)}”" if words else "a paragraph break" if is_break else "a space"

    if isinstance(mark, Thread):
        return f"the comment {quoted(mark.remarks[0])}" if mark.remarks else "a highlight"
    if mark.old[0] == mark.old[1]:
        return f"the insertion of {quoted(mark.new)}"
    if mark.new[0] == mark.new[1]:
        return f"the deletion of {quoted(mark.old)}"
    return f"the change from {quoted(mark.old)} to {quoted(mark.new)}"


def _place(chapter: Syntax, mark: ReviewMark) -> Place:
    return chapter.file.place(mark.start, mark.end)


def mark_name(start: Place) -> str:
    """Return a name for the mark that starts at a place. It does not give the file's name away."""
    return digest(str(start))[:12]


def _divisible(chapter: Syntax) -> Iterator[ReviewMark]:
    wholes = [found.span() for found in _INDIVISIBLE.finditer(chapter.prose)]
    for mark in chapter.review:
        before = bisect_left(wholes, (mark.start,))
        if not before or wholes[before - 1][1] <= mark.start:
            yield mark


def _sign(offset: int, kind: str, **attributes: str) -> Mend:
    return Mend(offset, offset, _OPENER + json.dumps([kind, attributes]) + _CLOSER, literal=True)


def _change(chapter: Syntax, change: Change) -> Iterator[Mend]:
    named = {MARK: mark_name(_place(chapter, change))}
    for kind, span in ((DELETION, change.old), (INSERTION, change.new)):
        line = _line_before(chapter, span[1]).lstrip()
        if line.startswith("#") and (label := _ATTRIBUTES.search(chapter.prose, *span)):
            span = span[0], label.start()
            # A heading that has moved has its label in both places, of which one is enough.
            yield from [Mend(*label.span())] * (chapter.text.count(label[0].strip()) > 1)
        for start, end in _stretches(chapter, span):
            yield from (_sign(start, kind, **named), _sign(end, ""))
        for gap in (found for found in _BREAK.finditer(chapter.prose, *span) if found["gap"]):
            sign = _sign(gap.start(), f"paragraph-{kind}", **_READER)
            if not _ENDS_BLOCK.fullmatch(line := _line_before(chapter, gap.start())):
                yield from [sign] * bool(line.strip(" \t>\0"))


def _thread(chapter: Syntax, thread: Thread) -> Iterator[Mend]:
    name = mark_name(_place(chapter, thread))
    stretches = list(_stretches(chapter, thread.words))
    start, end = (stretches[0][0], stretches[-1][1]) if stretches else (thread.end, thread.end)
    ends_line = chapter.text[end : end + 1] in "\n"
    if not stretches and ends_line and _ENDS_BLOCK.fullmatch(_line_before(chapter, end)):
        yield Mend(end, end, "\n\n")
    for remark in thread.remarks:
        author, words = read_remark(chapter.text[slice(*remark)])
        key = f"{chapter.file.name}:{remark[0]}"
        yield _sign(start, COMMENT_START, id=key, author=author, **{_REMARK: words, MARK: name})
    for remark in thread.remarks:
        yield _sign(end, COMMENT_END, id=f"{chapter.file.name}:{remark[0]}")


def _line_before(chapter: Syntax, offset: int) -> str:
    return chapter.prose[chapter.text.rfind("\n", 0, offset) + 1 : offset]


def _stretches(chapter: Syntax, span: Span) -> Iterator[Span]:
    """Yield the words of each block in a span, without the signs that make it a block."""
    breaks = list(_BREAK.finditer(chapter.prose, *span))
    starts = [span[0], *(found.end() for found in breaks)]
    for start, end in zip(starts, [*(found.start() for found in breaks), span[1]], strict=True):
        opens_line = not _line_before(chapter, start).strip(" \t>\0")
        if opens_line and (lead := _LEAD.match(chapter.prose, start, end)):
            start = lead.end()
            end = last.start() if (last := _ATTRIBUTES.search(chapter.prose, start, end)) else end
        is_block = opens_line and _NO_WORDS.fullmatch(chapter.text, start, end)
        joins = chapter.text[start:end] == " " and end == span[1]
        if start < end and (joins or not is_block):
            yield start, end


def spans_of_signs(tree: Element, comments: dict[str, str]) -> None:
    """Turn the signs into spans. `comments` gives each comment of the document its number."""
    # The last break that a mark holds. A paragraph behind it has no changed break of its own.
    split = ""
    for inlines, parents in list(inline_lists(tree)):
        if not isinstance(parents[-1], pf.Inline) and any(map(_holds_sign, inlines.list)):
            inlines.list, _ = _marked(inlines.list, "", comments)
            if isinstance(heading := parents[-1], pf.Header) and MARK in heading.identifier:
                _relabel(heading, tree)
            names = ["".join(getattr(inline, "classes", ())) for inline in inlines.list]
            kinds = {*names} - {split.removeprefix("paragraph-")}
            split = names[-1] if names[-1:] and names[-1].startswith("paragraph-") else ""
            split = "" if {*names[:-1]} == {split.removeprefix("paragraph-")} else split
            is_whole = len({*names}) == 1 and kinds in ({INSERTION}, {DELETION})
            if is_whole and not isinstance(parents[-2], pf.Caption):
                inlines.list.append(
                    pf.Span(classes=[f"paragraph-{kinds.pop()}", WHOLE], attributes=_READER)
                )


def _relabel(heading: pf.Header, tree: Element) -> None:
    """Give a heading the label that it had without its marks. Pandoc has made one of the signs."""
    old = (each for each in heading.content.list if not has_class(each, INSERTION))
    label = automatic_label(plain_text(list(old)))
    if all(other.identifier != label for other in find(tree, pf.Header)):
        heading.identifier = label


def _holds_sign(inline: Element) -> bool:
    if isinstance(inline, pf.Str):
        return _OPENER in inline.text
    below = getattr(inline, "content", None)
    return not isinstance(inline, pf.Note) and bool(below) and any(map(_holds_sign, below or ()))


def _marked(inlines: Inlines, state: str, comments: dict[str, str]) -> tuple[Inlines, str]:
    """Return the inlines with their spans, and the change that is still open at their end.

    A change is its kind, a space and its mark's name.
    """
    found: list[tuple[str, Element]] = []
    for inline in inlines:
        if not _holds_sign(inline):
            found.append((state, inline))
        elif isinstance(inline, pf.Str):
            for index, piece in enumerate(_SIGN.split(inline.text)):
                if index % 2 == 0:
                    found += [(state, pf.Str(piece))] * bool(piece)
                    continue
                kind, attributes = json.loads(piece)
                if kind in ("", INSERTION, DELETION):
                    state = kind and f"{kind} {attributes[MARK]}"
                    continue
                if key := attributes.get("id"):
                    number = str(_FIRST_COMMENT + len(comments))
                    attributes["id"] = comments.setdefault(key, number)
                found.append(("", pf.Span(classes=[kind], attributes=attributes)))
        else:
            before, content = state, inline.content  # type: ignore[attr-defined]
            content.list, state = _marked(content.list, state, comments)
            if isinstance(inline, pf.Quoted) and (before or state):
                opener, closer = "“”" if inline.quote_type == "DoubleQuote" else "‘’"
                inner = (("", each) for each in content.list)
                found += [(before, pf.Str(opener)), *inner, (state, pf.Str(closer))]
            else:
                found.append(("", inline))
    result: Inlines = []
    for change, group in groupby(found, lambda pair: pair[0]):
        own = [inline for _, inline in group]
        kind, _, name = change.partition(" ")
        result += (
            [pf.Span(*own, classes=[kind], attributes=_READER | {MARK: name})] if kind else own
        )
    return result, state


def write_remarks(doc: pf.Doc) -> None:
    """Put each comment's words into its span. Until then, no pass takes them for the text."""
    for span in find(doc, pf.Span):
        if has_class(span, COMMENT_START) and _REMARK in span.attributes:
            span.content.list = [pf.Str(span.attributes.pop(_REMARK))]


def is_of_mark(span: pf.Span | pf.Div) -> bool:
    """Tell whether a span was made of a mark, which has been reported as it was read."""
    return MARK in span.attributes or span.attributes == _READER
