"""Makes the styles, and the reference document from which pandoc takes them and the page."""

import re
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from lxml import etree

from thesis_cite.core.diagnostics import UsageError
from thesis_cite.core.files import resource
from thesis_cite.core.regex import regex
from thesis_cite.core.settings import Layout
from thesis_cite.writers.docx.ooxml import Node, R, build, merge, remove, style_of, value_of, w
from thesis_cite.writers.docx.package import Package, fit_links, references
from thesis_cite.writers.job import Job

# Every Word has it, and LibreOffice has a font of the same widths, so both break pages alike.
_FONT = "Times New Roman"
_TIMES_LETTER, _OTHER_LETTER = 0.52, 0.6
_LENGTH = regex(r"([\d.]+)(em|w|h)")
_BUILT_IN = regex(
    r"Normal|DefaultParagraphFont|TableNormal|B(?:ody|lock)Text|Hyperlink|Bibliography|Heading\d"
    r"|TOC(?:\d|Heading)|Title|Subtitle|Date|TableofFigures|Caption|Footnote(?:Text|Reference)|Header|Footer"
    r"|Index\d"
)
_OPTION = "--reference-doc"
_XML_PART = regex(r"word/.*\.(?:xml|rels)|docProps/\w+\.xml")


@dataclass(frozen=True)
class Measures:
    """The font's size and the text's area, in twips."""

    em: int
    width: int
    height: int
    letter: float = _TIMES_LETTER
    """A generous width of a character, in ems."""

    @property
    def turned(self) -> "Measures":
        """Return the measures of a landscape page, whose margins turn with it."""
        long, short = sorted((self.width, self.height), reverse=True)
        return replace(self, width=long, height=short)

    def twips(self, length: str) -> int:
        match = _LENGTH.fullmatch(length)
        assert match, length
        unit = {"em": self.em, "w": self.width / 100, "h": self.height / 100}[match[2]]
        return round(float(match[1]) * unit)


def add_styles(root: Node, layout: Layout, measures: Measures) -> dict[str, str]:
    """Add the styles that `root` lacks, going by their names. Return its id for each of ours."""
    styles = root.findall(w("style"))
    present = {(value_of(s, "name") or "").lower(): s.get(w("styleId")) for s in styles}
    taken = set(present.values())
    definitions = _definitions(layout)
    ids = {
        key: present.get(style["name"].lower()) or (f"{key}Ours" if key in taken else key)
        for key, style in definitions.items()
    }
    for key, style in definitions.items():
        if style["name"].lower() in present:
            continue
        node = build("style", {"_type": "paragraph", "_styleId": ids[key], "qFormat": None})
        merge(node, _resolve(style, layout, measures))
        merge(node, {link: ids[style[link]] for link in ("basedOn", "next") if link in style})
        merge(node, {} if _BUILT_IN.fullmatch(key) else {"_customStyle": 1})
        root.append(node)
    return ids


def _definitions(layout: Layout) -> dict[str, Any]:
    text = resource("templates", "docx", "styles.yaml").read_text(encoding="utf-8")
    layouts = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    styles = _overlay(layouts["article"], layouts[layout.name])
    return _overlay(styles, layouts["heading-numbers"]) if layout.heading_numbers else styles


