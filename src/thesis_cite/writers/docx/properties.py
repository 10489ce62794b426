"""Writes the file's settings and properties."""

from collections.abc import Collection

from lxml import etree

from thesis_cite.core.regex import regex
from thesis_cite.writers.docx.footnotes import note_numbering
from thesis_cite.writers.docx.ooxml import Node, W, legal, merge, remove, w
from thesis_cite.writers.docx.package import Package
from thesis_cite.writers.job import Job
from thesis_cite.writers.parts import Title
from thesis_cite.writers.review import accepted_text

_DUBLIN_CORE = "http://purl.org/dc/elements/1.1/"
_TYPES = "http://schemas.openxmlformats.org/officeDocument/2006/docPropsVTypes"
_CUSTOM = "{D5CDD505-2E9C-101B-9397-08002B2CF9AE}"
# Without it, Word opens the file in its compatibility mode.
_MODE = {
    "_name": "compatibilityMode",
    "_uri": "http://schemas.microsoft.com/office/word",
    "_val": 15,
}
_HOLDS_TEXT = regex(r"word/(?:document|footnotes|header\w*|footer\w*)\.xml")
_FIELDS: Node = etree.XPath(
    "//w:instrText/text() | //w:fldSimple/@w:instr | //w:dataBinding/@w:xpath", namespaces={"w": W}
)
# A field's code, or the path to which a content control is bound.
_PROPERTY = regex(r'(?i)DOCPROPERTY\s+(?:"([^"]*)"|([\w.-]+))|Properties\[1\]/\w+:(\w+)')


def write_settings(job: Job, package: Package, *, is_own: bool) -> None:
    settings = package.part("settings")
    # It would tell Word that spelling and grammar have been checked.
    remove(settings, "proofState", "footnotePr")
    remove(settings, "endnotePr")  # it names notes of the template, which pandoc does not copy
    notes = package.part("footnotes")
    separators = [{"_id": note.get(w("id"))} for note in notes if note.get(w("type"))]
    merge(settings, {"footnotePr": note_numbering(job) | {"footnote": separators}})
    merge(settings, {"mirrorMargins": None} if job.layout.two_sided else {})
    if not is_own:
        compatibility = {"doNotExpandShiftReturn": None, "compatSetting": _MODE}
        merge(settings, {"compat": [compatibility], "themeFontLang": job.language.tag})
        if job.layout.name != "apa":
            hyphenation = {"consecutiveHyphenLimit": 3, "doNotHyphenateCaps": None}
            merge(settings, {"autoHyphenation": None} | hyphenation)


def set_property(package: Package, name: str, value: str) -> None:
    custom = package.tree("docProps/custom.xml")
    custom[:] = [node for node in custom if node.get("name") != name]
    serial = max((int(node.get("pid", 1)) for node in custom), default=1) + 1
    attributes = {"fmtid": _CUSTOM, "pid": str(serial), "name": name}
    node = etree.SubElement(custom, f"{{{etree.QName(custom).namespace}}}property", attributes)
    etree.SubElement(node, f"{{{_TYPES}}}lpwstr").text = value


def write_properties(package: Package, title: Title, private: Collection[str]) -> None:
    """Set the title and authors. Remove `private` keys and the company, unless a field has them."""
    core = package.tree("docProps/core.xml")
    for node in list(core.iter("{*}created", "{*}modified", "{*}title", "{*}creator")):
        core.remove(node)  # the dates would make each build differ
    authors = "; ".join(map(accepted_text, title.authors))
    for name, text in (("title", accepted_text(title.title)), ("creator", authors)):
        etree.SubElement(core, f"{{{_DUBLIN_CORE}}}{name}").text = legal(text)[:255]
    parts = filter(_HOLDS_TEXT.fullmatch, package)
    fields = "".join(code for path in parts for code in _FIELDS(package.tree(path)))
    printed = {"".join(names).casefold() for names in _PROPERTY.findall(fields)}
    custom, program = package.tree("docProps/custom.xml"), package.tree("docProps/app.xml")
    names = ((node, node.get("name")) for node in custom)
    custom[:] = [node for node, name in names if name not in private or name.casefold() in printed]
    kept = {"application", "appversion", *printed}
    program[:] = [n for n in program.iterfind("{*}*") if etree.QName(n).localname.lower() in kept]
