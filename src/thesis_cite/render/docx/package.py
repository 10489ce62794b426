"""A DOCX file as its parts."""

import io
import posixpath
import zipfile

from lxml import etree

from thesis_cite.render.docx.ooxml import Node, R, put_in_order, w

_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"
_RELATIONSHIPS = "word/_rels/document.xml.rels"
_PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True)


class Package:
    def __init__(self, data: bytes) -> None:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            self._files = {name: archive.read(name) for name in archive.namelist()}
        self._trees: dict[str, Node] = {}

    def tree(self, path: str) -> Node:
        """Changes to it are saved."""
        if path not in self._trees:
            self._trees[path] = etree.fromstring(self._files[path], _PARSER)
        return self._trees[path]

    def part(self, name: str) -> Node:
        return self.tree(f"word/{name}.xml")

    @property
    def body(self) -> Node:
        return self.part("document").find(w("body"))

    @property
    def stories(self) -> tuple[Node, Node]:
        """All that holds the writer's text."""
        return self.body, self.part("footnotes")

    def related(self, key: str) -> Node:
        """The part to which the document refers by this id."""
        targets = {n.get("Id"): n.get("Target") for n in self.tree(_RELATIONSHIPS)}
        return self.tree(posixpath.join("/word", targets[key])[1:])

    def add(self, kind: str, root: Node) -> str:
        """A header or a footer. Returns the id by which the document refers to it."""
        names = (f"{kind}{serial}.xml" for serial in range(1, len(self._files) + 2))
        name = next(name for name in names if f"word/{name}" not in self._files)
        self._files[f"word/{name}"], self._trees[f"word/{name}"] = b"", root
        key = f"rId-{name.removesuffix('.xml')}"
        types = self.tree("[Content_Types].xml")
        _append(types, "Override", PartName=f"/word/{name}", ContentType=_TYPE.format(kind))
        relationships = self.tree(_RELATIONSHIPS)
        _append(relationships, "Relationship", Id=key, Type=f"{R}/{kind}", Target=name)
        return key

    def save(self) -> bytes:
        """The same bytes for the same parts, at any time and on any system."""
        for path, root in self._trees.items():
            put_in_order(root)
            self._files[path] = etree.tostring(
                root, xml_declaration=True, encoding="UTF-8", standalone=True
            )
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for path, data in self._files.items():
                entry = zipfile.ZipInfo(path)
                entry.create_system = 0
                archive.writestr(entry, data, zipfile.ZIP_DEFLATED, 3)
        return buffer.getvalue()


def _append(parent: Node, name: str, **attributes: str) -> None:
    etree.SubElement(parent, f"{{{etree.QName(parent).namespace}}}{name}", attributes)
