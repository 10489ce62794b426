"""Random markdown of the kind that trips a writer: everything inside everything else."""

import random
import textwrap

from documents import pdf_of

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20"><path d="M0 0L9 9"/></svg>'

_WORDS = (
    *"tide marsh Größe 1. 2) - + = / // /* */ # #x $ @ @x * _ ` ~ ^ & % < > [ ] ( ) { } ; . .x ... "
    "-- --- -? : | ' \" ]]> &amp; &#0; &#1; &#13; &#xFFFE; &shy; &nbsp; <x> <a:b> "
    "http://a.test/x_y a@b.test 漢 א 😀 ☐ =x (x) [x] #[ 5% C:\\dir".split(),
    *(f"\\{char}" for char in "\\#$*_[]<>`~-+. /@"),
    *"\x01\x08\x0b\x0c\x1b\x7f\x85\xa0\xad\u0301\u200b\u2028\u2029\u202e\ufeff\uffff\t",
)
_BREAKS = ("\\\n", "\\", "<br>", "<br><br>", "  \n", "\n", "\\newline", "\\newpage")
_TEX = (
    *r"x x^2 \frac{a}{b} \argmin_x \ce{H2O} \\ a\\b a&b a\\ { } \left( \right) \tag{1} \tag{} % # "
    r'\text{#"$x$} \text{]} \color{red}x \textcolor{red}{} \label{eq:b} \ref{eq:a} ^ _ " / // ; , '
    r"\begin{matrix}\end{matrix} \begin{align}a&=b\end{align} \sqrt{} {} \, \hat{} \mathbb{} ' @ "
    r"\operatorname{a.b} \underbrace{x}_{y} \phantom{x} \big| <x> \not \tag{\alpha}".split(),
    "\x01",
    "\\ ",
)
_RAW = {
    "typst": ("#h(1em)", "#nothing", "#[", "]", "$", "/*", "// x", "*", "<a>", "@x", "#pagebreak()",
              '#image("none.png")', "#set text(red)", "#let x =", "`", "\\"),
    "openxml": ("<w:r><w:t>x</w:t></w:r>", "<w:p/>", "<w:r>", "</w:p>", "&", "<x:y/>", "<w:tbl/>",
                "<w:sectPr/>", '<w:bookmarkStart w:id="x"/>', "<w:drawing/>", "x"),
    "html": ("<b>", "</div>", "<!--", "<script>", '<img src="none.png">', "</section>"),
    "latex": ("\\relax", "}", "%", "\\begin{document}", "\\thesischar{FFFFF}"),
}  # fmt: skip
_LABELS = ("sec:a", "fig:a", "tbl:a", "eq:a", "lst:a", "a", "ä.b", "fn1", "refs", "note:1", "a:")
_ATTRIBUTES = (
    *(f"#{label}" for label in _LABELS),
    *".mark .underline .smallcaps .unnumbered .unlisted .callout-note .appendix .abstract .python "
    ".csl-entry .csl-bib-body .csl-left-margin .listing .front - lang=de lang=x-1 dir=rtl "
    'width=50% width=0 width=x height=9999cm number=x custom-style="A<b" typst:fill=red '
    'lang="" typst:text:x=( caption="A]" startFrom=x .numberLines'.split(),
)
_TARGETS = ("http://a.test/?a&b#%", "#a", "#sec:a", "#eq:a", "#fig:a", "#", "", "<a b>", '\\"\\\\')
_IMAGES = ("a.svg", "a.svg", "one.pdf", "two.pdf", "broken.png", "none.png", "data:,x", "")
_MARKERS = ("<cite_001>", "{cite_002, p. 3}", "[@cite_003]", "@cite_001", "<cite_999>", "[^a]")
_FIXTURES = ("***", "\\newpage", "# References", "# Appendix", "::: {#refs}\n:::")
_SETTINGS = (
    "layout: article\n",
    "layout: thesis\n",
    "layout: apa\n",
    "layout: thesis\nlang: de\nstyle: deutsche-zitierweise\n",
    "style: ieee\nparts: {contents: on, figures: on, tables: on}\n",
)
_KEYS = "title subtitle author date abstract thanks keywords include-before toc-title".split()


def files():
    """The images that the texts name."""
    return {
        "a.svg": SVG,
        "one.pdf": pdf_of("#set page(width: 3cm, height: 2cm, margin: 0pt)\nOne"),
        "two.pdf": pdf_of("#set page(width: 3cm, height: 2cm, margin: 0pt)\nOne#pagebreak()Two"),
        "broken.png": b"\x89PNG\r\n\x1a\n\0\0",
    }


