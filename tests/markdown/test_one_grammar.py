"""In random manuscripts, the scanner finds the citations and the notes that the build prints."""

import json
import random
import re
import textwrap
from itertools import zip_longest

import lxml.html
from hypothesis import given, settings
from hypothesis import strategies as st
from support import notes_of

import thesis_cite
from thesis_cite.markdown.edits import edit_chapter
from thesis_cite.project.loading import Overrides, load_project
from thesis_cite.project.rekeying import remove_keys, rename_keys

# I stands for a new ID, K for a new key of pandoc's, B for one that needs braces, and W for a word.
CITING = [
    "<I>", "{I}", "<I, p. 12>", "<see I; I, ch. 3>", "{ cf. I and I }", "<I, I>", "<I><I>",
    "(<I>, <I>)", "<-I>", "<I; @K>", "<see @K>", "{@K, p. 2}", "<-@K>", "<contra I, *passim*>",
    "\\<I\\>", "&lt;see I&gt;", "@I", "@K", "@K [p. 3]", "@K [see @K]", "@{K}", "@{B}", "-@K",
    "[@K]", "[see @K, p. 3; -@K]", "[@{B}, p. 4]", "<I; @{B}>", "[@K, @K]", "[@K; own data]",
    "[@K; I]", "[own data; @{B}]", "[@K and <I>]", "[@K, as cited in <see I>]", "[@K; (@K)]",
    "n<N, @K has m>M", "{x, as @K has it}", "p<0.05 <I> n>3", "@K/@K", "(@K)", "[@K]{.mark}",
    "[W <I>](https://a.test)", "[@K](https://a.test)", 'x="@K"', "$5 <I> or $6", "\\\\@K",
    "https://a.test/b<I>", "`<I>`{=html}", "*W <I>*", "**@K**", '"W [@K]"',
]  # fmt: skip
SILENT = [
    "`<I>`", "`@K`", "``[@K]``", "<!-- <I> @K -->", "$a @K b$", "\\@K", "me@K.org", "<me@K.org>",
    "https://a.test/@K", "<https://a.test/I>", "[W](files/I.pdf)", "[W](https://a.test/@K)",
    "[W]{#I}", "<code>I</code>", "`[^none]`", "<!-- [^none] -->", "@sec:first",
]  # fmt: skip


