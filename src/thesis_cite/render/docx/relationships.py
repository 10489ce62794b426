"""The links between a Word file's parts. Word calls a file with a dangling one corrupt.

Pandoc lists a note's image only for the main text, and copies a template's parts without all that
they refer to.
"""

import posixpath
from copy import deepcopy
from urllib.parse import unquote

from thesis_cite.render.docx.ooxml import Node, R, w
from thesis_cite.render.docx.package import Package

_DOCUMENT, _NOTES = "word/document.xml", "word/footnotes.xml"
# Pandoc gives out ids of its own in the main text, so a template's must differ from them.
_KEPT = "template-"
_REFERENCES = f"//@*[namespace-uri() = '{R}'][. != '']"


def references(package: Package) -> set[str]:
    """Return the ids by which the main text refers to images, headers and the like."""
    return set(package.part("document").xpath(_REFERENCES))


def fit_links(template: Package, before: set[str]) -> None:
    """Remove the links of a template's own text, and rename those that pandoc would confuse.

    `before` is what it referred to while it had its text.
    """
    links, unused = template.links(_DOCUMENT), before - references(template)
    links[:] = [link for link in links if link.get("Id") not in unused]
    for key in template.part("document").xpath(_REFERENCES):
        if key.getparent().tag not in (w("headerReference"), w("footerReference")):
            key.getparent().set(key.attrname, _KEPT + key)
            for link in _copies(links, key):
                link.set("Id", _KEPT + key)
                links.append(link)


def complete_relationships(package: Package, template: Package) -> None:
    """Add the links and parts that are referred to, and remove the parts that nothing links to."""
    reached = [""]
    for path in reached:
        links = package.links(path)
        keys = package.tree(path).xpath(_REFERENCES) if _may_refer(path) else []
        source = package.links(_DOCUMENT) if path == _NOTES else template.links(path)
        is_text = path == _DOCUMENT
        for key in sorted(set(keys) - _ids(links)):
            links.extend(_copies(source, key) if key.startswith(_KEPT) or not is_text else [])
        for link in [link for link in links if link.get("TargetMode") != "External"]:
            target = _target(path, link)
            if target not in package and target in template:
                package.copy(target, template)
                package.links(target)[:] = deepcopy(template.links(target))
            if target not in package:
                links.remove(link)
            elif target not in reached:
                reached.append(target)
        known = _ids(links)
        for key in (key for key in keys if key not in known):
            _unlink(key.getparent(), key.attrname)
    package.keep_only(reached)


def _may_refer(path: str) -> bool:
    return posixpath.dirname(path) in ("word", "word/theme") and path.endswith(".xml")


def _ids(links: Node) -> set[str]:
    return {link.get("Id") for link in links}


def _copies(links: Node, key: str) -> list[Node]:
    return [deepcopy(link) for link in links if link.get("Id") == key]


def _target(path: str, link: Node) -> str:
    target = posixpath.join("/", posixpath.dirname(path), unquote(link.get("Target", "")))
    return posixpath.normpath(target)[1:]


def _unlink(node: Node, attribute: str) -> None:
    del node.attrib[attribute]
    if not len(node) and (parent := node.getparent()) is not None:
        parent.remove(node)
