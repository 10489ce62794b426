"""Converts TeX math to Typst's, also where pandoc cannot or the two have drifted apart."""

import re
from dataclasses import dataclass

import panflute as pf

from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import ALIGNED, aligned_rows
from thesis_cite.markdown.nodes import EQUATION
from thesis_cite.markdown.tree import Element, dumps, find, has_class, rewrite
from thesis_cite.writers.job import Job
from thesis_cite.writers.math import TAG, make_readable, print_tags
from thesis_cite.writers.pdf.compiler import mark_refused
from thesis_cite.writers.pdf.inlines import CELL, ROW, block_code, inline_code

# Names that pandoc writes and Typst has given up, with their code points.
_RETIRED = (
    "Kai=3cf angle.oblique=29a6 angle.right.sq=299c angle.spheric.top=29a1 "
    "backslash.circle=29b8 bar.v.circle=29b6 brace.l.double=2983 brace.r.double=2984 "
    "bracket.l.double=27e6 bracket.r.double=27e7 dash.circle=229d div.circle=2a38 "
    "dot.circle=2299 dot.circle.big=2a00 eq.circle=229c franc=20a3 gimmel=5d2 gt.circle=29c1 "
    "integral.sect=2a19 kai=3d7 lt.circle=29c0 minus.circle=2296 parallel.circle=29b7 "
    "paren.l.double=2985 paren.r.double=2986 perp.circle=29b9 planck.reduce=210f "
    "plus.circle.arrow=27f4 quote.angle.l.double=ab quote.angle.l.single=2039 "
    "quote.angle.r.double=bb quote.angle.r.single=203a sect=2229 sect.and=2a44 sect.big=22c2 "
    "sect.dot=2a40 sect.double=22d2 sect.sq=2293 sect.sq.big=2a05 sect.sq.double=2a4e "
    "shell.l.double=27ec shell.r.double=27ed times.circle=2297 times.circle.big=2a02 "
)
_SYMBOLS = dict(pair.split("=") for pair in _RETIRED.split())
_TOKEN = regex(r'delim: "\|\|"|"(?:[^"\\]|\\.)*"|[A-Za-z]+(?:\.[A-Za-z]+)*')
_BARS = regex(r"\\begin\{([vV])matrix|\\left\s*(\\?\||\\l?[vV]ert)\s*\\begin")
_COLOURS = {name: name for name in "red green blue orange purple gray teal olive yellow".split()}
_COLOURS |= {"magenta": "fuchsia", "cyan": "aqua", "violet": "purple", "brown": "maroon"}
_TINT = regex(r'upright\("thesis-cite-(\w+)"\)')
_DIVIDER = "//thesis-cite-formula"


def mark_colour(colour: str, tex: str) -> str:
    """Mark a colour by words that pandoc keeps, since it drops the colour itself."""
    if (name := _COLOURS.get(colour.lower())) and tex.strip("{} "):
        return f"{{\\text{{thesis-cite-{name}}}{{{tex}}}\\text{{thesis-cite-end}}}}"
    return tex


def _as_norms(tex: str) -> str:
    """Pandoc takes `\\|` for "parallel to", and Typst would set a norm's index below it."""
    return re.sub(r"\\.", lambda sign: "\\Vert " if sign[0] == "\\|" else sign[0], tex)


def correct_typst(tex: str, typst: str) -> str:
    """Correct `typst`, which pandoc made of `tex`."""
    # Pandoc gives a determinant and a norm the same delimiter, which Typst does not know.
    bars = ("‖" if re.search(r"V|\\\|", "".join(kind)) else "|" for kind in _BARS.findall(tex))

    def replace(token: re.Match[str]) -> str:
        if token[0] == 'delim: "||"':
            return f'delim: "{next(bars, "|")}"'
        return chr(int(_SYMBOLS[token[0]], 16)) if token[0] in _SYMBOLS else token[0]

    typst = _TINT.sub(lambda m: ")" if m[1] == "end" else f"text(fill: #{m[1]}, ", typst)
    return _TOKEN.sub(replace, typst)


@dataclass(frozen=True)
class Formulas:
    typst: dict[str, str]
    """Each formula's code, without dollar signs, by its TeX."""
    corrected: set[str]
    """The TeX of those whose code is not what pandoc writes."""

    def lower(self, math: pf.Math) -> list[Element] | None:
        if math.text not in self.corrected:
            return None
        space = " " * (math.format == "DisplayMath")
        return [inline_code(f"${space}{self.typst[math.text]}{space}$")]


def convert_formulas(job: Job) -> Formulas:
    """Convert all formulas. Report and highlight those that pandoc would print as text."""
    if next(find(job.doc, pf.Math), None) is None:
        return Formulas({}, set())
    rewrite(job.doc, (pf.Math, pf.Span), _read_tag)
    formulas = {math.text: math for math in find(job.doc, pf.Math)}
    readable = {tex: make_readable(_as_norms(tex), mark_colour) for tex in formulas}
    marked = (pf.Math(readable[tex], math.format) for tex, math in formulas.items())
    blocks = [block for math in marked for block in (block_code(_DIVIDER), pf.Para(math))]
    doc = pf.Doc(*blocks, api_version=job.doc.api_version)
    written = job.pandoc.run(["-f", "json", "-t", "typst", "--wrap=none"], dumps(doc)).text
    converted = dict(
        zip(formulas, map(str.strip, f"\n{written}".split(f"\n{_DIVIDER}")[1:]), strict=True)
    )
    unread = {tex: "pandoc cannot read it" for tex, new in converted.items() if new[:1] != "$"}
    mark_refused(job, unread)
    bare = {
        tex: re.sub(r"(?<!\\) $", "", new[1:-1].lstrip(" "))
        for tex, new in converted.items()
        if tex not in unread
    }
    typst = {tex: correct_typst(tex, new) for tex, new in bare.items()}
    return Formulas(typst, {t for t in typst if typst[t] != bare[t] or readable[t] != t})


def _mark_cells(alignment: pf.Span) -> None:
    """Put each cell in a Span, which still holds it if the formula is refused and highlighted."""
    rows = aligned_rows(alignment)
    for row, cells in rows:
        row.classes.append(ROW)
        row.content.list = [pf.Span(cell, classes=[CELL]) for cell in cells]
    alignment.content.list = [row for row, _ in rows]


def _read_tag(element: pf.Math | pf.Span) -> list[Element] | None:
    """Make a `\\tag` the equation's number. In a labelled one, the number of references wins."""
    if isinstance(element, pf.Span):
        if has_class(element, EQUATION):
            element.content.list = list(find(element, pf.Math))
        elif has_class(element, ALIGNED):
            _mark_cells(element)
        return None
    if len(tags := TAG.findall(element.text)) != 1:
        element.text = print_tags(element.text)
        return None
    element.text = TAG.sub("", element.text)
    return [pf.Span(element, classes=[EQUATION], attributes={"number": tags[0]})]
