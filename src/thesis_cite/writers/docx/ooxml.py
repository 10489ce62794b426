"""Builds WordprocessingML from plain data, with children in the order of the schema."""

from collections.abc import Mapping
from typing import Any

from lxml import etree

from thesis_cite.core.regex import regex

Node = Any
Properties = Mapping[str, Any]

W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
R = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
#: Pandoc's styles for running text. A paragraph of a loose list has none.
PLAIN = (None, "BodyText", "FirstParagraph", "Compact")

_NOT_XML = regex("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Word offers to repair a file that has these in another order.
_SEQUENCES = {
    "pPr": "pStyle keepNext keepLines pageBreakBefore framePr widowControl numPr "
    "suppressLineNumbers pBdr shd tabs suppressAutoHyphens kinsoku wordWrap overflowPunct "
    "topLinePunct autoSpaceDE autoSpaceDN bidi adjustRightInd snapToGrid spacing ind "
    "contextualSpacing mirrorIndents suppressOverlap jc textDirection textAlignment "
    "textboxTightWrap outlineLvl divId cnfStyle rPr sectPr pPrChange",
    "rPr": "ins del moveFrom moveTo rStyle rFonts b bCs i iCs caps smallCaps strike dstrike "
    "outline shadow emboss imprint noProof snapToGrid vanish webHidden color spacing w kern "
    "position sz szCs highlight u effect bdr shd fitText vertAlign rtl cs em lang "
    "eastAsianLayout specVanish oMath",
    "sectPr": "headerReference footerReference footnotePr endnotePr type pgSz pgMar paperSrc "
    "pgBorders lnNumType pgNumType cols formProt vAlign noEndnote titlePg textDirection bidi "
    "rtlGutter docGrid printerSettings",
    "footnotePr": "pos numFmt numStart numRestart footnote",
    "tblPr": "tblStyle tblpPr tblOverlap bidiVisual tblStyleRowBandSize tblStyleColBandSize tblW "
    "jc tblCellSpacing tblInd tblBorders shd tblLayout tblCellMar tblLook tblCaption",
    "tcPr": "cnfStyle tcW gridSpan hMerge vMerge tcBorders shd noWrap tcMar textDirection "
    "tcFitText vAlign hideMark",
    "style": "name aliases basedOn next link autoRedefine hidden uiPriority semiHidden "
    "unhideWhenUsed qFormat locked personal personalCompose personalReply rsid pPr rPr tblPr "
    "trPr tcPr tblStylePr",
    "numbering": "numPicBullet abstractNum num",
    "lvl": "start numFmt lvlRestart pStyle isLgl suff lvlText lvlPicBulletId legacy lvlJc pPr rPr",
    "settings": "writeProtection view zoom removePersonalInformation removeDateAndTime "
    "doNotDisplayPageBoundaries displayBackgroundShape printPostScriptOverText "
    "printFractionalCharacterWidth printFormsData embedTrueTypeFonts embedSystemFonts "
    "saveSubsetFonts saveFormsData mirrorMargins alignBordersAndEdges bordersDoNotSurroundHeader "
    "bordersDoNotSurroundFooter gutterAtTop hideSpellingErrors hideGrammaticalErrors "
    "activeWritingStyle proofState formsDesign attachedTemplate linkStyles stylePaneFormatFilter "
    "stylePaneSortMethod documentType mailMerge revisionView trackRevisions doNotTrackMoves "
    "doNotTrackFormatting documentProtection autoFormatOverride styleLockTheme styleLockQFSet "
    "defaultTabStop autoHyphenation consecutiveHyphenLimit hyphenationZone doNotHyphenateCaps "
    "showEnvelope summaryLength clickAndTypeStyle defaultTableStyle evenAndOddHeaders "
    "bookFoldRevPrinting bookFoldPrinting bookFoldPrintingSheets drawingGridHorizontalSpacing "
    "drawingGridVerticalSpacing displayHorizontalDrawingGridEvery displayVerticalDrawingGridEvery "
    "doNotUseMarginsForDrawingGridOrigin drawingGridHorizontalOrigin drawingGridVerticalOrigin "
    "doNotShadeFormData noPunctuationKerning characterSpacingControl printTwoOnOne "
    "strictFirstAndLastChars noLineBreaksAfter noLineBreaksBefore savePreviewPicture "
    "doNotValidateAgainstSchema saveInvalidXml ignoreMixedContent alwaysShowPlaceholderText "
    "doNotDemarcateInvalidXml saveXmlDataOnly useXSLTWhenSaving saveThroughXslt showXMLTags "
    "alwaysMergeEmptyNamespace updateFields hdrShapeDefaults footnotePr endnotePr compat docVars "
    "rsids mathPr attachedSchema themeFontLang clrSchemeMapping doNotIncludeSubdocsInStats "
    "doNotAutoCompressPictures forceUpgrade captions readModeInkLockDown smartTagType "
    "schemaLibrary shapeDefaults doNotEmbedSmartTags decimalSymbol listSeparator",
}


def w(name: str) -> str:
    return f"{{{W}}}{name}"


def legal(text: str) -> str:
    return _NOT_XML.sub("", text)


def build(name: str, value: Any = None) -> Node:
    """Make an element. A plain value is its `w:val`.

    In a mapping, `_key` is an attribute and any other key a child, or with a list several.
    """
    node = etree.Element(w(name), nsmap={"w": W})
    if value is not None:
        merge(node, value if isinstance(value, Mapping) else {"_val": value})
    return node


def merge(node: Node, properties: Properties) -> Node:
    """Build into an element. A mapping adds to the child that is there; other values replace it."""
    for key, value in properties.items():
        if key.startswith("_"):
            node.set(w(key[1:]), legal(str(value)))
        elif isinstance(value, Mapping) and (present := node.find(w(key))) is not None:
            merge(present, value)
        else:
            remove(node, key)
            items = value if isinstance(value, list) else [value]
            node.extend(build(key, item) for item in items)
    return node


def remove(node: Node, *names: str) -> None:
    for found in [found for name in names for found in node.findall(w(name))]:
        node.remove(found)


def properties_of(node: Node) -> Node:
    """Return the `pPr` of a `p`, the `trPr` of a `tr`, and so on. Add it if there is none."""
    found = node.find(f"{node.tag}Pr")
    if found is None:
        node.insert(0, found := etree.Element(f"{node.tag}Pr"))
    return found


def value_of(node: Node, path: str, attribute: str = "val") -> str | None:
    found = node.find("/".join(map(w, path.split("/"))))
    return None if found is None else found.get(w(attribute))


def style_of(paragraph: Node) -> str | None:
    return value_of(paragraph, "pPr/pStyle")


def neighbour(node: Node, *, before: bool = False) -> Node | None:
    """Return the paragraph or table beside one."""
    return next(node.itersiblings(w("p"), w("tbl"), w("sdt"), preceding=before), None)


def next_in(node: Node, styles: tuple[str | None, ...]) -> Node | None:
    """Return the following block if it has one of these styles."""
    following = neighbour(node)
    return following if following is not None and style_of(following) in styles else None


def spacer(height: int = 20) -> Node:
    spacing = {"_line": height, "_lineRule": "exact"}
    return build("p", {"pPr": {"pStyle": "Spacer", "spacing": spacing}})


def text_of(node: Node) -> str:
    return "".join(text.text or "" for text in node.iter("{*}t"))


def serialise(node: Node) -> str:
    return etree.tostring(node, encoding="unicode")


def put_in_order(root: Node) -> None:
    for name, sequence in _SEQUENCES.items():
        ranks = {child: rank for rank, child in enumerate(sequence.split())}
        for node in [node for node in root.iter(w(name)) if len(node) > 1]:
            node[:] = sorted(node, key=lambda c: ranks.get(str(c.tag).rpartition("}")[2], 999))