def _overlay(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    return below | {
        key: _overlay(below.get(key) or {}, value) if isinstance(value, dict) else value
        for key, value in above.items()
    }


def _resolve(value: Any, layout: Layout, measures: Measures, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _resolve(item, layout, measures, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolve(item, layout, measures) for item in value]
    if value == "$line":
        return round(240 * layout.line_spacing)
    if isinstance(value, str) and _LENGTH.fullmatch(value):
        return round(measures.twips(value) / (10 if name == "sz" else 1))
    return value


@dataclass(frozen=True)
class ReferenceDoc:
    path: Path
    package: Package
    is_own: bool
    has_headers: bool
    """Whether it brings a header or a footer."""
    measures: Measures
    style_ids: dict[str, str]
    """What it calls our styles: a German Word has `berschrift1` for `Heading1`."""

    def number_in(self, key: str, path: str, attribute: str = "val") -> int:
        """Return one of a style's measures, or 0 if the style does not set it itself."""
        styles = (
            s for s in self.package.part("styles") if s.get(w("styleId")) == self.style_ids[key]
        )
        values = (value_of(style, path, attribute) or "" for style in styles)
        return next((int(value) for value in values if value.isdecimal()), 0)


def prepare_reference(job: Job) -> ReferenceDoc:
    """Complete the writer's own reference document, or make ours from pandoc's skeleton."""
    own = _from_arguments(job) or job.own_template("docx")
    if own:
        package = _open(own)
    else:
        package = Package(job.pandoc.run(["--print-default-data-file", "reference.docx"]).data)
    linked = references(package)
    section = merge(package.body, {"sectPr": {}}).find(w("sectPr"))
    # Pandoc takes the first section that it finds, and a cover sheet's is not the text's.
    package.body[:] = [section]
    if not own:
        section.clear()
    _complete_page(section, job.layout)
    measures = _measure(section, job.layout)
    if own or job.layout.font not in (None, _FONT):
        measures = replace(measures, letter=_OTHER_LETTER)
    styles = package.part("styles")
    if not own:
        fonts = dict.fromkeys(("_ascii", "_hAnsi", "_cs"), job.layout.font or _FONT)
        size = round(measures.em / 10)
        run = {"rFonts": fonts, "sz": size, "szCs": size, "lang": "en-US"}
        styles[:] = [build("docDefaults", {"rPrDefault": {"rPr": run}, "pPrDefault": None})]
    ids = add_styles(styles, job.layout, measures)
    if own and _has_our_running_head(package, section, ids["RunningHead"]):
        remove(section, "headerReference", "footerReference", "titlePg")
    # These name the printer, the folders and the address lists of whoever made the template.
    remove(section, "printerSettings")
    if "word/settings.xml" in package:
        remove(package.part("settings"), "attachedTemplate", "mailMerge", "saveThroughXslt")
        package.links("word/settings.xml").clear()
    fit_links(package, linked)
    path = job.scratch / "reference.docx"
    path.write_bytes(package.save())
    has_headers = bool(list(section.iter(w("headerReference"), w("footerReference"))))
    return ReferenceDoc(path, package, bool(own), has_headers, measures, ids)


def _from_arguments(job: Job) -> Path | None:
    """Take `--reference-doc` out of the writer's options, where it would win over ours."""
    rest, path = [], None
    arguments = iter(job.settings.pandoc_args)
    for argument in arguments:
        option, equals, value = argument.partition("=")
        if option == _OPTION:
            path = job.root / (value if equals else next(arguments, ""))
        else:
            rest.append(argument)
    job.settings = replace(job.settings, pandoc_args=tuple(rest))
    return path


def _open(path: Path) -> Package:
    hint = "Name a file that Word saved as .docx or .dotx, without a password."
    try:
        package = Package(path.read_bytes())
        for name in ("[Content_Types].xml", *filter(_XML_PART.fullmatch, package)):
            package.tree(name)
        if package.body is not None and package.part("styles") is not None:
            return package
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}", hint) from None
    except (zipfile.BadZipFile, zlib.error, RuntimeError, KeyError, etree.XMLSyntaxError):
        pass
    raise UsageError(f"{path} is no Word document", hint)


def _has_our_running_head(package: Package, section: Node, style: str) -> bool:
    """Tell whether the template is an earlier build, with its last chapter in the header."""
    try:
        keys = [link.get(f"{{{R}}}id") for link in section.findall(w("headerReference"))]
        return any(style_of(line) == style for key in keys for line in package.related(key))
    except (KeyError, etree.XMLSyntaxError):
        return False


def _twips(millimetres: float) -> int:
    return round(millimetres * 1440 / 25.4)


def _complete_page(section: Node, layout: Layout) -> None:
    margins = {f"_{side}": _twips(length) for side, length in layout.margins.items()}
    edges = {"_header": margins["_top"] // 2, "_footer": margins["_bottom"] // 2, "_gutter": 0}
    page = {
        "pgSz": {"_w": _twips(layout.paper[0]), "_h": _twips(layout.paper[1])},
        "pgMar": margins | edges,
    }
    for name, attributes in page.items():
        for key, length in attributes.items():
            if not re.fullmatch(r"-?\d+", value_of(section, name, key[1:]) or ""):
                merge(section, {name: {key: length}})
    # Notes would start again in every section, and page numbers are the layout's.
    remove(section, "footnotePr", "pgNumType", "type")


def _measure(section: Node, layout: Layout) -> Measures:
    def length(name: str, *keys: str) -> int:
        return sum(abs(int(value_of(section, name, key) or 0)) for key in keys)

    width = length("pgSz", "w") - length("pgMar", "left", "right", "gutter")
    height = length("pgSz", "h") - length("pgMar", "top", "bottom")
    return Measures(round(layout.font_size * 20), width, height)