class Manuscript:
    """Every key, word and note in it is written once, so that equal sets mean equal places."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.keys, self.definitions, self.count = [], [], 0

    def fill(self, pattern):
        def fresh(match):
            self.count += 1
            n = self.count
            native = self.random.choice([f"berg{n}", f"b{n}.erg", f"doe:{n}", f"a_{n}-x"])
            name = {"I": f"cite_{n:03}", "K": native, "B": f"roe--{n}", "W": f"w{n}w"}[match[0]]
            self.keys += [name] * (match[0] != "W")
            return name

        return re.sub(r"\b[IKBW]\b", fresh, pattern.replace("K.org", "B.org"))

    def line(self, notes=True, most=3):
        parts = [self.fill("W")]
        for _ in range(self.random.randint(1, most)):
            kind = self.random.random()
            if notes and kind < 0.1:
                parts[-1] += f"^[{self.line(notes=False, most=1)}]"
            elif notes and kind < 0.25:
                label = self.fill("W")
                parts[-1] += f"[^{label}]"
                body = self.wrapped(60, notes=False) + self.random.choice(["", "\n\nMore."])
                self.definitions.append(f"[^{label}]: N{label} " + body.replace("\n", "\n    "))
            else:
                parts += [self.fill(self.random.choice(CITING if kind < 0.8 else SILENT))]
                parts += [self.fill("W")]
        return " ".join(parts) + "."

    def wrapped(self, width, **options):
        lines = textwrap.wrap(
            self.line(**options), width, break_long_words=False, break_on_hyphens=False
        )
        # At the start of a line, these would open a block of their own.
        return re.sub(r"\n(?=\(?@[\w-]+[.)]|\d+[.)]|<!--|p\. |b\$)", " ", "\n".join(lines))

    def cells(self, wraps):
        def cell():
            return self.wrapped(self.random.randint(8, 30), most=2) if wraps else self.line(most=1)

        rows = [[cell().split("\n") for _ in range(2)] for _ in range(3)]
        widths = [max(len(line) for row in rows for line in row[n]) + 1 for n in range(2)]
        padded = [
            [list(map(str.ljust, lines, widths)) for lines in zip_longest(*row, fillvalue="")]
            for row in rows
        ]
        return padded, ["-" * width for width in widths]

    def grid(self):
        rows, dashes = self.cells(wraps=True)
        rule = f"+-{'-+-'.join(dashes)}-+"
        lines = ("".join(f"| {' | '.join(line)} |\n" for line in row) + rule for row in rows)
        return "\n".join([rule, *lines])

    def ruled(self, wraps):
        rows, dashes = self.cells(wraps)
        head, *body = ("\n".join(" ".join(line).rstrip() for line in row) for row in rows)
        rule = " ".join(dashes)
        if not wraps:
            return "\n".join([head, rule, *body])
        frame = "-" * len(rule)
        if self.random.random() < 0.5:
            return "\n".join([rule, "\n\n".join([head, *body]), rule])
        return "\n".join([frame, head, rule, "\n\n".join(body), frame])

    def block(self):
        def under(first, rest, text):
            return first + text.replace("\n", "\n" + rest)

        def text():
            return self.wrapped(self.random.randint(10, 70))

        blocks = [
            text,
            text,
            lambda: under("> ", "> ", text()),
            lambda: under("- ", "  ", text()) + "\n" + under("- > ", "  > ", text()),
            lambda: under("1. ", "   ", text()),
            lambda: self.line() + "\n" + under(": ", "    ", text()),
            lambda: f"::: note\n{text()}\n:::",
            lambda: f"## {self.line(notes=False, most=1)}",
            lambda: f"| a | b |\n|---|---|\n| {self.line()} | {self.line()} |\n\n: {self.line()}",
            self.grid,
            lambda: under("> ", "> ", self.grid()),
            lambda: self.ruled(wraps=True),
            lambda: self.ruled(wraps=False),
            lambda: self.fill("```\n<I> [@K] [^none]\n```"),
            lambda: self.fill("Code:\n\n    x = f(<I>, @K)"),
            lambda: self.fill("<!--\n\n<I> @K\n\n-->"),
            lambda: self.fill("$$\na @K\n$$"),
            lambda: self.fill(f"See [W][link{self.count}].\n\n[link{self.count}]: files/I.pdf"),
            lambda: "(@case{0}) An example.\n\nAs in (@case{0}).".format(self.fill("W")),
        ]
        return self.random.choice(blocks)()

    def files(self):
        abstract = textwrap.indent(self.wrapped(30, notes=False), "    ")
        files = {"thesis.yaml": f"title: T\nabstract: {self.random.choice('|>')}\n{abstract}\n"}
        for name, heading in (("a.md", "# First {#sec:first}"), ("b.md", "# Second")):
            blocks = [self.block() for _ in range(8)]
            files[name] = "\n\n".join([heading, *blocks, *self.definitions]) + "\n"
            self.definitions = []
        keys = [*self.keys, *map(longer, self.keys)]
        works = [{"id": key, "type": "book", "title": f"T{n}"} for n, key in enumerate(keys)]
        return files | {"references.json": json.dumps(works)}


def longer(key):
    return key + "00000"


def built(work):
    """Return the keys that a draft cites, its notes, its words and its errors."""
    result = thesis_cite.build(output="out.html", draft=True, cache=False)
    page = work.read("out.html")
    keys = " ".join(lxml.html.fromstring(page).xpath("//@data-cites")).split()
    notes = re.findall(r"N(w\d+w)", " ".join(notes_of(page)))
    return set(keys), sorted(notes), set(re.findall(r"w\d+w", page)), result.errors


def rewrite(work, step):
    for chapter in load_project([], Overrides()).chapters:
        work.write({chapter.file.path: edit_chapter(chapter, step(chapter))})


def start(work, seed):
    (work.folder / "references.lock").unlink(missing_ok=True)
    work.write(Manuscript(seed).files())
    return built(work)


@given(seed=st.integers(0, 10**9))
def test_the_scanner_finds_the_citations_and_the_notes_that_the_build_prints(work, seed):
    keys, notes, _, errors = start(work, seed)
    project = load_project([], Overrides())
    scanned = [c.key for chapter in project.chapters for c in chapter.citations]
    assert sorted(key for key in scanned if key != "sec:first") == sorted(keys)
    assert sorted(mark.label for _, mark, _ in project.binding.marks) == notes
    assert not errors


@settings(max_examples=settings().max_examples // 3)
@given(seed=st.integers(0, 10**9))
def test_renaming_and_removing_keys_changes_nothing_else(work, seed):
    keys, notes, words, _ = start(work, seed)
    rewrite(work, lambda chapter: rename_keys(chapter, {key: longer(key) for key in keys}))
    renamed = sorted(map(longer, keys))
    assert built(work)[:3] == (set(renamed), notes, words)
    rewrite(work, lambda chapter: remove_keys(chapter, dict.fromkeys(renamed[::2], "it")))
    *after, errors = built(work)
    assert after == [set(renamed[1::2]), notes, words]
    assert {error.code for error in errors} <= {"missing-source"}
