"""A Word file as tokens: its old and its new text together, and its comments."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import accumulate, groupby

from thesis_cite.bibliography.formats.docx import Node, R, W, WordFile, own_text, text_of
from thesis_cite.bibliography.formats.docx_citations import Citation, Citations, is_reference_list
from thesis_cite.bibliography.formats.docx_fields import Field
from thesis_cite.conversion.word.changes import DELETING, INSERTING
from thesis_cite.conversion.word.styles import is_on
from thesis_cite.core.regex import regex
from thesis_cite.review.tokens import (
    BREAK,
    DELETED,
    END_OF_NOTE,
    FORMULA,
    INSERTED,
    NOTE,
    PICTURE,
    SPACE,
    TOKEN,
    UNSEEN,
)
from thesis_cite.writers.docx.ooxml import M, value_of
from thesis_cite.writers.docx.replies import W14, W15
from thesis_cite.writers.docx.returning import CITATION_BOOKMARK

_STATES = dict.fromkeys(INSERTING, INSERTED) | dict.fromkeys(DELETING, DELETED)
_PICTURES = (f"{W}drawing", f"{W}pict", f"{W}object")
_LOOKS = {"i": "italic", "b": "bold", "u": "underlined", "highlight": "highlighted"}
_LOOKS |= dict.fromkeys(("strike", "dstrike"), "struck out")
# The letters of the font Symbol, from "A".
_GREEK = "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ"
_SYMBOLS = dict(enumerate(_GREEK, ord("A")))
_SYMBOLS |= dict(zip(b"\xa3\xa5\xac\xae\xb0\xb1\xb3\xb4\xb9\xbb", "≤∞←→°±≥×≠≈", strict=True))
_STYLED = {"Emphasis": "italic", "Strong": "bold"}
# Word fills these in anew, so a difference in them is nobody's change.
_REFRESHED = ("TOC", "INDEX", "PAGEREF", "PAGE", "DATE")
_HEADING = regex(r"heading ?([1-9])")


class Kind(Enum):
    CITATION = auto()
    NUMBER = auto()
    FORMULA = auto()
    CODE = auto()
    PICTURE = auto()
    LIST = auto()
    """An entry of the reference list."""
    REFRESHED = auto()


@dataclass(eq=False)
class Whole:
    """Text that the build has made of one marker or one piece of markup, or of nothing."""

    kind: Kind


@dataclass(eq=False)
class Paragraph:
    node: Node
    style: str
    level: int
    """A heading's level, or 0."""
    is_item: bool
    row: Node | None


@dataclass(slots=True, eq=False)
class Word:
    """A token of a Word file."""

    text: str
    paragraph: Paragraph
    state: str = ""
    author: str = ""
    whole: Whole | None = None
    look: frozenset[str] = frozenset()
    link: str = ""
    comments: tuple[str, ...] = ()
    """The IDs of the comments on it."""
    in_note: bool = False
    key: str = ""
    """What it is compared by."""
    citation: Citation | None = None
    """What a reference manager's field cites, if nobody has typed into it. It is one token."""


@dataclass(frozen=True)
class Comment:
    author: str
    text: str
    is_format: bool = False
    """Whether it tells of a tracked change of formatting, and is no comment in the file."""
    parent: str = ""
    """The ID of the comment that it answers."""

    @classmethod
    def of_format(cls, what: str, author: str = "") -> "Comment":
        return cls(author, f"Formatted: {what}.", is_format=True)


@dataclass
class WordText:
    words: list[Word]
    comments: dict[str, Comment]
    citations: Citations

    def extents(self) -> dict[str, list[int]]:
        """Return the tokens of each comment. Those of a reply are those of what it answers."""
        found: dict[str, list[int]] = {key: [] for key in self.comments}
        for index, word in enumerate(self.words):
            for key in word.comments:
                found.setdefault(key, []).append(index)
        for key, comment in self.comments.items():
            found[key] = found.get(comment.parent) or found[key]
        return found

    def before_changes(self) -> "WordText":
        """Return the text as it was before the tracked changes."""
        old = (replace(word, state="") for word in self.words if word.state != INSERTED)
        words: list[Word] = []
        for word in old:
            last = words[-1] if words else None
            joined = last.text + word.text if last and last.whole is word.whole else ""
            if last and joined and BREAK not in joined and TOKEN.fullmatch(joined):
                last.text, last.key = joined, _key(joined)
            else:
                words.append(word)
        return replace(self, words=words, comments={})


