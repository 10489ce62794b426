"""Where pandoc's math and Typst's have drifted apart."""

import re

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
_TOKEN = re.compile(r'delim: "\|\|"|"(?:[^"\\]|\\.)*"|[A-Za-z]+(?:\.[A-Za-z]+)*')
_BARS = re.compile(r"\\begin\{([vV])matrix|\\left\s*(\\?\||\\l?[vV]ert)\s*\\begin")
_COLOURS = {name: name for name in "red green blue orange purple gray teal olive yellow".split()}
_COLOURS |= {"magenta": "fuchsia", "cyan": "aqua", "violet": "purple", "brown": "maroon"}
_TINT = re.compile(r'upright\("thesis-cite-(\w+)"\)')


def mark_colour(colour: str, tex: str) -> str:
    """Pandoc drops a colour. Words that it keeps take its place."""
    if (name := _COLOURS.get(colour.lower())) and tex.strip("{} "):
        return f"{{\\text{{thesis-cite-{name}}}{{{tex}}}\\text{{thesis-cite-end}}}}"
    return tex


def mend(tex: str, typst: str) -> str:
    """`typst` is what pandoc made of `tex`."""
    # Pandoc gives a determinant and a norm the same delimiter, which Typst does not know.
    bars = ("‖" if re.search(r"V|\\\|", "".join(kind)) else "|" for kind in _BARS.findall(tex))

    def replace(token: re.Match[str]) -> str:
        if token[0] == 'delim: "||"':
            return f'delim: "{next(bars, "|")}"'
        return chr(int(_SYMBOLS[token[0]], 16)) if token[0] in _SYMBOLS else token[0]

    typst = _TINT.sub(lambda m: ")" if m[1] == "end" else f"text(fill: #{m[1]}, ", typst)
    return _TOKEN.sub(replace, typst)
