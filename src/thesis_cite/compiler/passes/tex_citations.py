"""LaTeX's `\\cite` and its kin become the Cite elements that our markers become."""

import re

import panflute as pf

from thesis_cite.bibliography.text import with_accents, without_tex
from thesis_cite.compiler.passes.tex_text import with_italics
from thesis_cite.core.regex import regex
from thesis_cite.markdown.apparatus import light_markdown
from thesis_cite.markdown.tex_citations import TEX_CITATION, read_command, without_spacing
from thesis_cite.markdown.tree import Element, Inlines, Origin

_PART = regex(r"\{\\[Cc]ite(author|year(?:par)?)\b")


def is_tex_citation(element: Element) -> bool:
    """Tell a typed command. Code that is marked `{=latex}` has another format, and stays TeX."""
    is_tex = isinstance(element, pf.RawInline | pf.RawBlock) and element.format == "tex"
    return is_tex and bool(TEX_CITATION.match(getattr(element, "text", "")))


def convert_command(raw: pf.RawInline | pf.RawBlock) -> Inlines:
    """Return a Cite for the command, or one for each source that the sentence names."""
    match = TEX_CITATION.match(raw.text)
    assert match
    command = read_command(match)
    citations = []
    for key, (start, end) in command.keys:
        citations.append(citation := pf.Citation(key, command.mode))
        if origin := raw.origin:
            citation.origin = Origin(origin.text, origin.start + start, origin.start + end)
    prefix, suffix = (_words(raw.text[slice(*span)]) for span in (command.prefix, command.suffix))
    is_narrative = command.mode == "AuthorInText"
    citations[-1].suffix = [pf.Str(", "), *suffix] if suffix and not is_narrative else suffix
    citations[0].prefix = [] if is_narrative else prefix
    inlines = [*prefix, pf.Space()] if prefix and is_narrative else []
    for index, group in enumerate([[c] for c in citations] if is_narrative else [citations]):
        # In braces it counts as a marker: it gets our typography, and its words are accounted for.
        cite = pf.Cite(pf.Str(f"{{{match[0]}}}"), citations=group)
        cite.origin = raw.origin
        inlines += [pf.Str("; "), cite] if index else [cite]
    # Pandoc gives a command that it does not know all the brackets that follow it.
    rest = raw.text[match.end() :]
    if TEX_CITATION.match(rest.lstrip()):
        return [*inlines, pf.Space(), *convert_command(pf.RawInline(rest.lstrip(), "tex"))]
    if rest.lstrip().startswith("\\"):
        return [*inlines, pf.RawInline(rest.strip(), "tex")]
    return [*inlines, *[pf.Str(rest)] * (rest not in ("", "{}"))]


def part_asked(cite: pf.Cite) -> str | None:
    """Return "author", "year" or "yearpar" if the command prints only that of its sources."""
    first = cite.content.list[0] if cite.content.list else None
    found = isinstance(first, pf.Str) and _PART.match(first.text)
    return found[1] if found else None


def _words(option: str) -> Inlines:
    text = with_italics(without_spacing(option))
    text = re.sub(r"</?[a-z]+\b[^<>]*>|[{}]", "", without_tex(with_accents(text)))
    return light_markdown(re.sub(r"\\([&%#_])", r"\1", text))
