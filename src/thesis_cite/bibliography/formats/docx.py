"""Opens a Word file safely, and gives its parts as XML and its paragraphs as places."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

from thesis_cite.core.diagnostics import InputError, Place, over_limit, shorten, unreadable
from thesis_cite.core.regex import regex
from thesis_cite.core.text import display_name, read_limited

Node = Any

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
SUFFIXES = (".docx", ".docm", ".doc")
NOTE_KINDS = ("footnote", "endnote")

MOST_BYTES, MOST_XML_BYTES = 1000 * 10**6, 100 * 10**6
_SMALLER = "Compress its pictures in Word, or save its chapters as separate files."
_SAVE_AGAIN = "Open it in Word or LibreOffice, and save it again as a .docx."
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_STRICT = regex(rb'(?<="http://)purl\.oclc\.org/ooxml/(\w+)/')
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)
_COMPATIBILITY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


class Link(NamedTuple):
    """A relationship. Its target is a part's name, unless it is external."""

    kind: str
    target: str
    is_external: bool


class WordFile:
    """Each part is parsed once. A caller may change the XML, and the file stays as it is."""

    def __init__(self, path: Path) -> None:
        """Raises InputError for a file that is damaged, encrypted or too large."""
        self.path, self.whole = path, Place(display_name(path))
        data = read_limited(path, self.whole, MOST_BYTES, _SMALLER)
        if data.startswith(_COMPOUND_FILE):
            message = "the file has a password, or is in the format of Word 97"
            raise unreadable(self.whole, message, "Save it as a .docx without a password.")
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(data))
        except _ZIP_ERRORS:
            raise self.damaged("it is no complete zip archive") from None
        self._members = {member.filename.lower(): member for member in self._archive.infolist()}
        # zipfile never gives more of a member than this size.
        if sum(member.file_size for member in self._members.values()) > MOST_BYTES:
            message = f"the file unpacks to more than {MOST_BYTES // 10**6:,} MB"
            raise over_limit(self.whole, message, _SMALLER)
        self._parsed: dict[str, Node] = {}
        self._xml_bytes = 0
        self.main = next(self.targets("officeDocument", ""), "word/document.xml")
        document = self.xml(self.main)
        self.body: Node = None if document is None else document.find(f"{W}body")
        if self.body is None:
            raise self.damaged("it holds no Word document")
        self.notes: dict[tuple[str, str], Node] = {
            (kind, note.get(f"{W}id")): note
            for kind in NOTE_KINDS
            for root in self.related(f"{kind}s")
            for note in root.iter(W + kind)
        }
        self.places: dict[Node, Place] = {}
        """A place's line counts the paragraphs with text. A note has that of its mark."""
        self.stories: list[Node] = [self.body]
        """The body, and each note that has a mark."""
        self.marks: dict[Node, list[Node]] = {}
        """The marks of each note."""
        self._number_paragraphs()

    def damaged(self, reason: str) -> InputError:
        return unreadable(self.whole, f"this Word file cannot be read: {reason}", _SAVE_AGAIN)

    def read(self, name: str) -> bytes | None:
        if (member := self._members.get(name.lower())) is None:
            return None
        try:
            with self._archive.open(member) as stream:
                return stream.read(member.file_size)
        except _ZIP_ERRORS:
            raise self.damaged(f"its part {name} is damaged or encrypted") from None

    def xml(self, name: str) -> Node | None:
        if name not in self._parsed and (member := self._members.get(name.lower())):
            self._xml_bytes += member.file_size
            if self._xml_bytes > MOST_XML_BYTES:
                message = f"the file's text unpacks to more than {MOST_XML_BYTES // 10**6} MB"
                raise over_limit(self.whole, message, "Save its chapters as separate files.")
            data = _STRICT.sub(rb"schemas.openxmlformats.org/\1/2006/", self.read(name) or b"")
            try:
                self._parsed[name] = _without_alternatives(parse_xml(data))
            except ValueError as error:
                raise self.damaged(f"its part {name} {error}") from None
        return self._parsed.get(name)

    def links(self, part: str) -> dict[str, Link]:
        """Return a part's relationships by their IDs."""
        root, links = self.xml(links_name(part)), {}
        for node in () if root is None else root:
            target, is_external = node.get("Target", ""), node.get("TargetMode") == "External"
            if not is_external:
                joined = posixpath.join("/", posixpath.dirname(part), unquote(target))
                target = posixpath.normpath(joined).lstrip("/")
            kind = node.get("Type", "").rpartition("/")[2]
            links[node.get("Id")] = Link(kind, target, is_external)
        return links

    def targets(self, kind: str, part: str | None = None) -> Iterator[str]:
        """Yield the names of the parts of a kind that the document, or another part, links to."""
        links = self.links(self.main if part is None else part).values()
        return (link.target for link in links if link.kind == kind and not link.is_external)

    def related(self, kind: str) -> list[Node]:
        return [root for name in self.targets(kind) if (root := self.xml(name)) is not None]

    def part_of(self, node: Node) -> str:
        root = node.getroottree().getroot()
        return next((name for name, tree in self._parsed.items() if tree is root), self.main)

    def note_of(self, mark: Node) -> Node | None:
        kind = mark.tag.removeprefix(W).removesuffix("Reference")
        return self.notes.get((kind, mark.get(f"{W}id")))

    def place_of(self, node: Node) -> Place:
        around = (node, *node.iterancestors(), *node.iter(f"{W}p"))
        return next((self.places[each] for each in around if each in self.places), self.whole)

    @cached_property
    def properties(self) -> dict[str, str]:
        """The custom properties. Add-ins cut a long value into `NAME_1`, `NAME_2` and so on."""
        root = self.xml("docProps/custom.xml")
        pieces = []
        for node in () if root is None else root:
            cut = re.fullmatch(r"(?s)(.*?)(?:_(\d{1,6}))?", node.get("name", ""))
            assert cut
            pieces.append((cut[1], int(cut[2] or 0), "".join(node.itertext())))
        values: dict[str, str] = {}
        for name, _, text in sorted(pieces):
            values[name] = values.get(name, "") + text
        return values

    def pack(self, parts: Mapping[str, Node | bytes]) -> bytes:
        """Return an archive of these parts alone."""
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, part in parts.items():
                data = part if isinstance(part, bytes) else etree.tostring(part, encoding="utf-8")
                archive.writestr(name, data)
        return buffer.getvalue()

    def _number_paragraphs(self) -> None:
        number = 0
        for paragraph in self.body.iter(f"{W}p"):
            excerpt = shorten(own_text(paragraph), 200)
            number += bool(excerpt)
            self.places[paragraph] = Place(self.whole.file, max(number, 1), excerpt=excerpt)
        for mark in self.body.iter(*(f"{W}{kind}Reference" for kind in NOTE_KINDS)):
            if (note := self.note_of(mark)) is None:
                continue
            self.marks.setdefault(note, []).append(mark)
            if note not in self.places:
                excerpt = shorten(" ".join(map(own_text, note.iter(f"{W}p"))), 200)
                self.places[note] = Place(self.whole.file, self.place_of(mark).line, None, excerpt)
                self.stories.append(note)