def read_word_text(file: WordFile) -> WordText:
    reader = _Reader(file)
    words = reader.story(file.body, "", "")
    nodes = [node for root in file.related("comments") for node in root.iterfind(f"{W}comment")]
    parents = reader.parents | _parents(file, nodes)
    comments = {
        node.get(f"{W}id"): Comment(
            node.get(f"{W}author", ""),
            " ".join(" ".join(map(_remark, node.iter(f"{W}p"))).split()),
            parent=parents.get(node.get(f"{W}id"), ""),
        )
        for node in nodes
    }
    return WordText(words, comments | reader.formats, reader.citations)


def _remark(paragraph: Node) -> str:
    """Return the text of a comment's paragraph, with its symbols and the signs of its formulas."""
    items = (item for run in paragraph.iter(f"{W}r", f"{M}r") for item in run)
    kept = (item for item in items if item.tag != f"{W}delText")
    return "".join(item.text or "" if item.tag == f"{M}t" else _printed(item) for item in kept)


def _parents(file: WordFile, comments: Sequence[Node]) -> dict[str, str]:
    """Return the comment that each reply answers. Word names both by their last paragraphs."""
    ids = {p.get(f"{W14}paraId"): c.get(f"{W}id") for c in comments for p in c.iter(f"{W}p")}
    ids.pop(None, None)
    entries = (entry for root in file.related("commentsExtended") for entry in root)
    pairs = ((entry.get(f"{W15}paraId"), entry.get(f"{W15}paraIdParent")) for entry in entries)
    return {ids[own]: ids[parent] for own, parent in pairs if own in ids and parent in ids}


def shown(words: Iterable[Word]) -> str:
    """Return tokens as a reader would quote them."""
    names = {BREAK: " ¶ ", NOTE: " [note: ", END_OF_NOTE: "]"}
    text = "".join(names.get(word.text, word.text) for word in words)
    return " ".join(text.replace(PICTURE, "[picture]").replace(FORMULA, "").split())


def _key(text: str) -> str:
    if text.startswith(FORMULA):  # LibreOffice saves a formula anew, with other signs
        return FORMULA + "".join(sorted(filter(str.isalnum, unicodedata.normalize("NFKC", text))))
    return SPACE if text.isspace() and text != BREAK else text.replace("‑", "-")


@dataclass
class _Story:
    """The body or a note, while it is read."""

    is_note: bool
    words: list[Word] = field(default_factory=list)
    pieces: list[Word] = field(default_factory=list)
    """The texts of runs that are not yet cut into tokens."""
    ended: tuple[Node, str, str] | None = None
    """The last paragraph, with the state and the author of its break."""


