"""A formula with a number behind a tab, in a cell or behind Word's `#` gets a label."""

import re

from thesis_cite.bibliography.formats.docx import Node, W
from thesis_cite.conversion.word.captions import NUMBER
from thesis_cite.conversion.word.reading import EQUATION, Reading, Target, discard, unwrap
from thesis_cite.core.regex import regex
from thesis_cite.writers.docx.ooxml import M

WORDS = r"(?i:equation|eqn?\.?|gleichung|gl\.|formel|formula|équation|éq\.|ecuación|ec\.)"
EQUATION_NUMBER = regex(
    rf"[\s.,;…]*(?=.*[^\d\s.,-])(?:{WORDS}\s*)?[(\[]?\s*(?:{WORDS}\s*)?(?P<number>{NUMBER})\s*[)\]]?\s*"
)


def label_equations(reading: Reading) -> None:
    for paragraph in reading.file.body.iter(f"{W}p"):
        formulas = list(paragraph.iter(f"{M}oMath"))
        is_in_cell = paragraph.getparent().tag == f"{W}tc"
        if len(formulas) != 1 or is_in_cell or reading.styles.outline_level(paragraph):
            continue
        text = reading.text(paragraph)
        if typed := EQUATION_NUMBER.fullmatch(text.text):
            text.replace(len(text.text) - len(text.text.lstrip(".,;")), len(text.text))
        if number := typed["number"] if typed else _take_inner_number(formulas[0]):
            mark = reading.mark(paragraph, EQUATION)
            mark.identifier = reading.label("eq", number)
            reading.targets[paragraph] = Target("eq", number, mark.identifier, mark)
        elif not text.text.strip():
            reading.mark(paragraph, EQUATION)


def _take_inner_number(formula: Node) -> str | None:
    """Take the number out of `x = y #(3)`, which Word saves as an array of one row."""
    rows = formula.findall(f"{M}eqArr/{M}e")
    signs = [t for row in rows for t in row.iterfind(f"{M}r/{M}t") if "#" in (t.text or "")]
    if len(rows) != 1 or len(signs) != 1:
        return None
    before, _, after = signs[0].text.partition("#")
    later = list(signs[0].getparent().itersiblings())
    after += "".join(text.text or "" for node in later for text in node.iter(f"{M}t"))
    # The code of a field is text here.
    after = re.sub(r"(?:SEQ|STYLEREF) \S+|\\\* \w+|\\s \d(?= )|\\s|\s", "", after)
    if not (number := re.fullmatch(rf"\(?({NUMBER})\)?", after)):
        return None
    signs[0].text = before
    for bookmark in list(formula.iter(f"{W}bookmarkStart")):
        formula.addprevious(bookmark)
    discard(later)
    unwrap(rows[0].getparent(), rows[0])
    return number[1]