def links_name(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def parse_xml(data: bytes) -> Node:
    """Parse XML that has no DTD. Raises ValueError, whose message continues "it …"."""
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        root: Node = etree.fromstring(data, parser)
    except etree.XMLSyntaxError:
        raise ValueError("is not well-formed XML") from None
    if root.getroottree().docinfo.doctype:
        raise ValueError("declares XML entities, which Word never does")
    return root


def _without_alternatives(root: Node) -> Node:
    """Keep one of the forms in which Word saves a thing: a shape as such, else the older form."""
    for forms in list(root.iter(f"{_COMPATIBILITY}AlternateContent")):
        shapes = [form for form in forms if form.get("Requires", "").startswith("wp")]
        if (parent := forms.getparent()) is not None and len(forms):
            index = parent.index(forms)
            parent[index : index + 1] = list(shapes[0] if shapes else forms[-1])
    return root


def text_of(node: Node) -> str:
    """Return what one child of a run prints."""
    return (node.text or "") if node.tag == f"{W}t" else _SIGNS.get(node.tag.removeprefix(W), "")


def contents(node: Node) -> Iterator[Node]:
    """Yield what the runs below a node hold, without what is deleted or in a text box."""
    for child in node:
        if child.tag == f"{W}r":
            yield from (item for item in child if item.tag != f"{W}rPr")
        elif child.tag not in (f"{W}del", f"{W}moveFrom", f"{W}pPr"):
            yield from contents(child)


def own_text(paragraph: Node) -> str:
    return "".join(map(text_of, contents(paragraph)))
