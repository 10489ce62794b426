"""Finds what a program has filled in: fields, and the controls and bookmarks of add-ins."""

from dataclasses import dataclass, field

from thesis_cite.bibliography.formats.docx import Node, W, WordFile, text_of
from thesis_cite.core.regex import regex

_ARGUMENT = regex(r'"((?:\\"|[^"])*)"|(\\.|[^\s"\\]+)')
_CONTROLS = regex(r"MENDELEY_(?:CITATION|BIBLIOGRAPHY)")


@dataclass(eq=False)
class Field:
    start: Node
    code: str = ""
    data: str = ""
    """In base64. EndNote puts a long code there."""
    result: list[Node] = field(default_factory=list)
    """What its runs hold: texts, tabs, pictures and marks of notes."""
    parent: "Field | None" = None
    is_in_code: bool = False

    @property
    def shown(self) -> str:
        return "".join(map(text_of, self.result))

    @property
    def arguments(self) -> list[str]:
        """The words of the code, from the field's name on, without quotation marks."""
        return [quoted or bare for quoted, bare in _ARGUMENT.findall(self.code)]

    @property
    def name(self) -> str:
        return "".join(self.code.split(maxsplit=1)[:1]).upper()

    @property
    def is_deleted(self) -> bool:
        return any(True for _ in self.start.iterancestors(f"{W}del", f"{W}moveFrom"))


def find_fields(file: WordFile) -> list[Field]:
    """Return the fields of the body and the notes in reading order, an outer before an inner."""
    finder = _Finder(file)
    finder.read_story(file.body)
    return finder.found


class _Finder:
    def __init__(self, file: WordFile) -> None:
        self._file = file
        self._open: list[Field] = []
        self._seen: set[Node] = set()
        self.found: list[Field] = []

    def read_story(self, story: Node) -> None:
        """Read the body, a note or a text box. A field that does not end in it is none."""
        if story not in self._seen:
            self._seen.add(story)
            outer, self._open = self._open, []
            self._read(story)
            for unclosed in self._open:
                unclosed.code, unclosed.result = "", []
            self._open = outer

    def _read(self, node: Node) -> None:
        for child in node:
            if child.tag == f"{W}r":
                for item in child:
                    self._read_item(item)
            elif child.tag == f"{W}bookmarkEnd":
                self._close(f"{W}bookmarkStart", child.get(f"{W}id"))
            elif code := self._code_of(child):
                self._begin(child, code)
                if child.tag != f"{W}bookmarkStart":
                    self._read(child)
                    self._close(child.tag)
            elif child.tag != f"{W}pPr":
                self._read(child)

    def _code_of(self, node: Node) -> str:
        if node.tag == f"{W}sdt" and (tag := node.find(f"{W}sdtPr/{W}tag")) is not None:
            return str(tag.get(f"{W}val")) if _CONTROLS.match(tag.get(f"{W}val", "")) else ""
        name = node.get(f"{W}name", "") if node.tag == f"{W}bookmarkStart" else ""
        if name.startswith(("ZOTERO_BREF_", "Mendeley_Bookmark_")):
            return self._file.properties.get(name, "ZOTERO_ITEM")
        return str(node.get(f"{W}instr", "")) if node.tag == f"{W}fldSimple" else ""

    def _read_item(self, item: Node) -> None:
        inner = self._open[-1] if self._open else None
        step = item.get(f"{W}fldCharType") if item.tag == f"{W}fldChar" else None
        if step == "begin":
            inner = self._begin(item, "")
            inner.is_in_code = True
        elif step == "separate" and inner:
            inner.is_in_code = False
        elif step == "end":
            self._close(f"{W}fldChar")
        elif item.tag in (f"{W}instrText", f"{W}delInstrText"):
            if inner and inner.is_in_code and (item.tag == f"{W}instrText" or inner.is_deleted):
                inner.code += item.text or ""
        elif item.tag not in (f"{W}rPr", f"{W}fldChar", f"{W}fldData"):
            for each in self._open:
                each.result.append(item)
            self._read_below(item)
        for data in item.iter(f"{W}fldData") if step or item.tag == f"{W}fldData" else ():
            for each in self._open[-2:]:
                each.data = each.data or data.text or ""

    def _read_below(self, item: Node) -> None:
        if item.tag.endswith("noteReference") and (note := self._file.note_of(item)) is not None:
            self.read_story(note)
        for box in item.iter(f"{W}txbxContent"):
            self.read_story(box)

    def _begin(self, start: Node, code: str) -> Field:
        self._open.append(Field(start, code, parent=self._open[-1] if self._open else None))
        self.found.append(self._open[-1])
        return self._open[-1]

    def _close(self, tag: str, key: str | None = None) -> None:
        for each in reversed(self._open):
            if each.start.tag == tag and key in (None, each.start.get(f"{W}id")):
                self._open.remove(each)
                return
