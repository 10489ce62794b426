"""Word files as the archives that they are."""

import io
import posixpath
import zipfile

from lxml import etree

R = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def parts_in(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def archive_of(parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def targets_of(parts, name):
    """What each of a part's relationships leads to: bytes, an address, or None."""
    folder, file = posixpath.split(name)
    links = etree.fromstring(parts.get(posixpath.join(folder, "_rels", f"{file}.rels"), "<x/>"))
    return {
        link.get("Id"): link.get("Target")
        if link.get("TargetMode") == "External"
        else parts.get(posixpath.normpath(posixpath.join("/", folder, link.get("Target")))[1:])
        for link in links
    }


def dangling_links(path):
    """The references that lead nowhere, and the parts that have no content type."""
    parts = parts_in(path.read_bytes())
    types = etree.fromstring(parts.pop("[Content_Types].xml"))
    typed = {node.get("PartName") or node.get("Extension") for node in types}
    faults = [name for name in parts if not {f"/{name}", name.rpartition(".")[2]} & typed]
    for name in (name for name in parts if name.endswith(".xml")):
        targets = targets_of(parts, name)
        used = etree.fromstring(parts[name]).xpath(f"//@*[namespace-uri() = '{R}']")
        faults += [f"{name}: {key}" for key in (*used, *targets) if targets.get(key) is None]
    return faults
