"""Gives pandoc's paragraphs the styles and the page breaks that pandoc cannot."""

from copy import deepcopy
from itertools import islice

from thesis_cite.writers.docx.ooxml import (
    Node,
    build,
    merge,
    neighbours,
    properties_of,
    remove,
    style_of,
    text_of,
    value_of,
    w,
)
from thesis_cite.writers.docx.package import Package
from thesis_cite.writers.docx.styles import ReferenceDoc, number_in

#: Pandoc's styles for running text. A paragraph of a loose list has none.
PLAIN = (None, "BodyText", "FirstParagraph", "Compact")


def use_our_style_ids(package: Package, reference: ReferenceDoc) -> None:
    """Rename the styles to our ids until `use_their_style_ids`, so that each has one id."""
    _rename_styles(package, {theirs: ours for ours, theirs in reference.style_ids.items()})


def use_their_style_ids(package: Package, reference: ReferenceDoc) -> None:
    _rename_styles(package, reference.style_ids)


def _rename_styles(package: Package, ids: dict[str, str]) -> None:
    if changed := {old: new for old, new in ids.items() if old != new}:
        for story in package.stories:
            for node in story.iter(w("pStyle"), w("rStyle"), w("tblStyle")):
                node.set(w("val"), changed.get(node.get(w("val")), node.get(w("val"))))


def adopt_properties(story: Node) -> None:
    """Merge each further `pPr`, from `marks.formatted`, into its paragraph's first."""
    for paragraph in story.iter(w("p")):
        found = paragraph.findall(w("pPr"))
        for further in found[1:]:
            for node in list(further):
                for old in found[0].findall(node.tag):
                    node.attrib.update(dict(old.attrib) | dict(node.attrib))
                    found[0].remove(old)
                found[0].append(node)
            paragraph.remove(further)
        if found and paragraph[0] is not found[0]:
            paragraph.insert(0, found[0])


def tidy_text(package: Package, reference: ReferenceDoc) -> None:
    for paragraph in list(package.body.iter(w("p"))):
        _tidy(paragraph)
    hang = number_in(
        package.part("styles"), reference.style_ids["FootnoteText"], "pPr/ind", "hanging"
    )
    for note in package.part("footnotes"):
        if note.get(w("type")) is None:
            _tidy_note(note, hanging=hang > 0)
    for story in package.stories:
        for link in story.iter(w("hyperlink")):
            # A citation or "Figure 1" is clickable, but is printed as the text around it.
            for style in list(link.iter(w("rStyle"))) if link.get(w("anchor")) else ():
                if style.get(w("val")) == "Hyperlink":
                    style.getparent().remove(style)
        for text in [text for text in story.iter(w("t")) if text.text == "\t"]:
            text.getparent().replace(text, build("tab"))
        for start in story.iter(w("instrText")):
            _format_field(start.getparent())


def _format_field(code: Node) -> None:
    """Format a field's code as its cached value, since an update takes the code's format."""
    runs = [code.getprevious(), code, *islice(code.itersiblings(), 3)]
    is_simple = len(runs) == 5 and value_of(runs[4], "fldChar", "fldCharType") == "end"
    if is_simple and (properties := runs[3].find(w("rPr"))) is not None:
        for run in (run for run in runs if run is not None and run.find(w("rPr")) is None):
            run.insert(0, deepcopy(properties))


def _tidy(paragraph: Node) -> None:
    style = style_of(paragraph)
    properties = properties_of(paragraph)
    if style in PLAIN:
        is_item = properties.find(w("numPr")) is not None
        is_formula = paragraph.find("{*}oMathPara") is not None
        if is_formula and (not is_item or paragraph.getparent().tag == w("tc")):
            remove(properties, "numPr")
            merge(properties, {"pStyle": "Equation"})
            for following in _next_in(paragraph, ("BodyText", "FirstParagraph")):
                if text_of(following).lstrip()[:1].islower():
                    merge(properties_of(following), {"pStyle": "Continuation"})
        elif is_item:
            merge(properties, {"pStyle": style or "Continuation"})
        elif len(paragraph.findall(f".//{w('drawing')}")) and not text_of(paragraph).strip():
            in_text = paragraph.getparent().tag == w("body")
            merge(properties, {"pStyle": "Figure"} if in_text else {})
    elif style == "EquationNumber":
        remove(properties, "numPr")
    elif style == "Spacer" and value_of(properties, "pageBreakBefore"):
        # As a paragraph of its own, it would leave an empty page before a chapter.
        following = next(neighbours(paragraph), None)
        if following is not None and following.tag != w("p"):
            return
        if following is not None and following.find(f"*/{w('sectPr')}") is None:
            merge(properties_of(following), {"pageBreakBefore": 1})
        paragraph.getparent().remove(paragraph)
    elif style == "SourceLine":
        above = next(neighbours(paragraph, before=True), None)
        if above is not None and above.tag == w("p"):
            merge(properties_of(above), {"keepNext": 1, "spacing": {"_after": 0}})


def _next_in(paragraph: Node, styles: tuple[str, ...]) -> list[Node]:
    following = next(neighbours(paragraph), None)
    return [following] if following is not None and style_of(following) in styles else []


def _tidy_note(note: Node, *, hanging: bool) -> None:
    for index, paragraph in enumerate(note.findall(w("p"))):
        if style_of(paragraph) in (*PLAIN, "FootnoteText"):
            style = "FootnoteContinued" if index and hanging else "FootnoteText"
            merge(properties_of(paragraph), {"pStyle": style})
    for mark in note.iter(w("footnoteRef")) if hanging else ():
        space = mark.getparent().getnext()
        if space is not None and text_of(space) == " ":
            space[:] = [build("tab")]