class _Reader:
    def __init__(self, file: WordFile) -> None:
        self._file, self.citations = file, Citations(file)
        self._links = {part: file.links(part) for part in (file.main, *file.targets("footnotes"))}
        self._names = {
            style.get(f"{W}styleId"): (value_of(style, "name") or "").lower()
            for root in file.related("styles")
            for style in root.iter(f"{W}style")
        }
        self._wholes: dict[Node, Whole] = {}
        self._cited: dict[Node, Citation] = {}
        self._targets: dict[Node, str] = {}
        for each in self.citations.fields:
            self._enter_field(each)
        self._bookmark: tuple[str, Whole] | None = None
        self._around: Whole | None = None
        self._comments: tuple[str, ...] = ()
        self._seen: set[str] = set()
        self._waiting: tuple[str, ...] = ()
        self._last_mark = ""
        """The comment whose mark was read last, if no text has followed."""
        self.formats: dict[str, Comment] = {}
        self.parents: dict[str, str] = {}

    def _enter_field(self, each: Field) -> None:
        if each.name == "HYPERLINK" and "\\l" not in each.arguments:
            # Word saves a link that was inserted with tracking as a field.
            self._targets |= dict.fromkeys(each.result, "".join(each.arguments[1:2]))
            return
        kind = Kind.REFRESHED if each.name in _REFRESHED or is_reference_list(each) else Kind.NUMBER
        whole = Whole(kind)
        if citation := self.citations.by_field.get(each):
            is_intact = " ".join(each.shown.split()) == " ".join(citation.printed.split())
            if citation.is_bound and (is_intact or not citation.printed):
                self._cited |= dict.fromkeys(each.result, citation)
            whole = Whole(Kind.CITATION)
        link = next(each.start.iterancestors(f"{W}hyperlink"), None)
        for item in [*each.result, *(() if link is None else link.iter(f"{W}t", f"{W}delText"))]:
            self._wholes.setdefault(item, whole)

    def story(self, root: Node, state: str, author: str) -> list[Word]:
        story = _Story(is_note=root is not self._file.body)
        self._blocks(root, story, state, author, None)
        return story.words

    def _blocks(self, node: Node, story: _Story, state: str, author: str, row: Node) -> None:
        for child in node:
            if child.tag == f"{W}p":
                self._paragraph(child, story, state, author, row)
            elif child.tag == f"{W}tr":
                own = _tracked(child.iterfind(f"{W}trPr/*"), state, author)
                self._blocks(child, story, *own, child)
            elif not self._edge(child, story):
                self._blocks(child, story, *_tracked([child], state, author), row)

    def _paragraph(self, node: Node, story: _Story, state: str, author: str, row: Node) -> None:
        key = value_of(node, "pPr/pStyle") or ""
        name = self._names.get(key, key.lower())
        heading = _HEADING.fullmatch(name)
        is_item = value_of(node, "pPr/numPr/numId") not in (None, "0") or name.startswith("list ")
        style = "body text" if name in ("", "normal", "first paragraph") else name
        own = Paragraph(
            node, style, int(heading[1]) if heading else 0, is_item and not heading, row
        )
        opened = state, author
        if story.ended and story.ended[0].getparent() is node.getparent():
            opened = story.ended[1:]
        if story.ended or not story.is_note:
            self._add(story, Word(BREAK, own, *opened, self._around, in_note=story.is_note))
        first, outer = len(story.words), self._around
        if kind := {"bibliography": Kind.LIST, "source code": Kind.CODE}.get(name):
            self._around = Whole(kind)
        self._inlines(node, story, Word("", own, state, author, in_note=story.is_note))
        self._cut(story)
        self._around = outer
        closed = _tracked(node.iterfind(f"{W}pPr/{W}rPr/*"), state, author)
        story.ended = node, *closed
        words = story.words
        while opened[0] == state and len(words) > first and words[first].key == SPACE:
            del words[first]
        while closed[0] == state and len(words) > first and words[-1].key == SPACE:
            words.pop()
        for change in node.iterfind(f"{W}pPr/{W}pPrChange"):
            if not state and value_of(change, "pPr/pStyle") != (key or None):
                remark = self._format(change, f"the paragraph's style is now {name or 'normal'}")
                for word in words[first : first + 1]:
                    word.comments += remark

    def _inlines(self, node: Node, story: _Story, model: Word) -> None:
        for child in node:
            if child.tag == f"{W}r":
                self._run(child, story, model)
            elif child.tag == f"{M}oMath":
                self._formula(child, story, model)
            elif child.tag == f"{W}hyperlink":
                links = self._links.get(self._file.part_of(child), {})
                link = links.get(child.get(f"{R}id", ""))
                self._inlines(child, story, replace(model, link=link.target if link else ""))
            elif child.tag in _STATES:
                state, author = _tracked([child], model.state, model.author)
                self._inlines(child, story, replace(model, state=state, author=author))
            elif child.tag != f"{W}pPr" and not self._edge(child, story):
                self._inlines(child, story, model)

    def _edge(self, node: Node, story: _Story) -> bool:
        """Read the start or the end of a citation or a comment. Tell whether the node is a mark."""
        name, key = node.tag.removeprefix(W), node.get(f"{W}id")
        if name == "bookmarkStart":
            if node.get(f"{W}name", "").startswith(CITATION_BOOKMARK) and not self._bookmark:
                self._bookmark = key, Whole(Kind.CITATION)
        elif name == "bookmarkEnd":
            self._bookmark = None if self._bookmark and self._bookmark[0] == key else self._bookmark
        elif name == "commentRangeStart":
            self._comments += (key,)
        elif name in ("commentRangeEnd", "commentReference"):
            self._comments = tuple(other for other in self._comments if other != key)
            if key not in self._seen:
                self._seen.add(key)
                self._put_at_point(key, story)
            self._last_mark = key
        else:
            return False
        return True

    def _put_at_point(self, key: str, story: _Story) -> None:
        """Give a comment that is on no words the one before it, or else the one behind it."""
        if self._last_mark:  # this is how LibreOffice saves a reply
            self.parents[key] = self._last_mark
        last = next(reversed(story.pieces or story.words), None)
        if last is None or last.text == BREAK:
            self._waiting += (key,)
        elif story.pieces and (at := len(last.text.rstrip()) - 1) > 0:
            story.pieces.append(replace(last, text=last.text[at:], comments=(*last.comments, key)))
            last.text = last.text[:at]
        else:
            last.comments += (key,)

    def _piece(self, model: Word, text: str, whole: Whole | None = None) -> Word:
        comments = (*model.comments, *self._comments, *self._waiting)
        self._waiting, self._last_mark = (), ""
        self._seen.update(comments)
        outer = self._around or (self._bookmark[1] if self._bookmark else None)
        return replace(model, text=text, whole=outer or whole, comments=comments)

    def _run(self, run: Node, story: _Story, model: Word) -> None:
        code = None
        if (properties := run.find(f"{W}rPr")) is not None and len(properties):
            model = replace(model, look=_look_of(properties))
            code = Whole(Kind.CODE) if value_of(properties, "rStyle") == "VerbatimChar" else None
            if (change := properties.find(f"{W}rPrChange")) is not None and not model.state:
                model.comments = self._format(
                    change, describe_looks(_earlier_look(change), model.look)
                )
        if len(model.state) > 1:  # one reader has deleted what another inserted
            run = run.findall(f"{W}commentReference")
        for item in run:
            whole = self._wholes.get(item)
            if whole and properties is not None and properties.find(f"{W}vanish") is not None:
                continue  # LibreOffice takes a hidden number out of an entry for the contents
            if item.tag in _PICTURES:
                boxed = " ".join(map(own_text, item.iter(f"{W}p")))
                piece = self._piece(model, PICTURE + boxed, Whole(Kind.PICTURE))
                piece.comments += tuple(m.get(f"{W}id") for m in item.iter(f"{W}commentReference"))
                self._add(story, piece)
            elif item.tag.endswith("noteReference"):
                self._note(item, story, self._piece(model, NOTE, whole))
            elif text := _printed(item):
                last = story.pieces[-1].whole if story.pieces else None
                code = last if code and last and last.kind is Kind.CODE else code
                story.pieces.append(self._piece(model, text.replace("\n", " "), whole or code))
                story.pieces[-1].citation = self._cited.get(item)
                story.pieces[-1].link = self._targets.get(item, model.link)
            elif item.tag == f"{W}commentReference":
                self._edge(item, story)

    def _format(self, change: Node, what: str) -> tuple[str, ...]:
        comment = Comment.of_format(what, change.get(f"{W}author", ""))
        last = next(reversed(self.formats), "")
        # The runs of one stretch follow each other.
        before = change.getparent().getparent().getprevious()
        goes_on = before is not None and before.find(f"{W}rPr/{W}rPrChange") is not None
        if not (goes_on and self.formats.get(last) == comment):
            self.formats[last := f"format {len(self.formats)}"] = comment
        return (last,)

    def _note(self, mark: Node, story: _Story, opener: Word) -> None:
        note = self._file.note_of(mark)
        if note is None or story.is_note:
            return
        self._add(story, opener)
        outer = self._around, self._bookmark, self._comments
        self._around, self._bookmark, self._comments = opener.whole, None, ()
        story.words += self.story(note, opener.state, opener.author)
        self._around, self._bookmark, self._comments = outer
        self._add(story, replace(opener, text=END_OF_NOTE))

    def _formula(self, formula: Node, story: _Story, model: Word) -> None:
        for mark in formula.iter(f"{W}commentRangeStart"):
            self._edge(mark, story)
        author, texts = model.author, {"": "", INSERTED: "", DELETED: ""}
        for text in formula.iter(f"{M}t"):
            state, name = _tracked(text.iterancestors(*_STATES), "", "")
            author = name or author
            for view in (view for view in (INSERTED, DELETED) if state in ("", view)):
                texts[view] += text.text or ""
        views = [DELETED, INSERTED] if texts[INSERTED] != texts[DELETED] else [DELETED]
        for view in (view for view in views if texts[view]):
            piece = self._piece(model, FORMULA + texts[view], Whole(Kind.FORMULA))
            piece.state = model.state or (view if views[1:] else "")
            self._add(story, replace(piece, author=author))
        for mark in formula.iter(f"{W}commentRangeEnd", f"{W}commentReference"):
            self._edge(mark, story)

    def _add(self, story: _Story, word: Word) -> None:
        self._cut(story)
        word.key = _key(word.text)
        story.words += [word] * (len(word.state) < 2)

    def _cut(self, story: _Story) -> None:
        """Cut the pieces into tokens. A word may be in several runs."""
        pieces, story.pieces = story.pieces, []
        for (*_, citation), group in groupby(pieces, lambda p: (p.state, p.whole, p.citation)):
            own = list(group)
            story.words += [self._as_one(own, citation)] if citation else _tokens(own)

    def _as_one(self, pieces: Sequence[Word], citation: Citation) -> Word:
        """Compare a reference manager's citation by what it cites, however it is printed."""
        works = self.citations.works
        cited = [
            (
                works[item.work or 0].csl.get("title"),
                item.locator,
                item.prefix,
                item.suffix,
                item.mode,
            )
            for item in citation.items
        ]
        text, comments = "".join(p.text for p in pieces), {c: 0 for p in pieces for c in p.comments}
        return replace(pieces[0], text=text, comments=tuple(comments), key=repr(cited))