class Writer(random.Random):
    """`Writer(seed).manuscript(9)` gives settings and a list of blocks."""

    def manuscript(self, length):
        blocks = [self.block(2) for _ in range(length)]
        if self.random() < 0.4:
            keys = self.sample(_KEYS, 3)
            values = (f"{key}: |\n{textwrap.indent(self.text(1), '  ')}\n" for key in keys)
            printable = "".join(c for c in "".join(values) if c.isprintable() or c == "\n")
            blocks.insert(0, f"---\n{printable}---")
        blocks.append("[^a]: " + self.indented(4, 1))
        return self.choice(_SETTINGS), blocks

    def attributes(self, label=None):
        chosen = self.sample(_ATTRIBUTES, self.randint(0, 2))
        return "{" + " ".join([f"#{label}"] * bool(label) + chosen) + "}"

    def label(self, kind):
        return self.choice(("", self.attributes(), self.attributes(f"{kind}:{self.choice('ab')}")))

    def formula(self):
        return self.choice(("", " ")).join(self.choices(_TEX, k=self.randint(1, 3)))

    def raw(self):
        name = self.choice(list(_RAW))
        return name, self.choice(_RAW[name])

    def text(self, depth):
        parts = [self.inline(depth) for _ in range(self.choice((0, 1, 1, 2, 2, 3, 4)))]
        return "".join(part + self.choice(("", " ")) for part in parts).strip(" ")

    def line(self, depth):
        return self.text(depth).replace("\n", " ")

    def inline(self, depth):
        def inner():
            return self.text(depth - 1)

        leaves = {
            lambda: self.choice(_WORDS): 12,
            lambda: self.choice(("tide", "salt marsh")): 5,
            lambda: self.choice(_BREAKS): 4,
            lambda: self.choice(_MARKERS): 3,
            lambda: self.choice(("@{}", "[@{}]", "[-@{}]")).format(self.choice(_LABELS[:5])): 2,
            lambda: f"${self.formula()}$": 2,
            lambda: f"$${self.formula()}$$ {self.label('eq')}": 1,
            lambda: f"`` {self.choice(_WORDS)} ``{self.choice(('', self.attributes()))}": 1,
            lambda: "`` {1} ``{{={0}}}".format(*self.raw()): 0.3,
        }
        holders = {
            lambda: "{0}{1}{0}".format(self.choice(("*", "**", "~~", "^", "~", '"')), inner()): 4,
            lambda: "<{0}>{1}</{0}>".format(self.choice(("sub", "i", "u", "code")), inner()): 1,
            lambda: f"^[{inner()}]": 4,
            lambda: f"[{inner()}]{self.attributes()}": 3,
            lambda: f"[{inner()}]({self.choice(_TARGETS)})": 3,
            lambda: f"[{inner()} @cite_001, {inner()}]": 1,
            lambda: self.image(depth - 1): 2,
        }
        return self.one_of(leaves | holders if depth > 0 else leaves)

    def image(self, depth):
        title = self.choice(("", "", ' "A \\" <&"'))
        return f"![{self.text(depth)}]({self.choice(_IMAGES)}{title}){self.label('fig')}"

    def blocks(self, depth):
        return "\n\n".join(self.block(depth) for _ in range(self.choice((0, 1, 1, 2))))

    def indented(self, width, depth):
        return textwrap.indent(self.blocks(depth), " " * width)[width:]

    def pipe_table(self):
        columns = self.randint(1, 3)
        rows = [[self.line(1) for _ in range(columns)] for _ in range(self.randint(1, 3))]
        rows.insert(1, self.choices(("---", ":-:", "--------:"), k=columns))
        return "\n".join(f"| {' | '.join(row)} |" for row in rows) + self.caption()

    def grid_table(self, depth):
        cells = [self.blocks(depth).expandtabs().split("\n") for _ in range(self.randint(1, 2))]
        cells = [[line.encode("ascii", "ignore").decode() for line in cell] for cell in cells]
        width = max(3, *(len(line) for cell in cells for line in cell))
        rules = [f"+{char * (width + 2)}+\n" for char in ("-", self.choice("-="), "-")]
        rows = ("".join(f"| {line:{width}} |\n" for line in cell) for cell in cells)
        table = rules[0] + "".join(row + rule for row, rule in zip(rows, rules[1:], strict=False))
        return table.rstrip() + self.caption()

    def caption(self):
        return self.choice(("", f"\n\n: {self.text(1)} {self.label('tbl')}"))

    def block(self, depth):
        def fenced(opener, content):
            return f"~~~~ {opener}\n{content}\n~~~~"

        leaves = {
            lambda: self.text(2): 8,
            lambda: f"{'#' * self.choice((1, 1, 2, 4, 6))} {self.line(2)} {self.label('sec')}": 4,
            lambda: self.image(2): 2,
            lambda: f"$${self.formula()}$$ {self.label('eq')}": 2,
            lambda: f"Source: {self.text(1)}": 1,
            lambda: f"| {self.line(1)}\n|\n|   {self.line(1)}": 1,
            lambda: fenced(self.label("lst"), self.text(0)): 1,
            lambda: self.choice(_FIXTURES): 1,
            lambda: fenced(f"{{={(raw := self.raw())[0]}}}", raw[1]): 0.3,
            self.pipe_table: 2,
        }
        bullets = ("-   ", "1.  ", "(a) ", "iv. ", "0.  ", "(@) ", "- [ ] ")
        holders = {
            lambda: self.choice(bullets) + self.indented(4, depth - 1): 3,
            lambda: textwrap.indent(self.blocks(depth - 1), "> ", lambda _: True): 2,
            lambda: f"{self.line(1)}\n:   {self.indented(4, depth - 1)}": 2,
            lambda: self.div(depth - 1): 3,
            lambda: self.grid_table(depth - 1): 2,
            lambda: self.note(depth - 1): 3,
        }
        return self.one_of(leaves | holders if depth > 0 else leaves)

    def div(self, depth):
        label = self.choice((None, None, "fig:c", "tbl:c", "lst:c"))
        return f"::: {self.attributes(label)}\n{self.blocks(depth)}\n:::"

    def note(self, depth):
        mark = f"[^{self.randrange(10**6)}]"
        return f"{self.line(1)}{mark}\n\n{mark}: {self.indented(4, depth)}"

    def one_of(self, makers):
        return self.choices(list(makers), list(makers.values()))[0]()
