"""The words in a TeX command's argument, which pandoc leaves unread."""

import re

from thesis_cite.bibliography.text import with_accents
from thesis_cite.markdown.apparatus import with_commands
from thesis_cite.markdown.tree import Element, Inlines

_ACCENT = r"""\\["'`^~][A-Za-z]"""
#: Words, and commands that have arguments.
TEX_TEXT = r"(?:[^{}\\]|\\[A-Za-z]+(?:\{[^{}]*\})+)*"


def tex_inlines(tex: str, written: Element) -> Inlines:
    """Read accents, italics and formulas. Other commands are left to the passes that follow."""
    pieces = re.split(r"(\$[^$]+\$)", tex)
    pieces[::2] = map(as_markdown, pieces[::2])
    return with_commands("".join(pieces), written)


def as_markdown(tex: str) -> str:
    braced = re.sub(rf"(?<!\{{){_ACCENT}", r"{\g<0>}", tex)
    return with_italics(with_accents(braced))


def with_italics(tex: str) -> str:
    return re.sub(r"\\(?:emph|textit)\{([^{}]*)\}", r"*\1*", tex)