def _printed(item: Node) -> str:
    """Return what one child of a run prints, be it deleted or a symbol."""
    if item.tag == f"{W}sym":
        code = re.fullmatch(r"(?i)[0-9a-f]{0,2}([0-9a-f]{2})", item.get(f"{W}char", ""))
        is_known = code and item.get(f"{W}font") == "Symbol"
        return _SYMBOLS.get(int(code[1], 16) if code and is_known else 0, "\ufffd")
    if item.tag == f"{W}ruby":
        return "".join(map(own_text, item.iterfind(f"{W}rubyBase")))
    return (item.text or "") if item.tag == f"{W}delText" else text_of(item)


def _tokens(pieces: Sequence[Word]) -> list[Word]:
    texts = [unicodedata.normalize("NFC", piece.text.translate(UNSEEN)) for piece in pieces]
    ends = list(accumulate(map(len, texts)))
    is_commented = any(piece.comments for piece in pieces)
    words = []
    for found in TOKEN.finditer("".join(texts)):
        own = pieces[first := bisect_right(ends, found.start())]
        comments = own.comments
        if is_commented:
            touched = pieces[first : bisect_left(ends, found.end()) + 1]
            comments = tuple({key: 0 for piece in touched for key in piece.comments})
        fields = own.paragraph, own.state, own.author, own.whole, own.look, own.link
        words.append(Word(found[0], *fields, comments, own.in_note, _key(found[0])))
    return words


def _tracked(marks: Iterable[Node], state: str, author: str) -> tuple[str, str]:
    """Add tracked changes to a state. What one reader inserted and another deleted has both."""
    for mark in marks:
        if (own := _STATES.get(mark.tag)) and own not in state:
            state, author = state + own, mark.get(f"{W}author", "")
    return state, author


def _look_of(properties: Node) -> frozenset[str]:
    look = {_STYLED.get(value_of(properties, "rStyle") or "")}
    for tag, name in _LOOKS.items():
        if (node := properties.find(W + tag)) is not None:
            value = node.get(f"{W}val", "1")
            look.add(name if is_on(value) and value != "none" else None)
    position = value_of(properties, "vertAlign")
    return frozenset(filter(None, {*look, position if position != "baseline" else None}))


def _earlier_look(change: Node) -> frozenset[str]:
    return frozenset().union(*map(_look_of, change.iterfind(f"{W}rPr")))


def describe_looks(old: frozenset[str], new: frozenset[str]) -> str:
    changed = [*sorted(new - old), *(f"not {name}" for name in sorted(old - new))]
    return ", ".join(changed) or "another font, size or colour"
